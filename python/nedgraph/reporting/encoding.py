"""Encode data for the page's scripts, as JSON or as compressed JSON within a size limit."""

import base64
import json
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np

_MAX_SAFE_INTEGER = 2**53
_SIGNIFICANT_DIGITS = 6
_SHRINK_FACTOR = 0.97


def encode_json(data: Any) -> str:
    """Return JSON that is safe inside a script element."""
    from jinja2.utils import htmlsafe_json_dumps

    text = htmlsafe_json_dumps(data, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    return text.encode(errors="backslashreplace").decode()  # UTF-8 has no lone surrogates.


def compress_json(data: Any) -> str:
    """Return zlib-compressed JSON in Base64."""
    text = json.dumps(data, separators=(",", ":"), allow_nan=False)
    return base64.b64encode(zlib.compress(text.encode(), 1)).decode()


def encode_within(encode: Callable[[int], str], count: int, max_bytes: int) -> tuple[str, int]:
    """Reduce ``count`` until ``encode(count)`` fits in ``max_bytes``, and return both."""
    while len(encoded := encode(count)) > max_bytes and count:
        count = int(_SHRINK_FACTOR * count * max_bytes / len(encoded))
    return encoded, count


def encode_deltas(values: np.ndarray) -> list[int]:
    """Return the differences of consecutive integers, which compress better if they are sorted."""
    return np.diff(values, prepend=0).tolist()


def as_json_values(values: np.ndarray) -> list[Any]:
    """Convert names or labels to JSON strings, except integers that are exact in JavaScript."""
    items = values.tolist()
    if values.dtype.kind == "i" and np.abs(values).max(initial=0) < _MAX_SAFE_INTEGER:
        return items
    return [x if type(x) is int and abs(x) < _MAX_SAFE_INTEGER else str(x) for x in items]


def round_significant(values: np.ndarray) -> np.ndarray:
    """Round the decimals beyond 6 significant digits, to shorten the JSON."""
    exponents = np.floor(np.log10(np.abs(values) + (values == 0)))
    scales = 10 ** np.clip(_SIGNIFICANT_DIGITS - 1 - exponents, 0, 300)
    return np.round(values * scales) / scales
