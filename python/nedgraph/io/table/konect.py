"""Parse the metadata in the two leading comments of a KONECT file.

The first has the structure (sym, asym or bip) and the weight type. The optional second has the
row count and the vertex counts of the first and second column.
"""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nedgraph._utils.factorize import factorize
from nedgraph._utils.node_index import NodeIndex
from nedgraph.io.read_summary import Options, apply_declared_kind
from nedgraph.io.source import FileError, check_declared_count
from nedgraph.io.table.text import Row

_HEADER = re.compile(
    r"%\s*+(a?sym|bip)\b[ \t]*+(\w*+).*+(?:\n%\s*+\d++\s++(\d{1,18})\s++(\d{1,18})\b)?"
)


class KonectHeader(NamedTuple):
    """The structure, the weight type, and the vertex counts if they are declared."""

    structure: str
    weight_type: str
    node_counts: tuple[int, int] | None

    def apply_to_options(self, options: Options, names: np.ndarray) -> Options:
        """Return ``options`` with the declared direction, multiplicity and isolated vertices."""
        kinds = ["directed"] * (self.structure == "asym")
        kinds += ["signed"] * self.weight_type.endswith("signed")
        options = apply_declared_kind(options, kinds)
        if self.weight_type.startswith(("positive", "multi")) and options.weight is not None:
            options = replace(options, repeats="count")
        if self.node_counts is None or options.nodes is not None:
            return options
        check_declared_count(max(self.node_counts), len(names))
        left, right = (np.arange(1, count + 1) for count in self.node_counts)
        if options.bipartite:
            return replace(options, nodes=(left, right)) if self.structure == "bip" else options
        nodes = factorize(*add_side_prefixes(left, right))[1] if self.structure == "bip" else left
        # An excerpt of a file may have the original header but other names.
        has_all_names = (NodeIndex(len(nodes), nodes).locate(names) >= 0).all()
        return replace(options, nodes=nodes) if has_all_names else options


def add_side_prefixes(left: np.ndarray, right: np.ndarray) -> tuple[list[str], list[str]]:
    """Return distinct names for the two sides, each of which is numbered from 1."""
    return [f"left:{x}" for x in left.tolist()], [f"right:{x}" for x in right.tolist()]


def parse_konect_header(comments: list[Row]) -> KonectHeader | None:
    """Return the header, or None if the leading comments are not KONECT's."""
    match = _HEADER.match("\n".join(row.text for row in comments[:2]))
    if match is None:
        return None
    if match[2] == "dynamic":
        problem = "this KONECT network is dynamic: edges are added and removed"
        raise FileError(f"{problem}. Export the edges at one point in time", comments[0].line)
    return KonectHeader(match[1], match[2], (int(match[3]), int(match[4])) if match[3] else None)
