"""Vertex attributes, and the source document of a graph that was read from XML."""

import pickle
import warnings
from collections.abc import Hashable, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from nedgraph._storage import persistent
from nedgraph._utils.lazy_modules import pd
from nedgraph._utils.node_index import NodeIndex

type Columns = Mapping[Hashable, Any]
"""A list or array for each attribute, with a value for each vertex; None where it has none."""


@persistent("document", "format", "columns", "as_stated", "extras", packed="content")
class Document(NamedTuple):
    """The GraphML or GEXF that a graph was read from, stored for lossless rewriting."""

    format: str
    content: bytes  # UTF-8 without an XML declaration
    columns: Columns  # the vertex attributes that were read from it
    as_stated: bool  # whether the graph has the direction and weights that it declares
    extras: tuple[str, ...] = ()  # descriptions of content that a graph cannot represent


def rows_to_columns(rows: Sequence[Mapping[Any, Any]]) -> Columns:
    """Convert one attribute mapping per vertex to columns."""
    names = dict.fromkeys(chain.from_iterable(rows)) if any(rows) else ()
    return {name: [row.get(name) for row in rows] for name in names}


def take_rows(columns: Columns, indices: np.ndarray) -> Columns:
    """Return the rows of ``columns`` at ``indices``."""
    return {
        name: [values[i] for i in indices.tolist()] if type(values) is list else values[indices]
        for name, values in columns.items()
    }


def select_picklable_columns(columns: Columns | None) -> Columns | None:
    """Return the columns that pickle can store, and warn about the others."""
    result = {}
    for name, values in (columns or {}).items():
        try:
            pickle.dumps(values)
        except pickle.PicklingError, TypeError, AttributeError, ValueError, RuntimeError:
            warnings.warn(f"the attribute {name!r} is left out of the pickle", stacklevel=3)
        else:
            result[name] = values
    return columns if len(result) == len(columns or {}) else result


def to_frame(columns: Columns, names: NodeIndex) -> pd.DataFrame:
    """Return a new DataFrame. Integer and boolean columns with None get nullable dtypes."""

    def to_series(values: Any) -> Any:
        if type(values) is not list:
            return values
        types = set(map(type, values))
        if types in ({int, type(None)}, {bool, type(None)}):
            return pd.Series(values, dtype=object).convert_dtypes()
        return pd.Series(values)

    index = names.to_pandas()
    frame = pd.DataFrame({name: to_series(values) for name, values in columns.items()}, copy=True)
    return frame.set_axis(index) if columns else pd.DataFrame(index=index)
