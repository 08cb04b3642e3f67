from typing import Any

import numpy as np

def contract_rows(
    shard: tuple[Any, ...], order: np.ndarray, groups: np.ndarray, group_count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...
def find_component_links(
    shard: tuple[Any, ...], components: np.ndarray, parents: np.ndarray
) -> np.ndarray: ...
