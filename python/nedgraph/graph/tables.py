"""Convert pandas and Arrow tables, which hold an edge per row or an adjacency matrix."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from nedgraph._utils.checks import is_instance
from nedgraph._utils.factorize import is_missing, to_value_array
from nedgraph.graph.columns import (
    SAMPLE_ROW_COUNT,
    EdgeColumns,
    TableSample,
    check_not_complete,
    select_edge_columns,
)
from nedgraph.graph.data import GraphData, count_edges
from nedgraph.graph.edges import from_endpoints
from nedgraph.graph.matrix_tables import MatrixLayout, find_matrix_layout, from_labeled_matrix
from nedgraph.graph.options import GraphOptions


class Table(NamedTuple):
    """A table with typed columns. ``get_column`` returns the whole column at an index."""

    sample: TableSample
    get_column: Callable[[int], Any]


def make_sample(
    column_names: Sequence[Hashable], get_head: Callable[[int], list[Any]], row_count: int | None
) -> TableSample:
    """Return the sample of typed columns, with values formatted as in a text file."""

    def format_value(value: Any) -> str:
        if isinstance(value, str | np.ndarray):
            return str(value)
        if isinstance(value, bool) or (isinstance(value, float) and value.is_integer()):
            return str(int(value))
        return "" if is_missing(value) else str(value)

    return TableSample(column_names, lambda i: list(map(format_value, get_head(i))), row_count)


def to_arrow_table(data: Any) -> Any:
    """Materialize an Arrow, polars or DuckDB table, lazy or not. Return None for other objects."""
    if is_instance(data, "polars", "LazyFrame"):
        data = data.collect()
    elif is_instance(data, "pyarrow.dataset", "Dataset", "Scanner"):
        data = data.to_table()
    is_array = is_instance(data, "pyarrow", "ChunkedArray") or is_instance(data, "polars", "Series")
    is_pandas = is_instance(data, "pandas", "DataFrame", "Series")
    if is_array or is_pandas or not hasattr(data, "__arrow_c_stream__"):
        return None
    import pyarrow as pa

    return pa.table(data)


def decode_extension_column(column: Any) -> Any:
    """Convert an Arrow column of an extension type, such as UUID, to strings."""
    import pyarrow as pa

    if not isinstance(column.type, pa.BaseExtensionType):
        return column
    return pa.array([None if x is None else str(x) for x in column.to_pylist()], pa.string())


def arrow_to_frame(table: Any) -> Any:
    """Convert an Arrow table to a DataFrame. Nested values become Python lists and dicts."""
    nested = [field.name for field in table.schema if field.type.num_fields]
    flat = table.drop_columns(nested)
    for index, name in enumerate(flat.schema.names):
        flat = flat.set_column(index, name, decode_extension_column(flat.column(index)))
    # to_pandas rejects polars' lists of string views.
    return flat.to_pandas().assign(
        **{name: to_value_array(table[name].to_pylist()) for name in nested}
    )


def wrap_frame(frame: Any) -> Table:
    """Return a DataFrame as a ``Table``, whose first columns are the named index levels."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    levels = levels if len(levels) == frame.index.nlevels else []
    names = [*levels, *frame.columns]

    def get_column(index: int) -> Any:
        if index < len(levels):
            return frame.index.get_level_values(index)
        if type(names[index]) is str and frame.columns.is_unique:  # much faster than iloc
            return frame[names[index]]
        return frame.iloc[:, index - len(levels)]

    return Table(make_sample(names, lambda i: _get_head(get_column(i)), len(frame)), get_column)


def _get_head(column: Any) -> list[Any]:
    return getattr(column, "iloc", column)[:SAMPLE_ROW_COUNT].tolist()


def from_frame(frame: Any, options: GraphOptions) -> GraphData:
    """Convert a pandas DataFrame."""
    if options.source is None and options.target is None and _has_row_labels(frame, options):
        row_names, column_names = to_value_array(frame.index), to_value_array(frame.columns)
        return from_labeled_matrix(_get_entries(frame), row_names, column_names, options)
    return _from_table(wrap_frame(frame), options)


def _has_row_labels(frame: Any, options: GraphOptions) -> bool:
    """Return whether the DataFrame is a matrix whose index holds the row names."""
    (row_count, width), index = frame.shape, frame.index
    is_default = type(index).__name__ == "RangeIndex" and index.start == 0 and index.name is None
    if row_count == width == len(set(map(str, frame.columns)) & set(map(str, index))):
        return not is_default or row_count > 3 or _is_small_matrix(frame)
    # A filtered edge table has an integer index that is not a range.
    if is_default or index.nlevels > 1 or (index.dtype.kind in "iu" and not options.bipartite):
        return False
    sample = make_sample(
        [index.name or "", *frame.columns],
        lambda i: _get_head(frame.iloc[:, i - 1] if i else index),
        row_count,
    )
    return find_matrix_layout(sample, options) == "labeled"


def _is_small_matrix(frame: Any) -> bool:
    """Return whether an unlabeled square table of up to 3 rows is a matrix. Raise if ambiguous."""
    if not all(dtype.kind in "biuf" for dtype in frame.dtypes):
        return False
    entries = _get_entries(frame)
    if len(entries) > 1 and (entries.diagonal().any() or not np.array_equal(entries, entries.T)):
        raise ValueError(
            f"a {len(entries)} x {len(entries)} table without column names may be edges or an "
            "adjacency matrix. Name its columns source and target, or pass it as an array"
        )
    return True


def _get_entries(frame: Any) -> np.ndarray:
    try:
        return frame.to_numpy(np.float64, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise TypeError(f"an adjacency matrix must hold real numbers: {error}") from None


def from_arrow_table(table: Any, options: GraphOptions) -> GraphData:
    """Convert an Arrow table."""
    head = table.slice(0, SAMPLE_ROW_COUNT)
    sample = make_sample(table.schema.names, lambda i: head.column(i).to_pylist(), len(table))
    return _from_table(Table(sample, lambda i: decode_extension_column(table.column(i))), options)


def _from_table(table: Table, options: GraphOptions) -> GraphData:
    if layout := find_matrix_layout(table.sample, options):
        return from_matrix_table(table, layout, options)
    columns = select_edge_columns(table.sample, options)
    sources, targets, weights = (None if i is None else table.get_column(i) for i in columns)
    data = from_endpoints(sources, targets, weights, options)
    return finalize_edge_table(data, table.sample, columns, options)


def finalize_edge_table(
    data: GraphData, sample: TableSample, columns: EdgeColumns, options: GraphOptions
) -> GraphData:
    """Check the graph of an edge table against the unused columns, and set its ``weight_name``."""
    if columns.weight is not None:
        return data.replace(weight_name=sample.describe_column(columns.weight))
    pair_count = count_edges(data.csr, data.directed) - data.csr.n_loops
    check_not_complete(sample, columns, options, data.node_index.count, pair_count)
    return data


def from_matrix_table(table: Table, layout: MatrixLayout, options: GraphOptions) -> GraphData:
    """Convert a table that holds a matrix."""
    sample, first = table.sample, int(layout == "labeled")
    columns = [table.get_column(i) for i in range(first, len(sample.keys))]
    entries = np.column_stack([np.asarray(column, np.float64) for column in columns])
    row_names = to_value_array(table.get_column(0)) if first else None
    column_names = to_value_array(sample.column_names[first:]) if sample.has_names else None
    return from_labeled_matrix(entries, row_names, column_names, options)
