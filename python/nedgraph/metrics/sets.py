"""Sets of vertices that may overlap, in CSR form."""

from typing import Any, NamedTuple

import numpy as np

from nedgraph._storage import persistent
from nedgraph.partition import Partition


@persistent("vertex_sets", "starts", "members", "clusters")
class Sets(NamedTuple):
    """Set i is ``members[starts[i]:starts[i + 1]]``: one or more ascending int32 indices."""

    starts: np.ndarray
    members: np.ndarray
    clusters: np.ndarray  # the caller's label for each set

    @classmethod
    def from_pairs(cls, vertices: np.ndarray, codes: np.ndarray, clusters: np.ndarray) -> Sets:
        """Build sets from (vertex, code) pairs, dropping duplicates, negatives and empty sets."""
        keys = codes.astype(np.int64) << 32 | vertices
        keys.sort()
        keys = keys[np.searchsorted(keys, 0) :]
        keys = keys[np.diff(keys, prepend=-1) > 0]
        sizes = np.bincount(keys >> 32, minlength=len(clusters))
        starts = np.append([0], np.cumsum(sizes[sizes > 0], dtype=np.int64))
        return cls(starts, keys.astype(np.int32), clusters[sizes > 0])

    @classmethod
    def from_partition(cls, partition: Partition) -> Sets:
        """Return the clusters of a partition as sets."""
        return cls.from_pairs(np.arange(len(partition.codes), dtype=np.int32), *partition)

    @property
    def sizes(self) -> np.ndarray:
        """The number of members of each set."""
        return np.diff(self.starts)

    def sum_by_set(self, values: np.ndarray) -> np.ndarray:
        """Return the sum of the per-member ``values`` in each set."""
        return np.add.reduceat(values, self.starts[:-1], dtype=np.float64)

    def max_by_set(self, values: np.ndarray) -> np.ndarray:
        """Return the maximum of the per-member ``values`` in each set."""
        return np.maximum.reduceat(values, self.starts[:-1])

    def to_incidence(self, n: int) -> Any:
        """Return the set × vertex incidence matrix over n vertices, as a SciPy CSR array."""
        from scipy.sparse import csr_array

        ones = np.ones(len(self.members), np.int32)
        return csr_array((ones, self.members, self.starts), shape=(len(self.clusters), n))
