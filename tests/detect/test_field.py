import networkx as nx
import numpy as np
import pytest
from dfc_oracles import (
    compute_dense_field,
    compute_distances,
    compute_gaussian,
    draw_graphs,
    make_shape,
)
from hypothesis import given, settings
from hypothesis import strategies as st
from support import make_bridge_graph, make_karate_graph, make_planted_graph

import nedgraph as ng
from nedcore.field.centers import find_nearest_centers
from nedcore.field.potential import sum_potentials
from nedcore.runtime.pool import ThreadPool
from nedgraph.detect.field import cluster_potentials, potential


def check_potential(graph, count, hops):
    result = ng.dfc(graph, count, refine=False)
    expected = compute_gaussian(compute_distances(graph)[result.centers], hops).sum(axis=0)
    np.testing.assert_allclose(potential(graph, result, hops), expected)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(draw_graphs(), st.integers(1, 4))
def test_potential_sums_the_fields_of_the_centers(graph, hops):
    check_potential(graph, 1 + graph.n_nodes // 4, hops)


def test_potential_sums_several_bfs_batches():
    check_potential(make_shape("hubs"), 600, 4)


def test_centers_are_located_by_name():
    result = ng.dfc(make_karate_graph(), refine=False)
    reversed_graph = nx.empty_graph(range(34, 0, -1))
    reversed_graph.add_edges_from(make_karate_graph().edges)
    assert np.array_equal(
        potential(reversed_graph, result)[::-1], potential(make_karate_graph(), result)
    )
    with pytest.raises(ValueError, match="center 34 is not a vertex"):
        potential(make_bridge_graph(), result)


def test_a_plain_partition_has_no_potential():
    with pytest.raises(TypeError, match="result of dfc"):
        potential(make_bridge_graph(), [0, 0, 0, 1, 1, 1])


@pytest.mark.parametrize(("vertices", "message"), [([6], "out of range"), ([2, 2], "repeated")])
def test_kernels_validate_vertex_indices(vertices, message):
    csr, vertices = ng.Graph(make_bridge_graph()).data.csr, np.array(vertices, np.int32)
    with pytest.raises(ValueError, match=message):
        find_nearest_centers(csr, vertices, 4, ThreadPool())
    with pytest.raises(ValueError, match=message):
        sum_potentials(csr, vertices, np.ones(3), ThreadPool())


def compute_dense_membership(graph, labels, hops=4):
    pulls = compute_dense_field(graph, labels, hops)[1]
    pulls[pulls < 1e-7] = 0
    is_empty = ~pulls.any(axis=1)
    pulls[is_empty, labels[is_empty]] = 1
    return pulls / pulls.sum(axis=1, keepdims=True)


@settings(derandomize=True, deadline=None)
@given(draw_graphs(), st.integers(1, 12), st.integers(1, 4))
def test_fields_and_membership_follow_the_formulas(graph, count, hops):
    labels = np.arange(graph.n_nodes) % count
    fields = cluster_potentials(graph, labels, hops).toarray()
    np.testing.assert_allclose(fields, compute_dense_field(graph, labels, hops)[0], atol=1e-6)
    memberships = ng.membership(graph, labels, hops)
    np.testing.assert_allclose(
        memberships.toarray(), compute_dense_membership(graph, labels, hops), atol=1e-5
    )
    np.testing.assert_allclose(memberships.sum(axis=1), 1, rtol=1e-14)


def test_truncated_records_keep_the_top_clusters_for_any_worker_count(monkeypatch):
    monkeypatch.setattr("nedgraph.detect.field._MAX_ADDITIONS", 0)
    graph, labels = make_planted_graph(8000, 40_000, 40, 0.3, weighted=True), np.arange(8000) % 40
    serial, parallel = (ng.membership(graph, labels, workers=workers) for workers in (1, 3))
    assert (serial != parallel).nnz == 0
    assert np.diff(serial.indptr).max() == 8
    assert (
        np.abs(serial.toarray() - compute_dense_membership(graph, labels)).sum(axis=1).mean() < 0.03
    )


def test_membership_of_singletons_is_sparse():
    v = np.arange(200_000)
    memberships = ng.membership(ng.Graph.from_edges(v[:-1], v[1:]), v)
    assert memberships.shape == (200_000, 200_000)
    assert memberships[[100]].indices.tolist() == list(range(96, 105))


def test_columns_follow_the_table_of_clusters():
    partition = dict(zip(range(6), "zzzaaa", strict=True))
    assert ng.score(make_bridge_graph(), partition).clusters.index.tolist() == ["a", "z"]
    memberships = ng.membership(make_bridge_graph(), partition).toarray()
    assert memberships.argmax(axis=1).tolist() == [1, 1, 1, 0, 0, 0]


@pytest.mark.parametrize("n", [0, 3])
def test_without_edges_each_vertex_belongs_to_its_own_cluster(n):
    assert np.array_equal(ng.membership(nx.empty_graph(n), list(range(n))).toarray(), np.eye(n))
