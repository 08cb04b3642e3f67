"""Read an adjacency matrix from delimited text."""

from contextlib import suppress

import numpy as np

from nedgraph._utils.numerals import MISSING_MARKERS
from nedgraph.graph.data import GraphData, make_weight_error
from nedgraph.graph.matrix_tables import MatrixLayout, from_labeled_matrix
from nedgraph.io.errors import FileError, truncate_repr
from nedgraph.io.names import clean_fields, infer_name_type
from nedgraph.io.read_summary import Options, ReadSummary
from nedgraph.io.table.header import TextTable
from nedgraph.io.table.parse import WeightParser, detect_decimal_point


def read_text_matrix(
    table: TextTable, layout: MatrixLayout, options: Options, summary: ReadSummary
) -> GraphData:
    """Read row u, column v as the weight from u to v. An empty field is no edge.

    Nor is a missing-value marker on the diagonal.
    """
    from scipy.sparse import csr_array

    body, header, first = table.body, table.sample.column_names, int(layout == "labeled")
    if not body:
        raise FileError("the matrix has no rows")
    has_header = table.header_fields is not None
    width = max(row.width for row in body)
    if has_header:
        width = max(i + 1 for i, name in enumerate(header) if not i or name != "")
    column_names = list(map(str, header[first:width] if has_header else range(width - first)))
    column_indices = {name: i for i, name in enumerate(column_names)}
    sampled_fields = (field for row in body for field in row.fields[first:])
    parser = WeightParser(detect_decimal_point(sampled_fields, table.file.separator))
    min_weight = -np.finfo(float).max if options.signed or options.weight is None else 0
    row_names: list[str] = []
    indices, weights = [], []
    for row in table.file.iter_rows(body[0]):
        if row.width > width or (len(row.fields) < width and not first):
            problem = f"has {row.width} fields, in a matrix of {width} columns"
            raise FileError(f"{truncate_repr(row.text)} {problem}", row.line)
        row_names += clean_fields(row.fields[:1]) if first else [str(len(row_names))]
        fields = row.fields[first:width]
        diagonal = column_indices.get(row_names[-1], width) if first else len(row_names) - 1
        if diagonal < len(fields) and fields[diagonal].lower() in MISSING_MARKERS:
            fields[diagonal] = ""
        columns = [i for i, field in enumerate(fields) if field and field != "0"]
        values = _parse_entries([fields[i] for i in columns], parser, row.line)
        for i in np.flatnonzero(~((values >= min_weight) & (values < np.inf)))[:1]:
            error = make_weight_error(row_names[-1], column_names[columns[i]], values[i])
            raise FileError(error.args, row.line)
        indices.append(np.array(columns, np.int32)[values != 0])
        weights.append(values[values != 0])
    arrays = np.concatenate(weights), np.concatenate(indices), np.cumsum([0, *map(len, indices)])
    data = from_labeled_matrix(
        csr_array(arrays, shape=(len(row_names), len(column_names))),
        infer_name_type(row_names) if first else None,
        infer_name_type(column_names) if has_header else None,
        options,
    )
    summary.format = "matrix"
    summary.record_matrix_counts(data)
    return data


def _parse_entries(fields: list[str], parser: WeightParser, line: int) -> np.ndarray:
    if parser.decimal_point == "." and "_" not in "".join(fields):  # float() accepts 1_0.
        with suppress(ValueError):
            return np.array(fields, np.float64)
    return np.array([parser.parse_field(field, line) for field in fields], np.float64)
