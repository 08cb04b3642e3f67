"""Read partitions from tables, lists of labels or communities, and Infomap's tree format."""

import re
from collections import Counter
from collections.abc import Callable, Hashable
from functools import partial
from typing import NamedTuple

import numpy as np

from nedgraph._utils.errors import Option, OptionError
from nedgraph._utils.factorize import factorize, to_value_array
from nedgraph._utils.numerals import drop_missing, is_counter, is_number, is_numeric
from nedgraph._utils.warn import warn_caller
from nedgraph.graph.columns import TableSample, format_names, require_column
from nedgraph.graph.node_table import NODE_KEYS, find_known_column
from nedgraph.io.errors import FileError, truncate_repr
from nedgraph.io.names import (
    SPREADSHEET_ERRORS,
    clean_fields,
    describe_similar_names,
    expand_exponents,
    infer_name_type,
    parse_integral_number,
)
from nedgraph.io.table.edge_text import check_no_brackets
from nedgraph.io.table.header import TextTable, find_header
from nedgraph.io.table.parse import ColumnRequest, ParsedColumns
from nedgraph.io.table.text import WHITESPACE, Row, TextFile, get_fields

_CLUSTER_KEYS = (
    *("cluster", "community", "module", "modularityclass", "membership", "partition", "group"),
    *("leiden", "louvain", "class", "faction", "club", "celltype", "category"),
)
_TREE_LINE = re.compile(r'\d++(:\d++)++ \S++ ".*" \d++')


class PartitionOptions(NamedTuple):
    """The arguments of ``read_partition`` that select the layout and the columns."""

    layout: str | None = None
    node: Hashable = None
    cluster: Hashable = None
    header: bool | None = None
    text_names: bool = False
    all_levels: bool = False  # Read every row of a hierarchy, not only its leaves.


class Assignments(NamedTuple):
    """A label per member or, without ``members``, per vertex in order."""

    members: np.ndarray | None
    labels: np.ndarray
    # The name and values of the column ``graph`` of ``track``, or ``layer`` of a multilayer result.
    key_column: tuple[str, np.ndarray] | None = None
    state: str | None = None  # an encoded ``UpdateState``


class PartitionColumns(NamedTuple):
    """The column indices of a partition table."""

    node: int | None
    cluster: int
    is_final: int | None  # marks the leaves of a hierarchy
    key: int | None
    key_name: str

    def read_assignments(self, read_column: Callable[[int], np.ndarray]) -> Assignments:
        """Read the columns with ``read_column``. For a hierarchy, select the leaves."""
        members, is_final, keys = (
            None if i is None else read_column(i) for i in (self.node, self.is_final, self.key)
        )
        labels = read_column(self.cluster)
        if is_final is None or members is None:
            return Assignments(members, labels, None if keys is None else (self.key_name, keys))
        (codes,), values = factorize(is_final)
        mask = np.array([str(value).lower() in ("true", "1") for value in [*values, None]])[codes]
        return Assignments(members[mask], labels[mask])


def is_partition_header(fields: list[str]) -> bool:
    """Return whether ``fields`` are known column names of a partition table."""
    has_node = len(fields) == 1 or find_known_column(fields, NODE_KEYS) is not None
    return has_node and find_known_column(fields, (*_CLUSTER_KEYS, "label")) is not None


def select_partition_columns(sample: TableSample, options: PartitionOptions) -> PartitionColumns:
    """Select the columns by argument, by name, or as the only remaining ones."""
    names, keys = sample.column_names, sample.keys
    node = None if options.node is None else require_column(names, options.node, "node")
    if options.cluster is None:
        cluster = _find_cluster_column(sample, node)
    else:
        cluster = require_column(names, options.cluster, "cluster")
    if node is None:
        node = find_known_column(
            ["" if i == cluster else x for i, x in enumerate(names)], NODE_KEYS
        )
    others = [i for i in sample.data_columns if i not in (node, cluster)]
    if len(others) > (node is None) + (cluster is None) and others[0] == 0 and sample.has_row_ids:
        if node is not None or cluster is None:
            del others[0]
        elif is_counter(sample.get_values(0)) and options.layout != "labels":
            problem = "the first column may hold row numbers or vertex names. Pass "
            raise OptionError(
                problem, Option("node"), f" with 0 or one of {format_names(names[1:])}"
            )
    if node is None and len(others) > (cluster is None):
        node = others.pop(0)
    if cluster is None:
        if len(others) != 1:
            raise _make_cluster_error(sample)
        cluster = others[0]
        nodes = sample.get_values(node) if options.node is None and node is not None else []
        if 0 < 2 * len(set(nodes)) <= len(nodes) and _are_distinct(sample.get_values(cluster)):
            problem = "only the first column has repeats, so the clusters may come first. Pass "
            hint = Option("node"), " and ", Option("cluster"), f" with {format_names(names)}"
            raise OptionError(problem, *hint)
    is_hierarchy = options.cluster is None and {"level", "cluster", "isfinal"} <= set(keys)
    is_hierarchy &= not options.all_levels and options.layout != "hierarchy"  # Both need all rows.
    key_name = "layer" if "layer" in keys else "graph"
    is_series = set(keys) - {"", "side", "confidence"} == {key_name, "node", "cluster"}
    return PartitionColumns(
        None if options.layout == "labels" else node,
        cluster,
        keys.index("isfinal") if is_hierarchy else None,
        keys.index(key_name) if is_series and keys.index(key_name) not in (node, cluster) else None,
        key_name,
    )


def _find_cluster_column(sample: TableSample, node: int | None) -> int | None:
    names = ["" if i == node else name for i, name in enumerate(sample.column_names)]
    if (index := find_known_column(names, _CLUSTER_KEYS)) is not None:
        return index
    matches = [i for i, key in enumerate(sample.keys) if re.search(r"cluster(s|id|label)?$", key)]
    if len(matches) == 1 and matches != [node]:
        return matches[0]
    index = find_known_column(names, ["label"])
    if index is not None and len(names) > 2 and _are_distinct(sample.get_values(index)):
        raise _make_cluster_error(sample)  # These are display labels.
    return index


def _are_distinct(values: list[str]) -> bool:
    return len(set(values)) == len(values) > 3


def _make_cluster_error(sample: TableSample) -> OptionError:
    names = format_names(sample.column_names)
    return OptionError("pass ", Option("cluster"), f" with the column of the clusters: {names}")


def parse_labels(texts: list[str], is_quoted: bool = False) -> np.ndarray:
    """Convert labels to integers if all are integral, and unassigned ones to None or -1."""
    distinct = set(texts) - {""}
    if is_quoted:
        ordered = list(distinct)
        values = dict(zip(ordered, infer_name_type(ordered).tolist(), strict=True))
        return to_value_array(list(map(values.get, texts)))
    labels = drop_missing(distinct)
    for text in sorted(SPREADSHEET_ERRORS.intersection(labels)):
        raise FileError(f"the label {text!r} is a spreadsheet error; correct or clear it")
    integers = list(map(parse_integral_number, labels))
    if not labels or None in integers:
        if message := describe_similar_names(sorted(labels)):
            warn_caller(message)
        return to_value_array([-1 if text == "-1" else text or None for text in texts])
    spellings: dict[int | None, str] = {}
    for text, value in sorted(zip(labels, integers, strict=True)):
        if spellings.setdefault(value, text) != text:
            problem = f"the labels {spellings[value]!r} and {text!r} are the same number. Spell it "
            raise FileError((problem, "one way, or to keep both pass ", Option("text_names", True)))
    return to_value_array(list(map(dict(zip(labels, integers, strict=True)).get, texts)))


def read_text_partition(file: TextFile, options: PartitionOptions) -> Assignments:
    """Read a partition in any text layout."""
    file.require_rows()
    first, layout = file.rows[0], options.layout
    if re.fullmatch(r"\*vertices\s++\d++", first.text, re.I):  # Pajek's .clu
        return Assignments(None, parse_labels(get_fields(list(file.iter_rows(first))[1:], 0)))
    if _TREE_LINE.fullmatch(first.text):
        return _read_infomap_tree(file)
    if options[:4] == (None,) * 4 and _has_multiword_labels(file):
        lines = [row.text for row in file.iter_rows(first)]
        return Assignments(
            None, parse_labels(lines[is_partition_header(lines[:1]) and first.width == 1 :])
        )
    if layout not in ("communities", "circles"):
        requested = options.node, options.cluster
        table = find_header(file, options.header, is_partition_header, requested)
        is_declared = layout or table.header_fields is not None or requested != (None, None)
        if is_declared or _is_table(table.body):
            return _reorder_by_pajek_ids(_read_table(table, options), file)
    check_no_brackets(file.rows)
    rows, is_labeled = list(file.iter_rows(first))[bool(options.header) :], layout == "circles"
    groups = [list(filter(None, row.fields[is_labeled:])) for row in rows]
    names = clean_fields([name for group in groups for name in group])
    labels = parse_labels(clean_fields(get_fields(rows, 0))) if is_labeled else np.arange(len(rows))
    members = infer_name_type(names if options.text_names else expand_exponents(names))
    return Assignments(members, labels.repeat(list(map(len, groups))))


def _has_multiword_labels(file: TextFile) -> bool:
    """Return whether lines with spaces repeat, which rows of a table or communities cannot."""
    rows = file.rows
    has_spaces = file.separator == WHITESPACE and any(row.width > 1 for row in rows)
    return has_spaces and len({row.text for row in rows}) <= 0.75 * len(rows)


def _is_table(rows: list[Row]) -> bool:
    """Return whether headerless rows are a table rather than communities. Raise if ambiguous."""
    widths = Counter(row.width for row in rows)
    if max(widths) == 1:
        return True
    fields = [field for row in rows for field in row.fields if field]
    has_repeats = len(set(fields)) < len(fields)
    first_fields, last_fields = get_fields(rows, 0), [row.fields[row.width - 1] for row in rows]
    has_mixed_types = is_numeric(last_fields) and not any(map(is_number, first_fields))
    has_mixed_types |= is_numeric(first_fields) and not any(map(is_number, last_fields))
    if max(widths) == 2 and (has_repeats or has_mixed_types):
        return True
    is_rectangular = max(widths.values()) >= 0.8 * len(rows)
    if max(widths) > 2 and not has_mixed_types and not (is_rectangular and has_repeats):
        return False
    problem = f"{truncate_repr(rows[0].text)} may be a node and its cluster, or a community. Pass "
    hint = Option("layout", "table"), " or ", Option("layout", "communities")
    more = "; for a label and its members ", Option("layout", "circles")
    raise FileError(
        (problem, *hint, *more, ", for only a label ", Option("layout", "labels")), rows[0].line
    )


def _read_table(table: TextTable, options: PartitionOptions) -> Assignments:
    columns = select_partition_columns(table.sample, options)
    indices = [index for index in columns[:4] if index is not None]
    role = "label" if columns.node is None else "node"
    request = ColumnRequest([[index] for index in indices], [role], columns.cluster + 1)
    parsed = ParsedColumns(table, request, None)

    def read_column(index: int) -> np.ndarray:
        encoder = parsed.groups[indices.index(index)]
        is_quoted = encoder.texts is not None and (options.text_names or table.is_quoted(index))
        if index == columns.cluster:
            # Without a node column, -1 is the only way to write an unassigned vertex.
            has_noise = columns.node is None and "-1" in (encoder.texts or ())
            return encoder.decode_column(
                partial(parse_labels, is_quoted=is_quoted and not has_noise)
            )
        if index == columns.node and not options.text_names:
            encoder.validate_names(parsed.get_line, is_quoted, parsed.is_na_missing, warn=False)
        return encoder.decode_column(infer_name_type)

    if parsed.is_na_missing and (labels := parsed.groups[indices.index(columns.cluster)]).texts:
        labels.texts = ["" if text == "NA" else text for text in labels.texts]
    return columns.read_assignments(read_column)


def _reorder_by_pajek_ids(assignments: Assignments, file: TextFile) -> Assignments:
    """Convert Infomap's .clu for a Pajek file, which lists vertex numbers, to positional labels."""
    members = assignments.members
    commands = (row.text for row in file.comments if re.match(r"# \S{0,200}Infomap ", row.text))
    if members is None or not any(re.search(r"\.net\b", command) for command in commands):
        return assignments
    order = np.argsort(members)
    is_complete = np.array_equal(members[order], np.arange(len(order)) + 1)
    return Assignments(None, assignments.labels[order]) if is_complete else assignments


def _read_infomap_tree(file: TextFile) -> Assignments:
    """Read the top-level modules from lines with a path, a flow, a quoted name and an id."""
    names, modules = [], []
    for row in file.iter_rows(file.rows[0]):
        if row.text[0] == "*":  # the start of the links in an .ftree file
            break
        if not _TREE_LINE.fullmatch(row.text):
            raise FileError(f"{truncate_repr(row.text)} is not a line of Infomap's .tree", row.line)
        names.append(row.text[row.text.index('"') + 1 : row.text.rindex('"')])
        modules.append(row.text.partition(":")[0])
    return Assignments(infer_name_type(clean_fields(names)), infer_name_type(modules))
