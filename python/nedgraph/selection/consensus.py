"""The consensus of several runs, in memory linear in the size of their labels."""

import numpy as np

from nedcore.graph.assemble import build_csr
from nedcore.graph.components import find_components
from nedcore.runtime.pool import ThreadPool
from nedgraph._utils.factorize import factorize
from nedgraph.graph import Graph
from nedgraph.graph.data import get_entry_rows
from nedgraph.metrics.agreement.contingency import Contingency
from nedgraph.partition import Partition

_WINDOW = 10
_CHUNK_SIZE = 1 << 14


def compare_runs(runs: list[np.ndarray], pool: ThreadPool) -> np.ndarray:
    """Return each run's mean ARI and NMI with the runs within ``_WINDOW`` of it, cyclically."""
    partitions = [Partition(run, np.arange(run.max(initial=-1) + 1)) for run in runs]
    scores: list[list[tuple[float, float]]] = [[] for _ in runs]
    for first in range(len(runs)):
        for second in {(first + step + 1) % len(runs) for step in range(_WINDOW)}:
            if second > first or first - second > _WINDOW:
                table = Contingency(partitions[first], partitions[second])
                pair = table.compute_ari(), table.compute_nmi()
                scores[first].append(pair)
                scores[second].append(pair)
                pool.report_progress(0)
    return np.array([np.mean(pairs, axis=0) for pairs in scores])


def compute_consensus(
    graph: Graph, runs: list[np.ndarray], medoid: np.ndarray, pool: ThreadPool
) -> np.ndarray:
    """Split the clusters of ``medoid`` into cores, then assign each vertex by plurality vote.

    A run votes for the core with the largest intersection with the vertex's cluster, so cores that
    are in one cluster in most runs are merged.
    """
    cores, count = _find_cores(graph, runs, medoid, pool)
    votes = np.empty((len(runs), graph.n_nodes), np.int32)
    for row, labels in zip(votes, runs, strict=True):
        best = np.zeros(graph.n_nodes, np.int64)
        np.maximum.at(best, labels, _count_intersections(labels, cores) * count + cores)
        row[:] = best[labels] % max(count, 1)
        pool.report_progress(0)
    return _find_modes(votes, cores, pool)


def compute_confidence(
    runs: list[np.ndarray], consensus: np.ndarray, pool: ThreadPool
) -> np.ndarray:
    """Return per vertex the mean Jaccard index of its clusters in a run and in ``consensus``."""
    sizes = np.bincount(consensus)[consensus]
    total = np.zeros(len(consensus))
    for labels in runs:
        intersections = _count_intersections(labels, consensus)
        total += intersections / (sizes + np.bincount(labels)[labels] - intersections)
        pool.report_progress(0)
    return total / len(runs)


def _find_cores(
    graph: Graph, runs: list[np.ndarray], medoid: np.ndarray, pool: ThreadPool
) -> tuple[np.ndarray, int]:
    """Return the components of the edges that are inner in ``medoid`` and in half of the runs."""
    sources, targets = get_entry_rows(graph.data.csr), graph.data.csr.indices
    is_inner = (medoid[sources] == medoid[targets]) & (graph.directed | (sources < targets))
    sources, targets = sources[is_inner], targets[is_inner]
    support = np.zeros(len(sources), np.int32)
    for labels in runs:
        support += labels[sources] == labels[targets]
        pool.report_progress(0)
    mask = 2 * support >= len(runs)
    stable_edges = build_csr(graph.n_nodes, sources[mask], targets[mask], None, True, pool)
    return find_components(stable_edges, None, pool)


def _count_intersections(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return per vertex the number of vertices with the same pair of labels."""
    (cells,), _ = factorize(first * np.int64(second.max(initial=0) + 1) + second)
    return np.bincount(cells)[cells]


def _find_modes(votes: np.ndarray, preferred: np.ndarray, pool: ThreadPool) -> np.ndarray:
    """Return the mode of each column, with ties going to ``preferred``. Sorts ``votes``."""
    for start in range(0, len(preferred), _CHUNK_SIZE):
        votes[:, start : start + _CHUNK_SIZE].sort(axis=0)
        pool.report_progress(0)
    modes, previous = preferred, votes[0]
    run_lengths = max_scores = np.zeros(len(preferred))
    for row in votes:
        run_lengths = np.where(row == previous, run_lengths + 1, 1)
        scores = run_lengths + (row == preferred) / 2
        modes = np.where(scores > max_scores, row, modes)
        max_scores, previous = np.maximum(max_scores, scores), row
        pool.report_progress(0)
    return modes
