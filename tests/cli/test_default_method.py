"""The default method, ``find_communities``: its verdict, centers and confidence."""

import networkx as nx
import numpy as np
import pytest
from support import make_karate_graph

import nedgraph as ng


def to_text(graph):
    return "\n".join(nx.generate_edgelist(graph, data=False))


def test_default_matches_the_library_function(run):
    outcome, expected = run("cluster karate.csv"), ng.find_communities(make_karate_graph())
    assert outcome.out.startswith("node,cluster\n1,")
    assert [int(row["cluster"]) for row in outcome.rows] == expected.labels.tolist()
    assert f"NEDindex {expected.nedindex:.4f}, modularity {expected.modularity:.4f}" in outcome.err
    assert "\n  significant community structure (p " in outcome.err
    fields = run("cluster karate.csv --json -q").json
    assert (fields["is_significant"], fields["p_value"]) == (True, expected.p_value)
    assert fields["cluster_p_values"] == expected.cluster_p_values.tolist()
    importance = ng.importance(make_karate_graph())["importance"]
    assert fields["centers"] == importance.groupby(expected.labels).idxmax().tolist()


def test_random_graph_has_no_communities(run):
    outcome = run("cluster g --json", g=to_text(nx.gnm_random_graph(200, 1000, seed=0)))
    assert (outcome.json["n_clusters"], outcome.json["is_significant"]) == (1, False)
    assert "no significant community structure" in outcome.err
    assert "each connected component is one cluster" in outcome.err


def test_only_the_clique_in_a_random_graph_is_significant(run):
    graph = nx.gnm_random_graph(300, 1200, seed=0)
    graph.add_edges_from(nx.complete_graph(20).edges)
    outcome = run("cluster g --json", g=to_text(graph))
    assert [p_value < 0.05 for p_value in outcome.json["cluster_p_values"]] == [False, True]
    assert outcome.json["sizes"][1] == pytest.approx(20, abs=2)
    assert "individually significant: 1 of 2 clusters" in outcome.err
    assert "1.000" in outcome.err.splitlines()[-2]
    assert "< 0.001" in outcome.err.splitlines()[-1]


def test_small_clusters_in_a_large_graph_are_not_merged(run):
    assert run("cluster g --json", g=to_text(nx.ring_of_cliques(200, 5))).json["n_clusters"] == 200
    graph = nx.planted_partition_graph(60, 20, 0.45, 0.008, seed=0)
    assert run("cluster g --json", g=to_text(graph)).json["n_clusters"] == 60
    assert run("cluster g --json --method dfc").json["n_clusters"] < 50


def test_tiny_graph_gets_an_insignificant_partition(run):
    outcome = run("cluster g --json", g=to_text(nx.barbell_graph(3, 0)))
    assert (outcome.json["centers"], outcome.json["is_significant"]) == ([2, 3], False)
    assert "a random graph could have clusters like these" in outcome.err


def test_summary_names_the_broader_level(run):
    probabilities = np.kron(np.eye(2), np.full((4, 4), 0.1)) + 0.002 + 0.8 * np.eye(8)
    graph = nx.stochastic_block_model([15] * 8, probabilities.tolist(), seed=0)
    outcome = run("cluster g --json", g=to_text(graph))
    assert outcome.json["broader"]["groups"] == [0, 0, 0, 0, 1, 1, 1, 1]
    assert "a broader level has 2 groups" in outcome.err
    assert run("cluster karate.csv --json").json["broader"] is None


def test_centers_of_a_signed_graph_ignore_negative_edges(run):
    edges = "source,target,weight\na,b,1\nb,c,1\nx,y,1\ny,z,1\na,x,-9\na,z,-9\n"
    fields = run("cluster g --signed --json", g=edges).json
    assert (fields["method"], fields["centers"]) == ("auto", ["b", "y"])


def test_bipartite_graph_has_centers_sides_and_confidence(run):
    edges = "user,item\nann,tea\nann,jam\ncy,oil\ndee,oil\n"
    assert sorted(run("cluster g --bipartite --json", g=edges).json["centers"]) == ["ann", "oil"]
    assert run("cluster g --bipartite --confidence").out.startswith("node,cluster,side,confidence")


def test_confidence_is_written_to_rows_json_and_graphs(run):
    expected = pytest.approx(ng.find_communities(make_karate_graph()).confidence.tolist(), abs=1e-4)
    line = "cluster karate.csv --confidence"
    assert [float(row["confidence"]) for row in run(line).rows] == expected
    assert run(f"{line} --json").json["confidence"] == expected
    assert run(f"{line} -o out.graphml").status == 0
    assert [value for _, value in nx.read_graphml("out.graphml").nodes("confidence")] == expected


@pytest.mark.parametrize("name", ["out.csv", "out.json", "out.parquet"])
def test_rows_with_confidence_are_read_as_a_partition(run, name):
    edges = 'source,target\n"x, y",007\n007,=1\nc,d\n'
    fields = run(f"cluster g --confidence -o {name} --json", g=edges).json
    assert run(f"score g {name} --json").json["modularity"] == fields["modularity"]


def test_overlapping_matches_the_library_function(run):
    graph = nx.ring_of_cliques(12, 8)
    graph.add_edges_from((3, v) for v in range(32, 38))
    rows = run("cluster g --overlapping", g=to_text(graph)).rows
    actual = [[int(row["node"]), int(row["cluster"])] for row in rows]
    assert actual == ng.overlap(ng.read_graph("g")).to_frame().to_numpy().tolist()


@pytest.mark.parametrize(("count", "size"), [(2, 6), (10, 8), (2, 12)])
def test_overlapping_separates_cliques_that_share_a_vertex(run, count, size):
    fields = run("cluster g --overlapping --json", g=to_text(nx.windmill_graph(count, size))).json
    assert (fields["sizes"], fields["overlapping"]) == ([size] * count, [0])
    assert (len(fields["centers"]), fields["is_significant"]) == (count, True)
