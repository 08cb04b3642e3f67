"""Classify text fields as numbers or missing-value markers."""

import re
from collections.abc import Iterable, Sequence

MISSING_MARKERS = frozenset(
    ["", "na", "n/a", "#n/a", "nan", "null", "none", "<na>", "\\n", "?", "-"]
)

_NUMBER = re.compile(r"[+-]?((\d++(\.\d*+)?|\.\d++)(e[+-]?\d++)?|inf|infinity)", re.I | re.A)
_FORMATTED_NUMBER = re.compile(r"[-+($€£]*+[0-9][0-9.,'’\s]*+(e[+-]?[0-9]++)?[%)€]?", re.I)


def is_number(field: str) -> bool:
    """Return whether ``field`` is an integer or floating-point literal."""
    return _NUMBER.fullmatch(field) is not None


def is_numeral(field: str) -> bool:
    """Return whether ``field`` is a number, possibly formatted like 1,5 or 12%."""
    return _FORMATTED_NUMBER.fullmatch(field) is not None or is_number(field)


def drop_missing(fields: Iterable[str]) -> list[str]:
    """Return the fields that are not missing-value markers."""
    return [field for field in fields if field.lower() not in MISSING_MARKERS]


def is_numeric(fields: Iterable[str]) -> bool:
    """Return whether there is at least one numeral, and all other fields are missing values."""
    values = drop_missing(set(fields))
    return bool(values) and all(map(is_numeral, values))


def is_counter(fields: Sequence[str]) -> bool:
    """Return whether the fields are consecutive integers that start at 0 or 1."""
    return any(all(x == str(i) for i, x in enumerate(fields, start)) for start in (0, 1))
