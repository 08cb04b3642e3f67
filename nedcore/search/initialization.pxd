from libc.stdint cimport int32_t, uint8_t

from nedcore.runtime.pool cimport ThreadPool
from nedcore.search.level cimport Level
from nedcore.search.state cimport Leiden, MoveOptions, Objective, Plan, State


cdef bint initialize_partition(
    Leiden run_leiden, const Objective* objective, const Level* level, int32_t* labels, Plan plan,
    State* state, ThreadPool pool,
) except -1 nogil

cdef int move_at_high_resolution(
    const Objective* objective, const Level* level, int32_t* labels, uint8_t* moved,
    MoveOptions options, State* state, ThreadPool pool,
) except -1 nogil
