import numpy as np

from nedcore.search.search import Search

def search_blocks(
    search: Search, starts: np.ndarray, max_size: int, n_iterations: int | None
) -> np.ndarray: ...
