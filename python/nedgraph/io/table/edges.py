"""Build a graph from the rows of an edge table, using the metadata in its other columns."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from nedgraph._utils.errors import Option
from nedgraph._utils.node_index import NodeIndex
from nedgraph.graph.columns import EdgeColumns, TableSample, select_edge_columns
from nedgraph.graph.data import GraphData, WeightError
from nedgraph.graph.edges import check_weights, from_indices, locate_vertices
from nedgraph.graph.options import DEFAULT_WEIGHT
from nedgraph.io.errors import FileError, truncate_repr
from nedgraph.io.read_summary import Options, ReadSummary, apply_declared_kind

KIND_COLUMN = "graph_kind"
"""The column in which ``write_graph`` declares a graph as signed or bipartite."""

_DIRECTIONS = {"directed", "undirected", "mutual", ""}


class EdgeList(NamedTuple):
    """The rows of an edge table. ``sources`` and ``targets`` are indices into ``names``."""

    sources: np.ndarray
    targets: np.ndarray
    names: np.ndarray
    weights: Any = None
    is_directed: np.ndarray | None = None

    def select_rows(self, rows: Any) -> EdgeList:
        """Return the rows that a mask or slice selects."""
        weights, is_directed = (None if array is None else array[rows] for array in self[3:])
        return EdgeList(self.sources[rows], self.targets[rows], self.names, weights, is_directed)


class EdgeSchema(NamedTuple):
    """The columns to read from an edge table, and the value of its ``KIND_COLUMN``."""

    columns: EdgeColumns
    weight: int | None  # also under weight=None, because weight 0 marks an isolated vertex
    direction: int | None  # Gephi's Type
    kinds: list[str]


def select_schema(sample: TableSample, options: Options, summary: ReadSummary) -> EdgeSchema:
    """Select the columns of a text or Parquet table, and record them in ``summary``."""
    columns, names = select_edge_columns(sample, options), sample.column_names
    record_columns(sample, columns, summary)
    unused = {key: i for i, key in enumerate(sample.keys) if i not in columns}
    weight = unused.get(DEFAULT_WEIGHT) if options.weight is None else columns.weight
    direction = unused.get("type")
    if direction is not None:
        values = set(map(str.lower, sample.get_values(direction)))
        if not values <= _DIRECTIONS and values.isdisjoint(("directed", "undirected")):
            direction = None  # The column has interaction types.
    kinds = sample.get_values(names.index(KIND_COLUMN))[:1] if KIND_COLUMN in names else []
    return EdgeSchema(columns, weight, direction, kinds)


def parse_directions(values: list[Any], options: Options) -> np.ndarray:
    """Return whether each of the distinct values of Gephi's Type column means a directed edge."""
    texts = [str(value or "").lower() for value in values]
    if invalid := sorted(set(texts) - _DIRECTIONS):
        if options.directed is None and not {"directed", "undirected"}.isdisjoint(texts):
            problem = f"the type {truncate_repr(invalid[0])} is neither Directed nor Undirected"
            raise FileError((problem, "; correct it, or pass ", Option("directed")))
        return np.zeros(len(texts), bool)
    return np.array([text == "directed" for text in texts], bool)


def record_columns(sample: TableSample, columns: EdgeColumns, summary: ReadSummary) -> None:
    """Record the selected and the unused columns in ``summary``."""
    summary.columns = [sample.describe_column(i) for i in columns[:2]]
    if columns.weight is not None:
        summary.weight_column = sample.describe_column(columns.weight)
    summary.unused_numeric_columns = sample.list_numeric_columns(columns)


def build_graph(
    edges: EdgeList,
    options: Options,
    summary: ReadSummary,
    get_line: Callable[[int], int] | None = None,
    kinds: Collection[str] = (),
) -> GraphData:
    """Validate the weights and build the graph. ``get_line`` maps a row to its line number."""
    node_index = NodeIndex(len(edges.names), edges.names)
    options = apply_declared_kind(options, kinds)
    if edges.weights is not None and options.weight is None:
        # write_graph stores an isolated vertex as a row of weight 0, which must not become an edge.
        is_placeholder = (edges.sources == edges.targets) | ("bipartite" in kinds)
        is_placeholder &= np.asarray(edges.weights) == 0
        edges = edges._replace(weights=np.where(is_placeholder, 0.0, 1.0))
        if not options.bipartite or not is_placeholder.any():
            edges = edges.select_rows(~is_placeholder)._replace(weights=None)
    elif edges.weights is not None:
        try:
            values = check_weights(edges.weights, *edges[:2], node_index, signed=options.signed)
        except WeightError as error:
            row = error.row or 0
            if get_line is None:
                raise FileError((f"in row {row + 1}, ", *error.args)) from None
            raise FileError(error.args, get_line(row)) from None
        edges = edges._replace(weights=values)
    sources, targets, names, weights, is_directed = edges
    summary.record_counts(len(sources), weights)
    may_be_directed = options.directed is not False and not options.bipartite
    if may_be_directed and is_directed is not None and is_directed.any():
        options = replace(options, directed=True)
        rows = ~is_directed & (sources != targets)  # In a digraph, an undirected edge is two arcs.
        sources, targets = np.append(sources, targets[rows]), np.append(targets, sources[rows])
        weights = None if weights is None else np.append(weights, weights[rows])
    if options.nodes is not None and not options.bipartite:
        nodes = NodeIndex.from_names(options.nodes)  # The name 7 in a file matches the vertex "7".
        node_index = NodeIndex(len(names), nodes.array[locate_vertices(names, nodes, as_text=True)])
    return from_indices(sources, targets, weights, node_index, options)
