"""The validated, read-only multilayer graph."""

import os
from collections.abc import Hashable
from typing import Any

import numpy as np

from nedgraph._storage import persistent
from nedgraph._utils.factorize import to_value_array
from nedgraph._utils.lazy_modules import pd
from nedgraph._utils.node_index import NodeIndex
from nedgraph.graph import Graph
from nedgraph.graph.attributes import to_frame
from nedgraph.graph.node_table import as_node_table
from nedgraph.multilayer.data import MultilayerData, assemble_layers
from nedgraph.multilayer.inputs import LayerOptions, convert_container
from nedgraph.multilayer.times import locate_layers


@persistent("multilayer_graph", "data", node_data="_node_data")
class MultilayerGraph:
    """Graphs on common vertices: time windows, or kinds of relation.

    A vertex is in the layers in which it has an edge. Rows of one pair in one layer add up, except
    that an undirected table with ``layer`` that lists every row both ways counts each once.

    Parameters
    ----------
    data
        A table with a row per edge (pandas, Arrow, polars, DuckDB), the path of such a table or of
        multinet's ``.mpx``, or a list or dict of graphs.
    layer
        The column of layer keys.
    time, window
        The column of times (numbers, ISO 8601 dates or durations), and the length of a layer: a
        number, a duration such as ``"1h"``, or for dates months or years (``"3M"``, ``"1Y"``).
        With a duration, numeric times are seconds. A layer's key is the start of its window: a
        multiple of ``window``, or counted from the first midnight (a Monday for weeks). Windows
        without edges are omitted. The times may span 100,000 windows.
    ordered
        Whether the layers form a sequence, in which a vertex is coupled to its next appearance.
        Otherwise all its appearances are coupled. By default, whether the keys are numbers, times,
        ordered categories or listed in ``layers``. A list or dict of graphs keeps its own order.
    layers
        The keys of the column ``layer`` in order, if they do not sort.
    nodes
        Vertices that are in every layer, even without an edge. A table also gives ``node_data``.
    directed, weight, source, target, repeats, workers
        As for ``Graph``. Among directed layers, an undirected edge is two arcs.
    **file_options
        ``header``, ``sep``, ``comment``, ``skip_rows``, ``sheet``, ``encoding`` and
        ``text_names``, as for ``read_graph``.

    Examples
    --------
    >>> import pandas as pd, nedgraph as ng
    >>> log = pd.DataFrame({"source": list("aab"), "target": list("bbc"), "t": [0, 5, 12]})
    >>> m = ng.MultilayerGraph(log, time="t", window=10)
    >>> m
    <MultilayerGraph with 3 vertices and 2 edges in 2 ordered layers>
    >>> m.layers.tolist(), m.get_layer(0).total_weight
    ([0, 10], 2.0)
    """

    data: MultilayerData
    """The internal interface. It may change in any release."""

    def __init__(
        self,
        data: Any,
        *,
        layer: Hashable = None,
        time: Hashable = None,
        window: Any = None,
        ordered: bool | None = None,
        layers: Any = None,
        nodes: Any = None,
        directed: bool | None = None,
        weight: Hashable = "weight",
        source: Hashable = None,
        target: Hashable = None,
        repeats: str | None = None,
        workers: int | None = None,
        **file_options: Any,
    ) -> None:
        options = LayerOptions(
            directed,
            weight,
            source,
            target,
            repeats=repeats,
            workers=workers,
            layer=layer,
            time=time,
            window=window,
            layers=layers,
            ordered=ordered,
        )
        if isinstance(data, str | os.PathLike):
            from nedgraph.multilayer.files import FileOptions, read_layers

            edges = read_layers(data, options, FileOptions(**file_options))
        elif file_options:
            raise TypeError(f"{next(iter(file_options))} is not an option for data in memory")
        else:
            edges = convert_container(data, options)
        names = NodeIndex(len(edges.names), edges.names)
        table = as_node_table(nodes)
        listed = nodes if table is None else table.index
        permanent = NodeIndex.from_names(0 if listed is None else listed).array
        if (indices := names.locate(permanent, as_text=True)).max(initial=-1) >= 0:
            # The name 7 in a file matches the vertex "7".
            permanent = to_value_array(np.where(indices < 0, permanent, edges.names[indices]))
        self.data = assemble_layers(edges, permanent, workers)
        if table is not None:
            table = table.set_axis(NodeIndex(len(permanent), permanent).to_pandas())
        elif edges.node_data:
            table = to_frame(edges.node_data, names)
        if table is not None:
            table = table.reindex(self.data.node_index.to_pandas())
        self._node_data = {} if table is None else {key: table[key].tolist() for key in table}

    def __repr__(self) -> str:
        kind = "ordered" if self.ordered else "unordered"
        return (
            f"<{'directed ' * self.directed}MultilayerGraph with {self.n_nodes:,} vertices and "
            f"{self.n_edges:,} edges in {self.n_layers:,} {kind} layers>"
        )

    @property
    def nodes(self) -> np.ndarray:
        """The sorted names of the vertices that are in any layer."""
        return self.data.node_index.array

    @property
    def layers(self) -> np.ndarray:
        """The keys of the layers, in order."""
        return self.data.layer_index.array

    @property
    def n_nodes(self) -> int:
        """The number of distinct vertices."""
        return self.data.node_index.count

    @property
    def n_layers(self) -> int:
        """The number of layers."""
        return self.data.layer_index.count

    @property
    def n_edges(self) -> int:
        """The number of edges or arcs in all layers, after repeats are merged."""
        return self.data.graph.n_edges

    @property
    def directed(self) -> bool:
        """Whether the edges are arcs."""
        return self.data.graph.directed

    @property
    def ordered(self) -> bool:
        """Whether the layers form a sequence."""
        return self.data.ordered

    @property
    def node_data(self) -> pd.DataFrame:
        """A copy of the vertices' attributes, indexed by name."""
        return to_frame(self._node_data, self.data.node_index)

    def get_layer(self, key: Hashable) -> Graph:
        """Return the graph of the layer ``key``, on the vertices that are in it."""
        return self.data.make_layer_graph(self._locate_layer(key))

    def _locate_layer(self, key: Hashable) -> int:
        keys = self.data.layer_index
        if (index := int(locate_layers(keys, to_value_array([key]))[0])) < 0:
            raise KeyError(f"no layer has the key {key!r}; they are {keys[0]!r} to {keys[-1]!r}")
        return index
