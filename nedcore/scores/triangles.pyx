"""Find the vertices u on a triangle: those with a neighbor v such that N(u) ∩ N(v) is not empty.

The search from a vertex stops at its first triangle, and an edge costs about the smaller degree of
its endpoints. Chiba and Nishizeki, "Arboricity and subgraph listing algorithms", 1985.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t

from nedcore.graph.csr cimport Csr
from nedcore.runtime.arena cimport Arena, free_arena, allocate_zeros
from nedcore.runtime.common cimport Rows, find_lower_bound, count_chunks, find_chunk_start
from nedcore.runtime.pool cimport ThreadPool

import numpy as np

cdef int64_t SEARCH_RATIO = 16  # Use binary search in a row that is this many times longer.
cdef int64_t CHUNK_WORK = 1 << 11  # small, as each entry may read a whole row


cdef struct TriangleSearch:
    Rows rows
    Py_ssize_t n_chunks
    int32_t* marks  # per worker and vertex, 1 + the last vertex that marked it as a neighbor
    uint8_t* mask


cdef inline bint has_common_neighbor(const Rows* rows, int32_t u, int32_t hub) noexcept nogil:
    """Return whether rows `u` and `hub` intersect, by binary search in row `hub`."""
    cdef int64_t entry, low = rows.indptr[hub], end = rows.indptr[hub + 1]
    for entry in range(rows.indptr[u], rows.indptr[u + 1]):
        low = find_lower_bound(rows.indices, low, end, rows.indices[entry])
        if low < end and rows.indices[low] == rows.indices[entry]:
            return True
    return False


cdef inline bint is_on_triangle(const Rows* rows, int32_t u, int32_t* marks) noexcept nogil:
    cdef int64_t entry, other, start = rows.indptr[u], end = rows.indptr[u + 1]
    cdef int32_t v
    for entry in range(start, end):
        marks[rows.indices[entry]] = u + 1
    for entry in range(start, end - 1):  # Any triangle also has a neighbor before the last.
        v = rows.indices[entry]
        if rows.indptr[v + 1] - rows.indptr[v] > SEARCH_RATIO * (end - start):
            if has_common_neighbor(rows, u, v):
                return True
            continue
        for other in range(rows.indptr[v], rows.indptr[v + 1]):
            if marks[rows.indices[other]] == u + 1:
                return True
    return False


cdef void search_chunk(void* argument, Py_ssize_t chunk, int worker) noexcept nogil:
    cdef TriangleSearch* context = <TriangleSearch*>argument
    cdef Py_ssize_t u, last = find_chunk_start(&context.rows, chunk + 1, context.n_chunks)
    for u in range(find_chunk_start(&context.rows, chunk, context.n_chunks), last):
        context.mask[u] = is_on_triangle(&context.rows, u, context.marks + worker * context.rows.n)


def find_triangle_vertices(Csr csr not None, ThreadPool pool not None):
    """Return a mask of the vertices on a triangle. `csr` is canonical, symmetric and loop-free."""
    if csr.n_loops or not (csr.canonical and csr.symmetric):
        raise ValueError("csr must be canonical, symmetric and without loops")
    result = np.empty(csr.n + 1, np.uint8)
    cdef uint8_t[::1] mask = result
    cdef TriangleSearch context
    cdef Arena arena
    arena.count = 0
    try:
        context = TriangleSearch(
            csr.rows, count_chunks(&csr.rows, CHUNK_WORK),
            <int32_t*>allocate_zeros(&arena, pool.size * csr.n, sizeof(int32_t)), &mask[0],
        )
        with nogil:
            pool.run(search_chunk, &context, context.n_chunks)
    finally:
        free_arena(&arena)
    return result[:csr.n].view(np.bool_)
