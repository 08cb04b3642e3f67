# Argument validation for kernels, which then read the arrays without bounds checks.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t


cdef extern from "portable.h":
    void* get_empty_address "ned_get_empty_address"()


ctypedef fused item:
    uint8_t
    int32_t
    int64_t
    float
    double


cdef inline const item* get_data(const item[::1] values, Py_ssize_t count) except? NULL:
    """Return the data pointer of an array of at least `count` items, or NULL for None."""
    if values is None:
        return NULL
    if values.shape[0] < count:
        raise ValueError(f"expected an array of {count} items, not {values.shape[0]}")
    return &values[0] if values.shape[0] else <const item*>get_empty_address()


cdef inline const int32_t* check_indices(
    const int32_t[::1] values, Py_ssize_t count, Py_ssize_t bound, str noun
) except? NULL:
    """Return the data pointer, after checking that the first `count` values are in [0, bound)."""
    cdef const int32_t* data = get_data(values, count)
    cdef uint32_t out_of_range = 0, limit = min(max(bound, 0), 1LL << 31)
    cdef Py_ssize_t i
    with nogil:
        for i in range(0 if data == NULL else count):
            out_of_range |= <uint32_t>data[i] >= limit
    if out_of_range:
        raise ValueError(f"a {noun} is out of range")
    return data
