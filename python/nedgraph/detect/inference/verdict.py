"""Decide whether a graph has structure, by the cheapest sufficient test, and sample it."""

import math
from functools import cached_property

import numpy as np

from nedcore.runtime.pool import ThreadPool
from nedgraph.detect.inference.cluster_tests import (
    SIGNIFICANCE_LEVEL,
    RewiringTest,
    bound_p_value,
    score_clusters,
    search_modularity,
)
from nedgraph.detect.inference.model import DECISIVE_EVIDENCE, ModelFit, PlantedPartitionModel
from nedgraph.detect.inference.posterior import (
    evaluate_labels,
    finish_chain,
    run_long_chains,
    sample_bisection,
    sample_near,
)
from nedgraph.detect.inference.sampling import Marginals
from nedgraph.graph import Graph

MIN_CONCLUSIVE_EDGES = 25  # With fewer, failing the tests does not rule structure out.
_REWIRED_EDGE_COUNTS = range(10, 50_000)  # On a larger graph the bounds are tight enough.
_MIN_LONG_CHAIN_VERTICES = 500  # In a smaller graph, true clusters vanish by fluctuation.
_MIN_BISECTION_BITS = 0.55  # Few random graphs keep this much, so a lower one is not tested.
_BISECTION_CORRECTION = 10  # That test gets a tenth of the significance level.
_NOISE_RATIO = 0.8  # about the compression ratio that an optimizer reaches in a random graph


class StructureTest:
    """The tests of one graph, in canonical order, which share their rewired graphs."""

    def __init__(self, graph: Graph, model: PlantedPartitionModel, seed: int) -> None:
        self._graph, self._model, self._seed = graph, model, seed

    @cached_property
    def rewiring_test(self) -> RewiringTest | None:
        """The rewired graphs, if the graph's size calls for them."""
        if self._graph.n_edges in _REWIRED_EDGE_COUNTS:
            return RewiringTest(self._graph, self._seed)
        return None

    def run(
        self, best: ModelFit, best_split: ModelFit, pool: ThreadPool
    ) -> tuple[Marginals | None, float]:
        """Return the marginals, or None if there is no structure, and the p-value."""
        model, seed = self._model, self._seed
        if self._graph.null_model is None:
            if best.evidence <= DECISIVE_EVIDENCE:
                best = model.fit(search_modularity(self._graph, seed, pool)[0], pool)
            return sample_near(model, best, seed, pool), math.nan
        uses_chains = (
            best_split.evidence < DECISIVE_EVIDENCE
            and model.vertex_count >= _MIN_LONG_CHAIN_VERTICES
        )
        min_evidence, chain = max(best.evidence, DECISIVE_EVIDENCE), None
        if uses_chains:
            chain = run_long_chains(model, min_evidence, seed, pool)
            if chain.evidence > min_evidence:
                p_value = bound_p_value(chain.evidence)
                return finish_chain(chain), p_value
        p_value = bound_p_value(best.evidence)
        if best.evidence > DECISIVE_EVIDENCE:
            return sample_near(model, best, seed, pool), p_value

        options = []
        if uses_chains:
            bisection, bisection_p_value = self._test_bisection(pool)
            options, p_value = [bisection], min(p_value, bisection_p_value)
        if p_value > SIGNIFICANCE_LEVEL and self.rewiring_test:
            p_value = min(p_value, self.rewiring_test.test_modularity(pool))
        if model.graph.n_edges < MIN_CONCLUSIVE_EDGES:
            labels, _ = search_modularity(self._graph, seed, pool)
            return evaluate_labels(model, model.fit(labels, pool), pool), p_value
        if p_value > SIGNIFICANCE_LEVEL:
            return None, p_value
        options.append(sample_near(model, best_split, seed, pool))
        options += [finish_chain(chain)] if chain else []
        return max(options, key=lambda each: self._score_above_noise(each, pool)), p_value

    def test_clusters(self, fit: ModelFit, pool: ThreadPool) -> np.ndarray:
        """Return each cluster's p-value: by the bound and, for large weak ones, by rewiring."""
        scores = score_clusters(fit)
        if scores.needs_rewiring and self.rewiring_test:
            return self.rewiring_test.test_clusters(scores, pool)
        return scores.p_values

    def _score_above_noise(self, marginals: Marginals, pool: ThreadPool) -> float:
        fit = self._model.fit(marginals.labels, pool)
        return fit.log_likelihood_ratio - _NOISE_RATIO * fit.cost if fit.cost else -math.inf

    def _test_bisection(self, pool: ThreadPool) -> tuple[Marginals, float]:
        marginals, evidence, bits = sample_bisection(self._model, self._seed, pool)
        p_value = bound_p_value(evidence)
        if evidence < DECISIVE_EVIDENCE and bits > _MIN_BISECTION_BITS and self.rewiring_test:

            def compute_bits(rewired: Graph) -> float:
                return sample_bisection(PlantedPartitionModel(rewired, pool), self._seed, pool)[2]

            p_value = self.rewiring_test.test_function(bits, compute_bits, pool)
        return marginals, min(_BISECTION_CORRECTION * p_value, 1.0)
