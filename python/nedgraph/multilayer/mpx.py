"""Read multinet's multiplex format: comma-separated rows under headings such as #EDGES."""

from collections import defaultdict

import numpy as np

from nedgraph._utils.factorize import factorize
from nedgraph._utils.numerals import is_number
from nedgraph.graph.attributes import Columns
from nedgraph.graph.data import check_weight_absent
from nedgraph.io.errors import FileError, truncate_repr
from nedgraph.io.names import infer_name_type
from nedgraph.io.source import Source
from nedgraph.io.table.parse import WeightParser
from nedgraph.io.table.text import Row, split_rows
from nedgraph.multilayer.data import LayeredEdges
from nedgraph.multilayer.inputs import LayerOptions, add_reverse_arcs, validate_weights
from nedgraph.multilayer.times import assign_layers

# The minimum number of fields in a row of each section.
_SECTION_WIDTHS = {
    "TYPE": 1,
    "VERSION": 1,
    "LAYERS": 2,
    "ACTOR ATTRIBUTES": 2,
    "NODE ATTRIBUTES": 2,
    "VERTEX ATTRIBUTES": 2,
    "EDGE ATTRIBUTES": 2,
    "ACTORS": 1,
    "NODES": 2,
    "VERTICES": 2,
    "EDGES": 3,
}

type Sections = dict[str, list[Row]]


def read_mpx(source: Source, options: LayerOptions) -> LayeredEdges:
    """Read the edges and the actors' attributes. A repeated edge keeps its first weight."""
    options.reject_options("an .mpx file", "layer", "time", "source", "target", "repeats")
    sections = _split_sections("".join(source.iter_text()))
    rows, actors = sections["EDGES"], sections["ACTORS"]
    if any(row.text.lower() != "multiplex" for row in sections["TYPE"]):
        raise FileError("only the type multiplex is supported", sections["TYPE"][0].line)
    if not rows:
        raise FileError("the file has no edges")
    texts = [row.fields[i] for i in (0, 1) for row in rows] + [row.fields[0] for row in actors]
    (codes,), names = factorize(infer_name_type(texts))
    sources, targets, actor_codes = np.split(codes, [len(rows), 2 * len(rows)])
    weights = validate_weights(_read_weights(sections, options), sources, targets, names)
    layer_names = [row.fields[2] for row in rows]
    order = options.layers
    if order is None and options.ordered:
        order = dict.fromkeys([row.fields[0] for row in sections["LAYERS"]] + layer_names)
    layers, keys, _ = assign_layers(layer_names, order, False)
    arc_layers = {x.fields[0] for x in sections["LAYERS"] if x.fields[1].upper() == "DIRECTED"}
    is_arc = np.array([key in arc_layers for key in keys])[layers]
    is_reversed = ~is_arc & (sources > targets)
    pairs = np.where(is_reversed, [targets, sources], [sources, targets])
    first_rows = np.unique(np.vstack([layers, pairs]), axis=1, return_index=True)[1]
    directed = bool(is_arc.any() if options.directed is None else options.directed)
    ordered = options.layers is not None if options.ordered is None else bool(options.ordered)
    sources, targets, weights, layers = (x[first_rows] for x in (sources, targets, weights, layers))
    node_data = _read_attributes(sections, actor_codes, len(names))
    edges = LayeredEdges(
        sources, targets, weights, layers, names, keys, directed, ordered, node_data
    )
    return add_reverse_arcs(edges, ~is_arc[first_rows]) if directed else edges


def _split_sections(text: str) -> Sections:
    sections: Sections = defaultdict(list)
    section = "EDGES"
    for row in split_rows(text, ",", "", 1):
        if row.text.startswith("#"):
            heading = row.text[1:].strip().upper()
            section, _, value = heading.partition(
                " " if heading[:5] in ("TYPE ", "VERSI") else "\n"
            )
            if section not in _SECTION_WIDTHS:
                raise FileError(f"{truncate_repr(row.text)} is not a known section", row.line)
            sections[section] += [row._replace(text=value.strip())] * bool(value)
        elif not row.text.startswith("--"):
            width = _SECTION_WIDTHS[section]
            if len(row.fields) < width or not all(row.fields[:width]):
                problem = f"needs {width} fields in the section #{section}"
                raise FileError(f"{truncate_repr(row.text)} {problem}", row.line)
            sections[section].append(row)
    return sections


def _read_weights(sections: Sections, options: LayerOptions) -> list[float] | None:
    """Return the attribute ``options.weight`` of each edge, or 1 if its layer lacks it."""
    declarations = [row.fields[: row.width] for row in sections["EDGE ATTRIBUTES"]]
    names = {fields[-2] for fields in declarations}
    if options.weight not in names:
        check_weight_absent(options.weight, names)
        return None
    indices: dict[str, int | None] = {}
    weights = []
    for row in sections["EDGES"]:
        if (layer := row.fields[2]) not in indices:
            attributes = [x[-2] for x in declarations if len(x) == 2 or x[0] == layer]
            has_weight = options.weight in attributes
            indices[layer] = 3 + attributes.index(str(options.weight)) if has_weight else None
        index = indices[layer]
        field = "1" if index is None else "".join(row.fields[index : index + 1])
        weights.append(WeightParser().parse_field(field, row.line))
    return weights


def _read_attributes(sections: Sections, actor_codes: np.ndarray, count: int) -> Columns:
    columns: dict[str, list[str | float | None]] = {}
    for index, declaration in enumerate(sections["ACTOR ATTRIBUTES"], 1):
        name, kind = declaration.fields[:2]
        values = columns[name] = [None] * count
        for code, row in zip(actor_codes.tolist(), sections["ACTORS"], strict=True):
            if (field := "".join(row.fields[index : index + 1])) not in ("", "NA"):
                is_numeric = kind.upper() in ("NUMERIC", "DOUBLE", "INTEGER") and is_number(field)
                values[code] = float(field) if is_numeric else field
    return dict(columns.items())
