"""Leiden, for every objective in the registry."""

import math
from collections.abc import Hashable
from time import monotonic
from typing import Any, Literal

import numpy as np

from nedgraph._utils.checks import check_integer, check_non_negative, is_instance
from nedgraph._utils.errors import Option, OptionError
from nedgraph._utils.thread_pool import Progress, create_pool
from nedgraph.detect.engine import estimate_search_work, optimize
from nedgraph.detect.engine.resolution import resolve_resolution
from nedgraph.detect.options import (
    NodeSizes,
    Resolution,
    align_previous_partition,
    check_fixed,
    check_objective,
    check_objective_options,
    check_sizes,
    complete_labels,
)
from nedgraph.detect.result import Clustering, number_clusters
from nedgraph.graph import Graph, GraphLike, as_graph
from nedgraph.graph.options import GraphOptions
from nedgraph.partition import Partition, PartitionLike, Unassigned


def leiden(
    graph: GraphLike,
    n_clusters: int | None = None,
    objective: str = "modularity",
    resolution: Resolution = None,
    initial: PartitionLike = None,
    min_size: int = 1,
    time_limit: float | None = None,
    seed: int = 0,
    *,
    max_size: int | None = None,
    node_sizes: NodeSizes = None,
    markov_time: float = 1.0,
    coupling: float | Literal["auto"] = "auto",
    fixed: Any = None,
    n_iterations: int | None = None,
    weight: Hashable = "weight",
    directed: bool | None = None,
    source: Hashable = None,
    target: Hashable = None,
    repeats: str | None = None,
    memory_limit: int | str | None = None,
    unassigned: Unassigned = "singletons",
    workers: int | None = None,
    progress: Progress = None,
) -> Clustering | Any:
    """Find connected clusters that maximize an objective.

    Parameters
    ----------
    graph
        A ``Graph`` or anything that makes one; ``weight`` and ``directed`` mean the same here.
        On a signed or bipartite ``Graph``, modularity and CPM take that form. On a
        ``MultilayerGraph`` the objective is multislice modularity, without constraints. A Dask
        DataFrame of edges is clustered without loading it, for modularity and CPM.
    n_clusters
        Exactly this many clusters. By default the objective decides.
    objective
        ``"modularity"``, ``"cpm"`` (the constant Potts model), ``"nedindex"``, or
        ``"codelength"``, which is what ``infomap`` minimizes.
    resolution
        Higher gives smaller clusters. The default is 1 for modularity, and for CPM the mean
        entry of the adjacency matrix. ``"auto"`` chooses by code length. The others have none.
    initial
        A partition to start from. The result is no worse, if ``initial`` meets the constraints.
        Vertices that are not in the graph are ignored, and those that it omits start as singletons,
        unless ``unassigned="error"``.
    min_size, max_size
        Limits on the number of vertices in a cluster. Without ``n_clusters``, a component below
        ``min_size`` is a cluster of its own.
    node_sizes
        A positive integer per vertex, such as a token count: the name of a vertex attribute, a
        dict or Series by name, or an array. ``max_size`` then limits a cluster's total, and CPM
        counts a vertex that many times. ``min_size`` still counts vertices.
    markov_time
        For ``"codelength"``, the factor on the flow of every edge. Higher gives larger clusters.
    coupling
        For a ``MultilayerGraph``, the weight that joins a vertex to itself in another layer.
        ``"auto"`` estimates it, and the resolution too unless that is a number.
    fixed
        Vertices whose clusters must not change: a dict or Series of clusters by name, or the
        names (or a mask) of vertices that keep their clusters in ``initial``. Others may join
        these clusters, which keep their numbers if they are integers.
    n_iterations
        The number of refining V-cycles, or -1 to continue until nothing changes. By default they
        stop when one adds less than 0.3% to the total gain.
    time_limit
        Seconds to spend on a better optimum. Only then does the machine affect the result.
    source, target, repeats
        For a table of edges, as in ``Graph``.
    memory_limit
        For a Dask DataFrame, the memory of one process, in bytes or as a string. The default is
        ``"2GB"``. It sets the size of the shards and of the graph that is searched in memory.
    seed
        The same seed gives the same labels, for any number of ``workers``.
    workers, progress
        The number of threads, and ``True`` or a function of the fraction done.

    Returns
    -------
    Clustering
        The labels and their scores, and the ``resolution`` that was used. For a
        ``MultilayerGraph`` it is a ``MultilayerClustering``.

    Examples
    --------
    >>> import nedgraph as ng
    >>> g = ng.Graph.from_edges([0, 0, 1, 3, 3, 4, 2], [1, 2, 2, 4, 5, 5, 3])
    >>> ng.leiden(g).communities
    [{0, 1, 2}, {3, 4, 5}]

    References
    ----------
    Traag, Waltman and van Eck (2019), From Louvain to Leiden: guaranteeing well-connected
    communities.

    Pamfil, Howison, Lambiotte and Porter (2019), Relating modularity maximization and stochastic
    block models in multilayer networks.
    """
    deadline = math.inf
    if time_limit is not None:
        deadline = monotonic() + check_non_negative("time_limit", time_limit)
    seed = check_integer("seed", seed, 0)
    if n_iterations is not None:
        n_iterations = check_integer("n_iterations", n_iterations, -1)
    if is_instance(graph, "nedgraph.multilayer.graph", "MultilayerGraph"):
        from nedgraph.multilayer.methods import (
            apply_edge_options,
            maximize_modularity,
            reject_options,
        )

        reject_options(
            n_clusters=n_clusters is not None,
            objective=objective != "modularity",
            min_size=min_size != 1,
            max_size=max_size is not None,
            node_sizes=node_sizes is not None,
            markov_time=markov_time != 1,
            fixed=fixed is not None,
            source=source is not None,
            target=target is not None,
            repeats=repeats is not None,
            memory_limit=memory_limit is not None,
        )
        return maximize_modularity(
            apply_edge_options(graph, weight, directed),
            coupling,
            resolution,
            initial=initial,
            unassigned=unassigned,
            n_iterations=n_iterations,
            deadline=deadline,
            seed=seed,
            workers=workers,
            progress=progress,
        )
    if coupling != "auto":
        raise OptionError(Option("coupling"), " requires a MultilayerGraph")
    if is_instance(graph, "dask.dataframe", "DataFrame"):
        from nedgraph.detect.distributed import cluster_table

        return cluster_table(
            graph,
            GraphOptions(directed, weight, source, target, repeats=repeats, workers=workers),
            objective=objective,
            resolution=resolution,
            seed=seed,
            n_iterations=n_iterations,
            memory_limit=memory_limit,
            progress=progress,
            n_clusters=n_clusters,
            initial=initial,
            min_size=min_size,
            max_size=max_size,
            node_sizes=node_sizes,
            markov_time=None if markov_time == 1 else markov_time,
            fixed=fixed,
            time_limit=time_limit,
        )
    if memory_limit is not None:
        raise OptionError(Option("memory_limit"), " applies only to a Dask DataFrame")
    if source is None and target is None and repeats is None:
        graph = as_graph(graph, directed, weight, workers)
    else:
        graph = Graph(
            graph, directed, weight, source=source, target=target, repeats=repeats, workers=workers
        )
    resolution = check_objective(graph, objective, resolution)
    n_clusters, min_size, max_size = check_sizes(graph.n_nodes, n_clusters, min_size, max_size)
    options = check_objective_options(graph, objective, node_sizes, markov_time, min_size, max_size)
    previous = None if initial is None else align_previous_partition(initial, graph, unassigned)[0]
    canonical, start, fixed_clusters, fixed_codes = graph.sort_vertices(), None, None, None
    if fixed is not None:
        fixed_clusters = check_fixed(graph, fixed, previous, n_clusters, max_size)
        fixed_codes = canonical.to_canonical(fixed_clusters.codes)
    if previous is not None:
        start = complete_labels(canonical.to_canonical(previous.codes))
        start = start if fixed_codes is None else _reconcile_with_fixed(start, fixed_codes)
    work = estimate_search_work(graph) if time_limit is None else 2**40
    with create_pool(work, workers, progress, "leiden") as pool:
        resolution = resolve_resolution(canonical.graph, objective, resolution, seed, pool, options)
        labels = optimize(
            canonical.graph,
            pool,
            objective=objective,
            resolution=resolution,
            options=options,
            initial=start,
            keep_initial=True,
            fixed=fixed_codes,
            n_clusters=n_clusters,
            min_size=min_size,
            max_size=max_size,
            n_iterations=n_iterations,
            seed=seed,
            deadline=deadline,
        )
        labels = canonical.to_original(labels)
        ids = None if fixed_clusters is None else _assign_ids(graph, labels, fixed_clusters)
        result = Clustering(graph, labels, pool, ids)
        limits = n_clusters, min_size, max_size
        result._record_search(graph, objective, resolution, limits, pool, options)
        return result


def _reconcile_with_fixed(labels: np.ndarray, fixed: np.ndarray) -> np.ndarray:
    """Return ``labels``, with the ``fixed`` clusters separated out if the two conflict."""
    is_fixed = fixed >= 0
    pairs = np.unique(np.stack([labels[is_fixed], fixed[is_fixed]]), axis=1)
    if pairs.shape[1] == len(np.unique(pairs[0])) == len(np.unique(pairs[1])):
        return labels
    return complete_labels(np.where(is_fixed, len(labels) + fixed, labels))


def _assign_ids(graph: Graph, labels: np.ndarray, fixed: Partition) -> np.ndarray | None:
    """Return each label's id: that of its fixed cluster, or else the lowest free one by size."""
    if fixed.clusters.dtype.kind != "i":
        return None
    is_fixed = fixed.codes >= 0
    ranks, count = number_clusters(graph, labels)
    by_rank = np.full(count, -1, np.int64)
    by_rank[ranks[is_fixed]] = fixed.clusters[fixed.codes[is_fixed]]
    is_free = by_rank < 0
    by_rank[is_free] = np.setdiff1d(np.arange(count), by_rank)[: np.count_nonzero(is_free)]
    ids = np.empty(len(labels), np.int64)
    ids[labels] = by_rank[ranks]
    return ids
