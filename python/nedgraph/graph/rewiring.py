"""Random graphs with the degrees, strengths, signs and sides of an input graph."""

import numpy as np

from nedcore.graph.rewiring import swap_edges
from nedcore.runtime.pool import ThreadPool
from nedgraph.graph import Graph
from nedgraph.graph.data import assemble_graph

# Swaps may change a strength by this fraction, or few edges of unequal weight could move at all.
_MAX_STRENGTH_DRIFT = 0.05
_BALANCE_TOLERANCE = 1e-9
_MAX_BALANCING_STEPS = 100
# Edges are sorted by a key of 16 bits: their type, their weight class, and a random tie-breaker.
_WEIGHT_CLASSES = 1 << 9
_CLASSES_PER_DOUBLING = 16
_TIE_BREAKS = 1 << 4


class NullModel:
    """A graph's edges as the swap kernel takes them: a row for each pair of joined vertices.

    A digraph's mutual pairs stay mutual. Splitting them would double the neighbors, and
    lower the null scores. A bipartite graph's edges swap as arcs from left to right.
    """

    def __init__(self, graph: Graph) -> None:
        self._node_index, self._side = graph.data.node_index, graph.side
        self._directed, self._weighted = graph.directed, graph.weighted
        matrix = graph.to_scipy()
        self._loops = matrix.diagonal()
        # On a digraph one complex entry holds both arcs of a pair.
        pairs = (matrix + 1j * matrix.T if graph.directed else matrix).tocoo(copy=False)
        forward = pairs.data.real
        backward = pairs.data.imag if graph.directed else forward
        if graph.side is not None:
            forward, backward = (
                forward * (1 - graph.side[pairs.row]),
                forward * graph.side[pairs.row],
            )
        forward_signs, backward_signs = (
            np.sign(forward).astype(np.int8),
            np.sign(backward).astype(np.int8),
        )
        selected = np.flatnonzero(
            np.where(
                forward_signs == backward_signs,
                pairs.row < pairs.col,
                forward_signs > backward_signs,
            )
        )
        forward_signs, backward_signs = forward_signs[selected] + 1, backward_signs[selected] + 1
        keys = edge_types = (forward_signs * (forward_signs + 1) // 2 + backward_signs).astype(
            np.uint16
        )  # from 0 to 5
        if graph.weighted and len(selected):
            keys = _compute_sort_keys(
                np.abs(forward[selected]) + np.abs(backward[selected]), edge_types
            )
        selected = selected[np.argsort(keys, kind="stable")]
        self._endpoints = np.column_stack([pairs.row[selected], pairs.col[selected]]).astype(
            np.int32, copy=False
        )
        self._weights = np.column_stack([forward[selected], backward[selected]])
        self._type_starts = np.unique(np.append([0], np.cumsum(np.bincount(edge_types))))

    def draw(self, seed: int, pool: ThreadPool) -> tuple[Graph, bool]:
        """Return a random graph, and whether any swap succeeded. Loops are unchanged."""
        n, endpoints = self._node_index.count, self._endpoints.copy()
        tolerance = _MAX_STRENGTH_DRIFT if self._weighted else 0
        swap_count = swap_edges(
            endpoints, self._weights, self._type_starts, n, tolerance, seed, pool
        )
        sources, targets, weights = self._list_arcs(endpoints)
        if self._weighted:
            before, after = (
                np.stack(self._list_arcs(self._endpoints)[:2]),
                np.stack([sources, targets]),
            )
            for sign in (weights > 0, weights < 0):
                weights[sign] = self._balance_weights(
                    before[:, sign], after[:, sign], weights[sign], pool
                )
        loop_vertices = np.flatnonzero(self._loops).astype(np.int32)
        edges = np.append(sources, loop_vertices), np.append(targets, loop_vertices)
        weights = np.append(weights, self._loops[loop_vertices])
        directed = self._directed
        data = assemble_graph(
            *edges, weights, self._node_index, directed, pool, mirror=not directed, signed=True
        )
        return Graph.from_data(data.replace(side=self._side)), swap_count > 0

    def _list_arcs(self, endpoints: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the sources, targets and weights. An undirected edge is listed once."""
        if not self._directed:
            return endpoints[:, 0], endpoints[:, 1], self._weights[:, 0].copy()
        present = self._weights != 0
        return endpoints[present], endpoints[:, ::-1][present], self._weights[present]

    def _balance_weights(
        self, before: np.ndarray, after: np.ndarray, weights: np.ndarray, pool: ThreadPool
    ) -> np.ndarray:
        """Scale the weights at each vertex until its strength is as before (Sinkhorn and Knopp).

        ``before`` and ``after`` are 2 × m endpoints. Out- and in-strengths are scaled separately.
        """
        from scipy.sparse import csr_array

        n = self._node_index.count * (2 if self._directed else 1)
        if self._directed:
            before, after = (
                endpoints + np.array([[0], [self._node_index.count]])
                for endpoints in (before, after)
            )
        endpoint_weights = np.abs(np.tile(weights, 2))
        target_strengths = np.bincount(before.ravel(), endpoint_weights, n)
        matrix = csr_array((endpoint_weights, (after.ravel(), after[::-1].ravel())), shape=(n, n))
        factors = np.ones(n)
        for _ in range(_MAX_BALANCING_STEPS):
            strengths = factors * (matrix @ factors)
            corrections = np.divide(
                target_strengths, strengths, out=np.ones(n), where=strengths > 0
            )
            if np.abs(corrections - 1).max(initial=0) < _BALANCE_TOLERANCE:
                break
            factors *= np.sqrt(corrections)
            pool.report_progress(0)
        return weights * factors[after[0]] * factors[after[1]]


def _compute_sort_keys(weights: np.ndarray, edge_types: np.ndarray) -> np.ndarray:
    """Return 16-bit keys that sort edges by type, then approximately by weight."""
    log_weights = np.log2(weights)
    median = np.median(log_weights[:: 1 + len(weights) // _WEIGHT_CLASSES])
    classes = (log_weights - median) * _CLASSES_PER_DOUBLING + _WEIGHT_CLASSES / 2
    keys = edge_types * _WEIGHT_CLASSES + classes.clip(0, _WEIGHT_CLASSES - 1).astype(np.uint16)
    tie_breaks = np.random.default_rng(0).integers(_TIE_BREAKS, size=len(keys), dtype=np.uint16)
    return keys * _TIE_BREAKS + tie_breaks
