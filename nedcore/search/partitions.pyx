"""Operations on partitions that need no graph."""

from libc.string cimport memset

from nedcore.runtime.arena cimport Arena, allocate, free_arena
from nedcore.runtime.checks cimport check_indices, get_data
from nedcore.runtime.sorting cimport group_members

import numpy as np


def group_by_label(const int32_t[::1] labels not None, Py_ssize_t count):
    """Return (members, starts), where label c < `count` has members[starts[c]:starts[c + 1]]."""
    cdef Py_ssize_t n = labels.shape[0]
    cdef const int32_t* data = check_indices(labels, n, count, "label")
    members, starts = np.empty(n, np.int32), np.empty(count + 2, np.int32)
    cdef int32_t* member = <int32_t*>get_data[int32_t](members, n)
    cdef int32_t* start = <int32_t*>get_data[int32_t](starts, count + 2)
    with nogil:
        group_members(data, NULL, n, count, start, member)
    return members, starts[:count + 1]


cdef Py_ssize_t intersect_labels(
    const int32_t* first, const int32_t* second, Py_ssize_t n, int32_t* intersection
) except -1 nogil:
    """Number the distinct pairs (first[u], second[u]) from 0, and return their count."""
    cdef Py_ssize_t i
    cdef int32_t u, count = 0, first_id = 0
    cdef int32_t* last_ids  # by label in `second`, the number of its most recent pair
    cdef int32_t* members
    cdef Arena arena
    arena.count = 0
    try:
        last_ids = <int32_t*>memset(allocate(&arena, n, 4), -1, n * 4)
        members = <int32_t*>allocate(&arena, n, 4)
        group_members(first, NULL, n, n, <int32_t*>allocate(&arena, n + 2, 4), members)
        for i in range(n):
            u = members[i]
            if i and first[u] != first[members[i - 1]]:
                first_id = count
            if last_ids[second[u]] < first_id:
                last_ids[second[u]] = count
                count += 1
            intersection[u] = last_ids[second[u]]
    finally:
        free_arena(&arena)
    return count


def intersect_partitions(const int32_t[::1] first not None, const int32_t[::1] second not None):
    """Return the coarsest common refinement of two partitions with labels below n."""
    cdef Py_ssize_t n = first.shape[0]
    cdef const int32_t* outer = check_indices(first, n, n, "label")
    cdef const int32_t* inner = check_indices(second, n, n, "label")
    result = np.empty(n, np.int32)
    cdef int32_t* intersection = <int32_t*>get_data[int32_t](result, n)
    with nogil:
        intersect_labels(outer, inner, n, intersection)
    return result
