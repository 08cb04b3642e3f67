"""Check the arguments that Leiden, Infomap, hierarchies and updates share."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from nedcore.graph.numbering import number_by_size
from nedgraph._utils.checks import check_integer, check_non_negative, is_instance
from nedgraph._utils.errors import Option, OptionError
from nedgraph._utils.registry import OBJECTIVES
from nedgraph.detect.engine.objectives import ObjectiveOptions
from nedgraph.detect.engine.problem import NO_LIMIT
from nedgraph.detect.engine.tree import separate_unassigned
from nedgraph.detect.result import Clustering
from nedgraph.graph import Graph
from nedgraph.partition import (
    Partition,
    PartitionLike,
    Unassigned,
    align_memberships,
    as_memberships,
    as_partition,
    read_attribute_labels,
    resolve_alignment,
)

type Resolution = float | Literal["auto"] | None
type NodeSizes = Any
"""A positive integer per vertex: an attribute's name, a dict or Series by name, or an array."""

_MAX_MARKOV_TIME = 1e6  # Beyond it or its inverse, the search loses flows to rounding.


def check_objective(graph: Graph, objective: str, resolution: Resolution) -> Resolution:
    """Validate ``objective`` and ``resolution`` for the graph, and return the resolution."""
    if not isinstance(objective, str) or objective not in OBJECTIVES:
        choices = ", ".join(OBJECTIVES)
        raise OptionError(Option("objective"), f" must be one of {choices}, not {objective!r}")
    spec = OBJECTIVES[objective]
    graph.check_kind(spec.summary, spec.signed, spec.bipartite)
    if isinstance(resolution, str) and resolution != "auto":
        raise OptionError(Option("resolution"), f' must be a number or "auto", not {resolution!r}')
    if resolution is not None and resolution != "auto":
        resolution = check_non_negative("resolution", resolution)
    if not spec.has_resolution and resolution not in (None, 1):
        raise OptionError(f"{spec.summary} has no resolution, so omit ", Option("resolution"))
    return resolution if spec.has_resolution else None


def check_objective_options(
    graph: Graph,
    objective: str,
    node_sizes: NodeSizes,
    markov_time: float,
    min_size: int,
    max_size: int | None,
) -> ObjectiveOptions:
    """Validate ``node_sizes`` and ``markov_time``. Return them, the sizes in canonical order."""
    markov_time = check_non_negative("markov_time", markov_time)
    if not 1 / _MAX_MARKOV_TIME <= markov_time <= _MAX_MARKOV_TIME:
        raise OptionError(Option("markov_time"), f" must be from 1e-6 to 1e6, not {markov_time}")
    if markov_time != 1 and objective != "codelength":
        raise OptionError(
            Option("markov_time", markov_time), " requires ", Option("objective", "codelength")
        )
    if node_sizes is None:
        return ObjectiveOptions(None, markov_time)
    if max_size is None and objective != "cpm":
        raise OptionError(
            Option("node_sizes"),
            " requires ",
            Option("max_size"),
            " or ",
            Option("objective", "cpm"),
        )
    if max_size is not None and min_size > 1:
        raise OptionError(
            Option("min_size", min_size),
            " counts vertices, and only a hierarchy combines it with ",
            Option("max_size"),
            " in units of ",
            Option("node_sizes"),
        )
    sizes = _read_node_sizes(graph, node_sizes, max_size)
    return ObjectiveOptions(graph.sort_vertices().to_canonical(sizes), markov_time)


def _read_node_sizes(graph: Graph, node_sizes: NodeSizes, max_size: int | None) -> np.ndarray:
    """Return an int32 size per vertex. They come in the same containers as cluster labels."""
    option, names = Option("node_sizes"), graph.data.node_index
    try:
        codes, values = align_previous_partition(node_sizes, graph)[0]
        sizes = np.append(values.astype(np.float64), [np.nan])[codes]
    except (TypeError, ValueError) as error:
        raise OptionError(option, f" must have a number for each vertex: {error}") from None
    if (is_invalid := ~(sizes >= 1) | (np.floor(sizes) != sizes)).any():
        index = is_invalid.argmax()
        value = "a missing or negative value" if codes[index] < 0 else sizes[index]
        raise OptionError(
            option, f" must be positive integers; vertex {names[index]!r} has {value}"
        )
    if sizes.sum() >= NO_LIMIT:
        raise OptionError(
            option,
            f" must sum to less than {NO_LIMIT:,}, not {sizes.sum():,.0f}; use a larger unit",
        )
    if max_size is not None and sizes.max(initial=0) > max_size:
        raise OptionError(
            f"vertex {names[sizes.argmax()]!r} has the size {sizes.max():,.0f}, above ",
            Option("max_size", max_size),
            "; raise the limit, or clip ",
            option,
        )
    return sizes.astype(np.int32)


def check_sizes(
    n: int, n_clusters: int | None, min_size: int, max_size: int | None
) -> tuple[int | None, int, int | None]:
    """Return the three constraints as ints, or raise if n vertices cannot satisfy them."""
    min_size = check_integer("min_size", min_size, 1, max(n, 1))
    if max_size is not None:
        max_size = check_integer("max_size", max_size, min_size)
    if n_clusters is not None:
        n_clusters = check_integer("n_clusters", n_clusters, 1, n)
        count = Option("n_clusters", n_clusters)
        if n_clusters * min_size > n:
            limit = Option("min_size", min_size)
            raise OptionError(count, " of ", limit, f" need more than the {n:,} vertices")
        if max_size is not None and n_clusters * max_size < n:
            limit = Option("max_size", max_size)
            raise OptionError(count, " of ", limit, f" cannot contain all {n:,} vertices")
    return n_clusters, min_size, max_size


def align_previous_partition(
    data: PartitionLike, graph: Graph, unassigned: Unassigned = "singletons"
) -> tuple[Partition, np.ndarray]:
    """Return a previous graph's partition, with -1 for new vertices, and its previous sizes."""
    names = graph.data.node_index
    if isinstance(data, Clustering) and names.equals(data._node_index):
        return Partition(data._codes, data.clusters), data.sizes
    memberships = (
        read_attribute_labels(graph, data)
        if isinstance(data, str)
        else as_memberships(data, names.count)
    )
    sizes = np.bincount(
        memberships.codes[memberships.codes >= 0], minlength=len(memberships.clusters)
    )
    memberships = resolve_alignment(memberships, data, names)
    if memberships.members is not None:
        is_present = names.locate(memberships.members, as_text=memberships.as_text) >= 0
        if is_present.any():  # With no name in common, the error below says why.
            memberships = memberships._replace(
                members=memberships.members[is_present], codes=memberships.codes[is_present]
            )
    if unassigned != "singletons":
        as_partition(memberships, graph, unassigned)
    return Partition(align_memberships(memberships, names), memberships.clusters), sizes


def complete_labels(codes: np.ndarray) -> np.ndarray:
    """Return labels below n, numbered by size, in which each code of -1 is a singleton."""
    return number_by_size(separate_unassigned(codes))[0]


def check_fixed(
    graph: Graph,
    fixed: Any,
    initial: Partition | None,
    n_clusters: int | None,
    max_size: int | None,
) -> Partition:
    """Return the clusters of the ``fixed`` vertices, with the code -1 for the other vertices."""
    by_name = isinstance(fixed, Mapping) or (
        is_instance(fixed, "pandas", "Series") and fixed.dtype.kind != "b"
    )
    if by_name:
        memberships = as_memberships(fixed)
        codes, clusters = (
            align_memberships(memberships, graph.data.node_index),
            memberships.clusters,
        )
    elif initial is None:
        raise OptionError(
            Option("fixed"),
            " names vertices, but not their clusters: pass a dict of those, or ",
            Option("initial"),
        )
    else:
        is_fixed = graph.data.node_index.select_mask(fixed)
        if (is_missing := is_fixed & (initial.codes < 0)).any():
            name = graph.data.node_index[is_missing.argmax()]
            raise OptionError(f"the fixed vertex {name!r} has no cluster in ", Option("initial"))
        codes, clusters = np.where(is_fixed, initial.codes, np.int32(-1)), initial.clusters
    sizes = np.bincount(codes[codes >= 0], minlength=1)
    if max_size is not None and sizes.max() > max_size:
        largest = clusters.item(sizes.argmax())
        raise OptionError(
            f"{sizes.max():,} fixed vertices are in the cluster {largest!r}, more than ",
            Option("max_size", max_size),
        )
    count, free_count = np.count_nonzero(sizes), np.count_nonzero(codes < 0)
    if n_clusters is not None and not count <= n_clusters <= count + free_count:
        raise OptionError(
            f"the fixed vertices are in {count:,} clusters and there are {free_count:,} more, so ",
            Option("n_clusters", n_clusters),
            " cannot be met",
        )
    return Partition(codes, clusters)
