import pickle

import networkx as nx
import numpy as np
import pytest
from support import make_karate_graph, make_planted_graph

import nedgraph as ng
from nedgraph.detect.inference import candidates


def make_block_model(n, block_count, degree, mixing, seed=0):
    graph = make_planted_graph(n, n * degree // 2, block_count, mixing, seed)
    return graph, np.arange(n) % block_count


def assert_connected(graph, result):
    undirected = nx.Graph(graph.select_positive_edges().to_scipy())
    for cluster in range(result.n_clusters):
        assert nx.is_connected(undirected.subgraph(np.flatnonzero(result.labels == cluster)))


@pytest.mark.parametrize("is_contracted", [False, True])
def test_small_communities_are_not_merged(is_contracted, monkeypatch):
    if is_contracted:
        monkeypatch.setattr(candidates, "CONTRACTION_ENTRIES", 0)
    result = ng.find_communities(nx.ring_of_cliques(200, 5))
    assert (result.n_clusters, result.is_significant, result.broader) == (200, True, None)
    assert result.confidence.min() > 0.99
    graph, truth = make_block_model(4000, 200, 14, 0.4)
    assert ng.compare(ng.find_communities(graph).labels, truth).ari > 0.98


def test_impure_contracted_groups_lead_to_a_search_of_the_whole_graph(monkeypatch):
    monkeypatch.setattr(candidates, "CONTRACTION_ENTRIES", 0)
    graph, truth = make_block_model(6000, 30, 20, 0.66)
    assert ng.compare(ng.find_communities(graph).labels, truth).ami > 0.9


@pytest.mark.parametrize("n", [60, 600])
@pytest.mark.parametrize("sigma", [0, 0.5, 2])
def test_a_random_graph_is_one_cluster_per_component(n, sigma):
    graph = nx.gnm_random_graph(n, 3 * n, seed=n)
    weights = np.random.default_rng(0).lognormal(0, sigma, 3 * n)
    nx.set_edge_attributes(graph, dict(zip(graph.edges, weights, strict=True)), "weight")
    result = ng.find_communities(graph)
    assert not result.is_significant
    assert result.n_clusters == nx.number_connected_components(graph)
    assert (result.cluster_p_values == 1).all()
    assert "no significant" in repr(result)


@pytest.mark.parametrize("size", [10, 25, 100])
def test_a_clique_in_a_random_graph_is_the_only_significant_cluster(size):
    graph = nx.gnm_random_graph(1000, 5000, seed=1)
    graph.add_edges_from(nx.complete_graph(size).edges)
    result = ng.find_communities(graph)
    assert result.n_clusters == 2
    assert result.communities[1] == set(range(size))
    assert (result.cluster_p_values < 0.05).tolist() == [False, True]


def test_a_graph_too_small_to_test_keeps_its_best_partition():
    result = ng.find_communities(nx.barbell_graph(3, 0))
    assert (result.communities, result.is_significant) == ([{0, 1, 2}, {3, 4, 5}], False)


@pytest.mark.parametrize(
    ("graph", "count"),
    [
        (nx.empty_graph(0), 0),
        (nx.empty_graph(3), 3),
        (nx.Graph([(0, 0), (1, 1)]), 2),
        (nx.path_graph(2), 1),
        (nx.star_graph(40), 1),
        (nx.complete_graph(12), 1),
        (ng.Graph([(0, 1, -1.0), (1, 2, -1.0)], signed=True), 3),
    ],
)
def test_degenerate_graphs_have_no_structure(graph, count):
    result = ng.find_communities(graph)
    assert (result.n_clusters, result.is_significant) == (count, False)
    assert len(result.cluster_p_values) == count


def test_rewiring_finds_the_karate_club_significant():
    result = ng.find_communities(make_karate_graph())
    assert (result.n_clusters, result.is_significant) == (2, True)
    assert (result.cluster_p_values < 0.05).all()
    assert result.confidence[10] < 0.8 < result.confidence[1]


@pytest.mark.slow
@pytest.mark.parametrize("parameters", [(2000, 4, 16, 0.65), (1500, 2, 5, 0.36)])
def test_long_chains_find_structure_that_leiden_misses(parameters):
    graph, truth = make_block_model(*parameters)
    result = ng.find_communities(graph)
    assert result.is_significant
    assert ng.compare(result.labels, truth).ami > ng.compare(ng.leiden(graph), truth).ami + 0.2
    assert_connected(graph, result)


def test_confidence_is_calibrated():
    graph, truth = make_block_model(2000, 10, 12, 0.55)
    result = ng.find_communities(graph)
    accuracy = ng.compare(result.labels, truth).accuracy
    assert accuracy < 0.98
    assert result.confidence.mean() == pytest.approx(accuracy, abs=0.03)


def test_sampling_does_not_merge_very_small_clusters():
    rng = np.random.default_rng(0)
    truth = np.repeat(np.arange(6000), rng.integers(1, 7, 6000))[:12_000]
    pairs = [
        (u, u + gap) for gap in range(1, 6) for u in np.flatnonzero(truth[:-gap] == truth[gap:])
    ]
    edges = [(u, v, rng.uniform(0.6, 1)) for u, v in pairs if rng.random() < 0.85]
    edges += [(u, v, rng.uniform(0.3, 0.7)) for u, v in rng.integers(12_000, size=(6000, 2))]
    result = ng.find_communities(ng.Graph(edges, nodes=12_000))
    assert ng.compare(result.labels, truth).ari > 0.9


def test_a_broader_level_groups_the_clusters():
    blocks = np.arange(24)
    probabilities = np.where(blocks[:, None] // 6 == blocks // 6, 0.04, 0.002)
    np.fill_diagonal(probabilities, 0.9)
    result = ng.find_communities(nx.stochastic_block_model([20] * 24, probabilities, seed=0))
    assert result.n_clusters == 24
    assert ng.compare(result.broader.labels, np.arange(480) // 120).ari == 1


def test_heavy_tailed_weights_do_not_hide_communities():
    graph, truth = make_block_model(1000, 20, 16, 0.3)
    upper = np.triu(graph.to_scipy().toarray(), 1) * np.random.default_rng(0).lognormal(
        0, 3, (1000, 1000)
    )
    assert ng.compare(ng.find_communities(upper + upper.T).labels, truth).ari > 0.9


def test_negative_edges_alone_separate_factions():
    rng = np.random.default_rng(0)
    pairs = rng.integers(200, size=(3000, 2))
    is_across = pairs[:, 0] % 2 != pairs[:, 1] % 2
    signs = np.where(is_across & (rng.random(3000) < 0.6), -1.0, 1.0)
    result = ng.find_communities(ng.Graph.from_edges(*pairs.T, signs, signed=True))
    assert ng.compare(result.labels, np.arange(200) % 2).ari == 1
    assert (result.cluster_p_values < 0.05).all()


@pytest.mark.parametrize("has_diagonal", [False, True])
@pytest.mark.parametrize("signed", [False, True])
def test_a_bare_correlation_matrix_is_clustered_but_not_tested(signed, has_diagonal):
    rng = np.random.default_rng(0)
    truth = np.arange(300) % 12
    matrix = np.corrcoef(0.8 * rng.normal(size=(12, 100))[truth] + rng.normal(size=(300, 100)))
    np.fill_diagonal(matrix, has_diagonal)
    graph = ng.Graph(matrix if signed else abs(matrix), signed=signed)
    result = pickle.loads(pickle.dumps(ng.find_communities(graph)))
    assert ng.compare(result.labels, truth).ari > 0.9
    assert result.null_model is None
    assert np.isnan([result.p_value, *result.cluster_p_values]).all()
    assert "Graph.from_correlations" in repr(result)
    with pytest.warns(UserWarning, match="Graph.from_correlations"):
        assert not result.is_significant
    with pytest.raises(ValueError, match=r"Graph\.from_correlations"):
        ng.significance(graph)


def test_directed_and_bipartite_graphs():
    digraph = make_planted_graph(600, 5000, 12, directed=True, weighted=True)
    assert ng.compare(ng.find_communities(digraph).labels, np.arange(600) % 12).ari > 0.99
    matrix = make_planted_graph(600, 5000, 12).to_scipy()
    result = ng.find_communities(ng.Graph(matrix, bipartite=True))
    assert ng.compare(result.labels, np.arange(1200) % 12).ari > 0.99


def list_by_name(result):
    table = result.to_frame().assign(confidence=result.confidence.to_numpy()).sort_values("node")
    return table.to_numpy().tolist(), result.cluster_p_values.tolist(), result.p_value


@pytest.mark.parametrize("seed", range(6))
def test_vertex_order_and_weight_unit_change_nothing_and_clusters_are_connected(seed):
    rng = np.random.default_rng(seed)
    matrix = make_planted_graph(120, 350, 4, 0.15, seed, weighted=True).to_scipy()
    order = rng.permutation(120)
    expected = ng.find_communities(graph := ng.Graph(matrix), seed=seed)
    shuffled = ng.Graph(matrix[order][:, order], nodes=order)
    assert list_by_name(ng.find_communities(shuffled, seed=seed)) == list_by_name(expected)
    assert (ng.find_communities(matrix * 1e-9, seed=seed).labels == expected.labels).all()
    assert_connected(graph, expected)


@pytest.mark.threads
def test_workers_change_nothing_and_progress_rises_to_one():
    graph, fractions = make_planted_graph(20_000, 140_000, 200, 0.4), []
    expected = ng.find_communities(graph, workers=1)
    actual = ng.find_communities(graph, workers=3, progress=fractions.append)
    assert list_by_name(actual) == list_by_name(expected)
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1


def test_a_pickle_keeps_the_evidence_and_an_update_keeps_the_scale():
    graph = nx.ring_of_cliques(60, 5)
    result = pickle.loads(pickle.dumps(expected := ng.find_communities(graph)))
    assert list_by_name(result) == list_by_name(expected)
    graph.add_edges_from((5 * clique + 2, 5 * clique + 8) for clique in range(0, 40, 2))
    assert ng.update(graph, result).n_clusters == 60
