from libc.stdint cimport int32_t

from nedcore.runtime.arena cimport Arena
from nedcore.runtime.pool cimport ThreadPool
from nedcore.search.level cimport Level
from nedcore.search.state cimport State


cdef int aggregate(
    const Level* fine, const int32_t* groups, Py_ssize_t count, Level* coarse,
    Arena* output_arena, State* state, ThreadPool pool,
) except -1 nogil
