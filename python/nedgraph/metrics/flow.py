"""The map equation: the bits per step that describe a random walk, given the clusters."""

import math
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from nedcore.graph.csr import Csr
from nedcore.runtime.pool import ThreadPool
from nedcore.scores.cluster_statistics import count_cluster_statistics
from nedcore.scores.pagerank import compute_arc_flow, compute_pagerank
from nedgraph.graph import Graph
from nedgraph.graph.data import get_entry_rows, get_entry_weights
from nedgraph.metrics.statistics import ClusterStatistics, GraphTotals

_TELEPORT = 0.15
# PageRank takes dozens of passes, so it is cached for the lifetime of the graph.
_PAGERANK_CACHE: WeakKeyDictionary[Graph, np.ndarray] = WeakKeyDictionary()


def compute_strengths(csr: Csr) -> np.ndarray:
    """Return each vertex's weighted degree in a symmetric matrix. A loop counts twice."""
    degrees = np.diff(csr.indptr).astype(np.float64)
    if csr.weights is not None:
        has_edges = degrees > 0
        degrees[has_edges] = np.add.reduceat(csr.weights, csr.indptr[:-1][has_edges])
    if csr.n_loops:
        is_loop = get_entry_rows(csr) == csr.indices
        degrees[csr.indices[is_loop]] += get_entry_weights(csr)[is_loop]
    return degrees


class Flow(NamedTuple):
    """The random walk's visit rate per vertex and, on a digraph, its flow per arc.

    On a signed graph the walk follows the positive edges. On a bipartite graph only the left
    vertices are encoded, so a step crosses two edges (Kheirkhahzadeh, Lancichinetti and Rosvall,
    2016).
    """

    graph: Graph
    visits: np.ndarray
    arcs: np.ndarray | None

    @classmethod
    def from_graph(cls, graph: Graph, pool: ThreadPool) -> Flow:
        """Compute the flow, which does not depend on the partition."""
        weight = GraphTotals.from_graph(graph).weight
        if graph.directed and weight:
            if graph not in _PAGERANK_CACHE:
                _PAGERANK_CACHE[graph] = compute_pagerank(graph.data.csr, _TELEPORT, pool)
            return cls(graph, *compute_arc_flow(graph.data.csr, _PAGERANK_CACHE[graph], pool))
        visits = compute_strengths(graph.data.symmetric_csr) / (2 * weight or 1)
        return cls(graph, visits if graph.side is None else 2 * visits * (1 - graph.side), None)

    def compute_codelength(
        self, codes: np.ndarray, statistics: ClusterStatistics, markov_time: float = 1.0
    ) -> float:
        """Return the two-level map equation for a code per vertex and the clusters' statistics."""
        n_clusters = len(statistics.size)
        rates = self.compute_boundary_rates(codes, n_clusters, statistics)
        return self.compute_tree_codelength(codes, np.full(n_clusters, -1), markov_time * rates)

    def compute_boundary_rates(
        self, codes: np.ndarray, n_clusters: int, statistics: ClusterStatistics | None = None
    ) -> np.ndarray:
        """Return each cluster's exit flow and enter flow at Markov time 1, as two rows."""
        graph, csr = self.graph, self.graph.data.csr
        with ThreadPool() as pool:
            if self.arcs is not None:
                csr = Csr(csr.indptr, csr.indices, self.arcs, pool)
                table = count_cluster_statistics(csr, True, codes, n_clusters, pool)
                flows = ClusterStatistics(table, GraphTotals.from_graph(graph))
                return np.stack([flows.out_volume, flows.in_volume]) - flows.inner
            statistics = statistics or ClusterStatistics.from_graph(graph, codes, n_clusters, pool)
        volume = statistics.totals.weight * (1 if graph.bipartite else 2)
        return np.tile(statistics.cut / (volume or 1), (2, 1))

    def compute_tree_codelength(
        self, leaves: np.ndarray, parents: np.ndarray, rates: np.ndarray
    ) -> float:
        """Return the multilevel map equation (Rosvall and Bergstrom, 2011).

        ``leaves`` has each vertex's module, ``parents`` each module's parent or -1 for the root,
        and ``rates`` each module's exit and enter flow. Every module and the root have a codebook,
        with a word for the exit, for each child module and for each child vertex.
        """
        if not self.visits.any():
            return math.nan
        (exit_rates, enter_rates), count = rates, len(parents)
        usage = np.bincount(parents + 1, enter_rates, count + 1)
        usage[1:] += exit_rates + np.bincount(leaves, self.visits, count)
        return _sum_p_log_p(usage) - _sum_p_log_p(rates) - _sum_p_log_p(self.visits)


def _sum_p_log_p(rates: np.ndarray) -> float:
    rates = rates[rates > 0]
    return float((rates * np.log2(rates)).sum())
