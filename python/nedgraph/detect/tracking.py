"""Track clusters through a series of graphs."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from nedgraph._storage import persistent
from nedgraph.detect.cluster_ids import CHANGE_COLUMNS
from nedgraph.detect.leiden import leiden
from nedgraph.detect.result import Clustering
from nedgraph.detect.update import UpdatedClustering, update
from nedgraph.graph import GraphLike
from nedgraph.multilayer.graph import MultilayerGraph
from nedgraph.multilayer.inputs import is_graph_collection
from nedgraph.multilayer.result import MultilayerClustering

_UPDATE_OPTIONS = ("node_sizes", "seed", "weight", "directed", "workers", "progress")


@persistent("tracking_attrs")
class HiddenAttrs(dict[str, Any]):
    """``attrs`` that pandas treats as empty, since it cannot compare or serialize a table there."""

    def __bool__(self) -> bool:
        return False

    def __deepcopy__(self, memo: object) -> dict[str, Any]:
        return {}

    def _export_state(self) -> dict[str, Any]:
        return dict(self)

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> HiddenAttrs:
        return cls(state)


def track(
    graphs: Iterable[GraphLike] | Mapping[Any, GraphLike] | MultilayerGraph, **options: Any
) -> pd.DataFrame | MultilayerClustering:
    """Track the clusters through a series of graphs. A later graph never revises earlier clusters.

    Parameters
    ----------
    graphs
        The graphs in order, or a dict of them by date or any other key, or a ``MultilayerGraph``
        with ordered layers.
    **options
        For ``leiden`` on the first graph. The updates keep its objective and limits.

    Returns
    -------
    DataFrame
        A row for each graph and vertex, with the columns ``graph`` (its key or position), ``node``
        and ``cluster``. ``attrs["changes"]`` has each update's changes, also with ``graph``.
    MultilayerClustering
        For a ``MultilayerGraph``.

    Examples
    --------
    >>> import nedgraph as ng
    >>> days = {"Mon": ng.Graph([("a", "b")]), "Tue": ng.Graph([("a", "b"), ("c", "d")])}
    >>> ng.track(days).attrs["changes"][["graph", "cluster", "change"]].values.tolist()
    [['Tue', 1, 'born']]
    """
    if isinstance(graphs, MultilayerGraph):
        return _track_layers(graphs, options)
    if not is_graph_collection(graphs):
        raise TypeError("track takes a list or dict of graphs, not one graph")
    frames: list[pd.DataFrame] = []
    changes = []
    items = graphs.items() if isinstance(graphs, Mapping) else enumerate(graphs)
    for key, result in _iterate_clusterings(items, options):
        if isinstance(result, UpdatedClustering):
            changes.append(_add_key_column(result.changes, key))
        frames.append(_add_key_column(result.to_frame(), key))
    if not frames:
        raise ValueError("there are no graphs to track")
    table = pd.concat(frames, ignore_index=True)
    empty = pd.DataFrame(columns=["graph", *CHANGE_COLUMNS])
    changes = [rows for rows in changes if len(rows)]
    table._attrs = HiddenAttrs(changes=pd.concat(changes, ignore_index=True) if changes else empty)
    return table


def _iterate_clusterings(
    items: Iterable[tuple[Any, GraphLike]], options: dict[str, Any]
) -> Iterator[tuple[Any, Clustering]]:
    """Yield each key with its graph's clustering, which is an update of the previous one."""
    update_options = {name: options[name] for name in _UPDATE_OPTIONS if name in options}
    result: Any = None
    for key, graph in items:
        result = update(graph, result, **update_options) if result else leiden(graph, **options)
        yield key, result


def _track_layers(graph: MultilayerGraph, options: dict[str, Any]) -> MultilayerClustering:
    if not graph.ordered:
        raise ValueError("track needs ordered layers; pass ordered=True to MultilayerGraph")
    data = graph.data
    nonempty = np.flatnonzero(np.diff(data.layer_starts))
    earlier, later = (nonempty.searchsorted(data.state_layers[x]) for x in data.successive_states)
    # An update needs a common vertex, so a layer that has none with the last starts a new series.
    starts = np.setdiff1d(np.arange(1, len(nonempty)), later[later == earlier + 1])
    series, next_id = [], 0
    for layers in np.split(nonempty, starts):
        items = ((layer, data.make_layer_graph(layer)) for layer in layers.tolist())
        labels = [result.labels for _, result in _iterate_clusterings(items, options)]
        series.append(next_id + np.concatenate(labels))
        next_id = series[-1].max() + 1
    return MultilayerClustering(graph, np.concatenate(series))


def _add_key_column(table: pd.DataFrame, key: Any) -> pd.DataFrame:
    table = table.copy()
    table.insert(0, "graph", [key] * len(table))
    return table
