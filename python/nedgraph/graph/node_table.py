"""Add attributes and isolated vertices to a graph, from a table with a row per vertex."""

import re
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from nedgraph._utils.checks import is_instance
from nedgraph._utils.errors import Option, OptionError
from nedgraph._utils.lazy_modules import pd
from nedgraph._utils.node_index import NodeIndex
from nedgraph._utils.thread_pool import create_pool
from nedgraph.graph.columns import normalize_column_name
from nedgraph.graph.data import GraphData, assemble_graph, to_signed_matrix
from nedgraph.graph.tables import arrow_to_frame, to_arrow_table

NODE_KEYS = ("node", "vertex", "nodeid", "id", "name", "gene", "protein", "cell", "barcode")


def find_known_column(column_names: Sequence[Hashable], known_keys: Sequence[str]) -> int | None:
    """Return the column that matches the earliest of ``known_keys``, ignoring a suffix like id."""
    keys = list(map(normalize_column_name, column_names))
    stems = [re.sub(r"(?<=...)(s|id|label|color)$", "", key) for key in keys]
    stems = [key if key in known_keys else stem for key, stem in zip(keys, stems, strict=True)]
    return next((stems.index(key) for key in known_keys if key in stems), None)


def as_node_table(nodes: Any) -> pd.DataFrame | None:
    """Return a table as a DataFrame indexed by vertex name, and None for any other argument."""
    if (table := to_arrow_table(nodes)) is not None:
        nodes = arrow_to_frame(table)
    elif not is_instance(nodes, "pandas", "DataFrame"):
        return None
    if nodes.index.name is not None or nodes.index.dtype.kind != "i":
        return nodes
    index = find_known_column(nodes.columns, NODE_KEYS)
    return nodes if index is None else nodes.set_index(nodes.columns[index])


def _reindex_by_vertices(frame: pd.DataFrame, names: NodeIndex) -> pd.DataFrame:
    """If the index contains no vertex, index by the only column that contains all of them."""

    def locate_rows(column: Any) -> np.ndarray:
        return NodeIndex.from_names(column).locate(names.array, as_text=True)

    def is_key(column: pd.Series) -> bool:
        is_hashable = not column.hasnans and all(isinstance(x, Hashable) for x in column)
        return is_hashable and column.is_unique and bool((locate_rows(column) >= 0).all())

    if not names.count or (locate_rows(frame.index) >= 0).any():
        return frame
    keys = [key for key, column in frame.items() if is_key(column)]
    if len(keys) != 1:
        return frame
    return (frame if "id" in frame else frame.assign(id=frame.index)).set_index(keys[0])


def attach_node_table(data: GraphData, frame: pd.DataFrame, workers: int | None) -> GraphData:
    """Return the graph with the attributes of ``frame``, and its other rows as isolated vertices.

    ``frame`` is a result of ``as_node_table``.
    """
    frame = _reindex_by_vertices(frame, data.node_index)
    row_names = NodeIndex.from_names(frame.index)
    rows = row_names.locate(data.node_index.array, as_text=True)
    if len(rows) and rows.min() < 0:
        missing = data.node_index[rows.argmin()]
        raise OptionError(f"the vertex {missing!r} has no row in the table of ", Option("nodes"))
    isolated = np.setdiff1d(np.arange(row_names.count), rows)
    rows = np.concatenate([rows, isolated])
    if len(isolated):
        if data.side is not None:
            name = row_names[isolated[0]]
            raise ValueError(f"the node {name!r} has no edge, so its side is not known")
        names = NodeIndex(row_names.count, row_names.array[rows])
        entries, signed = to_signed_matrix(data).tocoo(), data.negative_csr is not None
        sources, targets = entries.row.astype(np.int32), entries.col.astype(np.int32)
        with create_pool(entries.nnz, workers) as pool:
            extended = assemble_graph(
                sources, targets, entries.data, names, False, pool, mirror=False, signed=signed
            )
        data = data.replace(csr=extended.csr, negative_csr=extended.negative_csr, node_index=names)
    padding = [None] * len(isolated)
    existing = {key: [*values, *padding] for key, values in (data.node_data or {}).items()}
    added = {key: column.to_numpy() for key, column in frame.iloc[rows].items()}
    return data.replace(node_data=existing | added)
