"""Adapt a previous partition to a changed graph with few moves."""

import numpy as np

from nedcore.search.partitions import intersect_partitions
from nedgraph.detect.engine.constraints import Constraints, dissolve_oversized
from nedgraph.detect.engine.problem import make_singletons
from nedgraph.detect.engine.repair import ConstraintRepair


def revise_labels(
    constraints: Constraints,
    previous: np.ndarray,
    is_new: np.ndarray,
    is_unchanged: np.ndarray | None,
    may_regroup: bool,
    allows_oversized: bool = False,
) -> np.ndarray:
    """Return feasible labels near ``previous``, in which the ``is_new`` vertices are singletons.

    ``is_unchanged`` marks the clusters that no change has touched, or is None if the previous graph
    is unknown. Unless ``may_regroup``, clusters neither merge nor split while they are connected.
    With ``allows_oversized``, ``min_size`` takes precedence over ``max_size``.
    """
    problem, searcher = constraints.problem, constraints.searcher
    parameters = problem.parameters
    if is_unchanged is not None and is_unchanged.all():
        # Equal statistics do not prove equal edges, so connectedness is still checked.
        labels = constraints.split_disconnected(previous)
        if constraints.is_feasible(labels):
            return labels
    start = dissolve_oversized(problem, previous)
    if allows_oversized and is_unchanged is not None:
        start = intersect_partitions(previous, start * ~is_unchanged)
    sizes = np.bincount(start)[start]
    is_assigned = ~is_new & (sizes == np.bincount(previous)[previous])
    keep_count = bool(constraints.n_clusters) and constraints.n_clusters == len(np.unique(start))
    moving = problem.with_limits(min_gain=parameters.min_gain, keep_count=keep_count)
    is_fixed = np.zeros_like(is_new) if is_unchanged is None else is_unchanged & is_assigned
    labels = start.copy()
    if may_regroup:
        search = searcher.bind(moving.with_fixed(is_fixed))
        search.move_nodes(labels)
        search.run_v_cycle(labels, refine=True)
    if may_regroup and is_unchanged is None:
        # Even on an identical graph a search finds small gains, which are no reason to regroup.
        partitions = make_singletons(len(start)), start, labels
        baseline, before, after = (searcher.compute_value(problem, p) for p in partitions)
        may_regroup = not 0 < after - before < parameters.tolerance * max(before - baseline, 1)
    if not may_regroup:
        labels = start.copy()
        if not is_assigned.all():
            searcher.run_v_cycle(moving.with_fixed(is_assigned), labels)
        labels = constraints.split_disconnected(labels)
        # min_gain does not apply to singletons: detached vertices move freely, previous ones stay.
        moving = moving.with_fixed(is_fixed | is_assigned & (sizes == 1))
        searcher.move_nodes(moving.with_limits(min_gain=parameters.clear_gain), labels)
    labels = constraints.split_disconnected(labels)
    if constraints.is_feasible(labels):
        return labels
    repair = ConstraintRepair(constraints)
    merged = repair.merge_clusters(labels.copy())  # which, unlike a full repair, is local
    if allows_oversized or constraints.is_feasible(merged):
        return merged
    repaired = repair.repair_labels(labels, first_only=True)
    if repaired is None:
        raise constraints.make_error()
    return repaired
