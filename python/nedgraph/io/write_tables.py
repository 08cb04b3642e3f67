"""Write tables and partitions as CSV, TSV, Parquet or JSON."""

import csv
import io
import json
import math
import os
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import IO, Any, NamedTuple

import numpy as np

from nedgraph._storage.update_state import STATE_KEY
from nedgraph._utils.checks import is_instance
from nedgraph._utils.errors import Option, OptionError
from nedgraph._utils.factorize import factorize, is_missing, to_value_array
from nedgraph._utils.numerals import MISSING_MARKERS
from nedgraph._utils.string_array import StringArray
from nedgraph.io.atomic import atomic_write
from nedgraph.io.names import (
    TYPE_NAMES,
    describe_similar_names,
    escape_field,
    find_suspect_name,
    is_type_name,
)
from nedgraph.io.source import PathLike, split_suffixes
from nedgraph.partition import LabeledResult, PartitionLike, as_memberships

TABLE_FORMATS = ("csv", "tsv", "parquet", "json")

MIN_ARROW_ROWS = 50_000  # For fewer rows, the csv module takes less time than importing Arrow.
_BATCH_SIZE = 1 << 16
_SUFFIXES = {"tab": "tsv", "txt": "tsv", "edges": "tsv", "edgelist": "tsv", "pq": "parquet"}
_KEYED_INDEXES = (["graph", "node"], ["layer", "node"])
_STRUCTURAL_CHARACTERS = '",;|\t\r\n'
# In NUL-joined fields: the start of a comment, section or dict, or a non-canonical number.
_AMBIGUOUS_FIELD = re.compile(r"\0(?:[#%*{]|'?-?\d++[.eE][\d.eE+]*+\0|'?-1\0)")


class DictionaryColumn(NamedTuple):
    """A column whose row i has ``values[codes[i]]``."""

    codes: np.ndarray
    values: np.ndarray


type Column = DictionaryColumn | np.ndarray


def select_output_format(
    path: PathLike, format: str | None = None, formats: Sequence[str] = TABLE_FORMATS
) -> str:
    """Return ``format``, or the format of the suffix, or "csv" for a path without one."""
    if format is None:
        suffix = ["csv", *split_suffixes(os.path.basename(path).lstrip("."))[1:]][-1]
        format = _SUFFIXES.get(suffix, suffix)
    if format not in formats:
        raise OptionError(
            f"cannot write {format!r} here; the formats are {', '.join(formats)}. "
            "Use one as the suffix, or name it with ",
            Option("format"),
        )
    return format


def format_names_as_text(names: np.ndarray) -> list[str]:
    """Format names as text. Raise for one that is empty or would collide with another."""
    values = names.tolist()
    texts = list(map(str, values))
    if names.dtype != object:
        return texts
    if "" in texts or "\0" in "".join(texts):
        invalid = next(text for text in texts if not text or "\0" in text)
        raise ValueError(f"the name {invalid!r} cannot be written to a file")
    seen: dict[str, Any] = {}
    for name, text in zip(values, texts, strict=True) if texts != values else ():
        if seen.setdefault(text, name) != name:
            raise ValueError(f"{seen[text]!a} and {name!a} would be the same name in a file")
    return texts


def convert_names(names: np.ndarray) -> np.ndarray:
    """Return names as an array of integers or of text."""
    return to_value_array(format_names_as_text(names)) if names.dtype == object else names


def quote_field(text: str) -> str:
    """Enclose ``text`` in CSV quotes."""
    return '"' + text.replace('"', '""') + '"'


def needs_quotes(texts: list[str], column_names: Collection[str] = ()) -> bool:
    """Return whether the readers would reject or reinterpret any of ``texts`` without quotes."""
    joined = "\0".join(["", *texts, ""])
    if any(character in joined for character in _STRUCTURAL_CHARACTERS):
        return True
    if _AMBIGUOUS_FIELD.search(joined) or (len(column_names) == 1 and " " in joined):
        return True
    reserved = (MISSING_MARKERS - {""}).union(column_names, TYPE_NAMES)
    if not reserved.isdisjoint(joined.lower().replace("\0'-", "\0-").split("\0")):
        return True
    has_type_names = any(character in joined for character in "<>(") and any(
        map(is_type_name, texts)
    )
    return has_type_names or bool(find_suspect_name(texts) or describe_similar_names(texts))


def write_table(
    table: Any,
    path: PathLike,
    *,
    format: str | None = None,
    escape_formulas: bool = True,
    inputs: Iterable[PathLike] = (),
) -> None:
    """Write a DataFrame's columns, or a dict of columns by name. ``"-"`` is standard output.

    None and NaN are empty cells, or null. JSON is a list with an object per row. The options
    are those of ``write_partition``.
    """
    format = select_output_format(path, format)
    with atomic_write(path, inputs) as file:
        _write_columns(table, file, format, escape_formulas)


def _write_columns(
    table: Any, file: IO[bytes], format: str, escape_formulas: bool, state: str | None = None
) -> None:
    columns = {str(name): _convert_column(column) for name, column in table.items()}
    if format == "parquet":
        _write_parquet(columns, file, state)
    elif format == "json":
        values = [_to_json_values(_decode_column(column)) for column in columns.values()]
        rows = [dict(zip(columns, row, strict=True)) for row in zip(*values, strict=True)]
        _write_json(rows, file, state)
    else:
        _write_delimited(columns, file, "," if format == "csv" else "\t", escape_formulas)


def write_partition(
    partition: PartitionLike,
    path: PathLike,
    *,
    format: str | None = None,
    escape_formulas: bool = True,
    inputs: Iterable[PathLike] = (),
) -> None:
    """Write a row ``node,cluster`` per vertex, or to standard output for ``"-"``.

    A failure leaves an existing file intact. Labels without names are written as one column. A
    result for a bipartite graph also has ``side``, a cover has a row per membership, and a
    hierarchy has the rows of its ``to_frame()``. A result of ``track`` also has ``graph``, and a
    multilayer result ``layer``.

    For a ``Clustering`` or a ``Hierarchy``, Parquet and JSON also record the objective, resolution,
    limits, cluster statistics and highest id, which ``update`` uses. They are under the key
    ``"__nedgraph__"``: in Parquet's metadata, and in the JSON object or its first row.

    Parameters
    ----------
    partition
        A result, or a partition in any form that ``score`` takes.
    path
        The file to write.
    format
        "csv", "tsv", "parquet", or "json" for an object from name to cluster. By default the
        suffix determines it, which may be followed by .gz, .bz2 or .xz.
    escape_formulas
        In CSV and TSV, put an apostrophe before text that a spreadsheet would run as a formula.
        ``read_partition`` and ``read_graph`` remove it.
    inputs
        Paths that must not be overwritten.

    Examples
    --------
    >>> import nedgraph as ng
    >>> ng.write_partition({"HLA-A, B": 0, "=1+1": 1}, "-")
    node,cluster
    "HLA-A, B",0
    "'=1+1",1
    """
    format = select_output_format(path, format)
    columns = _make_partition_table(partition)
    state = None
    if format in ("parquet", "json") and not hasattr(partition, "n_layers"):
        is_result = hasattr(partition, "_make_update_state")
        state = partition._make_update_state().encode() if is_result else None
    with atomic_write(path, inputs) as file:
        if format == "json" and (data := _make_json_partition(columns)) is not None:
            _write_json(data, file, state)
        else:
            _write_columns(columns, file, format, escape_formulas, state)


def _make_partition_table(partition: PartitionLike) -> dict[str, Any]:
    if hasattr(partition, "n_levels"):
        table = partition._get_columns()
        table["node"] = DictionaryColumn(table["node"], convert_names(partition._graph.nodes))
        table["parent"] = _mask_integers(table["parent"], table["parent"] < 0)
        return table
    if hasattr(partition, "n_layers"):
        partition = partition.to_frame()
    elif is_instance(partition, "pandas", "Series") and partition.index.names in _KEYED_INDEXES:
        partition = partition.rename("cluster").reset_index()
    keys = {}
    if is_instance(partition, "pandas", "DataFrame"):
        keys = {
            key: to_value_array(partition[key]) for key, _ in _KEYED_INDEXES if key in partition
        }
        partition = partition.drop(columns=list(keys))
    members, codes, clusters, _ = as_memberships(partition)
    columns: dict[str, Any] = {"graph": keys.pop("graph")} if "graph" in keys else {}
    if members is not None:
        columns["node"] = convert_names(members)
    columns |= keys
    if clusters.dtype == object:
        format_names_as_text(clusters[clusters != ""])  # raises for labels that would collide
    if len(codes) and codes.min() < 0:
        unassigned = -1 if members is None else None  # A single empty field would be a blank line.
        codes = np.where(codes < 0, len(clusters), codes)
        clusters = to_value_array([*clusters.tolist(), unassigned])
    columns["cluster"] = DictionaryColumn(codes, clusters)
    if (
        isinstance(partition, LabeledResult)
        and (side := getattr(partition, "side", None)) is not None
    ):
        columns["side"] = side
    return columns


def _make_json_partition(columns: dict[str, Any]) -> Any:
    """Return labels by position or name, or members by label. Return None if rows are needed."""
    if columns.keys() - {"node", "cluster", "side"}:
        return None
    labels = _to_json_values(_decode_column(columns["cluster"]))
    if "node" not in columns:
        return labels
    names = columns["node"].tolist()
    if len(set(names)) == len(names):
        return dict(zip(map(str, names), labels, strict=True))
    if not all(type(label) is int for label in labels):  # Object keys have no type.
        return None
    members: dict[str, list[Any]] = {}
    for name, label in zip(names, labels, strict=True):
        members.setdefault(str(label), []).append(name)
    return members


def _convert_column(column: Any) -> Column:
    if isinstance(column, DictionaryColumn):
        return column
    if getattr(column, "hasnans", False) and column.dtype.kind in "iu":  # avoids a cast to float
        return _mask_integers(column.fillna(0).to_numpy(), column.isna().to_numpy())
    array = np.asarray(column) if hasattr(column, "dtype") else to_value_array(column)
    if array.dtype == bool:
        return DictionaryColumn(array.astype(np.int8), np.array([False, True], object))
    return array if array.dtype.kind in "iufO" else to_value_array(array.tolist())


def _mask_integers(integers: np.ndarray, mask: np.ndarray) -> DictionaryColumn:
    (codes,), values = factorize(integers)
    codes[mask] = len(values)
    return DictionaryColumn(codes, np.array([*values.tolist(), None], object))


def _decode_column(column: Column) -> np.ndarray:
    return column.values[column.codes] if isinstance(column, DictionaryColumn) else column


def _get_values(column: Column) -> np.ndarray:
    return column.values if isinstance(column, DictionaryColumn) else column


def _to_json_values(values: np.ndarray) -> list[Any]:
    return [None if is_missing(x) or x in (math.inf, -math.inf) else x for x in values.tolist()]


def _write_json(data: Any, file: IO[bytes], state: str | None) -> None:
    if state is not None and data != []:
        owner = data if isinstance(data, dict) else data[0]
        if STATE_KEY in owner:
            raise ValueError(f"the name {STATE_KEY!r} is reserved in JSON; use another format")
        owner[STATE_KEY] = json.loads(state)
    file.write(json.dumps(data, ensure_ascii=False, default=str).encode() + b"\n")


def _to_arrow(values: np.ndarray) -> Any:
    """Convert numbers or strings without ``pyarrow.array``, which imports pandas."""
    import pyarrow as pa

    if values.dtype == object:
        offsets, data = map(pa.py_buffer, StringArray.from_strings(values.tolist()))
        return pa.Array.from_buffers(pa.string(), len(values), [None, offsets, data])
    buffers = [None, pa.py_buffer(np.ascontiguousarray(values))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def _write_parquet(columns: Mapping[str, Column], file: IO[bytes], state: str | None) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    arrays = {}
    for name, column in columns.items():
        values = _get_values(column)
        if values.dtype == object:
            items = [None if is_missing(value) else value for value in values]
            types = set(map(type, items)) - {type(None)}
            overflows = any(type(item) is int and not -(2**63) <= item < 2**63 for item in items)
            if overflows or not (types <= {int, float} or types == {bool}):
                items = [None if item is None else str(item) for item in items]
            array = pa.array(items)
        else:
            array = _to_arrow(values)
        is_encoded = isinstance(column, DictionaryColumn)
        arrays[name] = array.take(_to_arrow(column[0])) if is_encoded else array
    table = pa.table(arrays)
    with pq.ParquetWriter(file, table.schema) as writer:
        writer.write_table(table)
        if state is not None:
            writer.add_key_value_metadata({STATE_KEY: state})


def _format_values(
    values: np.ndarray, escape: bool, column_names: Collection[str]
) -> tuple[np.ndarray, bool]:
    """Return numbers unchanged and other values as text, and whether that text needs quotes."""
    if values.dtype.kind in "iu" or (values.dtype == np.float64 and not np.isnan(values).any()):
        return values, False
    fields, rows = values.tolist(), []
    if set(map(type, fields)) == {str}:
        texts = fields
    else:
        rows = [
            i for i, x in enumerate(fields) if not (is_missing(x) or isinstance(x, int | float))
        ]
        fields = ["" if is_missing(value) else str(value) for value in fields]
        texts = [fields[i] for i in rows]
    joined = "\0".join(["", *texts, ""])
    if escape and any(re.search(r"\0['\s=+\-@]", text) for text in (joined, joined[::-1])):
        texts = list(map(escape_field, texts))
        for i, text in zip(rows or range(len(texts)), texts, strict=True):
            fields[i] = text
    return np.array(fields, object), needs_quotes(texts, column_names)


def _write_delimited(
    columns: Mapping[str, Column], file: IO[bytes], separator: str, escape: bool
) -> None:
    """Write CSV or TSV. If any text needs quotes, all text is quoted, which declares its type."""
    header = [escape_field(name) if escape else name for name in columns]
    header = [
        quote_field(x) if re.search(f"[{_STRUCTURAL_CHARACTERS}]|^[#%]", x) else x for x in header
    ]
    file.write((separator.join(header) + "\n").encode())
    dictionaries = {id(values): values for values in map(_get_values, columns.values())}
    formatted = {key: _format_values(x, escape, columns) for key, x in dictionaries.items()}
    is_quoted = any(flag for _, flag in formatted.values())
    arrays = [formatted[id(_get_values(column))][0] for column in columns.values()]
    codes = [x.codes if isinstance(x, DictionaryColumn) else None for x in columns.values()]
    pairs = list(zip(arrays, codes, strict=True))
    row_count = min((len(x if indices is None else indices) for x, indices in pairs), default=0)
    if row_count < MIN_ARROW_ROWS:
        text = io.StringIO()
        quoting: Any = csv.QUOTE_STRINGS if is_quoted else csv.QUOTE_MINIMAL
        writer = csv.writer(text, delimiter=separator, lineterminator="\n", quoting=quoting)
        lists = [_to_csv_values(x if indices is None else x[indices]) for x, indices in pairs]
        writer.writerows(zip(*lists, strict=False))
        file.write(text.getvalue().encode())
        return
    import pyarrow as pa
    from pyarrow.csv import WriteOptions, write_csv

    converted = [
        _to_arrow(x)
        if indices is None
        else pa.DictionaryArray.from_arrays(_to_arrow(indices), _to_arrow(x), safe=False)
        for x, indices in pairs
    ]
    batch = pa.RecordBatch.from_arrays(converted, list(columns))
    style = "needed" if is_quoted else "none"
    options = WriteOptions(
        include_header=False, batch_size=8192, delimiter=separator, quoting_style=style
    )
    for start in range(0, row_count, _BATCH_SIZE):
        write_csv(batch.slice(start, _BATCH_SIZE), buffer := pa.BufferOutputStream(), options)
        file.write(buffer.getvalue().to_pybytes())


def _to_csv_values(values: np.ndarray) -> list[Any]:
    """Return a list in which integral floats are integers, as Arrow formats them."""
    if values.dtype.kind != "f":
        return values.tolist()
    return [int(x) if x.is_integer() and abs(x) < 1e10 else x for x in values.tolist()]
