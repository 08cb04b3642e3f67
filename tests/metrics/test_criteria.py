"""The additional whole-partition scores, and ``score_many`` with a truth."""

import math
import pickle
import random

import igraph as ig
import networkx as nx
import numpy as np
import pytest
from scipy.stats import entropy
from support import HALVES, make_bridge_graph, make_karate_graph, make_random_graph

import nedgraph as ng
from nedgraph.metrics.scorecard import CRITERIA, SUMMARY


def compute_divergence(q, p):
    total = sum(a * math.log(a / b) for a, b in ((q, p), (1 - q, 1 - p)) if a)
    return total if q >= p else -total


def test_known_values_on_two_triangles():
    scores = ng.score(make_bridge_graph(), HALVES, 0.25, extra="codelength")
    assert (scores.cpm, scores.modularity_density) == pytest.approx((4.5, 10 / 3))
    assert scores.surprise == pytest.approx(7 * compute_divergence(6 / 7, 6 / 15))
    assert scores.significance == pytest.approx(6 * math.log(15 / 7))
    module = sum(count / 14 * math.log2(8 / count) for count in (1, 2, 2, 3))
    assert scores.codelength == pytest.approx(2 / 14 + 2 * module)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("loops", [False, True])
def test_criteria_match_their_definitions_on_weighted_graphs(directed, loops):
    graph = make_random_graph(0, 30, 150, directed, True, loops)
    clusters = [set(range(first, last)) for first, last in ((0, 1), (1, 9), (9, 14), (14, 30))]
    simple = graph.copy()
    simple.remove_edges_from(list(nx.selfloop_edges(simple)))
    inner = np.array([graph.subgraph(c).size("weight") for c in clusters])
    cut = np.array([nx.cut_size(graph, c, set(graph) - c, "weight") for c in clusters])
    sizes = np.array([*map(len, clusters), 30])
    pairs = sizes * (sizes - 1) / (1 if directed else 2)
    pair_fraction = (pairs[:-1].sum() + 30 * loops) / (pairs[-1] + 30 * loops)
    scores = ng.score(graph, clusters, 0.3)
    assert scores.cpm == pytest.approx(inner.sum() - 0.3 * pairs[:-1].sum())
    assert scores.modularity_density == pytest.approx(((2 * inner - cut) / sizes[:-1]).sum())
    assert scores.surprise == pytest.approx(
        graph.size() * compute_divergence(inner.sum() / graph.size("weight"), pair_fraction)
    )
    densities = [nx.density(simple.subgraph(c)) for c in clusters]
    assert scores.significance == pytest.approx(
        pairs[:-1] @ [compute_divergence(density, nx.density(simple)) for density in densities]
    )


@pytest.mark.parametrize("labels", [[0] * 17 + [1] * 17, [0, 1, 2, 3] * 8 + [4, 4]])
def test_criteria_match_leidenalg(labels):
    leidenalg = pytest.importorskip("leidenalg")
    graph = ig.Graph.Famous("Zachary")
    scores = ng.score(graph, labels, 0.1)
    assert scores.surprise == pytest.approx(
        leidenalg.SurpriseVertexPartition(graph, labels).quality()
    )
    assert scores.significance == pytest.approx(
        leidenalg.SignificanceVertexPartition(graph, labels).quality()
    )
    potts = leidenalg.CPMVertexPartition(graph, labels, resolution_parameter=0.1)
    assert 2 * scores.cpm == pytest.approx(potts.quality())


@pytest.mark.parametrize("weighted", [False, True])
def test_codelength_matches_igraph(weighted):
    random.seed(0)
    graph = ig.Graph.from_networkx(make_random_graph(4, 60, 110, weighted=weighted))
    result = graph.community_infomap("weight" if weighted else None, trials=1)
    assert len(result) > 3
    actual = ng.score(graph, result.membership, extra="codelength").codelength
    assert actual == pytest.approx(result.codelength, abs=1e-9)


def test_codelength_on_a_digraph_follows_pagerank():
    graph = make_random_graph(4, 30, 60, directed=True, weighted=True, loops=True)
    out = dict(graph.out_degree(weight="weight"))
    rank = nx.pagerank(graph, personalization=out, tol=1e-15, max_iter=1000)
    flow = np.zeros((30, 30))
    for u, v, weight in graph.edges(data="weight"):
        flow[u, v] = rank[u] * weight / out[u]
    flow, labels = flow / flow.sum(), np.arange(30) % 4
    inside = [labels == cluster for cluster in range(4)]
    codebooks = [[flow[~c][:, c].sum() for c in inside]]
    codebooks += [[flow[c][:, ~c].sum(), *flow[:, c].sum(axis=0)] for c in inside]
    expected = sum(sum(codebook) * entropy(codebook, base=2) for codebook in codebooks)
    assert ng.score(graph, labels, extra="codelength").codelength == pytest.approx(expected)


def test_codelength_of_one_cluster_is_the_degree_entropy():
    graph = make_random_graph(5, weighted=True, loops=True)
    fractions = (
        np.array([d for _, d in graph.degree(weight="weight") if d]) / graph.size("weight") / 2
    )
    scores = ng.score(graph, [0] * 30, extra=True)
    assert scores.codelength == pytest.approx(-fractions @ np.log2(fractions))
    assert scores.surprise == scores.significance == 0


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph])
@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_relative_scores_are_scale_invariant(kind, scale):
    matrix = nx.to_scipy_sparse_array(make_bridge_graph(kind))
    unscaled, scaled = (
        ng.score(matrix * factor, HALVES, directed=kind is nx.DiGraph, extra=True)
        for factor in (1, scale)
    )
    for name in ("surprise", "significance", "codelength"):
        assert getattr(scaled, name) == pytest.approx(getattr(unscaled, name))


@pytest.mark.parametrize("n", [0, 1, 3])
@pytest.mark.parametrize("directed", [False, True])
def test_criteria_without_edges_are_nan(n, directed):
    scores = ng.score(np.zeros((n, n)), [0] * n, directed=directed, extra=True)
    assert all(math.isnan(scores.to_dict()[name]) for name in CRITERIA)
    assert scores.clusters["components"].sum() == n


def test_complete_graph_has_zero_surprise_and_significance():
    for labels in ([0] * 6, [0, 0, 0, 1, 1, 2], range(6)):
        scores = ng.score(nx.complete_graph(6), labels)
        assert (scores.surprise, scores.significance) == pytest.approx((0, 0), abs=1e-12)


def test_extra_selects_the_scores():
    scores = ng.score(make_bridge_graph(), HALVES, extra=["hub_dominance", "surprise"])
    assert list(scores.to_dict()) == [*SUMMARY, "surprise"]
    assert list(scores.clusters)[-2:] == ["modularity", "hub_dominance"]
    with pytest.raises(AttributeError, match='extra="codelength"'):
        _ = scores.codelength
    with pytest.raises(ValueError, match=r"no score 'odf'.*max_odf"):
        ng.score(make_bridge_graph(), HALVES, extra="odf")
    with pytest.raises(TypeError, match="extra must be"):
        ng.score(make_bridge_graph(), HALVES, extra=1)


def test_score_does_not_alias_the_input_matrix():
    matrix = nx.to_scipy_sparse_array(make_bridge_graph(), dtype=float)
    scores, expected = (
        ng.score(matrix, HALVES, extra=True),
        ng.score(make_bridge_graph(), HALVES, extra=True),
    )
    matrix.indices[:] = 2**30
    scores = pickle.loads(pickle.dumps(scores))
    assert scores.to_dict() == expected.to_dict() and scores.clusters.equals(expected.clusters)


def test_score_many_compares_with_a_truth():
    graph, truth = make_karate_graph(), {u: u > 17 for u in range(34, 0, -1)}
    partitions = {"thirds": [u // 12 for u in range(34)], "parity": {u: u % 2 for u in graph}}
    table = ng.score_many(graph, partitions, truth=truth, extra=True)
    for name, partition in partitions.items():
        expected = ng.score(graph, partition, extra=True).to_dict()
        expected |= ng.compare(partition, truth, nodes=graph).to_dict()
        assert table.loc[name].to_dict() == pytest.approx(expected)


def test_score_many_accepts_a_partial_or_overlapping_truth():
    partitions = {"a": iter(HALVES), "b": HALVES}
    table = ng.score_many(
        make_bridge_graph(), partitions, truth=iter([{0, 1}, {4, 99}]), partial=True
    )
    assert table["ari"].tolist() == [1, 1]
    with pytest.raises(ValueError, match=r"truth: vertex 2 .*partial=True"):
        ng.score_many(make_bridge_graph(), {"a": HALVES}, truth=[{0, 1}, {4}])
    table = ng.score_many(make_bridge_graph(), {"a": HALVES}, truth=[{0, 1, 2}, {2, 3, 4}])
    assert list(table)[len(SUMMARY) :] == ["onmi", "onmi_lfk"]
