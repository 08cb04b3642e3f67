"""Sample the model's posterior, starting from a fitted partition."""

import math
from typing import NamedTuple

import numpy as np

from nedcore.inference.sampling import LABEL_SLOTS, sample_labels
from nedcore.runtime.pool import ThreadPool
from nedgraph.detect.inference.model import ModelFit, PlantedPartitionModel


class Marginals(NamedTuple):
    """Each vertex's most probable label, and its probability."""

    labels: np.ndarray
    probabilities: np.ndarray


class GibbsSampler:
    """A Markov chain over the labels, whose rates are fitted again after each sweep.

    Attributes
    ----------
    fit
        The current state.
    moved_fraction
        The fraction of the vertices whose label changed in the last sweep.
    evidence
        A lower bound on the log Bayes factor against a single cluster. A sweep is an importance
        sample of the posterior, so the entropy of its draws adds to the evidence of its result.
    """

    def __init__(
        self,
        model: PlantedPartitionModel,
        start: ModelFit,
        seed: int,
        pool: ThreadPool,
        holds_sizes: bool = False,
    ) -> None:
        """With ``holds_sizes`` the expected sizes stay those of ``start``, so that none decays."""
        self._model, self._seed, self._pool = model, seed % 2**32 << 32, pool
        self._labels, self._prior = start.labels.copy(), start if holds_sizes else None
        self.fit, self.evidence, self.moved_fraction = start, start.evidence, 0.0
        self._slot_labels: np.ndarray | None = None
        self._slot_weights: np.ndarray | None = None

    def run_sweeps(self, sweep_count: int, is_frozen: bool = False) -> None:
        """Draw every label so many times. If ``is_frozen``, only evaluate the current labels."""
        model = self._model
        for _ in range(sweep_count):
            self._seed += 1
            inside, between, _ = self.fit.negative_rates
            move_count, entropy = sample_labels(
                model.graph.data.csr,
                model.strengths,
                model.graph.data.negative_csr,
                model.negative_strengths,
                self._compute_cluster_terms(),
                math.log(inside / between),
                self._labels,
                self._slot_labels,
                self._slot_weights,
                is_frozen,
                self._seed,
                self._pool,
            )
            self.moved_fraction = move_count / model.vertex_count
            if move_count and not is_frozen:
                self.fit = model.fit(self._labels, self._pool, len(self.fit.sizes))
                # The draws distinguish the k! numberings that the partition's cost does not.
                self.evidence = (
                    self.fit.evidence + entropy - math.lgamma(self.fit.cluster_count + 1)
                )

    def estimate_marginals(self, sweep_count: int, is_frozen: bool = False) -> Marginals:
        """Return each vertex's most probable label over further sweeps, and its probability."""
        self._slot_labels = labels = self._labels.repeat(LABEL_SLOTS)
        self._slot_weights = weights = np.zeros(len(labels), np.float32)
        self.run_sweeps(sweep_count, is_frozen)
        self._slot_labels = self._slot_weights = None
        best_labels, best_weights = labels[::LABEL_SLOTS].copy(), weights[::LABEL_SLOTS].copy()
        for slot in range(1, LABEL_SLOTS):
            is_better = np.flatnonzero(weights[slot::LABEL_SLOTS] > best_weights)
            best_labels[is_better] = labels[slot::LABEL_SLOTS][is_better]
            best_weights[is_better] = weights[slot::LABEL_SLOTS][is_better]
        best_weights[self._model.strengths == 0] = sweep_count
        return Marginals(best_labels, np.minimum(best_weights / sweep_count, 1))

    def _compute_cluster_terms(self) -> np.ndarray:
        """Return the rows of the kernel's ``Cluster`` struct."""
        fit, prior = self.fit, self._prior or self.fit
        has_volume = prior.volume_fractions > 0
        excess_rate = (1 - fit.smoothed_mixing) / np.where(has_volume, prior.volume_fractions, 1)
        terms = np.zeros((len(has_volume), 5))
        terms[:, 0] = np.log(prior.sizes, out=np.full(len(terms), -np.inf), where=has_volume)
        terms[:, 1] = np.log1p(excess_rate / fit.smoothed_mixing)
        terms[:, 2] = excess_rate / (2 * fit.statistics.totals.weight)
        if negative := fit.statistics.negative:
            inside, between, _ = fit.negative_rates
            terms[:, 3] = (between - inside) * negative.volume / (2 * negative.totals.weight)
        terms[:, 4] = fit.statistics.volume
        return terms
