"""The Gaussian data field of single centers and of whole clusters."""

from collections.abc import Hashable

import numpy as np

from nedcore.field.potential import sum_potentials
from nedcore.field.walks import WalkField
from nedcore.graph.csr import Csr
from nedcore.runtime.pool import ThreadPool
from nedgraph._utils.checks import check_integer
from nedgraph._utils.lazy_modules import sparse
from nedgraph._utils.thread_pool import Progress, create_pool
from nedgraph.detect.result import CenteredClustering
from nedgraph.graph import Graph, GraphLike, as_graph
from nedgraph.partition import PartitionLike, Unassigned, as_partition

MAX_HOPS = 4  # At a longer range, the field's strength would not decrease with every hop.

_MAX_ADDITIONS = 2**24  # per hop of `membership`
_MIN_RECORD_LENGTH = 8  # one cache line
_MAX_RECORD_LENGTH = 256  # Selecting a record's entries takes quadratic time.
_MIN_VALUE = 1e-7  # Potentials have single precision.


def check_hops(hops: int) -> int:
    """Return ``hops`` as an int, or raise an error if it is not from 1 to ``MAX_HOPS``."""
    return check_integer("hops", hops, 1, MAX_HOPS)


def compute_hop_potentials(hops: int) -> np.ndarray:
    """Return exp(−(d/σ)²) for d from 0 to ``hops``, where the range 3σ/√2 equals ``hops``."""
    sigma = 2**0.5 * hops / 3
    return np.exp(-((np.arange(hops + 1) / sigma) ** 2))


def create_walk_field(
    csr: Csr,
    labels: np.ndarray,
    cluster_count: int,
    hops: int,
    max_additions: int,
    pool: ThreadPool,
) -> WalkField:
    """Return the field of the clusters of a symmetric matrix with at least one edge.

    The record length limits a hop to about ``max_additions``, unless that is below the minimum.
    """
    weights = compute_hop_potentials(hops)[1:]
    length = max(max_additions // (csr.n + csr.n_entries), _MIN_RECORD_LENGTH)
    record_length = min(length, _MAX_RECORD_LENGTH, max(cluster_count, 2))
    return WalkField(csr, labels, cluster_count, weights / weights.sum(), record_length, pool)


def membership(
    graph: GraphLike,
    partition: PartitionLike,
    hops: int = 4,
    *,
    weight: Hashable = "weight",
    directed: bool | None = None,
    unassigned: Unassigned = "error",
    workers: int | None = None,
    progress: Progress = None,
) -> sparse.csr_array:
    """Return each vertex's degree of membership: its positive pulls, normalized to sum to 1.

    With P the adjacency matrix whose rows are scaled to sum to 1, and σ = √2 · hops / 3::

        potential(v, C) = Σ over h = 1 … hops of w_h · (Pʰ 1_C)(v),  w_h ∝ exp(−(h/σ)²), Σ w_h = 1
        pull(v, C)      = potential(v, C) − volume(C without v) / total volume

    A vertex with no positive pull has membership 1 in its own cluster. On a large graph a vertex
    stores only its strongest clusters, and at least eight.

    Parameters
    ----------
    graph
        A ``Graph`` or anything that makes one; ``weight`` and ``directed`` mean the same here.
        An arc counts both ways.
    partition
        Any partition; ``unassigned="singletons"`` lets it omit vertices.
    hops
        The range of the field, from 1 to 4.
    workers, progress
        The number of threads, and ``True`` or a function of the fraction done.

    Returns
    -------
    scipy.sparse.csr_array
        A row for each vertex, in the graph's order, and a column for each cluster, in the order
        of ``score(graph, partition).clusters``.

    Examples
    --------
    >>> import nedgraph as ng
    >>> g = ng.Graph.from_edges([0, 0, 1, 4, 4, 5, 2, 3], [1, 2, 2, 5, 6, 6, 3, 4])
    >>> ng.membership(g, [0, 0, 0, 0, 1, 1, 1]).toarray()[2:5].round(2).tolist()
    [[1.0, 0.0], [0.88, 0.12], [0.0, 1.0]]

    References
    ----------
    Xu, Liu, Xu and Xu (2013), An adaptive clustering algorithm based on data field in complex
    networks.
    """
    graph = as_graph(graph, directed, weight, workers)
    labels, clusters = as_partition(partition, graph, unassigned)
    pulls = _compute_field_matrix(
        "membership", graph, labels, len(clusters), hops, workers, progress
    )
    empty_rows = np.flatnonzero(np.diff(pulls.indptr) == 0).astype(np.int32)
    memberships = pulls + sparse.csr_array(
        (np.ones(len(empty_rows)), (empty_rows, labels[empty_rows])), shape=pulls.shape
    )
    memberships.data /= np.repeat(memberships.sum(axis=1), np.diff(memberships.indptr))
    return memberships


def cluster_potentials(
    graph: GraphLike,
    partition: PartitionLike,
    hops: int = 4,
    *,
    weight: Hashable = "weight",
    directed: bool | None = None,
    unassigned: Unassigned = "error",
    workers: int | None = None,
    progress: Progress = None,
) -> sparse.csr_array:
    """Return each cluster's own field: the potential(v, C) of ``membership``, from 0 to 1.

    The arguments are those of ``membership``.

    Returns
    -------
    scipy.sparse.csr_array
        With the rows and columns of ``membership``.

    Examples
    --------
    >>> import nedgraph as ng
    >>> from nedgraph.detect.field import cluster_potentials
    >>> g = ng.Graph.from_edges([0, 0, 1, 3, 3, 4, 2], [1, 2, 2, 4, 5, 5, 3])
    >>> cluster_potentials(g, [0, 0, 0, 1, 1, 1]).toarray()[:, 0].round(2).tolist()
    [0.94, 0.94, 0.69, 0.31, 0.06, 0.06]
    """
    graph = as_graph(graph, directed, weight, workers)
    labels, clusters = as_partition(partition, graph, unassigned)
    return _compute_field_matrix("potential", graph, labels, len(clusters), hops, workers, progress)


def _compute_field_matrix(
    function_name: str,
    graph: Graph,
    labels: np.ndarray,
    cluster_count: int,
    hops: int,
    workers: int | None,
    progress: Progress,
) -> sparse.csr_array:
    """Return the positive pulls if ``function_name`` is "membership", and else the potentials."""
    graph.check_kind(function_name)
    hops, csr = check_hops(hops), graph.data.symmetric_csr
    if not csr.n_entries:
        return sparse.csr_array((csr.n, cluster_count))
    with create_pool(hops * csr.n_entries, workers, progress, function_name) as pool:
        field = create_walk_field(csr, labels, cluster_count, hops, _MAX_ADDITIONS, pool)
        clusters, values = field.find_top_clusters(function_name == "membership", pool)
    del field
    mask = values > _MIN_VALUE
    indptr = np.append([0], np.count_nonzero(mask, axis=1).cumsum())
    matrix = sparse.csr_array(
        (values[mask].astype(float), clusters[mask], indptr), shape=(csr.n, cluster_count)
    )
    matrix.sort_indices()
    return matrix


def potential(
    graph: GraphLike,
    clustering: CenteredClustering,
    hops: int = 4,
    *,
    weight: Hashable = "weight",
    directed: bool | None = None,
    workers: int | None = None,
    progress: Progress = None,
) -> np.ndarray:
    """Return the summed potential of a DFC clustering's centers at each vertex.

    A center at d ≤ ``hops`` hops adds exp(−(d/σ)²), where σ = √2 · hops / 3.

    Returns
    -------
    ndarray
        A value for each vertex, in the graph's order.

    Examples
    --------
    >>> import nedgraph as ng
    >>> from nedgraph.detect.field import potential
    >>> g = ng.Graph.from_edges([0, 0, 1, 3, 3, 4, 2], [1, 2, 2, 4, 5, 5, 3])
    >>> potential(g, ng.dfc(g, refine=False)).round(2).tolist()
    [1.08, 1.08, 1.75, 1.75, 1.08, 1.08]
    """
    if not isinstance(clustering, CenteredClustering):
        raise TypeError(
            f"a potential needs centers: pass a result of dfc, not {type(clustering).__name__}"
        )
    potentials = compute_hop_potentials(check_hops(hops))
    graph = as_graph(graph, directed, weight, workers)
    graph.check_kind("potential")
    centers = graph.data.node_index.locate(clustering.centers)
    if (centers < 0).any():
        unknown_center = clustering.centers[centers.argmin()]
        raise ValueError(f"the center {unknown_center!r} is not a vertex of the graph")
    csr = graph.data.symmetric_csr
    with create_pool(csr.n_entries, workers, progress, "potential") as pool:
        pool.set_progress_target(1.0)
        return sum_potentials(csr, centers, potentials, pool)
