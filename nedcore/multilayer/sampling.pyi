import numpy as np

from nedcore.graph.csr import Csr
from nedcore.runtime.pool import ThreadPool

def sample_states(
    coupled: Csr,
    layer_starts: np.ndarray,
    strengths: np.ndarray,
    labels: np.ndarray,
    link_gain: float,
    coupling_gain: float,
    volume_cost: float,
    seed: int,
    pool: ThreadPool,
) -> None: ...
