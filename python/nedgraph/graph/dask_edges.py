"""Read a Dask edge table by the rules of ``Graph``, without loading it into one process.

The first pass collects the vertex names. The second encodes them as int32 and distributes the rows
to buckets by a symmetric hash of their endpoints. All rows of a vertex pair then share a bucket,
where the rules for repeated rows apply. No bucket depends on the partitioning or the row order.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from dask.delayed import Delayed, delayed

from nedgraph._utils.checks import check_node_count, check_weight_sum
from nedgraph._utils.dask_tasks import Handle, Session, broadcast_value
from nedgraph._utils.factorize import factorize, to_value_array
from nedgraph._utils.node_index import NodeIndex
from nedgraph.graph.columns import (
    SAMPLE_ROW_COUNT,
    TableSample,
    check_not_complete,
    find_endpoint_pair,
    select_edge_columns,
)
from nedgraph.graph.data import GraphData, assemble_graph
from nedgraph.graph.edges import check_endpoint_types, check_weights
from nedgraph.graph.matrix_tables import find_matrix_layout
from nedgraph.graph.options import GraphOptions
from nedgraph.graph.reciprocal_edges import (
    ReciprocalPairs,
    find_reciprocal_pairs,
    halve_reciprocal_weights,
)
from nedgraph.graph.tables import wrap_frame

DEFAULT_CHUNK_SIZE = 1 << 21  # edges per task
_MIN_PARALLEL_SIZE = 1 << 17  # A smaller chunk is not worth a task of its own.
_MIN_PARALLEL_CHUNKS = 4


class Edges(NamedTuple):
    """An edge list with int32 vertex indices. ``weights`` is None if all are 1."""

    sources: np.ndarray
    targets: np.ndarray
    weights: np.ndarray | None

    @classmethod
    def concatenate(cls, chunks: Sequence[Edges]) -> Edges:
        """Join edge lists that are all weighted or all unweighted."""
        sources, targets, weights = zip(*chunks, strict=True)
        joined_weights = None if weights[0] is None else np.concatenate(weights)
        return cls(np.concatenate(sources), np.concatenate(targets), joined_weights)

    def select_rows(self, rows: np.ndarray | slice) -> Edges:
        """Return the rows at an index array, mask or slice."""
        weights = None if self.weights is None else self.weights[rows]
        return Edges(self.sources[rows], self.targets[rows], weights)

    def group_rows(self, keys: np.ndarray, group_count: int) -> list[Edges]:
        """Return the rows for each value of ``keys`` below ``group_count``."""
        keys = keys.astype(np.min_scalar_type(group_count))  # Small integers are radix sorted.
        edges = self.select_rows(np.argsort(keys, kind="stable"))
        stops = np.cumsum(np.bincount(keys, minlength=group_count)).tolist()
        return [edges.select_rows(slice(*pair)) for pair in zip([0, *stops], stops, strict=False)]

    def pack_endpoints(self, directed: bool) -> np.ndarray:
        """Return an int64 key per row. Unless ``directed``, both directions have the same key."""
        sources, targets = self.sources, self.targets
        if not directed:
            sources, targets = np.minimum(sources, targets), np.maximum(sources, targets)
        return sources.astype(np.int64) << 32 | targets

    @classmethod
    def from_keys(cls, keys: np.ndarray, weights: np.ndarray | None) -> Edges:
        """Invert ``pack_endpoints``."""
        return cls((keys >> 32).astype(np.int32), keys.astype(np.int32), weights)


class EdgeTotals(NamedTuple):
    """The totals of the distinct edges with a positive weight."""

    n_edges: int
    n_loops: int
    weight: float
    max_weight: float


class _Bucket(NamedTuple):
    """The distinct edges with reciprocal rows summed and, if that differs, counted once.

    Only the ``pairs`` of the whole table determine which of the ``variants`` applies.
    """

    variants: list[Edges]
    pairs: ReciprocalPairs


class _ChunkNames(NamedTuple):
    """The row count of some chunks, and the distinct values of their endpoint columns."""

    row_count: int
    sources: pd.Index
    targets: pd.Index


def count_chunks(size: int, chunk_size: int) -> int:
    """Return the number of tasks for ``size`` edges, with at most about ``chunk_size`` in each."""
    return max(
        math.ceil(size / chunk_size), min(size // _MIN_PARALLEL_SIZE, _MIN_PARALLEL_CHUNKS), 1
    )


class EdgeTable:
    """A Dask DataFrame of edges. The constructor reads the names; any reduction sets ``totals``."""

    totals: EdgeTotals

    def __init__(
        self,
        frame: Any,
        options: GraphOptions,
        session: Session,
        chunk_size: int = DEFAULT_CHUNK_SIZE,
    ) -> None:
        if frame.index.name is not None and frame.index.name not in frame.columns:
            frame = frame.reset_index()
        self.session, self.directed, self._options = session, bool(options.directed), options
        self._sample = _make_lazy_sample(frame, options)
        self._columns = select_edge_columns(self._sample, options)
        column_names = [self._sample.column_names[i] for i in self._columns if i is not None]
        self._frame = frame[column_names]
        chunks = frame[column_names[:2]].to_delayed()
        self._row_count, sources, targets = session.reduce_tree(
            [delayed(_collect_names)(chunk, i) for i, chunk in enumerate(chunks)], _merge_names
        )
        (source_codes, target_codes), values = factorize(sources, targets)
        check_endpoint_types(values, source_codes, target_codes)
        check_node_count(len(values))
        self.names = NodeIndex(len(values), values)
        self._bucket_count = count_chunks(self._row_count, chunk_size)
        self._stored_buckets: list[Handle] = []
        self._variant: int | None = None

    def store_buckets(self) -> None:
        """Store the edges and set ``totals``, so that later passes do not read the table."""
        tasks = [delayed(_prepend_summary)(bucket) for bucket in self._list_buckets()]
        self._stored_buckets = [handle for (handle,) in self.session.store_results(tasks, 1)[1]]
        self.reduce_edges(bool, any)  # Only its effect on ``totals`` is needed.

    def list_edges(self) -> list[Delayed]:
        """Return the ``Edges`` of each stored bucket, sorted by source and target."""
        return [delayed(_select_variant)(bucket, self._variant) for bucket in self._list_buckets()]

    def reduce_edges[Result](
        self, function: Callable[..., Result], merge: Callable[[list[Result]], Result], *shared: Any
    ) -> Result:
        """Return the merged results of ``function(edges, *shared)`` over all buckets."""
        arguments = broadcast_value((function, shared, self._variant))
        tasks = [delayed(_evaluate_bucket)(bucket, arguments) for bucket in self._list_buckets()]
        pairs, variants = self.session.reduce_tree(tasks, partial(_merge_results, merge))
        self._variant = -1 if pairs.should_count_once(self.names) else 0
        self.totals, result = variants[self._variant]
        check_weight_sum(2 * self.totals.weight)
        pair_count = self.totals.n_edges - self.totals.n_loops
        check_not_complete(self._sample, self._columns, self._options, self.names.count, pair_count)
        return result

    def contract_vertices(self, codes: np.ndarray, names: NodeIndex) -> GraphData:
        """Return the graph in which vertex v is replaced by vertex ``codes[v]`` of ``names``."""
        edges = self.reduce_edges(_contract_edges, _merge_edges, codes, self.directed)
        pool, mirror = self.session.pool, not self.directed
        return assemble_graph(
            *Edges.concatenate([edges]), names, self.directed, pool, mirror=mirror
        )

    def _list_buckets(self) -> list[Any]:
        if self._stored_buckets:
            return list(map(self.session.load_value, self._stored_buckets))
        names, count = broadcast_value(self.names), self._bucket_count
        senders = [delayed(_encode_rows)(chunk, names, count) for chunk in self._frame.to_delayed()]
        return [
            delayed(_make_bucket)(messages, self.directed, bool(self._options.repeats))
            for messages in self.session.shuffle_messages(senders, count)
        ]


def _make_lazy_sample(frame: Any, options: GraphOptions) -> TableSample:
    """Return a sample whose rows are computed only if the column names do not suffice."""

    @cache
    def compute_head() -> TableSample:
        chunks: list[pd.DataFrame] = []
        for chunk in frame.partitions:
            chunks.append(chunk.map_partitions(pd.DataFrame.head, SAMPLE_ROW_COUNT + 1).compute())
            if sum(map(len, chunks)) > SAMPLE_ROW_COUNT:
                break
        return wrap_frame(pd.concat(chunks, ignore_index=True)).sample

    column_names = list(frame.columns)
    has_endpoints = options.source is not None or find_endpoint_pair(column_names) is not None
    if not has_endpoints and find_matrix_layout(compute_head(), options):
        raise ValueError("this Dask table is a matrix; call its compute() first")
    return TableSample(column_names, lambda i: compute_head().get_values(i), None)


def _encode_column(column: pd.Series | pd.Index) -> tuple[np.ndarray, pd.Index]:
    """Return codes, with -1 for missing values, and the distinct values in any order."""
    if column.dtype in (np.int32, np.int64):
        (codes,), values = factorize(column)
        return codes, pd.Index(values, copy=False)
    return column.factorize()


def _collect_names(chunk: pd.DataFrame, chunk_index: int) -> _ChunkNames:
    distinct = []
    for i, role in enumerate(("source", "target")):
        codes, values = _encode_column(chunk.iloc[:, i])
        if len(codes) and codes.min() < 0:
            raise ValueError(
                f"the edge in row {codes.argmin()} of the table's partition {chunk_index} "
                f"(both from 0) has no {role}"
            )
        distinct.append(values)
    return _ChunkNames(len(chunk), *distinct)


def _merge_names(*results: _ChunkNames) -> _ChunkNames:
    nonempty = [result for result in results if result.row_count] or results[:1]
    row_counts, *columns = zip(*nonempty, strict=True)
    return _ChunkNames(
        sum(row_counts), *(_encode_column(first.append(rest))[1] for first, *rest in columns)
    )


def _locate_names(column: pd.Series, names: NodeIndex) -> np.ndarray:
    codes, values = _encode_column(column)
    keys = to_value_array(values)
    if keys.dtype == names.array.dtype == np.int64:  # ``locate`` would take O(n) for each chunk.
        indices = np.searchsorted(names.array[:-1], keys).astype(np.int32)
        indices[names.array[indices] != keys] = -1
    else:
        indices = names.locate(keys)
    if len(codes) and min(codes.min(), indices.min(initial=0)) < 0:
        raise ValueError("the edge table changed while it was being read")
    return indices[codes]


def _encode_rows(chunk: pd.DataFrame, names: NodeIndex, bucket_count: int) -> list[Edges]:
    """Return the rows of ``chunk`` for each bucket."""
    sources, targets = (_locate_names(chunk.iloc[:, i], names) for i in (0, 1))
    is_weighted = chunk.shape[1] == 3
    weights = check_weights(chunk.iloc[:, 2], sources, targets, names) if is_weighted else None
    # Hashing both endpoints spreads the edges of a hub evenly.
    hashes = np.minimum(sources, targets).view(np.uint32) * np.uint32(0x9E3779B1)
    hashes ^= np.maximum(sources, targets).view(np.uint32)
    hashes *= np.uint32(0x85EBCA6B)
    hashes >>= np.uint32(1)
    hashes //= np.uint32(2**31 // bucket_count + 1)
    return Edges(sources, targets, weights).group_rows(hashes, bucket_count)


def _make_bucket(messages: list[Edges], directed: bool, count_repeats: bool) -> _Bucket:
    sources, targets, weights = rows = Edges.concatenate(messages)
    keys, pairs = rows.pack_endpoints(directed), ReciprocalPairs()
    sorted_keys = np.sort(keys) if weights is None else keys[order := np.argsort(keys)]
    starts = np.flatnonzero(np.diff(sorted_keys, prepend=-1))
    counts = np.diff(starts, append=len(keys))
    edges = Edges.from_keys(sorted_keys[starts], counts.astype(float) if count_repeats else None)
    if weights is None:
        return _Bucket([edges], pairs)
    if counts.max(initial=0) > 2:  # The rounding of longer sums depends on their order.
        is_repeated = np.repeat(counts > 2, counts)
        repeated = order[is_repeated]
        order[is_repeated] = repeated[np.lexsort((weights[repeated], keys[repeated]))]
    variants = [weights]
    if len(starts) < len(keys) and not (directed or count_repeats):
        pairs, equal_rows = find_reciprocal_pairs(sources, targets, weights)
        halved = halve_reciprocal_weights(weights, equal_rows)
        variants += [] if np.array_equal(halved, weights) else [halved]
    with np.errstate(over="ignore"):  # ``check_weight_sum`` reports an overflow.
        sums = [np.add.reduceat(variant[order], starts) for variant in variants]
    rows_to_keep = slice(None) if sums[0].all() else sums[0] > 0
    return _Bucket([edges._replace(weights=s).select_rows(rows_to_keep) for s in sums], pairs)


def _prepend_summary(bucket: _Bucket) -> tuple[None, _Bucket]:
    return None, bucket


def _select_variant(bucket: _Bucket, variant: int) -> Edges:
    return bucket.variants[variant]


def _evaluate_bucket(bucket: _Bucket, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    """Return the reciprocal pairs, and the totals and the result for each possible variant."""
    function, shared, variant = arguments
    results = []
    for edges in bucket.variants if variant is None else [bucket.variants[variant]]:
        sources, targets, weights = edges
        weights = np.ones(len(sources)) if weights is None else weights
        with np.errstate(over="ignore"):  # ``check_weight_sum`` reports an overflow.
            weight, max_weight = float(weights.sum()), float(weights.max(initial=0))
        totals = EdgeTotals(len(sources), int((sources == targets).sum()), weight, max_weight)
        results.append((totals, function(edges, *shared)))
    return bucket.pairs, results


def _merge_results(merge: Callable[[list[Any]], Any], *results: tuple[Any, ...]) -> tuple[Any, ...]:
    pairs, variant_lists = zip(*results, strict=True)
    equal_counts, unequal_counts, examples = zip(*pairs, strict=True)
    example = min(filter(None, examples), default=None)
    merged = []
    for variant in (0, -1)[: max(map(len, variant_lists))]:
        totals, values = zip(*(variants[variant] for variants in variant_lists), strict=True)
        n_edges, n_loops, weights, max_weights = zip(*totals, strict=True)
        total = EdgeTotals(sum(n_edges), sum(n_loops), sum(weights), max(max_weights))
        merged.append((total, merge(list(values))))
    return ReciprocalPairs(sum(equal_counts), sum(unequal_counts), example), merged


def _sum_duplicates(edges: Edges, directed: bool) -> Edges:
    keys, inverse = np.unique(edges.pack_endpoints(directed), return_inverse=True)
    return Edges.from_keys(keys, np.bincount(inverse, edges.weights).astype(float))


def _contract_edges(edges: Edges, codes: np.ndarray, directed: bool) -> Edges:
    return _sum_duplicates(
        Edges(codes[edges.sources], codes[edges.targets], edges.weights), directed
    )


def _merge_edges(chunks: list[Edges]) -> Edges:
    return _sum_duplicates(Edges.concatenate(chunks), True)
