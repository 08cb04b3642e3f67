from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from nedcore.runtime.arena cimport Arena
from nedcore.runtime.common cimport Rows
from nedcore.runtime.pool cimport ThreadPool

cdef enum:
    WORDS = 8
    BATCH_SIZE = 64 * WORDS  # sources per batch
    ARRIVAL_CHUNK_SIZE = 64  # arrivals per call of the handler


cdef struct Bits:
    uint64_t word[WORDS]


# The distinct `sources` of a batch. range(first, last) consists of whole components that hold them.
cdef struct SourceSet:
    Py_ssize_t first, last, count
    int32_t sources[BATCH_SIZE]


# Bit b of bits[i] is set if vertices[i] is `distance` hops from source b, where distance > 0.
cdef struct Arrivals:
    Bits bits[ARRIVAL_CHUNK_SIZE]
    int32_t vertices[ARRIVAL_CHUNK_SIZE]
    Py_ssize_t count
    int64_t distance


ctypedef void (*SourceLoader)(
    void* context, Py_ssize_t slot, Py_ssize_t batch, SourceSet* source_set
) noexcept nogil
ctypedef void (*ArrivalHandler)(
    void* context, Py_ssize_t slot, const Arrivals* arrivals
) noexcept nogil


# The search of one batch of sources. Its vertices are numbered from source_set.first.
cdef struct Batch:
    Arrivals arrivals
    SourceSet source_set
    Bits all_sources
    Bits* reached  # the sources that have reached each vertex
    Bits* next_reached  # `reached` after the current step
    uint8_t* flags
    int32_t* frontier  # the vertices that the last step changed
    int32_t* queued  # the vertices that the current step may have changed
    int32_t* visited
    Py_ssize_t frontier_length, queue_length, visited_count, cursor
    int64_t frontier_entries, unfinished_entries
    int phase


cdef struct Traversal:
    Rows rows
    int64_t hops
    SourceLoader load_sources
    ArrivalHandler on_arrivals
    void* context
    Batch* batches


cdef class MultiSourceBfs:
    cdef Traversal traversal
    cdef Py_ssize_t slot_count
    cdef Arena arena

    cdef int allocate_batches(
        self, Rows rows, Py_ssize_t span, Py_ssize_t sources, ThreadPool pool
    ) except -1
    cdef int run(
        self, SourceLoader load_sources, ArrivalHandler on_arrivals, void* context,
        Py_ssize_t sources, int64_t hops, ThreadPool pool,
    ) except -1 nogil


cdef inline Py_ssize_t count_batches(Py_ssize_t sources) noexcept nogil:
    return (sources + BATCH_SIZE - 1) // BATCH_SIZE
