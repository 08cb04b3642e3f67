import math

import networkx as nx
import numpy as np
import pytest
from dfc_oracles import (
    SHAPES,
    compute_distances,
    compute_factors,
    draw_graphs,
    make_shape,
    rank_by_importance,
)
from hypothesis import given, settings
from support import load_public_graph, make_bridge_graph, make_karate_graph, make_planted_graph

import nedgraph as ng
from nedcore.field.closeness import compute_closeness
from nedcore.field.importance import argsort_descending
from nedcore.runtime.pool import ThreadPool
from nedgraph.detect.dfc.importance import rank_vertices

COLUMNS = ["degree", "information", "closeness", "importance"]


def test_importance_matches_the_slides_table():
    tree = ng.Graph.from_edges([1, 1, 1, 1, 5, 6, 6, 6, 9], [2, 3, 4, 5, 6, 7, 8, 9, 10])
    published = {
        (1,): [0.4444, 0.2454, 0.4734, 0.3268],
        (2, 3, 4): [0.1111, -0.0701, 0.3330, 0.0137],
        (5,): [0.2222, -0.0701, 0.5292, 0.0805],
        (6,): [0.4444, 0.2103, 0.5292, 0.3465],
        (7, 8): [0.1111, -0.0701, 0.3600, 0.0148],
        (9,): [0.2222, 0.0000, 0.3915, 0.0870],
        (10,): [0.1111, -0.0350, 0.2907, 0.0221],
    }
    table = ng.importance(tree)
    assert list(table.columns) == COLUMNS
    for vertices, row in published.items():
        for vertex in vertices:
            assert table.loc[vertex].tolist() == pytest.approx(row, abs=5e-4)


@settings(derandomize=True, deadline=None)
@given(draw_graphs())
def test_small_graphs_follow_the_formulas(graph):
    np.testing.assert_allclose(ng.importance(graph), compute_factors(graph), rtol=1e-12, atol=1e-13)
    assert rank_vertices(graph, ThreadPool()).tolist() == rank_by_importance(graph).tolist()


@pytest.mark.parametrize("name", SHAPES)
def test_shapes_follow_the_formulas(name):
    graph = make_shape(name)
    expected = compute_factors(graph)
    np.testing.assert_allclose(ng.importance(graph), expected, rtol=1e-11, atol=1e-14)
    vertices = np.arange(0, graph.n_nodes, 17, dtype=np.int32)
    np.testing.assert_allclose(
        compute_closeness(graph.data.csr, vertices, math.inf, ThreadPool()), expected[vertices, 2]
    )


def test_closeness_of_a_subset_spans_several_batches():
    csr = make_planted_graph(9000, 20000, 10).data.csr
    vertices = np.arange(0, csr.n, 13, dtype=np.int32)
    with ThreadPool(3) as pool:
        subset, full = (
            compute_closeness(csr, vertices, math.inf, pool),
            compute_closeness(csr, None, math.inf, pool),
        )
    assert np.array_equal(subset, full[vertices])


def test_closeness_matches_networkx_on_a_disconnected_graph():
    graph = nx.union(make_karate_graph(), nx.Graph(["ab", "bc", "zz"]))
    assert ng.importance(graph)["closeness"].to_dict() == pytest.approx(
        nx.closeness_centrality(graph)
    )


def test_closeness_matches_igraph_on_the_power_grid():
    igraph = pytest.importorskip("igraph")
    graph = load_public_graph("power")
    peer = igraph.Graph(np.column_stack(graph.to_scipy().nonzero()).tolist())
    subset = range(0, graph.n_nodes, 10)
    np.testing.assert_allclose(ng.importance(graph)["closeness"][::10], peer.closeness(subset))


@pytest.mark.parametrize("n", [0, 1, 2])
def test_graphs_of_up_to_two_vertices_have_finite_factors(n):
    table = ng.importance(nx.complete_graph(n))
    assert list(table.columns) == COLUMNS
    assert table.to_numpy().tolist() == [[n - 1, 0, n - 1, n - 1]] * n


def test_a_long_path_is_exact_without_a_search():
    n = 300_000
    v = np.arange(n)
    table = ng.importance(ng.Graph.from_edges(v[:-1], v[1:]))
    farness = (v * (v + 1) + (n - 1 - v) * (n - v)) / 2
    np.testing.assert_allclose(table["closeness"], (n - 1) / farness, rtol=1e-14)


@pytest.mark.parametrize("pivots", [None, 7])
def test_result_is_independent_of_worker_count(pivots):
    graph = make_planted_graph(4000, 25000, 8)
    serial, parallel = (ng.importance(graph, pivots=pivots, workers=workers) for workers in (1, 3))
    assert serial.equals(parallel)


@pytest.mark.parametrize("name", SHAPES)
def test_pivots_estimate_closeness(name):
    graph = make_shape(name)
    exact, estimate = ng.importance(graph), ng.importance(graph, pivots=200)
    assert estimate[COLUMNS[:2]].equals(exact[COLUMNS[:2]])
    np.testing.assert_allclose(estimate["closeness"], exact["closeness"], rtol=0.12)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(draw_graphs(40))
def test_components_no_larger_than_the_pivots_are_exact(graph):
    mask = np.isfinite(compute_distances(graph)).sum(axis=1) <= 6
    assert ng.importance(graph, pivots=6)[mask].equals(ng.importance(graph)[mask])


def test_exact_closeness_above_the_work_limit_is_rejected(monkeypatch):
    exact = ng.importance(make_karate_graph())
    monkeypatch.setattr("nedgraph.detect.dfc.importance.MAX_EXACT_WORK", 1000)
    with pytest.raises(ValueError, match="pivots=256 for an estimate, or pivots=34"):
        ng.importance(make_karate_graph())
    assert ng.importance(make_karate_graph(), pivots=34).equals(exact)


@pytest.mark.parametrize(("pivots", "error"), [(1, ValueError), (2.5, TypeError)])
def test_invalid_pivots_are_rejected(pivots, error):
    with pytest.raises(error, match="pivots"):
        ng.importance(make_bridge_graph(), pivots=pivots)


def test_rounding_errors_do_not_break_ties():
    assert argsort_descending(np.array([0.0, 0.3, 0.1 + 0.2, 0.3 - 1e-16, 0.3001])).tolist() == [
        4,
        1,
        2,
        3,
        0,
    ]


@pytest.mark.parametrize("pivots", [None, 50_000])
def test_a_long_search_can_be_interrupted(pivots):
    def raise_interrupt(done):
        if done < 1:
            raise KeyboardInterrupt

    v = np.arange(200_000)
    with pytest.raises(KeyboardInterrupt):
        ng.importance(
            ng.Graph.from_edges(v, np.roll(v, 1)), pivots=pivots, progress=raise_interrupt
        )


def test_weights_determine_the_centers_of_a_dense_matrix():
    group, scales = np.arange(40) % 2, np.where(np.isin(np.arange(40), [17, 30]), 2.0, 1.0)
    matrix = np.where(group[:, None] == group, 5.0, 1.0) * np.outer(scales, scales)
    np.fill_diagonal(matrix, 0)
    assert sorted(ng.dfc(matrix).centers) == [17, 30]
    assert sorted(ng.dfc(matrix, 2, refine=False).centers) == [17, 30]


@pytest.mark.parametrize("scale", [1e-200, 7, 1e200])
def test_equal_weights_give_the_published_values(scale):
    matrix = nx.to_numpy_array(make_karate_graph())
    np.testing.assert_array_equal(ng.importance(matrix * scale), ng.importance(matrix))


def test_the_work_limit_accounts_for_the_diameter():
    v = np.arange(1_000_000)
    with pytest.raises(ValueError, match="size and diameter; pass pivots=256"):
        ng.importance(ng.Graph.from_edges(v, np.roll(v, 1)))
