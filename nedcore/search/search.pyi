from typing import Any

import numpy as np

from nedcore.runtime.pool import ThreadPool
from nedcore.search.level import Network

class Search:
    def __init__(
        self,
        network: Network,
        objective: tuple[str, np.ndarray],
        surrogate: tuple[str, np.ndarray],
        limits: dict[str, Any],
        parameters: dict[str, Any],
        seed: int,
        timeout: float,
        pool: ThreadPool,
    ) -> None: ...
    @property
    def gain(self) -> float: ...
    @property
    def work(self) -> int: ...
    def run_leiden(
        self, labels: np.ndarray, n_iterations: int | None, initialize: bool, progress_goal: float
    ) -> int: ...
    def run_v_cycle(
        self,
        labels: np.ndarray,
        refine: bool,
        resolution_factor: float = ...,
        max_passes: int = ...,
        skip_last_moves: bool = ...,
    ) -> None: ...
    def move_nodes(self, labels: np.ndarray, max_passes: int = ...) -> None: ...
    def refine_clusters(self, labels: np.ndarray) -> np.ndarray: ...
    def merge_nodes(self, max_merges: int, join_components: bool) -> tuple[np.ndarray, int]: ...
    def compute_value(self, labels: np.ndarray) -> float: ...
    def split_components(self, labels: np.ndarray) -> int: ...
    def contract_clusters(self, labels: np.ndarray) -> Network: ...
