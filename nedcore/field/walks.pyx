"""The field of every cluster, from the probabilities that short random walks end in it.

    potential(v, C) = sum over h = 1 ... hops of w[h] * (P^h 1_C)(v)
    pull(v, C)      = potential(v, C) - volume(C without v) / total volume

P is the adjacency matrix with rows scaled to sum to 1. The weights w are the Gaussian of a data
field (Xu, Liu, Xu and Xu, 2013). Summed by strength over a cluster's members, each hop's term is
the Markov stability of Delvenne, Yaliraki and Barahona (2010).

A vertex has a record of (P^h 1_C)(v) for each h, computed lazily from its neighbors' records for
h - 1. A record holds the `record_length` most probable clusters. The remaining probability is the
background, which is distributed over all clusters by volume; a record stores the excess over it.
"""

from nedcore.field.accumulator cimport add_value, allocate_accumulators, clear_values
from nedcore.field.degrees cimport compute_strengths, get_degree
from nedcore.runtime.arena cimport allocate, allocate_zeros, free_arena, reserve_memory
from nedcore.runtime.checks cimport check_indices
from nedcore.runtime.common cimport prefetch

import numpy as np

cdef enum:
    TASK_ADDITIONS = 1 << 17  # the mean number of record entries that one task reads
    MAX_PREFETCHED = 32  # neighbors per vertex
    # Rows with more than this many times n entries are assumed to be adjacent to every vertex.
    DENSE_FRONTIER_FACTOR = 4


cdef struct VisitContext:
    const FieldState* state
    Visitor visitor
    void* visitor_context
    Accumulator* sums
    const int32_t* vertices
    Py_ssize_t count, chunk_size
    int input_hop


cdef struct RecordContext:
    const FieldState* state
    int hop


cdef struct OutputContext:
    const FieldState* state
    Entry* records
    bint by_pull


cdef inline double add_record(
    const FieldState* state, int32_t v, int hop, double factor, Accumulator* sums
) noexcept nogil:
    """Add the record of `v` for `hop`, times `factor`, and return the total added."""
    cdef const Entry* entry = state.records[hop] + v * state.record_length
    cdef const Entry* end = entry + state.record_length
    cdef double total = 0
    while entry < end and entry.cluster != NO_CLUSTER:
        add_value(sums, entry.cluster, factor * entry.value)
        total += entry.value
        entry += 1
    return factor * total


cdef inline double add_step(
    const FieldState* state, int32_t v, int hop, double factor, Accumulator* output
) noexcept nogil:
    """As `add_record`, but from the neighbors' records for `hop` - 1, or from their labels."""
    cdef FieldState local = state[0]  # Local copies stay in registers while the sums are written.
    cdef Accumulator sums
    cdef int64_t entry, first = local.rows.indptr[v], last = local.rows.indptr[v + 1]
    cdef double total = 0, strength = local.strengths[v], step = factor / max(last - first, 1)
    sums.values, sums.has_key = output.values, output.has_key
    sums.keys, sums.count = output.keys, output.count
    for entry in range(first, last):
        if local.weights != NULL:
            step = factor * (local.weights[entry] / strength)
        if hop == 1:
            add_value(&sums, local.labels[local.rows.indices[entry]], step)
            total += step
        else:
            total += add_record(&local, local.rows.indices[entry], hop - 1, step, &sums)
    output.count = sums.count
    return total


cdef double add_potentials(
    const FieldState* state, int32_t v, int depth, Accumulator* sums
) noexcept nogil:
    """Add the terms of the first `depth` hops, after `prepare_depth`. Return their background."""
    cdef double background = 0, weight
    cdef int hop
    for hop in range(1, depth + 1):
        weight = state.hop_weights[hop]
        if hop < state.hops or hop == 1:
            background += weight - add_record(state, v, hop, weight, sums)
        else:  # No later hop reads the last one, so it has no records.
            background += weight - add_step(state, v, hop, weight, sums)
    return background if sums.count else 0


cdef void store_top_values(
    const Accumulator* sums, Entry* record, Py_ssize_t length
) noexcept nogil:
    """Write the `length` highest values of `sums` to `record`."""
    cdef Py_ssize_t i, index
    cdef Entry entry
    for i in range(sums.count):
        entry = Entry(sums.keys[i], <float>sums.values[sums.keys[i]])
        index = i
        if sums.count > length:  # Insertion sort is needed only if some values are dropped.
            if i >= length and entry.value <= record[length - 1].value:
                continue
            index = min(i, length - 1)
            while index and record[index - 1].value < entry.value:
                record[index] = record[index - 1]
                index -= 1
        record[index] = entry
    if sums.count < length:
        record[sums.count].cluster = NO_CLUSTER


cdef void write_record(void* data, int32_t v, Accumulator* sums) noexcept nogil:
    cdef const RecordContext* context = <RecordContext*>data
    cdef const FieldState* state = context.state
    cdef Entry* record = state.records[context.hop] + v * state.record_length
    cdef double dropped = add_step(state, v, context.hop, 1, sums), dropped_volume = 1, background
    cdef Py_ssize_t i
    store_top_values(sums, record, state.record_length)
    if sums.count > state.record_length:
        for i in range(state.record_length):
            dropped -= record[i].value
            dropped_volume -= state.volume_fractions[record[i].cluster]
        # This background preserves the total probability of the dropped clusters.
        background = dropped / max(dropped_volume, dropped) if dropped > 0 else 0
        for i in range(state.record_length):
            record[i].value -= background * state.volume_fractions[record[i].cluster]
    clear_values(sums)


cdef void write_output(void* data, int32_t v, Accumulator* sums) noexcept nogil:
    cdef const OutputContext* context = <OutputContext*>data
    cdef const FieldState* state = context.state
    cdef double background = add_potentials(state, v, state.hops, sums)
    cdef int32_t cluster
    cdef Py_ssize_t i
    for i in range(sums.count):
        cluster = sums.keys[i]
        if context.by_pull:
            sums.values[cluster] = compute_pull(state, v, cluster, sums, background)
        else:
            sums.values[cluster] += background * state.volume_fractions[cluster]
    store_top_values(sums, context.records + v * state.record_length, state.record_length)
    clear_values(sums)


cdef inline void prefetch_neighbors(const FieldState* state, int32_t v, int hop) noexcept nogil:
    cdef int64_t entry, first = state.rows.indptr[v]
    for entry in range(first, min(state.rows.indptr[v + 1], first + MAX_PREFETCHED)):
        if hop == 0:
            prefetch(state.labels + state.rows.indices[entry])
        else:
            prefetch(state.records[hop] + state.rows.indices[entry] * state.record_length)


cdef void visit_chunk(void* data, Py_ssize_t task, int worker) noexcept nogil:
    cdef const VisitContext* context = <VisitContext*>data
    cdef const Rows* rows = &context.state.rows
    cdef Py_ssize_t i, end = min((task + 1) * context.chunk_size, context.count)
    for i in range(task * context.chunk_size, end):
        if context.input_hop >= 0 and i + 8 < end:
            prefetch(rows.indptr + context.vertices[i + 8])
            prefetch(rows.indices + rows.indptr[context.vertices[i + 4]])
            prefetch_neighbors(context.state, context.vertices[i + 1], context.input_hop)
        context.visitor(context.visitor_context, context.vertices[i], &context.sums[worker])


cdef inline int64_t count_entries(
    const Rows* rows, const int32_t* vertices, Py_ssize_t count
) noexcept nogil:
    cdef int64_t total = 0
    cdef Py_ssize_t i
    for i in range(count):
        total += get_degree(rows, vertices[i])
    return total


cdef inline Py_ssize_t append_if_stale(
    uint8_t* valid_hops, int32_t v, int hop, int32_t* buffer, Py_ssize_t count
) noexcept nogil:
    """Append `v` if its record for `hop` is stale, mark it valid, and return the new count."""
    buffer[count] = v
    count += not valid_hops[v] >> hop & 1
    valid_hops[v] |= 1 << hop
    return count


cdef class WalkField:
    """The records of a symmetric matrix with at least one edge, for a copy of `labels`.

    `hop_weights` sum to 1, and every label is below `cluster_count`.
    """

    def __cinit__(
        self, Csr csr not None, const int32_t[::1] labels not None, Py_ssize_t cluster_count,
        const double[::1] hop_weights not None, Py_ssize_t record_length, ThreadPool pool not None,
    ):
        cdef FieldState* state = &self.state
        cdef Py_ssize_t v, hop, n = csr.n
        if not (1 <= len(hop_weights) <= MAX_HOPS and record_length >= 2 and csr.n_entries):
            raise ValueError("a field needs an edge, 1 to 4 hop_weights and record_length >= 2")
        self.csr, self.labels = csr, np.array(labels)
        cdef const int32_t[::1] copied_labels = self.labels
        state.labels = <int32_t*>check_indices(copied_labels, n, cluster_count, "label")
        state.rows, state.weights = csr.rows, csr.values
        state.hops, state.record_length = len(hop_weights), record_length
        state.strengths = <double*>allocate(&self.arena, n, sizeof(double))
        state.volume_fractions = <double*>allocate_zeros(&self.arena, cluster_count, sizeof(double))
        self.valid_hops = <uint8_t*>allocate_zeros(&self.arena, n, sizeof(uint8_t))
        self.sums = allocate_accumulators(&self.arena, pool.size, cluster_count)
        self.worker_count, self.cluster_count = pool.size, cluster_count
        for hop in range(1, state.hops + 1):
            state.hop_weights[hop] = hop_weights[hop - 1]
        state.records[1] = <Entry*>allocate(&self.arena, n * record_length, sizeof(Entry))
        for hop in range(2, state.hops):  # Most of these records may never be written.
            state.records[hop] = <Entry*>reserve_memory(
                &self.arena, n * record_length, sizeof(Entry)
            )
        for hop in range(1, MAX_HOPS):
            self.buffers[hop] = <int32_t*>reserve_memory(&self.arena, n + 1, sizeof(int32_t))
        with nogil:
            state.total_volume = compute_strengths(&state.rows, state.weights, state.strengths)
            for v in range(n):
                state.volume_fractions[state.labels[v]] += get_volume_fraction(state, v)

    def __dealloc__(self):
        free_arena(&self.arena)

    def find_top_clusters(self, bint by_pull, ThreadPool pool not None):
        """Return each vertex's clusters of highest pull or potential, and those values.

        Both arrays have `record_length` columns. Unused columns have the value 0.
        """
        cdef Py_ssize_t n = self.state.rows.n
        cdef const int32_t[::1] vertices = np.arange(n, dtype=np.int32)
        cdef int depth
        dtype = [("cluster", np.int32), ("value", np.float32)]
        result = np.zeros((n, self.state.record_length), dtype)
        cdef Entry[:, ::1] records = result
        cdef OutputContext context = OutputContext(&self.state, &records[0, 0], by_pull)
        with nogil:
            for depth in range(1, self.state.hops + 1):
                self.prepare_depth(&vertices[0], n, depth, pool)
                pool.set_progress(<double>depth / (self.state.hops + 1))
            self.visit_vertices(write_output, &context, &vertices[0], n, self.state.hops - 1, pool)
        return result["cluster"], result["value"]

    cdef int visit_vertices(
        self, Visitor visitor, void* context, const int32_t* vertices, Py_ssize_t count,
        int input_hop, ThreadPool pool,
    ) except -1 nogil:
        """Call `visitor` on the `vertices` in parallel.

        It reads the neighbors' records for `input_hop`: 0 means their labels, and -1 nothing.
        """
        cdef const Rows* rows = &self.state.rows
        cdef Py_ssize_t mean_degree = 1 + rows.indptr[rows.n] // rows.n
        cdef Py_ssize_t chunk_size = 1 + TASK_ADDITIONS // (self.state.record_length * mean_degree)
        cdef VisitContext visit_context = VisitContext(
            &self.state, visitor, context, self.sums, vertices, count, chunk_size, input_hop
        )
        if pool.size > self.worker_count:
            raise ValueError("pool has more workers than the pool that created the field")
        self.entries_read += count + (count_entries(rows, vertices, count) if input_hop >= 0 else 0)
        return pool.run(visit_chunk, &visit_context, (count + chunk_size - 1) // chunk_size)

    cdef int prepare_depth(
        self, const int32_t* vertices, Py_ssize_t count, int depth, ThreadPool pool
    ) except -1 nogil:
        """Update the records that `add_potentials` reads at `depth` but not at `depth` - 1."""
        if depth < self.state.hops or depth == 1:
            return self.update_records(vertices, count, depth, pool)
        return self.update_neighbor_records(vertices, count, depth - 1, pool)

    cdef int update_records(
        self, const int32_t* vertices, Py_ssize_t count, int hop, ThreadPool pool
    ) except -1 nogil:
        """Recompute the stale records of the `vertices` for `hop`."""
        cdef int32_t* buffer = self.buffers[hop]
        cdef Py_ssize_t i, stale_count = 0
        for i in range(count):
            stale_count = append_if_stale(self.valid_hops, vertices[i], hop, buffer, stale_count)
        return self.compute_buffered(stale_count, hop, pool)

    cdef int update_neighbor_records(
        self, const int32_t* vertices, Py_ssize_t count, int hop, ThreadPool pool
    ) except -1 nogil:
        """Recompute the stale records of the neighbors of the `vertices` for `hop`."""
        cdef const Rows* rows = &self.state.rows
        cdef int32_t* buffer = self.buffers[hop]
        cdef Py_ssize_t i, stale_count = 0
        cdef int64_t entry
        cdef int32_t u
        if count_entries(rows, vertices, count) > DENSE_FRONTIER_FACTOR * rows.n:
            for u in range(rows.n):
                stale_count = append_if_stale(self.valid_hops, u, hop, buffer, stale_count)
        else:
            for i in range(count):
                prefetch(rows.indices + rows.indptr[vertices[min(i + 8, count - 1)]])
                for entry in range(rows.indptr[vertices[i]], rows.indptr[vertices[i] + 1]):
                    u = rows.indices[entry]
                    stale_count = append_if_stale(self.valid_hops, u, hop, buffer, stale_count)
        return self.compute_buffered(stale_count, hop, pool)

    cdef int compute_buffered(self, Py_ssize_t count, int hop, ThreadPool pool) except -1 nogil:
        """Compute the records for `hop` of the first `count` vertices in `buffers[hop]`."""
        cdef RecordContext context = RecordContext(&self.state, hop)
        if hop > 1 and count:
            self.update_neighbor_records(self.buffers[hop], count, hop - 1, pool)
        return self.visit_vertices(write_record, &context, self.buffers[hop], count, hop - 1, pool)
