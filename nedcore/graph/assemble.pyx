"""Build canonical CSR matrices from edge lists, unsorted rows and vertex subsets.

A counting sort distributes entries to rows, as in Gustavson, "Two fast algorithms for sparse
matrices" (1978). Each row is then sorted, and duplicate entries are summed.
"""

from libc.float cimport DBL_MAX
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memcpy, memmove, memset

from nedcore.graph.csr cimport Csr, hash_arc
from nedcore.runtime.arena cimport Arena, allocate, free_arena
from nedcore.runtime.checks cimport check_indices, get_data
from nedcore.runtime.common cimport (
    Rows, find_lower_bound, count_chunks, flattened, prefetch, find_chunk_start, vectorized,
)
from nedcore.runtime.pool cimport ThreadPool
from nedcore.runtime.sums cimport Sum, add_term

import numpy as np

from nedcore.graph.csr import EntryError

cdef enum:
    POLL_EDGES = 1 << 18  # edges between two signal checks
    POLL_ROWS = 1 << 14  # rows between two signal checks
    CHUNK_ENTRIES = 1 << 16
    ROWS_PER_TASK = 1 << 11  # in `induce_submatrix`
    LOOKAHEAD = 16  # the prefetch distance, in edges or rows
    CACHED_ENTRIES = 1 << 17  # Smaller matrices fit in the cache and need no prefetching.
    SHORT_ROW = 96  # Up to this length, a rank sort is faster than a radix sort.


cdef struct EdgeList:
    const int32_t* sources
    const int32_t* targets
    const double* weights
    Py_ssize_t count


cdef EdgeList make_edge_list(
    const int32_t[::1] sources, const int32_t[::1] targets, const double[::1] weights
) except *:
    cdef Py_ssize_t count = sources.shape[0]
    return EdgeList(
        get_data(sources, count), get_data(targets, count), get_data(weights, count), count
    )


def hash_asymmetry(
    const int32_t[::1] sources not None, const int32_t[::1] targets not None,
    const double[::1] weights,
):
    """Return a checksum, additive modulo 2**64, that is 0 if each arc has an equal reverse arc."""
    cdef EdgeList edges = make_edge_list(sources, targets, weights)
    cdef uint64_t total
    with nogil:
        sum_arc_hashes(edges, &total)
    return total


cdef vectorized sum_arc_hashes(EdgeList edges, uint64_t* result) noexcept nogil:
    cdef Py_ssize_t i
    cdef uint64_t total = 0
    if edges.weights == NULL:
        for i in range(edges.count):
            total += hash_arc(edges.sources[i], edges.targets[i], 1)
    else:
        for i in range(edges.count):
            total += hash_arc(edges.sources[i], edges.targets[i], edges.weights[i]) & -<uint64_t>(
                edges.weights[i] != 0
            )
    result[0] = total


def build_csr(
    Py_ssize_t n, const int32_t[::1] sources not None, const int32_t[::1] targets not None,
    const double[::1] weights, bint mirror, ThreadPool pool not None,
):
    """Return the matrix of an edge list. Duplicates are summed, or merged if `weights` is None.

    With `mirror`, every edge except a loop is stored in both directions. `sources` and `targets`
    are read twice, so no other thread may modify them.
    """
    cdef EdgeList edges = make_edge_list(sources, targets, weights)
    indptr = np.zeros(n + 2, np.int64)
    cdef int64_t* cursor = <int64_t*>get_data[int64_t](indptr, n + 2) + 1
    cdef Py_ssize_t i, chunk, chunk_count = (edges.count + POLL_EDGES - 1) // POLL_EDGES
    cdef bint has_invalid = False
    with nogil:
        for chunk in range(chunk_count):
            pool.poll()
            count_entries(slice_edges(edges, chunk), n, mirror, cursor + 1, &has_invalid)
    if has_invalid:
        for i in range(edges.count):
            weight = 1 if weights is None else weights[i]
            if not (0 <= sources[i] < n and 0 <= targets[i] < n and 0 <= weight <= DBL_MAX):
                raise EntryError(sources[i], targets[i], weight)
        raise ValueError("the edges changed while they were being read")
    cdef int64_t total = 0
    for i in range(n):
        total += cursor[i + 1]
        cursor[i + 1] = total
    indices = np.empty(total, np.int32)
    values = None if weights is None else np.empty(total, np.float64)
    cdef ScatterContext context = ScatterContext(
        cursor, <int32_t*>get_data[int32_t](indices, total),
        <double*>get_data[double](values, total), mirror, total > CACHED_ENTRIES,
    )
    with nogil:
        for chunk in range(chunk_count):
            pool.poll()
            scatter_edges(slice_edges(edges, chunk), context)
    return canonicalize_in_place(indptr[:n + 1], indices, values, pool)


cdef inline EdgeList slice_edges(EdgeList edges, Py_ssize_t chunk) noexcept nogil:
    cdef Py_ssize_t first = chunk * POLL_EDGES
    edges.sources += first
    edges.targets += first
    if edges.weights != NULL:
        edges.weights += first
    edges.count = min(<Py_ssize_t>POLL_EDGES, edges.count - first)
    return edges


cdef vectorized count_entries(
    EdgeList edges, uint32_t n, bint mirror, int64_t* lengths, bint* has_invalid
) noexcept nogil:
    """Add the edges to the row `lengths`, or set `has_invalid` if an edge is invalid."""
    cdef Py_ssize_t i
    cdef bint is_invalid = has_invalid[0]
    for i in range(edges.count):
        is_invalid |= max(<uint32_t>edges.sources[i], <uint32_t>edges.targets[i]) >= n
    for i in range(0 if edges.weights == NULL else edges.count):
        is_invalid |= not ((edges.weights[i] >= 0) & (edges.weights[i] <= DBL_MAX))
    has_invalid[0] = is_invalid
    for i in range(0 if is_invalid else edges.count):
        lengths[edges.sources[i]] += 1
        if mirror:
            lengths[edges.targets[i]] += edges.sources[i] != edges.targets[i]


cdef struct ScatterContext:
    int64_t* cursor  # per row, the index of its next entry
    int32_t* columns
    double* data
    bint mirror, use_prefetch


cdef inline void prefetch_row(ScatterContext context, const int32_t* rows) noexcept nogil:
    prefetch(&context.cursor[rows[2 * LOOKAHEAD]])
    prefetch(&context.columns[context.cursor[rows[LOOKAHEAD]]])
    if context.data != NULL:
        prefetch(&context.data[context.cursor[rows[LOOKAHEAD]]])


cdef inline void append_entry(
    ScatterContext context, int32_t u, int32_t v, double weight
) noexcept nogil:
    cdef int64_t index = context.cursor[u]
    context.cursor[u] = index + 1
    context.columns[index] = v
    if context.data != NULL:
        context.data[index] = weight


cdef flattened scatter_edges(EdgeList edges, ScatterContext context) noexcept nogil:
    cdef Py_ssize_t i, prefetch_end = edges.count - 2 * LOOKAHEAD if context.use_prefetch else 0
    cdef int32_t u, v
    cdef double weight
    for i in range(edges.count):
        if i < prefetch_end:
            prefetch_row(context, edges.sources + i)
            if context.mirror:
                prefetch_row(context, edges.targets + i)
        u, v = edges.sources[i], edges.targets[i]
        weight = 1 if context.data == NULL else edges.weights[i]
        append_entry(context, u, v, weight)
        if context.mirror and u != v:
            append_entry(context, v, u, weight)


def canonicalize_rows(Csr csr not None, ThreadPool pool not None):
    """Return a copy with sorted rows, no zeros, and duplicates summed (merged, if unweighted)."""
    weights = None if csr.weights is None else np.array(csr.weights)
    return canonicalize_in_place(np.array(csr.indptr), np.array(csr.indices), weights, pool)


cdef struct SubmatrixContext:
    Rows rows
    const double* values
    Py_ssize_t count, block_count
    const int32_t* vertices  # the original index of each selected vertex
    const int32_t* new_index  # each vertex's index in `vertices`, or -1
    const int32_t* block_starts
    int64_t* indptr  # indptr[i + 1] is initially the length of row i
    const int64_t* task_offsets  # each task's output offset, with capacity for its whole rows
    int32_t* columns
    double* data


cdef void select_rows(void* argument, Py_ssize_t task, int worker) noexcept nogil:
    """Copy the intra-block entries of one task's rows."""
    cdef SubmatrixContext context = (<SubmatrixContext*>argument)[0]
    cdef const int64_t* indptr = context.rows.indptr
    cdef const int32_t* indices = context.rows.indices
    cdef Py_ssize_t i, first = task * ROWS_PER_TASK
    cdef const int32_t* starts = context.block_starts
    cdef Py_ssize_t block = find_lower_bound(starts, 0, context.block_count, first + 1) - 1
    cdef int64_t entry, start, offset = context.task_offsets[task]
    cdef uint32_t low, width
    cdef int32_t column
    for i in range(first, min(first + ROWS_PER_TASK, context.count)):
        if i + LOOKAHEAD < context.count:
            prefetch(&indptr[context.vertices[i + LOOKAHEAD]])
            entry = indptr[context.vertices[i + LOOKAHEAD // 2]]
            prefetch(indices + entry)
            if context.data != NULL:
                prefetch(context.values + entry)
        while starts[block + 1] <= i:
            block += 1
        low, width = starts[block], starts[block + 1] - starts[block]
        start = offset
        for entry in range(indptr[context.vertices[i]], indptr[context.vertices[i] + 1]):
            # Branch-free filter: an inter-block entry is written and then overwritten.
            column = context.columns[offset] = context.new_index[indices[entry]]
            if context.data != NULL:
                context.data[offset] = context.values[entry]
            offset += <uint32_t>column - low < width
        context.indptr[i + 1] = offset - start


cdef void compact_tasks(const SubmatrixContext* context, Py_ssize_t task_count) noexcept nogil:
    """Convert the row lengths to offsets, and remove the gaps between the tasks' output."""
    cdef Py_ssize_t i, task
    cdef int64_t start, end = 0
    for task in range(task_count):
        start = end
        for i in range(task * ROWS_PER_TASK, min((task + 1) * ROWS_PER_TASK, context.count)):
            end += context.indptr[i + 1]
            context.indptr[i + 1] = end
        move_entries(context.columns, context.data, context.task_offsets[task], start, end - start)


cdef inline void move_entries(
    int32_t* columns, double* data, int64_t source, int64_t target, int64_t count
) noexcept nogil:
    if target != source:
        memmove(columns + target, columns + source, count * sizeof(int32_t))
        if data != NULL:
            memmove(data + target, data + source, count * sizeof(double))


def induce_submatrix(
    Csr csr not None, const int32_t[::1] vertices not None, const int32_t[::1] starts not None,
    ThreadPool pool not None,
):
    """Return the matrix B[i, j] = A[vertices[i], vertices[j]], for i and j in the same block.

    `vertices` are distinct, and block b is vertices[starts[b]:starts[b + 1]].
    """
    cdef Py_ssize_t i, u, count = vertices.shape[0], block_count = starts.shape[0] - 1
    cdef Py_ssize_t task_count = (count + ROWS_PER_TASK - 1) // ROWS_PER_TASK, block
    if block_count < 0 or starts[0] or starts[block_count] != count or (np.diff(starts) < 0).any():
        raise ValueError(f"starts must increase from 0 to the vertex count, {count}")
    indptr = np.zeros(count + 1, np.int64)
    cdef SubmatrixContext context = SubmatrixContext(
        csr.rows, csr.values, count, block_count, check_indices(vertices, count, csr.n, "vertex"),
        NULL, &starts[0], <int64_t*>get_data[int64_t](indptr, count + 1), NULL, NULL, NULL,
    )
    cdef int32_t* new_index
    cdef int64_t* offsets
    cdef int64_t capacity = 0
    cdef bint is_sorted = True
    cdef Arena arena
    arena.count = 0
    try:
        with nogil:
            context.new_index = new_index = <int32_t*>allocate(&arena, csr.n + 1, sizeof(int32_t))
            memset(new_index, -1, csr.n * sizeof(int32_t))
            context.task_offsets = offsets = <int64_t*>allocate(
                &arena, task_count + 1, sizeof(int64_t)
            )
            for block in range(block_count):
                for i in range(starts[block], starts[block + 1]):
                    if i % ROWS_PER_TASK == 0:
                        offsets[i // ROWS_PER_TASK] = capacity
                    u = context.vertices[i]
                    capacity += context.rows.indptr[u + 1] - context.rows.indptr[u]
                    new_index[u] = i
                    is_sorted &= i == starts[block] or context.vertices[i - 1] < u
        indices = np.empty(capacity, np.int32)
        values = None if csr.weights is None else np.empty(capacity, np.float64)
        context.columns = <int32_t*>get_data[int32_t](indices, capacity)
        context.data = <double*>get_data[double](values, capacity)
        with nogil:
            pool.run(select_rows, &context, task_count)
            compact_tasks(&context, task_count)
    finally:
        free_arena(&arena)
    if is_sorted:
        return shrink_to_fit(indptr, indices, values, pool)
    return canonicalize_in_place(indptr, indices, values, pool)


def extract_upper_triangle(Csr csr not None):
    """Return the rows, columns and weights (or None) of the entries with u <= v."""
    cdef Py_ssize_t u
    cdef int64_t i, start, length, offset = 0, count = csr.n_entries
    for u in range(csr.n):
        count -= csr.lower_counts[u]
    sources, targets = np.empty(count, np.int32), np.empty(count, np.int32)
    values = None if csr.weights is None else np.empty(count, np.float64)
    cdef int32_t* rows = <int32_t*>get_data[int32_t](sources, count)
    cdef int32_t* columns = <int32_t*>get_data[int32_t](targets, count)
    cdef double* data = <double*>get_data[double](values, count)
    with nogil:
        for u in range(csr.n):
            start = csr.rows.indptr[u] + csr.lower_counts[u]
            length = csr.rows.indptr[u + 1] - start
            for i in range(length):
                rows[offset + i], columns[offset + i] = u, csr.rows.indices[start + i]
                if data != NULL:
                    data[offset + i] = csr.values[start + i]
            offset += length
    return sources, targets, values


def have_common_entry(Csr first not None, Csr second not None):
    """Return whether two matrices of equal size both have an entry at some (u, v)."""
    if first.n != second.n:
        raise ValueError(f"the matrices differ in size: {first.n} and {second.n} rows")
    cdef int32_t[::1] last_row = np.full(first.n, -1, np.int32)  # per column, in `second`
    cdef int32_t u
    cdef int64_t entry
    cdef bint has_common = False
    with nogil:
        for u in range(first.n):
            for entry in range(second.rows.indptr[u], second.rows.indptr[u + 1]):
                last_row[second.rows.indices[entry]] = u
            for entry in range(first.rows.indptr[u], first.rows.indptr[u + 1]):
                has_common |= last_row[first.rows.indices[entry]] == u
    return has_common


cdef struct CanonicalizeContext:
    Rows rows
    double* data
    int32_t* lengths  # per row, its length after canonicalization
    uint64_t* scratch  # per worker, two arrays of `max_length` keys
    Py_ssize_t max_length, chunk_count


cdef Csr canonicalize_in_place(indptr, indices, values, ThreadPool pool):
    cdef Py_ssize_t u, n = len(indptr) - 1
    cdef int64_t* starts = <int64_t*>get_data[int64_t](indptr, n + 1)
    cdef int32_t* columns = <int32_t*>get_data[int32_t](indices, starts[n])
    cdef CanonicalizeContext context
    context.rows = Rows(n, starts, columns)
    context.data = <double*>get_data[double](values, starts[n])
    context.chunk_count = count_chunks(&context.rows, CHUNK_ENTRIES)
    context.max_length = 0
    for u in range(n):
        context.max_length = max(context.max_length, starts[u + 1] - starts[u])
    if context.max_length >= 2**31:
        raise ValueError("a vertex has more than the limit of 2**31 edge records")
    cdef Arena arena
    arena.count = 0
    try:
        with nogil:
            context.lengths = <int32_t*>allocate(&arena, n + 1, sizeof(int32_t))
            context.scratch = <uint64_t*>allocate(
                &arena, 2 * context.max_length * pool.size + 1, sizeof(uint64_t)
            )
            pool.run(canonicalize_chunk, &context, context.chunk_count)
            compact_rows(&context, starts, columns, pool)
    finally:
        free_arena(&arena)
    return shrink_to_fit(indptr, indices, values, pool)


cdef Csr shrink_to_fit(indptr, indices, values, ThreadPool pool):
    """Truncate `indices` and `values` in place to the entry count, and return their matrix."""
    cdef int64_t entry_count = indptr[len(indptr) - 1]
    indices.resize(entry_count, refcheck=False)
    if values is not None:
        values.resize(entry_count, refcheck=False)
    return Csr(indptr, indices, values, pool)


cdef int compact_rows(
    const CanonicalizeContext* context, int64_t* starts, int32_t* columns, ThreadPool pool
) except -1 nogil:
    """Move each row to the end of the previous one, removing the gaps left by duplicates."""
    cdef Py_ssize_t u
    cdef int64_t end = 0
    for u in range(context.rows.n):
        move_entries(columns, context.data, starts[u], end, context.lengths[u])
        starts[u] = end
        end += context.lengths[u]
        if u % POLL_ROWS == 0:
            pool.poll()
    starts[context.rows.n] = end
    return 0


cdef vectorized canonicalize_chunk(void* argument, Py_ssize_t chunk, int worker) noexcept nogil:
    cdef CanonicalizeContext* context = <CanonicalizeContext*>argument
    cdef uint64_t* keys = context.scratch + 2 * context.max_length * worker
    cdef const int64_t* indptr = context.rows.indptr
    cdef Py_ssize_t u, first = find_chunk_start(&context.rows, chunk, context.chunk_count)
    cdef Py_ssize_t last = find_chunk_start(&context.rows, chunk + 1, context.chunk_count)
    if are_canonical(context, first, last):
        for u in range(first, last):
            context.lengths[u] = indptr[u + 1] - indptr[u]
        return
    for u in range(first, last):
        context.lengths[u] = canonicalize_row(
            <int32_t*>context.rows.indices + indptr[u],
            NULL if context.data == NULL else context.data + indptr[u],
            indptr[u + 1] - indptr[u], context.rows.n, keys, keys + context.max_length,
        )


cdef inline bint are_canonical(
    const CanonicalizeContext* context, Py_ssize_t first, Py_ssize_t last
) noexcept nogil:
    """Return whether rows [first, last) have no zeros and strictly increasing columns.

    This is the fast path for sorted edge lists, such as those extracted from a matrix.
    """
    cdef const int64_t* indptr = context.rows.indptr
    cdef const int32_t* columns = context.rows.indices
    cdef int64_t i, violations = 0, start = indptr[first], end = indptr[last]
    cdef Py_ssize_t u
    for i in range(start + 1, end):
        violations += columns[i] <= columns[i - 1]
    if violations >= max(last - first, 1):
        return False
    for u in range(first + 1, last):
        i = indptr[u]
        if start < i < end:
            violations -= (i < indptr[u + 1]) & (columns[i] <= columns[i - 1])
    for i in range(start, start if context.data == NULL else end):
        violations += context.data[i] == 0
    return violations == 0


cdef inline int32_t canonicalize_row(
    int32_t* columns, double* data, Py_ssize_t length, Py_ssize_t n,
    uint64_t* keys, uint64_t* buffer,
) noexcept nogil:
    """Sort a row, merge its duplicates and drop its zeros. Return its new length."""
    cdef Py_ssize_t i
    cdef int32_t count = 0, column
    cdef bint is_sorted = True
    cdef double weight
    cdef Sum duplicates
    for i in range(length):
        keys[i] = <uint64_t>columns[i] << 32 | <uint64_t>i
    for i in range(1, length):
        is_sorted &= columns[i - 1] <= columns[i]
    if not is_sorted:
        sort_keys(&keys, &buffer, length, n)
    if data != NULL:
        memcpy(buffer, data, length * sizeof(double))
    i = 0
    while i < length:
        column = <int32_t>(keys[i] >> 32)
        duplicates = Sum(0, 0)
        while i < length and <int32_t>(keys[i] >> 32) == column:
            if data != NULL:
                # Compensated summation, so that the order of the duplicates does not matter.
                memcpy(&weight, &buffer[<uint32_t>keys[i]], 8)
                add_term(&duplicates, weight)
            i += 1
        columns[count] = column
        if data != NULL:
            data[count] = duplicates.total + (duplicates.lost if duplicates.total <= DBL_MAX else 0)
        count += data == NULL or duplicates.total > 0
    return count


cdef inline void sort_keys(
    uint64_t** keys, uint64_t** buffer, Py_ssize_t length, Py_ssize_t n
) noexcept nogil:
    """Sort distinct keys, whose high halves are below n, swapping the two buffers as needed."""
    cdef uint64_t* source = keys[0]
    cdef uint64_t* target = buffer[0]
    cdef uint32_t[257] starts
    cdef Py_ssize_t i, j, rank
    cdef int shift = 32
    if length <= SHORT_ROW:
        for i in range(length):
            rank = 0
            for j in range(length):
                rank += <int64_t>source[j] < <int64_t>source[i]
            target[rank] = source[i]
        keys[0], buffer[0] = target, source
        return
    while shift < 64 and n >> (shift - 32):
        memset(starts, 0, sizeof(starts))
        for i in range(length):
            starts[(source[i] >> shift & 255) + 1] += 1
        for i in range(256):
            starts[i + 1] += starts[i]
        for i in range(length):
            j = source[i] >> shift & 255
            target[starts[j]] = source[i]
            starts[j] += 1
        source, target = target, source
        shift += 8
    keys[0], buffer[0] = source, target
