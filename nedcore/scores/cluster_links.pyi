import numpy as np

from nedcore.graph.csr import Csr
from nedcore.runtime.pool import ThreadPool

def sum_vertex_links(
    csr: Csr, labels: np.ndarray, n_clusters: int, pool: ThreadPool
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]: ...
def compute_z_scores(values: np.ndarray, labels: np.ndarray, n_groups: int) -> np.ndarray: ...
def sum_cluster_links(
    csr: Csr, directed: bool, labels: np.ndarray, n_clusters: int, pool: ThreadPool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...
