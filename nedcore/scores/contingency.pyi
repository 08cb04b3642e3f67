from typing import Any

import numpy as np

from nedcore.runtime.pool import ThreadPool

def cross_tabulate(
    first: np.ndarray, height: int, second: np.ndarray, width: int, pool: ThreadPool
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]: ...
def sum_groups(sizes: np.ndarray, n: float) -> dict[str, Any]: ...
def compute_expected_c_log_c(
    sizes: np.ndarray,
    frequencies: np.ndarray,
    other_sizes: np.ndarray,
    other_frequencies: np.ndarray,
    n: float,
    pool: ThreadPool,
) -> float: ...
