"""The compressed edge list, from which the page finds any vertex's neighbors and all bridges."""

from typing import NamedTuple

import numpy as np

from nedgraph.graph import Graph
from nedgraph.metrics.flow import compute_strengths
from nedgraph.reporting import limits
from nedgraph.reporting.encoding import (
    compress_json,
    encode_deltas,
    encode_within,
    round_significant,
)
from nedgraph.reporting.networks import get_row_entries

_MIN_BYTES_PER_EDGE = 3  # after compression, in a graph without locality


class EdgeList(NamedTuple):
    """All edges of ``n_complete`` vertices, undirected and without loops."""

    encoded: str
    n_complete: int


def encode_edge_list(graph: Graph, max_bytes: int) -> EdgeList:
    """Encode all edges, or those of as many vertices of the highest strength as fit."""
    data, n = graph.data, graph.n_nodes
    signed_matrices = [(1, data.symmetric_csr), (-1, data.symmetric_negative_csr)]
    matrices = [(sign, csr) for sign, csr in signed_matrices if csr is not None]
    order = np.argsort(-compute_strengths(data.symmetric_csr), kind="stable")
    volumes = np.sum([np.diff(csr.indptr) for _, csr in matrices], axis=0)[order].cumsum()

    def select_vertices(max_volume: int) -> np.ndarray:
        return np.sort(order[: np.searchsorted(volumes, max_volume, "right")])

    def encode_edges(max_volume: int) -> str:
        vertices, is_selected, blocks = select_vertices(max_volume), np.zeros(n, bool), []
        is_selected[vertices] = True
        for sign, csr in matrices:
            rows, entries = get_row_entries(csr, vertices)
            sources, targets = vertices[rows], csr.indices[entries]
            mask = (sources < targets) | ~is_selected[targets]
            weights = np.ones(mask.sum()) if csr.weights is None else csr.weights[entries[mask]]
            blocks.append((sources[mask], targets[mask], sign * weights))
        sources, targets, weights = map(np.concatenate, zip(*blocks, strict=True))
        return compress_json(
            {
                "source_deltas": encode_deltas(sources),
                "target_deltas": encode_deltas(targets),
                "weights": None if (weights == 1).all() else round_significant(weights).tolist(),
                "complete_deltas": encode_deltas(vertices) if len(vertices) < n else None,
            }
        )

    total_volume = int(volumes.max(initial=0))
    max_edges = min(limits.MAX_EDGES, max_bytes // _MIN_BYTES_PER_EDGE)
    max_volume = total_volume if total_volume <= 2 * max_edges else max_edges
    encoded, max_volume = encode_within(encode_edges, max_volume, max_bytes)
    return EdgeList(encoded, len(select_vertices(max_volume)))
