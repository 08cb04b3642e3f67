"""From a candidate partition to each vertex's most probable cluster."""

import math
from operator import attrgetter
from typing import Any

from nedcore.runtime.pool import ThreadPool
from nedgraph.detect.engine import optimize
from nedgraph.detect.inference.model import DECISIVE_EVIDENCE, ModelFit, PlantedPartitionModel
from nedgraph.detect.inference.sampling import GibbsSampler, Marginals

_BLOCK_SWEEPS = 20
_MAX_BLOCKS = 20
_SWEEPS_PER_MOVED_FRACTION = 200
_CHAIN_BUDGET = 1 << 28  # matrix entries that one long chain may read
# A chain can lose clusters but not gain any, and it converges slowly from too many.
_CHAIN_STARTS: tuple[dict[str, Any], ...] = ({"resolution": 2.0}, {"n_clusters": 8})


def evaluate_labels(model: PlantedPartitionModel, fit: ModelFit, pool: ThreadPool) -> Marginals:
    """Return the labels unchanged, with the probability of each given all the others."""
    return GibbsSampler(model, fit, 0, pool).estimate_marginals(1, is_frozen=True)


def sample_near(
    model: PlantedPartitionModel, start: ModelFit, seed: int, pool: ThreadPool
) -> Marginals:
    """Sample around a candidate, for longer the more vertices are uncertain."""
    if start.has_small_clusters:  # Sampling would merge them, as it fits each size to itself.
        return evaluate_labels(model, start, pool)
    sampler = GibbsSampler(model, start, seed, pool, start.evidence < DECISIVE_EVIDENCE)
    sampler.run_sweeps(1)
    max_sweeps = min(_BLOCK_SWEEPS, _CHAIN_BUDGET // 8 // model.graph.data.csr.n_entries)
    sweep_count = math.ceil(_SWEEPS_PER_MOVED_FRACTION * sampler.moved_fraction)
    sweep_count = max(min(sweep_count, max_sweeps), 1)
    sampler.run_sweeps(sweep_count - 1)
    pool.report_progress(0.5)
    return sampler.estimate_marginals(sweep_count)


def run_long_chains(
    model: PlantedPartitionModel, min_evidence: float, seed: int, pool: ThreadPool
) -> GibbsSampler:
    """Run a chain from each start while it may reach ``min_evidence``, and return the best.

    Near the detectability threshold an optimizer fits noise. A chain forgets that start: clusters
    that the data supports grow, and the others vanish.
    """
    budget = _CHAIN_BUDGET // model.graph.data.csr.n_entries // _BLOCK_SWEEPS
    block_count, samplers = min(max(budget, 2), _MAX_BLOCKS), []
    for index, options in enumerate(_CHAIN_STARTS):
        samplers.append(sampler := _start_chain(model, options, seed, pool))
        history = [-math.inf] * 3
        for block in range(block_count):
            sampler.run_sweeps(_BLOCK_SWEEPS)
            history.append(sampler.evidence)
            pool.report_progress((index + (block + 1) / block_count) / len(_CHAIN_STARTS))
            rate = (history[-1] - history[-4]) / 3
            if rate <= 0 or history[-1] + rate * (block_count - block - 1) < min_evidence:
                break
        min_evidence = max(min_evidence, sampler.evidence)
    return max(samplers, key=attrgetter("evidence"))


def finish_chain(sampler: GibbsSampler) -> Marginals:
    """Return the marginals of a chain that has converged."""
    return sampler.estimate_marginals(2 * _BLOCK_SWEEPS)


def sample_bisection(
    model: PlantedPartitionModel, seed: int, pool: ThreadPool
) -> tuple[Marginals, float, float]:
    """Return the marginals of a chain over two clusters, its evidence, and its bits per vertex.

    In a random graph the bits saved decay. They stay high above the detectability threshold, even
    where the bound on the evidence is too loose to be positive.
    """
    sampler = _start_chain(model, {"n_clusters": 2}, seed, pool)
    sampler.run_sweeps(3 * _BLOCK_SWEEPS)
    marginals = finish_chain(sampler)
    bits = sampler.fit.log_likelihood_ratio / (model.vertex_count * math.log(2))
    return marginals, sampler.evidence, bits


def _start_chain(
    model: PlantedPartitionModel, options: dict[str, Any], seed: int, pool: ThreadPool
) -> GibbsSampler:
    # The search gets its own pool, since it would report the whole progress as done.
    with ThreadPool(pool.size, lambda _: pool.report_progress(0)) as search_pool:
        labels = optimize(model.graph, search_pool, seed=seed, **options)
    return GibbsSampler(model, model.fit(labels, pool), seed, pool)
