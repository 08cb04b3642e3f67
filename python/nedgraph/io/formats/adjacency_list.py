"""Adjacency lists and Cytoscape's SIF: a vertex and its neighbors on each line."""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from nedcore.text.dictionary import Vocabulary
from nedgraph._utils.factorize import factorize
from nedgraph._utils.node_index import NodeIndex
from nedgraph._utils.string_array import StringArray
from nedgraph.graph.data import GraphData, check_weight_absent
from nedgraph.graph.edges import from_indices
from nedgraph.graph.options import GraphOptions
from nedgraph.io.formats.rows import Rows, split_rows
from nedgraph.io.formats.strings import find_first
from nedgraph.io.names import infer_name_type
from nedgraph.io.read_summary import ReadSummary
from nedgraph.io.source import FileError, Source, truncate_repr

# Separators within quotes or parentheses, as in "(0, 1)", are part of a name.
_ENCLOSED_NAME = re.compile(r'("(?<![^\s,;]")[^"\n]++"|\([^()\n]*+\))')
_QUOTED_FIELD = re.compile(r'(?<=[\t\n]) *+"([^"\t\n]*+)" *+(?![^\t\n])')
_WHITESPACE = filter(str.isspace, map(chr, range(0x3001)))
_SEPARATORS_TO_TABS = str.maketrans(dict.fromkeys({",", ";", *_WHITESPACE} - {"\n"}, "\t"))
# Two tabs on a line, or a space in the first name. In contrast, "1<tab>2 3" has two neighbors.
_TAB_DELIMITED_LINE = re.compile(r"\n *+\S++(?: ++| *+\t *+)\S[^\t\n]*+\t *+\S")


def read_adjacency_list(source: Source, options: GraphOptions, summary: ReadSummary) -> GraphData:
    """Read lines like "a b c", "a,b,c" or "a: b c"."""
    # Patterns that start with a literal character are searched much faster.
    text = re.sub(r"\n[ \t]*+[#%].*", "\n", "\n" + source.content().decode())
    text = re.sub(r"#(?<=[ \t]#) .*", "", text)
    text = re.sub(r"\n([^:\s]++) ?:(?!\S)", r"\n\1 ", text) if ":" in text else text
    if brace := re.search(r"\}[^\S\n]*+$", text, re.M):
        line = text.count("\n", 0, brace.start())
        raise FileError("networkx's multiline adjacency list is not read; save GraphML", line)
    if "\t" not in text or not _TAB_DELIMITED_LINE.search(text):
        segments = _ENCLOSED_NAME.split(text)
        segments[::2] = [segment.translate(_SEPARATORS_TO_TABS) for segment in segments[::2]]
        segments[1::2] = [name + "\t" * name.endswith('"') for name in segments[1::2]]
        text = "".join(segments)
    text = _QUOTED_FIELD.sub(r"\1", text) if '"' in text else text
    return _build_graph(split_rows(text.encode(), b"", tabs=True), 1, options, summary)


def read_sif(source: Source, options: GraphOptions, summary: ReadSummary) -> GraphData:
    """Read lines "source type target ...", delimited by tabs if there are any, else by spaces."""
    content = source.content()
    if b"#" in content:  # A name such as "#tag" is not a comment.
        content = re.sub(rb"(?m)^[ \t]*+#(?: .*)?$", b"", content)
    tabs = b"\t" in content and re.search(rb"\S *+\t[ \t]*+\S", content) is not None
    return _build_graph(split_rows(content, b"", tabs=tabs), 2, options, summary)


def _build_graph(
    blocks: Iterable[Rows], first_target: int, options: GraphOptions, summary: ReadSummary
) -> GraphData:
    """Build the graph of rows with a source in field 0 and targets from ``first_target`` on."""
    check_weight_absent(options.weight, [])
    vocabulary, chunks = Vocabulary(), []
    for rows in (block.filter(block.sizes > 0) for block in blocks):
        if (row := find_first((rows.sizes > 1) & (rows.sizes <= first_target))) is not None:
            problem = f"{truncate_repr(rows.get_text(row))} lacks the interaction type or target"
            raise FileError(problem, rows.get_line(row))
        neighbors, parents = rows.skip_fields(first_target).explode()
        sources = vocabulary.encode(*StringArray.from_arrow(rows.get_column(0)))
        targets = vocabulary.encode(*StringArray.from_arrow(neighbors.get_column(0)))
        chunks.append((sources[parents], targets, sources[rows.sizes == 1]))
    if not vocabulary.count:
        raise FileError("the file is empty")
    (ranks,), names = factorize(infer_name_type(vocabulary.get_strings()))
    sources, targets, unlinked = (ranks[np.concatenate(x)] for x in zip(*chunks, strict=True))
    summary.record_counts(len(sources), None)
    if options.bipartite and options.nodes is None:
        # A line without neighbors declares a left vertex, unless that vertex is also a target.
        left = np.union1d(sources, np.setdiff1d(unlinked, targets))
        options = replace(options, nodes=(names[left], names[np.unique(targets)]))
    return from_indices(sources, targets, None, NodeIndex(len(names), names), options)
