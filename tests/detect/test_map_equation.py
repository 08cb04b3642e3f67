"""The multilevel map equation, Markov time and bipartite flow."""

from collections import defaultdict

import networkx as nx
import numpy as np
import pytest
from objectives import CASES, check_hierarchy, is_same_partition
from support import make_planted_graph

import nedgraph as ng
from benchmarks.hierarchies import find_flow_tree, score_paths

parametrize_flow_cases = pytest.mark.parametrize(
    "case", [case for case in CASES if case.objective == "codelength"], ids=" ".join
)


def make_nested_cliques():
    """Return a ring of 6 groups, each with 6 cliques of 5 that are pairwise adjacent."""
    graph = nx.caveman_graph(36, 5)
    for start in range(0, 180, 30):
        graph.add_edge(start, (start + 31) % 180)
        graph.add_edges_from(
            (start + 5 * i + j - 1, start + 5 * j + i) for j in range(6) for i in range(j)
        )
    return graph


def compute_codelength(graph, table, markov_time=1):
    """Return the multilevel map equation as the sum of each codebook's entropy."""
    matrix = graph.to_scipy().toarray()
    if graph.directed:
        out = matrix.sum(axis=1)
        steps = matrix / np.where(out > 0, out, 1)[:, None]
        matrix = np.linalg.solve(np.eye(len(out)) - 0.85 * steps.T, out)[:, None] * steps
    else:
        matrix += np.diag(matrix.diagonal())
    flows = matrix / matrix.sum() * (2 if graph.bipartite else 1)
    visits = flows.sum(axis=0) * (1 - graph.side if graph.bipartite else 1)
    codebooks = defaultdict(list)
    for cluster, rows in table.fillna(-1).groupby("cluster"):
        inside = np.isin(graph.nodes, rows["node"])
        codebooks[rows["parent"].iloc[0]].append(markov_time * flows[~inside][:, inside].sum())
        codebooks[cluster].append(markov_time * flows[inside][:, ~inside].sum())
        codebooks[cluster].extend(visits[inside] if rows["is_final"].all() else [])
    return -sum(x * np.log2(x / sum(rates)) for rates in codebooks.values() for x in rates if x > 0)


@parametrize_flow_cases
@pytest.mark.parametrize(("markov_time", "min_size"), [(1, 1), (0.6, 1), (1.5, 4)])
def test_the_tree_is_valid_and_has_the_formula_s_code_length(case, markov_time, min_size):
    graph, options = (
        case.make_graph(0, 150, 170),
        {"markov_time": markov_time, "min_size": min_size},
    )
    tree = find_flow_tree(graph, **options)
    check_hierarchy(graph, tree)
    assert tree.codelength == pytest.approx(compute_codelength(graph, tree.to_frame(), markov_time))
    assert min_size > 1 or tree.codelength < ng.infomap(graph, **options).codelength + 1e-9
    order = np.random.default_rng(0).permutation(150)
    shuffled = find_flow_tree(case.make_graph(0, 150, 170, scale=4, order=order), **options).leaves
    assert (shuffled.labels == tree.leaves.labels[shuffled.nodes]).all()


def test_the_flow_decides_the_depth():
    tree = find_flow_tree(make_nested_cliques())
    assert tree.n_levels == 2 and tree.max_size is None
    assert is_same_partition(tree.level(0).labels, tree.leaves.nodes // 30)
    assert is_same_partition(tree.leaves.labels, tree.leaves.nodes // 5)
    assert find_flow_tree(nx.complete_graph(20)).to_frame()["cluster"].tolist() == [0] * 20


def test_smaller_components_have_their_own_index_codebooks():
    graph = nx.disjoint_union(make_nested_cliques(), nx.ring_of_cliques(4, 5))
    assert find_flow_tree(graph).level(0).sizes.tolist() == [30] * 6 + [20]


@pytest.mark.parametrize("n", [0, 1, 3])
def test_a_graph_without_edges_has_one_level(n):
    tree = find_flow_tree(nx.empty_graph(n))
    assert (tree.n_levels, tree.leaves.n_clusters) == (1, n) and np.isnan(tree.codelength)


def test_the_tree_is_the_same_for_any_worker_count():
    graph = make_planted_graph(12_000, 40_000, 40, mixing=0.02)
    first, second = (find_flow_tree(graph, workers=count) for count in (1, 3))
    assert first.to_frame().equals(second.to_frame())


@pytest.mark.parametrize("directed", [False, True])
def test_code_length_matches_infomap_on_its_tree_and_is_no_longer(directed):
    source = nx.random_geometric_graph(600, 0.065, seed=0)
    arcs = np.array(list((source.to_directed() if directed else source).edges))
    arcs = arcs[np.random.default_rng(0).random(len(arcs)) < 0.9]
    weights = np.random.default_rng(0).uniform(1, 3, len(arcs))
    graph = ng.Graph.from_edges(*arcs.T, weights, nodes=600, directed=directed)
    reference = pytest.importorskip("infomap").Infomap(silent=True, directed=directed)
    reference.add_links(np.column_stack([arcs, weights]))
    expected = reference.run()
    paths = {node.node_id: tuple(node.path[:-1]) for node in expected.nodes()}
    assert max(map(len, paths.values())) > 1
    assert score_paths(graph, paths) == pytest.approx(expected.codelength, abs=1e-9)
    assert find_flow_tree(graph).codelength < 1.002 * expected.codelength


@pytest.mark.parametrize("markov_time", [0.5, 1, 2])
@pytest.mark.parametrize("kind", ["plain", "directed", "bipartite"])
def test_two_levels_match_infomap(kind, markov_time):
    graph = next(case for case in CASES if case.kind == kind).make_graph(0, 100, 160)
    reference = pytest.importorskip("infomap").Infomap(
        silent=True, two_level=True, directed=graph.directed, markov_time=markov_time
    )
    arcs = np.column_stack(graph.to_scipy().nonzero())
    if graph.bipartite:
        reference.bipartite_start_id = 50
    reference.add_links(arcs if graph.directed else arcs[arcs[:, 0] < arcs[:, 1]])
    expected = reference.run()
    modules = {vertex: 200 + vertex for vertex in range(100)} | expected.modules()
    table = ng.Graph(graph).node_data.assign(cluster=modules, parent=-1, is_final=True)
    actual = compute_codelength(graph, table.reset_index(), markov_time)
    assert actual == pytest.approx(expected.codelength, abs=1e-9)
    assert ng.infomap(graph, markov_time=markov_time).codelength < 1.01 * expected.codelength


@parametrize_flow_cases
@pytest.mark.parametrize("markov_time", [0.4, 2])
def test_no_vertex_gains_by_moving_under_a_markov_time(case, markov_time):
    graph = case.make_graph(1, 14, 20)
    result = ng.infomap(graph, markov_time=markov_time, n_iterations=-1)
    table, matrix = result.to_frame().assign(parent=-1, is_final=True), graph.to_scipy()
    assert result.codelength == pytest.approx(compute_codelength(graph, table, markov_time))
    for vertex, cluster in {(u, result.labels[v]) for u, v in zip(*matrix.nonzero(), strict=True)}:
        if cluster != result.labels[vertex]:
            moved = table.assign(cluster=np.where(np.arange(14) == vertex, cluster, result.labels))
            assert compute_codelength(graph, moved, markov_time) > result.codelength - 1e-6


def test_a_longer_markov_time_gives_larger_clusters():
    graph = make_nested_cliques()
    counts = [ng.infomap(graph, markov_time=time).n_clusters for time in (1e-6, 0.8, 5, 1e6)]
    assert counts == [180, 36, 6, 1]


@pytest.mark.parametrize("markov_time", [0, -1, np.nan, 1e7])
def test_markov_time_must_be_in_range(markov_time):
    with pytest.raises(ValueError, match="markov_time"):
        ng.infomap(nx.path_graph(3), markov_time=markov_time)


def test_markov_time_needs_the_map_equation():
    with pytest.raises(ValueError, match=r"markov_time.*requires.*codelength"):
        ng.leiden(nx.path_graph(3), markov_time=2)
