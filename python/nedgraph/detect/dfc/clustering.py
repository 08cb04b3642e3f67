"""Data field clustering."""

from collections.abc import Hashable, Iterable

import numpy as np

from nedcore.graph.components import find_components
from nedcore.runtime.pool import ThreadPool
from nedgraph._utils.checks import check_integer
from nedgraph._utils.errors import Option, OptionError
from nedgraph._utils.thread_pool import Progress, create_pool
from nedgraph.detect.dfc.assignment import assign_by_potential, assign_keeping_count
from nedgraph.detect.dfc.importance import rank_vertices
from nedgraph.detect.dfc.published import cluster_by_field
from nedgraph.detect.dfc.unreached import absorb_components, separate_components
from nedgraph.detect.engine import optimize
from nedgraph.detect.field import check_hops
from nedgraph.detect.result import CenteredClustering
from nedgraph.graph import Graph, GraphLike, as_graph


def dfc(
    graph: GraphLike,
    n_clusters: int | None = None,
    refine: bool = True,
    hops: int = 4,
    *,
    centers: Iterable[Hashable] | None = None,
    weight: Hashable = "weight",
    directed: bool | None = None,
    workers: int | None = None,
    progress: Progress = None,
) -> CenteredClustering:
    """Find communities by data field clustering: each vertex joins the cluster of highest pull.

    The initial clusters are those of ``leiden``, or with ``refine=False`` form around important
    vertices whose fields are uncorrelated. Then vertices move to the cluster of highest pull (see
    ``membership``), subject to connectedness and ``n_clusters``. The result is deterministic.

    Parameters
    ----------
    graph
        A ``Graph`` or anything that makes one; ``weight`` and ``directed`` mean the same here.
    n_clusters
        Exactly how many clusters to return. By default modularity decides.
    refine
        ``False`` uses the data field alone, without Leiden's optimizer, at a lower modularity.
    hops
        The range of the field, from 1 to 4.
    centers
        The names of vertices, from each of which the field alone grows one cluster. A component
        without any is a cluster of its own, unless ``n_clusters`` is the number of centers.
    workers, progress
        The number of threads, and ``True`` or a function of the fraction done.

    Returns
    -------
    Clustering
        It also has ``centers``: for each cluster its explicit center, or its most important member.

    Examples
    --------
    >>> import nedgraph as ng
    >>> g = ng.Graph.from_edges([0, 0, 1, 3, 3, 4, 2], [1, 2, 2, 4, 5, 5, 3])
    >>> c = ng.dfc(g)
    >>> c.labels.tolist(), c.centers
    ([0, 0, 0, 1, 1, 1], [2, 3])
    >>> ng.dfc(g, centers=[0, 5]).communities
    [{0, 1, 2}, {3, 4, 5}]

    References
    ----------
    Xu, Liu, Xu and Xu (2013), An adaptive clustering algorithm based on data field in complex
    networks.
    """
    hops = check_hops(hops)
    if not isinstance(refine, bool | np.bool_):
        raise TypeError(f"refine must be True or False, not {refine!r}")
    graph = as_graph(graph, directed, weight, workers)
    graph.check_kind("dfc")
    if n_clusters is not None:
        n_clusters = check_integer("n_clusters", n_clusters, 1, graph.n_nodes)
    canonical = graph.sort_vertices()
    sorted_graph = canonical.graph
    indices = None if centers is None else _locate_centers(sorted_graph, centers, n_clusters)
    with create_pool(
        4 * sorted_graph.data.symmetric_csr.n_entries, workers, progress, "dfc"
    ) as pool:
        if indices is None:
            labels, ranking = _find_clusters(sorted_graph, n_clusters, refine, hops, pool)
        else:
            labels, ranking = _grow_from_centers(sorted_graph, indices, n_clusters, hops, pool)
        labels, ranking = canonical.to_original(labels), canonical.map_indices(ranking)
        return CenteredClustering(graph, labels, ranking, pool)


def _locate_centers(
    graph: Graph, centers: Iterable[Hashable], n_clusters: int | None
) -> np.ndarray:
    """Validate ``centers``, and return their sorted vertex indices."""
    if isinstance(centers, str | bytes) or not isinstance(centers, Iterable):
        raise TypeError(f"centers must be a list of the names of vertices, not {centers!r}")
    names = centers.tolist() if hasattr(centers, "tolist") else list(centers)
    if not names:
        raise OptionError(Option("centers"), " names no vertex")
    indices = graph.data.node_index.locate(names)
    if indices.min() < 0:
        unknown_name = names[indices.argmin()]
        (text_match,) = graph.data.node_index.locate([unknown_name], as_text=True)
        hint = (
            f"; the graph has {graph.data.node_index[text_match]!r}, of another type"
            if text_match >= 0
            else ""
        )
        raise ValueError(f"the center {unknown_name!r} is not a vertex of the graph{hint}")
    indices = np.sort(indices)  # The result must not depend on their order, which a set lacks.
    if len(repeated := indices[1:][np.diff(indices) == 0]):
        raise ValueError(f"the center {graph.data.node_index[repeated[0]]!r} is repeated")
    if n_clusters not in (None, len(indices)):
        raise OptionError(
            f"each of the {len(indices)} centers grows one cluster, so ",
            Option("n_clusters", n_clusters),
            " cannot be met",
        )
    return indices


def _find_clusters(
    graph: Graph, n_clusters: int | None, refine: bool, hops: int, pool: ThreadPool
) -> tuple[np.ndarray, np.ndarray]:
    """Return the labels, and the vertices by descending importance."""
    csr = graph.data.symmetric_csr
    pool.set_progress_target(0.25)
    ranking = rank_vertices(graph, pool)
    if refine:
        labels = optimize(graph, pool, n_clusters=n_clusters)
    else:
        labels = cluster_by_field(csr, ranking, n_clusters, hops, pool)
    if n_clusters is None:
        return assign_by_potential(csr, labels, hops, pool), ranking
    return assign_keeping_count(csr, labels, hops, pool), ranking


def _grow_from_centers(
    graph: Graph, centers: np.ndarray, n_clusters: int | None, hops: int, pool: ThreadPool
) -> tuple[np.ndarray, np.ndarray]:
    """Return labels with one cluster per center, and a ranking that starts with ``centers``."""
    csr = graph.data.symmetric_csr
    labels = np.full(graph.n_nodes, -1, np.int32)
    labels[centers] = np.arange(len(centers))
    labels = assign_by_potential(csr, labels, hops, pool, fixed=centers)
    if labels.min() >= 0:
        return labels, centers
    labels = separate_components(labels, len(centers), find_components(csr, None, pool)[0])
    if n_clusters is not None:
        return absorb_components(graph, labels, n_clusters, pool), centers
    return labels, np.concatenate([centers, rank_vertices(graph, pool)])
