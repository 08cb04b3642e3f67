"""The results of community detection."""

from functools import cached_property
from typing import Any

import numpy as np

from nedcore.graph.numbering import number_by_size
from nedcore.runtime.pool import ThreadPool
from nedgraph._storage import persistent
from nedgraph._storage.update_state import Settings, UpdateState
from nedgraph._utils.factorize import factorize
from nedgraph._utils.lazy_modules import pd
from nedgraph.detect.cluster_ids import find_next_id
from nedgraph.detect.engine.objectives import DEFAULT_OPTIONS, ObjectiveOptions
from nedgraph.graph import Graph
from nedgraph.metrics.flow import Flow
from nedgraph.metrics.statistics import ClusterStatistics
from nedgraph.partition import LabeledResult


def number_clusters(graph: Graph, labels: np.ndarray) -> tuple[np.ndarray, int]:
    """Number clusters by decreasing size, then by first vertex in the canonical order.

    Return the new labels and the number of clusters.
    """
    canonical = graph.sort_vertices()
    numbers, count = number_by_size(canonical.to_canonical(labels))
    return canonical.to_original(numbers), count


def stack_statistics(statistics: ClusterStatistics) -> np.ndarray:
    """Return the table of the positive edges, followed by that of any negative ones."""
    if statistics.negative is None:
        return statistics.table
    return np.concatenate([statistics.table, statistics.negative.table[1:]])  # without the sizes


@persistent(
    "clustering",
    "labels",
    "n_clusters",
    "objective",
    "resolution",
    "codelength",
    "side",
    node_index="_node_index",
    statistics="_statistics",
    limits="_limits",
    ids="_ids",
    markov_time="_markov_time",
    size_totals="_size_totals",
    may_regroup="_may_regroup",
    next_id="_next_id",
)
class Clustering(LabeledResult):
    """A detected partition, with its scores. Any function takes it as a partition.

    Attributes
    ----------
    labels
        Each vertex's cluster, in the order of ``nodes``. Clusters are numbered from 0 by
        decreasing size, then by smallest name (by first vertex if the names do not sort), unless
        they keep previous ids.
    n_clusters
        The number of clusters.
    objective, resolution
        What Leiden optimized, and at which resolution; None where there is none.
    codelength
        The map equation in bits, if that was the objective; else None.
    side
        On a bipartite graph, 0 or 1 for each vertex; else None.
    """

    objective: str | None = None
    resolution: float | None = None
    codelength: float | None = None
    side: np.ndarray | None = None
    _limits: tuple[int | None, int, int | None] = (None, 1, None)  # n_clusters and the two sizes
    _ids: tuple[np.ndarray, np.ndarray] | None = None  # the clusters' ids, and a code per vertex
    _markov_time: float = 1.0
    _size_totals: np.ndarray | None = None  # each cluster's sum of ``node_sizes``, if passed
    _may_regroup: bool = True  # whether an update may merge and split the clusters
    _next_id: int = 0  # a lower bound on new ids, above those of clusters that are not listed

    def __init__(
        self, graph: Graph, labels: np.ndarray, pool: ThreadPool, ids: np.ndarray | None = None
    ) -> None:
        """Store ``labels``, which are below n. ``ids`` may map each label to a persistent id."""
        if ids is None:
            self.labels, self.n_clusters = number_clusters(graph, labels)
        else:
            used = np.flatnonzero(np.bincount(labels))
            (ranks,), clusters = factorize(ids[used])
            codes = np.empty(len(ids), np.int32)
            codes[used] = ranks
            self._ids = clusters, codes[labels]
            self.labels, self.n_clusters = clusters[self._codes], len(clusters)
        self.labels.flags.writeable = False
        self._node_index, self.side = graph.data.node_index, graph.side
        self._statistics = ClusterStatistics.from_graph(graph, self._codes, self.n_clusters, pool)

    def _record_search(
        self,
        graph: Graph,
        objective: str | None,
        resolution: float | None,
        limits: tuple[int | None, int, int | None],
        pool: ThreadPool,
        options: ObjectiveOptions = DEFAULT_OPTIONS,
    ) -> None:
        """Record the arguments of the search. ``options`` is in canonical order."""
        self.objective, self.resolution, self._limits = objective, resolution, limits
        self._markov_time = options.markov_time
        if options.node_sizes is not None:
            codes = graph.sort_vertices().to_canonical(self._codes)
            self._size_totals = np.bincount(codes, options.node_sizes, self.n_clusters)
        if objective == "codelength":
            canonical = graph.sort_vertices()  # The search has cached the flow of this graph.
            flow = Flow.from_graph(canonical.graph, pool)
            codes = canonical.to_canonical(self._codes)
            self.codelength = flow.compute_codelength(codes, self._statistics, options.markov_time)

    def _make_update_state(self) -> UpdateState:
        """Return what ``update`` needs beyond the labels."""
        settings = Settings(
            self.objective, self.resolution, *self._limits, self._markov_time, self._may_regroup
        )
        next_id = max(self._next_id, find_next_id(self.clusters))
        statistics = stack_statistics(self._statistics)
        return UpdateState(settings, next_id, self.clusters, statistics, self._size_totals)

    @property
    def _codes(self) -> np.ndarray:
        """Each vertex's index in ``clusters``."""
        return self.labels if self._ids is None else self._ids[1]

    @property
    def nodes(self) -> np.ndarray:
        """The vertices' names."""
        return self._node_index.array

    @property
    def clusters(self) -> np.ndarray:
        """The distinct labels, in the order that ``sizes`` and ``communities`` follow."""
        return np.arange(self.n_clusters) if self._ids is None else self._ids[0].copy()

    @property
    def sizes(self) -> np.ndarray:
        """The number of vertices in each cluster."""
        return self._statistics.size.astype(np.int64)

    @property
    def n_isolated(self) -> int:
        """The number of clusters that are a single vertex with no edge to another."""
        statistics = self._statistics
        cut = statistics.cut + statistics.negative.cut if statistics.negative else statistics.cut
        return int(np.count_nonzero((statistics.size == 1) & (cut == 0)))

    @property
    def n_small(self) -> int:
        """The number of clusters below ``min_size``, each of which is a whole component."""
        return int(np.count_nonzero(self.sizes < self._limits[1]))

    @cached_property
    def modularity(self) -> float:
        """Modularity at resolution 1, whatever was optimized."""
        return self._statistics.compute_modularity(1.0)

    @cached_property
    def nedindex(self) -> float:
        """NEDindex."""
        return self._statistics.compute_nedindex()

    @cached_property
    def communities(self) -> list[set[Any]]:
        """The set of names in each cluster."""
        members = self.nodes[np.argsort(self._codes, kind="stable")].tolist()
        stops = np.cumsum(self.sizes).tolist()
        return [set(members[start:end]) for start, end in zip([0, *stops], stops, strict=False)]

    def to_frame(self) -> pd.DataFrame:
        """Return a table with the columns ``node`` and ``cluster``, and if bipartite ``side``."""
        sides = {} if self.side is None else {"side": self.side}
        return pd.DataFrame({"node": self.nodes, "cluster": self.labels, **sides})

    def to_series(self) -> pd.Series:
        """Return each vertex's cluster, indexed by name."""
        return pd.Series(self.labels, self._node_index.to_pandas(), name="cluster", copy=True)

    def __repr__(self) -> str:
        isolated = self.n_isolated
        isolated_note = f" ({isolated:,} are isolated vertices)" if isolated else ""
        bits = "" if self.codelength is None else f", code length {self.codelength:.4f}"
        return (
            f"<{type(self).__name__} of {len(self.labels):,} vertices: {self.n_clusters:,} "
            f"clusters{isolated_note}, modularity {self.modularity:.4f}, "
            f"NEDindex {self.nedindex:.4f}{bits}>"
        )


@persistent("centered_clustering", "centers")
class CenteredClustering(Clustering):
    """A clustering by DFC.

    Attributes
    ----------
    centers
        The name of each cluster's center: its most important member.
    """

    def __init__(
        self, graph: Graph, labels: np.ndarray, ranking: np.ndarray, pool: ThreadPool
    ) -> None:
        """Store the centers. ``ranking`` has vertices of all clusters, by decreasing importance."""
        super().__init__(graph, labels, pool)
        first = np.full(self.n_clusters, len(ranking))
        np.minimum.at(first, self.labels[ranking], np.arange(len(ranking)))
        self.centers: list[Any] = self.nodes[ranking[first]].tolist()
