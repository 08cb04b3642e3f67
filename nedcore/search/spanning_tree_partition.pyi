import numpy as np

from nedcore.runtime.pool import ThreadPool
from nedcore.search.level import Network

def partition_spanning_forest(
    network: Network, roots: np.ndarray, size: int, seed: int, pool: ThreadPool
) -> np.ndarray: ...
