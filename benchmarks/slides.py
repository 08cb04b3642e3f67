"""The steps of DFC's slides in one pass, with SciPy: the baseline for ``refine=False``."""

from typing import Any

import numpy as np
from scipy.sparse.csgraph import dijkstra

HOPS = 4
SIGMA = np.sqrt(2) * HOPS / 3


def run_one_pass_steps(matrix: Any, n_clusters: int) -> np.ndarray:
    """Return a label per vertex. Vertices outside every field get the label ``n_clusters``."""
    adjacency = (matrix + matrix.T != 0).astype(float)
    centers = _select_centers(adjacency, n_clusters)
    hops = _compute_distances(adjacency, centers)
    strength = 2 * hops / SIGMA**2 * _compute_potential(hops)
    second_strongest, strongest = np.sort(strength, axis=0)[-2:]
    labels = np.where(strongest > second_strongest, strength.argmax(axis=0), n_clusters)
    labels[centers] = np.arange(n_clusters)
    while len(unassigned := np.flatnonzero(labels == n_clusters)):
        members = (labels[:, None] == np.arange(n_clusters)).astype(float)
        chunks = np.array_split(unassigned, len(unassigned) // 256 + 1)
        pull = np.vstack(
            [_compute_potential(_compute_distances(adjacency, chunk)) @ members for chunk in chunks]
        )
        is_reached = pull.any(axis=1)
        if not is_reached.any():
            break
        labels[unassigned[is_reached]] = pull[is_reached].argmax(axis=1)
    return labels


def _select_centers(adjacency: Any, count: int) -> np.ndarray:
    n, degree = adjacency.shape[0], np.diff(adjacency.indptr)
    candidates = np.sort(np.argsort(-degree, kind="stable")[: max(256, 4 * count)])
    logs = np.log(np.maximum(degree, 1))
    information = (degree * logs - adjacency @ logs) / ((n - 1) * np.log(n - 1))
    distances = dijkstra(adjacency, indices=candidates, unweighted=True)
    reached = np.isfinite(distances)
    total = np.maximum(distances.sum(axis=1, where=reached), 1)
    closeness = (reached.sum(axis=1) - 1) ** 2 / ((n - 1) * total)
    importance = (degree / (n - 1) + information)[candidates] * closeness
    return candidates[np.argsort(-importance, kind="stable")[:count]]


def _compute_distances(adjacency: Any, sources: np.ndarray) -> np.ndarray:
    """Return the distances from ``sources``, clipped to ``HOPS`` + 1."""
    return dijkstra(adjacency, indices=sources, unweighted=True, limit=HOPS).clip(max=HOPS + 1)


def _compute_potential(hops: np.ndarray) -> np.ndarray:
    return np.r_[np.exp(-((np.arange(HOPS + 1) / SIGMA) ** 2)), 0][hops.astype(np.intp)]
