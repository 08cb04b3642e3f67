"""``cluster`` and ``info`` with layers, and ``track``."""

from itertools import combinations
from pathlib import Path

import pandas as pd
import pytest

import nedgraph as ng

DAYS = ["Mon", "Tue", "Wed", "Thu"]
MPX = "#EDGES\n" + "".join(
    f"{u},{v},{kind}\n" for kind in ("work", "lunch") for u, v in ("ab", "bc", "ac", "xy")
)


@pytest.fixture(autouse=True)
def write_log(copy_karate_files):
    """Write three cliques on four days. Vertex 7 changes its clique on the third."""
    rows = [
        (u, v, 10 * day + 1, f"2026-03-0{day + 2} 09:30", DAYS[day])
        for day in range(4)
        for start, stop in ((0, 8 - day // 2), (8 - day // 2, 16), (16, 24))
        for u, v in combinations(range(start, stop), 2)
    ]
    pd.DataFrame(rows, columns=["source", "target", "t", "date", "day"]).to_csv(
        "log.csv", index=False
    )


def get_labels(outcome):
    return [int(row["cluster"]) for row in outcome.rows]


@pytest.mark.parametrize(
    ("flags", "keys", "is_ordered"),
    [
        ("--time t --window 20", [0, 20], True),
        ("--time date --window 2D", ["2026-03-02 00:00:00", "2026-03-04 00:00:00"], True),
        ("--layer t --unordered", [1, 11, 21, 31], False),
        ("--layer t --layer-order 31,21,11,1", [31, 21, 11, 1], True),
        ("--layer day", sorted(DAYS), False),
        ("--layer day --layer-order Mon,Tue,Wed,Thu", DAYS, True),
    ],
)
def test_options_determine_the_layers(run, flags, keys, is_ordered):
    fields = run(f"info log.csv {flags} --json").json
    assert (fields["layer_keys"], fields["ordered"]) == (keys, is_ordered)
    assert (
        f"{len(keys)} {'' if is_ordered else 'un'}ordered layers"
        in run(f"info log.csv {flags}").out
    )


def test_default_method_tests_the_layers_and_reports_changes(run):
    outcome = run("cluster log.csv --time t --window 10 --confidence --json")
    fields = outcome.json
    assert (fields["method"], fields["n_clusters"], fields["is_significant"]) == ("auto", 3, True)
    assert {(row["layer"], row["change"]) for row in fields["changes"]} == {
        (20, "grew"),
        (20, "shrank"),
    }
    assert [row["node"] for row in fields["flexibility"] if row["flexibility"]] == [7]
    assert [row["moved"] for row in fields["layers"]] == [None, 0, 1 / 24, 0]
    assert list(fields["rows"][0]) == ["node", "layer", "cluster", "confidence"]
    assert "significant community structure" in outcome.err
    assert "1 grew" in outcome.err


@pytest.mark.parametrize("coupling", [0.1, 50, "auto"])
def test_coupling_selects_leiden(run, coupling):
    expected = ng.leiden(ng.MultilayerGraph("log.csv", layer="t"), coupling=coupling)
    line = f"cluster log.csv --layer t --coupling {coupling}"
    assert get_labels(run(line)) == expected.labels.tolist()
    fields = run(f"{line} --json").json
    assert (fields["method"], fields["coupling"]) == ("leiden", expected.coupling)


@pytest.mark.parametrize("flags", ["--coupling 1", "--confidence"])
@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "out.json"])
def test_rows_are_read_back(run, name, flags):
    fields = run(f"cluster log.csv --time date --window 1D {flags} -o {name} --json").json
    graph = ng.MultilayerGraph("log.csv", time="date", window="1D")
    actual = ng.modularity(graph, ng.read_partition(name), coupling=fields["coupling"])
    assert actual == pytest.approx(fields["modularity"])


def test_mpx_file_needs_no_options(run):
    rows = run("cluster g.mpx", **{"g.mpx": MPX}).rows
    assert {(row["node"], row["cluster"]) for row in rows} == set(
        zip("abcxy", "00011", strict=True)
    )
    assert {row["layer"] for row in rows} == {"work", "lunch"}
    assert "only cluster, track and info" in run("score g.mpx factions.csv").error
    assert "-k cannot be combined with an .mpx file" in run("cluster g.mpx -k 2").error


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("", {}),
        ("--max-size 5", {"max_size": 5}),
        ("--markov-time 2", {"objective": "codelength", "markov_time": 2}),
    ],
)
def test_track_matches_the_library_function(run, flags, options):
    expected = ng.track(ng.MultilayerGraph("log.csv", time="t", window=10), **options)
    assert (
        get_labels(run(f"track log.csv --time t --window 10 {flags}")) == expected.labels.tolist()
    )


def test_track_matches_names_between_files_of_integers_and_text(run):
    pytest.importorskip("matplotlib")
    files = {"mon": "source,target\n1,2\n3,4\n", "fri": "source,target\n1,2\n3,4\n4,new\n"}
    outcome = run("track mon fri --plot flow.svg --json", **files)
    assert (outcome.json["n_nodes"], outcome.json["n_clusters"]) == (5, 2)
    assert [(row["layer"], row["change"]) for row in outcome.json["changes"]] == [("fri", "grew")]
    assert Path("flow.svg").stat().st_size
    assert "also an input" in run("track mon fri -o fri").error


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("cluster log.csv --coupling 1", "--coupling needs --layer or --time"),
        ("cluster log.csv --window 1h", "--window needs --layer or --time"),
        ("cluster log.csv --time t", "pass both --time and --window"),
        ("cluster log.csv --time t --layer day", "not allowed with"),
        ("cluster log.csv --layer kind", "--layer kind is none of the columns"),
        ("cluster log.csv --time day --window 1h", "the column of --time needs a number"),
        ("cluster log.csv --time t --window 0.0001", "the limit is 100,000"),
        ("cluster log.csv --layer t --hierarchy", "--hierarchy cannot be combined with --layer"),
        ("cluster log.csv --layer t --method dfc", "--method dfc cannot be combined with --layer"),
        ("cluster log.csv --layer t --objective cpm", "--objective does not apply to layers"),
        ("cluster log.csv --layer t --memory-limit 1GB", "--memory-limit cannot be combined"),
        ("cluster log.csv --layer t --coupling 1 --confidence", "--confidence needs --method auto"),
        ("cluster log.csv --layer t -o a.gexf", "gexf output cannot be combined with --layer"),
        ("track log.csv", "either several graph files, or one file of layers"),
        ("track log.csv karate.csv --layer t", "either several graph files"),
        ("track karate.csv karate.csv", "passed twice"),
        ("track log.csv --layer day", "track needs ordered layers; pass --ordered"),
    ],
)
def test_invalid_combination_prints_one_line(run, line, message):
    assert message in run(line).error
