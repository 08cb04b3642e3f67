"""Edges in arrays, lists and Arrow streams, and the rules for duplicate edges."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from support import BRIDGE_EDGES, make_bridge_graph

import nedgraph as ng

EDGES = np.array(BRIDGE_EDGES)
BRIDGE = nx.to_numpy_array(make_bridge_graph(), range(6))
TABLE = pd.DataFrame(EDGES, columns=["source", "target"])


@pytest.mark.parametrize(
    "make_edges",
    [
        lambda: EDGES,
        lambda: EDGES.T,
        lambda: np.hstack([EDGES.T, EDGES.T[::-1]]),
        lambda: EDGES.astype(float),
        lambda: EDGES.astype(str),
        EDGES.tolist,
        lambda: set(BRIDGE_EDGES),
        lambda: iter(BRIDGE_EDGES),
        lambda: make_bridge_graph().edges,
        lambda: make_bridge_graph().edges(data=True),
        lambda: pytest.importorskip("polars").from_pandas(TABLE),
        lambda: pytest.importorskip("duckdb").from_df(TABLE),
    ],
)
def test_edge_list_containers_give_the_same_graph(make_edges):
    assert (ng.Graph(make_edges()).to_scipy().toarray() == BRIDGE).all()


def test_nodes_add_isolated_vertices_or_name_rows():
    assert ng.Graph(EDGES.T, nodes=9).nodes.tolist() == list(range(9))
    with pytest.raises(ValueError, match="5 is not among the nodes"):
        ng.Graph(EDGES.T, nodes=5)
    assert ng.Graph(BRIDGE, nodes=list("uvwxyz")).nodes.tolist() == list("uvwxyz")
    bipartite = ng.Graph(EDGES.T, nodes=(5, 6), bipartite=True)
    assert (bipartite.n_nodes, bipartite.n_edges, bipartite.side.sum()) == (11, 7, 6)


@pytest.mark.parametrize(
    ("array", "options", "size"),
    [
        ([[0, 3], [3, 0]], {}, (2, 1, 3)),
        ([[1, 1], [1, 0]], {}, (2, 2, 2)),
        ([[2.0, 1], [1, 0]], {}, (2, 2, 3)),
        ([[0, 1], [1, 2]], {"nodes": 4}, (4, 2, 2)),
        ([["a", "b"], ["c", "b"]], {}, (3, 2, 2)),
    ],
)
def test_unambiguous_two_by_two_arrays_are_accepted(array, options, size):
    graph = ng.Graph(np.array(array), **options)
    assert (graph.n_nodes, graph.n_edges, graph.total_weight) == size


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (np.array([[0, 1], [1, 2]]), {}, "may be a matrix or a list of edges"),
        (np.array([[0, 1], [2, 3]]), {"nodes": 4}, "its rows or its columns"),
        (EDGES, {"bipartite": True}, "may be a matrix or a list of edges"),
        (EDGES / 2, {}, "must be square"),
        (np.eye(2)[[0, 1, 1, 0, 1]], {}, "bipartite=True"),
        ([[0, 1, 1], [1, 0, 1], [1, 1, 0]], {}, "may be a matrix or a list of edges"),
        ([(1, "1"), (2, "3")], {}, "holds numbers and the other text"),
        ([("1", 1.0), ("2", 3.0)], {}, "holds numbers and the other text"),
    ],
)
def test_ambiguous_input_is_rejected(data, options, message):
    with pytest.raises(ValueError, match=message):
        ng.Graph(data, **options)


@pytest.mark.parametrize(
    "data", [["ab", "bc"], [(0, 1), (1, 2, 3)], make_bridge_graph(nx.MultiGraph).edges]
)
def test_items_must_be_pairs_or_triples(data):
    with pytest.raises(TypeError, match="all pairs"):
        ng.Graph(data)


def test_weights_come_from_triples_attributes_or_duplicate_counts():
    assert ng.Graph([(0, 1, 2.5), (1, 2, 1)]).total_weight == 3.5
    assert ng.Graph([(0, 1, {"flow": 4}), (1, 2, {})], weight="flow").total_weight == 5
    events = [("a", "b"), ("b", "a"), ("b", "c"), ("c", "b")]
    assert (ng.Graph(events).total_weight, ng.Graph(events, repeats="count").total_weight) == (2, 4)


def test_one_unreciprocated_row_does_not_double_the_weights():
    rows = [(*edge[::step], 2.0) for edge in BRIDGE_EDGES for step in (1, -1)]
    expected = 2 * BRIDGE
    assert (ng.Graph(rows[:-1]).to_scipy().toarray() == expected).all()
    expected[0, 5] = expected[5, 0] = 7
    assert (ng.Graph([*rows, (0, 5, 7)]).to_scipy().toarray() == expected).all()
    with pytest.raises(ValueError, match=r"from 0 to 1 it has 4, and back 2.*repeats="):
        ng.Graph([*rows, rows[0]])
    assert ng.Graph([*rows, rows[0]], repeats="count").total_weight == 30
    assert ng.Graph(rows[:-3:3] + rows[1:2]).total_weight == 8


def test_nan_igraph_weight_defaults_to_one():
    graph = pytest.importorskip("igraph").Graph([(0, 1), (1, 2)])
    graph.es["weight"] = [3, np.nan]
    assert ng.Graph(graph).total_weight == 4
