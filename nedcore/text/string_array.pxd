# A column of text in Arrow's layout: field i is data[offsets[i]:offsets[i + 1]].

from libc.stdint cimport int32_t, uint8_t

from nedcore.runtime.checks cimport get_data


cdef struct StringColumn:
    const int32_t* offsets
    const uint8_t* data
    Py_ssize_t count


cdef inline StringColumn check_string_column(
    const int32_t[::1] offsets, const uint8_t[::1] data
) except *:
    cdef Py_ssize_t i, count = max(offsets.shape[0] - 1, 0)
    cdef const int32_t* starts = get_data(offsets, count + 1)
    cdef bint is_decreasing = starts[0] < 0
    for i in range(count):
        is_decreasing |= starts[i + 1] < starts[i]
    if is_decreasing:
        raise ValueError("the offsets of a string array must be non-negative and non-decreasing")
    return StringColumn(starts, get_data(data, starts[count]), count)
