"""Merge clusters to reach a count or a minimum size, or to reattach disconnected fragments."""

from typing import NamedTuple

import numpy as np

from nedgraph.detect.engine.problem import NO_LIMIT, Problem, Searcher, make_singletons


class MergeRule(NamedTuple):
    """The merges that ``nedcore/search/merges.pyx`` may apply."""

    min_size: int = 1  # If it is above 1, only smaller clusters move.
    max_size: int = NO_LIMIT
    join_components: bool = False


def merge_nodes(
    problem: Problem, target_count: int, rules: list[MergeRule], searcher: Searcher
) -> np.ndarray:
    """Apply each rule in order until ``target_count`` groups remain. Return each node's group."""
    count = problem.network.n
    groups = make_singletons(count)
    for min_size, max_size, join_components in rules:
        while count > target_count:
            max_merges = count - target_count
            if min_size == 1 and not searcher.is_timed_out:  # Small rounds keep the gains current.
                max_merges = min(max(max_merges // 4, count // 16, 1), max_merges)
            search = searcher.bind(problem.with_limits(min_size=min_size, max_size=max_size))
            labels, merge_count = search.merge_nodes(max_merges, join_components)
            if not merge_count:
                break
            problem = searcher.contract_clusters(problem, labels)
            groups, count = labels[groups], count - merge_count
    return groups


def merge_small_clusters(
    problem: Problem, labels: np.ndarray, min_size: int, max_size: int | None, searcher: Searcher
) -> np.ndarray:
    """Merge each cluster below ``min_size`` into a neighbor, within ``max_size`` if one allows it.

    Compact labels stay compact.
    """
    if min_size == 1 or not np.bincount(labels, problem.network.sizes)[labels].min() < min_size:
        return labels
    labels = labels.copy()
    rules = [MergeRule(min_size, max_size)] if max_size and max_size < NO_LIMIT else []
    coarse = searcher.contract_clusters(problem, labels)
    return merge_nodes(coarse, 1, [*rules, MergeRule(min_size)], searcher)[labels]


def reattach_fragments(
    problem: Problem, labels: np.ndarray, components: np.ndarray, searcher: Searcher
) -> np.ndarray:
    """Return labels in which each cluster retains one component, and the others join neighbors.

    It retains the component with a fixed node, or else the largest. ``components`` is compact.
    """
    count, target_count = int(components.max()) + 1, int(np.count_nonzero(np.bincount(labels)))
    if count == target_count:
        return components
    coarse = searcher.contract_clusters(problem, components)
    clusters = np.empty(count, np.int32)
    clusters[components] = labels
    order = np.lexsort((coarse.network.sizes, coarse.network.fixed))[::-1]
    is_retained = np.zeros(count, bool)
    is_retained[order[np.unique(clusters[order], return_index=True)[1]]] = True
    rules = [MergeRule(min_size=NO_LIMIT)]
    return merge_nodes(coarse.with_fixed(is_retained), target_count, rules, searcher)[components]
