"""Nested clusters: ``hierarchy`` and ``split``."""

import itertools

import networkx as nx
import numpy as np
import pytest
from objectives import (
    check_hierarchy,
    count_clusters,
    is_connected,
    is_same_partition,
    parametrize_cases,
    parametrize_objectives,
)

import nedgraph as ng


@parametrize_cases
@pytest.mark.parametrize("size", [1, 4, 10])
def test_levels_nest_are_connected_and_end_within_the_limit(case, size):
    graph = case.make_graph(size, 120, 400)
    tree = ng.hierarchy(graph, size, case.objective)
    levels = [tree.level(i).labels for i in range(tree.n_levels)]
    assert (levels[0] == case.detect(graph).labels).all()
    assert (levels[-1] == tree.leaves.labels).all() and tree.leaves.sizes.max() <= size
    for above, below in itertools.pairwise(levels):
        assert count_clusters(above, below) == count_clusters(below) > count_clusters(
            above
        ) and is_connected(graph, below)
        done = np.bincount(above)[above] <= size
        assert not done.any() or is_same_partition(above[done], below[done])


@parametrize_cases
def test_the_order_of_vertices_changes_no_leaf(case):
    order = np.random.default_rng(0).permutation(30)
    first, second = (
        ng.hierarchy(case.make_graph(0, order=x), 3, case.objective) for x in (None, order)
    )
    assert is_same_partition(first.leaves.labels[second.leaves.nodes], second.leaves.labels)


def test_each_block_is_searched_as_a_graph_of_its_own():
    """Beside the heavy ring, the light one would not be cut at the graph's own resolution."""
    ring = nx.to_numpy_array(nx.ring_of_cliques(60, 5), range(300))
    tree = ng.hierarchy(np.kron(np.diag([1, 1e4]), ring), 5)
    assert tree.level(0).sizes.max() == 300
    assert is_same_partition(tree.leaves.labels, np.arange(600) // 5)


def test_the_table_is_the_tree():
    tree = ng.hierarchy(nx.gnm_random_graph(200, 500, seed=0), 4)
    table = tree.to_frame()
    assert list(table) == ["node", "level", "cluster", "parent", "is_final"]
    assert (table.groupby("cluster")["level"].nunique() == 1).all()
    for _, rows in table.groupby("node"):
        assert rows["level"].tolist() == list(range(len(rows)))
        assert rows["parent"].fillna(-1).tolist() == [-1, *rows["cluster"].iloc[:-1]]
        assert rows["is_final"].tolist() == [False] * (len(rows) - 1) + [True]
    final = table[table["is_final"]].sort_values("node")
    assert is_same_partition(final["cluster"].to_numpy(), tree.leaves.labels)


@parametrize_objectives
def test_a_block_without_structure_is_split_by_max_size(objective):
    assert ng.hierarchy(nx.complete_graph(25), 10, objective).leaves.sizes.max() <= 10
    assert ng.hierarchy(nx.empty_graph(3), 1, objective).leaves.n_clusters == 3


def test_the_excess_leaves_of_a_star_are_singletons():
    assert ng.hierarchy(nx.star_graph(14), 10).leaves.sizes.tolist() == [10, 1, 1, 1, 1, 1]


@parametrize_cases
def test_min_size_holds_on_every_level(case):
    graph = case.make_graph(0, 120, 200)
    check_hierarchy(graph, ng.hierarchy(graph, 6, case.objective, min_size=3))


@pytest.mark.parametrize("size", [11, 12, 21])
def test_both_limits_hold_in_a_clique(size):
    sizes = ng.hierarchy(nx.complete_graph(size), 10, min_size=4).leaves.sizes
    assert sizes.min() >= 4 and sizes.max() <= 10


def test_min_size_takes_precedence_only_in_stars():
    graph = nx.Graph(nx.scale_free_graph(2000, seed=0).to_undirected())
    graph.remove_edges_from(nx.selfloop_edges(graph))
    tree = ng.hierarchy(graph, min_size=2)
    oversized = [graph.subgraph(x) for x in tree.leaves.communities if len(x) > 10]
    assert tree.leaves.sizes.min() == 2 and tree.n_oversized == len(oversized) > 0
    assert all(nx.is_isomorphic(x, nx.star_graph(len(x) - 1)) for x in oversized)
    assert f"({len(oversized)} above max_size)" in repr(tree)


@parametrize_objectives
@pytest.mark.parametrize("min_size", [1, 2])
def test_max_size_limits_the_sum_of_node_sizes(objective, min_size):
    graph = ng.Graph(nx.gnm_random_graph(100, 400, seed=0))
    sizes = np.random.default_rng(0).integers(20, 200, 100)
    tree = ng.hierarchy(graph, 700, objective, min_size=min_size, node_sizes=sizes)
    check_hierarchy(graph, tree, sizes)
    assert tree.leaves.n_clusters < 50


def test_a_hierarchy_without_max_size_needs_the_map_equation():
    with pytest.raises(ValueError, match=r"max_size.*codelength"):
        ng.hierarchy(nx.path_graph(5), None)


@parametrize_objectives
@pytest.mark.parametrize("ids", [[7, 3], ["b", "a"]])
def test_split_keeps_other_labels(objective, ids):
    graph, partition = nx.ring_of_cliques(6, 5), np.repeat(ids, 15).tolist()
    labels = ng.split(graph, partition, ids[0], objective=objective).labels.tolist()
    assert labels[15:] == partition[15:] and labels[:15].count(ids[0]) == 5
    assert is_same_partition(labels[:15], np.arange(15) // 5) and ids[1] not in labels[:15]
    assert ng.split(graph, partition, ids, objective=objective, n_clusters=2).n_clusters == 4
    with pytest.raises(ValueError, match="no cluster"):
        ng.split(graph, partition, 99)
