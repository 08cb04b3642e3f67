"""Roles and the graph of clusters, against dense matrices and igraph."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from support import make_bridge_graph, make_planted_graph, make_random_graph

import nedgraph as ng


def make_indicator_matrix(labels):
    return (labels[:, None] == np.unique(labels)).astype(float)


def symmetrize_weights(graph):
    """Return the symmetrized weight matrix, with loops counted twice."""
    matrix = graph.to_scipy().toarray().clip(0)
    return matrix + (matrix.T if graph.directed else np.diag(np.diag(matrix)))


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_roles_and_cluster_graph_match_their_definitions(seed, weighted, directed):
    graph = ng.Graph(
        make_random_graph(seed, 40, 30 + 60 * seed, directed, weighted, loops=seed > 0)
    )
    labels = 10 * np.random.default_rng(seed).integers(6, size=40)
    member = make_indicator_matrix(labels)
    links = symmetrize_weights(graph) @ member
    strength, inner = links.sum(1), pd.Series((links * member).sum(1))
    table = ng.roles(graph, labels)
    assert table["cluster"].tolist() == labels.tolist()
    assert table["strength"].to_numpy() == pytest.approx(strength)
    assert table["inner_strength"].to_numpy() == pytest.approx(inner)
    z = inner.groupby(labels).transform(lambda x: (x - x.mean()) / (x.std(ddof=0) or 1))
    assert table["within_z"].to_numpy() == pytest.approx(z)
    fractions = links / np.where(strength > 0, strength, 1)[:, None]
    assert table["participation"].to_numpy() == pytest.approx(
        (strength > 0) - (fractions**2).sum(1)
    )
    outer = links * (1 - member)
    nearest = np.where(outer.any(1), np.unique(labels)[outer.argmax(1)], -1)
    assert table["next_cluster"].fillna(-1).tolist() == nearest.tolist()

    quotient, matrix = ng.cluster_graph(graph, labels), graph.to_scipy().toarray()
    expected = member.T @ matrix @ member
    if not directed:
        np.fill_diagonal(expected, (np.diag(expected) + np.diag(matrix) @ member) / 2)
    assert quotient.to_scipy().toarray() == pytest.approx(expected)
    assert (quotient.directed, quotient.nodes.tolist()) == (directed, np.unique(labels).tolist())
    assert quotient.node_data["size"].tolist() == member.sum(0).tolist()
    assert ng.modularity(quotient, range(quotient.n_nodes)) == pytest.approx(
        ng.modularity(graph, labels)
    )


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_flow_matches_the_dense_solution(directed, weighted):
    graph = ng.Graph(make_random_graph(1, 40, 70, directed, weighted, loops=True))
    visits = symmetrize_weights(graph).sum(1)
    if directed:
        matrix = graph.to_scipy().toarray()
        out_weights = matrix.sum(1)
        transitions = matrix / np.where(out_weights > 0, out_weights, 1)[:, None]
        visits = np.linalg.solve(np.eye(40) - 0.85 * transitions.T, out_weights) @ transitions
    flow = ng.roles(graph, np.arange(40) % 3)["flow"]
    assert flow.to_numpy() == pytest.approx(visits / visits.sum(), abs=1e-12)


@pytest.mark.parametrize("directed", [False, True])
def test_flow_matches_infomap(directed):
    infomap = pytest.importorskip("infomap")
    # Infomap counts an undirected loop once.
    graph = make_random_graph(2, 40, 90, directed, weighted=True, loops=directed)
    result = infomap.run(graph, directed=directed, two_level=True)
    expected = {node.node_id: node.flow for node in result.nodes()}
    assert ng.roles(graph, [0] * 40)["flow"].to_dict() == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("groups", [3, 20_000])
def test_large_cluster_graph_matches_igraph_for_any_worker_count(groups):
    igraph = pytest.importorskip("igraph")
    graph, labels = (
        make_planted_graph(40_000, 300_000, groups, weighted=True),
        np.arange(40_000) % groups,
    )
    serial, parallel = (ng.cluster_graph(graph, labels, workers=w).to_scipy() for w in (1, 2))
    assert (serial != parallel).nnz == (serial != serial.T).nnz == 0
    assert ng.roles(graph, labels, workers=1).equals(ng.roles(graph, labels, workers=2))
    edges = graph.to_scipy().tocoo()
    upper = edges.row < edges.col
    reference = igraph.Graph(40_000, np.c_[edges.row, edges.col][upper])
    reference.es["weight"] = edges.data[upper].tolist()
    merged = igraph.VertexClustering(reference, labels.tolist()).cluster_graph(combine_edges="sum")
    sources, targets = np.array(merged.get_edgelist()).T
    assert serial[sources, targets] == pytest.approx(np.array(merged.es["weight"]))
    assert serial.nnz - np.count_nonzero(serial.diagonal()) == 2 * merged.ecount()


def test_rounding_error_gives_zero_z_scores():
    graph = nx.circulant_graph(31, [1, 2, 3])
    for u, v, data in graph.edges(data=True):
        data["weight"] = 0.1 * min((u - v) % 31, (v - u) % 31)
    assert not ng.roles(graph, [0] * 31)["within_z"].any()


@pytest.mark.parametrize("pair", [("x", "y"), (True, False), (0.5, 1.5), ((0, 1), (1, 0))])
def test_label_values_and_types_are_preserved(pair):
    graph = nx.relabel_nodes(make_bridge_graph(), dict(enumerate("abcdef")))
    nx.set_node_attributes(graph, {v: pair[v > "c"] for v in graph}, "team")
    table = ng.roles(graph, "team")
    assert table["cluster"].to_dict() == nx.get_node_attributes(graph, "team")
    assert table["next_cluster"].dropna().to_dict() == {"c": pair[1], "d": pair[0]}
    assert set(ng.cluster_graph(graph, "team").nodes) == set(pair)


def test_roles_use_the_index_of_a_positional_series():
    cells = pd.DataFrame({"leiden": pd.Categorical(list("000111"))}, index=list("uvwxyz"))
    matrix = ng.Graph(make_bridge_graph()).to_scipy()
    cells["strength"] = ng.roles(matrix, cells["leiden"])["strength"]
    assert cells["strength"].tolist() == [2, 2, 3, 3, 2, 2]


def test_signed_and_bipartite_graphs_add_columns():
    signed = ng.Graph.from_edges([0, 2, 1, 0], [1, 3, 2, 3], [2, 2, 1, -3], signed=True)
    table = ng.roles(signed, [0, 0, 1, 1])
    assert table["strength"].tolist() == [2, 3, 3, 2]
    assert table["flow"].tolist() == [0.2, 0.3, 0.3, 0.2]
    assert table["negative_strength"].tolist() == [3, 0, 0, 3]
    quotient = ng.cluster_graph(signed, [0, 0, 1, 1])
    assert quotient.signed
    assert quotient.to_scipy().toarray().tolist() == [[2, -2], [-2, 2]]
    bipartite_graph = ng.Graph(np.array([[1, 1, 1], [1, 1, 1]]), bipartite=True)
    table = ng.roles(bipartite_graph, [0] * 5)
    assert table["side"].tolist() == [0, 0, 1, 1, 1]
    assert not table["within_z"].any()


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph])
@pytest.mark.parametrize("n", [0, 3])
def test_graphs_without_edges(n, kind):
    graph = nx.empty_graph(n, kind)
    assert ng.roles(graph, [0] * n)["flow"].tolist() == [0] * n
    assert ng.roles(graph, [0] * n)["participation"].tolist() == [0] * n
    assert ng.cluster_graph(graph, list(range(n))).n_nodes == n
