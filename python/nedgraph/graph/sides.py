"""The two sides of a bipartite graph."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from nedgraph._utils.errors import Option, OptionError
from nedgraph._utils.factorize import is_missing, to_value_array
from nedgraph._utils.node_index import NodeIndex
from nedgraph.graph.data import GraphData, get_entry_rows


def make_side_array(n_left: int, n_right: int) -> np.ndarray:
    """Return each vertex's side (0 or 1), with the left vertices first."""
    return np.repeat(np.array([0, 1], np.int8), [n_left, n_right])


def concatenate_sides(left: NodeIndex, right: NodeIndex) -> NodeIndex:
    """Concatenate the names. If a name is on both sides, prefix all with "left:" or "right:"."""
    if left.array.dtype == right.array.dtype == np.int64:
        has_common_name = bool((left.locate(right.array) >= 0).any())
    else:
        has_common_name = not set(map(str, left.array.tolist())).isdisjoint(
            map(str, right.array.tolist())
        )
    if not has_common_name:
        return NodeIndex(left.count + right.count, np.concatenate([left.array, right.array]))
    prefixed = [f"left:{name}" for name in left.array.tolist()]
    prefixed += [f"right:{name}" for name in right.array.tolist()]
    return NodeIndex(len(prefixed), np.array(prefixed, object))


def parse_sides(nodes: Any) -> tuple[NodeIndex, NodeIndex]:
    """Return the left and right names from the ``nodes`` argument of a bipartite graph."""
    is_pair = isinstance(nodes, tuple | list) and len(nodes) == 2
    if not is_pair or any(isinstance(side, str) for side in nodes):
        raise OptionError(
            "for a bipartite graph, ", Option("nodes"), " is a pair: the left and the right names"
        )
    return NodeIndex.from_names(nodes[0]), NodeIndex.from_names(nodes[1])


def assign_sides(data: GraphData, side: np.ndarray) -> GraphData:
    """Return undirected ``data`` as a bipartite graph. Every edge must connect the two sides."""
    if data.negative_csr is not None:
        raise ValueError("a signed graph cannot be bipartite")
    rows = get_entry_rows(data.csr)
    same_side = np.flatnonzero(side[rows] == side[data.csr.indices])
    if len(same_side):
        u, v = data.node_index[rows[same_side[0]]], data.node_index[data.csr.indices[same_side[0]]]
        raise ValueError(
            f"the graph is not bipartite: {u!r} and {v!r} are joined but on the same side"
        )
    return data.replace(side=side)


def infer_sides(data: GraphData, names: Sequence[str] = ("bipartite", "type")) -> np.ndarray:
    """Return the sides from the first two-valued node attribute; the smaller value is left."""
    for name in names:
        values = to_value_array((data.node_data or {}).get(name, [])).tolist()
        missing = next((i for i, value in enumerate(values) if is_missing(value)), None)
        if missing is not None:
            raise ValueError(
                f"vertex {data.node_index[missing]!r} has no value for the side attribute {name!r}"
            )
        distinct = set(values)
        if values and distinct <= {0, 1}:
            return np.array(values, np.int8)
        if len(distinct) == 2:
            right = max(distinct, key=str)
            return np.array([value == right for value in values], np.int8)
    raise OptionError(
        Option("bipartite", True),
        f" needs each vertex's side: an attribute {' or '.join(map(repr, names))} with two values",
    )
