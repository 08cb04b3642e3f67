"""GraphML (graphml.graphdrawing.org) with yEd's labels, and GEXF (gexf.net) up to version 1.3.

networkx's readers expand entities, ignore default weights, and reject mixed graphs and early GEXF.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nedcore.text.tree import compute_postorder
from nedgraph._utils.errors import Option
from nedgraph.graph.attributes import Document
from nedgraph.graph.data import GraphData
from nedgraph.graph.options import DEFAULT_WEIGHT, GraphOptions
from nedgraph.io.formats import records
from nedgraph.io.formats.records import Column, EdgeRecords, NodeRecords
from nedgraph.io.formats.strings import find_first, match_strings, take_strings, to_numpy
from nedgraph.io.formats.tree import Elements
from nedgraph.io.formats.xml_tree import TEXT, parse_xml
from nedgraph.io.read_summary import ReadSummary, apply_declared_kind
from nedgraph.io.source import FileError, Source, truncate_repr

# Neither format can declare a graph signed or bipartite, so a processing instruction does.
KIND_INSTRUCTION = re.compile(rb"\s*+<\?nedgraph (signed|bipartite)\?>")
# GEXF's visualization elements: the value type, and the node attribute for each XML attribute.
VIZ_ELEMENTS = {
    "color": ("int", {"r": "r", "g": "g", "b": "b"}),
    "position": ("double", {"x": "x", "y": "y", "z": "z"}),
    "size": ("double", {"value": "size"}),
}
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}
_PARSERS: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys(["int", "integer", "long", "short", "byte", "biginteger"], int),
    **dict.fromkeys(["float", "double", "bigdecimal"], float),
    "boolean": lambda text: _BOOLEANS[text.strip().lower()],
}

type Keys = dict[str, tuple[str, str]]  # the name and type of each declared attribute id
type NamedColumns = Iterator[tuple[str, Column]]


def has_serial_ids(format: str, ids: pa.Array, attributes: Mapping[Any, Any]) -> bool:
    """Return whether the ids are generated serial numbers, so that labels name the vertices."""
    graphml_pattern = r"\d+" if "SUID" in attributes else r"n\d+(::n\d+)*"  # Cytoscape has SUID.
    pattern = graphml_pattern if format == "graphml" else r"n?\d+(\.0)?"
    return bool(match_strings(ids.drop_null(), pattern).all())


def _parse_typed_values(column: Column) -> list[Any]:
    """Convert to the declared type. An invalid value stays text, or is None if it is blank."""
    parse, values = _PARSERS.get(column.type.lower(), str), []
    for text in column.values.to_pylist():
        try:
            values.append(parse(text))
        except KeyError, ValueError:
            values.append(text if text.strip() else None)
    return values


class MarkupReader:
    """The logic that GraphML and GEXF share. A subclass locates declarations and values."""

    format = direction_attribute = ""
    label_attributes: tuple[str, ...]

    def __init__(self, content: bytes, weight: Any = None) -> None:
        self.weight = weight
        self.tree = tree = parse_xml(content, ["default", "data", "NodeLabel"])
        if (root := list(tree.tag_codes)[tree.tags[0]]) != self.format:
            problem = f"not {self.format}" if root in READERS else "neither GraphML nor GEXF"
            raise FileError(f"this XML is {problem}: its root element is {truncate_repr(root)}")
        if hyperedges := tree.select("hyperedge"):
            raise FileError("hyperedges cannot be read", hyperedges.get_line(0))
        self.enclosing_graphs = self.tree.find_enclosing("graph")
        if (count := len(tree.select("graph", self.enclosing_graphs < 0))) != 1:
            raise FileError(f"the file has {'more than one' if count else 'no'} graph element")
        is_in_graph, order = self.enclosing_graphs >= 0, compute_postorder(tree.parents)
        self.nodes = Elements(tree, "node", order[(tree.has_tag("node") & is_in_graph)[order]])
        self.edges = tree.select("edge", is_in_graph)

    @classmethod
    def read_graph(cls, source: Source, options: GraphOptions, summary: ReadSummary) -> GraphData:
        """Read the graph, flattening nested graphs, and attach the document for rewriting."""
        content = re.sub(rb"\A\s*+<\?xml\s[^>]*+>", b"", source.content(), count=1)
        if match := KIND_INSTRUCTION.match(content):
            options = apply_declared_kind(options, [match[1].decode()])
        reader = cls(content, options.weight)
        data = records.build_graph(reader.read_nodes(), reader.read_edges(), options, summary)
        as_stated = options.directed is None and options.weight == DEFAULT_WEIGHT
        fields = cls.format, content, data.node_data or {}, as_stated, reader.list_extras()
        return data.replace(document=Document(*fields))

    def list_declarations(self, tag: str) -> tuple[Elements, str, str]:
        """Return the declarations for "node" or "edge", and their name and type attributes."""
        raise NotImplementedError

    def read_columns(self, owners: Elements, keys: Keys) -> NamedColumns:
        """Yield the values in the children of ``owners``."""
        raise NotImplementedError

    def read_attributes(self, owners: Elements, *inline_names: str) -> dict[str, list[Column]]:
        """Return each attribute's columns: defaults, child elements, then XML attributes."""
        declarations, name_attribute, type_attribute = self.list_declarations(owners.tag)
        ids, names, types = (
            declarations.get_values(*attributes, default="").to_pylist()
            for attributes in (["id"], [name_attribute, "id"], [type_attribute])
        )
        columns, defaults = [], self.tree.select("default")
        rows, texts, _ = defaults.get_column(TEXT).remap_rows(declarations.rows[defaults.parents])
        for row, text in zip(rows, texts.to_pylist(), strict=True):
            if text.strip() or owners.tag == "node":
                values = records.merge_columns([], len(owners), text)
                columns.append((names[row], Column(np.arange(len(owners)), values, types[row])))
        keys = dict(zip(ids, zip(names, types, strict=True), strict=True))
        columns += self.read_columns(owners, keys)
        attributes: dict[str, list[Column]] = {}
        for name, column in columns + [(name, owners.get_column(name)) for name in inline_names]:
            if len(column.rows):
                attributes.setdefault(name, []).append(column)
        return attributes

    def read_values(self, owners: Elements, *inline_names: str) -> dict[str, list[Any]]:
        """Return the attributes as lists of typed values, with None for missing ones."""
        return {
            name: records.convert_columns(columns, len(owners), _parse_typed_values)
            for name, columns in self.read_attributes(owners, *inline_names).items()
        }

    def read_nodes(self) -> NodeRecords:
        """Return the nodes in postorder."""
        ids, attributes = self.nodes.get_values("id"), self.read_values(self.nodes, "label")
        labels = self.label_attributes if has_serial_ids(self.format, ids, attributes) else ()
        return NodeRecords(ids, attributes, labels, self.nodes.get_line)

    def read_edges(self) -> EdgeRecords:
        """Return the edges. Their direction defaults to their graph's, then to the outermost's."""
        edges, graphs = self.edges, self.tree.select("graph")
        texts = graphs.get_values(self.direction_attribute, default="").to_pylist()
        is_digraph = np.array([(text or texts[0]).lower() == "directed" for text in texts])
        is_arc = is_digraph[graphs.rows[self.enclosing_graphs[edges.indices]]]
        for rows, values, _ in map(edges.get_column, ("type", "directed")):
            is_set = to_numpy(pc.binary_length(values)) > 0
            is_arc[rows[is_set]] = match_strings(values, "(?i)true|1|directed")[is_set]
        endpoints = edges.get_values("source"), edges.get_values("target")
        attributes = self.read_attributes(edges, "weight")
        return EdgeRecords(*endpoints, is_arc, bool(is_digraph[0]), attributes, edges.get_line)

    def list_extras(self) -> tuple[str, ...]:
        """Describe the content that is neither structure nor an attribute."""
        has_styles = bool(self.tree.tag_codes.keys() & {"Fill", "LineStyle", "shape", "thickness"})
        has_styles |= bool((self.edges.rows[self.tree.select("color").parents] >= 0).any())
        has_times = not {"start", "end", "timestamp"}.isdisjoint(chain(*self.tree.columns.values()))
        return ("the styles of the drawing",) * has_styles + ("the times",) * has_times


def _group_by_key(ids: pa.Array, values: pa.Array, keys: Keys) -> NamedColumns:
    """Yield the name and the values of each attribute id, with indices in ``ids`` as rows."""
    encoded = ids.dictionary_encode()
    codes = to_numpy(encoded.indices).astype(np.min_scalar_type(len(encoded.dictionary)))
    groups = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
    for key, rows in zip(encoded.dictionary.to_pylist(), groups, strict=False):
        name, value_type = keys.get(key, (key, "string"))
        yield name, Column(rows, take_strings(values, rows), value_type)


class GraphmlReader(MarkupReader):
    """GraphML declares attributes in ``key`` elements, and has values in ``data`` elements."""

    format, direction_attribute, label_attributes = "graphml", "edgedefault", ("name", "label")

    def list_declarations(self, tag: str) -> tuple[Elements, str, str]:
        keys = self.tree.select("key")
        mask = match_strings(keys.get_values("for", default="all"), f"{tag}|all")
        return replace(keys, indices=keys.indices[mask]), "attr.name", "attr.type"

    def read_columns(self, owners: Elements, keys: Keys) -> NamedColumns:
        yield from self._read_yed_columns() if owners.tag == "node" else ()
        declarations = self.tree.select("key")
        yed_rows = declarations.get_column("yfiles.type").rows
        yed_ids = take_strings(declarations.get_values("id", default=""), yed_rows).to_pylist()
        keys = keys | dict.fromkeys(yed_ids, ("", "yEd"))  # Its graphics are not values.
        data = self.tree.select("data", owners.rows[self.tree.parents] >= 0)
        rows, ids = owners.rows[data.parents], data.get_values("key", default="")
        for name, column in _group_by_key(ids, data.get_values(TEXT), keys):
            if column.type != "yEd":
                yield name, column.remap_rows(rows)

    def _read_yed_columns(self) -> NamedColumns:
        """Yield the first non-blank label and the first position within each node."""
        node_rows = self.nodes.rows[self.tree.find_enclosing("node")]
        for name, attribute in (("label", TEXT), ("x", "x"), ("y", "y")):
            elements = self.tree.select("NodeLabel" if name == "label" else "Geometry")
            texts = pc.utf8_trim_whitespace(elements.get_values(attribute, default=""))
            column = Column(elements.indices, texts, "string" if name == "label" else "double")
            indices = np.flatnonzero(to_numpy(pc.binary_length(texts)))[::-1]
            yield name, column.select(indices).remap_rows(node_rows)


class GexfReader(MarkupReader):
    """GEXF has ``attribute`` and ``attvalue`` elements. Edges of all times are read."""

    format, direction_attribute, label_attributes = "gexf", "defaultedgetype", ("label", "name")

    def list_declarations(self, tag: str) -> tuple[Elements, str, str]:
        groups = self.tree.select("attributes")
        indices = groups.indices[match_strings(groups.get_values("class", default=""), tag)]
        return self.tree.select("attribute", np.isin(self.tree.parents, indices)), "title", "type"

    def read_columns(self, owners: Elements, keys: Keys) -> NamedColumns:
        for tag, (value_type, names) in VIZ_ELEMENTS.items() if owners.tag == "node" else ():
            elements = self.tree.select(tag)
            for attribute, name in (names | {"hex": "color"}).items():
                column = elements.get_column(attribute).remap_rows(owners.rows[elements.parents])
                column = column.select(np.arange(len(column.rows))[::-1])  # The first one wins.
                yield name, column if name == "color" else column._replace(type=value_type)
        owner_rows = owners.rows[self.tree.parents[self.tree.parents]]
        elements = self.tree.select("attvalue", owner_rows >= 0)
        rows, ids = owner_rows[elements.indices], elements.get_values("for", "id", default="")
        weight = str(self.weight).casefold() if owners.tag == "edge" and self.weight else None
        for name, column in _group_by_key(ids, elements.get_values("value", default=""), keys):
            column = column.remap_rows(rows)
            if name.casefold() == weight:
                differs = to_numpy(pc.not_equal(column.values[1:], column.values[:-1]))
                if (index := find_first(differs & (np.diff(column.rows) == 0))) is not None:
                    problem = "the edge's weight is dynamic: it changes with time. Export one time"
                    message = problem, " slice, or pass ", Option("weight", None)
                    raise FileError(message, owners.get_line(column.rows[index]))
            yield name, column


READERS = {"graphml": GraphmlReader, "gexf": GexfReader}
