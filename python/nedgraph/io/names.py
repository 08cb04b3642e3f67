"""Convert text fields to vertex names and cluster labels, and detect fields that are neither."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from itertools import filterfalse, islice

import numpy as np

from nedcore.text.dictionary import parse_integers
from nedgraph._utils.errors import Option
from nedgraph._utils.factorize import to_value_array
from nedgraph._utils.numerals import MISSING_MARKERS, is_number
from nedgraph._utils.string_array import StringArray
from nedgraph._utils.warn import warn_caller
from nedgraph.io.errors import FileError

SPREADSHEET_ERRORS = frozenset(
    ["#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"]
)
_ARTIFACTS = {
    **dict.fromkeys(SPREADSHEET_ERRORS, "a spreadsheet error"),
    **dict.fromkeys(["NULL", "\\N"], "a missing-value marker"),
    "```": "a Markdown fence",
}
TOTAL_NAMES = frozenset(["total", "totals", "grand total"])
_PLACEHOLDERS = MISSING_MARKERS | TOTAL_NAMES
_MAX_PLACEHOLDER_COUNT = 8
_MAX_TYPO_CHECK_SIZE = 50_000  # Larger sets of names are not typed by hand.
_MIN_ROUNDED_EXPONENT = 11  # Spreadsheets export integers with more digits in rounded form.

# An apostrophe protects the start of a field from formula evaluation, and either end from
# whitespace trimming. A field that already looks escaped gets another apostrophe.
_ESCAPE_POSITION = re.compile(r"\A(?='*+[\s=+\-@])|\s'*+\Z")
_ESCAPED_PREFIX = re.compile(r"'++[\s=+\-@]")
_INTEGRAL_NUMBER = re.compile(r"(-?(?:0|[1-9]\d{0,18}))(?:\.(\d{1,30}))?(?:([eE])\+(\d\d?))?", re.A)
_NONCANONICAL_NUMBER = re.compile(r"\0(-?\d++[.,eE][\d.,eE+]*+)(?=\0)", re.A)  # in joined names
_SIZED_TYPES = ("int", "uint", "float")
TYPE_NAMES = frozenset(
    [
        *("char", "varchar", "nvarchar", "character", "chr", "str", "string", "text", "utf8"),
        *("object", "factor", "fct", "category", "integer", "bigint", "long", "double", "dbl"),
        *(name + bits for name in _SIZED_TYPES for bits in ("", "8", "16", "32", "64")),
        "numeric",
    ]
)


def escape_field(text: str) -> str:
    """Escape ``text`` so that a spreadsheet does not evaluate it and ``clean_fields`` keeps it."""
    return _ESCAPE_POSITION.sub(r"\g<0>'", text)


def clean_fields(fields: list[str]) -> list[str]:
    """Strip whitespace from each field and reverse ``escape_field``."""
    texts = list(map(str.strip, fields))
    return list(map(_unescape_field, texts)) if "'" in "".join(texts) else texts


def _unescape_field(text: str) -> str:
    if "'" not in text:
        return text
    has_prefix = _ESCAPED_PREFIX.match(text) is not None
    has_suffix = text.endswith("'") and text.rstrip("'")[-1:].isspace()
    return text[has_prefix : len(text) - has_suffix]


def infer_name_type(names: Sequence[str]) -> np.ndarray:
    """Return the names as int64 if all are canonical integers, and otherwise as text."""
    integers = parse_integers(*StringArray.from_strings(names[:1]))
    if integers is not None:
        integers = parse_integers(*StringArray.from_strings(names))
    return to_value_array(names) if integers is None else integers.astype(np.int64)


def parse_integral_number(text: str) -> int | None:
    """Return the value of an exact integer like 7, 7.0 or 7e+00, and None for any other text."""
    match = _INTEGRAL_NUMBER.fullmatch(text)
    if match is None or _is_rounded(text):
        return None
    decimals, exponent = match[2] or "", int(match[4] or 0)
    if decimals[exponent:].strip("0"):
        return None
    return int(match[1] + decimals[:exponent].ljust(exponent, "0"))


def expand_exponents(texts: list[str]) -> list[str]:
    """If all texts are integers, rewrite those in R's and NumPy's notation, such as 1e+05."""
    expanded = []
    for text in texts:
        value = parse_integral_number(text)
        if value is None or ("+" not in text and str(value) != text):
            return texts
        expanded.append(str(value))
    return expanded


def _is_rounded(text: str) -> bool:
    """Return whether a spreadsheet dropped the last digits of this id, as in 1.23457E+17."""
    match = _INTEGRAL_NUMBER.fullmatch(text) if "E+" in text else None
    return bool(match and int(match[4]) >= max(_MIN_ROUNDED_EXPONENT, len(match[2] or "") + 1))


def is_type_name(text: str) -> bool:
    """Return whether ``text`` names a column type, such as string, int64 or VARCHAR(20)."""
    return text.lower().strip("<>").partition("(")[0] in TYPE_NAMES


def report_suspect_row(problem: str, line: int, warn: bool) -> None:
    """Raise for a row that is probably an export artifact, or only warn if ``warn`` is set."""
    if not warn:
        hint = ". Correct or remove the row; to read its names verbatim, pass "
        raise FileError((problem, hint, Option("text_names", True)), line)
    warn_caller(f"line {line}: {problem}, but the row is read verbatim")


def describe_similar_names(names: Collection[str]) -> str | None:
    """Describe two names that differ only in case, character width or a final period, if any."""
    seen: dict[str, str] = {}
    for name in names if len(names) <= _MAX_TYPO_CHECK_SIZE else ():
        key = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
        if seen.setdefault(key, name) != name:
            return f"{seen[key]!r} and {name!r} are read as two different names"
    return None


def find_suspect_name(names: Collection[str]) -> tuple[str, str] | None:
    """Return one of the distinct ``names`` that is probably an export artifact, and the reason."""
    for name in sorted(_ARTIFACTS.keys() & names):
        return name, _ARTIFACTS[name]
    words = list(islice(filterfalse(is_number, names), _MAX_PLACEHOLDER_COUNT))
    if 0 < 2 * len(words) < len(names) and _PLACEHOLDERS.issuperset(map(str.lower, words)):
        return words[0], "a missing-value marker or a total among numeric ids"
    joined = "\0".join(["", *names, ""])
    variants = {}
    for name in _NONCANONICAL_NUMBER.findall(joined):
        if _is_rounded(name):
            return name, "an id whose last digits a spreadsheet has rounded"
        ungrouped = name.replace(",", "") if re.fullmatch(r"\d{1,3}(,\d{3})++", name) else name
        if (value := parse_integral_number(ungrouped)) is not None:
            variants[name] = str(value)
    if "\xa0" in joined or not unicodedata.is_normalized("NFC", joined):
        variants |= {x: unicodedata.normalize("NFC", x).replace("\xa0", " ") for x in names}
    known = set(names) if variants else set()
    for name, canonical in variants.items():
        if name != canonical and canonical in known:
            return name, f"a second spelling of {canonical!r}"
    return None
