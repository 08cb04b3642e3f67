"""Detect and read the graph formats other than tables."""

import re
from pkgutil import resolve_name
from typing import Any

import numpy as np

from nedgraph._utils.errors import Option
from nedgraph.graph.data import GraphData
from nedgraph.graph.options import GraphOptions
from nedgraph.io.formats.unsupported import reject_by_signature, reject_by_suffix, reject_tgf
from nedgraph.io.names import infer_name_type
from nedgraph.io.read_summary import ReadSummary
from nedgraph.io.source import FileError, Source

__all__ = ["FORMATS", "read_attribute", "read_format", "recognize", "reject_by_signature"]

# Each format's reader, which is imported on first use, and its file suffixes.
FORMATS = {
    "mtx": ("matrices:read_matrix_market", ()),
    "npz": ("matrices:read_npz", ("npz",)),
    "gml": ("gml:read_gml", ("gml",)),
    "gexf": ("markup:GexfReader.read_graph", ("gexf",)),
    "graphml": ("markup:GraphmlReader.read_graph", ("graphml",)),
    "pajek": ("pajek:read_pajek", ("paj",)),
    "json": ("node_link:read_json", ("json", "jsonl", "ndjson")),
    "metis": ("metis:read_metis", ("graph", "metis")),
    "sif": ("adjacency_list:read_sif", ("sif",)),
    "adjlist": ("adjacency_list:read_adjacency_list", ("adjlist", "adj")),
}
# Patterns for the start of a file. Possessive quantifiers keep the matching time linear.
_SIGNATURES = {
    "mtx": r"\s*+%++ *+MatrixMarket",
    "gml": r"(?:\s*+[%#].*+)*+\s*+(?=creator|version|comment|graph)"
    r'(?:(?!graph\s*+\[)\w++[ \t]++(?>"[^"]*+"|\S++).*+\s*+)*+graph\s*+\[',
    "gexf": r"\s*+(?=<)(?s:.*?)<(\w++:)?gexf[\s>]",
    "graphml": r"\s*+<(\?xml|!--|!DOCTYPE|(\w++:)?graphml)",
    # Any text but a table header may precede the first section.
    "pajek": r'(?!"?(source|node)"?[,\t])(?s:.*?)^[ \t]*+\*(vertices[ \t]*+(\d|$)|network\b)',
    "json": r'\s*+(\{\s*+"|\[\s*+[\[{])',
    "adjlist": r"#.*+\n++# GMT \w{3} \w{3} ",
}


def detect_format(source: Source) -> str | None:
    """Detect the format from the content, or else from the suffix. Return None for a table."""
    if source.head.startswith(b"PK\3\4"):
        return "npz"
    reject_by_signature(source)
    for name, signature in _SIGNATURES.items():
        if re.match(signature, source.opening, re.I | re.M):
            return name
    suffix = source.name_parts[-1] if len(source.name_parts) > 1 else ""
    reject_by_suffix(suffix)
    for name, (_, suffixes) in FORMATS.items():
        if suffix in suffixes:
            return name
    reject_tgf(source)
    return None


def read_format(
    format: str, source: Source, options: GraphOptions, summary: ReadSummary
) -> GraphData:
    """Read a graph in one of ``FORMATS``."""
    if format != "json":  # JSON may be an edge table.
        options.reject_options(f"a file that is read as {format}", "source", "target")
    return resolve_name(f"{__name__}.{FORMATS[format][0]}")(source, options, summary)


def read_attribute(
    format: str, source: Source, attribute: str | None = None
) -> tuple[np.ndarray, list[Any]]:
    """Return the vertex names and their values of ``attribute``, by default ``cluster``.

    For a cover, a name occurs once for each label in its attribute ``clusters``.
    """
    data = read_format(format, source, GraphOptions(weight=None), ReadSummary(format))
    columns, name = data.node_data or {}, attribute or "cluster"
    if name not in columns:
        available = ", ".join(map(repr, list(columns)[:20]))
        hint = (f"; they have {available}. Choose one with ", Option("cluster")) if columns else ()
        raise FileError((f"the vertices have no attribute {name!r}", *hint))
    if attribute is None and "clusters" in columns:
        memberships = [str(text).split(";") if text else [] for text in columns["clusters"]]
        primary = [[] if label is None else [str(label)] for label in columns[name]]
        counts = list(map(len, memberships))
        if [labels[:1] for labels in memberships] == primary and max(counts) > 1:
            labels = infer_name_type([label for labels in memberships for label in labels])
            return data.node_index.array.repeat(counts), labels.tolist()
    return data.node_index.array, columns[name]
