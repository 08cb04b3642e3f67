"""Signed and bipartite graphs, attributes and subgraphs."""

import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from support import make_random_graph

import nedgraph as ng


def make_signed_matrix(seed, directed=False):
    rng = np.random.default_rng(seed)
    matrix = rng.integers(-3, 4, (12, 12)) * (rng.random((12, 12)) < 0.4)
    return (matrix if directed else np.triu(matrix) + np.triu(matrix, 1).T).astype(float)


def to_networkx(matrix, directed):
    return nx.from_numpy_array(matrix, create_using=nx.DiGraph if directed else nx.Graph)


def to_igraph(matrix, directed):
    return pytest.importorskip("igraph").Graph.from_networkx(to_networkx(matrix, directed))


CONTAINERS = [lambda m, _: m, lambda m, _: sp.csc_array(m), to_networkx, to_igraph]


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("convert", CONTAINERS)
def test_negative_weights_require_the_signed_option(convert, directed):
    matrix = make_signed_matrix(1, directed)
    with pytest.raises(ValueError, match="signed=True"):
        ng.Graph(convert(matrix, directed), directed)
    graph = pickle.loads(pickle.dumps(ng.Graph(convert(matrix, directed), directed, signed=True)))
    edge_weights = matrix if directed else np.triu(matrix)
    assert graph.signed and (graph.to_scipy().toarray() == matrix).all()
    assert (graph.n_edges, graph.total_weight) == (
        np.count_nonzero(edge_weights),
        edge_weights.sum(),
    )
    assert graph.n_loops == np.count_nonzero(matrix.diagonal())
    assert (graph.select_positive_edges().to_scipy().toarray() == matrix.clip(0)).all()
    assert (ng.Graph(graph, weight=None).to_scipy().toarray() == np.sign(matrix)).all()


def test_opposite_signs_cancel():
    graph = ng.Graph([("a", "b", 2), ("a", "b", -2), ("b", "c", -1), ("b", "c", 3)], signed=True)
    assert (graph.signed, graph.n_edges, graph.total_weight) == (False, 1, 2)
    arcs = make_signed_matrix(2, True)
    undirected = ng.Graph(arcs, False, signed=True).to_scipy().toarray()
    assert (undirected == arcs + arcs.T - np.diag(arcs.diagonal())).all()


def test_correlations_may_be_asymmetric_by_rounding():
    matrix = np.corrcoef(np.random.default_rng(0).normal(size=(9, 20)))
    matrix[0, 1] *= 1 + 1e-12
    graph = ng.Graph(matrix, signed=True)
    assert not graph.directed and np.allclose(graph.to_scipy().toarray(), matrix - np.eye(9))


@pytest.mark.parametrize("convert", [np.array, sp.csr_array, sp.coo_array])
@pytest.mark.parametrize("shape", [(3, 4), (3, 3)])
def test_biadjacency_matrix_gives_a_bipartite_graph(convert, shape):
    block = np.arange(np.prod(shape)).reshape(shape) % 3
    graph = pickle.loads(pickle.dumps(ng.Graph(convert(block), bipartite=True)))
    assert graph.side.tolist() == [0] * shape[0] + [1] * shape[1]
    assert (graph.to_scipy() != sp.bmat([[None, sp.coo_array(block)], [block.T, None]])).nnz == 0


@pytest.mark.parametrize(
    ("targets", "nodes", "names"),
    [
        (["x", "y"], None, [1, 2, "x", "y"]),
        ([2, 1], None, ["left:1", "left:2", "right:1", "right:2"]),
        (["1", "y"], None, ["left:1", "left:2", "right:1", "right:y"]),
        (["x", "y"], ([2, 1, 3], ["x", "y"]), [2, 1, 3, "x", "y"]),
    ],
)
def test_sources_and_targets_are_the_sides(targets, nodes, names):
    graph = ng.Graph.from_edges([1, 2], targets, [5, 5], nodes, bipartite=True)
    assert (graph.nodes.tolist(), graph.n_edges, graph.total_weight) == (names, 2, 10)
    assert graph.side.tolist() == [0] * (len(names) - 2) + [1, 1]


def test_sides_are_read_from_node_attributes():
    women = nx.davis_southern_women_graph()
    sides = [side for _, side in women.nodes(data="bipartite")]
    assert ng.Graph(women).side is None
    assert ng.Graph(women, bipartite=True).side.tolist() == sides
    with pytest.raises(ValueError, match="needs each vertex's side"):
        ng.Graph(nx.path_graph(3), bipartite=True)
    women.add_edge("E1", "E2")
    with pytest.raises(ValueError, match="'E1' and 'E2' are joined"):
        ng.Graph(women, bipartite=True)
    full = pytest.importorskip("igraph").Graph.Full_Bipartite(2, 1)
    assert ng.Graph(full, bipartite=True).side.tolist() == [0, 0, 1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"signed": True, "bipartite": True}, "cannot be combined"),
        ({"directed": True, "bipartite": True}, "cannot be combined"),
        ({"signed": True, "weight": None}, "takes the signs from the weights"),
        ({"repeats": "sum"}, "not known"),
        ({"source": "a"}, "does not apply"),
        ({"nodes": ["a"]}, "1 nodes for 3 rows"),
    ],
)
def test_invalid_options_are_rejected(options, message):
    with pytest.raises(ValueError, match=message):
        ng.Graph(np.ones((3, 3)), **options)


def test_attributes_are_copied_and_can_be_a_partition():
    club = nx.karate_club_graph()
    club.nodes[3]["age"] = 40
    graph, expected = ng.Graph(club), ng.modularity(club, dict(club.nodes(data="club")))
    club.nodes[0]["club"] = "changed"
    table = pickle.loads(pickle.dumps(graph)).node_data
    assert (table.loc[0, "club"], table.loc[3, "age"], table["age"].count()) == ("Mr. Hi", 40, 1)
    assert ng.score(graph, "club", extra=True).modularity == pytest.approx(expected)
    with pytest.raises(ValueError, match="no attribute 'team'; they have 'club', 'age'"):
        ng.score(graph, "team", extra=True)
    assert ng.Graph(np.eye(3)).node_data.shape == (3, 0)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_subgraphs_match_networkx(seed, directed):
    full_graph = nx.relabel_nodes(to_networkx(make_signed_matrix(seed, directed), directed), str)
    nx.set_node_attributes(full_graph, {name: int(name) for name in full_graph}, "number")
    graph, mask = (
        ng.Graph(full_graph, signed=True),
        np.random.default_rng(seed).random(12) < seed / 3,
    )
    names = graph.nodes[mask].tolist()
    for selection in (names[::-1], set(names), mask.tolist(), pd.Series(mask, graph.nodes)[::-1]):
        subgraph = graph.subgraph(selection)
        assert subgraph.nodes.tolist() == names
        assert (subgraph.to_scipy().toarray() == nx.to_numpy_array(full_graph, names)).all()
        assert subgraph.node_data["number"].tolist() == list(map(int, names))
    with pytest.raises(ValueError, match="'z' is not a vertex"):
        graph.subgraph(["z"])


@pytest.mark.parametrize("rename", [int, str])
def test_canonical_order_is_independent_of_insertion_order(rename):
    graph = nx.relabel_nodes(make_random_graph(0, weighted=True, loops=True), rename)
    expected = nx.to_numpy_array(graph, sorted(graph))
    for seed in range(4):
        shuffled = nx.empty_graph(map(rename, np.random.default_rng(seed).permutation(30).tolist()))
        shuffled.add_edges_from(graph.edges(data=True))
        canonical, order = ng.Graph(shuffled).sort_vertices()
        assert canonical.nodes.tolist() == [list(shuffled)[i] for i in order] == sorted(graph)
        assert (canonical.to_scipy().toarray() == expected).all()
        assert canonical.sort_vertices().indices is None
    assert ng.Graph(nx.path_graph([2, "a", 1])).sort_vertices().indices is None
