"""The choice of method, the kinds of graph and result, attributes, and the report."""

from pathlib import Path

import networkx as nx
import pytest
from support import make_karate_graph

import nedgraph as ng

SIGNED = "source,target,weight\na,b,1\nc,d,1\nb,c,-1\n"
RATINGS = "user,item\nann,tea\nann,jam\nbob,tea\ncy,oil\ndee,oil\n"


def format_edge_list(graph):
    return "".join(f"{u} {v}\n" for u, v in graph.edges)


@pytest.mark.parametrize(
    ("flags", "method"),
    [
        ("", "auto"),
        ("--seed 3", "auto"),
        ("--method auto --confidence", "auto"),
        ("-k 3", "dfc"),
        ("--centers 1,34", "dfc"),
        ("--resolution 2", "leiden"),
        ("--max-size 9", "leiden"),
        ("--initial factions.csv", "leiden"),
        ("--max-size 9 --method infomap", "infomap"),
        ("--overlapping", "auto"),
        ("--overlapping -k 3", "infomap"),
        ("--overlapping --resolution 2", "leiden"),
        ("--overlapping --hops 2", "dfc"),
    ],
)
def test_options_select_the_method(run, flags, method):
    assert run(f"cluster karate.csv --json {flags}").json["method"] == method


def test_seed_for_dfc_prints_a_warning(run):
    outcome = run("cluster karate.csv --method dfc --seed 3")
    assert outcome.out == run("cluster karate.csv --method dfc").out
    assert "--seed has no effect" in outcome.err


def test_summary_reports_code_length_and_selected_resolution(run):
    outcome, expected = (
        run("cluster karate.csv --method infomap --json"),
        ng.infomap(make_karate_graph()),
    )
    assert outcome.json["codelength"] == expected.codelength
    assert f"code length {expected.codelength:.4f}" in outcome.err
    outcome = run("cluster karate.csv --resolution auto --json")
    assert (
        outcome.json["resolution"] == ng.leiden(make_karate_graph(), resolution="auto").resolution
    )
    assert f"at resolution {outcome.json['resolution']:.4g}" in outcome.err


def test_isolated_vertices_and_small_components_are_counted_separately(run):
    files = {"g": "source,target\na,b\nb,c\nc,a\nd,e\n", "n": "id\na\nb\nc\nd\ne\nf\n"}
    outcome = run("cluster g --nodes n --min-size 3 -o p.csv --json", **files)
    assert [outcome.json[key] for key in ("n_clusters", "n_isolated", "n_small")] == [3, 1, 2]
    assert "2 clusters and 1 isolated vertex" in outcome.err
    assert "1 cluster is a component of fewer vertices than --min-size" in outcome.err
    assert "2 clusters and 1 isolated vertex" in run("score g p.csv --nodes n").err


def test_vertex_names_are_parsed_as_csv(run):
    edges = 'source,target\n"x, y",b\nb,7\n7,d\n'
    fields = run("""cluster g --centers '"x, y", 7' --centers d --json""", g=edges).json
    assert sorted(fields["centers"]) == ["7", "d", "x, y"]
    fields = run(
        "cluster karate.csv --initial p --fixed 1,34 --json", p="node,cluster\n1,0\n34,0\n"
    )
    assert fields.json["labels"][0] == fields.json["labels"][33]


def test_signed_and_bipartite_graphs_use_leiden_instead_of_dfc(run):
    fields = run("cluster g --signed -k 2 --json", g=SIGNED).json
    assert (fields["method"], fields["signed"], fields["labels"]) == ("leiden", True, [0, 0, 1, 1])
    assert "signed" in run("cluster g --signed --method dfc").error
    outcome = run("cluster g --bipartite", g=RATINGS)
    assert {row["node"] for row in outcome.rows if row["side"] == "1"} == {"tea", "jam", "oil"}
    assert "4 vertices on the left, 3 on the right" in outcome.err
    assert sum(run("cluster g --bipartite --json").json["sides"]) == 3


def test_repeats_count_sums_duplicate_rows(run):
    log = "source,target\na,b\na,b\nb,c\n"
    assert run("info g --json", g=log).json["total_weight"] == 2
    assert run("info g --repeats count --json").json["total_weight"] == 3


@pytest.mark.parametrize("name", ["out.csv", "out.json", "out.parquet"])
def test_overlapping_communities_round_trip(run, name):
    graph = nx.ring_of_cliques(12, 8)
    graph.add_edges_from((3, v) for v in range(32, 38))
    fields = run(f"cluster g --overlapping -o {name} --json", g=format_edge_list(graph)).json
    assert (fields["overlapping"], sum(fields["sizes"])) == ([3], 97)
    assert sum(int(row["size"]) for row in run(f"score g {name} --overlapping").rows) == 97
    assert run("cluster g --overlapping --json").json["nodes"].count(3) == 2


@pytest.mark.parametrize("format", ["graphml", "gexf"])
def test_attributes_serve_as_partitions_and_round_trip(run, format):
    graph, name = nx.karate_club_graph(), f"in.{format}"
    nx.set_edge_attributes(graph, "friend", "tie")
    getattr(nx, f"write_{format}")(graph, name)
    expected = ng.modularity(graph, dict(graph.nodes(data="club")))
    assert run(f"score {name} club --json").json["modularity"] == pytest.approx(expected)
    assert "nmi" in run(f"sweep {name} -k 2 --truth club").rows[0]
    assert "'club'" in run(f"score {name} clubs").error
    assert "'club'" in run(f"info {name}").out

    assert run(f"cluster {name} -o out.{format}").status == 0
    written = getattr(nx, f"read_{format}")(f"out.{format}")
    assert (written.nodes["0"]["club"], written["0"]["1"]["tie"]) == ("Mr. Hi", "friend")
    assert run(f"compare out.{format} out.{format} --json").json["n_nodes"] == 34
    by_column = run(f"compare out.{format} {name} --cluster-column cluster --cluster-column club")
    assert by_column.rows == run(f"compare cluster club --graph out.{format}").rows


def test_node_table_has_separate_reading_options(run):
    files = {"g": "source,target\na,b\nc,d\n", "n": "x|t|who\n1|u|a\n2|u|b\n3|v|c\n4|v|d\n"}
    line = "score g t --nodes n --nodes-sep | --nodes-header --nodes-id who --roles"
    assert [(row["node"], row["cluster"]) for row in run(line, **files).rows] == list(
        zip("abcd", "uuvv", strict=True)
    )
    assert run(f"{line} --json").json["roles"][0]["next_cluster"] is None


def test_report_omits_directory_names(run, tmp_path):
    pytest.importorskip("jinja2")
    pytest.importorskip("plotly")
    graph, partition = (tmp_path / name for name in ("karate.csv", "factions.csv"))
    outcome = run(f"report '{graph}' -o a.html '{partition}' --n-rewirings 19 --json")
    page = Path("a.html").read_text(encoding="utf-8")
    assert ("karate.csv" in page, "factions.csv" in page, tmp_path.name in page) == (1, 1, 0)
    assert outcome.json["chance"] in outcome.err
    page = run("report karate.csv --resolution 2 --title 'A club' --n-rewirings 0").out
    assert "A club" in page
    assert "Leiden (resolution 2)" in page


def test_report_matches_the_library_function(run):
    pytest.importorskip("jinja2")
    pytest.importorskip("plotly")
    fields = run("report karate.csv -o a.html --n-rewirings 19 --json").json
    assert (fields["method"], fields["is_significant"]) == ("auto", True)
    assert fields["chance"] == ng.report(ng.read_graph("karate.csv"), n_rewirings=19).chance
    assert run("report karate.csv -o a.html -k 2 --json").json["method"] == "leiden"
    assert run("report karate.csv -o a.html --hops 2 --json").json["method"] == "dfc"


def test_report_reads_hierarchies_covers_and_series(run):
    pytest.importorskip("jinja2")
    pytest.importorskip("plotly")
    graph = ng.read_graph("karate.csv")
    for result, expected in (
        (ng.hierarchy(graph), 'id="level-1"'),
        ([set(range(1, 20)), set(range(15, 35))], 'data-column="n_shared"'),
        (ng.track([graph, graph]), 'id="timeline"'),
    ):
        ng.write_partition(result, "result.csv")
        assert expected in run("report karate.csv result.csv --n-rewirings 0").out


def test_report_excludes_the_partition_attribute(run):
    pytest.importorskip("jinja2")
    pytest.importorskip("plotly")
    nx.write_graphml(nx.karate_club_graph(), "g.graphml")
    attribute_json = '"attribute":"club"'
    assert attribute_json in run("report g.graphml -k 2 --n-rewirings 0").out
    assert attribute_json not in run("report g.graphml club --n-rewirings 0").out


def test_text_names_applies_to_every_input_file(run):
    edges = "source,target\nNA,1\n" + format_edge_list(nx.path_graph(50)).replace(" ", ",")
    assert run("cluster g --text-names -o p.csv", g=edges).status == 0
    assert run("score g p.csv --nodes p.csv --text-names --json").json["n_nodes"] == 51


def test_summary_quotes_names_with_commas(run):
    assert 'Ann, "Lee, Bo"' in run("cluster g", g='source,target\nAnn,"Lee, Bo"\n').err
