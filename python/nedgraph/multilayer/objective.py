"""Multislice modularity as an objective of the search."""

import numpy as np

from nedcore.runtime.pool import ThreadPool
from nedcore.search.level import Network
from nedgraph.detect.engine.objectives import Objective
from nedgraph.detect.engine.parameters import PRESETS
from nedgraph.detect.engine.problem import Problem
from nedgraph.graph import Graph
from nedgraph.graph.data import assemble_graph, get_entry_rows, list_edges
from nedgraph.metrics.flow import compute_strengths
from nedgraph.multilayer.data import MultilayerData

# Unordered layers get up to this many coupling edges per state, or more while the total is below
# both the number of edges and MIN_COUPLING_BUDGET.
MIN_COUPLING_EDGES = 4
MIN_COUPLING_BUDGET = 1 << 20


def list_coupling_edges(data: MultilayerData, seed: int) -> tuple[np.ndarray, ...]:
    """Return the sources, targets and weights of the coupling edges, for a coupling of 1.

    In unordered layers the states of a vertex form a ring, and an edge joins two states at each
    distance. If those exceed the budget, the distances above 1 are sampled with equal probability
    and weighted by its inverse, so that every coupled pair has the expected weight 1.
    """
    if data.ordered:
        earlier, later = data.successive_states
        return earlier, later, np.ones(len(earlier))
    states, counts = data.states_by_node, data.appearance_counts
    budget = max(MIN_COUPLING_BUDGET, data.graph.n_edges)
    max_edges = max(MIN_COUPLING_EDGES, budget // data.state_count)
    if data.pair_counts.sum() <= budget:
        max_edges = int(counts.max())
    edge_counts = np.minimum(counts // 2, max_edges)
    choice_counts, sample_sizes = np.maximum(counts // 2 - 1, 1), np.maximum(edge_counts - 1, 1)
    shifts = np.random.default_rng(seed).integers(choice_counts) * (edge_counts < counts // 2)
    starts, nodes = counts.cumsum() - counts, data.state_nodes[states]
    indices = np.arange(len(states))
    columns = [(states[:0], states[:0], np.ones(0))]
    for step in range(int(edge_counts.max())):
        is_active = edge_counts[nodes] > step
        indices, nodes = indices[is_active], nodes[is_active]
        choices, samples, ring_sizes = choice_counts[nodes], sample_sizes[nodes], counts[nodes]
        distances, weights = np.ones(len(nodes), np.int64), np.ones(len(nodes))
        if step:
            distances = 2 + ((step - 1) * choices // samples + shifts[nodes]) % choices
            weights = choices / samples
        weights[2 * distances == ring_sizes] /= 2  # Both endpoints list such an edge.
        partners = starts[nodes] + (indices - starts[nodes] + distances) % ring_sizes
        columns.append((states[indices], states[partners], weights))
    return tuple(map(np.concatenate, zip(*columns, strict=True)))


def build_coupled_graph(
    data: MultilayerData, coupling: float, seed: int, pool: ThreadPool
) -> Graph:
    """Return the graph of the states with the layers' edges and the coupling edges."""
    if coupling == 0:
        return data.graph
    sources, targets, weights = list_edges(data.graph.data)
    first, second, multiplicities = list_coupling_edges(data, seed)
    weights = np.concatenate(
        [np.ones(len(sources)) if weights is None else weights, coupling * multiplicities]
    )
    sources, targets = np.concatenate([sources, first]), np.concatenate([targets, second])
    names, directed = data.graph.data.node_index, data.graph.directed
    return Graph.from_data(
        assemble_graph(sources, targets, weights, names, directed, pool, mirror=not directed)
    )


class Multislice(Objective):
    """Multislice modularity, in the form of ``nedcore/search/objectives/multislice.pxd``."""

    def __init__(self, data: MultilayerData, coupling: float, seed: int, pool: ThreadPool) -> None:
        super().__init__(build_coupled_graph(data, coupling, seed, pool), pool, None)
        self._load_network(self.graph.data.csr)
        self._layers, csr = data.state_layers, data.graph.data.csr
        if self.graph.directed:
            out_strengths = np.bincount(get_entry_rows(csr), csr.weights, csr.n)
            in_strengths = np.bincount(csr.indices, csr.weights, csr.n)
            strengths = np.stack([out_strengths + in_strengths, out_strengths - in_strengths])
        else:
            strengths = compute_strengths(csr)[None]
        self._strengths = strengths / self._max_weight

    def make_problem(self, resolution: float | None) -> Problem:
        layers, row_count = self._layers, len(self._strengths)
        volumes = np.bincount(layers, self._strengths[0])
        masses = self._strengths / np.sqrt(volumes + (volumes == 0))[layers]
        states = np.tile(np.arange(len(layers), dtype=np.int32), row_count)
        keys = np.concatenate([layers, -1 - layers][:row_count])
        network = self._network.with_vectors(states, keys, masses.ravel())
        return self._scale_problem(network, "multislice", resolution)

    def make_static_problem(self, resolution: float) -> Problem:
        """Return the problem with one undirected null model for all layers, which is faster."""
        strengths = self._strengths[0]
        network = self._network.with_columns(strengths[:, None] / np.sqrt(strengths.sum() or 1))
        return self._scale_problem(network, "potts", resolution)

    def _scale_problem(self, network: Network, kind: str, resolution: float | None) -> Problem:
        objective = self._make_kernel(kind, self._max_scaled_weight)
        objective = objective.scale_resolution(1.0 if resolution is None else resolution)
        return Problem(network, objective, objective, PRESETS[self.preset])
