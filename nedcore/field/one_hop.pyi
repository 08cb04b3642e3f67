import numpy as np

from nedcore.graph.csr import Csr
from nedcore.runtime.pool import ThreadPool

def move_vertices(
    csr: Csr, labels: np.ndarray, min_count: int, max_passes: int, pool: ThreadPool
) -> np.ndarray: ...
def merge_clusters(
    csr: Csr, labels: np.ndarray, n_clusters: int, pool: ThreadPool
) -> np.ndarray: ...
