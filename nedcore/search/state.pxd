# The structs that the kernels of one search share.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from nedcore.runtime.pool cimport ThreadPool
from nedcore.search.level cimport Level
from nedcore.search.limits cimport Limits
from nedcore.search.neighbor_weights cimport Accumulator
from nedcore.search.objectives.traits cimport Parameters, Traits

cdef enum:  # special values of `Plan.iterations`
    UNTIL_STABLE = -1
    ADAPTIVE = -2


# The fields that the kernels read. nedgraph/detect/engine/parameters.py defines them.
cdef struct SearchParameters:
    int64_t small_entries, large_entries
    bint use_core_groups
    int rough_passes
    double high_resolution_factor, plateau_factor, max_initial_loss, min_initial_value
    double coarsening_yield, uncoarsening_yield, min_link_ratio
    double refinement_threshold, large_refinement_threshold, tolerance


# The steps that one call of `run_leiden` takes.
cdef struct Plan:
    bint initialize  # whether to compute an initial partition first
    int iterations  # the number of V-cycles
    bint refine  # whether to aggregate subclusters instead of clusters, so that clusters can split
    double resolution_factor  # for a pairwise objective, while coarsening
    int max_passes  # per level while coarsening, or 0 for no limit
    bint start_at_high_resolution  # see `move_at_high_resolution`
    bint skip_last_moves  # whether to omit the final local moves on the finest level
    bint repair  # whether to split disconnected clusters at the end
    double progress_goal  # the upper bound of the progress that is reported to the pool


cdef struct MoveOptions:
    bint near_moved  # whether the first pass visits only the moved nodes and their neighbors
    bint merge_singletons  # whether a last pass lets the remaining singletons join a cluster
    int max_passes  # or 0 for no limit
    double min_yield
    # NULL, or for each node a lower bound on its weight inside its cluster minus that outside. It
    # is written under `merge_singletons` and stays valid while clusters only merge, so that later
    # passes can skip most nodes.
    float* margins


cdef struct State

# The kernels that are compiled for one objective. The first argument only selects the type.
ctypedef int (*MoveKernel)(
    void* tag, Parameters parameters, const Level* level, int32_t* labels, uint8_t* moved,
    MoveOptions options, State* state, ThreadPool pool,
) except -1 nogil
ctypedef Py_ssize_t (*RefineKernel)(
    void* tag, Parameters parameters, const Level* level, const int32_t* labels,
    Py_ssize_t cluster_count, int32_t* subclusters, State* state, ThreadPool pool,
) except -1 nogil
ctypedef Py_ssize_t (*MergeKernel)(
    void* tag, Parameters parameters, const Level* level, int32_t* groups, Py_ssize_t max_merges,
    bint join_components, State* state, ThreadPool pool,
) except -1 nogil
ctypedef double (*ValueKernel)(
    void* tag, Parameters parameters, const Level* level, const int32_t* labels, ThreadPool pool
) except? -1 nogil


cdef struct Objective:
    Parameters parameters
    Traits traits
    MoveKernel move_nodes
    RefineKernel refine_clusters
    MergeKernel merge_nodes
    ValueKernel compute_value


cdef struct State:
    Limits limits
    const SearchParameters* parameters
    const Objective* surrogate  # a pairwise objective that approximates the actual one
    Accumulator* accumulators  # one for each worker
    uint64_t random
    double deadline  # by `get_time`; kernels return early after it
    int64_t pass_work  # the work of one pass over the finest level
    int64_t work  # the work of all local moves so far
    double gain  # the sum of the moves' gains
    double progress  # the sum of the moves' relative gains, as local_moves.pyx defines them
    double last_progress  # that of the last local moves while uncoarsening


ctypedef Py_ssize_t (*Leiden)(
    const Objective* objective, const Level* level, int32_t* labels, Plan plan, State* state,
    ThreadPool pool,
) except -1 nogil


cdef inline Plan plan_v_cycle(bint refine, bint skip_last_moves) noexcept nogil:
    return Plan(
        initialize=False, iterations=1, refine=refine, resolution_factor=1, max_passes=0,
        start_at_high_resolution=False, skip_last_moves=skip_last_moves, repair=False,
        progress_goal=0,
    )


cdef inline MoveOptions make_move_options(double min_yield) noexcept nogil:
    return MoveOptions(
        near_moved=False, merge_singletons=False, max_passes=0, min_yield=min_yield, margins=NULL
    )


cdef inline bint is_large(const Level* level, const State* state) noexcept nogil:
    """Return whether workers share the level. This must not depend on their number."""
    return level.n_entries >= state.parameters.large_entries


cdef inline double compute_relative_value(
    const Objective* objective, const Level* level, const int32_t* labels, ThreadPool pool
) except? -1 nogil:
    """Return the objective's value as a fraction of the total weight."""
    cdef double value = objective.compute_value(NULL, objective.parameters, level, labels, pool)
    return 2 * value / (level.volume or 1)
