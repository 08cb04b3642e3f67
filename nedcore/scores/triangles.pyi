import numpy as np

from nedcore.graph.csr import Csr
from nedcore.runtime.pool import ThreadPool

def find_triangle_vertices(csr: Csr, pool: ThreadPool) -> np.ndarray: ...
