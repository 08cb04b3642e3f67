import pickle

import networkx as nx
import numpy as np
import pytest
from dfc_oracles import (
    compute_accuracy,
    compute_adjacency,
    compute_dense_field,
    compute_slides_accuracy,
    draw_graphs,
    find_misassigned,
    is_connected,
    rank_by_importance,
)
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components
from support import (
    HALVES,
    compute_igraph_modularity,
    get_data_path,
    load_public_graph,
    make_bridge_graph,
    make_karate_graph,
    make_planted_graph,
)

import nedgraph as ng
from nedcore.graph.components import find_components
from nedcore.runtime.pool import ThreadPool
from nedgraph.detect.dfc.assignment import assign_by_potential, assign_keeping_count

with_and_without_refine = pytest.mark.parametrize("refine", [True, False])


@pytest.mark.parametrize(
    ("z_out", "minimum"), [(1, 0.995), (3, 0.995), (5, 0.995), (6, 0.99), (7, 0.96), (8, 0.86)]
)
def test_accuracy_on_the_slides_benchmark(z_out, minimum):
    assert compute_slides_accuracy(z_out, refine=True) >= minimum


@pytest.mark.parametrize("options", [{"n_clusters": 2}, {"centers": [1, 34]}])
def test_karate_splits_into_zacharys_factions(options):
    result = ng.dfc(make_karate_graph(), **options)
    assert result.centers == [34, 1]
    assert result.communities[1] == {*range(1, 9), 11, 12, 13, 14, 17, 18, 20, 22}


@pytest.mark.parametrize(
    "name",
    [
        "karate",
        "dolphins",
        "football",
        "polbooks",
        "polblogs",
        "cora",
        "jazz",
        "email",
        "power",
        "pubmed",
        "lastfm-asia",
    ],
)
def test_modularity_is_close_to_igraphs_leiden(name):
    graph = load_public_graph(name)
    result = ng.dfc(graph)
    assert result.modularity >= compute_igraph_modularity(graph) - 0.005
    assert is_connected(graph, result.labels)
    assert find_misassigned(graph, result.labels).mean() <= 0.002


@with_and_without_refine
@pytest.mark.parametrize("scale", [1, 1e-200, 1e200])
def test_two_triangles_are_separated_at_any_weight_scale(refine, scale):
    assert (
        ng.dfc(nx.to_numpy_array(make_bridge_graph()) * scale, refine=refine).communities == HALVES
    )


@with_and_without_refine
def test_an_isolated_vertex_is_a_singleton(refine):
    result = ng.dfc(np.pad(nx.to_numpy_array(make_bridge_graph()), (0, 1)), refine=refine)
    assert result.labels.tolist() == [0, 0, 0, 1, 1, 1, 2]
    assert result.centers == [2, 3, 6]


@with_and_without_refine
@pytest.mark.parametrize("n", [0, 1, 3])
def test_an_edgeless_graph_gives_singletons(refine, n):
    result = ng.dfc(nx.empty_graph(n), refine=refine)
    assert result.labels.tolist() == result.centers == list(range(n))
    assert np.isnan(result.modularity)


@with_and_without_refine
def test_centers_are_names_and_not_indices(refine):
    graph = nx.Graph([(3, 0), (0, 4), (4, 3), (1, 5), (5, 2), (2, 1), (4, 1)])
    result = ng.dfc(graph, refine=refine)
    assert result.communities == [{0, 3, 4}, {1, 2, 5}]
    assert result.centers == [4, 1]


@with_and_without_refine
def test_result_is_independent_of_row_order(refine):
    rows = np.array([(f"v{i}", f"v{(i + 1) % 30}") for i in range(30)])
    shuffled = np.random.default_rng(0).permutation(rows)
    first, second = (ng.dfc(ng.Graph.from_edges(*r.T), refine=refine) for r in (rows, shuffled))
    assert first.communities == second.communities


@pytest.mark.parametrize(("count", "minimum"), [(4, 0.6269), (5, 0.6587), (6, 0.6904)])
def test_n_clusters_is_met_on_a_ring_of_cliques(count, minimum):
    result = ng.dfc(nx.ring_of_cliques(6, 4), count)
    assert result.n_clusters == count
    assert result.modularity >= minimum


def test_polblogs_splits_into_its_two_classes():
    graph = load_public_graph("polblogs")
    classes = np.loadtxt(get_data_path("graphs", "polblogs.labels.gz"), dtype=int)
    has_edges = np.diff(graph.to_scipy().indptr) > 0
    result = ng.dfc(graph, 2)
    assert result.n_clusters == 2
    assert compute_accuracy(result.labels[has_edges], classes[has_edges]) > 0.94


@with_and_without_refine
@pytest.mark.parametrize("count", [None, 5])
def test_a_universal_vertex_does_not_merge_cliques(count, refine):
    graph = nx.caveman_graph(5, 8)
    graph.add_edges_from((40, v) for v in range(40))
    assert compute_accuracy(ng.dfc(graph, count, refine).labels[:40], np.arange(40) // 8) == 1


@with_and_without_refine
@pytest.mark.parametrize("count", [None, 4])
def test_a_complete_graph_is_split_by_its_weights(count, refine):
    group = np.arange(60) % 4
    weights = np.where(group[:, None] == group, 2.0, 1.0) - 2 * np.eye(60)
    assert compute_accuracy(ng.dfc(weights, count, refine).labels, group) == 1


@with_and_without_refine
def test_terminates_on_tied_gains(refine):
    regular = [nx.cycle_graph(12), nx.petersen_graph(), nx.hypercube_graph(5), nx.path_graph(2)]
    for graph in [*regular, nx.complete_graph(7), nx.complete_bipartite_graph(4, 4)]:
        assert ng.dfc(graph, refine=refine).modularity >= -1e-12


@pytest.mark.parametrize("seed", range(4))
def test_terminates_on_random_graphs(seed):
    assert ng.dfc(nx.gnm_random_graph(1500, 6000, seed)).modularity > 0.28


@settings(derandomize=True, deadline=None)
@given(draw_graphs(), st.none() | st.integers(1, 24), st.booleans())
def test_every_result_is_well_formed(graph, count, refine):
    count = count and min(count, graph.n_nodes)
    result = ng.dfc(graph, count, refine)
    assert result.n_clusters == (count or result.n_clusters) == len(set(result.labels))
    order = [(-len(members), min(members)) for members in result.communities]
    assert order == sorted(order)
    assert result.labels[result.centers].tolist() == list(range(result.n_clusters))
    expected = ng.score(graph, result.labels)
    np.testing.assert_equal(
        [result.modularity, result.nedindex], [expected.modularity, expected.nedindex]
    )


@settings(derandomize=True, deadline=None)
@given(draw_graphs(), st.none() | st.integers(1, 24), st.booleans())
def test_clusters_are_connected_around_their_most_important_member(graph, count, refine):
    count = count and min(count, graph.n_nodes)
    result = ng.dfc(graph, count, refine)
    # Under n_clusters, a cluster may span several components, and is connected within each.
    components = connected_components(graph.to_scipy(), directed=False)[1] if count else 0
    pairs = np.unique(components * graph.n_nodes + result.labels, return_inverse=True)[1]
    assert is_connected(graph, pairs)
    ranking = rank_by_importance(graph).tolist()
    assert result.centers == [min(members, key=ranking.index) for members in result.communities]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(draw_graphs(), st.sampled_from([1e-200, 0.1, 3, 1e200]), st.booleans(), st.booleans())
def test_result_is_invariant_to_weight_scale(graph, scale, refine, fixed):
    count = min(3, graph.n_nodes) if fixed else None
    scaled = ng.dfc(graph.to_scipy() * scale, count, refine, directed=graph.directed)
    assert np.array_equal(scaled.labels, ng.dfc(graph, count, refine).labels)


@pytest.mark.parametrize("kind", [{}, {"weighted": True}, {"directed": True}])
def test_result_is_independent_of_worker_count(kind):
    graph = make_planted_graph(20_000, 150_000, 20, **kind)
    serial, parallel = (ng.dfc(graph, workers=workers) for workers in (1, 3))
    assert np.array_equal(serial.labels, parallel.labels)
    assert serial.centers == parallel.centers
    assert compute_accuracy(serial.labels, np.arange(20_000) % 20) > 0.99


@with_and_without_refine
def test_progress_increases_to_one(refine):
    fractions = []
    ng.dfc(make_planted_graph(20_000, 80_000, 5), 5, refine, progress=fractions.append)
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1


def test_a_result_can_be_pickled():
    result = ng.dfc(make_karate_graph())
    copy = pickle.loads(pickle.dumps(result))
    assert (copy.communities, copy.centers) == (result.communities, result.centers)


@pytest.mark.parametrize(
    ("name", "value", "error"),
    [
        ("n_clusters", 0, ValueError),
        ("n_clusters", 7, ValueError),
        ("n_clusters", 2.0, TypeError),
        ("n_clusters", True, TypeError),
        ("hops", 0, ValueError),
        ("hops", 5, ValueError),
        ("refine", "no", TypeError),
    ],
)
def test_errors_name_the_invalid_argument(name, value, error):
    with pytest.raises(error, match=name):
        ng.dfc(make_bridge_graph(), **{name: value})


def find_movable(graph, labels, hops=4):
    """Return whether each vertex has a higher pull from an adjacent cluster than from its own."""
    _, pull = compute_dense_field(graph, labels, hops)
    adjacent = compute_adjacency(graph) @ np.eye(labels.max() + 1)[labels] > 0
    return np.where(adjacent, pull, -1).max(axis=1) > pull[np.arange(len(labels)), labels] + 2e-6


@settings(derandomize=True, deadline=None)
@given(draw_graphs(), st.integers(1, 4))
def test_each_vertex_is_in_the_adjacent_cluster_of_highest_pull(graph, hops):
    labels = ng.dfc(graph, hops=hops).labels
    assert not find_movable(graph, labels, hops).any()


@pytest.mark.parametrize("kind", [{}, {"weighted": True}, {"directed": True}])
def test_truncated_records_converge_from_a_poor_partition(kind, monkeypatch):
    monkeypatch.setattr("nedgraph.detect.dfc.assignment._MAX_ADDITIONS", 0)
    monkeypatch.setattr("nedgraph.detect.dfc.assignment._LARGE_ENTRY_COUNT", 1)
    monkeypatch.setattr("nedgraph.detect.dfc.assignment._MAX_PASSES", np.inf)
    graph = make_planted_graph(6000, 20_000, 30, 0.5, **kind)
    initial = np.random.default_rng(0).integers(30, size=6000, dtype=np.int32)
    initial[:4000] = np.arange(4000) % 30
    initial = find_components(graph.data.symmetric_csr, initial, ThreadPool())[0]
    assert find_misassigned(graph, initial).mean() > 0.2
    assert (
        find_misassigned(
            graph, assign_by_potential(graph.data.symmetric_csr, initial, 4, ThreadPool())
        ).mean()
        <= 0.002
    )


def test_keeping_the_count_prevents_a_cluster_from_shrinking():
    csr = ng.Graph(nx.ring_of_cliques(4, 10)).data.csr
    labels = np.arange(40, dtype=np.int32) // 10
    labels[[3, 4, 5]] = 4
    assert len(set(assign_by_potential(csr, labels, 4, ThreadPool()))) == 4
    assert np.array_equal(assign_keeping_count(csr, labels, 4, ThreadPool()), labels)


@settings(derandomize=True, deadline=None)
@given(draw_graphs(), st.sets(st.integers(0, 23), min_size=1, max_size=5), st.integers(1, 4))
def test_each_center_grows_a_connected_cluster_by_pull(graph, centers, hops):
    centers = sorted({center % graph.n_nodes for center in centers})
    result = ng.dfc(graph, centers=centers, hops=hops)
    count, component = connected_components(graph.to_scipy(), directed=False)
    assert result.n_clusters == len(centers) + count - len(set(component[centers]))
    assert [result.centers[label] for label in result.labels[centers]] == centers
    assert is_connected(graph, result.labels)
    assert set(np.flatnonzero(find_movable(graph, result.labels, hops))) <= set(centers)
    reversed_result = ng.dfc(graph, centers=centers[::-1], hops=hops)
    assert np.array_equal(reversed_result.labels, result.labels)
    counted = ng.dfc(graph, len(centers), centers=centers, hops=hops)
    assert sorted(counted.centers) == centers


def test_growth_does_not_reassign_a_vertex_that_connects_its_cluster():
    edges = [(13, 7, 1), (16, 5, 1), (16, 7, 1), (16, 10, 0.01), (17, 5, 0.01)]
    assert ng.dfc(edges, centers=[10, 17], hops=3).communities == [{5, 7, 13, 16, 17}, {10}]


def test_centers_recover_planted_groups_for_any_worker_count():
    graph = make_planted_graph(20_000, 150_000, 5)
    serial, parallel = (ng.dfc(graph, centers=range(5), workers=workers) for workers in (1, 3))
    assert np.array_equal(serial.labels, parallel.labels)
    assert compute_accuracy(serial.labels, np.arange(20_000) % 5) > 0.99


def test_centers_grow_along_a_long_path_and_over_any_weight():
    v = np.arange(100_000)
    weights = np.where(v[1:] % 1000, 1e100, 1e-250)
    result = ng.dfc(ng.Graph.from_edges(v[:-1], v[1:], weights), centers=[0, 99_999])
    assert np.bincount(result.labels).tolist() == [50_000, 50_000]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"centers": [0, 9]}, ValueError, "center 9 is not a vertex"),
        ({"centers": [0, "5"]}, ValueError, "the graph has 5, of another type"),
        ({"centers": [4, 0, 4]}, ValueError, "center 4 is repeated"),
        ({"centers": []}, ValueError, "names no vertex"),
        ({"centers": "05"}, TypeError, "list of the names"),
        ({"centers": [0, 5], "n_clusters": 3}, ValueError, "n_clusters=3 cannot be met"),
    ],
)
def test_errors_name_the_invalid_center(options, error, message):
    with pytest.raises(error, match=message):
        ng.dfc(make_bridge_graph(), **options)


@pytest.mark.parametrize("name", ["dfc", "importance", "membership", "overlap"])
@pytest.mark.parametrize("kind", ["signed", "bipartite"])
def test_signed_and_bipartite_graphs_are_rejected(name, kind):
    weight = -1 if kind == "signed" else 1
    graph = ng.Graph.from_edges([0, 0, 1], [2, 3, 3], [1, 1, weight], **{kind: True})
    with pytest.raises(ValueError, match=f"{name}.*{kind}"):
        getattr(ng, name)(graph, *[[0, 0, 1, 1]] * (name == "membership"))


@pytest.mark.parametrize("options", [{}, {"refine": False}, {"centers": [0, 7, 21]}])
def test_result_is_independent_of_vertex_order(options):
    edges, results = nx.circulant_graph(40, [1, 2]).edges, set()
    for seed in range(4):
        graph = nx.empty_graph(np.random.default_rng(seed).permutation(40).tolist())
        graph.add_edges_from(edges)
        result = ng.dfc(graph, **options)
        results.add(frozenset(zip(result.centers, map(frozenset, result.communities), strict=True)))
    assert len(results) == 1


@pytest.mark.parametrize(("n", "hub_count"), [(4000, 5), (20_000, 4)])
def test_a_hub_does_not_merge_the_communities_of_its_neighbors(n, hub_count):
    """As in an ego network: each hub is adjacent to all of four groups."""
    rng, size = np.random.default_rng(0), n // (4 * hub_count)
    groups, sources = np.arange(n) // size, rng.integers(n, size=15 * n)
    targets = groups[sources] * size + rng.integers(size, size=len(sources))
    graph = ng.Graph.from_edges(np.r_[sources, :n], np.r_[targets, groups // 4 * 4 * size])
    assert ng.compare(ng.dfc(graph), groups).ami > 0.99


def test_the_read_limit_stops_moves_where_most_pulls_are_tied():
    """Each of 100,000 vertices is adjacent to 2 of 10 hubs. Convergence would reach 0.39."""
    rng, vertices = np.random.default_rng(0), np.arange(10, 100_010)
    first = rng.integers(10, size=len(vertices))
    second = (first + rng.integers(1, 10, size=len(vertices))) % 10
    assert (
        ng.dfc(ng.Graph.from_edges(np.tile(vertices, 2), np.r_[first, second])).modularity > 0.399
    )
