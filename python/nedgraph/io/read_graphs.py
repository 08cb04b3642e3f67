"""Detect the format of a graph file, and dispatch to its reader."""

import os
from typing import Any

from nedgraph._utils.errors import Option, OptionError
from nedgraph.graph import Graph
from nedgraph.graph.node_table import as_node_table, attach_node_table
from nedgraph.graph.options import DEFAULT_WEIGHT
from nedgraph.io.formats import FORMATS, detect_format, read_format, reject_by_signature
from nedgraph.io.read_summary import Options, ReadSummary
from nedgraph.io.source import PathLike, open_source
from nedgraph.io.table.edge_text import read_text_graph
from nedgraph.io.table.parquet import is_parquet, read_parquet_graph
from nedgraph.io.table.text import TextFile

GRAPH_FORMATS = ("edges", "csv", "tsv", "matrix", "parquet", *FORMATS)


def read_graph(
    path: PathLike,
    *,
    format: str | None = None,
    directed: bool | None = None,
    weight: str | int | None = DEFAULT_WEIGHT,
    source: str | int | None = None,
    target: str | int | None = None,
    nodes: Any = None,
    repeats: str | None = None,
    signed: bool = False,
    bipartite: bool | None = None,
    header: bool | None = None,
    sep: str | None = None,
    comment: str | None = None,
    skip_rows: int = 0,
    sheet: str | int | None = None,
    encoding: str | None = None,
    text_names: bool = False,
    workers: int | None = None,
) -> Graph:
    """Read a graph from a file, which may be compressed, or from standard input for ``"-"``.

    Names are integers if all are canonical integers, and otherwise text. For an ambiguous file, a
    ``ValueError`` names the line and the option to pass. docs/files.md has the rules.

    Parameters
    ----------
    path
        A file, a directory of Parquet files, or a glob pattern of tables.
    format
        "edges" (or "csv" or "tsv", which also set ``sep``), "matrix", "parquet", "mtx", "npz",
        "gml", "graphml", "gexf", "pajek", "metis", "sif", "json" or "adjlist". By default the
        content and the suffix determine it.
    directed
        By default, as the file declares; edge tables without a declaration are undirected.
    weight
        The column or attribute with the weights, or ``None`` to ignore them. By default the
        one whose name means weight, or the third of three columns without a header.
    source, target
        The endpoint columns, by name or by position from 0.
    nodes
        An edge table's vertices in order, which may add isolated ones. A table of nodes, as a
        path or as ``nedgraph.io.read_node_table`` gives it, also fills ``node_data``.
    repeats
        "count" makes the number of rows that give a pair its weight.
    signed
        Whether weights may be negative.
    bipartite
        Whether the two columns, or a matrix's rows and columns, are different entity types.
    header
        Whether a table's first row holds column names.
    sep
        The character between fields; a space stands for any run of blanks.
    comment
        The characters that start a comment line, or ``""`` for none. By default # and % do,
        and such a line is an error if it could also be a row.
    skip_rows
        How many lines to skip at the top of a table.
    sheet
        A workbook's sheet, by name or position; by default the only one, or the one named edges.
    encoding
        The text's encoding, if it is not UTF-8, UTF-16 with a byte-order mark, or Windows-1252.
    text_names
        Whether to read every name verbatim, including NULL, 1e+05, and NA among integers.
    workers
        How many threads to use; by default, one per available core.

    Returns
    -------
    Graph

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import nedgraph as ng
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     path = pathlib.Path(directory, "genes.csv")
    ...     _ = path.write_text("source,target\\nNA,007\\n007,C#1\\n")
    ...     ng.read_graph(path).nodes.tolist()
    ['007', 'C#1', 'NA']
    """
    return load_graph(**locals())[0]


def load_graph(
    path: PathLike,
    *,
    format: str | None = None,
    directed: bool | None = None,
    weight: str | int | None = DEFAULT_WEIGHT,
    source: str | int | None = None,
    target: str | int | None = None,
    nodes: Any = None,
    repeats: str | None = None,
    signed: bool = False,
    bipartite: bool | None = None,
    header: bool | None = None,
    sep: str | None = None,
    comment: str | None = None,
    skip_rows: int = 0,
    sheet: str | int | None = None,
    encoding: str | None = None,
    text_names: bool = False,
    workers: int | None = None,
) -> tuple[Graph, ReadSummary]:
    """Like ``read_graph``, but also return a ``ReadSummary`` of what was read.

    Returns
    -------
    tuple of Graph and ReadSummary

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from nedgraph.io import load_graph
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     path = pathlib.Path(directory, "pairs.csv")
    ...     _ = path.write_text("source,target\\na,b\\na,b\\n")
    ...     graph, summary = load_graph(path)
    >>> graph.n_edges, summary.repeats_merged
    (1, 1)
    """
    if format not in (None, *GRAPH_FORMATS):
        raise OptionError(Option("format", format), f" is none of {', '.join(GRAPH_FORMATS)}")
    if header not in (None, True, False):
        raise TypeError(f"header must be True, False or None, not {header!r}")
    if isinstance(nodes, str | os.PathLike):
        from nedgraph.io.read_nodes import read_node_table

        nodes = read_node_table(nodes)
    node_table = as_node_table(nodes)
    nodes = nodes if node_table is None else None
    graph_options = directed, weight, source, target, nodes, repeats, signed, bipartite, workers
    options = Options(*graph_options, header, text_names)
    sep = sep or {"csv": ",", "tsv": "\t"}.get(format or "")
    text_options = {
        "header": header,
        "sep": sep,
        "comment": comment,
        "skip_rows": skip_rows or None,
    }
    with open_source(path, encoding, sheet, "edge|link|tie") as file:
        if format == "parquet" or is_parquet(file):
            summary = ReadSummary("parquet", workers=workers)
            _reject_text_options("parquet", text_options)
            data = read_parquet_graph(file, format, options, summary)
        elif (format := format or detect_format(file)) in FORMATS:
            summary = ReadSummary(format, workers=workers)
            _reject_text_options(format, text_options)
            data = read_format(format, file, options, summary)
        else:
            reject_by_signature(file)
            summary = ReadSummary("edges", workers=workers)
            data = read_text_graph(
                TextFile(file, sep, comment, skip_rows), format, options, summary
            )
        if encoding is None and vars(file).get("encoding") == "cp1252":  # unset for binary formats
            summary.notes.append("the text is not UTF-8, and was read as Windows-1252")
        if node_table is not None:
            data = attach_node_table(data, node_table, workers)
        summary.graph = Graph.from_data(data)
    return summary.graph, summary


def _reject_text_options(format: str, options: dict[str, Any]) -> None:
    for name, value in options.items():
        if value is not None:
            raise OptionError(Option(name), f" is for tables of text, but this is read as {format}")
