"""Find the header of a delimited text file."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from nedgraph._utils.errors import Option
from nedgraph._utils.numerals import drop_missing, is_counter, is_numeral, is_numeric
from nedgraph.graph.columns import TableSample, normalize_column_name, split_words
from nedgraph.io.errors import FileError, truncate_repr
from nedgraph.io.names import clean_fields
from nedgraph.io.table.text import (
    HEADER_SEARCH_ROWS,
    WHITESPACE,
    Row,
    TextFile,
    get_fields,
    split_rows,
)

type HeaderPredicate = Callable[[list[str]], bool]
"""Returns whether fields are the known column names of one kind of table."""

_CERTAIN_KEYS = [{"source", "target"}, {"from", "to"}, {"src", "dst"}, {"node", "cluster"}]
_GENERIC_WORD = re.compile(
    r"(source|target|from|to|node|vertex|gene|protein|id|name|symbol|user|col|column|var|item|word"
    r"|person|actor|author|character|left|right|first|second|friend|cluster|label|group|level)s?"
)
_GENERATED_NAMES = re.compile(r"V1\0V2|X1\0X2|_c0\0_c1")  # R and Spark
_PAIRED_NAMES = re.compile(r"([^\0]{4,60})(A\0\1B|[ _]a\0\1[ _]b|1\0(\1)2)")
_NATIVE_HEADER = re.compile(
    r"source,target(,weight)?(,type)?(,source_[^,]++,target_[^,]++)*+"
    r"|node,cluster(,side)?|[a-z_,]*,is_final"
)
_UNDERLINE = re.compile(r"(?=.*---)[-+|:,;\s]++")  # Markdown and database clients
_MIN_EVIDENCE_ROWS = 5


@dataclass
class TextTable:
    """A text file with its column names, and ``body``, the sampled rows after the header."""

    file: TextFile
    body: list[Row]
    header_fields: list[str] | None = None
    header_row: Row | None = None  # None if the header is absent or in a comment
    is_tentative: bool = False  # whether the names in the body must confirm the header decision
    notes: list[str] = field(default_factory=list)
    has_quoted_hash: bool = False  # whether a parsed block has a quoted field that starts with #

    @property
    def has_native_header(self) -> bool:
        """Whether the column names are exactly those of ``write_graph`` or ``write_partition``."""
        text = self.header_row.text if self.header_row and not self.file.is_workbook else ""
        return _NATIVE_HEADER.fullmatch(text.replace("\t", ",")) is not None

    @cached_property
    def sample(self) -> TableSample:
        """The column names and the sampled values."""
        body, header, width = self.body, self.header_fields, _get_modal_width(self.body)
        names: list[Hashable] = [*range(width)] if header is None else [*clean_fields(header)]
        if header is not None and _has_row_names(header, body, self.file.separator):
            names.insert(0, "")
        elif not any(get_fields(body, len(names))):  # trailing separators
            names += [""] * (width - len(names))
        row_count = len(body) if self.file.is_fully_sampled else None
        return TableSample(names, lambda i: clean_fields(get_fields(body, i)), row_count)

    def is_quoted(self, index: int) -> bool:
        """Return whether every sampled field of a column is quoted, which declares it as text."""
        pairs = zip(self.body, get_fields(self.body, index), strict=True)
        return all('"{}"'.format(x.replace('"', '""')) in row.text for row, x in pairs if x)

    def make_header_error(self) -> FileError:
        """Return the error for a first row that may be a header or data."""
        if self.header_fields is None:
            return _make_header_error(self.body[0])
        return _make_header_error(self.header_row or self.file.comments[-1])


def find_header(
    file: TextFile,
    header: bool | None,
    is_known: HeaderPredicate,
    requested: Sequence[Hashable] = (),
) -> TextTable:
    """Separate the header from the body. ``requested`` has the columns that arguments name."""
    requested_keys = {normalize_column_name(name) for name in requested if isinstance(name, str)}

    def is_certain(fields: list[str]) -> bool:
        keys = set(map(normalize_column_name, fields))
        has_pair = keys == {"cluster"} or any(pair <= keys for pair in _CERTAIN_KEYS)
        return has_pair or not keys.isdisjoint(requested_keys)

    def is_recognized(fields: list[str]) -> bool:
        return _has_no_numbers(fields) and (is_certain(fields) or is_known(fields))

    if header is not False and (fields := _find_commented_header(file, is_recognized)):
        return TextTable(file, file.rows, fields, is_tentative=not is_certain(fields))
    file.require_rows()
    rows, notes = file.rows, []
    candidates = enumerate(rows[: 0 if header is False else HEADER_SEARCH_ROWS])
    start = next((i for i, r in candidates if is_recognized(r.fields) or _has_empty_corner(r)), 0)
    if start and all(_count_values(row) != _count_values(rows[start]) for row in rows[:start]):
        rows = rows[start:]
        notes.append(f"skipped the lines above the header in line {rows[0].line}")
    elif start and header is None and is_certain(rows[start].fields):
        problem = f"precedes the header in line {rows[start].line}"
        raise make_caption_error(rows[0], problem, rows[start].line - 1)
    first, body = rows[0], rows[1:]
    if header is not False and body and _UNDERLINE.fullmatch(body[0].text):
        header, body = True, body[1:]
    if header or (header is None and is_certain(first.fields)):
        return TextTable(file, body, first.fields, first, notes=notes)
    if header is None and (is_recognized(first.fields) or _is_header(first, body, file.separator)):
        return TextTable(file, body, first.fields, first, True, notes)
    for comment in file.comments:
        if comment.text[1:2].isalnum():
            file.check_comment(comment, first.width, first.width)
    is_tentative = header is None and bool(body) and not re.search(r"\d", first.text)
    return TextTable(file, rows, is_tentative=is_tentative, notes=notes)


def make_caption_error(row: Row, problem: str, skip_rows: int) -> FileError:
    """Return the error for a row that does not belong to the table below it."""
    hint = ". If it is not part of the table, pass ", Option("skip_rows", skip_rows)
    return FileError((f"{truncate_repr(row.text)} {problem}", *hint), row.line)


def _make_header_error(row: Row) -> FileError:
    hint = Option("header", True), " or ", Option("header", False)
    return FileError((f"{truncate_repr(row.text)} may be a header or data. Pass ", *hint), row.line)


def _get_modal_width(rows: list[Row]) -> int:
    return Counter(len(row.fields) for row in rows).most_common(1)[0][0] if rows else 0


def _count_values(row: Row) -> int:
    return len(row.fields) - row.fields.count("")


def _has_no_numbers(fields: list[str]) -> bool:
    """Return whether no field is a number, except the name "0" of an unnamed pandas Series."""
    return not any(map(is_numeral, fields[:-1] if fields[2:][-1:] == ["0"] else fields))


def _has_empty_corner(row: Row) -> bool:
    return len(row.fields) > 3 and not row.fields[0] and all(row.fields[1:])


def _has_row_names(header: list[str], body: list[Row], separator: str) -> bool:
    """Return whether each row starts with a row name that the header omits, as R writes it."""
    if _get_modal_width(body) != len(header) + 1 or body[0].width <= len(header):
        return False
    names = get_fields(body, 0)
    # Between commas, the extra field may be the fractional part after a decimal comma.
    is_index = separator != "," and (is_counter(names) or len(header) == 1)
    is_plausible = is_index or body[0].text[0] == '"' or set(names) <= set(header)
    return is_plausible and len(set(names)) == len(names)


def _is_above_numbers(fields: list[str], body: list[Row]) -> bool:
    """Return whether a text field is above a numeric column."""
    offset = max(0, _get_modal_width(body) - len(fields))  # a column of row names
    words = [i for i, text in enumerate(fields) if drop_missing([text]) and not is_numeral(text)]
    if len(fields) == 2 and len(body) < _MIN_EVIDENCE_ROWS:  # A few names may be numbers.
        words = [i for i in words if i]
    return any(is_numeric(get_fields(body, i + shift)) for i in words for shift in {0, offset})


def _find_commented_header(file: TextFile, is_recognized: HeaderPredicate) -> list[str] | None:
    """Return the column names in the last leading comment, as SNAP and BioGRID write them."""
    if not file.comments or any(is_recognized(row.fields) for row in file.rows[:1]):
        return None
    text = file.comments[-1].text.lstrip(file.comment_prefixes + " ").replace('"', "")
    for separator in (file.separator, WHITESPACE, ","):
        for row in split_rows(text, separator, "", 1):
            if row.width < 2 or any(first.width != row.width for first in file.rows[:1]):
                continue
            is_tabular = separator == file.separator != WHITESPACE and f"{separator} " not in text
            if is_recognized(row.fields) or (
                is_tabular
                and _has_no_numbers(row.fields)
                and _is_above_numbers(row.fields, file.rows)
            ):
                return row.fields
    return None


def _is_matrix_header(fields: list[str], body: list[Row]) -> bool:
    """Return whether ``fields`` label the columns of a matrix, possibly with numbers."""
    row_names = set(get_fields(body, 0))
    if not body or len(fields) < 4 or len(set(fields)) < len(fields):
        return False
    if _get_modal_width(body) == len(fields) + 1:  # no field above the row names
        return row_names <= set(fields)
    if not is_numeral(fields[0]) and row_names <= set(fields[1:]):
        return True
    diagonal = (get_fields([row], i)[0] for i, row in enumerate(body))
    return len(body) == len(fields) and all(entry in ("0", "0.0") for entry in diagonal)


def _is_header(first: Row, body: list[Row], separator: str) -> bool:
    """Return whether a first row without known column names is a header. Raise if ambiguous."""
    fields, first_column = first.fields[: first.width], get_fields(body, 0)
    if body and not fields[0] and all(first_column):
        return True  # an unnamed index, or the corner of a matrix
    if first.text[0] == '"' and _has_row_names(fields, body, separator):
        return True
    if _is_matrix_header(fields, body):
        return True
    if _has_no_numbers(fields):
        names = list(filter(None, fields))[:2]
        is_generic = all(any(map(_GENERIC_WORD.fullmatch, split_words(name))) for name in names)
        joined = "\0".join(names)
        is_paired = _GENERATED_NAMES.fullmatch(joined) or (
            _PAIRED_NAMES.fullmatch(joined) and not joined.isupper()
        )
        if is_generic or is_paired:
            return True
        if (fields[-1] == "0" and not is_numeric(first_column)) or not _is_above_numbers(
            fields, body
        ):
            return False
        if separator == WHITESPACE and re.fullmatch(r"[A-Z][a-z]++( [a-z]{2,}+){2,}", first.text):
            raise make_caption_error(first, "may be a caption or a header", first.line)
        return True
    is_default = separator != WHITESPACE and fields in (["0", "1"], ["0", "1", "2"])  # from pandas
    if is_default and body and not any(map(is_numeral, first_column)):
        return True
    columns = (get_fields(body, i) for i in range(len(fields) * is_default))
    has_floats = any(all("." in value for value in column) for column in columns)
    if len(body) >= _MIN_EVIDENCE_ROWS and (has_floats or _is_above_numbers(fields, body)):
        raise _make_header_error(first)
    return False
