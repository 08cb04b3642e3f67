"""k-means on the rows of the adjacency matrix, by scikit-learn."""

from importlib.util import find_spec

import numpy as np

from nedgraph._utils.errors import Option, OptionError
from nedgraph.graph import Graph

MAX_CELLS = 5 * 10**7


def check_kmeans(graph: Graph, n_clusters: int) -> None:
    """Raise if k-means cannot run on the graph, or its dense centers exceed ``MAX_CELLS``."""
    graph.check_kind("k-means")
    if find_spec("sklearn") is None:
        raise ModuleNotFoundError("k-means needs scikit-learn: pip install scikit-learn")
    if graph.n_nodes * n_clusters > MAX_CELLS or graph.data.csr.n_entries >= 2**31:
        raise OptionError(
            f"k-means stores a dense row per cluster, and {n_clusters:,} clusters of "
            f"{graph.n_nodes:,} vertices exceed the limit of {MAX_CELLS:,} cells; use ",
            Option("method", "leiden"),
        )


def run_kmeans(graph: Graph, n_clusters: int, seed: int) -> np.ndarray:
    """Return int32 labels of exactly ``n_clusters`` clusters, from one k-means++ start."""
    from sklearn.cluster import KMeans
    from threadpoolctl import threadpool_limits

    rows = graph.to_scipy()
    rows.data /= graph.data.csr.max_weight
    fingerprints = rows @ np.random.default_rng(0).random(graph.n_nodes)
    distinct, labels = np.unique(fingerprints, return_inverse=True)
    if n_clusters < len(distinct):
        generator = np.random.RandomState(np.random.MT19937(seed))
        # With more threads, the order of the sums would vary from run to run.
        with threadpool_limits(1, "openmp"):
            labels = KMeans(n_clusters, n_init=1, random_state=generator).fit_predict(rows)
    # With too few distinct rows, duplicate rows become singletons to reach n_clusters.
    _, first_indices, labels = np.unique(labels, return_index=True, return_inverse=True)
    duplicates = np.delete(np.arange(len(labels)), first_indices)[: n_clusters - len(first_indices)]
    labels[duplicates] = len(first_indices) + np.arange(len(duplicates))
    return labels.astype(np.int32)
