"""Validation of arguments and sizes, shared by all public functions."""

import math
import os
import sys
from numbers import Integral, Real
from typing import Any

from nedgraph._utils.errors import Option, OptionError

MAX_NODES = 2**31 - 2
_BYTES_PER_NODE = 32


def check_integer(name: str, value: Any, min_value: int, max_value: float = math.inf) -> int:
    """Return ``value`` as an int, after checking its type and its inclusive bounds."""
    if type(value) is not int and (isinstance(value, bool) or not isinstance(value, Integral)):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if not min_value <= int(value) <= max_value:
        bounds = (
            f"at least {min_value}" if max_value == math.inf else f"from {min_value} to {max_value}"
        )
        raise OptionError(Option(name), f" must be {bounds}, not {value}")
    return int(value)


def check_non_negative(name: str, value: Any) -> float:
    """Return ``value`` as a float, after checking that it is finite and non-negative."""
    if type(value) is not float and (isinstance(value, bool) or not isinstance(value, Real)):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if not 0 <= float(value) < math.inf:
        raise OptionError(Option(name), f" must be finite and non-negative, not {value}")
    return float(value)


def check_memory(size: float, description: str) -> None:
    """Raise MemoryError if ``size`` bytes exceed the physical memory. Call it before allocating."""
    if size > 2**28 and hasattr(os, "sysconf"):
        installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        if 0 < installed < size:
            raise MemoryError(
                f"{description} needs about {size / 2**30:,.1f} GiB of memory; "
                f"this machine has {installed / 2**30:,.1f} GiB"
            )


def check_node_count(n: int) -> None:
    """Raise if ``n`` vertices exceed the int32 index range or the physical memory."""
    if n > MAX_NODES:
        raise ValueError(f"the graph has {n:,} vertices; the limit is {MAX_NODES:,}")
    check_memory(n * _BYTES_PER_NODE, f"a graph of {n:,} vertices")


def check_weight_sum(total: float) -> None:
    """Raise ValueError if ``total`` is so large that sums of weights could overflow."""
    if not math.isfinite(4 * total):
        raise ValueError(
            "the weights add up to more than the float64 range allows; scale them down"
        )


def is_instance(value: Any, module: str, *classes: str) -> bool:
    """Return whether ``value`` is an instance of ``classes``, without importing ``module``."""
    loaded_module = sys.modules.get(module)
    return loaded_module is not None and isinstance(
        value, tuple([getattr(loaded_module, name, ()) for name in classes])
    )


def is_masked(value: Any) -> bool:
    """Return whether ``value`` is a NumPy masked array with at least one masked item."""
    return is_instance(value, "numpy.ma", "MaskedArray") and bool(value.mask.any())
