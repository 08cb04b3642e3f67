"""The contingency table of two partitions, and the agreement scores computed from it."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from nedcore.runtime.pool import ThreadPool
from nedcore.scores.contingency import compute_expected_c_log_c, cross_tabulate, sum_groups
from nedcore.scores.matching import find_max_matching
from nedgraph._utils.factorize import as_contiguous
from nedgraph.partition import Partition


class Sizes(NamedTuple):
    """The distinct group sizes and their frequencies. n items have at most √(2n) sizes."""

    values: np.ndarray
    frequencies: np.ndarray

    @classmethod
    def from_sizes(cls, sizes: np.ndarray) -> Sizes:
        """Count the groups of each size."""
        return cls(*np.unique(sizes.astype(np.int64), return_counts=True))


class Contingency:
    """The nonzero cells of the table, by row. Rows are the first partition's clusters."""

    def __init__(self, first: Partition, second: Partition) -> None:
        self.n = len(first.codes)
        rows, columns = (as_contiguous(side.codes) for side in (first, second))
        self.starts, self.columns, self.counts, self.row_sizes, self.column_sizes = cross_tabulate(
            rows, len(first.clusters), columns, len(second.clusters), ThreadPool()
        )

    @cached_property
    def _sums(self) -> list[dict[str, Any]]:
        """The sums over the rows, the columns and the cells."""
        groups = self.row_sizes, self.column_sizes, self.counts
        return [sum_groups(sizes, self.n) for sizes in groups]

    @cached_property
    def rows(self) -> np.ndarray:
        """The row of each cell."""
        return np.arange(len(self.row_sizes), dtype=np.int32).repeat(np.diff(self.starts))

    @cached_property
    def matched(self) -> np.ndarray:
        """The mask of the cells in a maximum-weight one-to-one matching."""
        width = len(self.column_sizes)
        matches = find_max_matching(self.starts, self.columns, self.counts, width, ThreadPool())
        return matches[self.rows] == self.columns

    @property
    def is_identical(self) -> bool:
        """Whether the partitions differ in their labels only."""
        return len(self.counts) == len(self.row_sizes) == len(self.column_sizes)

    def compute_nmi(self) -> float:
        """Return 2 I(X; Y) / (H(X) + H(Y))."""
        if self.is_identical:
            return 1.0
        first, second, joint = (sums["entropy"] for sums in self._sums)
        return max(2 * (first + second - joint) / (first + second), 0.0)

    def compute_vi(self) -> float:
        """Return 2 H(X, Y) − H(X) − H(Y)."""
        if self.is_identical:
            return 0.0
        first, second, joint = (sums["entropy"] for sums in self._sums)
        return (joint - first) + (joint - second)

    def compute_ami(self) -> float:
        """Return (I − E[I]) / (mean entropy − E[I]), omitting the terms that cancel."""
        if self.is_identical:
            return 1.0
        if min(len(self.row_sizes), len(self.column_sizes)) == 1:
            return 0.0
        first, second, cells = (sums["c_log_c"] for sums in self._sums)
        marginals = *Sizes.from_sizes(self.row_sizes), *Sizes.from_sizes(self.column_sizes)
        expected = compute_expected_c_log_c(*marginals, self.n, ThreadPool())
        return (cells - expected) / ((first + second) / 2 - expected)

    def compute_ari(self) -> float:
        """Return the adjusted Rand index, in exact integers up to the division."""
        if self.is_identical:
            return 1.0
        first, second, joint = (sums["pairs"] for sums in self._sums)
        n_pairs = self.n * (self.n - 1) // 2
        product = 2 * first * second
        return (2 * joint * n_pairs - product) / ((first + second) * n_pairs - product)

    def compute_split_join(self) -> int:
        """Return 2n minus the maximum of each row and of each column."""
        column_maxima = np.zeros_like(self.column_sizes)
        np.maximum.at(column_maxima, self.columns, self.counts)
        row_maxima = np.maximum.reduceat(self.counts, self.starts[:-1])
        return 2 * self.n - int(row_maxima.sum()) - int(column_maxima.sum())

    def compute_accuracy(self) -> float:
        """Return the fraction of the vertices in matched cells."""
        return 1.0 if self.is_identical else int(self.counts[self.matched].sum()) / self.n
