"""Test clusters against the configuration model: by a bound, and against rewired graphs."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nedcore.runtime.pool import ThreadPool
from nedgraph.detect.engine import optimize
from nedgraph.detect.inference.model import ModelFit, PlantedPartitionModel, compute_log_factorials
from nedgraph.graph import Graph
from nedgraph.graph.rewiring import NullModel
from nedgraph.metrics.statistics import ClusterStatistics

SIGNIFICANCE_LEVEL = 0.05
_MAX_VOLUME_RATIO = 2.0  # between a cluster and the null clusters that it is compared with
_MIN_REWIRED_VOLUME = 0.02  # Rewired graphs have few clusters of a smaller volume fraction.
# The t-test ignores the skew of the scores, and a sample may be inspected several times.
_T_TEST_CORRECTION = 2.0
_SAMPLE_SIZES = (5, 10, 20, 40)
_DECISIVE_P_VALUES = (2e-4, 0.5)  # Sampling stops outside this range.
_ROUNDING = 1e-9


def bound_p_value(evidence: float) -> float:
    """Bound the p-value by the inverse Bayes factor (Markov's inequality)."""
    return math.exp(-max(evidence, 0))


class ClusterScores(NamedTuple):
    """By cluster: its volume fraction, its surprise, and the log of the number of sets like it."""

    volume_fractions: np.ndarray
    surprises: np.ndarray
    costs: np.ndarray

    @property
    def p_values(self) -> np.ndarray:
        """Bounds on the probability that any vertex set of a random graph is as surprising."""
        return np.exp(np.minimum(self.costs - self.surprises, 0))

    @property
    def ratios(self) -> np.ndarray:
        """The surprise per nat of cost, which compares across sizes."""
        return self.surprises / self.costs

    @property
    def needs_rewiring(self) -> bool:
        """Whether a large cluster is denser than expected, but not significant by the bound."""
        is_undecided = (self.p_values > SIGNIFICANCE_LEVEL) & (self.surprises > 0)
        return bool((self.volume_fractions[is_undecided] > _MIN_REWIRED_VOLUME).any())

    def test_against(self, null_ratios: np.ndarray) -> np.ndarray:
        """Return the p-values, given a row of ``score_null_clusters`` for each rewired graph."""
        return np.minimum(self.p_values, compute_t_test(self.ratios, null_ratios))


def score_clusters(fit: ModelFit) -> ClusterScores:
    """Return −ln P(at least as many inner edges) for each cluster, given all the degrees."""
    log_factorial = compute_log_factorials
    total, inner, cut = fit.edge_count, fit.inner_edges, fit.statistics.cut
    volumes, outer = 2 * inner + cut, np.maximum(total - inner - cut, 0)
    numerator = log_factorial(np.stack([volumes, 2 * outer + cut])).sum(axis=0)
    denominator = log_factorial(np.stack([inner, outer, cut])).sum(axis=0)
    constant = math.lgamma(total + 1) - math.lgamma(2 * total + 1)
    log_probabilities = numerator - denominator + (cut * math.log(2) + constant)
    # Each further inner edge multiplies the probability by at most this.
    decay = np.maximum(cut * (cut - 1), 0) / (4 * (inner + 1) * (outer + 1))
    surprises = np.log1p(-np.minimum(decay, 1 - _ROUNDING)) - log_probabilities
    surprises = np.maximum(surprises, 0) * (inner > total * fit.volume_fractions**2)
    if negative := fit.statistics.negative:  # The Poisson exponent of too few negative inner edges.
        expected = negative.volume**2 / (4 * negative.totals.weight)
        observed = np.minimum(negative.inner, expected)
        surprises += expected - observed + observed * np.log((observed + 1) / (expected + 1))
    n, sizes = fit.sizes.sum(), np.maximum(fit.sizes, 1)
    # The complement of a dense group is as surprising as the group, but it is no community.
    surprises[(2 * sizes > n) & (inner <= total * (sizes / n) ** 2 + _ROUNDING)] = 0
    subsets = math.lgamma(n + 1) - log_factorial(sizes) - log_factorial(n - sizes)
    # The factor s(s + 1) corrects for all sizes at once, since its reciprocals sum to 1.
    return ClusterScores(fit.volume_fractions, surprises, subsets + np.log(sizes * (sizes + 1)))


def search_modularity(graph: Graph, seed: int, pool: ThreadPool) -> tuple[np.ndarray, float]:
    """Return the labels and the modularity of one Leiden run."""
    labels = optimize(graph, pool, seed=seed)
    statistics = ClusterStatistics.from_graph(graph, labels, int(labels.max()) + 1, pool)
    return labels, statistics.compute_modularity(1.0)


def match_cluster_count(
    rewired: Graph, labels: np.ndarray, observed: ClusterScores, seed: int, pool: ThreadPool
) -> list[np.ndarray]:
    """Return a rewired graph's labels and, if the observed clusters are coarser, as coarse ones."""
    count = max(round(1 / np.square(observed.volume_fractions).sum()), 2)
    if _MAX_VOLUME_RATIO * count > labels.max() + 1:
        return [labels]
    return [labels, optimize(rewired, pool, initial=labels, n_clusters=count, seed=seed)]


def score_null_clusters(
    rewired: Graph, partitions: list[np.ndarray], observed: ClusterScores, pool: ThreadPool
) -> np.ndarray:
    """Return the best ratio among a rewired graph's clusters of about each observed volume.

    NaN marks a volume without such a cluster. This is the (q, s)-test of Kojaku and Masuda (2018).
    """
    model, best_ratios = PlantedPartitionModel(rewired, pool), np.full(len(observed.ratios), np.nan)
    if not model.strengths.any():
        return best_ratios
    scores = [score_clusters(model.fit(partition, pool)) for partition in partitions]
    volumes = np.concatenate([each.volume_fractions for each in scores])
    order = np.argsort(volumes)
    volumes, ratios = volumes[order], np.concatenate([each.ratios for each in scores])[order]
    starts = np.searchsorted(volumes, observed.volume_fractions / _MAX_VOLUME_RATIO)
    ends = np.searchsorted(volumes, observed.volume_fractions * _MAX_VOLUME_RATIO, "right")
    # The maximum includes all larger clusters, so that it corrects for their number.
    suffix_maxima = np.maximum.accumulate(ratios[::-1])[::-1]
    best_ratios[ends > starts] = suffix_maxima[starts[ends > starts]]
    return best_ratios


def compute_t_test(observed: np.ndarray, null_samples: np.ndarray) -> np.ndarray:
    """Return the one-sided p-value of each observation against its column of null samples.

    NaN samples are left out. A column that is more than half NaN gives 1.
    """
    from scipy.special import stdtr

    is_valid = ~np.isnan(null_samples)
    counts = np.maximum(is_valid.sum(axis=0), 2)
    means = np.nansum(null_samples, axis=0) / counts
    variances = np.nansum((null_samples - means) ** 2, axis=0) / (counts - 1)
    errors = np.maximum(np.sqrt(variances * (1 + 1 / counts)), _ROUNDING)
    p_values = stdtr(counts - 1, (means - observed) / errors)
    is_testable = (2 * is_valid.sum(axis=0) > len(null_samples)) & (observed > means + _ROUNDING)
    return np.where(is_testable, _T_TEST_CORRECTION * p_values, 1.0)


def run_sequential_test(
    observed: float | np.ndarray,
    compute_null: Callable[[int], float],
    correction: float = 1.0,
    max_sample_size: float = math.inf,
) -> np.ndarray:
    """Return the p-values of ``observed`` among ``compute_null(0)``, ``compute_null(1)``, …

    They are multiplied by ``correction``. The sample grows until all are decisive.
    """
    samples: list[float] = []
    for sample_size in _SAMPLE_SIZES:
        samples += map(compute_null, range(len(samples), sample_size))
        p_values = compute_t_test(np.atleast_1d(observed), np.array(samples)[:, None])
        corrected = np.minimum(correction * p_values, 1)
        is_undecided = (corrected > _DECISIVE_P_VALUES[0]) & (p_values < _DECISIVE_P_VALUES[1])
        if not is_undecided.any() or 2 * sample_size > max_sample_size:
            break
    return corrected


class RewiringTest:
    """A sample of rewired graphs, each with its Leiden clusters, that grows on demand."""

    def __init__(self, graph: Graph, seed: int) -> None:
        self._graph, self._seed = graph, seed
        self._null_model = NullModel(graph)
        self._samples: dict[int, tuple[Graph, np.ndarray, float]] = {}

    def test_modularity(self, pool: ThreadPool) -> float:
        """Return the p-value of the graph's own Leiden modularity."""
        _, observed = search_modularity(self._graph, self._seed, pool)
        return float(run_sequential_test(observed, lambda index: self._draw(index, pool)[2])[0])

    def test_function(
        self, observed: float, function: Callable[[Graph], float], pool: ThreadPool
    ) -> float:
        """Return the p-value of ``observed`` among the function's values on rewired graphs."""
        p_values = run_sequential_test(observed, lambda i: function(self._draw(i, pool)[0]))
        return float(p_values[0])

    def test_clusters(self, observed: ClusterScores, pool: ThreadPool) -> np.ndarray:
        """Return each cluster's p-value against the best rewired clusters of similar volume."""
        ratios = []
        for index in range(_SAMPLE_SIZES[1]):
            rewired, labels, _ = self._draw(index, pool)
            partitions = match_cluster_count(rewired, labels, observed, self._seed, pool)
            ratios.append(score_null_clusters(rewired, partitions, observed, pool))
        return observed.test_against(np.array(ratios))

    def _draw(self, index: int, pool: ThreadPool) -> tuple[Graph, np.ndarray, float]:
        """Return a rewired graph with its Leiden labels and modularity."""
        if index not in self._samples:
            seed = (self._seed * _SAMPLE_SIZES[-1] + index + 1) % 2**32
            rewired, _ = self._null_model.draw(seed, pool)
            self._samples[index] = rewired, *search_modularity(rewired, seed, pool)
        return self._samples[index]
