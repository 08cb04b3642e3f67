"""Pajek networks (.net) and projects (.paj), as in Batagelj and Mrvar's manual.

networkx's reader would merge vertices with equal labels.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np

from nedgraph._utils.errors import Option
from nedgraph._utils.node_index import NodeIndex
from nedgraph.graph.data import GraphData, check_weight_absent
from nedgraph.graph.options import DEFAULT_WEIGHT, GraphOptions
from nedgraph.graph.sides import concatenate_sides, make_side_array
from nedgraph.io.formats import records, strings
from nedgraph.io.formats.records import Edges
from nedgraph.io.formats.rows import Rows, split_rows
from nedgraph.io.formats.strings import find_first, parse_count
from nedgraph.io.names import infer_name_type
from nedgraph.io.read_summary import ReadSummary
from nedgraph.io.source import FileError, Source, check_declared_count, truncate_repr

_HEADING = re.compile(rb"(\*[a-zA-Z]*+)(.*+)")  # Searching for a newline first is much slower.
_RELATION = re.compile(r':\s*+(\d++)\s*+(?:"([^"]*+)"|(\S++))?')
_EDGE_KEYWORDS = ("*arcs", "*edges", "*links", "*arcslist", "*edgeslist", "*matrix")
_VALUE_KEYWORDS = ("*partition", "*vector")


class _Section(NamedTuple):
    keyword: str
    arguments: str
    line: int
    body: memoryview  # from the end of the heading's line

    def split_rows(self, quotes: bool = False) -> Iterator[Rows]:
        return (x.filter(x.sizes > 0) for x in split_rows(self.body, b"%#", self.line, quotes))


def read_pajek(source: Source, options: GraphOptions, summary: ReadSummary) -> GraphData:
    """Read the file's only network. A project's partitions and vectors become attributes."""
    content = b"\n" + source.content()
    vertices, edge_sections, value_sections = _group_sections(content)
    counts = re.split("[%#]", vertices.arguments)[0].split()
    blocks, line = list(vertices.split_rows(quotes=True)), vertices.line
    n = parse_count(counts[0], line, "the vertex count") if counts else sum(map(len, blocks))
    check_declared_count(n, len(content), line)
    left_count = parse_count(counts[1], line, "the first mode's size") if counts[1:] else 0
    if left_count > n:
        raise FileError(f"the first mode has {left_count} vertices, but the network {n}", line)
    is_bipartite = bool(options.bipartite and left_count)
    columns, names = _read_vertex_attributes(blocks, n), records.make_numbered_index(n)
    if labels := columns.get("label"):
        ids, sides = list(map(str, range(1, n + 1))), []
        for side in [slice(left_count), slice(left_count, n)] if is_bipartite else [slice(n)]:
            texts = records.choose_names(ids[side], labels[side], summary)
            sides.append(NodeIndex(len(texts), infer_name_type(texts)))
        names = concatenate_sides(*sides) if is_bipartite else sides[0]
        if labels == list(map(str, names.array.tolist())):
            del columns["label"]
    for name, section in value_sections.items():
        cells = [rows.explode()[0] for rows in section.split_rows()]
        if sum(map(len, cells)) == n:
            arrays = [x.parse_numbers(0, "the value") for x in cells]
            values = np.concatenate(arrays).tolist()
            columns[name] = list(map(int, values)) if all(map(float.is_integer, values)) else values
    edges = records.concatenate_edges(_read_edges(edge_sections, n, left_count, options, summary))
    data = records.assemble_edges(edges, names, False, options, summary)
    if data.is_symmetric and any(section.keyword == "*matrix" for section in edge_sections):
        data = data.replace(directed=False)
    side_array = make_side_array(left_count, n - left_count) if is_bipartite else None
    return records.apply_read_options(data.replace(side=side_array, node_data=columns), options)


def _group_sections(content: bytes) -> tuple[_Section, list[_Section], dict[str, _Section]]:
    """Return the network's vertex section, its edge sections, and value sections by name."""
    vertices, edge_sections, value_sections = None, [], {}
    parent = None  # the section that the next *Vertices belongs to, unless that is the network
    line = offset = 0
    headings = [
        match
        for match in _HEADING.finditer(content)
        if content[content.rfind(b"\n", 0, match.start()) : match.start()].isspace()
    ]
    for heading, following in zip_longest(headings, headings[1:]):
        line, offset = line + content.count(b"\n", offset, heading.end()), heading.end()
        body = memoryview(content)[offset : following.start() if following else None]
        keyword = heading[1].decode().lower()
        section = _Section(keyword, heading[2].decode().strip(), line, body)
        if keyword in (*_VALUE_KEYWORDS, "*cluster", "*permutation", "*hierarchy"):
            parent = section
        elif keyword in ("*network", "*description"):
            parent = None
        elif keyword == "*vertices" and parent:
            if parent.keyword in _VALUE_KEYWORDS:
                value_sections[parent.arguments.strip('"') or parent.keyword[1:]] = section
        elif keyword == "*vertices":
            if vertices:
                raise FileError("the file has two or more networks; save each separately", line)
            vertices = section
        elif keyword in _EDGE_KEYWORDS and vertices:
            edge_sections.append(section)
        else:
            problem = "is not a known section" if vertices else "comes before *Vertices"
            raise FileError(f"{truncate_repr(keyword)} {problem}", line)
    if vertices is None:
        raise FileError("a Pajek file needs a line *Vertices")
    return vertices, edge_sections, value_sections


def _read_vertex_attributes(blocks: list[Rows], n: int) -> dict[Any, list[Any]]:
    """Return the labels and coordinates on the vertex lines."""
    columns: dict[str, np.ndarray] = defaultdict(lambda: np.full(n, None, object))
    previous_lines: np.ndarray = np.zeros(n, int)
    for rows in blocks:
        vertices = rows.parse_vertices(0, n)
        is_duplicate = previous_lines[vertices] > 0
        previous_lines[vertices[::-1]] = rows.lines[::-1]
        if (row := find_first(is_duplicate | (previous_lines[vertices] != rows.lines))) is not None:
            problem = f"vertex {vertices[row] + 1} is listed twice; is *Edges missing?"
            raise FileError(problem, rows.get_line(row))
        for index, name in enumerate(["label", "x", "y", "z"], 1):
            vertices, rows = vertices[rows.sizes > index], rows.filter(rows.sizes > index)
            if not len(rows):
                break
            if name == "label":
                texts = rows.get_texts(index)
                values = [x[1:-1] if x[0] == x[-1] == '"' else x for x in texts]
                values = [label.replace('\\"', '"') for label in values]
            else:
                mask = strings.match_strings(rows.get_column(index), strings.NUMBER)
                vertices, rows = vertices[mask], rows.filter(mask)
                values = rows.parse_numbers(index).tolist()
            if values:
                columns[name][vertices] = np.fromiter(values, object)
    return {name: column.tolist() for name, column in columns.items()}


def _read_edges(
    sections: list[_Section], n: int, left_count: int, options: GraphOptions, summary: ReadSummary
) -> Iterator[Edges]:
    """Yield the edges of the only relation, or of the one that ``options.weight`` names."""
    matches = [_RELATION.match(section.arguments) for section in sections]
    names = {
        match[1]: match[2] or match[3] for match in matches if match and (match[2] or match[3])
    }
    requested = str(options.weight)
    selected = [requested, *(key for key, name in names.items() if name == requested)]
    is_filtered = options.weight not in (None, DEFAULT_WEIGHT) or len(selected) > 1
    relations: dict[str, None] = {}  # An edge outside any relation has the key "".
    numbers, height = records.make_numbered_index(n), left_count or n
    for section, match in zip(sections, matches, strict=True):
        section_key, is_matrix = match[1] if match else "", section.keyword == "*matrix"
        is_arc = section.keyword.startswith("*arcs") or (is_matrix and not left_count)
        row_count = sum(map(len, section.split_rows())) if is_matrix else height
        if row_count != height:
            raise FileError(f"the matrix has {row_count} rows, not {height}", section.line)
        first_row = 0
        for rows in section.split_rows():
            has_prefix = (rows.get_bytes(0, -1) == ord(":")) & (rows.sizes > 1)  # as in "2: 1 3"
            keys = [text[:-1] for text in rows.filter(has_prefix).get_texts(0)]
            relations |= dict.fromkeys(keys if has_prefix.all() else [section_key, *keys])
            if options.weight is not None and not is_filtered and len(relations) > 1:
                choices = [names.get(key, key) for key in dict.fromkeys([*relations, *names])]
                problem = f"the network has the relations {', '.join(map(repr, choices[:12]))}. "
                hint = "Choose one, as in ", Option("weight", max(choices, key=bool))
                raise FileError((problem, *hint, ", or merge them with ", Option("weight", None)))
            mask = np.full(len(rows), not is_filtered or section_key in selected)
            mask[has_prefix] = [not is_filtered or key in selected for key in keys]
            sources = np.flatnonzero(mask).astype(np.int32) + first_row
            rows, first_row = rows.skip_fields(has_prefix).filter(mask), first_row + len(rows)
            if is_matrix:
                rows, sources, targets, weights = _parse_matrix_rows(rows, sources, n, left_count)
            else:
                rows, sources, targets, weights = _parse_edge_rows(rows, n, section.keyword)
            if weights is not None and options.weight is not None:
                summary.weight_column = "value"
            weights = np.ones(len(rows)) if weights is None else weights
            edges = Edges(sources, targets, weights, np.full(len(rows), is_arc))
            yield records.check_weights(edges, numbers, rows.get_line, options)
    if relations.keys().isdisjoint(selected):
        check_weight_absent(options.weight, [names.get(key, key) for key in relations if key])


def _parse_matrix_rows(rows: Rows, sources: np.ndarray, n: int, left_count: int) -> tuple[Any, ...]:
    """Return a row for each nonzero entry, with its source, target and weight."""
    width = n - left_count
    if (row := find_first(rows.sizes != width)) is not None:
        raise FileError(f"the row has {rows.sizes[row]} entries, not {width}", rows.get_line(row))
    cells, parents = rows.explode()
    weights = cells.parse_numbers(0)
    mask = weights != 0
    targets = (np.flatnonzero(mask) % width + left_count).astype(np.int32)
    return cells.filter(mask), sources[parents[mask]], targets, weights[mask]


def _parse_edge_rows(rows: Rows, n: int, keyword: str) -> tuple[Any, ...]:
    """Return a row for each edge, with its source, target and weight; None if none has one."""
    sources = rows.parse_vertices(0, n)
    if keyword.endswith("list"):  # A minus sign before a neighbor only selects a line style.
        cells, parents = rows.skip_fields(1).explode()
        targets = cells.parse_vertices(0, n, ignore_sign=True)
        return cells, sources[parents], targets, None
    if (row := find_first(rows.sizes < 2)) is not None:
        raise FileError(f"the edge {rows.get_text(row)!r} has no target", rows.get_line(row))
    targets, has_weight = rows.parse_vertices(1, n), rows.sizes > 2
    # The third field may instead start a time interval, a comment, or a style such as "c Red".
    candidates = rows.filter(has_weight)
    initials = candidates.get_bytes(2, 0)
    is_style = (initials >= ord("A")) & (candidates.sizes > 3)
    has_weight[rows.sizes > 2] = ~is_style & ~np.isin(initials, list(b"[%"))
    weighted, weights = rows.filter(has_weight), np.ones(len(rows))
    weights[has_weight] = weighted.parse_numbers(2)
    return rows, sources, targets, weights if weighted else None
