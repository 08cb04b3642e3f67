import numpy as np

from nedcore.graph.csr import Csr
from nedcore.runtime.pool import ThreadPool

def find_dominating_vertices(
    csr: Csr, labels: np.ndarray, pool: ThreadPool
) -> tuple[np.ndarray, np.ndarray]: ...
def find_clique_anchors(
    csr: Csr, labels: np.ndarray, pool: ThreadPool
) -> tuple[np.ndarray, np.ndarray]: ...
