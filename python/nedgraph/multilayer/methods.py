"""What ``leiden`` and ``modularity`` do with a ``MultilayerGraph``."""

import math
from collections.abc import Hashable
from copy import copy
from dataclasses import replace
from typing import Literal

from nedcore.runtime.pool import ThreadPool
from nedgraph._utils.checks import check_non_negative
from nedgraph._utils.errors import Option, OptionError
from nedgraph._utils.thread_pool import Progress, create_pool
from nedgraph.detect.engine import estimate_search_work
from nedgraph.graph import as_graph
from nedgraph.multilayer.alignment import align_to_states
from nedgraph.multilayer.graph import MultilayerGraph
from nedgraph.multilayer.result import MultilayerClustering
from nedgraph.multilayer.search import MultisliceSearch
from nedgraph.multilayer.statistics import LayerStatistics, Parameters
from nedgraph.partition import PartitionLike, Unassigned

type Estimable = float | Literal["auto"]


def reject_options(**is_set: bool) -> None:
    """Raise for the first option that is set, since it does not apply to layers."""
    for name in filter(is_set.get, is_set):
        raise OptionError(Option(name), " does not apply to a MultilayerGraph")


def apply_edge_options(
    graph: MultilayerGraph, weight: Hashable, directed: bool | None
) -> MultilayerGraph:
    """Return the graph with ``weight`` and ``directed`` applied to each layer, as to a Graph."""
    edges = as_graph(graph.data.graph, directed, weight)
    if edges is not graph.data.graph:
        graph = copy(graph)
        graph.data = replace(graph.data, graph=edges)
    return graph


def _check_estimable(name: str, value: Estimable) -> float | None:
    """Return the number, or None for "auto"."""
    if isinstance(value, str) and value != "auto":
        raise OptionError(Option(name), f' must be a number or "auto", not {value!r}')
    return None if isinstance(value, str) else check_non_negative(name, value)


def maximize_modularity(
    graph: MultilayerGraph,
    coupling: Estimable,
    resolution: Estimable | None,
    *,
    initial: PartitionLike,
    unassigned: Unassigned,
    n_iterations: int | None,
    deadline: float,
    seed: int,
    workers: int | None,
    progress: Progress,
) -> MultilayerClustering:
    """Return ``leiden``'s result. By default the resolution is estimated if the coupling is."""
    fixed_coupling = _check_estimable("coupling", coupling)
    default_resolution: Estimable = "auto" if fixed_coupling is None else 1.0
    fixed_resolution = _check_estimable(
        "resolution", default_resolution if resolution is None else resolution
    )
    data = graph.data
    start = None if initial is None else align_to_states(data, initial, unassigned).codes
    work = estimate_search_work(data.graph) if deadline == math.inf else 2**40
    with create_pool(work, workers, progress, "leiden") as pool:
        search = MultisliceSearch(data, seed, pool, n_iterations)
        if fixed_coupling is None or fixed_resolution is None:
            parameters, statistics = search.estimate_parameters(fixed_coupling, fixed_resolution)
            if start is not None or deadline < math.inf:
                statistics = search.maximize(parameters, start, deadline)
        else:
            parameters = Parameters(fixed_coupling, fixed_resolution)
            statistics = search.maximize(parameters, start, deadline)
    return MultilayerClustering(graph, statistics.labels, **parameters._asdict())


def compute_modularity(
    graph: MultilayerGraph,
    partition: PartitionLike,
    coupling: float | None,
    resolution: float,
    unassigned: Unassigned,
    pool: ThreadPool,
) -> float:
    """Return multislice modularity. By default ``coupling`` is that of a result, or else 1."""
    if coupling is None:
        coupling = partition.coupling if isinstance(partition, MultilayerClustering) else 1.0
    parameters = Parameters(check_non_negative("coupling", coupling), resolution)
    codes = align_to_states(graph.data, partition, unassigned).codes
    return LayerStatistics(graph.data, codes, pool).compute_modularity(parameters)
