"""``GraphData``, the target of every conversion, and the shared rules for weights and direction."""

import dataclasses
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from nedcore.graph.assemble import (
    build_csr,
    canonicalize_rows,
    extract_upper_triangle,
    have_common_entry,
    induce_submatrix,
)
from nedcore.graph.csr import Csr, EntryError, all_ones
from nedcore.runtime.pool import ThreadPool
from nedgraph._utils.errors import Option, OptionError
from nedgraph._utils.factorize import as_contiguous
from nedgraph._utils.node_index import NodeIndex
from nedgraph._utils.thread_pool import create_pool
from nedgraph.graph.attributes import Columns, Document, take_rows
from nedgraph.graph.options import DEFAULT_WEIGHT as DEFAULT_WEIGHT
from nedgraph.graph.origin import NullModelName, Origin

_MIN_CORRELATION_DENSITY = 0.9  # Rounded correlations can be 0.
_MAX_CORRELATION = 1 + 2e-6  # with the rounding error of float32


@dataclass(eq=False)
class GraphData:
    """The arrays of a graph: the internal interface of ``Graph``, as ``graph.data``.

    Nothing changes after construction. Each matrix has sorted rows without duplicates, and is
    symmetric unless ``directed``. Derived matrices are computed on first use and cached.
    """

    csr: Csr  # the positive edges
    node_index: NodeIndex
    directed: bool
    negative_csr: Csr | None = None  # the magnitudes of the negative edges, if there are any
    side: np.ndarray | None = None  # int8 zeros and ones, if the graph is bipartite
    weight_name: Hashable = None  # the column or attribute that the weights came from
    node_data: Columns | None = None
    document: Document | None = None
    origin: Origin | None = None  # the vectors or observations that the edges were computed from

    def replace(self, **changes: Any) -> GraphData:
        """Return a copy with some fields replaced."""
        return dataclasses.replace(self, **changes)

    @property
    def n_edges(self) -> int:
        """The number of edges or arcs of either sign."""
        negative = count_edges(self.negative_csr, self.directed) if self.negative_csr else 0
        return count_edges(self.csr, self.directed) + negative

    @property
    def is_symmetric(self) -> bool:
        """Whether the matrix equals its transpose."""
        return self.csr.symmetric and (self.negative_csr is None or self.negative_csr.symmetric)

    @property
    def null_model(self) -> NullModelName | None:
        """The null model that suits the graph, or None if it resembles a correlation matrix."""
        if self.origin is not None:
            return self.origin.null_model
        n, matrices = self.csr.n, [csr for csr in (self.csr, self.negative_csr) if csr]
        entry_count = sum(csr.n_entries - csr.n_loops for csr in matrices)
        weighted = [csr for csr in matrices if csr.weights is not None]
        is_correlation_matrix = (
            n > 2
            and self.is_symmetric
            and entry_count >= _MIN_CORRELATION_DENSITY * n * (n - 1)
            and any(csr.min_weight < 1 for csr in weighted)
            and all(csr.max_weight <= _MAX_CORRELATION for csr in weighted)
        )
        return None if is_correlation_matrix else "rewiring"

    @cached_property
    def symmetric_csr(self) -> Csr:
        """``csr`` if undirected, and otherwise A + Aᵀ with the diagonal counted once."""
        return self._symmetrize_if_directed(self.csr)

    @cached_property
    def symmetric_negative_csr(self) -> Csr | None:
        """``negative_csr`` in the form of ``symmetric_csr``."""
        return self.negative_csr and self._symmetrize_if_directed(self.negative_csr)

    def induce(
        self, indices: np.ndarray, starts: np.ndarray | None = None, workers: int | None = None
    ) -> GraphData:
        """Return the subgraph whose vertex i is this graph's vertex ``indices[i]``.

        With ``starts``, only edges within one block ``indices[starts[b]:starts[b + 1]]`` remain.
        """
        indices = as_contiguous(indices, np.int32)
        blocks = as_contiguous(np.array([0, len(indices)]) if starts is None else starts, np.int32)
        with create_pool(self.csr.n_entries, workers) as pool:
            csr, negative = (
                matrix and drop_unit_weights(induce_submatrix(matrix, indices, blocks, pool), pool)
                for matrix in (self.csr, self.negative_csr)
            )
        return self.replace(
            csr=csr,
            negative_csr=negative if negative and negative.n_entries else None,
            node_index=self.node_index.take(indices),
            side=None if self.side is None else self.side[indices],
            node_data=take_rows(self.node_data or {}, indices),
            document=None,
            origin=self.origin and self.origin.take(indices),
        )

    def _symmetrize_if_directed(self, csr: Csr) -> Csr:
        if not self.directed:
            return csr
        with create_pool(csr.n_entries, 1) as pool:
            return symmetrize(csr, pool)


class WeightError(OptionError):
    """An edge's weight is negative, not finite or not a number."""

    row: int | None = None  # The edge's zero-based index in an edge list.


def make_weight_error(source: Any, target: Any, weight: Any, row: int | None = None) -> WeightError:
    """Return the error for an edge with an invalid weight."""
    value = weight.item() if isinstance(weight, np.generic) else weight
    message = f"the edge from {source!r} to {target!r} has the weight {value!r}; "
    if isinstance(value, int | float) and -np.inf < value < 0:
        error = WeightError(message, "negative weights need ", Option("signed", True))
    else:
        error = WeightError(message, "weights must be finite numbers")
    error.row = row
    return error


def make_entry_error(error: EntryError, names: NodeIndex) -> ValueError:
    """Translate a kernel's ``EntryError`` into an error that uses the vertex names."""
    row, column, weight = error.args
    if 0 <= row < names.count and 0 <= column < names.count:
        return make_weight_error(names[row], names[column], weight)
    return ValueError(
        f"the matrix has an index out of range: row {row}, column {column}, "
        f"with {names.count} vertices"
    )


def check_weight_absent(weight: Hashable, attribute_names: Iterable[Hashable]) -> None:
    """Raise ValueError for an absent weight attribute, unless ``weight`` is None or the default."""
    if weight is not None and weight != DEFAULT_WEIGHT:
        listing = ", ".join(sorted(map(repr, attribute_names))[:12]) or "none"
        raise ValueError(
            f"no edge has the weight attribute {weight!r}; the attributes are {listing}"
        )


def check_rows(
    indptr: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray | None,
    names: NodeIndex,
    pool: ThreadPool,
    *,
    share_values: bool = True,
    transposed: bool = False,
) -> Csr:
    """Validate CSR arrays and return their canonical matrix, without a copy if already canonical.

    If ``transposed``, the arrays are in CSC format.
    """
    try:
        weights = None
        if values is not None and not all_ones(values, pool):
            weights = values.astype(np.float64, copy=not share_values)
        csr = input_csr = Csr(indptr, indices, weights, pool)
        if not csr.canonical:
            csr = canonicalize_rows(input_csr, pool)
            if (
                weights is None and csr.n_entries < input_csr.n_entries
            ):  # Duplicates become weights.
                csr = canonicalize_rows(
                    Csr(indptr, indices, np.ones(input_csr.n_entries), pool), pool
                )
    except EntryError as error:
        row, column, weight = error.args
        raise make_entry_error(
            EntryError(column, row, weight) if transposed else error, names
        ) from None
    if transposed and not csr.symmetric:
        csr = build_csr(csr.n, csr.indices.copy(), get_entry_rows(csr), csr.weights, False, pool)
    return drop_unit_weights(csr, pool)


def assemble_graph(
    sources: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray | None,
    names: NodeIndex,
    directed: bool,
    pool: ThreadPool,
    *,
    mirror: bool,
    signed: bool = False,
    expect_duplicates: bool = False,
) -> GraphData:
    """Build a graph from int32 vertex indices. Duplicates are summed, or merged if unweighted.

    With ``mirror`` each edge is stored in both directions. ``expect_duplicates`` is a hint that
    duplicates are likely.
    """

    def build_matrix(rows: Any, sign: int = 1) -> Csr:
        values = None if weights is None else weights[rows] if sign > 0 else -weights[rows]
        endpoints = sources[rows], targets[rows]
        try:
            if values is not None and not expect_duplicates and all_ones(values, pool):
                # Unit weights can be omitted unless there are duplicates to sum.
                csr = build_csr(names.count, *endpoints, None, mirror, pool)
                if count_edges(csr, not mirror) == len(values):
                    return csr
            csr = build_csr(names.count, *endpoints, values, mirror, pool)
        except EntryError as error:
            row, column, weight = error.args
            raise make_entry_error(EntryError(row, column, sign * weight), names) from None
        return drop_unit_weights(csr, pool)

    if not signed or weights is None or not (is_negative := weights < 0).any():
        return GraphData(build_matrix(slice(None)), names, directed)
    positive = build_matrix(np.flatnonzero(~is_negative))
    negative = build_matrix(np.flatnonzero(is_negative), -1)
    data = GraphData(positive, names, directed, negative)
    if have_common_entry(positive, negative):  # Duplicates of opposite sign cancel.
        return replace_matrix(data, to_signed_matrix(data), pool)
    return data


def to_signed_matrix(data: GraphData) -> Any:
    """Return a new SciPy CSR array of the positive and negative edges."""
    positive = to_scipy(data.csr)
    return positive if data.negative_csr is None else positive - to_scipy(data.negative_csr)


def replace_matrix(data: GraphData, matrix: Any, pool: ThreadPool) -> GraphData:
    """Return ``data`` with the edges of ``matrix``, a SciPy CSR array that may be signed."""

    def select_entries(mask: np.ndarray, sign: int) -> Csr:
        entries = np.flatnonzero(mask)
        values = matrix.data[entries] if sign > 0 else -matrix.data[entries]
        indptr = np.searchsorted(entries, matrix.indptr).astype(np.int64)
        indices = matrix.indices[entries].astype(np.int32, copy=False)
        return check_rows(indptr, indices, values, data.node_index, pool)

    is_negative = matrix.data < 0
    negative = select_entries(is_negative, -1) if is_negative.any() else None
    return data.replace(csr=select_entries(~is_negative, 1), negative_csr=negative)


def drop_weights(data: GraphData, pool: ThreadPool) -> GraphData:
    """Return ``data`` with every weight replaced by its sign."""
    negative = data.negative_csr and drop_csr_weights(data.negative_csr, pool)
    return data.replace(
        csr=drop_csr_weights(data.csr, pool), negative_csr=negative, weight_name=None
    )


def count_edges(csr: Csr, directed: bool) -> int:
    """Return the number of arcs if ``directed``, else the number of undirected edges."""
    return csr.n_entries if directed else (csr.n_entries + csr.n_loops) // 2


def drop_csr_weights(csr: Csr, pool: ThreadPool) -> Csr:
    """Return ``csr`` with every weight set to 1."""
    return csr if csr.weights is None else Csr(csr.indptr, csr.indices, None, pool)


def drop_unit_weights(csr: Csr, pool: ThreadPool) -> Csr:
    """Return ``csr`` without its weight array if all weights are 1."""
    return drop_csr_weights(csr, pool) if csr.min_weight == csr.max_weight == 1 else csr


def get_entry_rows(csr: Csr) -> np.ndarray:
    """Return the int32 row index of each entry."""
    return np.repeat(np.arange(csr.n, dtype=np.int32), np.diff(csr.indptr))


def get_entry_weights(csr: Csr) -> np.ndarray:
    """Return the weight of each entry."""
    return np.ones(csr.n_entries) if csr.weights is None else csr.weights


def list_edges(data: GraphData) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Return sources, targets and weights, one per edge. Bipartite sources are on the left side."""
    if data.negative_csr is not None:
        edge_lists = [
            list_edges(data.replace(csr=csr, negative_csr=None))
            for csr in (data.csr, data.negative_csr)
        ]
        signed = [
            (u, v, sign * (np.ones(len(u)) if w is None else w))
            for sign, (u, v, w) in zip((1, -1), edge_lists, strict=True)
        ]
        sources, targets, weights = map(np.concatenate, zip(*signed, strict=True))
        return sources, targets, weights
    if data.directed:
        return get_entry_rows(data.csr), data.csr.indices, data.csr.weights
    sources, targets, values = extract_upper_triangle(data.csr)
    if data.side is not None:
        is_reversed = data.side[sources] == 1
        sources[is_reversed], targets[is_reversed] = targets[is_reversed], sources[is_reversed]
    return sources, targets, values


def symmetrize(csr: Csr, pool: ThreadPool) -> Csr:
    """Return A + Aᵀ, with the diagonal counted once."""
    symmetric = build_csr(
        csr.n, get_entry_rows(csr), csr.indices, get_entry_weights(csr), True, pool
    )
    return drop_unit_weights(symmetric, pool)


def set_direction(
    data: GraphData, directed: bool | None, weight: Hashable, pool: ThreadPool
) -> GraphData:
    """Return ``data`` as a directed or undirected graph, or unchanged if ``directed`` is None.

    The weights of an arc and its reverse are summed. With ``weight=None`` the result is unweighted.
    """
    if directed is None or directed == data.directed:
        return data
    csr, data = data.csr, data.replace(directed=bool(directed))
    if data.is_symmetric:
        return data
    if data.negative_csr is not None:
        symmetric = data.replace(
            csr=symmetrize(csr, pool), negative_csr=symmetrize(data.negative_csr, pool)
        )
        data = replace_matrix(data, to_signed_matrix(symmetric), pool)
        return drop_weights(data, pool) if weight is None else data
    if weight is None and csr.weights is None:
        unweighted = build_csr(csr.n, get_entry_rows(csr), csr.indices, None, True, pool)
        return data.replace(csr=unweighted)
    return data.replace(csr=symmetrize(csr, pool))


def to_scipy(csr: Csr) -> Any:
    """Return a copy of ``csr`` as a SciPy CSR array."""
    from scipy.sparse import csr_array

    index_type = np.int32 if csr.n_entries < 2**31 else np.int64
    weights = np.ones(csr.n_entries) if csr.weights is None else csr.weights.copy()
    arrays = (weights, csr.indices.astype(index_type), csr.indptr.astype(index_type))
    return csr_array(arrays, shape=(csr.n, csr.n))
