"""Write a graph as an edge table, GraphML or GEXF."""

import re
import warnings
from collections.abc import Hashable, Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np

from nedgraph._utils.checks import is_instance
from nedgraph._utils.factorize import to_value_array
from nedgraph._utils.node_index import NodeIndex
from nedgraph.graph import Graph, GraphLike, as_graph
from nedgraph.graph.attributes import Document
from nedgraph.graph.data import list_edges
from nedgraph.graph.options import DEFAULT_WEIGHT
from nedgraph.io.atomic import atomic_write
from nedgraph.io.names import clean_fields, escape_field
from nedgraph.io.source import PathLike, split_suffixes
from nedgraph.io.table.edges import KIND_COLUMN
from nedgraph.io.write_tables import (
    DictionaryColumn,
    convert_names,
    format_names_as_text,
    needs_quotes,
    quote_field,
    select_output_format,
    write_table,
)
from nedgraph.partition import (
    PartitionLike,
    Unassigned,
    as_memberships,
    as_partition,
    locate_members,
)

_MARKUP_FORMATS = ("graphml", "gexf")
GRAPH_OUTPUTS = ("csv", "tsv", "parquet", *_MARKUP_FORMATS)

_XML_DECLARATION = b'<?xml version="1.0" encoding="UTF-8"?>\n'
_EDGELIST_BATCH_SIZE = 1 << 16


def write_graph(
    graph: GraphLike,
    path: PathLike,
    partition: PartitionLike = None,
    *,
    node_data: Any = None,
    format: str | None = None,
    weight: Hashable = DEFAULT_WEIGHT,
    directed: bool | None = None,
    unassigned: Unassigned = "error",
    escape_formulas: bool = True,
    inputs: Iterable[PathLike] = (),
) -> None:
    """Write a graph so that ``read_graph`` gives it back, or to standard output for ``"-"``.

    GraphML and GEXF hold the vertices' attributes. A graph that was read from such a file is
    written in that format as it came, with the new attributes added. In an edge table an
    isolated vertex has an edge of weight 0, a digraph has Gephi's column ``type``, and a signed
    or bipartite graph has the column ``graph_kind``. A failure leaves an existing file intact.

    Parameters
    ----------
    graph
        A ``Graph``, or anything that ``Graph(data)`` takes.
    path
        The file to write.
    partition
        Clusters to store as the vertices' attribute ``cluster``, or in an edge table as the
        columns ``source_cluster`` and ``target_cluster``. A cover adds ``clusters``, and a
        hierarchy ``level_0`` and so on.
    node_data
        More attributes to store in the same way: a DataFrame indexed by name, or a dict of
        columns, each a dict or Series by name or a value for each vertex.
    format
        "csv", "tsv", "parquet", "graphml" or "gexf". By default the suffix determines it, which
        may be followed by .gz, .bz2 or .xz. The suffix .edgelist selects networkx's edge list.
    escape_formulas, inputs
        As for ``write_partition``.

    Examples
    --------
    >>> import nedgraph as ng
    >>> ng.write_graph(ng.Graph.from_edges(["a"], ["b"], nodes=["a", "b", "c"]), "-")
    source,target,weight
    a,b,1
    c,c,0
    """
    is_edgelist = format is None and split_suffixes(path)[1:][-1:] == ["edgelist"]
    format = select_output_format(path, format, GRAPH_OUTPUTS)
    graph = as_graph(graph, directed, weight)
    added = {} if node_data is None else _align_node_data(node_data, graph.data.node_index)
    if partition is not None:
        added |= _make_cluster_columns(partition, graph, unassigned)
    document = graph.data.document
    is_extended = document and document.format == format and (added or document.as_stated)
    if document and not is_extended:
        _warn_about_dropped_content(document, format)
    if is_edgelist:
        chunks = _format_edgelist(graph, _make_edge_table(graph, added))
    elif format not in _MARKUP_FORMATS:
        columns = _make_edge_table(graph, added)
        write_table(columns, path, format=format, escape_formulas=escape_formulas, inputs=inputs)
        return
    elif document and is_extended:
        from nedgraph.io.write_extended import extend_document

        chunks = iter([_XML_DECLARATION, extend_document(graph, document, added)])
    else:
        from nedgraph.io.write_markup import render_document

        chunks = chain([_XML_DECLARATION], render_document(graph, format, added))
    with atomic_write(path, inputs) as file:
        for chunk in chunks:
            file.write(chunk)


def _format_edgelist(graph: Graph, table: dict[str, Any]) -> Iterator[bytes]:
    """Yield lines like ``a b {'weight': 2.0}``, which ``networkx.read_edgelist`` reads."""
    kinds = [kind for kind in ("directed", "signed", "bipartite") if getattr(graph, kind)]
    if kinds:
        yield f"# {KIND_COLUMN}: {' '.join(kinds)}\n".encode()
    yield b"# source\ttarget\n"
    names = format_names_as_text(graph.nodes)
    if clean_fields(names) != names:
        names = list(map(escape_field, names))
    if needs_quotes(names) or any(re.search(r"[\s{}]", name) for name in names):
        names = list(map(quote_field, names))
    sources, targets = table.pop("source").codes, table.pop("target").codes
    attributes = {name: x for name, x in table.items() if name not in ("type", KIND_COLUMN)}
    for start in range(0, len(sources), _EDGELIST_BATCH_SIZE):
        rows = slice(start, start + _EDGELIST_BATCH_SIZE)
        columns = [
            (x.values[x.codes[rows]] if isinstance(x, DictionaryColumn) else x[rows]).tolist()
            for x in attributes.values()
        ]
        yield "".join(
            f"{names[source]}\t{names[target]}\t{dict(zip(attributes, values, strict=True))}\n"
            for source, target, *values in zip(
                sources[rows].tolist(), targets[rows].tolist(), *columns, strict=True
            )
        ).encode()


def _warn_about_dropped_content(document: Document, format: str) -> None:
    """Warn about content of the source document that the output will not contain."""
    attributes = document.columns if format not in _MARKUP_FORMATS else ()
    dropped = [*(f"the vertices' {name!r}" for name in attributes), *document.extras]
    if dropped:
        remedy = f"A .{document.format} file" if format != document.format else "Default options"
        warnings.warn(f"left out: {', '.join(dropped)}. {remedy} would keep them", stacklevel=3)


def _align_node_data(node_data: Any, names: NodeIndex) -> dict[str, DictionaryColumn]:
    if not hasattr(node_data, "items") or is_instance(node_data, "pandas", "Series"):
        raise TypeError("node_data must be a DataFrame or a dict of columns")
    if is_instance(node_data, "pandas", "DataFrame") and "node" in node_data:
        node_data = node_data.set_index("node")
    return {str(name): _align_column(column, name, names) for name, column in node_data.items()}


def _encode_attribute(values: Any) -> DictionaryColumn:
    from nedgraph.io.write_markup import encode_column

    return encode_column(values)


def _align_column(column: Any, name: Hashable, names: NodeIndex) -> DictionaryColumn:
    """Reorder a column to the vertex order. Vertices that it omits get None."""
    if not hasattr(column, "keys"):
        if len(column) != names.count:
            raise ValueError(f"{name!r} has {len(column):,} values for {names.count:,} vertices")
        return _encode_attribute(column)
    is_series = is_instance(column, "pandas", "Series")
    codes, values = _encode_attribute(column if is_series else list(column.values()))
    rows = NodeIndex.from_names(column.keys()).locate(names.array, as_text=True)
    if names.count and len(codes) and rows.max() < 0:
        raise ValueError(f"no name in the column {name!r} is a vertex of the graph")
    return DictionaryColumn(np.append(codes, [len(values) - 1])[rows], values)


def _make_cluster_columns(
    partition: PartitionLike, graph: Graph, unassigned: Unassigned
) -> dict[str, DictionaryColumn]:
    def encode_labels(labels: PartitionLike) -> DictionaryColumn:
        return DictionaryColumn(*as_partition(labels, graph, unassigned))

    if hasattr(partition, "n_levels"):
        levels = {
            f"level_{i}": encode_labels(partition.level(i)) for i in range(partition.n_levels)
        }
        return {"cluster": encode_labels(partition.leaves), **levels}
    if not hasattr(partition, "_memberships"):
        return {"cluster": encode_labels(partition)}
    cover = as_memberships(partition)
    labels: list[list[Any]] = [[] for _ in range(graph.n_nodes)]
    indices = locate_members(cover, graph.data.node_index).tolist()
    for index, label in zip(indices, cover.clusters[cover.codes].tolist(), strict=True):
        labels[index].append(label)
    return {
        "cluster": _encode_attribute([x[0] if x else None for x in labels]),
        "clusters": _encode_attribute([";".join(map(str, x)) for x in labels]),
    }


def _make_edge_table(graph: Graph, added: dict[str, DictionaryColumn]) -> dict[str, Any]:
    sources, targets, weights = list_edges(graph.data)
    isolated = np.diff(graph.data.csr.indptr) == 0
    if isolated.any() and (graph.directed or graph.signed):
        isolated[sources] = isolated[targets] = False  # Incoming and negative edges count too.
    if isolated.any():
        vertices = np.flatnonzero(isolated).astype(np.int32)
        placeholders = _make_placeholder_edges(vertices, graph.side)
        weights = np.append(np.ones(len(sources)) if weights is None else weights, 0.0 * vertices)
        sources, targets = np.append(sources, placeholders[0]), np.append(targets, placeholders[1])
    names = convert_names(graph.nodes)
    columns: dict[str, Any] = {
        "source": DictionaryColumn(sources, names),
        "target": DictionaryColumn(targets, names),
    }
    if weights is not None:
        columns["weight"] = weights
    if graph.directed:
        columns["type"] = DictionaryColumn(
            np.zeros(len(sources), np.int8), to_value_array(["Directed"])
        )
    if graph.signed or graph.bipartite:
        kind = to_value_array(["signed" if graph.signed else "bipartite"])
        columns[KIND_COLUMN] = DictionaryColumn(np.zeros(len(sources), np.int8), kind)
    for name, (codes, values) in added.items():
        columns[f"source_{name}"] = DictionaryColumn(codes[sources], values)
        columns[f"target_{name}"] = DictionaryColumn(codes[targets], values)
    return columns


def _make_placeholder_edges(
    vertices: np.ndarray, side: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return rows for isolated vertices: loops, or edges to the other side's first vertex."""
    if side is None:
        return vertices, vertices
    if side.min() == side.max():
        raise ValueError("an edge table cannot hold a bipartite graph with an empty side")
    is_right = side[vertices]
    return np.where(is_right, side.argmin(), vertices), np.where(is_right, vertices, side.argmax())
