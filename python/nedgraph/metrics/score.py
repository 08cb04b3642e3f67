"""Score one partition, or several."""

from collections.abc import Hashable, Iterator, Mapping
from itertools import chain
from typing import Any

import numpy as np

from nedgraph._utils.checks import check_non_negative, is_instance
from nedgraph._utils.errors import Option, OptionError
from nedgraph._utils.lazy_modules import pd
from nedgraph._utils.thread_pool import Progress, create_pool
from nedgraph.graph import Graph, GraphLike, as_graph
from nedgraph.metrics.agreement.compare import compare
from nedgraph.metrics.flow import Flow
from nedgraph.metrics.member_scores import MEMBER_COLUMNS, Extra, MemberScores, parse_extra
from nedgraph.metrics.scorecard import CRITERIA, SUMMARY, Score
from nedgraph.metrics.sets import Sets
from nedgraph.metrics.statistics import ClusterStatistics
from nedgraph.partition import PartitionLike, Unassigned, as_partition

_EXTRAS = CRITERIA + MEMBER_COLUMNS

type TableOptions = tuple[Hashable, Hashable, str | None]
"""The arguments ``source``, ``target`` and ``repeats``."""


def _is_chunked(graph: GraphLike) -> bool:
    return is_instance(graph, "dask.dataframe", "DataFrame")


def _is_multilayer(graph: GraphLike) -> bool:
    return is_instance(graph, "nedgraph.multilayer.graph", "MultilayerGraph")


def _check_resolution(resolution: float | None) -> float | None:
    return None if resolution is None else check_non_negative("resolution", resolution)


def _convert_graph(
    graph: GraphLike,
    directed: bool | None,
    weight: Hashable,
    table_options: TableOptions,
    workers: int | None,
    borrow: bool = False,
) -> Graph:
    if type(graph) is not Graph and _is_multilayer(graph):
        raise TypeError("for a MultilayerGraph use modularity, or MultilayerClustering's scores")
    if table_options == (None, None, None):
        return as_graph(graph, directed, weight, workers, borrow=borrow)
    source, target, repeats = table_options
    return Graph(
        graph, directed, weight, source=source, target=target, repeats=repeats, workers=workers
    )


def _scan_graph(
    graph: GraphLike,
    partition: PartitionLike,
    directed: bool | None,
    weight: Hashable,
    table_options: TableOptions,
    unassigned: Unassigned,
    workers: int | None,
    progress: Progress,
) -> tuple[ClusterStatistics, np.ndarray]:
    """Return the statistics of a partition, and the caller's label for each cluster."""
    if type(graph) is not Graph and _is_chunked(graph):
        from nedgraph.metrics.chunked import count_chunks

        source, target, repeats = table_options
        options = {"source": source, "target": target, "repeats": repeats, "workers": workers}
        return count_chunks(graph, partition, directed, weight, unassigned, progress, **options)
    graph = _convert_graph(graph, directed, weight, table_options, workers, borrow=True)
    codes, labels = as_partition(partition, graph, unassigned)
    with create_pool(graph.data.csr.n_entries >> 2, workers, progress, "score") as pool:
        return ClusterStatistics.from_graph(graph, codes, len(labels), pool), labels


def score(
    graph: GraphLike,
    partition: PartitionLike,
    resolution: float | None = None,
    *,
    extra: Extra = False,
    weight: Hashable = "weight",
    directed: bool | None = None,
    source: Hashable = None,
    target: Hashable = None,
    repeats: str | None = None,
    unassigned: Unassigned = "error",
    workers: int | None = None,
    progress: Progress = None,
) -> Score:
    """Return the scores of a partition, from one pass over the edges.

    Parameters
    ----------
    graph
        A ``Graph`` or any input that it accepts; ``weight`` and ``directed`` are as in ``Graph``.
    partition
        A label per vertex, a dict or Series by name, sets of names, a clustering, or the name
        of a vertex attribute.
    resolution
        Higher favors smaller clusters. As in ``leiden``, the default is 1 for modularity, and
        for CPM the mean entry of the adjacency matrix.
    extra
        Additional scores by name, or ``True`` for all. Columns of ``clusters``: components,
        max_odf, mean_odf, flake_odf, fraction_over_median_degree, triangle_participation,
        hub_dominance. Entries of ``to_dict()``: codelength, and cpm, surprise, significance
        and modularity_density, which are always available as attributes.
    source, target, repeats
        For a table of edges, as in ``Graph``.
    unassigned
        ``"singletons"`` puts each unassigned vertex in a singleton cluster.
    workers, progress
        The number of threads, and ``True`` or a function of the fraction done.

    Returns
    -------
    Score
        The partition's scores as attributes, and a row per cluster in ``clusters``. Modularity
        and CPM have signed and bipartite forms; the others count a signed graph's positive edges.

    Examples
    --------
    >>> import nedgraph as ng
    >>> g = ng.Graph.from_edges([0, 0, 1, 3, 3, 4, 2], [1, 2, 2, 4, 5, 5, 3])
    >>> s = ng.score(g, list("aaabbb"))
    >>> round(s.coverage, 4), s.clusters["cut"].to_dict()
    (0.8571, {'a': 1.0, 'b': 1.0})

    References
    ----------
    Fortunato and Hric, "Community detection in networks: A user guide", Physics Reports, 2016.
    """
    resolution = _check_resolution(resolution)
    names = parse_extra(extra, _EXTRAS) if extra is not False else ()
    requested: dict[str, Any] = dict.fromkeys(names)
    graph_scores = [name for name in requested if name == "codelength" or name in MEMBER_COLUMNS]
    table_options = source, target, repeats
    if not graph_scores:
        statistics, labels = _scan_graph(
            graph, partition, directed, weight, table_options, unassigned, workers, progress
        )
        return Score(statistics, labels, resolution, requested)
    if _is_chunked(graph):
        raise ValueError(f"{graph_scores[0]} needs the graph in memory, not a Dask DataFrame")
    graph = _convert_graph(graph, directed, weight, table_options, workers)
    codes, labels = clusters = as_partition(partition, graph, unassigned)
    with create_pool(graph.data.csr.n_entries, workers, progress, "score") as pool:
        pool.set_progress_target(0.1)
        statistics = ClusterStatistics.from_graph(graph, codes, len(labels), pool)
        if "codelength" in requested:
            flow = Flow.from_graph(graph, pool)
            requested["codelength"] = flow.compute_codelength(codes, statistics)
        if columns := [name for name in graph_scores if name in MEMBER_COLUMNS]:
            pool.set_progress_target(0.3)
            member_scores = MemberScores(graph, Sets.from_partition(clusters), pool)
            requested |= member_scores.compute_columns(columns)
    return Score(statistics, labels, resolution, requested)


def nedindex(
    graph: GraphLike,
    partition: PartitionLike,
    *,
    weight: Hashable = "weight",
    directed: bool | None = None,
    source: Hashable = None,
    target: Hashable = None,
    repeats: str | None = None,
    unassigned: Unassigned = "error",
    workers: int | None = None,
    progress: Progress = None,
) -> float:
    """Return Rahman's NEDindex.

    For a cluster C of n vertices, with e inner edges, inner degree sum D(C) and degree sum
    D(G, C) in the whole graph::

        NED(C)   = (n + e + D(C)) / (n + n(n-1)/2 + D(G, C))
        NEDindex = Σ NED(C) · D(C) / D(G)

    Degrees are in units of the mean edge weight, and an arc counts as half an edge.

    Parameters
    ----------
    graph, partition, weight, directed, source, target, repeats, unassigned, workers, progress
        As in ``score``. On a signed graph the positive edges count.

    Returns
    -------
    float
        From 0 to 1, or NaN without edges.

    Examples
    --------
    >>> import nedgraph as ng
    >>> g = ng.Graph.from_edges([0, 0, 1, 3, 3, 4, 2], [1, 2, 2, 4, 5, 5, 3])
    >>> round(ng.nedindex(g, [{0, 1, 2}, {3, 4, 5}]), 4)
    0.7912

    References
    ----------
    Rahman, "NEDindex: A new metric for community structure in networks".
    """
    table_options = source, target, repeats
    statistics, _ = _scan_graph(
        graph, partition, directed, weight, table_options, unassigned, workers, progress
    )
    return statistics.compute_nedindex()


def modularity(
    graph: GraphLike,
    partition: PartitionLike,
    resolution: float = 1.0,
    *,
    coupling: float | None = None,
    weight: Hashable = "weight",
    directed: bool | None = None,
    source: Hashable = None,
    target: Hashable = None,
    repeats: str | None = None,
    unassigned: Unassigned = "error",
    workers: int | None = None,
    progress: Progress = None,
) -> float:
    """Return the fraction of the weight inside clusters, minus its null model expectation.

    With total weight m, it is Σ inner(C)/m − resolution · (volume(C)/2m)² over the clusters;
    on a digraph the square becomes out-volume · in-volume / m², and on a bipartite graph
    left volume · right volume / m². On a signed graph it is (m⁺ Q⁺ − m⁻ Q⁻) / (m⁺ + m⁻), from
    the modularities of the positive and of the negative edges.

    On a ``MultilayerGraph`` each layer has its own null model, and each coupled pair of a vertex's
    appearances is an edge of weight ``coupling`` that no null model expects.

    Parameters
    ----------
    graph, partition
        As in ``score``. A multilayer partition is as in ``MultilayerClustering``.
    resolution, weight, directed, source, target, repeats, unassigned, workers, progress
        As in ``score``.
    coupling
        For a ``MultilayerGraph``. By default that of a ``MultilayerClustering``, or else 1.

    Returns
    -------
    float
        NaN without edges.

    Examples
    --------
    >>> import nedgraph as ng
    >>> g = ng.Graph.from_edges([0, 0, 1, 3, 3, 4, 2], [1, 2, 2, 4, 5, 5, 3])
    >>> round(ng.modularity(g, [0, 0, 0, 1, 1, 1]), 4)
    0.3571

    References
    ----------
    Newman and Girvan, "Finding and evaluating community structure in networks", 2004; Leicht and
    Newman, "Community structure in directed networks", 2008; Barber, "Modularity and community
    detection in bipartite networks", 2007; Gómez, Jensen and Arenas, "Analysis of community
    structure in networks of correlated data", 2009; Mucha, Richardson, Macon, Porter and Onnela,
    "Community structure in time-dependent, multiscale, and multiplex networks", 2010.
    """
    resolution = check_non_negative("resolution", resolution)
    if type(graph) is not Graph and _is_multilayer(graph):
        from nedgraph.multilayer.methods import (
            apply_edge_options,
            compute_modularity,
            reject_options,
        )

        reject_options(source=source is not None, target=target is not None, repeats=bool(repeats))
        graph = apply_edge_options(graph, weight, directed)
        with create_pool(graph.n_edges >> 1, workers, progress, "score") as pool:
            return compute_modularity(graph, partition, coupling, resolution, unassigned, pool)
    if coupling is not None:
        raise OptionError(Option("coupling"), " requires a MultilayerGraph")
    table_options = source, target, repeats
    statistics, _ = _scan_graph(
        graph, partition, directed, weight, table_options, unassigned, workers, progress
    )
    return statistics.compute_modularity(resolution)


def score_many(
    graph: GraphLike,
    partitions: Mapping[Any, PartitionLike] | list[str],
    resolution: float | None = None,
    *,
    truth: PartitionLike = None,
    partial: bool = False,
    extra: Extra = False,
    weight: Hashable = "weight",
    directed: bool | None = None,
    source: Hashable = None,
    target: Hashable = None,
    repeats: str | None = None,
    unassigned: Unassigned = "error",
    workers: int | None = None,
    progress: Progress = None,
) -> pd.DataFrame:
    """Return a row of scores for each partition in a dict, or each column of a DataFrame.

    Parameters
    ----------
    partitions
        It may also be a list of the names of vertex attributes.
    truth, partial
        A known partition adds the columns of ``compare(partition, truth, partial=partial)``.
    extra
        Additional whole-partition scores. This and the other arguments are as in ``score``.

    Returns
    -------
    DataFrame
        Indexed by the partitions' names.

    Examples
    --------
    >>> import nedgraph as ng
    >>> g = ng.Graph.from_edges([0, 0, 1, 3, 3, 4, 2], [1, 2, 2, 4, 5, 5, 3])
    >>> table = ng.score_many(g, {"one": [0] * 6, "two": "a a a b b b".split()}, truth=[0, 1] * 3)
    >>> table["accuracy"].round(2).to_dict()
    {'one': 0.5, 'two': 0.67}
    """
    if isinstance(partitions, list) and all(isinstance(name, str) for name in partitions):
        partitions = {name: name for name in partitions}
    if not hasattr(partitions, "items"):
        raise TypeError("partitions must be a dict from a name to a partition, or a DataFrame")
    resolution, names = _check_resolution(resolution), parse_extra(extra, CRITERIA)
    options: dict[str, Any] = {"extra": names, "unassigned": unassigned, "workers": workers}
    nodes = None
    if _is_chunked(graph):
        options |= {"directed": directed, "weight": weight}
        options |= {"source": source, "target": target, "repeats": repeats}
    else:
        nodes = graph = _convert_graph(graph, directed, weight, (source, target, repeats), workers)
    items, truth, rows = list(partitions.items()), _materialize_partition(truth), []
    with create_pool(0, 1, progress, "score") as pool:
        for name, partition in items:
            partition = _materialize_partition(partition)
            try:
                rows.append(score(graph, partition, resolution, **options).to_dict())
            except ValueError as error:
                raise _prefix_error(f"partition {name!r}", error) from None
            if truth is not None:
                rows[-1] |= _compare_with_truth(partition, truth, nodes, partial, unassigned)
            pool.report_progress(len(rows) / len(items))
    index = pd.Index([name for name, _ in items], name="partition", tupleize_cols=False)
    column_names = dict.fromkeys(chain(SUMMARY, names, *rows))
    # pandas builds a small table faster from arrays than from rows.
    columns = {name: np.array([row.get(name, np.nan) for row in rows]) for name in column_names}
    return pd.DataFrame(columns, index=index, copy=False)


def _prefix_error(subject: str, error: ValueError) -> OptionError:
    """Return ``error`` with ``subject`` prefixed to its message."""
    return OptionError(f"{subject}: ", *(error.args if isinstance(error, OptionError) else [error]))


def _materialize_partition(partition: PartitionLike) -> PartitionLike:
    return list(partition) if isinstance(partition, Iterator) else partition


def _compare_with_truth(
    partition: PartitionLike,
    truth: PartitionLike,
    graph: Graph | None,
    partial: bool,
    unassigned: Unassigned,
) -> dict[str, Any]:
    if graph is not None and unassigned == "singletons":  # Compare the partition as it was scored.
        partition = as_partition(partition, graph, unassigned).codes
    try:
        return compare(
            partition, truth, nodes=graph, partial=partial, unassigned=unassigned
        ).to_dict()
    except ValueError as error:
        raise _prefix_error("truth", error) from None
