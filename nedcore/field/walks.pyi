from typing import Self

import numpy as np
from typing_extensions import disjoint_base

from nedcore.graph.csr import Csr
from nedcore.runtime.pool import ThreadPool

@disjoint_base
class WalkField:
    @property
    def labels(self) -> np.ndarray: ...
    def __new__(
        cls,
        csr: Csr,
        labels: np.ndarray,
        cluster_count: int,
        hop_weights: np.ndarray,
        record_length: int,
        pool: ThreadPool,
    ) -> Self: ...
    def find_top_clusters(
        self, by_pull: bool, pool: ThreadPool
    ) -> tuple[np.ndarray, np.ndarray]: ...
