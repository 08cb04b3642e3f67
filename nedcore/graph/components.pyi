import numpy as np

from nedcore.graph.csr import Csr
from nedcore.runtime.pool import ThreadPool

def find_components(
    csr: Csr, labels: np.ndarray | None, pool: ThreadPool
) -> tuple[np.ndarray, int]: ...
