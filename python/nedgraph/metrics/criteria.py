"""Whole-partition scores that other methods optimize, as formulas over the statistics."""

import math
from typing import Any

import numpy as np

from nedgraph.graph import Graph
from nedgraph.metrics.statistics import ClusterStatistics, GraphTotals


def get_default_cpm_resolution(graph: Graph) -> float:
    """Return the mean entry of the positive adjacency matrix, or of its bipartite block."""
    return GraphTotals.from_graph(graph).mean_entry


def compute_cpm(statistics: ClusterStatistics, resolution: float | None) -> float:
    """Return Σ inner(C) − resolution · pairs(C), with negative weights included."""
    if not statistics.absolute_weight:
        return math.nan
    if resolution is None:
        resolution = statistics.totals.mean_entry
    inner = statistics.inner.sum() - (statistics.negative.inner.sum() if statistics.negative else 0)
    return float(inner - resolution * statistics.inner_pairs.sum())


def compute_surprise(statistics: ClusterStatistics) -> float:
    """Return m · D(the inner fraction of the weight ‖ the inner fraction of the pairs)."""
    totals = statistics.totals
    if not totals.weight:
        return math.nan
    loop_pairs = totals.n_nodes if totals.n_loops else 0  # With loops, each vertex adds a pair.
    expected = (statistics.inner_pairs.sum() + loop_pairs) / (statistics.all_pairs + loop_pairs)
    return float(totals.n_edges * _compute_kl(statistics.compute_coverage(), expected))


def compute_significance(statistics: ClusterStatistics) -> float:
    """Return Σ pairs(C) · D(the density of C ‖ the density of the graph)."""
    totals = statistics.totals
    if totals.n_edges == totals.n_loops:
        return math.nan
    pairs = statistics.inner_pairs
    density = (totals.n_edges - totals.n_loops) / statistics.all_pairs
    return float((pairs * _compute_kl(statistics.edges / np.maximum(pairs, 1), density)).sum())


def compute_modularity_density(statistics: ClusterStatistics) -> float:
    """Return Σ (2 · inner(C) − cut(C)) / size(C)."""
    if not statistics.totals.weight:
        return math.nan
    return float(((2 * statistics.inner - statistics.cut) / statistics.size).sum())


def _compute_kl(observed: Any, expected: float) -> Any:
    """Return the KL divergence of two Bernoulli distributions, negated if observed < expected."""
    total = 0.0
    for q, p in ((observed, expected), (1 - observed, 1 - expected)):
        if p > 0:
            total = total + q * np.log(np.where(q > 0, q / p, 1))
    return np.where(observed < expected, -total, total)
