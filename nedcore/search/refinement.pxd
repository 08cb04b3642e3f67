from libc.stdint cimport int32_t

from nedcore.runtime.pool cimport ThreadPool
from nedcore.search.level cimport Level
from nedcore.search.objective cimport Totals
from nedcore.search.objectives.traits cimport Parameters
from nedcore.search.state cimport State


cdef Py_ssize_t refine_clusters(
    Totals* tag, Parameters parameters, const Level* level, const int32_t* labels,
    Py_ssize_t cluster_count, int32_t* subclusters, State* state, ThreadPool pool,
) except -1 nogil
