"""Form clusters around important vertices by the data field alone, without the optimizer."""

import numpy as np

from nedcore.field.centers import find_nearest_centers, select_uncorrelated_centers
from nedcore.field.one_hop import merge_clusters, move_vertices
from nedcore.graph.components import find_components
from nedcore.graph.csr import Csr
from nedcore.runtime.pool import ThreadPool
from nedgraph.detect.field import compute_hop_potentials

_MAX_EXPANSION = 64  # the entries read per step of a center's field, relative to its degree
_MAX_PASSES = 8  # of the one-hop potential step, per round
_ROUND_COUNT = 2  # The second round corrects the boundaries of the merged clusters.


def cluster_by_field(
    csr: Csr, ranking: np.ndarray, n_clusters: int | None, hops: int, pool: ThreadPool
) -> np.ndarray:
    """Return consecutive labels of clusters that are connected within each component.

    ``ranking`` lists all vertices by descending importance. Clusters form around uncorrelated
    centers, and merge down to ``n_clusters``, or by default while modularity increases. If there
    are fewer such centers than ``n_clusters``, every vertex starts as a center.
    """
    min_count = n_clusters or 0
    weights = compute_hop_potentials(hops)
    weights[0] = 0  # A vertex's field acts on the other vertices only.
    centers = select_uncorrelated_centers(csr, ranking, weights, _MAX_EXPANSION, pool)
    if len(centers) < min_count:
        centers = ranking
    labels = find_nearest_centers(csr, centers, hops, pool)
    for _ in range(_ROUND_COUNT):
        labels = move_vertices(csr, labels, min_count, _MAX_PASSES, pool)
        fragments, _ = find_components(csr, labels, pool)
        labels = merge_clusters(csr, fragments, min_count, pool)
    return labels
