"""Validate a partition in any container, and convert it to a dense label per vertex."""

from collections.abc import Iterable, Mapping, Set, Sized
from itertools import chain
from typing import Any, Literal, NamedTuple

import numpy as np

from nedcore.graph.numbering import rank_integers
from nedcore.graph.objects import label_groups, locate_keys
from nedgraph._storage import persistent
from nedgraph._utils.checks import is_instance
from nedgraph._utils.errors import Option, OptionError
from nedgraph._utils.factorize import (
    KERNEL_INTEGERS,
    as_contiguous,
    factorize,
    is_missing,
    to_value_array,
)
from nedgraph._utils.lazy_modules import pd
from nedgraph._utils.node_index import NodeIndex
from nedgraph.graph import Graph
from nedgraph.graph.tables import arrow_to_frame, to_arrow_table

type PartitionLike = Any
"""A label per vertex, a dict or Series by name, sets of names, a result, or an attribute."""

type Unassigned = Literal["error", "singletons"]

FROM_TEXT = "names_from_text"
"""The key in a partition's ``attrs`` that marks names read from a file, so 7 matches "7"."""

_MAX_DICT_LOOKUP_SIZE = (
    4096  # Up to this size, a dict lookup per vertex is faster than several array passes.
)


class OverlapError(OptionError):
    """A partition has a vertex in two clusters. Its arguments are the problem and a hint."""


class LabeledResult:
    """The base of results that hold a label for each named vertex: from 0, or a stable id."""

    labels: np.ndarray
    n_clusters: int
    _node_index: NodeIndex


@persistent("memberships", "members", "codes", "clusters", "as_text")
class Memberships(NamedTuple):
    """An unaligned partition or cover: ``members[i]`` is in cluster ``codes[i]``.

    Without ``members`` the codes are in vertex order. Code -1 means unassigned.
    """

    members: np.ndarray | None
    codes: np.ndarray
    clusters: np.ndarray  # the caller's label for each code
    as_text: bool = False


@persistent("partition", "codes", "clusters")
class Partition(NamedTuple):
    """An int32 code per vertex, and the caller's label for each code. No cluster is empty."""

    codes: np.ndarray
    clusters: np.ndarray


def make_cluster_index(clusters: np.ndarray) -> pd.Index:
    """Return the caller's labels as the index of a table with a row per cluster."""
    return pd.Index(clusters, name="cluster", tupleize_cols=False)


def as_partition(
    data: PartitionLike, vertices: Graph | NodeIndex, unassigned: Unassigned = "error"
) -> Partition:
    """Validate a partition against ``vertices`` and align it to their order."""
    names = vertices if isinstance(vertices, NodeIndex) else vertices.data.node_index
    if isinstance(data, str) and not isinstance(vertices, NodeIndex):
        data = read_attribute_labels(vertices, data)
    if unassigned not in ("error", "singletons"):
        raise ValueError(f"unassigned must be 'error' or 'singletons', not {unassigned!r}")
    if (direct := _read_directly(data, names)) is not None:
        return direct
    memberships = resolve_alignment(as_memberships(data, names.count), data, names)
    codes = align_memberships(memberships, names)
    if len(codes) == 0 or codes.min() >= 0:
        return Partition(codes, memberships.clusters)
    missing = np.flatnonzero(codes < 0)
    if unassigned == "error":
        suffix = f" (nor have {len(missing) - 1:,} more)" if len(missing) > 1 else ""
        raise OptionError(
            f"vertex {names[missing[0]]!r} has no cluster{suffix}: it is missing, or its label is "
            "negative, None or NaN. Pass ",
            Option("unassigned", "singletons"),
            " to give each a cluster of its own",
        )
    codes[missing] = len(memberships.clusters) + np.arange(len(missing))
    return Partition(codes, append_new_labels(memberships.clusters, names.array[missing]))


def resolve_alignment(
    memberships: Memberships, data: PartitionLike, names: NodeIndex
) -> Memberships:
    """Return the memberships of ``data``, without names if it is aligned by position."""
    if is_positional(names, data, memberships):
        return memberships._replace(members=None)
    if is_instance(data, "pandas", "Series"):
        _check_index(data, memberships, names)
    return memberships


def _check_index(series: pd.Series, memberships: Memberships, names: NodeIndex) -> None:
    """Raise if a default index could mean positions or names, with different results."""
    is_default_index = (
        is_instance(series.index, "pandas", "RangeIndex") and series.index.name is None
    )
    if not is_default_index or names.is_range or names.array.dtype == object or memberships.as_text:
        return
    rows = np.arange(names.count)
    if np.array_equal(series.index, rows) and np.array_equal(np.sort(names.array), rows):
        by_name = memberships.codes[names.array]
        if not np.array_equal(by_name, memberships.codes):
            raise ValueError(
                "the Series' index is ambiguous: 0, 1, 2 ... may be positions or the vertices' "
                "names, which are in another order. Pass its .to_numpy() to go by position, or "
                "its .to_dict() to go by name"
            )


def read_attribute_labels(graph: Graph, attribute: str) -> Memberships:
    """Return the partition that the vertex attribute ``attribute`` defines."""
    columns = graph.data.node_data or {}
    if attribute not in columns:
        available = ", ".join(map(repr, list(columns)[:20])) or "none"
        raise ValueError(
            f"the vertices have no attribute {attribute!r}; they have {available}. "
            "For a file use read_partition"
        )
    return from_labels(None, columns[attribute], False)


def _convert_result(result: LabeledResult) -> Partition:
    labels = as_contiguous(result.labels)
    if labels.dtype == np.int32 and labels.max(initial=-1) + 1 == result.n_clusters:
        return Partition(labels, np.arange(result.n_clusters))
    (codes,), clusters = factorize(labels)
    return Partition(codes, clusters)


def _read_directly(data: Any, names: NodeIndex) -> Partition | None:
    """Convert a complete, valid partition in a common container quickly, or return None."""
    n = names.count
    if type(data) is np.ndarray:
        if data.dtype.kind != "i" or data.shape != (n,):
            return None
        ranked = rank_integers([as_contiguous(data)]) if data.dtype in KERNEL_INTEGERS else None
        if ranked and n and ranked[1][0] >= 0:
            return Partition(ranked[0][0], ranked[1])
    elif isinstance(data, LabeledResult):
        return _convert_result(data) if names.equals(data._node_index) else None
    elif type(data) not in (list, tuple, dict) or not data or n > _MAX_DICT_LOOKUP_SIZE:
        return None
    else:
        try:
            if type(data) is dict:
                data = list(map(data.get, names.positions)) if len(data) == n else []
            elif (groups := label_groups(list(data), names.positions)) is not None:
                return Partition(groups, np.arange(len(data)))
        except TypeError:  # A name or label is not hashable.
            return None
        types = set(map(type, data)) if len(data) == n else None
        if types == {str}:
            labels = sorted(set(data))
            codes = locate_keys(data, dict(zip(labels, range(n), strict=False)))
            return Partition(codes, np.array(labels, object))
        if types != {int}:
            return None
    (codes,), clusters = factorize(data)
    return Partition(codes, clusters) if n and clusters[0] >= 0 else None


def as_memberships(data: PartitionLike, n: int | None = None) -> Memberships:
    """Read any container of a partition or cover; ``n`` vertices are expected, if known."""
    if isinstance(data, Memberships):
        return data
    if isinstance(data, LabeledResult):
        return Memberships(data._node_index.array, *_convert_result(data))
    if hasattr(data, "_memberships"):  # a Cover
        return data._memberships
    if hasattr(data, "n_levels"):
        raise TypeError("a hierarchy has a partition at each level: pass .leaves or .level(i)")
    if (table := to_arrow_table(data)) is not None:
        data = arrow_to_frame(table)
        data = data["cluster"].array if list(data.columns) == ["cluster"] else data
    as_text = bool(getattr(data, "attrs", {}).get(FROM_TEXT))
    if is_instance(data, "pandas", "DataFrame"):
        if list(data.columns) != ["cluster"] and not {"node", "cluster"} <= set(data.columns):
            raise TypeError(
                "a partition's DataFrame has the columns node and cluster; pass a Series"
            )
        data = (data.set_index("node") if "node" in data else data)["cluster"]
    if is_instance(data, "pandas", "Series"):
        return from_labels(to_value_array(data.index), data, as_text)
    if is_instance(data, "igraph", "Clustering"):
        named = hasattr(data, "graph") and "name" in data.graph.vertex_attributes()
        members = to_value_array(data.graph.vs["name"]) if named else None
        return from_labels(members, data.membership, as_text)
    if is_instance(data, "cdlib", "NodeClustering"):
        data = data.communities
    if isinstance(data, Mapping):
        values = list(data.values())
        if _are_groups(values, len(values) if n is None else n):
            return _drop_noise_labels(_convert_groups(values, to_value_array(data), as_text))
        return from_labels(to_value_array(data), values, as_text)
    if isinstance(data, str | bytes) or not isinstance(data, Iterable):
        raise TypeError(
            f"cannot make a partition from {type(data).__name__}: pass a label per vertex, a "
            "dict or Series by name, or sets of names. For a file use read_partition"
        )
    if not hasattr(data, "__array__"):
        unordered = isinstance(data, Set)
        data = data if isinstance(data, list) else list(data)
        if _are_groups(data, None if unordered else n):
            return _convert_groups(data, np.arange(len(data)), as_text)
        if unordered and data:
            raise TypeError("a set has no order, so it cannot give a label per vertex")
    return from_labels(None, data, as_text)


def locate_members(memberships: Memberships, names: NodeIndex) -> np.ndarray:
    """Return the vertex index of each member, or raise for an unknown one."""
    if memberships.members is None:
        if len(memberships.codes) != names.count:
            raise ValueError(
                f"there are {len(memberships.codes):,} labels for {names.count:,} vertices"
            )
        return np.arange(names.count, dtype=np.int32)
    indices = names.locate(memberships.members, as_text=memberships.as_text)
    if len(indices) and indices.min() < 0:
        raise _make_unknown_member_error(
            memberships.members, memberships.members.item(indices.argmin()), names
        )
    return indices


def _make_unknown_member_error(members: np.ndarray, member: Any, names: NodeIndex) -> ValueError:
    """Return the error for a member that is not a vertex, with the most likely cause."""
    problem = f"the partition has {member!r}, which is not a vertex of the graph"
    (text_match,) = names.locate([member], as_text=True)
    if text_match >= 0:
        return ValueError(f"{problem}; the graph has {names[text_match]!r}, of another type")
    if np.array_equal(members, np.arange(names.count)):
        return ValueError(
            f"{problem}; for labels in the order of the vertices, pass a list or an array"
        )
    if members.dtype != object and np.array_equal(np.sort(members), np.arange(names.count) + 1):
        return ValueError(
            f"{problem}; these may be the vertices' numbers from 1, not their names, as in "
            "Infomap's .clu for a Pajek file, whose .tree has the names"
        )
    return OptionError(
        f"{problem}; if it is a vertex without edges, list the graph's vertices in ",
        Option("nodes"),
    )


def align_memberships(memberships: Memberships, names: NodeIndex) -> np.ndarray:
    """Return a code per vertex, or -1 if unassigned. Raise if a vertex has two."""
    if memberships.members is None and len(memberships.codes) == names.count:
        return memberships.codes
    indices = locate_members(memberships, names)
    codes = np.full(names.count, -1, np.int32)
    codes[indices] = memberships.codes
    conflicts = codes[indices] != memberships.codes
    if conflicts.any():
        raise OverlapError(
            f"vertex {names[indices[conflicts.argmax()]]!r} is in more than one cluster",
            "; for overlapping sets use score_cover",
        )
    return codes


def _are_groups(items: list[Any], n: int | None) -> bool:
    """Return whether the items are clusters. Tuples and frozensets can also be labels."""
    if not items or not all(map(_is_group, items)):
        return False
    if all(isinstance(item, tuple) for item in items):
        return n is not None and len(items) != n
    if len(items) == n and all(isinstance(item, frozenset) for item in items):
        return len(set(items)) == n or not all(items)
    return True


def _is_group(item: Any) -> bool:
    return isinstance(item, set | list | tuple | range | Set) or getattr(item, "ndim", 0) == 1


def _convert_groups(groups: list[Sized], labels: np.ndarray, as_text: bool) -> Memberships:
    sizes = np.fromiter(map(len, groups), np.int64, len(groups))
    members = to_value_array(list(chain.from_iterable(groups)))  # type: ignore[arg-type]
    if not sizes.all():
        labels, sizes = labels[sizes > 0], sizes[sizes > 0]
    return Memberships(
        members, np.arange(len(sizes), dtype=np.int32).repeat(sizes), labels, as_text
    )


def from_labels(members: np.ndarray | None, labels: Any, as_text: bool) -> Memberships:
    """Return the memberships for one label per member."""
    try:
        (codes,), clusters = factorize(labels)
    except TypeError as error:
        raise TypeError(f"cluster labels must be hashable: {error}") from None
    return _drop_noise_labels(Memberships(members, codes, clusters, as_text))


def _drop_noise_labels(memberships: Memberships) -> Memberships:
    """Unassign the members whose label is missing or a negative integer."""
    clusters = memberships.clusters
    if clusters.dtype == object:
        noise = np.array([type(c) is not str and _is_noise(c) for c in clusters.tolist()], bool)
    else:
        noise = clusters < 0
    if not noise.any():
        return memberships
    table = np.append(np.where(noise, -1, np.cumsum(~noise) - 1), [-1]).astype(np.int32)
    return memberships._replace(
        codes=table[memberships.codes], clusters=to_value_array(clusters[~noise])
    )


def _is_noise(label: Any) -> bool:
    if isinstance(label, int | float | np.integer | np.floating) and label < 0:
        return float(label).is_integer()
    return is_missing(label)


def is_positional(names: NodeIndex, data: Any, memberships: Memberships) -> bool:
    """Return whether named labels align by position, because the graph has no names.

    This applies to AnnData's columns, unless their names are permuted row numbers.
    """
    members = memberships.members
    if not names.is_range or members is None or memberships.as_text:
        return False
    if not is_instance(data, "pandas", "Series"):
        return is_instance(data, "igraph", "Clustering")
    if len(members) != names.count or not all(isinstance(name, str) for name in members):
        return False
    if not all(name.isdecimal() and len(name) < 19 for name in members):
        return True
    numbers = members.astype(np.int64)
    return bool(numbers.max(initial=0) > names.count or (np.diff(numbers) > 0).all())


def append_new_labels(clusters: np.ndarray, vertices: np.ndarray) -> np.ndarray:
    """Append a new label per vertex: the next integers, or ("unassigned", its name)."""
    if clusters.dtype == np.int64 and clusters.max(initial=0) < 2**62:
        return np.append(clusters, clusters.max(initial=-1) + 1 + np.arange(len(vertices)))
    return to_value_array(
        [*clusters.tolist(), *(("unassigned", name) for name in vertices.tolist())]
    )
