"""Divide the clusters of a hierarchy, each as a separate graph, until they fit ``max_size``."""

from typing import NamedTuple

import numpy as np

from nedcore.graph.numbering import number_by_size
from nedcore.search.blocks import search_blocks
from nedcore.search.partitions import intersect_partitions
from nedcore.search.spanning_tree_partition import partition_spanning_forest
from nedgraph._storage.update_state import Settings
from nedgraph._utils.node_index import NodeIndex
from nedgraph.detect.engine.merging import merge_small_clusters
from nedgraph.detect.engine.objectives import ObjectiveOptions, make_problem
from nedgraph.detect.engine.problem import NO_LIMIT, Problem, Searcher, make_singletons
from nedgraph.detect.engine.tree import TreeBuilder, compact_labels, group_members
from nedgraph.graph import Graph
from nedgraph.graph.data import GraphData

_FOREST_ATTEMPTS = 3


class Blocks(NamedTuple):
    """Some clusters of a graph, without the edges between them."""

    data: GraphData
    options: ObjectiveOptions
    vertices: np.ndarray  # the index of each vertex in the whole graph
    starts: np.ndarray  # block b has the vertices starts[b]:starts[b + 1]

    @classmethod
    def from_graph(cls, graph: Graph, options: ObjectiveOptions) -> Blocks:
        """Return the whole graph as one block."""
        n = graph.n_nodes
        data = graph.data.replace(node_index=NodeIndex(n), node_data=None)
        return cls(data, options, make_singletons(n), np.array([0, n], np.int32))

    def select_clusters(self, labels: np.ndarray, is_selected: np.ndarray, workers: int) -> Blocks:
        """Return a block for each selected cluster of ``labels``."""
        indices, starts = group_members(labels, is_selected)
        data = self.data.induce(indices, starts, workers).replace(
            node_index=NodeIndex(len(indices))
        )
        return Blocks(data, self.options.select_vertices(indices), self.vertices[indices], starts)

    def make_problem(self, objective: str, resolution: float | None, searcher: Searcher) -> Problem:
        """Return the problem with a row of parameters per block."""
        graph, starts = Graph.from_data(self.data), self.starts[:-1]
        return make_problem(graph, objective, resolution, searcher.pool, starts, self.options)

    def sum_sizes(self, labels: np.ndarray) -> np.ndarray:
        """Return each cluster's size in the unit of ``max_size``."""
        return np.bincount(labels, self.options.node_sizes)


def divide_clusters(
    builder: TreeBuilder,
    blocks: Blocks,
    labels: np.ndarray,
    is_eligible: np.ndarray | bool,
    settings: Settings,
    n_iterations: int | None,
    searcher: Searcher,
) -> None:
    """Add levels below the eligible leaves ``labels`` that exceed ``max_size``.

    A leaf remains oversized only if no division satisfies ``min_size``.
    """
    max_size, pool = min(settings.max_size or NO_LIMIT, NO_LIMIT), searcher.pool
    while (is_oversized := is_eligible & (blocks.sum_sizes(labels) > max_size)).any():
        blocks = blocks.select_clusters(labels, is_oversized, pool.size)
        pool.set_progress_target((pool.progress + 1) / 2)
        labels = number_by_size(_search_blocks(blocks, settings, n_iterations, searcher))[0]
        is_eligible = builder.add_children(blocks.vertices, labels)


def _search_blocks(
    blocks: Blocks, settings: Settings, n_iterations: int | None, searcher: Searcher
) -> np.ndarray:
    objective, resolution = settings.objective or "modularity", settings.inner_resolution
    problem = blocks.make_problem(objective, resolution, searcher)
    sized = problem.with_size_limits(1, settings.max_size, blocks.options.node_sizes)
    search = searcher.bind(
        sized.with_limits(max_size=NO_LIMIT)._replace(parameters=problem.parameters.for_blocks())
    )
    labels = search_blocks(search, blocks.starts, sized.limits.max_size, n_iterations)
    if settings.min_size == 1:
        return labels
    del search, sized  # which frees their buffers and columns before the merges
    problem, sizes = problem.unify_blocks(blocks.starts), np.diff(blocks.starts)
    max_count = settings.max_size if blocks.options.node_sizes is None else None
    labels = merge_small_clusters(problem, labels, settings.min_size, max_count, searcher)
    block_labels = make_singletons(len(sizes)).repeat(sizes)
    for _ in range(_FOREST_ATTEMPTS):
        is_undivided = np.bincount(labels)[labels[blocks.starts[:-1]]] == sizes
        is_undivided &= sizes >= 2 * settings.min_size
        if not is_undivided.any():
            break
        selected = blocks._replace(vertices=make_singletons(len(labels)))
        selected = selected.select_clusters(block_labels, is_undivided, searcher.pool.size)
        parts = np.zeros_like(labels)
        parts[selected.vertices] = _partition_blocks(selected, settings, searcher)
        labels = intersect_partitions(labels, parts)
    return labels


def _partition_blocks(blocks: Blocks, settings: Settings, searcher: Searcher) -> np.ndarray:
    """Cut blocks into many connected sets of ``min_size``, and merge those under ``max_size``."""
    problem = blocks.make_problem("modularity", 0.0, searcher).unify_blocks(blocks.starts)
    roots = searcher.random.permutation(problem.network.n).astype(np.int32)
    labels = partition_spanning_forest(
        problem.network, roots, settings.min_size, searcher.draw_seed(), searcher.pool
    )
    labels = searcher.split_components(problem, labels)[0]
    labels = merge_small_clusters(problem, labels, settings.min_size, None, searcher)
    problem = problem.with_size_limits(1, settings.max_size, blocks.options.node_sizes)
    coarse = searcher.contract_clusters(problem, labels)
    return compact_labels(searcher.run_leiden(coarse, None, 0))[0][labels]
