"""GML (Himsolt, "GML: A portable graph file format").

networkx's reader rejects parallel edges and non-ASCII text, and reads 1e-05 as 1.
"""

import html.entities
import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nedcore.text.dictionary import parse_integers
from nedcore.text.gml_scanner import GmlSyntaxError, scan_gml
from nedgraph._utils.string_array import StringArray
from nedgraph.graph.data import GraphData
from nedgraph.graph.options import GraphOptions
from nedgraph.io.formats import records
from nedgraph.io.formats.records import Column, EdgeRecords, NodeRecords
from nedgraph.io.formats.strings import NUMBER, make_strings, match_strings
from nedgraph.io.formats.tree import Elements, Tree
from nedgraph.io.read_summary import ReadSummary
from nedgraph.io.source import FileError, Source, truncate_repr

_ENTITY = re.compile(r"&(#\d{1,7};|#[xX][\da-fA-F]{1,6};|\w{1,31};)")
_INTEGER = re.compile(r"[-+]?[0-9]{1,30}")


def read_gml(source: Source, options: GraphOptions, summary: ReadSummary) -> GraphData:
    """Read GML. The weights are the edges' ``weight``, or else their ``value``."""
    content = source.content()
    try:
        tree = Tree(content, *scan_gml(content))
    except GmlSyntaxError as error:
        message, token, offset = error.args
        line = 1 + content.count(b"\n", 0, offset)
        raise FileError(message.format(truncate_repr(token)), line) from None
    graphs = tree.select("graph", tree.parents == 0)
    if len(graphs) != 1:
        raise FileError(f"a GML file must have one graph [ ... ], not {len(graphs)}")
    nodes, edges = (tree.select(tag, tree.parents == graphs.indices[0]) for tag in ("node", "edge"))
    ids, directed = _read_ids(nodes, "id"), bool(_read_directions(graphs, False)[0])
    labels = ("label", "name") if match_strings(ids.drop_null(), r"-?\d+").all() else ()
    attributes = {}
    for name in tree.columns.get("edge", ()):
        if name not in ("id", "source", "target", "directed", "key"):
            rows, tokens, _ = edges.get_column(name)
            attributes[name] = [Column(rows, pc.utf8_trim(tokens, '" '))]
    endpoints = _read_ids(edges, "source"), _read_ids(edges, "target")
    is_arc = _read_directions(edges, directed)
    node_records = NodeRecords(ids, _read_node_attributes(nodes), labels, nodes.get_line)
    edge_records = EdgeRecords(*endpoints, is_arc, directed, attributes, edges.get_line, "value")
    return records.build_graph(node_records, edge_records, options, summary)


def _read_directions(elements: Elements, default: bool) -> np.ndarray:
    is_directed = np.full(len(elements), default)
    rows, tokens, _ = elements.get_column("directed")
    is_directed[rows] = match_strings(tokens, '(?i)"?(1|true)"?')
    return is_directed


def _read_ids(elements: Elements, name: str) -> pa.Array:
    """Return the attribute ``name`` as unquoted strings, with integers in canonical form."""
    rows, tokens, _ = elements.get_column(name)
    if parse_integers(*StringArray.from_arrow(tokens)) is None:
        encoded = tokens.dictionary_encode()
        distinct = encoded.dictionary.to_pylist()
        ids = [str(int(text)) if _INTEGER.fullmatch(text) else _unquote(text) for text in distinct]
        tokens = make_strings(ids).take(encoded.indices)
    return records.merge_columns([Column(rows, tokens)], len(elements))


def _read_node_attributes(nodes: Elements) -> dict[str, list[Any]]:
    """Return the attributes. A node's own x, y and z override those in its ``graphics``."""
    graphics = nodes.tree.select("graphics")
    owners, attributes = nodes.rows[graphics.parents], {}
    for name in dict.fromkeys([*nodes.tree.columns.get("node", ()), "x", "y", "z"]):
        columns = [nodes.get_column(name)]
        if name in ("x", "y", "z"):
            columns.insert(0, graphics.get_column(name).remap_rows(owners))
        if name != "id" and any(len(column.rows) for column in columns):
            parse = _parse_texts if name in ("label", "name") else _parse_values
            attributes[name] = records.convert_columns(columns, len(nodes), parse)
    return attributes


def _parse_texts(column: Column) -> list[str]:
    return list(map(_unquote, column.values.to_pylist()))


def _parse_values(column: Column) -> list[Any]:
    """Convert each token to an int, a float or a str."""
    is_integer, is_number = (match_strings(column.values, x) for x in (_INTEGER.pattern, NUMBER))
    parsers = np.array([_unquote, float, int])[is_number.astype(int) + is_integer]
    return [parse(token) for parse, token in zip(parsers, column.values.to_pylist(), strict=True)]


def _unquote(token: str) -> str:
    """Strip the quotes and decode character entities. Any other ampersand stays."""
    return _ENTITY.sub(_decode_entity, token.strip('"')) if "&" in token else token.strip('"')


def _decode_entity(match: re.Match[str]) -> str:
    is_defined = match[1][0] == "#" or match[1] in html.entities.html5
    return html.unescape(match[0]) if is_defined else match[0]
