"""Normalized mutual information of covers, with each set as a binary random variable."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from nedgraph.metrics.sets import Sets

MAX_PAIRS = 10**9
_BATCH_PAIRS = 1 << 18
_HUB_PAIRS = 16  # A vertex is a hub if its set pairs exceed this multiple of its memberships.


class _Pairs(NamedTuple):
    """A batch of set pairs, one set from each cover, with their intersection sizes."""

    first: np.ndarray
    second: np.ndarray
    intersections: np.ndarray


class CoverInformation:
    """Each set's entropy, and its minimum conditional entropy given a set of the other cover."""

    def __init__(self, first: Sets, second: Sets, n: int) -> None:
        fractions = np.arange(1, n + 1) / n
        self._entropy_terms, self._n = np.append([0.0], -fractions * np.log(fractions)), n
        self._sizes = sizes = first.sizes, second.sizes
        self.entropy = [self._entropy_terms[size] + self._entropy_terms[n - size] for size in sizes]
        rows, columns = first.to_incidence(n), second.to_incidence(n)
        counts = [np.bincount(sets.members, minlength=n) for sets in (first, second)]
        is_hub = counts[0] * counts[1] > _HUB_PAIRS * (counts[0] + counts[1])
        conditional, has_equal = self._match_sets(_generate_candidates(rows, columns, is_hub))
        if is_hub.any():
            # Sets with equal size and hubs match identically through hubs: test one of each kind.
            # A larger intersection only improves a match of small sets, so this is an upper bound.
            hub_matrices = rows[:, is_hub], columns[:, is_hub]
            representatives = list(map(_find_representatives, hub_matrices, sizes, strict=True))
            selected = [
                np.unique(indices[4 * size <= n])
                for indices, size in zip(representatives, sizes, strict=True)
            ]
            hub_conditional, hub_has_equal = self._match_sets(
                _generate_intersections(*hub_matrices, *selected)
            )
            for side, indices in enumerate(representatives):
                conditional[side] = np.minimum(conditional[side], hub_conditional[side][indices])
                has_equal[side] |= hub_has_equal[side][indices]
        self.conditional, self.is_identical = conditional, all(mask.all() for mask in has_equal)

    def _match_sets(self, batches: Iterator[_Pairs]) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """Return each set's minimum conditional entropy, and whether an equal set exists."""
        h, n, entropy = self._entropy_terms, self._n, self.entropy
        conditional = [values.copy() for values in entropy]
        has_equal = [np.zeros(len(values), bool) for values in entropy]
        for i, j, common in batches:
            x, y = self._sizes[0][i], self._sizes[1][j]
            agree, differ = h[common] + h[n - x - y + common], h[x - common] + h[y - common]
            # Exclude a set that is closer to the other's complement, although it is informative.
            joint = np.where(agree > differ, agree + differ, np.inf)
            np.minimum.at(conditional[0], i, np.maximum(joint - entropy[1][j], 0))
            np.minimum.at(conditional[1], j, np.maximum(joint - entropy[0][i], 0))
            equal = (x == common) & (y == common)
            has_equal[0][i[equal]] = has_equal[1][j[equal]] = True
        return conditional, has_equal

    def compute_mcdaid(self) -> float:
        """Return the mutual information divided by the larger of the covers' entropies."""
        first, second = (float(entropy.sum()) for entropy in self.entropy)
        if not (first or second):
            return float(self.is_identical)
        first_residual, second_residual = (float(values.sum()) for values in self.conditional)
        return ((first - first_residual) + (second - second_residual)) / 2 / max(first, second)

    def compute_lfk(self) -> float:
        """Return 1 minus the mean of H(X | other cover) / H(X), which is 1 where H(X) is 0."""
        if self.is_identical or not all(map(len, self.entropy)):
            return float(self.is_identical)
        first, second = (
            np.divide(conditional, entropy, out=np.ones(len(conditional)), where=entropy > 0).mean()
            for conditional, entropy in zip(self.conditional, self.entropy, strict=True)
        )
        return float(1 - (first + second) / 2)


def _generate_candidates(rows: Any, columns: Any, is_hub: np.ndarray) -> Iterator[_Pairs]:
    """Yield every pair that can match, except small sets that intersect only in hubs.

    Disjoint sets can match only if their union has over half of the vertices, so only sets with
    over a quarter of the vertices are paired with all other sets.
    """
    is_large = [4 * np.diff(sets.indptr) > len(is_hub) for sets in (rows, columns)]
    for side, (matrix, others) in enumerate([(rows, columns), (columns, rows)]):
        _check_pair_count(np.count_nonzero(is_large[side]) * others.shape[0])
        for index in np.flatnonzero(is_large[side]):
            intersections = others @ matrix[[index]].toarray().ravel()
            pair = np.full(len(intersections), index), np.arange(len(intersections))
            yield _Pairs(pair[side], pair[1 - side], intersections)
    small = [np.flatnonzero(~values) for values in is_large]
    if not is_hub.any():
        yield from _generate_intersections(rows, columns, *small)
        return
    row_hubs, column_hubs = rows[:, is_hub], columns[:, is_hub]
    cost = 1 + max(np.diff(hubs.indptr).max() for hubs in (row_hubs, column_hubs))
    rows, columns = rows[:, ~is_hub], columns[:, ~is_hub]
    for i, j, intersections in _generate_intersections(rows, columns, *small):
        for chunk in np.array_split(np.arange(len(i)), 1 + cost * len(i) // _BATCH_PAIRS):
            intersections[chunk] += row_hubs[i[chunk]].multiply(column_hubs[j[chunk]]).sum(axis=1)
        yield _Pairs(i, j, intersections)


def _generate_intersections(
    rows: Any, columns: Any, first: np.ndarray, second: np.ndarray
) -> Iterator[_Pairs]:
    """Yield batches of intersecting pairs among the rows ``first`` and ``second``."""
    rows, columns = rows[first], columns[second].T.tocsr()
    work = np.cumsum(np.minimum(rows @ np.diff(columns.indptr).astype(np.int64), len(second)))
    _check_pair_count(work.max(initial=0))
    ends = np.flatnonzero(np.diff(work // _BATCH_PAIRS, append=np.inf)) + 1
    for start, end in zip(np.append([0], ends), ends, strict=False):
        cells = (rows[start:end] @ columns).tocoo()
        yield _Pairs(first[start + cells.row], second[cells.col], cells.data)


def _check_pair_count(count: float) -> None:
    if count > MAX_PAIRS:
        raise ValueError(
            f"about {count:.0e} pairs of sets overlap; the limit for onmi is {MAX_PAIRS:.0e}"
        )


def _find_representatives(hubs: Any, sizes: np.ndarray) -> np.ndarray:
    """Return for each set the index of the first set with the same size and hubs."""
    seen: dict[tuple[int, bytes], int] = {}
    hubs.sort_indices()
    keys = zip(sizes.tolist(), np.split(hubs.indices, hubs.indptr[1:-1]), strict=True)
    return np.array([seen.setdefault((k, row.tobytes()), i) for i, (k, row) in enumerate(keys)])
