"""Communities by the map equation."""

from collections.abc import Hashable
from typing import Any

from nedgraph._utils.thread_pool import Progress
from nedgraph.detect.leiden import leiden
from nedgraph.detect.options import NodeSizes
from nedgraph.detect.result import Clustering
from nedgraph.graph import GraphLike
from nedgraph.partition import PartitionLike, Unassigned


def infomap(
    graph: GraphLike,
    n_clusters: int | None = None,
    *,
    markov_time: float = 1.0,
    initial: PartitionLike = None,
    min_size: int = 1,
    max_size: int | None = None,
    node_sizes: NodeSizes = None,
    fixed: Any = None,
    n_iterations: int | None = None,
    time_limit: float | None = None,
    seed: int = 0,
    weight: Hashable = "weight",
    directed: bool | None = None,
    unassigned: Unassigned = "singletons",
    workers: int | None = None,
    progress: Progress = None,
) -> Clustering:
    """Find the connected clusters that describe a random walk in the fewest bits.

    It minimizes the two-level map equation, which finds small communities in a large graph where
    modularity merges them. On a digraph the walk follows the arcs. On a bipartite graph only the
    left vertices are encoded, so a step crosses two edges. For more levels, see ``hierarchy``.

    Parameters
    ----------
    graph, n_clusters, initial, min_size, max_size, fixed, n_iterations, time_limit, seed
        As for ``leiden``, with the same guarantees. The same applies to the other arguments.
    markov_time
        The factor on the flow of every edge, from 1e-6 to 1e6. Visit rates do not change, so a
        higher value gives larger clusters.

    Returns
    -------
    Clustering
        The labels and their scores, with the ``codelength`` in bits.

    Examples
    --------
    >>> import nedgraph as ng
    >>> g = ng.Graph.from_edges([0, 0, 1, 3, 3, 4, 2], [1, 2, 2, 4, 5, 5, 3])
    >>> c = ng.infomap(g)
    >>> c.communities, round(c.codelength, 4)
    ([{0, 1, 2}, {3, 4, 5}], 2.3207)

    References
    ----------
    Rosvall and Bergstrom (2008), Maps of random walks on complex networks reveal community
    structure. Kheirkhahzadeh, Lancichinetti and Rosvall (2016), Efficient community detection of
    network flows for varying Markov times and bipartite networks.
    """
    return leiden(objective="codelength", **locals())
