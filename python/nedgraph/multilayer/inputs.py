"""Convert an edge table, or a collection of graphs, to ``LayeredEdges``."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from nedcore.graph.assemble import hash_asymmetry
from nedgraph._utils.checks import is_instance
from nedgraph._utils.errors import Option, OptionError
from nedgraph._utils.factorize import factorize, to_value_array
from nedgraph._utils.node_index import NodeIndex
from nedgraph.graph import Graph, as_graph
from nedgraph.graph.columns import EdgeColumns, TableSample, require_column, select_edge_columns
from nedgraph.graph.data import list_edges
from nedgraph.graph.edges import check_endpoint_types, check_weights
from nedgraph.graph.options import GraphOptions
from nedgraph.graph.tables import arrow_to_frame, to_arrow_table, wrap_frame
from nedgraph.multilayer.data import LayeredEdges
from nedgraph.multilayer.times import are_times, assign_layers, assign_windows


@dataclass(frozen=True)
class LayerOptions(GraphOptions):
    """The arguments of ``MultilayerGraph`` that determine its edges and layers."""

    layer: Hashable = None
    time: Hashable = None
    window: Any = None
    layers: Any = None
    ordered: bool | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.ordered is not None and not isinstance(self.ordered, bool | np.bool_):
            raise TypeError(f"ordered must be True, False or None, not {self.ordered!r}")
        if (self.time is None) != (self.window is None):
            hint = "; for a layer per distinct time, pass the column as ", Option("layer")
            raise OptionError("pass both ", Option("time"), " and ", Option("window"), *hint)
        if self.time is not None:
            self.reject_options("time windows", "layer", "layers")

    def reject_table_options(self, container: str) -> None:
        """Raise if an option that describes an edge table is set."""
        self.reject_options(container, "layer", "time", "layers", "source", "target", "repeats")


def convert_container(data: Any, options: LayerOptions) -> LayeredEdges:
    """Convert a table in memory, or a list or dict of graphs."""
    if (arrow_table := to_arrow_table(data)) is not None:
        data = arrow_to_frame(arrow_table)
    if is_instance(data, "pandas", "DataFrame"):
        table = wrap_frame(data)
        columns, layer = select_columns(table.sample, options)
        endpoints, names = factorize(*map(table.get_column, columns[:2]))
        weights = None if columns.weight is None else table.get_column(columns.weight)
        return convert_columns(endpoints, names, weights, table.get_column(layer), options)
    if not is_graph_collection(data):
        raise TypeError(
            f"cannot make a MultilayerGraph from {type(data).__name__}: pass a table of edges, a "
            "path, or a list or dict of graphs"
        )
    options.reject_table_options("a list or dict of graphs")
    return _convert_graphs(dict(data if isinstance(data, Mapping) else enumerate(data)), options)


def is_graph_collection(data: Any) -> bool:
    """Return whether ``data`` is iterable, and is neither text nor a single graph."""
    is_single = isinstance(data, Graph | str) or hasattr(data, "edges") or hasattr(data, "shape")
    return isinstance(data, Iterable) and not is_single


def select_columns(sample: TableSample, options: LayerOptions) -> tuple[EdgeColumns, int]:
    """Return the edge columns, and the index of the layer or time column."""
    name = "layer" if options.time is None else "time"
    if getattr(options, name) is None:
        arguments = Option("layer"), ", or ", Option("time"), " and ", Option("window")
        raise OptionError("a table of edges needs ", *arguments)
    layer = require_column(sample.column_names, getattr(options, name), name)
    if not (row_count := len(sample.get_values(layer))):
        raise ValueError("the table has no rows")
    # The selection of the other columns skips one that has neither a name nor values.
    names = list(sample.column_names)
    names[layer] = "" if sample.has_names else layer
    masked = TableSample(
        names, lambda i: [""] * row_count if i == layer else sample.get_values(i), sample.row_count
    )
    columns = select_edge_columns(masked, options)
    if layer in columns:
        raise OptionError(Option(name), " must not be the column of an endpoint or the weight")
    return columns, layer


def convert_columns(
    endpoints: list[np.ndarray],
    names: np.ndarray,
    weights: Any,
    layer_column: Any,
    options: LayerOptions,
) -> LayeredEdges:
    """Convert the columns of a table. ``endpoints`` has two arrays of indices into ``names``."""
    sources, targets = endpoints
    for role, codes in (("source", sources), ("target", targets)):
        if codes.min() < 0:
            raise ValueError(f"the edge in row {codes.argmin()} (from 0) has no {role}")
    check_endpoint_types(names, sources, targets)
    weights = validate_weights(weights, sources, targets, names)
    if options.time is None:
        layers, keys, ordered = assign_layers(layer_column, options.layers, options.ordered)
    else:
        layers, keys, ordered = assign_windows(layer_column, options.window)
        ordered = ordered if options.ordered is None else options.ordered
    directed = bool(options.directed)
    edges = LayeredEdges(sources, targets, weights, layers, names, keys, directed, bool(ordered))
    if directed or options.repeats or options.time is not None:
        return edges
    offsets = layers * np.int64(len(names))
    states, _ = factorize(offsets + sources, offsets + targets)
    if hash_asymmetry(states[0], states[1], weights):
        return edges
    return edges._replace(weights=weights * (sources <= targets))  # Every row has a reverse.


def validate_weights(
    weights: Any, sources: np.ndarray, targets: np.ndarray, names: np.ndarray
) -> np.ndarray:
    """Return finite, non-negative float64 weights, which are ones for None."""
    if weights is None:
        return np.ones(len(sources))
    values = check_weights(weights, sources, targets, NodeIndex(len(names), names), signed=True)
    if values.min(initial=0) < 0:
        row = values.argmin()
        raise ValueError(
            f"the edge in row {row} (from 0) has the weight {values[row]}; a multilayer graph "
            "has no negative weights"
        )
    return values


def add_reverse_arcs(edges: LayeredEdges, is_undirected: np.ndarray) -> LayeredEdges:
    """Return a digraph's rows, in which each row of the mask ``is_undirected`` is two arcs."""
    rows = np.flatnonzero(is_undirected & (edges.sources != edges.targets))
    return edges._replace(
        sources=np.append(edges.sources, edges.targets[rows]),
        targets=np.append(edges.targets, edges.sources[rows]),
        weights=np.append(edges.weights, edges.weights[rows]),
        layers=np.append(edges.layers, edges.layers[rows]),
    )


def _convert_graphs(inputs: dict[Any, Any], options: LayerOptions) -> LayeredEdges:
    if not inputs:
        raise ValueError("the list or dict has no graphs")
    keys = to_value_array(inputs)
    graphs = [
        as_graph(data, options.directed, options.weight, options.workers)
        for data in inputs.values()
    ]
    ordered = are_times(keys) if options.ordered is None else bool(options.ordered)
    positions = np.arange(len(keys))
    if not ordered:  # The result must not depend on the order of the dict.
        (positions,), keys = factorize(keys)
    code_arrays, names = factorize(*(graph.nodes for graph in graphs))
    columns = []
    for graph, codes, position in zip(graphs, code_arrays, positions, strict=True):
        graph.check_kind("a layer")
        sources, targets, weights = list_edges(graph.data)
        weights = np.ones(len(sources)) if weights is None else weights
        columns.append((codes[sources], codes[targets], weights, np.full(len(sources), position)))
    sources, targets, weights, layers = map(np.concatenate, zip(*columns, strict=True))
    is_directed = np.empty(len(keys), bool)
    is_directed[positions] = [graph.directed for graph in graphs]
    directed = bool(is_directed.any())
    edges = LayeredEdges(sources, targets, weights, layers, names, keys, directed, ordered)
    return add_reverse_arcs(edges, ~is_directed[layers]) if directed else edges
