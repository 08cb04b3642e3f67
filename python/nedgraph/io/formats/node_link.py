"""JSON: the node-link form of networkx, D3, graphology, vis.js and VOSviewer, and edge records."""

import json
import re
from dataclasses import fields
from itertools import chain, compress
from typing import Any

import numpy as np

from nedgraph._utils.lazy_modules import pd
from nedgraph.graph import Graph
from nedgraph.graph.attributes import rows_to_columns
from nedgraph.graph.data import GraphData
from nedgraph.graph.options import GraphOptions
from nedgraph.io.formats import records
from nedgraph.io.formats.records import Column, EdgeRecords, NodeRecords
from nedgraph.io.formats.strings import make_strings
from nedgraph.io.formats.unsupported import reject_format
from nedgraph.io.read_summary import ReadSummary
from nedgraph.io.source import FileError, Source

_NON_WHITESPACE = re.compile(r"\S")
_ENDPOINT_KEYS = ("source", "from", "source_id"), ("target", "to", "target_id")
_STRUCTURAL_KEYS = {*chain(*_ENDPOINT_KEYS), "id", "key", "index", "undirected"}


def read_json(source: Source, options: GraphOptions, summary: ReadSummary) -> GraphData:
    """Read an object with lists of nodes and edges, or edges alone as a table."""
    root = _parse_json(source.content().decode())
    root = root if isinstance(root, dict) else {"edges": root}
    if "elements" in root:
        reject_format("Kumu's JSON" if "connections" in root else "Cytoscape JSON")
    for key in ("network", "graph"):  # VOSviewer and JSON Graph Format have a wrapper object.
        if isinstance(root.get(key), dict) and not root.keys() & {"nodes", "links", "edges"}:
            root = root[key]
    nodes, links = root.get("nodes", root.get("items")), root.get("links", root.get("edges"))
    if isinstance(nodes, list) and isinstance(links, list):
        options.reject_options("node-link JSON", "source", "target")
        return records.build_graph(*_read_node_link(root, nodes, links), options, summary)
    if nodes is None and isinstance(links, list) and set(map(type, links)) == {dict}:
        arguments = {field.name: getattr(options, field.name) for field in fields(GraphOptions)}
        if options.directed is None and root.get("directed") is True:
            arguments["directed"] = True
        data = Graph(pd.DataFrame(links), **arguments).data
        summary.record_counts(len(links), None)
        summary.weight_column = None if data.weight_name is None else str(data.weight_name)
        return data
    expected = 'a node-link object with the lists "nodes" and "links" or "edges"'
    raise FileError(f"the JSON is neither {expected}, nor a list of edge objects")


def _parse_json(text: str) -> Any:
    """Parse one JSON value, or JSON Lines as a list."""
    decoder, values, position = json.JSONDecoder(), [], 0
    try:
        while start := _NON_WHITESPACE.search(text, position):
            value, position = decoder.raw_decode(text, start.start())
            values.append(value)
        return values[0] if len(values) == 1 else values
    except json.JSONDecodeError as error:
        raise FileError(f"the JSON is malformed: {error.msg}", error.lineno) from None
    except RecursionError:
        raise FileError("the JSON is nested too deeply") from None


def _read_node_link(root: Any, nodes: Any, links: Any) -> tuple[NodeRecords, EdgeRecords]:
    nodes, links = ([x if type(x) is dict else {"id": x} for x in y] for y in (nodes, links))
    if nodes and all(isinstance(node.get("data"), dict) and "id" not in node for node in nodes):
        reject_format("Cytoscape JSON")
    endpoints = [
        [link[key] if key in link else link.get(second, link.get(third)) for link in links]
        for key, second, third in _ENDPOINT_KEYS
    ]
    texts = list(map(_format_ids, endpoints))
    id_keys = [key for key in ("id", "key", "name") if all(key in node for node in nodes)]
    if len(id_keys) > 1:  # Prefer the first key that resolves every endpoint.
        used = set(chain(*texts))
        id_keys.sort(key=lambda key: not used <= set(_format_ids([node[key] for node in nodes])))
    ids = _format_ids([node.pop(id_keys[0]) for node in nodes] if id_keys else range(len(nodes)))
    are_integers = all(text and text.lstrip("-").isdecimal() for text in ids)
    if not are_integers and set(map(type, chain(*endpoints))) == {int}:  # D3's node indices
        texts = [[ids[i] if 0 <= i < len(ids) else str(i) for i in side] for side in endpoints]
    for item in chain(nodes, links):
        if type(item.get("attributes")) is dict:  # graphology nests the attributes.
            item |= item.pop("attributes") | item
    graph_type = root["options"].get("type") if isinstance(root.get("options"), dict) else None
    directed = root.get("directed") is True or graph_type in ("directed", "mixed")
    is_arc = np.array([directed and not link.get("undirected") for link in links], bool)
    attributes = {}
    for name in dict.fromkeys(chain.from_iterable(links)):
        if name not in _STRUCTURAL_KEYS:  # A null is a blank value, not an absent one.
            values = [link.get(name, ...) for link in links]
            texts_or_none = [None if x is ... else "" if x is None else str(x) for x in values]
            attributes[name] = [_make_column(texts_or_none, "replace")]
    labels = ("name", "label") if "items" in root or not id_keys else ()
    fallback = "strength" if "items" in root else "value"
    arrays = [records.merge_columns([_make_column(x)], len(x)) for x in (ids, *texts)]
    get_line = dict[int, int]().get  # Python's JSON parser records no line numbers.
    edges = EdgeRecords(arrays[1], arrays[2], is_arc, directed, attributes, get_line, fallback)
    return NodeRecords(arrays[0], dict(rows_to_columns(nodes)), labels, get_line), edges


def _make_column(texts: list[Any], errors: str = "strict") -> Column:
    """Return a column of the texts that are not None. ``errors`` handles lone surrogates."""
    rows = np.arange(len(texts))
    if None in texts:
        mask = [text is not None for text in texts]
        rows, texts = rows[mask], list(compress(texts, mask))
    if not all(map(str.isascii, texts)):
        texts = [text.encode(errors=errors).decode() for text in texts]
    return Column(rows, make_strings(texts))


def _format_ids(values: Any) -> list[str | None]:
    return [str(x) if type(x) is int or type(x) is str else _format_id(x) for x in values]


def _format_id(value: Any) -> str | None:
    if isinstance(value, dict):  # D3's layout replaces endpoints by node objects.
        value = value.get("id", value.get("name"))
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return None if value is None else str(tuple(value) if isinstance(value, list) else value)
