import networkx as nx
import numpy as np
import pytest
from reporting.embedded import get_visible_text, read_embedded
from support import make_karate_graph, make_planted_graph

import nedgraph as ng
from nedgraph.graph.origin import NULL_MODEL_DESCRIPTIONS
from nedgraph.reporting.verdict import count_rewirings


def get_headline(*arguments, **options):
    return ng.report(*arguments, **options).chance.partition(".")[0]


def get_p_values(page):
    return {row["key"]: row["p_value"] for row in read_embedded(page, "data")["clusters"]}


def test_default_partition_and_p_values_are_those_of_find_communities():
    page, expected = ng.report(make_karate_graph()), ng.find_communities(make_karate_graph())
    assert page.chance.startswith("The clusters beat chance. ")
    assert get_p_values(page) == pytest.approx(dict(enumerate(expected.cluster_p_values)), rel=1e-3)
    assert "In 19 such graphs" in ng.report(make_karate_graph(), n_rewirings=19).chance


def test_input_partition_has_the_p_values_of_significance():
    graph = make_karate_graph()
    labels = 9 - ng.leiden(graph).labels
    page, expected = ng.report(graph, labels), ng.significance(graph, labels, n_rewirings=99)
    assert "In 99 such graphs" in page.chance
    assert f"{expected.null_mean:.3f} on average" in page.chance
    assert f"p = {expected.p_value:.2g}." in page.chance
    expected_p_values = zip(expected.clustering.clusters, expected.cluster_p_values, strict=True)
    assert get_p_values(page) == pytest.approx(dict(expected_p_values), rel=1e-3)


@pytest.mark.parametrize(("method", "n_rewirings"), [(None, None), (ng.leiden, 19), (ng.leiden, 0)])
def test_only_the_clique_in_a_random_graph_is_significant(method, n_rewirings):
    graph = nx.gnm_random_graph(2000, 8000, seed=0)
    graph.add_edges_from(nx.complete_graph(25).edges)
    page = ng.report(graph, method and method(graph), n_rewirings=n_rewirings)
    significant = [key for key, p_value in get_p_values(page).items() if p_value <= 0.05]
    assert significant == list(set(read_embedded(page, "vertices")["cluster"][:25]))
    assert page.chance.startswith(f"1 of the {len(get_p_values(page))} clusters beats chance. ")


def test_random_graph_has_no_structure():
    graph = nx.gnm_random_graph(300, 900, seed=1)
    assert get_headline(graph) == "No significant community structure"
    best = max((ng.leiden(graph, seed=seed) for seed in range(20)), key=lambda c: c.modularity)
    assert get_headline(graph, best, n_rewirings=19) == "The clusters do not beat chance"


def test_p_values_inferred_on_another_graph_are_not_reused():
    inferred = ng.find_communities(make_planted_graph(200, 2000, 4))
    assert inferred.is_significant
    headline = get_headline(make_planted_graph(200, 2000, 1, seed=1), inferred, n_rewirings=19)
    assert headline == "The clusters do not beat chance"


def test_signed_and_bipartite_graphs_use_their_null_models():
    labels = np.arange(20) // 10
    signed = ng.Graph(4.0 * np.equal.outer(labels, labels) - 2 - 2 * np.eye(20), signed=True)
    assert get_headline(signed, labels, n_rewirings=19) == "The clusters beat chance"
    bipartite = ng.Graph(np.kron(np.eye(2), np.ones((10, 30))), bipartite=True)
    assert "These clusters have 0.500" in ng.report(bipartite, n_rewirings=19).chance


@pytest.mark.parametrize("constructor", ["from_vectors", "from_correlations"])
def test_graphs_from_data_are_tested_against_simulated_data(constructor):
    rng, labels = np.random.default_rng(0), np.arange(90) // 30
    noise = rng.normal(size=(90, 40))
    signal = noise + 2 * rng.normal(size=(3, 40))[labels]
    noise_graph, graph = (
        getattr(ng.Graph, constructor)(data if constructor == "from_vectors" else data.T)
        for data in (noise, signal)
    )
    assert get_headline(noise_graph) == "No significant community structure"
    assert get_headline(noise_graph, ng.leiden(noise_graph)) == "The clusters do not beat chance"
    for partition in (None, labels):
        text = ng.report(graph, partition).chance
        assert text.startswith("The clusters beat chance. ")
        assert NULL_MODEL_DESCRIPTIONS[graph.null_model] in text


def test_bare_correlation_matrix_has_no_verdict():
    graph = ng.Graph(abs(np.corrcoef(np.random.default_rng(0).normal(size=(40, 20)))))
    for partition in (None, ng.leiden(graph)):
        page = ng.report(graph, partition)
        assert page.chance.startswith("Not tested against chance. ")
        assert "Graph.from_correlations" in page.chance
        assert set(get_p_values(page).values()) == {None}


def test_without_rewirings_the_bound_is_significant_or_undecided():
    planted, uniform = (make_planted_graph(1000, 10_000, count) for count in (10, 1))
    assert get_headline(planted, np.arange(1000) % 10, n_rewirings=0) == "The clusters beat chance"
    assert get_headline(uniform, ng.leiden(uniform), n_rewirings=0).startswith("Undecided")


def test_rewiring_count_is_zero_or_at_least_19():
    sizes = (1000, 40_000, 90_000, 200_000)
    assert [count_rewirings(make_planted_graph(1000, m, 1), None) for m in sizes] == [99, 39, 19, 0]
    with pytest.raises(ValueError, match="must be 0 or at least 19"):
        ng.report(make_karate_graph(), n_rewirings=5)


def test_centers_have_the_highest_importance():
    graph = make_karate_graph()
    partition, importance = ng.leiden(graph), ng.importance(graph)["importance"]
    clusters = read_embedded(ng.report(graph, partition, n_rewirings=0), "data")["clusters"]
    expected = importance.groupby(partition.labels).idxmax().astype(str).tolist()
    assert [cluster["center"] for cluster in clusters] == expected


def test_broader_level_is_named():
    graph = nx.disjoint_union_all([nx.complete_graph(8)] * 32)
    rng = np.random.default_rng(0)
    for offset in range(0, 256, 64):
        graph.add_edges_from((offset + rng.integers(64, size=(120, 2))).tolist())
    text = get_visible_text(ng.report(graph))
    assert "They form 4 broader groups" in text
