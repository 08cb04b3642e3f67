"""Parse whole columns of a text table.

Worker threads parse regular blocks with Arrow, or with a kernel if all fields are integers. A block
with a comment, a ragged row or an invalid value is split, and its irregular parts are parsed row by
row with the ``csv`` module. That parser raises all errors, and reads small files, for which
importing Arrow would take longer.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from nedcore.text.delimited import parse_integer_lines
from nedcore.text.dictionary import parse_integers
from nedgraph._utils.errors import Option
from nedgraph._utils.numerals import is_number, is_numeral
from nedgraph._utils.string_array import StringArray
from nedgraph._utils.text import pluralize
from nedgraph._utils.thread_pool import count_workers
from nedgraph.io.errors import FileError, truncate_repr
from nedgraph.io.names import parse_integral_number
from nedgraph.io.table.encoding import DictionaryEncoder, GrowableArray
from nedgraph.io.table.header import TextTable
from nedgraph.io.table.text import WHITESPACE, Row, count_lines, split_blocks, split_rows

MIN_ARROW_SIZE = 1 << 15  # characters
_MAX_THREADS = 8  # More would wait for the reading thread, and each holds a block in memory.


class WeightParser(NamedTuple):
    """The number format of a weight column."""

    decimal_point: str = "."
    is_optional: bool = False  # An empty field is 1.
    is_lenient: bool = False  # Any field that is not a number is 1.

    def parse_field(self, field: str, line: int) -> float:
        """Return the value of ``field``, or raise an error with ``line``."""
        text = field
        if self.decimal_point == "," and is_numeral(field):
            if "." in field and not self.is_lenient:
                problem = (
                    "has a point, but others have a decimal comma; remove thousands separators"
                )
                raise FileError(f"the weight {truncate_repr(field)} {problem}", line)
            text = field.replace(",", ".")
        if is_number(text) or text.lower() == "nan":
            return float(text)
        if self.is_lenient or (self.is_optional and not field):
            return 1.0
        problem = f"{truncate_repr(field)}, which is not a number" if field else "missing"
        if "," in field and is_numeral(field):
            problem += "; write a point for a decimal comma, and no thousands separator"
        hint = ". Correct it, or ignore all weights with ", Option("weight", None)
        raise FileError((f"the weight is {problem}", *hint), line)


def detect_decimal_point(fields: Iterable[str], separator: str) -> str:
    """Return "," if a comma in these numbers cannot be a thousands separator, and else "."."""
    fields = set(fields)
    commas = [field for field in fields if "," in field and is_numeral(field)]
    if separator == ";":
        return "," if commas or not any("." in field for field in fields) else "."
    is_grouped = re.compile(r"-?[1-9]\d{0,2}(,\d{3})++(\.\d*+)?").fullmatch
    return "." if all(map(is_grouped, commas)) else ","


@dataclass
class ColumnRequest:
    """The columns to read. The columns of one group share a dictionary."""

    groups: list[list[int]]
    roles: Sequence[str]  # describe the columns of the first group, which must not be empty
    min_width: int = 1  # A longer row is padded with empty fields to ``max_width``.
    max_width: int = 0  # by default the number of column names
    weight: int | None = None
    weight_parser: WeightParser = WeightParser()  # noqa: RUF009
    preprocess: Callable[[str], str] = str  # applied to each block

    @property
    def required_width(self) -> int:
        """The number of fields in the shortest valid row."""
        return max(self.min_width, max(self.groups[0]) + 1)

    @property
    def text_columns(self) -> list[int]:
        """The column indices of all groups."""
        return list(chain.from_iterable(self.groups))


class _Batch(NamedTuple):
    """The parsed columns of one block. ``row_lines`` counts from 0 at the start of the block."""

    texts: Sequence[np.ndarray | StringArray]
    weights: np.ndarray | None
    row_lines: Sequence[int] | np.ndarray
    line_count: int


class ParsedColumns:
    """The requested columns of a table, with one ``DictionaryEncoder`` for each group."""

    def __init__(self, table: TextTable, request: ColumnRequest, workers: int | None) -> None:
        self._table, self._request = table, request
        request.max_width = request.max_width or len(table.sample.keys)
        is_native_name = partial(_is_native_name, table)
        self.groups = [DictionaryEncoder(len(group), is_native_name) for group in request.groups]
        self._line_maps: list[tuple[int, Sequence[int] | np.ndarray]] = []
        header = table.header_row
        body_line = table.body[0].line if table.body else np.inf
        for row in table.file.inner_comments:
            if header and header.line < row.line < body_line:  # before the first parsed block
                table.file.check_comment(row, request.required_width, request.max_width)
        # R quotes the header and all text, so that an unquoted NA is a missing value.
        self.is_na_missing = header is not None and header.text.startswith('"')
        weights, line = GrowableArray(np.float64), table.body[0].line if table.body else 0
        for part in self._parse_blocks(workers) if table.body else ():
            batch = _parse_rows(part, line, table, request) if isinstance(part, str) else part
            texts = iter(batch.texts)
            for encoder, group in zip(self.groups, request.groups, strict=True):
                encoder.extend(list(islice(texts, len(group))))
            if batch.weights is not None:
                weights.extend(batch.weights)
            self._line_maps.append((line, batch.row_lines))
            line += batch.line_count
        self.weights = None if request.weight is None else weights.release()
        for encoder in self.groups:
            encoder.finish()
        if table.is_tentative and not self._confirms_header():
            raise table.make_header_error()

    def get_line(self, row: int) -> int:
        """Return the line number of a row."""
        for first_line, row_lines in self._line_maps:
            if row < len(row_lines):
                return first_line + int(row_lines[row])
            row -= len(row_lines)
        raise IndexError(row)

    def _parse_blocks(self, workers: int | None) -> Iterator[_Batch | str]:
        """Yield the parsed blocks in order, and the text of those that need the row parser."""
        table, request = self._table, self._request

        def parse_block(block: str) -> list[_Batch | str]:
            if self.is_na_missing and '"NA"' in block:
                self.is_na_missing = False
            if "#" in block and '"#' in block:
                table.has_quoted_hash = True
            block, size = request.preprocess(block), 2 * MIN_ARROW_SIZE
            if (batch := _parse_regular_block(block, table, request)) or len(block) <= size:
                return [batch or block]
            parts = split_blocks(block[i : i + size] for i in range(0, len(block), size))
            return [_parse_regular_block(part, table, request) or part for part in parts]

        blocks = table.file.iter_blocks(table.body[0])
        first_blocks = list(islice(blocks, 2))
        thread_count = min(count_workers(workers), _MAX_THREADS)
        blocks = chain(first_blocks, blocks)
        if thread_count == 1 or len(first_blocks) < 2:
            yield from chain.from_iterable(map(parse_block, blocks))
            return
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(thread_count) as executor:
            results = executor.map(parse_block, blocks, buffersize=thread_count + 1)
            yield from chain.from_iterable(results)

    def _confirms_header(self) -> bool:
        """Return whether a header differs from all names, or a first data row shares one."""
        table = self._table
        if table.header_fields is None:
            return any(
                (other[1:] == codes[0]).any()
                for group in self.groups
                for codes in group.columns
                for other in group.columns
            )
        indices = self._request.groups[0]
        names = {str(table.sample.column_names[i]) for i in indices}
        patterns = {re.sub(r"\d+", "0", name) for name in names if not name.isdecimal()}
        values = (value for i in indices for value in table.sample.get_values(i))
        is_similar = not patterns.isdisjoint(re.sub(r"\d+", "0", value) for value in values)
        return not is_similar and names.isdisjoint(self.groups[0].texts or ())


def _is_native_name(table: TextTable, name: str, names: list[str]) -> bool:
    """Return whether the suspect ``name`` may be a vertex in a table that nedgraph wrote.

    Released versions left most such names unquoted, so the column names must identify their
    tables. The exceptions are what those versions never wrote and read back, such as a second
    Unicode form or 4.0 among integers, and NA under "source,target", which is also R's output.
    """
    is_bare_error = name.startswith("#") and not table.has_quoted_hash
    is_r_missing_value = name == "NA" and table.header_fields == ["source", "target"]
    if not table.has_native_header or is_bare_error or is_r_missing_value or not name.isascii():
        return False
    return any(parse_integral_number(x.replace(",", "")) is None for x in names)


def _parse_rows(block: str, line: int, table: TextTable, request: ColumnRequest) -> _Batch:
    file, width, required = table.file, request.max_width, request.groups[0]
    header_text = table.header_row.text if table.header_row else None
    rows, weights, row_lines = [], [], []
    for row in split_rows(block, file.separator, file.comment_prefixes, line):
        if row.text[0] in file.comment_prefixes:
            file.check_comment(row, request.required_width, width)
        elif row.text != header_text:
            fields = row.fields if len(row.fields) == width else _pad_row(row, table, request)
            for index, role in zip(required, request.roles, strict=True):
                if not fields[index]:
                    problem = f"has no {role}; complete or remove the row"
                    raise FileError(f"{truncate_repr(row.text)} {problem}", row.line)
            rows.append(fields)
            row_lines.append(row.line - line)
            if request.weight is not None:
                weights.append(request.weight_parser.parse_field(fields[request.weight], row.line))
            continue
        elif request.weight is None and not file.is_concatenated:  # Otherwise it cannot be data.
            problem = "repeats the header; remove it, or quote its fields if they are names"
            raise FileError(f"{truncate_repr(row.text)} {problem}", row.line)
        file.skipped_count += 1
    texts = [StringArray.from_strings([fields[i] for fields in rows]) for i in request.text_columns]
    return _Batch(texts, np.array(weights), np.array(row_lines, np.int32), count_lines(block))


def _pad_row(row: Row, table: TextTable, request: ColumnRequest) -> list[str]:
    """Return ``max_width`` fields, or raise if the row is too short or too long."""
    width = request.max_width
    if len(row.fields) >= request.min_width and row.width <= width:
        return (row.fields + [""] * width)[:width]
    problem = f"has {pluralize(row.width, 'field')} where {width} are expected"
    if row.width > width:
        problem += "; names that contain the separator need quotes"
        problem += ", as does a decimal comma" * bool(re.search(r"\d,\d++$", row.text))
    hint = ". For an adjacency list pass ", Option("format", "adjlist")
    is_edge_list = request.roles[0] == "source" and table.header_fields is None
    raise FileError((f"{truncate_repr(row.text)} {problem}", *hint * is_edge_list), row.line)


def _parse_regular_block(block: str, table: TextTable, request: ColumnRequest) -> _Batch | None:
    """Parse a block of valid rows of equal width, one per line. Return None for any other."""
    file, separator = table.file, table.file.separator
    first_text = next(re.finditer(r"[^\r\n]*+", block))[0]
    first_row = None
    with suppress(FileError):
        first_row = next(split_rows(first_text, separator, "", 1), None)
    width = len(first_row.fields) if first_row else 0
    is_weight_absent = request.weight is not None and request.weight >= width
    if not (separator.isascii() and max(request.text_columns) < width <= request.max_width):
        return None
    if width < request.min_width or (is_weight_absent and not request.weight_parser.is_optional):
        return None
    if first_text[0].isdecimal() and (batch := _parse_integers(block, separator, width, request)):
        return batch
    if len(block) < MIN_ARROW_SIZE or (table.header_row and table.header_row.text in block):
        return None
    for prefix in file.comment_prefixes:
        if prefix in block and re.search(rf"[\r\n][ \t]*+{re.escape(prefix)}", "\n" + block):
            return None
    has_quotes = '"' in block
    # Arrow does not remove the quotes of a field that starts with a space.
    may_be_padded = has_quotes and separator != WHITESPACE and ' "' in block
    if may_be_padded and re.search(rf'[\r\n{re.escape(separator)}] ++"', "\n" + block):
        return None
    if separator != WHITESPACE:
        return _parse_with_arrow(block, separator, width, request)
    if "\t" not in block and (batch := _parse_with_arrow(block, separator, width, request)):
        return batch
    if has_quotes or " # " in (block := block.replace("\t", " ")):
        return None
    while "  " in block:
        block = block.replace("  ", " ")
    for padded in (" \n", "\n ", " \r", "\r "):
        block = block.replace(padded, padded.strip(" "))
    block = block.strip(" ")
    batch = _parse_integers(block, separator, width, request)
    return batch or _parse_with_arrow(block, separator, width, request)


def _parse_integers(
    block: str, separator: str, width: int, request: ColumnRequest
) -> _Batch | None:
    if not re.match(r"[\d \t,;|]++\r?\n", block):
        return None
    data = (block if block.endswith("\n") else block + "\n").encode()
    count = int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
    columns = parse_integer_lines(data, ord(separator), width, count)
    if columns is None:
        return None
    weights = None
    if request.weight is not None:
        weights = (
            columns[request.weight].astype(float) if request.weight < width else np.ones(count)
        )
    return _Batch([columns[i] for i in request.text_columns], weights, range(count), count)


def _parse_with_arrow(
    block: str, separator: str, width: int, request: ColumnRequest
) -> _Batch | None:
    import pyarrow as pa
    from pyarrow import csv

    data, has_quotes = block.encode(), '"' in block
    types = {str(i): pa.string() for i in request.text_columns}
    if request.weight is not None and request.weight < width:
        types[str(request.weight)] = pa.float64()
    column_names = list(map(str, range(width)))
    try:
        table = csv.read_csv(
            pa.BufferReader(data),
            csv.ReadOptions(use_threads=False, block_size=len(data) + 2, column_names=column_names),
            csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            csv.ConvertOptions(
                check_utf8=False,
                column_types=types,
                include_columns=list(types),
                null_values=[],
                decimal_point=request.weight_parser.decimal_point,
            ),
            pa.system_memory_pool(),
        ).combine_chunks()
    except pa.ArrowInvalid:
        return None
    count = len(table)
    # Arrow accepts an unclosed quote, and does not report multi-line rows.
    if has_quotes and (
        block.count('"') % 2 or count != count_lines(block) + (block[-1] not in "\r\n")
    ):
        return None
    arrays = {int(name): table[name].chunk(0) for name in types}
    texts: list[Any] = [StringArray.from_arrow(arrays[i]) for i in request.text_columns]
    required = request.groups[0]
    columns: list[Any] = [parse_integers(*column) for column in texts[: len(required)]]
    if any(column is None for column in columns):
        columns = [_require_values(texts[i], arrays[index]) for i, index in enumerate(required)]
        if None in columns:
            return None
    texts[: len(required)] = columns
    weights = None if request.weight is None else np.ones(count)
    if request.weight in arrays:  # to_numpy would import pandas.
        weights = np.frombuffer(arrays[request.weight or 0].buffers()[1], np.float64, count)
    return _Batch(texts, weights, range(count), count)


def _require_values(column: StringArray, array: Any) -> StringArray | None:
    """Return ``column``, trimmed if a field starts with whitespace, or None if one is empty."""
    if not np.diff(column.offsets).all():
        return None
    first_bytes = column.data[column.offsets[:-1]]
    if ((first_bytes > ord(" ")) & (first_bytes < 0xC2)).all():
        return column
    from pyarrow import compute

    column = StringArray.from_arrow(compute.utf8_trim_whitespace(array))
    return column if np.diff(column.offsets).all() else None
