import pickle

import igraph as ig
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from sklearn import metrics
from support import HALVES, make_bridge_graph

import nedgraph as ng
from nedcore.runtime.pool import ThreadPool
from nedcore.scores.contingency import cross_tabulate
from nedcore.scores.matching import find_max_matching
from nedgraph.detect.result import Clustering
from nedgraph.partition import FROM_TEXT

FIRST, SECOND = [0, 0, 0, 1, 1, 2], [0, 0, 1, 1, 1, 1]
NAMES = list("fedcba")


def compute_reference_accuracy(p, q):
    table = metrics.cluster.contingency_matrix(p, q)
    return table[linear_sum_assignment(table, maximize=True)].sum() / len(p)


def assert_matches_libraries(p, q):
    agreement = ng.compare(p, q)
    assert agreement.nmi == pytest.approx(metrics.normalized_mutual_info_score(p, q), abs=1e-12)
    assert agreement.ari == pytest.approx(metrics.adjusted_rand_score(p, q), abs=1e-12)
    if len(set(p)) < len(p):  # For singletons AMI is 0/0, and scikit-learn returns noise.
        assert agreement.ami == pytest.approx(metrics.adjusted_mutual_info_score(p, q), abs=1e-9)
    assert agreement.accuracy == pytest.approx(compute_reference_accuracy(p, q))
    p, q = (np.unique(labels, return_inverse=True)[1].tolist() for labels in (p, q))
    assert agreement.vi == pytest.approx(ig.compare_communities(p, q, "vi"), abs=1e-12)
    assert agreement.split_join == ig.compare_communities(p, q, "split-join")


def make_clustering(labels, nodes=None):
    graph = ng.Graph(np.zeros((len(labels), len(labels))))
    if nodes is not None:
        graph = ng.Graph.from_edges(nodes[:1], nodes[1:2], nodes=nodes)
    return Clustering(graph, np.array(labels, np.int32), ThreadPool())


def to_sets(labels, names):
    return [{n for n, c in zip(names, labels, strict=True) if c == k} for k in set(labels)]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 7)), min_size=1, max_size=40))
def test_small_partitions_match_sklearn_and_igraph(pairs):
    p, q = map(list, zip(*pairs, strict=True))
    assert_matches_libraries(p, q)
    assert ng.compare(p, q).to_dict() == pytest.approx(ng.compare(q, p).to_dict())


@pytest.mark.filterwarnings("ignore:The number of unique classes")
@pytest.mark.parametrize(("k", "other"), [(2, 2), (12, 30), (300, 3), (200, 200), (900, 700)])
@pytest.mark.parametrize("noise", [0.2, 1])
def test_dense_and_sparse_tables_match_sklearn_and_igraph(k, other, noise):
    rng = np.random.default_rng(k)
    p = (rng.random(1500) ** 2 * k).astype(int)
    assert_matches_libraries(
        p, np.where(rng.random(1500) < noise, rng.integers(other, size=1500), p)
    )


def test_ami_truncation_is_negligible_for_large_clusters():
    rng = np.random.default_rng(0)
    p = rng.choice(3, 40_000, p=[0.9, 0.09, 0.01])
    assert_matches_libraries(p, np.where(rng.random(len(p)) < 0.3, rng.permutation(p), p))


def test_matching_has_maximum_weight():
    rng = np.random.default_rng(0)
    for _ in range(300):
        shape = rng.integers(2, 25, 2)
        table = rng.integers(1, rng.choice([2, 4, 30]), shape) * (rng.random(shape) < rng.random())
        table[0, 0] += 1
        p, q = (index.repeat(table[table > 0]) for index in table.nonzero())
        agreement = ng.compare(p, q)
        assert agreement.accuracy == pytest.approx(compute_reference_accuracy(p, q))
    matched = agreement.contingency.query("matched")
    assert matched["first"].is_unique and matched["second"].is_unique


@pytest.mark.parametrize("labels", [[], [3], [0] * 5, [0, 1, 2, 3], [0, 0, 1]])
def test_equal_partitions_agree_exactly(labels):
    agreement = ng.compare(labels, [f"c{9 - label}" for label in labels])
    assert agreement.to_dict() == {
        "nmi": 1,
        "ami": 1,
        "ari": 1,
        "vi": 0,
        "split_join": 0,
        "accuracy": 1,
    }
    assert agreement.onmi == agreement.onmi_lfk == 1


@pytest.mark.parametrize("other", [[0, 0, 1, 1, 2], [0, 1, 2, 3, 4]])
def test_single_cluster_scores_zero(other):
    agreement = ng.compare([0] * 5, other)
    assert (agreement.nmi, agreement.ami, agreement.ari, agreement.onmi) == (0, 0, 0, 0)


def test_half_as_many_clusters_as_vertices():
    n = 200_000
    agreement = ng.compare(np.arange(n) // 2, (np.arange(n) + 1) % n // 2)
    assert (agreement.accuracy, agreement.split_join, agreement.vi) == (
        0.5,
        n,
        pytest.approx(2 * np.log(2)),
    )
    assert agreement.ari == pytest.approx(-1 / (n - 2)) and agreement.ami == pytest.approx(
        -1 / (n - 2)
    )
    assert agreement.onmi == 0


def test_accuracy_of_one_large_cluster_among_singletons():
    n = 400_000
    vertices = np.arange(n)
    large, pairs = np.where(vertices % 2, vertices, 0), vertices // 2
    assert ng.compare(large, pairs).accuracy == ng.compare(pairs, large).accuracy == 0.5


@pytest.mark.parametrize("size", [2, 3, 10])
def test_shuffled_equal_clusters_match_all_clusters(size):
    labels = np.arange(120_000) // size  # A regular bipartite graph has a perfect matching.
    agreement = ng.compare(labels, np.random.default_rng(size).permutation(labels))
    assert (
        agreement.accuracy == pytest.approx(1 / size, abs=1e-3) and agreement.accuracy >= 1 / size
    )


def test_contingency_uses_the_callers_labels():
    table = ng.compare(list("aaabbc"), [9, 9, 7, 7, 7, 7]).contingency
    assert table.to_numpy().tolist() == [
        ["a", 7, 1, False],
        ["a", 9, 2, True],
        ["b", 7, 2, True],
        ["c", 7, 1, False],
    ]
    assert list(table.columns) == ["first", "second", "size", "matched"]


CONTAINERS = {
    "dict": lambda labels, names: dict(sorted(zip(names, labels, strict=True))),
    "series": lambda labels, names: pd.Series(labels, names).iloc[[3, 0, 5, 1, 4, 2]],
    "frame": lambda labels, names: pd.DataFrame({"node": names, "cluster": labels}),
    "sets": to_sets,
    "generator": lambda labels, names: iter(to_sets(labels, names)),
    "clustering": make_clustering,
}


@pytest.mark.parametrize("names", [NAMES, [50, 7, 2**40, 3, 1, 0]])
@pytest.mark.parametrize("one", CONTAINERS)
@pytest.mark.parametrize("other", CONTAINERS)
def test_vertices_are_matched_by_name(one, other, names):
    agreement = ng.compare(
        CONTAINERS[one](FIRST, names), CONTAINERS[other](SECOND[::-1], names[::-1])
    )
    assert agreement.to_dict() == pytest.approx(ng.compare(FIRST, SECOND).to_dict())


def test_plain_labels_follow_a_clustering_or_nodes():
    expected = pytest.approx(ng.compare(FIRST, SECOND).to_dict())
    named = CONTAINERS["series"](SECOND, NAMES)
    assert ng.compare(FIRST, make_clustering(SECOND, NAMES)).to_dict() == expected
    assert ng.compare(FIRST, named, nodes=NAMES).to_dict() == expected
    assert ng.compare(FIRST, named, nodes=make_clustering(FIRST, NAMES)).to_dict() == expected
    assert ng.compare(FIRST, to_sets(SECOND, range(6))).to_dict() == expected
    assert ng.compare(pd.Series(FIRST, NAMES), make_clustering(SECOND)).to_dict() == expected
    assert ng.compare([0, 0, 0, 1, 1, 1], HALVES, nodes=make_bridge_graph()).ari == 1


@pytest.mark.parametrize("partial", [False, True])
@pytest.mark.parametrize("names", [NAMES, range(1, 7)])
def test_unnamed_labels_with_named_vertices_require_nodes(names, partial):
    with pytest.raises(ValueError, match="the graph as nodes="):
        ng.compare(FIRST, pd.Series(SECOND, names), partial=partial)


def test_tuple_count_distinguishes_clusters_from_labels():
    assert ng.compare([(0, 1, 2), (3, 4, 5)], [0, 0, 0, 1, 1, 1]).ari == 1
    assert ng.compare([0, 0, 1], [("a", 1), ("a", 1), ("b", 1)]).ari == 1
    with pytest.raises(ValueError, match="tuples may be"):
        ng.compare([(0, 1), (2, 3)], [(0, 2), (1, 3)])
    assert ng.compare([(0, 1), (2, 3)], [(0, 2), (1, 3)], nodes=range(4)).nmi == 0


def test_only_names_from_a_file_match_across_types():
    text, numbers = pd.Series(FIRST, list("012345")), pd.Series(FIRST)
    with pytest.raises(ValueError, match="the first has '0', the second 0"):
        ng.compare(text, numbers, partial=True)
    text.attrs[FROM_TEXT] = True
    assert ng.compare(text, numbers).ari == ng.compare(numbers, text).ari == 1


@pytest.mark.parametrize(
    "truth",
    [
        {0: "x", 1: "x", 2: "y", 3: "y"},
        [0, 0, 1, 1, -1, -1],
        ["x", "x", "y", "y", None, np.nan],
        [{0, 1}, {2, 3}],
    ],
)
def test_incomplete_truth_requires_partial_or_unassigned(truth):
    with pytest.raises(ValueError, match=r"vertex 4 .* second .*partial=True.*singletons"):
        ng.compare(FIRST, truth)
    agreement = ng.compare(FIRST, truth, partial=True)
    assert (
        agreement.n_nodes == 4
        and agreement.to_dict() == ng.compare(FIRST[:4], [0, 0, 1, 1]).to_dict()
    )
    completed = ng.compare(truth, FIRST, unassigned="singletons")
    assert completed.to_dict() == pytest.approx(ng.compare([0, 0, 1, 1, 2, 3], FIRST).to_dict())


def test_inputs_may_have_different_vertex_sets():
    result, truth = make_clustering(FIRST, NAMES), {"f": 1, "e": 1, "c": 2, "z": 2}
    for options in ({}, {"nodes": NAMES}):
        for pair in ((result, truth), (truth, result)):
            with pytest.raises(ValueError, match="partial=True"):
                ng.compare(*pair, **options)
            agreement = ng.compare(*pair, partial=True, **options)
            assert (agreement.n_nodes, agreement.ari) == (3, 1)
    assert ng.compare(result, truth, unassigned="singletons").n_nodes == 7


def test_bad_arguments_name_the_cause():
    with pytest.raises(ValueError, match="6 and 2 labels"):
        ng.compare(FIRST, [0, 1])
    with pytest.raises(ValueError, match="2 labels for 6 vertices"):
        ng.compare([0, 1], make_clustering(FIRST))
    with pytest.raises(ValueError, match="unassigned must be"):
        ng.compare(FIRST, SECOND, unassigned="drop")
    with pytest.raises(TypeError, match="names in order"):
        ng.compare(FIRST, SECOND, nodes=set(NAMES))
    with pytest.raises(ValueError, match="no vertex has a cluster in both"):
        ng.compare([0, -1], [-1, 0], partial=True)


def test_agreement_does_not_alias_its_input():
    labels = np.array(FIRST, np.int32)
    agreement = ng.compare(labels, SECOND)
    labels[:] = 99
    assert pickle.loads(pickle.dumps(agreement)).to_dict() == ng.compare(FIRST, SECOND).to_dict()
    assert repr(ng.compare(FIRST, FIRST)) == "<Agreement on 6 vertices: nmi 1.0000, ari 1.0000>"


def test_kernels_reject_indices_out_of_range():
    labels = np.array([0, 2], np.int32)
    with pytest.raises(ValueError, match="out of range"):
        cross_tabulate(labels, 3, labels, 2, ThreadPool())
    with pytest.raises(ValueError, match="CSR"):
        find_max_matching(np.array([0, 2]), labels, labels, 2, ThreadPool())


def test_attribute_names_are_accepted_as_partitions():
    source = nx.karate_club_graph()
    clubs, result = nx.get_node_attributes(source, "club"), ng.leiden(source)
    expected = ng.compare(result, clubs).nmi
    for graph in (source, ng.Graph(source)):
        assert ng.compare(result, "club", nodes=graph).nmi == pytest.approx(expected)
        assert ng.modularity(graph, "club") == ng.modularity(graph, clubs)
        assert ng.score_cover(graph, "club").equals(ng.score(graph, "club").clusters)
        assert ng.score_many(graph, ["club"], truth="club").loc["club", "ari"] == 1
        table = ng.sweep(graph, n_clusters=1, truth="club")
        assert table["nmi"].tolist() == [0]
    with pytest.raises(ValueError, match="no attribute 'team'"):
        ng.compare(result, "team", nodes=source)


def test_ambiguous_series_index_raises():
    graph = ng.Graph.from_edges([0, 2], [1, 3], nodes=[2, 0, 3, 1])
    result = ng.leiden(graph)
    for call in (lambda p: ng.compare(result, p), lambda p: ng.score_cover(graph, p)):
        with pytest.raises(ValueError, match="ambiguous"):
            call(pd.Series(result.labels))


def test_cover_objects_are_accepted():
    graph = nx.ring_of_cliques(20, 6)
    graph.add_edges_from((0, v) for v in range(12, 17))
    cover = ng.overlap(graph, np.arange(120) // 6)
    assert cover.overlapping == [0]
    assert ng.compare(cover, cover.communities).onmi == 1
    assert ng.score_cover(graph, cover).equals(ng.score_cover(graph, cover.communities))
