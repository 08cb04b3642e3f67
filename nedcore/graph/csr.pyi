import numpy as np
from typing_extensions import disjoint_base

from nedcore.runtime.pool import ThreadPool

class EntryError(ValueError): ...

@disjoint_base
class Csr:
    indptr: np.ndarray
    indices: np.ndarray
    weights: np.ndarray | None
    n: int
    n_entries: int
    n_loops: int
    weight_sum: float
    loop_weight: float
    min_weight: float
    max_weight: float
    symmetric: bool
    canonical: bool
    def __new__(
        cls, indptr: np.ndarray, indices: np.ndarray, weights: np.ndarray | None, pool: ThreadPool
    ) -> Csr: ...

def all_ones(values: np.ndarray, pool: ThreadPool) -> bool: ...
