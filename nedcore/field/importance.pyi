import numpy as np

from nedcore.graph.csr import Csr
from nedcore.runtime.pool import ThreadPool

def compute_local_factors(
    csr: Csr, weighted: bool, pool: ThreadPool
) -> tuple[np.ndarray, np.ndarray]: ...
def argsort_descending(values: np.ndarray) -> np.ndarray: ...
