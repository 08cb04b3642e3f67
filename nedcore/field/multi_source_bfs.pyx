"""Multi-source breadth-first search: a batch follows 512 sources at once, a bit for each.

    reached(v) after a step = reached(v) OR reached(u), for every neighbor u

This is MS-BFS (Then et al., 2014). A step pushes from the frontier while that is small, and
otherwise lets each unfinished vertex pull from its neighbors (Beamer, Asanovic and Patterson,
2012). The cost of either is proportional to the entries that it reads.
"""

from libc.stdint cimport uintptr_t
from libc.string cimport memset

from nedcore.runtime.arena cimport free_arena, allocate
from nedcore.runtime.common cimport vectorized
from nedcore.runtime.resumable cimport SLICE, count_slots, run_resumable

cdef enum:
    CACHE_LINE = 64
    GATHER_CHUNK_SIZE = 64  # neighbors read between two checks for a finished vertex
    PUSH_COST_FACTOR = 3  # the cost of pushing an entry, relative to pulling it
    ARRIVAL_WORK = 16  # the cost of an arrival, in entries

cdef enum:  # phases
    PUSHING, PULLING, REPORTING, CLEARING, FINISHED

cdef enum:  # flags; a vertex that all sources have reached stays QUEUED, so no step queues it
    QUEUED = 1
    VISITED = 2


cdef inline void merge_bits(Bits* bits, const Bits* other) noexcept nogil:
    cdef int w
    for w in range(WORDS):
        bits.word[w] |= other.word[w]


cdef inline bint are_different(const Bits* bits, const Bits* other) noexcept nogil:
    cdef uint64_t difference = 0
    cdef int w
    for w in range(WORDS):
        difference |= bits.word[w] ^ other.word[w]
    return difference != 0


cdef inline int64_t run_push_step(const Rows* rows, Batch* batch) noexcept nogil:
    cdef Py_ssize_t u, v, first = batch.source_set.first
    cdef Py_ssize_t i = batch.cursor, length = batch.queue_length
    cdef const int64_t* indptr = rows.indptr + first
    cdef const int32_t* indices = rows.indices
    cdef Bits* next_reached = batch.next_reached
    cdef uint8_t* flags = batch.flags
    cdef int32_t* queued = batch.queued
    cdef int64_t entry, work = 1
    cdef Bits bits
    while i < batch.frontier_length and work < SLICE:
        u = batch.frontier[i]
        bits = batch.reached[u]
        for entry in range(indptr[u], indptr[u + 1]):
            v = indices[entry] - first
            merge_bits(&next_reached[v], &bits)
            queued[length] = v
            length += not flags[v] & QUEUED
            flags[v] |= QUEUED
        work += 1 + indptr[u + 1] - indptr[u]
        i += 1
    batch.cursor, batch.queue_length = i, length
    if i == batch.frontier_length:
        start_reporting(batch)
    return work


cdef inline void gather_bits(
    Bits* output, const Bits* reached, Py_ssize_t first, const int32_t* row, int64_t length
) noexcept nogil:
    """Merge the bits of a row in groups of four, padded by repetition, so that it vectorizes."""
    cdef const Bits* operands[4]
    cdef int64_t group, j
    cdef int w
    cdef Bits bits
    for group in range((length + 3) >> 2):
        for j in range(4):
            operands[j] = &reached[row[min(4 * group + j, length - 1)] - first]
        for w in range(WORDS):
            bits.word[w] = (
                operands[0].word[w] | operands[1].word[w]
                | operands[2].word[w] | operands[3].word[w]
            )
        merge_bits(output, &bits)


cdef inline int64_t run_pull_step(const Rows* rows, Batch* batch) noexcept nogil:
    cdef Py_ssize_t first = batch.source_set.first, span = batch.source_set.last - first
    cdef Py_ssize_t v = batch.cursor
    cdef const int64_t* indptr = rows.indptr + first
    cdef int64_t entry, length, work = 1
    cdef Bits* bits
    while v < span and work < SLICE:
        if not batch.flags[v] & QUEUED:
            entry, bits = indptr[v], &batch.next_reached[v]
            while True:
                length = min(GATHER_CHUNK_SIZE, indptr[v + 1] - entry)
                gather_bits(bits, batch.reached, first, rows.indices + entry, length)
                entry += length
                if entry == indptr[v + 1] or not are_different(bits, &batch.all_sources):
                    break
            batch.queued[batch.queue_length] = v
            batch.queue_length += 1
            work += entry - indptr[v]
        work += 1
        v += 1
    batch.cursor = v
    if v == span:
        start_reporting(batch)
    return work


cdef inline void start_reporting(Batch* batch) noexcept nogil:
    batch.phase = REPORTING
    batch.cursor = batch.frontier_length = batch.frontier_entries = 0
    batch.arrivals.distance += 1


cdef inline void add_to_frontier(const Rows* rows, Batch* batch, int32_t v) noexcept nogil:
    cdef const int64_t* row = rows.indptr + batch.source_set.first + v
    cdef int64_t entries = row[1] - row[0]
    cdef bint is_complete = not are_different(&batch.next_reached[v], &batch.all_sources)
    batch.reached[v] = batch.next_reached[v]
    batch.frontier[batch.frontier_length] = batch.visited[batch.visited_count] = v
    batch.frontier_length += 1
    batch.visited_count += not batch.flags[v] & VISITED
    batch.frontier_entries += entries
    batch.unfinished_entries -= entries * is_complete
    batch.flags[v] = VISITED + QUEUED * is_complete


cdef inline int64_t report_arrivals(
    const Traversal* traversal, Batch* batch, Py_ssize_t slot
) noexcept nogil:
    """Pass the next chunk of arrivals to the handler, and add them to the frontier."""
    cdef Py_ssize_t i, count = 0, stop = min(batch.cursor + ARRIVAL_CHUNK_SIZE, batch.queue_length)
    cdef Arrivals* arrivals = &batch.arrivals
    cdef int32_t v
    cdef int w
    cdef Bits new_bits
    for i in range(batch.cursor, stop):
        v = batch.queued[i]
        if are_different(&batch.next_reached[v], &batch.reached[v]):
            for w in range(WORDS):
                new_bits.word[w] = batch.next_reached[v].word[w] ^ batch.reached[v].word[w]
            arrivals.bits[count], arrivals.vertices[count] = new_bits, batch.source_set.first + v
            count += 1
            add_to_frontier(&traversal.rows, batch, v)
        else:
            batch.flags[v] &= ~QUEUED
    arrivals.count, batch.cursor = count, stop
    traversal.on_arrivals(traversal.context, slot, arrivals)
    if stop == batch.queue_length:
        select_next_phase(traversal, batch)
    return ARRIVAL_WORK * count + 1


cdef inline void select_next_phase(const Traversal* traversal, Batch* batch) noexcept nogil:
    cdef Py_ssize_t span = batch.source_set.last - batch.source_set.first
    batch.cursor = batch.queue_length = 0
    if batch.frontier_length == 0 or batch.arrivals.distance == traversal.hops:
        batch.phase = CLEARING
    elif PUSH_COST_FACTOR * batch.frontier_entries > batch.unfinished_entries + span:
        batch.phase = PULLING
    else:
        batch.phase = PUSHING


cdef inline int64_t clear_batch(Batch* batch) noexcept nogil:
    cdef Py_ssize_t i, stop = min(batch.cursor + SLICE, batch.visited_count)
    cdef int32_t v
    for i in range(batch.cursor, stop):
        v = batch.visited[i]
        memset(&batch.reached[v], 0, sizeof(Bits))
        memset(&batch.next_reached[v], 0, sizeof(Bits))
        batch.flags[v] = 0
    batch.cursor = stop
    if stop == batch.visited_count:
        batch.phase = FINISHED
    return SLICE


cdef vectorized advance_batch(const Traversal* traversal, Py_ssize_t slot) noexcept nogil:
    cdef Batch* batch = &traversal.batches[slot]
    cdef int64_t work = 0
    while work < SLICE:
        if batch.phase == PUSHING:
            work += run_push_step(&traversal.rows, batch)
        elif batch.phase == PULLING:
            work += run_pull_step(&traversal.rows, batch)
        elif batch.phase == REPORTING:
            work += report_arrivals(traversal, batch, slot)
        else:
            work += clear_batch(batch)


cdef bint resume_batch(void* traversal, Py_ssize_t slot) noexcept nogil:
    advance_batch(<Traversal*>traversal, slot)
    return (<Traversal*>traversal).batches[slot].phase == FINISHED


cdef void begin_batch(void* data, Py_ssize_t slot, Py_ssize_t index) noexcept nogil:
    cdef const Traversal* traversal = <Traversal*>data
    cdef Batch* batch = &traversal.batches[slot]
    cdef SourceSet* source_set = &batch.source_set
    cdef Py_ssize_t bit
    cdef int32_t v
    traversal.load_sources(traversal.context, slot, index, source_set)
    batch.frontier_length = batch.visited_count = batch.frontier_entries = 0
    batch.arrivals.distance = 0
    batch.unfinished_entries = (
        traversal.rows.indptr[source_set.last] - traversal.rows.indptr[source_set.first]
    )
    memset(&batch.all_sources, 0, sizeof(Bits))
    for bit in range(source_set.count):
        batch.all_sources.word[bit >> 6] |= 1ULL << (bit & 63)
    for bit in range(source_set.count):
        v = source_set.sources[bit] - source_set.first
        batch.next_reached[v].word[bit >> 6] = 1ULL << (bit & 63)
        add_to_frontier(&traversal.rows, batch, v)
    select_next_phase(traversal, batch)


cdef void* allocate_aligned_zeros(Arena* arena, size_t size) except NULL:
    """Return zeroed memory aligned to a cache line, so that one `Bits` occupies one line."""
    cdef uintptr_t address = <uintptr_t>allocate(arena, size + CACHE_LINE, 1)
    return memset(<void*>(address + -address % CACHE_LINE), 0, size)


cdef class MultiSourceBfs:
    """Memory for as many concurrent batches as the pool can run. It is invalid after an error."""

    def __dealloc__(self):
        free_arena(&self.arena)

    cdef int allocate_batches(
        self, Rows rows, Py_ssize_t span, Py_ssize_t sources, ThreadPool pool
    ) except -1:
        """Allocate batches that cover at most `span` vertices each."""
        cdef Py_ssize_t slot, slot_count, capacity = span + CACHE_LINE
        cdef Batch* batch
        slot_count = count_slots(pool, count_batches(sources), 2 * sizeof(Bits) * span)
        cdef Arena* arena = &self.arena
        self.traversal.rows, self.slot_count = rows, slot_count
        self.traversal.batches = <Batch*>allocate_aligned_zeros(arena, slot_count * sizeof(Batch))
        cdef Bits* bits = <Bits*>allocate_aligned_zeros(arena, 2 * slot_count * span * sizeof(Bits))
        buffers = <int32_t*>allocate(arena, 3 * slot_count * capacity, sizeof(int32_t))
        cdef uint8_t* flags = <uint8_t*>allocate_aligned_zeros(arena, slot_count * capacity)
        for slot in range(slot_count):
            batch = &self.traversal.batches[slot]
            batch.reached = bits + 2 * slot * span
            batch.frontier = buffers + 3 * slot * capacity
            batch.next_reached, batch.flags = batch.reached + span, flags + slot * capacity
            batch.queued, batch.visited = batch.frontier + capacity, batch.frontier + 2 * capacity
        return 0

    cdef int run(
        self, SourceLoader load_sources, ArrivalHandler on_arrivals, void* context,
        Py_ssize_t sources, int64_t hops, ThreadPool pool,
    ) except -1 nogil:
        """Search from `sources` sources in batches, for at most `hops` steps each."""
        self.traversal.load_sources, self.traversal.on_arrivals = load_sources, on_arrivals
        self.traversal.context, self.traversal.hops = context, hops
        cdef Py_ssize_t count = count_batches(sources)
        return run_resumable(
            pool, begin_batch, resume_batch, &self.traversal, count, self.slot_count
        )
