"""Count vertex pairs by the number of sets that contain both vertices, for the Omega index.

Vertices with the same sets form a group, and two groups are compared only if they have a set in
common, so the cost does not depend on the number of vertex pairs.
"""

from libc.stdint cimport int32_t, int64_t

from nedcore.runtime.checks cimport check_indices, get_data
from nedcore.runtime.common cimport Rows
from nedcore.runtime.pool cimport ThreadPool

import numpy as np

cdef enum:
    POLL_GROUPS = 256


cdef Rows check_rows(
    const int64_t[::1] starts, const int32_t[::1] indices, Py_ssize_t width
) except *:
    cdef Py_ssize_t n = len(starts) - 1
    if n < 0 or starts[0] or starts[n] != len(indices) or np.diff(starts).min(initial=0) < 0:
        raise ValueError("starts must be non-decreasing from 0 to len(indices)")
    return Rows(n, &starts[0], check_indices(indices, len(indices), width, "column"))


def group_vertices(
    const int64_t[::1] starts not None, const int32_t[::1] members not None, Py_ssize_t n
):
    """Return an id per vertex that is equal exactly for vertices with the same sets.

    This is partition refinement: each set moves its members from their groups to new child groups.
    """
    cdef Rows sets = check_rows(starts, members, n)
    result = np.zeros(n, np.int64)
    cdef int64_t[::1] groups = result, children = np.zeros(len(members) + 1, np.int64)
    cdef int64_t row, entry, group
    with nogil:
        for row in range(sets.n):
            for entry in range(starts[row], starts[row + 1]):
                group = groups[members[entry]]
                if children[group] <= starts[row]:  # The child, if any, is from an earlier set.
                    children[group] = entry + 1
                groups[members[entry]] = children[group]
    return result


def count_pairs(
    const int64_t[::1] sizes not None,
    const int64_t[::1] starts not None, const int32_t[::1] sets not None,
    const int64_t[::1] other_starts not None, const int32_t[::1] other_sets not None,
    Py_ssize_t n_sets, ThreadPool pool not None,
):
    """Count the vertex pairs that have j > 0 common sets in the first of two covers.

    Group u has `sizes[u]` vertices. In each cover, its sets are a CSR row of distinct ids below
    `n_sets`.

    Return the number of pairs for each j, the number that also have a common set in the other
    cover, and the number that have exactly j there.
    """
    cdef Rows rows = check_rows(starts, sets, n_sets)
    cdef Rows other = check_rows(other_starts, other_sets, n_sets)
    if other.n != rows.n:
        raise ValueError(f"starts has {rows.n} rows, but other_starts has {other.n}")
    cdef const int64_t* size = get_data(sizes, rows.n)
    result = np.zeros(np.diff(starts).max(initial=0) + 1, np.int64)
    cdef int64_t[::1] histogram = result
    # The inverted index: the groups up to u in set s are members[set_starts[s]:set_ends[s]].
    offsets = np.append([0], np.cumsum(np.bincount(sets, minlength=n_sets), dtype=np.int64))
    cdef int64_t[::1] set_starts = offsets, set_ends = offsets.copy()
    cdef int32_t[::1] members = np.empty(len(sets), np.int32)
    cdef int32_t[::1] counts = np.zeros(rows.n, np.int32), touched = np.empty(rows.n + 1, np.int32)
    cdef int32_t[::1] marks = np.full(n_sets, -1, np.int32)
    cdef int64_t i, entry, n_touched, n_pairs, n_joint = 0, n_equal = 0
    cdef int32_t u, v, set_id, other_count
    with nogil:
        for u in range(rows.n):
            n_touched = 0
            for entry in range(starts[u], starts[u + 1]):
                set_id = sets[entry]
                members[set_ends[set_id]] = u
                set_ends[set_id] += 1
                for i in range(set_starts[set_id], set_ends[set_id]):
                    v = touched[n_touched] = members[i]
                    n_touched += counts[v] == 0
                    counts[v] += 1
            for entry in range(other_starts[u], other_starts[u + 1]):
                marks[other_sets[entry]] = u
            for i in range(n_touched):
                v, other_count = touched[i], 0
                for entry in range(other_starts[v], other_starts[v + 1]):
                    other_count += marks[other_sets[entry]] == u
                n_pairs = size[u] * (size[u] - 1) // 2 if v == u else size[u] * size[v]
                histogram[counts[v]] += n_pairs
                n_joint += n_pairs * (other_count > 0)
                n_equal += n_pairs * (other_count == counts[v])
                counts[v] = 0
            if n_touched > POLL_GROUPS or u % POLL_GROUPS == 0:
                pool.poll()
    return result, n_joint, n_equal
