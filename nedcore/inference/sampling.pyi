import numpy as np

from nedcore.graph.csr import Csr
from nedcore.runtime.pool import ThreadPool

LABEL_SLOTS: int

def sample_labels(
    positive: Csr,
    strengths: np.ndarray,
    negative: Csr | None,
    negative_strengths: np.ndarray | None,
    cluster_terms: np.ndarray,
    negative_link_gain: float,
    labels: np.ndarray,
    slot_labels: np.ndarray | None,
    slot_weights: np.ndarray | None,
    is_frozen: bool,
    seed: int,
    pool: ThreadPool,
) -> tuple[int, float]: ...
