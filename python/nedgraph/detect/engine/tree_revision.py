"""Adapt a hierarchy to a changed graph, from the top level down.

Each level starts from its previous clusters inside the new parents. Vertices move for a clear gain.
The largest component of each cluster then stays, and the other components and new clusters may join
neighbors. Level 0 instead regroups whole subtrees. Last, leaves that have grown are divided. A
vertex in a leaf whose edges are unchanged only ever moves with that leaf.
"""

import numpy as np

from nedcore.search.partitions import intersect_partitions
from nedgraph._storage.update_state import Settings
from nedgraph.detect.engine.merging import merge_small_clusters
from nedgraph.detect.engine.multilevel import divide_flow_modules
from nedgraph.detect.engine.objectives import ObjectiveOptions, make_problem
from nedgraph.detect.engine.problem import NO_LIMIT, Problem, Searcher, make_singletons
from nedgraph.detect.engine.subdivision import Blocks, divide_clusters
from nedgraph.detect.engine.tree import (
    Tree,
    TreeBuilder,
    compact_labels,
    separate_unassigned,
    take_by_cluster,
)
from nedgraph.graph import Graph


class TreeRevision:
    """One update of a tree.

    Parameters
    ----------
    previous
        The previous tree on the vertices of ``graph``, with the leaf -1 for new ones.
    is_unchanged
        By previous cluster, whether it is a leaf with the same edges. None if that is unknown.
    """

    def __init__(
        self,
        graph: Graph,
        previous: Tree,
        is_unchanged: np.ndarray | None,
        settings: Settings,
        options: ObjectiveOptions,
        searcher: Searcher,
    ) -> None:
        self._graph, self._previous, self._settings = graph, previous, settings
        self._options, self._searcher = options, searcher
        self._max_size = settings.max_size or NO_LIMIT
        self._is_multilevel = settings.objective == "codelength" and settings.max_size is None
        self._knows_changes = is_unchanged is not None
        # These have an entry per previous cluster, and a last one for new vertices.
        self._is_leaf = np.append(previous.is_leaf, [False])
        self._is_unchanged = np.zeros_like(self._is_leaf)
        if is_unchanged is not None:
            self._is_unchanged[:-1] = is_unchanged & previous.is_leaf

    def run(self, keeps_oversized: bool) -> Tree:
        """Return the new tree. With ``keeps_oversized``, unchanged leaves are never divided."""
        if not self._graph.n_nodes:
            return Tree.from_parents(self._previous.leaves, self._previous.parents)
        whole = blocks = Blocks.from_graph(self._graph, self._options)
        leaves = np.full(self._graph.n_nodes, -1, np.int32)
        parents: list[np.ndarray] = []
        pool, n_levels = self._searcher.pool, self._previous.n_levels
        for level in range(n_levels):
            pool.set_progress_target(0.9 * (level + 1) / n_levels)
            previous_leaves = self._previous.leaves.take(blocks.vertices)
            labels = self._revise_level(blocks, previous_leaves, level)
            first = sum(map(len, parents))
            parents.append(take_by_cluster(leaves[blocks.vertices], labels))
            leaves[blocks.vertices] = first + labels
            is_inner = self._select_inner(labels, previous_leaves, level)
            if not is_inner.any():
                break
            blocks = blocks.select_clusters(labels, is_inner, pool.size)
        builder = TreeBuilder(leaves, np.concatenate(parents))
        return self._divide_leaves(builder, whole, keeps_oversized)

    def _make_problem(self, blocks: Blocks, level: int) -> tuple[Problem, bool]:
        """Return the problem of a level, and whether it regroups subtrees."""
        settings, searcher = self._settings, self._searcher
        objective = settings.objective or "modularity"
        if level == 0 and settings.may_regroup and not self._is_multilevel:
            return blocks.make_problem(objective, settings.resolution, searcher), True
        objective = "modularity" if objective == "codelength" else objective
        problem = blocks.make_problem(objective, settings.inner_resolution, searcher)
        return problem.unify_blocks(blocks.starts), False

    def _find_origins(self, leaves: np.ndarray, level: int) -> np.ndarray:
        """Return the ancestors at ``level`` of previous ``leaves``, and -1 for new vertices."""
        return np.append(self._previous.find_ancestors(level), np.int32(-1)).take(leaves)

    def _revise_level(self, blocks: Blocks, leaves: np.ndarray, level: int) -> np.ndarray:
        """Return compact labels for the connected children of the blocks."""
        searcher, settings, n = self._searcher, self._settings, len(leaves)
        problem, regroups = self._make_problem(blocks, level)
        ancestors, is_fixed = self._find_origins(leaves, level), self._is_unchanged.take(leaves)
        start = separate_unassigned(ancestors)
        origins = np.full(n, -1, np.int32)  # by label, the previous cluster of this level
        origins[start] = np.where(ancestors < self._previous.level_starts[level], -1, ancestors)
        is_leaf = self._is_unchanged if regroups else self._is_leaf  # which may not overflow

        # 1. Move vertices. Without statistics, a singleton may be the result of a limit.
        labels, moving = start.copy(), problem.with_fixed(is_fixed)
        if not self._knows_changes:
            moving = problem.with_fixed((np.bincount(start)[start] == 1) & (origins[start] >= 0))
        min_gain = problem.parameters.min_gain if regroups else problem.parameters.clear_gain
        searcher.move_nodes(moving.with_limits(min_gain=min_gain), labels)
        moved = np.flatnonzero(labels != start)
        moved = moved[is_leaf[origins[labels[moved]]] & (leaves[moved] >= 0)]
        if len(moved):
            reverted = moved[blocks.sum_sizes(labels)[labels[moved]] > self._max_size]
            labels[reverted] = start[reverted]

        # 2. Contract the components, or at level 0 the subtrees, and move those.
        groups = labels
        if regroups:
            groups = intersect_partitions(
                labels, separate_unassigned(self._find_origins(leaves, 1))
            )
        groups, count = searcher.split_components(problem, groups)
        owners = take_by_cluster(labels, groups)
        if regroups:
            is_anchored = np.bincount(start[~is_fixed], minlength=n)[owners] == 0
        else:
            is_anchored = _select_largest(owners, np.bincount(groups))
        is_anchored &= origins[owners] >= 0
        labels = groups
        if regroups or not is_anchored.all():
            coarse = searcher.contract_clusters(problem, groups).with_fixed(is_anchored)
            joined = compact_labels(owners)[0] if regroups else make_singletons(count)
            search = searcher.bind(coarse.with_limits(min_gain=problem.parameters.min_gain))
            if regroups:
                search.move_nodes(joined)
            search.run_v_cycle(joined, regroups)

            # 3. Only new vertices may overflow a leaf, and an unchanged leaf never merges into one.
            is_host = is_anchored & is_leaf[origins[owners]]
            has_fixed, has_previous = np.zeros((2, count), bool)
            has_fixed[groups[is_fixed]] = has_previous[groups[leaves >= 0]] = True
            is_closed = np.bincount(joined, blocks.sum_sizes(groups)) > self._max_size
            is_closed[joined[has_fixed & ~is_host]] = True
            is_closed &= np.bincount(joined, is_host) > 0
            is_rejected = is_closed[joined] & has_previous & ~is_host
            joined = compact_labels(np.where(is_rejected, count + owners, joined))[0]
            labels = searcher.split_components(coarse, joined)[0].take(groups)
        max_count = settings.max_size if blocks.options.node_sizes is None else None
        return merge_small_clusters(problem, labels, settings.min_size, max_count, searcher)

    def _select_inner(self, labels: np.ndarray, leaves: np.ndarray, level: int) -> np.ndarray:
        """Return a mask of the clusters in which previous leaves of deeper levels persist."""
        deeper = np.flatnonzero(leaves >= self._previous.level_starts[level + 1])
        counts = np.bincount(labels[leaves >= 0], minlength=labels.max() + 1)
        labels, leaves = labels[deeper].astype(np.intp), leaves[deeper]
        is_inner = np.zeros(len(counts), bool)
        is_inner[labels[take_by_cluster(leaves, labels)[labels] != leaves]] = True
        is_inner &= 2 * np.bincount(labels, minlength=len(counts)) > counts
        is_inner[labels[self._is_unchanged[leaves]]] = True
        return is_inner

    def _divide_leaves(self, builder: TreeBuilder, blocks: Blocks, keeps_oversized: bool) -> Tree:
        """Divide the leaves that exceed ``max_size`` or, without that limit, have new vertices."""
        leaves, previous, count = builder.leaves.copy(), self._previous.leaves, builder.count
        if self._is_multilevel:
            is_selected = np.bincount(leaves[previous < 0], minlength=count) > 0
            if is_selected.any():
                pool, clusters = self._searcher.pool, compact_labels(leaves)[0]
                problem = make_problem(self._graph, "codelength", None, pool, None, self._options)
                divide_flow_modules(builder, problem, clusters, is_selected, None, self._searcher)
            return Tree.from_parents(builder.leaves, np.concatenate(builder.parents), True)
        sizes = blocks.sum_sizes(leaves)
        is_eligible = np.bincount(leaves, ~(self._is_unchanged[previous] & keeps_oversized)) > 0
        divide_clusters(builder, blocks, leaves, is_eligible, self._settings, None, self._searcher)
        # The parts of a leaf that barely overflows replace it, so that the tree gets no deeper.
        parents = np.concatenate(builder.parents)
        is_replaced = np.zeros(len(parents) + 1, bool)
        is_replaced[: len(sizes)] = (sizes > self._max_size) & (sizes <= 2 * self._max_size)
        is_promoted = is_replaced[parents] & (parents[parents] >= 0)
        parents[is_promoted] = parents[parents[is_promoted]]
        return Tree.from_parents(builder.leaves, parents, True)


def _select_largest(owners: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return a mask of the group with the maximum count for each owner, the last among ties."""
    keys = counts * len(counts) + np.arange(len(counts))
    max_keys = np.zeros(owners.max() + 1, np.int64)
    np.maximum.at(max_keys, owners, keys)
    return max_keys[owners] == keys
