import numpy as np

from nedcore.graph.csr import Csr
from nedcore.runtime.pool import ThreadPool

def compute_pagerank(csr: Csr, teleport: float, pool: ThreadPool) -> np.ndarray: ...
def compute_arc_flow(
    csr: Csr, ranks: np.ndarray, pool: ThreadPool
) -> tuple[np.ndarray, np.ndarray]: ...
