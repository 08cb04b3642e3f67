"""Read the files that the arguments name."""

import os
import sys
from argparse import Namespace
from collections.abc import Callable
from typing import Any

from nedgraph import io
from nedgraph.cli.errors import UsageError, get_flag, translate_errors
from nedgraph.cli.options import NODE_TABLE_FLAGS, PARTITION_FLAGS, get_options
from nedgraph.graph import Graph
from nedgraph.graph.origin import ARRAY_HINT
from nedgraph.partition import read_attribute_labels

type Reader = Callable[..., Any]


def check_paths(args: Namespace) -> list[str]:
    """Validate the input paths and their reading options, and return the paths."""
    files = _get_partition_paths(args)
    paths = [
        path for path in (args.graph, *args.later_graphs, args.nodes, *files) if path is not None
    ]
    if paths.count("-") > 1:
        raise UsageError("only one file can come from standard input")
    for path in paths:
        if path != "-":
            os.stat(path)
        elif sys.stdin is None:
            raise UsageError("standard input is closed")
    if args.graph is None and (
        get_options(args, "graph.") or get_options(args, "input.") or args.nodes
    ):
        raise UsageError(
            "the options for reading a graph need --graph; those for partitions are "
            "--partition-encoding, --partition-header and so on"
        )
    for keyword in get_options(args, "nodes.") if args.nodes is None else ():
        raise UsageError(f"{get_flag(keyword, NODE_TABLE_FLAGS)} needs --nodes FILE")
    for keyword, values in get_options(args, "partition.").items():
        name = get_flag(keyword, PARTITION_FLAGS)
        if not files:
            raise UsageError(f"{name} applies to partition files, but none was passed")
        if len(values) not in (1, len(files)):
            raise UsageError(f"pass {name} once, or once for each of the {len(files)} partitions")
    return paths


def read_inputs(
    args: Namespace, load: Reader = io.load_partition
) -> tuple[io.ReadSummary, list[Any]]:
    """Return the read summary, which holds the graph, and each partition.

    Partition files are read first, because they are smaller and so fail sooner.
    """
    files = read_partition_files(args, load)
    read_summary = read_graph(args, args.graph, get_reading_options(args))
    return read_summary, [
        _read_attribute(read_summary.graph, name) if is_attribute(name, args) else files.pop(0)
        for name in _get_partition_names(args)
    ]


def read_partition_files(args: Namespace, load: Reader = io.load_partition) -> list[Any]:
    """Read each partition that is a file."""
    options = {name: [value] for name, value in _get_name_options(args).items()}
    options |= get_options(args, "partition.")
    with translate_errors(PARTITION_FLAGS):
        return [
            load(path, **{name: values[i % len(values)] for name, values in options.items()})
            for i, path in enumerate(_get_partition_paths(args))
        ]


def resolve_vertices(graph: Graph, texts: list[str]) -> list[Any]:
    """Convert strings to vertex names. Unknown names pass through for the library to report."""
    node_index = graph.data.node_index
    indices = node_index.locate(texts, as_text=True)
    return [text if v < 0 else node_index[v] for text, v in zip(texts, indices, strict=True)]


def is_attribute(name: str, args: Namespace) -> bool:
    """Return whether a partition argument is a vertex attribute, because no such file exists."""
    return args.graph is not None and name != "-" and not os.path.exists(name)


def _get_partition_names(args: Namespace) -> list[str]:
    return [name for name in (*args.partitions, args.initial, args.previous) if name is not None]


def _get_partition_paths(args: Namespace) -> list[str]:
    return [name for name in _get_partition_names(args) if not is_attribute(name, args)]


def _get_name_options(args: Namespace) -> dict[str, Any]:
    """Return the graph's ``text_names`` option, which also applies to the other input files."""
    return {"text_names": True} if "text_names" in get_options(args, "graph.") else {}


def _read_attribute(graph: Graph, name: str) -> Any:
    attributes = graph.data.node_data or {}
    if name not in attributes:
        hint = f", and the vertex attributes are {', '.join(map(repr, attributes))}"
        raise UsageError(f"{name}: No such file or directory{hint if attributes else ''}")
    return read_attribute_labels(graph, name)._replace(members=graph.nodes)


def get_reading_options(args: Namespace) -> dict[str, Any]:
    """Return the keyword arguments for reading the graph, with the table of ``--nodes``."""
    options = get_options(args, "graph.") | get_options(args, "input.") | {"workers": args.workers}
    if args.nodes is not None:
        with translate_errors(NODE_TABLE_FLAGS):
            node_options = _get_name_options(args) | get_options(args, "nodes.")
            options["nodes"] = io.read_node_table(args.nodes, **node_options)
    return options


def read_graph(args: Namespace, path: str, options: dict[str, Any]) -> io.ReadSummary:
    """Read a graph file, or compute the graph from vectors or observations."""
    if args.input_kind != "graph":
        from nedgraph.cli.samples import load_sample_graph

        return load_sample_graph(path, **options)
    try:
        graph, read_summary = io.load_graph(path, **options)
    except io.FileError as error:
        if "NumPy's .npy" in error.problem:
            raise ValueError(f"{path}: this is an array{ARRAY_HINT}") from None
        raise
    # The library treats weight="weight" as optional, but an explicit --weight requires the column.
    if options.get("weight") == "weight" and not (read_summary.weight_column or graph.weighted):
        columns = ", ".join(map(repr, read_summary.unused_numeric_columns)) or "none"
        raise UsageError(f"{path} has no column 'weight'; its numeric columns: {columns}")
    return read_summary
