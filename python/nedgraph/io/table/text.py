"""Split delimited text into blocks and rows, and detect its separator."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

from nedgraph._utils.checks import check_integer
from nedgraph._utils.errors import Option, OptionError
from nedgraph._utils.numerals import is_number, is_numeral
from nedgraph.graph.columns import SAMPLE_ROW_COUNT
from nedgraph.io.errors import FileError, truncate_repr
from nedgraph.io.source import Source

WHITESPACE = " "
"""The separator that matches any run of spaces and tabs."""

MAX_LINE_LENGTH = 1 << 26
HEADER_SEARCH_ROWS = 24  # the rows in which the separator and the header are searched

_LINE = re.compile(r"[^\r\n]++(?:\r\n?|\n)?|\r\n?|\n")
# A quote opens a field only at the start of the field.
_COMPLETE_ROWS = re.compile(
    r'(?:(?:[^"\r\n]++|(?<=[^\s,;|])"|"[^"]*+(?:""[^"]*+)*+")*+(?:\r\n?|\n))*+'
)

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))


class Row(NamedTuple):
    """A row with stripped fields. ``offset`` is its start in the block, ``text`` its raw form."""

    line: int
    offset: int
    fields: list[str]
    text: str

    @property
    def width(self) -> int:
        """The number of fields, not counting trailing empty ones."""
        count = len(self.fields)
        while count and not self.fields[count - 1]:
            count -= 1
        return count


def get_fields(rows: list[Row], index: int) -> list[str]:
    """Return the field at ``index`` of each row, or "" if the row is shorter."""
    return [row.fields[index] if index < len(row.fields) else "" for row in rows]


def count_lines(text: str) -> int:
    """Count the line terminators LF, CRLF and CR."""
    return text.count("\n") + (text.count("\r") - text.count("\r\n") if "\r" in text else 0)


def split_blocks(chunks: Iterable[str]) -> Iterator[str]:
    """Regroup chunks of text into blocks that end after a line and outside quotes."""
    text = ""
    for chunk in chunks:
        # The final CR may be the first half of a CRLF.
        end = text.rfind("\n") + 1 or text.rfind("\r", 0, -1) + 1
        if len(text) - end > MAX_LINE_LENGTH:
            raise FileError(f"a line is longer than the limit of {MAX_LINE_LENGTH:,} characters")
        if '"' in text and len(text) <= MAX_LINE_LENGTH and text.count('"', 0, end) % 2:
            match = _COMPLETE_ROWS.match(text, 0, end)
            end = match.end() if match else end
        if end:
            yield text[:end]
        text = text[end:] + chunk
    if text:
        yield text


def split_rows(block: str, separator: str, comment_prefixes: str, line: int) -> Iterator[Row]:
    """Yield the nonempty rows and comment lines of a block that starts at ``line``."""
    lines, offset = map(re.Match.group, _LINE.finditer(block)), 0
    has_inline_comments = separator == WHITESPACE and "#" in comment_prefixes
    for raw in lines:
        text, line_count = raw.strip(), 1
        if '"' in raw and text[0] not in comment_prefixes:
            fields, raw = _parse_quoted_row(raw, lines, separator, line)
            text, line_count = raw.strip(), count_lines(raw)
        elif separator == WHITESPACE:
            fields = list(filter(None, text.replace("\t", " ").split(" ")))
            if has_inline_comments and "#" in fields[1:]:
                del fields[fields.index("#", 1) :]
        else:
            fields = list(map(str.strip, raw.split(separator)))
        if any(fields):
            yield Row(line, offset, fields, text)
        offset, line = offset + len(raw), line + line_count


def _parse_quoted_row(
    first: str, lines: Iterator[str], separator: str, line: int
) -> tuple[list[str], str]:
    """Parse a row, which may continue in ``lines``. Return its fields and its raw text."""
    consumed, normalized = [first], first
    if separator == WHITESPACE:
        normalized = re.sub(r'("[^"]*+"?)|\t', lambda match: match[1] or " ", first.lstrip())
    error = f"the quote in {truncate_repr(first.strip())} is not closed"

    def iter_lines() -> Iterator[str]:
        yield normalized
        for raw in lines:
            consumed.append(raw)
            yield raw
        raise FileError(error, line)

    try:
        fields = next(csv.reader(iter_lines(), delimiter=separator, skipinitialspace=True))
        if len(consumed) > 1:  # An unclosed quote must not pair with a later opening quote.
            row = [normalized, *consumed[1:]]
            next(csv.reader(row, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        raise FileError(error, line) from None
    return list(map(str.strip, fields)), "".join(consumed)


class TextFile:
    """Delimited text. ``rows`` is a sample of its first rows, and ``comments`` precede them."""

    def __init__(
        self, source: Source, sep: str | None, comment: str | None, skip_rows: int
    ) -> None:
        if sep is not None and (not isinstance(sep, str) or len(sep) != 1 or sep in '"\r\n'):
            raise OptionError(Option("sep", sep), " must be one character, or a space for blanks")
        self.comment_prefixes = "#%" if comment is None else comment
        self.has_explicit_comments = comment is not None
        self.is_workbook = source.separator is not None
        self.is_concatenated = len(source.part_paths) > 1
        self.skipped_count = 0  # comments and repeated headers after the first row
        self.comments: list[Row] = []
        self.rows: list[Row] = []
        self.inner_comments: list[Row] = []  # those among the sampled rows
        skip_rows, sep = check_integer("skip_rows", skip_rows, 0), source.separator or sep
        self.separator, self._block = sep or WHITESPACE, ""
        self._blocks: Iterator[str] = split_blocks(source.iter_text())
        line = 1
        for block in self._blocks:
            if line == 1 and (declaration := re.match(r'"?sep=([^\r\n"])"?[\r\n]', block)):
                sep, skip_rows = sep or declaration[1], max(skip_rows, 1)  # written for Excel
            start = 0
            for match in islice(_LINE.finditer(block), max(0, skip_rows - line + 1)):
                start, line = match.end(), line + 1
            self._block = block[start:]
            self.separator = sep or detect_separator(self._block, self.comment_prefixes)
            self._read_sample(line)
            if self.rows:
                break
            line += count_lines(self._block)
        lookahead = list(islice(self._blocks, 1))
        self._blocks = chain(lookahead, self._blocks)
        self.is_fully_sampled = not lookahead and len(self.rows) < SAMPLE_ROW_COUNT

    def _read_sample(self, line: int) -> None:
        for row in split_rows(self._block, self.separator, self.comment_prefixes, line):
            if row.text[0] not in self.comment_prefixes:
                self.rows.append(row)
                if len(self.rows) == SAMPLE_ROW_COUNT:
                    break
            else:
                (self.inner_comments if self.rows else self.comments).append(row)

    def require_rows(self) -> None:
        """Raise if the file has no rows."""
        if not self.rows:
            hint = "; if names start with # or %, pass ", Option("comment", "")
            problem = "the file is empty, or has only comments"
            raise FileError((problem, *hint * bool(self.comments)))

    def check_comment(self, row: Row, min_width: int, max_width: int) -> None:
        """Raise if a line with a default comment prefix could also be a row of the table."""
        prefix = row.text[0]
        has_name = row.fields[0].strip("#%!*+-=~") != ""
        if self.has_explicit_comments or not has_name or not min_width <= row.width <= max_width:
            return
        problem = f"{truncate_repr(row.text)} may be a comment, or start with a name. Pass "
        skip, keep = Option("comment", prefix), Option("comment", "")
        raise FileError(
            (problem, skip, " to skip such lines, or ", keep, " to read them"), row.line
        )

    def iter_blocks(self, first_row: Row) -> Iterator[str]:
        """Yield the text from ``first_row``, which is one of ``rows``, to the end."""
        return chain([self._block[first_row.offset :]], self._blocks)

    def iter_rows(self, first_row: Row) -> Iterator[Row]:
        """Yield all rows from ``first_row`` to the end, without comments."""
        line, width = first_row.line, first_row.width
        for block in self.iter_blocks(first_row):
            for row in split_rows(block, self.separator, self.comment_prefixes, line):
                if row.text[0] in self.comment_prefixes:
                    self.check_comment(row, width, width)
                else:
                    yield row
            line += count_lines(block)


def detect_separator(text: str, comment_prefixes: str) -> str:
    """Return the separator that most of the first lines have outside quotes."""
    stripped = (match[0].strip() for match in re.finditer(r"[^\r\n]+", text))
    all_lines = list(islice(filter(None, stripped), SAMPLE_ROW_COUNT))
    lines = [line for line in all_lines if line[0] not in comment_prefixes] or all_lines[-1:]
    sample = "\n".join(line[:10_000] for line in lines[:HEADER_SEARCH_ROWS])
    sample = re.sub(r'"[^"]*+"', "q", sample)
    if all(line.endswith("}") for line in sample.split("\n")):  # networkx's attribute dicts
        sample = re.sub(r"[ \t,;|]\{['q}].*", "", sample)
    lines = re.sub(r"(?<=[,;])\t|\t(?=[,;])", "", sample).split("\n")

    def score_separator(separator: str) -> tuple[int, int, float]:
        """Return the lines with ``separator``, those with its modal count, and a tiebreaker."""
        counts = Counter(line.count(separator) for line in lines if separator in line)
        priority = {"\t": float("inf"), "|": 0}.get(separator, min(counts, default=0))
        return counts.total(), max(counts.values(), default=0), priority

    separator = max("\t;,|", key=score_separator)
    if 2 * score_separator(separator)[0] < len(lines) or _is_inside_fields(separator, lines):
        return WHITESPACE
    return separator


def _is_inside_fields(character: str, lines: list[str]) -> bool:
    """Return whether whitespace separates the fields, although most lines have ``character``."""
    rows = [line.split() for line in lines]
    if character == "|":  # identifiers such as sp|P04637|P53
        return all(len(row) > 1 and all("|" in word[1:-1] for word in row[:2]) for row in rows)
    if character == ",":  # decimal commas
        has_plain_names = all(len(row) > 2 and "," not in row[0] + row[1] for row in rows)
        return has_plain_names and all(is_numeral(row[2]) for row in rows[1:] or rows)
    if character != "\t" or len(set(map(len, rows))) > 1:
        return False
    tab_rows = [line.split("\t") for line in lines]  # tabs and spaces mixed for alignment
    if any(len(row) > 1 and " " in field.strip() for row in tab_rows for field in row):
        return all(is_number(word) for row in rows for word in row)
    return len(set(map(len, tab_rows))) > 1
