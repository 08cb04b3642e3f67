"""``Graph.from_vectors`` and ``Graph.from_correlations``."""

import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

import nedgraph as ng
from nedgraph.graph import correlations, neighbors, vectors

POINTS = np.random.default_rng(0).normal(size=(60, 8))
NAMES = [f"p{index}" for index in range(60)]


def to_dense(graph):
    return graph.to_scipy().toarray()


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(neighbors, "_CHUNK_ENTRIES", 1)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("dimension_count", [3, 8])
@pytest.mark.parametrize("scale", [1, 1e300, 1e-300])
def test_weights_fall_with_the_rank_of_the_distance(metric, dimension_count, scale, small_chunks):
    points = POINTS[:, :dimension_count]
    ranks = cdist(points, points, metric).argsort().argsort()
    expected = np.where((ranks > 0) & (ranks <= 5), (11 - ranks) / 20, 0)
    actual = to_dense(ng.Graph.from_vectors(points * scale, 5, metric))
    np.testing.assert_allclose(actual, expected + expected.T)


def test_a_large_offset_does_not_change_the_neighbors():
    expected = to_dense(ng.Graph.from_vectors(POINTS))
    np.testing.assert_array_equal(to_dense(ng.Graph.from_vectors(POINTS + 1e8)), expected)


def test_min_similarity_joins_all_similar_pairs(small_chunks):
    expected = 1 - cdist(POINTS, POINTS, "cosine") - np.eye(60)
    graph = ng.Graph.from_vectors(POINTS, 2, "cosine", 0.3)
    np.testing.assert_allclose(to_dense(graph), expected * (expected >= 0.3))
    assert ng.Graph.from_vectors(np.vstack([POINTS, 3 * POINTS]), 2, "cosine", 1).n_edges == 60


@pytest.mark.parametrize("options", [{}, {"metric": "cosine", "min_similarity": 0.8}])
def test_approximate_search_has_high_recall_for_any_worker_count(options):
    pytest.importorskip("faiss")
    points = np.random.default_rng(0).normal(size=(2500, 10))
    exact = ng.Graph.from_vectors(points, **options).to_scipy()
    first, second = (
        ng.Graph.from_vectors(points, exact=False, workers=workers, **options).to_scipy()
        for workers in (1, 3)
    )
    assert (first != second).nnz == 0
    assert 0.95 <= (first * exact).nnz / exact.nnz < 1


def test_approximate_search_completes_rows_of_small_cells():
    pytest.importorskip("faiss")
    points = np.vstack([np.zeros((400, 8)), 100 + POINTS[:3]])
    graph = ng.Graph.from_vectors(points, exact=False)
    assert graph.n_loops == 0
    assert np.diff(graph.to_scipy().indptr).min() >= 15


def test_large_input_without_faiss_warns_and_is_exact(monkeypatch):
    expected = to_dense(ng.Graph.from_vectors(POINTS))
    monkeypatch.setattr(vectors, "MAX_EXACT_POINTS", 10)
    monkeypatch.setattr(vectors, "find_spec", lambda name: None)
    with pytest.warns(UserWarning, match=r"nedgraph\[vectors\]"):
        np.testing.assert_array_equal(to_dense(ng.Graph.from_vectors(POINTS)), expected)


@pytest.mark.parametrize(
    "convert",
    [
        lambda: (pd.DataFrame(POINTS, NAMES), None),
        lambda: (pd.Series(list(POINTS), NAMES), None),
        lambda: (pa.table({"id": NAMES, "embedding": POINTS.tolist()}), None),
        lambda: (pa.table([NAMES, *POINTS.T], list("iabcdefgh")), None),
        lambda: (pa.FixedSizeListArray.from_arrays(POINTS.ravel(), 8), NAMES),
        lambda: (csr_array(POINTS), pd.DataFrame({"size": 1}, NAMES)),
    ],
)
def test_containers_give_the_same_named_graph(convert):
    data, nodes = convert()
    graph = ng.Graph.from_vectors(data, nodes=nodes)
    assert graph.nodes.tolist() == NAMES
    np.testing.assert_array_equal(to_dense(graph), to_dense(ng.Graph.from_vectors(POINTS)))


def test_anndata_provides_points_names_and_attributes():
    anndata = pytest.importorskip("anndata")
    adata = anndata.AnnData(POINTS, pd.DataFrame({"size": 1}, NAMES), obsm={"X_pca": POINTS[:, :2]})
    graph = ng.Graph.from_vectors(adata)
    assert graph.node_data["size"].index.tolist() == NAMES
    np.testing.assert_array_equal(to_dense(graph), to_dense(ng.Graph.from_vectors(POINTS[:, :2])))
    assert ng.Graph.from_correlations(adata).nodes.tolist() == adata.var_names.tolist()
    adata.obsp["connectivities"] = graph.to_scipy()
    assert ng.Graph(adata).null_model == "rewiring"
    adata.uns["neighbors"] = {"connectivities_key": "connectivities", "params": {}}
    assert ng.Graph(adata).null_model == "gaussian"


@pytest.mark.parametrize("dimension_count", [2, 8])
def test_ties_between_duplicates_do_not_depend_on_the_row_order(dimension_count):
    frame = pd.DataFrame(POINTS[np.arange(60) % 3, :dimension_count], NAMES)
    graph, reversed_graph = (ng.Graph.from_vectors(rows, 5) for rows in (frame, frame[::-1]))
    assert graph.n_loops == 0
    np.testing.assert_array_equal(to_dense(graph), to_dense(reversed_graph)[::-1, ::-1])


@pytest.mark.parametrize(("count", "edge_count"), [(0, 0), (1, 0), (2, 1), (3, 2)])
def test_fewer_points_than_neighbors(count, edge_count):
    graph = ng.Graph.from_vectors(POINTS[:count])
    assert (graph.n_nodes, graph.n_edges) == (count, edge_count)
    assert not ng.find_communities(graph).is_significant


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (pd.DataFrame({"x": [1, None]}, ["a", "b"]), {}, "nan in row 'b', column 'x'"),
        (np.ma.masked_equal([[1, 2]], 2), {}, "nan in row 0, column 1"),
        (pd.DataFrame({"x": [1], "kind": ["a"]}), {}, "column 'kind'"),
        (pd.Series([[1, 2], [3]]), {}, "differ in length"),
        ("points.npy", {}, "real numbers"),
        (POINTS[0], {}, "two dimensions"),
        (np.eye(3, 2), {"metric": "cosine"}, "row 2 of vectors is zero"),
        (POINTS, {"metric": "manhattan"}, "metric must be"),
        (POINTS, {"n_neighbors": 0}, "n_neighbors must be"),
        (POINTS, {"min_similarity": 0.5}, 'requires metric="cosine"'),
        (POINTS, {"min_similarity": 80, "metric": "cosine"}, "at most 1"),
        (POINTS, {"nodes": NAMES[1:]}, "59 names for 60"),
        (pd.DataFrame(POINTS[1:], NAMES[1:]), {"nodes": pd.DataFrame(index=NAMES)}, "row 'p0'"),
    ],
)
def test_invalid_vectors_are_rejected(data, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        ng.Graph.from_vectors(data, **options)


@pytest.mark.parametrize("method", ["pearson", "spearman"])
def test_correlations_match_pandas(method, small_chunks):
    frame = pd.DataFrame(POINTS.reshape(12, 40).round(1), columns=NAMES[:40]).assign(p3=0.1)
    expected = frame.corr(method).fillna(0).to_numpy() * (1 - np.eye(40))
    graph = ng.Graph.from_correlations(frame, method)
    assert (graph.nodes.tolist(), graph.n_loops) == (NAMES[:40], 0)
    np.testing.assert_allclose(to_dense(graph), expected, atol=1e-13)
    sparse_graph = ng.Graph.from_correlations(frame, method, min_correlation=0.41)
    np.testing.assert_allclose(to_dense(sparse_graph), expected * (abs(expected) >= 0.41))


def test_many_variables_keep_only_the_strongest_correlations(monkeypatch):
    monkeypatch.setattr(correlations, "MAX_EDGE_COUNT", 200)
    strongest = np.sort(abs(np.triu(np.corrcoef(POINTS), 1)), None)[-200:]
    graph = ng.Graph.from_correlations(POINTS.T)
    np.testing.assert_allclose(np.sort(abs(graph.to_scipy().data))[::2], strongest)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (POINTS[:2], {}, "at least 3 rows"),
        (np.where(POINTS > 2, np.inf, POINTS), {}, "samples has the value inf"),
        (POINTS, {"method": "kendall"}, "method must be"),
        (POINTS, {"min_correlation": 2}, "at most 1"),
    ],
)
def test_invalid_observations_are_rejected(data, options, message):
    with pytest.raises(ValueError, match=message):
        ng.Graph.from_correlations(data, **options)


@pytest.mark.parametrize(
    ("build", "expected"),
    [(ng.Graph.from_vectors, "gaussian"), (ng.Graph.from_correlations, "permutation")],
)
def test_the_origin_survives_pickling_and_subgraph(build, expected):
    graph = build(points := POINTS.copy())
    values, points[:] = graph.data.origin.values.copy(), 0
    subgraph = pickle.loads(pickle.dumps(ng.Graph(graph).subgraph([5, 1, 2])))
    assert subgraph.null_model == expected
    np.testing.assert_array_equal(subgraph.data.origin.values, values[[1, 2, 5]])


def test_only_dense_fractional_weights_resemble_correlations():
    matrix = abs(np.corrcoef(POINTS))
    assert ng.Graph(matrix.round(2)).null_model is None
    for other in (2 * matrix, matrix * (matrix > 0.3), np.ones((5, 5))):
        assert ng.Graph(other).null_model == "rewiring"


@pytest.mark.parametrize(
    "data",
    [
        POINTS,
        POINTS[:, :2],
        POINTS.tolist(),
        pd.DataFrame(POINTS.T, columns=NAMES),
        pd.DataFrame(POINTS),
        pd.DataFrame(POINTS, NAMES).add_prefix("gene"),
        pd.DataFrame(POINTS.T, list("abcdefgh"), NAMES),
    ],
)
def test_an_array_passed_as_a_graph_names_the_constructors(data):
    with pytest.raises((TypeError, ValueError), match=r"from_vectors.*from_correlations"):
        ng.leiden(data)
