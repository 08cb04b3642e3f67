"""``find_communities`` and ``significance`` on graphs of vectors and of correlations."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.sparse.csgraph import connected_components

import nedgraph as ng
from nedgraph.detect.inference.split_tree import bisect_points


def make_gaussians(sizes, dimension_count=10, separation=8, seed=0):
    truth = np.repeat(np.arange(len(sizes)), sizes)
    noise = np.random.default_rng(seed).normal(size=(len(truth), dimension_count))
    return separation / 2**0.5 * np.eye(dimension_count)[truth] + noise, truth


def make_modules(sizes, noise_count, observation_count=100, seed=0):
    rng = np.random.default_rng(seed)
    truth = np.repeat(np.arange(len(sizes) + 1), [*sizes, noise_count])
    factors = rng.normal(size=(observation_count, len(sizes) + 1))
    factors[:, 1], factors[:, -1] = -factors[:, 0], 0
    signal = factors[:, truth] * rng.uniform(0.8, 2, len(truth))
    return signal + rng.normal(size=signal.shape), truth, factors


@pytest.mark.parametrize("dimension_count", [2, 50])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_one_gaussian_is_one_cluster(dimension_count, metric):
    points = 5 + np.random.default_rng(0).normal(size=(300, dimension_count))
    graph = ng.Graph.from_vectors(points, metric=metric)
    result = ng.find_communities(graph)
    assert (result.n_clusters, result.is_significant, result.null_model) == (1, False, "gaussian")
    tested = ng.significance(graph, n_rewirings=2)
    assert min(tested.p_value, *tested.cluster_p_values) > 0.05


@pytest.mark.parametrize(
    ("sizes", "dimension_count", "separation"),
    [([400, 100], 2, 6), ([80] * 4, 10, 7), ([1500, 20], 3, 10), ([8, 8], 2, 30)],
)
def test_parts_of_one_gaussian_are_merged(sizes, dimension_count, separation):
    points, truth = make_gaussians(sizes, dimension_count, separation)
    result = ng.find_communities(ng.Graph.from_vectors(points))
    assert ng.compare(result.labels, truth).ari > 0.97
    assert result.is_significant
    assert (result.cluster_p_values <= 0.05).all()


def test_a_few_outliers_do_not_hide_the_other_clusters():
    points, truth = make_gaussians([150, 150, 2], separation=6)
    points[truth == 2] *= 4
    graph = ng.Graph.from_vectors(points)
    matrix = graph.to_scipy().toarray()
    matrix[-2:, :-2] = matrix[:-2, -2:] = 0
    matrix[0, -1] = matrix[-1, 0] = 1e-6  # The outliers are then the first split of the tree.
    graph = ng.Graph.from_data(ng.Graph(matrix).data.replace(origin=graph.data.origin))
    result = ng.find_communities(graph)
    assert (result.n_clusters, result.labels[-1]) == (2, result.labels[0])
    assert result.p_value <= 0.05


def test_the_best_split_of_noise_in_many_dimensions_is_not_significant():
    points = np.random.default_rng(0).normal(size=(40, 1000))
    result = ng.significance(ng.Graph.from_vectors(points), bisect_points(points)[0], n_rewirings=2)
    assert result.p_value > 0.05


def test_concentric_rings_are_significant():
    rng = np.random.default_rng(0)
    angles, radii = rng.uniform(0, 2 * np.pi, 300), np.repeat([1, 3], 150)
    points = radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    graph = ng.Graph.from_vectors(points + 0.1 * rng.normal(size=points.shape))
    assert (ng.significance(graph, radii, n_rewirings=2).cluster_p_values <= 0.05).all()


def test_a_given_split_of_one_gaussian_is_not_significant():
    points, truth = make_gaussians([200, 100])
    labels = np.where(truth == 1, 2, points[:, 5] > 0)
    result = ng.significance(ng.Graph.from_vectors(points), labels, n_rewirings=3)
    assert (result.cluster_p_values <= 0.05).tolist() == [False, False, True]
    assert result.p_value <= 0.05
    assert pickle.loads(pickle.dumps(result)).null_model == "gaussian"


@pytest.mark.parametrize("distribution", ["standard_normal", "standard_cauchy"])
def test_independent_variables_have_no_module(distribution):
    graph = ng.Graph.from_correlations(getattr(np.random.default_rng(0), distribution)((50, 300)))
    result = ng.find_communities(graph)
    assert (result.n_clusters, result.is_significant, result.in_module.any()) == (1, False, False)
    assert result.eigengenes.shape == (50, 0)
    assert ng.significance(graph, n_rewirings=2).p_value > 0.05


def test_modules_have_eigengenes_and_other_variables_are_marked():
    samples, truth, factors = make_modules([150, 40, 20, 5], 60)
    frame = pd.DataFrame(samples).add_prefix("gene").add_prefix("sample", axis=0).assign(constant=1)
    result = pickle.loads(pickle.dumps(ng.find_communities(ng.Graph.from_correlations(frame))))
    assert ng.compare(result.labels, [*truth, 5]).ari == 1
    assert (
        result.in_module.tolist()
        == result.to_frame()["in_module"].tolist()
        == [*(truth < 4), False]
    )
    assert (result.cluster_p_values <= 0.05).tolist() == [True, False, True, True, True, False]
    assert result.eigengenes.columns.tolist() == [0, 2, 3, 4]
    assert result.eigengenes.index.equals(frame.index)
    np.testing.assert_allclose(result.eigengenes.std(), 1)
    assert np.corrcoef(result.eigengenes, factors[:, :4], rowvar=False).diagonal(4).min() > 0.9


def test_a_global_factor_does_not_merge_the_modules():
    samples, truth, _ = make_modules([30] * 5, 0)
    samples += 2 * np.random.default_rng(1).normal(size=(100, 1))
    result = ng.find_communities(ng.Graph.from_correlations(samples))
    assert ng.compare(result.labels, truth).ari > 0.97


def test_given_modules_are_tested_by_permutation():
    samples, truth, _ = make_modules([20, 10], 60)
    result = ng.significance(ng.Graph.from_correlations(samples), truth, n_rewirings=3)
    assert (result.cluster_p_values <= 0.05).tolist() == [True, True, False]
    assert (result.null_model, result.z_score > 3) == ("permutation", True)


@pytest.mark.parametrize(
    "graph",
    [
        ng.Graph.from_vectors(np.ones((50, 3))),
        ng.Graph.from_vectors(np.eye(8), metric="cosine", min_similarity=0.5),
        ng.Graph.from_correlations(np.ones((5, 4))),
        ng.Graph.from_correlations(np.eye(3, 2)),
    ],
)
def test_degenerate_data_is_not_significant(graph):
    assert not ng.find_communities(graph).is_significant
    assert ng.significance(graph, n_rewirings=2).p_value > 0.05


def test_eigengenes_require_correlations():
    with pytest.raises(AttributeError, match="from_correlations"):
        _ = ng.find_communities([(0, 1)]).eigengenes


@pytest.mark.parametrize(
    ("build", "values"),
    [
        (ng.Graph.from_vectors, make_gaussians([60, 60, 40], separation=5)[0]),
        (
            lambda frame: ng.Graph.from_vectors(frame, metric="cosine", min_similarity=0.9),
            make_gaussians([60, 60, 40])[0],
        ),
        (
            lambda frame: ng.Graph.from_correlations(frame.T, min_correlation=0.55),
            make_modules([30, 30, 10], 40, 40)[0].T,
        ),
    ],
)
def test_vertex_order_and_workers_change_nothing_and_clusters_are_connected(build, values):
    frame, fractions = pd.DataFrame(values).add_prefix("v", axis=0), []
    expected = ng.find_communities(graph := build(frame), workers=1)
    shuffled = build(frame.sample(frac=1, random_state=0))
    actual = ng.find_communities(shuffled, workers=3, progress=fractions.append)
    assert actual.to_series().to_dict() == expected.to_series().to_dict()
    assert actual.confidence.to_dict() == expected.confidence.to_dict()
    assert actual.cluster_p_values.tolist() == expected.cluster_p_values.tolist()
    assert (fractions, fractions[-1]) == (sorted(fractions), 1)
    for members in expected.communities:
        assert connected_components(graph.subgraph(members).to_scipy() > 0)[0] == 1
