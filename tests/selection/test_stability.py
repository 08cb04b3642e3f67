from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score
from support import make_bridge_graph, make_karate_graph, make_planted_graph

import nedgraph as ng


def replay_runs(graph, partitions, **options):
    """Return the stability of a method that returns ``partitions`` in order."""
    iterator = iter(partitions)
    return ng.stability(graph, lambda *_, **__: next(iterator), n_runs=len(partitions), **options)


@pytest.mark.parametrize("n_runs", [2, 7, 14, 21])
def test_agreement_and_confidence_match_their_definitions(n_runs):
    runs = np.random.default_rng(n_runs).integers(3, size=(n_runs, 34))
    result = replay_runs(make_karate_graph(), list(runs))
    aris = [ng.compare(*pair).ari for pair in combinations(runs, 2)]
    assert aris[0] == pytest.approx(adjusted_rand_score(*runs[:2]))
    assert result.ari == pytest.approx(np.mean(aris))
    same_in_run = runs[:, :, None] == runs[:, None, :]
    same_in_consensus = result.consensus.labels[:, None] == result.consensus.labels
    jaccard = (same_in_run & same_in_consensus).sum(axis=2) / (same_in_run | same_in_consensus).sum(
        axis=2
    )
    assert result.confidence.to_dict() == pytest.approx(dict(enumerate(jaccard.mean(axis=0), 1)))


def test_equal_runs_are_their_own_consensus_even_if_disconnected():
    labels = np.arange(34) % 5
    result = replay_runs(make_karate_graph(), [labels] * 25)
    assert ng.compare(result.consensus, labels).ari == result.ari == result.nmi == 1
    assert (result.confidence == 1).all()


def test_consensus_corrects_a_different_error_in_each_run():
    truth = np.arange(60) // 6
    runs = [truth.copy() for _ in range(5)]
    for first, labels in enumerate(runs):
        labels[labels == 2 * first] = 2 * first + 1
        split = (12 * first + 12) % 60
        labels[split : split + 3] = 10
        labels[(split + 14) % 60] = 10
    result = replay_runs(nx.ring_of_cliques(10, 6), runs)
    assert ng.compare(result.consensus, truth).ari == 1
    fixed = replay_runs(nx.ring_of_cliques(10, 6), runs, min_size=7)
    assert any(ng.compare(fixed.consensus, labels).ari == 1 for labels in runs)


@pytest.mark.parametrize("method", ["leiden", "dfc"])
def test_vertex_between_two_cliques_has_low_confidence(method):
    result = ng.stability(nx.barbell_graph(6, 1), method)
    assert result.confidence[6] < 0.8 < result.confidence.drop(6).min()
    assert result.consensus.n_clusters == 2


@pytest.mark.parametrize("method", ["leiden", "infomap", "dfc"])
def test_consensus_is_connected_and_has_at_least_the_minimum_run_modularity(method):
    graph = ng.Graph(nx.gnm_random_graph(500, 2000, 0))
    result = ng.stability(graph, method, n_runs=8)
    assert (ng.score(graph, result.consensus, extra="components").clusters["components"] == 1).all()
    assert result.ari < 1
    assert result.consensus.modularity >= result.runs["modularity"].min()


def test_runs_preserve_signs_and_bipartite_sides():
    signs = np.arange(12) % 2 * 2 - 1.0
    signed = ng.Graph(np.outer(signs, signs) - np.eye(12), signed=True)
    bipartite_graph = ng.Graph(np.kron(np.eye(2), np.ones((2, 3))) + 0.1, bipartite=True)
    for graph in (signed, bipartite_graph):
        result = ng.stability(graph, n_runs=3)
        assert (result.ari, result.consensus.n_clusters) == (1, 2)
        expected = ng.modularity(graph, result.consensus)
        assert result.runs["modularity"].tolist() == pytest.approx([expected] * 3)


def test_per_vertex_options_apply_to_each_shuffled_run():
    graph = ng.Graph(nx.relabel_nodes(nx.ring_of_cliques(4, 5), lambda v: f"v{v}"))
    start = np.where(np.arange(20) == 1, 70, np.arange(20) // 5)
    for options in ({"fixed": {"v0": 0, "v1": 70}}, {"initial": start, "fixed": np.arange(20) < 2}):
        result = ng.stability(graph, n_runs=3, **options)
        assert result.consensus.labels[:2].tolist() == [0, 70]
    seeded = ng.stability(graph, "dfc", n_runs=3, centers=iter(["v2", "v12"]))
    assert {seeded.consensus.n_clusters, *seeded.runs["n_clusters"]} == {2}
    assert ng.stability(graph, n_runs=3, max_size=3).consensus.sizes.max() == 3


def test_each_run_reports_the_resolution_that_it_chose():
    result = ng.stability(nx.ring_of_cliques(40, 5), n_runs=3, resolution="auto")
    assert result.consensus.n_clusters == 40
    assert (result.runs["resolution"] > 1).all()


def test_runs_are_independent_of_vertex_order():
    graph, reversed_graph = nx.gnm_random_graph(60, 150, 0), nx.empty_graph(range(59, -1, -1))
    reversed_graph.add_edges_from(graph.edges)
    one, other = (ng.stability(source, n_runs=4).runs for source in (graph, reversed_graph))
    assert one.to_numpy() == pytest.approx(other.to_numpy())
    one, other = (
        ng.significance(source, n_rewirings=3).null_scores for source in (graph, reversed_graph)
    )
    assert one.tolist() == other.tolist()


def test_options_are_passed_to_every_run():
    graph = make_planted_graph(300, 900, 5, mixing=0.5, directed=True, weighted=True)
    result = ng.stability(graph, n_runs=4, n_clusters=5)
    assert {result.consensus.n_clusters, *result.runs["n_clusters"]} == {5}
    assert result.ari < 1
    start = ng.leiden(graph)
    warm = ng.stability(graph, n_runs=4, initial=start.communities)
    assert warm.runs["modularity"].min() >= start.modularity - 1e-12


@pytest.mark.parametrize("n", [0, 3])
def test_graphs_without_edges(n):
    result = ng.stability(np.zeros((n, n)), n_runs=2)
    assert (result.consensus.n_clusters, result.ari) == (n, 1)


@pytest.mark.parametrize("arguments", [{"method": "louvain"}, {"n_runs": 1}, {"seed": -1}])
def test_bad_arguments(arguments):
    with pytest.raises(ValueError, match=next(iter(arguments))):
        ng.stability(make_bridge_graph(), **arguments)
