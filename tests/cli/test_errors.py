import os
import sys
from pathlib import Path

import pytest

import nedgraph as ng


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "required: COMMAND"),
        ("clutser karate.csv", "invalid choice"),
        ("cluster nowhere.csv", "nowhere.csv: No such file"),
        ("cluster .", ".: "),
        ("cluster karate.csv -k 0", "not a positive integer"),
        ("cluster karate.csv -k 35", "-k must be from 1 to 34"),
        ("cluster karate.csv --hops 9", "--hops must be from 1 to 4"),
        ("cluster karate.csv --method dfc --resolution 2", "--resolution needs --method leiden"),
        ("cluster karate.csv --method dfc --initial factions.csv", "--initial needs --method"),
        ("cluster karate.csv --method infomap --objective cpm", "--objective needs --method"),
        ("cluster karate.csv --hops 2 --max-size 5", "cannot be combined with --hops"),
        ("cluster karate.csv --centers 1,35", "'35' is not a vertex"),
        ("cluster karate.csv --centers 1,2 -k 3", "-k 3 cannot be met"),
        ("cluster karate.csv --resolution high", "neither a non-negative number nor auto"),
        ("sweep karate.csv --resolutions 1,-1", "--resolutions: '-1'"),
        ("cluster karate.csv --hierarchy -k 3", "-k cannot be combined with --hierarchy"),
        ("cluster karate.csv --hierarchy --overlapping", "not allowed with"),
        (
            "cluster karate.csv --previous factions.csv --initial factions.csv",
            "cannot be combined with",
        ),
        (
            "cluster karate.csv --previous factions.csv --time-limit 1",
            "--time-limit cannot be combined with",
        ),
        ("cluster karate.csv --method auto -k 2", "cannot be combined with --method auto"),
        ("cluster karate.csv --confidence -k 2", "--confidence needs --method auto"),
        ("cluster karate.csv --confidence --overlapping", "not allowed with"),
        ("sweep karate.csv --method auto", "invalid choice"),
        ("cluster karate.csv --fixed 1", "pass --initial"),
        ("cluster karate.csv --nodes-id name", "--nodes-id needs --nodes"),
        ("score karate.csv nowhere.csv", "nowhere.csv: No such file"),
        ("sweep karate.csv --method single --min-size 3", "--min-size needs --method"),
        ("sweep karate.csv --method single --n-runs 3", "--n-runs 3 has no meaning"),
        ("sweep karate.csv --labels a.xlsx", "--output-format"),
        ("report karate.csv factions.csv -k 2 -o a.html", "-k is a clustering option"),
        ("report karate.csv -o a.pdf", "must end in .html"),
        ("cluster karate.csv --method leiden --no-refine", "--no-refine needs --method dfc"),
        ("cluster karate.csv --method leiden --time-limit nan", "--time-limit must be"),
        ("cluster karate.csv --method leiden -k 5 --min-size 9", "-k 5 of --min-size 9"),
        ("cluster karate.csv --weight weight", "no column 'weight'"),
        ("cluster karate.csv --weight wieght", "'wieght'"),
        ("cluster karate.csv --format xls", "--format xls is none of"),
        ("cluster karate.csv --directed --undirected", "not allowed with"),
        ("cluster karate.csv --layout table", "--layout"),
        ("cluster karate.csv out.csv", "out.csv (see nedgraph cluster --help)"),
        ("score - -", "only one file"),
        ("score karate.csv factions.csv factions.csv --clusters", "one partition"),
        ("score karate.csv factions.csv --cluster-column x", "--cluster-column x"),
        ("sweep karate.csv -k 9-2", "ascending range"),
        ("sweep karate.csv -k 1-999999999999", "-k must be from 1 to 34"),
        ("sweep karate.csv --method dfc --resolutions 1", "needs --method leiden"),
        ("compare factions.csv factions.csv --header", "--partition-header"),
    ],
)
def test_usage_error_prints_one_line(run, line, message):
    assert message in run(line).error


def test_hint_names_the_flag_of_the_invalid_file(run):
    text = "é,b\n".encode() + b"\x81,c\n"
    assert "pass --encoding with" in run("info p", p=text).error
    assert "pass --partition-encoding with" in run("score karate.csv p").error
    assert "pass --nodes-encoding with" in run("info karate.csv --nodes p").error
    matrix = ",a,b,c,d\na,0,1,0,0\nb,0,0,1,0\nc,0,0,0,1\nd,0,0,0,0\n"
    assert "Pass --directed for a digraph, or --undirected" in run("info g", g=matrix).error


def test_user_text_is_not_rewritten_as_a_flag(run):
    assert (
        "'directed=True' is not a vertex" in run("cluster karate.csv --centers directed=True").error
    )
    assert "error: source=x: " in run("info source=x", **{"source=x": ""}).error


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-o ./karate.csv", "also an input"),
        ("-o link.csv", "also an input"),
        ("-o nowhere/out.csv", "No such directory"),
        ("-o .", "directory"),
        ("-o out.xlsx", "the formats are"),
        ("-o out.gml", "name it with --output-format"),
        ("-o out.html", "nedgraph report"),
        ("--nodes factions.csv -o factions.csv", "also an input"),
        ("--plot out.txt", "must end in .png"),
        ("-o out.png", "pass --plot out.png"),
        ("-o a.png --plot ./a.png", "same file"),
    ],
)
def test_outputs_are_checked_before_anything_is_read(run, monkeypatch, flags, message):
    os.link("karate.csv", "link.csv")
    monkeypatch.setattr("nedgraph.io.load_graph", pytest.fail)
    assert message in run(f"cluster karate.csv {flags}").error


@pytest.mark.parametrize("stream", ["stdin", "stdout"])
def test_closed_stream_is_reported(run, stream):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, stream, None)
        assert f"standard {stream[3:]}put is closed" in run("info -").error


def test_plot_without_matplotlib_fails_before_clustering(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert "install matplotlib" in run("cluster karate.csv -o out.csv --plot a.png").error
    assert not Path("out.csv").exists()


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [(KeyboardInterrupt, 130, "interrupted"), (MemoryError, 1, "error: not enough memory.")],
)
def test_aborted_run_preserves_the_existing_file(run, monkeypatch, error, status, message):
    def fail(*args, **options):
        raise error

    monkeypatch.setattr(ng, "find_communities", fail)
    assert run("cluster karate.csv -o out", out="old") == (status, "", f"nedgraph: {message}\n")
    assert Path("out").read_text() == "old"


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("source,target,weight\na,b,1\nb,c,-1\n", "--signed"),
        ("userId,movieId\n1,1\n1,2\n2,1\n", "--bipartite"),
        ("userId,movieId\n1,1\n1,2\n2,1\n", "--no-bipartite"),
        (
            "source,target\n" + "".join(f"{i},{i + 1}\n" for i in range(50)) + "NA,1\n",
            "--text-names",
        ),
    ],
)
def test_suggested_flag_resolves_the_error(run, text, hint):
    assert hint in run("cluster g", g=text).error
    assert run(f"cluster g {hint}").rows
