"""Read and write graphs and partitions."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# Each name is imported on first use, so a program that only reads a graph loads no writer.
_MODULES = {
    "FileError": "errors",
    "GRAPH_FORMATS": "read_graphs",
    "LAYOUTS": "read_partitions",
    "ReadSummary": "read_summary",
    "TABLE_FORMATS": "write_tables",
    "atomic_write": "atomic",
    "check_output": "atomic",
    "load_graph": "read_graphs",
    "load_memberships": "read_partitions",
    "load_partition": "read_partitions",
    "select_output_format": "write_tables",
    "read_cover": "read_partitions",
    "read_graph": "read_graphs",
    "read_node_table": "read_nodes",
    "read_partition": "read_partitions",
    "write_graph": "write_graphs",
    "write_partition": "write_tables",
    "write_table": "write_tables",
}

if TYPE_CHECKING:
    from nedgraph.io.atomic import atomic_write as atomic_write
    from nedgraph.io.atomic import check_output as check_output
    from nedgraph.io.errors import FileError
    from nedgraph.io.read_graphs import GRAPH_FORMATS, load_graph, read_graph
    from nedgraph.io.read_nodes import read_node_table
    from nedgraph.io.read_partitions import LAYOUTS, read_cover, read_partition
    from nedgraph.io.read_partitions import load_memberships as load_memberships
    from nedgraph.io.read_partitions import load_partition as load_partition
    from nedgraph.io.read_summary import ReadSummary
    from nedgraph.io.write_graphs import write_graph
    from nedgraph.io.write_tables import TABLE_FORMATS, write_partition
    from nedgraph.io.write_tables import select_output_format as select_output_format
    from nedgraph.io.write_tables import write_table as write_table

__all__ = [
    "GRAPH_FORMATS",
    "LAYOUTS",
    "TABLE_FORMATS",
    "FileError",
    "ReadSummary",
    "load_graph",
    "read_cover",
    "read_graph",
    "read_node_table",
    "read_partition",
    "write_graph",
    "write_partition",
]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_MODULES})
