"""Test multilayer structure against random layers with the same degrees."""

from dataclasses import replace

import numpy as np

from nedcore.runtime.pool import ThreadPool
from nedgraph._utils.factorize import factorize
from nedgraph.detect.inference.cluster_tests import SIGNIFICANCE_LEVEL, bound_p_value
from nedgraph.detect.inference.communities import find_communities
from nedgraph.graph import Graph
from nedgraph.graph.data import assemble_graph, list_edges
from nedgraph.multilayer.data import MultilayerData
from nedgraph.multilayer.description import Description
from nedgraph.multilayer.search import MultisliceSearch
from nedgraph.multilayer.statistics import LayerStatistics

_TEST_COUNT = 3  # The tests divide the significance level equally.
_HELD_OUT_FRACTION = 0.25


class LayerTest:
    """The tests of undirected layers without loops, whose weights count observations.

    Attributes
    ----------
    discount
        The factor on log-likelihoods, at most 1: the variance of a vertex pair's number of edges
        in independent layers, over the observed variance. An edge that persists is one
        observation, or else copies of one random graph would have structure.
    largest_layer
        The graph of the layer with the most edges.
    """

    def __init__(self, data: MultilayerData, seed: int, pool: ThreadPool) -> None:
        self._data, self._seed, self._pool = data, seed, pool
        sources, targets, _ = self._edges = list_edges(data.graph.data)
        width = data.node_index.count
        keys = data.state_nodes[sources] * np.int64(width) + data.state_nodes[targets]
        (self._pairs,), _ = factorize(keys)
        pair_count = width * (width - 1) / 2
        densities = np.bincount(data.state_layers[sources]) / pair_count
        expected = float((densities * (1 - densities)).sum())
        observed = np.square(np.bincount(self._pairs)).sum() / pair_count - densities.sum() ** 2
        self.discount = expected / observed if observed > expected else 1.0
        self.largest_layer = data.make_layer_graph(int(densities.argmax()))

    def compute_p_value(self, description: Description) -> float:
        """Return the p-value of the structure, from the cheapest test that is significant."""
        level = SIGNIFICANCE_LEVEL / _TEST_COUNT
        p_value = bound_p_value(self.discount * description.log_likelihood_ratio - description.cost)
        if p_value > level:
            p_value = min(p_value, self._test_held_out_pairs())
        if p_value > level:
            result = find_communities(self.largest_layer, seed=self._seed, workers=self._pool.size)
            p_value = min(p_value, result.p_value)
        return min(_TEST_COUNT * p_value, 1.0)

    def _test_held_out_pairs(self) -> float:
        """Return Chernoff's bound for the edges of vertex pairs that the search has not seen."""
        draws = np.random.default_rng(self._seed).random(self._pairs.max() + 1)
        is_held_out = (draws < _HELD_OUT_FRACTION)[self._pairs]
        if is_held_out.all() or not is_held_out.any():
            return 1.0
        search = MultisliceSearch(
            self._select_edges(~is_held_out), self._seed, self._pool, unit=1.0
        )
        labels = search.estimate_parameters(None, None).statistics.labels
        statistics = LayerStatistics(self._select_edges(is_held_out), labels, self._pool)
        return bound_p_value(self.discount * Description(statistics).log_likelihood_ratio)

    def _select_edges(self, mask: np.ndarray) -> MultilayerData:
        sources, targets, weights = self._edges
        columns = sources[mask], targets[mask], None if weights is None else weights[mask]
        states = self._data.graph.data.node_index
        edges = assemble_graph(*columns, states, False, self._pool, mirror=True)
        return replace(self._data, graph=Graph.from_data(edges))
