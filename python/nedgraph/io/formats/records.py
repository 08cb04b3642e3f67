"""Build a graph from a file that declares its vertices and lists edges between them."""

__lazy_modules__ = ["pyarrow", "pyarrow.compute"]  # Lines of integers need neither.

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nedgraph._utils.node_index import NodeIndex
from nedgraph._utils.text import pluralize
from nedgraph._utils.thread_pool import create_pool
from nedgraph.graph import data as graph_data
from nedgraph.graph.data import GraphData, assemble_graph, check_weight_absent, make_weight_error
from nedgraph.graph.objects import apply_options
from nedgraph.graph.options import DEFAULT_WEIGHT, GraphOptions
from nedgraph.io.formats import strings
from nedgraph.io.formats.strings import NUMBER, LineLookup, find_first, take_strings, to_numpy
from nedgraph.io.names import infer_name_type
from nedgraph.io.read_summary import ReadSummary
from nedgraph.io.source import FileError, truncate_repr

type Converter = Callable[[Column], list[Any]]


class Edges(NamedTuple):
    """Edges between int32 vertex indices."""

    sources: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    is_arc: np.ndarray


class Column(NamedTuple):
    """A sparse attribute: row ``rows[i]`` has the string ``values[i]``."""

    rows: np.ndarray
    values: strings.Strings
    type: str = "string"  # as declared in XML

    def select(self, selection: np.ndarray) -> Column:
        """Return the entries at an array of indices, or where a mask is true."""
        return Column(self.rows[selection], take_strings(self.values, selection), self.type)

    def remap_rows(self, new_rows: np.ndarray) -> Column:
        """Move each value from row r to ``new_rows[r]``, or drop it if that is -1."""
        rows = new_rows.take(self.rows)
        return self._replace(rows=rows).select(rows >= 0)


class NodeRecords(NamedTuple):
    """The nodes of a file. A missing id is null."""

    ids: strings.Strings
    attributes: dict[Any, list[Any]]
    label_attributes: Sequence[str]  # by priority; empty if the ids are the names
    get_line: LineLookup


class EdgeRecords(NamedTuple):
    """The edges of a file, between node ids. Later columns of an attribute override earlier."""

    sources: strings.Strings
    targets: strings.Strings
    is_arc: np.ndarray
    directed: bool  # the declared default direction
    attributes: Mapping[str, Sequence[Column]]
    get_line: LineLookup
    fallback_weight: str | None = None  # the weight attribute if none is named "weight"


def concatenate_edges(chunks: Iterable[Edges]) -> Edges:
    """Concatenate any number of edge lists."""
    empty = Edges(*(np.empty(0, dtype) for dtype in (np.int32, np.int32, float, bool)))
    return Edges(*map(np.concatenate, zip(empty, *chunks, strict=True)))


def expand_mixed_edges(edges: Edges) -> Edges:
    """If any edge is an arc, append the reverse of each undirected edge that is not a loop."""
    if edges.is_arc.all() or not edges.is_arc.any():
        return edges
    mask = ~edges.is_arc & (edges.sources != edges.targets)
    sources, targets, weights, is_arc = (array[mask] for array in edges)
    return concatenate_edges([edges, Edges(targets, sources, weights, is_arc)])


def merge_columns(columns: Sequence[Column], count: int, default: str | None = None) -> pa.Array:
    """Return the last value in ``columns`` for each of ``count`` rows, or else ``default``."""
    if len(columns) == 1 and np.array_equal(columns[0].rows, np.arange(count)):
        return columns[0].values
    first = pa.nulls(1, pa.string()) if default is None else strings.make_strings([default])
    rows = np.concatenate([np.empty(0, int), *(column.rows for column in columns)])
    indices = np.zeros(count, int)
    indices[rows] = np.arange(1, len(rows) + 1)
    return take_strings(pa.concat_arrays([first, *(column.values for column in columns)]), indices)


def convert_columns(columns: Sequence[Column], count: int, convert: Converter) -> list[Any]:
    """Return each row's last value in ``columns`` as a Python object, or None if it has none."""
    values = np.full(count, None, object)
    for column in columns:
        values[column.rows] = np.fromiter(convert(column), object)
    return values.tolist()


def make_numbered_index(n: int) -> NodeIndex:
    """Return the vertex names 1 to n."""
    return NodeIndex(n, np.arange(1, n + 1, dtype=np.int64))


def choose_names(ids: list[str], labels: Sequence[str | None], summary: ReadSummary) -> list[str]:
    """Name each vertex by its label, followed by its id if the label repeats.

    Labels with at most half as many distinct values as vertices are categories, not names.
    """
    names = [label or node_id for node_id, label in zip(ids, labels, strict=True)]
    counts = Counter(names)
    if not any(labels) or (len(counts) == len(ids) and all(labels)):
        return names
    duplicates = [i for i, name in enumerate(names) if counts[name] > 1]
    for i in duplicates:
        names[i] += f" ({ids[i]})"
    if 2 * len(set(filter(None, labels))) <= len(ids) or len(set(names)) < len(ids):
        summary.notes.append("vertices are named by their ids, since labels repeat or are missing")
        return ids
    if duplicates:
        count = pluralize(len(duplicates), "vertex", "vertices")
        summary.notes.append(f"{count} share a label, and are named like {names[duplicates[0]]!r}")
    return names


def check_weights(
    edges: Edges, names: NodeIndex, get_line: LineLookup, options: GraphOptions
) -> Edges:
    """Reject non-finite weights, and negative ones unless signed. ``weight=None`` drops signs."""
    weights = abs(edges.weights) if options.weight is None else edges.weights
    row = find_first(~np.isfinite(weights) | ((weights < 0) & (not options.signed)))
    if row is not None:
        endpoints = names[edges.sources[row]], names[edges.targets[row]]
        raise FileError(make_weight_error(*endpoints, weights[row]).args, get_line(row))
    return edges._replace(weights=weights)


def assemble_edges(
    edges: Edges, names: NodeIndex, directed: bool, options: GraphOptions, summary: ReadSummary
) -> GraphData:
    """Build the graph, summing parallel edges. ``directed`` applies only if there are no edges."""
    options.reject_options("a file that lists its vertices", "nodes")
    summary.record_counts(len(edges.sources), edges.weights)
    directed = bool(edges.is_arc.any()) if len(edges.is_arc) else directed
    arguments = *expand_mixed_edges(edges)[:3], names, directed
    with create_pool(len(edges.sources), options.workers) as pool:
        return assemble_graph(*arguments, pool, mirror=not directed, signed=options.signed)


def apply_read_options(data: GraphData, options: GraphOptions) -> GraphData:
    """Apply ``weight=None``, ``directed`` and ``bipartite`` to the graph that a file declares."""
    with create_pool(data.csr.n_entries, options.workers) as pool:
        data = graph_data.drop_weights(data, pool) if options.weight is None else data
        return apply_options(data, options, pool)


def locate_endpoints(nodes: NodeRecords, edges: EdgeRecords) -> list[np.ndarray]:
    """Return the node indices of the sources and of the targets."""
    if (row := find_first(to_numpy(nodes.ids.is_null()))) is not None:
        raise FileError("a node has no id", nodes.get_line(row))
    indices = pc.index_in(pa.concat_arrays([nodes.ids, edges.sources, edges.targets]), nodes.ids)
    n, m = len(nodes.ids), len(edges.sources)
    if (row := find_first(to_numpy(indices[:n]) != np.arange(n))) is not None:
        node_id = truncate_repr(nodes.ids[row].as_py())
        raise FileError(f"two nodes have the id {node_id}", nodes.get_line(row))
    if indices.null_count:
        is_target, row = divmod(int(to_numpy(indices[n:].is_null()).argmax()), m)
        role = "target" if is_target else "source"
        node_id = (edges.targets if is_target else edges.sources)[row].as_py()
        problem = f"the {role} {truncate_repr(node_id or '')} of an edge is not the id of a node"
        raise FileError(problem if node_id else f"an edge has no {role}", edges.get_line(row))
    return np.split(to_numpy(indices)[n:].copy(), 2)


def build_graph(
    nodes: NodeRecords, edges: EdgeRecords, options: GraphOptions, summary: ReadSummary
) -> GraphData:
    """Build the graph. An edge without the weight attribute weighs 1; a blank one is an error."""
    sources, targets = locate_endpoints(nodes, edges)
    names, columns = _name_vertices(nodes, summary)
    weight_name = _choose_weight_attribute(edges, options, summary)
    weights = np.ones(len(sources))
    if weight_name is not None:
        texts = merge_columns(edges.attributes[weight_name], len(sources), "1")
        weights = strings.parse_numbers(pc.utf8_trim_whitespace(texts), edges.get_line)
    unchecked = Edges(sources, targets, weights, edges.is_arc)
    checked = check_weights(unchecked, names, edges.get_line, options)
    data = assemble_edges(checked, names, edges.directed, options, summary)
    return apply_read_options(data.replace(weight_name=weight_name, node_data=columns), options)


def _name_vertices(nodes: NodeRecords, summary: ReadSummary) -> tuple[NodeIndex, dict[Any, Any]]:
    """Return the vertex names, and the attributes that do not duplicate them."""
    ids, columns = nodes.ids.to_pylist(), dict(nodes.attributes)
    labels = [""] * len(ids)
    for name in filter(columns.__contains__, nodes.label_attributes):
        pairs = zip(labels, columns[name], strict=True)
        labels = [label or ("" if value is None else str(value)) for label, value in pairs]
    names = choose_names(ids, labels, summary) if any(labels) else ids
    for name in filter(columns.__contains__, ("name", "label")):
        if list(map(str, columns[name])) == names:
            del columns[name]
    if names != ids:
        columns.setdefault("id", infer_name_type(ids).tolist())
    return NodeIndex(len(names), infer_name_type(names)), columns


def _choose_weight_attribute(
    edges: EdgeRecords, options: GraphOptions, summary: ReadSummary
) -> str | None:
    """Match ``options.weight`` exactly, then in any case, then try the format's fallback."""
    values = {}
    for name, columns in edges.attributes.items():
        texts = pc.utf8_trim_whitespace(pa.concat_arrays([column.values for column in columns]))
        if (is_present := to_numpy(pc.binary_length(texts)) > 0).any():
            values[name] = take_strings(texts, is_present)
    requested = None if options.weight is None else str(options.weight).casefold()
    matches = [name for name in values if name.casefold() == requested]
    if not matches and options.weight == DEFAULT_WEIGHT:
        matches = [name for name in values if name.casefold() == edges.fallback_weight]
        matches = [name for name in matches if strings.match_strings(values[name], NUMBER).any()]
    chosen = min(matches, key=lambda name: name != options.weight, default=None)
    if chosen is None and len(edges.sources):
        check_weight_absent(options.weight, values)
    unused = [x for x in values if x != chosen and strings.match_strings(values[x], NUMBER).all()]
    summary.weight_column, summary.unused_numeric_columns = chosen, unused
    return chosen
