"""The V-cycle, and its code paths for large graphs."""

import networkx as nx
import numpy as np
import pytest
from objectives import (
    Case,
    count_clusters,
    is_connected,
    is_same_partition,
    parametrize_cases,
    parametrize_objectives,
)
from scipy import sparse
from support import make_planted_graph

import nedgraph as ng
from nedcore.runtime.pool import ThreadPool
from nedgraph.detect.engine.objectives import make_problem
from nedgraph.detect.engine.problem import Searcher, make_singletons


def bind(graph, objective="modularity", resolution=None, pool=None, **parameters):
    searcher = Searcher(pool or ThreadPool(), 0)
    problem = make_problem(ng.Graph(graph), objective, resolution, searcher.pool)
    return searcher.bind(problem._replace(parameters=problem.parameters._replace(**parameters)))


def test_one_v_cycle_coarsens_through_many_levels():
    graph, labels = nx.cycle_graph(4096), make_singletons(4096)
    bind(graph).run_v_cycle(labels, False)
    assert ng.modularity(graph, labels) > 0.96  # The optimum is 31/32, in 64 clusters.


def test_uncoarsening_moves_single_vertices():
    graph = make_planted_graph(2000, 8000, 10, mixing=0.35)
    search, labels = bind(graph, uncoarsening_yield=0), make_singletons(2000)
    search.run_v_cycle(labels, False)
    before = ng.modularity(graph, labels)
    search.move_nodes(labels)
    assert ng.modularity(graph, labels) - before < 0.002


def test_refinement_splits_clusters_that_local_moves_cannot():
    graph = nx.ring_of_cliques(4, 6)
    start = (make_singletons(24) // 12).astype(np.int32)
    unrefined, refined = start.copy(), start.copy()
    bind(graph).run_v_cycle(unrefined, False)
    bind(graph).run_v_cycle(refined, True)
    assert is_same_partition(unrefined, start) and is_same_partition(refined, np.arange(24) // 6)


def test_merging_singletons_contracts_a_path_with_increasing_weights():
    """Each vertex joins its heavier neighbor, which then leaves. Levels must still shrink."""
    steps = np.arange(20_000)

    def measure_work(weights):
        search = bind(ng.Graph.from_edges(steps, steps + 1, weights))
        search.run_v_cycle(make_singletons(20_001), False)
        return search.work

    assert measure_work(2 + np.sin(30 * steps / len(steps))) < 2 * measure_work(None)


def test_parallel_moves_after_a_rejected_move_have_exact_gains():
    """Each of the 255 components is one block, so only rejections can make a link stale."""
    graph = sparse.block_diag([nx.to_numpy_array(nx.random_regular_graph(6, 40, seed=0))] * 255)
    search, labels = bind(graph, "cpm", 0.3, large_entries=0), make_singletons(40 * 255)
    before = search.compute_value(labels)
    search.move_nodes(labels)
    assert search.gain == pytest.approx(search.compute_value(labels) - before, rel=1e-6)


@pytest.mark.threads
@parametrize_cases
def test_parallel_rounds_are_independent_of_workers(case):
    graph = case.make_graph(3, 1500, 18_000)
    result = []
    for workers in (1, 3):
        with ThreadPool(workers) as pool:
            result.append(make_singletons(1500))
            search = bind(graph, case.objective, pool=pool, small_entries=0, large_entries=0)
            search.run_leiden(result[-1], 1, True, 0)
    assert (result[0] == result[1]).all() and is_connected(graph, result[0])
    assert case.compute_score(graph, result[0]) > case.compute_score(graph, make_singletons(1500))


@pytest.fixture(scope="module")
def large():
    graph = make_planted_graph(50_000, 600_000, 500, mixing=0.1, weighted=True)
    assert 2 * graph.n_edges > 2**20
    return graph


@parametrize_objectives
def test_a_graph_of_over_a_million_entries(objective, large):
    case, truth = Case(objective, "weighted"), np.arange(large.n_nodes) % 500
    first, second = (case.detect(large, workers=workers).labels for workers in (1, 2))
    assert (first == second).all() and is_connected(large, first)
    target = case.compute_score(large, truth)
    assert case.compute_score(large, first) > target - 0.005 * abs(target)


def test_many_isolated_vertices_remain_singletons():
    graph = nx.disjoint_union(nx.empty_graph(500), nx.ring_of_cliques(8, 5))
    labels = make_singletons(540)
    bind(graph).run_v_cycle(labels, False)
    assert count_clusters(labels) == 508 and is_same_partition(labels[500:], np.arange(40) // 5)
