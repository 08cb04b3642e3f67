"""Add attributes to the GraphML or GEXF that a graph was read from, and preserve the rest."""

import re
import uuid
from collections.abc import Mapping
from itertools import chain
from typing import Any

from lxml import etree

from nedgraph.graph import Graph
from nedgraph.graph.attributes import Document
from nedgraph.io import write_markup as markup
from nedgraph.io.formats.markup import KIND_INSTRUCTION

_CHUNK_SIZE = 1 << 18
_NODE_CLASS = {"class": "node"}


def extend_document(graph: Graph, document: Document, added: Mapping[str, Any]) -> bytes:
    """Return the document with the attributes and vertices that it does not have yet."""
    placeholder = uuid.uuid4().hex.encode()
    root, nodes, edge_runs = _parse_document(document.content, placeholder)
    format, padding = document.format, [None] * (graph.n_nodes - len(nodes))
    is_gexf, graph_element = format == "gexf", next(root.iter("{*}graph"))
    if is_gexf:
        groups = graph_element.findall("{*}attributes[@class='node']")
        keys = node_keys = [key for group in groups for key in group.findall("{*}attribute")]
    else:
        keys = root.findall("{*}key")
        node_keys = [key for key in keys if key.get("for", "all") in ("node", "all")]
    name_attribute = "title" if is_gexf else "attr.name"
    declarations = {key.get(name_attribute, key.get("id", "")): key for key in node_keys}
    key_ids = {key.get("id", "") for key in keys}
    label_key = None if is_gexf else declarations.get("name", declarations.get("label"))
    for node_id, name in _make_node_ids(graph, nodes):  # isolated vertices from a node table
        parent = next(graph_element.iterchildren("{*}nodes"), graph_element)
        attributes = {"id": node_id, "label": name} if is_gexf else {"id": node_id}
        nodes.append(_insert_element(parent, "node", attributes))
        if label_key is not None and node_id != name:
            _insert_element(nodes[-1], "data", {"key": label_key.get("id", "")}).text = name
    old_columns = {str(name): values for name, values in document.columns.items()}
    columns = markup.collect_attributes(graph) | dict(added)
    markup.check_characters(columns)
    for name, (codes, values) in columns.items():
        old = markup.encode_column([*old_columns.get(name, []), *padding])
        if name in old_columns and old.values[old.codes].tolist() == values[codes].tolist():
            continue
        if name in declarations:
            previous_name = markup.make_unique_name(f"previous_{name}", {*declarations, *columns})
            declarations[name].set(name_attribute, previous_name)
        key_ids.add(key := markup.make_unique_name("d", key_ids))
        type_name, texts = markup.format_values(values, format)
        if is_gexf:
            groups = [group for group in groups if group.get("mode") != "dynamic"]
            groups = groups or [_insert_element(graph_element, "attributes", _NODE_CLASS, "*")]
            _insert_element(groups[0], "attribute", {"id": key, "title": name, "type": type_name})
        else:
            attributes = {"id": key, "for": "node", "attr.name": name, "attr.type": type_name}
            _insert_element(root, "key", attributes, "{*}data", "{*}graph").tail = "\n"
        for node, code in zip(nodes, codes.tolist(), strict=True):
            if (text := texts[code]) is not None and is_gexf:
                parent = node.find("{*}attvalues")
                parent = _insert_element(node, "attvalues", {}, "*") if parent is None else parent
                _insert_element(parent, "attvalue", {"for": key, "value": text})
            elif text is not None:
                _insert_element(node, "data", {"key": key}, "{*}graph", "{*}locator").text = text
    content = etree.tostring(root.getroottree(), encoding="utf-8")
    instruction = b"" if KIND_INSTRUCTION.match(content) else markup.format_kind_instruction(graph)
    segments = zip(content.split(b"<!--%s-->" % placeholder), [*edge_runs, b"\n"], strict=True)
    return b"".join([instruction, *chain.from_iterable(segments)])


def _parse_document(content: bytes, placeholder: bytes) -> tuple[Any, list[Any], list[bytes]]:
    """Return the root, the nodes in postorder, and runs of edges that are already serialized.

    A ``placeholder`` comment replaces each run, so the tree's size does not grow with the edges.
    """
    # The reader accepts undeclared namespace prefixes, and lxml does so only with recover=True.
    options = {"resolve_entities": False, "no_network": True, "huge_tree": True, "recover": True}
    parser = etree.XMLPullParser(tag=["{*}node", "{*}edge"], strip_cdata=False, **options)
    nodes, edge_runs = [], []
    for start in range(0, len(content), _CHUNK_SIZE):
        parser.feed(content[start : start + _CHUNK_SIZE])
        elements = [element for _, element in parser.read_events()]
        new_nodes = [element for element in elements if element.tag.endswith("node")]
        nodes += [x for x in new_nodes if next(x.iterancestors("{*}graph"), None) is not None]
        if len(elements) > 2 and not new_nodes and len({x.getparent() for x in elements}) == 1:
            parent, siblings = elements[0].getparent(), elements[0].itersiblings()
            wrapper = etree.Element(parent.tag, nsmap=parent.nsmap)
            wrapper.extend(list(iter(siblings.__next__, elements[-1])))
            elements[-1].addprevious(etree.Comment(placeholder))
            text = etree.tostring(wrapper, encoding="utf-8")
            edge_runs.append(text[text.index(b">") + 1 : text.rindex(b"<")])
    root = parser.close()
    for error in parser.feed_error_log.filter_from_fatals():
        raise ValueError(f"the source document cannot be rewritten: {error.message}")
    return root, nodes, edge_runs


def _insert_element(parent: Any, tag: str, attributes: Any = None, *before_tags: str) -> Any:
    """Add a child in the parent's namespace, before the first with ``before_tags`` or else last."""
    successor = next(parent.iterchildren(*before_tags), None) if before_tags else None
    element = etree.SubElement(parent, parent.tag[: parent.tag.find("}") + 1] + tag, attributes)
    if successor is not None:
        successor.addprevious(element)
    return element


def _make_node_ids(graph: Graph, nodes: list[Any]) -> list[tuple[str, str]]:
    """Return an id and name for each vertex without a node. Serial ids are continued."""
    ids, names = [node.get("id") for node in nodes], list(map(str, graph.nodes.tolist()))
    markup.check_characters(new_names := names[len(ids) :])
    matches = [match for node_id in ids if (match := re.match(r"(n?)(\d{1,30})", node_id))]
    if not new_names or ids == names[: len(ids)] or len(matches) < len(ids):
        return [(name, name) for name in new_names]
    first = max(int(match[2]) for match in matches) + 1
    return [(f"{matches[0][1]}{first + i}", name) for i, name in enumerate(new_names)]
