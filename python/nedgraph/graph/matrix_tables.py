"""Recognize and convert adjacency matrices that are stored as tables."""

import re
from collections.abc import Hashable
from typing import Any, Literal

import numpy as np

from nedgraph._utils.errors import Option, OptionError
from nedgraph._utils.node_index import NodeIndex
from nedgraph._utils.numerals import drop_missing, is_number, is_numeral, is_numeric
from nedgraph.graph.columns import TableSample, find_endpoint_columns, find_endpoint_pair
from nedgraph.graph.data import GraphData
from nedgraph.graph.matrices import from_adjacency
from nedgraph.graph.options import DEFAULT_WEIGHT, GraphOptions
from nedgraph.graph.origin import ARRAY_HINT

type MatrixLayout = Literal["labeled", "unlabeled"]
"""Whether the first column holds the row names."""

_WIDE_COLUMN_COUNT = 30  # No edge table has this many numeric columns.
_MARGIN_NAMES = ("total", "totals", "grand total", "all", "sum")


def find_matrix_layout(
    sample: TableSample, options: GraphOptions, is_declared: bool = False
) -> MatrixLayout | None:
    """Return the layout of a matrix, or None for an edge table.

    A table is a matrix if ``is_declared``, if its row names are its column names, or if it has no
    endpoint columns and the shape of a matrix.
    """
    keys, row_count, width = sample.keys, sample.row_count, len(sample.keys)
    if is_declared:
        is_square = sample.has_names and row_count == width - 1 and not options.bipartite
        is_unlabeled = keys[0] and is_numeric(sample.get_values(0)) and not is_square
        return "unlabeled" if is_unlabeled else "labeled"
    is_explicit = options.source is not None or options.target is not None
    if width < 3 or row_count == 0 or is_explicit or keys[:2] == ["source", "target"]:
        return None

    def has_numeric_entries() -> bool:
        columns = map(sample.get_values, range(1, min(width, _WIDE_COLUMN_COUNT)))
        return all(all(map(is_numeral, drop_missing(set(column)))) for column in columns)

    is_wide, has_endpoints = width >= _WIDE_COLUMN_COUNT, find_endpoint_columns(sample) is not None
    if sample.has_names and (row_count == width - 1 or (row_count is None and is_wide)):
        row_keys = list(map(_normalize_label, sample.get_values(0)))
        column_keys = set(map(_normalize_label, sample.column_names[1:]))
        if len(set(sample.get_values(0))) == len(row_keys) and column_keys.issuperset(row_keys):
            return "labeled" if not has_endpoints or has_numeric_entries() else None
    if find_endpoint_pair(sample.column_names) or DEFAULT_WEIGHT in keys:
        return None
    if has_endpoints:
        if sample.is_positional and width == 3:
            _check_not_small_matrix(sample)
        return None
    if not has_numeric_entries():
        return None
    row_names = sample.get_values(0)
    are_distinct = len(set(row_names)) == len(row_names)
    has_text_labels = not is_numeric(row_names)
    has_id_labels = options.bipartite and sample.has_names and are_distinct and len(row_names) > 2
    is_labeled = bool(has_text_labels or not keys[0] or has_id_labels)
    if is_labeled and not are_distinct:
        return None
    layout: MatrixLayout = "labeled" if is_labeled else "unlabeled"
    if is_wide:
        return layout
    entries = _parse_sample(sample, is_labeled)
    if options.bipartite:
        is_sparse = np.isin(entries, (0, 1)).all() or (entries == 0).mean() > 0.5
        return layout if has_text_labels or not keys[0] or is_sparse else None
    if row_count != width - is_labeled:
        return None
    is_plausible = width > 5 or not entries.diagonal().any() or (entries == entries.T).all()
    return layout if is_plausible else None


def _parse_sample(sample: TableSample, first_column: int) -> np.ndarray:
    """Return the sampled entries, transposed. Missing values are 0, and other text is 1."""
    columns = map(sample.get_values, range(first_column, len(sample.keys)))
    return np.array(
        [[float(x) if is_number(x) else len(drop_missing([x])) for x in c] for c in columns]
    )


def _check_not_small_matrix(sample: TableSample) -> None:
    """Raise if three unnamed columns are equally plausible as a matrix."""
    if len(sample.get_values(0)) < 3 or not all(map(is_number, sample.get_values(0))):
        return
    entries = _parse_sample(sample, 0)
    is_symmetric = sample.row_count == 3 and (entries == entries.T).all()
    if np.isin(entries, (0, 1)).all() or (is_symmetric and not entries.diagonal().any()):
        hint = Option("format", "edges"), " or ", Option("format", "matrix")
        raise OptionError("these rows may be edges or a matrix. Pass ", *hint)


def _normalize_label(name: Hashable) -> str:
    """Return a key that is invariant under case changes and R's ``make.names``."""
    return re.sub(r"^X(?![^\W\d_])", "", re.sub(r"\W", ".", str(name))).casefold()


def from_labeled_matrix(
    matrix: Any,
    row_names: np.ndarray | None,
    column_names: np.ndarray | None,
    options: GraphOptions,
) -> GraphData:
    """Convert a matrix whose rows and columns may have names, in different orders."""
    if row_names is not None and len(row_names) > 2 and str(row_names[-1]).lower() in _MARGIN_NAMES:
        sums = matrix[:-1].sum(axis=0)
        if np.any(sums) and np.allclose(sums, matrix[-1:].sum(axis=0)):
            problem = f"the row {row_names[-1]!r} is the sum of the others"
            raise ValueError(f"{problem}; remove the margins")
    if row_names is None and column_names is None:
        return from_adjacency(matrix, options)
    if options.bipartite:
        left, right = (
            NodeIndex(count) if names is None else NodeIndex.from_names(names)
            for names, count in zip((row_names, column_names), matrix.shape, strict=True)
        )
        return from_adjacency(matrix, options, left, right)
    if row_names is not None and column_names is not None:
        order = _match_columns_to_rows(row_names.tolist(), column_names.tolist())
        matrix = matrix if order == list(range(matrix.shape[1])) else matrix[:, order]
    names: Any = column_names if row_names is None else row_names
    return from_adjacency(matrix, options, NodeIndex.from_names(names))


def _match_columns_to_rows(row_names: list[Any], column_names: list[Any]) -> list[int]:
    """Return, for each row, the index of the column with the same name."""
    is_exact = set(map(str, column_names)) == set(map(str, row_names))
    get_key = str if is_exact else _normalize_label
    indices = {get_key(name): i for i, name in enumerate(column_names)}
    if len(indices) < len(column_names):
        raise ValueError("two of the matrix's columns have the same name")
    row_keys = set(map(get_key, row_names))
    unmatched = [name for name in row_names if get_key(name) not in indices]
    unmatched += [name for name in column_names if get_key(name) not in row_keys]
    if unmatched:
        problem = f"the matrix's rows and columns have different names, such as {unmatched[0]!r}"
        problem += ", and it must be square" * (len(row_names) != len(column_names))
        hint = ". If they are different entity types, pass ", Option("bipartite", True), ARRAY_HINT
        raise OptionError(problem, *hint * (2 * len(row_keys & set(indices)) < len(row_keys)))
    return [indices[get_key(name)] for name in row_names]
