from collections.abc import Hashable, Iterable, Mapping
from typing import Any

from typing_extensions import disjoint_base

@disjoint_base
class Neighborhoods:
    def __init__(
        self, adjacency: Mapping[Any, Any], weight: Hashable, multigraph: bool, undirected: bool
    ) -> None: ...
    def volume(self, nodes: Iterable[Any], enough: float = ...) -> float: ...
    def split(self, nodes: Iterable[Any], members: set[Any]) -> tuple[float, float]: ...
