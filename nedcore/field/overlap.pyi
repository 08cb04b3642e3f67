import numpy as np

from nedcore.graph.csr import Csr
from nedcore.runtime.pool import ThreadPool

def compute_mixing(csr: Csr, labels: np.ndarray, pool: ThreadPool) -> float: ...
def find_significant_links(
    csr: Csr,
    labels: np.ndarray,
    vertices: np.ndarray,
    communities: np.ndarray,
    mixing: float,
    min_links: float,
    min_ratio: float,
    significance: float,
    pool: ThreadPool,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...
