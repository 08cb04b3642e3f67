"""The choice of how many Leiden runs to make on a problem, and how to combine them."""

import math
from functools import partial

import numpy as np

from nedgraph.detect.engine.constraints import dissolve_oversized
from nedgraph.detect.engine.memetic import combine_pair
from nedgraph.detect.engine.problem import NO_LIMIT, Problem, Searcher, make_singletons


def run_search(
    problem: Problem, start: np.ndarray | None, n_iterations: int | None, searcher: Searcher
) -> np.ndarray:
    """Return the best connected clusters of one or more runs."""
    parameters = problem.parameters
    is_limited = problem.limits.max_size < NO_LIMIT and n_iterations != 0
    run_once = (
        partial(_run_under_max_size, searcher=searcher) if is_limited else searcher.run_leiden
    )
    run = partial(run_once, problem, start, n_iterations)
    if parameters.combined_runs > 1 and not is_limited:
        count = parameters.count_attempts(parameters.retry_work, problem.work)
        results = [run() for _ in range(min(count, parameters.combined_runs))]
        best, *others = searcher.sort_by_value(problem, results)
        if not others or n_iterations == 0:
            return best
        for other in others:
            best = combine_pair(problem, best, other, searcher)
        return searcher.improve_labels(problem, best, n_iterations)
    results = [run()]
    if not problem.is_pairwise and problem.network.n_entries >= parameters.large_entries:
        return _combine_with_surrogate(problem, results[0], n_iterations, searcher)
    if problem.network.n > parameters.max_restart_nodes or problem.work > parameters.small_entries:
        return results[0]
    values = [searcher.compute_value(problem, results[0])]
    while len(results) < parameters.max_attempts and values.count(max(values)) < 2:
        results.append(run())
        values.append(searcher.compute_value(problem, results[-1]))
    return results[values.index(max(values))]


def _combine_with_surrogate(
    problem: Problem, labels: np.ndarray, n_iterations: int | None, searcher: Searcher
) -> np.ndarray:
    """Improve a large graph's labels through their core groups with the surrogate's clusters.

    The map equation's first moves can join dense communities that its refinement never separates.
    Modularity at a high resolution does not join them.
    """
    other = make_singletons(len(labels))
    searcher.run_v_cycle(problem.scale_resolution(math.sqrt(labels.max() + 1)), other, rough=True)
    labels = combine_pair(problem, labels, other, searcher).copy()
    searcher.move_nodes(problem, labels)
    return searcher.improve_labels(problem, labels, -1 if n_iterations == -1 else 0)


def _run_under_max_size(
    problem: Problem, start: np.ndarray | None, n_iterations: int | None, searcher: Searcher
) -> np.ndarray:
    """Run Leiden with ``max_size`` first as a penalty, so that full clusters can exchange nodes."""
    parameters, n = problem.parameters, problem.network.n
    labels = make_singletons(n) if start is None else start.copy()
    total_size = int(problem.network.sizes.sum())
    factor = max(parameters.max_size_factor * total_size / problem.limits.max_size, 1.0)
    searcher.bind(problem).run_v_cycle(labels, False, resolution_factor=factor, max_passes=2)
    for weight in parameters.penalty_weights[1::2]:
        searcher.run_v_cycle(problem.with_limits(penalty_weight=weight), labels, refine=True)
    labels = dissolve_oversized(problem, searcher.split_components(problem, labels)[0])
    searcher.move_nodes(problem, labels)
    return searcher.improve_labels(problem, labels, n_iterations)
