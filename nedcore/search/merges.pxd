from libc.stdint cimport int32_t

from nedcore.runtime.pool cimport ThreadPool
from nedcore.search.level cimport Level
from nedcore.search.objective cimport Totals
from nedcore.search.objectives.traits cimport Parameters
from nedcore.search.state cimport State


cdef Py_ssize_t merge_nodes(
    Totals* tag, Parameters parameters, const Level* level, int32_t* groups, Py_ssize_t max_merges,
    bint join_components, State* state, ThreadPool pool,
) except -1 nogil
