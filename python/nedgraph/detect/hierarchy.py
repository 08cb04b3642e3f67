"""Nested clusters: ``hierarchy`` and ``split``."""

from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import Any

import numpy as np

from nedcore.graph.numbering import number_by_size
from nedcore.search.partitions import group_by_label
from nedgraph._storage import persistent
from nedgraph._storage.update_state import Settings, UpdateState
from nedgraph._utils.checks import check_integer
from nedgraph._utils.errors import Option, OptionError
from nedgraph._utils.lazy_modules import pd
from nedgraph._utils.node_index import NodeIndex
from nedgraph._utils.thread_pool import Progress, create_pool
from nedgraph.detect.cluster_ids import ClusterMatching, append_new_ids, find_next_id
from nedgraph.detect.engine import estimate_search_work, optimize
from nedgraph.detect.engine.multilevel import search_flow_tree
from nedgraph.detect.engine.objectives import ObjectiveOptions, make_problem
from nedgraph.detect.engine.problem import Searcher
from nedgraph.detect.engine.resolution import resolve_resolution
from nedgraph.detect.engine.subdivision import Blocks, divide_clusters
from nedgraph.detect.engine.tree import Tree, TreeBuilder, compact_labels
from nedgraph.detect.leiden import leiden
from nedgraph.detect.options import (
    NodeSizes,
    Resolution,
    align_previous_partition,
    check_objective,
    check_objective_options,
    check_sizes,
    complete_labels,
)
from nedgraph.detect.result import Clustering, number_clusters, stack_statistics
from nedgraph.graph import Graph, GraphLike, as_graph
from nedgraph.metrics.flow import Flow
from nedgraph.metrics.statistics import ClusterStatistics
from nedgraph.partition import PartitionLike, Unassigned, as_partition

_TOP_FRACTION = 0.25  # the fraction of the progress bar for level 0


@persistent("hierarchy")
class Hierarchy:
    """A tree of connected clusters, from the largest at level 0 down to the leaves.

    Attributes
    ----------
    n_levels
        The number of levels.
    min_size, max_size
        The limits on the size of a leaf. ``max_size`` may be None.
    leaves
        The ``Clustering`` into final clusters.
    """

    def __init__(
        self,
        graph: Graph,
        tree: Tree,
        settings: Settings,
        node_sizes: np.ndarray | None = None,
        ids: np.ndarray | None = None,
        matchings: list[ClusterMatching] | None = None,
    ) -> None:
        """Store a tree on the graph's vertices. ``node_sizes`` is in canonical order.

        An update passes each cluster's persistent id, and each level's matching.
        """
        self._graph, self._tree, self._settings = graph, tree, settings
        self._node_sizes, self._matchings = node_sizes, matchings
        self._ids = np.arange(len(tree.parents)) if ids is None else ids
        self._next_id = matchings[-1].next_id if matchings else len(tree.parents)
        self.n_levels, self.min_size, self.max_size = (
            tree.n_levels,
            settings.min_size,
            settings.max_size,
        )

    def _export_state(self) -> dict[str, Any]:
        return {
            "graph": self._graph,
            **dict(zip(("leaf_ids", "parents", "first_ids"), self._tree, strict=True)),
            "settings": self._settings._asdict(),
            "node_sizes": self._node_sizes,
            "ids": self._ids,
            "matchings": self._matchings,
        }

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Hierarchy:
        tree = Tree(state["leaf_ids"].astype(np.int32), state["parents"], state["first_ids"])
        if "top" in state:  # Format 2 has the clustering of level 0 instead of the settings.
            settings = state["top"]._make_update_state().settings
            return cls(state["graph"], tree, settings._replace(max_size=state["max_size"]))
        optional = state["node_sizes"], state["ids"], state["matchings"]
        return cls(state["graph"], tree, Settings(**state["settings"]), *optional)

    def _make_update_state(self) -> UpdateState:
        """Return what ``update`` needs beyond the leaves."""
        (leaves, parents, level_starts), graph = self._tree, self._graph
        with create_pool(graph.n_edges, 1) as pool:
            statistics = ClusterStatistics.from_graph(graph, leaves, len(parents), pool)
        totals = None if self._node_sizes is None else self._sum_leaf_sizes()
        columns = self._ids, stack_statistics(statistics), totals, parents, level_starts
        return UpdateState(self._settings, self._next_id, *columns)

    def _sum_leaf_sizes(self) -> np.ndarray:
        leaves = self._graph.sort_vertices().to_canonical(self._tree.leaves)
        return np.bincount(leaves, self._node_sizes, len(self._ids))

    def level(self, level: int) -> Clustering:
        """Return the partition at ``level``, which may be negative, with the ids of ``to_frame``.

        Returns
        -------
        Clustering
            It includes the leaves of shallower levels.
        """
        level = check_integer("level", level, -self.n_levels, self.n_levels - 1) % self.n_levels
        graph, settings = self._graph, self._settings
        labels, clusters = compact_labels(self._tree.find_labels(level))
        max_size = self.max_size if level == self.n_levels - 1 else None
        node_sizes = self._node_sizes if max_size or settings.objective == "cpm" else None
        options = ObjectiveOptions(node_sizes, settings.markov_time)
        with create_pool(graph.n_edges) as pool:
            result = Clustering(graph, labels, pool, self._ids[clusters])
            limits = None, self.min_size, max_size
            result._record_search(graph, *settings[:2], limits, pool, options)
        # Only level 0 of a size-limited tree is an optimum of the objective on the whole graph.
        is_optimum = (
            level == 0 and self.max_size is not None and not (max_size and self.n_oversized)
        )
        result._may_regroup, result._next_id = settings.may_regroup and is_optimum, self._next_id
        return result

    @cached_property
    def leaves(self) -> Clustering:
        """The partition into final clusters."""
        return self.level(-1)

    @property
    def n_oversized(self) -> int:
        """The number of leaves above ``max_size``, which ``min_size`` kept from being divided."""
        return int(np.count_nonzero(self._sum_leaf_sizes() > (self.max_size or np.inf)))

    @cached_property
    def codelength(self) -> float:
        """The multilevel map equation in bits, whatever was optimized."""
        canonical = self._graph.sort_vertices()  # The search has cached the flow of this graph.
        tree = self._tree._replace(leaves=canonical.to_canonical(self._tree.leaves))
        with create_pool(self._graph.n_edges) as pool:
            flow, count = Flow.from_graph(canonical.graph, pool), len(tree.parents)
        rates = np.empty((2, count))
        for level in range(self.n_levels):
            clusters, labels = tree.get_clusters(level), tree.find_labels(level)
            rates[:, clusters] = flow.compute_boundary_rates(labels, count)[:, clusters]
        rates *= self._settings.markov_time
        return flow.compute_tree_codelength(tree.leaves, tree.parents, rates)

    @cached_property
    def changes(self) -> pd.DataFrame | None:
        """After an ``update``, a row for each cluster whose members have changed; else None.

        The columns are ``level``, and those of the ``changes`` of a flat update.
        """
        if self._matchings is None:
            return None
        tables = [matching.make_change_table() for matching in self._matchings]
        table = pd.concat(tables, ignore_index=True)
        table.insert(0, "level", np.arange(len(tables)).repeat(list(map(len, tables))))
        return table

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each vertex and level, down to its final cluster.

        The columns are ``node``, ``level``, ``cluster`` (an id that is unique over all levels),
        ``parent`` (missing at level 0) and ``is_final``.
        """
        columns = self._get_columns()
        nodes, parents = self._graph.nodes[columns["node"]], columns["parent"]
        columns |= {"node": nodes, "parent": pd.arrays.IntegerArray(parents, parents < 0)}
        return pd.DataFrame(columns, copy=False)

    def _get_columns(self) -> dict[str, Any]:
        """Return the columns of ``to_frame``, with indices as ``node`` and -1 for no parent."""
        tree, levels = self._tree, range(self.n_levels)
        vertices = [np.flatnonzero(tree.leaves >= tree.level_starts[level]) for level in levels]
        clusters = np.concatenate([tree.find_labels(level)[vertices[level]] for level in levels])
        rows = np.concatenate(vertices)
        return {
            "node": rows,
            "level": np.repeat(levels, list(map(len, vertices))),
            "cluster": self._ids[clusters],
            "parent": np.append(self._ids, [-1])[tree.parents][clusters],
            "is_final": clusters == tree.leaves[rows],
        }

    def __repr__(self) -> str:
        tree, oversized = self._tree, self.n_oversized
        note = f" ({oversized:,} above max_size)" if oversized else ""
        return (
            f"<Hierarchy of {len(tree.leaves):,} vertices: {self.n_levels} levels, from "
            f"{tree.level_starts[1]:,} clusters to {np.count_nonzero(tree.is_leaf):,}{note}>"
        )


def hierarchy(
    graph: GraphLike,
    max_size: int | None = 10,
    objective: str = "modularity",
    resolution: Resolution = None,
    *,
    min_size: int = 1,
    node_sizes: NodeSizes = None,
    markov_time: float = 1.0,
    initial: PartitionLike = None,
    n_iterations: int | None = None,
    seed: int = 0,
    weight: Hashable = "weight",
    directed: bool | None = None,
    workers: int | None = None,
    progress: Progress = None,
) -> Hierarchy:
    """Find nested, connected clusters, down to a size limit or as deep as the flow supports.

    Under ``max_size``, level 0 is ``leiden``'s result. Each larger cluster is then searched as a
    graph of its own. If that returns one cluster, it is searched again under ``max_size``.

    With ``objective="codelength"`` and ``max_size=None``, the whole tree minimizes the multilevel
    map equation, which decides the depth of each branch.

    Parameters
    ----------
    graph
        A ``Graph`` or anything that makes one; ``weight`` and ``directed`` mean the same here.
    max_size
        The maximum size of a leaf, in vertices or in the unit of ``node_sizes``.
    min_size
        The minimum number of vertices in a cluster, unless it is a whole component. It takes
        precedence where the search cannot satisfy both limits, as in a star, and the result's
        ``n_oversized`` counts those leaves.
    objective, resolution, node_sizes, markov_time, initial, n_iterations, seed, workers, progress
        As for ``leiden``. ``initial`` and ``resolution="auto"`` apply to the first search alone.

    Returns
    -------
    Hierarchy
        With ``level(i)``, ``leaves``, ``to_frame()`` and ``codelength``.

    Examples
    --------
    >>> import networkx as nx
    >>> import nedgraph as ng
    >>> h = ng.hierarchy(nx.ring_of_cliques(40, 5), max_size=5)
    >>> h.n_levels, h.leaves.n_clusters
    (2, 40)

    References
    ----------
    Traag, Waltman and van Eck (2019), From Louvain to Leiden: guaranteeing well-connected
    communities. Rosvall and Bergstrom (2011), Multilevel compression of random walks on networks
    reveals hierarchical organization in large integrated systems.
    """
    seed = check_integer("seed", seed, 0)
    if n_iterations is not None:
        n_iterations = check_integer("n_iterations", n_iterations, -1)
    graph = as_graph(graph, directed, weight, workers)
    resolution = check_objective(graph, objective, resolution)
    _, min_size, max_size = check_sizes(graph.n_nodes, None, min_size, max_size)
    if max_size is None and objective != "codelength":
        raise OptionError(
            "a hierarchy needs ", Option("max_size"), ", or ", Option("objective", "codelength")
        )
    options = check_objective_options(graph, objective, node_sizes, markov_time, 1, max_size)
    canonical, start = graph.sort_vertices(), None
    if initial is not None:
        codes = align_previous_partition(initial, graph)[0].codes
        start = complete_labels(canonical.to_canonical(codes))
    settings = Settings(objective, None, None, min_size, max_size, options.markov_time, True)
    with create_pool(8 * graph.n_edges, workers, progress, "hierarchy") as pool:
        searcher = Searcher(pool, seed)
        if max_size is None and graph.n_nodes:
            problem = make_problem(canonical.graph, objective, None, pool, options=options)
            tree = search_flow_tree(problem, start, min_size, n_iterations, searcher)
        else:
            report = (lambda done: pool.report_progress(_TOP_FRACTION * done)) if progress else None
            with create_pool(estimate_search_work(graph), workers, report) as top_pool:
                top_resolution = resolve_resolution(
                    canonical.graph, objective, resolution, seed, top_pool, options
                )
                labels = optimize(
                    canonical.graph,
                    top_pool,
                    objective=objective,
                    resolution=top_resolution,
                    options=options,
                    initial=start,
                    keep_initial=True,
                    min_size=min_size,
                    n_iterations=n_iterations,
                    seed=seed,
                )
            settings = settings._replace(
                resolution=top_resolution,
                inner_resolution=None if resolution in ("auto", None) else top_resolution,
            )
            labels, count = number_by_size(labels)
            builder = TreeBuilder(labels, np.full(count, -1, np.int32))
            blocks = Blocks.from_graph(canonical.graph, options)
            divide_clusters(builder, blocks, labels, True, settings, n_iterations, searcher)
            tree = Tree.from_levels(builder.leaves, builder.parents)
    tree = tree._replace(leaves=canonical.to_original(tree.leaves))
    return Hierarchy(graph, tree, settings, options.node_sizes)


def split(
    graph: GraphLike,
    partition: PartitionLike,
    clusters: Hashable | Iterable[Hashable],
    *,
    weight: Hashable = "weight",
    directed: bool | None = None,
    unassigned: Unassigned = "error",
    **options: Any,
) -> Clustering:
    """Search the selected clusters again, each as a separate graph, and keep the others.

    Parameters
    ----------
    graph, partition
        As for ``score``.
    clusters
        The label of a cluster to split, or a list of them.
    **options
        For ``leiden`` on each of them, such as ``n_clusters`` or ``resolution``. The objective
        is by default the one that the partition was found with.

    Returns
    -------
    Clustering
        The other clusters keep their labels, and so does the largest part of each that was split.
        The other parts get numbers above every label; as text, if the labels are text.

    Examples
    --------
    >>> import nedgraph as ng
    >>> g = ng.Graph.from_edges([0, 0, 1, 3, 3, 4, 2, 6], [1, 2, 2, 4, 5, 5, 3, 7])
    >>> ng.split(g, [7, 7, 7, 7, 7, 7, 3, 3], 7).labels.tolist()
    [7, 7, 7, 8, 8, 8, 3, 3]
    """
    graph = as_graph(graph, directed, weight, options.get("workers"))
    codes, ids = as_partition(partition, graph, unassigned)
    if isinstance(partition, Clustering) and partition.objective:
        options.setdefault("objective", partition.objective)
    is_collection = isinstance(clusters, Iterable) and not isinstance(clusters, str | bytes)
    selected = list(clusters) if is_collection else [clusters]  # type: ignore[arg-type]
    selected_codes = NodeIndex(len(ids), ids.copy()).locate(selected)
    if len(selected_codes) and selected_codes.min() < 0:
        raise ValueError(f"the partition has no cluster {selected[selected_codes.argmin()]!r}")
    labels, count = codes.copy(), len(ids)
    if unassigned == "singletons" and ids.dtype.kind == "i":  # Number them in canonical order.
        canonical, aligned = graph.sort_vertices(), align_previous_partition(partition, graph)[0]
        indices = canonical.map_indices(np.flatnonzero(canonical.to_canonical(aligned.codes) < 0))
        labels[indices] = np.sort(labels[indices])
    members, starts = group_by_label(labels, count)
    for code in np.unique(selected_codes).tolist():
        indices = members[starts[code] : starts[code + 1]]
        subgraph = Graph.from_data(graph.data.induce(indices))
        ranks, subcluster_count = number_clusters(subgraph, leiden(subgraph, **options)._codes)
        labels[indices] = np.where(ranks == 0, code, count + ranks - 1)
        count += subcluster_count - 1
    with create_pool(graph.n_edges, options.get("workers")) as pool:
        ids = append_new_ids(ids, find_next_id(ids), count - len(ids))
        return Clustering(graph, labels, pool, ids)
