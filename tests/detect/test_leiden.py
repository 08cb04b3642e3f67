"""Leiden's guarantees, for every objective and constraint."""

import subprocess
import sys

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from objectives import Case
from scipy import sparse
from support import (
    HALVES,
    compute_igraph_modularity,
    load_public_graph,
    make_bridge_graph,
    make_karate_graph,
    make_planted_graph,
    make_random_graph,
)

import nedgraph as ng
from nedcore.runtime.pool import ThreadPool
from nedgraph._utils import registry
from nedgraph.detect.engine.memetic import recombine_parents, run_from_random_start
from nedgraph.detect.engine.objectives import make_problem
from nedgraph.detect.engine.problem import Searcher

OBJECTIVES = list(registry.OBJECTIVES)
quick = settings(max_examples=120, derandomize=True, deadline=None, database=None)


@st.composite
def draw_graph(draw):
    n = draw(st.integers(2, 40))
    flags = {name: draw(st.booleans()) for name in ("directed", "weighted", "loops")}
    graph = make_random_graph(draw(st.integers(0, 10**6)), n, draw(st.integers(1, 4 * n)), **flags)
    graph.add_edge(0, 1)
    return graph


def compute_score(graph, labels, objective):
    return Case(objective, "").compute_score(graph, labels)


def assert_connected(graph, result, *, across_components=False):
    plain = nx.Graph(graph.edges)
    plain.add_nodes_from(graph)
    components = list(nx.connected_components(plain)) if across_components else [set(plain)]
    for cluster in result.communities:
        for component in components:
            assert not cluster & component or nx.is_connected(plain.subgraph(cluster & component))


def make_ring_of_cliques():
    return nx.ring_of_cliques(6, 4)


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("scale", [1, 1e-200, 1e200])
def test_two_triangles(objective, scale):
    matrix = nx.to_scipy_sparse_array(make_bridge_graph(), nodelist=range(6)) * scale
    assert ng.leiden(matrix, objective=objective).communities == HALVES


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_isolated_vertices_and_empty_graphs(objective):
    graph = make_bridge_graph()
    graph.add_node(6)
    assert ng.leiden(graph, objective=objective).communities == [*HALVES, {6}]
    assert ng.leiden(nx.empty_graph(3), objective=objective).labels.tolist() == [0, 1, 2]
    assert ng.leiden(nx.empty_graph(5), 2, objective).n_clusters == 2
    assert ng.leiden(nx.empty_graph(5), objective=objective, min_size=2).n_small == 5
    assert ng.leiden(nx.Graph(), objective=objective).communities == []
    assert ng.leiden(np.eye(3), objective=objective).n_clusters == 3


@pytest.mark.parametrize("n", [0, 1, 20])
def test_an_automatic_resolution_without_edges(n):
    assert ng.leiden(nx.empty_graph(n), resolution="auto").n_clusters == n


def test_labels_follow_the_graphs_own_order():
    graph = nx.Graph([(3, 0), (0, 4), (4, 3), (1, 5), (5, 2), (2, 1), (4, 1)])
    assert ng.leiden(graph).communities == [{0, 3, 4}, {1, 2, 5}]


def test_row_order_changes_nothing():
    rows = np.array([(f"v{i}", f"v{(i + 1) % 30}") for i in range(30)])
    shuffled = np.random.default_rng(0).permutation(rows)
    first, second = (ng.leiden(ng.Graph.from_edges(*each.T)) for each in (rows, shuffled))
    assert first.communities == second.communities


@quick
@given(draw_graph(), st.sampled_from(OBJECTIVES), st.integers(0, 10**6), st.integers(1, 8))
def test_connected_and_no_worse_than_initial(graph, objective, seed, clusters):
    initial = np.random.default_rng(seed).integers(clusters, size=len(graph))
    result = ng.leiden(graph, objective=objective, initial=initial, seed=seed)
    assert_connected(graph, result)
    assert (
        compute_score(graph, result.labels, objective)
        >= compute_score(graph, initial, objective) - 1e-9
    )
    again = ng.leiden(graph, objective=objective, initial=result, seed=seed + 1)
    assert (
        compute_score(graph, again.labels, objective)
        >= compute_score(graph, result.labels, objective) - 1e-9
    )
    assert result.modularity == pytest.approx(nx.community.modularity(graph, result.communities))
    assert result.nedindex == pytest.approx(ng.nedindex(graph, result.communities))


@quick
@given(draw_graph(), st.sampled_from(OBJECTIVES), st.data())
def test_n_clusters_is_exact(graph, objective, data):
    k = data.draw(st.integers(1, len(graph)))
    result = ng.leiden(graph, k, objective)
    assert result.n_clusters == k
    assert_connected(graph, result, across_components=True)
    again = ng.leiden(graph, k, objective, initial=result, seed=1)
    assert (
        compute_score(graph, again.labels, objective)
        >= compute_score(graph, result.labels, objective) - 1e-9
    )


@quick
@given(draw_graph(), st.sampled_from(OBJECTIVES), st.data())
def test_min_size_is_satisfied(graph, objective, data):
    size = data.draw(st.integers(1, len(graph)))
    result = ng.leiden(graph, objective=objective, min_size=size)
    components = list(nx.connected_components(graph.to_undirected()))
    small = [cluster for cluster in result.communities if len(cluster) < size]
    assert all(cluster in components for cluster in small) and result.n_small == len(small)
    assert_connected(graph, result)


@quick
@given(draw_graph(), st.sampled_from(OBJECTIVES), st.sampled_from([1e-200, 0.1, 3, 1e200]))
def test_the_unit_of_weight_changes_nothing(graph, objective, scale):
    matrix = nx.to_scipy_sparse_array(graph)
    options = {"objective": objective, "directed": graph.is_directed()}
    assert (
        ng.leiden(matrix, **options).labels == ng.leiden(matrix * scale, **options).labels
    ).all()


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize(
    ("graph", "k", "size"),
    [
        (make_karate_graph(), 2, 17),
        (make_karate_graph(), 4, 7),
        (nx.path_graph(30), 3, 10),
        (nx.complete_graph(12), 4, 3),
        (nx.grid_2d_graph(10, 10), 10, 9),
        (nx.barbell_graph(8, 0), 4, 4),
    ],
)
def test_count_and_size_together(graph, k, size, objective):
    result = ng.leiden(graph, k, objective, min_size=size)
    assert result.n_clusters == k
    assert np.bincount(result.labels).min() >= size
    assert_connected(graph, result)


def test_constraints_that_no_connected_clusters_meet():
    with pytest.raises(ValueError, match="n_clusters=2 connected clusters of min_size=2"):
        ng.leiden(nx.star_graph(9), 2, min_size=2)


@pytest.mark.parametrize(("k", "min_modularity"), [(4, 0.6269), (5, 0.6587), (6, 0.6904)])
def test_counts_that_no_resolution_gives(k, min_modularity):
    result = ng.leiden(make_ring_of_cliques(), k)
    assert (result.n_clusters, result.modularity >= min_modularity) == (k, True)


def test_two_clusters_of_polblogs_are_balanced():
    result = ng.leiden(load_public_graph("polblogs"), 2)
    assert result.modularity > 0.425
    assert np.bincount(result.labels).min() > 500


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize(
    "graph",
    [
        nx.cycle_graph(4),
        nx.complete_graph(7),
        nx.petersen_graph(),
        nx.hypercube_graph(6),
        nx.complete_bipartite_graph(5, 5),
        nx.gnm_random_graph(1500, 6000, seed=0),
    ],
)
def test_the_search_terminates_with_tied_gains(graph, objective):
    result = ng.leiden(graph, objective=objective)
    assert result.n_clusters < len(graph)
    assert_connected(graph, result)


@pytest.mark.parametrize("options", [{}, {"weighted": True}, {"directed": True}])
def test_workers_change_nothing_on_a_large_graph(options):
    graph = make_planted_graph(80_000, 400_000, 40, **options)
    first, *others = (ng.leiden(graph, workers=workers) for workers in (1, 2, 5))
    assert all((first.labels == other.labels).all() for other in others)
    assert first.modularity > ng.modularity(graph, np.arange(80_000) % 40) - 0.001


def test_another_process_gives_the_same_labels():
    code = (
        "import nedgraph as ng, networkx as nx;"
        "print(ng.leiden(nx.les_miserables_graph(), seed=3).labels.tolist())"
    )
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert printed.strip() == str(ng.leiden(nx.les_miserables_graph(), seed=3).labels.tolist())


def test_seeds_differ_and_break_ties():
    graph = nx.barbell_graph(4, 1)
    assert len({tuple(ng.leiden(graph, seed=seed).labels) for seed in range(30)}) == 2


def test_resolution():
    graph = make_ring_of_cliques()
    assert [ng.leiden(graph, resolution=r).n_clusters for r in (0, 0.2, 1, 1e300)] == [1, 3, 6, 24]
    counts = [ng.leiden(graph, objective="cpm", resolution=r).n_clusters for r in (0, 0.5, 1.1)]
    assert counts == [1, 6, 24]
    assert ng.leiden(graph, 5, resolution=0).n_clusters == 5


def test_direction_affects_the_clusters():
    """Edges are uniformly random. Only their direction shows two groups: across, all go one way."""
    rng, side = np.random.default_rng(1), np.arange(60) // 30
    low, high = np.nonzero(np.triu(rng.random((60, 60)) < 0.6, 1))
    flip = (side[low] == side[high]) & (rng.random(len(low)) < 0.5)
    endpoints = np.where(flip, high, low), np.where(flip, low, high)
    assert ng.compare(ng.leiden(ng.Graph.from_edges(*endpoints, directed=True)), side).nmi > 0.8
    assert ng.compare(ng.leiden(ng.Graph.from_edges(*endpoints)), side).nmi < 0.2


def test_weights_of_very_different_magnitude():
    matrix = nx.to_scipy_sparse_array(make_bridge_graph(), nodelist=range(6)).astype(float)
    result = ng.leiden(sparse.block_diag([matrix * 1e100, matrix * 1e-100]))
    assert result.communities[1:] == HALVES


@pytest.mark.parametrize("name", ["dolphins", "cora", "power", "pubmed"])
def test_as_good_as_igraph(name):
    graph = load_public_graph(name)
    expected = compute_igraph_modularity(graph)
    assert np.mean([ng.leiden(graph, seed=seed).modularity for seed in range(5)]) > expected - 0.002


def test_nedindex_on_football():
    assert ng.leiden(load_public_graph("football"), objective="nedindex").nedindex > 0.5144


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("limits", [{}, {"n_clusters": 7}, {"min_size": 12}])
def test_time_limit_keeps_the_guarantees(objective, workers, limits):
    graph = make_random_graph(1, 150, 400)
    quick = ng.leiden(graph, objective=objective, **limits)
    result = ng.leiden(
        graph, objective=objective, initial=quick, time_limit=0.05, workers=workers, **limits
    )
    assert (
        compute_score(graph, result.labels, objective)
        >= compute_score(graph, quick.labels, objective) - 1e-9
    )
    assert result.n_clusters == limits.get("n_clusters", result.n_clusters)
    assert np.bincount(result.labels).min() >= limits.get("min_size", 1)
    assert_connected(graph, result, across_components=bool(limits))


def test_a_time_limit_of_zero_satisfies_the_constraints():
    assert ng.leiden(make_karate_graph(), 3, time_limit=0).n_clusters == 3


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"n_clusters": 7}, ValueError, "n_clusters"),
        ({"n_clusters": 2.5}, TypeError, "n_clusters"),
        ({"min_size": 0}, ValueError, "min_size"),
        ({"n_clusters": 3, "min_size": 3}, ValueError, "6 vertices"),
        ({"objective": "best"}, ValueError, "nedindex"),
        ({"resolution": float("nan")}, ValueError, "resolution"),
        ({"objective": "nedindex", "resolution": 2}, ValueError, "no resolution"),
        ({"time_limit": -1}, ValueError, "time_limit"),
        ({"seed": "x"}, TypeError, "seed"),
        ({"initial": [0, 1]}, ValueError, "2 labels"),
    ],
)
def test_bad_arguments(options, error, message):
    with pytest.raises(error, match=message):
        ng.leiden(make_bridge_graph(), **options)


@pytest.mark.parametrize(("name", "optimum"), [("dolphins", 0.528519), ("jazz", 0.445144)])
def test_recombination_reaches_the_known_optimum(name, optimum):
    graph, searcher = load_public_graph(name), Searcher(ThreadPool(), 0)
    problem = make_problem(graph, "modularity", None, searcher.pool)
    best = 0
    for _ in range(200):
        parents = [
            searcher.run_leiden(problem),
            *(run_from_random_start(problem, searcher) for _ in range(2)),
        ]
        best = max(best, ng.modularity(graph, recombine_parents(problem, parents, searcher)))
    assert best == pytest.approx(optimum, abs=1e-6)
