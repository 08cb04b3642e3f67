"""Read partitions and covers from tables, lists of labels or communities, and JSON."""

import json
import re
from collections.abc import Hashable
from typing import Any

import numpy as np

from nedgraph._storage import persistent
from nedgraph._storage.update_state import STATE_KEY, UpdateState, infer_hierarchy
from nedgraph._utils.errors import Option, OptionError
from nedgraph._utils.factorize import to_value_array
from nedgraph._utils.lazy_modules import pd
from nedgraph.graph.attributes import rows_to_columns
from nedgraph.graph.columns import SAMPLE_ROW_COUNT
from nedgraph.graph.tables import make_sample
from nedgraph.io.formats import detect_format, read_attribute
from nedgraph.io.names import infer_name_type
from nedgraph.io.source import FileError, PathLike, Source, open_source
from nedgraph.io.table.parquet import decode_column, decode_node_column, is_parquet, open_parquet
from nedgraph.io.table.partitions import (
    Assignments,
    PartitionOptions,
    is_partition_header,
    read_text_partition,
    select_partition_columns,
)
from nedgraph.io.table.text import TextFile
from nedgraph.partition import FROM_TEXT, Memberships, PartitionLike, from_labels

LAYOUTS = ("table", "labels", "communities", "circles", "hierarchy")

_JSON_START = re.compile(r'\s*+(\{\s*+["}]|\[\s*+(["\[\]{]|-?\d++\s*+,))')
_NODE_LINK = re.compile(r'"(nodes|links|edges)"\s*+:\s*+\[\s*+\{')
_SHEET_PATTERN = "node|vertices|cluster|community|communities"
_UNIT_SEPARATOR = "\x1f"  # does not occur in text, so each line is one field


@persistent("file_cover")
class Cover(dict[Hashable, set[Any]]):
    """The set of names in each community, by its label."""

    @property
    def attrs(self) -> dict[str, bool]:
        """Marks the names as read from a file, so that 7 matches "7"."""
        return {FROM_TEXT: True}

    def _export_state(self) -> dict[str, Any]:
        return {"communities": dict(self)}

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Cover:
        return cls(state["communities"])


class StoredMemberships(Memberships):
    """Memberships from a file, with the same ``attrs`` as ``read_partition``'s Series."""

    attrs: dict[str, Any]


def read_partition(
    path: PathLike,
    *,
    layout: str | None = None,
    node: str | int | None = None,
    cluster: str | int | None = None,
    header: bool | None = None,
    sep: str | None = None,
    comment: str | None = None,
    skip_rows: int = 0,
    sheet: str | int | None = None,
    encoding: str | None = None,
    text_names: bool = False,
) -> pd.Series | np.ndarray:
    """Read a partition from a table, JSON or a graph's file, or from standard input for ``"-"``.

    The result is a Series of labels by name, whose names match a graph's whether or not they
    are integers there. A name occurs once for each community that lists it. A file with only
    one label per line gives an array in the order of the graph's ``nodes``. For a result of
    ``track``, the Series is indexed by graph and name, and for a multilayer result by layer and
    name. For a hierarchy it has the leaves. The ``attrs`` carry what a Parquet or JSON file records
    for ``update``.

    Parameters
    ----------
    path
        The file to read.
    layout
        "table" for rows of a node and its cluster, "labels" for a label a line, "communities"
        for the members of one a line, or "circles" if each such line starts with its label.
        "hierarchy" keeps the levels of a hierarchy's CSV or TSV table for ``update``. By default
        the content and the suffix determine it.
    node, cluster
        A table's columns, by name or by position from 0. In GraphML, GEXF or GML, ``cluster``
        is the vertices' attribute.
    header, sep, comment, skip_rows, sheet, encoding, text_names
        As for ``read_graph``.

    Returns
    -------
    pandas.Series or numpy.ndarray

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import nedgraph as ng
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     path = pathlib.Path(directory, "clusters.csv")
    ...     _ = path.write_text("node,cluster\\nNA,0\\n007,1\\n")
    ...     ng.read_partition(path).to_dict()
    {'NA': 0, '007': 1}
    """
    members, labels, key_column, state = _read_assignments(**locals())
    if members is None:
        return labels
    index = pd.Index(members, dtype=members.dtype, name="node", copy=False, tupleize_cols=False)
    if key_column is not None:
        index = pd.MultiIndex.from_arrays([key_column[1], index], names=[key_column[0], "node"])
    partition = pd.Series(labels, index, labels.dtype, "cluster", copy=False)
    partition.attrs = _make_attrs(state)
    return partition


def load_partition(path: PathLike, **options: Any) -> PartitionLike:
    """Read a partition like ``read_partition``, but without importing pandas."""
    members, labels, _, state = _read_single_partition(path, options)
    if members is None:
        return labels
    memberships = StoredMemberships(*from_labels(members, labels, as_text=True))
    memberships.attrs = _make_attrs(state)
    return memberships


def _make_attrs(state: str | None) -> dict[str, Any]:
    return {FROM_TEXT: True} | ({} if state is None else {STATE_KEY: state})


def load_memberships(path: PathLike, **options: Any) -> PartitionLike:
    """Read like ``load_partition``, but with all levels of a hierarchy or graphs of a series."""
    members, labels, key_column, _ = _read_assignments(path, all_levels=True, **options)
    if key_column is not None:
        return pd.DataFrame({key_column[0]: key_column[1], "node": members, "cluster": labels})
    return labels if members is None else from_labels(members, labels, as_text=True)


def read_cover(path: PathLike, **options: Any) -> Cover:
    """Read communities that may overlap, as a set of names by label, for ``score_cover``.

    It takes the files and options of ``read_partition``, but not a label a line.

    Returns
    -------
    dict

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from nedgraph.io import read_cover
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     path = pathlib.Path(directory, "sets.cmty")
    ...     _ = path.write_text("1 2 3\\n3 4\\n")
    ...     read_cover(path)
    {0: {1, 2, 3}, 1: {3, 4}}
    """
    (members, labels, *_), cover = _read_single_partition(path, options), Cover()
    if members is None:
        raise FileError("a list of labels names no vertices, so it cannot hold sets that overlap")
    for name, label in zip(members.tolist(), labels.tolist(), strict=True):
        if label is not None and not (isinstance(label, int) and label < 0):
            cover.setdefault(label, set()).add(name)
    return cover


def _read_single_partition(path: PathLike, options: dict[str, Any]) -> Assignments:
    assignments = _read_assignments(path, **options)
    if (key_column := assignments.key_column) is not None and (
        key_column[1] != key_column[1][:1]
    ).any():
        name = key_column[0]
        problem = f"the column {name!r} has several values; select the rows of one {name}"
        raise FileError(problem, path=str(path))
    return assignments


def _read_assignments(
    path: PathLike,
    layout: str | None = None,
    node: Hashable = None,
    cluster: Hashable = None,
    header: bool | None = None,
    text_names: bool = False,
    sep: str | None = None,
    comment: str | None = None,
    skip_rows: int = 0,
    sheet: str | int | None = None,
    encoding: str | None = None,
    all_levels: bool = False,
) -> Assignments:
    if layout not in (None, *LAYOUTS):
        raise OptionError(Option("layout", layout), f" is none of {', '.join(LAYOUTS)}")
    with open_source(path, encoding, sheet, _SHEET_PATTERN) as source:
        suffixes = source.name_parts[1:]
        implied = (
            "circles" if "circles" in suffixes else "communities" if "cmty" in suffixes else None
        )
        options = PartitionOptions(layout or implied, node, cluster, header, text_names, all_levels)
        if is_parquet(source):
            metadata: dict[bytes, bytes] = {}
            with open_parquet(source, True, metadata) as (sample, get_column):
                columns = select_partition_columns(sample, options)
                decoders = {columns.node: decode_node_column}
                assignments = columns.read_assignments(
                    lambda i: decoders.get(i, decode_column)(get_column(i))
                )
            state = metadata.get(STATE_KEY.encode())
            return _add_state(
                assignments, state.decode(errors="replace") if state else None, options
            )
        format = "json" if _JSON_START.match(source.opening) else detect_format(source)
        is_node_link = format == "json" and _NODE_LINK.search(source.opening)
        if format and (format in ("graphml", "gexf", "gml") or is_node_link):
            names, labels = read_attribute(format, source, str(cluster) if cluster else None)
            return Assignments(names, to_value_array(labels))
        if format in ("mtx", "npz", "metis", "sif", "adjlist") and layout is None:
            raise FileError(f"this is a graph in the format {format}, which holds no clusters")
        if format == "json":
            data = _parse_json(source)
            owner = data[0] if isinstance(data, list) and data else data
            has_state = isinstance(owner, dict) and isinstance(owner.get(STATE_KEY), dict)
            text = json.dumps(owner.pop(STATE_KEY)) if has_state else None
            return _add_state(_convert_json(data, options), text, options)
        sep = sep or (_UNIT_SEPARATOR if layout == "labels" else None)
        assignments = read_text_partition(TextFile(source, sep, comment, skip_rows), options)
        return _add_state(assignments, None, options)


def _add_state(
    assignments: Assignments, state: str | None, options: PartitionOptions
) -> Assignments:
    """Add the file's state if it describes these labels. The layout "hierarchy" can infer one."""
    state = state if options.cluster in (None, "cluster") else None
    members, labels = assignments[:2]
    if options.layout != "hierarchy":
        return assignments._replace(state=state)
    if members is None:
        raise FileError("a hierarchy needs the columns node and cluster")
    try:
        rows, inferred = infer_hierarchy(members, labels)
        if state is None or UpdateState.decode(state).parents is None:
            state = inferred.encode()
    except ValueError as error:
        raise FileError(str(error)) from None
    return Assignments(members[rows], labels[rows], state=state)


def _parse_json(source: Source) -> Any:
    try:
        return json.loads(source.content())
    except json.JSONDecodeError as error:
        raise FileError(f"the JSON is malformed: {error.msg}", error.lineno) from None
    except RecursionError:
        raise FileError("the JSON is nested too deeply") from None


def _convert_json(data: Any, options: PartitionOptions) -> Assignments:
    """Convert a table of rows or columns, groups of names, or labels by name or position."""
    if not isinstance(data, dict | list):
        raise FileError("the JSON must be an object or a list")
    if isinstance(data, dict) and "algorithm" in data and isinstance(data.get("communities"), list):
        data = data["communities"]  # written by CDlib
    keys = list(data) if isinstance(data, dict) else None
    values = list(data.values()) if isinstance(data, dict) else data
    types = set(map(type, values))
    if keys is None and types == {dict}:
        return _convert_json_columns(rows_to_columns(values), options)
    has_column_names = keys and (
        options.cluster in keys or (len(keys) > 1 and is_partition_header(keys))
    )
    if has_column_names and types in ({list}, {dict}):  # pandas maps row indices to values.
        columns = {key: list(x.values()) if type(x) is dict else x for key, x in data.items()}
        return _convert_json_columns(columns, options)
    if types == {list}:
        labels = range(len(values)) if keys is None else infer_name_type(keys).tolist()
        keys = [name for members in values for name in members]
        values = [label for label, members in zip(labels, values, strict=True) for _ in members]
    members = None if keys is None else _convert_json_values(keys, are_names=True)
    return Assignments(members, _convert_json_values(values))


def _convert_json_columns(table: Any, options: PartitionOptions) -> Assignments:
    values = list(table.values())
    if len(set(map(len, values))) != 1:
        raise FileError("the JSON must have columns of equal length")
    sample = make_sample(list(table), lambda i: values[i][:SAMPLE_ROW_COUNT], None)
    columns = select_partition_columns(sample, options)
    return columns.read_assignments(lambda i: _convert_json_values(values[i], i == columns.node))


def _convert_json_values(values: list[Any], are_names: bool = False) -> np.ndarray:
    if not {dict, list}.isdisjoint(map(type, values)):
        raise FileError('the JSON must map names to labels, as in {"a": 0, "b": 1}')
    if not are_names:
        return to_value_array(values)
    if None in values or "" in values:
        raise FileError("a row of the JSON has no node")
    is_integral = all(type(value) is float and value.is_integer() for value in values)
    return infer_name_type([str(int(value) if is_integral else value) for value in values])
