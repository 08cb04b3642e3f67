"""Scores of signed and bipartite graphs, against their definitions and leidenalg."""

import math
import pickle

import networkx as nx
import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from support import make_karate_graph

import nedgraph as ng
from nedgraph.metrics.criteria import get_default_cpm_resolution

RNG = np.random.default_rng


def make_signed_matrix(seed, directed=False, weighted=True, loops=False):
    rng = RNG(seed)
    matrix = rng.normal(0.3, 1, (30, 30)) * (rng.random((30, 30)) < 0.3)
    if not directed:
        matrix = np.triu(matrix) + np.triu(matrix, 1).T
    if not loops:
        np.fill_diagonal(matrix, 0)
    return matrix if weighted else np.sign(matrix)


def make_biadjacency_matrix(seed, weighted=True):
    rng = RNG(seed)
    return (rng.random((12, 18)) < 0.3) * (rng.uniform(0.2, 3, (12, 18)) if weighted else 1)


def to_igraph(matrix, directed=False):
    igraph = pytest.importorskip("igraph")
    endpoints = np.argwhere(matrix if directed else np.triu(matrix))
    weights = matrix[tuple(endpoints.T)].tolist()
    return igraph.Graph(len(matrix), endpoints, directed=directed, edge_attrs={"weight": weights})


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("resolution", [0.4, 1])
def test_signed_scores_match_leidenalg(directed, weighted, resolution):
    leidenalg = pytest.importorskip("leidenalg")
    matrix, labels = make_signed_matrix(0, directed, weighted), RNG(1).integers(4, size=30).tolist()
    scores = ng.score(ng.Graph(matrix, directed, signed=True), labels, resolution)
    options = {"weights": "weight", "resolution_parameter": resolution}
    positive, negative = (
        leidenalg.RBConfigurationVertexPartition(to_igraph(layer, directed), labels, **options)
        for layer in (matrix.clip(0), (-matrix).clip(0))
    )
    expected = (positive.quality() - negative.quality()) / np.abs(matrix).sum()
    assert scores.modularity == pytest.approx(expected)
    assert scores.clusters["modularity"].sum() == pytest.approx(expected)
    potts = leidenalg.CPMVertexPartition(to_igraph(matrix, directed), labels, **options)
    assert scores.cpm == pytest.approx(potts.quality() / (1 if directed else 2))


@pytest.mark.parametrize("directed", [False, True])
def test_scores_without_a_signed_form_use_the_positive_edges(directed):
    matrix, labels = make_signed_matrix(2, directed, loops=True), RNG(3).integers(4, size=30)
    graph = ng.Graph(matrix, directed, signed=True)
    signed = ng.score(graph, labels, extra=True)
    unsigned = ng.score(matrix.clip(0), labels, extra=True, directed=directed)
    negative = ng.score((-matrix).clip(0), labels, directed=directed).clusters
    for name, value in unsigned.to_dict().items():
        assert (getattr(signed, name) == value) == (name not in ("modularity", "cpm"))
    common_columns = unsigned.clusters.columns.drop("modularity")
    assert_frame_equal(signed.clusters[common_columns], unsigned.clusters[common_columns])
    assert signed.clusters["negative_cut"].equals(negative["cut"])
    table = ng.score_cover(graph, labels, extra=True)
    np.testing.assert_allclose(table.pop("overlapping_modularity"), table["modularity"])
    assert_frame_equal(table, signed.clusters)
    assert pickle.loads(pickle.dumps(ng.score(graph, labels))).modularity == signed.modularity


def test_modularity_is_defined_with_only_negative_edges():
    graph = ng.Graph.from_edges([0, 1], [1, 2], [-1, -1], signed=True)
    scores = ng.score(graph, [0, 1, 0], extra=True)
    assert (scores.modularity, scores.cpm) == (0.5, 0)
    assert math.isnan(scores.coverage)
    assert math.isnan(scores.codelength)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("resolution", [0.4, 1])
def test_bipartite_scores_follow_barber(weighted, resolution):
    matrix, labels = make_biadjacency_matrix(0, weighted), RNG(1).integers(4, size=30)
    graph, total = ng.Graph(matrix, bipartite=True), matrix.sum()
    scores = ng.score(graph, labels, resolution)
    same_cluster = labels[:12, None] == labels[12:]
    null_model = np.outer(matrix.sum(1), matrix.sum(0)) / total
    expected = (matrix - resolution * null_model)[same_cluster].sum() / total
    assert scores.modularity == pytest.approx(expected)
    assert scores.cpm == pytest.approx((matrix - resolution)[same_cluster].sum())
    assert scores.performance == pytest.approx(((matrix > 0) == same_cluster).mean())
    left, right = labels[:12] == 0, labels[12:] == 0
    first = scores.clusters.loc[0]
    assert (first["left_size"], first["right_size"]) == (left.sum(), right.sum())
    assert first["density"] == pytest.approx((matrix[left][:, right] > 0).mean())
    assert first["cut_ratio"] == pytest.approx(matrix[left[:, None] != right].mean())
    assert_frame_equal(ng.score_cover(graph, labels, resolution), scores.clusters)
    unsigned = ng.score(graph.to_scipy(), labels)
    for name in ("nedindex", "coverage", "conductance"):
        assert getattr(scores, name) == pytest.approx(getattr(unsigned, name))


def test_bipartite_scores_match_leidenalg():
    leidenalg = pytest.importorskip("leidenalg")
    graph = ng.Graph(make_biadjacency_matrix(4, weighted=False), bipartite=True)
    reference, labels = to_igraph(graph.to_scipy().toarray()), RNG(5).integers(3, size=30).tolist()

    def compute_quality(resolution, **options):
        layers = leidenalg.CPMVertexPartition.Bipartite(
            reference, resolution, types=graph.side.tolist(), **options
        )
        for layer in layers:
            layer.set_membership(labels)
        both, left, right = layers
        return (both.quality() - left.quality() - right.quality()) / 2

    assert ng.score(graph, labels, 0.2).cpm == pytest.approx(compute_quality(0.2))
    barber = compute_quality(1 / graph.n_edges, degree_as_node_size=True) / graph.n_edges
    assert ng.modularity(graph, labels) == pytest.approx(barber)


def test_cpm_has_one_default_resolution():
    matrix = make_signed_matrix(6)
    assert get_default_cpm_resolution(ng.Graph(matrix, signed=True)) == pytest.approx(
        matrix.clip(0).mean()
    )
    assert get_default_cpm_resolution(
        ng.Graph(make_biadjacency_matrix(7), bipartite=True)
    ) == pytest.approx(make_biadjacency_matrix(7).mean())
    assert get_default_cpm_resolution(ng.Graph(nx.empty_graph(0))) == 0
    graph = ng.Graph(make_karate_graph())
    scores = ng.leiden(graph, objective="cpm")
    assert ng.score(graph, scores).cpm == ng.score(graph, scores, 156 / 34**2).cpm > 0
