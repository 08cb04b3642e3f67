"""Adjacency matrices: SciPy's sparse formats and NumPy arrays."""

from collections.abc import Callable
from typing import Any

import numpy as np

from nedcore.graph.csr import Csr
from nedcore.runtime.pool import ThreadPool
from nedgraph._utils.checks import check_node_count, is_masked
from nedgraph._utils.errors import Option, OptionError
from nedgraph._utils.factorize import as_contiguous
from nedgraph._utils.node_index import NodeIndex
from nedgraph._utils.thread_pool import create_pool
from nedgraph.graph.data import (
    GraphData,
    assemble_graph,
    check_rows,
    drop_weights,
    replace_matrix,
    set_direction,
    to_signed_matrix,
)
from nedgraph.graph.dense import (
    average_matrices,
    compress_rows,
    has_correlation_diagonal,
    round_to_symmetric,
)
from nedgraph.graph.options import DEFAULT_WEIGHT, GraphOptions
from nedgraph.graph.origin import ARRAY_HINT
from nedgraph.graph.sides import concatenate_sides, make_side_array, parse_sides


def from_adjacency(
    matrix: Any,
    options: GraphOptions,
    names: NodeIndex | None = None,
    column_names: NodeIndex | None = None,
    *,
    borrow: bool = False,
) -> GraphData:
    """Return the graph of a matrix. With ``borrow`` it may share a CSR or CSC matrix's arrays.

    The rows have ``names``; so do the columns, unless the graph is bipartite.
    """
    options.reject_options("a matrix", "source", "target", "repeats")
    if len(matrix.shape) != 2 or (matrix.shape[0] != matrix.shape[1] and not options.bipartite):
        raise OptionError(
            f"an adjacency matrix must be square, not of shape {matrix.shape}; if its rows and "
            "columns are different things, pass ",
            Option("bipartite", True),
            ". For edges with weights use Graph.from_edges",
            ARRAY_HINT,
        )
    if matrix.dtype.kind not in "biuf":
        raise TypeError(f"an adjacency matrix must contain real numbers, not {matrix.dtype}")
    directed, weight = options.directed, options.weight
    if weight is not None and weight != DEFAULT_WEIGHT:
        raise ValueError(
            f"a matrix has no weight attribute {weight!r}: its entries are the weights"
        )
    input_names = names, column_names
    names = _resolve_names(matrix.shape, options, *input_names)
    # A caller who ignores the weights may have negative ones, as in a matrix of correlations.
    unsigned = weight is None and matrix.dtype.kind in "if"
    if dense := isinstance(matrix, np.ndarray):
        matrix = np.asarray(np.ma.filled(matrix, 0) if is_masked(matrix) else matrix)
    with create_pool(matrix.size, options.workers) as pool:
        if dense and not options.bipartite:
            data = _read_dense(matrix, unsigned, names, options, pool)
        elif options.signed or options.bipartite or matrix.format not in ("csr", "csc"):
            data = _read_entries(matrix, unsigned, names, options, pool)
        else:
            data = GraphData(_read_compressed(matrix, unsigned, borrow, names, pool), names, False)
        if borrow and not data.is_symmetric and not directed:  # Symmetrizing needs a copy.
            return from_adjacency(matrix, options, *input_names)
        if weight is None:
            data = drop_weights(data, pool)
        if not data.is_symmetric and not directed:
            data = _average_if_symmetric(data, matrix.dtype, directed is None, pool)
        if not data.is_symmetric:
            data = data.replace(directed=True)
        return set_direction(data, bool(directed), weight, pool)


def _resolve_names(
    shape: tuple[int, int], options: GraphOptions, rows: NodeIndex | None, columns: NodeIndex | None
) -> NodeIndex:
    n = sum(shape) if options.bipartite else shape[0]
    check_node_count(n)
    if options.nodes is not None:
        if rows is not None:
            options.reject_options("a matrix that names its rows", "nodes")
        rows, columns = (
            parse_sides(options.nodes)
            if options.bipartite
            else (NodeIndex.from_names(options.nodes), None)
        )
        for names, count, axis in ((rows, shape[0], "rows"), (columns, shape[1], "columns")):
            if names is not None and names.count != count:
                raise ValueError(f"there are {names.count:,} nodes for {count:,} {axis}")
    if rows is None or not options.bipartite:
        return rows or NodeIndex(n)
    return concatenate_sides(rows, columns or rows)


def _read_dense(
    array: np.ndarray, unsigned: bool, names: NodeIndex, options: GraphOptions, pool: ThreadPool
) -> GraphData:
    if options.weight is not None and not options.directed:
        array = round_to_symmetric(array)
    transposed = array.flags.f_contiguous  # Its columns are then faster to read.
    skip_diagonal = not options.directed and has_correlation_diagonal(array, options.signed)

    def select_entries(predicate: Callable[[np.ndarray], np.ndarray], absolute: bool) -> Csr:
        rows = array.T if transposed else array
        indptr, indices, values = compress_rows(rows, predicate, skip_diagonal)
        values = np.abs(values, out=values) if absolute else values
        return check_rows(indptr, indices, values, names, pool, transposed=transposed)

    if not options.signed or unsigned:
        return GraphData(select_entries(lambda x: x != 0, unsigned), names, False)
    positive = select_entries(lambda x: ~(x <= 0), False)
    negative = select_entries(lambda x: x < 0, True)
    return GraphData(positive, names, False, negative if negative.n_entries else None)


def _read_compressed(
    matrix: Any, unsigned: bool, borrow: bool, names: NodeIndex, pool: ThreadPool
) -> Csr:
    indptr = np.array(matrix.indptr, np.int64)
    if len(indptr) != names.count + 1 or not 0 <= indptr[-1] <= len(matrix.data):
        raise ValueError("the matrix is corrupt: its indptr does not fit its shape and data")
    indices = _narrow_indices(matrix.indices[: indptr[-1]], names.count, borrow)
    values = _drop_signs(as_contiguous(matrix.data[: indptr[-1]], matrix.dtype), unsigned)
    return check_rows(
        indptr, indices, values, names, pool, share_values=borrow, transposed=matrix.format == "csc"
    )


def _read_entries(
    matrix: Any, unsigned: bool, names: NodeIndex, options: GraphOptions, pool: ThreadPool
) -> GraphData:
    if isinstance(matrix, np.ndarray):
        indptr, columns, values = compress_rows(matrix, lambda x: x != 0)
        rows = np.arange(len(matrix), dtype=np.int32).repeat(np.diff(indptr))
    else:
        entries = matrix.tocoo()
        rows, columns, values = entries.row, entries.col, entries.data
    rows, columns = (
        _narrow_indices(rows, matrix.shape[0]),
        _narrow_indices(columns, matrix.shape[1]),
    )
    weights = _drop_signs(as_contiguous(values, np.float64), unsigned)
    if not options.bipartite:
        return assemble_graph(
            rows, columns, weights, names, False, pool, mirror=False, signed=options.signed
        )
    if len(rows) and not (rows.max() < matrix.shape[0] and columns.min() >= 0):
        raise ValueError("the matrix has an index out of range")
    data = assemble_graph(rows, columns + matrix.shape[0], weights, names, False, pool, mirror=True)
    return data.replace(side=make_side_array(*matrix.shape))


def _drop_signs(values: np.ndarray, unsigned: bool) -> np.ndarray:
    """Return the values, without their signs if ``unsigned``."""
    return np.abs(values, dtype=np.float64) if unsigned and values.min(initial=0) < 0 else values


def _narrow_indices(indices: np.ndarray, n: int, borrow: bool = False) -> np.ndarray:
    """Return int32 indices. Wider ones are checked first, as a cast could wrap them into range."""
    if indices.dtype != np.int32 and len(indices):
        if indices.dtype.kind not in "iu":
            raise TypeError(f"the matrix is corrupt: its indices are {indices.dtype}")
        unsigned = indices.view(indices.dtype.str.replace("i", "u"))
        if unsigned.max() >= n:
            index = indices[unsigned.argmax()]
            raise ValueError(f"the matrix has an index out of range: {index}, with {n} vertices")
    return as_contiguous(indices, np.int32) if borrow else np.array(indices, np.int32, order="C")


def _average_if_symmetric(
    data: GraphData, dtype: np.dtype, strict: bool, pool: ThreadPool
) -> GraphData:
    """Return the mean of A and Aᵀ if they differ only by rounding; else A, unless ``strict``."""
    matrix, names = to_signed_matrix(data), data.node_index
    mean, mismatch = average_matrices(matrix, matrix.T.tocsr(), dtype, abs(matrix.data).max())
    if mismatch is None:
        return replace_matrix(data, mean, pool)
    if not strict:
        return data
    u, v = sorted(mismatch)
    signs = np.sign(np.subtract(*matrix.nonzero()))
    shape = "is only a triangle" if signs.min() >= 0 or signs.max() <= 0 else "is not symmetric"
    raise OptionError(
        f"the matrix {shape}: from {names[u]!r} to {names[v]!r} it has {matrix[u, v]:g}, and "
        f"back {matrix[v, u]:g}. Pass ",
        Option("directed", True),
        " for a digraph, or ",
        Option("directed", False),
        " to add the matrix to its transpose",
    )
