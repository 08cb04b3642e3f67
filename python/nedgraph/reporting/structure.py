"""Convert a partition, hierarchy, cover or time series to the levels that a report shows."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nedgraph._utils.lazy_modules import pd
from nedgraph.detect.inference.communities import InferredClustering
from nedgraph.graph import Graph
from nedgraph.graph.tables import arrow_to_frame, to_arrow_table
from nedgraph.metrics.score import modularity
from nedgraph.partition import (
    Memberships,
    OverlapError,
    PartitionLike,
    Unassigned,
    as_memberships,
    locate_members,
)
from nedgraph.plot.scene import ClusteredGraph
from nedgraph.reporting import limits
from nedgraph.reporting.timeline import STEP_COLUMNS, Timeline, read_time_series


class Overlap(NamedTuple):
    """The memberships of a cover other than each vertex's first, sorted by vertex."""

    vertices: np.ndarray
    ranks: np.ndarray  # -1 for a cluster that is not a vertex's first
    labels: np.ndarray
    n_omitted_clusters: int  # with rank -1


class Level(NamedTuple):
    """One partition of the graph."""

    name: str
    column_name: str  # in the vertex table
    clustered: ClusteredGraph
    confidence: np.ndarray | None = None
    overlap: Overlap | None = None


class Structure(NamedTuple):
    """Nested levels from coarse to fine. The summary describes ``levels[main_index]``."""

    levels: list[Level]
    n_levels: int = 1  # including those beyond ``MAX_LEVELS``
    main_index: int = 0
    inferred: InferredClustering | None = None
    timeline: Timeline | None = None


def read_structure(graph: Graph, data: PartitionLike, unassigned: Unassigned) -> Structure:
    """Validate ``data`` against the graph, and return its levels."""
    data, timeline = _normalize_container(data), None
    if isinstance(data, pd.DataFrame) and {"node", "cluster"} <= set(data.columns):
        if any(name in data for name in STEP_COLUMNS):
            data, timeline = read_time_series(graph, data)
        elif "level" in data and (data.groupby("cluster")["level"].nunique() > 1).any():
            raise ValueError(
                "partition has the same 'cluster' at several values of 'level'; "
                "give the clusters of a hierarchy ids that are unique over all levels"
            )
    try:
        clustered = ClusteredGraph.from_partition(graph, data, unassigned)
    except OverlapError:
        return _read_memberships(graph, as_memberships(data, graph.n_nodes), unassigned)
    level = Level("Communities", "cluster", clustered)
    # The p-values and confidences apply only to the graph on which they were inferred.
    if not (
        isinstance(data, InferredClustering)
        and data.null_model == graph.null_model
        and math.isclose(data.modularity, modularity(graph, clustered.ranks), abs_tol=1e-9)
    ):
        return Structure([level], timeline=timeline)
    confidence = np.empty(graph.n_nodes)
    confidence[graph.data.node_index.locate(data.nodes)] = data.confidence.round(4)
    levels = [level._replace(confidence=confidence)]
    if data.broader is not None:
        broader = ClusteredGraph.from_partition(graph, data.broader, unassigned)
        levels.insert(0, Level("Broader groups", "broader", broader))
    return Structure(levels, len(levels), len(levels) - 1, data)


def _normalize_container(data: PartitionLike) -> PartitionLike:
    """Convert results with levels or layers and tables to DataFrames, and iterators to lists."""
    if hasattr(data, "n_levels") or hasattr(data, "n_layers"):
        return data.to_frame()
    if isinstance(data, pd.Series) and set(data.index.names) & set(STEP_COLUMNS):
        return data.rename("cluster").reset_index()
    if (table := to_arrow_table(data)) is not None:
        return arrow_to_frame(table) if table.num_columns > 1 else table
    return list(data) if isinstance(data, Iterator) else data


def _read_memberships(graph: Graph, memberships: Memberships, unassigned: Unassigned) -> Structure:
    """Return the levels of nested clusters, or else one level with shared members."""
    labels, is_assigned = memberships.clusters, memberships.codes >= 0
    vertices = locate_members(memberships, graph.data.node_index)[is_assigned].astype(np.int64)
    keys, rows = np.unique(
        vertices * len(labels) + memberships.codes[is_assigned], return_index=True
    )
    vertices, codes = np.divmod(keys, len(labels))
    vertex_codes = np.full(graph.n_nodes, -1)

    def build_partition(mask: np.ndarray) -> ClusteredGraph:
        """Overwrite ``vertex_codes`` with the memberships in ``mask``, and rank the result."""
        vertex_codes[vertices[mask]] = codes[mask]
        used_codes = np.unique(vertex_codes[vertex_codes >= 0])
        dense_codes = np.searchsorted(used_codes, vertex_codes, "right").astype(np.int32) - 1
        partition = Memberships(None, dense_codes, labels[used_codes])
        return ClusteredGraph.from_partition(graph, partition, unassigned)

    if (depths := _compute_depths(vertices, codes, len(labels))) is None:
        first_rows = np.full(graph.n_nodes, len(is_assigned))
        np.minimum.at(first_rows, vertices, rows)
        is_first = rows == first_rows[vertices]
        clustered, ranks = build_partition(is_first), np.full(len(labels), -1)
        ranks[codes[is_first]] = clustered.ranks[vertices[is_first]]
        others = codes[~is_first]
        overlap = Overlap(vertices[~is_first], ranks[others], labels[others], int(sum(ranks < 0)))
        return Structure([Level("Communities", "cluster", clustered, overlap=overlap)])

    levels, n_levels = [], int(depths.max()) + 1
    for depth in range(min(n_levels, limits.MAX_LEVELS)):
        clustered = build_partition(depths == depth)
        # Leaves of a higher level go last, so that they do not displace this level's own clusters.
        is_inherited = np.ones(len(clustered.sizes), bool)
        is_inherited[clustered.ranks[vertices[depths == depth]]] = False
        is_inherited[clustered.n_clusters :] = True
        column_name = f"level_{depth}" if depth else "cluster"
        levels.append(Level(f"Level {depth}", column_name, clustered.move_to_end(is_inherited)))
    return Structure(levels, n_levels)


def _compute_depths(vertices: np.ndarray, codes: np.ndarray, count: int) -> np.ndarray | None:
    """Return the tree depth of each distinct membership, or None if the clusters form no tree.

    They form a tree if each has one parent, and the children of a cluster cover it.
    """
    sizes = np.bincount(codes, minlength=count)
    order = np.lexsort((codes, -sizes[codes], vertices))
    vertices, codes = vertices[order], codes[order]
    sorted_depths = np.arange(len(order)) - np.searchsorted(vertices, vertices)
    parents = np.where(sorted_depths > 0, np.roll(codes, 1), -1)
    cluster_parents = np.empty(count, np.int64)
    cluster_parents[codes] = parents
    child_sizes = np.bincount(parents[parents >= 0], minlength=count)
    is_partly_split = (child_sizes > 0) & (child_sizes < sizes)
    if (cluster_parents[codes] != parents).any() or is_partly_split.any():
        return None
    depths = np.empty_like(sorted_depths)
    depths[order] = sorted_depths
    return depths
