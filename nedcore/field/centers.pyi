import numpy as np

from nedcore.graph.csr import Csr
from nedcore.runtime.pool import ThreadPool

def select_uncorrelated_centers(
    csr: Csr,
    ranking: np.ndarray,
    hop_weights: np.ndarray,
    max_expansion: float,
    pool: ThreadPool,
) -> np.ndarray: ...
def find_nearest_centers(
    csr: Csr, centers: np.ndarray, hops: int, pool: ThreadPool
) -> np.ndarray: ...
