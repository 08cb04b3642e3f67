import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist
from support import make_planted_graph, make_random_graph

import nedgraph as ng
from nedcore.trees.dendrogram import merge_edges
from nedgraph.detect import linkage as module


def assert_matches_scipy(graph):
    tree = ng.linkage(graph)
    expected = hierarchy.linkage(pdist(graph.to_scipy().toarray()))
    assert hierarchy.is_valid_linkage(tree)
    assert hierarchy.is_monotonic(tree)
    np.testing.assert_allclose(hierarchy.cophenet(tree), hierarchy.cophenet(expected), rtol=1e-10)
    sizes = np.append(np.ones(graph.n_nodes), tree[:, 3])
    np.testing.assert_array_equal(sizes[tree[:, :2].astype(int)].sum(axis=1), tree[:, 3])


@settings(derandomize=True, deadline=None, max_examples=120)
@given(st.integers(0, 999), st.integers(2, 40), st.integers(0, 300), *[st.booleans()] * 3)
def test_tree_matches_scipy(seed, n, m, directed, weighted, loops):
    assert_matches_scipy(ng.Graph(make_random_graph(seed, n, m, directed, weighted, loops)))


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("weights", ["none", "few", "many", "wide"])
@pytest.mark.parametrize("n_random_edges", [0, 60, 900])
def test_graphs_with_hubs_match_scipy(directed, weights, n_random_edges):
    rng = np.random.default_rng(n_random_edges)
    n = 450
    sources = np.concatenate([np.arange(n), rng.integers(n, size=150 + n_random_edges)])
    targets = np.concatenate(
        [np.zeros(n, int), rng.integers(1, 3, 150), rng.integers(n, size=n_random_edges)]
    )
    values = {
        "none": None,
        "few": rng.integers(1, 3, len(sources)),
        "many": rng.uniform(0.1, 5, len(sources)),
        "wide": np.where(targets == 0, 1e9, 0) + rng.integers(1, 9, len(sources)),
    }[weights]
    repeats = None if values is None else "count"
    graph = ng.Graph.from_edges(sources, targets, values, directed=directed, repeats=repeats)
    assert_matches_scipy(graph)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("offset", [0, 1e6])
def test_dense_graph_stays_below_the_step_limit(directed, offset, monkeypatch):
    n = 300
    monkeypatch.setattr(module, "MAX_STEPS", n**3 // 50)
    monkeypatch.setattr(module, "_CHUNK_PRODUCTS", 1)
    matrix = np.random.default_rng(0).random((n, n)) + offset
    assert_matches_scipy(ng.Graph(matrix if directed else matrix + matrix.T, directed=directed))


def test_only_equal_weighted_rows_merge_at_height_zero():
    row = np.random.default_rng(0).uniform(1, 1e6, 20)
    matrix = np.zeros((24, 24))
    matrix[:4, 4:] = row
    matrix[3, 4] += 1e-6
    tree = ng.linkage(matrix + matrix.T)
    assert tree[:2, 2].tolist() == [0, 0]
    assert tree[2, 2] == pytest.approx(matrix[3, 4] - row[0], rel=1e-12)


@pytest.mark.parametrize("factor", [1e-200, 0.1, 3, 1e200])
def test_weight_scale_changes_only_the_heights(factor):
    matrix = nx.to_scipy_sparse_array(nx.karate_club_graph(), dtype=float)
    tree, scaled = ng.linkage(matrix), ng.linkage(matrix * factor)
    np.testing.assert_array_equal(scaled[:, :2], tree[:, :2])
    np.testing.assert_allclose(scaled[:, 2], tree[:, 2] * factor)


@pytest.mark.parametrize("shape", ["star", "weighted star", "wheel", "two hubs"])
def test_step_count_is_linear_on_hub_graphs(shape, monkeypatch):
    n = 20_000
    monkeypatch.setattr(module, "MAX_STEPS", 50 * n)
    rim = np.arange(2, n)
    others = {"wheel": [np.roll(rim, 1)], "two hubs": [np.roll(rim, 1), rim * 0 + 1]}.get(shape, [])
    targets = np.concatenate([rim * 0, *others])
    weights = np.sqrt(rim) if shape == "weighted star" else None
    tree = ng.linkage(ng.Graph.from_edges(np.resize(rim, len(targets)), targets, weights))
    expected = 2**0.5 if others else 0 if weights is None else np.diff(weights)[-2]
    assert tree[1, 2] == pytest.approx(expected)


def test_exceeding_the_step_limit_raises_and_suggests_leiden(monkeypatch):
    monkeypatch.setattr(module, "MAX_STEPS", 1000)
    with pytest.raises(ValueError, match="leiden"):
        ng.linkage(make_planted_graph(200, 3000, 2))


@pytest.mark.parametrize("n", [0, 1, 3])
def test_graphs_without_edges(n):
    assert ng.linkage(np.zeros((n, n)))[:, 2].tolist() == [0] * max(n - 1, 0)


def test_merge_edges_rejects_a_vertex_out_of_range():
    with pytest.raises(ValueError, match="out of range"):
        merge_edges(2, np.array([0], np.int32), np.array([2], np.int32))
