"""The scikit-learn clusterers and scorers."""

import numpy as np
import pytest
from scipy.sparse import csr_array
from support import make_karate_graph

import nedgraph as ng

pytest.importorskip("sklearn")

from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs, make_moons
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score, pairwise_distances
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsTransformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator, estimator_checks_generator

from nedgraph.sklearn import DFC, Infomap, Leiden, modularity_scorer, nedindex_scorer

X, BLOBS = make_blobs(90, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
parametrize_estimators = pytest.mark.parametrize("kind", [DFC, Leiden])


@pytest.mark.parametrize("kind", [DFC, Leiden, Infomap])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_estimator_checks_pass(kind):
    passed = {row["check_name"] for row in check_estimator(kind()) if row["status"] == "passed"}
    assert "check_clustering" in passed


@pytest.mark.parametrize(
    "options",
    [
        {"metric": "precomputed"},
        {"affinity": "precomputed"},
        {"affinity": "precomputed", "signed": True},
    ],
)
def test_tags_declare_whether_negative_input_is_accepted(options):
    checks = estimator_checks_generator(Leiden(**options))
    ((model, check),) = [pair for pair in checks if "positive_only_tag" in repr(pair[1])]
    check(model)


def test_parameters_are_forwarded_to_the_algorithms():
    matrix, limits = ng.Graph(make_karate_graph()).to_scipy(), {"max_size": 7, "n_iterations": 2}
    model = Leiden(affinity="precomputed", resolution="auto", **limits).fit(matrix)
    expected = ng.leiden(matrix, resolution="auto", **limits)
    assert (model.labels_.tolist(), model.resolution_) == (
        expected.labels.tolist(),
        expected.resolution,
    )
    model = Infomap(affinity="precomputed", random_state=3, **limits).fit(matrix)
    expected = ng.infomap(matrix, seed=3, **limits)
    assert (model.labels_.tolist(), model.codelength_) == (
        expected.labels.tolist(),
        expected.codelength,
    )
    model = DFC(affinity="precomputed", centers=[4, 25]).fit(matrix)
    assert sorted(model.cluster_centers_indices_) == [4, 25]


def test_correlations_are_a_signed_affinity():
    rng = np.random.default_rng(0)
    correlations = np.corrcoef(rng.normal(size=(3, 200))[BLOBS] + rng.normal(size=(90, 200)))
    model = Leiden(objective="cpm", affinity="precomputed", signed=True).fit(correlations)
    assert adjusted_rand_score(BLOBS, model.labels_) == 1
    assert model.affinity_matrix_.min() < 0
    with pytest.raises(ValueError, match="needs affinity='precomputed'"):
        Leiden(signed=True).fit(X)


@parametrize_estimators
def test_estimators_work_in_pipelines(kind):
    scaled = make_pipeline(StandardScaler(), kind())
    linked = make_pipeline(
        KNeighborsTransformer(n_neighbors=15, mode="connectivity"), kind(affinity="precomputed")
    )
    assert adjusted_rand_score(BLOBS, scaled.fit_predict(X)) == 1
    assert adjusted_rand_score(BLOBS, linked.fit_predict(X)) == 1


@parametrize_estimators
def test_n_clusters_recovers_non_convex_clusters(kind):
    points, moons = make_moons(300, noise=0.04, random_state=0)
    assert adjusted_rand_score(moons, kind(2, n_neighbors=10).fit_predict(points)) == 1


@parametrize_estimators
def test_distances_give_the_same_graph_as_points(kind):
    model = kind(metric="precomputed").fit(pairwise_distances(X))
    assert (model.affinity_matrix_ != kind().fit(X).affinity_matrix_).nnz == 0


@pytest.mark.parametrize("convert", [np.asarray, csr_array])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_the_affinity_is_the_graph_of_from_vectors(convert, metric):
    actual = Leiden(metric=metric).fit(convert(X)).affinity_matrix_
    assert (actual != ng.Graph.from_vectors(X, metric=metric).to_scipy()).nnz == 0


def test_min_similarity_deduplicates_with_cpm():
    rng = np.random.default_rng(0)
    entities = np.repeat(np.arange(40), rng.integers(1, 5, 40))
    records = rng.normal(size=(40, 64))[entities] + 0.2 * rng.normal(size=(len(entities), 64))
    model = Leiden(metric="cosine", min_similarity=0.5, objective="cpm", resolution=0.8)
    assert adjusted_rand_score(entities, model.fit_predict(records)) == 1


def test_cosine_accepts_a_zero_vector():
    assert len(Leiden(metric="cosine").fit_predict(np.vstack([X, [0, 0]]))) == len(X) + 1


@pytest.mark.parametrize("dense", [False, True])
def test_precomputed_affinity_matches_the_functions(dense):
    matrix = ng.Graph(make_karate_graph()).to_scipy()
    matrix = matrix.toarray() if dense else matrix
    model = Leiden(affinity="precomputed", resolution=2, random_state=5, n_jobs=-1).fit(matrix)
    assert model.labels_.tolist() == ng.leiden(matrix, resolution=2, seed=5).labels.tolist()
    model = DFC(2, affinity="precomputed").fit(matrix)
    assert model.labels_.tolist() == ng.dfc(matrix, 2).labels.tolist()
    assert sorted(model.cluster_centers_indices_) == [0, 33]
    assert modularity_scorer(model, matrix) == ng.modularity(matrix, model.labels_)
    assert nedindex_scorer(model, matrix) == ng.nedindex(matrix, model.labels_)


@parametrize_estimators
@pytest.mark.parametrize("refit", ["modularity", "nedindex"])
@pytest.mark.parametrize("cv", [3, [(np.arange(90), np.arange(90))]])
def test_grid_search_selects_the_true_cluster_count(kind, refit, cv):
    search = GridSearchCV(
        make_pipeline(StandardScaler(), kind()),
        {f"{kind.__name__.lower()}__n_clusters": [1, 3, 12]},
        scoring={"modularity": modularity_scorer, "nedindex": nedindex_scorer},
        refit=refit,
        cv=cv,
        error_score="raise",
    ).fit(X)
    assert adjusted_rand_score(BLOBS, search.best_estimator_[-1].labels_) == 1
    assert modularity_scorer(search) == pytest.approx(2 / 3)


def test_parameter_search_on_a_precomputed_affinity():
    model, grid = Leiden(affinity="precomputed"), {"resolution": [0, 1, 30]}
    search = GridSearchCV(model, grid, scoring=modularity_scorer, error_score="raise")
    assert search.fit(ng.Graph(make_karate_graph()).to_scipy()).best_params_ == {"resolution": 1}


@parametrize_estimators
@pytest.mark.parametrize(
    ("options", "data", "message"),
    [
        ({"affinity": "rbf"}, X, "affinity must be"),
        ({"n_neighbors": 0}, X, "n_neighbors=? must be at least 1"),
        ({"n_clusters": 91}, X, "n_clusters"),
        ({"affinity": "precomputed"}, abs(X), "must be square"),
        ({"affinity": "precomputed"}, -np.ones((3, 3)), "Negative values"),
    ],
)
def test_invalid_input_is_rejected(kind, options, data, message):
    with pytest.raises(ValueError, match=message):
        kind(**options).fit(data)


def test_scorers_require_a_fitted_graph_clusterer():
    with pytest.raises(NotFittedError):
        nedindex_scorer(Leiden(), X)
    with pytest.raises(TypeError, match="not KMeans"):
        nedindex_scorer(KMeans(), X)


@pytest.mark.parametrize("estimator", [DFC, Leiden, Infomap])
def test_n_neighbors_is_reduced_for_few_samples(estimator):
    points = np.r_[0:6, 100:106][:, None]
    assert estimator().fit_predict(points).tolist() == [0] * 6 + [1] * 6


def test_graph_input_raises_and_names_the_function():
    with pytest.raises(TypeError, match=r"call nedgraph\.leiden\(graph\)"):
        Leiden(affinity="precomputed").fit(ng.Graph([(0, 1)]))
