"""The options of the graph readers, and the summary of what they read."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from nedcore.graph.components import find_components
from nedgraph._utils.errors import Option
from nedgraph._utils.text import pluralize
from nedgraph._utils.thread_pool import create_pool
from nedgraph.graph import Graph
from nedgraph.graph.data import GraphData, count_edges
from nedgraph.graph.options import GraphOptions


@dataclass(frozen=True)
class Options(GraphOptions):
    """The arguments of ``read_graph`` that the formats' readers need."""

    header: bool | None = None
    text_names: bool = False


def apply_declared_kind[T: GraphOptions](options: T, kinds: Collection[str]) -> T:
    """Return ``options`` with the ``kinds`` that a file declares and no argument overrides."""
    if "directed" in kinds and options.directed is None and not options.bipartite:
        options = replace(options, directed=True)
    if "signed" in kinds and options.weight is not None and not options.bipartite:
        options = replace(options, signed=True)
    if "bipartite" in kinds and options.bipartite is None:
        options = replace(options, bipartite=not (options.directed or options.signed))
    return options


@dataclass
class ReadSummary:
    """Statistics of a file that was read. ``str`` formats them, and ``to_dict`` returns all.

    Attributes
    ----------
    format
        The file's format, as ``format=`` names it.
    header
        Whether a table had a header; None for other formats.
    columns
        The names of the source and target columns.
    weight_column
        The column or attribute of the weights, or None.
    unused_numeric_columns
        Columns or edge attributes that ``weight=`` could have named.
    n_records, n_zero_weights
        The number of edge records in the file, and of those that are dropped for weight 0.
    notes
        Other decisions of the reader, such as skipped lines.
    """

    format: str
    header: bool | None = None
    columns: list[str] = field(default_factory=list)
    weight_column: str | None = None
    unused_numeric_columns: list[str] = field(default_factory=list)
    n_records: int = 0
    n_zero_weights: int = 0
    notes: list[str] = field(default_factory=list)
    graph: Graph = field(init=False, repr=False)
    workers: int | None = field(default=None, repr=False)

    def record_counts(self, record_count: int, weights: np.ndarray | None) -> None:
        """Record the number of edge records, and of those with weight 0."""
        self.n_records = record_count
        self.n_zero_weights = (
            0 if weights is None else record_count - int(np.count_nonzero(weights))
        )

    def record_matrix_counts(self, data: GraphData) -> None:
        """Record the edges of a matrix, which has no repeated records."""
        matrices = [csr for csr in (data.csr, data.negative_csr) if csr is not None]
        self.record_counts(sum(count_edges(csr, data.directed) for csr in matrices), None)

    @property
    def repeats_merged(self) -> int:
        """The number of records that repeated an earlier edge."""
        return max(0, self.n_records - self.n_zero_weights - self.graph.n_edges)

    @cached_property
    def _component_sizes(self) -> np.ndarray:
        csr = self.graph.data.symmetric_csr
        with create_pool(csr.n_entries, self.workers) as pool:
            return np.bincount(find_components(csr, None, pool)[0])

    @property
    def n_components(self) -> int:
        """The number of connected components, ignoring edge direction."""
        return len(self._component_sizes)

    @property
    def n_isolated(self) -> int:
        """The number of vertices without a neighbor."""
        return int(np.count_nonzero(self._component_sizes == 1))

    def to_dict(self) -> dict[str, Any]:
        """Return the statistics as JSON-serializable values."""
        graph = self.graph
        return {
            "format": self.format,
            "n_nodes": graph.n_nodes,
            "n_edges": graph.n_edges,
            "directed": graph.directed,
            "weighted": graph.weighted,
            "total_weight": graph.total_weight,
            "header": self.header,
            "columns": self.columns,
            "weight_column": self.weight_column,
            "unused_numeric_columns": self.unused_numeric_columns,
            "n_records": self.n_records,
            "n_zero_weights": self.n_zero_weights,
            "repeats_merged": self.repeats_merged,
            "n_loops": graph.n_loops,
            "n_isolated": self.n_isolated,
            "n_components": self.n_components,
            "notes": self.notes,
        }

    def __str__(self) -> str:
        return self.format_message(str)

    def format_message(self, format_option: Callable[[Option], str]) -> str:
        """Return the summary as text, with options formatted by ``format_option``."""
        graph = self.graph
        weights = "weighted" if graph.weighted else "unweighted"
        properties = [
            pluralize(graph.n_nodes, "vertex", "vertices"),
            pluralize(graph.n_edges, "edge"),
            "directed" if graph.directed else "undirected",
            f"weights from {self.weight_column!r}" if self.weight_column else weights,
        ]
        properties += ["signed"] * graph.signed + ["bipartite"] * graph.bipartite
        if self.header is not None:
            endpoints = " and ".join(map(repr, self.columns))
            properties.append(f"header with {endpoints}" if self.header else "no header")
        counts = [
            pluralize(self.repeats_merged, "repeat") + " merged",
            pluralize(graph.n_loops, "loop"),
            pluralize(self.n_isolated, "isolated vertex", "isolated vertices"),
            pluralize(self.n_components, "component"),
        ]
        if self.n_zero_weights:
            counts.append(pluralize(self.n_zero_weights, "row") + " of weight 0 left out")
        lines = [", ".join(properties), ", ".join(counts)]
        if self.unused_numeric_columns:
            unused = ", ".join(map(repr, self.unused_numeric_columns))
            option = format_option(Option("weight"))
            lines.append(f"numeric but not used: {unused} ({option} names the weights)")
        return "\n".join(lines + self.notes)
