"""Each phase of the search against a slow, obvious verifier, for every objective."""

import numpy as np
import pytest
from objectives import (
    count_clusters,
    is_connected,
    is_same_partition,
    label_components,
    parametrize_cases,
    split_disconnected,
)

from nedcore.runtime.pool import ThreadPool
from nedcore.search.partitions import group_by_label, intersect_partitions
from nedcore.search.spanning_tree_partition import partition_spanning_forest
from nedgraph.detect.engine.objectives import make_problem
from nedgraph.detect.engine.problem import Searcher, make_singletons

serial_and_parallel = pytest.mark.parametrize("large_entries", [2**62, 0])
fine_and_coarse = pytest.mark.parametrize("contractions", [0, 2])


class Level:
    """A level of a random graph, whose partitions are evaluated by the public score."""

    def __init__(self, case, contractions=0, **parameters):
        self.case, self.graph = case, case.make_graph(1, 40, 110)
        self.random = np.random.default_rng(2)
        self.searcher = Searcher(ThreadPool(), 0)
        self.problem = make_problem(self.graph, case.objective, None, self.searcher.pool)
        self.problem = self.problem._replace(
            parameters=self.problem.parameters._replace(**parameters)
        )
        self.nodes = make_singletons(self.n)  # of each vertex
        # The kernels' unit of gain, from two partitions. All others must then agree.
        extremes = self.nodes, self.searcher.run_leiden(self.problem)
        values = [self.bind().compute_value(labels) for labels in extremes]
        self.unit = (values[1] - values[0]) / (
            self.compute_score(extremes[1]) - self.compute_score(extremes[0])
        )
        self.zero = values[0] - self.unit * self.compute_score(extremes[0])
        self.rounding = 1e-6 * self.problem.network.volume
        assert self.unit > 0
        for _ in range(contractions):
            groups = split_disconnected(self.graph, self.draw_labels(4)[self.nodes]).astype(
                np.int32
            )
            groups = groups[np.unique(self.nodes, return_index=True)[1]]
            self.problem = self.searcher.contract_clusters(self.problem, groups)
            self.nodes = groups[self.nodes]

    @property
    def n(self):
        return self.problem.network.n

    def draw_labels(self, clusters):
        return self.random.integers(min(clusters, self.n), size=self.n, dtype=np.int32)

    def bind(self, only=None, **limits):
        problem = self.problem.with_limits(**limits)
        if only is not None:
            others = (np.arange(self.n) != only).view(np.uint8)
            problem = problem._replace(network=problem.network.with_fixed(others))
        return self.searcher.bind(problem)

    def compute_score(self, labels):
        return self.case.compute_score(self.graph, labels[self.nodes])

    def compute_gain(self, before, after):
        return self.unit * (self.compute_score(after) - self.compute_score(before))

    def approximate(self, value):
        return pytest.approx(value, abs=self.rounding)

    def get_neighbors(self, node):
        matrix = self.graph.to_scipy().toarray() > 0
        result = self.nodes[(matrix | matrix.T)[self.nodes == node].any(axis=0)]
        return np.setdiff1d(result, node)


def with_move(labels, node, cluster):
    return np.where(np.arange(len(labels)) == node, np.int32(cluster), labels)


@parametrize_cases
@pytest.mark.parametrize("contractions", [0, 1, 2])
@serial_and_parallel
def test_levels_and_totals_give_the_public_score(case, contractions, large_entries):
    level = Level(case, contractions, large_entries=large_entries)
    assert level.problem.network.sizes.tolist() == np.bincount(level.nodes).tolist()
    for labels in (make_singletons(level.n), *map(level.draw_labels, (1, 2, 5, 12))):
        expected = level.zero + level.unit * level.compute_score(labels)
        assert level.bind().compute_value(labels) == level.approximate(expected)


@parametrize_cases
@fine_and_coarse
def test_a_move_is_optimal_and_its_gain_equals_the_score_change(case, contractions):
    level, moves = Level(case, contractions), 0
    labels = level.draw_labels(6)
    for node in range(min(level.n, 15)):
        search, before = level.bind(only=node), labels.copy()
        search.move_nodes(labels, 1)
        assert np.flatnonzero(labels != before).tolist() in ([], [node])
        assert search.gain == level.approximate(level.compute_gain(before, labels))
        for cluster in set(before[level.get_neighbors(node)]):
            assert level.compute_gain(labels, with_move(labels, node, cluster)) < level.rounding
        moves += labels[node] != before[node]
    assert moves


@parametrize_cases
@fine_and_coarse
@serial_and_parallel
def test_the_gains_of_passes_and_v_cycles_equal_the_score_change(case, contractions, large_entries):
    level = Level(case, contractions, large_entries=large_entries)
    for phase, *arguments in [("move_nodes", 0), ("run_v_cycle", False), ("run_v_cycle", True)]:
        # Under a size limit the links of each move are recomputed, so the gains are exact.
        search, before = level.bind(max_size=40), level.draw_labels(8)
        labels = before.copy()
        getattr(search, phase)(labels, *arguments)
        assert search.gain > 0
        assert search.gain == level.approximate(level.compute_gain(before, labels))


@parametrize_cases
@serial_and_parallel
def test_moves_respect_the_limits(case, large_entries):
    level = Level(case, large_entries=large_entries)
    start = make_singletons(level.n) % 8
    labels = start.copy()
    level.bind(min_size=4, max_size=6, keep_count=True).move_nodes(labels)
    assert level.compute_gain(start, labels) > 0
    assert count_clusters(labels) == 8 and set(np.unique(labels, return_counts=True)[1]) <= {
        4,
        5,
        6,
    }


@parametrize_cases
@fine_and_coarse
@serial_and_parallel
def test_refinement_returns_connected_subclusters(case, contractions, large_entries):
    level = Level(case, contractions, large_entries=large_entries)
    labels = level.draw_labels(2)
    subclusters = level.bind().refine_clusters(labels)
    assert (
        count_clusters(subclusters, labels)
        == count_clusters(subclusters)
        == subclusters.max() + 1
        < level.n
    )
    assert is_connected(level.graph, subclusters[level.nodes])
    assert level.compute_gain(make_singletons(level.n), subclusters) > 0


@parametrize_cases
@fine_and_coarse
def test_the_first_merge_is_the_best_of_all_neighbors(case, contractions):
    level = Level(case, contractions)
    singletons = make_singletons(level.n)
    best = max(
        level.compute_gain(singletons, with_move(singletons, u, v))
        for u in singletons
        for v in level.get_neighbors(u)
    )
    groups, merges = level.bind().merge_nodes(1, False)
    assert (merges, count_clusters(groups)) == (1, level.n - 1)
    assert level.compute_gain(singletons, groups) == level.approximate(best)


@parametrize_cases
def test_a_round_of_merges_is_counted_connected_and_within_the_limit(case):
    level = Level(case)
    groups, merges = level.bind(max_size=3).merge_nodes(level.n, False)
    assert count_clusters(groups) == level.n - merges < level.n - 5
    assert np.bincount(groups).max() <= 3
    assert "signed" in case.kind or is_connected(level.graph, groups)


@parametrize_cases
@fine_and_coarse
def test_splitting_returns_the_connected_components(case, contractions):
    level = Level(case, contractions)
    labels = level.draw_labels(4)
    result, number = level.searcher.split_components(level.problem, labels)
    assert number == count_clusters(result) == result.max() + 1
    if (
        contractions and "signed" in case.kind
    ):  # Coarse weights are net, so components may be smaller.
        assert (
            is_connected(level.graph, result[level.nodes])
            and count_clusters(result, labels) == number
        )
    else:
        assert is_same_partition(
            result[level.nodes], split_disconnected(level.graph, labels[level.nodes])
        )


@parametrize_cases
@pytest.mark.parametrize("size", [1, 3, 9])
def test_spanning_forest_sets_are_connected_within_components(case, size):
    level = Level(case)
    roots = level.random.permutation(make_singletons(level.n))
    labels = partition_spanning_forest(level.problem.network, roots, size, 5, level.searcher.pool)
    sizes = np.unique(labels, return_counts=True)[1]
    assert np.count_nonzero(sizes < size) <= 1 < len(sizes)
    assert count_clusters(split_disconnected(level.graph, labels)) == count_clusters(
        labels, label_components(level.graph)
    )


def test_grouping_and_intersecting_partitions():
    first, second = np.random.default_rng(0).integers(7, size=(2, 60), dtype=np.int32)
    members, starts = group_by_label(first, 9)
    assert members.tolist() == np.argsort(first, kind="stable").tolist()
    assert np.diff(starts).tolist() == np.bincount(first, minlength=9).tolist()
    both = intersect_partitions(first, second)
    assert is_same_partition(both, 7 * first + second) and both.max() + 1 == count_clusters(both)


@parametrize_cases
def test_labels_out_of_range_are_refused(case):
    search = Level(case).bind()
    phases = search.move_nodes, search.refine_clusters, search.compute_value
    for phase in (*phases, search.split_components, search.contract_clusters):
        for labels in (np.full(40, 40), np.full(40, -1), np.zeros(39)):
            with pytest.raises(ValueError):
                phase(labels.astype(np.int32))
