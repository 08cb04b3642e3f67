"""The description length of a multilayer partition, and the p-values that it bounds.

Each label is coded relative to a *parent*: the label of the vertex's previous appearance or, in
unordered layers, its most frequent one. All values are in nats, and edges count as observations.
"""

import math
from functools import cached_property

import numpy as np

from nedgraph.detect.inference.model import compute_log_factorials
from nedgraph.multilayer.statistics import LayerStatistics, find_modes


def _compute_subset_cost(total: np.ndarray | int, count: np.ndarray | int) -> np.ndarray:
    """Return the code length of a subset's size and of its ``count`` members among ``total``."""
    total, count = np.asarray(total), np.asarray(count)
    log_factorial = compute_log_factorials
    return log_factorial(total + 1) - log_factorial(count) - log_factorial(total - count)


class Description:
    """The code of a partition, for edges that count as their weight over ``unit``."""

    def __init__(self, statistics: LayerStatistics, unit: float = 1.0) -> None:
        self._statistics, self._unit = statistics, unit
        data, labels = statistics.data, statistics.labels
        if data.ordered:
            self._roots = labels[data.first_states]
            self._parents, self._children = (labels[x] for x in data.successive_states)
        else:
            self._roots = find_modes(data.state_nodes, labels, data.node_index.count)
            is_coupled = data.pair_counts[data.state_nodes] > 0
            self._parents = self._roots[data.state_nodes[is_coupled]]
            self._children = labels[is_coupled]
        self._is_move = self._parents != self._children

    @cached_property
    def log_likelihood_ratio(self) -> float:
        """The log-likelihood of the edges less that of the layers' configuration models."""
        statistics = self._statistics
        inner_rate, outer_rate = statistics.estimate_rates(self._unit)
        if inner_rate <= outer_rate:
            return 0.0
        cut = statistics.total_weight - statistics.inner
        return (statistics.inner * math.log(inner_rate) + cut * math.log(outer_rate)) / self._unit

    @cached_property
    def cost(self) -> float:
        """The code length of which states move, of the labels without a parent, and of θ."""
        sizes = np.bincount(np.concatenate([self._roots, self._children[self._is_move]]))
        sizes = sizes[sizes > 0]
        n, count = int(sizes.sum()), len(sizes)
        if count == 1:
            return 0.0
        of_members = math.lgamma(n + 1) - compute_log_factorials(sizes).sum()
        of_sizes = math.lgamma(n) - math.lgamma(count) - math.lgamma(n - count + 1)
        of_moves = _compute_subset_cost(len(self._is_move), int(self._is_move.sum()))
        of_rates = math.log(max(self._statistics.total_weight / self._unit, 1)) / 2
        return float(of_members - math.lgamma(count + 1) + of_sizes + of_moves + of_rates)

    @property
    def evidence(self) -> float:
        """The description length of a single cluster less that of this partition."""
        return self.log_likelihood_ratio - self.cost

    def bound_cluster_p_values(self, discount: float) -> np.ndarray:
        """Bound by label the probability that any set of states has as many inner edges.

        Chernoff's bound for the edges inside, across and outside each cell of an undirected graph,
        whose exponent is multiplied by ``discount``, is corrected by the code length of the
        membership in that one cluster.
        """
        statistics, count = self._statistics, int(self._statistics.labels.max()) + 1
        totals, inner = statistics.layer_weights[statistics.cell_layers], statistics.cell_inner
        cut = statistics.cell_volumes - 2 * inner
        fractions = statistics.cell_volumes / (2 * totals + (totals == 0))
        observed = np.stack([inner, cut, totals - inner - cut])
        expected = totals * [fractions**2, 2 * fractions * (1 - fractions), (1 - fractions) ** 2]
        is_defined = (observed > 0) & (expected > 0) & (inner > statistics.cell_expected)
        ratios = np.divide(observed, expected, out=np.ones_like(observed), where=is_defined)
        exponents = (observed * np.log(ratios)).sum(axis=0) / self._unit
        surprises = np.bincount(statistics.cell_labels, exponents, count)
        roots, parents, exits, entries = (
            np.bincount(labels, minlength=count)
            for labels in (
                self._roots,
                self._parents,
                self._parents[self._is_move],
                self._children[self._is_move],
            )
        )
        costs = (
            _compute_subset_cost(len(self._roots), roots)
            + _compute_subset_cost(parents, exits)
            + _compute_subset_cost(len(self._parents) - parents, entries)
        )
        return np.exp(np.minimum(costs - discount * surprises, 0))
