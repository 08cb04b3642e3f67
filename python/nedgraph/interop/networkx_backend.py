"""The networkx backend: networkx's functions and conventions, implemented on nedgraph's kernels."""

import inspect
import math
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable
from functools import cache
from itertools import filterfalse
from numbers import Real
from operator import add
from random import Random
from typing import Any

import networkx as nx

from nedcore.graph.neighborhoods import Neighborhoods
from nedgraph.detect.leiden import leiden
from nedgraph.graph import Graph
from nedgraph.graph.data import DEFAULT_WEIGHT

_DEFAULT_THETA = 0.01  # networkx's default randomness of refinement; other values are declined


class Backend:
    """The functions to which networkx dispatches.

    networkx caches converted graphs and would miss a later ``G[u][v]["weight"] = 2``, so
    ``convert_from_nx`` converts nothing: the scores read only the adjacency rows that they need,
    and Leiden converts the graph on each call. Unsupported weights are detected only then, and
    raise NotImplementedError, on which networkx tries the next backend.
    """

    @staticmethod
    def convert_from_nx(graph: nx.Graph, *args: Any, **kwargs: Any) -> nx.Graph:
        """Return the graph unchanged."""
        return graph

    @staticmethod
    def convert_to_nx(result: Any, *, name: str | None = None) -> Any:
        """Return the result unchanged."""
        return result

    @staticmethod
    def can_run(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool | str:
        """Return True, or the reason why the result could differ from networkx's."""
        try:
            return _get_decline_reason(name, _bind_arguments(name, args, kwargs)) or True
        except (AttributeError, TypeError) as error:
            return str(error)

    @staticmethod
    def modularity(
        G: nx.Graph,
        communities: Iterable[Collection[Any]],
        weight: Hashable = "weight",
        resolution: float = 1,
    ) -> float:
        """Implement ``networkx.community.modularity``."""
        rows, communities = _wrap_adjacency(G, weight), list(communities)
        if not nx.community.is_partition(G, communities, backend="networkx"):
            raise nx.community.quality.NotAPartition(G, communities)
        sets = list(map(_as_set, communities))
        internal, external = _sum_weights(rows, sets)
        out_volumes = in_volumes = list(map(add, internal, external, strict=False))
        if G.is_directed():
            in_volumes = list(map(_wrap_adjacency(G, weight, G._pred).volume, sets))
        total = sum(out_volumes)
        if total == 0:
            return 0
        expected = sum(a / total * b for a, b in zip(out_volumes, in_volumes, strict=True))
        return (sum(internal) - float(resolution) * expected) / total

    @staticmethod
    def partition_quality(
        G: nx.Graph, partition: Collection[Collection[Any]]
    ) -> tuple[float, float]:
        """Implement ``networkx.community.partition_quality``, which ignores weights."""
        communities = list(map(_as_set, partition))
        # Undirected edges and node pairs are both counted twice, so the factor cancels.
        internal, external = map(sum, _sum_weights(_wrap_adjacency(G), communities))
        coverage = internal / (internal + external)
        if G.is_multigraph():
            return coverage, -1.0
        external_pairs = len(G) ** 2 - sum(len(community) ** 2 for community in communities)
        return coverage, (internal + external_pairs - external) / (len(G) * (len(G) - 1))

    @staticmethod
    def conductance(
        G: nx.Graph, S: Collection[Any], T: Collection[Any] | None = None, weight: Hashable = None
    ) -> float:
        """Implement ``networkx.conductance``. On a digraph, volumes are out-volumes."""
        rows, side = _wrap_adjacency(G, weight), set(filter(G._adj.__contains__, S))
        directed = G.is_directed()
        other: Iterable[Any]
        if T is None:
            other = filterfalse(side.__contains__, G)
            remainder, cut = rows.split(side, side)
            reverse_cut = (
                _wrap_adjacency(G, weight, G._pred).split(side, side)[1] if directed else 0
            )
        else:
            other = set(filter(G._adj.__contains__, T))
            cut, remainder = rows.split(side, other)
            reverse_cut = rows.split(other, side)[0] if directed else 0
        volume = cut + remainder
        return (cut + reverse_cut) / min(volume, rows.volume(other, enough=volume))

    @staticmethod
    def leiden_communities(
        G: nx.Graph,
        *,
        weight: Hashable = "weight",
        resolution: float = 1,
        max_level: int | None = None,
        seed: Random | None = None,
        metric: str = "cpm",
        theta: float = _DEFAULT_THETA,
    ) -> list[set[Any]]:
        """Implement ``networkx.community.leiden_communities``."""
        # With negative weights, nedgraph's CPM equals networkx's, but its modularity does not.
        graph = _convert_graph(G, weight, signed=metric == "cpm")
        if max_level is not None and max_level <= 0:
            raise ValueError("max_level argument must be a positive integer or None")
        integer_seed = nx.utils.create_py_random_state(seed).randrange(2**31)
        labels = leiden(
            graph, objective=metric, resolution=float(resolution), seed=integer_seed
        ).labels
        communities = defaultdict(set)
        for node, label in zip(G, labels.tolist(), strict=True):
            communities[label].add(node)
        return list(communities.values())


_get_signature = cache(inspect.signature)


def _bind_arguments(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    """Return the arguments of a call by parameter name, with defaults applied."""
    bound = _get_signature(getattr(Backend, name)).bind(*args, **kwargs)
    bound.apply_defaults()
    return bound.arguments


def _get_decline_reason(name: str, arguments: dict[str, Any]) -> str | None:
    """Return why the arguments are unsupported, without reading edges or consuming iterators."""
    weight, resolution = arguments.get("weight"), arguments.get("resolution", 1)
    if callable(weight) or isinstance(weight, bool) or not isinstance(weight, Hashable):
        return "weight must name an edge attribute"
    if not isinstance(resolution, Real) or not math.isfinite(resolution):
        return "resolution must be a finite number"
    if name == "leiden_communities":
        if resolution < 0 or arguments["metric"] not in ("modularity", "cpm"):
            return "metric must be 'modularity' or 'cpm', and resolution must be non-negative"
        if arguments["theta"] != _DEFAULT_THETA or (arguments["max_level"] or 0) > 0:
            return "theta and max_level are not supported"
    if name == "partition_quality" and not isinstance(arguments["partition"], Collection):
        return "the partition must be a collection"
    if name == "conductance":
        sides = [arguments["S"]] if arguments["T"] is None else [arguments["S"], arguments["T"]]
        if not all(isinstance(side, Collection) and side not in arguments["G"] for side in sides):
            return "S and T must be collections of nodes"
        sets = list(map(_as_set, sides))
        has_duplicates = sum(map(len, sets)) < sum(map(len, sides))
        if has_duplicates or (len(sets) == 2 and not sets[0].isdisjoint(sets[1])):
            return "S and T must not overlap or repeat a node"
    return None


def _clear_cache(G: nx.Graph) -> None:
    """Remove this backend's cache entry, which would make networkx warn on the next call."""
    (getattr(G, "__networkx_cache__", None) or {}).get("backends", {}).pop("nedgraph", None)


def _wrap_adjacency(G: nx.Graph, weight: Hashable = None, adjacency: Any = None) -> Neighborhoods:
    """Wrap the private adjacency dicts; the public views cost a Python call per neighbor."""
    _clear_cache(G)
    return Neighborhoods(adjacency or G._adj, weight, G.is_multigraph(), not G.is_directed())


def _sum_weights(rows: Neighborhoods, sets: list[set[Any]]) -> tuple[list[float], list[float]]:
    """Return the internal weight and the outgoing cut weight of each set."""
    pairs = list(map(rows.split, sets, sets, strict=False))
    return [internal for internal, _ in pairs], [external for _, external in pairs]


def _as_set(nodes: Collection[Any]) -> set[Any]:
    return nodes if type(nodes) is set else set(nodes)


def _convert_graph(G: nx.Graph, weight: Hashable, signed: bool = False) -> Graph:
    """Convert the graph without caching it. Raise NotImplementedError for unsupported weights."""
    _clear_cache(G)
    # In networkx, a weight attribute that no edge has means unit weights.
    is_custom_name = weight not in (None, DEFAULT_WEIGHT)
    if is_custom_name and not any(weight in data for *_, data in G.edges(data=True)):
        weight = None
    try:
        return Graph(G, weight=weight, signed=signed and weight is not None)
    except ValueError as error:
        raise NotImplementedError(str(error)) from error
