"""Cluster ids that persist from one partition to the next, and the table of what changed."""

import numpy as np

from nedgraph._storage import persistent
from nedgraph._utils.factorize import to_value_array
from nedgraph._utils.lazy_modules import pd
from nedgraph.metrics.agreement.contingency import Contingency
from nedgraph.partition import Partition

CHANGE_COLUMNS = ("cluster", "change", "size", "previous_size", "joined", "left", "related")


def find_next_id(clusters: np.ndarray) -> int:
    """Return the integer above every id that is an integer or a decimal string."""
    if clusters.dtype != object:
        return int(clusters.max(initial=-1)) + 1
    texts = (str(cluster) for cluster in clusters.tolist())
    return max((int(text) for text in texts if text.isdecimal()), default=-1) + 1


def append_new_ids(clusters: np.ndarray, first: int, count: int) -> np.ndarray:
    """Append ``count`` integers from ``first``, as strings if all ids are strings."""
    numbers = first + np.arange(count)
    if clusters.dtype != object:
        return np.concatenate([clusters, numbers])
    as_text = all(isinstance(cluster, str) for cluster in clusters.tolist())
    return to_value_array(
        [*clusters.tolist(), *(numbers.astype(str) if as_text else numbers).tolist()]
    )


@persistent(
    "cluster_matching",
    "ids",
    "id_indices",
    "next_id",
    "moved_fraction",
    sizes="_sizes",
    previous_sizes="_previous_sizes",
    retained_counts="_retained_counts",
    surviving_counts="_surviving_counts",
    related="_related",
)
class ClusterMatching:
    """The matching between the clusters of a partition and those of the previous one.

    Two clusters match if each shares more vertices with the other than with any third. They then
    have one index in ``ids``, where the previous clusters come first. ``moved_fraction`` is the
    fraction of the common vertices whose id has changed.
    """

    def __init__(
        self,
        previous: Partition,
        previous_sizes: np.ndarray,
        labels: np.ndarray,
        next_id: int,
    ) -> None:
        """Match ``labels`` with ``previous``, which has the code -1 for new vertices."""
        old_count, new_count = len(previous.clusters), int(labels.max(initial=-1)) + 1
        is_common = previous.codes >= 0
        table = Contingency(
            Partition(previous.codes[is_common], previous.clusters),
            Partition(labels[is_common], np.arange(new_count)),
        )
        rows, columns, counts = table.rows, table.columns, table.counts
        successors, _ = _find_max_overlaps(rows, columns, counts, old_count)
        sources, shared = _find_max_overlaps(columns, rows, counts, new_count)
        is_matched = np.append(successors, [-1])[sources] == np.arange(new_count)
        n_new = new_count - int(np.count_nonzero(is_matched))
        self.id_indices = np.where(is_matched, sources, old_count + np.cumsum(~is_matched) - 1)
        self.ids = append_new_ids(previous.clusters, next_id, n_new)
        self.next_id = next_id + n_new

        # By index in ids. _related is the main source of a new cluster or target of an old one.
        self._previous_sizes, self._sizes, self._retained_counts, self._surviving_counts = np.zeros(
            (4, len(self.ids)), int
        )
        self._related = np.full(len(self.ids), -1)
        self._previous_sizes[:old_count] = previous_sizes
        self._sizes[self.id_indices] = np.bincount(labels, minlength=new_count)
        self._retained_counts[self.id_indices] = shared * is_matched
        self._surviving_counts[:old_count] = table.row_sizes
        self._surviving_counts[old_count:] = table.column_sizes[~is_matched]
        self._related[:old_count] = np.append(self.id_indices, [-1])[successors]
        self._related[old_count:] = sources[~is_matched]
        n_common = int(table.row_sizes.sum())
        self.moved_fraction = 1 - int(self._retained_counts.sum()) / n_common if n_common else 0.0

    def make_change_table(self) -> pd.DataFrame:
        """Return a row for each cluster whose members have changed."""
        columns = self.get_change_columns()
        related = pd.array(self.ids[columns["related"]])
        related[columns["related"] < 0] = None
        return pd.DataFrame(columns | {"related": related})

    def get_change_columns(self) -> dict[str, np.ndarray]:
        """Return the table's columns, with ``related`` as indices in ``ids`` or -1."""
        sizes, previous, related = self._sizes, self._previous_sizes, self._related.copy()
        joined, left = sizes - self._retained_counts, previous - self._retained_counts
        is_mostly_common = 2 * self._surviving_counts >= np.maximum(sizes, previous)
        split, merged = (previous == 0) & is_mostly_common, (sizes == 0) & is_mostly_common
        related[~(split | merged)] = -1
        indices = np.arange(len(sizes))
        kinds = {
            "born": (previous == 0) & ~split,
            "died": (sizes == 0) & ~merged,
            "merged": merged | (np.isin(indices, related[merged]) & (previous > 0)),
            "split": split | np.isin(indices, related[split]),
            "grew": joined >= left,
        }
        change = np.select(list(kinds.values()), list(kinds), "shrank")
        rows = np.flatnonzero(joined + left)
        columns = (self.ids, change, sizes, previous, joined, left, related)
        return {name: column[rows] for name, column in zip(CHANGE_COLUMNS, columns, strict=True)}


def _find_max_overlaps(
    keys: np.ndarray, values: np.ndarray, counts: np.ndarray, n_keys: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return for each key the value with the maximum count (the lowest, or -1) and that count."""
    best = np.zeros(n_keys, np.int64)
    np.maximum.at(best, keys, counts.astype(np.int64) << 32 | (2**31 - 1 - values))
    return np.where(best > 0, 2**31 - 1 - (best & (2**32 - 1)), -1), best >> 32
