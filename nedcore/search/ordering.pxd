# Cluster numbering, and the order in which nodes are visited.

from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memset

from nedcore.runtime.random cimport draw_below

cdef enum:
    CHUNK_COUNT = 256


cdef inline void shuffle_chunks(int32_t* order, Py_ssize_t n, uint64_t* seed) noexcept nogil:
    """Write the nodes as contiguous chunks in random order, which keeps memory access local."""
    cdef int32_t[CHUNK_COUNT] chunks
    cdef Py_ssize_t i, u, index, length = n // CHUNK_COUNT + 1, count = (n - 1) // length + 1
    for i in range(count):
        index = draw_below(seed, i + 1)
        chunks[i] = i
        chunks[i], chunks[index] = chunks[index], chunks[i]
    index = 0
    for i in range(count):
        for u in range(chunks[i] * length, min((chunks[i] + 1) * length, n)):
            order[index] = u
            index += 1


cdef inline Py_ssize_t compact_labels(
    int32_t* labels, Py_ssize_t n, int32_t* buffer
) noexcept nogil:
    """Replace labels below n by their ranks, and return the number of distinct labels."""
    cdef Py_ssize_t u
    cdef int32_t is_used, count = 0
    memset(buffer, 0, n * sizeof(int32_t))
    for u in range(n):
        buffer[labels[u]] = 1
    for u in range(n):
        is_used = buffer[u]
        buffer[u] = count
        count += is_used
    for u in range(n):
        labels[u] = buffer[labels[u]]
    return count


cdef inline void fill_singletons(int32_t* labels, Py_ssize_t n) noexcept nogil:
    cdef int32_t u
    for u in range(n):
        labels[u] = u
