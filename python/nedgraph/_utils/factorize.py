"""Encode columns of vertex names or cluster labels as indices into their sorted distinct values."""

from collections.abc import Collection
from typing import Any

import numpy as np

from nedcore.graph.numbering import rank_integers
from nedcore.graph.objects import convert_integers, encode_objects
from nedcore.text.dictionary import Vocabulary
from nedgraph._utils.checks import is_instance, is_masked
from nedgraph._utils.string_array import encode_text, sort_by_rank

type Factorization = tuple[list[np.ndarray], np.ndarray]

KERNEL_INTEGERS = (np.dtype(np.int64), np.dtype(np.int32))
_MIN_HASH_LENGTH = 50_000  # For shorter columns, importing Arrow costs more than hashing saves.


def as_contiguous(array: np.ndarray, dtype: Any = None) -> np.ndarray:
    """Return a contiguous, aligned array, copying only if necessary."""
    array = np.ascontiguousarray(array, dtype)
    return array if array.flags.aligned else array.copy()


def factorize(*columns: Any) -> Factorization:
    """Return an int32 code array per column, and the sorted distinct values that the codes index.

    A missing value (None, NaN, NA, masked) has code -1. The values are int64 if all are integers,
    and objects otherwise.
    """
    normalized = list(map(_normalize_column, columns))
    if all(map(_is_kernel_integers, normalized)):
        result = rank_integers(list(map(as_contiguous, normalized)))
        if result is not None:
            return result
    return _rank_text(normalized) or _merge_encodings(
        [_encode_column(column) for column in normalized]
    )


def to_value_array(items: Collection[Any]) -> np.ndarray:
    """Return a new one-dimensional array of ``items``: int64 if all are integers, else objects."""
    if hasattr(items, "dtype") or is_instance(items, "pyarrow", "Array", "ChunkedArray"):
        array = np.asarray(items)
        if array.ndim == 1 and array.dtype.kind in "iu" and np.can_cast(array.dtype, np.int64):
            return array.astype(np.int64)
        if array.ndim != 1:
            raise ValueError(f"expected a one-dimensional array, not one of shape {array.shape}")
        if array.dtype == object and len(array) and type(array[0]) is str:
            return array.copy()
        items = list(items) if array.dtype.kind in "mM" else array.tolist()
    values = list(items)
    if values and isinstance(values[0], np.generic):
        values = [
            value.item() if isinstance(value, np.number | np.str_) else value for value in values
        ]
    integers = convert_integers(values)
    return np.fromiter(values, object, len(values)) if integers is None else integers


def _is_kernel_integers(column: Any) -> bool:
    return type(column) is np.ndarray and column.dtype in KERNEL_INTEGERS


def _normalize_column(column: Any) -> Any:
    """Convert ``column`` losslessly to a NumPy array, list, Arrow array or pandas array."""
    if type(column) is not np.ndarray:
        if isinstance(column, str | bytes | set | frozenset) or not hasattr(column, "__iter__"):
            raise TypeError(f"expected an array or a list, not {type(column).__name__}")
        if isinstance(column, list | tuple | range):
            values = column if type(column) is list else list(column)
            integers = convert_integers(values)
            return values if integers is None else integers
        if is_instance(column, "pyarrow", "Array", "ChunkedArray"):
            if column.null_count == len(column):
                return [None] * len(column)
            if not str(column.type).startswith(("int", "uint")) or column.null_count:
                return column
        elif is_instance(column, "pandas", "Series", "Index") and not isinstance(
            column.dtype, np.dtype
        ):
            return _normalize_column(column.array)
        elif hasattr(column, "factorize") and not hasattr(column, "name"):
            is_arrow = is_instance(column, "pandas.arrays", "ArrowExtensionArray")
            return _normalize_column(column.__arrow_array__()) if is_arrow else column
        elif is_masked(column):
            return column.tolist()
        elif not hasattr(column, "__array__"):
            return _normalize_column(list(column))
        column = np.asarray(column)
    if column.ndim != 1:
        raise ValueError(f"expected a one-dimensional array, not one of shape {column.shape}")
    if column.dtype.kind in "iu" and column.dtype not in KERNEL_INTEGERS:
        return column.astype(np.int64) if int(column.max(initial=0)) < 2**63 else column
    return column


def _rank_text(columns: list[Any]) -> Factorization | None:
    """Return the result of ``factorize`` if all values are strings, else None."""
    vocabulary, code_arrays = Vocabulary(), []
    for column in columns:
        if (codes := encode_text(column, vocabulary)) is None:
            return None
        code_arrays.append(codes)
    if not vocabulary.count:
        return None
    ranks = vocabulary.compute_ranks()
    return [ranks[codes] for codes in code_arrays], sort_by_rank(vocabulary.get_strings(), ranks)


def _encode_column(column: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return codes and unsorted values. A missing value has code -1 or is among the values."""
    if isinstance(column, np.ndarray):
        if (
            column.dtype.kind in "iuf"
            and column.dtype.itemsize == 8
            and len(column) > _MIN_HASH_LENGTH
        ):
            import pyarrow as pa

            return _encode_column(
                pa.array(column.astype(column.dtype.newbyteorder("="), copy=False))
            )
        if column.dtype.kind in "biufmM":
            values, codes = np.unique(column, return_inverse=True)
            return codes, to_value_array(values)
        column = column.tolist()
    if isinstance(column, list):
        code_by_value: dict[Any, int] = {}
        return encode_objects(column, code_by_value), to_value_array(code_by_value)
    if hasattr(column, "categories"):
        return _drop_unused(column.codes, to_value_array(column.categories))
    if hasattr(column, "factorize"):
        codes, values = column.factorize()
        return codes, to_value_array(values.tolist())
    if str(column.type) == "string_view":
        column = column.cast("large_string")
    was_encoded = hasattr(column.type, "index_type")
    encoded = column if was_encoded else column.dictionary_encode()
    if hasattr(encoded, "combine_chunks"):
        encoded = encoded.combine_chunks()
    codes = encoded.indices.cast("int32").fill_null(-1).to_numpy()
    values = to_value_array(encoded.dictionary)
    return _drop_unused(codes, values) if was_encoded else (codes, values)


def _drop_unused(codes: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if len(codes) and not -1 <= codes.min() <= codes.max() < len(values):
        raise ValueError("the categorical column is corrupt: a code is out of range")
    (ranks,), used = factorize(codes)
    if len(used) and used[0] < 0:
        return ranks - 1, values[used[1:]]
    return ranks, values[used]


def _merge_encodings(encodings: list[tuple[np.ndarray, np.ndarray]]) -> Factorization:
    """Merge per-column (codes, values) pairs into codes over one sorted array of values."""
    if all(values.dtype == np.int64 for _, values in encodings):
        distinct, ranks = np.unique(np.concatenate([v for _, v in encodings]), return_inverse=True)
        tables = np.split(
            ranks, np.cumsum([len(values) for _, values in encodings[:-1]], dtype=int)
        )
    elif texts := _rank_text([values for _, values in encodings]):
        tables, distinct = texts
    else:
        code_by_value: dict[Any, int] = {}
        tables = [encode_objects(values.tolist(), code_by_value) for _, values in encodings]
        sorted_values = _sort_values(
            [value for value in code_by_value if type(value) is str or not is_missing(value)]
        )
        ranks = np.full(len(code_by_value), -1)
        ranks[encode_objects(sorted_values, code_by_value)] = np.arange(len(sorted_values))
        distinct, tables = to_value_array(sorted_values), [ranks[table] for table in tables]
    code_arrays = [
        np.append(table, [-1]).astype(np.int32)[codes]
        for table, (codes, _) in zip(tables, encodings, strict=True)
    ]
    return code_arrays, distinct


def is_missing(value: Any) -> bool:
    """Return whether ``value`` is None, NaN, NaT or pandas' NA."""
    return value is None or type(value).__name__ == "NAType" or bool(value != value)


def _sort_values(values: list[Any]) -> list[Any]:
    """Return the sorted values. Without a total order, sort by type name and then by repr."""
    if not any(isinstance(value, frozenset) for value in values[:1]):
        try:
            return sorted(values)
        except TypeError:
            pass
    return sorted(values, key=lambda value: (type(value).__name__, repr(value)))
