"""The scores of every cut of a merge tree."""

from typing import Any

import numpy as np

from nedcore.runtime.pool import ThreadPool
from nedcore.trees.dendrogram import Dendrogram, check_leaves
from nedgraph.graph import Graph
from nedgraph.metrics.statistics import ClusterStatistics, GraphTotals, divide_or_nan


class _NestedStatistics(ClusterStatistics):
    """The statistics of nested clusters, with complement volumes from the kernel."""

    def __init__(self, graph: Graph, tree: Dendrogram, pool: ThreadPool) -> None:
        table, self._complement = tree.compute_statistics(graph.data.csr, graph.directed, pool)
        super().__init__(table, GraphTotals.from_graph(graph))

    def compute_complement_volume(self) -> np.ndarray:
        return self._complement


def as_dendrogram(matrix: Any, n: int) -> Dendrogram:
    """Check a linkage matrix of n > 0 leaves. Only its first two columns matter."""
    matrix = np.asarray(matrix)
    if matrix.dtype.kind not in "iuf" or matrix.ndim != 2:
        raise TypeError("method must be a method name or a SciPy linkage matrix")
    check_leaves(n)
    if matrix.shape not in ((n - 1, 4), (n - 1, 2)):
        raise ValueError(
            f"a linkage matrix of {n:,} vertices has the shape {(n - 1, 4)}, not {matrix.shape}"
        )
    merges = matrix[:, :2]
    is_valid = (merges >= 0) & (merges < 2 * n - 1) & (merges == np.floor(merges))
    if not is_valid.all():
        row, side = divmod(int(is_valid.argmin()), 2)
        raise ValueError(
            f"row {row} of the linkage matrix merges {merges[row, side]}, which is not a cluster id"
        )
    return Dendrogram(merges.astype(np.int32, order="C"))


def score_cuts(
    graph: Graph, tree: Dendrogram, classes: np.ndarray | None, pool: ThreadPool
) -> dict[str, np.ndarray]:
    """Return each score for the cuts into 1 to n clusters, as sums of per-cluster terms."""
    statistics = _NestedStatistics(graph, tree, pool)
    fractions = divide_or_nan(statistics.inner, statistics.inner[-1])
    conductances = statistics.compute_conductances()
    is_defined = ~np.isnan(conductances)
    pool.report_progress(0.9)
    scores = {
        "nedindex": tree.sum_cuts(statistics.compute_ned() * fractions).clip(0, 1),
        "modularity": tree.sum_cuts(statistics.compute_modularity_terms(1.0)),
        "conductance": divide_or_nan(
            tree.sum_cuts(np.where(is_defined, conductances, 0)),
            tree.sum_cuts(is_defined.astype(np.float64)),
        ).clip(0, 1),
        "coverage": tree.sum_cuts(fractions).clip(0, 1),
    }
    if classes is not None:
        pool.report_progress(0.95)
        scores["nmi"] = _compute_nmi(tree, classes)
    return scores


def _compute_nmi(tree: Dendrogram, classes: np.ndarray) -> np.ndarray:
    """Return each cut's NMI. For cluster sizes c, n times the entropy is n ln n − Σ c ln c."""
    count, is_unlabeled = int(classes.max()) + 1, classes < 0
    cuts = tree.sum_cuts(tree.compute_class_terms(is_unlabeled.astype(np.int32), 1))
    codes = np.where(is_unlabeled, count, classes).astype(np.int32)
    joint = tree.sum_cuts(tree.compute_class_terms(codes, count))
    entropy, true_entropy = cuts[0] - cuts, cuts[0] - joint[0]
    information, entropy_sum = entropy - (joint[0] - joint), entropy + true_entropy
    # n times an entropy is 0 or above 1. If both are 0, the partitions are equal.
    return np.where(entropy_sum < 1, 1, divide_or_nan(2 * information, entropy_sum).clip(0, 1))
