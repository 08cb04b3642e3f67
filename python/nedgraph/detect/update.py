"""Update a partition or a hierarchy for a changed graph."""

from collections.abc import Hashable
from functools import cached_property
from itertools import zip_longest
from typing import Any

import numpy as np

from nedcore.graph.numbering import number_by_size
from nedcore.runtime.pool import ThreadPool
from nedgraph._storage import persistent
from nedgraph._storage.update_state import Settings, UpdateState, infer_hierarchy, read_update_state
from nedgraph._utils.checks import check_integer, is_instance
from nedgraph._utils.errors import Option, OptionError
from nedgraph._utils.factorize import to_value_array
from nedgraph._utils.lazy_modules import pd
from nedgraph._utils.node_index import NodeIndex
from nedgraph._utils.thread_pool import Progress, create_pool
from nedgraph.detect.cluster_ids import ClusterMatching, find_next_id
from nedgraph.detect.engine import estimate_search_work
from nedgraph.detect.engine.constraints import Constraints
from nedgraph.detect.engine.objectives import ObjectiveOptions, make_problem
from nedgraph.detect.engine.problem import Searcher
from nedgraph.detect.engine.resolution import resolve_resolution
from nedgraph.detect.engine.revision import revise_labels
from nedgraph.detect.engine.tree import Tree
from nedgraph.detect.engine.tree_revision import TreeRevision
from nedgraph.detect.hierarchy import Hierarchy
from nedgraph.detect.options import (
    NodeSizes,
    Resolution,
    align_previous_partition,
    check_objective,
    check_objective_options,
    check_sizes,
    complete_labels,
)
from nedgraph.detect.result import Clustering, stack_statistics
from nedgraph.graph import Graph, GraphLike, as_graph
from nedgraph.metrics.statistics import ClusterStatistics
from nedgraph.partition import Memberships, Partition, PartitionLike

_ROUNDING = 1e-12  # the relative difference between sums of weights in two vertex orders


@persistent("updated_clustering", matching="_matching")
class UpdatedClustering(Clustering):
    """A clustering whose labels are ids that persist from one update to the next."""

    def __init__(
        self, graph: Graph, labels: np.ndarray, matching: ClusterMatching, pool: ThreadPool
    ) -> None:
        super().__init__(graph, labels, pool, matching.ids[matching.id_indices])
        self._matching = matching

    def _make_update_state(self) -> UpdateState:
        state = super()._make_update_state()
        # An update of plain labels records no objective, and the next does not regroup either.
        settings = state.settings._replace(may_regroup=self._may_regroup and bool(self.objective))
        return state._replace(settings=settings, next_id=self._matching.next_id)

    @cached_property
    def changes(self) -> pd.DataFrame:
        """A row for each cluster whose members have changed.

        The columns are ``cluster``, ``change`` (born, died, split, merged, grew or shrank),
        ``size``, ``previous_size``, how many vertices ``joined`` and ``left``, and ``related``:
        the cluster that a new one split from, or that a lost one merged into.
        """
        return self._matching.make_change_table()


def update(
    graph: GraphLike,
    previous: PartitionLike,
    *,
    objective: str | None = None,
    resolution: Resolution = None,
    n_clusters: int | None = None,
    min_size: int | None = None,
    max_size: int | None = None,
    node_sizes: NodeSizes = None,
    markov_time: float | None = None,
    seed: int = 0,
    weight: Hashable = "weight",
    directed: bool | None = None,
    workers: int | None = None,
    progress: Progress = None,
) -> UpdatedClustering | Hierarchy:
    """Update a previous partition or hierarchy for a changed graph, and keep its clusters' ids.

    Vertices move only for a clear gain. A cluster keeps the id of the earlier one that it
    continues, and new clusters get ids above every earlier one.

    Parameters
    ----------
    graph
        A ``Graph`` or anything that makes one; ``weight`` and ``directed`` mean the same here.
    previous
        Any partition, a ``Hierarchy``, or the table of its ``to_frame()``. Vertices may have been
        added or removed, if it has names. A result, and a Parquet or JSON file of one, also record
        the highest id and statistics that identify the unchanged clusters. Those keep their
        members, though neighbors may join them.
    objective, resolution, n_clusters, min_size, max_size, markov_time
        As for ``leiden`` or ``hierarchy``. By default those that ``previous`` records. To drop one,
        pass plain labels, such as ``previous.to_series()``. Plain labels, and clusters below level
        0 of a hierarchy, are not regrouped unless ``objective`` or ``resolution`` is passed: new
        vertices are assigned, disconnected clusters are split, and a vertex moves only if its gain
        exceeds half of its edge weight.
    node_sizes
        The sizes of this graph's vertices. They are required if ``previous`` was found with sizes.
    seed, workers, progress
        As for ``leiden``.

    Returns
    -------
    UpdatedClustering or Hierarchy
        The same kind as ``previous``, with persistent ids and a table of ``changes``.

    Examples
    --------
    >>> import nedgraph as ng
    >>> edges = [(0, 1), (0, 2), (1, 2), (3, 4), (3, 5), (4, 5), (2, 3)]
    >>> before = ng.leiden(ng.Graph(edges))
    >>> after = ng.update(ng.Graph([*edges, (4, 6), (5, 6), (7, 8)]), before)
    >>> after.labels.tolist(), after.changes["change"].tolist()
    ([0, 0, 0, 1, 1, 1, 1, 2, 2], ['grew', 'born'])
    """
    seed = check_integer("seed", seed, 0)
    graph = as_graph(graph, directed, weight, workers)
    state, aligned, previous_sizes = _read_previous(previous, graph)
    recorded, is_tree = state.settings, state.parents is not None
    overrides: dict[str, Any] = {
        "n_clusters": n_clusters,
        "min_size": min_size,
        "max_size": max_size,
    }
    settings = recorded._replace(**{key: x for key, x in overrides.items() if x is not None})
    if is_tree and n_clusters is not None:
        raise OptionError(Option("n_clusters", n_clusters), " does not apply to a hierarchy")
    n_clusters, min_size, max_size = check_sizes(graph.n_nodes, *settings[2:5])

    # The recorded statistics apply only to the same search.
    may_regroup = recorded.may_regroup or (objective, resolution, markov_time) != (None,) * 3
    objective = objective or recorded.objective or "modularity"
    is_same_search = objective == (recorded.objective or "modularity")
    if markov_time is None:
        markov_time = recorded.markov_time if is_same_search else 1.0
    inner_resolution = None if isinstance(resolution, str) else resolution
    if is_same_search := is_same_search and resolution in (None, recorded.resolution):
        resolution, inner_resolution = recorded.resolution, recorded.inner_resolution
    is_same_search &= (markov_time, may_regroup) == (recorded.markov_time, recorded.may_regroup)

    resolution = check_objective(graph, objective, resolution)
    if state.size_totals is not None and node_sizes is None:
        raise OptionError(
            "the previous clusters were found with ", Option("node_sizes"), "; pass those again"
        )
    options = check_objective_options(
        graph, objective, node_sizes, markov_time, 1 if is_tree else min_size, max_size
    )
    canonical = graph.sort_vertices()
    codes = canonical.to_canonical(aligned.codes)
    with create_pool(estimate_search_work(graph), workers, progress, "update") as pool:
        resolution = resolve_resolution(canonical.graph, objective, resolution, seed, pool, options)
        optimized: tuple[str | None, float | None] = (
            (objective, resolution) if may_regroup or recorded.objective else (None, None)
        )
        limits = n_clusters, min_size, max_size
        inner_resolution = None if inner_resolution is None else resolution
        settings = Settings(
            *optimized,
            n_clusters,
            min_size,
            max_size,
            options.markov_time,
            may_regroup,
            inner_resolution,
        )
        is_unchanged, searcher = None, Searcher(pool, seed)
        if is_same_search and state.statistics is not None:
            is_unchanged = _find_unchanged(graph, aligned, state, options, pool)
            state = state._replace(statistics=None)  # which frees them before the search
        # In a hierarchy, min_size may have taken precedence over max_size.
        allows_oversized = min_size > 1 and limits == recorded[2:5]
        if state.parents is not None and state.level_starts is not None:
            tree = Tree(codes, state.parents, state.level_starts)
            revision = TreeRevision(
                canonical.graph, tree, is_unchanged, settings, options, searcher
            )
            revised = revision.run(allows_oversized)
            ids, matchings = _match_levels(tree, state, previous_sizes, revised)
            revised = revised._replace(leaves=canonical.to_original(revised.leaves))
            return Hierarchy(graph, revised, settings, options.node_sizes, ids, matchings)
        labels = complete_labels(codes)
        if graph.n_nodes:
            problem = make_problem(canonical.graph, objective, resolution, pool, options=options)
            problem = problem.with_size_limits(min_size, max_size, options.node_sizes)
            searcher.progress_goal = 1.0
            labels = revise_labels(
                Constraints(problem, n_clusters, searcher),
                labels,
                codes < 0,
                None if is_unchanged is None else np.append(is_unchanged, [False])[codes],
                may_regroup,
                allows_oversized and bool(recorded.objective) and not recorded.may_regroup,
            )
        labels = canonical.to_original(number_by_size(labels)[0])
        next_id = max(state.next_id, find_next_id(aligned.clusters))
        matching = ClusterMatching(aligned, previous_sizes, labels, next_id)
        result = UpdatedClustering(graph, labels, matching, pool)
        result._record_search(graph, *optimized, limits, pool, options)
        result._may_regroup = may_regroup
        return result


def _read_previous(previous: Any, graph: Graph) -> tuple[UpdateState, Partition, np.ndarray]:
    """Return the state, the partition on ``graph`` with -1 for new vertices, and its sizes.

    For a hierarchy the partition has the leaves, among the clusters of all levels.
    """
    state = read_update_state(previous)
    if isinstance(previous, Hierarchy):
        names, leaves = previous._graph.data.node_index, previous._tree.leaves
        if not names.equals(graph.data.node_index):
            memberships = Memberships(names.array, leaves, state.clusters)
            return state, *align_previous_partition(memberships, graph)
        return (
            state,
            Partition(leaves, state.clusters),
            np.bincount(leaves, None, len(state.clusters)),
        )
    if is_instance(previous, "pandas", "DataFrame") and {"node", "cluster", "is_final"} <= {
        *previous
    }:
        rows, state = infer_hierarchy(
            *(to_value_array(previous[key]) for key in ("node", "cluster"))
        )
        previous = previous.iloc[rows]
    aligned, sizes = align_previous_partition(previous, graph)
    if state.parents is None:
        return state, aligned, sizes
    leaves = _locate_clusters(state, aligned.clusters)
    if (is_invalid := (leaves < 0) | np.isin(leaves, state.parents)).any():
        raise ValueError(
            f"the cluster {aligned.clusters.item(is_invalid.argmax())!r} is not a leaf of the "
            "hierarchy that the partition records; to use only its labels, pass its to_dict()"
        )
    codes = np.append(leaves, np.int32(-1))[aligned.codes]
    return state, Partition(codes, state.clusters), np.bincount(leaves, sizes, len(state.clusters))


def _locate_clusters(state: UpdateState, clusters: np.ndarray) -> np.ndarray:
    """Return each cluster's column in the state, or -1."""
    return NodeIndex(len(state.clusters), state.clusters.copy()).locate(clusters, as_text=True)


def _find_unchanged(
    graph: Graph,
    aligned: Partition,
    state: UpdateState,
    options: ObjectiveOptions,
    pool: ThreadPool,
) -> np.ndarray:
    """Return a mask of the previous clusters whose statistics on ``graph`` equal the recorded."""
    count = len(aligned.clusters)
    codes = np.where(aligned.codes < 0, np.int32(count), aligned.codes)
    new = stack_statistics(ClusterStatistics.from_graph(graph, codes, count + 1, pool))
    rows = list(zip_longest(new[:, :-1], state.statistics, fillvalue=None))  # type: ignore[arg-type]
    if options.node_sizes is not None:
        totals = np.bincount(graph.sort_vertices().to_canonical(codes), options.node_sizes, count)
        rows.append((totals[:count], state.size_totals))
    columns = _locate_clusters(state, aligned.clusters)
    is_unchanged = columns >= 0
    for new_row, old_row in rows if len(state.clusters) else ():
        old_values = 0 if old_row is None else old_row[columns]
        is_unchanged &= (
            abs((0 if new_row is None else new_row) - old_values) <= _ROUNDING * old_values
        )
    return is_unchanged


def _match_levels(
    previous: Tree, state: UpdateState, leaf_sizes: np.ndarray, tree: Tree
) -> tuple[np.ndarray, list[ClusterMatching]]:
    """Return the persistent id of each cluster of ``tree``, and the matching of each level."""
    sizes, ids = previous.sum_subtrees(leaf_sizes), np.empty(len(tree.parents), np.int64)
    next_id, matchings = max(state.next_id, find_next_id(state.clusters)), []
    for level in range(max(previous.n_levels, tree.n_levels)):
        old, new = previous.get_clusters(level), tree.get_clusters(level)
        vertices = np.flatnonzero(tree.leaves >= new.start)
        codes = np.append(previous.find_ancestors(level) - old.start, np.int32(-1)).clip(-1)
        partition = Partition(codes.take(previous.leaves[vertices]), state.clusters[old])
        labels = (tree.find_ancestors(level) - new.start).take(tree.leaves[vertices])
        matching = ClusterMatching(partition, sizes[old], labels, next_id)
        ids[new], next_id = matching.ids[matching.id_indices], matching.next_id
        matchings.append(matching)
    return ids, matchings
