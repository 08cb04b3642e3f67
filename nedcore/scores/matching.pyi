import numpy as np

from nedcore.runtime.pool import ThreadPool

def find_max_matching(
    starts: np.ndarray, cells: np.ndarray, counts: np.ndarray, width: int, pool: ThreadPool
) -> np.ndarray: ...
