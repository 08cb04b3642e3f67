import numpy as np

from nedcore.search.search import Search

def move_in_tree(
    search: Search,
    node_parents: np.ndarray,
    parents: np.ndarray,
    nodes_are_modules: bool,
    max_passes: int,
) -> float: ...
