"""Convert an array, a table or an AnnData to a validated matrix with row and column names."""

from typing import Any, NamedTuple

import numpy as np

from nedgraph._utils.checks import check_memory, is_instance, is_masked
from nedgraph._utils.lazy_modules import pd
from nedgraph._utils.node_index import NodeIndex
from nedgraph.graph.data import GraphData
from nedgraph.graph.node_table import as_node_table, attach_node_table
from nedgraph.graph.tables import to_arrow_table


class Samples(NamedTuple):
    """A finite float32 or float64 matrix, which may share memory with the input."""

    values: np.ndarray
    row_names: Any = None
    column_names: Any = None


def convert_samples(data: Any, parameter: str) -> Samples:
    """Validate the argument named ``parameter``. A leading text column names a table's rows."""
    if is_instance(data, "polars", "Series"):
        data = data.to_frame()
    if is_instance(data, "pyarrow", "Array", "ChunkedArray"):
        data = data.to_pandas()
    if is_instance(data, "pandas", "Series"):
        data = data.to_frame()
    if (table := to_arrow_table(data)) is not None:
        data = table.to_pandas()
    row_names = column_names = None
    if is_instance(data, "anndata", "AnnData"):
        data, row_names, column_names = data.X, data.obs_names, data.var_names
    elif is_instance(data, "pandas", "DataFrame"):
        data, row_names, column_names = _split_frame(data, parameter)
    if is_instance(data, "scipy.sparse", "sparray", "spmatrix"):
        check_memory(16 * np.prod(data.shape, dtype=float), f"a dense copy of {parameter}")
        data = data.toarray()
    values = np.asarray(data.astype(np.float64).filled(np.nan) if is_masked(data) else data)
    if values.dtype.kind not in "biuf":
        raise TypeError(
            f"{parameter} must be an array or table of real numbers, not "
            f"{type(data).__name__} of dtype {values.dtype}"
        )
    if values.ndim != 2 or not values.shape[1]:
        raise ValueError(
            f"{parameter} must have two dimensions and at least one column, not the shape "
            f"{values.shape}"
        )
    values = values.astype(np.float32 if values.dtype == np.float32 else np.float64, copy=False)
    if not (is_finite := np.isfinite(values)).all():
        row, column = divmod(int(is_finite.argmin()), values.shape[1])
        raise ValueError(
            f"{parameter} has the value {values[row, column]} in row {_get_name(row_names, row)!r}"
            f", column {_get_name(column_names, column)!r}; drop or impute non-finite values"
        )
    return Samples(values, row_names, column_names)


def _get_name(names: Any, index: int) -> Any:
    return index if names is None else list(names)[index]


def _split_frame(frame: pd.DataFrame, parameter: str) -> tuple[np.ndarray, Any, Any]:
    """Return a DataFrame's values, row names and column names. A column of lists is expanded."""

    def has_lists(column: pd.Series) -> bool:
        return bool(len(column)) and isinstance(column.iloc[0], list | np.ndarray)

    has_default_index = frame.index.name is None and frame.index.dtype.kind == "i"
    if has_default_index and frame.shape[1] > 1:
        first = frame.iloc[:, 0]
        if first.dtype.kind not in "biufc" and not has_lists(first):
            frame = frame.iloc[:, 1:].set_axis(pd.Index(first))
    row_names = None if frame.index.equals(pd.RangeIndex(len(frame))) else frame.index
    if frame.shape[1] == 1 and has_lists(frame.iloc[:, 0]):
        try:
            return np.stack(frame.iloc[:, 0].tolist()), row_names, None
        except ValueError:
            message = f"the lists in column {frame.columns[0]!r} of {parameter} differ in length"
            raise ValueError(message) from None
    for name, dtype in frame.dtypes.items():
        if dtype.kind not in "biuf":
            raise TypeError(
                f"column {name!r} of {parameter} has dtype {dtype}; select the numeric columns, "
                "or one column of lists"
            )
    dtype = np.float32 if (frame.dtypes == np.float32).all() else np.float64
    return frame.to_numpy(dtype, na_value=np.nan), row_names, frame.columns


def resolve_names(nodes: Any, default_names: Any, count: int) -> NodeIndex:
    """Return the names of ``count`` vertices: ``nodes``, else ``default_names``, else numbers."""
    if (table := as_node_table(nodes)) is not None:
        nodes = table.index if default_names is None else None
    nodes = default_names if nodes is None else nodes
    names = NodeIndex(count) if nodes is None else NodeIndex.from_names(nodes)
    if names.count != count:
        raise ValueError(f"nodes has {names.count:,} names for {count:,} vertices")
    return names


def attach_attributes(data: GraphData, nodes: Any, workers: int | None) -> GraphData:
    """Return the graph with the columns of ``nodes`` as attributes, if that is a table."""
    if (table := as_node_table(nodes)) is None:
        return data
    result = attach_node_table(data, table, workers)
    if data.origin is not None and result.csr.n > data.csr.n:
        raise ValueError(
            f"the table of nodes has the row {result.node_index[data.csr.n]!r}, which is not in "
            "the data that the graph is computed from; drop it"
        )
    return result


def normalize_rows(values: np.ndarray) -> np.ndarray:
    """Return float64 rows of norm 1. A row of zeros is unchanged."""
    magnitudes = np.abs(values).max(axis=1, keepdims=True, initial=0).astype(np.float64)
    rows = values / np.where(magnitudes > 0, magnitudes, 1)  # The squares cannot overflow.
    rows /= np.maximum(np.sqrt(np.einsum("ij,ij->i", rows, rows)), 1)[:, None]
    return rows
