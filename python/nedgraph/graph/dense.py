"""Dense matrices, read in chunks that fit the cache."""

from collections.abc import Callable
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

_TILE_SIZE = 192  # rows and columns
_CHUNK_ENTRIES = 1 << 16
_MIN_DENSITY = 0.05  # the fraction of nonzero entries from which tiles are faster
_NOISE = 1e-15  # as a fraction of the maximum magnitude
_MIN_TOLERANCE = 2e-6  # float64 matrices are often computed in single precision


def compress_rows(
    array: np.ndarray, predicate: Callable[[np.ndarray], np.ndarray], skip_diagonal: bool = False
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the indptr, indices and float64 values of the entries that satisfy ``predicate``."""
    n, width = array.shape
    height = min(_CHUNK_ENTRIES // (width + 1) + 1, n + 1)
    chunks, selections = [], []
    for first in range(0, n, height):
        chunks.append(array[first : first + height])
        mask = predicate(chunks[-1])
        if skip_diagonal:
            np.fill_diagonal(mask[:, first:], False)
        selections.append(np.flatnonzero(mask).astype(np.int32))
    count = sum(map(len, selections))
    indptr, indices, values = np.zeros(n + 1, np.int64), np.empty(count, np.int32), np.empty(count)
    columns = np.tile(np.arange(width, dtype=np.int32), height)
    row_stops, row, start = width * np.arange(1, height + 1), 1, 0
    for chunk, offsets in zip(chunks, selections, strict=True):
        end = start + len(offsets)
        indices[start:end], values[start:end] = columns.take(offsets), chunk.take(offsets)
        indptr[row : row + len(chunk)] = start + offsets.searchsorted(row_stops[: len(chunk)])
        row, start = row + len(chunk), end
    return indptr, indices, values


def has_correlation_diagonal(array: np.ndarray, signed: bool) -> bool:
    """Return whether the diagonal of a float matrix within ±1 is an artifact instead of loops.

    It is if the matrix is ``signed`` and the diagonal is 1, or if the diagonal is the rounding
    error that remains after subtracting the identity from such a matrix.
    """
    if array.dtype.kind != "f" or len(array) < 2 or not array.diagonal().any():
        return False
    diagonal = array.diagonal().astype(np.float64)
    is_unit = signed and abs(diagonal - 1).max() <= _MIN_TOLERANCE
    residue = abs(diagonal).max()
    if not is_unit and not (residue <= _MIN_TOLERANCE and (diagonal + 1 - 1 == diagonal).all()):
        return False
    magnitude = max(float(array.max()), -float(array.min()))
    return bool(magnitude <= 1 + _MIN_TOLERANCE and (is_unit or residue < 1e-4 * magnitude))


def average_matrices(
    matrix: Any, transpose: Any, dtype: np.dtype, max_magnitude: float
) -> tuple[Any, Any]:
    """Return the mean of two sparse or dense matrices, and the index of their worst mismatch.

    The index is None if they differ only by the rounding error of ``dtype``.
    """
    mean = matrix / 2 + transpose / 2
    relative = max(16 * float(np.finfo(dtype).eps), _MIN_TOLERANCE) if dtype.kind == "f" else 0.0
    excess = abs(matrix - transpose) - relative * abs(mean)
    if excess.max() <= (_NOISE * max_magnitude if relative else 0):
        return mean, None
    return mean, divmod(int(excess.argmax()), excess.shape[1])


def round_to_symmetric(array: np.ndarray) -> np.ndarray:
    """Return the mean of A and Aᵀ if they differ only by rounding, and otherwise A.

    A matrix below ``_MIN_DENSITY`` is returned unchanged, as its sparse form is faster to check.
    """
    sample = array[::_TILE_SIZE]
    if np.count_nonzero(sample) < _MIN_DENSITY * sample.size:
        return array
    result, max_magnitude = array, 0.0
    spans = [slice(first, first + _TILE_SIZE) for first in range(0, len(array), _TILE_SIZE)]
    for rows, columns in combinations_with_replacement(spans, 2):
        tile, transpose = array[rows, columns], array[columns, rows].T
        if (tile == transpose).all():
            continue
        max_magnitude = max_magnitude or float(np.maximum(array.max(), -float(array.min())))
        if not np.isfinite(max_magnitude):
            return array
        tile, transpose = (np.ascontiguousarray(x, np.float64) for x in (tile, transpose))
        with np.errstate(over="ignore"):
            mean, mismatch = average_matrices(tile, transpose, array.dtype, max_magnitude)
        if mismatch:
            return array
        if result is array:
            result = array.astype(np.float64)
        result[rows, columns], result[columns, rows] = mean, mean.T
    return result
