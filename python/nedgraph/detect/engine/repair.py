"""Constraint repair: bring a partition to a cluster count, and its sizes within limits."""

import math
from collections.abc import Iterator

import numpy as np

from nedcore.search.spanning_tree_partition import partition_spanning_forest
from nedgraph.detect.engine.constraints import Constraints
from nedgraph.detect.engine.merging import (
    MergeRule,
    merge_nodes,
    merge_small_clusters,
    reattach_fragments,
)
from nedgraph.detect.engine.problem import NO_LIMIT, make_singletons


class ConstraintRepair:
    """The repair of one set of constraints.

    Attributes
    ----------
    problem
        The constraints' problem, at a higher resolution if ``n_clusters`` required one.
    """

    def __init__(self, constraints: Constraints) -> None:
        self._constraints, self._searcher = constraints, constraints.searcher
        self.problem, self._n_clusters = constraints.problem, constraints.n_clusters
        self._min_size, self._max_size = constraints.min_size, constraints.max_size
        self._parameters = self.problem.parameters
        self._avoids_singletons = False

    def repair_labels(self, labels: np.ndarray, first_only: bool = False) -> np.ndarray | None:
        """Return the best feasible labels found from the unconstrained optimum, or None.

        With ``first_only``, return the first feasible labels, which are usually near ``labels``.
        """
        constraints, parameters = self._constraints, self._parameters
        if constraints.count_clusters(labels) < (self._n_clusters or 0):
            # Singletons would be the cheapest additional clusters, but are uninformative.
            if self._min_size == 1:
                self._avoids_singletons = not constraints.count_singletons(labels)
            labels = self._raise_resolution(labels)
        elif first_only:
            return self.run_attempts(labels, 1)
        budget = parameters.repair_work if constraints.has_size_limits else parameters.retry_work
        count = min(parameters.count_attempts(budget, self.problem.work), parameters.max_attempts)
        return self.run_attempts(labels, max(count, 1 + constraints.has_size_limits))

    def run_attempts(
        self, labels: np.ndarray, count: int, until_feasible: bool = True
    ) -> np.ndarray | None:
        """Return the best feasible labels of ``count`` attempts from connected ``labels``.

        With ``until_feasible``, continue beyond ``count`` until one succeeds or no start is left.
        """
        if self._constraints.is_feasible(labels) and not self._count_avoided(labels):
            return labels
        bound = self._searcher.compute_value(self.problem, labels)
        best, best_value, max_loss = None, -math.inf, self._parameters.tolerance * abs(bound)
        for attempt, start in enumerate(self._generate_starts(labels, count), 1):
            value, repaired = self._repair_start(start)
            if value > best_value:
                best, best_value = repaired, value
            is_last = attempt >= count or self._searcher.is_timed_out
            if is_last and (best is not None or not until_feasible):
                break
            if not self._n_clusters and bound - best_value <= max_loss:
                break
        return best

    def _raise_resolution(self, labels: np.ndarray) -> np.ndarray:
        """Search for a resolution with at least ``n_clusters`` clusters, and return those."""
        searcher, target = self._searcher, self._n_clusters or 1
        relaxed = self.problem.with_limits(min_size=1)
        low, high, factor = 1.0, math.inf, 1.0
        best, best_count = make_singletons(len(labels)), 0
        net_count = self._constraints.count_clusters(labels) - self._count_avoided(labels)
        for _ in range(self._parameters.max_attempts):
            if searcher.is_timed_out or high < 1.05 * low or best_count == target:
                break
            step = min(max(target / max(net_count, 1), 1.3), 8.0)
            factor = math.sqrt(low * high) if high < math.inf else factor * step
            labels = searcher.run_leiden(relaxed.scale_resolution(factor))
            count = self._constraints.count_clusters(labels)
            net_count, previous_count = count - self._count_avoided(labels), net_count
            if count >= target and min(net_count, target) >= min(best_count, target):
                best, best_count = labels, net_count
                surrogate = relaxed.surrogate.scale_resolution(factor)
                objective = surrogate if relaxed.is_pairwise else relaxed.objective
                self.problem = self.problem._replace(objective=objective, surrogate=surrogate)
            if net_count >= target:
                high = factor
            elif high == math.inf and count >= target and net_count <= previous_count:
                break  # Higher resolutions only add singletons.
            else:
                low = factor
        return best

    def _count_avoided(self, labels: np.ndarray) -> int:
        return self._constraints.count_singletons(labels) if self._avoids_singletons else 0

    def _generate_starts(self, labels: np.ndarray, count: int) -> Iterator[np.ndarray]:
        """Yield partitions to repair: first of high value, and then any that may be feasible."""
        searcher, random, n = self._searcher, self._searcher.random, len(labels)
        relaxed = self.problem.with_limits(min_size=1)
        yield labels
        uses_penalties = self._min_size > 1 and not self._n_clusters
        if uses_penalties:
            yield self._apply_penalties(labels, keep_count=False)
        total = int(self._constraints.node_sizes.sum())
        low = total / (2 * self._n_clusters) if self._n_clusters else self._min_size
        for attempt in range(max(count - 1, 2)):
            perturbed = relaxed.scale_resolution(2 ** random.uniform(0, 1.5))
            if self._max_size < NO_LIMIT:  # Leave capacity for the clusters that must merge.
                max_size = math.ceil(random.uniform(low, self._max_size))
                perturbed = perturbed.with_limits(max_size=max_size)
            start = searcher.run_leiden(perturbed, None, 0)
            if uses_penalties and attempt % 3:
                start = self._apply_penalties(start, keep_count=False)
            yield start
        yield make_singletons(n)
        mean_size = total // (self._n_clusters or max(total // self._max_size, 1))
        sizes = min(max(mean_size, self._min_size), self._max_size), self._min_size
        tree_count = self._parameters.count_attempts(self._parameters.repair_work, relaxed.work)
        for attempt in range(3 + tree_count):
            roots = random.permutation(n).astype(np.int32)
            roots = roots[np.argsort(self._constraints.component_sizes[roots], kind="stable")]
            yield partition_spanning_forest(
                relaxed.network, roots, sizes[attempt % 2], searcher.draw_seed(), searcher.pool
            )

    def _apply_penalties(self, labels: np.ndarray, keep_count: bool) -> np.ndarray:
        """Run V-cycles under increasing penalty weights until the sizes are within the limits."""
        labels = labels.copy()
        for weight in self._parameters.penalty_weights:
            if not self._constraints.compute_violation(labels):
                break
            penalized = self.problem.with_limits(penalty_weight=weight, keep_count=keep_count)
            search = self._searcher.bind(penalized, ignore_deadline=True)
            search.run_v_cycle(labels, refine=True)
            if not keep_count:
                search.split_components(labels)
        return labels

    def _repair_start(self, labels: np.ndarray) -> tuple[float, np.ndarray | None]:
        """Make ``labels`` feasible and improve them. Return their value and them, or -inf."""
        constraints, searcher = self._constraints, self._searcher
        keep_count = self._n_clusters is not None
        constrained = self.problem.with_limits(keep_count=keep_count)
        if self._avoids_singletons:
            weight = self._parameters.penalty_weights[-1]
            constrained = constrained.with_limits(min_size=2, penalty_weight=weight)
        best, best_value = None, -math.inf
        labels = self.merge_clusters(constraints.split_disconnected(labels))
        if labels.max() + 1 < (self._n_clusters or 1):
            return best_value, best
        labels = self._apply_penalties(labels, keep_count)
        for _ in range(self._parameters.max_attempts):
            if not keep_count:
                labels = self.merge_clusters(constraints.split_disconnected(labels))
            labels = self._balance_sizes(labels)
            if not constraints.is_feasible(labels):
                break
            value = searcher.compute_value(self.problem, labels) - self._count_avoided(labels)
            gain = value - best_value
            if gain > 0:
                best, best_value = labels, value
            if gain < self._parameters.tolerance / 10 or searcher.is_timed_out:
                break
            labels = labels.copy()
            searcher.run_v_cycle(constrained, labels, refine=True)
        return best_value, best

    def _balance_sizes(self, labels: np.ndarray) -> np.ndarray:
        """Return the same number of connected clusters, within the size limits if possible.

        A move can disconnect the mover's neighbors, which then follow it and change the sizes
        again. So ``min_gain`` admits only the moves that the penalty requires. Rounds stop when the
        violation is no lower than two rounds earlier.
        """
        weight = self._parameters.penalty_weights[-1]
        forced = self.problem.with_limits(penalty_weight=weight, keep_count=True, min_gain=2)
        violations = [math.inf, math.inf]
        while True:
            components = self._constraints.split_disconnected(labels)
            labels = reattach_fragments(self.problem, labels, components, self._searcher)
            violations.append(self._constraints.compute_violation(labels))
            if not 0 < violations[-1] < violations[-3]:
                return labels
            self._searcher.bind(forced, ignore_deadline=True).run_v_cycle(labels, refine=True)

    def merge_clusters(self, labels: np.ndarray) -> np.ndarray:
        """Merge the clusters below ``min_size``, and then any, down to ``n_clusters``."""
        constraints, searcher, target = self._constraints, self._searcher, self._n_clusters or 1
        if labels.max() < target or not (self._n_clusters or constraints.compute_violation(labels)):
            return labels
        min_size, max_size = 2 if self._avoids_singletons else self._min_size, self._max_size
        if not self._n_clusters:
            return merge_small_clusters(self.problem, labels, min_size, max_size, searcher)
        coarse = searcher.contract_clusters(self.problem, labels)
        rules = [MergeRule(min_size, max_size)] if min_size > 1 else []
        joining = MergeRule(self._min_size, max_size, join_components=True)
        if self._min_size > 1 and (is_small := constraints.component_sizes < self._min_size).any():
            # No local move can enlarge a small component, so those merge first.
            is_fixed = coarse.network.fixed
            is_fixed[labels[~is_small]] = True
            groups = merge_nodes(coarse.with_fixed(is_fixed), target, [joining], searcher)
            coarse, labels = searcher.contract_clusters(coarse, groups), groups[labels]
        rules += [joining, MergeRule(max_size=max_size, join_components=True)]
        if max_size < NO_LIMIT:  # Clusters that fit nowhere exceed max_size, the smallest first.
            powers = range(1, max_size.bit_length())
            rules += [MergeRule(min_size=2**power, join_components=True) for power in powers]
        rules.append(MergeRule(join_components=True))
        return merge_nodes(coarse, target, rules, searcher)[labels]
