"""Clusters for the components that contain none of the given centers."""

import heapq

import numpy as np

from nedcore.runtime.pool import ThreadPool
from nedgraph.graph import Graph
from nedgraph.metrics.statistics import ClusterStatistics


def separate_components(
    labels: np.ndarray, center_count: int, components: np.ndarray
) -> np.ndarray:
    """Return ``labels`` with a new label, from ``center_count``, for each component labeled -1."""
    is_unreached = np.zeros(components.max() + 1, bool)
    is_unreached[components[labels < 0]] = True
    new_labels = (center_count - 1 + is_unreached.cumsum()).astype(np.int32)
    return np.where(labels < 0, new_labels[components], labels)


def absorb_components(
    graph: Graph, labels: np.ndarray, center_count: int, pool: ThreadPool
) -> np.ndarray:
    """Merge the clusters from ``center_count`` on, by descending volume, into the centers' ones.

    They are whole components, so the cluster of minimum volume minimizes the loss in modularity.
    """
    cluster_count = int(labels.max()) + 1
    if cluster_count == center_count:
        return labels
    volumes = ClusterStatistics.from_graph(graph, labels, cluster_count, pool).volume
    # Round relative to the maximum weight, so that ties do not depend on the unit of the weights.
    scaled_volumes = np.rint(volumes / graph.data.csr.max_weight * 2**20).astype(np.int64)
    heap = sorted(zip(scaled_volumes[:center_count].tolist(), range(center_count), strict=True))
    order = center_count + np.argsort(-scaled_volumes[center_count:], kind="stable")
    targets = []
    for component_volume in scaled_volumes[order].tolist():
        volume, cluster = heap[0]
        heapq.heapreplace(heap, (volume + component_volume, cluster))
        targets.append(cluster)
    mapping = np.arange(cluster_count, dtype=np.int32)
    mapping[order] = targets
    return mapping[labels]
