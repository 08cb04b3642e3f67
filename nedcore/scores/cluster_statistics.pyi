import numpy as np

from nedcore.graph.csr import Csr
from nedcore.runtime.pool import ThreadPool

FIELDS: tuple[str, ...]

def count_cluster_statistics(
    csr: Csr,
    directed: bool,
    labels: np.ndarray,
    n_clusters: int,
    pool: ThreadPool,
    side: np.ndarray | None = None,
) -> np.ndarray: ...
