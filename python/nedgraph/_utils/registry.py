"""The objectives and methods by name. This imports no NumPy, so that ``--help`` starts quickly."""

from typing import NamedTuple


class ObjectiveSpec(NamedTuple):
    """The arguments and graphs that a class of ``detect/engine/objectives.py`` accepts."""

    summary: str
    score: str  # the property of ``Score`` that measures it
    has_resolution: bool = False
    signed: bool = False
    bipartite: bool = False


class MethodSpec(NamedTuple):
    """The properties of a public function that partitions a graph."""

    takes_seed: bool
    uses_leiden_options: bool  # whether it has ``initial``, and hierarchies and updates


OBJECTIVES = {
    "modularity": ObjectiveSpec(
        "modularity", "modularity", has_resolution=True, signed=True, bipartite=True
    ),
    "cpm": ObjectiveSpec(
        "the constant Potts model", "cpm", has_resolution=True, signed=True, bipartite=True
    ),
    "nedindex": ObjectiveSpec("NEDindex", "nedindex"),
    "codelength": ObjectiveSpec("the map equation", "codelength", bipartite=True),
}
METHODS = {
    "dfc": MethodSpec(takes_seed=False, uses_leiden_options=False),
    "leiden": MethodSpec(takes_seed=True, uses_leiden_options=True),
    "infomap": MethodSpec(takes_seed=True, uses_leiden_options=True),
}
