"""The initial partition of a Leiden run, from V-cycles without refinement.

A large graph gets one V-cycle, which the workers share. Any other gets two, which are combined
through their core groups (Ovelgönne and Geyer-Schulz, 2013).
"""

from libc.string cimport memcpy

from nedcore.runtime.arena cimport Arena, allocate, allocate_zeros, free_arena
from nedcore.runtime.random cimport next_random
from nedcore.search.aggregation cimport aggregate
from nedcore.search.level cimport estimate_pass_work
from nedcore.search.neighbor_weights cimport Accumulator
from nedcore.search.objectives.traits cimport Parameters
from nedcore.search.ordering cimport compact_labels, fill_singletons
from nedcore.search.parallel_tasks cimport run_tasks
from nedcore.search.partitions cimport intersect_labels
from nedcore.search.state cimport (
    SearchParameters, compute_relative_value, is_large, make_move_options, plan_v_cycle,
)

cdef double VALUE_ROUNDING = 1e-12


# Two independent V-cycles on one level.
cdef struct CyclePair:
    Leiden run_leiden
    const Objective* objective
    const Level* level
    bint is_initial
    Accumulator* accumulators
    State states[2]
    Plan plans[2]
    int32_t* labels[2]


cdef bint initialize_partition(
    Leiden run_leiden, const Objective* objective, const Level* level, int32_t* labels, Plan plan,
    State* state, ThreadPool pool,
) except -1 nogil:
    """Improve `labels`. Return whether the last moves gained too little to justify refinement."""
    cdef const SearchParameters* parameters = state.parameters
    cdef Plan cycle = plan_v_cycle(refine=False, skip_last_moves=False)
    cdef double threshold = parameters.refinement_threshold
    state.progress, cycle.progress_goal = 0, plan.progress_goal
    if is_large(level, state):
        threshold = parameters.large_refinement_threshold
        cycle.start_at_high_resolution = objective.traits.is_pairwise
    if is_large(level, state) or not parameters.use_core_groups:
        start_from_surrogate(run_leiden, objective, level, labels, state, pool)
        run_leiden(objective, level, labels, cycle, state, pool)
    else:
        search_core_groups(run_leiden, objective, level, labels, state, pool)
        pool.set_progress((pool.progress + plan.progress_goal) / 2)
    if level.n_entries < parameters.small_entries or threshold == 0:
        return False
    return state.last_progress <= threshold * state.progress


cdef int start_from_surrogate(
    Leiden run_leiden, const Objective* objective, const Level* level, int32_t* labels,
    State* state, ThreadPool pool,
) except -1 nogil:
    cdef Plan plan = plan_v_cycle(refine=False, skip_last_moves=True)
    plan.max_passes = state.parameters.rough_passes
    if objective.traits.starts_from_surrogate:
        run_leiden(state.surrogate, level, labels, plan, state, pool)
    return 0


cdef double compute_null_cost(
    const Objective* objective, const Level* level, const int32_t* labels, ThreadPool pool
) except? -1 nogil:
    """Return the null model's term as a fraction of the total weight, without reading an edge."""
    cdef Level edgeless = level[0]
    edgeless.last, edgeless.inner_weights, edgeless.n_entries = level.first, NULL, 0
    return -compute_relative_value(objective, &edgeless, labels, pool)


cdef int move_at_high_resolution(
    const Objective* objective, const Level* level, int32_t* labels, uint8_t* moved,
    MoveOptions options, State* state, ThreadPool pool,
) except -1 nogil:
    """Run the first local moves of a pairwise objective, starting at a raised resolution.

    With large communities and high mixing, one growing cluster can absorb two communities, and no
    later phase separates them. A higher resolution prevents that. The moves then continue at the
    actual resolution, unless the difference is below `max_initial_loss`. If their value is below
    `min_initial_value` the raised resolution has only separated hubs, and they are repeated.
    """
    cdef const SearchParameters* parameters = state.parameters
    cdef Parameters raised = objective.parameters
    cdef size_t size = level.n * sizeof(int32_t)
    cdef double resolution, factor, loss, gain = state.gain, progress = state.progress
    cdef double min_value = parameters.min_initial_value
    cdef int32_t* start
    cdef Arena arena
    arena.count = 0
    try:
        # Under modularity, the null cost of a single cluster equals the resolution.
        start = <int32_t*>allocate_zeros(&arena, size, 1)
        resolution = compute_null_cost(objective, level, start, pool)
        if resolution < parameters.high_resolution_factor:
            factor = parameters.high_resolution_factor / max(resolution, 1.0)
            raised.resolution *= factor
            memcpy(start, labels, size)
            objective.move_nodes(NULL, raised, level, labels, moved, options, state, pool)
            loss = (factor - 1) * compute_null_cost(objective, level, labels, pool)
            if loss < parameters.max_initial_loss * (state.progress - progress):
                if 2 * (state.gain - gain) > min_value * level.volume:
                    return 0
                if compute_relative_value(objective, level, labels, pool) > min_value:
                    return 0
                memcpy(labels, start, size)
                state.progress = progress
    finally:
        free_arena(&arena)
    return objective.move_nodes(
        NULL, objective.parameters, level, labels, moved, options, state, pool
    )


cdef int run_cycle_task(void* context, Py_ssize_t i, int worker, ThreadPool pool) except -1 nogil:
    cdef CyclePair* pair = <CyclePair*>context
    cdef State state = pair.states[i]  # A local copy prevents false sharing.
    cdef int32_t* labels = pair.labels[i]
    state.accumulators = pair.accumulators + worker
    if pair.is_initial:
        start_from_surrogate(pair.run_leiden, pair.objective, pair.level, labels, &state, pool)
    pair.run_leiden(pair.objective, pair.level, labels, pair.plans[i], &state, pool)
    pair.states[i] = state
    return 0


cdef int run_cycle_pair(CyclePair* pair, State* state, ThreadPool pool) except -1 nogil:
    cdef int i
    pair.accumulators = state.accumulators
    for i in range(2):
        pair.states[i] = state[0]
        pair.states[i].random, pair.states[i].work = next_random(&state.random), 0
    run_tasks(run_cycle_task, pair, 2, pool)
    state.work += pair.states[0].work + pair.states[1].work
    return 0


cdef int select_better(const CyclePair* pair, ThreadPool pool) except -1 nogil:
    """Return the index of the better labels, or 0 for a tie."""
    cdef double first = compute_relative_value(pair.objective, pair.level, pair.labels[0], pool)
    cdef double second = compute_relative_value(pair.objective, pair.level, pair.labels[1], pool)
    return second - first > VALUE_ROUNDING


cdef double project_and_move(
    const CyclePair* fine, const CyclePair* core, const int32_t* groups, int i, State* state,
    ThreadPool pool,
) except? -1 nogil:
    """Project labels i from the core groups, run local moves, and return their progress."""
    cdef Py_ssize_t u, n = fine.level.n
    cdef double progress = state.progress
    cdef Arena arena
    for u in range(n):
        fine.labels[i][u] = core.labels[i][groups[u]]
    state.pass_work, arena.count = estimate_pass_work(fine.level), 0
    try:
        fine.objective.move_nodes(
            NULL, fine.objective.parameters, fine.level, fine.labels[i],
            <uint8_t*>allocate(&arena, n, 1),
            make_move_options(state.parameters.uncoarsening_yield), state, pool,
        )
    finally:
        free_arena(&arena)
    return state.progress - progress


cdef int search_core_groups(
    Leiden run_leiden, const Objective* objective, const Level* level, int32_t* labels,
    State* state, ThreadPool pool,
) except -1 nogil:
    """Run two V-cycles, improve both results on the level of their intersection, keep the better.

    The first has a raised resolution, which keeps early moves from joining distinct communities.
    The second does not, which is better on graphs with weak structure.
    """
    cdef const SearchParameters* parameters = state.parameters
    cdef Py_ssize_t u, i, count, size = level.n * sizeof(int32_t)
    cdef double threshold = max(parameters.refinement_threshold, parameters.tolerance)
    cdef CyclePair fine, core
    cdef Level core_level
    cdef int32_t* groups
    cdef Arena arena
    fine.run_leiden, fine.objective = run_leiden, objective
    core.run_leiden, core.objective = run_leiden, objective
    fine.level, fine.is_initial, core.level, core.is_initial = level, True, &core_level, False
    fine.plans[0] = fine.plans[1] = plan_v_cycle(refine=False, skip_last_moves=True)
    core.plans[0] = core.plans[1] = plan_v_cycle(refine=True, skip_last_moves=False)
    if objective.traits.is_pairwise:
        fine.plans[0].resolution_factor = parameters.high_resolution_factor
        fine.plans[1].resolution_factor = parameters.plateau_factor
    arena.count = 0
    try:
        fine.labels[0] = labels
        fine.labels[1] = <int32_t*>memcpy(allocate(&arena, size, 1), labels, size)
        groups = <int32_t*>allocate(&arena, size, 1)
        run_cycle_pair(&fine, state, pool)
        state.progress = fine.states[1].progress
        for i in range(2):
            compact_labels(fine.labels[i], level.n, groups)
        count = intersect_labels(fine.labels[0], fine.labels[1], level.n, groups)
        aggregate(level, groups, count, &core_level, &arena, state, pool)
        for i in range(2):
            core.labels[i] = <int32_t*>allocate(&arena, count, 4)
            for u in range(level.n):
                core.labels[i][groups[u]] = fine.labels[i][u]
        if select_better(&core, pool) == 0:  # The worse result restarts from singletons.
            fill_singletons(core.labels[1], count)
            core.plans[1].refine = False
        run_cycle_pair(&core, state, pool)
        i = select_better(&core, pool)
        state.last_progress = project_and_move(&fine, &core, groups, i, state, pool)
        # If local moves still gain much, the ranking on the core groups is unreliable.
        if state.last_progress > threshold * state.progress:
            project_and_move(&fine, &core, groups, 1 - i, state, pool)
            i = select_better(&fine, pool)
        if i:
            memcpy(labels, fine.labels[1], size)
    finally:
        free_arena(&arena)
    return 0
