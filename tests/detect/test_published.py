"""DFC without the optimizer: ``dfc(refine=False)``."""

import networkx as nx
import numpy as np
import pytest
from dfc_oracles import (
    SHAPES,
    compute_adjacency,
    compute_covariances,
    compute_gaussian,
    compute_slides_accuracy,
    draw_graphs,
    is_connected,
    make_shape,
    rank_by_importance,
)
from hypothesis import given, settings
from hypothesis import strategies as st
from support import get_data_path, load_public_graph, make_karate_graph, make_planted_graph

import nedgraph as ng
from nedcore.field.centers import select_uncorrelated_centers
from nedcore.field.one_hop import merge_clusters, move_vertices
from nedcore.runtime.pool import ThreadPool


@pytest.fixture(autouse=True)
def disable_optimizer(monkeypatch):
    monkeypatch.setattr("nedgraph.detect.dfc.clustering.optimize", None)


@pytest.mark.parametrize("n_clusters", [None, 2])
def test_karate_splits_into_zacharys_factions(n_clusters):
    result = ng.dfc(make_karate_graph(), n_clusters, refine=False)
    assert result.centers == [34, 1]
    assert result.communities[1] == {*range(1, 9), 11, 12, 13, 14, 17, 18, 20, 22}
    assert result.modularity == pytest.approx(0.371466, abs=1e-6)
    assert result.nedindex == pytest.approx(0.449389, abs=1e-6)


@pytest.mark.parametrize(
    ("z_out", "min_accuracy"), [(1, 0.995), (3, 0.995), (5, 0.99), (6, 0.98), (7, 0.94), (8, 0.75)]
)
def test_accuracy_on_the_slides_benchmark(z_out, min_accuracy):
    assert compute_slides_accuracy(z_out, refine=False) >= min_accuracy


def test_ami_with_known_classes_is_close_to_leidens():
    differences = []
    for name in ("dolphins", "football", "polbooks", "polblogs", "email-eu-core", "cora"):
        graph = load_public_graph(name)
        classes = np.loadtxt(get_data_path("graphs", f"{name}.labels.gz"), dtype=int)
        count = len(set(classes))
        results = ng.dfc(graph, count, refine=False), ng.leiden(graph, count)
        differences.append(np.subtract(*(ng.compare(result, classes).ami for result in results)))
    assert np.mean(differences) > -0.03


@settings(derandomize=True, deadline=None, max_examples=60)
@given(draw_graphs(), st.integers(1, 4))
def test_center_selection_matches_the_dense_covariances(graph, hops):
    weights = np.r_[0, compute_gaussian(np.arange(1, hops + 1), hops)]
    covariances, expected = compute_covariances(graph, weights), []
    ranking = rank_by_importance(graph).astype(np.int32)
    for v in ranking:
        if all(covariances[c, v] <= 1e-12 for c in expected):
            expected.append(v)
    csr = graph.data.symmetric_csr
    centers = select_uncorrelated_centers(csr, ranking, weights, 1e30, ThreadPool())
    assert centers.tolist() == expected


@settings(derandomize=True, deadline=None, max_examples=60)
@given(draw_graphs(), st.integers(1, 24))
def test_one_hop_moves_and_merges_increase_modularity(graph, count):
    matrix = compute_adjacency(graph).toarray()
    np.fill_diagonal(matrix, 0)
    graph, initial = ng.Graph(matrix), np.arange(len(matrix), dtype=np.int32) % count
    moved = move_vertices(graph.data.csr, initial, 0, 100, ThreadPool())
    merged = merge_clusters(graph.data.csr, moved, 0, ThreadPool())
    values = np.nan_to_num([ng.modularity(graph, labels) for labels in (initial, moved, merged)])
    assert np.diff(values).min() >= -1e-12
    members = np.eye(merged.max() + 1)[merged]
    weights = members.T @ matrix @ members
    gains = weights * weights.sum() - np.outer(weights.sum(axis=0), weights.sum(axis=0))
    assert np.triu(gains, 1).max() <= 0


@pytest.mark.parametrize("name", SHAPES)
def test_clusters_are_connected_with_modularity_close_to_leidens(name):
    graph = make_shape(name)
    result = ng.dfc(graph, refine=False)
    assert is_connected(graph, result.labels)
    assert result.modularity >= ng.leiden(graph).modularity - 0.04


@pytest.mark.parametrize("n_clusters", [None, 3000])
def test_thousands_of_clusters_are_recovered(n_clusters):
    graph = make_planted_graph(24_000, 100_000, 3000, mixing=0)
    result = ng.dfc(graph, n_clusters, refine=False)
    assert ng.compare(result, np.arange(24_000) % 3000).ami > 0.99


def test_n_clusters_above_the_modularity_optimum_recovers_finer_structure():
    result = ng.dfc(nx.ring_of_cliques(200, 5), 200, refine=False)
    assert ng.compare(result, np.arange(1000) // 5).accuracy == 1


def test_n_clusters_below_the_component_count_merges_components():
    result = ng.dfc(nx.disjoint_union_all([nx.star_graph(3)] * 12), 3, refine=False)
    assert np.bincount(result.labels).tolist() == [16, 16, 16]


def test_a_small_component_is_its_own_cluster_unless_n_clusters_is_given():
    graph = nx.union(make_karate_graph(), nx.Graph(["ab", "bc"]))
    assert set("abc") in ng.dfc(graph, refine=False).communities
    assert sorted(ng.dfc(graph, 2, refine=False).centers) == [1, 34]


def test_large_clusters_are_recovered_for_any_worker_count():
    graph = make_planted_graph(20_000, 150_000, 5)
    serial, parallel = (ng.dfc(graph, 5, refine=False, workers=workers) for workers in (1, 3))
    assert np.array_equal(serial.labels, parallel.labels)
    assert ng.compare(serial, np.arange(20_000) % 5).accuracy > 0.99


def test_moves_after_merging_increase_modularity_under_weak_structure():
    graph = make_planted_graph(20_000, 100_000, 5, mixing=0.4)
    assert ng.dfc(graph, 5, refine=False).modularity > 0.33


def test_explicit_centers_replace_the_selected_ones():
    result = ng.dfc(nx.path_graph(8), refine=False, centers=[7, 2])
    assert (result.centers, result.communities) == ([2, 7], [{0, 1, 2, 3}, {4, 5, 6, 7}])
