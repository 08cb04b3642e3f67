"""A partition of a multilayer graph, and its outputs."""

from collections.abc import Hashable
from functools import cached_property

import numpy as np
import pandas as pd

from nedgraph._storage import persistent
from nedgraph._utils.checks import check_non_negative
from nedgraph._utils.factorize import factorize, to_value_array
from nedgraph._utils.thread_pool import create_pool
from nedgraph.detect.result import Clustering
from nedgraph.metrics.statistics import divide_or_nan
from nedgraph.multilayer.alignment import align_to_states
from nedgraph.multilayer.changes import LayerChanges
from nedgraph.multilayer.graph import MultilayerGraph
from nedgraph.multilayer.statistics import LayerStatistics, Parameters
from nedgraph.partition import Memberships, PartitionLike, Unassigned


@persistent("multilayer_clustering", "graph", "coupling", "resolution", partition="_partition")
class MultilayerClustering:
    """A cluster for each vertex in each of its layers. An id means one cluster in all layers.

    Parameters
    ----------
    graph
        A ``MultilayerGraph``.
    partition
        A table of ``node``, ``layer`` and ``cluster``, such as ``read_partition`` and ``track``
        return; a label per row of ``to_frame()``; or one partition of the vertices for all layers.
    coupling, resolution
        The parameters of the search that found it, which are also attributes.
    unassigned
        As for ``score``.

    Examples
    --------
    >>> import nedgraph as ng
    >>> m = ng.MultilayerGraph([[("a", "b"), ("c", "d")], [("a", "b"), ("b", "c")]])
    >>> c = ng.MultilayerClustering(m, [0, 0, 1, 1, 0, 0, 0])
    >>> c.flexibility["c"].item(), c.changes["change"].tolist()
    (1.0, ['merged', 'merged'])
    """

    def __init__(
        self,
        graph: MultilayerGraph,
        partition: PartitionLike,
        *,
        coupling: float = 1.0,
        resolution: float = 1.0,
        unassigned: Unassigned = "error",
    ) -> None:
        if not isinstance(graph, MultilayerGraph):
            raise TypeError(f"graph must be a MultilayerGraph, not {type(graph).__name__}")
        self.graph = graph
        self.coupling = check_non_negative("coupling", coupling)
        self.resolution = check_non_negative("resolution", resolution)
        self._partition = align_to_states(graph.data, partition, unassigned)

    @cached_property
    def _statistics(self) -> LayerStatistics:
        with create_pool(0) as pool:
            return LayerStatistics(self.graph.data, self._partition.codes, pool)

    @property
    def _memberships(self) -> Memberships:
        """The partition of the (node, layer) tuples, through which ``compare`` aligns results."""
        data = self.graph.data
        names = data.node_index.array[data.state_nodes].tolist()
        keys = data.layer_index.array[data.state_layers].tolist()
        return Memberships(to_value_array(list(zip(names, keys, strict=True))), *self._partition)

    @property
    def labels(self) -> np.ndarray:
        """The cluster of each row of ``to_frame()``. A search numbers them by decreasing size."""
        return self._partition.clusters[self._partition.codes]

    @property
    def n_clusters(self) -> int:
        """The number of clusters in all layers together."""
        return len(self._partition.clusters)

    @property
    def n_layers(self) -> int:
        """The number of layers."""
        return self.graph.n_layers

    @property
    def modularity(self) -> float:
        """Multislice modularity at this ``coupling`` and at resolution 1."""
        return self._statistics.compute_modularity(Parameters(self.coupling, 1.0))

    @property
    def scores(self) -> pd.DataFrame:
        """A row per layer: ``n_nodes``, ``n_clusters``, ``weight``, ``modularity``, ``coverage``.

        Ordered layers also have ``moved``: the fraction of the returning vertices whose cluster
        differs from that of their previous appearance.
        """
        data, statistics, codes = self.graph.data, self._statistics, self._partition.codes
        weights, inner = statistics.layer_weights, statistics.sum_by_layer(statistics.cell_inner)
        expected = statistics.sum_by_layer(statistics.cell_expected)
        columns = {
            "n_nodes": np.diff(data.layer_starts),
            "n_clusters": statistics.sum_by_layer(None),
            "weight": weights,
            "modularity": divide_or_nan(inner - expected, weights),
            "coverage": divide_or_nan(inner, weights),
        }
        if data.ordered:
            earlier, later = data.successive_states
            layers, is_move = data.state_layers[later], codes[earlier] != codes[later]
            columns["moved"] = divide_or_nan(
                np.bincount(layers, is_move, self.n_layers),
                np.bincount(layers, None, self.n_layers),
            )
        return pd.DataFrame(columns, self._make_layer_index())

    @property
    def flexibility(self) -> pd.Series:
        """The fraction of each vertex's coupled pairs that differ in cluster; NaN without any."""
        data = self.graph.data
        values = 1 - divide_or_nan(self._statistics.agreement_counts, data.pair_counts)
        return pd.Series(values, data.node_index.to_pandas(), name="flexibility")

    @property
    def changes(self) -> pd.DataFrame:
        """A row for each layer and cluster whose members differ from those in the layer before.

        After ``layer`` the columns are those of ``update``'s changes. A vertex remains a member
        while it is absent, until its last appearance. The layers must be ordered.
        """
        if not self.graph.ordered:
            raise ValueError("changes need ordered layers; pass ordered=True to MultilayerGraph")
        return LayerChanges(self.graph.data, self._partition).make_change_table()

    def get_layer(self, key: Hashable) -> Clustering:
        """Return the clustering of ``graph.get_layer(key)``, with the ids of all layers."""
        data, layer = self.graph.data, self.graph._locate_layer(key)
        start, stop = data.layer_starts[layer : layer + 2]
        (labels,), used = factorize(self._partition.codes[start:stop])
        ids = self._partition.clusters[used]
        with create_pool(0) as pool:
            return Clustering(data.make_layer_graph(layer), labels, pool, ids)

    def to_frame(self) -> pd.DataFrame:
        """Return the columns ``node``, ``layer`` and ``cluster``, sorted by layer and node."""
        data = self.graph.data
        nodes = data.node_index.to_pandas()[data.state_nodes]
        layers = self._make_layer_index()[data.state_layers]
        return pd.DataFrame({"node": nodes, "layer": layers, "cluster": self.labels})

    def to_series(self) -> pd.Series:
        """Return the clusters, indexed by ``layer`` and ``node``."""
        return self.to_frame().set_index(["layer", "node"])["cluster"]

    def _make_layer_index(self) -> pd.Index:
        return pd.Index(self.graph.layers.tolist(), name="layer", tupleize_cols=False)

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__} of {self.graph.n_nodes:,} vertices in {self.n_layers:,} "
            f"layers: {self.n_clusters:,} clusters, modularity {self.modularity:.4f} at coupling "
            f"{self.coupling:.3g}>"
        )
