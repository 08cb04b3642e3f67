import math
import pickle
from collections import Counter

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chisquare
from support import make_bridge_graph, make_karate_graph, make_planted_graph, make_random_graph

import nedgraph as ng
from nedcore.runtime.pool import ThreadPool
from nedgraph.graph.rewiring import NullModel
from nedgraph.selection.significance import RewiringError


def draw_rewired_graph(graph, seed):
    return NullModel(graph).draw(seed, ThreadPool())[0]


def draw_rewired_matrix(graph, seed):
    return draw_rewired_graph(graph, seed).to_scipy().toarray()


@settings(derandomize=True, deadline=None, max_examples=80)
@given(st.integers(0, 999), st.integers(1, 40), st.integers(0, 900), *[st.booleans()] * 4)
def test_rewiring_keeps_degrees_loops_and_strengths(seed, n, m, directed, weighted, loops, signed):
    source = make_random_graph(seed, n, m, directed, weighted, loops)
    for u, v, data in source.edges(data=True):
        data["weight"] = data.get("weight", 1) * (-1 if signed and (u + 2 * v) % 3 == 0 else 1)
    graph = ng.Graph(source, signed=signed)
    before, after = graph.to_scipy().toarray(), draw_rewired_matrix(graph, seed)
    for old, new in (
        (before, after),
        (-before, -after),
        (before.T, after.T),
        (-before.T, -after.T),
    ):
        for invariant in (lambda a: (a > 0).sum(0), lambda a: (a * a.T > 0).sum(0), np.diag):
            np.testing.assert_array_equal(invariant(new), invariant(old))
        np.testing.assert_allclose(new.clip(0).sum(0), old.clip(0).sum(0), rtol=0.05)
    assert directed or (after == after.T).all()
    np.testing.assert_array_equal(after, draw_rewired_matrix(graph, seed))


@pytest.mark.parametrize("directed", [False, True])
def test_strengths_are_restored_where_the_edges_allow(directed):
    graph = make_planted_graph(300, 4000, 5, weighted=True, directed=directed)
    before, after = graph.to_scipy().toarray(), draw_rewired_matrix(graph, 0)
    for axis in (0, 1):
        np.testing.assert_allclose(after.sum(axis), before.sum(axis), rtol=1e-7)
    assert np.count_nonzero(before * after) < 0.15 * np.count_nonzero(before)


@pytest.mark.parametrize("weighted", [False, True])
def test_bipartite_graphs_keep_their_sides(weighted):
    rng = np.random.default_rng(0)
    is_same_group = np.arange(30)[:, None] % 3 == np.arange(45) % 3
    block = rng.random((30, 45)) < np.where(is_same_group, 0.6, 0.05)
    graph = ng.Graph(block * rng.uniform(1, 1 + weighted, block.shape), bipartite=True)
    assert draw_rewired_graph(graph, 0).side.tolist() == graph.side.tolist()
    after = draw_rewired_matrix(graph, 0)
    assert not after[:30, :30].any() and not after[30:, 30:].any()
    np.testing.assert_allclose(after.sum(0), graph.to_scipy().sum(0), rtol=1e-4)
    assert ng.significance(graph, n_rewirings=19).p_value == 0.05
    with pytest.raises(ValueError, match=r"NEDindex.*bipartite"):
        ng.significance(graph, metric="nedindex")


def test_a_complete_signed_graph_mixes():
    factions = np.arange(24) % 2 * 2 - 1.0
    graph = ng.Graph(np.outer(factions, factions) - np.eye(24), signed=True)
    assert ng.modularity(draw_rewired_graph(graph, 0), factions > 0) < 0.15
    assert ng.significance(graph, n_rewirings=19).p_value == 0.05


@pytest.mark.parametrize(
    ("graph", "graph_count"),
    [(nx.cycle_graph(6), 70), (nx.DiGraph([(0, 3), (1, 4), (2, 5)]), 6)],
)
def test_rewirings_are_equally_likely(graph, graph_count):
    graph = ng.Graph(graph)
    counts = Counter(draw_rewired_matrix(graph, seed).tobytes() for seed in range(20 * graph_count))
    assert len(counts) == graph_count
    assert chisquare(list(counts.values())).pvalue > 0.001


@pytest.mark.parametrize("directed", [False, True])
def test_rewiring_destroys_the_groups(directed):
    graph = make_planted_graph(2000, 10_000, 10, mixing=0, directed=directed)
    assert abs(ng.modularity(draw_rewired_graph(graph, 0), np.arange(2000) % 10)) < 0.02


@pytest.mark.parametrize("method", ["leiden", "dfc"])
def test_karate_is_significant(method):
    result = ng.significance(make_karate_graph(), method, n_rewirings=39)
    assert result.score == getattr(ng, method)(make_karate_graph()).modularity
    assert result.p_value == 1 / 40
    assert result.z_score == (result.score - result.null_mean) / result.null_scores.std(ddof=1) > 3
    assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()


@pytest.mark.parametrize("options", [{"method": "infomap"}, {"resolution": "auto"}])
def test_a_ring_of_cliques_is_significant_by_code_length_too(options):
    assert ng.significance(nx.ring_of_cliques(8, 5), n_rewirings=19, **options).p_value == 0.05


def test_random_graphs_are_rarely_significant():
    graphs = (nx.gnm_random_graph(400, 1600, seed) for seed in range(10))
    results = [ng.significance(graph, n_rewirings=19) for graph in graphs]
    assert sum(result.p_value <= 0.05 for result in results) <= 2
    assert abs(np.mean([result.z_score for result in results])) < 1.2


def test_a_random_graph_with_arcs_both_ways_is_not_significant():
    graph = nx.gnm_random_graph(300, 900, 0).to_directed()
    assert abs(ng.significance(graph, n_rewirings=19).z_score) < 3


def test_groups_defined_by_weights_alone():
    groups = np.arange(24) % 3
    matrix = np.where(groups[:, None] == groups, 5.0, 1.0) * (1 - np.eye(24))
    assert ng.significance(matrix, n_rewirings=19).p_value == 0.05


@pytest.mark.parametrize(("factor", "is_significant"), [(3, True), (1, False)])
@pytest.mark.parametrize("seed", range(2))
def test_blocks_are_detected_despite_unequal_strengths(seed, factor, is_significant):
    x, blocks = np.random.default_rng(seed).lognormal(size=60), np.arange(60) // 30
    matrix = np.outer(x, x) * np.where(blocks[:, None] == blocks, factor, 1) * (1 - np.eye(60))
    assert (ng.significance(matrix, n_rewirings=19).p_value <= 0.05) == is_significant


def test_random_weights_are_rarely_significant():
    graphs = (make_random_graph(seed, 150, 500, weighted=True) for seed in range(10))
    results = [ng.significance(graph, n_rewirings=19) for graph in graphs]
    assert sum(result.p_value <= 0.05 for result in results) <= 2
    assert abs(np.mean([result.z_score for result in results])) < 1.2


def test_mutual_cliques_in_a_complete_digraph():
    inside = np.kron(np.eye(4), np.ones((5, 5))) - np.eye(20)
    between = np.triu(1 - inside, 1)
    reversed_arcs = between * (np.random.default_rng(0).random((20, 20)) < 0.5)
    mixed = inside + between - reversed_arcs + reversed_arcs.T
    assert ng.significance(mixed, directed=True, n_rewirings=19).p_value == 0.05
    with pytest.raises(RewiringError, match="cannot be rewired"):
        ng.significance(inside + between, directed=True, n_rewirings=19)


def test_a_function_with_options_and_another_metric():
    def label_by_range(graph, seed, width):
        return np.arange(graph.n_nodes) // width

    graph = nx.ring_of_cliques(4, 5)
    result = ng.significance(graph, label_by_range, metric="nedindex", n_rewirings=9, width=5)
    assert result.score == ng.nedindex(graph, np.arange(20) // 5)
    assert result.p_value == 0.1


def test_graphs_that_cannot_be_rewired():
    result = ng.significance(nx.star_graph(6), n_rewirings=5)
    assert result.p_value == 1
    assert math.isnan(result.z_score)
    for n in (0, 3):
        assert math.isnan(ng.significance(np.zeros((n, n)), n_rewirings=2).p_value)


@pytest.mark.parametrize(
    "arguments",
    [{"method": "louvain"}, {"metric": "cut"}, {"n_rewirings": 1}, {"initial": [0] * 6}],
)
def test_bad_arguments(arguments):
    with pytest.raises(ValueError, match=next(iter(arguments))):
        ng.significance(make_bridge_graph(), **arguments)


def test_a_given_partition_is_tested_cluster_by_cluster():
    graph = nx.gnm_random_graph(500, 2000, seed=0)
    graph.add_edges_from(nx.complete_graph(25).edges)
    clustering = ng.leiden(graph)
    result = ng.significance(graph, clustering, n_rewirings=19)
    assert result.p_value <= 0.05
    assert np.flatnonzero(result.cluster_p_values <= 0.05).tolist() == [clustering.labels[0]]


def test_a_given_partition_keeps_its_labels_and_may_be_an_attribute():
    graph = nx.karate_club_graph()
    result = ng.significance(graph, "club", n_rewirings=19, weight=None)
    assert result.clustering.clusters.tolist() == ["Mr. Hi", "Officer"]
    assert result.p_value <= 0.05
    assert (result.cluster_p_values <= 0.05).all()  # by rewiring: the bound alone is too loose
    copy = pickle.loads(pickle.dumps(result))
    assert (copy.p_value, *copy.cluster_p_values) == (result.p_value, *result.cluster_p_values)


@pytest.mark.parametrize("options", [{}, {"n_clusters": 2}, {"resolution": 4}])
def test_an_optimized_partition_of_a_random_graph_is_not_significant(options):
    graph = nx.gnm_random_graph(200, 800, seed=1)
    result = ng.significance(graph, ng.leiden(graph, **options), n_rewirings=19)
    assert min(result.p_value, *result.cluster_p_values) > 0.05


def test_a_fine_partition_is_significant_despite_a_low_modularity():
    graph = nx.ring_of_cliques(60, 3)
    assert ng.significance(graph, np.arange(180) // 3, n_rewirings=19).p_value < 0.05
