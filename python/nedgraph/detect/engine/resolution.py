"""The default and the automatic resolution of a pairwise objective.

``"auto"`` is the resolution whose clusters have the minimum code length. The first local moves of a
run nearly find the communities, and only later merges depend much on the resolution. So the
candidates, in steps of √2, are evaluated on the contracted level after those moves.
"""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from nedcore.runtime.pool import ThreadPool
from nedgraph.detect.engine.objectives import (
    DEFAULT_OPTIONS,
    OBJECTIVE_CLASSES,
    ObjectiveOptions,
    make_problem,
)
from nedgraph.detect.engine.problem import Problem, Searcher, make_singletons
from nedgraph.graph import Graph

_STRIDES = (4, 2, 1)  # in steps; the first brackets the optimum, and the others narrow the bracket
_MAX_STEP = 64


def resolve_resolution(
    graph: Graph,
    objective: str,
    resolution: float | str | None,
    seed: int,
    pool: ThreadPool,
    options: ObjectiveOptions = DEFAULT_OPTIONS,
) -> float | None:
    """Return the number that ``resolution`` stands for, or None if the objective has none."""
    if resolution is not None and not isinstance(resolution, str):
        return resolution
    default = OBJECTIVE_CLASSES[objective].get_default_resolution(graph)
    if default and objective == "cpm" and options.node_sizes is not None:
        # The mean entry of the matrix in which each vertex has as many rows as its size.
        for side in (0, 1):
            default /= float(
                options.node_sizes[... if graph.side is None else graph.side == side].mean()
            )
    if default is None or resolution is None or graph.data.csr.n_entries == 0:
        return default
    problem = make_problem(graph, objective, None, pool, options=options)
    positive = graph.select_positive_edges()
    if graph.bipartite:  # Modularity and CPM are symmetric in the sides, so the criterion is too.
        positive = Graph.from_data(positive.data.replace(side=None))
    criterion = make_problem(positive, "codelength", None, pool)
    return default * _to_factor(_select_step(problem, criterion, seed, pool))


def _to_factor(step: int) -> float:
    return 2 ** (step / 2)


def _select_step(problem: Problem, criterion: Problem, seed: int, pool: ThreadPool) -> int:
    """Return the step above the problem's resolution whose clusters maximize ``criterion``."""
    searcher, probe = Searcher(pool, seed), problem.parameters.probe_factor
    tolerance = problem.parameters.codelength_tolerance
    estimate = _make_estimator(problem, criterion, probe, searcher)
    step = _bracket_step(estimate, tolerance)
    for stride in _STRIDES[1:]:
        if _to_factor(step) <= 2 * probe:
            step = _narrow_step(estimate, step, stride, tolerance)
    one_cluster = np.zeros(criterion.network.n, np.int32)
    baseline = searcher.compute_value(criterion, one_cluster) / math.log(2)
    if _to_factor(step) > 2 * probe and estimate(step) > baseline:
        # This resolution may split the contracted nodes, so contract again at it.
        del estimate  # which frees its level first
        estimate = _make_estimator(problem, criterion, _to_factor(step), searcher)
        while step >= _STRIDES[0] and estimate(step - _STRIDES[0]) >= estimate(step) - tolerance:
            step -= _STRIDES[0]
        for stride in _STRIDES[1:]:
            step = _narrow_step(estimate, step, stride, tolerance)
    min_lead = problem.parameters.min_codelength_lead
    if step and estimate(step) < baseline and estimate(step) < estimate(0) + min_lead:
        # The estimate is unreliable if no clusters shorten the code, so compare complete runs.
        def evaluate_run(step: int) -> float:
            labels = Searcher(pool, seed).run_leiden(problem.scale_resolution(_to_factor(step)))
            return searcher.compute_value(criterion, labels)

        return max(sorted({0, step // 2, step}), key=evaluate_run)
    return step


def _bracket_step(estimate: Callable[[int], float], tolerance: float) -> int:
    """Return the best multiple of the longest stride."""
    stride = best = _STRIDES[0]
    for step in range(2 * stride, _MAX_STEP, stride):
        if estimate(step) > estimate(best) + tolerance:
            best = step
        elif estimate(step) < estimate(best) - tolerance or step > best + stride:
            break
    return 0 if best == stride and estimate(0) >= estimate(best) - tolerance else best


def _narrow_step(estimate: Callable[[int], float], step: int, stride: int, tolerance: float) -> int:
    """Return the lowest of ``step`` and ``step ± stride`` within ``tolerance`` of their best."""
    if step >= stride and estimate(step - stride) > estimate(step) + tolerance:
        return step - stride
    candidates = [other for other in (step - stride, step, step + stride) if other >= 0]
    best = max(map(estimate, candidates))
    return next(other for other in candidates if estimate(other) >= best - tolerance)


def _make_estimator(
    problem: Problem, criterion: Problem, probe: float, searcher: Searcher
) -> Callable[[int], float]:
    """Return a function from a step to minus the code length in bits, after moves at ``probe``."""
    groups = make_singletons(problem.network.n)
    max_passes = 2 * problem.parameters.rough_passes  # Every estimate reuses this level.
    searcher.move_nodes(problem.scale_resolution(probe), groups, max_passes)
    problem = searcher.contract_clusters(problem, groups)
    criterion = searcher.contract_clusters(criterion, groups)

    @cache
    def estimate_value(step: int) -> float:
        labels = make_singletons(problem.network.n)
        searcher.run_v_cycle(problem.scale_resolution(_to_factor(step)), labels, rough=True)
        return searcher.compute_value(criterion, labels) / math.log(2)

    return estimate_value
