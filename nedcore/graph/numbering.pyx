"""Dense encodings of integer vertex names and cluster labels.

A value's code is its rank: the number of distinct smaller values. A direct-address table over the
value range computes it in linear time (Cormen et al., Introduction to Algorithms, 11.1).
"""

from libc.stdint cimport INT64_MAX, INT64_MIN, int32_t, int64_t, uint64_t

from nedcore.runtime.arena cimport Arena, allocate_zeros, free_arena
from nedcore.runtime.checks cimport check_indices, get_data
from nedcore.runtime.common cimport vectorized

import numpy as np

cdef enum:
    SLOTS_PER_VALUE = 4  # A sparser table is slower than hashing.
    MIN_SLOTS = 1024  # Tables of this size are allowed at any density.
    VALUES_PER_SLOT = 16  # values read per slot before the first check for a full table

ctypedef fused integer:
    int32_t
    int64_t


cdef struct Column:
    const void* data
    Py_ssize_t count
    bint is_64_bit


cdef Column make_column(array) except *:
    cdef Py_ssize_t count = len(array)
    if array.itemsize == 8:
        return Column(get_data[int64_t](array, count), count, True)
    return Column(get_data[int32_t](array, count), count, False)


cdef inline void update_bounds(
    const integer* values, Py_ssize_t count, int64_t* bounds
) noexcept nogil:
    cdef int64_t low = bounds[0], high = bounds[1]
    cdef Py_ssize_t i
    for i in range(count):
        low, high = min(low, <int64_t>values[i]), max(high, <int64_t>values[i])
    bounds[0], bounds[1] = low, high


cdef vectorized find_bounds(Column column, int64_t* bounds) noexcept nogil:
    if column.is_64_bit:
        update_bounds(<const int64_t*>column.data, column.count, bounds)
    else:
        update_bounds(<const int32_t*>column.data, column.count, bounds)


cdef vectorized subtract_offset(Column column, int64_t low, int32_t* codes) noexcept nogil:
    cdef Py_ssize_t i
    if column.is_64_bit:
        for i in range(column.count):
            codes[i] = <int32_t>((<const int64_t*>column.data)[i] - low)
    else:
        for i in range(column.count):
            codes[i] = <int32_t>((<const int32_t*>column.data)[i] - low)


cdef Py_ssize_t mark_codes(
    const int32_t* codes, Py_ssize_t count, int32_t* is_present, Py_ssize_t span
) except -1 nogil:
    """Set `is_present` for each code and return the number of set slots. Stop once all are set."""
    cdef Py_ssize_t i, first = 0, step = VALUES_PER_SLOT * span, present_count
    while True:
        for i in range(first, min(first + step, count)):
            if <uint64_t>codes[i] >= <uint64_t>span:
                raise ValueError("the array changed while it was being read")
            is_present[codes[i]] = 1
        present_count, first, step = 0, first + step, 2 * step
        for i in range(span):
            present_count += is_present[i]
        if present_count == span or first >= count:
            return present_count


def rank_integers(list columns not None):
    """Replace the values of int32 or int64 arrays by their rank among all distinct values.

    Return (an int32 array per column, the distinct values), or None if the value range is too large
    for a table.
    """
    cdef int64_t[2] bounds = [INT64_MAX, INT64_MIN]
    cdef Py_ssize_t total = 0
    cdef Column column
    for array in columns:
        column = make_column(array)
        total += column.count
        with nogil:
            find_bounds(column, bounds)
    if total == 0:
        bounds[0] = bounds[1] = 0
    cdef uint64_t max_span = min(SLOTS_PER_VALUE * total + MIN_SLOTS, 2**31 - 1)
    if <uint64_t>bounds[1] - <uint64_t>bounds[0] >= max_span:
        return None
    cdef Py_ssize_t span = bounds[1] - bounds[0] + 1
    cdef Arena arena
    arena.count = 0
    try:
        return rank_with_table(
            columns, bounds[0], span, <int32_t*>allocate_zeros(&arena, span, sizeof(int32_t))
        )
    finally:
        free_arena(&arena)


cdef tuple rank_with_table(list columns, int64_t low, Py_ssize_t span, int32_t* ranks):
    """Compute `rank_integers` with `ranks`, a zeroed table for the `span` values from `low`."""
    cdef Py_ssize_t i, count, distinct_count = 0
    cdef Column column
    cdef int32_t* codes
    code_arrays = []
    for array in columns:
        column = make_column(array)
        out = np.empty(column.count, np.int32)
        code_arrays.append(out)
        codes = <int32_t*>get_data[int32_t](out, column.count)
        with nogil:
            subtract_offset(column, low, codes)
            distinct_count = mark_codes(codes, column.count, ranks, span)
    values = np.empty(distinct_count, np.int64)
    cdef int64_t* value = <int64_t*>get_data[int64_t](values, distinct_count)
    count = 0
    for i in range(span):
        if ranks[i]:
            ranks[i], value[count] = count, low + i
            count += 1
    if distinct_count < span:
        for out in code_arrays:
            count = len(out)
            codes = <int32_t*>get_data[int32_t](out, count)
            with nogil:
                for i in range(count):
                    codes[i] = ranks[codes[i]]
    return code_arrays, values


def number_by_size(const int32_t[::1] labels not None):
    """Relabel clusters by descending size, then by first vertex. `labels` are below their length.

    Return the new labels and the cluster count.
    """
    cdef Py_ssize_t n = labels.shape[0], cluster_count
    cdef const int32_t* old_labels = check_indices(labels, n, n, "label")
    result = np.empty(n, np.int32)
    cdef int32_t* new_labels = <int32_t*>get_data[int32_t](result, n)
    cdef int32_t* table
    cdef Arena arena
    arena.count = 0
    try:
        with nogil:
            table = <int32_t*>allocate_zeros(&arena, 2 * n + 1, sizeof(int32_t))
            cluster_count = relabel_by_size(old_labels, new_labels, n, table, table + n)
    finally:
        free_arena(&arena)
    return result, cluster_count


cdef Py_ssize_t relabel_by_size(
    const int32_t* old_labels, int32_t* new_labels, Py_ssize_t n, int32_t* sizes,
    int32_t* next_label,
) noexcept nogil:
    """Write `new_labels` and return the cluster count.

    `sizes` (indexed by label) and `next_label` (indexed by size) must be zeroed. Once a cluster is
    relabeled, `sizes` stores the bitwise complement of its new label.
    """
    cdef Py_ssize_t u, size, cluster_count = 0, first_label
    cdef int32_t largest = 0
    for u in range(n):
        sizes[old_labels[u]] += 1
    for u in range(n):
        if sizes[u]:
            next_label[sizes[u]] += 1
            largest = max(largest, sizes[u])
    for size in range(largest, 0, -1):
        first_label = cluster_count
        cluster_count += next_label[size]
        next_label[size] = first_label
    for u in range(n):
        size = sizes[old_labels[u]]
        if size > 0:
            sizes[old_labels[u]] = ~next_label[size]
            next_label[size] += 1
        new_labels[u] = ~sizes[old_labels[u]]
    return cluster_count
