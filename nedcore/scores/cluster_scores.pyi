import numpy as np

def compute_neds(
    table: np.ndarray, weight: float, n_edges: float, directed: bool
) -> np.ndarray: ...
def sum_scores(
    table: np.ndarray, weight: float, n_edges: float, directed: bool
) -> dict[str, float]: ...
