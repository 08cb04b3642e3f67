"""The importance factor, by which DFC selects its centers."""

import math
from collections.abc import Hashable

import numpy as np

from nedcore.field.closeness import WorkLimitError, compute_closeness
from nedcore.field.importance import argsort_descending, compute_local_factors
from nedcore.field.pivots import estimate_closeness
from nedcore.graph.csr import Csr
from nedcore.runtime.pool import ThreadPool
from nedgraph._utils.checks import check_integer
from nedgraph._utils.errors import Option, OptionError
from nedgraph._utils.lazy_modules import pd
from nedgraph._utils.thread_pool import Progress, create_pool
from nedgraph.graph import Graph, GraphLike, as_graph

MAX_EXACT_WORK = 2e13
MAX_NODES_FOR_EXACT_RANKING = 2000


def importance(
    graph: GraphLike,
    *,
    pivots: int | None = None,
    weight: Hashable = "weight",
    directed: bool | None = None,
    workers: int | None = None,
    progress: Progress = None,
) -> pd.DataFrame:
    """Return DFC's importance of each vertex, and its three factors.

    Direction and loops are ignored. With w an edge's weight over the mean weight, k(v) the sum of
    w at v, and d the distance in hops::

        degree(v)      = k(v) / (n-1)
        information(v) = Σ over neighbors u of w(v, u) · (ln k(v) − ln k(u)) / ((n-1) · ln(n-1))
        closeness(v)   = (r-1) / Σ d(v, u) · (r-1) / (n-1), in a component of r vertices
        importance(v)  = max(degree + information, 0) · closeness

    Parameters
    ----------
    graph
        A ``Graph`` or anything that makes one; ``weight`` and ``directed`` mean the same here.
    pivots
        Estimate closeness from this many fixed vertices of each component. By default it is
        exact, and refused where vertices times edges exceed 2e13, or less at a large diameter.
    workers, progress
        The number of threads, and ``True`` or a function of the fraction done.

    Returns
    -------
    pandas.DataFrame
        A row per vertex, with the columns degree, information, closeness and importance.

    Examples
    --------
    >>> import nedgraph as ng
    >>> g = ng.Graph.from_edges([1, 1, 1, 1, 5, 6, 6, 6, 9], [2, 3, 4, 5, 6, 7, 8, 9, 10])
    >>> ng.importance(g)["importance"].nlargest(2).round(3).to_dict()
    {6: 0.347, 1: 0.327}

    References
    ----------
    Xu, Liu, Xu and Xu (2013), An adaptive clustering algorithm based on data field in complex
    networks.
    """
    if pivots is not None:
        pivots = check_integer("pivots", pivots, 2)
    graph = as_graph(graph, directed, weight, workers)
    graph.check_kind("importance")
    csr = graph.data.symmetric_csr
    search_count = csr.n / 64 if pivots is None else min(pivots, csr.n)
    with create_pool(csr.n_entries * search_count, workers, progress, "importance") as pool:
        degree, information = compute_local_factors(csr, _has_unequal_weights(graph), pool)
        pool.set_progress_target(1.0)
        closeness = _compute_or_estimate_closeness(csr, pivots, pool)
    columns = {
        "degree": degree,
        "information": information,
        "closeness": closeness,
        "importance": _combine_factors(degree, information, closeness),
    }
    return pd.DataFrame(columns, index=graph.data.node_index.to_pandas(), copy=False)


def _has_unequal_weights(graph: Graph) -> bool:
    """Return whether weights differ. If they do not, reciprocal arcs count as one edge."""
    return graph.data.csr.min_weight < graph.data.csr.max_weight


def _combine_factors(
    degree: np.ndarray, information: np.ndarray, closeness: np.ndarray
) -> np.ndarray:
    """Return the importance, clipped at 0: very unequal weights can make the sum negative."""
    return np.maximum(degree + information, 0.0) * closeness


def rank_by_importance(graph: Graph, workers: int | None) -> np.ndarray:
    """Return the vertices by descending importance, computed on the positive edges."""
    canonical = graph.sort_vertices()
    with create_pool(4 * graph.data.csr.n_entries, workers) as pool:
        return canonical.map_indices(rank_vertices(canonical.graph.select_positive_edges(), pool))


def rank_vertices(graph: Graph, pool: ThreadPool) -> np.ndarray:
    """Return the vertices by descending importance. A large graph uses 4 to 16 pivots."""
    csr, pivots = graph.data.symmetric_csr, None
    if csr.n > MAX_NODES_FOR_EXACT_RANKING:
        pivots = min(max(2**19 // (csr.n + csr.n_entries), 4), 16)
    closeness = _compute_or_estimate_closeness(csr, pivots, pool)
    return argsort_descending(
        _combine_factors(*compute_local_factors(csr, _has_unequal_weights(graph), pool), closeness)
    )


def _compute_or_estimate_closeness(csr: Csr, pivots: int | None, pool: ThreadPool) -> np.ndarray:
    if pivots is not None and pivots < csr.n:
        return estimate_closeness(csr, pivots, pool)
    try:
        return compute_closeness(csr, None, MAX_EXACT_WORK if pivots is None else math.inf, pool)
    except WorkLimitError:
        raise OptionError(
            "exact closeness takes a search from every vertex, which would be too slow on a graph "
            "of this size and diameter; pass ",
            Option("pivots", 256),
            " for an estimate, or ",
            Option("pivots", csr.n),
            " to wait for the exact values",
        ) from None
