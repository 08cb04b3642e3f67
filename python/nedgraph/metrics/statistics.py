"""Per-cluster statistics, and the scores computed from them.

Volumes are divided by the total before they are multiplied, so that no scale of weights
overflows. An undefined quotient is NaN.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from nedcore.graph.csr import Csr
from nedcore.runtime.pool import ThreadPool
from nedcore.scores.cluster_scores import compute_neds, sum_scores
from nedcore.scores.cluster_statistics import FIELDS, count_cluster_statistics
from nedgraph._storage import persistent
from nedgraph.graph import Graph
from nedgraph.graph.data import count_edges


@persistent("graph_totals", "n_nodes", "n_edges", "n_loops", "weight", "directed", "n_right")
class GraphTotals(NamedTuple):
    """The totals of a graph, or of a signed graph's positive edges."""

    n_nodes: int
    n_edges: int
    n_loops: int
    weight: float
    directed: bool
    n_right: int | None = None  # the vertices on the right side of a bipartite graph

    @classmethod
    def from_graph(cls, graph: Graph) -> GraphTotals:
        """Return the totals of a graph."""
        n_right = None if graph.side is None else int(np.count_nonzero(graph.side))
        return cls.from_matrix(graph.data.csr, graph.directed, n_right)

    @classmethod
    def from_matrix(cls, csr: Csr, directed: bool, n_right: int | None = None) -> GraphTotals:
        """Return the totals of an adjacency matrix."""
        weight = csr.weight_sum if directed else (csr.weight_sum + csr.loop_weight) / 2
        return cls(csr.n, count_edges(csr, directed), csr.n_loops, weight, directed, n_right)

    @property
    def mean_entry(self) -> float:
        """The mean of the adjacency matrix, or of a bipartite graph's left × right block."""
        if not self.weight:
            return 0.0
        if self.n_right is not None:
            return self.weight / ((self.n_nodes - self.n_right) * self.n_right)
        return self.weight / self.n_nodes**2 * (1 if self.directed else 2)


def divide_or_nan(numerator: Any, denominator: Any) -> np.ndarray:
    """Return the quotient, or NaN where ``denominator`` is not positive."""
    return numerator / np.where(denominator > 0, denominator, np.nan)


def stack_fields(**fields: np.ndarray) -> np.ndarray:
    """Stack one array per field into a table for ``ClusterStatistics``."""
    return np.stack([fields[name] for name in FIELDS], axis=1, dtype=np.float64).T


class _Field:
    """One statistic of every cluster, as a view of the table."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._row = FIELDS.index(name)

    def __get__(self, statistics: ClusterStatistics, owner: type | None = None) -> np.ndarray:
        return statistics.table[self._row]


@persistent("cluster_statistics", "table", "totals", "negative", "right_sizes")
class ClusterStatistics:
    """Each cluster's statistics, as the rows of ``table``. They add up over disjoint edge sets.

    On a signed graph they count the positive edges, and ``negative`` counts the others.
    """

    size = _Field()  # vertices
    edges = _Field()  # inner edges or arcs between distinct vertices, whatever their weight
    inner = _Field()  # the weight of the inner edges, loops included
    cut = _Field()  # the weight of the edges with one endpoint inside, in either direction
    out_volume = _Field()  # half the volume if undirected; the left members' if bipartite
    in_volume = _Field()

    negative: ClusterStatistics | None = None
    right_sizes: np.ndarray | None = None  # per cluster, the right-side members if bipartite
    _sums: dict[str, float] | None = None

    def __init__(self, table: np.ndarray, totals: GraphTotals) -> None:
        self.table = table
        self.totals = totals

    @classmethod
    def from_graph(
        cls, graph: Graph, codes: np.ndarray, n_clusters: int, pool: ThreadPool
    ) -> ClusterStatistics:
        """Compute the statistics for int32 ``codes`` in one pass over the edges."""
        directed, side = graph.directed, graph.side
        statistics = cls(
            count_cluster_statistics(graph.data.csr, directed, codes, n_clusters, pool, side),
            GraphTotals.from_graph(graph),
        )
        if side is not None:
            statistics.right_sizes = np.bincount(codes, side, n_clusters)
        if (negative := graph.data.negative_csr) is not None:
            table = count_cluster_statistics(negative, directed, codes, n_clusters, pool)
            statistics.negative = cls(table, GraphTotals.from_matrix(negative, directed))
        return statistics

    @property
    def volume(self) -> np.ndarray:
        """The sum of the weighted degrees, in and out."""
        return self.out_volume + self.in_volume

    def count_pairs(self, size: Any, right: Any = None) -> Any:
        """Count the possible edges among ``size`` vertices, ``right`` of them on the right side."""
        if right is not None:
            return (size - right) * right
        return size * (size - 1) * (1.0 if self.totals.directed else 0.5)

    @property
    def inner_pairs(self) -> np.ndarray:
        """The number of possible edges in each cluster."""
        return self.count_pairs(self.size, self.right_sizes)

    @property
    def all_pairs(self) -> float:
        """The number of possible edges in the graph."""
        return self.count_pairs(self.totals.n_nodes, self.totals.n_right)

    @property
    def absolute_weight(self) -> float:
        """The total weight, with negative edges counted by their magnitude."""
        return self.totals.weight + (self.negative.totals.weight if self.negative else 0)

    def compute_complement_volume(self) -> np.ndarray:
        """Return the volume outside each cluster."""
        volume = self.volume
        complement = 2 * self.totals.weight - volume
        # Sum the largest cluster's complement directly, since subtraction suffers cancellation.
        if len(volume):
            largest = volume.argmax()
            complement[largest] = volume[:largest].sum() + volume[largest + 1 :].sum()
        return np.maximum(complement, self.cut)

    def compute_ned(self) -> np.ndarray:
        """Return (n + e + D(C)) / (n + n(n-1)/2 + D(G, C)), with degrees in mean edge weights."""
        return compute_neds(*self._get_kernel_arguments())

    def compute_nedindex(self) -> float:
        """Return Σ NED(C) · D(C) / D(G)."""
        return self._get_sums()["nedindex"]

    def compute_modularity_terms(self, resolution: float) -> np.ndarray:
        """Return each cluster's fraction of the weight, minus its null model expectation."""
        if not self.absolute_weight:
            return np.full(len(self.size), np.nan)
        terms = np.zeros(len(self.size))
        for fraction, layer in self._split_by_sign():
            weight = layer.totals.weight
            expected = (layer.out_volume / weight) * (layer.in_volume / weight)
            terms += fraction * (layer.inner / weight - resolution * expected)
        return terms

    def compute_modularity(self, resolution: float) -> float:
        """Return modularity in the form for the graph's kind: directed, signed or bipartite."""
        if self.negative is None:
            return self._sum_modularity(resolution)
        layers = self._split_by_sign()
        return sum(fraction * layer._sum_modularity(resolution) for fraction, layer in layers)

    def compute_coverage(self) -> float:
        """Return the fraction of the weight inside clusters."""
        return self._get_sums()["coverage"]

    def compute_performance(self) -> float:
        """Return the fraction of vertex pairs that are adjacent exactly if in one cluster."""
        totals, sums = self.totals, self._get_sums()
        if totals.n_nodes < 2 or not totals.weight:
            return math.nan
        pairs = sums["pairs"] * (1.0 if totals.directed else 0.5)
        if self.right_sizes is not None:
            pairs = float(self.inner_pairs.sum())
        n_errors = (pairs - sums["edges"]) + (totals.n_edges - totals.n_loops - sums["edges"])
        return 1 - n_errors / self.all_pairs

    def compute_conductances(self) -> np.ndarray:
        """Return cut / min(volume, complement volume) for each cluster."""
        return divide_or_nan(self.cut, np.minimum(self.volume, self.compute_complement_volume()))

    def compute_conductance(self) -> float:
        """Return the mean conductance of the clusters where it is defined."""
        return self._get_sums()["conductance"]

    def compute_columns(self, resolution: float) -> dict[str, np.ndarray]:
        """Return the columns of the per-cluster table."""
        size, cut, volume = self.size, self.cut, self.volume
        columns = {
            "size": size.astype(np.int64),
            "edges": self.edges.astype(np.int64),
            "volume": volume,
            "cut": cut.copy(),
            "ned": self.compute_ned(),
            "density": divide_or_nan(self.edges, self.inner_pairs),
            "conductance": self.compute_conductances(),
            "expansion": divide_or_nan(cut, size),
            "cut_ratio": divide_or_nan(cut, self._count_cut_pairs()),
            "normalized_cut": divide_or_nan(cut, volume)
            + divide_or_nan(cut, self.compute_complement_volume()),
            "modularity": self.compute_modularity_terms(resolution),
        }
        if self.right_sizes is not None:
            columns["left_size"] = (size - self.right_sizes).astype(np.int64)
            columns["right_size"] = self.right_sizes.astype(np.int64)
        if self.negative is not None:
            columns["negative_inner"] = self.negative.inner.copy()
            columns["negative_cut"] = self.negative.cut.copy()
        return columns

    def _sum_modularity(self, resolution: float) -> float:
        sums = self._get_sums()
        return sums["inner"] - resolution * sums["expected"]

    def _count_cut_pairs(self) -> np.ndarray:
        totals, size, right = self.totals, self.size, self.right_sizes
        if right is None or totals.n_right is None:
            return size * (totals.n_nodes - size) * (2 if totals.directed else 1)
        left, n_left = size - right, totals.n_nodes - totals.n_right
        return left * (totals.n_right - right) + right * (n_left - left)

    def _split_by_sign(self) -> list[tuple[float, ClusterStatistics]]:
        """Return (signed weight fraction, statistics) for each sign that has edges."""
        total = self.absolute_weight
        layers = [(self.totals.weight / total, self)] if self.totals.weight else []
        if self.negative is not None:
            layers.append((-self.negative.totals.weight / total, self.negative))
        return layers

    def _get_kernel_arguments(self) -> tuple[np.ndarray, float, int, bool]:
        totals = self.totals
        return np.ascontiguousarray(self.table.T), totals.weight, totals.n_edges, totals.directed

    def _get_sums(self) -> dict[str, float]:
        if self._sums is None:
            self._sums = sum_scores(*self._get_kernel_arguments())
        return self._sums
