"""Edge lists without column names: m x 2 and 2 x m arrays, and lists of pairs or triples."""

from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from nedgraph._utils.node_index import NodeIndex
from nedgraph.graph.data import GraphData, check_weight_absent
from nedgraph.graph.edges import from_endpoints
from nedgraph.graph.matrices import from_adjacency
from nedgraph.graph.options import GraphOptions
from nedgraph.graph.origin import ARRAY_HINT
from nedgraph.graph.sides import parse_sides

_EDGE_TYPES = (tuple, list, np.ndarray)
_AMBIGUITY_MESSAGE = (
    "a {} x {} array of these numbers may be a matrix or a list of edges. For a matrix pass it "
    "as a SciPy sparse array; for edges use Graph.from_edges"
)


def from_array(array: np.ndarray, options: GraphOptions) -> GraphData:
    """Convert an adjacency matrix, or an array with one edge per row or per column."""
    if array.dtype.names:
        raise TypeError("a structured array is a table: pass pandas.DataFrame(array)")
    if not _is_edge_list(array, options):
        return from_adjacency(array, options)
    options.reject_options("an array", "source", "target")
    check_weight_absent(options.weight, [])
    if array.dtype.kind == "f":
        array = array.astype(np.int64)
    sources, targets = array.T if array.shape[1] == 2 else array
    return from_endpoints(sources, targets, None, options)


def _is_edge_list(array: np.ndarray, options: GraphOptions) -> bool:
    if array.ndim != 2 or 2 not in array.shape or isinstance(array, np.matrix):
        return False
    if array.dtype.kind not in "iuf":
        return array.dtype.kind in "OSUT"
    if array.dtype.kind == "f" and not np.all((array == np.floor(array)) & (abs(array) <= 2**53)):
        return False
    if options.bipartite and options.nodes is not None:
        return tuple(side.count for side in parse_sides(options.nodes)) != array.shape
    if array.shape != (2, 2) and not options.bipartite:
        # As an edge list, a 0/1 array would only repeat edges between two vertices.
        return options.nodes is not None or array.size <= 2 or not _is_binary(array)
    if array.dtype.kind == "f" or array.min(initial=0) < 0:
        return False
    if options.bipartite:
        is_matrix = _is_binary(array)
    elif options.nodes is not None and NodeIndex.from_names(options.nodes).count != 2:
        if array[0, 1] != array[1, 0]:
            raise ValueError(
                "the edges of a 2 x 2 array may be its rows or its columns; use Graph.from_edges"
            )
        return True
    else:
        is_matrix = options.nodes is not None or _is_binary(array) or not array.diagonal().any()
    if not is_matrix:
        raise ValueError(_AMBIGUITY_MESSAGE.format(*array.shape))
    return False


def _is_binary(array: np.ndarray) -> bool:
    return bool(array.max(initial=0) <= 1 and array.min(initial=0) >= 0)


def from_pairs(edges: Iterable[Any], options: GraphOptions) -> GraphData:
    """Convert (source, target) or (source, target, weight or attribute dict) tuples."""
    options.reject_options("a list of edges", "source", "target")
    rows = edges if isinstance(edges, list) else list(edges)
    row_types = set(map(type, rows))
    widths = set(map(len, rows)) if all(issubclass(t, _EDGE_TYPES) for t in row_types) else {0}
    # If ``edges`` is a mapping, such as a multigraph's edge view, the third item is a key.
    if not (widths <= {2} or (widths == {3} and not isinstance(edges, Mapping))):
        raise TypeError(
            f"cannot make a graph from this {type(edges).__name__}: its items must be all pairs, "
            f"or all triples with a weight. Pass a matrix as a NumPy array{ARRAY_HINT}"
        )
    sources, targets = [row[0] for row in rows], [row[1] for row in rows]
    weights = [row[2] for row in rows] if widths == {3} else None
    is_square = widths == {3} and len(rows) == 3 and tuple not in row_types
    if is_square and all(isinstance(item, Real) for row in rows for item in row):
        raise ValueError(_AMBIGUITY_MESSAGE.format(3, 3))
    if weights and all(isinstance(data, Mapping) for data in weights):
        attribute_names = {name for data in weights for name in data}
        if options.weight in attribute_names:
            weights = [data.get(options.weight, 1) for data in weights]
            return from_endpoints(sources, targets, weights, options)
        check_weight_absent(options.weight, attribute_names)
        return from_endpoints(sources, targets, None, options)
    check_weight_absent(options.weight, [])
    return from_endpoints(sources, targets, None if options.weight is None else weights, options)
