"""Build the graph of ``--vectors`` or ``--correlations`` from a numeric table or a .npy file."""

import os
from collections.abc import Hashable
from io import BytesIO
from typing import Any

import numpy as np
import pandas as pd

from nedgraph._utils.errors import Option, OptionError
from nedgraph._utils.numerals import drop_missing, is_counter, is_number, is_numeral, is_numeric
from nedgraph._utils.text import pluralize
from nedgraph.graph import Graph
from nedgraph.graph.columns import SAMPLE_ROW_COUNT, TableSample, require_column
from nedgraph.graph.node_table import NODE_KEYS, find_known_column
from nedgraph.io.errors import FileError, truncate_repr
from nedgraph.io.names import clean_fields, infer_name_type
from nedgraph.io.read_summary import ReadSummary
from nedgraph.io.source import Source, open_source
from nedgraph.io.table.header import find_header
from nedgraph.io.table.parquet import is_parquet
from nedgraph.io.table.parse import detect_decimal_point
from nedgraph.io.table.text import Row, TextFile

_NAME_KEYS = (*NODE_KEYS, "sample", "index")


def load_sample_graph(
    path: str,
    *,
    vectors: bool = False,
    correlations: bool = False,
    correlation_method: str = "pearson",
    transpose: bool = False,
    name_column: Hashable = None,
    header: bool | None = None,
    sep: str | None = None,
    comment: str | None = None,
    skip_rows: int = 0,
    sheet: str | int | None = None,
    encoding: str | None = None,
    text_names: bool = False,  # Row names are always read verbatim.
    **options: Any,
) -> ReadSummary:
    """Return the summary with the graph. ``options`` are for the graph's constructor."""
    with open_source(path, encoding, sheet) as source:
        if source.head.startswith(np.lib.format.MAGIC_PREFIX):
            if name_column is not None:
                raise OptionError(Option("name_column"), " does not apply to an array")
            format, frame = "npy", _read_array(source)
        elif is_parquet(source):
            is_on_disk = source.is_plain_file or os.path.isdir(path)
            format, frame = "parquet", pd.read_parquet(path if is_on_disk else _read_all(source))
        else:
            file = TextFile(source, sep, comment, skip_rows)
            format, frame = "table", _read_text_table(file, header, name_column)
        if format == "parquet" and (name_column is not None or frame.index.name is None):
            sample = TableSample(
                list(frame), lambda i: list(map(str, frame.iloc[:SAMPLE_ROW_COUNT, i])), len(frame)
            )
            if (index := _find_name_column(sample, name_column)) is not None:
                frame = frame.set_index(frame.columns[index])
        frame = frame.T if transpose else frame
        if correlations:
            graph = Graph.from_correlations(frame, correlation_method, **options)  # type: ignore[arg-type]
        else:
            default_metric = "cosine" if "min_similarity" in options else "euclidean"
            options.setdefault("metric", default_metric)
            graph = Graph.from_vectors(frame, **options)
    assert graph.data.origin is not None
    count, width = graph.data.origin.values.shape
    if vectors:
        note = f"computed from {pluralize(count, 'point')} in {pluralize(width, 'dimension')}"
    else:
        note = f"computed from {pluralize(width, 'observation')} of {pluralize(count, 'variable')}"
    summary = ReadSummary(format, notes=[note], workers=options.get("workers"))
    summary.graph = graph
    return summary


def _read_all(source: Source) -> BytesIO:
    return BytesIO(b"".join(source.iter_chunks()))


def _read_array(source: Source) -> pd.DataFrame:
    array = np.load(source.path if source.is_plain_file else _read_all(source), allow_pickle=False)
    if array.ndim != 2 or array.dtype.kind not in "biuf":
        raise FileError(
            f"the array must be a matrix of real numbers, not {array.dtype} of shape {array.shape}"
        )
    return pd.DataFrame(array.astype(array.dtype.newbyteorder("="), copy=False), copy=False)


def _find_name_column(sample: TableSample, name_column: Hashable) -> int | None:
    """Return the index of ``name_column``, or 0 if the first column has row names, or None."""
    if name_column is not None:
        return require_column(sample.column_names, name_column, "name_column")
    if len(sample.column_names) < 2:
        return None
    values = drop_missing(sample.get_values(0))
    has_text = bool(values) and not any(map(is_numeral, values))
    # A column such as "protein" may be a measurement rather than an identifier.
    has_ids = len(set(values)) == len(values) and not any("." in value for value in values)
    name = sample.column_names[0]
    return 0 if has_text or name == "" or (has_ids and _is_name_key(name)) else None


def _is_name_key(column_name: Hashable) -> bool:
    return column_name == "" or find_known_column([column_name], _NAME_KEYS) is not None


def _has_header(rows: list[Row]) -> bool:
    """Return whether the first row has column names. Raise if its numbers may be names."""
    first, second = rows[0].fields, rows[:2][-1].fields
    pairs = zip(reversed(first), reversed(second), strict=False)  # R omits the first column name.
    has_text = any(drop_missing([x]) and not is_numeral(x) and is_numeric([y]) for x, y in pairs)
    if has_text or len(first) < len(second) or _is_name_key(first[0]):
        return True
    first, second = (row[not is_numeral(first[0]) :] for row in (first, second))
    are_distinct_integers = len(set(first)) == len(first) > 1 and all(map(str.isdecimal, first))
    if are_distinct_integers and (is_counter(first) or any("." in field for field in second)):
        hint = Option("header", True), " or ", Option("header", False)
        problem = f"{truncate_repr(rows[0].text)} may be a header or data. Pass "
        raise FileError((problem, *hint), rows[0].line)
    return False


def _read_text_table(file: TextFile, header: bool | None, name_column: Hashable) -> pd.DataFrame:
    file.require_rows()
    table = find_header(file, _has_header(file.rows) if header is None else header, lambda _: False)
    if not table.body:
        raise FileError("the table has no rows")
    first_fields = table.body[0].fields
    if len(table.header_fields or ()) == len(first_fields) - 1 > 0 and not is_numeral(
        first_fields[0]
    ):
        table.header_fields = ["", *(table.header_fields or ())]  # R omits this column name.
    column_names = list(table.sample.column_names)
    width, name_index = len(column_names), _find_name_column(table.sample, name_column)
    if name_index is not None:
        del column_names[name_index]
    fields = (field for row in table.body[:10] for field in row.fields)
    has_decimal_comma = detect_decimal_point(fields, file.separator) == ","
    names, rows = [], []
    for row in file.iter_rows(table.body[0]):
        if len(row.fields) < width or row.width > width:
            problem = f"has {pluralize(row.width, 'field')} where {width} are expected"
            raise FileError(f"{truncate_repr(row.text)} {problem}", row.line)
        texts = row.fields[:width]
        if name_index is not None:
            names.append(texts.pop(name_index))
        texts = [text.replace(",", ".") for text in texts] if has_decimal_comma else texts
        try:
            rows.append(np.array(texts, np.float64))
        except ValueError:
            index = next(i for i, text in enumerate(texts) if not is_number(text))
            problem = f"column {column_names[index]!r} has {truncate_repr(texts[index])}"
            hint = "; fill in or remove it, or for row names pass ", Option("name_column")
            raise FileError((f"{problem}, which is not a number", *hint), row.line) from None
    row_names = None if name_index is None else infer_name_type(clean_fields(names))
    return pd.DataFrame(np.stack(rows), row_names, infer_name_type(list(map(str, column_names))))
