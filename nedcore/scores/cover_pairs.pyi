import numpy as np

from nedcore.runtime.pool import ThreadPool

def group_vertices(starts: np.ndarray, members: np.ndarray, n: int) -> np.ndarray: ...
def count_pairs(
    sizes: np.ndarray,
    starts: np.ndarray,
    sets: np.ndarray,
    other_starts: np.ndarray,
    other_sets: np.ndarray,
    n_sets: int,
    pool: ThreadPool,
) -> tuple[np.ndarray, int, int]: ...
