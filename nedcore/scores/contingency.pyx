"""Compute the contingency table of two partitions, and its expectation under the null model.

A cell counts the intersection of two clusters. For random clusters of a and b among n vertices, it
is hypergeometric: P(c) = C(a, c) C(n - a, b - c) / C(n, b). Vinh, Epps and Bailey, "Information
theoretic measures for clusterings comparison", 2010.
"""

from libc.math cimport log
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from nedcore.runtime.arena cimport Arena, free_arena, allocate, allocate_zeros
from nedcore.runtime.checks cimport check_indices
from nedcore.runtime.pool cimport ThreadPool
from nedcore.runtime.sorting cimport group_members
from nedcore.runtime.sums cimport Sum, add_term

import numpy as np

cdef enum:
    HISTOGRAM_SIZE = 256  # Smaller groups go in a histogram, to compute one logarithm per size.

cdef Py_ssize_t POLL_VERTICES = 1 << 18
cdef Py_ssize_t MAX_DENSE_CELLS = 1 << 22
cdef double MIN_PROBABILITY = 1e-20  # relative to the mode; smaller terms are truncated


cdef struct Table:
    Py_ssize_t n, height, width
    const int32_t* first
    const int32_t* second
    int64_t* starts
    int32_t* columns
    int32_t* counts
    int32_t* row_sizes
    int32_t* column_sizes


cdef int count_dense(Table table, ThreadPool pool) except -1 nogil:
    """Count in a dense table, then compact its nonzero cells in place."""
    cdef Py_ssize_t u, row, column, start = 0, n_cells = 0
    cdef int32_t count, size
    while start < table.n:
        for u in range(start, min(start + POLL_VERTICES, table.n)):
            table.counts[table.first[u] * table.width + table.second[u]] += 1
        start += POLL_VERTICES
        pool.poll()
    for row in range(table.height):
        size = 0
        for column in range(table.width):
            count = table.counts[row * table.width + column]
            size += count
            table.column_sizes[column] += count
            table.counts[n_cells], table.columns[n_cells] = count, column
            n_cells += count > 0
        table.row_sizes[row], table.starts[row + 1] = size, n_cells
    return 0


cdef int count_sparse(Table table, Arena* arena, ThreadPool pool) except -1 nogil:
    """Group the vertices by row, then merge the repeated columns of each row in place."""
    cdef int32_t* bounds = <int32_t*>allocate(arena, table.height + 2, sizeof(int32_t))
    cdef int32_t* cell_ends = <int32_t*>allocate_zeros(arena, table.width, sizeof(int32_t))
    cdef Py_ssize_t i, row, n_cells = 0
    cdef int32_t column
    group_members(table.first, NULL, table.n, table.height, bounds, table.columns)
    for i in range(table.n):
        table.columns[i] = table.second[table.columns[i]]
    for row in range(table.height):
        for i in range(bounds[row], bounds[row + 1]):
            column = table.columns[i]
            table.column_sizes[column] += 1
            if cell_ends[column] <= table.starts[row]:
                table.columns[n_cells] = column
                n_cells += 1
                cell_ends[column] = n_cells
            table.counts[cell_ends[column] - 1] += 1
            if i % POLL_VERTICES == 0:
                pool.poll()
        table.row_sizes[row], table.starts[row + 1] = bounds[row + 1] - bounds[row], n_cells
    return 0


def cross_tabulate(
    const int32_t[::1] first not None, Py_ssize_t height, const int32_t[::1] second not None,
    Py_ssize_t width, ThreadPool pool not None,
):
    """Count the vertices with each pair of labels, below `height` and `width`.

    Return the nonzero cells as CSR (int64 starts, unsorted int32 columns, and counts), the row sums
    and the column sums.
    """
    cdef Py_ssize_t n = first.shape[0]
    if max(n, height, width) >= 2**31 - 1:
        raise ValueError(f"cannot compare {n:,} vertices; the limit is 2,147,483,646")
    cdef bint dense = height * width <= min(n, MAX_DENSE_CELLS)
    cdef Py_ssize_t capacity = height * width if dense else n, offset = 2 * capacity
    starts = np.zeros(height + 1, np.int64)
    block = np.zeros(offset + height + width + 1, np.int32)
    cdef int64_t[::1] row_starts = starts
    cdef int32_t[::1] out = block  # the four int32 results, concatenated
    cdef Table table = Table(
        n, height, width, check_indices(first, n, height, "label"),
        check_indices(second, n, width, "label"),
        &row_starts[0], &out[0], &out[capacity], &out[offset], &out[offset + height],
    )
    cdef Arena arena
    arena.count = 0
    try:
        with nogil:
            if dense:
                count_dense(table, pool)
            else:
                count_sparse(table, &arena, pool)
    finally:
        free_arena(&arena)
    cdef Py_ssize_t n_cells = table.starts[height]
    return (
        starts, block[:n_cells], block[capacity:capacity + n_cells], block[offset:offset + height],
        block[offset + height:offset + height + width],
    )


cdef inline double compute_c_log_c(double c) noexcept nogil:
    return c * log(c) if c > 1 else 0


cdef struct GroupSums:
    double entropy  # of the size distribution, in nats
    double c_log_c  # Σ c ln c over their sizes c
    int64_t pairs  # pairs of items in the same group


cdef inline void add_groups(
    Sum* entropy, Sum* logs, int64_t size, int64_t frequencies, double n
) noexcept nogil:
    add_term(entropy, frequencies * size / n * log(n / size))
    add_term(logs, frequencies * compute_c_log_c(size))


def sum_groups(const int32_t[::1] sizes not None, double n):
    """Return `GroupSums` as a dict for group `sizes` that sum to n."""
    cdef int64_t[HISTOGRAM_SIZE] frequencies
    cdef Sum entropy = Sum(0, 0), logs = Sum(0, 0)
    cdef int64_t i, size, pairs = 0
    memset(frequencies, 0, sizeof(frequencies))
    for i in range(sizes.shape[0]):
        size = max(sizes[i], 0)
        pairs += size * (size - 1) // 2
        if size < HISTOGRAM_SIZE:
            frequencies[size] += 1
        else:
            add_groups(&entropy, &logs, size, 1, n)
    for size in range(1, HISTOGRAM_SIZE):
        if frequencies[size]:
            add_groups(&entropy, &logs, size, frequencies[size], n)
    return GroupSums(entropy.total + entropy.lost, logs.total + logs.lost, pairs)


cdef double compute_cell_expectation(double a, double b, double n) noexcept nogil:
    """Return E[c ln c] for the intersection size c of random sets of a and b among n items.

    The relative hypergeometric probabilities follow from a recurrence that starts at the mode.
    """
    cdef double low = max(a + b - n, 0.0), high = min(a, b), remainder = n - a - b
    cdef double mode = min(max(<double><int64_t>((a + 1) * (b + 1) / (n + 2)), low), high)
    cdef double c = mode, probability = 1, mass = 1, total = compute_c_log_c(mode)
    while c < high and probability > MIN_PROBABILITY:
        probability *= (a - c) * (b - c) / ((c + 1) * (remainder + c + 1))
        c += 1
        mass += probability
        total += probability * compute_c_log_c(c)
    c, probability = mode, 1
    while c > low and probability > MIN_PROBABILITY:
        probability *= c * (remainder + c) / ((a - c + 1) * (b - c + 1))
        c -= 1
        mass += probability
        total += probability * compute_c_log_c(c)
    return total / mass


def compute_expected_c_log_c(
    const int64_t[::1] sizes not None, const int64_t[::1] frequencies not None,
    const int64_t[::1] other_sizes not None, const int64_t[::1] other_frequencies not None,
    double n, ThreadPool pool not None,
):
    """Return the expectation of Σ c ln c over the cells of a table with fixed marginals.

    Each marginal is passed as its distinct cluster sizes and their frequencies.
    """
    if len(sizes) != len(frequencies) or len(other_sizes) != len(other_frequencies):
        raise ValueError("sizes and frequencies must have the same length")
    cdef Py_ssize_t i, j
    cdef double total = 0, row
    with nogil:
        for i in range(sizes.shape[0]):
            row = 0
            for j in range(other_sizes.shape[0]):
                row += other_frequencies[j] * compute_cell_expectation(sizes[i], other_sizes[j], n)
            total += frequencies[i] * row
            pool.poll()
    return total
