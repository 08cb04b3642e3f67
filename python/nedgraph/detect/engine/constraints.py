"""The constraints on a partition: a cluster count, size limits and connectedness.

A cluster is connected within each component of the graph. It may span several components only
under ``n_clusters``; otherwise a component below ``min_size`` is a cluster of its own.
"""

from functools import cached_property

import numpy as np

from nedcore.search.partitions import intersect_partitions
from nedgraph._utils.errors import Option, OptionError
from nedgraph.detect.engine.problem import NO_LIMIT, Problem, Searcher, make_singletons


def dissolve_oversized(problem: Problem, labels: np.ndarray) -> np.ndarray:
    """Return ``labels`` with each cluster above ``max_size`` replaced by singletons."""
    if problem.limits.max_size == NO_LIMIT:
        return labels
    is_oversized = np.bincount(labels, problem.network.sizes)[labels] > problem.limits.max_size
    return intersect_partitions(labels, is_oversized * make_singletons(len(labels)))


class Constraints:
    """The limits of a problem together with ``n_clusters``, and tests of labels against them."""

    def __init__(self, problem: Problem, n_clusters: int | None, searcher: Searcher) -> None:
        self.problem, self.n_clusters, self.searcher = problem, n_clusters, searcher
        self.min_size, self.max_size = problem.limits.min_size, problem.limits.max_size
        self.has_size_limits = self.min_size > 1 or self.max_size < NO_LIMIT

    @cached_property
    def node_sizes(self) -> np.ndarray:
        """The number of vertices in each node."""
        return self.problem.network.sizes

    @cached_property
    def _components(self) -> np.ndarray:
        labels = np.zeros(self.problem.network.n, np.int32)
        return self.searcher.split_components(self.problem, labels)[0]

    @cached_property
    def component_sizes(self) -> np.ndarray:
        """The size of each node's component."""
        return np.bincount(self._components, self.node_sizes)[self._components]

    def compute_violation(self, labels: np.ndarray) -> float:
        """Return the total distance of the clusters' sizes from the limits, in vertices."""
        if not self.has_size_limits:
            return 0
        sizes = np.bincount(labels, self.node_sizes)
        min_sizes = self.min_size * (sizes > 0)
        if not self.n_clusters and (sizes < min_sizes).any():
            min_sizes[labels] = np.minimum(self.component_sizes, self.min_size)
        return np.maximum(min_sizes - sizes, sizes - self.max_size).clip(0).sum()

    def count_clusters(self, labels: np.ndarray) -> int:
        """Return the maximum cluster count after components below ``min_size`` are joined."""
        if self.min_size == 1:
            return int(labels.max()) + 1
        is_small = self.component_sizes < self.min_size
        large_count = np.count_nonzero(np.bincount(labels[~is_small]))
        return int(large_count + self.node_sizes[is_small].sum() // self.min_size)

    def count_singletons(self, labels: np.ndarray) -> int:
        """Return the number of clusters that are a single vertex with a neighbor."""
        sizes = np.bincount(labels, self.node_sizes)
        if sizes.min() > 1:
            return 0
        return int(np.count_nonzero((sizes[labels] == 1) & (self.component_sizes > 1)))

    def is_feasible(self, labels: np.ndarray) -> bool:
        """Return whether compact labels of connected clusters satisfy the constraints."""
        network = self.problem.network
        if network.has_fixed and np.bincount(labels, network.fixed).max() > 1:
            return False
        return self.n_clusters in (None, labels.max() + 1) and not self.compute_violation(labels)

    def make_error(self) -> OptionError:
        """Return the error for constraints that the search could not satisfy."""
        message: list[object] = ["could not partition the graph into "]
        message += [Option("n_clusters", self.n_clusters), " "] if self.n_clusters else []
        message += ["connected clusters"]
        message += [" of ", Option("min_size", self.min_size)] if self.min_size > 1 else []
        message += [" with ", Option("max_size", self.max_size)] if self.max_size < NO_LIMIT else []
        message += [" that separate the fixed clusters"] if self.problem.network.has_fixed else []
        return OptionError(*message, "; relax one of these constraints")

    def split_disconnected(self, labels: np.ndarray) -> np.ndarray:
        """Return compact labels in which clusters are split only as connectedness requires."""
        components, count = self.searcher.split_components(self.problem, labels)
        if not self.n_clusters or not self._components.any():
            return components
        # In each component of the graph, a cluster retains its largest connected subset.
        groups = np.empty(count, np.int32)
        groups[components] = intersect_partitions(labels, self._components)
        order = np.argsort(np.bincount(components, self.node_sizes), kind="stable")
        max_ranks = np.zeros(count, np.int64)
        np.maximum.at(max_ranks, groups[order], np.arange(count))
        is_retained = order[max_ranks[groups]] == np.arange(count)
        return intersect_partitions(
            labels, np.where(is_retained[components], np.int32(is_retained.argmax()), components)
        )
