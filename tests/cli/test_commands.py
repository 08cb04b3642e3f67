from pathlib import Path

import networkx as nx
import pytest
from support import make_karate_graph

import nedgraph as ng

BRIDGE = "0 1\n0 2\n1 2\n3 4\n3 5\n4 5\n2 3\n"


def test_cluster_writes_rows_and_a_summary(run):
    outcome, expected = run("cluster karate.csv --method dfc"), ng.dfc(make_karate_graph())
    assert outcome.out.startswith("node,cluster\n1,")
    assert [int(row["cluster"]) for row in outcome.rows] == expected.labels.tolist()
    lines = outcome.err.splitlines()
    assert lines[0].startswith("karate.csv: 34 vertices, 78 edges, undirected")
    assert f"4 clusters: NEDindex {expected.nedindex:.4f}, modularity 0.4198" in outcome.err
    assert [int(line.split()[2]) for line in lines[-4:]] == expected.centers
    assert run("cluster karate.csv --method dfc -q") == (0, outcome.out, "")


def test_cluster_prints_json(run):
    fields = run("cluster karate.csv --no-refine --json").json
    assert (fields["n_nodes"], fields["n_edges"], fields["n_clusters"]) == (34, 78, 2)
    assert (fields["modularity"], fields["nedindex"]) == pytest.approx((0.371466, 0.449389), 1e-5)
    assert (fields["centers"], fields["sizes"]) == ([34, 1], [18, 16])
    assert dict(zip(fields["nodes"], fields["labels"], strict=True))[1] == 1
    assert "labels" not in run("cluster karate.csv --json -o out.csv").json
    assert len(ng.read_partition("out.csv")) == 34


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("-k 7 --seed 3", {"n_clusters": 7, "seed": 3}),
        ("--objective cpm --resolution 0.5", {"objective": "cpm", "resolution": 0.5}),
        ("--objective nedindex --workers 1", {"objective": "nedindex"}),
        ("--min-size 9", {"min_size": 9}),
        ("--max-size 6 --n-iterations -1", {"max_size": 6, "n_iterations": -1}),
        ("--resolution auto", {"resolution": "auto"}),
    ],
)
def test_options_are_passed_to_leiden(run, flags, options):
    labels = run(f"cluster karate.csv --method leiden --json {flags}").json["labels"]
    assert labels == ng.leiden(make_karate_graph(), **options).labels.tolist()


def test_leiden_accepts_initial_partition_and_time_limit(run):
    line = "cluster karate.csv --method leiden --json --time-limit 0.01 --initial some"
    assert run(line, some="node,cluster\n1,a\n2,a\n").json["modularity"] > 0.41
    assert "--unassigned singletons" in run(line + " --unassigned error").error


@pytest.mark.parametrize("name", ["out.csv", "out.tsv.gz", "out.parquet", "out.json"])
def test_names_round_trip_through_output_files(run, name):
    names = ["NA", "007", "C#1", "HLA-A, B", "=1+1", "β-cat"]
    edges = "source\ttarget\n" + "".join(f"{a}\t{b}\n" for a, b in nx.utils.pairwise(names))
    fields = run(f"cluster g -o {name} --json", g=edges).json
    assert sorted(ng.read_partition(name).index) == sorted(names)
    assert run(f"score g {name} --json").json["nedindex"] == fields["nedindex"]


def test_formulas_are_escaped_by_default(run):
    assert "\n'=A1," in run("cluster g", g="source,target\n=A1,b\n").out
    assert "\n=A1," in run("cluster g --no-escape-formulas").out


def test_cluster_writes_graphml(run):
    assert run("cluster karate.csv -k 2 -o out.graphml").out == ""
    assert set(dict(nx.read_graphml("out.graphml").nodes(data="cluster")).values()) == {0, 1}


def test_undefined_scores_are_null(run):
    fields = run("cluster g --json", g="source,target,weight\na,b,0\n").json
    assert (fields["n_clusters"], fields["modularity"], fields["nedindex"]) == (2, None, None)
    assert "NEDindex undefined" in run("cluster g -o p.csv").err
    assert run("score g p.csv --clusters --json").json["clusters"][0]["conductance"] is None
    assert run("sweep g --json").json["rows"][0]["modularity"] is None


def test_score_has_a_row_per_partition_or_cluster(run):
    rows = run("score g p q", g=BRIDGE, p="0\n0\n0\n1\n1\n1\n", q="0\n" * 6).rows
    assert [row["partition"] for row in rows] == ["p", "q"]
    assert [float(row["modularity"]) for row in rows] == pytest.approx([5 / 14, 0])
    assert len(run("score g p q --json").json["partitions"]) == 2
    fields = run("score g p --json --resolution 2 --extra").json
    assert (fields["nedindex"], fields["modularity"]) == pytest.approx((72 / 91, -1 / 7))
    assert "codelength" in fields
    rows = run("score g p --clusters --extra").rows
    assert [(row["cluster"], row["size"], row["components"]) for row in rows] == [
        ("0", "3", "1"),
        ("1", "3", "1"),
    ]


def test_overlapping_sets_require_the_flag(run):
    line = "score g p --layout communities"
    assert "pass --overlapping" in run(line, g=BRIDGE, p="0 1 2 3\n3 4 5\n").error
    assert "--unknown drop" in run(line + " --overlapping", p="0 1 2 3 9\n3 4 5\n").error
    rows = run(line + " --overlapping --unknown drop").rows
    assert [float(row["cut"]) for row in rows] == [2, 1]


def test_single_linkage_sweep_matches_published_values(run):
    assert len(run("sweep karate.csv --method single").rows) == 34
    outcome = run("sweep karate.csv --method single -k 4-6,9 --truth factions.csv")
    values = {int(row["n_clusters"]): float(row["nedindex"]) for row in outcome.rows}
    assert values == pytest.approx({4: 0.0955, 5: 0.0636, 6: 0.0398, 9: 0.0194}, abs=5e-5)
    assert "nmi" in outcome.rows[0]
    assert "as one cluster has NEDindex 0.3569" in outcome.err


def test_sweep_supports_dfc_and_resolutions(run):
    assert "modularity 0.4198 at 4 clusters" in run("sweep karate.csv --method dfc -k 2-6").err
    fields = run("sweep karate.csv --resolutions 0,1 --json").json
    assert [(row["resolution"], row["n_clusters"]) for row in fields["rows"]] == [(0, 1), (1, 4)]


def test_sweep_writes_agreement_labels_and_flow(run):
    line = "sweep karate.csv --resolutions 0.5,1 --n-runs 3 --labels l.tsv --flow f.png --json"
    outcome, table = run(line), ng.sweep(make_karate_graph(), resolutions=[0.5, 1], n_runs=3)
    assert [row["agreement"] for row in outcome.json["rows"]] == table["agreement"].tolist()
    assert "highest agreement" in outcome.err
    labels = ng.read_partition("l.tsv", cluster="resolution_1.0")
    assert labels.to_dict() == ng.leiden(make_karate_graph()).to_series().to_dict()
    assert Path("f.png").read_bytes().startswith(b"\x89PNG")
    assert run("sweep karate.csv -k 2 --json").json["method"] == "leiden"
    assert run("sweep karate.csv -k 2 --hops 2 --json").json["method"] == "dfc"


def test_compare_aligns_names_and_takes_options_per_file(run):
    files = {"p": "node,cluster\na,x\nb,x\nc,y\nd,y\n", "q": "d c\nb a\n"}
    fields = run("compare p q --layout table --layout communities --json", **files).json
    assert (fields["n_nodes"], fields["nmi"], fields["accuracy"]) == (4, pytest.approx(1), 1)
    assert "--partial" in run("compare p q", q="node,cluster\na,0\nb,0\nc,1\n").error
    assert run("compare p q --partial").rows[0]["n_nodes"] == "3"


def test_compare_aligns_unnamed_labels_by_graph(run):
    labels = "".join(f"{label}\n" for label in ng.read_partition("factions.csv"))
    assert "--graph FILE" in run("compare factions.csv p", p=labels).error
    assert run("compare factions.csv p --graph karate.csv --json").json["ari"] == 1


def test_info_prints_the_read_summary(run):
    outcome = run("info g", g="source,target,year\na,b,1999\nb,a,2001\nc,c,2003\n")
    for fact in ("3 vertices", "unweighted", "1 repeat", "1 loop", "'year' (--weight "):
        assert fact in outcome.out
    assert outcome.err == ""
    fields = run("info g --weight year --directed --json").json
    assert (fields["n_edges"], fields["total_weight"], fields["directed"]) == (3, 6003, True)


def test_reading_options_are_passed_to_the_reader(run):
    text = "é\n!x\n5\tb\ta\n7\tc\tb\n".encode("cp1252")
    flags = r"--encoding cp1252 --skip-rows 1 --comment ! --sep '\t' --no-header"
    fields = run(f"info g {flags} --source 1 --target 2 --weight 0 --json", g=text).json
    assert (fields["n_nodes"], fields["total_weight"]) == (3, 12)
    assert not run("info g --unweighted --json", g="1 2 5\n2 3 7\n").json["weighted"]


@pytest.mark.parametrize(
    ("line", "name", "magic"),
    [
        ("cluster karate.csv", "a.png", b"\x89PNG"),
        ("score karate.csv factions.csv", "a.svg", b"<?xml"),
        ("sweep karate.csv", "a.PDF", b"%PDF"),
    ],
)
def test_plot_is_written_in_addition_to_the_data(run, line, name, magic):
    assert run(f"{line} --plot {name}").rows
    assert Path(name).read_bytes().startswith(magic)


@pytest.mark.parametrize("line", ["cluster g -o out.csv", "info g", "score g p -o out.csv"])
def test_summaries_escape_control_characters(run, line):
    name = "a\x1b[2J\x9b\u202e"
    edges = f"source,target,{name}\n{name},b,1\n"
    outcome = run(line, g=edges, p=f"node,cluster\n{name},{name}\nb,x\n")
    assert r"a\x1b[2J" in outcome.out + outcome.err
    assert (outcome.out + outcome.err).replace("\n", "").isprintable()
