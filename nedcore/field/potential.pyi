import numpy as np

from nedcore.graph.csr import Csr
from nedcore.runtime.pool import ThreadPool

def sum_potentials(
    csr: Csr, sources: np.ndarray, potentials: np.ndarray, pool: ThreadPool
) -> np.ndarray: ...
