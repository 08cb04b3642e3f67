"""Vertex roles within clusters, and the quotient graph of a partition."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from nedcore.scores.cluster_links import compute_z_scores, sum_cluster_links, sum_vertex_links
from nedgraph._utils.checks import is_instance
from nedgraph._utils.lazy_modules import pd
from nedgraph._utils.node_index import NodeIndex
from nedgraph._utils.thread_pool import Progress, create_pool
from nedgraph.graph import Graph, GraphLike, as_graph
from nedgraph.graph.data import GraphData, assemble_graph
from nedgraph.graph.options import GraphOptions
from nedgraph.metrics.flow import Flow, compute_strengths
from nedgraph.partition import (
    PartitionLike,
    Unassigned,
    as_memberships,
    as_partition,
    is_positional,
)


def roles(
    graph: GraphLike,
    partition: PartitionLike,
    *,
    weight: Hashable = "weight",
    directed: bool | None = None,
    unassigned: Unassigned = "error",
    workers: int | None = None,
    progress: Progress = None,
) -> pd.DataFrame:
    """Return each vertex's role: hubs have a high ``within_z``, bridges a high ``participation``.

    Arcs count in both directions and loops twice. On a signed graph the positive edges count.

    Parameters
    ----------
    graph, partition, weight, directed, unassigned, workers, progress
        As in ``score``.

    Returns
    -------
    DataFrame
        A row per vertex, by name, with ``cluster``; ``strength``, the weighted degree;
        ``inner_strength``, its part inside the cluster; ``within_z``, the z-score of that among the
        members; ``participation``, 1 − Σ over the clusters of the squared fraction of the strength;
        ``next_cluster``, the other cluster with the largest fraction, if any; and ``flow``, the
        visit rate under the map equation, which follows the direction of arcs. A signed graph adds
        ``negative_strength``. A bipartite graph adds ``side``, and its z-scores are among the
        members on the same side. If the graph has no names and the partition is a Series in vertex
        order, as with AnnData, the rows take that Series' index.

    Examples
    --------
    >>> import nedgraph as ng
    >>> g = ng.Graph.from_edges([0, 0, 1, 3, 3, 4, 2], [1, 2, 2, 4, 5, 5, 3])
    >>> ng.roles(g, list("aaabbb"))["participation"].round(3).tolist()
    [0.0, 0.0, 0.444, 0.444, 0.0, 0.0]

    References
    ----------
    Guimerà and Amaral, "Functional cartography of complex metabolic networks", Nature, 2005.
    """
    graph = as_graph(graph, directed, weight, workers)
    codes, labels = as_partition(partition, graph, unassigned)
    with create_pool(graph.data.csr.n_entries, workers, progress, "roles") as pool:
        pool.set_progress_target(0.9)
        strength, inner, participation, next_codes = sum_vertex_links(
            graph.data.symmetric_csr, codes, len(labels), pool
        )
        if graph.directed:
            flow = Flow.from_graph(graph, pool).visits
        else:  # The same as Flow, without a second pass for the strengths.
            flow = strength / (strength.sum() or 1)
    if graph.side is None:
        within_z = compute_z_scores(inner, codes, len(labels))
    else:
        within_z = compute_z_scores(inner, 2 * codes + graph.side, 2 * len(labels))
    columns = {
        "cluster": _take_labels(labels, codes),
        "strength": strength,
        "inner_strength": inner,
        "within_z": within_z,
        "participation": participation,
        "next_cluster": _take_labels(labels, next_codes, nullable=True),
        "flow": flow,
    }
    if graph.data.symmetric_negative_csr is not None:
        columns["negative_strength"] = compute_strengths(graph.data.symmetric_negative_csr)
    if graph.side is not None:
        columns["side"] = graph.side.copy()
    return pd.DataFrame(columns, index=_make_vertex_index(graph, partition), copy=False)


def cluster_graph(
    graph: GraphLike,
    partition: PartitionLike,
    *,
    weight: Hashable = "weight",
    directed: bool | None = None,
    source: Hashable = None,
    target: Hashable = None,
    repeats: str | None = None,
    unassigned: Unassigned = "error",
    workers: int | None = None,
    progress: Progress = None,
) -> Graph:
    """Return the quotient graph, whose vertices are the clusters.

    Parameters
    ----------
    graph, partition, weight, directed, unassigned, workers, progress
        As in ``score``. ``graph`` may be a Dask DataFrame, if the result fits in memory.
    source, target, repeats
        For a table of edges, as in ``Graph``.

    Returns
    -------
    Graph
        Its vertices are named by the clusters' labels, and ``node_data["size"]`` counts their
        members. An edge has the total weight between two clusters, and a loop the total weight
        inside one. Direction and signs are preserved, but bipartite sides are not.

    Examples
    --------
    >>> import nedgraph as ng
    >>> g = ng.Graph.from_edges([0, 0, 1, 3, 3, 4, 2], [1, 2, 2, 4, 5, 5, 3])
    >>> ng.cluster_graph(g, list("aaabbb")).to_scipy().toarray().tolist()
    [[3.0, 1.0], [1.0, 3.0]]
    """
    options = GraphOptions(directed, weight, source, target, repeats=repeats, workers=workers)
    if is_instance(graph, "dask.dataframe", "DataFrame"):
        from nedgraph.metrics.chunked import open_partitioned_table

        arguments = graph, partition, options, unassigned, progress, "cluster_graph"
        with open_partitioned_table(*arguments) as (table, (codes, labels)):
            data = table.contract_vertices(codes, NodeIndex(len(labels), labels.copy()))
        return _attach_sizes(data, codes)
    if (source, target, repeats) == (None, None, None):
        graph = as_graph(graph, directed, weight, workers)
    else:
        graph = Graph(graph, **vars(options))
    codes, labels = as_partition(partition, graph, unassigned)
    with create_pool(graph.data.csr.n_entries >> 1, workers, progress, "cluster_graph") as pool:
        pool.set_progress_target(0.7)
        directed, n_clusters = graph.directed, len(labels)
        edges = sum_cluster_links(graph.data.csr, directed, codes, n_clusters, pool)
        if (csr := graph.data.negative_csr) is not None:
            sources, targets, weights = sum_cluster_links(csr, directed, codes, n_clusters, pool)
            edges = np.r_[edges[0], sources], np.r_[edges[1], targets], np.r_[edges[2], -weights]
        names = NodeIndex(n_clusters, labels.copy())
        data = assemble_graph(
            *edges, names, directed, pool, mirror=not directed, signed=graph.signed
        )
    return _attach_sizes(data, codes)


def _attach_sizes(data: GraphData, codes: np.ndarray) -> Graph:
    sizes = np.bincount(codes, minlength=data.node_index.count)
    return Graph.from_data(data.replace(node_data={"size": sizes}))


def _take_labels(labels: np.ndarray, codes: np.ndarray, *, nullable: bool = False) -> Any:
    """Return each code's label. With ``nullable``, -1 gives NA and integers remain integers."""
    if labels.dtype == object:  # Infer the dtype from the labels, which are fewer than the rows.
        index = pd.Index(labels, tupleize_cols=False)
        return (index.astype(object) if index.dtype == bool else index).array.take(
            codes, allow_fill=nullable
        )
    return pd.arrays.IntegerArray(labels.take(codes), codes < 0) if nullable else labels.take(codes)


def _make_vertex_index(graph: Graph, partition: PartitionLike) -> pd.Index:
    names = graph.data.node_index
    if is_instance(partition, "pandas", "Series") and is_positional(
        names, partition, as_memberships(partition, names.count)
    ):
        return partition.index
    return names.to_pandas()
