import numpy as np

from nedcore.search.search import Search

def divide_modules(
    search: Search,
    members: np.ndarray,
    starts: np.ndarray,
    clusters: np.ndarray,
    n_iterations: int | None,
    max_exit_ratio: float,
) -> np.ndarray: ...
