"""The Leiden algorithm (Traag, Waltman and van Eck, 2019).

Each iteration is a V-cycle. It coarsens as in the paper, or without refinement as in Louvain
(Blondel et al., 2008), and repeats the local moves while it uncoarsens (Rotta and Noack, 2011).
"""

from libc.math cimport INFINITY, sqrt
from libc.string cimport memcpy

from nedcore.graph.components cimport Adjacency, label_adjacency_components
from nedcore.runtime.arena cimport Arena, allocate, allocate_zeros, free_arena
from nedcore.runtime.common cimport get_time
from nedcore.search.initialization cimport initialize_partition, move_at_high_resolution
from nedcore.search.level cimport estimate_pass_work
from nedcore.search.level_stack cimport (
    Stage, aggregate_stage, pop_stage, push_stage, uncoarsen_stage,
)
from nedcore.search.limits cimport has_size_limits
from nedcore.search.ordering cimport compact_labels
from nedcore.search.state cimport (
    ADAPTIVE, UNTIL_STABLE, MoveOptions, compute_relative_value, make_move_options,
)


# One call of `run_leiden`.
cdef struct Run:
    const Objective* objective
    State* state
    Plan plan
    int iteration
    double progress, value  # at the start of the iteration
    double progress_goal  # for the end of the iteration


cdef Py_ssize_t run_leiden(
    const Objective* objective, const Level* level, int32_t* labels, Plan plan, State* state,
    ThreadPool pool,
) except -1 nogil:
    """Improve `labels`, which are below n. Return the number of clusters if `plan.repair`."""
    cdef Run run = Run(objective, state, plan, 0, 0, -INFINITY, 0)
    cdef Stage* stage = NULL
    cdef Py_ssize_t count
    # 1. Initialize. If the result has converged, adaptive iterations are skipped.
    if plan.initialize:
        if initialize_partition(run_leiden, objective, level, labels, plan, state, pool):
            run.plan.iterations = 0 if plan.iterations == ADAPTIVE else plan.iterations
    try:
        while begin_iteration(&run, level, labels, &stage, pool):
            while True:
                # 2. Local moves, until they leave every node of a level a singleton.
                count = move_while_coarsening(&run, stage, pool)
                if count == stage.level.n or get_time() > state.deadline:
                    break
                # 3. Refinement of each cluster into connected subclusters.
                count = refine_stage(&run, stage, count, pool)
                # 4. Aggregation of the subclusters. The clusters carry over to the new level.
                aggregate_stage(&stage, count, state, pool)
            if stage.finer == NULL:
                move_while_uncoarsening(&run, stage, False, pool)
            while stage.finer != NULL:
                uncoarsen_stage(&stage)
                move_while_uncoarsening(&run, stage, plan.refine, pool)
            pop_stage(&stage)
    finally:
        while stage != NULL:
            pop_stage(&stage)
    # 5. Constraint repair: connectedness. engine/repair.py then enforces counts and sizes.
    return split_components(level, labels, pool) if plan.repair else 0


cdef bint begin_iteration(
    Run* run, const Level* level, int32_t* labels, Stage** top, ThreadPool pool
) except -1 nogil:
    """Return whether another V-cycle should run, and if so push its finest stage."""
    cdef State* state = run.state
    cdef int iterations = run.plan.iterations
    cdef double tolerance = state.parameters.tolerance if iterations == ADAPTIVE else 0
    cdef double previous_value = run.value
    if run.iteration == iterations or get_time() >= state.deadline:
        return False
    if run.iteration and iterations < 0:
        if not state.progress - run.progress > tolerance * state.progress:
            return False
    if iterations == UNTIL_STABLE:
        split_components(level, labels, pool)
        # For these objectives a split or a rounding error can undo what each V-cycle gains.
        if run.objective.traits.is_signed or not run.objective.traits.is_pairwise:
            run.value = compute_relative_value(run.objective, level, labels, pool)
            if not run.value > previous_value:
                return False
    run.iteration += 1
    run.progress, run.progress_goal = state.progress, (pool.progress + run.plan.progress_goal) / 2
    state.pass_work = estimate_pass_work(level)
    cdef Stage* stage = push_stage(top, level.n)
    stage.level, stage.labels = level[0], labels
    stage.max_entries = max(level.n_entries // 4, state.parameters.large_entries)
    if not (run.plan.refine or run.plan.skip_last_moves):
        stage.margins = <float*>allocate_zeros(&stage.arena, level.n, 4)
    return True


cdef Py_ssize_t move_while_coarsening(Run* run, Stage* stage, ThreadPool pool) except -1 nogil:
    """Run local moves, compact the labels, and return the number of clusters."""
    cdef Objective scaled = run.objective[0]
    cdef MoveOptions options = make_move_options(run.state.parameters.coarsening_yield)
    cdef double factor = run.plan.resolution_factor
    options.merge_singletons = True
    options.max_passes, options.margins = run.plan.max_passes, stage.margins
    scaled.parameters.resolution *= factor
    if stage.finer == NULL and run.plan.start_at_high_resolution:
        move_at_high_resolution(
            &scaled, &stage.level, stage.labels, stage.moved, options, run.state, pool
        )
    elif stage.finer != NULL or not run.plan.refine:  # The previous V-cycle ended with these moves.
        scaled.move_nodes(
            NULL, scaled.parameters, &stage.level, stage.labels, stage.moved, options, run.state,
            pool,
        )
    pool.set_progress(pool.progress + 0.3 * (run.progress_goal - pool.progress))
    cdef Py_ssize_t count = compact_labels(stage.labels, stage.level.n, stage.groups)
    if count == stage.level.n and factor > 1:  # No node has moved: lower the factor toward 1.
        run.plan.resolution_factor = sqrt(factor) if factor > 1.5 else 1
        return move_while_coarsening(run, stage, pool)
    return count


cdef Py_ssize_t refine_stage(
    Run* run, Stage* stage, Py_ssize_t cluster_count, ThreadPool pool
) except -1 nogil:
    """Write the groups to aggregate, which are subclusters or clusters, and return their number."""
    cdef Py_ssize_t count = cluster_count
    if run.plan.refine:
        count = run.objective.refine_clusters(
            NULL, run.objective.parameters, &stage.level, stage.labels, cluster_count,
            stage.groups, run.state, pool,
        )
    if cluster_count < count < stage.level.n:
        return count
    memcpy(stage.groups, stage.labels, stage.level.n * sizeof(int32_t))
    return cluster_count


cdef int move_while_uncoarsening(
    Run* run, Stage* stage, bint near_moved, ThreadPool pool
) except -1 nogil:
    cdef State* state = run.state
    cdef bint exhaustive = run.plan.iterations == UNTIL_STABLE
    cdef MoveOptions options = make_move_options(state.parameters.uncoarsening_yield)
    cdef double progress = state.progress
    if stage.finer == NULL and run.plan.skip_last_moves:
        return 0
    if exhaustive:
        options.min_yield = 0
    # Under size limits a move also frees capacity for nodes that are not its neighbors.
    options.near_moved = near_moved and not (exhaustive or has_size_limits(&state.limits))
    options.margins = stage.margins
    run.objective.move_nodes(
        NULL, run.objective.parameters, &stage.level, stage.labels, stage.moved, options, state,
        pool,
    )
    state.last_progress = state.progress - progress
    return 0


cdef Py_ssize_t split_components(
    const Level* level, int32_t* labels, ThreadPool pool
) except -1 nogil:
    """Replace the clusters by their components, numbered by first node. Return their number."""
    cdef Arena arena
    cdef Adjacency rows = Adjacency(
        level.n, level.n_entries, level.first, level.last, level.indices, level.weights
    )
    cdef size_t size = level.n * sizeof(int32_t)
    cdef const int32_t* clusters
    if level.counts != NULL:
        rows.signs = level.counts
    arena.count = 0
    try:
        clusters = <int32_t*>memcpy(allocate(&arena, size, 1), labels, size)
        return label_adjacency_components(&rows, clusters, labels, pool)
    finally:
        free_arena(&arena)
