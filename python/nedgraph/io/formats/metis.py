"""METIS graph files (Karypis, the METIS manual, section 4.1.1)."""

import re

import numpy as np

from nedgraph._utils.errors import Option
from nedgraph.graph.data import GraphData, check_weight_absent
from nedgraph.graph.options import GraphOptions
from nedgraph.io.formats import records
from nedgraph.io.formats.rows import split_rows
from nedgraph.io.formats.strings import find_first, parse_count
from nedgraph.io.read_summary import ReadSummary
from nedgraph.io.source import FileError, Source, truncate_repr


def read_metis(source: Source, options: GraphOptions, summary: ReadSummary) -> GraphData:
    """Read a file in which line i after the header lists the neighbors of vertex i."""
    check_weight_absent(options.weight, [])
    blocks = list(split_rows(source.content(), b"%#"))
    nonblank = np.flatnonzero(np.concatenate([rows.sizes for rows in blocks]))
    if not len(nonblank):
        raise FileError("the file is empty")
    header = next(rows.filter(rows.sizes > 0) for rows in blocks if rows.sizes.any())
    line = header.get_line(0)
    n, m, vertex_field_count, is_weighted = _parse_header(header.get_text(0), line)
    if not nonblank[-1] <= int(nonblank[0]) + n < sum(map(len, blocks)):
        problem = f"the file declares {n:,} vertices, but has a different number of lines"
        raise FileError((problem, "; for an edge list, pass ", Option("format", "edges")), line)
    names, chunks, first_vertex = records.make_numbered_index(n), [], 0
    while blocks:
        rows = blocks.pop(0)
        rows = rows.filter(rows.lines > line).skip_fields(
            min(vertex_field_count, len(rows.integers))
        )
        if is_weighted and (row := find_first(rows.sizes % 2 == 1)) is not None:
            raise FileError("the last neighbor has no weight", rows.get_line(row))
        arcs, parents = rows.explode(1 + is_weighted)
        targets = arcs.parse_vertices(0, n)
        weights = arcs.parse_numbers(1) if is_weighted else np.ones(len(arcs))
        edges = records.Edges(parents + first_vertex, targets, weights, np.ones(len(arcs), bool))
        if is_weighted:
            edges = records.check_weights(edges, names, arcs.get_line, options)
        chunks.append(edges)
        first_vertex += len(rows)
    edges = records.concatenate_edges(chunks)
    data = records.assemble_edges(edges, names, True, options, summary)
    arc_count, loop_count = len(edges.sources), np.sum(edges.sources == edges.targets)
    if not data.is_symmetric or not 2 * m - loop_count <= arc_count <= 2 * m:
        problem = f"the {arc_count:,} neighbors do not list the {m:,} declared edges"
        raise FileError(f"{problem} at both endpoints", line)
    summary.record_counts(m, None)
    summary.weight_column = "edge weights" if is_weighted and options.weight is not None else None
    return records.apply_read_options(data.replace(directed=False), options)


def _parse_header(header: str, line: int) -> tuple[int, int, int, bool]:
    """Return n, m, the number of fields before the neighbors, and whether edges have weights."""
    counts = [parse_count(field, line, "a field of the METIS header") for field in header.split()]
    if not 2 <= len(counts) <= 4 or not re.fullmatch("[01]{1,3}", str([*counts, 0][2])):
        raise FileError(f'METIS starts with "n m [fmt [ncon]]", not {truncate_repr(header)}', line)
    n, m, flags, constraint_count = [*counts, 0, 0][:4]
    has_size, has_vertex_weights, is_weighted = (digit == "1" for digit in f"{flags:03}")
    return n, m, has_size + has_vertex_weights * max(constraint_count, 1), is_weighted
