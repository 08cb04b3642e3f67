# The levels of one V-cycle, as a linked stack whose top is the coarsest.
#
# A level that is large or has barely shrunk is *transient*: the next level replaces it, and is
# aggregated from the level below. That bounds the memory and the depth of the stack.

from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.stdlib cimport calloc, free

from nedcore.runtime.arena cimport Arena, allocate, allocate_zeros, free_arena
from nedcore.runtime.pool cimport ThreadPool
from nedcore.search.aggregation cimport aggregate
from nedcore.search.level cimport Level, estimate_pass_work, get_degree
from nedcore.search.ordering cimport compact_labels
from nedcore.search.state cimport State


cdef struct Stage:
    Stage* finer  # NULL for the finest level
    Level level
    int32_t* labels
    int32_t* groups  # each node's index in the next coarser level
    uint8_t* moved  # whether each node has changed its cluster
    float* margins  # see MoveOptions
    Py_ssize_t packed_count  # the number of groups if isolated nodes share one, and otherwise 0
    int64_t max_entries  # of a coarser level that is not transient
    bint is_transient
    Arena arena


cdef inline Stage* push_stage(Stage** top, Py_ssize_t n) except NULL nogil:
    """Push and return a stage for n nodes. The caller sets its level and labels."""
    cdef Stage* stage = <Stage*>calloc(1, sizeof(Stage))
    if stage == NULL:
        with gil:
            raise MemoryError("no memory for another level")
    stage.finer = top[0]
    top[0] = stage
    stage.groups = <int32_t*>allocate(&stage.arena, n, 4)
    stage.moved = <uint8_t*>allocate_zeros(&stage.arena, n, 1)
    return stage


cdef inline void pop_stage(Stage** top) noexcept nogil:
    cdef Stage* stage = top[0]
    top[0] = stage.finer
    free_arena(&stage.arena)
    free(stage)


cdef inline Py_ssize_t pack_isolated_nodes(Stage* stage, Py_ssize_t count) except -1 nogil:
    """Put the isolated nodes in one group if they are over an eighth of the `count` groups.

    Otherwise every level would repeat all small components. Return the new number of groups.
    """
    cdef Py_ssize_t u, isolated_count = 0, n = stage.level.n
    cdef Arena arena
    for u in range(n):
        isolated_count += get_degree(&stage.level, u) == 0
    if isolated_count < 2 or 8 * isolated_count < count:
        return count
    for u in range(n):
        if get_degree(&stage.level, u) == 0:
            stage.groups[u] = stage.labels[u] = n - 1  # which is unused, as `count` is below n
    arena.count = 0
    cdef int32_t* buffer = <int32_t*>allocate(&arena, n, 4)
    compact_labels(stage.labels, n, buffer)
    stage.packed_count = compact_labels(stage.groups, n, buffer)
    free_arena(&arena)
    return stage.packed_count


cdef inline void project_labels(const Stage* coarse) noexcept nogil:
    cdef Stage* fine = coarse.finer
    cdef Py_ssize_t u
    for u in range(fine.level.n):
        fine.labels[u] = coarse.labels[fine.groups[u]]
        fine.moved[u] |= coarse.moved[fine.groups[u]]


cdef inline int aggregate_stage(
    Stage** top, Py_ssize_t count, State* state, ThreadPool pool
) except -1 nogil:
    """Push the level whose nodes are the top stage's `count` groups, with the same clusters."""
    cdef Stage* fine = top[0].finer if top[0].is_transient else top[0]
    cdef Py_ssize_t u
    if top[0].is_transient:
        project_labels(top[0])
        for u in range(fine.level.n):
            fine.groups[u] = top[0].groups[fine.groups[u]]
        pop_stage(top)
    elif not state.limits.keep_count:
        count = pack_isolated_nodes(fine, count)
    cdef Stage* coarse = push_stage(top, count)
    coarse.labels = <int32_t*>allocate(&coarse.arena, count, 4)
    for u in range(fine.level.n):
        coarse.labels[fine.groups[u]] = fine.labels[u]
    aggregate(&fine.level, fine.groups, count, &coarse.level, &coarse.arena, state, pool)
    coarse.max_entries = fine.max_entries
    coarse.is_transient = (
        coarse.level.n_entries > coarse.max_entries
        or estimate_pass_work(&coarse.level) > 0.9 * estimate_pass_work(&fine.level)
    )
    return 0


cdef inline void uncoarsen_stage(Stage** top) noexcept nogil:
    """Project the top stage's labels and pop it. Packed isolated nodes become singletons."""
    project_labels(top[0])
    pop_stage(top)
    cdef Stage* stage = top[0]
    cdef int32_t u, rank = 0
    for u in range(stage.level.n if stage.packed_count else 0):
        if get_degree(&stage.level, u) == 0:
            stage.labels[u] = stage.packed_count + rank - 1 if rank else stage.labels[u]
            rank += 1
