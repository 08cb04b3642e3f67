"""The mapping between vertex names and vertex indices."""

from collections.abc import Collection, Iterable
from functools import cached_property
from typing import Any

import numpy as np

from nedcore.graph.objects import locate_keys
from nedcore.text.dictionary import Vocabulary
from nedgraph._storage import persistent
from nedgraph._utils.checks import check_integer, is_instance
from nedgraph._utils.factorize import factorize, to_value_array
from nedgraph._utils.lazy_modules import pd
from nedgraph._utils.string_array import encode_text

_MAX_NAMES_PER_KEY = 8  # Smaller lookups tend to repeat, so they use the cached dict.


def _normalize_name(name: Any) -> str:
    text = str(int(name) if isinstance(name, float) and name.is_integer() else name)
    return text.replace("\xa0", " ")  # A no-break space matches an ordinary space.


@persistent("node_index")
class NodeIndex:
    """Distinct names in vertex order. Without ``values`` the names are 0 to count - 1."""

    def __init__(self, count: int, values: np.ndarray | None = None) -> None:
        self.count = count
        self.is_range = values is None
        if values is not None:
            values.flags.writeable = False
            self.array = values

    @classmethod
    def from_names(cls, items: Collection[Any] | int) -> NodeIndex:
        """Build an index from user input, rejecting duplicates. An integer n means 0 to n - 1."""
        if isinstance(items, int | np.integer):
            return cls(check_integer("nodes", items, 0))
        if isinstance(items, str | bytes) or not isinstance(items, Iterable):
            raise TypeError(f"nodes must be a collection of names, not {items!r}")
        values = to_value_array(items)
        if isinstance(items, set | frozenset):  # Set order varies between processes.
            values = values[np.argsort(factorize(values)[0][0])]
        names = cls(len(values), values)
        duplicates = np.flatnonzero(names.locate(values) != np.arange(len(values)))
        if len(duplicates):
            raise ValueError(f"two vertices are named {names[duplicates[0]]!r}")
        return names

    def _export_state(self) -> dict[str, Any]:
        return {"count": self.count, "names": None if self.is_range else self.array}

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> NodeIndex:
        return cls(state["count"], state["names"])

    def __getitem__(self, index: Any) -> Any:
        """Return the name at ``index`` as a built-in Python value."""
        return int(index) if self.is_range else self.array.item(index)

    @cached_property
    def array(self) -> np.ndarray:
        """The names as a read-only array of int64 or objects."""
        values = np.arange(self.count, dtype=np.int64)
        values.flags.writeable = False
        return values

    @cached_property
    def positions(self) -> dict[Any, int]:
        """A dict from name to vertex index."""
        return dict(zip(self.array.tolist(), range(self.count), strict=True))

    def take(self, indices: np.ndarray) -> NodeIndex:
        """Return a new index of the names at ``indices``."""
        return NodeIndex(
            len(indices), to_value_array(indices if self.is_range else self.array.take(indices))
        )

    def to_pandas(self) -> pd.Index:
        """Return the names as a pandas index."""
        if self.is_range:
            return pd.RangeIndex(self.count, name="node")
        return pd.Index(self.array, name="node", tupleize_cols=False)

    def equals(self, other: NodeIndex) -> bool:
        """Return whether ``other`` has the same names in the same order."""
        if self is other or (self.is_range and other.is_range):
            return self.count == other.count
        return np.array_equal(self.array, other.array)

    def locate(self, keys: Collection[Any], *, as_text: bool = False) -> np.ndarray:
        """Return each key's index, or -1. With ``as_text``, 7 and "7" are the same name."""
        if not self.count:
            return np.full(len(keys), -1, np.int32)
        if isinstance(keys, np.ndarray):
            if keys.dtype == np.int64 and (self.is_range or self.array.dtype == np.int64):
                return self._locate_integers(keys)
            if (indices := self._locate_text(keys)) is not None:
                return indices
            keys = keys.tolist()
        indices = locate_keys(keys, self.positions)
        if as_text and len(indices) and indices.min() < 0:
            index_by_text = {
                to_text(name): index
                for to_text in (_normalize_name, str)
                for name, index in self.positions.items()
            }
            indices = np.where(
                indices < 0, locate_keys(list(map(_normalize_name, keys)), index_by_text), indices
            )
        return indices

    def argsort(self) -> np.ndarray | None:
        """Return the indices that sort the names, or None if already sorted or not orderable."""
        if self.is_range:
            return None
        try:
            if (self.array[1:] > self.array[:-1]).all():
                return None
            if self.array.dtype != object:
                return np.argsort(self.array)
            if (codes := encode_text(self.array, vocabulary := Vocabulary())) is not None:
                return np.argsort(vocabulary.compute_ranks()[codes])
            return np.array(sorted(range(self.count), key=self.array.tolist().__getitem__))
        except TypeError, ValueError:
            return None

    def select_indices(self, nodes: Any) -> np.ndarray:
        """Return the sorted indices of ``nodes``, a collection of names or a boolean mask."""
        if isinstance(nodes, str | bytes) or not hasattr(nodes, "__iter__"):
            raise TypeError(f"nodes must be a collection of names, not {nodes!r}")
        if isinstance(nodes, list) and nodes and isinstance(nodes[0], bool | np.bool_):
            nodes = np.array(nodes)
        if getattr(getattr(nodes, "dtype", None), "kind", "") == "b":
            if not is_instance(nodes, "pandas", "Series") or self.is_range:
                if np.shape(nodes) != (self.count,):
                    raise ValueError(f"the mask must have {self.count:,} values, one per vertex")
                return np.flatnonzero(np.asarray(nodes, bool))
            nodes = nodes.index[nodes]
        names = to_value_array(nodes)
        indices = self.locate(names)
        if len(indices) and indices.min() < 0:
            raise ValueError(f"{names.item(indices.argmin())!r} is not a vertex of the graph")
        return indices if (indices[1:] > indices[:-1]).all() else factorize(indices)[1]

    def select_mask(self, nodes: Any) -> np.ndarray:
        """Return ``select_indices(nodes)`` as a boolean mask."""
        mask = np.zeros(self.count, bool)
        mask[self.select_indices(nodes)] = True
        return mask

    def _locate_text(self, keys: np.ndarray) -> np.ndarray | None:
        """Locate many string keys without building ``positions``; None unless all are names."""
        if (
            "positions" in vars(self)
            or self.is_range
            or not self.count <= _MAX_NAMES_PER_KEY * len(keys)
        ):
            return None
        vocabulary = Vocabulary()
        if encode_text(self.array, vocabulary) is None or vocabulary.count < self.count:
            return None
        indices = encode_text(keys, vocabulary)
        return indices if vocabulary.count == self.count else None

    @cached_property
    def _range_start(self) -> int | None:
        """The first name if the names are consecutive integers, else None."""
        if self.is_range:
            return 0
        return self[0] if (self.array[1:] - self.array[:-1] == 1).all() else None

    def _locate_integers(self, keys: np.ndarray) -> np.ndarray:
        if self._range_start is not None:
            offsets = keys - self._range_start
            indices = offsets.astype(np.int32)
            indices[offsets.view(np.uint64) >= self.count] = -1
            return indices
        low, high = int(self.array.min()), int(self.array.max())
        clipped = keys.clip(low, high)
        if high - low < 8 * self.count:
            table = np.full(high - low + 1, -1, np.int32)
            table[self.array - low] = np.arange(self.count, dtype=np.int32)
            indices = table[clipped - low]
        else:
            order = np.argsort(self.array).astype(np.int32)
            indices = order[np.searchsorted(self.array[order], clipped)]
            clipped = self.array[indices]
        indices[clipped != keys] = -1
        return indices
