"""Score a method's clusterings over a range of cluster counts or resolutions."""

import functools
from collections.abc import Callable, Hashable, Iterable
from concurrent.futures import Executor
from typing import Any

import numpy as np

from nedgraph._utils.checks import check_integer, check_memory, check_non_negative
from nedgraph._utils.errors import Option, OptionError
from nedgraph._utils.jobs import run_jobs
from nedgraph._utils.lazy_modules import pd
from nedgraph._utils.registry import METHODS
from nedgraph._utils.thread_pool import Progress, create_pool
from nedgraph.detect.linkage import linkage
from nedgraph.detect.result import Clustering
from nedgraph.graph import Graph, GraphLike, as_graph
from nedgraph.metrics.agreement.compare import compare
from nedgraph.metrics.agreement.pairing import Covers, align_partitions
from nedgraph.partition import PartitionLike, Unassigned
from nedgraph.selection.consensus import compare_runs
from nedgraph.selection.cuts import as_dendrogram, score_cuts
from nedgraph.selection.kmeans import check_kmeans
from nedgraph.selection.method_call import MethodCall, draw_seeds, make_method_error
from nedgraph.selection.recipe import SweepRecipe, SweepSource

_DEFAULT_COUNTS = 20


def sweep(
    graph: GraphLike,
    method: str | np.ndarray = "leiden",
    n_clusters: int | Iterable[int] | None = None,
    truth: PartitionLike = None,
    *,
    resolutions: Iterable[float | str] | str | None = None,
    n_runs: int = 1,
    partial: bool = False,
    seed: int = 0,
    weight: Hashable = "weight",
    directed: bool | None = None,
    unassigned: Unassigned = "error",
    workers: int | None = None,
    progress: Progress = None,
    executor: Executor | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Return a row of scores per cluster count: nedindex, modularity, conductance, coverage.

    Parameters
    ----------
    graph, weight, directed, seed, workers, progress
        As for ``leiden``.
    method
        ``"leiden"``, ``"infomap"``, ``"dfc"``, ``"kmeans"`` on the adjacency rows, ``"single"``
        (the cuts of ``linkage``), or any SciPy linkage matrix over ``graph.nodes``.
    n_clusters
        The counts to score: by default all for a tree, and 1 to 20 otherwise.
    truth
        A known partition, which adds the column ``nmi``. ``partial`` and ``unassigned`` are
        as in ``compare``.
    resolutions
        Run Leiden at each of these instead. They index the table, and ``n_clusters`` is a
        column. The column ``modularity`` stays at resolution 1, so that rows are comparable.
        ``"auto"`` among them is replaced by the resolution that ``leiden`` chooses.
    n_runs
        Above 1, adds the column ``agreement``: the mean ARI between ``n_runs`` runs with different
        seeds, as in ``stability``.
    executor
        A ``concurrent.futures`` executor for the runs. A tree is always computed in this process.
    **options
        Passed on to the method.

    Returns
    -------
    DataFrame
        ``clustering_at`` returns the partition of a row, and ``sweep_labels`` those of all rows.
        ``attrs["baseline"]`` holds the scores of one cluster. Infomap adds ``codelength``.

    Examples
    --------
    >>> import nedgraph as ng
    >>> g = ng.Graph.from_edges([0, 0, 1, 3, 3, 4, 2], [1, 2, 2, 4, 5, 5, 3])
    >>> table = ng.sweep(g)
    >>> table.index.tolist(), round(table.attrs["baseline"]["nedindex"], 4)
    ([1, 2, 3, 4, 5, 6], 0.7714)

    References
    ----------
    Rahman, "NEDindex: A new metric for community structure in networks", Algorithm 1.
    """
    name = method if isinstance(method, str) else "linkage"
    if isinstance(method, str) and method not in (*METHODS, "kmeans", "single"):
        raise make_method_error(method, '"single"', "a linkage matrix")
    if options and name not in METHODS:
        raise TypeError(f"a sweep by {name!r} takes no argument {next(iter(options))!r}")
    is_tree = name in ("single", "linkage")
    seed = check_integer("seed", seed, 0)
    seeds = draw_seeds(seed, check_integer("n_runs", n_runs, 1) - 1)
    if seeds and is_tree:
        raise OptionError("a tree has no seed, so ", Option("n_runs", n_runs), " has no meaning")
    graph = as_graph(graph, directed, weight, workers)
    if is_tree:
        graph.check_kind("a sweep of a tree")
    n, call = graph.n_nodes, MethodCall.from_options(graph, name, options)
    classes = None if truth is None else _encode_truth(truth, graph, partial, unassigned)
    if resolutions is None:
        parameter = "n_clusters"
        values = _parse_counts(n_clusters, n, n if is_tree else _DEFAULT_COUNTS)
        if n_clusters is None:
            values = values[_is_feasible(values, n, options)]
    elif name == "leiden" and n_clusters is None and "resolution" not in options:
        run_auto = functools.partial(call.with_options(resolution="auto").run, graph, seed, workers)
        parameter, values = "resolution", _parse_resolutions(resolutions, run_auto)
    else:
        raise OptionError(
            *(Option("resolutions"), " needs ", Option("method", "leiden")),
            *(", and neither ", Option("n_clusters"), " nor ", Option("resolution")),
        )

    with create_pool(graph.data.csr.n_entries >> 2, workers) as pool:
        single_cluster = Clustering(graph, np.zeros(n, np.int32), pool)
        if name == "infomap" or options.get("objective") == "codelength":
            single_cluster._record_search(graph, "codelength", None, (None, 1, None), pool)
        baseline = _collect_scores(single_cluster, classes)
    if is_tree and n:
        with create_pool(0, 1, progress, "sweep") as pool:
            if name == "single":
                method = linkage(
                    graph, workers=workers, progress=lambda x: pool.report_progress(0.8 * x)
                )
            tree = as_dendrogram(method, n)
            scores = score_cuts(graph, tree, classes, pool)
        recipe = SweepRecipe(graph, tree, parameter, seed)
        table = pd.DataFrame({column: cuts[values - 1] for column, cuts in scores.items()})
    else:
        if name == "kmeans":
            check_kmeans(graph, int(values.max(initial=0)))
        recipe = SweepRecipe(graph, call, parameter, seed)
        task = functools.partial(_score_row, recipe, classes, seeds)
        work = graph.data.csr.n_entries
        results = run_jobs(
            task, values.tolist(), work, executor, workers, progress, "sweep", call.is_builtin
        )
        rows = [row for row, _ in results]
        pairs = zip(values.tolist(), (result for _, result in results), strict=True)
        recipe = recipe._replace(cached={value: result for value, result in pairs if result})
        table = pd.DataFrame(rows, columns=None if rows else ["n_clusters", *baseline])
        if parameter == "n_clusters":
            del table["n_clusters"]
    table.index = pd.Index(values, name=parameter)
    source = SweepSource(f"{name} on {graph!r}")
    source.recipe = recipe
    table.attrs.update(method=name, baseline=baseline, source=source)
    return table


def clustering_at(
    table: pd.DataFrame, row: float, *, workers: int | None = None, progress: Progress = None
) -> Clustering:
    """Return the clustering of the ``sweep`` row with this cluster count or resolution.

    It is recomputed from the graph, method and seed, which the table retains when it is sliced,
    sorted or pickled. Under a ``time_limit`` the table stores the clusterings instead.

    Parameters
    ----------
    table, row
        The result of ``sweep``, and a value of its index.

    Returns
    -------
    Clustering

    Examples
    --------
    >>> import nedgraph as ng
    >>> g = ng.Graph.from_edges([0, 0, 1, 3, 3, 4, 2], [1, 2, 2, 4, 5, 5, 3])
    >>> ng.clustering_at(ng.sweep(g), 4).n_clusters
    4
    """
    return _get_recipe(table).run(row, workers, progress)


def sweep_labels(
    table: pd.DataFrame, *, workers: int | None = None, progress: Progress = None
) -> pd.DataFrame:
    """Return the labels of every row of a ``sweep``, recomputed as by ``clustering_at``.

    Parameters
    ----------
    table
        The result of ``sweep``, or some of its rows.

    Returns
    -------
    DataFrame
        A row per vertex, by name, and a column of labels for each row of ``table``.

    Examples
    --------
    >>> import nedgraph as ng
    >>> g = ng.Graph.from_edges([0, 0, 1, 3, 3, 4, 2], [1, 2, 2, 4, 5, 5, 3])
    >>> ng.sweep_labels(ng.sweep(g, resolutions=[0.1, 1])).to_dict("list")
    {0.1: [0, 0, 0, 0, 0, 0], 1.0: [0, 0, 0, 1, 1, 1]}
    """
    recipe = _get_recipe(table)
    graph, values = recipe.graph, table.index.tolist()
    check_memory(8 * graph.n_nodes * len(values), f"the labels of {len(values):,} rows")
    thread_safe = not isinstance(recipe.method, MethodCall) or recipe.method.is_builtin

    def compute_labels(value: float, workers: int, progress: Progress) -> np.ndarray:
        return recipe.run(value, workers, progress).labels

    work = graph.data.csr.n_entries
    rows = run_jobs(compute_labels, values, work, None, workers, progress, "labels", thread_safe)
    labels = np.array(rows).reshape(len(values), graph.n_nodes)
    return pd.DataFrame(labels.T, graph.data.node_index.to_pandas(), table.index, copy=False)


def _get_recipe(table: pd.DataFrame) -> SweepRecipe:
    source = getattr(table, "attrs", {}).get("source")
    if not isinstance(source, SweepSource):
        raise ValueError(
            "table has no sweep source in attrs; pass the result of one sweep, or a pickle of it"
        )
    return source.recipe


def _encode_truth(
    truth: PartitionLike, graph: Graph, partial: bool, unassigned: Unassigned
) -> np.ndarray:
    """Return a class code per vertex, or -1 where a partial ``truth`` has none."""
    pair = align_partitions(np.arange(graph.n_nodes), truth, graph, partial, unassigned, False)
    if isinstance(pair, Covers):
        raise ValueError(f"truth must be a partition, but {pair.reason}")
    vertices, truth_partition = pair
    classes = np.full(graph.n_nodes, -1, np.int32)
    classes[vertices.clusters[vertices.codes]] = truth_partition.codes
    return classes


def _parse_counts(n_clusters: Any, n: int, default: int) -> np.ndarray:
    if n_clusters is None:
        return np.arange(1, min(n, default) + 1)
    counts = n_clusters if np.iterable(n_clusters) else [n_clusters]
    return np.unique(np.array([check_integer("n_clusters", k, 1, n) for k in counts], np.int64))


def _is_feasible(counts: np.ndarray, n: int, options: dict[str, Any]) -> np.ndarray:
    """Return a mask of the ``counts`` that ``min_size`` and ``max_size`` allow."""
    min_size, max_size = options.get("min_size") or 1, options.get("max_size") or n
    return (counts * min_size <= n) & (counts * max_size >= n)


def _parse_resolutions(values: Any, run_auto: Callable[[None], Clustering]) -> np.ndarray:
    values = values if np.iterable(values) and not isinstance(values, str) else [values]
    values = (run_auto(None).resolution if value == "auto" else value for value in values)
    return np.unique([check_non_negative("resolutions", value) for value in values])


def _collect_scores(result: Clustering, classes: np.ndarray | None) -> dict[str, float]:
    scores = {
        "nedindex": result.nedindex,
        "modularity": result.modularity,
        "conductance": result._statistics.compute_conductance(),
        "coverage": result._statistics.compute_coverage(),
    }
    if result.codelength is not None:
        scores["codelength"] = result.codelength
    if classes is not None:
        scores["nmi"] = compare(result._codes, classes, partial=True).nmi
    return scores


def _score_row(
    recipe: SweepRecipe,
    classes: np.ndarray | None,
    seeds: list[int],
    value: float,
    workers: int,
    progress: Callable[[float], object],
) -> tuple[dict[str, float], Clustering | None]:
    """Return the scores of the run with the recipe's seed, and its agreement with ``seeds``.

    Also return the clustering if a ``time_limit`` makes it irreproducible.
    """

    def scale_progress(run: int) -> Callable[[float], object]:
        return lambda fraction: progress((run + fraction) / (1 + len(seeds)))

    result = recipe.run(value, workers, scale_progress(0))
    row = {"n_clusters": result.n_clusters, **_collect_scores(result, classes)}
    assert isinstance(recipe.method, MethodCall)
    method = recipe.method.with_options(**{recipe.parameter: value})
    if seeds:
        runs = [result._codes]
        for run, seed in enumerate(seeds, 1):
            runs.append(method.run_shuffled(recipe.graph, seed, workers, scale_progress(run))[0])
        with create_pool(0, 1, lambda fraction: progress(1)) as pool:
            row["agreement"] = compare_runs(runs, pool)[:, 0].mean()
    return row, None if method.options.get("time_limit") is None else result
