"""The degree-corrected planted partition model with one mixing parameter, and its evidence.

With v(c) the fraction of the volume in cluster c, an edge's rate relative to the configuration
model is μ between clusters and μ + (1 − μ) / v(c) inside c (Prokhorenkova and Tikhonov, 2019).
Negative edges have one rate inside clusters and a higher one between them. All values are in nats.
"""

import math
from functools import cached_property

import numpy as np

from nedcore.graph.csr import Csr
from nedcore.runtime.pool import ThreadPool
from nedgraph._utils.node_index import NodeIndex
from nedgraph.graph import Graph
from nedgraph.graph.data import (
    GraphData,
    drop_unit_weights,
    get_entry_rows,
    get_entry_weights,
    replace_matrix,
    to_signed_matrix,
)
from nedgraph.metrics.flow import compute_strengths
from nedgraph.metrics.statistics import ClusterStatistics

DECISIVE_EVIDENCE = math.log(1000)
_SMALL_CLUSTER_SIZE = 8
_MAX_EDGE_FRACTION = 1 / 32  # of the mean strength
_WEIGHT_SAMPLE_SIZE = 1 << 18
_SUFFICIENT_DEGREE = 10
_MIN_COUNT = 1e-30
_MIXING_TOLERANCE = 1e-4
_MAX_NEWTON_STEPS = 50


def compute_log_factorials(values: np.ndarray) -> np.ndarray:
    """Return ln x! for each x ≥ 0, by Stirling's series, which avoids importing scipy.special."""
    shifted = values + 3.0
    series = (shifted + 0.5) * np.log(shifted) - shifted + math.log(2 * math.pi) / 2
    series += (1 / 12 - 1 / (360 * shifted**2)) / shifted
    return series - np.log(shifted * (shifted - 1) * (shifted - 2))


class PlantedPartitionModel:
    """A graph as the model sees it: undirected, without loops, and with weights as counts.

    Attributes
    ----------
    graph
        That graph, without sides and names.
    strengths, negative_strengths
        The weighted degrees of each sign.
    vertex_count
        The number of vertices that have an edge. The model leaves the others out.
    """

    def __init__(self, graph: Graph, pool: ThreadPool) -> None:
        source = graph.data
        csr = _drop_loops(source.symmetric_csr, pool)
        negative = source.symmetric_negative_csr and _drop_loops(
            source.symmetric_negative_csr, pool
        )
        negative = negative if negative and negative.n_entries else None
        data = GraphData(csr, NodeIndex(graph.n_nodes), False, negative)
        if negative and graph.directed:  # Opposite arcs of opposite signs cancel.
            data = replace_matrix(data, to_signed_matrix(data), pool)
        self.graph = Graph.from_data(_convert_weights_to_counts(data, pool))
        data = self.graph.data
        self.strengths = compute_strengths(data.csr)
        self.negative_strengths = (
            compute_strengths(data.negative_csr) if data.negative_csr else None
        )
        is_isolated = self.strengths == 0
        if self.negative_strengths is not None:
            is_isolated &= self.negative_strengths == 0
        self._isolated = np.flatnonzero(is_isolated)
        self.vertex_count = graph.n_nodes - len(self._isolated)

    def fit(self, labels: np.ndarray, pool: ThreadPool, count: int | None = None) -> ModelFit:
        """Fit the rates to int32 labels below ``count``. The graph must have a positive edge."""
        count = count or int(labels.max()) + 1
        statistics = ClusterStatistics.from_graph(self.graph, labels, count, pool)
        sizes = statistics.size - np.bincount(labels[self._isolated], minlength=count)
        return ModelFit(labels, sizes, statistics)


def _drop_loops(csr: Csr, pool: ThreadPool) -> Csr:
    """Return the matrix without its diagonal."""
    if not csr.n_loops:
        return csr
    is_kept = get_entry_rows(csr) != csr.indices
    indptr = csr.indptr - np.searchsorted(np.flatnonzero(~is_kept), csr.indptr)
    weights = None if csr.weights is None else csr.weights[is_kept]
    return drop_unit_weights(Csr(indptr, csr.indices[is_kept], weights, pool), pool)


def _convert_weights_to_counts(data: GraphData, pool: ThreadPool) -> GraphData:
    """Return the graph with each weight w replaced by min(w / unit, cap).

    The unit Σw² / Σw gives the weights the variance of Poisson counts. With a heavy-tailed
    distribution that would leave almost no evidence, so it is halved until enough edges count. The
    cap keeps one heavy edge from counting as many independent ones. It is 1 unless the graph is so
    dense that no single edge matters.
    """
    matrices = [csr for csr in (data.csr, data.negative_csr) if csr and csr.n_entries]
    if all(csr.weights is None for csr in matrices):
        return data
    entry_count = sum(csr.n_entries for csr in matrices)
    step = 1 + entry_count // _WEIGHT_SAMPLE_SIZE
    sample = np.concatenate([get_entry_weights(csr)[::step] for csr in matrices])
    relative = sample / sample.max()  # Their squares cannot overflow.
    unit = sample.max() * (np.square(relative).sum() / relative.sum())
    min_mean = min(0.5, _SUFFICIENT_DEGREE * data.csr.n / entry_count)
    while np.minimum(sample, unit).mean() < min_mean * unit:
        unit /= 2
    mean_strength = np.minimum(sample, unit).mean() / unit * entry_count / data.csr.n
    cap = max(_MAX_EDGE_FRACTION * mean_strength, 1.0)

    def convert(csr: Csr) -> Csr:
        counts = np.minimum(get_entry_weights(csr), cap * unit)
        counts /= unit
        # Single precision removes the rounding errors that depend on the weights' unit.
        np.maximum(counts, _MIN_COUNT, out=counts, dtype=np.float32, casting="same_kind")
        return drop_unit_weights(Csr(csr.indptr, csr.indices, counts, pool), pool)

    negative = data.negative_csr and convert(data.negative_csr)
    return data.replace(csr=convert(data.csr), negative_csr=negative)


class ModelFit:
    """A partition with the model's maximum likelihood rates.

    Attributes
    ----------
    sizes, inner_edges, volume_fractions
        By label: the vertices that have an edge, the inner weight, and v(c).
    edge_count
        The weight of all positive edges.
    """

    def __init__(
        self, labels: np.ndarray, sizes: np.ndarray, statistics: ClusterStatistics
    ) -> None:
        self.labels, self.sizes, self.statistics = labels, sizes, statistics
        self.edge_count = statistics.totals.weight
        self.inner_edges = statistics.inner
        self.volume_fractions = statistics.volume / (2 * statistics.totals.weight)
        self.cluster_count = int(np.count_nonzero(sizes))

    @cached_property
    def _likelihood_terms(self) -> tuple[np.ndarray, np.ndarray, float]:
        """For clusters with inner edges: their number and 1 / v(c). Then the edges between."""
        has_edges = np.flatnonzero(self.inner_edges > 0)
        cut_edges = float(self.statistics.cut.sum()) / 2
        return self.inner_edges[has_edges], 1 / self.volume_fractions[has_edges], cut_edges

    @cached_property
    def mixing(self) -> float:
        """The estimate of μ, by Newton's method within a bracket."""
        inner_edges, rates, cut_edges = self._likelihood_terms
        mixing, low, high = cut_edges / self.edge_count, cut_edges / self.edge_count, 1.0
        for _ in range(_MAX_NEWTON_STEPS if cut_edges else 0):
            slopes = (1 - rates) / (mixing + (1 - mixing) * rates)
            slope = float((inner_edges * slopes).sum()) + cut_edges / mixing
            curvature = float((inner_edges * slopes**2).sum()) + cut_edges / mixing / mixing
            low, high = (mixing, high) if slope > 0 else (low, mixing)
            previous, mixing = mixing, mixing + slope / curvature
            if not low <= mixing <= high:
                mixing = (low + high) / 2
            if abs(mixing - previous) < _MIXING_TOLERANCE * mixing:
                break
        return min(mixing, 1.0)

    @property
    def smoothed_mixing(self) -> float:
        """μ with at least one edge between clusters, so that no log-likelihood is infinite."""
        return max(self.mixing, 1 / (self.edge_count + 1))

    @cached_property
    def negative_rates(self) -> tuple[float, float, float]:
        """The rates of negative edges inside and between clusters, and their log-likelihood."""
        negative = self.statistics.negative
        if negative is None:
            return 1.0, 1.0, 0.0
        total, inner = negative.totals.weight, negative.inner.sum()
        expected = total * np.square(negative.volume / (2 * negative.totals.weight)).sum()
        # One added edge on each side keeps both rates positive.
        inside, between = (inner + 1) / (expected + 1), (total - inner + 1) / (total - expected + 1)
        if inside >= between:
            return 1.0, 1.0, 0.0
        return inside, between, inner * math.log(inside) + (total - inner) * math.log(between)

    @cached_property
    def log_likelihood_ratio(self) -> float:
        """The log-likelihood less that of the configuration model."""
        inner_edges, rates, cut_edges = self._likelihood_terms
        inside = float((inner_edges * np.log(self.mixing + (1 - self.mixing) * rates)).sum())
        between = cut_edges * math.log(self.mixing) if self.mixing else 0.0
        return inside + between + self.negative_rates[2]

    @cached_property
    def cost(self) -> float:
        """The code length of the sizes, members and μ, beyond that of a single cluster."""
        sizes, count = self.sizes[self.sizes > 0], self.cluster_count
        if count == 1:
            return 0.0
        n = float(sizes.sum())
        of_members = (
            math.lgamma(n + 1) - compute_log_factorials(sizes).sum() - math.lgamma(count + 1)
        )
        of_sizes = math.lgamma(n) - math.lgamma(count) - math.lgamma(n - count + 1)
        return float(of_members + of_sizes + math.log(max(self.edge_count, 1)) / 2)

    @property
    def evidence(self) -> float:
        """The description length of a single cluster less that of this partition."""
        return self.log_likelihood_ratio - self.cost

    @property
    def has_small_clusters(self) -> bool:
        """Whether most vertices are in clusters too small for their rates to be estimated."""
        return bool(2 * self.sizes[self.sizes < _SMALL_CLUSTER_SIZE].sum() > self.sizes.sum())

    @property
    def compression_ratio(self) -> float:
        """The nats that the partition saves per nat that it costs; 0 for a single cluster."""
        return self.log_likelihood_ratio / self.cost if self.cost > 0 else 0.0

    @property
    def resolution(self) -> float:
        """The resolution at which modularity has this partition as its optimum (Newman, 2016)."""
        expected, mixing = float(np.square(self.volume_fractions).sum()), self.smoothed_mixing
        if self.cluster_count == 1 or mixing >= 1:
            return float(self.cluster_count > 1)
        excess_rate = (1 - mixing) / expected
        return excess_rate / math.log1p(excess_rate / mixing)
