"""The geometry of a clustered graph: vertex positions, or one disc per cluster."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from nedcore.graph.csr import Csr
from nedcore.graph.numbering import number_by_size
from nedgraph.graph import Graph
from nedgraph.graph.data import get_entry_rows, get_entry_weights
from nedgraph.metrics.roles import cluster_graph
from nedgraph.metrics.score import modularity
from nedgraph.partition import PartitionLike, Unassigned, as_partition
from nedgraph.plot.layout import compute_layout

MAX_LAYOUT_VERTICES = 3000
MAX_DISCS = 60

_VERTEX_RADIUS = 0.2
_MAX_LINES = 30_000
_SAMPLED_LINES_PER_VERTEX = 10  # More lines make a dense graph unreadable.
_EDGES_PER_VERTEX = 25
_LINKS_PER_DISC = 3
_INTERCLUSTER_LENGTH = 2.5  # relative to an edge within a cluster
_FULL_LENGTH_MODULARITY = 0.3  # Below this, the extra length is scaled down.


class ClusteredGraph(NamedTuple):
    """A graph with its clusters, ranked by descending size. Isolated vertices come last."""

    graph: Graph
    ranks: np.ndarray  # each vertex's cluster
    sizes: np.ndarray
    labels: np.ndarray  # the caller's label for each cluster
    centers: np.ndarray | None  # the vertex index of each cluster's center
    n_isolated: int  # singleton clusters without edges

    @classmethod
    def from_partition(
        cls, graph: Graph, partition: PartitionLike, unassigned: Unassigned
    ) -> ClusteredGraph:
        """Validate the partition against the graph and rank its clusters."""
        codes, labels = as_partition(partition, graph, unassigned)
        ranks, count = number_by_size(codes)
        sizes = np.bincount(ranks, minlength=count)
        isolated = np.zeros(count, bool)
        isolated[ranks[_count_neighbors(graph) == 0]] = True
        isolated &= sizes == 1
        code_of = np.zeros(count, np.intp)
        code_of[ranks] = codes
        names = getattr(partition, "centers", None)
        centers = None if names is None else graph.data.node_index.locate(names)[code_of]
        clustered = cls(graph, ranks, sizes, labels[code_of], centers, int(isolated.sum()))
        return clustered.move_to_end(isolated) if isolated.any() else clustered

    def move_to_end(self, mask: np.ndarray) -> ClusteredGraph:
        """Return a copy in which the clusters in ``mask`` rank last, in their current order."""
        order = np.argsort(mask, kind="stable")
        return self._replace(
            ranks=np.argsort(order).astype(np.int32)[self.ranks],
            sizes=self.sizes[order],
            labels=self.labels[order],
            centers=None if self.centers is None else self.centers[order],
        )

    @property
    def n_clusters(self) -> int:
        """The number of clusters, excluding isolated vertices."""
        return len(self.sizes) - self.n_isolated

    def sum_link_weights(self, max_clusters: int, workers: int | None = None) -> np.ndarray:
        """Return the symmetric matrix of positive weights between the largest clusters."""
        count = min(max_clusters, self.n_clusters)
        capped = np.minimum(self.ranks, count)  # Merge all other clusters into one.
        positive = self.graph.select_positive_edges()
        aggregated = cluster_graph(positive, capped, workers=workers).data.symmetric_csr
        matrix = np.zeros((aggregated.n, aggregated.n))
        matrix[get_entry_rows(aggregated), aggregated.indices] = get_entry_weights(aggregated)
        np.fill_diagonal(matrix, 0)
        return matrix[:count, :count]


def _count_neighbors(graph: Graph) -> np.ndarray:
    """Return each vertex's number of neighbors, counting edges of both signs."""
    degrees = np.diff(graph.data.symmetric_csr.indptr)
    negative = graph.data.symmetric_negative_csr
    return degrees if negative is None else degrees + np.diff(negative.indptr)


class Discs(NamedTuple):
    """The largest clusters, with areas proportional to their sizes, and their strongest links."""

    points: np.ndarray
    radii: np.ndarray
    endpoints: np.ndarray
    relative_weights: np.ndarray  # as fractions of the maximum link weight


def sample_edges(csr: Csr) -> tuple[np.ndarray, np.ndarray]:
    """Return the non-loop edges of a symmetric matrix, or a sample, with weights of mean 1."""
    if csr.n_entries <= 2 * _MAX_LINES:
        entries = np.arange(csr.n_entries)
    else:
        count = 2 * min(_MAX_LINES, _SAMPLED_LINES_PER_VERTEX * csr.n)
        entries = np.sort(np.random.default_rng(0).choice(csr.n_entries, count, False))
    endpoints = np.stack(
        [np.searchsorted(csr.indptr, entries, "right") - 1, csr.indices[entries]], 1
    )
    weights = np.ones(len(endpoints)) if csr.weights is None else csr.weights[entries]
    is_upper = endpoints[:, 0] < endpoints[:, 1]
    return endpoints[is_upper], weights[is_upper] / (
        weights[is_upper].mean() if is_upper.any() else 1
    )


def layout_vertices(clustered: ClusteredGraph) -> np.ndarray:
    """Return vertex positions, with inter-cluster edges lengthened according to modularity."""
    graph, ranks = clustered.graph, clustered.ranks
    csr = graph.data.symmetric_csr
    mask = _select_top_entries(csr)
    endpoints = np.stack([get_entry_rows(csr)[mask], csr.indices[mask]], 1)
    endpoints = endpoints[endpoints[:, 0] != endpoints[:, 1]]
    # Scale edge lengths with the cluster size, so that large clusters get enough area.
    scale = np.maximum(1, np.sqrt(clustered.sizes[ranks[endpoints]]) / 5).mean(1)
    # Long inter-cluster edges make any partition look separated, so scale them by modularity.
    score = modularity(graph.select_positive_edges(), ranks) if len(endpoints) else 0
    cut_length = 1 + (_INTERCLUSTER_LENGTH - 1) * np.clip(score / _FULL_LENGTH_MODULARITY, 0, 1)
    lengths = np.where(ranks[endpoints[:, 0]] == ranks[endpoints[:, 1]], 1, cut_length) * scale
    return compute_layout(endpoints, lengths, np.full(csr.n, _VERTEX_RADIUS))


def _select_top_entries(csr: Csr) -> np.ndarray:
    """Return a mask of the ``_EDGES_PER_VERTEX`` entries of highest weight in each row."""
    # Complex keys sort by the real part (the weight); the imaginary part breaks ties randomly.
    keys = 1j * np.random.default_rng(0).random(csr.n_entries) - get_entry_weights(csr)
    mask = np.ones(csr.n_entries, bool)
    for vertex in np.flatnonzero(np.diff(csr.indptr) > _EDGES_PER_VERTEX):
        row = slice(*csr.indptr[vertex : vertex + 2])
        mask[row][np.argpartition(keys[row], _EDGES_PER_VERTEX)[_EDGES_PER_VERTEX:]] = False
    return mask


def parse_positions(graph: Graph, pos: Any) -> np.ndarray:
    """Validate ``pos`` and return its coordinates in vertex order."""
    if hasattr(pos, "index") and hasattr(pos, "columns"):
        pos = dict(zip(pos.index, pos.to_numpy(), strict=True))
    if isinstance(pos, Mapping):
        try:
            pos = [pos[name] for name in graph.nodes.tolist()] or np.zeros((0, 2))
        except KeyError as error:
            raise ValueError(f"pos has no point for vertex {error.args[0]!r}") from None
    points = np.asarray(pos, np.float64)
    if points.shape != (graph.n_nodes, 2):
        raise ValueError(f"pos must have the shape {(graph.n_nodes, 2)}, not {points.shape}")
    finite = np.isfinite(points).all(1)
    if not finite.all():
        raise ValueError(f"pos is not finite for vertex {graph.data.node_index[finite.argmin()]!r}")
    return points


def layout_clusters(clustered: ClusteredGraph, links: np.ndarray | None = None) -> Discs:
    """Lay out the largest clusters, using each one's ``links`` of highest weight as edges."""
    links = clustered.sum_link_weights(MAX_DISCS) if links is None else links
    matrix = links[:MAX_DISCS, :MAX_DISCS]
    sizes = clustered.sizes[: len(matrix)]
    radii = np.maximum(np.sqrt(sizes / sizes.max(initial=1)), 0.04)
    is_top = np.zeros(matrix.shape, bool)
    np.put_along_axis(is_top, np.argsort(-matrix, 1)[:, :_LINKS_PER_DISC], True, 1)
    endpoints = np.argwhere(np.triu((is_top | is_top.T) & (matrix > 0)))
    weights = matrix[tuple(endpoints.T)]
    relative_weights = weights / weights.max(initial=0)
    lengths = 1.15 * radii[endpoints].sum(1) + 0.3 + 0.5 * (1 - np.sqrt(relative_weights))
    return Discs(
        compute_layout(endpoints, lengths, 1.1 * radii + 0.06), radii, endpoints, relative_weights
    )
