"""Search each block, a range of vertices with no edge to the others, as a separate graph.

Small blocks run in parallel, each on one worker. The workers share a large block. The result is the
same either way.
"""

from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t

from nedcore.runtime.arena cimport Arena, allocate, free_arena
from nedcore.runtime.checks cimport check_indices
from nedcore.runtime.pool cimport ThreadPool
from nedcore.runtime.random cimport mix_bits
from nedcore.search.leiden cimport run_leiden
from nedcore.search.level cimport Level, get_degree, get_inner_weight, get_size
from nedcore.search.ordering cimport fill_singletons
from nedcore.search.parallel_tasks cimport run_tasks
from nedcore.search.search cimport Search, plan_run
from nedcore.search.state cimport Objective, Plan, State

import numpy as np

cdef enum:
    TASK_WORK = 1 << 15  # the work of one batch of small blocks
    LARGE_BLOCK_WORK = 1 << 19  # One worker would delay KeyboardInterrupt too long on such a block.


cdef struct Schedule:
    SearchTask search
    void* context
    const int64_t* work  # by block
    int32_t* task_starts  # task t has the small blocks in task_starts[t]:task_starts[t + 1]


cdef int run_small_blocks(
    void* argument, Py_ssize_t task, int worker, ThreadPool pool
) except -1 nogil:
    cdef const Schedule* schedule = <Schedule*>argument
    cdef Py_ssize_t block
    for block in range(schedule.task_starts[task], schedule.task_starts[task + 1]):
        if schedule.work[block] < LARGE_BLOCK_WORK:
            schedule.search(schedule.context, block, worker, pool)
    return 0


cdef int run_blocks(
    SearchTask search, void* context, const int64_t* work, Py_ssize_t count, ThreadPool pool
) except -1 nogil:
    """Call `search` for each of `count` blocks. `work` estimates the cost of a pass over each."""
    cdef Schedule schedule = Schedule(search, context, work, NULL)
    cdef Py_ssize_t block, task_count = 0
    cdef int64_t task_work = 0
    cdef Arena arena
    arena.count = 0
    try:
        schedule.task_starts = <int32_t*>allocate(&arena, count + 1, 4)
        schedule.task_starts[0] = 0
        for block in range(count):
            if work[block] >= LARGE_BLOCK_WORK:
                search(context, block, 0, pool)
            else:
                task_work += work[block]
            if task_work >= TASK_WORK or block == count - 1:
                task_count, task_work = task_count + 1, 0
                schedule.task_starts[task_count] = block + 1
        return run_tasks(run_small_blocks, &schedule, task_count, pool)
    finally:
        free_arena(&arena)


cdef struct BlockContext:
    const Level* level
    const Objective* objective
    const State* state
    Py_ssize_t objective_stride, surrogate_stride  # between the parameters of two blocks
    const int32_t* starts
    int32_t* labels
    int32_t max_size
    Plan plan


cdef inline int64_t estimate_work(const BlockContext* context, Py_ssize_t block) noexcept nogil:
    cdef int32_t start = context.starts[block], end = context.starts[block + 1]
    return context.level.last[end - 1] - context.level.first[start] + 4 * (end - start)


cdef inline Objective shift_parameters(const Objective* base, Py_ssize_t offset) noexcept nogil:
    cdef Objective objective = base[0]
    objective.parameters.values += offset
    objective.parameters.resolution = objective.parameters.values[0]
    return objective


cdef int extract_block(
    const Level* level, int32_t start, int32_t n, Level* block, Arena* arena
) except -1 nogil:
    """Fill `block` with the n nodes from `start`, numbered from 0."""
    cdef int64_t entry, offset = level.first[start], capacity = level.last[start + n - 1] - offset
    cdef int64_t* first = <int64_t*>allocate(arena, 2 * n, 8)
    cdef int32_t* indices = <int32_t*>allocate(arena, capacity, 4)
    cdef int32_t u
    cdef double volume = 0
    block[0] = level[0]
    block.n, block.first, block.last, block.indices = n, first, first + n, indices
    block.n_entries, block.n_connected = 0, 0
    for u in range(n):
        first[u], first[n + u] = level.first[start + u] - offset, level.last[start + u] - offset
        block.n_entries += get_degree(block, u)
        block.n_connected += get_size(level, start + u) * (get_degree(block, u) > 0)
        volume += fabs(get_inner_weight(level, start + u))
        for entry in range(first[u], first[n + u]):
            indices[entry] = level.indices[offset + entry] - start
            if not 0 <= indices[entry] < n:
                raise ValueError("an edge joins two blocks")
            if level.weights != NULL:
                volume += fabs(level.weights[offset + entry])
    block.volume = volume + (block.n_entries if level.weights == NULL else 0)
    if level.weights != NULL:
        block.weights += offset
    if level.sizes != NULL:
        block.sizes += start
    if level.inner_weights != NULL:
        block.inner_weights += start
    if level.columns != NULL:
        block.columns += start * level.n_columns
    if level.vectors != NULL:
        block.vectors += start
    return 0


cdef int search_block(
    void* argument, Py_ssize_t block, int worker, ThreadPool pool
) except -1 nogil:
    cdef const BlockContext* context = <BlockContext*>argument
    cdef int32_t u, start = context.starts[block], n = context.starts[block + 1] - start
    cdef int32_t* labels = context.labels + start
    cdef State state = context.state[0]
    cdef Objective objective = shift_parameters(context.objective, block * context.objective_stride)
    cdef Objective surrogate = shift_parameters(state.surrogate, block * context.surrogate_stride)
    cdef Level level
    cdef Arena arena
    state.surrogate, state.random = &surrogate, mix_bits(state.random + block)
    state.accumulators += worker
    arena.count = 0
    try:
        extract_block(context.level, start, n, &level, &arena)
        fill_singletons(labels, n)
        if run_leiden(&objective, &level, labels, context.plan, &state, pool) == 1:
            state.limits.max_size = context.max_size
            fill_singletons(labels, n)
            run_leiden(&objective, &level, labels, context.plan, &state, pool)
    finally:
        free_arena(&arena)
    for u in range(n):
        labels[u] += start
    return 0


def search_blocks(
    Search search not None, const int32_t[::1] starts not None, int32_t max_size, n_iterations
):
    """Return labels for the connected clusters of the blocks starts[b]:starts[b + 1].

    A block that yields a single cluster is searched again under `max_size`.
    """
    cdef Py_ssize_t block, count = starts.shape[0] - 1, n = search.level.n
    cdef ThreadPool pool = search.pool
    bounds = np.asarray(starts)
    if count < 1 or bounds[0] or bounds[count] != n or (np.diff(bounds) <= 0).any():
        raise ValueError("the blocks must cover the nodes")
    if min(search.objective_values.shape[0], search.surrogate_values.shape[0]) < count:
        raise ValueError("the objective and the surrogate need a row of parameters per block")
    if search.level.counts != NULL or search.level.fixed != NULL:
        raise ValueError("the network must not be contracted or have fixed nodes")
    result = np.empty(n, np.int32)
    cdef int32_t[::1] labels = result
    cdef BlockContext context = BlockContext(
        level=search.level, objective=&search.objective, state=&search.state,
        objective_stride=search.objective_values.shape[1],
        surrogate_stride=search.surrogate_values.shape[1],
        starts=check_indices(starts, count + 1, n + 1, "start"), labels=&labels[0],
        max_size=max_size, plan=plan_run(n_iterations),
    )
    cdef int64_t[::1] work = np.empty(count, np.int64)
    with nogil:
        for block in range(count):
            work[block] = estimate_work(&context, block)
        run_blocks(search_block, &context, &work[0], count, pool)
    return result
