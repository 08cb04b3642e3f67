# The weight from a node to each neighboring cluster: a sparse accumulator (Gilbert, Moler and
# Schreiber, 1992).
#
# A kernel writes its neighbors' clusters and weights to the `input_` arrays. It then calls
# `begin_sums` and `add_inputs`, and reads each sum with `get_cluster` and `pop_weight`. A small
# number of clusters indexes the table directly; more are hashed into a prefix that fits the cache.

from libc.stdint cimport int32_t, uint32_t

from nedcore.runtime.arena cimport Arena, allocate, allocate_zeros, reserve_memory

cdef enum:
    MAX_DIRECT = 1 << 16  # the number of sums that fit the cache
    BATCH_SIZE = 1024  # the capacity of the inputs beyond the longest row


cdef struct Accumulator:
    double* weights  # by slot; all zero between uses
    double* counts
    int32_t* keys  # by slot, 1 + its cluster; all zero between uses
    int32_t* slots  # the slots in use
    int32_t* input_clusters
    float* input_weights
    float* input_counts
    Py_ssize_t slot_count
    int shift  # 0 when slots are clusters
    char padding[60]  # prevents false sharing between workers


cdef inline Accumulator* allocate_accumulators(
    Arena* arena, Py_ssize_t n, int workers
) except NULL nogil:
    """Allocate an accumulator per worker for up to n nodes. Most pages are never touched."""
    cdef Py_ssize_t worker, capacity = (n + 48) & ~15, row = 2 * capacity + BATCH_SIZE
    cdef Accumulator* result = <Accumulator*>allocate(arena, workers, sizeof(Accumulator))
    cdef double* sums = <double*>allocate_zeros(arena, 2 * capacity * workers, 8)
    cdef int32_t* keys = <int32_t*>allocate_zeros(arena, capacity * workers, 4)
    cdef int32_t* lists = <int32_t*>reserve_memory(arena, 2 * row * workers, 4)
    cdef float* weights = <float*>reserve_memory(arena, 2 * row * workers, 4)
    for worker in range(workers):
        result[worker].weights = sums + 2 * worker * capacity
        result[worker].counts = sums + (2 * worker + 1) * capacity
        result[worker].keys = keys + worker * capacity
        result[worker].slots = lists + 2 * worker * row
        result[worker].input_clusters = lists + (2 * worker + 1) * row
        result[worker].input_weights = weights + 2 * worker * row
        result[worker].input_counts = weights + (2 * worker + 1) * row
    return result


cdef inline void begin_sums(
    Accumulator* self, Py_ssize_t max_entries, Py_ssize_t cluster_count
) noexcept nogil:
    """Prepare for at most `max_entries` inputs whose clusters are below `cluster_count`."""
    cdef int bits = 11
    self.slot_count = self.shift = 0
    if cluster_count > MAX_DIRECT:
        while 1LL << bits < 8 * max_entries:
            bits += 1
        if 4LL << bits < cluster_count:
            self.shift = 32 - bits


cdef inline void add_to_slots(
    Accumulator* self, Py_ssize_t length, bint weighted, bint counted, bint hashed
) noexcept nogil:
    cdef double* sums = self.weights
    cdef int32_t* keys = self.keys
    cdef int32_t* slots = self.slots
    cdef const int32_t* clusters = self.input_clusters
    cdef const float* weights = self.input_weights
    cdef Py_ssize_t i, slot_count = self.slot_count
    cdef int shift = self.shift
    cdef uint32_t slot, mask = 0xFFFFFFFFU >> shift
    cdef int32_t key
    for i in range(length):
        slot = clusters[i]
        key = clusters[i] + 1
        if hashed:
            slot = (slot * 0x9E3779B1U) >> shift
            while min(keys[slot], keys[slot] ^ key):
                slot = (slot + 1) & mask
        slots[slot_count] = slot
        slot_count += keys[slot] == 0
        keys[slot] = key
        sums[slot] += weights[i] if weighted else 1.0
        if counted:
            self.counts[slot] += self.input_counts[i]
    self.slot_count = slot_count


cdef inline void add_inputs(
    Accumulator* self, Py_ssize_t length, bint weighted, bint counted
) noexcept nogil:
    """Add the first `length` inputs, including their edge counts if `counted`."""
    if self.shift:
        add_to_slots(self, length, weighted, counted, True)
    else:
        add_to_slots(self, length, weighted, counted, False)


cdef inline int32_t get_cluster(const Accumulator* self, Py_ssize_t i) noexcept nogil:
    return self.keys[self.slots[i]] - 1


cdef inline double pop_weight(Accumulator* self, Py_ssize_t i) noexcept nogil:
    cdef double total = self.weights[self.slots[i]]
    self.weights[self.slots[i]] = 0
    self.keys[self.slots[i]] = 0
    return total


cdef inline double pop_count(Accumulator* self, Py_ssize_t i) noexcept nogil:
    cdef double total = self.counts[self.slots[i]]
    self.counts[self.slots[i]] = 0
    return total
