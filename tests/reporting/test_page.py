import sys

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from reporting.embedded import get_visible_text, read_edges, read_embedded
from support import make_karate_graph, make_planted_graph, make_random_graph

import nedgraph as ng
from nedgraph.reporting import limits
from nedgraph.reporting.render import read_plotly_script


@pytest.mark.parametrize("directed", [False, True])
def test_profiles_agree_with_the_adjacency_matrix(directed):
    graph = ng.Graph(make_random_graph(0, 60, 200, directed, weighted=True))
    labels = np.random.default_rng(0).integers(4, size=60) * 10
    matrix = graph.to_scipy().toarray()
    matrix = matrix + matrix.T if directed else matrix
    clusters = read_embedded(ng.report(graph, labels, n_rewirings=0), "data")["clusters"]
    assert len(clusters) == 4
    for cluster in clusters:
        inside = labels == cluster["key"]
        for key, others in (("hubs", inside), ("bridges", ~inside)):
            weights = pd.Series(matrix[:, others].sum(1))[inside].nlargest(6)
            assert [int(row[1]) for row in cluster[key]] == weights.index.tolist()
            assert [row[2] for row in cluster[key]] == pytest.approx(weights.tolist())
        for rank, fraction in cluster["neighbors"]:
            between = matrix[inside][:, labels == clusters[rank]["key"]].sum()
            assert fraction == pytest.approx(between / matrix[inside][:, ~inside].sum(), abs=1e-4)
        names = np.array(cluster["network"]["names"], int)
        assert sorted(names) == np.flatnonzero(inside).tolist()
        edges = np.argwhere(np.triu(matrix[names][:, names]))
        assert sorted(cluster["network"]["edges"]) == edges.tolist()


def test_large_sparse_cluster_is_drawn_connected_around_its_hub():
    page = ng.report(make_planted_graph(20_000, 80_000, 2), np.arange(20_000) % 2, n_rewirings=0)
    for cluster in read_embedded(page, "data")["clusters"]:
        network = cluster["network"]
        subgraph = nx.Graph(network["edges"])
        assert len(subgraph) == len(network["names"]) == limits.MAX_DRAWN_MEMBERS
        assert nx.is_connected(subgraph)
        assert network["names"][0] == cluster["hubs"][0][1]


def test_dense_cluster_is_sparsified_without_isolating_vertices():
    (cluster,) = read_embedded(ng.report(nx.complete_graph(60)), "data")["clusters"]
    network = cluster["network"]
    assert len(network["edges"]) + network["omitted"] == 60 * 59 / 2
    assert len(nx.Graph(network["edges"])) == 60
    assert network["omitted"] > 0


def test_isolated_vertices_are_counted_separately():
    graph = nx.union(nx.empty_graph(range(100, 103)), make_karate_graph())
    page = ng.report(graph, ng.leiden(graph).labels, n_rewirings=0)
    assert "Clusters 4 and 3 isolated vertices" in get_visible_text(page)
    assert len(read_embedded(page, "data")["clusters"]) == 4
    assert len(read_embedded(page, "vertices")["node"]) == 37


def test_many_small_components_are_truncated():
    pairs = np.arange(240_000).reshape(-1, 2)
    page = ng.report(ng.Graph.from_edges(*pairs.T), np.arange(240_000) // 2)
    assert "the 1,000 largest of 120,000 clusters" in get_visible_text(page)
    assert "but not its role" in get_visible_text(page)
    assert read_embedded(page, "vertices")["cluster"] == (np.arange(240_000) // 2).tolist()
    assert page.chance.startswith("Undecided")


def test_vertex_table_is_truncated_by_strength(monkeypatch):
    rng = np.random.default_rng(0)
    names = [rng.bytes(500).hex() for _ in range(3000)]
    graph = ng.Graph(make_planted_graph(3000, 9000, 3).to_scipy(), nodes=names)
    max_bytes = len(read_plotly_script()) + 2_000_000
    monkeypatch.setattr(limits, "MAX_BYTES", max_bytes)
    page = ng.report(graph, np.arange(3000) % 3, n_rewirings=0)
    assert "The edge list does not fit" in get_visible_text(page)
    vertices = read_embedded(page, "vertices")
    assert len(page.html) < max_bytes
    assert (
        f"the {len(vertices['node']):,} vertices of highest weighted degree, of 3,000"
        in get_visible_text(page)
    )
    strength = ng.roles(graph, [0] * 3000)["strength"]
    assert strength[vertices["node"]].min() >= strength.drop(vertices["node"]).max()


def test_long_integers_and_lone_surrogates_are_preserved():
    graph = ng.Graph.from_edges([2**62 + 1], [-5])
    assert read_embedded(ng.report(graph, ["\ud800"] * 2), "data")["clusters"][0]["key"] == "\ud800"
    assert read_embedded(ng.report(graph), "vertices")["node"] == [-5, str(2**62 + 1)]


@pytest.mark.parametrize("max_edges", [1000, 50])
def test_edge_list_has_all_edges_of_the_strongest_vertices(max_edges, monkeypatch):
    monkeypatch.setattr(limits, "MAX_EDGES", max_edges)
    source = make_random_graph(0, 60, 200, weighted=True, loops=True)
    for u, v in list(source.edges)[::5]:
        source[u][v]["weight"] *= -1e-9
    graph, labels = ng.Graph(source, signed=True), np.arange(60) % 2
    page = ng.report(graph, labels, n_rewirings=0)
    deltas = read_embedded(page, "edges")["complete_deltas"]
    complete = np.arange(60) if deltas is None else np.cumsum(deltas)
    assert (len(complete) < 60) == (max_edges == 50)
    assert (f"Only the {len(complete)} vertices" in get_visible_text(page)) == (max_edges == 50)
    assert set(complete) == set(ng.roles(graph, labels)["strength"].nlargest(len(complete)).index)
    expected = {frozenset((u, v)): w for u, v, w in source.edges(complete, "weight") if u != v}
    assert read_edges(page) == pytest.approx(expected, rel=1e-5, abs=0)


def test_header_shows_source_and_method():
    text = get_visible_text(
        ng.report(make_karate_graph(), title="Club", source="club.csv\nno header", n_rewirings=0)
    )
    assert "Club 34 vertices and 78 edges · unweighted, undirected" in text
    assert "Modularity 0.371" in text
    assert "What was read club.csv no header Method find_communities" in text


def test_the_page_is_the_same_for_any_number_of_workers(tmp_path):
    graph = make_planted_graph(400, 1600, 5)
    ng.report(graph, n_rewirings=19, workers=1).save(tmp_path / "page.html")
    same = (tmp_path / "page.html").read_bytes().decode() == ng.report(graph, n_rewirings=19).html
    assert same


@pytest.mark.parametrize("library", ["jinja2", "plotly"])
def test_a_missing_library_names_the_extra(library, monkeypatch):
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(ModuleNotFoundError, match=r"pip install 'nedgraph\[report\]'"):
        ng.report(make_karate_graph())
