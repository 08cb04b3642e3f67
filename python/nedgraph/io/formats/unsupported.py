"""Reject unsupported formats by name, so that they are not misread as tables."""

import re
from typing import NoReturn

from nedgraph.io.source import FileError, Source

_TGF_SEARCH_SIZE = 1 << 24  # bytes searched for the line "#" that ends TGF's node list
_COMMENTS = r"(?:\s*+#.*+)*+\s*+"
# Each format's suffixes, and a linear-time pattern for the start of its files.
_TEXT_FORMATS = {
    "Graphviz's DOT": (
        "dot gv",
        r"(?:\s++|//.*+|#.*+|/\*(?s:.*?)\*/)*+(strict\s++)?(di)?graph"
        r'\s*+("[^"]*+"|[\w.]++)?\s*+\{',
    ),
    "UCINET's DL": ("dl", r"\s*+dl[\s,]++((n|nr|nc|nm)[\s=]++\d|format\b)"),
    "UCINET's VNA": ("vna", r"\s*+\*(node|tie) (data|properties)"),
    "GDF": ("gdf", _COMMENTS + "(node|edge)def>"),
    "LGL": ("lgl", None),
    "MCL's native format": ("mci mcx", _COMMENTS + r"\(mclheader"),
    "Cytoscape JSON": ("cyjs cx cx2", None),
    "XGMML": ("xgmml", r"\s*+<(?s:.*?)xmlns=\S{0,80}XGMML"),
    "Tulip's TLP": ("tlp", r'\s*+\(tlp\s++"'),
    "LEDA's format": ("gw lgr", _COMMENTS + r"LEDA\.GRAPH"),
    "DIMACS": ("dimacs", r"(?:\s*+c\b.*+)*+\s*+p[ \t]++(edge|col|sp|max|min)([ \t]++\d++){2}"),
    "HTML": ("html htm", r"\s*+<(!doctype html|html|table)[\s>]"),
    "TGF": ("tgf", None),
    "graph6": ("g6 s6 d6", r">>(di)?(graph|sparse)6<<"),
}
_BINARY_FORMATS = {
    "NumPy's .npy": rb"\x93NUMPY",
    "Arrow's Feather": rb"ARROW1\0",
    "HDF5": rb"\x89HDF",
    "a pickle": rb"\x80[\x02-\x05]",
    "R's own format": rb"(RDX\d\n)?X\n\0",
    "a tar archive": rb".{257}ustar[\0 ]",
}


def reject_format(name: str) -> NoReturn:
    """Raise the error for the unsupported format ``name``."""
    hint = "save it as GraphML, GEXF, GML or a table"
    raise FileError(f"this is {name}, which nedgraph does not read; {hint}")


def reject_by_signature(source: Source) -> None:
    """Raise if the file starts with the signature of an unsupported format."""
    for name, signature in _BINARY_FORMATS.items():
        if re.match(signature, source.head, re.S):
            reject_format(name)
    text = source.opening
    if text.startswith("version https://git-lfs"):
        raise FileError("this is a Git LFS pointer; fetch the file with git lfs pull")
    for name, (_, pattern) in _TEXT_FORMATS.items():
        if pattern and re.match(pattern, text, re.I):
            reject_format(name)
    # LGL has lines "# vertex", each followed by one neighbor and an optional weight per line.
    if re.match(r"\s*+# \S++[ \t]*+\n", text):
        sources = set(re.findall(r"(?m)^# (\S++)[ \t]*+$", text))
        targets = re.findall(r"(?m)^([^\s#]\S*+)(?:[ \t]++[-+.\deE]++)?[ \t]*+$", text)
        if len(sources) > 1 and not sources.isdisjoint(targets):
            reject_format("LGL")


def reject_by_suffix(suffix: str) -> None:
    """Raise if ``suffix`` belongs to an unsupported format."""
    for name, (suffixes, _) in _TEXT_FORMATS.items():
        if suffix in suffixes.split():
            reject_format(name)


def reject_tgf(source: Source) -> None:
    """Raise if the file lists distinct ids, then a line "#", and then pairs of those ids."""
    ids = re.findall(r"(?m)^[ \t]*+(\S++).*+\n", source.opening.partition("\n#")[0])
    if len(set(ids)) < len(ids) or re.match(r"\s*+\S*[,;]", source.opening):
        return
    nodes, *edges = re.split(rb"\n#[ \t\r]*+\n", source.peek(_TGF_SEARCH_SIZE), maxsplit=1)
    if edges:
        ids = re.findall(rb"(?m)^[ \t]*+(\S++)", nodes)
        pairs = [line.split()[:2] for line in edges[0].split(b"\n", 100)[:100] if line.strip()]
        distinct = set(ids)
        are_edges = all(len(pair) == 2 and distinct.issuperset(pair) for pair in pairs)
        if pairs and are_edges and len(distinct) == len(ids):
            reject_format("TGF")
