"""Convert the ``random_state`` of other libraries to an integer seed."""

from numbers import Integral
from typing import Any

import numpy as np


def as_seed(random_state: Any) -> int:
    """Return an integer unchanged, or draw one from a generator: for None, NumPy's global one."""
    if isinstance(random_state, Integral):
        return int(random_state)
    if not isinstance(random_state, np.random.RandomState | np.random.Generator | None):
        raise ValueError(
            f"random_state must be an integer, a NumPy generator or None, not {random_state!r}"
        )
    return int.from_bytes((random_state or np.random).bytes(4))
