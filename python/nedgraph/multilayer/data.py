"""The arrays of a multilayer graph, and their construction from a list of edges."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nedgraph._storage import persistent
from nedgraph._utils.checks import check_memory, check_node_count
from nedgraph._utils.factorize import factorize, to_value_array
from nedgraph._utils.node_index import NodeIndex
from nedgraph._utils.thread_pool import create_pool
from nedgraph.graph import Graph
from nedgraph.graph.attributes import Columns
from nedgraph.graph.data import assemble_graph

_BYTES_PER_STATE = 64


class LayeredEdges(NamedTuple):
    """The validated rows of any input. Rows of one pair in one layer add up."""

    sources: np.ndarray  # indices into ``names``, like ``targets``
    targets: np.ndarray
    weights: np.ndarray
    layers: np.ndarray  # indices into ``layer_keys``
    names: np.ndarray
    layer_keys: np.ndarray
    directed: bool
    ordered: bool
    node_data: Columns | None = None  # in the order of ``names``


@persistent(
    "multilayer_data",
    "graph",
    "node_index",
    "layer_index",
    "state_nodes",
    "state_layers",
    "ordered",
)
@dataclass(eq=False)
class MultilayerData:
    """The internal interface of ``MultilayerGraph``. States are sorted by layer, then by name."""

    graph: Graph  # the edges of all layers, with a vertex per state
    node_index: NodeIndex
    layer_index: NodeIndex
    state_nodes: np.ndarray  # int32 indices into ``node_index``
    state_layers: np.ndarray  # int32 indices into ``layer_index``
    ordered: bool

    @property
    def state_count(self) -> int:
        return len(self.state_nodes)

    @cached_property
    def layer_starts(self) -> np.ndarray:
        """The first state of each layer, followed by the number of states."""
        return np.searchsorted(self.state_layers, np.arange(self.layer_index.count + 1))

    @cached_property
    def appearance_counts(self) -> np.ndarray:
        """The number of states of each vertex, which is at least 1."""
        return np.bincount(self.state_nodes)

    @cached_property
    def states_by_node(self) -> np.ndarray:
        """The states, sorted by vertex and then by layer."""
        keys = self.state_nodes.astype(np.min_scalar_type(self.node_index.count))
        return np.argsort(keys, kind="stable").astype(np.int32)  # a radix sort up to 16 bits

    @cached_property
    def first_states(self) -> np.ndarray:
        """The first appearance of each vertex."""
        return self.states_by_node[self.appearance_counts.cumsum() - self.appearance_counts]

    @cached_property
    def successive_states(self) -> tuple[np.ndarray, np.ndarray]:
        """Each state whose vertex appears again, and that next appearance."""
        states = self.states_by_node
        has_next = np.diff(self.state_nodes[states]) == 0
        return states[:-1][has_next], states[1:][has_next]

    @cached_property
    def pair_counts(self) -> np.ndarray:
        """The number of coupled pairs of each vertex."""
        counts = self.appearance_counts
        return counts - 1 if self.ordered else counts * (counts - 1) // 2

    @property
    def mean_partner_count(self) -> float:
        """The mean number of states that a state is coupled to."""
        return 2 * int(self.pair_counts.sum()) / self.state_count

    def make_layer_graph(self, layer: int) -> Graph:
        """Return the graph of the layer with this index, in time proportional to its size."""
        csr, (start, stop) = self.graph.data.csr, self.layer_starts[layer : layer + 2]
        entries = slice(csr.indptr[start], csr.indptr[stop])
        sources = np.arange(stop - start, dtype=np.int32)
        with create_pool(0) as pool:
            data = assemble_graph(
                sources.repeat(np.diff(csr.indptr[start : stop + 1])),
                csr.indices[entries] - np.int32(start),
                None if csr.weights is None else csr.weights[entries],
                self.node_index.take(self.state_nodes[start:stop]),
                self.graph.directed,
                pool,
                mirror=False,
            )
        return Graph.from_data(data)


def assemble_layers(
    edges: LayeredEdges, permanent_names: np.ndarray, workers: int | None
) -> MultilayerData:
    """Build the states and their graph. ``permanent_names`` have a state in every layer."""
    rows = slice(None) if edges.weights.all() else np.flatnonzero(edges.weights)
    sources, targets, weights, layers = (column[rows] for column in edges[:4])
    if not len(weights):
        raise ValueError("no layer has an edge")
    (ranks, permanent), names = factorize(edges.names, permanent_names)
    width, layer_count = np.int64(len(names)), len(edges.layer_keys)
    count = layer_count * len(permanent)
    check_memory(count * _BYTES_PER_STATE, f"{len(permanent):,} vertices in {layer_count:,} layers")
    (sources, targets, _), keys = factorize(
        layers * width + ranks[sources],
        layers * width + ranks[targets],
        np.add.outer(np.arange(layer_count) * width, permanent).ravel(),
    )
    check_node_count(len(keys))
    state_layers, name_indices = np.divmod(keys, width)
    (state_nodes,), used = factorize(name_indices)
    states, directed = NodeIndex(len(keys)), edges.directed
    with create_pool(len(weights), workers) as pool:
        data = assemble_graph(
            sources, targets, weights, states, directed, pool, mirror=not directed
        )
    return MultilayerData(
        Graph.from_data(data),
        NodeIndex(len(used), to_value_array(names[used])),
        NodeIndex(layer_count, edges.layer_keys),
        state_nodes,
        state_layers.astype(np.int32),
        edges.ordered,
    )
