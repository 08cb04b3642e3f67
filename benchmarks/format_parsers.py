"""Compare the hand-written scanners of graph files with the libraries that could replace them.

Run ``python -m benchmarks.format_parsers [EDGE_COUNT]``. A scanner stays only while each library
takes twice its time or peak memory. Every implementation runs in a new process, on Linux.
"""

import io
import multiprocessing
import re
import sys
import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pyarrow.compute as pc
from lxml import etree

from nedcore.text.gml_scanner import scan_gml
from nedgraph.io.formats.rows import BLOCK_SIZE, split_rows
from nedgraph.io.formats.strings import make_strings
from nedgraph.io.formats.xml_tree import parse_xml

# The prefix, the line of each edge, and the suffix.
TEMPLATES = {
    "lines": ("", "{} {} 0.125\n", ""),
    "gml": ("graph [ multigraph 1\n{nodes}", "edge [ source {} target {} weight 0.125 ]\n", "]"),
    "xml": (
        "<graph>",
        '<edge source="{}" target="{}"><data key="w">0.125</data></edge>\n',
        "</graph>",
    ),
}
REPEATS = {"lines": 5, "gml": 1, "xml": 2}


def split_with_arrow(content: bytes) -> Any:
    """Split in blocks, as ``split_rows`` does, but without handling quotes or comments."""
    blocks = re.findall(rb"(?s).{1,%d}[^\n]*" % BLOCK_SIZE, content)
    lines = (pc.split_pattern(make_strings([x.decode()]), "\n").flatten() for x in blocks)
    return [pc.ascii_split_whitespace(pc.ascii_trim_whitespace(block)) for block in lines]


def stream_with_lxml(content: bytes) -> Any:
    """Collect the same columns as ``parse_xml``, and free each edge element after use."""
    columns: dict[tuple[str, str], list[Any]] = {}
    for _, element in etree.iterparse(io.BytesIO(content), resolve_entities=False):
        for name, value in (*element.items(), ("", element.text)):
            columns.setdefault((element.tag, name), []).append(value)
        if element.tag == "edge" and element.getprevious() is not None:
            del element.getparent()[0]
    return columns


IMPLEMENTATIONS: dict[tuple[str, str], Callable[[bytes], Any]] = {
    ("lines", "nedgraph"): lambda content: list(split_rows(content, b"%")),
    ("lines", "Arrow"): split_with_arrow,
    ("gml", "nedgraph"): scan_gml,
    ("gml", "networkx"): lambda content: nx.parse_gml(content.decode(), label="id"),
    ("xml", "nedgraph"): lambda content: parse_xml(content, ["data"]),
    ("xml", "lxml tree"): etree.fromstring,
    ("xml", "lxml iterparse"): stream_with_lxml,
}


def get_peak_memory() -> float:
    """Return this process's peak resident set size in MiB."""
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def measure_parser(key: tuple[str, str], content: bytes) -> None:
    baseline = get_peak_memory()
    run = partial(IMPLEMENTATIONS[key], content)
    seconds = min(timeit.repeat(run, timer=time.process_time, number=1, repeat=REPEATS[key[0]]))
    memory = get_peak_memory() - baseline
    print(f"{key[0]:6}{key[1]:16}{seconds:8.3f} s{memory:8.1f} MiB", flush=True)


def main(edge_count: int) -> None:
    n = edge_count // 10
    pairs = np.random.default_rng(0).integers(0, n, (edge_count, 2)).tolist()
    nodes = "".join(f"node [ id {i} ]\n" for i in range(n))
    for key in IMPLEMENTATIONS:
        prefix, line, suffix = TEMPLATES[key[0]]
        text = prefix.format(nodes=nodes) + "".join(line.format(*pair) for pair in pairs) + suffix
        process = multiprocessing.get_context("fork").Process(
            target=measure_parser, args=(key, text.encode())
        )
        process.start()
        process.join()


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200_000)
