"""The kernels of the multilevel map equation."""

import networkx as nx
import numpy as np
import pytest
from objectives import Case

import nedgraph as ng
from nedcore.runtime.pool import ThreadPool
from nedcore.search.submodules import divide_modules
from nedcore.search.tree_moves import move_in_tree
from nedgraph._storage.update_state import Settings
from nedgraph.detect.engine.objectives import make_problem
from nedgraph.detect.engine.problem import Searcher
from nedgraph.detect.engine.tree import Tree


def bind_search(graph):
    problem = make_problem(graph, "codelength", None, ThreadPool())
    return problem, Searcher(ThreadPool(), 0).bind(problem)


def compute_codelength(graph, leaves, parents):
    tree = Tree.from_parents(leaves - 1, parents[1:] - 1, True)
    return ng.Hierarchy(graph, tree, Settings()).codelength


@pytest.mark.parametrize("kind", ["plain", "loops", "directed weighted loops", "bipartite"])
def test_the_gains_of_vertex_moves_add_up_to_the_change_in_code_length(kind):
    graph = Case("codelength", kind).make_graph(0, 80, 160)
    parents = np.int32([0, 0, 0, 0, 1, 1, 2, 2, 4, 4, 4])
    leaves = np.random.default_rng(0).choice(np.int32([3, 5, 6, 7, 8, 9, 10]), 80)
    before, (problem, search) = compute_codelength(graph, leaves, parents), bind_search(graph)
    gain = move_in_tree(search, leaves, parents, False, 10) * problem.objective.values[0, 0]
    assert gain > 0 and set(leaves).isdisjoint(parents)
    assert before - compute_codelength(graph, leaves, parents) == pytest.approx(gain / np.log(2))


def test_a_module_that_lengthens_the_code_is_dissolved():
    node_parents = np.ones(6, np.int32)
    move_in_tree(
        bind_search(ng.Graph(nx.cycle_graph(6)))[1], node_parents, np.int32([0, 0]), True, 0
    )
    assert not node_parents.any()


@pytest.mark.parametrize(("max_exit_ratio", "expected"), [(0.5, 4), (0.001, 1)])
def test_a_module_is_searched_only_up_to_the_exit_ratio(max_exit_ratio, expected):
    search = bind_search(ng.Graph(nx.ring_of_cliques(8, 5)))[1]
    members, clusters = np.arange(20, dtype=np.int32), np.int32([0, 20]).repeat(20)
    divide_modules(search, members, np.int32([0, 20]), clusters, None, max_exit_ratio)
    assert len(set(clusters[:20])) == expected


def test_parents_must_precede_their_children():
    search = bind_search(ng.Graph(nx.path_graph(2)))[1]
    with pytest.raises(ValueError, match="lower index"):
        move_in_tree(search, np.int32([1, 1]), np.int32([0, 2, 0]), False, 1)
