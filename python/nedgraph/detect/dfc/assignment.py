"""Assign each vertex to the cluster of highest pull, and keep the clusters connected."""

import math

import numpy as np

from nedcore.field.pull import VertexMover
from nedcore.graph.components import find_components
from nedcore.graph.csr import Csr
from nedcore.runtime.pool import ThreadPool
from nedgraph.detect.field import create_walk_field

NO_VERTICES = np.empty(0, np.int32)

_MAX_ADDITIONS = 2**20  # per hop; a graph of 30,000 entries is exact up to 32 clusters
_MAX_REPAIRS = 8
_MAX_ATTEMPTS = 4
# The approximations apply in full from _LARGE_ENTRY_COUNT entries, and less on smaller graphs.
_LARGE_ENTRY_COUNT = 2**20
_TOLERANCE = 4e-3  # the error allowed in a pull
_TYPICAL_UNCERTAINTY, _MAX_UNCERTAINTY = 0.25, 2.0  # VertexMover's uncertainty_factor
_MIN_MOVE_FRACTION = 1e-4  # A round that moves at most this fraction of the vertices is the last.
# Where most pulls are nearly tied, convergence takes hundreds of rounds. So moves stop after
# reading the matrix _MAX_PASSES times, or _MIN_READ_LIMIT entries if that is more.
_MAX_PASSES = 3
_MIN_READ_LIMIT = 2**20


def assign_by_potential(
    csr: Csr,
    labels: np.ndarray,
    hops: int,
    pool: ThreadPool,
    *,
    fixed: np.ndarray = NO_VERTICES,
    keep_count: bool = False,
) -> np.ndarray:
    """Return labels in which each vertex of a symmetric matrix is in the cluster of highest pull.

    Within each component, the clusters must be connected, and stay so. They first grow over the
    vertices labeled -1; a component without a cluster keeps that label. ``fixed`` never move.
    """
    if not csr.n_entries:
        return labels
    unassigned = int(labels.max()) + 1
    initial = np.where(labels < 0, np.int32(unassigned), labels)
    field = create_walk_field(csr, initial, unassigned + 1, hops, _MAX_ADDITIONS, pool)
    scale = min(csr.n_entries / _LARGE_ENTRY_COUNT, 1)
    uncertainty = _TYPICAL_UNCERTAINTY**scale * _MAX_UNCERTAINTY ** (1 - scale)
    min_moves = int(_MIN_MOVE_FRACTION * csr.n)
    read_limit: float = max(_MAX_PASSES * (csr.n + csr.n_entries), _MIN_READ_LIMIT)
    if labels.min() < 0:  # Growth alone gives a poor partition, so run to convergence.
        read_limit = math.inf
    tolerance = _TOLERANCE * scale
    mover = VertexMover(field, fixed, keep_count, tolerance, uncertainty, min_moves, read_limit)
    mover.grow_clusters(NO_VERTICES, pool)
    pool.report_progress(0.5)
    for _ in range(_MAX_REPAIRS):
        if not mover.run_moves(pool):
            break
        disconnected = _find_disconnected_vertices(csr, field.labels, fixed, pool)
        if not len(disconnected):
            break
        mover.grow_clusters(disconnected, pool)
    return np.where(field.labels == unassigned, np.int32(-1), field.labels)


def assign_keeping_count(csr: Csr, labels: np.ndarray, hops: int, pool: ThreadPool) -> np.ndarray:
    """Run ``assign_by_potential``, with the clusters fixed that would lose over half their size.

    If there are more clusters than the field supports, some would shrink to one vertex. After
    ``_MAX_ATTEMPTS``, a cluster is only guaranteed to keep that one vertex.
    """
    sizes = np.bincount(labels)
    is_fixed = np.zeros(len(sizes), bool)
    for _ in range(_MAX_ATTEMPTS):
        fixed = np.flatnonzero(is_fixed[labels]).astype(np.int32)
        result = assign_by_potential(csr, labels, hops, pool, fixed=fixed, keep_count=True)
        has_shrunk = 2 * np.bincount(result, minlength=len(sizes)) < sizes
        if not has_shrunk.any():
            break
        is_fixed |= has_shrunk
    return result


def _find_disconnected_vertices(
    csr: Csr, labels: np.ndarray, fixed: np.ndarray, pool: ThreadPool
) -> np.ndarray:
    """Return the vertices outside their cluster's main fragment in their graph component.

    A fragment is a connected component of a cluster. The main one has a fixed vertex, or else is
    the largest.
    """
    fragments, fragment_count = find_components(csr, labels, pool)
    representatives = np.empty(fragment_count, np.int32)
    representatives[fragments] = np.arange(csr.n, dtype=np.int32)
    clusters = labels[representatives].astype(np.int64)
    if np.bincount(clusters).max() == 1:
        return NO_VERTICES
    groups = clusters * csr.n + find_components(csr, None, pool)[0][representatives]
    sizes = np.bincount(fragments)
    sizes[fragments[fixed]] = csr.n
    order = np.lexsort((-sizes, groups))
    is_disconnected = np.zeros(fragment_count, bool)
    is_disconnected[order[1:]] = np.diff(groups[order]) == 0
    return np.flatnonzero(is_disconnected[fragments]).astype(np.int32)
