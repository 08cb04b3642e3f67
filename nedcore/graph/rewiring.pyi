import numpy as np

from nedcore.runtime.pool import ThreadPool

def swap_edges(
    endpoints: np.ndarray,
    weights: np.ndarray,
    type_starts: np.ndarray,
    n: int,
    tolerance: float,
    seed: int,
    pool: ThreadPool,
) -> int: ...
