from libc.stdint cimport int32_t, uint8_t

from nedcore.runtime.pool cimport ThreadPool
from nedcore.search.level cimport Level
from nedcore.search.objective cimport Totals
from nedcore.search.objectives.traits cimport Parameters
from nedcore.search.state cimport MoveOptions, State


cdef int move_nodes(
    Totals* tag, Parameters parameters, const Level* level, int32_t* labels, uint8_t* moved,
    MoveOptions options, State* state, ThreadPool pool,
) except -1 nogil
