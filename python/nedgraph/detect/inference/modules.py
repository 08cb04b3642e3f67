"""Find modules of correlated variables, and test them against permuted observations.

Variables are centered rows of norm 1, so that a dot product is a correlation. A module is a set of
variables that load positively on one latent factor.
"""

import math
from functools import cached_property

import numpy as np

from nedcore.runtime.pool import ThreadPool
from nedgraph._utils.lazy_modules import sparse
from nedgraph._utils.node_index import NodeIndex
from nedgraph.detect.engine import optimize
from nedgraph.detect.inference.cluster_tests import SIGNIFICANCE_LEVEL, run_sequential_test
from nedgraph.detect.inference.model import compute_log_factorials
from nedgraph.graph import Graph
from nedgraph.graph.data import assemble_graph
from nedgraph.graph.neighbors import find_neighbors

NO_MODULE = -1
_NEIGHBOR_COUNT = 8
_FINE_CLUSTER_SIZE = 50  # The fine resolution is the number of variables divided by this.
_MAX_CORRELATION = 1 - 1e-9
_MIN_FACTOR_CORRELATION = 0.9  # Modules whose factors may correlate this much are merged.
_MAX_REFINEMENT_STEPS = 20
_PERMUTATION_BUDGET = 1 << 30  # correlations, over all permutations


class PermutationTest:
    """The test of any set of ``variables``, which must have no constant row."""

    def __init__(self, variables: np.ndarray, seed: int, pool: ThreadPool) -> None:
        self._variables, self._seed, self._pool = variables, seed, pool
        self._null_ratios: dict[int, float] = {}

    def compute_p_values(self, labels: np.ndarray, count: int) -> np.ndarray:
        """Return a p-value for each label below ``count``, corrected for the search.

        It is the higher of two. One bounds the probability that any set of independent Gaussian
        variables is as correlated. The other, which accounts for heavy tails, compares the set
        with the best that the search finds after each variable is permuted.
        """
        sums, sizes = sum_variables(self._variables, labels, count)
        surprises, costs = _score_sets(self._variables.shape, _compute_squared_norms(sums), sizes)
        p_values = np.exp(np.minimum(costs - surprises, 0))
        if (is_candidate := p_values <= SIGNIFICANCE_LEVEL).any():
            permutation_p_values = run_sequential_test(
                (surprises / costs)[is_candidate],
                self._search_permuted,
                max_sample_size=_PERMUTATION_BUDGET // len(self._variables) ** 2,
            )
            p_values[is_candidate] = np.maximum(p_values[is_candidate], permutation_p_values)
        return p_values

    def _search_permuted(self, index: int) -> float:
        """Return the highest surprise per nat of cost in the permutation numbered ``index``."""
        if index not in self._null_ratios:
            permuted = np.random.default_rng([self._seed, index]).permuted(self._variables, axis=1)
            search = CoreSearch(permuted, self._seed, self._pool)
            self._null_ratios[index] = max(search.find_cores(r)[1] for r in search.resolutions)
        return self._null_ratios[index]


def _compute_squared_norms(rows: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", rows, rows)


def sum_variables(
    variables: np.ndarray, labels: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the sum and the number of the variables of each label. ``NO_MODULE`` is skipped."""
    members = np.flatnonzero(labels != NO_MODULE)
    entries = np.ones(len(members)), (labels[members], members)
    indicator = sparse.csr_array(entries, shape=(count, len(labels)))
    return indicator @ variables, np.bincount(labels[members], minlength=count)


def _compute_mean_correlations(squared_norms: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return the mean correlation within each set, at least 0, from the norm of its sum."""
    return ((squared_norms - sizes) / np.maximum(sizes * (sizes - 1), 1)).clip(0, _MAX_CORRELATION)


def _score_sets(
    shape: tuple[int, ...], squared_norms: np.ndarray, sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each set's log-likelihood ratio of equal correlations to none, and its code length."""
    (variable_count, observation_count), sizes = shape, np.maximum(sizes, 1)
    mean = _compute_mean_correlations(squared_norms, sizes)
    log_determinants = np.log1p((sizes - 1) * mean) + (sizes - 1) * np.log1p(-mean)
    subsets = math.lgamma(variable_count + 1) - compute_log_factorials(sizes)
    subsets -= compute_log_factorials(variable_count - sizes)
    # The factor s(s + 1) corrects for all sizes at once, since its reciprocals sum to 1.
    return (2 - observation_count) / 2 * log_determinants, subsets + np.log(sizes * (sizes + 1.0))


class CoreSearch:
    """Cluster the neighbor graph of at least two variables, and trim each cluster to its core."""

    def __init__(self, variables: np.ndarray, seed: int, pool: ThreadPool) -> None:
        self._variables, self._seed, self._pool = variables, seed, pool
        self.resolutions = [1.0, max(len(variables) / _FINE_CLUSTER_SIZE, 2.0)]

    @cached_property
    def _graph(self) -> Graph:
        variables, names = self._variables, NodeIndex(len(self._variables))
        count = min(_NEIGHBOR_COUNT, names.count - 1)
        neighbors = find_neighbors(variables.astype(np.float32), count)
        correlations = np.column_stack(
            [np.einsum("ij,ij->i", variables, variables[column]) for column in neighbors.T]
        )
        weights = correlations.ravel().clip(0, 1) ** 4
        sources = np.arange(names.count, dtype=np.int32).repeat(count)
        return Graph.from_data(
            assemble_graph(
                sources, neighbors.ravel(), weights, names, False, self._pool, mirror=True
            )
        )

    def find_cores(self, resolution: float) -> tuple[np.ndarray, float]:
        """Return the labels of the cores, and their highest surprise per nat of cost."""
        variables = self._variables
        # The search gets its own pool, since it would report the whole progress as done.
        with ThreadPool(self._pool.size, lambda _: self._pool.report_progress(0)) as pool:
            labels = optimize(self._graph, pool, resolution=resolution, seed=self._seed)
        labels, max_ratio = np.unique(labels, return_inverse=True)[1], 0.0
        sums, sizes = sum_variables(variables, labels, int(labels.max()) + 1)
        order = np.lexsort((-np.einsum("ij,ij->i", variables, sums[labels]), labels))
        for members in np.split(order, sizes.cumsum()[:-1]):
            squared_norms = _compute_squared_norms(variables[members].cumsum(axis=0))
            prefix_sizes = np.arange(1, len(members) + 1)
            ratios = np.divide(*_score_sets(variables.shape, squared_norms, prefix_sizes))
            labels[members[ratios.argmax() + 1 :]] = NO_MODULE
            max_ratio = max(max_ratio, float(ratios.max()))
        return labels, max_ratio


def find_modules(
    variables: np.ndarray, permutation_test: PermutationTest, seed: int, pool: ThreadPool
) -> tuple[np.ndarray, np.ndarray]:
    """Return each variable's module or ``NO_MODULE``, and the probability of that label."""
    search, labels = CoreSearch(variables, seed, pool), np.full(len(variables), NO_MODULE)
    for resolution in search.resolutions:  # The finer cores take precedence.
        cores, _ = search.find_cores(resolution)
        p_values = permutation_test.compute_p_values(cores, cores.max() + 1)
        is_member = (cores != NO_MODULE) & (p_values[cores] <= SIGNIFICANCE_LEVEL)
        labels[is_member] = cores[is_member] + labels.max() + 1
    labels, probabilities = _renumber_modules(labels), np.ones(len(labels))
    for step in range(_MAX_REFINEMENT_STEPS):
        if labels.max() == NO_MODULE:
            break
        previous = labels
        labels, probabilities = _assign_variables(variables, _merge_modules(variables, labels))
        labels = _renumber_modules(labels)
        pool.report_progress(step / _MAX_REFINEMENT_STEPS)
        if (labels == previous).all():
            break
    return labels, probabilities


def _renumber_modules(labels: np.ndarray) -> np.ndarray:
    """Number the modules without gaps, and dissolve those of one variable."""
    is_module = np.bincount(labels - NO_MODULE) > 1
    is_module[0] = False
    return (is_module * is_module.cumsum() + NO_MODULE)[labels - NO_MODULE]


def _merge_modules(variables: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Merge modules whose factors the observations cannot distinguish.

    If two sets share one factor, the mean correlation between them is the geometric mean of those
    within them. A search raises the latter, by at most the largest eigenvalue of noise,
    (1 + √(variables / observations))² (Marchenko and Pastur).
    """
    while labels.max() > 0:
        sums, sizes = sum_variables(variables, labels, labels.max() + 1)
        within = _compute_mean_correlations(_compute_squared_norms(sums), sizes)
        within = np.sqrt(np.outer(within, within))
        size_sums, size_products = np.add.outer(sizes, sizes), np.outer(sizes, sizes)
        between = sums @ sums.T / size_products
        noise_excess = (1 + np.sqrt(size_sums / variables.shape[1])) ** 2 - 1
        bias = (1 - within) * noise_excess * size_sums / (2 * size_products)
        is_mergeable = between > _MIN_FACTOR_CORRELATION * (within - bias).clip(0)
        np.fill_diagonal(is_mergeable, False)
        scores = np.where(is_mergeable, between / (within + 1e-12), 0)
        modules, partners = np.arange(len(sizes)), scores.argmax(axis=1)
        is_merged = is_mergeable.any(axis=1) & (partners[partners] == modules)
        if not is_merged.any():
            break
        merged = np.where(is_merged, np.minimum(modules, partners), modules)
        labels = _renumber_modules(np.append(merged, NO_MODULE)[labels])
    return labels


def _assign_variables(variables: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each variable's most probable label and its probability, by one step of a mixture.

    Fisher's z of a variable with the sum of a module's other members is normal: with that module's
    mean and variance for a member, and around 0 for a variable in no module.
    """
    sums, sizes = sum_variables(variables, labels, labels.max() + 1)
    squared_norms, members = _compute_squared_norms(sums), np.flatnonzero(labels != NO_MODULE)
    products, own = variables @ sums.T, labels[members]
    correlations = products / np.sqrt(squared_norms.clip(1e-12))
    other_norms = np.sqrt((squared_norms[own] - 2 * products[members, own] + 1).clip(1e-12))
    correlations[members, own] = (products[members, own] - 1) / other_norms
    fisher_z = np.arctanh(correlations.clip(-_MAX_CORRELATION, _MAX_CORRELATION))
    null_variance = 1 / max(variables.shape[1] - 3, 1)
    means = np.bincount(own, fisher_z[members, own]) / sizes
    variances = np.bincount(own, (fisher_z[members, own] - means[own]) ** 2) / sizes
    variances = variances.clip(null_variance)
    log_odds = fisher_z**2 / (2 * null_variance) - (fisher_z - means) ** 2 / (2 * variances)
    log_odds += np.log(
        sizes / (len(labels) - len(members) + 1) * np.sqrt(null_variance / variances)
    )
    log_odds[fisher_z <= 0] = -np.inf
    log_odds = np.column_stack([np.zeros(len(labels)), log_odds])
    odds = np.exp(log_odds - log_odds.max(axis=1, keepdims=True))
    return odds.argmax(axis=1) + NO_MODULE, 1 / odds.sum(axis=1)


def compute_eigengene(variables: np.ndarray) -> np.ndarray:
    """Return the first principal component, with variance 1 and the sign of the variables' sum."""
    component = np.linalg.svd(variables, full_matrices=False)[2][0]
    return component * math.copysign(math.sqrt(len(component) - 1), (variables @ component).sum())
