import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist
from support import (
    HALVES,
    make_bridge_graph,
    make_karate_graph,
    make_planted_graph,
    make_random_graph,
    make_three_cliques,
)

import nedgraph as ng
from nedcore.trees.dendrogram import merge_edges

SCORES = ["nedindex", "modularity", "conductance", "coverage"]


def make_random_tree(n, rng, chain=False):
    roots, merges = rng.permutation(n).tolist(), []
    for cluster in range(n, 2 * n - 1):
        first = roots.pop(-1 if chain else rng.integers(len(roots)))
        merges.append([first, roots.pop(-1 if chain else rng.integers(len(roots))), 0, 0])
        roots.append(cluster)
    return np.array(merges, float).reshape(-1, 4)


def compute_reference_cut(tree, count):
    labels = np.arange(len(tree) + 1)
    for merge, pair in enumerate(tree[: len(labels) - count, :2]):
        labels[np.isin(labels, pair)] = len(labels) + merge
    return labels


def recompute_scores(graph, partition, truth=None):
    scores = [getattr(ng.score(graph, partition), name) for name in SCORES]
    return scores if truth is None else [*scores, ng.compare(partition, truth, partial=True).nmi]


def assert_rows_match_recomputation(graph, table, truth=None):
    rows = [recompute_scores(graph, ng.clustering_at(table, row), truth) for row in table.index]
    np.testing.assert_allclose(table.drop(columns="n_clusters", errors="ignore"), rows, atol=1e-12)


def test_algorithm_1_on_karate():
    table = ng.sweep(make_karate_graph(), "single")
    assert table.index.tolist() == list(range(1, 35))
    assert (table.index.name, table.columns.tolist()) == ("n_clusters", SCORES)
    cuts = table.loc[[1, 2, 4, 5, 6, 9, 14]].round(4)
    assert cuts["nedindex"].tolist() == [0.3569, 0.2483, 0.0955, 0.0636, 0.0398, 0.0194, 0.0138]
    assert cuts["modularity"].tolist() == [0, -0.021, -0.0987, -0.1183, -0.14, -0.1417, -0.0569]


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.integers(0, 999), st.integers(1, 300), st.integers(0, 600), *[st.booleans()] * 5)
def test_cut_scores_match_scoring_each_partition(
    seed, n, m, directed, weighted, loops, chain, partial
):
    rng = np.random.default_rng(seed)
    graph = ng.Graph(make_random_graph(seed, n, m, directed, weighted, loops))
    tree = make_random_tree(n, rng, chain)
    truth = np.append(0, rng.integers(-partial, 1 + seed % 5, n - 1))
    table = ng.sweep(graph, tree, truth=truth, partial=partial)
    for count in {1, n, min(n, 2), *rng.integers(1, n + 1, 4).tolist()}:
        labels = compute_reference_cut(tree, count)
        np.testing.assert_allclose(
            table.loc[count], recompute_scores(graph, labels, truth), atol=1e-12
        )
        assert ng.compare(ng.clustering_at(table, count), labels).ari == 1


def test_scipy_tree_with_selected_counts():
    graph = ng.Graph(make_three_cliques())
    tree = hierarchy.linkage(pdist(graph.to_scipy().toarray()), "ward")
    table = ng.sweep(graph, tree, [3, 12, 3])
    assert table["nedindex"].to_dict() == pytest.approx({3: 11 / 14, 12: 0})
    assert table.attrs["baseline"]["nedindex"] == pytest.approx(5 / 8)
    assert ng.sweep(graph, tree, 3).index.tolist() == [3]


def test_conductance_is_accurate_over_a_wide_weight_range():
    rng = np.random.default_rng(0)
    endpoints = rng.integers(40, size=(2, 90))
    graph = ng.Graph.from_edges(*endpoints, 10.0 ** rng.uniform(-60, 60, 90))
    assert_rows_match_recomputation(
        graph, ng.sweep(graph, make_random_tree(graph.n_nodes, rng, chain=True))
    )


def test_rounding_error_does_not_accumulate_along_a_chain():
    n = 60_000
    graph, truth = make_planted_graph(n, 2 * n, 10, weighted=True), np.arange(n) % 10
    tree = np.column_stack([np.append(0, np.arange(n, 2 * n - 2)), np.arange(1, n)])
    table = ng.sweep(graph, tree, [1, 2, n // 2, n - 1, n], truth)
    assert_rows_match_recomputation(graph, table, truth)


@pytest.mark.parametrize(
    ("merges", "message"),
    [
        ([[0, 1]], r"has the shape \(2, 4\)"),
        ([[0, 1], [0, 2]], "row 1 .* cluster 0 a second time"),
        ([[1, 1], [3, 2]], "row 0 .* cluster 1 a second time"),
        ([[0, 3], [1, 2]], "row 0 .* cluster 3 before it exists"),
        ([[0, 1], [2, 2**32 + 3]], "row 1 .* not a cluster id"),
        ([[0, -1], [2, 3]], "row 0 .* not a cluster id"),
        ([[0, 1.5], [2, 3]], "row 0 .* not a cluster id"),
        ([[0, 1], [np.nan, 3]], "row 1 .* not a cluster id"),
    ],
)
def test_invalid_linkage_matrices_raise(merges, message):
    with pytest.raises(ValueError, match=message):
        ng.sweep(nx.path_graph(3), np.pad(merges, [(0, 0), (0, 2)]))


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"method": "ward"}, ValueError, "linkage matrix"),
        ({"method": None}, TypeError, "linkage matrix"),
        ({"n_clusters": [2, 7]}, ValueError, "from 1 to 6"),
        ({"n_clusters": [2.5]}, TypeError, "an integer"),
        ({"method": "dfc", "resolutions": [1]}, ValueError, "leiden"),
        ({"method": "single", "n_runs": 3}, ValueError, "n_runs"),
        ({"method": "leiden", "resolutions": [-1]}, ValueError, "resolution"),
        ({"truht": HALVES}, TypeError, "truht"),
        ({"truth": {0: "a"}}, ValueError, "partial=True"),
        ({"truth": [{0, 1, 2}, {2, 3, 4, 5}]}, ValueError, "vertex 2"),
        ({"truth": [None] * 6, "partial": True}, ValueError, "vertex"),
        ({"method": "dfc", "executor": 4}, TypeError, "Executor"),
    ],
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        ng.sweep(make_bridge_graph(), **arguments)


@pytest.mark.parametrize("method", ["kmeans", "dfc", "leiden"])
def test_methods_over_counts(method):
    graph = make_three_cliques()
    truth = {vertex: (vertex - 1) // 4 for vertex in graph}
    table = ng.sweep(graph, method, truth=truth)
    assert [ng.clustering_at(table, k).n_clusters for k in table.index] == list(range(1, 13))
    assert table.loc[3, "nmi"] == 1
    assert table.loc[1].to_dict() == pytest.approx(table.attrs["baseline"], nan_ok=True)
    assert_rows_match_recomputation(graph, table, truth)


def test_leiden_over_resolutions():
    graph = make_karate_graph()
    table = ng.sweep(graph, resolutions=[2, 0.1, 1], seed=3)
    assert (table.index.name, table.index.tolist()) == ("resolution", [0.1, 1, 2])
    assert table["n_clusters"].is_monotonic_increasing
    assert table.loc[2, "modularity"] == ng.leiden(graph, resolution=2, seed=3).modularity
    assert_rows_match_recomputation(graph, table)


def test_default_method_is_leiden_and_counts_respect_min_size():
    table = ng.sweep(make_karate_graph(), min_size=6)
    assert (table.attrs["method"], table.index.tolist()) == ("leiden", [1, 2, 3, 4, 5])
    assert table["modularity"].max() > 0.37


def test_infomap_adds_its_code_length():
    graph = make_three_cliques()
    table = ng.sweep(graph, "infomap", [1, 3, 5])
    lengths = [
        ng.score(graph, p, extra="codelength").codelength for _, p in ng.sweep_labels(table).items()
    ]
    assert table["codelength"].tolist() == pytest.approx(lengths)
    assert table["codelength"].idxmin() == 3
    assert table.attrs["baseline"]["codelength"] == pytest.approx(lengths[0])


def test_auto_resolution_can_be_a_row():
    graph = nx.ring_of_cliques(40, 5)
    resolution_value = ng.leiden(graph, resolution="auto").resolution
    table = ng.sweep(graph, resolutions=[0.01, "auto"])
    assert table.index.tolist() == [0.01, resolution_value]
    assert table.loc[resolution_value, "n_clusters"] == 40
    assert ng.sweep(graph, resolutions="auto").index.tolist() == [resolution_value]


def test_agreement_between_seeds_and_the_table_of_labels():
    graph = nx.relabel_nodes(nx.ring_of_cliques(12, 5), str)
    table = ng.sweep(graph, resolutions=[0.2, 2], n_runs=5)
    assert table.loc[0.2, "agreement"] < 0.9 < table.loc[2, "agreement"] == 1
    assert table.drop(columns="agreement").equals(ng.sweep(graph, resolutions=[0.2, 2]))
    labels = ng.sweep_labels(table)
    assert labels.columns.equals(table.index)
    assert ng.score_many(graph, labels)["modularity"].tolist() == table["modularity"].tolist()
    assert ng.sweep_labels(ng.sweep(graph, "single").loc[[3, 7]]).nunique().tolist() == [3, 7]


@pytest.mark.parametrize("kind", ["signed", "bipartite"])
def test_row_based_methods_reject_signed_and_bipartite_graphs(kind):
    graph = ng.Graph.from_edges([0, 1], [2, 3], [1, -1 if kind == "signed" else 1], **{kind: True})
    for method in ("single", "kmeans", make_random_tree(4, np.random.default_rng(0))):
        with pytest.raises(ValueError, match=kind):
            ng.sweep(graph, method)
    with pytest.raises(ValueError, match=kind):
        ng.linkage(graph)
    assert_rows_match_recomputation(graph, ng.sweep(graph, resolutions=[0.5, 1]))


def test_tree_above_the_leaf_limit_raises():
    with pytest.raises(ValueError, match="the limit is 1,073,741,824"):
        merge_edges(2**30 + 1, *np.zeros((2, 0), np.int32))


@pytest.mark.filterwarnings("error")
def test_kmeans_reaches_each_count_with_duplicate_rows():
    table = ng.sweep(nx.star_graph(5), "kmeans")
    assert [ng.clustering_at(table, k).n_clusters for k in table.index] == [1, 2, 3, 4, 5, 6]


def test_kmeans_above_the_cell_limit_raises():
    with pytest.raises(ValueError, match="leiden"):
        ng.sweep(make_planted_graph(20_000, 100, 2), "kmeans", [2, 10_000])


def test_table_is_a_dataframe_that_supports_pickle_and_parquet(tmp_path):
    table = ng.sweep(make_karate_graph())
    assert type(table) is pd.DataFrame
    copy = pickle.loads(pickle.dumps(table.sort_values("modularity").head(30)))
    assert ng.clustering_at(copy, 5).communities == ng.clustering_at(table, 5).communities
    table.to_parquet(tmp_path / "sweep.parquet")
    stored = pd.read_parquet(tmp_path / "sweep.parquet")
    assert stored.attrs["baseline"]["nedindex"] == table.attrs["baseline"]["nedindex"]
    for without_source in (stored, pd.concat([table, ng.sweep(make_karate_graph())])):
        with pytest.raises(ValueError, match="no sweep source"):
            ng.clustering_at(without_source, 2)


def test_table_does_not_alias_its_inputs():
    matrix = ng.Graph(make_karate_graph()).to_scipy()
    tree = ng.linkage(matrix)[:, :2].astype(np.int32)
    table = ng.sweep(matrix, tree)
    matrix.indices[:], tree[:] = 2**30, 2**30
    assert ng.clustering_at(table, 4).nedindex == pytest.approx(table.loc[4, "nedindex"])


@pytest.mark.parametrize("method", ["single", "kmeans", "leiden"])
@pytest.mark.parametrize("n", [0, 1, 3])
def test_graphs_without_edges(method, n):
    table = ng.sweep(np.zeros((n, n)), method)
    assert table.shape == (n, 4)
    assert table.isna().all(axis=None)


def test_time_limit_stores_the_clusterings():
    graph = nx.gnm_random_graph(400, 2000, seed=0)
    table = ng.sweep(graph, resolutions=[1, 2], time_limit=0.02)
    for version in (table, pickle.loads(pickle.dumps(table))):
        actual = [ng.clustering_at(version, row).modularity for row in version.index]
        assert actual == table["modularity"].tolist()
