"""The search for the tree that minimizes the multilevel map equation.

Modules are divided from the top down. Vertices and whole subtrees then move between modules under
the exact code length, which corrects boundaries that were drawn before the finer levels existed.
"""

import math

import numpy as np

from nedcore.search.submodules import divide_modules
from nedcore.search.tree_moves import move_in_tree
from nedgraph.detect.engine.merging import merge_small_clusters
from nedgraph.detect.engine.parameters import PRESETS
from nedgraph.detect.engine.problem import Problem, Searcher, make_singletons
from nedgraph.detect.engine.runs import run_search
from nedgraph.detect.engine.tree import (
    Tree,
    TreeBuilder,
    compact_labels,
    group_members,
    take_by_cluster,
)

# A module that the two-level search left whole is searched again only if its exit flow is below
# this multiple of its inner flow. Others almost never gain from submodules.
_MAX_EXIT_RATIO = 0.5
_MAX_PASSES = 4
# The resolution of the first moves, as a multiple of the square root of the number of entries.
_START_RESOLUTION = 0.1


def search_flow_tree(
    problem: Problem,
    start: np.ndarray | None,
    min_size: int,
    n_iterations: int | None,
    searcher: Searcher,
) -> Tree:
    """Return a tree of connected modules. ``problem`` has the two-level map equation."""
    n, pool = problem.network.n, searcher.pool
    searcher.progress_goal = 0.4
    if start is None and n_iterations is None and not _is_small(problem):
        # Modularity's moves are cheaper, and do not merge a dense core into one module.
        start, factor = make_singletons(n), _START_RESOLUTION * math.sqrt(problem.network.n_entries)
        searcher.move_nodes(problem.scale_resolution(factor), start, 2)
        clusters = searcher.run_leiden(_use_fast_preset(problem), start, 0)
    else:
        clusters = run_search(problem, start, n_iterations, searcher)
    pool.set_progress_target(0.8)
    builder = TreeBuilder(np.zeros(n, np.int32), np.full(1, -1))
    divide_flow_modules(builder, problem, clusters, np.ones(1, bool), n_iterations, searcher)
    parents = np.concatenate(builder.parents)
    parents[parents == 0] = -1
    tree = _move_vertices(problem, Tree.from_parents(builder.leaves, parents), searcher)
    tree = _move_vertices(problem, _move_modules(problem, tree, searcher), searcher)
    return _repair_modules(problem, tree, min_size, searcher)


def _is_small(problem: Problem) -> bool:
    return problem.network.n_entries < problem.parameters.small_entries


def _use_fast_preset(problem: Problem) -> Problem:
    return problem._replace(parameters=PRESETS["default"].for_blocks())


def divide_flow_modules(
    builder: TreeBuilder,
    problem: Problem,
    clusters: np.ndarray,
    is_selected: np.ndarray,
    n_iterations: int | None,
    searcher: Searcher,
) -> None:
    """Add levels below the selected leaves while that shortens the code.

    ``clusters`` refines the leaves, and is the start of their two-level searches.
    """
    if not _is_small(problem):
        problem, n_iterations = _use_fast_preset(problem), n_iterations or 0
    members, starts = group_members(builder.leaves, is_selected)
    clusters = _label_by_member(clusters)
    while len(members):
        search = searcher.bind(problem)
        children = divide_modules(search, members, starts, clusters, n_iterations, _MAX_EXIT_RATIO)
        labels = compact_labels(children[members])[0]
        is_new = builder.add_children(members, labels)
        indices, starts = group_members(labels, is_new & (np.bincount(labels) > 2))
        members = members[indices]


def _label_by_member(labels: np.ndarray) -> np.ndarray:
    """Return the same partition with the index of a member as each cluster's label."""
    return take_by_cluster(make_singletons(len(labels)), labels)[labels]


def _add_root(tree: Tree) -> np.ndarray:
    """Return the parents in the numbering of ``move_in_tree``, where the root is module 0."""
    return np.append([0], tree.parents + 1).astype(np.int32)


def _move_vertices(problem: Problem, tree: Tree, searcher: Searcher) -> Tree:
    leaves = tree.leaves + 1
    move_in_tree(searcher.bind(problem), leaves, _add_root(tree), False, _MAX_PASSES)
    return tree._replace(leaves=leaves - 1)


def _move_modules(problem: Problem, tree: Tree, searcher: Searcher) -> Tree:
    """Move the leaves, and then in each round the modules whose children are all nodes."""
    parents = _add_root(tree)  # in the order that the kernel needs, so without the moves
    moved_parents = parents.copy()
    groups, modules = compact_labels(tree.leaves + 1)
    node_parents = parents[modules]
    while node_parents.any():
        problem = searcher.contract_clusters(problem, groups)
        move_in_tree(searcher.bind(problem), node_parents, parents, True, _MAX_PASSES)
        moved_parents[modules] = node_parents
        is_lowest, ancestors = np.ones(len(parents), bool), np.unique(node_parents)
        while is_lowest[ancestors := parents[ancestors]].any():
            is_lowest[ancestors] = False
        is_merged = is_lowest[node_parents]
        groups, modules = compact_labels(np.where(is_merged, node_parents, modules))
        node_parents = np.where(is_merged, parents[node_parents], node_parents)
        moved_parents[modules] = node_parents = take_by_cluster(node_parents, groups)
    return Tree.from_parents(tree.leaves, moved_parents[1:] - 1)


def _repair_modules(problem: Problem, tree: Tree, min_size: int, searcher: Searcher) -> Tree:
    """Split every module into its components, and merge the leaves below ``min_size``.

    A codebook per component of the graph costs nothing. The root's serves the largest.
    """
    components = searcher.split_components(problem, compact_labels(tree.leaves)[0])[0]
    leaves = merge_small_clusters(problem, components, min_size, None, searcher)
    origins = take_by_cluster(tree.leaves, leaves)
    if min_size > 1:  # A merged leaf belongs where its largest component did.
        order = np.argsort(np.bincount(components)[components], kind="stable")
        origins[leaves[order]] = tree.leaves[order]
    coarse = searcher.contract_clusters(problem, leaves)
    labels, count = searcher.split_components(coarse, np.zeros_like(origins))
    largest = np.bincount(labels, coarse.network.sizes).argmax()
    builder = TreeBuilder(labels, np.full(count, -1))
    for level in range(tree.n_levels):
        labels = compact_labels(tree.find_ancestors(level)[origins])[0]
        labels = searcher.split_components(coarse, labels)[0]
        builder.add_children(make_singletons(len(labels)), labels)
    parents = np.concatenate(builder.parents)
    parents[parents == largest] = -1
    return Tree.from_parents(builder.leaves[leaves], parents)
