"""The guarantees of detection, for every objective, option and kind of graph."""

import itertools
import pickle

import networkx as nx
import numpy as np
import pytest
from objectives import (
    Case,
    is_connected,
    is_same_partition,
    parametrize_cases,
    parametrize_objectives,
    split_disconnected,
)

import nedgraph as ng


@parametrize_cases
def test_connected_and_no_worse_than_the_components_of_initial(case):
    for seed in range(8):
        graph = case.make_graph(seed, 40, 30 + 20 * seed)
        initial = np.random.default_rng(seed).integers(1 + seed, size=40)
        result = case.detect(graph, initial=initial, seed=seed)
        again = case.detect(graph, initial=result, seed=seed + 1)
        assert is_connected(graph, result.labels) and is_connected(graph, again.labels)
        start, first, second = (
            case.compute_score(graph, x)
            for x in (split_disconnected(graph, initial), result, again)
        )
        assert start - 1e-9 <= first <= second + 1e-9


@parametrize_cases
@pytest.mark.parametrize("options", [{}, {"max_size": 6}, {"n_clusters": 12}], ids=str)
def test_the_order_of_vertices_and_the_unit_of_weight_change_nothing(case, options):
    expected = case.detect(case.make_graph(0), **options).labels
    shuffled = case.detect(
        case.make_graph(0, order=np.random.default_rng(0).permutation(30)), **options
    )
    assert is_same_partition(shuffled.labels, expected[shuffled.nodes])
    for scale in (1e-200, 0.1, 3, 1e200):
        assert (case.detect(case.make_graph(0, scale=scale), **options).labels == expected).all(), (
            scale
        )


def make_watchdog():
    """Return a progress callback that fails a search which does not terminate."""
    reports = itertools.count()
    return lambda done: next(reports) < 200 or pytest.fail("the search does not terminate")


@parametrize_cases
def test_after_unlimited_iterations_no_vertex_gains_by_moving(case):
    for seed in range(3):
        graph = case.make_graph(seed, 30, 80)
        labels = case.detect(graph, n_iterations=-1, progress=make_watchdog()).labels
        best, edges = case.compute_score(graph, labels), graph.to_scipy().toarray() > 0
        for vertex, neighbors in enumerate(edges | edges.T):
            for cluster in {30, *labels[neighbors]} - {labels[vertex]}:
                other = np.where(np.arange(30) == vertex, cluster, labels)
                assert case.compute_score(graph, other) <= best + 1e-6 * abs(best), (
                    seed,
                    vertex,
                    cluster,
                )


@parametrize_cases
def test_initial_may_have_added_or_removed_vertices(case):
    graph = case.make_graph(0)
    previous = case.detect(graph).to_series().to_dict()
    partial = {name: cluster for name, cluster in previous.items() if name > 2}
    result = case.detect(graph, initial=partial | {98: 0, 99: 77})
    assert (result.labels == case.detect(graph, initial=partial).labels).all()
    start = split_disconnected(graph, [partial.get(name, 100 + name) for name in range(30)])
    assert case.compute_score(graph, result) >= case.compute_score(graph, start) - 1e-9


@parametrize_cases
def test_results_pickle(case):
    graph = case.make_graph(0)
    first = case.detect(graph)
    tree = ng.hierarchy(graph, 4, case.objective)
    for result in (first, ng.update(case.make_graph(0, m=75), first), tree.leaves):
        copy = pickle.loads(pickle.dumps(result))
        assert copy.to_frame().equals(result.to_frame()) and repr(copy) == repr(result)
        assert (copy.objective, copy.resolution) == (result.objective, result.resolution)
    assert pickle.loads(pickle.dumps(tree)).to_frame().equals(tree.to_frame())


def make_calls(objective, partial):
    """Return a function of a graph for each way to detect clusters."""
    options = [{}, {"initial": partial}, {"n_iterations": -1}, {"n_iterations": 0}]
    options += [{"max_size": 5, "initial": partial}, {"min_size": 3}, {"n_clusters": 20}]
    options += [{"fixed": {0: 4, 29: 1}}, {"fixed": [3], "initial": partial | {3: 0}}]
    if objective in ("modularity", "cpm"):
        options.append({"resolution": "auto"})
    calls = [lambda g, kw=kw: ng.leiden(g, objective=objective, **kw) for kw in options]
    return [
        *calls,
        lambda g: ng.update(g, partial),
        lambda g: ng.update(g, partial, objective=objective, max_size=6),
        lambda g: ng.update(g, ng.leiden(g.subgraph(partial), objective=objective)),
        lambda g: ng.hierarchy(g, 3, objective, initial=partial).leaves,
        lambda g: ng.split(g, partial, [0, 1, 2], objective=objective, unassigned="singletons"),
    ]


def check_order_and_connectedness(case, seed, calls):
    order = np.random.default_rng(seed).permutation(30)
    graph, shuffled = (case.make_graph(seed, 30, 45, order=x) for x in (None, order))
    for index, call in enumerate(calls):
        expected, actual = call(graph), call(shuffled)
        assert (actual.labels == expected.labels[actual.nodes]).all(), (seed, index)
        components = split_disconnected(graph, np.zeros(30))  # which only n_clusters may join
        assert is_connected(graph, expected.labels * 30 + components), (seed, index)


@parametrize_cases
def test_ids_are_independent_of_vertex_order_and_clusters_are_connected(case):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        partial = {v: v % 3 for v in rng.permutation(30)[:18].tolist()}
        check_order_and_connectedness(case, seed, make_calls(case.objective, partial))


@pytest.mark.parametrize("kind", ["plain", "weighted", "directed weighted loops"])
def test_dfc_ids_are_independent_of_vertex_order_and_clusters_are_connected(kind):
    options = [{}, {"hops": 2}, {"n_clusters": 12}, {"centers": [1, 2], "hops": 3}]
    options += [{"refine": False}, {"refine": False, "centers": [1, 2]}]
    calls = [lambda g, kw=kw: ng.dfc(g, **kw) for kw in options]
    for seed in range(6):
        check_order_and_connectedness(Case("modularity", kind), seed, [*calls, ng.infomap])


def test_tied_ids_follow_the_names():
    for edges in itertools.permutations([("d", "b"), ("c", "a")]):
        graph = nx.Graph(edges)
        for result in (ng.leiden(graph), ng.update(graph, dict.fromkeys("abcd", 0))):
            assert result.communities == [{"a", "c"}, {"b", "d"}]
        assert ng.track([graph]).set_index("node")["cluster"]["a"] == 0


@parametrize_objectives
@pytest.mark.parametrize("n_iterations", [None, -1])
def test_the_search_terminates_with_extreme_weights(objective, n_iterations):
    for seed in range(12):
        points = 3 * np.random.default_rng(seed).normal(size=(60, 5 if seed % 2 == 0 else 20))
        distances = ((points[:, None] - points) ** 2).sum(axis=-1)
        is_near = distances.argsort().argsort() <= 5
        weights = np.exp(-distances) * (is_near | is_near.T) - np.eye(60)
        tree = np.arange(1, 60), np.arange(59) // 2, 10.0 ** (distances[0, 1:] % 27)
        for graph in (ng.Graph(weights), ng.Graph.from_edges(*tree, directed=seed % 2 == 0)):
            options = {"n_iterations": n_iterations, "progress": make_watchdog()}
            assert is_connected(graph, ng.leiden(graph, objective=objective, **options).labels)


@pytest.mark.parametrize(
    ("kind", "seed", "options"),
    [("plain", 2, {"min_size": 4}), *(("signed directed", s, {"n_clusters": 4}) for s in (13, 14))],
)
def test_constrained_cpm_is_independent_of_the_unit_of_weight(kind, seed, options):
    case = Case("cpm", kind)
    expected, actual = (case.detect(case.make_graph(seed, scale=x), **options) for x in (1, 0.1))
    assert (actual.labels == expected.labels).all()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_diagonal_of_a_correlation_matrix_is_not_loops(dtype):
    rng = np.random.default_rng(0)
    samples = 0.5 * rng.normal(size=(3, 400)).repeat(6, axis=0) + rng.normal(size=(18, 400))
    matrix = np.corrcoef(samples, dtype=dtype)
    matrix[0, 0] = np.nextafter(dtype(1), dtype(0))
    graph = ng.Graph(matrix, signed=True)
    assert graph.n_loops == 0 and is_same_partition(ng.leiden(graph).labels, np.arange(18) // 6)
    assert ng.Graph(abs(matrix) - np.eye(18)).n_loops == 0
    assert ng.Graph(abs(matrix)).n_loops == ng.Graph(1e-200 * np.float64(abs(matrix))).n_loops == 18
