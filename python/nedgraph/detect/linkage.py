"""Single linkage on the rows of the adjacency matrix."""

import math
from collections.abc import Hashable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from nedcore.graph.assemble import build_csr
from nedcore.graph.csr import Csr
from nedcore.runtime.pool import ThreadPool
from nedcore.trees.dendrogram import check_leaves, merge_edges
from nedcore.trees.spanning import RowIndex, compute_sort_keys
from nedgraph._utils.errors import Option, OptionError
from nedgraph._utils.thread_pool import Progress, create_pool
from nedgraph.graph import Graph, GraphLike, as_graph
from nedgraph.graph.data import get_entry_rows, get_entry_weights

MAX_STEPS = 10**11
_HUB_DEGREE = 128
_CHUNK_PRODUCTS = 2**31
_PRODUCTS_PER_STEP = 64  # dense BLAS products that cost as much as one sparse step
_PLANNING_STEPS = 32  # per entry, to prepare the sparse search and estimate its cost


class _Edges(NamedTuple):
    """Candidate edges of the spanning tree, with their squared distances."""

    sources: np.ndarray
    targets: np.ndarray
    squares: np.ndarray


def linkage(
    graph: GraphLike,
    *,
    weight: Hashable = "weight",
    directed: bool | None = None,
    workers: int | None = None,
    progress: Progress = None,
) -> np.ndarray:
    """Return the single-linkage tree of the adjacency matrix's rows, as a SciPy linkage matrix.

    The heights are the Euclidean distances of ``scipy.cluster.hierarchy.linkage`` on the dense
    rows, but memory grows only with the edges. Leaf i is ``graph.nodes[i]``; a digraph's rows
    hold the outgoing arcs. Signed and bipartite graphs are refused.

    Time grows with the pairs of vertices that share a neighbor. A graph that would take more
    than 10¹¹ such steps is refused.

    Parameters
    ----------
    graph, weight, directed, workers, progress
        As in ``score``.

    Returns
    -------
    ndarray
        A row per merge: the two clusters, their distance, and the number of vertices in both.

    Examples
    --------
    >>> import nedgraph as ng
    >>> ng.linkage(ng.Graph.from_edges([0, 0], [1, 2])).round(3).tolist()
    [[1.0, 2.0, 0.0, 2.0], [0.0, 3.0, 1.732, 3.0]]

    References
    ----------
    Rahman, "NEDindex: A new metric for community structure in networks", Algorithm 1.
    """
    graph = as_graph(graph, directed, weight, workers)
    graph.check_kind("linkage")
    check_leaves(graph.n_nodes)
    with create_pool(graph.data.csr.n_entries, workers, progress, "linkage") as pool:
        return _compute_single_linkage(graph, pool)


def _compute_single_linkage(graph: Graph, pool: ThreadPool) -> np.ndarray:
    csr = graph.data.csr
    # Scaling by a power of two is exact, and keeps the squared weights from overflowing.
    mantissa, exponent = math.frexp(csr.max_weight)
    unit = mantissa**-2
    starts, members, weights = _sort_columns(graph, pool)
    weights = np.ldexp(weights, -exponent)
    norms = np.bincount(members, weights**2, csr.n).astype(np.float64, copy=False)
    candidates: list[_Edges] = []
    dense_steps = csr.n**3 / _PRODUCTS_PER_STEP if csr.n**2 <= 8 * csr.n_entries else math.inf
    skip_sparse = dense_steps < _PLANNING_STEPS * csr.n_entries
    if graph.weighted and not skip_sparse:
        starts, members, weights, candidates = _remove_leaves(starts, members, weights, norms, pool)
    columns = Csr(starts, members, weights, pool)
    index = RowIndex(columns, norms, pool)
    sparse_steps = math.inf if skip_sparse else index.estimate_steps(pool)
    use_dense, steps = dense_steps < sparse_steps, min(dense_steps, sparse_steps)
    if steps > MAX_STEPS:
        raise OptionError(
            f"single linkage would take about {steps:.0e} steps, since many vertices of this graph "
            f"have common neighbors; the limit is {MAX_STEPS:.0e}. Use dfc or leiden, or "
            "sweep with ",
            Option("method", "leiden"),
        )
    products = _compute_products(columns, pool) if use_dense else None
    candidates.append(_Edges(*index.build_tree(unit, products, pool)))
    sources, targets, squares = map(np.concatenate, zip(*candidates, strict=True))
    order = np.argsort(compute_sort_keys(squares, unit), kind="stable")
    matrix = merge_edges(csr.n, sources[order], targets[order])
    heights = np.sqrt(squares[order[matrix[:, 2].astype(np.intp)]])
    matrix[:, 2] = np.ldexp(np.maximum.accumulate(heights), exponent)
    return matrix


def _sort_columns(graph: Graph, pool: ThreadPool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the columns by descending entry count, as (starts, row indices, weights)."""
    csr = graph.data.csr
    if graph.directed:
        csr = build_csr(csr.n, csr.indices, get_entry_rows(csr), csr.weights, False, pool)
    sizes = np.diff(csr.indptr)
    order = np.argsort(-sizes, kind="stable")
    starts = np.append([0], np.cumsum(sizes[order]))
    entries = np.repeat(csr.indptr[order] - starts[:-1], sizes[order])
    entries += np.arange(csr.n_entries)
    return starts, csr.indices[entries], get_entry_weights(csr)[entries]


def _compute_products(columns: Csr, pool: ThreadPool) -> np.ndarray:
    """Return the flattened Gram matrix. Check for KeyboardInterrupt after each chunk of rows."""
    n, weights = columns.n, get_entry_weights(columns)
    transposed, products = np.zeros((n, n)), np.empty((n, n))
    for column, (start, end) in enumerate(pairwise(columns.indptr.tolist())):
        transposed[column, columns.indices[start:end]] = weights[start:end]
    chunk_size = max(_CHUNK_PRODUCTS // n**2, 16)
    for first in range(0, n, chunk_size):
        chunk = transposed[:, first : first + chunk_size].T @ transposed[:, first:]
        products[first : first + chunk_size, first:] = chunk
        products[first:, first : first + chunk_size] = chunk.T
        pool.report_progress(0)
    return products.ravel()


def _remove_leaves(
    starts: np.ndarray,
    members: np.ndarray,
    weights: np.ndarray,
    norms: np.ndarray,
    pool: ThreadPool,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[_Edges]]:
    """Sort each hub's column by weight, and replace its single-entry rows by candidate edges.

    These leaves are collinear, so a row needs an edge only to the nearest leaf on each side.
    """
    sizes = np.diff(starts)
    is_leaf = np.bincount(members, minlength=len(norms)) == 1
    # A squared norm without one entry comes from subtraction, unless that entry dominates it.
    is_dominant = weights**2 > 0.75 * norms[members]
    remainders = np.bincount(members, np.where(is_dominant, 0, weights**2), len(norms))
    mask = np.ones(len(members), bool)
    candidates = []
    for hub in range(np.count_nonzero(sizes > _HUB_DEGREE)):
        column = slice(starts[hub], starts[hub + 1])
        order = np.argsort(weights[column], kind="stable")
        rows = members[column] = members[column][order]
        values = weights[column] = weights[column][order]
        pool.report_progress(0)
        leaves = np.flatnonzero(is_leaf[rows])
        if len(leaves) <= _HUB_DEGREE:
            continue
        residuals = np.where(is_dominant[column][order], remainders[rows], norms[rows] - values**2)
        next_leaves = np.searchsorted(leaves, np.arange(len(rows)))
        for side in (next_leaves - 1, next_leaves):
            nearest = leaves[side.clip(0, len(leaves) - 1)]
            squares = residuals + (values - values[nearest]) ** 2
            candidates.append(_Edges(rows, rows[nearest], squares))
        mask[starts[hub] + leaves] = False
        sizes[hub] -= len(leaves)
    return np.append([0], np.cumsum(sizes)), members[mask], weights[mask], candidates
