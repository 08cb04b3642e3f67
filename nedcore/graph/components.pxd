from libc.stdint cimport int32_t, int64_t

from nedcore.runtime.common cimport Rows
from nedcore.runtime.pool cimport ThreadPool


# A symmetric graph in which row u is indices[first[u]:last[u]].
cdef struct Adjacency:
    Py_ssize_t n
    int64_t n_entries
    const int64_t* first
    const int64_t* last
    const int32_t* indices
    const float* signs  # if not NULL, only entries with a positive sign connect vertices


cdef Py_ssize_t label_adjacency_components(
    const Adjacency* rows, const int32_t* labels, int32_t* components, ThreadPool pool
) except -1 nogil


cdef inline Py_ssize_t label_components(
    const Rows* rows, const int32_t* labels, int32_t* components, ThreadPool pool
) except -1 nogil:
    cdef Adjacency adjacency = Adjacency(
        rows.n, rows.indptr[rows.n], rows.indptr, rows.indptr + 1, rows.indices, NULL
    )
    return label_adjacency_components(&adjacency, labels, components, pool)
