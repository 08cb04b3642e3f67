from typing import Self

import numpy as np
from typing_extensions import disjoint_base

from nedcore.graph.csr import Csr
from nedcore.runtime.pool import ThreadPool

def compute_sort_keys(squares: np.ndarray, unit: float) -> np.ndarray: ...

@disjoint_base
class RowIndex:
    def __new__(cls, columns: Csr, norms: np.ndarray, pool: ThreadPool) -> Self: ...
    def estimate_steps(self, pool: ThreadPool) -> float: ...
    def build_tree(
        self, unit: float, products: np.ndarray | None, pool: ThreadPool
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...
