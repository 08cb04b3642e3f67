"""networkx and igraph graphs, and Graph itself."""

import copy
import pickle

import igraph
import networkx as nx
import numpy as np
import pytest
from containers import GRAPHS, to_igraph
from support import make_bridge_graph, make_random_graph

import nedgraph as ng

GRAPH_CLASSES = [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph]


def to_dense_list(data, **options):
    return ng.Graph(data, **options).to_scipy().toarray().tolist()


@pytest.mark.parametrize("graph_class", GRAPH_CLASSES)
@pytest.mark.parametrize("weight", ["weight", "cost", None])
def test_networkx_graphs_and_views_match_to_numpy_array(graph_class, weight):
    graph = graph_class()
    graph.add_edges_from([(3, "a"), ((1, 2), 3, {"weight": 2}), (0, 0, {"cost": 4}), (0, "b")])
    graph.add_edges_from([(3, "a", {"weight": np.float32(0.5)}), ("a", 3), (0, 3)])
    graph.add_node(frozenset())
    for view in (graph, graph.subgraph([0, 3, "a"]), nx.restricted_view(graph, ["b"], [])):
        actual = ng.Graph(view, weight=weight)
        assert (actual.nodes.tolist(), actual.directed) == (list(view), view.is_directed())
        assert to_dense_list(actual) == nx.to_numpy_array(view, weight=weight).tolist()
        assert actual.total_weight == view.size(weight)


def test_reversed_and_undirected_views_are_converted():
    arcs = make_random_graph(0, directed=True)
    for view in (arcs.reverse(copy=False), arcs.to_undirected(as_view=True)):
        assert to_dense_list(view) == nx.to_numpy_array(view).tolist()


@pytest.mark.parametrize("container", ["networkx", "igraph", "csr", "pickled"])
def test_directed_false_sums_reciprocal_arcs(container):
    data = GRAPHS[container](nx.DiGraph([(0, 1), (1, 0), (1, 2), (2, 2)]))
    assert to_dense_list(data, directed=False) == [[0, 2, 0], [2, 0, 1], [0, 1, 1]]
    assert to_dense_list(data, directed=False, weight=None) == [[0, 1, 0], [1, 0, 1], [0, 1, 1]]


@pytest.mark.parametrize("container", ["networkx", "igraph", "csr", "pickled"])
def test_directed_true_gives_two_arcs_per_edge(container):
    graph = ng.Graph(GRAPHS[container](make_bridge_graph()), directed=True)
    assert (graph.directed, graph.n_edges) == (True, 14)


def test_igraph_names_parallel_edges_and_unset_weights():
    graph = igraph.Graph([(0, 1), (1, 0), (2, 2), (2, 2)], vertex_attrs={"name": list("cab")})
    assert ng.Graph(graph).nodes.tolist() == list("cab")
    assert to_dense_list(graph) == [[0, 2, 0], [2, 0, 0], [0, 0, 2]]
    graph.es[0]["weight"] = 5
    assert to_dense_list(graph) == [[0, 6, 0], [6, 0, 0], [0, 0, 2]]
    graph.vs["name"] = list("aab")
    with pytest.raises(ValueError, match="two vertices are named 'a'"):
        ng.Graph(graph)


@pytest.mark.parametrize("convert", [nx.Graph, nx.MultiGraph, to_igraph])
@pytest.mark.parametrize("weight", [np.inf, -2, "3", [1]])
def test_invalid_weight_error_names_the_edge_unless_weights_are_ignored(convert, weight):
    graph = make_bridge_graph()
    graph.edges[2, 3]["weight"] = weight
    with pytest.raises(ValueError, match="from 2 to 3 has the weight"):
        ng.Graph(convert(graph))
    assert ng.Graph(convert(graph), weight=None).total_weight == 7


@pytest.mark.parametrize("container", GRAPHS)
def test_unknown_weight_attribute_is_rejected(container):
    with pytest.raises(ValueError, match="weight attribute 'wieght'"):
        ng.Graph(GRAPHS[container](make_random_graph(0, weighted=True)), weight="wieght")


@pytest.mark.parametrize("container", GRAPHS)
@pytest.mark.parametrize("n", [0, 1, 4])
def test_graphs_without_edges_are_accepted(container, n):
    graph = ng.Graph(GRAPHS[container](nx.empty_graph(n)))
    assert (graph.n_nodes, graph.n_edges, graph.total_weight) == (n, 0, 0)
    assert graph.to_scipy().shape == (n, n)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda graph: pickle.loads(pickle.dumps(graph))])
def test_a_graph_and_its_copies_are_read_only(clone):
    graph = ng.Graph.from_edges(["b", "a"], ["a", "a"], [2, 3], directed=True)
    for instance in (graph, clone(graph)):
        assert repr(instance) == "<weighted directed Graph with 2 vertices and 2 edges>"
        assert (instance.nodes.tolist(), instance.n_loops, to_dense_list(instance)) == (
            ["a", "b"],
            1,
            [[3, 0], [2, 0]],
        )
        with pytest.raises(ValueError, match="read-only"):
            instance.nodes[0] = "c"
        with pytest.raises(AttributeError):
            instance.directed = False


@pytest.mark.parametrize("data", [None, "edges.csv", 5, {0: [1]}])
def test_unsupported_input_error_suggests_read_graph(data):
    with pytest.raises(TypeError, match=r"list of edges.*read_graph"):
        ng.Graph(data)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("m", [20, 400])
def test_igraph_with_loops_and_parallel_edges_at_any_density(directed, weighted, m):
    rng = np.random.default_rng(m)
    endpoints, weights = rng.integers(28, size=(m, 2)), rng.integers(1, 9, m) if weighted else None
    graph = igraph.Graph(30, endpoints.tolist(), directed)
    if weighted:
        graph.es["weight"] = weights.tolist()
    expected = ng.Graph.from_edges(*endpoints.T, weights, 30, directed, repeats="count")
    assert (ng.Graph(graph).to_scipy() != expected.to_scipy()).nnz == 0
