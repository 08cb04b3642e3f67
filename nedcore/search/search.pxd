from libc.stdint cimport int32_t

from nedcore.runtime.arena cimport Arena
from nedcore.runtime.pool cimport ThreadPool
from nedcore.search.level cimport Level, Network
from nedcore.search.state cimport Objective, Plan, SearchParameters, State


cdef class Search:
    cdef Network network
    cdef const Level* level
    cdef ThreadPool pool
    cdef Arena arena
    cdef const double[:, ::1] objective_values, surrogate_values
    cdef Objective objective, surrogate
    cdef SearchParameters parameters
    cdef State state

    cdef int32_t* check_labels(self, const int32_t[::1] labels) except NULL
    cdef Py_ssize_t run_plan(self, int32_t[::1] labels, Plan plan) except -1


cdef Plan plan_run(n_iterations) except *
