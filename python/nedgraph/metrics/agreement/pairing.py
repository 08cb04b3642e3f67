"""Align two partitions or covers on one vertex index."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from nedcore.graph.objects import encode_objects
from nedgraph._storage import persistent
from nedgraph._utils.checks import is_instance
from nedgraph._utils.errors import Option, OptionError
from nedgraph._utils.factorize import factorize, to_value_array
from nedgraph._utils.node_index import NodeIndex
from nedgraph.graph import Graph
from nedgraph.metrics.sets import Sets
from nedgraph.partition import (
    LabeledResult,
    Memberships,
    Partition,
    PartitionLike,
    Unassigned,
    _read_directly,
    append_new_labels,
    as_memberships,
    locate_members,
    read_attribute_labels,
    resolve_alignment,
)


@persistent("cover_pair", "first", "second", "n", "reason")
class Covers(NamedTuple):
    """Two covers of n vertices, and the reason that they are not partitions."""

    first: Sets
    second: Sets
    n: int
    reason: str


class _AlignedInput(NamedTuple):
    """One input, with each member's vertex index. ``indices`` is None if they are in order."""

    memberships: Memberships
    indices: np.ndarray | None


def align_partitions(
    first: PartitionLike,
    second: PartitionLike,
    nodes: Any,
    partial: bool,
    unassigned: Unassigned,
    overlapping: bool,
) -> tuple[Partition, Partition] | Covers:
    """Return both inputs in one vertex order. The arguments are those of ``compare``."""
    if unassigned not in ("error", "singletons"):
        raise OptionError(
            Option("unassigned"), f" must be 'error' or 'singletons', not {unassigned!r}"
        )
    first, second = (_resolve_attribute(item, nodes) for item in (first, second))
    node_index = _as_node_index(nodes)
    if not overlapping and (pair := _read_aligned_pair(first, second, node_index)):
        return pair
    names, aligned = _locate_inputs(first, second, node_index, partial)
    codes, duplicates = zip(*(_compute_codes(side, names.count) for side in aligned), strict=True)
    duplicate = max(duplicates)
    has_unassigned = min(codes[0].min(initial=0), codes[1].min(initial=0)) < 0
    mask = (codes[0] >= 0) & (codes[1] >= 0) if has_unassigned else None
    if mask is not None and not mask.any():
        examples = [names[(side >= 0).argmax()] for side in codes if side.max() >= 0]
        if len(examples) == 2 and (partial or nodes is None):
            raise ValueError(
                "no vertex has a cluster in both partitions: "
                f"the first has {examples[0]!r}, the second {examples[1]!r}"
            )
        if partial:
            raise ValueError("with partial=True, each partition must assign at least one vertex")
    if overlapping or duplicate >= 0:
        reason = "overlapping=True was passed"
        if duplicate >= 0:
            reason = f"vertex {names[duplicate]!r} is in more than one cluster"
        return _make_covers(aligned, mask if partial else None, names.count, reason)
    labels = [side.memberships.clusters for side in aligned]
    pair = Partition(codes[0], labels[0]), Partition(codes[1], labels[1])
    if mask is None:
        return pair
    if partial:
        return _restrict_partition(pair[0], mask), _restrict_partition(pair[1], mask)
    if unassigned == "error":
        vertex, count = mask.argmin(), len(mask) - np.count_nonzero(mask)
        raise OptionError(
            f"vertex {names[vertex]!r} has no cluster in the "
            f"{'first' if codes[0][vertex] < 0 else 'second'} partition; "
            f"{count:,} of {len(mask):,} are unassigned in at least one. Pass ",
            Option("partial", True),
            " to compare on the rest, or ",
            Option("unassigned", "singletons"),
            " to put each in a singleton cluster",
        )
    return _assign_singletons(pair[0], names), _assign_singletons(pair[1], names)


def _resolve_attribute(data: PartitionLike, nodes: Any) -> PartitionLike:
    """Return the labels of the vertex attribute that ``data`` names, or else ``data``."""
    if not isinstance(data, str) or nodes is None:
        return data
    if is_instance(nodes, "networkx", "Graph") or is_instance(nodes, "igraph", "Graph"):
        nodes = Graph(nodes, weight=None)
    return read_attribute_labels(nodes, data) if isinstance(nodes, Graph) else data


def _read_aligned_pair(
    first: PartitionLike, second: PartitionLike, nodes: NodeIndex | None
) -> tuple[Partition, Partition] | None:
    """Return two complete partitions if their containers need no alignment, or else None."""
    names = _get_known_index(first, second, nodes)
    if names is None and type(first) is np.ndarray:
        names = NodeIndex(first.size)
    if names is None or (first_partition := _read_directly(first, names)) is None:
        return None
    second_partition = _read_directly(second, names)
    return None if second_partition is None else (first_partition, second_partition)


def _get_known_index(
    first: PartitionLike, second: PartitionLike, nodes: NodeIndex | None
) -> NodeIndex | None:
    return nodes or next(
        (p._node_index for p in (first, second) if isinstance(p, LabeledResult)), None
    )


def _as_node_index(nodes: Any) -> NodeIndex | None:
    if nodes is None:
        return None
    if is_instance(nodes, "igraph", "Graph"):
        nodes = Graph(nodes, weight=None)
    if isinstance(nodes, Graph):
        return nodes.data.node_index
    if isinstance(nodes, LabeledResult):
        return nodes._node_index
    if isinstance(nodes, str | set | frozenset) or not isinstance(nodes, Iterable):
        raise TypeError(f"nodes must be a Graph or names in order, not {type(nodes).__name__}")
    return NodeIndex.from_names(nodes)  # type: ignore[arg-type]


def _locate_inputs(
    first: PartitionLike, second: PartitionLike, nodes: NodeIndex | None, partial: bool
) -> tuple[NodeIndex, list[_AlignedInput]]:
    """Return the vertex index and each input's member indices, which are -1 outside ``nodes``."""
    partitions = first, second
    known_index = _get_known_index(first, second, nodes)
    inputs = _read_memberships(first, second, known_index)
    lengths = [len(side.codes) for side in inputs if side.members is None]
    if len(set(lengths)) > 1:
        raise ValueError(f"the partitions have {lengths[0]:,} and {lengths[1]:,} labels")
    names, aligned = known_index or NodeIndex(lengths[0] if lengths else 0), []
    for item, side in zip(partitions, inputs, strict=True):
        if side.members is None or (known_index and _is_in_order(item, side, known_index)):
            if len(side.codes) != (known_index or names).count:
                locate_members(side._replace(members=None), known_index or names)  # Raises.
            aligned.append(_AlignedInput(side, None))
            continue
        as_text = side.as_text if nodes else inputs[0].as_text or inputs[1].as_text
        indices = names.locate(side.members, as_text=as_text)
        is_unknown = indices < 0
        if is_unknown.any():
            unknown_name = side.members.item(is_unknown.argmax())
            if lengths and not known_index:
                raise OptionError(
                    f"one partition has the vertex {unknown_name!r}, but unnamed labels refer "
                    "to the vertices 0, 1, 2, ...; to name them, pass the graph as ",
                    Option("nodes"),
                )
            if not nodes:
                names, indices[is_unknown] = _extend_index(names, side.members[is_unknown])
            elif not partial:
                raise OptionError(
                    f"{unknown_name!r} has a cluster but is not a vertex of the graph. Pass ",
                    Option("partial", True),
                    " to compare on the shared vertices",
                )
        aligned.append(_AlignedInput(side, indices))
    return names, aligned


def _is_in_order(data: PartitionLike, memberships: Memberships, names: NodeIndex) -> bool:
    if isinstance(data, LabeledResult):
        return names.equals(data._node_index)
    return resolve_alignment(memberships, data, names).members is None


def _read_memberships(
    first: PartitionLike, second: PartitionLike, names: NodeIndex | None
) -> list[Memberships]:
    """Convert both inputs. The vertex count decides whether tuples are labels or clusters."""
    if names is not None:
        return [as_memberships(first, names.count), as_memberships(second, names.count)]
    is_ambiguous = [
        isinstance(item, list | tuple) and bool(item) and isinstance(item[0], tuple)
        for item in (first, second)
    ]
    if all(is_ambiguous):
        raise OptionError(
            "tuples may be labels or clusters: pass clusters as sets, or the graph as ",
            Option("nodes"),
        )
    if is_ambiguous[0]:
        return _read_memberships(second, first, None)[::-1]
    memberships = as_memberships(first)
    return [memberships, as_memberships(second, len(memberships.codes))]


def _extend_index(names: NodeIndex, members: np.ndarray) -> tuple[NodeIndex, np.ndarray]:
    """Append the distinct ``members`` to ``names``. Return the result and each member's index."""
    if members.dtype == np.int64:
        (codes,), values = factorize(members)
    else:
        seen: dict[Any, int] = {}
        codes, values = encode_objects(members.tolist(), seen), to_value_array(seen)
    extended = np.concatenate([names.array, values])
    return NodeIndex(len(extended), extended), codes + names.count


def _compute_codes(side: _AlignedInput, n: int) -> tuple[np.ndarray, int]:
    """Return a code or -1 per vertex, and the index of a vertex in two clusters, or -1."""
    input_codes, indices = side.memberships.codes, side.indices
    if indices is None:
        padding = np.full(n - len(input_codes), -1, np.int32)
        return np.append(input_codes, padding) if len(padding) else input_codes, -1
    mask = (indices >= 0) & (input_codes >= 0)
    indices, input_codes = indices[mask], input_codes[mask]
    codes = np.full(n, -1, np.int32)
    codes[indices] = input_codes
    return codes, int(indices[codes[indices] != input_codes].max(initial=-1))


def _make_covers(
    aligned: list[_AlignedInput], mask: np.ndarray | None, n: int, reason: str
) -> Covers:
    mask = np.ones(n, bool) if mask is None else mask
    renumbered = np.append(np.where(mask, np.cumsum(mask) - 1, -1), [-1])
    first, second = (
        Sets.from_pairs(
            renumbered[: len(memberships.codes)] if indices is None else renumbered[indices],
            memberships.codes,
            memberships.clusters,
        )
        for memberships, indices in aligned
    )
    return Covers(first, second, int(mask.sum()), reason)


def _restrict_partition(partition: Partition, mask: np.ndarray) -> Partition:
    (codes,), used = factorize(partition.codes[mask])
    return Partition(codes, partition.clusters[used])


def _assign_singletons(partition: Partition, names: NodeIndex) -> Partition:
    codes, unassigned = partition.codes.copy(), np.flatnonzero(partition.codes < 0)
    codes[unassigned] = len(partition.clusters) + np.arange(len(unassigned))
    return Partition(codes, append_new_labels(partition.clusters, names.array[unassigned]))
