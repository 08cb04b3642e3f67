"""Overlapping communities, grown from a partition."""

from collections.abc import Hashable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from nedcore.field.cliques import find_clique_anchors, find_dominating_vertices
from nedcore.field.overlap import compute_mixing, find_significant_links
from nedcore.graph.csr import Csr
from nedcore.graph.numbering import number_by_size
from nedcore.runtime.pool import ThreadPool
from nedgraph._storage import persistent
from nedgraph._utils.lazy_modules import pd
from nedgraph._utils.node_index import NodeIndex
from nedgraph._utils.thread_pool import Progress, create_pool
from nedgraph.detect.inference.communities import find_communities
from nedgraph.graph import GraphLike, as_graph
from nedgraph.partition import Memberships, Partition, PartitionLike, Unassigned, as_partition

# The thresholds for joining an additional community.
MIN_LINKS = 2
MIN_LINK_RATIO = 0.4  # relative to the links to the vertex's best community
SIGNIFICANCE = 0.01
FALSE_DISCOVERY_RATE = 0.5  # an upper bound, which is loose for small discrete counts
ROUND_COUNT = 3  # Neighbors count for the communities that they joined in the previous round.
_SEARCH_PROGRESS = 0.8  # the fraction of the progress bar that the default partition takes


@persistent(
    "cover", "clusters", "n_clusters", node_index="_node_index", counts="_counts", codes="_codes"
)
class Cover:
    """Communities that may overlap. ``score_cover``, ``compare`` and ``write_partition`` take it.

    Iterating over it gives its ``communities``.

    Attributes
    ----------
    clusters
        Each community's label in the partition that it grew from.
    n_clusters
        The number of communities.
    """

    def __init__(
        self,
        node_index: NodeIndex,
        partition: Partition,
        vertices: np.ndarray,
        communities: np.ndarray,
    ) -> None:
        """Add ``vertices[i]`` to ``communities[i]``. ``vertices`` is sorted."""
        self._node_index = node_index
        self._counts = np.bincount(vertices, minlength=node_index.count) + 1
        self._codes = np.insert(partition.codes, vertices + 1, communities)
        self.clusters = partition.clusters
        self.n_clusters = len(self.clusters)

    @property
    def nodes(self) -> np.ndarray:
        """The vertices' names."""
        return self._node_index.array

    @property
    def _memberships(self) -> Memberships:
        return Memberships(self.nodes.repeat(self._counts), self._codes, self.clusters)

    @property
    def sizes(self) -> np.ndarray:
        """The number of vertices in each community."""
        return np.bincount(self._codes, minlength=self.n_clusters)

    @property
    def overlapping(self) -> list[Any]:
        """The names of the vertices that are in more than one community."""
        return self.nodes[self._counts > 1].tolist()

    @cached_property
    def communities(self) -> list[set[Any]]:
        """The set of names in each community."""
        members = self.nodes.repeat(self._counts)[np.argsort(self._codes, kind="stable")].tolist()
        offsets = [0, *self.sizes.cumsum().tolist()]
        return [set(members[start:end]) for start, end in pairwise(offsets)]

    def to_frame(self) -> pd.DataFrame:
        """Return a table with a ``node`` and a ``cluster`` for each membership.

        A vertex's first row has its cluster in the partition.
        """
        members, codes, clusters, _ = self._memberships
        return pd.DataFrame({"node": members, "cluster": clusters[codes]})

    def __iter__(self) -> Iterator[set[Any]]:
        return iter(self.communities)

    def __len__(self) -> int:
        return self.n_clusters

    def __repr__(self) -> str:
        return (
            f"<Cover of {self._node_index.count:,} vertices, "
            f"{np.count_nonzero(self._counts > 1):,} overlapping: {self.n_clusters:,} communities>"
        )


def overlap(
    graph: GraphLike,
    partition: PartitionLike = None,
    *,
    weight: Hashable = "weight",
    directed: bool | None = None,
    unassigned: Unassigned = "error",
    workers: int | None = None,
    progress: Progress = None,
) -> Cover:
    """Find overlapping communities: add vertices to the clusters that they clearly also belong to.

    A vertex keeps its cluster. It joins another if it has at least two links to it, at least 0.4
    as many as to its best cluster, and significantly more than a planted partition predicts. The
    test runs three times, so that neighbors which joined a community count for it. A vertex also
    joins each cluster to all of whose members it is adjacent. The result is deterministic.

    Parameters
    ----------
    graph
        A ``Graph`` or anything that makes one; ``weight`` and ``directed`` mean the same here.
        A link counts as its weight over the mean weight at the vertex, and an arc both ways.
    partition
        The clusters to start from; ``unassigned="singletons"`` lets it omit vertices. By default
        those of ``find_communities``, with cliques that share vertices as separate clusters.
    workers, progress
        The number of threads, and ``True`` or a function of the fraction done.

    Returns
    -------
    Cover
        A community for each cluster, in the order of ``score(graph, partition).clusters``.

    Examples
    --------
    >>> import networkx as nx
    >>> import nedgraph as ng
    >>> g = nx.ring_of_cliques(12, 8)
    >>> g.add_edges_from((3, v) for v in range(32, 38))
    >>> ng.overlap(g).overlapping
    [3]

    References
    ----------
    Benjamini and Hochberg (1995), Controlling the false discovery rate.

    Lancichinetti, Radicchi, Ramasco and Fortunato (2011), Finding statistically significant
    communities in networks.
    """
    graph = as_graph(graph, directed, weight, workers)
    graph.check_kind("overlap")
    start = None if partition is None else as_partition(partition, graph, unassigned)
    csr = graph.data.symmetric_csr
    with create_pool(ROUND_COUNT * csr.n_entries, workers, progress, "overlap") as pool:
        if start is None:
            canonical = graph.sort_vertices()
            communities = find_communities(
                canonical.graph,
                workers=workers,
                progress=lambda fraction: pool.report_progress(_SEARCH_PROGRESS * fraction),
            )
            labels = separate_cliques(canonical.graph.data.symmetric_csr, communities.labels, pool)
            start = as_partition(canonical.to_original(number_by_size(labels)[0]), graph)
        return Cover(graph.data.node_index, start, *_find_memberships(csr, start.codes, pool))


def separate_cliques(csr: Csr, labels: np.ndarray, pool: ThreadPool) -> np.ndarray:
    """Return labels below n in which cliques that share vertices have one cluster each.

    A method that finds partitions may merge such cliques, or make a cluster of the shared vertices.
    Ties depend on the vertex order, so ``csr`` should be in canonical order.
    """
    labels = _split_clique_unions(csr, labels, pool)
    return _merge_contained_clusters(csr, labels, pool)


def _split_clique_unions(csr: Csr, labels: np.ndarray, pool: ThreadPool) -> np.ndarray:
    """Split each cluster that is a union of cliques with at least two unshared vertices each."""
    anchors, is_twin = find_clique_anchors(csr, labels, pool)
    has_twin = np.bincount(anchors[is_twin], minlength=csr.n) > 0
    is_clique_union = np.bincount(labels[~has_twin[anchors]], minlength=csr.n) == 0
    representatives = np.empty(csr.n, np.int32)
    representatives[labels] = np.arange(csr.n, dtype=np.int32)
    return np.where(is_clique_union[labels], anchors, representatives[labels])


def _merge_contained_clusters(csr: Csr, labels: np.ndarray, pool: ThreadPool) -> np.ndarray:
    """Merge each cluster whose members are adjacent to all of two or more other clusters."""
    vertices, clusters = find_dominating_vertices(csr, labels, pool)
    pairs, counts = np.unique(np.stack([labels[vertices], clusters]), axis=1, return_counts=True)
    sources, targets = pairs[:, counts == np.bincount(labels)[pairs[0]]]
    is_shared = np.bincount(sources, minlength=csr.n) > 1
    mask = is_shared[sources] & ~is_shared[targets]
    sources, first_indices = np.unique(sources[mask], return_index=True)
    mapping = np.arange(csr.n, dtype=np.int32)
    mapping[sources] = targets[mask][first_indices]
    return mapping[labels]


def _find_memberships(
    csr: Csr, labels: np.ndarray, pool: ThreadPool
) -> tuple[np.ndarray, np.ndarray]:
    """Return the additional memberships, as sorted vertices and their communities."""
    pairs = [find_dominating_vertices(csr, labels, pool), _test_memberships(csr, labels, pool)]
    vertices, communities = np.concatenate(pairs, axis=1, dtype=np.int64)
    vertices, communities = np.divmod(np.unique(vertices * csr.n + communities), csr.n)
    return vertices, communities.astype(np.int32)


def _test_memberships(
    csr: Csr, labels: np.ndarray, pool: ThreadPool
) -> tuple[np.ndarray, np.ndarray]:
    """Return the vertices and communities of the significant additional memberships."""
    mixing = compute_mixing(csr, labels, pool)
    vertices = communities = np.empty(0, np.int32)
    for remaining_rounds in range(ROUND_COUNT, 0, -1):
        pool.set_progress_target(pool.progress + (1 - pool.progress) / remaining_rounds)
        vertices, communities, e_values = find_significant_links(
            csr,
            labels,
            vertices,
            communities,
            mixing,
            MIN_LINKS,
            MIN_LINK_RATIO,
            SIGNIFICANCE,
            pool,
        )
        mask = _select_discoveries(csr.n * e_values)
        vertices, communities = vertices[mask], communities[mask]
        if not len(vertices):
            break
    return vertices, communities


def _select_discoveries(e_values: np.ndarray) -> np.ndarray:
    """Return the Benjamini-Hochberg mask, from p-values multiplied by the number of tests."""
    ascending = np.sort(e_values)
    accepted = ascending[ascending <= FALSE_DISCOVERY_RATE * np.arange(1, len(ascending) + 1)]
    return e_values <= accepted.max(initial=-1)
