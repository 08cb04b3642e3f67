"""Find a broader level: communities of communities."""

import numpy as np

from nedcore.runtime.pool import ThreadPool
from nedcore.scores.cluster_links import sum_cluster_links
from nedgraph._utils.node_index import NodeIndex
from nedgraph.detect.engine import optimize
from nedgraph.detect.inference.model import DECISIVE_EVIDENCE, ModelFit, PlantedPartitionModel
from nedgraph.graph import Graph
from nedgraph.graph.data import assemble_graph
from nedgraph.metrics.statistics import ClusterStatistics

_MIN_CLUSTER_COUNT = 4


def find_broader_level(
    model: PlantedPartitionModel, fit: ModelFit, seed: int, pool: ThreadPool
) -> np.ndarray | None:
    """Return a group for each cluster, if the edges between clusters have significant structure."""
    if np.count_nonzero(fit.statistics.cut) < _MIN_CLUSTER_COUNT:
        return None
    count = len(fit.sizes)
    sources, targets, weights = sum_cluster_links(
        model.graph.data.csr, False, fit.labels, count, pool
    )
    weights *= sources != targets
    data = assemble_graph(sources, targets, weights, NodeIndex(count), False, pool, mirror=True)
    graph = Graph.from_data(data)
    groups = optimize(graph, pool, seed=seed)
    statistics = ClusterStatistics.from_graph(graph, groups, int(groups.max()) + 1, pool)
    sizes = np.bincount(groups, fit.statistics.cut > 0)
    return groups if ModelFit(groups, sizes, statistics).evidence > DECISIVE_EVIDENCE else None
