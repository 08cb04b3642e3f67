"""Write a graph and its attributes as a new GraphML or GEXF document."""

import re
import warnings
from collections.abc import Collection, Hashable, Iterator, Mapping
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nedgraph._utils.factorize import factorize, to_value_array
from nedgraph._utils.string_array import StringArray
from nedgraph.graph import Graph
from nedgraph.graph.data import list_edges
from nedgraph.graph.options import DEFAULT_WEIGHT
from nedgraph.io.formats.markup import READERS, VIZ_ELEMENTS, has_serial_ids
from nedgraph.io.formats.records import Edges, expand_mixed_edges, locate_endpoints
from nedgraph.io.formats.strings import make_strings, to_arrow
from nedgraph.io.write_tables import DictionaryColumn, format_names_as_text

# Document templates. The first NUL stands for the nodes, and the second for the edges.
MARKUP_FORMATS = {
    "graphml": '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
    '{keys}  <graph edgedefault="{direction}">\n\0\0  </graph>\n</graphml>\n',
    "gexf": '<gexf xmlns="http://www.gexf.net/1.2draft" version="1.2"'
    ' xmlns:viz="http://www.gexf.net/1.2draft/viz">\n  <graph defaultedgetype="{direction}">\n'
    "{keys}    <nodes>\n\0    </nodes>\n    <edges>\n\0    </edges>\n  </graph>\n</gexf>\n",
}
_CHUNK_ROWS = 1 << 14
_INVALID_CHARACTER = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_ESCAPES = {ord(character): f"&#{ord(character)};" for character in '&<>"\t\n\r'}

type Template = list[str | pa.Array]  # constants, and columns with a value for each output line
type Attributes = dict[str, DictionaryColumn]


def encode_column(values: Any) -> DictionaryColumn:
    """Encode a column. The last dictionary value is None."""
    try:
        (codes,), distinct = factorize(values)
    except TypeError:  # Unhashable values, such as lists, are stored as text.
        return encode_column([x if x is None else str(x) for x in values])
    codes = np.where(codes < 0, len(distinct), codes)
    return DictionaryColumn(codes, to_value_array([*distinct.tolist(), None]))


def collect_attributes(graph: Graph) -> Attributes:
    """Return the graph's vertex attributes, and its sides as ``bipartite``."""
    columns = {str(name): values for name, values in (graph.data.node_data or {}).items()}
    columns |= {} if graph.side is None else {"bipartite": graph.side}
    return {name: encode_column(values) for name, values in columns.items()}


def make_unique_name(name: str, existing: Collection[Hashable]) -> str:
    """Return ``name``, with a numeric suffix if it is in ``existing``."""
    candidates = chain([name], (f"{name}_{number}" for number in range(2, len(existing) + 2)))
    return next(candidate for candidate in candidates if candidate not in existing)


def format_kind_instruction(graph: Graph) -> bytes:
    """Return the processing instruction that declares a signed or bipartite graph, if it is."""
    kind = b"bipartite" if graph.bipartite and graph.n_nodes else b"signed" * graph.signed
    return kind and b"<?nedgraph %s?>\n" % kind


def format_values(values: np.ndarray, format: str) -> tuple[str, list[Any]]:
    """Return the format's name for the type of ``values``, and their unescaped texts or None."""
    items, type_name = values.tolist(), "string"
    types = set(map(type, items)) - {type(None)}
    texts = items if types == {str} else [None if x is None else str(x) for x in items]
    if types == {int} and (bit_count := max(abs(x or 0) for x in items).bit_length()) < 64:
        type_name = "long" if bit_count > 31 else "int" if format == "graphml" else "integer"
    elif types in ({bool}, {float}, {int, float}):
        type_name = "boolean" if types == {bool} else "double"
        texts = [text and text.lower().replace("inf", "INF") for text in texts]
    check_characters(list(filter(None, texts)))
    return type_name, texts


def check_characters(texts: Collection[str]) -> None:
    """Reject characters that XML 1.0 cannot represent, even as character references."""
    if not "".join(texts).isprintable():
        for text in filter(_INVALID_CHARACTER.search, texts):
            raise ValueError(f"XML cannot hold the control character in {text!r}")


def _format_cells(codes: np.ndarray, texts: list[Any], prefix: str = "", suffix: str = "") -> Any:
    """Return each row's escaped text between ``prefix`` and ``suffix``, or "" if it is None."""
    if re.search('[&<>"\t\n\r]', "".join(filter(None, texts))):
        texts = [text and text.translate(_ESCAPES) for text in texts]
    cells = make_strings(["" if text is None else prefix + text + suffix for text in texts])
    return pa.DictionaryArray.from_arrays(to_arrow(codes), cells)


def _format_attributes(columns: Attributes, format: str, owner: str) -> tuple[str, Template]:
    """Return the declarations of the "node" or "edge" attributes, and their child elements."""
    check_characters(columns)
    declarations, cells = "", []
    for index, (name, (codes, values)) in enumerate(columns.items()):
        key, name = f"{owner[0]}{index}", name.translate(_ESCAPES)
        type_name, texts = format_values(values, format)
        if format == "graphml":
            attributes = f'for="{owner}" attr.name="{name}" attr.type="{type_name}"'
            declarations += f'  <key id="{key}" {attributes}/>\n'
            cells.append(_format_cells(codes, texts, f'<data key="{key}">', "</data>"))
        else:
            declarations += f'<attribute id="{key}" title="{name}" type="{type_name}"/>'
            cells.append(_format_cells(codes, texts, f'<attvalue for="{key}" value="', '"/>'))
    if format == "gexf" and columns:
        declarations = f'    <attributes class="{owner}">{declarations}</attributes>\n'
        cells = ["<attvalues>", *cells, "</attvalues>"]
    return declarations, cells


def _format_viz_elements(columns: Attributes) -> Iterator[str | pa.Array]:
    """Yield GEXF's color, position and size, for each of them that every vertex has."""
    for tag, (value_type, names) in VIZ_ELEMENTS.items():
        cells = {"z": ' z="0"'} if "z" in names else {}
        for key, name in names.items():
            if name in columns:
                codes, values = columns[name]
                type_name, texts = format_values(values, "graphml")
                is_valid = type_name in ("int", value_type) and None not in values[codes].tolist()
                if is_valid and (tag != "color" or all(0 <= x < 256 for x in values[codes])):
                    cells[key] = _format_cells(codes, texts, f' {key}="', '"')
        if cells.keys() == names.keys():
            yield from (f"<viz:{tag}", *map(cells.__getitem__, names), "/>")


def _list_attributed_edges(graph: Graph) -> tuple[Any, Any, Any, Attributes]:
    """Return sources, targets, weights and attributes, from the source document if possible."""
    document, weight_name, attributes = graph.data.document, graph.data.weight_name, {}
    if document is not None:
        reader = READERS[document.format](document.content)
        attributes = reader.read_values(reader.edges, "weight", "label")
        weights = attributes.pop(str(weight_name or DEFAULT_WEIGHT), [])
    if document is None or not attributes:
        return *list_edges(graph.data), {}
    edges = reader.read_edges()
    if not document.as_stated or edges.is_arc.any() != graph.directed:
        omitted = ", ".join(f"the edges' {name!r}" for name in attributes)
        warnings.warn(f"left out: {omitted}, as the edges were not read as declared", stacklevel=4)
        return *list_edges(graph.data), {}
    sources, targets = locate_endpoints(reader.read_nodes(), edges)
    # Row indices are passed as weights, so that each reverse arc gets its edge's row.
    expanded = expand_mixed_edges(Edges(sources, targets, np.arange(len(sources)), edges.is_arc))
    rows = expanded.weights.astype(int)
    numbers = np.array([1 if x is None else x for x in weights], float) if weight_name else None
    columns = {name: encode_column(values) for name, values in attributes.items()}
    columns = {name: column._replace(codes=column.codes[rows]) for name, column in columns.items()}
    return expanded.sources, expanded.targets, None if numbers is None else numbers[rows], columns


def render_document(graph: Graph, format: str, added: Mapping[str, Any]) -> Iterator[bytes]:
    """Return the document in chunks. An attribute that ``added`` replaces becomes previous_*."""
    columns = collect_attributes(graph)
    for name, (codes, values) in added.items():
        if (old := columns.get(name)) and old.values[old.codes].tolist() != values[codes].tolist():
            columns[make_unique_name(f"previous_{name}", {*columns, *added})] = old
        columns[name] = DictionaryColumn(codes, values)
    names = DictionaryColumn(
        np.arange(graph.n_nodes), np.array(format_names_as_text(graph.nodes), object)
    )
    check_characters(name_texts := names.values.tolist())
    ids = _format_cells(names.codes, name_texts).dictionary
    # Other programs display this attribute. Beside serial ids, it is read back as the name.
    label = "name" if format == "graphml" else "label"
    if label in columns and has_serial_ids(format, ids, columns):
        columns[make_unique_name(f"node_{label}", columns)] = columns.pop(label)
    columns = {label: names} | columns
    sources, targets, weights, edge_columns = _list_attributed_edges(graph)
    endpoints = [pa.DictionaryArray.from_arrays(to_arrow(x), ids) for x in (sources, targets)]
    node: Template = ['    <node id="', ids, '"']
    edge: Template = ['    <edge source="', endpoints[0], '" target="', endpoints[1], '"']
    if format == "gexf":
        edge += [' id="', to_arrow(np.arange(len(sources))), '"']
        edge += [] if weights is None else [' weight="', to_arrow(weights), '"']
        for template, attributes in ((node, columns), (edge, edge_columns)):
            if column := attributes.pop(label, None):
                texts = format_values(column.values, format)[1]
                template.append(_format_cells(column.codes, texts, ' label="', '"'))
    keys, node_children = _format_attributes(columns, format, "node")
    edge_keys, edge_children = _format_attributes(edge_columns, format, "edge")
    if format == "gexf":
        node_children += _format_viz_elements(columns)
    elif weights is not None:
        edge_keys += '  <key id="weight" for="edge" attr.name="weight" attr.type="double"/>\n'
        edge_children += ['<data key="weight">', to_arrow(weights), "</data>"]
    direction = "directed" if graph.directed else "undirected"
    text = MARKUP_FORMATS[format].format(keys=keys + edge_keys, direction=direction)
    header, separator, footer = (format_kind_instruction(graph) + text.encode()).split(b"\0")
    nodes = _render_elements("node", node, node_children, len(ids))
    edges = _render_elements("edge", edge, edge_children, len(sources))
    return chain([header], nodes, [separator], edges, [footer])


def _render_elements(tag: str, start: Template, children: Template, count: int) -> Iterator[bytes]:
    """Yield chunks of ``count`` lines, each with an element whose start tag begins as ``start``."""
    items: list[Any] = []
    for item in [*start, *([">", *children, f"</{tag}>\n"] if children else ["/>\n"])]:
        # The join's cost is per argument, so merge each constant into an adjacent dictionary.
        pair = [*items[-1:], item]
        dictionaries = [x for x in pair if isinstance(x, pa.DictionaryArray)]
        if dictionaries and any(isinstance(x, str) for x in pair):
            texts = _concatenate([getattr(x, "dictionary", x) for x in pair])
            items[-1] = pa.DictionaryArray.from_arrays(dictionaries[0].indices, texts, safe=False)
        elif isinstance(item, str) and items and isinstance(items[-1], str):
            items[-1] += item
        else:
            items.append(item)
    for row in range(0, count, _CHUNK_ROWS):
        chunk = [x if isinstance(x, str) else x.slice(row, _CHUNK_ROWS) for x in items]
        offsets, data = StringArray.from_arrow(_concatenate(chunk))
        yield data[: offsets[-1]].tobytes()


def _concatenate(items: Template) -> pa.Array:
    arrays = [make_strings([x])[0] if isinstance(x, str) else x.cast("string") for x in items]
    return pc.binary_join_element_wise(*arrays, make_strings([""])[0])
