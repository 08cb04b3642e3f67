"""Conversion of Python and Arrow strings to the layout that the kernels read."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from nedcore.graph.objects import encode_utf8_column
from nedcore.text.dictionary import Vocabulary
from nedgraph._utils.checks import is_instance

_BATCH_ROWS = 1 << 13  # A batch stays in the CPU cache until it is hashed.
_SIZE_LIMIT_MESSAGE = "the total size of the names exceeds the limit of 2 GiB"


class StringArray(NamedTuple):
    """A column of text in Arrow's layout: field i is ``data[offsets[i]:offsets[i + 1]]``."""

    offsets: np.ndarray
    data: np.ndarray

    @classmethod
    def from_strings(cls, fields: Sequence[str]) -> StringArray:
        """Encode Python strings as UTF-8."""
        column = encode_utf8_column(list(fields))
        # The round trip converts str subclasses, and raises on an unencodable character.
        column = column or encode_utf8_column([field.encode().decode() for field in fields])
        if column is None:
            raise ValueError(_SIZE_LIMIT_MESSAGE)
        return cls(*column)

    @classmethod
    def from_arrow(cls, array: Any) -> StringArray:
        """Return a view of an Arrow string array. Arrow's ``to_numpy`` would import pandas."""
        _, buffer, data = array.buffers()
        width = 8 if str(array.type) == "large_string" else 4
        offsets = np.frombuffer(buffer, f"i{width}", len(array) + 1, width * array.offset)
        start, offsets = offsets[0], offsets - offsets[0]
        if offsets[-1] >= 2**31:
            raise ValueError(_SIZE_LIMIT_MESSAGE)
        return cls(offsets.astype(np.int32), np.frombuffer(data or b"", np.uint8)[start:])


def encode_text(column: Any, vocabulary: Vocabulary) -> np.ndarray | None:
    """Return the int32 codes of Python or Arrow strings; None if any item is null or not a str."""
    is_arrow = is_instance(column, "pyarrow", "Array", "ChunkedArray")
    if is_arrow:
        if str(column.type) == "string_view":
            column = column.cast("large_string")
        if str(column.type) not in ("string", "large_string") or column.null_count:
            return None
    elif not (type(column) is list or (type(column) is np.ndarray and column.dtype.kind in "OUT")):
        return None
    codes, offset = np.empty(len(column), np.int32), 0
    for chunk in getattr(column, "chunks", [column]):
        for start in range(0, len(chunk), _BATCH_ROWS):
            batch = chunk[start : start + _BATCH_ROWS]
            batch = batch.tolist() if type(batch) is np.ndarray else batch
            texts = StringArray.from_arrow(batch) if is_arrow else encode_utf8_column(batch)
            if texts is None:
                return None
            codes[offset : offset + len(batch)] = vocabulary.encode(*texts)
            offset += len(batch)
    return codes


def sort_by_rank(texts: list[str], ranks: np.ndarray) -> np.ndarray:
    """Return an object array with ``texts[i]`` at index ``ranks[i]``."""
    values = np.empty(len(texts), object)
    values[ranks] = np.fromiter(texts, object, len(texts))
    return values
