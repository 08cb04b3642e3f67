"""The entry point of the search: from a graph and validated options to labels."""

import math

import numpy as np

from nedcore.runtime.pool import ThreadPool
from nedgraph._utils.thread_pool import WORK_PER_THREAD
from nedgraph.detect.engine.constraints import Constraints, dissolve_oversized
from nedgraph.detect.engine.memetic import run_memetic_search
from nedgraph.detect.engine.objectives import DEFAULT_OPTIONS, ObjectiveOptions, make_problem
from nedgraph.detect.engine.parameters import PRESETS
from nedgraph.detect.engine.problem import Problem, Searcher, coarsen_labels, make_singletons
from nedgraph.detect.engine.repair import ConstraintRepair
from nedgraph.detect.engine.runs import run_search
from nedgraph.graph import Graph


def estimate_search_work(graph: Graph) -> int:
    """Return the work to size a pool for. A graph that is not large uses at most two threads."""
    entries, parameters = 2 * graph.n_edges, PRESETS["default"]
    if entries >= parameters.large_entries:
        return entries
    return WORK_PER_THREAD if 2 * entries >= parameters.small_entries else 0  # for two V-cycles


def optimize(
    graph: Graph,
    pool: ThreadPool,
    *,
    objective: str = "modularity",
    resolution: float | None = None,
    options: ObjectiveOptions = DEFAULT_OPTIONS,
    initial: np.ndarray | None = None,
    keep_initial: bool = False,
    fixed: np.ndarray | None = None,
    n_clusters: int | None = None,
    min_size: int = 1,
    max_size: int | None = None,
    n_iterations: int | None = None,
    seed: int = 0,
    deadline: float = math.inf,
) -> np.ndarray:
    """Return int32 labels below n. The arguments must be valid, and are not modified.

    With ``keep_initial``, a feasible ``initial`` is a candidate for the result. ``fixed`` has a
    label for each fixed vertex and -1 for the others. ``deadline`` is in ``time.monotonic``.
    """
    if graph.n_nodes == 0:
        return make_singletons(0)
    searcher = Searcher(pool, seed, deadline)
    searcher.progress_goal = 1.0 if deadline == math.inf else 0.0
    problem = make_problem(graph, objective, resolution, pool, options=options)
    problem = problem.with_size_limits(min_size, max_size, options.node_sizes)
    nodes = None
    if fixed is not None:
        problem, nodes = _contract_fixed(problem, fixed, searcher)
        initial = None if initial is None else coarsen_labels(initial, nodes)
    constraints = Constraints(problem, n_clusters, searcher)

    # Search without n_clusters and min_size.
    relaxed = problem.with_limits(min_size=1)
    start = None if initial is None else dissolve_oversized(problem, initial)
    results = [run_search(relaxed, start, n_iterations, searcher)]
    if not problem.is_pairwise and problem.is_unconstrained:
        # Whole components can be optimal and still unreachable by local moves.
        results.append(searcher.split_components(relaxed, np.zeros_like(results[0]))[0])
    if keep_initial and start is not None:
        start = searcher.split_components(relaxed, start)[0]
        results.append(searcher.improve_labels(relaxed, start, n_iterations))

    # Repair the constraints, and spend any remaining time on the memetic search.
    repair = ConstraintRepair(constraints)
    repaired = repair.repair_labels(searcher.sort_by_value(relaxed, results)[0])
    candidates = [] if repaired is None else [repaired]
    if keep_initial and initial is not None:
        candidates.append(constraints.split_disconnected(initial))
    candidates = [labels for labels in candidates if constraints.is_feasible(labels)]
    if not candidates:
        raise constraints.make_error()
    if deadline < math.inf:
        best = searcher.sort_by_value(repair.problem, candidates)[0]
        candidates[0] = run_memetic_search(repair.problem, n_clusters, best, searcher)
    best = searcher.sort_by_value(problem, candidates)[0]
    return best if nodes is None else best[nodes]


def _contract_fixed(
    problem: Problem, fixed: np.ndarray, searcher: Searcher
) -> tuple[Problem, np.ndarray]:
    """Return the problem with one fixed node per fixed cluster, and each vertex's node."""
    is_fixed, nodes = fixed >= 0, make_singletons(len(fixed))
    first_members = np.full(fixed.max() + 1, len(fixed), np.int32)
    np.minimum.at(first_members, fixed[is_fixed], nodes[is_fixed])
    nodes[is_fixed] = first_members[fixed[is_fixed]]
    return searcher.contract_clusters(problem.with_fixed(is_fixed), nodes), nodes
