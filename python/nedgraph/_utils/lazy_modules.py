"""Libraries that are imported on first use, so that the command line starts without them.

Unlike an import under ``TYPE_CHECKING``, these names resolve when ``inspect.signature`` evaluates
an annotation.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__all__ = ["pd", "sparse"]


class _LazyModule:
    def __init__(self, name: str) -> None:
        self._module_name = name

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("__"):  # Introspection, as by doctest, must not cause the import.
            raise AttributeError(attribute)
        value = getattr(import_module(self._module_name), attribute)
        setattr(self, attribute, value)
        return value


if TYPE_CHECKING:
    import pandas as pd
    from scipy import sparse
else:
    pd = _LazyModule("pandas")
    sparse = _LazyModule("scipy.sparse")
