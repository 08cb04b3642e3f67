"""The births, deaths, merges and splits of clusters over ordered layers."""

import numpy as np
import pandas as pd

from nedgraph._utils.factorize import factorize
from nedgraph.detect.cluster_ids import ClusterMatching
from nedgraph.multilayer.data import MultilayerData
from nedgraph.multilayer.statistics import find_modes
from nedgraph.partition import Partition


class LayerChanges(ClusterMatching):
    """The matching that the labels define, with an index for each cluster and layer that changes.

    A vertex stays in its cluster until its next appearance, and leaves after its last one. So only
    a move, a first appearance and a last appearance are events.
    """

    def __init__(self, data: MultilayerData, partition: Partition) -> None:
        codes, layers, layer_count = partition.codes, data.state_layers, data.layer_index.count
        earlier, later = data.successive_states
        is_move = codes[earlier] != codes[later]
        earlier, later = earlier[is_move], later[is_move]
        last = data.states_by_node[data.appearance_counts.cumsum() - 1]
        first, last = data.first_states, last[layers[last] + 1 < layer_count]
        offsets = codes * np.int64(layer_count)
        (sources, targets, arrivals, departures), keys = factorize(
            offsets[earlier] + layers[later],
            offsets[later] + layers[later],
            offsets[first] + layers[first],
            offsets[last] + layers[last] + 1,
        )
        count = len(keys)
        moved_out, moved_in, arrived, departed = (
            np.bincount(rows, minlength=count) for rows in (sources, targets, arrivals, departures)
        )
        clusters, self._layers = np.divmod(keys, layer_count)
        growth = moved_in + arrived - moved_out - departed
        totals = growth.cumsum() - growth
        self._previous_sizes = totals - totals[np.searchsorted(clusters, clusters)]
        self._sizes = self._previous_sizes + growth
        self._retained_counts = self._previous_sizes - moved_out - departed
        is_new = self._previous_sizes == 0
        self._surviving_counts = np.where(is_new, moved_in, self._previous_sizes - departed)
        self._related = np.where(
            is_new, find_modes(targets, sources, count), find_modes(sources, targets, count)
        )
        self.ids, self._layer_keys = partition.clusters[clusters], data.layer_index.array

    def make_change_table(self) -> pd.DataFrame:
        """Return the changes after the first layer, sorted by layer and cluster."""
        table = super().make_change_table()
        table.insert(0, "layer", pd.Index(self._layer_keys, tupleize_cols=False)[self._layers])
        rows = np.argsort(self._layers, kind="stable")
        return table.iloc[rows[self._layers[rows] > 0]].reset_index(drop=True)
