from libc.stdint cimport int32_t, int64_t, uint8_t

from nedcore.field.accumulator cimport Accumulator
from nedcore.graph.csr cimport Csr
from nedcore.runtime.arena cimport Arena
from nedcore.runtime.common cimport Rows
from nedcore.runtime.pool cimport ThreadPool

cdef enum:
    MAX_HOPS = 4
    NO_CLUSTER = -1


# One entry of a vertex's record. NO_CLUSTER terminates a record that is not full.
cdef struct Entry:
    int32_t cluster
    float value


cdef struct FieldState:
    Rows rows
    const double* weights  # NULL when every weight is 1
    int32_t* labels
    double* strengths  # by vertex
    double* volume_fractions  # by cluster
    double total_volume
    int hops
    double hop_weights[MAX_HOPS + 1]  # by hop, from 1
    Py_ssize_t record_length
    Entry* records[MAX_HOPS]  # by hop, from 1


# A callback for one vertex. `sums` is empty on entry and must be empty on return.
ctypedef void (*Visitor)(void* context, int32_t v, Accumulator* sums) noexcept nogil


cdef class WalkField:
    cdef FieldState state
    cdef Arena arena
    cdef Csr csr
    cdef readonly object labels
    cdef Accumulator* sums  # by worker
    cdef int worker_count
    cdef Py_ssize_t cluster_count
    cdef int64_t entries_read
    cdef uint8_t* valid_hops  # by vertex; bit h is set if its record for h hops is up to date
    cdef int32_t* buffers[MAX_HOPS]  # by hop, scratch space for n vertices

    cdef int visit_vertices(
        self, Visitor visitor, void* context, const int32_t* vertices, Py_ssize_t count,
        int input_hop, ThreadPool pool,
    ) except -1 nogil
    cdef int update_records(
        self, const int32_t* vertices, Py_ssize_t count, int hop, ThreadPool pool
    ) except -1 nogil
    cdef int update_neighbor_records(
        self, const int32_t* vertices, Py_ssize_t count, int hop, ThreadPool pool
    ) except -1 nogil
    cdef int prepare_depth(
        self, const int32_t* vertices, Py_ssize_t count, int depth, ThreadPool pool
    ) except -1 nogil
    cdef int compute_buffered(self, Py_ssize_t count, int hop, ThreadPool pool) except -1 nogil


cdef double add_potentials(
    const FieldState* state, int32_t v, int depth, Accumulator* sums
) noexcept nogil


cdef inline double get_volume_fraction(const FieldState* state, int32_t v) noexcept nogil:
    """Return the strength of `v` divided by the total volume."""
    return state.strengths[v] / state.total_volume


cdef inline double compute_pull(
    const FieldState* state, int32_t v, int32_t cluster, const Accumulator* sums, double background
) noexcept nogil:
    """Return the pull of `cluster` on `v`, from the output of `add_potentials`."""
    cdef double pull = sums.values[cluster] - (1 - background) * state.volume_fractions[cluster]
    return pull + get_volume_fraction(state, v) if cluster == state.labels[v] else pull
