"""Divide modules of the multilevel map equation (Rosvall and Bergstrom, 2011), one level at a time.

A module's nodes are clustered by the two-level map equation, with the flows of the whole graph and
the module's exit flow in the index codebook. The clusters are then clustered in turn, with their
enter flows as visit rates, while that shortens the code. The coarsest groups become the children.
"""

from libc.math cimport log
from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.string cimport memcpy

from nedcore.runtime.arena cimport Arena, allocate, free_arena
from nedcore.runtime.checks cimport check_indices
from nedcore.runtime.pool cimport ThreadPool
from nedcore.runtime.random cimport mix_bits
from nedcore.search.aggregation cimport aggregate
from nedcore.search.blocks cimport run_blocks
from nedcore.search.leiden cimport run_leiden
from nedcore.search.level cimport Level, get_degree, get_inner_weight, get_size, get_weight
from nedcore.search.objectives.map_equation cimport FLOW_PER_WEIGHT, PARENT_EXIT_FLOW
from nedcore.search.ordering cimport compact_labels, fill_singletons
from nedcore.search.search cimport Search, plan_run
from nedcore.search.state cimport Objective, Plan, State

import numpy as np

cdef double ROUNDING = 1e-6  # of a code length, relative to the rate at which its codebook is used


cdef struct DivisionContext:
    const Level* level
    const Objective* objective
    const State* state
    const int32_t* members
    const int32_t* starts
    const int32_t* positions  # each node's index in `members`, or −1
    const int64_t* work
    int32_t* clusters
    int32_t* children
    int32_t* buffer  # by cluster
    Plan plan
    double max_exit_ratio


cdef int extract_module(
    const DivisionContext* context, Py_ssize_t module, Level* block, Arena* arena
) except -1 nogil:
    """Fill `block` with a module's nodes and inner edges. The columns keep their global values."""
    cdef const Level* level = context.level
    cdef int32_t i, u, start = context.starts[module], n = context.starts[module + 1] - start
    cdef int64_t entry, count = 0
    cdef int64_t* first = <int64_t*>allocate(arena, n + 1, 8)
    cdef int32_t* indices = <int32_t*>allocate(arena, context.work[module], 4)
    cdef double* columns = <double*>allocate(arena, 2 * n, 8)
    cdef float* weights = NULL
    cdef double* inner_weights = NULL
    cdef int32_t* sizes = NULL
    if level.weights != NULL:
        weights = <float*>allocate(arena, context.work[module], 4)
    if level.inner_weights != NULL:
        inner_weights = <double*>allocate(arena, n, 8)
    if level.sizes != NULL:
        sizes = <int32_t*>allocate(arena, n, 4)
    for i in range(n):
        u, first[i] = context.members[start + i], count
        for entry in range(level.first[u], level.last[u]):
            indices[count] = context.positions[level.indices[entry]] - start
            if weights != NULL:
                weights[count] = level.weights[entry]
            count += <uint32_t>indices[count] < <uint32_t>n
        memcpy(columns + 2 * i, level.columns + 2 * u, 16)
        if inner_weights != NULL:
            inner_weights[i] = level.inner_weights[u]
        if sizes != NULL:
            sizes[i] = level.sizes[u]
    first[n] = count
    block[0] = level[0]
    block.n, block.n_entries, block.first, block.last = n, count, first, first + 1
    block.indices, block.weights, block.columns = indices, weights, columns
    block.inner_weights, block.sizes = inner_weights, sizes
    return 0


cdef double update_totals(Level* level) noexcept nogil:
    """Recompute `volume` and `n_connected`, and return the flow that leaves the level."""
    cdef Py_ssize_t u
    cdef int64_t entry
    cdef double exit_flow = 0, volume = level.n_entries if level.weights == NULL else 0
    level.n_connected = 0
    for u in range(level.n):
        level.n_connected += get_size(level, u) * (get_degree(level, u) > 0)
        exit_flow += level.columns[2 * u] - get_inner_weight(level, u) / 2
        if level.weights != NULL:
            for entry in range(level.first[u], level.last[u]):
                volume += get_weight(level, entry)
    level.volume = volume
    return max(exit_flow - volume / 2, 0.0)


cdef void drop_inner_flow(Level* level) noexcept nogil:
    """Make the enter flow of each node of an aggregated level its visit rate."""
    cdef double* columns = <double*>level.columns
    cdef Py_ssize_t i
    for i in range(2 * level.n):
        columns[i] = max(columns[i] - level.inner_weights[i // 2] / 2, 0.0)
    level.inner_weights = NULL
    update_totals(level)


cdef bint shortens_code(
    const Objective* objective, const Level* level, const int32_t* labels, ThreadPool pool
) except -1 nogil:
    """Return whether a codebook per cluster and an index are shorter than one codebook."""
    cdef const double* values = objective.parameters.values
    cdef double rate = values[<int>PARENT_EXIT_FLOW]
    cdef Py_ssize_t u
    for u in range(level.n):
        rate += level.columns[2 * u + 1]
    cdef double value = objective.compute_value(NULL, objective.parameters, level, labels, pool)
    return value + rate * log(rate * values[<int>FLOW_PER_WEIGHT]) > ROUNDING * rate


cdef int group_clusters(
    const Objective* objective, const Level* level, int32_t* labels, Py_ssize_t count,
    Plan plan, State* state, ThreadPool pool,
) except -1 nogil:
    """Replace `count` compact clusters by their coarsest groups that shorten the index codebook."""
    cdef Level coarse
    cdef int32_t* groups
    cdef Py_ssize_t u, group_count
    cdef Arena arena
    if count < 3:
        return 0
    arena.count = 0
    try:
        aggregate(level, labels, count, &coarse, &arena, state, pool)
        drop_inner_flow(&coarse)
        groups = <int32_t*>allocate(&arena, count, 4)
        fill_singletons(groups, count)
        group_count = run_leiden(objective, &coarse, groups, plan, state, pool)
        if 1 < group_count < count and shortens_code(objective, &coarse, groups, pool):
            group_clusters(objective, &coarse, groups, group_count, plan, state, pool)
            for u in range(level.n):
                labels[u] = groups[labels[u]]
    finally:
        free_arena(&arena)
    return 0


cdef int divide_module(
    void* argument, Py_ssize_t module, int worker, ThreadPool pool
) except -1 nogil:
    cdef const DivisionContext* context = <DivisionContext*>argument
    cdef const int32_t* members = context.members + context.starts[module]
    cdef int32_t i, n = context.starts[module + 1] - context.starts[module]
    cdef State state = context.state[0]
    cdef Objective objective = context.objective[0]
    cdef Level level = context.level[0]
    cdef Plan plan = context.plan
    cdef double[3] values
    cdef double exit_flow = 0
    cdef int32_t* labels
    cdef Py_ssize_t count
    cdef Arena arena
    state.random = mix_bits(state.random + module)
    state.accumulators += worker
    objective.parameters.values = <double*>memcpy(values, objective.parameters.values, 24)
    arena.count = 0
    try:
        if n < level.n:
            extract_module(context, module, &level, &arena)
            values[<int>PARENT_EXIT_FLOW] = exit_flow = update_totals(&level)
        labels = <int32_t*>allocate(&arena, 2 * n, 4)
        for i in range(n):
            context.buffer[context.clusters[members[i]]] = i
        for i in range(n):
            labels[i] = context.buffer[context.clusters[members[i]]]
        count = compact_labels(labels, n, labels + n)
        if count > 1 and n < context.level.n:  # The whole graph's clusters are already optimized.
            plan.initialize, plan.iterations = False, plan.iterations or 1
            count = run_leiden(&objective, &level, labels, plan, &state, pool)
        elif count == 1 and exit_flow <= context.max_exit_ratio * level.volume / 2:
            fill_singletons(labels, n)
            count = run_leiden(&objective, &level, labels, plan, &state, pool)
        if count > 1 and shortens_code(&objective, &level, labels, pool):
            for i in range(n):
                context.clusters[members[i]] = members[labels[i]]
            group_clusters(&objective, &level, labels, count, context.plan, &state, pool)
            for i in range(n):
                context.children[members[i]] = members[labels[i]]
        else:
            for i in range(n):
                context.clusters[members[i]] = context.children[members[i]] = members[0]
    finally:
        free_arena(&arena)
    return 0


def divide_modules(
    Search search not None, const int32_t[::1] members not None, const int32_t[::1] starts not None,
    int32_t[::1] clusters not None, n_iterations, double max_exit_ratio,
):
    """Return labels for the children of the modules members[starts[m]:starts[m + 1]].

    `search` has the map equation. The members of a module are in increasing order. `clusters` has
    the start for the two-level search of each module, and receives its result. Every label is the
    index of a node in the same module. Nodes outside the modules keep the label in `clusters`.
    A module with one cluster is searched only up to `max_exit_ratio` of exit to inner flow.
    """
    cdef const Level* level = search.level
    cdef Py_ssize_t module, i, count = starts.shape[0] - 1, n = level.n
    cdef ThreadPool pool = search.pool
    bounds = np.asarray(starts)
    if count < 1 or bounds[0] or bounds[count] != len(members) or (np.diff(bounds) <= 0).any():
        raise ValueError("starts must increase from 0 to the number of members")
    if level.n_columns != 2 or search.objective_values.shape[1] != 3 or level.fixed != NULL:
        raise ValueError("the search must have the map equation, and no fixed nodes")
    result = np.array(clusters)
    cdef int32_t[::1] children = result, buffer = np.empty(n, np.int32)
    cdef int32_t[::1] positions = np.full(n, -1, np.int32)
    cdef int64_t[::1] work = np.zeros(count, np.int64)
    cdef DivisionContext context = DivisionContext(
        level=level, objective=&search.objective, state=&search.state,
        members=check_indices(members, len(members), n, "member"), starts=&starts[0],
        positions=&positions[0], work=&work[0], clusters=search.check_labels(clusters),
        children=&children[0], buffer=&buffer[0], plan=plan_run(n_iterations),
        max_exit_ratio=max_exit_ratio,
    )
    with nogil:
        for module in range(count):
            for i in range(starts[module], starts[module + 1]):
                positions[members[i]] = i
                work[module] += get_degree(level, members[i]) + 4
        run_blocks(divide_module, &context, &work[0], count, pool)
    return result
