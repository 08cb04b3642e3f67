"""Read tables from a Parquet file, or from a directory or glob pattern of them."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from numbers import Number
from typing import Any
from urllib.parse import unquote

import numpy as np

from nedgraph._utils.checks import check_memory
from nedgraph._utils.factorize import factorize, to_value_array
from nedgraph.graph.columns import SAMPLE_ROW_COUNT
from nedgraph.graph.data import GraphData
from nedgraph.graph.edges import check_endpoint_types
from nedgraph.graph.matrix_tables import find_matrix_layout
from nedgraph.graph.tables import (
    Table,
    decode_extension_column,
    finalize_edge_table,
    from_matrix_table,
    make_sample,
)
from nedgraph.io.names import infer_name_type
from nedgraph.io.read_summary import Options, ReadSummary, apply_declared_kind
from nedgraph.io.source import FileError, Source
from nedgraph.io.table.edges import EdgeList, build_graph, parse_directions, select_schema

_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_UNNAMED_INDEX_PREFIXES = ("__index_level_", "__null_dask_index__")


def is_parquet(source: Source) -> bool:
    """Return whether ``source`` is Parquet, and not text that starts with the gene name PAR1."""
    has_signature = source.head.startswith(b"PAR1") and b"\0" in source.head
    return has_signature or source.name_parts[1:][-1:] == ["parquet"]


@contextmanager
def open_parquet(
    source: Source, keep_default_index: bool = False, metadata: dict[bytes, bytes] | None = None
) -> Iterator[Table]:
    """Open a table whose first columns are the stored pandas index. Translate Arrow's errors.

    The key-value metadata of a single file is added to ``metadata``.
    """
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with ExitStack() as stack:
            if source.part_paths:
                table = _read_parts(source)
                row_count, read_columns = len(table), table.select
                head = table.slice(0, SAMPLE_ROW_COUNT)
            else:
                content = source.path if source.is_plain_file else b"".join(source.iter_chunks())
                open_stream = pa.BufferReader if isinstance(content, bytes) else pa.OSFile
                file = pq.ParquetFile(stack.enter_context(open_stream(content)))
                row_count, read_columns = file.metadata.num_rows, file.read
                if metadata is not None:
                    metadata |= file.metadata.metadata or {}
                check_memory(16 * row_count, f"a table of {row_count:,} rows")
                batches = file.iter_batches(SAMPLE_ROW_COUNT)
                head = next(batches, None) or file.schema_arrow.empty_table()
            head.validate(full=True)
            yield _make_table(head, row_count, read_columns, keep_default_index)
    except (pa.ArrowException, OSError) as error:
        problem = " ".join(str(error).split())
        raise FileError(f"this is not a valid Parquet file ({problem})") from None


def _read_parts(source: Source) -> Any:
    """Concatenate the files, and add the partition keys in directory names as columns."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    path = os.fspath(source.path)
    root = path if os.path.isdir(path) else os.path.dirname(re.split(r"[*?\[]", path)[0])
    tables, partitions = [], []
    for part_path in source.part_paths:
        with pq.ParquetFile(part_path) as file:
            tables.append(file.read())
        directories = os.path.relpath(part_path, root or ".").split(os.sep)[:-1]
        pairs = (name.split("=", 1) for name in directories if "=" in name)
        partitions.append({unquote(key): unquote(value) for key, value in pairs})
    nonempty = [table for table in tables if len(table)] or tables[:1]
    result = pa.concat_tables(nonempty, promote_options="permissive")
    part_indices = np.arange(len(tables)).repeat(list(map(len, tables)))
    for key in dict.fromkeys(key for partition in partitions for key in partition):
        if key not in result.schema.names:  # polars also stores the key in each file.
            texts = [partition.get(key, _HIVE_NULL) for partition in partitions]
            known = [text for text in texts if text != _HIVE_NULL]
            values = dict(zip(known, infer_name_type(known).tolist(), strict=True))
            result = result.append_column(key, pa.array(map(values.get, texts)).take(part_indices))
    return result


def _make_table(
    head: Any, row_count: int, read_columns: Callable[[list[str]], Any], keep_default_index: bool
) -> Table:
    import pyarrow as pa

    stored_names = head.schema.names
    if len(set(stored_names)) < len(stored_names):
        raise FileError("two columns have the same name")
    columns: list[tuple[str, str | range]] = []  # the name, and the stored column or range index
    levels = (head.schema.pandas_metadata or {}).get("index_columns", [])
    for level in levels:
        if isinstance(level, dict):
            index = range(level["start"], level["stop"], level["step"])
            is_default = not level["name"] and index == range(row_count)
            if len(index) == row_count and (keep_default_index or not is_default):
                columns.append((level["name"] or "", index))
        elif level in stored_names:
            columns.append(("" if level.startswith(_UNNAMED_INDEX_PREFIXES) else level, level))
    columns += [(name, name) for name in stored_names if name not in levels]

    def get_head(index: int) -> list[Any]:
        key = columns[index][1]
        return list(key[:SAMPLE_ROW_COUNT]) if isinstance(key, range) else head[key].to_pylist()

    def get_column(index: int) -> Any:
        key = columns[index][1]
        if isinstance(key, range):
            return pa.arange(key.start, key.stop, key.step)
        return decode_extension_column(read_columns([key]).column(0))

    return Table(make_sample([name for name, _ in columns], get_head, row_count), get_column)


def _encode_columns(*columns: Any) -> tuple[list[np.ndarray], np.ndarray]:
    """Factorize Arrow columns. If all values are integral numbers, convert them to integers."""
    for column in columns:
        column.validate(full=True)
        if column.type.num_fields:
            raise FileError(f"names cannot be of the type {column.type}")
    codes, values = factorize(*columns)
    is_numeric = values.dtype == object and all(isinstance(x, Number) for x in values)
    if is_numeric and all(x % 1 == 0 for x in values):
        return codes, to_value_array(list(map(int, values)))
    return codes, values


def decode_column(column: Any) -> np.ndarray:
    """Convert an Arrow column to an array, with None for missing values."""
    (codes,), values = _encode_columns(column)
    has_missing = len(codes) and codes.min() < 0
    return (to_value_array([*values.tolist(), None]) if has_missing else values)[codes]


def decode_node_column(column: Any) -> np.ndarray:
    """Convert a column of vertex names, or raise if one is missing."""
    names = decode_column(column)
    if names.dtype == object and None in (values := names.tolist()):
        raise FileError(f"row {values.index(None) + 1} has no node")
    return names


def read_parquet_graph(
    source: Source, format: str | None, options: Options, summary: ReadSummary
) -> GraphData:
    """Read an edge table or a matrix."""
    with open_parquet(source) as table:
        sample = table.sample
        if format != "edges" and (
            layout := find_matrix_layout(sample, options, format == "matrix")
        ):
            data = from_matrix_table(table, layout, options)
            summary.record_matrix_counts(data)
            return data
        columns, weight, direction, kinds = select_schema(sample, options, summary)
        summary.header, options = True, apply_declared_kind(options, kinds)
        (sources, targets), names = _encode_columns(*map(table.get_column, columns[:2]))
        for role, codes in (("source", sources), ("target", targets)):
            if len(codes) and codes.min() < 0:
                raise FileError(f"the edge in row {codes.argmin() + 1} has no {role}")
        if not options.bipartite and not source.part_paths:  # Partition keys have no stored type.
            check_endpoint_types(names, sources, targets)
        types = set(map(type, names)) if names.dtype == object else set()
        if types == {str} or (types == {int, str} and source.part_paths):
            texts = infer_name_type(list(map(str, names)))
            if int in types or texts.dtype != object:
                (ranks,), names = factorize(texts)
                sources, targets = ranks[sources], ranks[targets]
        weights = None if weight is None else table.get_column(weight)
        edges = EdgeList(sources, targets, names, weights)
        if direction is not None:
            (codes,), values = _encode_columns(table.get_column(direction))
            edges = edges._replace(is_directed=parse_directions([*values, None], options)[codes])
        data = build_graph(edges, options, summary, kinds=kinds)
        return finalize_edge_table(data, sample, columns, options)
