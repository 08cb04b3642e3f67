"""The Omega index of two covers.

A vertex pair agrees if the same number of sets contains both vertices in each cover. The index is
the fraction of pairs that agree, adjusted for chance. Collins and Dent, "Omega: A general
formulation of the Rand index of cluster recovery suitable for non-disjoint solutions", 1988.
"""

from typing import Any

import numpy as np

from nedcore.runtime.pool import ThreadPool
from nedcore.scores.cover_pairs import count_pairs, group_vertices
from nedgraph.metrics.sets import Sets

MAX_STEPS = 10**10


class _PairCounter:
    """A pass over the pairs of vertex groups that have a set in common in one cover."""

    def __init__(self, group_ids: np.ndarray, cover: Any, other: Any) -> None:
        """``cover`` and ``other`` are vertex × set incidence matrices, constant in each group."""
        _, vertices, sizes = np.unique(group_ids, return_index=True, return_counts=True)
        # The kernel reads the earlier group's row of ``other``, so short rows come first.
        lengths = np.diff(other.indptr)[vertices]
        order = np.argsort(lengths, kind="stable")
        self._sizes = sizes[order]
        self._matrices = cover[vertices[order]], other[vertices[order]]
        by_set = self._matrices[0].tocsc()
        n_later = by_set.indptr[1:].repeat(np.diff(by_set.indptr)) - np.arange(1, by_set.nnz + 1)
        self.n_steps = (n_later * (1.0 + lengths[order][by_set.indices])).sum()

    def count_pairs(self) -> tuple[np.ndarray, int, int]:
        """Return the counts of the kernel ``count_pairs``."""
        cover, other = self._matrices
        return count_pairs(
            self._sizes,
            cover.indptr.astype(np.int64),
            cover.indices.astype(np.int32),
            other.indptr.astype(np.int64),
            other.indices.astype(np.int32),
            max(cover.shape[1], other.shape[1]),
            ThreadPool(),
        )


def compute_omega(first: Sets, second: Sets, n: int) -> float:
    """Return the Omega index of two covers of n vertices, in exact integers up to the division."""
    matrices = [cover.to_incidence(n).T.tocsr() for cover in (first, second)]
    ids = [group_vertices(cover.starts, cover.members, n) for cover in (first, second)]
    joint_ids = ids[0] * (len(second.members) + 1) + ids[1]
    # Only one cover needs the finer, joint groups. The index is symmetric, so choose by cost.
    plans = [
        (
            _PairCounter(joint_ids, matrices[i], matrices[j]),
            _PairCounter(ids[j], matrices[j], matrices[i][:, :0]),
        )
        for i, j in ((0, 1), (1, 0))
    ]
    costs = [joint.n_steps + marginal.n_steps for joint, marginal in plans]
    if min(costs) > MAX_STEPS:
        raise ValueError(
            f"omega would take about {min(costs):.0e} steps on these covers, and the limit is "
            f"{MAX_STEPS:.0e}; use onmi, or remove the largest sets"
        )
    joint, marginal = plans[np.argmin(costs)]
    histogram, n_joint, n_equal = joint.count_pairs()
    n_pairs = n * (n - 1) // 2
    counts, other_counts = (
        [n_pairs - int(values.sum()), *values[1:].tolist()]
        for values in (histogram, marginal.count_pairs()[0])
    )
    # The pairs without a common set in either cover follow by inclusion-exclusion.
    observed = n_equal + (counts[0] + other_counts[0] + n_joint - n_pairs)
    expected = sum(a * b for a, b in zip(counts, other_counts, strict=False))
    return 1.0 if observed == n_pairs else (observed * n_pairs - expected) / (n_pairs**2 - expected)
