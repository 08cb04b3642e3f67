"""Graph layout: stress majorization of each component, then circle packing of the components.

The matrices here are dense, so callers pass at most a few thousand vertices or clusters.
"""

import numpy as np

_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))
_MAX_PIVOTS = 50
_CHUNK_ROWS = 32  # rows of the distance matrix per chunk, to fit in the cache


def _make_spiral(count: int) -> np.ndarray:
    """Return points on a Fermat spiral that fill the unit disc evenly, from the center outward."""
    indices = np.arange(count)
    angles = indices * _GOLDEN_ANGLE
    return np.sqrt(indices / max(count, 1))[:, None] * np.stack([np.cos(angles), np.sin(angles)], 1)


def compute_layout(endpoints: np.ndarray, lengths: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """Return a center for each disc, so that edges approximate ``lengths`` and no discs overlap."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components, shortest_path

    n = len(radii)
    points = np.zeros((n, 2))
    if n < 2:
        return points
    matrix = csr_array((lengths, tuple(endpoints.T.astype(np.int32))), shape=(n, n))
    distances = shortest_path(matrix.maximum(matrix.T))
    n_components, component = connected_components(matrix, directed=False)
    extents = np.zeros(n_components)
    for index in range(n_components):
        members = np.flatnonzero(component == index)
        if len(members) > 1:
            local = _remove_overlaps(
                _minimize_stress(distances[np.ix_(members, members)]), radii[members]
            )
            points[members] = local - (local.min(0) + local.max(0)) / 2
        extents[index] = (np.hypot(*points[members].T) + 1.3 * radii[members]).max()
    return points + _pack_discs(extents)[component]


def _minimize_stress(distances: np.ndarray) -> np.ndarray:
    """Minimize Σ (distance − target)² / target² by majorization.

    It uses ``einsum`` rather than BLAS, whose threads synchronize slowly on a loaded machine.
    """
    n = len(distances)
    # The spiral separates vertices with equal distances, which MDS maps to the same point.
    points = _compute_pivot_mds(distances) + _make_spiral(n) * distances.mean() / 20
    closeness = 1 / (distances + np.diag(np.full(n, np.inf)))
    weights = closeness**2
    inverse_laplacian = np.linalg.inv(np.diag(weights.sum(1)) - weights + 1 / n)
    closeness, tolerance = closeness.astype(np.float32), 1e-3 * distances.mean()
    for _ in range(300 if n < 300 else 80):
        points, previous = (
            np.einsum("ij,kj->ik", inverse_laplacian, _compute_forces(points, closeness)),
            points,
        )
        if np.abs(points - previous).max() < tolerance:
            break
    _, _, rotation = np.linalg.svd(points, full_matrices=False)
    return points @ rotation.T  # Align the principal axis with x.


def _compute_pivot_mds(distances: np.ndarray) -> np.ndarray:
    """Return the pivot MDS embedding of a distance matrix (Brandes and Pich, 2006)."""
    n = len(distances)
    squares = distances[:, np.linspace(0, n - 1, min(n, _MAX_PIVOTS)).astype(int)] ** 2
    centered = (squares.mean(0) + squares.mean(1)[:, None] - squares.mean() - squares) / 2
    eigenvalues, vectors = np.linalg.eigh(np.einsum("ij,ik->jk", centered, centered))
    scale = (n / len(eigenvalues) / np.maximum(eigenvalues[:-3:-1], 1e-12)) ** 0.25
    return centered @ vectors[:, :-3:-1] * scale


def _compute_forces(points: np.ndarray, closeness: np.ndarray) -> np.ndarray:
    """Return, as 2 x n, each point's sum of unit vectors from the others, weighted by closeness."""
    x, y = np.ascontiguousarray(points.T, np.float32)
    forces = np.empty((2, len(points)))
    for start in range(0, len(points), _CHUNK_ROWS):
        rows = slice(start, start + _CHUNK_ROWS)
        dx, dy = x[rows, None] - x, y[rows, None] - y
        scale = closeness[rows] / np.sqrt(dx * dx + dy * dy + np.float32(1e-18))
        forces[:, rows] = [np.einsum("ij,ij->i", scale, offsets) for offsets in (dx, dy)]
    return forces - forces.mean(1, keepdims=True)  # Remove the rounding error in the sum.


def _remove_overlaps(points: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """Move overlapping discs apart, in place."""
    from scipy.spatial import KDTree

    for _ in range(200):
        first, second = KDTree(points).query_pairs(2.2 * radii.max(), output_type="ndarray").T
        offsets = points[first] - points[second]
        distances = np.maximum(np.hypot(*offsets.T), 1e-9)
        minimum = radii[first] + radii[second]
        if (distances >= minimum).all():
            break
        shift = offsets * (np.maximum(1.1 * minimum - distances, 0) / distances / 2)[:, None]
        np.add.at(points, first, shift)
        np.subtract.at(points, second, shift)
    return points


def _pack_discs(radii: np.ndarray) -> np.ndarray:
    """Return disc centers: by descending radius, each gets the free position nearest the origin."""
    candidates = _make_spiral(20_000) * 4 * np.sqrt((radii**2).sum())
    x, y = candidates.T.copy()
    clearance = np.full(len(candidates), np.inf)
    centers = np.zeros((len(radii), 2))
    for disc in np.argsort(-radii, kind="stable"):
        index = np.argmax(clearance >= radii[disc])
        centers[disc] = candidates[index]
        clearance = np.minimum(
            clearance, np.sqrt((x - x[index]) ** 2 + (y - y[index]) ** 2) - radii[disc]
        )
    return centers
