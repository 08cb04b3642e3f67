from typing import Self, final

import numpy as np

from nedcore.field.walks import WalkField
from nedcore.runtime.pool import ThreadPool

@final
class VertexMover:
    def __new__(
        cls,
        field: WalkField,
        fixed: np.ndarray,
        keep_count: bool,
        tolerance: float,
        uncertainty_factor: float,
        min_moves: int,
        read_limit: float,
    ) -> Self: ...
    def grow_clusters(self, vertices: np.ndarray, pool: ThreadPool) -> None: ...
    def run_moves(self, pool: ThreadPool) -> int: ...
