"""The calls that docs/switching.md lists as equivalent give the same results."""

from collections import Counter

import networkx as nx
import pytest

import nedgraph as ng

KARATE = nx.karate_club_graph()
HALVES = [0] * 17 + [1] * 17


@pytest.fixture
def zachary():
    return pytest.importorskip("igraph").Graph.Famous("Zachary")


def test_scores_match_networkx():
    communities = ng.leiden(KARATE).communities
    assert ng.modularity(KARATE, communities) == pytest.approx(
        nx.community.modularity(KARATE, communities)
    )

    unweighted = ng.score(KARATE, communities, weight=None)
    assert (unweighted.coverage, unweighted.performance) == pytest.approx(
        nx.community.partition_quality(KARATE, communities)
    )

    first = ng.score(KARATE, communities).clusters.iloc[0]
    equivalents = {
        "conductance": nx.conductance,
        "cut": nx.cut_size,
        "volume": nx.volume,
        "normalized_cut": nx.normalized_cut_size,
    }
    for column, function in equivalents.items():
        assert first[column] == pytest.approx(function(KARATE, communities[0], weight="weight"))


def test_digraph_closeness_matches_undirected_networkx_closeness():
    digraph = nx.gnm_random_graph(30, 70, seed=0, directed=True)
    expected = nx.closeness_centrality(digraph.to_undirected())
    assert ng.importance(digraph)["closeness"].to_dict() == pytest.approx(expected)


def test_modularity_and_agreement_match_igraph(zachary):
    igraph = pytest.importorskip("igraph")
    reference, actual = zachary.community_leiden("modularity"), ng.leiden(zachary)
    assert ng.modularity(zachary, reference) == pytest.approx(reference.modularity)
    assert actual.modularity == pytest.approx(zachary.modularity(actual.labels))

    agreement = ng.compare(actual, HALVES)
    for name, method in {"nmi": "nmi", "vi": "vi", "ari": "adjusted_rand"}.items():
        expected = igraph.compare_communities(actual.labels, HALVES, method)
        assert getattr(agreement, name) == pytest.approx(expected)


def test_fixed_vertices_match_leidenalg(zachary):
    la = pytest.importorskip("leidenalg")
    mask = [vertex in (0, 33) for vertex in range(34)]
    reference = la.ModularityVertexPartition(zachary, initial_membership=HALVES)
    la.Optimiser().optimise_partition(reference, is_membership_fixed=mask)
    actual = ng.leiden(zachary, initial=HALVES, fixed=mask)
    assert (
        [reference.membership[0], reference.membership[33]]
        == actual.labels[[0, 33]].tolist()
        == [0, 1]
    )


def test_signed_modularity_matches_leidenalg_layers(zachary):
    la = pytest.importorskip("leidenalg")
    zachary.es["weight"] = [1 if HALVES[u] == HALVES[v] else -1 for u, v in zachary.get_edgelist()]
    actual = ng.leiden(ng.Graph(zachary, signed=True))
    positive, negative = (
        la.RBConfigurationVertexPartition(
            zachary.subgraph_edges(zachary.es.select(weight=sign), delete_vertices=False),
            actual.labels,
        )
        for sign in (1, -1)
    )
    assert actual.modularity == pytest.approx(
        (positive.quality() - negative.quality()) / (2 * zachary.ecount())
    )


def test_codelength_matches_infomap():
    reference = pytest.importorskip("infomap").run(KARATE, two_level=True)
    scores = ng.score(KARATE, reference.modules(), extra="codelength")
    assert scores.codelength == pytest.approx(reference.codelength)
    assert ng.infomap(KARATE).codelength < 1.001 * reference.codelength


def test_hierarchy_enforces_max_size_on_a_star_unlike_graspologic():
    graspologic = pytest.importorskip("graspologic_native")
    star = [("hub", f"spoke{i}", 1.0) for i in range(20)]
    entries = graspologic.hierarchical_leiden(star, max_cluster_size=11, seed=0)
    assert max(Counter(e.cluster for e in entries if e.is_final_cluster).values()) == 21
    assert ng.hierarchy(star, max_size=10).leaves.sizes.max() == 10
