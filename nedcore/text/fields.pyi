import numpy as np

def split_lines(
    data: np.ndarray, comment_markers: bytes, quotes: bool, tabs: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]: ...
