"""The local factors of importance (Xu, Liu, Xu and Xu, 2013), and a ranking by any value.

    degree(v)      = k(v) / (n - 1)
    information(v) = sum over neighbors u of w(v, u) * (ln k(v) - ln k(u)) / ((n - 1) * ln(n - 1))

Here w is an edge's weight over the mean weight, and k(v) is the sum of w at v. Loops do not count.
"""

from libc.math cimport log
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from nedcore.field.degrees cimport get_weight
from nedcore.graph.csr cimport Csr
from nedcore.runtime.arena cimport Arena, free_arena, allocate
from nedcore.runtime.common cimport count_chunks, find_chunk_start
from nedcore.runtime.pool cimport ThreadPool

import numpy as np

cdef enum:
    TASK_ENTRIES = 1 << 17
    IGNORED_BITS = 20  # of a sorted value's 52 mantissa bits, which leaves about ten digits


cdef struct FactorContext:
    Rows rows
    const int32_t* lower_counts
    const double* weights  # NULL to count every edge as 1
    Py_ssize_t task_count
    double* strength
    double* log_strengths
    double* information


cdef void sum_strengths(void* data, Py_ssize_t task, int worker) noexcept nogil:
    cdef const FactorContext* context = <FactorContext*>data
    cdef Py_ssize_t u, end = find_chunk_start(&context.rows, task + 1, context.task_count)
    cdef int64_t entry
    cdef double total
    for u in range(find_chunk_start(&context.rows, task, context.task_count), end):
        if context.weights == NULL:
            total = count_neighbors(&context.rows, context.lower_counts, u)
        else:
            total = 0
            for entry in range(context.rows.indptr[u], context.rows.indptr[u + 1]):
                total += context.weights[entry] if context.rows.indices[entry] != u else 0
        context.strength[u], context.log_strengths[u] = total, log(total) if total else 0


cdef void sum_information(void* data, Py_ssize_t task, int worker) noexcept nogil:
    cdef const FactorContext* context = <FactorContext*>data
    cdef Py_ssize_t u, end = find_chunk_start(&context.rows, task + 1, context.task_count)
    cdef int64_t entry
    cdef const double* log_strengths = context.log_strengths
    cdef double total, difference
    for u in range(find_chunk_start(&context.rows, task, context.task_count), end):
        total = 0
        for entry in range(context.rows.indptr[u], context.rows.indptr[u + 1]):
            difference = log_strengths[u] - log_strengths[context.rows.indices[entry]]
            total += difference * get_weight(context.weights, entry)
        context.information[u] = total


def compute_local_factors(Csr csr not None, bint weighted, ThreadPool pool not None):
    """Return the degree and the information factor of each vertex of a symmetric matrix."""
    cdef Py_ssize_t n = csr.n
    degree, information = np.zeros(n), np.zeros(n)
    if csr.n_entries == csr.n_loops:
        return degree, information
    cdef double[::1] strengths = degree, sums = information
    cdef const double* weights = NULL
    if weighted:
        weights = csr.values
    cdef Arena arena
    arena.count = 0
    cdef FactorContext context = FactorContext(
        csr.rows, csr.lower_counts, weights,
        count_chunks(&csr.rows, TASK_ENTRIES), &strengths[0],
        <double*>allocate(&arena, n, sizeof(double)), &sums[0],
    )
    try:
        with nogil:
            pool.run(sum_strengths, &context, context.task_count)
            pool.run(sum_information, &context, context.task_count)
    finally:
        free_arena(&arena)
    mean_weight = degree.sum() / (csr.n_entries - csr.n_loops)
    degree /= mean_weight
    information /= mean_weight
    degree /= n - 1
    information *= 1 / ((n - 1) * log(n - 1)) if n > 2 else 0
    return degree, information


def argsort_descending(const double[::1] values not None):
    """Return the int32 indices that sort non-negative `values` in descending order.

    Values that agree to about ten digits are tied, and the lower index comes first.
    """
    cdef Py_ssize_t i, n = len(values)
    result = np.empty(n, np.uint64)
    cdef uint64_t[::1] keys = result
    # Non-negative floats sort as their bit patterns do. The index replaces the lowest bits.
    cdef uint64_t bits, index_mask = (1 << IGNORED_BITS) - 1
    while index_mask < <uint64_t>n:
        index_mask += index_mask + 1
    with nogil:
        for i in range(n):
            memcpy(&bits, &values[i], sizeof(bits))
            keys[i] = (~((bits << 1) + index_mask // 2) & ~index_mask) | i
    result.sort()
    result &= np.uint64(index_mask)
    return result.astype(np.int32)
