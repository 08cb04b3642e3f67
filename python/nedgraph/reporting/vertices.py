"""The compressed vertex table for the page's search, lists and download."""

from typing import Any, NamedTuple

import numpy as np

from nedgraph._utils.lazy_modules import pd
from nedgraph.metrics.flow import compute_strengths
from nedgraph.metrics.roles import roles
from nedgraph.reporting.attributes import VertexData
from nedgraph.reporting.encoding import (
    as_json_values,
    compress_json,
    encode_deltas,
    encode_within,
    round_significant,
)
from nedgraph.reporting.limits import MAX_VERTICES_WITH_ROLES
from nedgraph.reporting.structure import Level, Overlap

_SAMPLE_ROWS = 20_000  # used to estimate the compressed size of all rows


class VertexTable(NamedTuple):
    """Compressed columns by name. If rows are omitted, ``vertex_deltas`` identifies the others."""

    encoded: str
    n_rows: int
    has_roles: bool


def encode_vertex_table(
    vertex_data: VertexData,
    main_level: Level,
    other_levels: list[Level],
    max_bytes: int,
    workers: int | None,
) -> VertexTable:
    """Encode all vertices, or as many of the highest strength as fit in ``max_bytes``."""
    graph, clustered = vertex_data.graph, main_level.clustered
    n, strengths = graph.n_nodes, compute_strengths(graph.data.symmetric_csr)
    has_roles = n <= MAX_VERTICES_WITH_ROLES
    role_table = roles(graph, clustered.ranks, workers=workers) if has_roles else None
    other_clusters = main_level.overlap and _list_other_clusters(main_level.overlap)

    def encode_rows(rows: np.ndarray) -> str:
        columns = {"node": as_json_values(graph.nodes[rows])}
        if vertex_data.labels is not None:
            columns["label"] = vertex_data.labels[rows].tolist()
        for level in (main_level, *other_levels):
            labels = level.clustered.labels[level.clustered.ranks[rows]]
            columns[level.column_name] = as_json_values(labels)
        if other_clusters:
            columns["other_clusters"] = list(map(other_clusters.get, rows.tolist()))
        if main_level.confidence is not None:
            columns["confidence"] = main_level.confidence[rows].tolist()
        if role_table is not None:
            columns |= _convert_role_columns(role_table.iloc[rows], clustered.labels)
        return compress_json(
            columns | {"vertex_deltas": encode_deltas(rows)} if len(rows) < n else columns
        )

    def encode_strongest(count: int) -> str:
        rows = np.sort(np.argpartition(-strengths, count)[:count]) if count < n else np.arange(n)
        return encode_rows(rows)

    count = n
    if n > _SAMPLE_ROWS:
        count = min(n, max_bytes * _SAMPLE_ROWS // len(encode_rows(np.arange(_SAMPLE_ROWS))))
    return VertexTable(*encode_within(encode_strongest, count, max_bytes), has_roles)


def _list_other_clusters(overlap: Overlap) -> dict[int, list[Any]]:
    labels: dict[int, list[Any]] = {}
    for vertex, label in zip(
        overlap.vertices.tolist(), as_json_values(overlap.labels), strict=True
    ):
        labels.setdefault(vertex, []).append(label)
    return labels


def _convert_role_columns(role_table: pd.DataFrame, labels: np.ndarray) -> dict[str, list[Any]]:
    """Return the columns of ``roles``, rounded, with cluster ranks replaced by ``labels``."""
    columns = {}
    for name, column in role_table.drop(columns="cluster").items():
        if name == "next_cluster":
            cells = as_json_values(labels[column.to_numpy(np.int64, na_value=0)])
        elif name == "flow":
            cells = round_significant(column.to_numpy()).tolist()
        else:
            cells = (column.round(4) if name in ("within_z", "participation") else column).tolist()
        for row in np.flatnonzero(column.isna()).tolist():
            cells[row] = None
        columns[name] = cells
    return columns
