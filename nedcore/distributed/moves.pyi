from typing import Any

import numpy as np

def propose_moves(
    shard: tuple[Any, ...],
    columns: np.ndarray,
    labels: np.ndarray,
    totals: np.ndarray,
    parents: np.ndarray | None,
    resolution: float,
    seed: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...
def commit_moves(
    nodes: np.ndarray,
    targets: np.ndarray,
    link_changes: np.ndarray,
    columns: np.ndarray,
    labels: np.ndarray,
    totals: np.ndarray,
    sizes: np.ndarray,
    resolution: float,
    first_new_cluster: int,
) -> float: ...
