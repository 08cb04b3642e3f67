"""The pickle format: each object is a kind, a format version and a dict of plain values.

A pickle names only ``restore_object``, so modules, classes and attributes can be renamed freely.
The kinds, the keys of each state and the import path of ``restore_object`` must never change.
"""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

from nedgraph._storage.legacy import migrate_attributes

FORMAT_VERSION = 3

# The class of each kind, relative to the package.
_CLASS_PATHS = {
    "agreement": "metrics.agreement.compare:Agreement",
    "centered_clustering": "detect.result:CenteredClustering",
    "cluster_matching": "detect.cluster_ids:ClusterMatching",
    "cluster_statistics": "metrics.statistics:ClusterStatistics",
    "clustering": "detect.result:Clustering",
    "cover": "detect.overlap:Cover",
    "cover_pair": "metrics.agreement.pairing:Covers",
    "document": "graph.attributes:Document",
    "file_cover": "io.read_partitions:Cover",
    "graph": "graph.graph:Graph",
    "graph_totals": "metrics.statistics:GraphTotals",
    "hierarchy": "detect.hierarchy:Hierarchy",
    "inferred_clustering": "detect.inference.communities:InferredClustering",
    "inferred_multilayer_clustering": "multilayer.inference:InferredMultilayerClustering",
    "memberships": "partition:Memberships",
    "method_call": "selection.method_call:MethodCall",
    "multilayer_clustering": "multilayer.result:MultilayerClustering",
    "multilayer_data": "multilayer.data:MultilayerData",
    "multilayer_graph": "multilayer.graph:MultilayerGraph",
    "node_index": "_utils.node_index:NodeIndex",
    "partition": "partition:Partition",
    "report": "reporting.page:Report",
    "score": "metrics.scorecard:Score",
    "significance": "selection.significance:Significance",
    "stability": "selection.stability:Stability",
    "sweep_recipe": "selection.recipe:SweepRecipe",
    "sweep_source": "selection.recipe:SweepSource",
    "tracking_attrs": "detect.tracking:HiddenAttrs",
    "updated_clustering": "detect.update:UpdatedClustering",
    "vertex_sets": "metrics.sets:Sets",
}


def persistent[T](kind: str, *names: str, **renamed: str) -> Callable[[T], T]:
    """Return a class decorator that pickles instances as ``kind``.

    The state has a key for each attribute in ``names``. ``renamed`` maps further keys to their
    attributes. A subclass inherits these. A key that an older pickle lacks leaves the class's
    default. Instead of listing attributes, a class may define ``_export_state()`` and the class
    method ``_from_state(state)``.
    """

    def decorate(cls: Any) -> Any:
        inherited = getattr(cls, "_stored_attributes", {})
        cls._stored_kind = kind
        cls._stored_attributes = inherited | {name: name for name in names} | renamed
        cls.__reduce__, cls.__setstate__ = _reduce_object, _set_legacy_state
        return cls

    return decorate


def restore_object(kind: str, version: int, state: dict[str, Any]) -> Any:
    """Rebuild a pickled object."""
    if version > FORMAT_VERSION or kind not in _CLASS_PATHS:
        raise ValueError(
            f"the pickle holds a {kind!r} in format {version}, which a newer nedgraph wrote; "
            "upgrade nedgraph to open it"
        )
    cls = resolve_name(f"nedgraph.{_CLASS_PATHS[kind]}")
    if hasattr(cls, "_from_state"):
        return cls._from_state(state)
    values = {name: state[key] for key, name in cls._stored_attributes.items() if key in state}
    if issubclass(cls, tuple):
        return cls(**values)
    instance = cls.__new__(cls)
    vars(instance).update(values)
    return instance


def _reduce_object(instance: Any) -> tuple[Any, ...]:
    if hasattr(instance, "_export_state"):
        state = instance._export_state()
    else:
        state = {key: getattr(instance, name) for key, name in instance._stored_attributes.items()}
    return restore_object, (instance._stored_kind, FORMAT_VERSION, state)


def _set_legacy_state(instance: Any, attributes: Any) -> None:
    """Fill an instance from format 1 or 2, which stored its ``__dict__`` or ``__slots__``."""
    restored = restore_object(instance._stored_kind, FORMAT_VERSION, migrate_attributes(attributes))
    vars(instance).update(vars(restored))
