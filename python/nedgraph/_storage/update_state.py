"""What ``update`` needs beyond the previous labels, and its form in Parquet and JSON files.

The file format is a JSON object with ``version``, the fields of ``Settings``, and those of
``UpdateState``. Arrays are little-endian, compressed by zlib and encoded in base64.
"""

import base64
import json
import zlib
from typing import Any, NamedTuple

import numpy as np

from nedgraph._utils.factorize import factorize, to_value_array

STATE_KEY = "__nedgraph__"  # in a JSON file, in Parquet's metadata, and in a partition's ``attrs``
_VERSION = 1
_ARRAY_TYPES = {"statistics": "<f8", "size_totals": "<f8", "parents": "<i8", "level_starts": "<i8"}
_STATISTICS_ROWS = 6  # per sign


class Settings(NamedTuple):
    """The arguments that a partition was found with. The defaults describe plain labels."""

    objective: str | None = None
    resolution: float | None = None
    n_clusters: int | None = None
    min_size: int = 1
    max_size: int | None = None
    markov_time: float = 1.0
    may_regroup: bool = False  # whether the clusters are an optimum on the whole graph
    inner_resolution: float | None = None  # below level 0 of a hierarchy


class UpdateState(NamedTuple):
    """The settings of a result, and a column per cluster that shows whether its edges changed.

    A hierarchy has the clusters of all levels, and counts each vertex in its leaf.
    """

    settings: Settings = Settings()
    next_id: int = 0
    clusters: np.ndarray = np.empty(0, np.int64)
    statistics: np.ndarray | None = None  # ``ClusterStatistics.table``, then the negative one
    size_totals: np.ndarray | None = None  # the sums of ``node_sizes``, if those were passed
    parents: np.ndarray | None = None  # with ``level_starts``, as in ``Tree``
    level_starts: np.ndarray | None = None

    def encode(self) -> str:
        """Return the state as JSON."""
        fields = {"version": _VERSION, **self.settings._asdict(), "next_id": self.next_id}
        fields["clusters"] = self.clusters.tolist()
        for name, dtype in _ARRAY_TYPES.items():
            if (array := getattr(self, name)) is not None:
                content = zlib.compress(np.ascontiguousarray(array, dtype).tobytes(), 1)
                fields[name] = base64.b64encode(content).decode()
        return json.dumps(fields, default=str)

    @classmethod
    def decode(cls, text: str) -> UpdateState:
        """Return the state in the JSON ``text``, or raise ValueError."""
        try:
            fields = json.loads(text)
            if fields["version"] > _VERSION:
                raise ValueError("a newer nedgraph wrote it")
            settings = Settings(*(fields[name] for name in Settings._fields))
            clusters = to_value_array(fields["clusters"])
            arrays = {
                name: _decode_array(fields[name], dtype, 2 * _STATISTICS_ROWS * len(clusters) + 2)
                for name, dtype in _ARRAY_TYPES.items()
                if name in fields
            }
            if "statistics" in arrays:
                shape = (-1, len(clusters)) if len(clusters) else (_STATISTICS_ROWS, 0)
                arrays["statistics"] = arrays["statistics"].reshape(shape)
            state = cls(settings, int(fields["next_id"]), clusters, **arrays)
            state._check_arrays()
        except (KeyError, TypeError, ValueError, zlib.error) as error:
            raise ValueError(
                f"the partition's {STATE_KEY!r} entry is invalid ({error}); "
                "to use only its labels, pass its to_dict()"
            ) from None
        return state

    def _check_arrays(self) -> None:
        count, parents, starts = len(self.clusters), self.parents, self.level_starts
        if any(x is not None and len(x) != count for x in (self.size_totals, parents)):
            raise ValueError("an array does not have one entry per cluster")
        if parents is None:
            return
        if starts is None or len(starts) < 2 or starts[0] != 0 or starts[-1] != count:
            raise ValueError("the levels do not cover the clusters")
        levels = np.arange(len(starts) - 1).repeat(np.diff(starts))
        if self.clusters.dtype.kind != "i" or parents.max(initial=-1) >= count:
            raise ValueError("a cluster id is not an integer, or a parent is out of range")
        if (np.append(levels, [-1])[parents.clip(-1)] != levels - 1).any():
            raise ValueError("a parent is not at the level above its child")


def _decode_array(text: str, dtype: str, max_count: int) -> np.ndarray:
    content = zlib.decompressobj().decompress(base64.b64decode(text), 8 * max_count)
    return np.frombuffer(content, dtype).astype(dtype[1:])


def read_update_state(partition: Any) -> UpdateState:
    """Return the state of a result or of a partition from a file, or that of plain labels."""
    if hasattr(partition, "_make_update_state"):
        return partition._make_update_state()
    text = getattr(partition, "attrs", {}).get(STATE_KEY)
    return UpdateState() if text is None else UpdateState.decode(text)


def infer_hierarchy(members: np.ndarray, ids: np.ndarray) -> tuple[np.ndarray, UpdateState]:
    """Return the rows of the leaves, and the tree, from a row per vertex and cluster.

    A vertex's clusters nest by decreasing size, or among equal sizes in the order of the rows.
    """
    if ids.dtype.kind != "i" or ids.min(initial=0) < 0:
        raise ValueError("the column 'cluster' of a hierarchy must have non-negative integers")
    (vertices,), _ = factorize(members)
    clusters, first_rows, codes, sizes = np.unique_all(ids)
    order = np.lexsort((first_rows[codes], -sizes[codes], vertices))
    vertices, codes = vertices[order], codes[order]
    row_levels = np.arange(len(order)) - np.searchsorted(vertices, vertices)
    row_parents = np.where(row_levels > 0, np.roll(codes, 1), -1)
    is_leaf_row = np.roll(row_levels, -1) == 0
    levels, parents = np.empty((2, len(clusters)), np.int64)
    levels[codes], parents[codes] = row_levels, row_parents
    is_invalid = (parents[codes] != row_parents) | (is_leaf_row & np.isin(codes, parents))
    if is_invalid.any():
        raise ValueError(
            f"the clusters of vertex {members.item(order[is_invalid.argmax()])!r} are not nested; "
            "a hierarchy needs a row for each vertex and level, and distinct ids on all levels"
        )
    by_level = np.argsort(levels, kind="stable")
    state = UpdateState(
        next_id=int(ids.max(initial=-1)) + 1,
        clusters=clusters[by_level],
        parents=np.append(np.argsort(by_level), [-1])[parents[by_level]],
        level_starts=np.cumsum([0, *np.bincount(levels, minlength=1)]),
    )
    return np.sort(order[is_leaf_row]), state
