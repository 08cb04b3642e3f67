from libc.stdint cimport int32_t

from nedcore.graph.csr cimport Csr
from nedcore.runtime.arena cimport Arena
from nedcore.runtime.common cimport Rows
from nedcore.runtime.pool cimport ThreadPool


cdef class TwoCore:
    cdef Rows rows  # of the 2-core, renumbered and without loops
    cdef int32_t* order  # the vertex at each new index; pruned vertices last, parents first
    cdef int32_t* new_index  # the inverse of `order`
    cdef int32_t* parent  # per pruned vertex
    cdef int32_t* subtree_size  # per vertex, itself and its pruned descendants
    cdef int32_t* starts  # the first new index of each component, followed by rows.n
    cdef Py_ssize_t component_count
    cdef double ball_depth  # the mean, over vertices, of the BFS depth of their ball
    cdef Arena arena

    cdef int build(self, Csr csr, Py_ssize_t ball_size, ThreadPool pool) except -1
