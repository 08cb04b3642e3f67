"""A number of clusters, limits on their sizes and fixed vertices, alone and together."""

import itertools

import networkx as nx
import numpy as np
import pytest
from objectives import (
    Case,
    count_clusters,
    is_same_partition,
    parametrize_cases,
    parametrize_objectives,
    satisfies_constraints,
)
from support import load_public_graph

import nedgraph as ng


def enumerate_partitions(items):
    """Yield every partition of a list, as lists of frozen sets."""
    if not items:
        yield []
        return
    for rest in enumerate_partitions(items[1:]):
        yield [frozenset(items[:1]), *rest]
        for i, cluster in enumerate(rest):
            yield [*rest[:i], cluster | {items[0]}, *rest[i + 1 :]]


def list_feasible(graph):
    """Return (count, min size, max size, 0 and 1 separated) for each connected partition."""
    subsets = (c for k in range(len(graph)) for c in itertools.combinations(graph, k + 1))
    connected = {frozenset(c) for c in subsets if nx.is_connected(graph.subgraph(c))}
    return {
        (len(p), min(map(len, p)), max(map(len, p)), not any({0, 1} <= c for c in p))
        for p in enumerate_partitions(list(graph))
        if connected.issuperset(p)
    }


@parametrize_objectives
@pytest.mark.parametrize("seed", [0, 1, 3, 5])
def test_only_what_brute_force_cannot_meet_is_refused(objective, seed):
    rng = np.random.default_rng(seed)
    plain = nx.gnm_random_graph(8, seed, seed=seed)
    plain.add_edges_from((v, int(rng.integers(v))) for v in range(1, 8))
    graph, possible = ng.Graph(plain), list_feasible(plain)
    requests = itertools.product([None, 2, 3, 4], [1, 2, 3, 4], [3, 4, 8], [None, {0: 0, 1: 1}])
    impossible = []
    for k, min_size, max_size, fixed in requests:
        options = {"n_clusters": k, "min_size": min_size, "max_size": max_size, "fixed": fixed}
        is_feasible = any(
            k in (None, number) and min_size <= low and high <= max_size and (apart or not fixed)
            for number, low, high, apart in possible
        )
        if is_feasible:
            result = ng.leiden(graph, objective=objective, **options)
            assert satisfies_constraints(graph, result.labels, **options), options
        else:
            impossible.append(options)
    for options in rng.choice(impossible, 2):  # A refusal is slow, as every attempt is made.
        with pytest.raises(ValueError):
            ng.leiden(graph, objective=objective, **options)


@parametrize_cases
@pytest.mark.parametrize("seed", range(2))
def test_loose_constraints_hold_in_every_combination(case, seed):
    graph = case.make_graph(seed, 40, 200)
    requests = itertools.product([None, 5], [1, 3], [None, 14], [None, {0: 3, 1: 0, 25: 1}])
    for k, min_size, max_size, fixed in requests:
        options = {"n_clusters": k, "min_size": min_size, "max_size": max_size, "fixed": fixed}
        labels = case.detect(graph, **options).labels
        assert satisfies_constraints(graph, labels, **options), options
        assert all(labels[vertex] == cluster for vertex, cluster in (fixed or {}).items())


@parametrize_objectives
def test_fixed_vertices_keep_their_clusters_against_the_objective(objective):
    graph, initial = nx.ring_of_cliques(4, 5), np.arange(20) // 5
    initial[[1, 2]] = 9, 2
    for fixed in ([0, 1, 2, 10], np.isin(np.arange(20), [0, 1, 2, 10])):
        labels = ng.leiden(graph, objective=objective, initial=initial, fixed=fixed).labels
        assert labels[[0, 1, 2, 10]].tolist() == [0, 9, 2, 2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_size": 2, "min_size": 3}, "max_size"),
        ({"max_size": 2, "n_clusters": 2}, "cannot contain"),
        ({"fixed": [0]}, "initial"),
        ({"fixed": {0: 0, 1: 0, 2: 0}, "max_size": 2}, "more than max_size=2"),
        ({"fixed": {0: 0, 1: 1, 2: 2}, "n_clusters": 2}, "n_clusters=2"),
    ],
)
def test_impossible_requests_name_their_options(options, message):
    with pytest.raises(ValueError, match=message):
        ng.leiden(nx.path_graph(6), **options)


def test_min_size_pairs_cliques_and_does_not_collapse_them():
    result = ng.leiden(nx.ring_of_cliques(12, 5), min_size=6)
    assert (result.n_clusters, round(result.modularity, 3)) == (6, 0.788)


@pytest.mark.parametrize(
    ("name", "size", "min_modularity"),
    [("facebook-combined", 807, 0.6735), ("cora", 541, 0.6915), ("football", 16, 0.5645)],
)
def test_a_large_min_size_on_real_graphs(name, size, min_modularity):
    graph = load_public_graph(name)
    result = ng.leiden(graph, min_size=size)
    assert (
        satisfies_constraints(graph, result.labels, min_size=size)
        and result.modularity >= min_modularity
    )


@parametrize_objectives
def test_only_a_count_puts_components_together(objective):
    graph = nx.Graph([(v, v + 1) for v in range(0, 12, 2)])
    assert ng.leiden(graph, 3, objective, min_size=4).sizes.tolist() == [4, 4, 4]
    apart = ng.leiden(graph, objective=objective, min_size=4)
    assert is_same_partition(apart.labels, np.arange(12) // 2) and apart.n_small == 6


@pytest.mark.parametrize(("name", "k"), [("football", 20), ("email-eu-core", 42)])
def test_a_high_count_comes_from_finer_structure(name, k):
    result = ng.leiden(load_public_graph(name), k)
    assert (
        count_clusters(result.labels) == k
        and np.count_nonzero(result.sizes == 1) == result.n_isolated
    )


@pytest.mark.parametrize("objective", ["modularity", "cpm"])
@pytest.mark.parametrize("options", [{"n_clusters": 3}, {"min_size": 3}], ids=str)
def test_signed_clusters_are_connected_by_positive_edges(objective, options):
    case = Case(objective, "signed weighted loops")
    for seed in range(30):
        graph = case.make_graph(seed, 30, 100)
        assert satisfies_constraints(graph, case.detect(graph, **options).labels, **options), seed


@pytest.mark.parametrize(
    ("limits", "fraction"),
    [
        ({"n_clusters": 10, "min_size": 120}, 0.85),
        ({"n_clusters": 14, "max_size": 105}, 0.8),
        ({"n_clusters": 10, "min_size": 130, "max_size": 150}, 0.85),
        ({"min_size": 30, "max_size": 40}, 0.7),
    ],
)
def test_tight_limits_keep_most_of_the_structure(limits, fraction):
    """A move is_feasible disconnect a leaf, and no move is_feasible reach an isolated vertex."""
    graph = nx.random_partition_graph([400, 250, 150, 100, 60, 40], 0.03, 0.0008, seed=0)
    graph.add_edges_from((leaf, leaf * 7 % 1000) for leaf in range(1000, 1400))
    graph.add_nodes_from(range(1400, 1405))
    graph = ng.Graph(graph)
    result = ng.leiden(graph, **limits)
    assert satisfies_constraints(graph, result.labels, **limits)
    assert result.modularity > fraction * ng.leiden(graph).modularity
