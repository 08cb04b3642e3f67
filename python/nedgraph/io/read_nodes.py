"""Read a table with a row per vertex."""

from collections.abc import Hashable
from functools import partial
from typing import Any

import numpy as np

from nedgraph._utils.factorize import to_value_array
from nedgraph._utils.lazy_modules import pd
from nedgraph._utils.node_index import NodeIndex
from nedgraph._utils.numerals import drop_missing, is_number
from nedgraph._utils.warn import warn_caller
from nedgraph.graph.columns import TableSample, require_column
from nedgraph.graph.node_table import NODE_KEYS, find_known_column
from nedgraph.io.names import TOTAL_NAMES, infer_name_type
from nedgraph.io.source import FileError, PathLike, open_source
from nedgraph.io.table.header import find_header
from nedgraph.io.table.parquet import decode_column, decode_node_column, is_parquet, open_parquet
from nedgraph.io.table.parse import ColumnRequest, ParsedColumns, detect_decimal_point
from nedgraph.io.table.text import TextFile
from nedgraph.partition import FROM_TEXT


def read_node_table(
    path: PathLike,
    *,
    node: str | int | None = None,
    header: bool | None = None,
    sep: str | None = None,
    comment: str | None = None,
    skip_rows: int = 0,
    sheet: str | int | None = None,
    encoding: str | None = None,
    text_names: bool = False,
) -> pd.DataFrame:
    """Read a table with a row per vertex, from text, a workbook or Parquet.

    Parameters
    ----------
    node
        The column of the vertex names, by name or by position from 0. By default the one named
        node, id, name or the like, or else the first.
    header, sep, comment, skip_rows, sheet, encoding, text_names
        As for ``read_graph``.

    Returns
    -------
    pandas.DataFrame
        The other columns, indexed by name: what ``read_graph`` takes as ``nodes``.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from nedgraph.io import read_node_table
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     path = pathlib.Path(directory, "people.csv")
    ...     _ = path.write_text("Id,age\\nNA,31\\n007,40\\n")
    ...     read_node_table(path)["age"].to_dict()
    {'NA': 31, '007': 40}
    """
    with open_source(path, encoding, sheet, "node|vertices") as source:
        if is_parquet(source):
            with open_parquet(source) as (sample, get_column):
                indices = _order_columns(sample, node)
                names = decode_node_column(get_column(indices[0]))
                values = [_decode_attribute(get_column(i)) for i in indices[1:]]
        else:
            file = TextFile(source, sep, comment, skip_rows)
            table = find_header(file, header, _is_node_header, [node])
            sample, indices = table.sample, _order_columns(table.sample, node)
            parsed = ParsedColumns(table, ColumnRequest([[i] for i in indices], ["node"]), None)
            encoder, *attributes = parsed.groups
            if not text_names:
                is_quoted = table.is_quoted(indices[0])
                encoder.validate_names(parsed.get_line, is_quoted, parsed.is_na_missing, warn=False)
            names = encoder.decode_column(infer_name_type)
            if not text_names and len(names) and str(names[-1]).lower() in TOTAL_NAMES:
                warn_caller(f"the last row, {names[-1]!r}, may be a sum but is read as a vertex")
            parse_values = partial(_parse_attribute, separator=file.separator)
            values = [attribute.decode_column(parse_values) for attribute in attributes]
        index = NodeIndex.from_names(names).to_pandas()
    columns = dict(zip(map(sample.describe_column, indices[1:]), values, strict=True))
    frame = pd.DataFrame(columns, index).infer_objects()
    frame.attrs[FROM_TEXT] = True
    return frame


def _is_node_header(fields: list[str]) -> bool:
    return find_known_column(fields, NODE_KEYS) is not None


def _order_columns(sample: TableSample, node: Hashable) -> list[int]:
    """Return the index of the name column, followed by those of the attributes."""
    if not sample.data_columns:
        raise FileError("the table has no columns")
    if node is None:
        index = find_known_column(sample.column_names, NODE_KEYS)
        index = sample.data_columns[0] if index is None else index
    else:
        index = require_column(sample.column_names, node, "node")
    return [index, *(i for i in sample.data_columns if i != index and sample.keys[i])]


def _decode_attribute(column: Any) -> np.ndarray:
    is_nested = column.type.num_fields > 0
    return to_value_array(column.to_pylist()) if is_nested else decode_column(column)


def _parse_attribute(texts: list[str], separator: str) -> np.ndarray:
    """Convert values to numbers if all are numbers. Missing values become None."""
    values = drop_missing(texts)
    decimal_point = detect_decimal_point(values, separator)
    literals = [value.replace(decimal_point, ".") for value in values]
    is_zero_padded = any(x[:1] == "0" and x[1:2].isdecimal() for x in literals)
    if is_zero_padded or not values or not all(map(is_number, literals)):
        return to_value_array([text or None for text in texts])
    integers = infer_name_type(literals)
    numbers = map(float, literals) if integers.dtype == object else integers.tolist()
    return to_value_array(list(map(dict(zip(values, numbers, strict=True)).get, texts)))
