"""The candidate partitions among which the description length chooses."""

import math
from operator import attrgetter

import numpy as np

from nedcore.graph.components import find_components
from nedcore.runtime.pool import ThreadPool
from nedgraph.detect.engine.objectives import make_problem
from nedgraph.detect.engine.problem import Searcher, make_singletons
from nedgraph.detect.inference.cluster_tests import SIGNIFICANCE_LEVEL, score_clusters
from nedgraph.detect.inference.model import ModelFit, PlantedPartitionModel

# From this many matrix entries, the resolutions are compared on a contracted graph.
CONTRACTION_ENTRIES = 1 << 20
_CONTRACTION_RESOLUTION = 8.0
_ROUGH_PASSES = 5
_EXPONENTS = range(-2, 31)
_MAX_ESTIMATE_ERROR = 1.1  # the evidence on the whole graph over that on the contracted one
_TIED_EVIDENCE = 0.97  # as a fraction of the best


def select_candidates(
    model: PlantedPartitionModel, seed: int, pool: ThreadPool
) -> tuple[ModelFit, ModelFit]:
    """Return the fit with the most evidence, and the one with the highest compression ratio.

    The second has several clusters if any candidate has.
    """
    search = _CandidateSearch(model, seed, pool)
    search.run()
    return search.best, search.best_split


class _CandidateSearch:
    """Leiden at the resolutions 2^exponent, and Infomap. Only the best fits are kept."""

    def __init__(self, model: PlantedPartitionModel, seed: int, pool: ThreadPool) -> None:
        self._model, self._pool, self._searcher = model, pool, Searcher(pool, seed)
        # Signed modularity scales its reward for negative edges with the resolution, and so would
        # not separate small groups at any resolution.
        self._positive_graph = model.graph.select_positive_edges()
        self._level = self._problem = make_problem(self._positive_graph, "modularity", 1.0, pool)
        self._groups: np.ndarray | None = None  # each vertex's node in a contracted level
        self._evidences: dict[float, float] = {}
        components, _ = find_components(model.graph.data.csr, None, pool)
        self.best = self.best_split = model.fit(components, pool)

    def run(self) -> None:
        """Evaluate the candidates."""
        searcher, graph = self._searcher, self._model.graph
        if graph.data.csr.n_entries >= CONTRACTION_ENTRIES:
            self._search_contracted()
        else:
            exponent = self._find_best_exponent(0, self._evaluate(0))
            self._evaluate(exponent - 0.5)
            self._evaluate(exponent + 0.5)
            flow_problem = make_problem(self._positive_graph, "codelength", None, self._pool)
            self._offer(searcher.run_leiden(flow_problem))
        if graph.signed:
            self._offer(searcher.run_leiden(make_problem(graph, "modularity", 1.0, self._pool)))
        if self.best.has_small_clusters:
            # The model joins such clusters by single edges, so a near tie goes to the finer fit.
            finer = self._evaluate(self._get_best_exponent() + 0.5)
            if finer.evidence > _TIED_EVIDENCE * self.best.evidence > 0:
                self.best = finer

    def _search_contracted(self) -> None:
        """Choose the resolution among merges of small groups, and confirm it on the whole graph."""
        searcher, problem = self._searcher, self._problem
        groups = self._groups = make_singletons(problem.network.n)
        searcher.move_nodes(
            problem.scale_resolution(_CONTRACTION_RESOLUTION), groups, _ROUGH_PASSES
        )
        self._level = searcher.contract_clusters(problem, groups)
        exponent = self._find_best_exponent(0, self._evaluate(0))
        estimate = self._evidences[exponent]
        self._level, self._groups, self._evidences = problem, None, {}
        fit = self._evaluate(exponent)
        if not 0 < fit.evidence < _MAX_ESTIMATE_ERROR * estimate:  # The groups were impure.
            self._find_best_exponent(exponent, fit)

    def _find_best_exponent(self, exponent: float, fit: ModelFit) -> float:
        """Climb from an exponent and its fit to a whole one that is better than both neighbors."""
        while exponent < _EXPONENTS[-1]:
            # The fitted rates tell the resolution that suits them, which saves many steps.
            exponent = max(exponent + 1, int(math.log2(max(fit.resolution, 1))))
            previous, fit = fit, self._evaluate(min(exponent, _EXPONENTS[-1]))
            is_emerging = 1 > fit.compression_ratio > previous.compression_ratio or not fit.cost
            if fit.evidence <= previous.evidence and not is_emerging:
                break
        while pending := [
            neighbor
            for neighbor in (self._get_best_exponent() + 1, self._get_best_exponent() - 1)
            if neighbor in _EXPONENTS and neighbor not in self._evidences
        ]:
            self._evaluate(pending[0])
        return self._get_best_exponent()

    def _get_best_exponent(self) -> float:
        return max(self._evidences, key=self._evidences.__getitem__)

    def _evaluate(self, exponent: float) -> ModelFit:
        problem = self._level.scale_resolution(2.0**exponent)
        if self._groups is None:
            labels = self._searcher.run_leiden(problem)
        else:
            labels = make_singletons(problem.network.n)
            self._searcher.run_v_cycle(problem, labels, rough=True)
            labels = labels[self._groups]
        fit = self._offer(labels)
        self._evidences[exponent] = fit.evidence
        self._pool.report_progress(1 - 0.8 ** len(self._evidences))
        return fit

    def _offer(self, labels: np.ndarray) -> ModelFit:
        """Fit a partition, and again with its insignificant clusters pooled if they are most."""
        fit = self._model.fit(labels, self._pool)
        fits = [fit]
        is_significant = score_clusters(fit).p_values <= SIGNIFICANCE_LEVEL
        if 0 < 2 * fit.sizes[is_significant].sum() < self._model.vertex_count:
            pooled = is_significant * is_significant.cumsum(dtype=np.int32)
            fits.append(self._model.fit(pooled[labels], self._pool))
        self.best = max(self.best, *fits, key=attrgetter("evidence"))
        self.best_split = max(self.best_split, fit, key=attrgetter("compression_ratio"))
        return fit
