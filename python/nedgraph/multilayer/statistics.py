"""The statistics of a multilayer partition: its modularity, and the model that it implies.

A *cell* is one cluster in one layer. The model has the edge rates θ_in and θ_out, relative to each
layer's configuration model, and a vertex keeps its cluster from one layer to the next with
probability p. Maximizing its likelihood is maximizing modularity (Pamfil et al., 2019).
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nedcore.runtime.pool import ThreadPool
from nedgraph._utils.factorize import factorize
from nedgraph.metrics.agreement.contingency import Contingency
from nedgraph.metrics.statistics import ClusterStatistics
from nedgraph.multilayer.data import MultilayerData
from nedgraph.partition import Partition


class Parameters(NamedTuple):
    """The parameters of multislice modularity. ``coupling`` is in the unit of the weights."""

    coupling: float
    resolution: float


def cross_tabulate(rows: np.ndarray, columns: np.ndarray, row_count: int = 0) -> Contingency:
    """Return the sparse table of two arrays of non-negative int32 codes."""
    return Contingency(
        Partition(rows, np.arange(row_count or rows.max(initial=0) + 1)),
        Partition(columns, np.arange(columns.max(initial=0) + 1)),
    )


def find_modes(keys: np.ndarray, values: np.ndarray, key_count: int) -> np.ndarray:
    """Return the most frequent value of each key (the lowest in a tie), or -1 without a value."""
    table, modes = cross_tabulate(keys, values, key_count), np.full(key_count, -1, np.int32)
    order = np.lexsort((table.columns, -table.counts, table.rows))
    has_values = table.row_sizes > 0
    first_cells: np.ndarray = order[table.starts[:-1][has_values]]
    modes[has_values] = table.columns.take(first_cells)
    return modes


class LayerStatistics:
    """The statistics of int32 ``labels``, one per state and below their number."""

    def __init__(self, data: MultilayerData, labels: np.ndarray, pool: ThreadPool) -> None:
        self.data, self.labels = data, labels
        width = np.int64(labels.max() + 1)
        (self.cells,), keys = factorize(data.state_layers * width + labels)
        self.cell_layers, self.cell_labels = np.divmod(keys, width)
        statistics = ClusterStatistics.from_graph(data.graph, self.cells, len(keys), pool)
        self.total_weight = data.graph.total_weight
        self.layer_weights = self.sum_by_layer(statistics.out_volume)
        divisors = np.where(self.layer_weights > 0, self.layer_weights, 1)[self.cell_layers]
        self.cell_inner, self.cell_volumes = statistics.inner, statistics.volume
        self.cell_expected = statistics.out_volume / divisors * statistics.in_volume
        self.inner, self.expected = float(self.cell_inner.sum()), float(self.cell_expected.sum())
        self.cluster_count = int(np.count_nonzero(np.bincount(self.cell_labels)))

    def sum_by_layer(self, cell_values: np.ndarray | None) -> np.ndarray:
        """Return each layer's sum of a value per cell, or for None its number of cells."""
        return np.bincount(self.cell_layers, cell_values, self.data.layer_index.count)

    @cached_property
    def agreement_counts(self) -> np.ndarray:
        """The number of each vertex's coupled pairs that are in one cluster."""
        data, labels = self.data, self.labels
        if data.ordered:
            earlier, later = data.successive_states
            is_equal = labels[earlier] == labels[later]
            return np.bincount(data.state_nodes[later], is_equal, data.node_index.count)
        table = cross_tabulate(data.state_nodes, labels)
        return np.bincount(table.rows, table.counts * (table.counts - 1.0) / 2)

    def compute_modularity(self, parameters: Parameters) -> float:
        """Return multislice modularity."""
        coupling, resolution = parameters
        value = self.inner - resolution * self.expected + coupling * self.agreement_counts.sum()
        return float(value / (self.total_weight + coupling * self.data.pair_counts.sum()))

    def estimate_rates(self, unit: float) -> tuple[float, float]:
        """Return θ_in and θ_out. One more edge of weight ``unit`` keeps each of them positive."""
        cut = max(self.total_weight - self.inner, 0)
        expected_cut = max(self.total_weight - self.expected, 0)
        return (self.inner + unit) / (self.expected + unit), (cut + unit) / (expected_cut + unit)

    def estimate_parameters(self, unit: float) -> Parameters | None:
        """Return the parameters of the fitted model, or None if θ_in does not exceed θ_out.

        With K clusters and D = ln(θ_in / θ_out), the resolution is (θ_in − θ_out) / D. An edge
        inside a cluster adds D to the log-likelihood, and a label that equals the one it may have
        copied adds J = ln(1 + pK / (1 − p)). So ordered layers have the coupling J / D. Unordered
        layers copy from one hidden partition, for which the p(T − 1) other states that copy stand.
        """
        inner_rate, outer_rate = self.estimate_rates(unit)
        count, data = self.cluster_count, self.data
        if count == 1 or inner_rate <= outer_rate * (1 + 1e-9):
            return None
        log_ratio, pair_count = math.log(inner_rate / outer_rate), int(data.pair_counts.sum())
        agreement = (self.agreement_counts.sum() + 1 / count) / (pair_count + 1)  # below 1
        persistence, partner_count = max((count * agreement - 1) / (count - 1), 0.0), 1.0
        if not data.ordered:
            persistence = math.sqrt(persistence)  # Both states of a pair must copy.
            partner_count = max(persistence * data.mean_partner_count, 1)
        log_odds = math.log1p(persistence * count / (1 - persistence))
        coupling = unit * log_odds / (partner_count * log_ratio)
        return Parameters(coupling, (inner_rate - outer_rate) / log_ratio)
