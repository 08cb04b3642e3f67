"""Select the vertex attributes that a report uses: display labels, categories and numbers."""

import math
from typing import Any, NamedTuple

import numpy as np

from nedgraph._utils.lazy_modules import pd
from nedgraph._utils.text import escape_text
from nedgraph.graph import Graph
from nedgraph.partition import PartitionLike
from nedgraph.reporting.limits import MAX_TEXT_LENGTH

_LABEL_NAMES = ("label", "name")
# Unless they hold text, these are identifiers or drawing attributes, which derive from clusters.
_IGNORED_NAMES = {"id", "x", "y", "z", "r", "g", "b", "pos", "viz", "graphics"}
_MAX_NUMERIC_CATEGORIES = 12
_MAX_BINS = 128
_MIN_GROUPED_NUMBER = 10_000  # Smaller numbers, such as years, get no thousands separator.


class Bins(NamedTuple):
    """A numeric attribute in ascending bins."""

    codes: np.ndarray  # each vertex's bin, or -1
    minima: np.ndarray
    maxima: np.ndarray

    def format_range(self, start: int, end: int) -> str:
        """Describe the bins from ``start`` up to, but excluding, ``end``."""
        if start == 0:
            return f"below {self._format_number(self.minima[end])}"
        if end == len(self.minima):
            return f"above {self._format_number(self.maxima[start - 1])}"
        low, high = map(self._format_number, (self.minima[start], self.maxima[end - 1]))
        return f"from {low} to {high}"

    def _format_number(self, value: float) -> str:
        """Format ``value`` with enough decimals to distinguish typical adjacent bins."""
        width = np.median(np.diff(self.minima))
        separator = "," if abs(value) >= _MIN_GROUPED_NUMBER else ""
        return format(value, f"z{separator}.{max(-math.floor(math.log10(width)), 0)}f")


class Attribute(NamedTuple):
    """A column as categories and, if it has many distinct numbers, also as bins."""

    name: str
    codes: np.ndarray  # each vertex's index into ``values``, or -1
    values: Any
    bins: Bins | None


class VertexData(NamedTuple):
    """The graph's vertex attributes, by their use in the report."""

    graph: Graph
    labels: np.ndarray | None  # text that is displayed instead of each vertex's name, or None
    attributes: list[Attribute]
    ignored_names: list[str]

    def format_names(self, vertices: np.ndarray) -> list[str]:
        """Return the escaped and truncated display name of each vertex."""
        names = self.graph.nodes[vertices].tolist()
        if self.labels is not None:
            names = [x or name for x, name in zip(self.labels[vertices], names, strict=True)]
        return [escape_text(name, MAX_TEXT_LENGTH) for name in names]


def read_vertex_data(graph: Graph, partition: PartitionLike) -> VertexData:
    """Classify the attributes of the vertices, excluding the one that is the partition."""
    excluded = partition if isinstance(partition, str) else getattr(partition, "name", None)
    labels, attributes, ignored_names = None, [], []
    for name, column in graph.node_data.items():
        key, display_name = str(name).lower(), escape_text(name, MAX_TEXT_LENGTH)
        if name == excluded:
            continue
        if labels is None and key in _LABEL_NAMES and _has_distinct_text(column):
            texts = column.to_numpy(object, na_value=None)
            # A reader that names the vertices by their labels also makes repeated ones distinct.
            labels = None if 2 * np.count_nonzero(texts == graph.nodes) > len(texts) else texts
        elif key in _IGNORED_NAMES and not _has_text(column):
            ignored_names.append(display_name)
        else:
            attributes.append(_encode_column(display_name, column))
    return VertexData(graph, labels, attributes, ignored_names)


def _has_text(column: pd.Series) -> bool:
    return pd.api.types.infer_dtype(column.dropna().astype(object)) == "string"


def _has_distinct_text(column: pd.Series) -> bool:
    """Return whether most values are unique strings, unlike the classes in a ``label`` column."""
    return _has_text(column) and 2 * column.nunique() > column.count()


def _encode_column(name: str, column: pd.Series) -> Attribute:
    if column.dtype == object:
        column = column.convert_dtypes()  # Numbers with None become numeric.
    if column.dtype == object:  # Values may be unhashable, such as lists.
        column = column.map(str, na_action="ignore")
    codes, values = pd.factorize(column.replace("", None) if column.dtype.kind == "O" else column)
    is_binned = column.dtype.kind in "iuf" and len(values) > _MAX_NUMERIC_CATEGORIES
    bins = _bin_numbers(column.to_numpy(np.float64, na_value=np.nan)) if is_binned else None
    return Attribute(name, codes, values, bins)


def _bin_numbers(numbers: np.ndarray) -> Bins:
    """Return a bin per distinct finite number or, if there are too many, quantile bins."""
    is_finite = np.isfinite(numbers)
    ordered = np.sort(numbers[is_finite])
    minima = ordered[np.diff(ordered, prepend=-np.inf) > 0]
    if len(minima) > _MAX_BINS:
        minima = np.unique(ordered[np.arange(_MAX_BINS) * len(ordered) // _MAX_BINS])
    maxima = ordered[np.r_[np.searchsorted(ordered, minima[1:]), len(ordered)] - 1]
    codes = np.where(is_finite, np.searchsorted(minima, numbers, "right") - 1, -1)
    return Bins(codes, minima, maxima)
