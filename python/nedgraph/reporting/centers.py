"""Select each cluster's center by DFC's importance."""

import numpy as np

from nedgraph.plot.scene import ClusteredGraph


def assign_centers(clustered: ClusteredGraph, ranking: np.ndarray) -> ClusteredGraph:
    """Make each cluster's first member in ``ranking`` its center, unless it already has one."""
    if clustered.centers is not None:
        return clustered
    first_indices = np.full(len(clustered.sizes), len(ranking))
    np.minimum.at(first_indices, clustered.ranks[ranking], np.arange(len(ranking)))
    return clustered._replace(centers=ranking[first_indices])
