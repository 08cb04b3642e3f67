"""Nested clusters as arrays."""

from typing import Any, NamedTuple

import numpy as np

from nedcore.search.partitions import group_by_label


class Tree(NamedTuple):
    """Nested clusters, numbered level by level from the top. Only leaves have vertices."""

    leaves: np.ndarray  # by vertex
    parents: np.ndarray  # by cluster, with -1 at level 0
    level_starts: np.ndarray  # level i has the clusters level_starts[i]:level_starts[i + 1]

    @classmethod
    def from_levels(cls, leaves: np.ndarray, parents: list[np.ndarray]) -> Tree:
        """Return the tree with an array of ``parents`` for each level."""
        return cls(leaves, np.concatenate(parents), np.cumsum([0, *map(len, parents)]))

    @classmethod
    def from_parents(
        cls, leaves: np.ndarray, parents: np.ndarray, keep_chains: bool = False
    ) -> Tree:
        """Return the tree of clusters in any order, and number each level by decreasing size.

        Empty clusters are removed and, unless ``keep_chains``, so are those with a single child.
        """
        count = len(parents)
        totals: np.ndarray = np.bincount(leaves, minlength=count)
        sizes = totals
        while (totals := np.bincount(parents + 1, totals, count + 1)[1:]).any():
            sizes = sizes + totals
        parents, is_empty = parents.copy(), sizes == 0
        is_redundant = np.bincount(parents[~is_empty] + 1, minlength=count + 1)[1:] == 1
        is_redundant &= not keep_chains
        while (is_skipped := np.append(is_redundant, [False])[parents]).any():
            parents[is_skipped] = parents[parents[is_skipped]]
        depths, ancestors = np.zeros(count, np.int64), parents
        while (has_ancestor := ancestors >= 0).any():
            depths += has_ancestor
            ancestors = np.append(parents, [-1])[ancestors]
        order = np.flatnonzero(~is_empty & ~is_redundant)
        order = order[np.lexsort((-sizes[order], depths[order]))]
        numbers = np.full(count + 1, -1, np.int32)
        numbers[order] = np.arange(len(order))
        level_starts = np.cumsum([0, *np.bincount(depths[order], minlength=1)])
        return cls(numbers[leaves], numbers[parents[order]], level_starts)

    @property
    def n_levels(self) -> int:
        return len(self.level_starts) - 1

    @property
    def is_leaf(self) -> np.ndarray:
        """A mask of the clusters without children."""
        return np.bincount(self.parents + 1, minlength=len(self.parents) + 1)[1:] == 0

    def get_clusters(self, level: int) -> slice:
        """Return the range of a level's clusters, which is empty below the last level."""
        return slice(*(self.level_starts.item(min(i, self.n_levels)) for i in (level, level + 1)))

    def find_ancestors(self, level: int) -> np.ndarray:
        """Return each cluster's ancestor at ``level``, or the cluster itself if it is no deeper."""
        ancestors = np.arange(len(self.parents), dtype=np.int32)
        for clusters in map(self.get_clusters, range(level + 1, self.n_levels)):
            ancestors[clusters] = ancestors.take(self.parents[clusters])
        return ancestors

    def find_labels(self, level: int) -> np.ndarray:
        """Return each vertex's cluster at ``level``, or its leaf if that is shallower."""
        return self.find_ancestors(level).take(self.leaves)

    def sum_subtrees(self, values: Any) -> np.ndarray:
        """Return, for each cluster, the sum of its own and its descendants' ``values``."""
        totals = np.array(values, np.float64)
        for clusters in map(self.get_clusters, range(self.n_levels - 1, 0, -1)):
            sums = np.bincount(self.parents[clusters], totals[clusters])
            totals[: len(sums)] += sums
        return totals


class TreeBuilder:
    """A tree that grows at its leaves. ``parents`` has an array for each addition."""

    def __init__(self, leaves: np.ndarray, parents: np.ndarray) -> None:
        self.leaves, self.parents, self.count = leaves.copy(), [parents], len(parents)

    def add_children(self, vertices: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Divide the leaves of ``vertices`` by compact ``labels``. Return a mask of the new labels.

        A leaf with a single label is unchanged.
        """
        parents = take_by_cluster(self.leaves[vertices], labels)
        is_new = np.bincount(parents)[parents] > 1
        if is_new.any():
            self.leaves[vertices] = np.where(is_new, self.count + is_new.cumsum() - 1, parents)[
                labels
            ]
            self.parents.append(parents[is_new])
            self.count += len(self.parents[-1])
        return is_new


def compact_labels(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the rank of each label among the distinct labels, and the distinct labels."""
    is_used = np.bincount(labels) > 0
    return (np.cumsum(is_used, dtype=np.int32) - 1).take(labels), np.flatnonzero(is_used)


def separate_unassigned(codes: np.ndarray) -> np.ndarray:
    """Return compact labels in which each code of -1 is a singleton."""
    labels, missing = codes.copy(), np.flatnonzero(codes < 0)
    labels[missing] = codes.max(initial=-1) + 1 + np.arange(len(missing))
    return compact_labels(labels)[0]


def group_members(labels: np.ndarray, is_selected: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the members of the selected clusters, sorted by cluster, and each one's offset."""
    members, starts = group_by_label(labels, len(is_selected))
    sizes = np.diff(starts)
    starts = np.cumsum(np.append([0], sizes[is_selected]), dtype=np.int32)
    return members[is_selected.repeat(sizes)], starts


def take_by_cluster(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return a value per cluster of the compact ``labels``, from ``values`` by member."""
    result = np.empty(labels.max(initial=-1) + 1, values.dtype)
    result[labels] = values
    return result
