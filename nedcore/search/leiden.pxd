from libc.stdint cimport int32_t

from nedcore.runtime.pool cimport ThreadPool
from nedcore.search.level cimport Level
from nedcore.search.state cimport Objective, Plan, State


cdef Py_ssize_t run_leiden(
    const Objective* objective, const Level* level, int32_t* labels, Plan plan, State* state,
    ThreadPool pool,
) except -1 nogil

cdef Py_ssize_t split_components(
    const Level* level, int32_t* labels, ThreadPool pool
) except -1 nogil
