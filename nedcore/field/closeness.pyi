import numpy as np

from nedcore.graph.csr import Csr
from nedcore.runtime.pool import ThreadPool

class WorkLimitError(Exception): ...

def compute_closeness(
    csr: Csr, vertices: np.ndarray | None, max_work: float, pool: ThreadPool
) -> np.ndarray: ...
