"""A validated matrix in compressed sparse row (CSR) format, with single-pass validation.

Symmetry is tested with a checksum, as in Lipton's multiset equality test ("Fingerprinting sets",
1989): the sum of sign(v - u) * hash({u, v}, A[u, v]) over all entries is 0 modulo 2**64 if A is
symmetric, and almost never otherwise.
"""

from libc.float cimport DBL_MAX
from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.string cimport memcmp, memset

from nedcore.runtime.arena cimport Arena, allocate, free_arena
from nedcore.runtime.checks cimport get_data
from nedcore.runtime.common cimport (
    atomic_add, atomic_load, count_chunks, find_chunk_start, vectorized,
)
from nedcore.runtime.pool cimport ThreadPool

import numpy as np


class EntryError(ValueError):
    """A column is out of range or a weight is invalid; `args` is (row, column, weight)."""


cdef enum:
    TILE = 1024  # entries per validation tile
    STRIDE = 32  # row indices per vector store
    LANES = 8  # partial sums of weights, which the compiler keeps in vector registers
    CHUNK_ENTRIES = 1 << 17
    CHUNK_BYTES = 1 << 20


cdef struct ChunkSummary:
    uint64_t checksum  # the symmetry checksum
    uint64_t min_weight, max_weight  # bit patterns: negative and NaN weights sort last
    Py_ssize_t n_loops
    double weight_sum, loop_weight
    uint32_t is_unsorted, out_of_range


cdef struct ValidationContext:
    Rows rows
    const double* values
    int32_t* lower_counts
    Py_ssize_t chunk_count
    ChunkSummary* summaries


cdef inline double bits_to_double(uint64_t bits) noexcept nogil:
    cdef double value
    memcpy(&value, &bits, 8)
    return value


cdef inline void validate_tile(
    const ValidationContext* context, int64_t base, Py_ssize_t count, const int32_t* rows,
    int32_t* prefix_counts, ChunkSummary* summary, bint weighted,
) noexcept nogil:
    """Validate `count` entries from offset `base`, with row indices `rows`, in branch-free loops.

    Set `prefix_counts[i]` to the number of the first i entries that lie left of the diagonal.
    """
    cdef const int32_t* columns = context.rows.indices + base
    cdef const double* values = context.values + base if weighted else NULL
    cdef uint32_t n = <uint32_t>context.rows.n, out_of_range = 0, is_unsorted = 0
    cdef uint64_t min_weight = summary.min_weight, max_weight = summary.max_weight
    cdef uint64_t bits, checksum = 0
    cdef int32_t lower_count = 0
    cdef double[LANES] sums
    cdef Py_ssize_t i, j
    for i in range(count):
        out_of_range |= <uint32_t>columns[i] >= n
        checksum += hash_arc(rows[i], columns[i], values[i] if weighted else 1)
    for i in range(base == 0, count):
        is_unsorted |= (rows[i] == rows[i - 1]) & (columns[i] <= columns[i - 1])
    for i in range(count):
        lower_count += columns[i] < rows[i]
        prefix_counts[i + 1] = lower_count
    summary.checksum += checksum
    summary.out_of_range |= out_of_range
    summary.is_unsorted |= is_unsorted
    if not weighted:
        summary.weight_sum += count
        return
    for i in range(count):
        memcpy(&bits, values + i, 8)
        bits &= -<uint64_t>(bits << 1 != 0)  # Treat -0.0 as 0.0.
        min_weight, max_weight = min(min_weight, bits), max(max_weight, bits)
    summary.min_weight, summary.max_weight = min_weight, max_weight
    memset(sums, 0, sizeof(sums))
    for i in range(count // LANES):
        for j in range(LANES):
            sums[j] += values[LANES * i + j]
    for i in range(count // LANES * LANES, count):
        sums[0] += values[i]
    for j in range(LANES):
        summary.weight_sum += sums[j]


cdef inline void validate_rows(
    ValidationContext* context, Py_ssize_t chunk, bint weighted
) noexcept nogil:
    """Validate a chunk of rows in tiles that span rows, since one row is too short for SIMD."""
    cdef const int64_t* indptr = context.rows.indptr
    cdef int32_t u, first = find_chunk_start(&context.rows, chunk, context.chunk_count)
    cdef int32_t last = find_chunk_start(&context.rows, chunk + 1, context.chunk_count)
    cdef int64_t i, j, start, end, limit, base = indptr[first]
    cdef int32_t[1 + TILE + STRIDE] rows  # rows[0] belongs to the entry before the tile
    cdef int32_t[1 + TILE] prefix_counts
    cdef ChunkSummary summary = ChunkSummary(0, ~<uint64_t>0, 0, 0, 0, 0, 0, 0)
    memset(context.lower_counts + first, 0, (last - first) * sizeof(int32_t))
    rows[0], prefix_counts[0] = -1, 0
    while base < indptr[last]:
        limit, u = min(base + TILE, indptr[last]), first
        while indptr[u] < limit:
            i, end = max(indptr[u], base) - base, min(indptr[u + 1], limit) - base
            while True:  # The next row overwrites the excess.
                for j in range(STRIDE):
                    rows[1 + i + j] = u
                i += STRIDE
                if i >= end:
                    break
            u += 1
        validate_tile(context, base, limit - base, rows + 1, prefix_counts, &summary, weighted)
        for u in range(first, u):
            start, end = max(indptr[u], base) - base, min(indptr[u + 1], limit) - base
            context.lower_counts[u] += prefix_counts[end] - prefix_counts[start]
            i = indptr[u] + context.lower_counts[u]
            if context.rows.indices[min(i, limit - 1)] == u and base <= i < base + end:
                summary.n_loops += 1
                summary.loop_weight += context.values[i] if weighted else 1
        first = rows[0] = rows[limit - base]
        base = limit
    context.summaries[chunk] = summary


cdef vectorized validate_chunk(void* argument, Py_ssize_t chunk, int worker) noexcept nogil:
    cdef ValidationContext* context = <ValidationContext*>argument
    if context.values == NULL:
        validate_rows(context, chunk, False)
    else:
        validate_rows(context, chunk, True)


cdef class Csr:
    """A square matrix of int64 `indptr`, int32 `indices` and float64 `weights` (None for ones).

    The constructor checks that every index is in range and every weight is finite and non-negative.
    All kernels except `canonicalize_rows` also require it to be `canonical`: sorted rows without
    duplicates or zeros. The arrays are not copied and must not be modified.

    `symmetric` is based on a 64-bit checksum, so kernels never rely on it for memory safety.
    """

    def __cinit__(self, indptr not None, indices not None, weights, ThreadPool pool not None):
        self.indptr, self.indices, self.weights = indptr, indices, weights
        self.n, self.n_entries = len(indptr) - 1, len(indices)
        if not 0 <= self.n < 2**31 - 1:
            raise ValueError(f"the row count must be from 0 to 2**31 - 2, not {self.n}")
        self.lower_counts_array = np.empty(self.n, np.int32)
        self.rows.n = self.n
        self.rows.indptr = get_data[int64_t](indptr, self.n + 1)
        self.rows.indices = get_data[int32_t](indices, self.n_entries)
        self.values = get_data[double](weights, self.n_entries)
        self.lower_counts = get_data[int32_t](self.lower_counts_array, self.n)
        check_indptr(&self.rows, self.n_entries)

        cdef Py_ssize_t chunk, chunk_count = count_chunks(&self.rows, CHUNK_ENTRIES)
        cdef ChunkSummary* summaries
        cdef ValidationContext context
        cdef Arena arena
        arena.count = 0
        cdef uint64_t checksum = 0, min_weight = ~<uint64_t>0, max_weight = 0
        self.canonical = True
        try:
            summaries = <ChunkSummary*>allocate(&arena, chunk_count, sizeof(ChunkSummary))
            context = ValidationContext(
                self.rows, self.values, <int32_t*>self.lower_counts, chunk_count, summaries
            )
            with nogil:
                pool.run(validate_chunk, &context, chunk_count)
            for chunk in range(chunk_count):
                min_weight = min(min_weight, summaries[chunk].min_weight)
                max_weight = max(max_weight, summaries[chunk].max_weight)
                if summaries[chunk].out_of_range or not 0 <= bits_to_double(max_weight) <= DBL_MAX:
                    raise_entry_error(self, find_chunk_start(&self.rows, chunk, chunk_count))
                checksum += summaries[chunk].checksum
                self.n_loops += summaries[chunk].n_loops
                self.weight_sum += summaries[chunk].weight_sum
                self.loop_weight += summaries[chunk].loop_weight
                self.canonical &= min_weight != 0 and not summaries[chunk].is_unsorted
        finally:
            free_arena(&arena)
        self.symmetric = checksum == 0
        self.min_weight, self.max_weight = bits_to_double(min_weight), bits_to_double(max_weight)
        if self.values == NULL or self.n_entries == 0:
            self.min_weight = self.max_weight = 1


cdef int check_indptr(const Rows* rows, Py_ssize_t entry_count) except -1:
    cdef Py_ssize_t u
    cdef int64_t sign_bits = 0
    for u in range(rows.n):
        sign_bits |= rows.indptr[u + 1] | (rows.indptr[u + 1] - rows.indptr[u])
    if sign_bits < 0 or rows.indptr[0] != 0 or rows.indptr[rows.n] != entry_count:
        raise ValueError(f"the matrix is corrupt: its indptr must increase from 0 to {entry_count}")
    return 0


cdef int raise_entry_error(Csr csr, Py_ssize_t first_row) except -1:
    cdef Py_ssize_t u
    cdef int64_t entry
    cdef double weight
    for u in range(first_row, csr.n):
        for entry in range(csr.rows.indptr[u], csr.rows.indptr[u + 1]):
            weight = 1 if csr.values == NULL else csr.values[entry]
            if not (0 <= csr.rows.indices[entry] < csr.n and 0 <= weight <= DBL_MAX):
                raise EntryError(u, csr.rows.indices[entry], weight)
    raise ValueError("the matrix changed during validation")


cdef struct CompareContext:
    const uint8_t* data
    Py_ssize_t itemsize, length
    int64_t mismatches


cdef void compare_chunk(void* argument, Py_ssize_t chunk, int worker) noexcept nogil:
    cdef CompareContext* context = <CompareContext*>argument
    cdef const uint8_t* start = context.data + chunk * CHUNK_BYTES
    cdef Py_ssize_t size = min(CHUNK_BYTES, context.length - chunk * CHUNK_BYTES)
    if not atomic_load(&context.mismatches) and memcmp(start, start + context.itemsize, size):
        atomic_add(&context.mismatches, 1)


def all_ones(values, ThreadPool pool not None):
    """Return whether a contiguous array of any numeric dtype contains only ones."""
    if len(values) == 0 or values[0] != 1:
        return len(values) == 0
    cdef Py_ssize_t itemsize = values.itemsize
    cdef const uint8_t[::1] raw = values.view(np.uint8)
    # All items are equal if the bytes equal themselves shifted by one item.
    cdef CompareContext context = CompareContext(&raw[0], itemsize, raw.shape[0] - itemsize, 0)
    with nogil:
        pool.run(compare_chunk, &context, (context.length + CHUNK_BYTES - 1) // CHUNK_BYTES)
    return context.mismatches == 0
