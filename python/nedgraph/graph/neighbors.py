"""Exact searches for nearest neighbors, and for pairs with a high dot product."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from nedgraph._utils.checks import check_memory

type Pairs = tuple[np.ndarray, np.ndarray, np.ndarray]
"""The int32 sources and targets of some pairs of rows, and their float64 dot products."""

_CHUNK_ENTRIES = 1 << 18
_MIN_CHUNK_ROWS = 32
_MAX_TREE_DIMENSIONS = 6  # Above this, a k-d tree is slower than matrix products.
_BYTES_PER_PAIR = 80  # at the peak, while a graph is assembled


def suits_kd_tree(points: np.ndarray) -> bool:
    """Return whether an exact search of all ``points`` takes about linear time."""
    return points.shape[1] <= _MAX_TREE_DIMENSIONS


def find_neighbors(
    points: np.ndarray, count: int, queries: np.ndarray | None = None, workers: int = 1
) -> np.ndarray:
    """Return the ``count`` other rows nearest to each row in ``queries``, nearest first.

    ``queries`` has row indices, by default all. The points should be centered, for precision.
    """
    if queries is None:
        queries = np.arange(len(points))
        if suits_kd_tree(points):
            from scipy.spatial import KDTree

            candidates = KDTree(points).query(points, count + 1, workers=workers)[1]
            is_self = candidates == queries[:, None]
            is_self[:, -1] |= ~is_self.any(axis=1)  # Duplicates of the query may have displaced it.
            return candidates[~is_self].reshape(-1, count).astype(np.int32)
    point_count, dimension_count = points.shape
    group_size = max(math.isqrt(point_count // count) // 2, 1)
    # With these rows, [−q, 1] · [p, |p|² / 2] increases with the distance of p from q.
    extended = np.zeros(
        (point_count + -point_count % group_size, dimension_count + 1), points.dtype
    )
    extended[:point_count, :-1] = points
    extended[:point_count, -1] = np.einsum("ij,ij->i", points, points) / 2
    neighbors = np.empty((len(queries), count), np.int32)
    height = max(_CHUNK_ENTRIES // point_count, _MIN_CHUNK_ROWS)
    buffer = np.empty((min(height, len(queries)), len(extended)), points.dtype)
    for start in range(0, len(queries), height):
        rows = queries[start : start + height]
        factors = -extended[rows]
        factors[:, -1] = 1
        scores = np.matmul(factors, extended.T, out=buffer[: len(rows)])
        scores[:, point_count:] = scores[np.arange(len(rows)), rows] = np.inf
        neighbors[start : start + height] = _select_lowest(scores, count, group_size)
    return neighbors


def _select_lowest(scores: np.ndarray, count: int, group_size: int) -> np.ndarray:
    """Return the columns of the ``count`` lowest scores of each row, in increasing order.

    They lie in the ``count`` groups of columns with the lowest minima, which are cheaper to find.
    """
    height, group_count = len(scores), scores.shape[1] // group_size
    minima = scores.reshape(height, group_size, group_count).min(axis=1)
    groups = np.argpartition(minima, count - 1)[:, :count]
    columns = (groups[:, None] + group_count * np.arange(group_size)[:, None]).reshape(height, -1)
    order = np.argsort(scores.take(columns + scores.shape[1] * np.arange(height)[:, None]))
    return np.take_along_axis(columns, order[:, :count], 1)


def find_pairs(rows: np.ndarray, predicate: Callable[[np.ndarray], np.ndarray]) -> Iterator[Pairs]:
    """Yield, in chunks, the pairs i < j whose dot product satisfies ``predicate``."""
    height = max(_CHUNK_ENTRIES // (len(rows) + 1), _MIN_CHUNK_ROWS)
    for start in range(0, len(rows), height):
        products = rows[start : start + height] @ rows[start:].T
        mask = predicate(products)
        mask[:, :height] = np.triu(mask[:, :height], 1)
        entries = np.flatnonzero(mask)
        sources, targets = np.divmod(entries, products.shape[1])
        yield (
            (sources + start).astype(np.int32),
            (targets + start).astype(np.int32),
            products.take(entries),
        )


def concatenate_pairs(chunks: Iterator[Pairs], description: str) -> Pairs:
    """Concatenate chunks. Raise MemoryError as soon as their graph would exceed the memory."""
    collected, count = [(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0))], 0
    for chunk in chunks:
        collected.append(chunk)
        count += len(chunk[0])
        check_memory(count * _BYTES_PER_PAIR, f"at {description}, a part of the graph")
    sources, targets, products = map(np.concatenate, zip(*collected, strict=True))
    return sources, targets, products.clip(-1, 1, out=products)
