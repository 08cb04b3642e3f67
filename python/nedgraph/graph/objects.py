"""Conversion of networkx and igraph graphs."""

from itertools import repeat
from typing import Any

import numpy as np

from nedcore.graph.objects import convert_reals, flatten_rows, read_adjacency, split_pairs
from nedcore.runtime.pool import ThreadPool
from nedgraph._utils.factorize import is_missing, to_value_array
from nedgraph._utils.node_index import NodeIndex
from nedgraph._utils.thread_pool import create_pool
from nedgraph.graph.attributes import rows_to_columns
from nedgraph.graph.data import (
    GraphData,
    assemble_graph,
    check_rows,
    check_weight_absent,
    make_weight_error,
    set_direction,
)
from nedgraph.graph.edges import check_weights
from nedgraph.graph.options import DEFAULT_WEIGHT, GraphOptions
from nedgraph.graph.sides import assign_sides, infer_sides

_EDGES_PER_CALL = 3  # One per-vertex igraph call costs as much as this many edge tuples.


def apply_options(data: GraphData, options: GraphOptions, pool: ThreadPool) -> GraphData:
    """Apply the ``directed`` and ``bipartite`` options to an already converted graph."""
    if not options.bipartite:
        return set_direction(data, options.directed, options.weight, pool)
    side = infer_sides(data) if data.side is None else data.side
    return assign_sides(set_direction(data, False, options.weight, pool), side)


def from_networkx(graph: Any, options: GraphOptions) -> GraphData:
    """Convert any networkx graph. As in networkx, an edge without the attribute has weight 1."""
    weight, directed = options.weight, graph.is_directed()
    nodes = list(graph)
    names = NodeIndex(len(nodes), to_value_array(nodes))
    rows = list(map(dict(graph.adjacency()).__getitem__, nodes))
    try:
        indptr, indices, weights = read_adjacency(
            rows, names.positions, weight, graph.is_multigraph()
        )
    except TypeError as error:
        if len(error.args) != 3:
            raise
        row, neighbor, value = error.args
        raise make_weight_error(nodes[row], neighbor, value) from None
    if weights is None and len(indices) and weight not in (None, DEFAULT_WEIGHT):
        check_weight_absent(weight, {key for *_, row in graph.edges(data=True) for key in row})
    with create_pool(len(indices), options.workers) as pool:
        if options.signed and weights is not None:
            sources = np.repeat(np.arange(len(nodes), dtype=np.int32), np.diff(indptr))
            data = assemble_graph(
                sources, indices, weights, names, directed, pool, mirror=False, signed=True
            )
        else:
            data = GraphData(check_rows(indptr, indices, weights, names, pool), names, directed)
        node_data = rows_to_columns([row for _, row in graph.nodes(data=True)])
        return apply_options(data.replace(node_data=node_data), options, pool)


def from_igraph(graph: Any, options: GraphOptions) -> GraphData:
    """Convert an igraph graph. The ``name`` attribute, if present, provides the vertex names."""
    node_data = {name: graph.vs[name] for name in graph.vertex_attributes()}
    names = NodeIndex.from_names(node_data.pop("name", graph.vcount()))
    m, directed = graph.ecount(), graph.is_directed()
    weighted = options.weight in graph.edge_attributes()
    sources, targets = _read_igraph_edges(graph, weighted)
    weights: Any = np.ones(m)  # Parallel edges are summed.
    if weighted:
        values = graph.es[options.weight]
        weights = convert_reals(values)
        if np.isnan(weights).any():  # igraph's readers store a missing weight as NaN.
            weights = [1.0 if is_missing(weight) else weight for weight in values]
        weights = check_weights(weights, sources, targets, names, signed=options.signed)
    elif m:
        check_weight_absent(options.weight, graph.edge_attributes())
    with create_pool(m, options.workers) as pool:
        data = assemble_graph(
            sources,
            targets,
            weights,
            names,
            directed,
            pool,
            mirror=not directed,
            signed=options.signed,
        )
        return apply_options(data.replace(node_data=node_data), options, pool)


def _read_igraph_edges(graph: Any, keep_order: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return the int32 sources and targets, in edge id order if ``keep_order``.

    igraph returns only Python lists. One list per vertex is faster than one tuple per edge, and
    needs far less memory.
    """
    n, m, directed = graph.vcount(), graph.ecount(), graph.is_directed()
    if m < _EDGES_PER_CALL * n * (2 if directed and keep_order else 1):
        return split_pairs(graph.get_edgelist())

    def read_lists(method: Any, mode: str) -> tuple[np.ndarray, np.ndarray]:
        lengths, items = flatten_rows(map(method, range(n), repeat(mode)), n, 2 * m)
        return np.arange(n, dtype=np.int32).repeat(lengths), items

    if directed and not keep_order:
        return read_lists(graph.neighbors, "out")
    sources, targets = np.full(m, n, np.int32), np.zeros(m, np.int32)
    vertices, edges = read_lists(graph.incident, "out")  # both endpoints, if undirected
    np.minimum.at(sources, edges, vertices)
    if directed:
        vertices, edges = read_lists(graph.incident, "in")
    np.maximum.at(targets, edges, vertices)
    return sources, targets
