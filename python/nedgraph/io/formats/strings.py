"""Arrow string arrays. These conversions avoid ``pyarrow.array``, which imports pandas."""

__lazy_modules__ = ["pyarrow", "pyarrow.compute"]  # Lines of integers need neither.

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nedgraph._utils.string_array import StringArray
from nedgraph.io.source import FileError, truncate_repr

NUMBER = r"[+-]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?|(?i:inf|infinity|nan))"
COMMA_HINT = "; write a point for a decimal comma, and no thousands separator"

type Strings = pa.Array  # Unlike a field's annotation, an alias does not trigger the import.
type LineLookup = Callable[[int], int | None]  # from a row index to its line number


def wrap_strings(offsets: np.ndarray, data: np.ndarray) -> pa.Array:
    """Return a string array that shares int32 ``offsets`` and UTF-8 ``data``."""
    return pa.StringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(data))


def make_strings(texts: Sequence[str]) -> pa.Array:
    """Convert Python strings to a string array."""
    return wrap_strings(*StringArray.from_strings(texts))


def to_arrow(numbers: np.ndarray) -> pa.Array:
    """Convert a NumPy array of numbers to Arrow."""
    buffers = [None, pa.py_buffer(np.ascontiguousarray(numbers))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(numbers.dtype), len(numbers), buffers)


def to_numpy(array: pa.Array) -> np.ndarray:
    """Convert numbers or booleans without nulls to a read-only NumPy array."""
    if array.type == pa.bool_():
        return to_numpy(array.cast("uint8")).view(bool)
    return np.from_dlpack(array)


def take_strings(strings: pa.Array, selection: np.ndarray) -> pa.Array:
    """Return the strings at an array of indices, or where a mask is true."""
    if selection.dtype == bool:
        return strings if selection.all() else take_strings(strings, np.flatnonzero(selection))
    return strings.take(to_arrow(selection))


def match_strings(strings: pa.Array, pattern: str) -> np.ndarray:
    """Return whether each whole string matches ``pattern``. RE2 takes linear time."""
    return to_numpy(pc.match_substring_regex(strings, f"^(?:{pattern})$"))


def find_first(mask: np.ndarray) -> int | None:
    """Return the index of the first true value, if any."""
    return int(mask.argmax()) if mask.any() else None


def parse_numbers(strings: pa.Array, get_line: LineLookup, role: str = "the weight") -> np.ndarray:
    """Parse the strings as float64. ``role`` describes a value in error messages."""
    try:
        return to_numpy(strings.cast("float64"))
    except pa.ArrowInvalid:
        row = find_first(~match_strings(strings, NUMBER)) or 0
    text = strings[row].as_py()
    problem = f"{truncate_repr(text)}, which is not a number" if text else "missing"
    raise FileError(f"{role} is {problem}{COMMA_HINT if ',' in text else ''}", get_line(row))


def parse_count(text: str, line: int | None, role: str) -> int:
    """Parse a non-negative integer. ``role`` describes it in error messages."""
    if not (text.isascii() and text.isdecimal() and len(text) < 100):
        raise FileError(f"{role} is {truncate_repr(text)}, not a non-negative integer", line)
    return int(text)
