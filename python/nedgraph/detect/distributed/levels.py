"""A level of the search whose symmetric matrix is stored as shards, and its contraction.

The nodes are cut into ranges with about equal numbers of entries. The rows of a range are split
into one shard per batch of local moves, so that a round of moves reads each shard once. Between
levels the edges are *chunks*: stored edge lists, sorted by source, that may repeat an edge.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from dask.delayed import Delayed, delayed
from scipy.sparse import csr_array

from nedcore.distributed.contraction import contract_rows
from nedgraph._utils.dask_tasks import Handle, Session, broadcast_value
from nedgraph._utils.factorize import as_contiguous
from nedgraph.graph.dask_edges import Edges, EdgeTable, count_chunks

BATCH_COUNT = 4
_SAMPLE_SIZE = 256  # rows per chunk, from which the ranges are chosen


class Shard(NamedTuple):
    """The CSR rows of ``nodes``, without loops, and these nodes' rows of the level's columns."""

    nodes: np.ndarray
    indptr: np.ndarray
    indices: np.ndarray
    weights: np.ndarray | None  # float32, or None if all are 1
    columns: np.ndarray

    def align_arrays(self) -> Shard:
        """Return arrays that a kernel can read. Dask may deliver them misaligned."""
        return Shard._make(None if array is None else as_contiguous(array) for array in self)


class Level(NamedTuple):
    """A graph on the workers. ``columns`` has each node's mass, or its out-mass and in-mass."""

    shards: list[list[Handle]]  # by range, then by batch
    columns: np.ndarray
    n_edges: int


class ChunkSummary(NamedTuple):
    """The number of rows in a chunk, and a sample of their endpoints."""

    row_count: int
    sample: np.ndarray


class Chunks(NamedTuple):
    """The edges of a contracted level."""

    summaries: list[ChunkSummary]
    handles: list[Handle]

    @property
    def row_count(self) -> int:
        return sum(summary.row_count for summary in self.summaries)


def build_first_level(table: EdgeTable, unit_masses: bool, chunk_size: int) -> Level:
    """Return the level of a stored table, with its weights divided by their maximum.

    A digraph becomes A + Aᵀ. The masses are the strengths, unless ``unit_masses``.
    """
    session, n = table.session, table.names.count
    summaries = session.compute_tasks(list(map(delayed(_summarize_chunk), table.list_edges())))
    chunks = [delayed(_scale_weights)(e, table.totals.max_weight) for e in table.list_edges()]
    columns = np.ones((n, 1)) if unit_masses else None
    return _build_level(session, chunks, summaries, n, columns, table.directed, chunk_size)


def build_coarse_level(
    session: Session, chunks: Chunks, columns: np.ndarray, chunk_size: int
) -> Level:
    """Return the level with the edges of ``chunks``."""
    edges = list(map(session.load_value, chunks.handles))
    return _build_level(session, edges, chunks.summaries, len(columns), columns, False, chunk_size)


def contract_level(session: Session, level: Level, groups: np.ndarray, group_count: int) -> Chunks:
    """Return the edges between ``groups``, summed within each range."""
    shared = broadcast_value(groups)
    tasks = [
        delayed(_contract_range)(shared, group_count, *map(session.load_value, shards))
        for shards in level.shards
    ]
    summaries, handles = session.store_results(tasks, 1)
    return Chunks(summaries, [handle for (handle,) in handles])


def gather_edges(session: Session, chunks: Chunks) -> Edges:
    """Return the edges of ``chunks`` in this process."""
    return Edges.concatenate(session.map_values(Edges._make, chunks.handles))


def sum_columns(columns: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """Return the sum of the rows of ``columns`` for each of ``count`` labels."""
    return np.stack([np.bincount(labels, column, count) for column in columns.T], axis=1)


def _build_level(
    session: Session,
    chunks: list[Delayed],
    summaries: list[ChunkSummary],
    n: int,
    columns: np.ndarray | None,
    directed: bool,
    chunk_size: int,
) -> Level:
    bounds = _choose_bounds(summaries, n, chunk_size)
    shared = broadcast_value(bounds)
    senders = [delayed(_route_edges)(edges, shared) for edges in chunks]
    receivers = session.shuffle_messages(senders, len(bounds) - 1)
    tasks = [
        delayed(_build_shards)(
            messages, start, stop, None if columns is None else columns[start:stop], directed
        )
        for messages, (start, stop) in zip(receivers, pairwise(bounds.tolist()), strict=True)
    ]
    results, shards = session.store_results(tasks, BATCH_COUNT)
    entry_counts, range_columns = zip(*results, strict=True)
    return Level(shards, np.concatenate(range_columns), sum(entry_counts) // 2)


def _summarize_chunk(edges: Edges) -> ChunkSummary:
    rows = slice(None, None, len(edges.sources) // _SAMPLE_SIZE + 1)
    return ChunkSummary(len(edges.sources), np.r_[edges.sources[rows], edges.targets[rows]])


def _choose_bounds(summaries: Sequence[ChunkSummary], n: int, chunk_size: int) -> np.ndarray:
    """Return the first node of each range, and then ``n``."""
    row_counts, samples = zip(*summaries, strict=True)
    sample_sizes = np.array([len(sample) for sample in samples])
    weights = np.repeat(row_counts / np.maximum(sample_sizes, 1), sample_sizes)
    fractions = np.linspace(0, 1, count_chunks(sum(row_counts), chunk_size) + 1)[1:-1]
    if not len(fractions):
        return np.array([0, n], np.int32)
    nodes = np.quantile(np.concatenate(samples), fractions, weights=weights, method="inverted_cdf")
    return np.unique(np.r_[0, nodes, n]).astype(np.int32)


def _scale_weights(edges: Edges, max_weight: float) -> Edges:
    if edges.weights is None:
        return edges
    ratios = np.maximum(edges.weights / max_weight, np.finfo(np.float32).tiny)
    return edges._replace(weights=ratios.astype(np.float32))


def _route_edges(edges: Edges, bounds: np.ndarray) -> list[tuple[Edges, Edges]]:
    """Return for each range the edges whose source is in it, and those whose target is."""
    offsets = np.searchsorted(edges.sources, bounds).tolist()
    outgoing = [edges.select_rows(slice(*pair)) for pair in pairwise(offsets)]
    incoming = edges.group_rows(np.searchsorted(bounds[1:], edges.targets, "right"), len(outgoing))
    return list(zip(outgoing, incoming, strict=True))


def _build_shards(
    messages: list[tuple[Edges, Edges]],
    start: int,
    stop: int,
    columns: np.ndarray | None,
    directed: bool,
) -> tuple[Any, ...]:
    """Return (the entry count, the columns), and then the shards of the nodes start to stop - 1."""
    outgoing = [edges for edges, _ in messages]
    incoming = [Edges(edges.targets, edges.sources, edges.weights) for _, edges in messages]
    rows, indices, weights = Edges.concatenate([*incoming, *outgoing])
    if weights is None:
        weights = np.ones(len(rows), np.float32)
    weights_without_loops = np.where(rows == indices, np.float32(0), weights)
    rows -= start
    if columns is None:
        middle = sum(len(edges.sources) for edges in incoming)
        halves = (slice(middle, None), slice(middle)) if directed else (slice(None),)
        strengths = [np.bincount(rows[half], weights[half], stop - start) for half in halves]
        columns = np.stack(strengths, axis=1, dtype=np.float64)
    shape = stop - start, int(indices.max(initial=0)) + 1
    matrix = csr_array((weights_without_loops, (rows, indices)), shape)
    matrix.eliminate_zeros()
    nodes = np.arange(start, stop, dtype=np.int32)
    batches, shards = _assign_batches(nodes), []
    for batch in range(BATCH_COUNT):
        selected = np.flatnonzero(batches == batch)
        block = matrix[selected]
        indptr, indices = block.indptr.astype(np.int64), block.indices.astype(np.int32, copy=False)
        weights = None if (block.data == 1).all() else block.data
        shards.append(Shard(nodes[selected], indptr, indices, weights, columns[selected]))
    return (matrix.nnz, columns), *shards


def _assign_batches(nodes: np.ndarray) -> np.ndarray:
    """Return a pseudorandom batch for each node."""
    hashes = nodes.view(np.uint32) * np.uint32(0x9E3779B1)
    hashes ^= hashes >> np.uint32(15)
    hashes *= np.uint32(0x85EBCA6B)
    return (hashes >> np.uint32(16)) % BATCH_COUNT


def _contract_range(groups: np.ndarray, group_count: int, *shards: Shard) -> tuple[Any, ...]:
    groups = as_contiguous(groups)
    nodes = np.concatenate([shard.nodes for shard in shards])
    indptr = np.cumsum(np.concatenate([[0], *(np.diff(shard.indptr) for shard in shards)]))
    indices, weights = np.concatenate([shard.indices for shard in shards]), None
    if any(shard.weights is not None for shard in shards):
        weights = np.concatenate(
            [
                np.ones(len(s.indices), np.float32) if s.weights is None else s.weights
                for s in shards
            ]
        )
    order = np.argsort(groups[nodes], kind="stable").astype(np.int32)
    edges = Edges(*contract_rows((nodes, indptr, indices, weights), order, groups, group_count))
    return _summarize_chunk(edges), edges
