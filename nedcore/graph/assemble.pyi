import numpy as np

from nedcore.graph.csr import Csr
from nedcore.runtime.pool import ThreadPool

def hash_asymmetry(sources: np.ndarray, targets: np.ndarray, weights: np.ndarray | None) -> int: ...
def build_csr(
    n: int,
    sources: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray | None,
    mirror: bool,
    pool: ThreadPool,
) -> Csr: ...
def canonicalize_rows(csr: Csr, pool: ThreadPool) -> Csr: ...
def induce_submatrix(
    csr: Csr, vertices: np.ndarray, starts: np.ndarray, pool: ThreadPool
) -> Csr: ...
def have_common_entry(first: Csr, second: Csr) -> bool: ...
def extract_upper_triangle(csr: Csr) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]: ...
