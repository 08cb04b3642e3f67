"""The cluster statistics and the quotient graph of a Dask edge table."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from dask.base import is_dask_collection

from nedgraph._utils.dask_tasks import open_session
from nedgraph._utils.factorize import factorize
from nedgraph._utils.thread_pool import Progress, create_pool
from nedgraph.graph.dask_edges import Edges, EdgeTable
from nedgraph.graph.options import GraphOptions
from nedgraph.metrics.statistics import ClusterStatistics, GraphTotals, stack_fields
from nedgraph.partition import Partition, PartitionLike, Unassigned, as_partition

type _SparseTable = tuple[np.ndarray, np.ndarray]  # some clusters, and their statistics


@contextmanager
def open_partitioned_table(
    frame: Any,
    partition: PartitionLike,
    options: GraphOptions,
    unassigned: Unassigned,
    progress: Progress,
    description: str,
) -> Iterator[tuple[EdgeTable, Partition]]:
    """Yield the table of a Dask DataFrame, and ``partition`` aligned with its vertices."""
    if is_dask_collection(partition):
        partition = partition.compute()
    with (
        create_pool(0, 1, progress, description) as pool,
        open_session(pool, options.workers) as session,
    ):
        session.set_progress_goal(0.2)
        table = EdgeTable(frame, options, session)
        session.set_progress_goal(1, 0.7)
        yield table, as_partition(partition, table.names, unassigned)


def count_chunks(
    frame: Any,
    partition: PartitionLike,
    directed: bool | None,
    weight: Hashable,
    unassigned: Unassigned,
    progress: Progress,
    **table_options: Any,
) -> tuple[ClusterStatistics, np.ndarray]:
    """Return the cluster statistics of a Dask DataFrame, and the label of each cluster.

    ``table_options`` are ``source``, ``target``, ``repeats`` and ``workers``.
    """
    options = GraphOptions(directed, weight, **table_options)
    arguments = frame, partition, options, unassigned, progress, "score"
    with open_partitioned_table(*arguments) as (table, (codes, labels)):
        return compute_statistics(table, codes, len(labels)), labels


def compute_statistics(table: EdgeTable, codes: np.ndarray, n_clusters: int) -> ClusterStatistics:
    """Return the statistics of the clusters ``codes``, from one pass over the edges."""
    clusters, values = table.reduce_edges(_count_edges, _merge_tables, codes)
    statistics = ClusterStatistics(np.zeros((len(values), n_clusters)), get_graph_totals(table))
    statistics.table[:, clusters] = values
    statistics.size[:] = np.bincount(codes, minlength=n_clusters)
    if not table.directed:
        statistics.out_volume[:] = statistics.in_volume[:] = statistics.volume / 2
    return statistics


def get_graph_totals(table: EdgeTable) -> GraphTotals:
    """Return the totals of a table whose edges have been read."""
    n_edges, n_loops, weight, _ = table.totals
    return GraphTotals(table.names.count, n_edges, n_loops, weight, table.directed)


def _count_edges(edges: Edges, codes: np.ndarray) -> _SparseTable:
    """Return the statistics of ``edges`` as arcs, for only the clusters that they touch."""
    (sources, targets), clusters = factorize(codes[edges.sources], codes[edges.targets])
    count, is_inner = len(clusters), sources == targets
    # Bins 2c and 2c + 1 sum the arcs of cluster c that cross its boundary, and the inner ones.
    outgoing, incoming = (
        np.bincount(2 * endpoints.astype(np.intp) + is_inner, edges.weights, 2 * count)
        for endpoints in (sources, targets)
    )
    with np.errstate(over="ignore"):  # The table reports an overflow of the total weight.
        return clusters, stack_fields(
            size=np.zeros(count),
            edges=np.bincount(sources[is_inner & (edges.sources != edges.targets)], None, count),
            inner=outgoing[1::2],
            cut=outgoing[::2] + incoming[::2],
            out_volume=outgoing[::2] + outgoing[1::2],
            in_volume=incoming[::2] + incoming[1::2],
        )


def _merge_tables(results: list[_SparseTable]) -> _SparseTable:
    cluster_lists, tables = zip(*results, strict=True)
    index_lists, clusters = factorize(*cluster_lists)
    merged = np.zeros((len(tables[0]), len(clusters)))
    with np.errstate(over="ignore"):
        for indices, table in zip(index_lists, tables, strict=True):
            merged[:, indices] += table
    return clusters, merged
