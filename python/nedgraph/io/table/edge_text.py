"""Read a graph from delimited text."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from nedgraph._utils.errors import Option
from nedgraph._utils.factorize import factorize
from nedgraph._utils.numerals import MISSING_MARKERS
from nedgraph.graph.columns import (
    EdgeColumns,
    TableSample,
    find_endpoint_pair,
    select_edge_columns,
)
from nedgraph.graph.data import GraphData, check_weight_absent
from nedgraph.graph.matrix_tables import find_matrix_layout
from nedgraph.graph.options import DEFAULT_WEIGHT
from nedgraph.graph.tables import finalize_edge_table
from nedgraph.io.errors import FileError, truncate_repr
from nedgraph.io.names import TOTAL_NAMES, infer_name_type, is_type_name, report_suspect_row
from nedgraph.io.read_summary import Options, ReadSummary
from nedgraph.io.table.edges import (
    KIND_COLUMN,
    EdgeList,
    build_graph,
    parse_directions,
    record_columns,
    select_schema,
)
from nedgraph.io.table.header import TextTable, find_header, make_caption_error
from nedgraph.io.table.konect import KonectHeader, add_side_prefixes, parse_konect_header
from nedgraph.io.table.matrices import read_text_matrix
from nedgraph.io.table.parse import ColumnRequest, ParsedColumns, WeightParser, detect_decimal_point
from nedgraph.io.table.text import WHITESPACE, Row, TextFile, get_fields

_KIND_COMMENT = f"# {KIND_COLUMN}:"
_ROLES = ("source", "target")
_MIN_ROWS_FOR_COUNTS = 50  # With fewer rows, an edge can equal the counts by coincidence.


def read_text_graph(
    file: TextFile, format: str | None, options: Options, summary: ReadSummary
) -> GraphData:
    """Read an edge list or a matrix."""
    rows = file.rows
    has_dicts = all(re.match(r"\{['}]", field) for field in get_fields(rows, 2))
    is_declared = any(row.text.startswith(_KIND_COMMENT) for row in file.comments)
    if (rows or is_declared) and has_dicts and all(row.text.endswith("}") for row in rows):
        return _read_networkx_edges(file, options, summary)
    if konect := parse_konect_header(file.comments):
        file.require_rows()
        return _read_konect_edges(TextTable(file, rows), konect, options, summary)
    weight = options.weight if rows and rows[0].width > 2 else None
    requested = options.source, options.target, weight
    table = find_header(file, options.header, _is_edge_header, requested)
    summary.notes += table.notes
    if format != "edges" and (
        layout := find_matrix_layout(table.sample, options, format == "matrix")
    ):
        return read_text_matrix(table, layout, options, summary)
    summary.header = table.header_fields is not None
    has_edge_names = "sharedname" in table.sample.keys and options.source is None
    if has_edge_names and not find_endpoint_pair(table.sample.column_names):
        return _read_cytoscape_edges(table, options, summary)
    return _read_edge_table(table, options, summary)


def _is_edge_header(fields: list[str]) -> bool:
    pair = find_endpoint_pair(fields)
    has_pair = pair is not None and len(fields[pair[0]]) > 1  # "u" and "v" may be vertices.
    return has_pair or (all(fields[:2]) and list(map(str.lower, fields[2:])) == [DEFAULT_WEIGHT])


def check_no_brackets(rows: list[Row]) -> None:
    """Raise for printed Python tuples or sets, whose brackets would become part of the names."""
    if rows and all(re.fullmatch(r"[(\[{][^)\]}]*+", field) for field in get_fields(rows, 0)):
        problem = "has a separator within brackets; remove them, or quote the field"
        raise FileError(f"{truncate_repr(rows[0].text)} {problem}", rows[0].line)


def _check_table_shape(table: TextTable) -> None:
    """Raise if the sampled rows cannot be those of an edge table."""
    body, sample = table.body, table.sample
    first = (body or table.file.rows or table.file.comments)[0]
    if body and (top := table.header_row or first).width < 2 <= body[-1].width:
        raise make_caption_error(top, "has only one field", top.line)
    if table.header_fields is None:
        check_no_brackets(body)
        if table.file.separator == WHITESPACE and all(x.endswith(":") for x in get_fields(body, 0)):
            problem = "each line starts with a name and a colon. For an adjacency list pass "
            raise FileError((problem, Option("format", "adjlist")))
        is_short = len(first.fields) <= max(sample.data_columns, default=0)
        if is_short or first.width > len(sample.keys):
            problem = "differs in width from the rows below"
            problem += ", and may count the vertices and edges" * first.fields[0].isdecimal()
            raise make_caption_error(first, problem, first.line)
    if len(sample.keys) < 2:
        problem = f"{truncate_repr(first.text)} is only one column, but an edge needs two. Pass "
        raise FileError((problem, Option("sep"), " with the field separator"), first.line)


def _read_edge_table(table: TextTable, options: Options, summary: ReadSummary) -> GraphData:
    _check_table_shape(table)
    sample, file = table.sample, table.file
    columns, weight, direction, kinds = select_schema(sample, options, summary)
    groups = [list(columns[:2])] + ([] if direction is None else [[direction]])
    parser = _make_weight_parser(table, weight, options)
    request = ColumnRequest(groups, _ROLES, min_width=2, weight=weight, weight_parser=parser)
    if table.header_fields is None:
        request.min_width = max(sample.data_columns, default=1) + 1
    edges, parsed = _parse_edges(table, request, options, summary)
    if direction is not None and (types := parsed.groups[1]).texts is not None:
        edges = edges._replace(is_directed=parse_directions(types.texts, options)[types.columns[0]])
    skipped_count = 0
    may_have_counts = options.header is None and table.header_fields is None
    if may_have_counts and _is_count_line(table.body[0], edges):
        skipped_count = 1
        summary.notes.append(f"skipped line {table.body[0].line}, which counts the edges")
        edges = edges.select_rows(slice(1, None))
        (sources, targets), used_codes = factorize(edges.sources, edges.targets)
        edges = EdgeList(sources, targets, edges.names[used_codes], edges.weights)
    is_snap = any(re.match(r"#\s*+Directed\b", row.text, re.I) for row in file.comments)
    kinds += ["directed"] * is_snap
    data = build_graph(edges, options, summary, lambda i: parsed.get_line(i + skipped_count), kinds)
    if is_snap and options.directed is None and data.directed and data.is_symmetric:
        summary.notes.append("read as undirected, since every arc is listed in both directions")
        data = data.replace(directed=False)  # SNAP stores undirected graphs this way.
    return finalize_edge_table(data, sample, columns, options)


def _make_weight_parser(table: TextTable, index: int | None, options: Options) -> WeightParser:
    values = [] if index is None else table.sample.get_values(index)
    decimal_point = detect_decimal_point(values, table.file.separator)
    return WeightParser(decimal_point, is_lenient=options.weight is None)


def _parse_edges(
    table: TextTable, request: ColumnRequest, options: Options, summary: ReadSummary
) -> tuple[EdgeList, ParsedColumns]:
    parsed = ParsedColumns(table, request, options.workers)
    encoder, endpoints = parsed.groups[0], request.groups[0]
    if table.file.skipped_count:
        summary.notes.append(
            f"comments or headers skipped among the edges: {table.file.skipped_count:,}"
        )
    is_checked = encoder.texts is not None and not options.text_names
    is_quoted = is_checked and all(map(table.is_quoted, endpoints))
    is_explicit = options.source is not None
    if is_checked:
        encoder.validate_names(parsed.get_line, is_quoted, parsed.is_na_missing, warn=is_explicit)
    (sources, targets), names = encoder.sort_names()
    edges = EdgeList(sources, targets, names, parsed.weights)
    if is_checked and not is_quoted:
        _check_type_row(table, endpoints, warn=is_explicit or table.has_native_header)
        _check_total_row(table, edges, parsed.get_line, warn=is_explicit)
    return edges, parsed


def _check_type_row(table: TextTable, endpoints: list[int], warn: bool) -> None:
    """Raise or ``warn`` if the row after the header lists the column types."""
    names = [table.sample.get_values(index) for index in endpoints]
    first_names, other_names = {x[0] for x in names}, {name for x in names for name in x[1:]}
    has_types = all(map(is_type_name, first_names)) and first_names.isdisjoint(other_names)
    if table.header_row and other_names and has_types:
        row = table.body[0]
        report_suspect_row(f"{truncate_repr(row.text)} may be the column types", row.line, warn)


def _check_total_row(
    table: TextTable, edges: EdgeList, get_line: Callable[[int], int], warn: bool
) -> None:
    """Raise or ``warn`` if a row named like "Total" has the sum of the other rows' weights."""
    if edges.weights is None or len(edges.weights) < 3:
        return
    row = int(edges.weights.argmax())
    names = {str(edges.names[codes[row]]).lower() for codes in edges[:2]}
    if names & TOTAL_NAMES and np.isclose(edges.weights[row], edges.weights.sum() / 2, 1e-3, 0):
        warn |= table.has_native_header and names.isdisjoint(MISSING_MARKERS)
        report_suspect_row("the weight is probably the total of the others", get_line(row), warn)


def _is_count_line(first: Row, edges: EdgeList) -> bool:
    """Return whether the first row is "n m" or "n n m": the exact vertex and edge counts.

    Raise if it only approximates them, so that an added row cannot turn the counts into an edge.
    """
    fields, row_count = first.fields[: first.width], len(edges.sources) - 1
    if len(fields) > 3 or not all(re.fullmatch(r"[0-9]{1,18}", field) for field in fields):
        return False
    node_count, edge_count = int(fields[0]), int(fields[-1])
    if row_count < 2 or (len(fields) == 3 and fields[0] != fields[1]):
        return False
    is_large = row_count >= _MIN_ROWS_FOR_COUNTS
    expected_counts = (edge_count, 2 * edge_count) if is_large else (edge_count,)
    if all(abs(count - row_count) > row_count // 20 for count in expected_counts):
        return False
    names = edges.names[factorize(edges.sources[1:], edges.targets[1:])[1]]
    is_edge_count_a_name = len(fields) == 2 and edge_count in names
    is_exact = node_count == len(names) and row_count in expected_counts
    if is_exact and is_large and not is_edge_count_a_name:
        return True
    matches_max_id = names.dtype != object and node_count - names[-1] in (0, 1)
    if not matches_max_id and abs(node_count - len(names)) > len(names) // 20:
        return False
    problem = f"{truncate_repr(first.text)} may count the vertices and edges, or be an edge. Pass "
    hint = Option("skip_rows", first.line), " to skip it, or ", Option("header", False)
    raise FileError((problem, *hint, " to keep it"), first.line)


def _read_konect_edges(
    table: TextTable, konect: KonectHeader, options: Options, summary: ReadSummary
) -> GraphData:
    """Read rows of a source, a target, an optional weight and an optional timestamp."""
    width = len(table.sample.keys)
    if options.weight in (None, DEFAULT_WEIGHT) and options.source is None:
        is_weighted = konect.weight_type not in ("", "unweighted") or width > 2
        columns = EdgeColumns(0, 1, 2 if is_weighted and options.weight else None)
    else:
        endpoints = {"source": 0, "target": 1} if options.source is None else {}
        columns = select_edge_columns(table.sample, replace(options, **endpoints))  # type: ignore[arg-type]
    summary.header = False
    record_columns(table.sample, columns, summary)
    parser = WeightParser(is_optional=True)
    request = ColumnRequest([list(columns[:2])], _ROLES, 2, max(width, 4), columns.weight, parser)
    edges, parsed = _parse_edges(table, request, options, summary)
    if konect.structure == "bip" and not options.bipartite:
        ((sources,), left), ((targets,), right) = map(factorize, edges[:2])
        (left, right), names = factorize(*add_side_prefixes(edges.names[left], edges.names[right]))
        edges = EdgeList(left[sources], right[targets], names, edges.weights)
        summary.notes.append("the graph is bipartite: its vertices are named left:N and right:N")
    return build_graph(
        edges, konect.apply_to_options(options, edges.names), summary, parsed.get_line
    )


def _read_cytoscape_edges(table: TextTable, options: Options, summary: ReadSummary) -> GraphData:
    """Read Cytoscape's edge table, whose column "shared name" has "source (interaction) target"."""
    sample, index = table.sample, table.sample.keys.index("sharedname")
    # The name column is the source. An appended column is the target.
    width = len(sample.keys)
    extended = TableSample([*sample.column_names, "target"], sample.get_values, sample.row_count)
    weight = select_edge_columns(extended, replace(options, source=index, target=width)).weight
    record_columns(sample, EdgeColumns(index, index, weight), summary)
    parser = _make_weight_parser(table, weight, options)
    request = ColumnRequest([[index]], ["edge name"], weight=weight, weight_parser=parser)
    parsed = ParsedColumns(table, request, options.workers)
    (codes,), edge_names = parsed.groups[0].sort_names()
    pairs = [re.split(r" \([^()]*+\) ", str(name)) for name in edge_names]
    for code in (code for code, pair in enumerate(pairs) if len(pair) != 2):
        problem = "does not have the form 'source (interaction) target'; add endpoint columns"
        line = parsed.get_line(int(np.argmax(codes == code)))
        raise FileError(f"{truncate_repr(str(edge_names[code]))} {problem}", line)
    (endpoints,), names = factorize(infer_name_type([name for pair in pairs for name in pair]))
    edges = EdgeList(endpoints[2 * codes], endpoints[2 * codes + 1], names, parsed.weights)
    data = build_graph(edges, options, summary, parsed.get_line)
    return data.replace(weight_name=summary.weight_column)


def _read_networkx_edges(file: TextFile, options: Options, summary: ReadSummary) -> GraphData:
    """Read lines like ``1 2 {'weight': 3}``, as networkx and ``write_graph`` write them."""
    text = " ".join(row.text for row in file.rows)
    keys = dict.fromkeys(re.findall(r"[{ ]'([^']++)': (?:np\.|[-\d])", text))
    if options.weight not in keys:
        check_weight_absent(options.weight, keys)
    summary.unused_numeric_columns = [key for key in keys if key != options.weight]
    summary.header, summary.weight_column = False, str(options.weight or "") or None
    kinds = [
        x for row in file.comments if row.text.startswith(_KIND_COMMENT) for x in row.text.split()
    ]
    key = str(options.weight or DEFAULT_WEIGHT)
    preprocess = partial(_extract_attribute, key=key, separator=file.separator)
    parser = WeightParser(is_lenient=options.weight is None)
    request = ColumnRequest([[0, 1]], _ROLES, 3, 3, 2, parser, preprocess)
    edges, parsed = _parse_edges(TextTable(file, file.rows), request, options, summary)
    data = build_graph(edges, options, summary, parsed.get_line, kinds)
    return data.replace(weight_name=summary.weight_column)


def _extract_attribute(block: str, key: str, separator: str) -> str:
    """Replace the dict at the end of each line by its value for ``key``, or by 1."""
    simplified = block.replace(separator + "{}", separator + "1")
    simplified = simplified.replace(f"{separator}{{{key!r}: ", separator)
    is_flat = not any(character in simplified for character in '{,("')
    if is_flat and block.count("{") == block.count("}"):  # No edge has another attribute.
        return simplified.replace("}", "")
    token = re.compile(rf"""[{{}}]|['"]{re.escape(key)}['"]: (?:np\.\w++\()?([^,)}}\s]++)""")

    def replace_dict(match: re.Match[str]) -> str:
        if match[1] is None:  # a quoted name
            return match[0]
        depth = 0
        for entry in token.finditer(match[1]):
            if entry[1] is not None and depth == 1:
                return separator + entry[1]
            depth += (entry[0] == "{") - (entry[0] == "}")
        return separator + "1"

    quoted_name = r'(?<![^\s,;|])"(?:[^"]++|"")*+"'
    return re.sub(
        rf"""{quoted_name}|{re.escape(separator)}(\{{['"}}][^\r\n]*+)""", replace_dict, block
    )
