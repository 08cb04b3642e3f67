"""Decide the weight of a vertex pair that an undirected edge list has in both directions.

Equal weights in both directions describe one edge, as in a symmetric export. Different weights
describe two arcs, which add up. Pairs with only one direction do not influence the decision, and
loops always add up. A list with both kinds of pairs causes an error or a warning.
"""

from typing import NamedTuple

import numpy as np

from nedgraph._utils.errors import Option, OptionError
from nedgraph._utils.node_index import NodeIndex
from nedgraph._utils.warn import warn_caller

_RELATIVE_TOLERANCE = 2e-6
# Arc weights can be equal by coincidence. Below these thresholds, a list with both equal and
# unequal pairs is an error, so that one additional row cannot switch the interpretation.
_MIN_UNEQUAL_COUNT = 3
_MIN_UNEQUAL_FRACTION = 0.1


class ReciprocalPairs(NamedTuple):
    """The numbers of pairs whose two directions have equal and unequal total weights."""

    equal_count: int = 0
    unequal_count: int = 0
    first_unequal: tuple[int, int, float, float] | None = None  # vertices, then both weights

    def should_count_once(self, names: NodeIndex) -> bool:
        """Return whether reciprocal rows describe one edge. Raise if that is ambiguous."""
        if not self.equal_count or self.first_unequal is None:
            return bool(self.equal_count)
        pair_count = self.equal_count + self.unequal_count
        if self.unequal_count >= max(_MIN_UNEQUAL_COUNT, _MIN_UNEQUAL_FRACTION * pair_count):
            warn_caller(
                f"{self.unequal_count:,} pairs have a different weight in each direction, so all "
                f"rows are arcs and add up, also those of the {self.equal_count:,} with equal "
                'weights. Pass repeats="count" to confirm this, or directed=True'
            )
            return False
        source, target, forward, backward = self.first_unequal
        raise OptionError(
            f"the list has edges in both directions with equal weight, but from {names[source]!r} "
            f"to {names[target]!r} it has {forward:g}, and back {backward:g}. Correct it, or pass ",
            Option("directed", True),
            " for arcs, or ",
            Option("repeats", "count"),
            " to add up all rows",
        )


def find_reciprocal_pairs(
    sources: np.ndarray, targets: np.ndarray, weights: np.ndarray
) -> tuple[ReciprocalPairs, np.ndarray]:
    """Compare the directions of each pair. Also return the row indices of the equal pairs."""
    low = np.minimum(sources, targets)
    keys = low.astype(np.int64) << 31  # bit fields: lower vertex, higher vertex, direction
    keys |= np.maximum(sources, targets)
    keys <<= 1
    keys |= sources > targets
    sorted_keys = keys[weights != 0]
    sorted_keys.sort()
    pair_keys = sorted_keys[:-1][sorted_keys[:-1] ^ sorted_keys[1:] == 1] >> 1
    if not len(pair_keys):
        return ReciprocalPairs(), np.empty(0, np.intp)
    is_candidate = np.zeros(low.max() + 1, bool)
    is_candidate[pair_keys >> 31] = True
    rows = np.flatnonzero(is_candidate[low])
    pairs = np.searchsorted(pair_keys[:-1], keys[rows] >> 1)
    is_match = pair_keys[pairs] == keys[rows] >> 1
    rows, pairs = rows[is_match], pairs[is_match]
    forward, backward = np.bincount(2 * pairs + (keys[rows] & 1), weights[rows]).reshape(-1, 2).T
    is_equal = np.isclose(forward, backward, _RELATIVE_TOLERANCE, 0)
    equal_count, index = int(is_equal.sum()), is_equal.argmin()
    example = (*divmod(int(pair_keys[index]), 1 << 31), forward[index], backward[index])
    unequal_count = len(is_equal) - equal_count
    counts = ReciprocalPairs(equal_count, unequal_count, example if unequal_count else None)
    return counts, rows[is_equal[pairs]]


def halve_reciprocal_weights(weights: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return ``weights`` with ``rows`` halved."""
    weights = weights.copy()
    weights[rows] /= 2
    return weights


def warn_about_repeated_loops(sources: np.ndarray, targets: np.ndarray, names: NodeIndex) -> None:
    """Warn that a loop adds up, although its second row may be the reverse of the first."""
    vertices, counts = np.unique(sources[sources == targets], return_counts=True)
    for vertex in vertices[counts > 1][:1]:
        warn_caller(
            f"edges that are listed in both directions count once, but the rows of the loop at "
            f"{names[vertex]!r} add up. Remove any that only reverse another row"
        )
