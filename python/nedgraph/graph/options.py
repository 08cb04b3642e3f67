"""Options for converting a container or a file to a graph."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from nedgraph._utils.errors import Option, OptionError

DEFAULT_WEIGHT = "weight"
REPEATS = ("count",)


@dataclass(frozen=True)
class GraphOptions:
    """The arguments that ``Graph`` and ``read_graph`` share. None selects the default."""

    directed: bool | None = None
    weight: Hashable = DEFAULT_WEIGHT
    source: Hashable = None
    target: Hashable = None
    nodes: Any = None
    repeats: str | None = None
    signed: bool = False
    bipartite: bool | None = None
    workers: int | None = None

    def __post_init__(self) -> None:
        for name in ("directed", "signed", "bipartite"):
            value = getattr(self, name)
            if value is not None and not isinstance(value, bool | np.bool_):
                raise TypeError(f"{name} must be True, False or None, not {value!r}")
        if self.repeats is not None and self.repeats not in REPEATS:
            actual, expected = Option("repeats", self.repeats), Option("repeats", REPEATS[0])
            raise OptionError(actual, " is not known; the only value is ", expected)
        if self.bipartite and (self.signed or self.directed):
            other = Option("signed" if self.signed else "directed", True)
            raise OptionError(Option("bipartite", True), " cannot be combined with ", other)
        if self.signed and self.weight is None:
            raise OptionError(
                Option("signed", True),
                " takes the signs from the weights, which ",
                Option("weight", None),
                " ignores",
            )

    def reject_options(self, container: str, *names: str) -> None:
        """Raise if any option in ``names`` is set, because it does not apply to ``container``."""
        for name in names:
            if getattr(self, name) is not None:
                raise OptionError(Option(name), f" does not apply to {container}")
