"""Test the splits of a set of points, from the top down, against samples of one Gaussian.

The scheme is that of SigClust (Liu and others, 2008) and sc-SHC (Grabski and others, 2023). Each
split has two statistics: the variance that it explains, which detects a gap between convex groups,
and the fraction of neighbors across it, which detects any shape and any ratio of sizes.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from nedcore.runtime.pool import ThreadPool
from nedgraph._utils.node_index import NodeIndex
from nedgraph.detect.engine import optimize
from nedgraph.detect.inference.cluster_tests import SIGNIFICANCE_LEVEL, run_sequential_test
from nedgraph.detect.inference.split_tree import SplitTree, bisect_points
from nedgraph.graph import Graph
from nedgraph.graph.data import assemble_graph
from nedgraph.graph.neighbors import find_neighbors
from nedgraph.graph.origin import Metric, Origin
from nedgraph.graph.vectors import embed_points, weight_neighbors

_NEIGHBOR_COUNT = 15
_MIN_SIDE_SIZE = 3
_MAX_SIDE_SIZE = 200  # A split is tested on a random subsample, to bound the cost.
_NULL_SIZE_RATIO = 4  # of a simulated sample to the smaller side
_MIN_NULL_SIZE = 100
_STATISTIC_COUNT = 2
_MINOR_SIDE_FRACTION = 0.15


def fit_gaussian(values: np.ndarray) -> Callable[[int, np.random.Generator], np.ndarray]:
    """Return a function that draws points with the mean and covariance of ``values``, scaled."""
    scaled = values.astype(np.float64) / (np.abs(values).max(initial=0) or 1)
    mean = scaled.mean(axis=0)
    factor = np.linalg.qr(scaled - mean, mode="r") / math.sqrt(max(len(values) - 1, 1))
    return lambda count, rng: mean + rng.standard_normal((count, len(factor))) @ factor


class SplitResults(NamedTuple):
    """The p-value of all splits together, and by label: its p-value and its merged cluster."""

    p_value: float
    cluster_p_values: np.ndarray
    merged_labels: np.ndarray


def run_split_tests(
    graph: Graph, origin: Origin, labels: np.ndarray, seed: int, pool: ThreadPool
) -> SplitResults:
    """Test the clusters ``labels`` of a neighbor graph. The labels must have no gaps.

    The p-value of a split is divided by its fraction of the points, and is at least that of the
    split above it, which controls the family-wise error rate (Meinshausen, 2008). Each connected
    component starts a new sequence. A cluster has the p-value of the last split tested above it.

    An insignificant split merges all clusters below it, unless one side is minor: a few outliers
    must not hide the structure of the rest. That side then joins its most strongly linked cluster.
    """
    tree, points = (
        SplitTree(graph.data.csr, labels, pool),
        embed_points(origin.values, origin.metric),
    )
    merged_labels = np.arange(labels.max() + 1, dtype=np.int32)
    cluster_p_values, min_p_value = np.ones(len(merged_labels)), 1.0
    pending, completed_count = [(tree.roots, 0.0)], 0
    attachments: list[tuple[list[int], int]] = []
    while pending:
        nodes, parent_p_value = pending.pop()
        members = tree.list_members(nodes)
        if len(nodes) > 1 or nodes[0] in tree.children:
            halves = tree.split_nodes(nodes, points)
            mask = np.isin(members, tree.list_members(halves[0]))
            rng = np.random.default_rng([seed, members[0], len(members)])
            correction = _STATISTIC_COUNT * len(labels) / len(members)
            split_test = _SplitTest(origin.values[members], origin.metric, mask, rng, pool)
            p_value = max(split_test.compute_p_value(correction), parent_p_value)
            min_p_value = min(min_p_value, p_value)
            leaves = tree.list_leaves(nodes)
            if len(nodes) > 1 or p_value <= SIGNIFICANCE_LEVEL:
                cluster_p_values[leaves] = p_value
                pending += [(half, p_value if len(nodes) == 1 else 0.0) for half in halves]
                continue
            minor, major = halves if 2 * mask.sum() <= len(mask) else halves[::-1]
            if (minor_size := len(tree.list_members(minor))) < _MINOR_SIDE_FRACTION * len(mask):
                leaves = tree.list_leaves(minor)
                attachments.append((leaves, tree.find_linked_leaf(leaves, tree.list_leaves(major))))
                pending.append((major, parent_p_value))
                completed_count += minor_size
                continue
            merged_labels[leaves] = leaves[0]
        completed_count += len(members)
        pool.report_progress(completed_count / len(labels))
    for leaves, target in reversed(attachments):
        merged_labels[leaves] = merged_labels[target]
        cluster_p_values[leaves] = cluster_p_values[target]
    return SplitResults(min_p_value, cluster_p_values, merged_labels)


class _SplitTest:
    """The test of one split of ``values`` into ``mask`` and its complement."""

    def __init__(
        self,
        values: np.ndarray,
        metric: Metric,
        mask: np.ndarray,
        rng: np.random.Generator,
        pool: ThreadPool,
    ) -> None:
        mask = mask if 2 * mask.sum() <= len(mask) else ~mask
        order = rng.permutation(len(mask))[: len(mask) * _MAX_SIDE_SIZE // mask.sum()]
        self._values, self._mask = values[order], mask[order]
        self._metric, self._rng, self._pool = metric, rng, pool

    def compute_p_value(self, correction: float) -> float:
        """Return the lower p-value of the two statistics, times ``correction``."""
        values, mask, metric = self._values, self._mask, self._metric
        if (side_size := int(mask.sum())) < _MIN_SIDE_SIZE:
            return 1.0
        # A small group of a large sample is no better separated than half of a small sample.
        null_size = min(max(_NULL_SIZE_RATIO * side_size, _MIN_NULL_SIZE), len(values))
        draw_points = fit_gaussian(values[: _NULL_SIZE_RATIO * _MAX_SIDE_SIZE])
        points = embed_points(values, metric)

        @cache
        def simulate(index: int) -> tuple[np.ndarray, np.ndarray, float]:
            self._pool.report_progress(0)
            sample = embed_points(draw_points(null_size, self._rng), metric)
            return sample, *bisect_points(sample)

        def simulate_variance(index: int) -> float:
            # In many dimensions the sample covariance is less spherical than the true one, and
            # the score is highest for a spherical one.
            spherical = self._rng.standard_normal((null_size, points.shape[1]))
            spherical_score = _score_variance(spherical, *bisect_points(spherical))
            return max(_score_variance(*simulate(index)), spherical_score)

        p_value, neighbor_count = 1.0, min(_NEIGHBOR_COUNT, side_size - 1)
        if null_size == len(values):  # The variance cannot detect a small group.
            observed = _score_variance(points, mask, bisect_points(points)[1])
            (p_value,) = run_sequential_test(observed, simulate_variance, correction)
        if p_value > SIGNIFICANCE_LEVEL / 50 and null_size > 2 * _NEIGHBOR_COUNT:
            observed = _score_cut(
                find_neighbors(points, neighbor_count, np.flatnonzero(mask)), mask
            )
            (cut_p_value,) = run_sequential_test(
                observed,
                lambda index: _search_cut(*simulate(index)[:2], neighbor_count),
                correction,
            )
            p_value = min(p_value, cut_p_value)
        return float(p_value)


def _search_cut(points: np.ndarray, two_means_mask: np.ndarray, neighbor_count: int) -> float:
    """Return the better score of two splits: 2-means, and the top of Leiden's tree."""
    neighbors, names = find_neighbors(points, neighbor_count), NodeIndex(len(points))
    with ThreadPool() as pool:
        data = assemble_graph(*weight_neighbors(neighbors), names, False, pool, mirror=True)
        labels = optimize(Graph.from_data(data), pool, n_iterations=1)
        labels = np.unique(labels, return_inverse=True)[1].astype(np.int32)
        tree = SplitTree(data.csr, labels, pool)
    masks = [two_means_mask]
    if labels.any():
        masks.append(np.isin(labels, tree.list_leaves(tree.split_nodes(tree.roots, points)[0])))
    masks = [mask if 2 * mask.sum() <= len(mask) else ~mask for mask in masks]
    return max(_score_cut(neighbors[mask], mask) for mask in masks)


def _score_variance(points: np.ndarray, mask: np.ndarray, principal_scatter: float) -> float:
    """Return the scatter between the two sides, relative to that along the first principal axis."""
    size = np.count_nonzero(mask)
    gap = points[mask].mean(axis=0) - points[~mask].mean(axis=0)
    between = gap @ gap * size * (len(mask) - size) / len(mask)
    fraction = between / principal_scatter if principal_scatter else 0.0
    return -math.log(max(1 - fraction, 1e-12))


def _score_cut(neighbors: np.ndarray, mask: np.ndarray) -> float:
    """Return −ln of the fraction of a side's ``neighbors`` that are outside its ``mask``."""
    return -math.log((np.count_nonzero(~mask[neighbors]) + 1) / neighbors.size)
