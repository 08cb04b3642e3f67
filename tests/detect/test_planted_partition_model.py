import itertools
import math

import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import gammaln, softmax
from support import make_planted_graph

import nedgraph as ng
from nedcore.inference.sampling import LABEL_SLOTS, sample_labels
from nedcore.runtime.pool import ThreadPool
from nedgraph.detect.inference.cluster_tests import score_clusters
from nedgraph.detect.inference.model import PlantedPartitionModel, compute_log_factorials


def test_log_factorials_match_scipy():
    values = np.array([0, 0.3, 1, 2, 7.5, 1e3, 1e9])
    assert compute_log_factorials(values) == pytest.approx(gammaln(values + 1), abs=1e-5, rel=1e-12)


@pytest.mark.parametrize("mixing", [0.05, 0.5, 0.95])
def test_the_evidence_matches_the_formula(mixing):
    graph, labels = make_planted_graph(90, 400, 3, mixing), np.arange(90, dtype=np.int32) % 3
    model = PlantedPartitionModel(graph, pool := ThreadPool())
    matrix = graph.to_scipy().toarray() * (1 - np.eye(90))
    blocks = np.eye(3)[labels].T @ matrix @ np.eye(3)[labels]
    edge_count, inner, fractions = (
        blocks.sum() / 2,
        np.diag(blocks) / 2,
        blocks.sum(1) / blocks.sum(),
    )

    def compute_loss(mu):
        return -inner @ np.log(mu + (1 - mu) / fractions) - (edge_count - inner.sum()) * np.log(mu)

    ratio = -minimize_scalar(compute_loss, bounds=(1e-9, 1), options={"xatol": 1e-10}).fun
    cost = gammaln(91) - 3 * gammaln(31) - gammaln(4) + math.log(math.comb(89, 2))
    expected = ratio - cost - math.log(edge_count) / 2
    assert model.fit(labels, pool).evidence == pytest.approx(expected, abs=0.01)


def list_matchings(stubs):
    if not stubs:
        yield []
    for index in range(1, len(stubs)):
        for rest in list_matchings(stubs[1:index] + stubs[index + 1 :]):
            yield [(stubs[0], stubs[index]), *rest]


def test_a_clusters_surprise_bounds_the_exact_tail_of_the_configuration_model():
    edges = [(0, 1), (1, 2), (2, 3), (3, 4), (4, 5), (5, 6)]
    labels = np.array([0, 0, 0, 1, 1, 1, 1], np.int32)
    fit = PlantedPartitionModel(ng.Graph(edges), pool := ThreadPool()).fit(labels, pool)
    matchings = list_matchings(list(itertools.chain.from_iterable(edges)))
    tail = np.mean([sum(max(pair) < 3 for pair in matching) >= 2 for matching in matchings])
    assert math.exp(-score_clusters(fit).surprises[0]) == pytest.approx(tail, rel=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_the_kernel_computes_the_conditional_probabilities(seed):
    rng = np.random.default_rng(seed)
    upper = np.triu(rng.normal(0.6, 0.5, (40, 40)), 1)
    graph, labels = ng.Graph(upper + upper.T, signed=True), np.arange(40, dtype=np.int32) % 3
    positive, negative = np.maximum(upper + upper.T, 0), np.maximum(-upper - upper.T, 0)
    strengths, members = positive.sum(axis=1), np.eye(3)[labels]
    terms = np.column_stack([rng.uniform(0, [2, 0.2, 1e-4, 0.1], (3, 4)), strengths @ members])
    volumes = terms[:, 4] - strengths[:, None] * (members - 0.5)
    scores = terms[:, 0] + positive @ members * terms[:, 1] - 0.3 * negative @ members
    scores += (
        negative.sum(axis=1)[:, None] * terms[:, 3] - strengths[:, None] * terms[:, 2] * volumes
    )
    expected = softmax(scores, axis=1)
    weights = np.zeros(40 * LABEL_SLOTS, np.float32)
    matrices = graph.data.csr, strengths, graph.data.negative_csr, negative.sum(axis=1)
    _, entropy = sample_labels(
        *matrices, terms, -0.3, labels, labels.repeat(LABEL_SLOTS), weights, True, 0, ThreadPool()
    )
    assert weights[::LABEL_SLOTS] == pytest.approx(expected[np.arange(40), labels], abs=1e-6)
    assert entropy == pytest.approx(-(expected * np.log(expected)).sum(), rel=1e-5)
