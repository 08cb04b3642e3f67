# Types and small helpers that every kernel shares.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t


cdef extern from "portable.h" nogil:
    ctypedef void flattened "ned_flattened"
    ctypedef void vectorized "ned_vectorized"

    void prefetch "ned_prefetch"(const void* address)
    int popcount "ned_popcount"(uint64_t bits)
    int count_trailing_zeros "ned_count_trailing_zeros"(uint64_t bits)
    int64_t atomic_load "ned_load"(int64_t* address)
    int64_t atomic_add "ned_add"(int64_t* address, int64_t amount)
    bint compare_and_swap "ned_cas64"(int64_t* address, int64_t expected, int64_t value)
    # Relaxed atomics, for intentional data races. They are as fast as plain loads and stores.
    uint8_t load8 "ned_load8"(const uint8_t* address)
    void store8 "ned_store8"(uint8_t* address, uint8_t value)
    int32_t load32 "ned_load32"(const int32_t* address)
    void store32 "ned_store32"(int32_t* address, int32_t value)
    bint compare_and_swap32 "ned_cas32"(int32_t* address, int32_t expected, int32_t value)
    void yield_thread "ned_yield"()
    double get_time "ned_get_time"()
    void* allocate_memory "ned_allocate"(size_t size)


# The pattern of a square CSR matrix: row u is indices[indptr[u]:indptr[u + 1]].
cdef struct Rows:
    Py_ssize_t n
    const int64_t* indptr
    const int32_t* indices


cdef inline int64_t find_lower_bound(
    const int32_t* values, int64_t low, int64_t high, int32_t target
) noexcept nogil:
    """Return the first index in [low, high) of sorted `values` with a value >= `target`."""
    cdef int64_t middle
    while low < high:
        middle = (low + high) // 2
        if values[middle] < target:
            low = middle + 1
        else:
            high = middle
    return low


cdef inline Py_ssize_t count_chunks(const Rows* rows, int64_t chunk_size) noexcept nogil:
    """Return the number of chunks of about `chunk_size` entries plus rows in the matrix."""
    return 1 + (rows.indptr[rows.n] + rows.n) // chunk_size


cdef inline Py_ssize_t find_chunk_start(
    const Rows* rows, Py_ssize_t chunk, Py_ssize_t chunk_count
) noexcept nogil:
    """Return the first row of `chunk`, with the rows split into chunks of about equal size."""
    if chunk >= chunk_count:
        return rows.n
    cdef int64_t offset = (rows.indptr[rows.n] + rows.n) // chunk_count * chunk
    cdef Py_ssize_t low = 0, high = rows.n, middle
    while low < high:
        middle = (low + high) // 2
        if rows.indptr[middle] + middle < offset:
            low = middle + 1
        else:
            high = middle
    return low
