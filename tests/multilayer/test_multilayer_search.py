"""Multislice modularity and its search, against the formula and leidenalg."""

from itertools import combinations, pairwise

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import nedgraph as ng
from benchmarks.layers import generate_layers, run_leidenalg
from nedcore.multilayer.sampling import sample_states
from nedcore.runtime.pool import ThreadPool
from nedgraph.detect.engine.problem import Searcher
from nedgraph.multilayer import objective, search
from nedgraph.multilayer.statistics import LayerStatistics

KINDS = [(True, False), (False, False), (True, True), (False, True)]


def make_random_table(seed, row_count=120):
    """Return weighted rows with loops, repeats, and vertices that are absent from some layers."""
    rows = np.random.default_rng(seed).integers([24, 24, 5, 4], size=(row_count, 4))
    rows[:, 3] += 1
    return pd.DataFrame(rows, columns=["source", "target", "layer", "weight"])


def make_random_graph(seed, ordered, directed):
    table = make_random_table(seed)
    return ng.MultilayerGraph(table, layer="layer", ordered=ordered, directed=directed)


def compute_expected_modularity(graph, table, coupling, resolution):
    value = total = 0
    for key, rows in table.groupby("layer"):
        layer = graph.get_layer(key)
        value += layer.total_weight * ng.modularity(layer, rows[["node", "cluster"]], resolution)
        total += layer.total_weight
    for _, labels in table.groupby("node")["cluster"]:
        for first, second in pairwise(labels) if graph.ordered else combinations(labels, 2):
            value, total = value + coupling * (first == second), total + coupling
    return value / total


@pytest.mark.parametrize(("ordered", "directed"), KINDS)
def test_score_and_kernel_match_the_formula(ordered, directed):
    graph = make_random_graph(0, ordered, directed)
    labels = np.random.default_rng(0).integers(3, size=graph.data.state_count, dtype=np.int32)
    table = ng.MultilayerClustering(graph, labels).to_frame()
    expected = compute_expected_modularity(graph, table, 0.7, 1.3)
    assert ng.modularity(graph, table[::-1], 1.3, coupling=0.7) == pytest.approx(expected)
    problem = objective.Multislice(graph.data, 0.7, 0, ThreadPool()).make_problem(1.3)
    assert Searcher(ThreadPool(), 0).compute_value(problem, labels) == pytest.approx(expected, 1e-5)


@pytest.mark.parametrize(("ordered", "directed"), KINDS)
def test_agreement_with_leidenalg(ordered, directed):
    pytest.importorskip("leidenalg")
    table = make_random_table(1, 300).query("source != target")
    graph = ng.MultilayerGraph(table, layer="layer", ordered=ordered, directed=directed, nodes=24)
    labels, expected, _ = run_leidenalg(graph, 0.8)
    assert ng.modularity(graph, labels, coupling=0.8) == pytest.approx(expected, abs=1e-9)
    assert ng.leiden(graph, coupling=0.8).modularity > expected - 0.002


@pytest.mark.parametrize("ordered", [True, False])
def test_auto_recovers_a_planted_partition(ordered):
    graph, truth = generate_layers(120, 6, 4, 8, 0.45, 0.97, 0, ordered)
    result = ng.leiden(graph)
    assert ng.compare(result.labels, truth).ami > 0.88
    assert ng.compare(ng.leiden(graph, coupling=0).labels, truth).ami < 0.75
    assert ng.modularity(graph, result) == result.modularity
    assert ng.leiden(graph, resolution=1.5).resolution == 1.5


def test_auto_estimates_a_weaker_coupling_for_less_persistent_clusters():
    graphs = [generate_layers(120, 6, 4, 12, 0.2, p, 0)[0] for p in (0, 0.6, 0.98)]
    couplings = [ng.leiden(graph).coupling for graph in graphs]
    assert 4 * couplings[0] < 1.5 * couplings[1] < couplings[2]


def test_auto_finds_a_merge_in_one_layer():
    separate = [nx.planted_partition_graph(3, 20, 0.7, 0.01, seed) for seed in range(6)]
    merged = nx.random_partition_graph([40, 20], 0.7, 0.01, 0)
    result = ng.leiden(ng.MultilayerGraph([*separate[:3], merged, *separate[3:]]))
    assert result.scores["n_clusters"].tolist() == [3, 3, 3, 2, 3, 3, 3]


def test_auto_resolves_a_ring_of_cliques():
    graph = ng.MultilayerGraph([nx.ring_of_cliques(60, 5)] * 3)
    assert ng.leiden(graph, coupling=1).n_clusters < 60
    assert ng.leiden(graph).n_clusters == ng.find_communities(graph).n_clusters == 60


@pytest.mark.parametrize("ordered", [True, False])
@pytest.mark.parametrize("method", [ng.leiden, ng.find_communities])
def test_result_is_independent_of_row_order_and_weight_unit(method, ordered):
    table = make_random_table(2)
    table["target"] = table["target"] // 4 * 4 + table["source"] % 4
    changed = table.sample(frac=1, random_state=0).assign(weight=table["weight"] / 1024)
    first, second = (
        method(ng.MultilayerGraph(rows, layer="layer", ordered=ordered))
        for rows in (table, changed)
    )
    assert first.to_frame().equals(second.to_frame())
    assert first.coupling == pytest.approx(1024 * second.coupling)


@pytest.mark.threads
def test_result_is_independent_of_workers():
    graph, _ = generate_layers(300, 5, 6, 8, 0.5, 0.8, 0)
    first, second = (ng.leiden(graph, coupling=1, workers=count).labels for count in (1, 3))
    assert np.array_equal(first, second)


def test_sampled_coupling_is_sparse_and_unbiased(monkeypatch):
    data = ng.MultilayerGraph([[(0, 1)]] * 15 + [[(1, 2)]] * 3, ordered=False).data
    nodes = data.state_nodes

    def make_matrix(seed):
        sources, targets, weights = objective.list_coupling_edges(data, seed)
        matrix = np.zeros((36, 36))
        np.add.at(matrix, (sources, targets), weights)
        return matrix + matrix.T

    expected = (nodes[:, None] == nodes) - np.eye(36)
    assert np.array_equal(make_matrix(0), expected)
    monkeypatch.setattr(objective, "MIN_COUPLING_BUDGET", 0)
    assert len(objective.list_coupling_edges(data, 0)[0]) <= 4 * 36
    assert np.mean(list(map(make_matrix, range(300))), axis=0) == pytest.approx(expected, abs=0.3)


def test_sampled_coupling_finds_the_optimum_of_the_exact_one(monkeypatch):
    graph, _ = generate_layers(40, 30, 3, 6, 0.3, 0.8, 0, ordered=False)
    expected = ng.leiden(graph, coupling=0.07).modularity
    monkeypatch.setattr(objective, "MIN_COUPLING_BUDGET", 0)
    assert ng.leiden(graph, coupling=0.07).modularity > expected - 0.002


@pytest.mark.parametrize("ordered", [True, False])
def test_matching_undoes_a_permutation_of_one_layer(ordered):
    data = ng.MultilayerGraph([[(0, 1), (2, 3)]] * 3, ordered=ordered).data
    labels = np.int32([0, 0, 1, 1, 1, 1, 0, 0, 0, 0, 1, 1])
    matched = search.match_layers(LayerStatistics(data, labels, ThreadPool()))
    assert ng.compare(matched, [0, 0, 1, 1] * 3).ari == 1


def test_start_from_singletons_finds_short_lived_clusters(monkeypatch):
    graph, _ = generate_layers(200, 10, 8, 10, 0.3, 0.5, 0)
    monkeypatch.setattr(search, "_MAX_SMALL_WORK", 0)
    actual = ng.leiden(graph, coupling=1).modularity
    monkeypatch.setattr(search, "_MAX_START_LOSS", 1)
    assert actual > ng.leiden(graph, coupling=1).modularity + 0.002


def test_initial_time_limit_and_edge_options():
    graph = make_random_graph(3, True, True)
    best = max((ng.leiden(graph, coupling=1, seed=s) for s in range(4)), key=lambda x: x.modularity)
    assert ng.leiden(graph, coupling=1, initial=best, seed=9).modularity >= best.modularity
    assert ng.leiden(graph, coupling=1, time_limit=0.01).n_layers == 5
    layers = [ng.Graph(graph.get_layer(key), False, None) for key in graph.layers]
    expected = ng.leiden(ng.MultilayerGraph(layers)).labels
    assert np.array_equal(ng.leiden(graph, weight=None, directed=False).labels, expected)


@pytest.mark.parametrize("method", [ng.leiden, ng.find_communities, ng.track])
@pytest.mark.parametrize(
    "layers", [[[(0, 1)]], [[(0, 1)], [(2, 3)]], [[(0, 1), (2, 2)], nx.Graph(), [(0, 1)]]]
)
def test_minimal_graphs(method, layers):
    result = method(ng.MultilayerGraph(layers))
    assert result.labels[0] == result.labels[1]
    assert len(result.scores) == len(layers)


@pytest.mark.parametrize(
    "options", [{"n_clusters": 2}, {"objective": "cpm"}, {"coupling": -1}, {"coupling": "high"}]
)
def test_invalid_options(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        ng.leiden(ng.MultilayerGraph([[(0, 1)]]), **options)


def test_coupling_requires_layers():
    with pytest.raises(ValueError, match="requires a MultilayerGraph"):
        ng.leiden([(0, 1)], coupling=1)
    with pytest.raises(ValueError, match="requires a MultilayerGraph"):
        ng.modularity([(0, 1)], [0, 0], coupling=1)


def test_inference_reports_significance_and_confidence():
    graph, truth = generate_layers(100, 6, 4, 10, 0.3, 0.95, 0)
    result = ng.find_communities(graph)
    assert result.is_significant
    assert (result.cluster_p_values < 0.05).tolist() == [True] * 4
    assert result.confidence.mean() == pytest.approx(
        ng.compare(result.labels, truth).accuracy, 0.03
    )


def test_held_out_pairs_detect_structure_that_no_layer_shows():
    assert ng.find_communities(generate_layers(150, 10, 5, 10, 0.7, 0.85, 1)[0]).is_significant


@pytest.mark.parametrize("seeds", [range(6), [0] * 6])
def test_random_layers_are_not_significant_even_if_they_repeat(seeds):
    graph = ng.MultilayerGraph([nx.gnm_random_graph(80, 320, seed) for seed in seeds])
    result = ng.find_communities(graph)
    assert (result.is_significant, result.n_clusters) == (False, 1)


def test_sweep_draws_from_the_conditional_distribution():
    data = ng.MultilayerGraph([[(0, 1), (0, 2), (0, 3)], [(0, 1)]]).data
    coupled = objective.build_coupled_graph(data, 1.0, 0, ThreadPool()).data.csr
    strengths, draws = np.array([3.0, 1, 1, 1, 1, 1]), []
    for seed in range(1500):
        labels = np.int32([0, 0, 1, 1, 0, 0])
        sample_states(coupled, data.layer_starts, strengths, labels, 1.5, 2, 1, seed, ThreadPool())
        draws.append(labels[0])
    log_odds = (2 * 1.5 - 3 * 2 / 6) - (1.5 + 2 - 3 * 1 / 6)
    assert np.mean(draws) == pytest.approx(1 / (1 + np.exp(-log_odds)), abs=0.04)
