"""Compute each cluster's size, inner weight, cut and volumes in one pass over the edges.

    inner(C) = Σ w(u, v) over u, v in C        cut(C) = Σ w(u, v) over u in C, v outside it
    volume(C) = 2 inner(C) + cut(C)

Most scores of a partition follow from these (Yang and Leskovec, "Defining and evaluating network
communities based on ground-truth", 2015). Each edge is read once: an undirected one left of the
diagonal, and a bipartite one in the row of its left endpoint.
"""

from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memcpy, memset

from nedcore.graph.csr cimport Csr
from nedcore.runtime.arena cimport Arena, free_arena, allocate
from nedcore.runtime.common cimport Rows, count_chunks, prefetch, find_chunk_start, vectorized
from nedcore.runtime.pool cimport ThreadPool

import numpy as np

FIELDS = ("size", "edges", "inner", "cut", "out_volume", "in_volume")  # of `Statistics`

# Label lookups are memory-bound, so labels use the narrowest integer type that fits.
ctypedef fused label_t:
    uint8_t
    uint16_t
    uint32_t

cdef enum:
    TILE = 1024  # entries whose labels are looked up in one loop
    STRIDE = 16  # entries copied at once
    VECTOR = 64  # bytes in the widest vector
    PADDING = 2 * VECTOR  # padding after a tile, so that vector loops need no remainder loop
    PREFETCH_ROWS = 32  # prefetch distances
    PREFETCH_ENTRIES = 256
    BLOCK_WORK = 1 << 17  # the minimum entries per block, to amortize its table
    MAX_BLOCKS = 32
    VERTICES_PER_CLUSTER = 16  # Limits the blocks, so that merging their tables stays cheap.
    STEP_WORK = 1 << 21  # entries per block between checks for KeyboardInterrupt
    CHUNKS_PER_STEP = 8  # Chunks are interleaved, as later rows have more lower-triangle entries.
    CLUSTERS_PER_TASK = 1 << 14


# One cluster's sums in one block. The cut is summed directly to avoid cancellation.
cdef struct Sums:
    uint32_t size, edges
    double inner, outgoing, incoming


# The unweighted form, where subtraction is exact. The degrees count matrix entries.
cdef struct Counts:
    uint32_t size, edges, out_degree, in_degree, loops


# Rows are assigned to blocks, each with its own table. The blocks depend only on the input,
# so rounding is identical for any number of workers.
cdef struct Context:
    Rows rows
    const double* weights
    const int32_t* lower_counts
    const int8_t* side
    void* labels
    int label_bytes
    bint directed, has_loops
    Py_ssize_t n_clusters, n_blocks, n_chunks, step
    Py_ssize_t last_tiled  # From this row on, tiled reads would overrun the matrix.
    void* tables
    Statistics* out


cdef inline uint32_t clamp_vertex(const Context* context, uint32_t vertex) noexcept nogil:
    """Clamp a vertex index, since another thread could overwrite borrowed `indices`."""
    return min(vertex, <uint32_t>(context.rows.n - 1))


cdef inline bint has_loop(const Context* context, Py_ssize_t u) noexcept nogil:
    cdef int64_t diagonal = context.rows.indptr[u] + context.lower_counts[u]
    return (
        context.has_loops and diagonal < context.rows.indptr[u + 1]
        and context.rows.indices[diagonal] == u
    )


cdef inline void count_vertex(
    const Context* context, Py_ssize_t u, uint32_t edges, Counts* counts
) noexcept nogil:
    counts.size += 1
    counts.edges += edges
    counts.out_degree += context.rows.indptr[u + 1] - context.rows.indptr[u]
    if has_loop(context, u):
        counts.loops += 1


cdef inline void count_matches(
    const label_t* labels, const int32_t* neighbors, const label_t* expected, Py_ssize_t count,
    uint16_t* prefix, const int32_t* next_tile,
) noexcept nogil:
    """Set `prefix[i]` to the number of j < i with `labels[neighbors[j]] == expected[j]`.

    The prefix sum is computed in vectorizable steps (Hillis and Steele, 1986). The loops extend
    into the padding, which does not affect the results for i <= `count`.
    """
    cdef label_t actual[TILE + PADDING]
    cdef uint8_t window[TILE + 2 * PADDING]  # the matches among the STRIDE entries before each
    cdef Py_ssize_t i, j, span = ((count + STRIDE) // VECTOR + 1) * VECTOR
    for i in range(count // STRIDE + 1):
        prefetch(next_tile + 2 * i * STRIDE)  # Whole rows are about twice as long as their tile.
        prefetch(next_tile + 2 * i * STRIDE + STRIDE)
        for j in range(STRIDE):  # `volatile` forces scalar loads, which are faster than gathers.
            (<volatile label_t*>actual)[i * STRIDE + j] = labels[neighbors[i * STRIDE + j]]
    memset(window, 0, STRIDE)
    for i in range(span):
        window[STRIDE + i] = actual[i] == expected[i]
    for i in range(span):  # sums of 4, and then of 4 such sums
        window[i] += window[i + 1] + window[i + 2] + window[i + 3]
    for i in range(span):
        window[i] += window[i + 4] + window[i + 8] + window[i + 12]
    for j in range(STRIDE):
        prefix[j] = window[j]
    for i in range(span):
        prefix[STRIDE + i] = prefix[i] + window[STRIDE + i]


cdef inline void count_edges(
    const Context* context, const label_t* labels, Py_ssize_t first, Py_ssize_t last, Counts* table
) noexcept nogil:
    """Count the undirected, unweighted edges of rows `first` to `last`.

    Rows are concatenated into tiles, which avoids a mispredicted branch at the end of each row.
    """
    cdef const int32_t* indices = context.rows.indices
    cdef const int64_t* indptr = context.rows.indptr
    cdef const int32_t* lower_counts = context.lower_counts
    cdef Py_ssize_t last_tiled = min(last, context.last_tiled)
    cdef int32_t neighbors[TILE + STRIDE]
    cdef label_t expected[TILE + PADDING]
    cdef uint16_t prefix[TILE + 2 * PADDING]
    cdef Py_ssize_t i, j, u, end, length
    cdef uint32_t matches
    cdef label_t label
    while first < last:
        end, length = first, 0
        while end < last_tiled and length + lower_counts[end] <= TILE:
            prefetch(indices + indptr[end + PREFETCH_ROWS])
            label, i = labels[end], 0
            if label_t is uint32_t:  # The table is too large for the cache.
                prefetch(&table[label])
            while True:  # The next row overwrites the excess.
                memcpy(&neighbors[length + i], indices + indptr[end] + i, STRIDE * sizeof(int32_t))
                for j in range(STRIDE):
                    expected[length + i + j] = label
                i += STRIDE
                if i >= lower_counts[end]:
                    break
            length += lower_counts[end]
            end += 1
        if end == first:  # The row exceeds a tile, or is at or after `last_tiled`.
            matches = 0
            for i in range(indptr[first], indptr[first] + lower_counts[first]):
                matches += labels[clamp_vertex(context, indices[i])] == labels[first]
            count_vertex(context, first, matches, &table[labels[first]])
            first += 1
            continue
        for i in range((length // STRIDE + 1) * STRIDE):
            neighbors[i] = clamp_vertex(context, neighbors[i])
        count_matches(labels, neighbors, expected, length, prefix, indices + indptr[end])
        i = 0
        for u in range(first, end):
            j, i = i, i + lower_counts[u]
            count_vertex(context, u, prefix[i] - prefix[j], &table[labels[u]])
        first = end


cdef inline void count_arcs(
    const Context* context, const label_t* labels, Py_ssize_t first, Py_ssize_t last, Counts* table
) noexcept nogil:
    cdef const int32_t* indices = context.rows.indices
    cdef Py_ssize_t u
    cdef int64_t entry
    cdef uint32_t matches
    cdef label_t label, other
    for u in range(first, last):
        label, matches = labels[u], 0
        if context.side != NULL and context.side[u]:
            table[label].size += 1
            continue
        prefetch(indices + context.rows.indptr[u] + PREFETCH_ENTRIES)
        for entry in range(context.rows.indptr[u], context.rows.indptr[u + 1]):
            other = labels[clamp_vertex(context, indices[entry])]
            matches += other == label
            table[other].in_degree += 1
        count_vertex(context, u, matches - has_loop(context, u), &table[label])


cdef inline void sum_weights(
    const Context* context, const label_t* labels, Py_ssize_t first, Py_ssize_t last, Sums* table
) noexcept nogil:
    cdef const int32_t* indices = context.rows.indices
    cdef const double* weights = context.weights
    cdef Py_ssize_t u
    cdef int64_t entry, start, end, matches
    cdef double inner, outgoing
    cdef bint has_diagonal
    cdef label_t label, other
    for u in range(first, last):
        label, has_diagonal, start = labels[u], has_loop(context, u), context.rows.indptr[u]
        end = (
            context.rows.indptr[u + 1] if context.directed
            else start + context.lower_counts[u] + has_diagonal
        )
        if context.side != NULL and context.side[u]:
            end = start
        prefetch(indices + start + PREFETCH_ENTRIES)
        prefetch(weights + start + PREFETCH_ENTRIES)
        prefetch(weights + start + PREFETCH_ENTRIES + 8)
        matches, inner, outgoing = end - start - has_diagonal, 0, 0
        for entry in range(start, end):
            other = labels[clamp_vertex(context, indices[entry])]
            if other == label:
                inner += weights[entry]
            else:
                matches -= 1
                outgoing += weights[entry]
                table[other].incoming += weights[entry]
        table[label].size += 1
        table[label].edges += matches
        table[label].inner += inner
        table[label].outgoing += outgoing


cdef inline size_t get_table_bytes(const Context* context) noexcept nogil:
    return context.n_clusters * (sizeof(Counts) if context.weights == NULL else sizeof(Sums))


cdef inline void count_step(
    Context context, const label_t* labels, Py_ssize_t block
) noexcept nogil:
    cdef char* table = <char*>context.tables + block * get_table_bytes(&context)
    cdef Py_ssize_t iteration, chunk, first, last
    if context.step == 0:
        memset(table, 0, get_table_bytes(&context))
    for iteration in range(context.step * CHUNKS_PER_STEP, (context.step + 1) * CHUNKS_PER_STEP):
        chunk = iteration * context.n_blocks + block
        first = find_chunk_start(&context.rows, chunk, context.n_chunks)
        last = find_chunk_start(&context.rows, chunk + 1, context.n_chunks)
        if context.weights != NULL:
            sum_weights(&context, labels, first, last, <Sums*>table)
        elif context.directed:
            count_arcs(&context, labels, first, last, <Counts*>table)
        else:
            count_edges(&context, labels, first, last, <Counts*>table)


cdef vectorized count_block(void* argument, Py_ssize_t block, int worker) noexcept nogil:
    cdef const Context* context = <Context*>argument
    if context.label_bytes == 1:
        count_step(context[0], <const uint8_t*>context.labels, block)
    elif context.label_bytes == 2:
        count_step(context[0], <const uint16_t*>context.labels, block)
    else:
        count_step(context[0], <const uint32_t*>context.labels, block)


cdef inline uint32_t copy_labels(const int32_t* source, label_t* out, Py_ssize_t n) noexcept nogil:
    cdef uint32_t label, max_label = 0
    cdef Py_ssize_t u
    for u in range(n):
        label = source[u]
        max_label, out[u] = max(max_label, label), <label_t>label
    return max_label


cdef vectorized narrow_labels(
    const int32_t* source, Context* context, uint32_t* max_label
) noexcept nogil:
    if context.label_bytes == 1:
        max_label[0] = copy_labels(source, <uint8_t*>context.labels, context.rows.n)
    elif context.label_bytes == 2:
        max_label[0] = copy_labels(source, <uint16_t*>context.labels, context.rows.n)
    else:
        max_label[0] = copy_labels(source, <uint32_t*>context.labels, context.rows.n)


cdef inline Statistics add_counts(const Context* context, Py_ssize_t cluster) noexcept nogil:
    cdef int64_t size = 0, edges = 0, loops = 0, out_degree = 0, in_degree = 0
    cdef const Counts* partial
    cdef Py_ssize_t block
    for block in range(context.n_blocks):
        partial = <const Counts*>context.tables + block * context.n_clusters + cluster
        size, edges, loops = size + partial.size, edges + partial.edges, loops + partial.loops
        out_degree, in_degree = out_degree + partial.out_degree, in_degree + partial.in_degree
    cdef int64_t inner = edges + loops
    cdef int64_t volume = out_degree + (in_degree if context.directed else loops)
    if context.directed:
        return Statistics(size, edges, inner, volume - 2 * inner, out_degree, in_degree)
    return Statistics(size, edges, inner, volume - 2 * inner, 0.5 * volume, 0.5 * volume)


cdef inline Statistics add_sums(const Context* context, Py_ssize_t cluster) noexcept nogil:
    cdef double size = 0, edges = 0, inner = 0, outgoing = 0, incoming = 0
    cdef const Sums* partial
    cdef Py_ssize_t block
    for block in range(context.n_blocks):
        partial = <const Sums*>context.tables + block * context.n_clusters + cluster
        size, edges, inner = size + partial.size, edges + partial.edges, inner + partial.inner
        outgoing, incoming = outgoing + partial.outgoing, incoming + partial.incoming
    cdef double cut = outgoing + incoming
    if not context.directed:
        outgoing = incoming = 0.5 * cut
    return Statistics(size, edges, inner, cut, inner + outgoing, inner + incoming)


cdef void add_blocks(void* argument, Py_ssize_t task, int worker) noexcept nogil:
    cdef const Context* context = <Context*>argument
    cdef Py_ssize_t cluster, first = task * CLUSTERS_PER_TASK
    for cluster in range(first, min(first + CLUSTERS_PER_TASK, context.n_clusters)):
        if context.weights == NULL:
            context.out[cluster] = add_counts(context, cluster)
        else:
            context.out[cluster] = add_sums(context, cluster)


def count_cluster_statistics(
    Csr csr not None, bint directed, const int32_t[::1] labels not None, Py_ssize_t n_clusters,
    ThreadPool pool not None, const int8_t[::1] side=None,
):
    """Return a column per cluster and a row per field. `side` is 0 or 1 on a bipartite graph."""
    if labels.shape[0] != csr.n or (side is not None and side.shape[0] != csr.n):
        raise ValueError(f"expected an array of {csr.n} items for labels and side")
    if csr.n == 0:
        return np.zeros((len(FIELDS), n_clusters))
    result = np.empty((n_clusters, len(FIELDS)))
    cdef Context context
    context.rows, context.weights, context.lower_counts = csr.rows, csr.values, csr.lower_counts
    context.side = NULL
    if side is not None:
        context.side = &side[0]
    context.directed, context.has_loops = directed or side is not None, csr.n_loops > 0
    context.n_clusters = n_clusters
    context.label_bytes = 1 if n_clusters <= 1 << 8 else 2 if n_clusters <= 1 << 16 else 4
    context.out = <Statistics*>get_rows(result)
    context.n_blocks = min(
        count_chunks(&csr.rows, BLOCK_WORK),
        2 * (1 + csr.n // (VERTICES_PER_CLUSTER * n_clusters + 1)),
        <Py_ssize_t>MAX_BLOCKS,
    )
    context.n_blocks = max(context.n_blocks, 1 + (csr.n_entries >> 30))  # Counts are 32-bit.
    cdef Py_ssize_t step, n_steps = count_chunks(&csr.rows, context.n_blocks * STEP_WORK)
    context.n_chunks = n_steps * context.n_blocks * CHUNKS_PER_STEP
    context.last_tiled = csr.n - PREFETCH_ROWS
    while context.last_tiled > 0 and csr.rows.indptr[context.last_tiled] + STRIDE > csr.n_entries:
        context.last_tiled -= 1
    cdef uint32_t max_label
    cdef Arena arena
    arena.count = 0
    try:
        with nogil:
            context.labels = allocate(&arena, csr.n, context.label_bytes)
            context.tables = allocate(&arena, context.n_blocks, get_table_bytes(&context))
            narrow_labels(&labels[0], &context, &max_label)
            if max_label >= n_clusters:
                raise ValueError("a label is out of range")
            for step in range(n_steps):
                context.step = step
                pool.run(count_block, &context, context.n_blocks)
            pool.run(add_blocks, &context, 1 + n_clusters // CLUSTERS_PER_TASK)
    finally:
        free_arena(&arena)
    return result.T
