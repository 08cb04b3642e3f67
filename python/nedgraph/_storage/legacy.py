"""Migrate pickles of formats 1 and 2, which name internal modules, classes and attributes.

Pickle looks a class up in ``sys.modules``, so each removed module is registered there as an alias.
Classes that these formats name in a module that still exists must stay importable from it, and
named tuples must keep the order of their fields. ``tests/test_stored.py`` checks both.
"""

import sys
from functools import partial
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

_DISCARDED = f"{__name__}:DiscardedCache"
_SWEEP_CLASSES = {
    "_Recipe": "nedgraph.selection.recipe:SweepRecipe",
    "_Source": "nedgraph.selection.recipe:SweepSource",
}
_METHOD_CLASSES = {"Method": "nedgraph.selection.method_call:MethodCall"}

# For each removed module, the current path of each of its names.
_REMOVED_MODULES = {
    "nedcore.dendrogram": {"Dendrogram": "nedcore.trees.dendrogram:Dendrogram"},
    "nedgraph._names": {"Names": "nedgraph._utils.node_index:NodeIndex"},
    "nedgraph.detect.ids": {"Succession": "nedgraph.detect.cluster_ids:ClusterMatching"},
    "nedgraph.detect.methods": _METHOD_CLASSES,
    "nedgraph.detect.significance": {"Significance": "nedgraph:Significance"},
    "nedgraph.detect.stability": {"Stability": "nedgraph:Stability"},
    "nedgraph.detect.sweep": _SWEEP_CLASSES,
    "nedgraph.detect.track": {"_Aside": "nedgraph.detect.tracking:HiddenAttrs"},
    "nedgraph.graph.core": {"_restore": f"{__name__}:restore_graph"},
    "nedgraph.metrics.compare": {"Agreement": "nedgraph:Agreement"},
    "nedgraph.metrics.contingency": {"Contingency": _DISCARDED, "Sizes": _DISCARDED},
    "nedgraph.metrics.onmi": {"CoverInformation": _DISCARDED},
    "nedgraph.metrics.pairing": {"Covers": "nedgraph.metrics.agreement.pairing:Covers"},
    "nedgraph.metrics.tallies": {
        "Tallies": "nedgraph.metrics.statistics:ClusterStatistics",
        "Totals": "nedgraph.metrics.statistics:GraphTotals",
    },
    "nedgraph.selection.methods": _METHOD_CLASSES,
    "nedgraph.selection.sweep": _SWEEP_CLASSES,
}

# The state key of each old attribute, where that is not its name without the leading underscore.
_STATE_KEYS = {
    "_kept": "retained_counts",
    "_moved": "surviving_counts",
    "_names": "node_index",
    "_previous": "previous_sizes",
    "_succession": "matching",
    "_tallies": "statistics",
    "first_free": "next_id",
    "moved_share": "moved_fraction",
    "places": "id_indices",
    "right": "right_sizes",
}


class DiscardedCache:
    """Receives a cached intermediate value, which its owner drops and computes again."""

    def __init__(self, *fields: Any) -> None:
        pass


def register_removed_modules() -> None:
    """Add an alias to ``sys.modules`` for each removed module. It imports nothing until used."""
    for name, paths in _REMOVED_MODULES.items():
        module = sys.modules[name] = ModuleType(name)
        vars(module)["__getattr__"] = partial(_resolve_attribute, paths)


def _resolve_attribute(paths: dict[str, str], name: str) -> Any:
    if name not in paths:
        raise AttributeError(name)
    return resolve_name(paths[name])


def migrate_attributes(attributes: Any) -> dict[str, Any]:
    """Convert an old ``__dict__``, or a pair of it and the slots, to a current state."""
    if isinstance(attributes, tuple):
        attributes = (attributes[0] or {}) | attributes[1]
    return {_STATE_KEYS.get(name, name.lstrip("_")): value for name, value in attributes.items()}


def restore_graph(indptr: Any, indices: Any, weights: Any, *fields: Any) -> Any:
    """Rebuild a graph from positional fields. Format 1 has only the first two after the matrix."""
    keys = ("node_index", "directed", "negative", "side", "weight_name", "node_data", "document")
    state = {"positive": (indptr, indices, weights), **dict(zip(keys, fields, strict=False))}
    return resolve_name("nedgraph:Graph")._from_state(state)
