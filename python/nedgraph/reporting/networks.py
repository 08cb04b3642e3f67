"""The graphs that the page draws: the overview map, and the subgraph of each cluster."""

from typing import Any

import numpy as np

from nedcore.graph.csr import Csr
from nedgraph.plot import scene
from nedgraph.plot.scene import ClusteredGraph
from nedgraph.reporting import limits
from nedgraph.reporting.attributes import VertexData
from nedgraph.reporting.structure import Level


class SubgraphBuilder:
    """Converts induced subgraphs of one level to the page's network format."""

    def __init__(self, level: Level, vertex_data: VertexData) -> None:
        self._level, self._vertex_data, self._graph = level, vertex_data, vertex_data.graph
        self._local_indices = np.full(self._graph.n_nodes, -1, np.int32)
        self._is_shared = np.zeros(self._graph.n_nodes, bool)
        if level.overlap:
            self._is_shared[level.overlap.vertices] = True

    def build(self, vertices: np.ndarray) -> dict[str, Any]:
        """Return the columns of ``vertices``, and their edges as pairs of indices into them."""
        data, level = self._graph.data, self._level
        indptr = data.symmetric_csr.indptr
        network: dict[str, Any] = {
            "vertices": vertices.tolist(),
            "names": self._vertex_data.format_names(vertices),
            "degrees": (indptr[vertices + 1] - indptr[vertices]).tolist(),
            "clusters": level.clustered.ranks[vertices].tolist(),
            "omitted": 0,
        }
        optional_columns = {
            "sides": self._graph.side,
            "confidence": level.confidence,
            "is_shared": level.overlap and self._is_shared,
        }
        for key, column in optional_columns.items():
            if column is not None:
                network[key] = column[vertices].tolist()
        for key, csr in (("edges", data.symmetric_csr), ("negative", data.symmetric_negative_csr)):
            if csr is not None:
                endpoints, weights = self._get_induced_edges(csr, vertices)
                network[key] = _sparsify_edges(endpoints, weights, len(vertices)).tolist()
                network["omitted"] += len(endpoints) - len(network[key])
        return network

    def _get_induced_edges(self, csr: Csr, vertices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the edges, as ascending index pairs into ``vertices``, and their weights."""
        self._local_indices[vertices] = np.arange(len(vertices))
        sources, entries = get_row_entries(csr, vertices)
        targets = self._local_indices[csr.indices[entries]]
        self._local_indices[vertices] = -1
        is_upper = sources < targets
        weights = np.ones(is_upper.sum()) if csr.weights is None else csr.weights[entries[is_upper]]
        return np.stack([sources[is_upper], targets[is_upper]], 1), weights


def build_map(
    clustered: ClusteredGraph, links: np.ndarray, builder: SubgraphBuilder
) -> dict[str, Any]:
    """Return the map: every vertex of a small graph, or a disc for each of the first clusters."""
    graph = clustered.graph
    if graph.n_nodes > limits.MAX_MAP_VERTICES:
        discs = scene.layout_clusters(clustered, links)
        return {
            "points": discs.points.round(3).tolist(),
            "radii": discs.radii.round(3).tolist(),
            "edges": discs.endpoints.tolist(),
            "weights": discs.relative_weights.round(3).tolist(),
        }
    points = scene.layout_vertices(clustered).round(3).tolist()
    return builder.build(np.arange(graph.n_nodes)) | {"points": points}


def select_drawn_members(
    clustered: ClusteredGraph,
    members: list[np.ndarray],
    all_members: list[np.ndarray],
    inner_strength: np.ndarray,
) -> list[np.ndarray]:
    """Return up to a quota of each cluster's ``members``, around its strongest hub.

    ``all_members`` appends those of an overlap, which fill the rest of the quota.
    """
    sizes = np.array(list(map(len, all_members)))
    quotas = np.arange(1, limits.MAX_DRAWN_MEMBERS + 1)
    quota = quotas[np.minimum(sizes, quotas[:, None]).sum(1) <= limits.MAX_DRAWN_TOTAL].max()
    seeds = [
        group if len(group) <= quota else group[[inner_strength[group].argmax()]]
        for group in members
    ]
    selected = _expand_seeds(clustered, np.concatenate(seeds), quota, inner_strength)
    selected = selected[np.lexsort((-inner_strength[selected], clustered.ranks[selected]))]
    starts = np.searchsorted(clustered.ranks[selected], np.arange(1, len(members)))
    groups = zip(np.split(selected, starts), members, all_members, strict=True)
    return [np.r_[drawn, extended[len(group) : quota]] for drawn, group, extended in groups]


def _expand_seeds(
    clustered: ClusteredGraph, seeds: np.ndarray, quota: int, strength: np.ndarray
) -> np.ndarray:
    """Expand the seeds to ``quota`` vertices per cluster, adding the strongest neighbors first.

    Selecting by strength alone would give few edges in a large, sparse cluster.
    """
    csr, ranks = clustered.graph.data.symmetric_csr, clustered.ranks
    visited = np.zeros(csr.n, bool)
    visited[seeds] = True
    selected, frontier, counts = [seeds], seeds[:0], np.bincount(ranks[seeds])
    while len(added := selected[-1]):
        growing = added[counts[ranks[added]] < quota]
        rows, entries = get_row_entries(csr, growing)
        targets = csr.indices[entries]
        neighbors = np.unique(targets[(ranks[targets] == ranks[growing][rows]) & ~visited[targets]])
        visited[neighbors] = True
        frontier = np.r_[frontier, neighbors]
        frontier = frontier[np.lexsort((-strength[frontier], ranks[frontier]))]
        cluster = ranks[frontier]
        position = np.arange(len(frontier)) - np.searchsorted(cluster, cluster)
        capacity = quota - counts[cluster]
        # A subgraph at most doubles per round; otherwise it would be a star around one hub.
        mask = position < np.minimum(capacity, counts[cluster])
        selected.append(frontier[mask])
        counts += np.bincount(cluster[mask], minlength=len(counts))
        frontier = frontier[~mask & (position < capacity)]
    return np.concatenate(selected)


def _sparsify_edges(endpoints: np.ndarray, weights: np.ndarray, n: int) -> np.ndarray:
    """Limit the edge count, selecting each vertex's edges round-robin by descending weight."""
    max_edges = limits.EDGES_PER_DRAWN_VERTEX * max(n, 50)
    if len(endpoints) <= max_edges:
        return endpoints
    tie_breakers = np.random.default_rng(0).random(len(endpoints))
    order = np.lexsort((tie_breakers.repeat(2), -weights.repeat(2), endpoints.ravel()))
    owners, rounds = endpoints.ravel()[order], np.empty(endpoints.size, np.intp)
    rounds[order] = np.arange(endpoints.size) - np.searchsorted(owners, owners)
    return endpoints[np.argsort(rounds.reshape(-1, 2).min(1), kind="stable")[:max_edges]]


def get_row_entries(csr: Csr, vertices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return, for each entry in the rows of ``vertices``, its index into them and into ``csr``."""
    first = csr.indptr[vertices]
    lengths = csr.indptr[vertices + 1] - first
    indices = np.repeat(np.arange(len(vertices)), lengths)
    return indices, np.arange(len(indices)) + (first - lengths.cumsum() + lengths)[indices]
