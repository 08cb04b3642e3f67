"""Local moves (Blondel et al., 2008): each node joins the neighboring cluster that maximizes

    gain = leave gain (its current cluster) + join gain (the target) − the size penalty

As in Traag, Waltman and van Eck (2019), only the neighbors of a moved node are visited again.

On a small level each move is applied immediately. A large level is divided into blocks of nodes.
The blocks of a round run in parallel, each reading its own moves and otherwise the state before the
round. Their moves are then validated and applied in order. Blocks and rounds depend only on the
level, so the result is independent of the number of workers.

The *progress* of a move is its gain as a fraction of the graph, by weight or by vertices, whichever
is greater, so that a heavy edge elsewhere cannot make it negligible. The *yield* of a pass is its
fraction of the progress so far, divided by its work in passes over the finest level.
"""

from libc.math cimport INFINITY, fabs
from libc.stdint cimport int64_t, uint32_t
from libc.string cimport memcpy, memset

from nedcore.runtime.arena cimport Arena, allocate, reserve_memory
from nedcore.runtime.common cimport flattened, get_time, load8, prefetch, store8
from nedcore.runtime.pool cimport Task
from nedcore.runtime.random cimport draw_below, next_random
from nedcore.search.choice cimport Choice, choose_cluster, needs_counts
from nedcore.search.evaluation cimport compute_link, sum_clusters
from nedcore.search.level cimport get_count, get_degree, get_inner_weight, get_size, is_fixed
from nedcore.search.limits cimport compute_penalty, compute_violation_change, has_size_limits
from nedcore.search.neighbor_weights cimport Accumulator
from nedcore.search.objective cimport (
    Clusters, Link, Mover, bound_gain_error, compute_join_gain, compute_leave_gain, compute_null,
    free_clusters, get_traits, is_pairwise, is_signed, load_mover, update_cluster,
)
from nedcore.search.ordering cimport shuffle_chunks
from nedcore.search.state cimport is_large

cdef enum:
    NEW_CLUSTER = -1  # as the target of a move
    PREFETCH_DISTANCE = 8  # in nodes
    CACHED_NODES = 1 << 17  # the number of labels that fit the cache
    MIN_BLOCKS = 256  # per level
    MAX_BLOCK_WORK = 1 << 13  # in entries
    ROUNDS_PER_PASS = 24  # After each round, workers must reload the totals from another core.
    MAX_ROUND_BLOCKS = 1024  # bounds the time between checks of the deadline
    # Singletons that are visited in order would all join one growing cluster. So the first pass
    # visits every STRIDE-th node, and advances the offset by STRIDE_STEP.
    STRIDE = 8
    STRIDE_STEP = 5
    STRIDE_WINDOW = 256  # on a small level, the equivalent of a block
    STALE_TABLE_SIZE = 1 << 12
    UNCHECKED_PASSES = 12  # Later passes recompute every link, so that no two nodes swap forever.
    MAX_PASSES = 1000  # guarantees termination if rounding errors make a cycle of moves gain

# A gain below this fraction of the node's strength may be a rounding error. The two entries of a
# coarse edge are rounded to single precision separately, and may differ.
cdef double FINE_ROUNDING = 1e-10, COARSE_ROUNDING = 1e-6


cdef struct Move:
    int32_t node, target
    double link_difference  # the weight to the target minus the weight to the current cluster
    double progress_per_gain
    float min_gain
    bint has_block_neighbor


cdef struct Block:
    int32_t start, end, first_move, last_move
    int64_t work


cdef struct MoveContext:
    const Level* level
    State* state
    Clusters clusters
    int32_t* labels
    int32_t* pending  # the labels including each block's proposed moves
    int32_t* empty_clusters  # a stack
    Py_ssize_t n_empty
    uint8_t* active  # whether a neighbor has moved since the node's last visit
    uint8_t* was_active  # `active` at the start of the round
    uint8_t* moved
    float* margins  # NULL if they are not written
    int32_t* order
    Block* blocks  # none on a small level
    Py_ssize_t n_blocks
    Block* round_blocks
    Move* moves  # of the current round
    bint activates  # whether a move activates the node's neighbors
    bint only_singletons  # whether other nodes must stay
    bint recomputes_links  # before each move is applied
    bint limited  # whether there are size limits
    double penalty_weight  # in the unit of the weights
    double rounding  # as a fraction of a node's strength
    double min_link_ratio
    uint32_t salt
    int32_t stride
    char padding[64]  # Workers read the fields above while the main thread writes those below.
    double gain, progress
    int64_t work


# The labels that one block reads: `pending` for its own nodes, and `labels` for all others.
cdef struct View:
    const int32_t* labels
    const int32_t* pending
    int32_t start
    uint32_t length


cdef inline int32_t get_label(View view, int32_t v) noexcept nogil:
    return (view.pending if <uint32_t>(v - view.start) < view.length else view.labels)[v]


cdef inline double sum_weights(const float* values, Py_ssize_t count) noexcept nogil:
    """Sum in groups of four, which shortens the dependency chain on long rows."""
    cdef double total = 0
    while count >= 4:
        total += (<double>values[0] + values[1]) + (<double>values[2] + values[3])
        values, count = values + 4, count - 4
    while count:
        count -= 1
        total += values[count]
    return total


cdef inline bint propose_move(
    Totals* tag, const MoveContext* context, int32_t u, View view, Accumulator* accumulator,
    Move* move, bint weighted, bint limited,
) noexcept nogil:
    """Write the best move of u, and return whether there is one."""
    cdef const Level* level = context.level
    cdef const int32_t* indices = level.indices
    cdef const float* weights = level.weights
    cdef int32_t* input_clusters = accumulator.input_clusters
    cdef float* input_weights = accumulator.input_weights
    cdef int32_t cluster, source = view.labels[u]
    cdef int64_t entry, first = level.first[u], last = level.last[u]
    cdef Py_ssize_t n_external = 0
    cdef double total = 0, external = 0, magnitude = 0
    cdef bint counted = needs_counts(tag, level, weighted), has_block_neighbor = False
    cdef Link internal = Link(0, 0)
    if is_fixed(level, u):
        return False
    for entry in range(first, last):
        input_clusters[n_external] = cluster = get_label(view, indices[entry])
        has_block_neighbor |= <uint32_t>(indices[entry] - view.start) < view.length
        if weighted:
            input_weights[n_external] = weights[entry]
            total += weights[entry]
        if is_signed(tag):
            magnitude += fabs(weights[entry])
        if counted:
            accumulator.input_counts[n_external] = get_count(level, entry)
            internal.count += (cluster == source) * accumulator.input_counts[n_external]
        n_external += cluster != source
    if weighted:
        external = sum_weights(input_weights, n_external)
    else:
        total, external = last - first, n_external
    internal.weight = total - external
    if not counted:
        internal.count = internal.weight
    if context.margins != NULL:
        context.margins[u] = internal.weight - external

    cdef double min_link_weight = context.min_link_ratio * internal.weight
    if get_traits(tag).has_expensive_gain and external < min_link_weight:
        return False
    cdef const Clusters* clusters = &context.clusters
    cdef Totals* totals = <Totals*>clusters.totals
    cdef Totals node
    cdef Mover mover
    load_mover(&node, &mover, clusters, level, u)
    cdef double edge_weight = magnitude if is_signed(tag) else total
    cdef double strength = edge_weight + fabs(get_inner_weight(level, u))
    cdef double min_gain = context.rounding * (edge_weight if is_pairwise(tag) else strength)
    min_gain += bound_gain_error(&totals[source], clusters)
    if context.state.limits.min_gain and clusters.sizes[source] > 1:
        min_gain += context.state.limits.min_gain * edge_weight
    cdef double threshold = min_gain - compute_leave_gain(&node, &mover, clusters, source, internal)
    # With positive weights and a non-negative null model, no join gain exceeds `external`.
    if is_pairwise(tag) and not is_signed(tag) and not limited and external <= threshold:
        return False
    cdef Choice choice = Choice(
        cluster=NEW_CLUSTER, gain=0, min_link_weight=min_link_weight,
        salt=(<uint32_t>u + 1) * context.salt >> 8, limits=NULL, sizes=clusters.sizes,
        penalty_weight=context.penalty_weight, violation_change=0,
    )
    if limited:
        choice.limits = &context.state.limits
        choice.violation_change = compute_violation_change(
            choice.limits, clusters.sizes[source], -mover.size
        )
        choice.gain = -compute_penalty(
            context.penalty_weight,
            choice.violation_change + compute_violation_change(choice.limits, 0, mover.size),
        )
    cdef bint may_leave = choice.gain > threshold and not context.state.limits.keep_count
    if not may_leave:
        choice.gain = threshold
    choose_cluster(
        &node, &mover, totals, level.n, accumulator, n_external, &choice, weighted, counted
    )
    if choice.cluster == NEW_CLUSTER and not may_leave:
        return False
    cdef double scale = min(level.volume, strength * level.n_connected / mover.size) or 1
    move[0] = Move(u, choice.cluster, -internal.weight, 2 / scale, min_gain, has_block_neighbor)
    if choice.cluster != NEW_CLUSTER:
        move.link_difference += (
            choice.gain + compute_null(mover.parameters, &node, &totals[choice.cluster])
        )
    if context.margins != NULL:
        context.margins[u] = 2 * (move.link_difference + internal.weight) - total
    return True


cdef inline bint apply_move(
    Totals* tag, MoveContext* context, const Move* move, bint recompute_links
) noexcept nogil:
    """Apply a move if it is allowed and still gains under the current totals. Return whether."""
    cdef const Level* level = context.level
    cdef Clusters* clusters = &context.clusters
    cdef int32_t u = move.node, source = context.labels[u], target = move.target
    cdef Link source_link = Link(0, 0), target_link = Link(move.link_difference, 0)
    cdef Totals node
    cdef Mover mover
    cdef bint is_singleton = clusters.sizes[source] == get_size(level, u)
    if context.state.limits.keep_count if is_singleton else context.only_singletons:
        return False
    if target == NEW_CLUSTER:
        if is_singleton or context.n_empty == 0:
            return False
        target = context.empty_clusters[context.n_empty - 1]
    elif clusters.sizes[target] == 0:
        return False
    if recompute_links:
        source_link = compute_link(tag, level, context.labels, u, source)
        target_link = compute_link(tag, level, context.labels, u, target)
    load_mover(&node, &mover, clusters, level, u)
    cdef double gain = compute_leave_gain(&node, &mover, clusters, source, source_link)
    if is_pairwise(tag) or move.target != NEW_CLUSTER:
        gain += compute_join_gain(&node, &mover, <Totals*>clusters.totals + target, target_link)
    cdef double net_gain = gain
    if context.limited:
        net_gain -= compute_penalty(
            context.penalty_weight,
            compute_violation_change(&context.state.limits, clusters.sizes[source], -mover.size)
            + compute_violation_change(&context.state.limits, clusters.sizes[target], mover.size),
        )
    if not net_gain > move.min_gain / 2:
        return False
    update_cluster(&node, mover.size, clusters, source, source_link, -1)
    update_cluster(&node, mover.size, clusters, target, target_link, 1)
    context.labels[u], context.moved[u] = target, True
    context.n_empty -= move.target == NEW_CLUSTER
    context.empty_clusters[context.n_empty] = source
    context.n_empty += is_singleton
    context.gain += gain
    context.progress += net_gain * move.progress_per_gain
    return True


cdef inline void activate_neighbors(
    const MoveContext* context, int32_t u, int32_t target, View view
) noexcept nogil:
    """Activate the neighbors of u outside `target`. Concurrent writes store the same value."""
    cdef const int32_t* indices = context.level.indices
    cdef uint8_t* active = context.active
    cdef int64_t entry
    cdef int32_t v
    if context.activates:
        for entry in range(context.level.first[u], context.level.last[u]):
            v = indices[entry]
            if view.length == 0:
                active[v] |= view.labels[v] != target
            elif (load8(&active[v]) == 0) & (get_label(view, v) != target):
                store8(&active[v], 1)


cdef inline size_t get_strided_index(size_t i) noexcept nogil:
    cdef size_t offset = i % STRIDE_WINDOW, phase = offset // (STRIDE_WINDOW // STRIDE)
    return i - offset + offset * STRIDE % STRIDE_WINDOW + phase * STRIDE_STEP % STRIDE


cdef inline void visit_nodes(
    Totals* tag, MoveContext* context, bint weighted, bint limited
) noexcept nogil:
    cdef View view = View(context.labels, context.labels, 0, 0)
    cdef Accumulator* accumulator = context.state.accumulators
    cdef Py_ssize_t i, n = context.level.n
    cdef Py_ssize_t n_strided = n // STRIDE_WINDOW * STRIDE_WINDOW if context.stride > 1 else 0
    cdef int32_t u
    cdef int64_t work = 0
    cdef Move move
    for i in range(n):
        u = context.order[get_strided_index(i) if i < n_strided else i]
        if context.active[u]:
            context.active[u] = 0
            work += get_degree(context.level, u) + 4
            if propose_move(tag, context, u, view, accumulator, &move, weighted, limited):
                if apply_move(tag, context, &move, limited or not is_pairwise(tag)):
                    activate_neighbors(context, u, context.labels[u], view)
    context.work += work


cdef flattened run_serial_pass(Totals* tag, MoveContext* context) noexcept nogil:
    if context.limited:
        visit_nodes(tag, context, context.level.weights != NULL, True)
    elif context.level.weights != NULL or is_signed(tag):
        visit_nodes(tag, context, True, False)
    else:
        visit_nodes(tag, context, False, False)


cdef inline void prefetch_nodes(
    Totals* tag, const MoveContext* context, const int32_t* queue, bint weighted
) noexcept nogil:
    """Prefetch rows, neighbor labels and cluster totals, at decreasing distances in `queue`."""
    cdef const Level* level = context.level
    cdef int64_t entry = level.first[queue[PREFETCH_DISTANCE]]
    cdef int32_t u = queue[3]
    prefetch(&level.indices[entry])
    prefetch(&level.indices[entry] + 16)
    if weighted:
        prefetch(&level.weights[entry])
        prefetch(&level.weights[entry] + 16)
    if level.n <= 4 * CACHED_NODES:
        return
    for entry in range(level.first[u], min(level.last[u], level.first[u] + 64)):
        prefetch(&context.labels[level.indices[entry]])
    u = queue[1]
    if level.n - context.n_empty > 2 * CACHED_NODES:
        for entry in range(level.first[u], min(level.last[u], level.first[u] + 32)):
            prefetch(<Totals*>context.clusters.totals + context.labels[level.indices[entry]])


cdef inline void propose_block(
    Totals* tag, MoveContext* context, Block* block, int worker, bint weighted, bint limited
) noexcept nogil:
    cdef View view = View(context.labels, context.pending, block.start, block.end - block.start)
    cdef Accumulator* accumulator = &context.state.accumulators[worker]
    cdef Move* move = context.moves + block.first_move
    cdef int32_t* queue = context.order + block.first_move
    cdef int32_t u
    cdef Py_ssize_t i, count = 0
    cdef int64_t work = 0
    for i in range(context.stride):
        u = block.start + i * STRIDE_STEP % context.stride
        while u < block.end:
            queue[count] = u
            count += context.was_active[u]
            u += context.stride
    for i in range(count):
        if context.level.n > CACHED_NODES and i + PREFETCH_DISTANCE < count:
            prefetch_nodes(tag, context, queue + i, weighted)
        u = queue[i]
        work += get_degree(context.level, u) + 4
        if propose_move(tag, context, u, view, accumulator, move, weighted, limited):
            # A cluster's term would be wrong for labels that its totals do not include yet.
            if move.target != NEW_CLUSTER and is_pairwise(tag):
                context.pending[u] = move.target
            activate_neighbors(context, u, move.target, view)
            move += 1
    block.last_move, block.work = move - context.moves, work


cdef flattened run_block_task(Totals* argument, Py_ssize_t index, int worker) noexcept nogil:
    cdef MoveContext* context = <MoveContext*>argument
    cdef Block* block = &context.round_blocks[index]
    if context.limited:
        propose_block(argument, context, block, worker, context.level.weights != NULL, True)
    elif context.level.weights != NULL or is_signed(argument):
        propose_block(argument, context, block, worker, True, False)
    else:
        propose_block(argument, context, block, worker, False, False)


cdef flattened apply_block(Totals* tag, MoveContext* context, const Block* block) noexcept nogil:
    """Apply a block's moves. Recompute the links of those that may depend on a rejected move."""
    cdef const Move* moves = context.moves
    cdef const Move* later
    cdef Totals* totals = <Totals*>context.clusters.totals
    cdef uint8_t is_stale[STALE_TABLE_SIZE]  # by the low bits of a cluster
    cdef Py_ssize_t j
    cdef int32_t u, source, target
    cdef bint has_stale_links
    memset(is_stale, 0, STALE_TABLE_SIZE)
    for j in range(block.first_move, block.last_move):
        u, target = moves[j].node, moves[j].target & (STALE_TABLE_SIZE - 1)
        source, later = context.labels[u] & (STALE_TABLE_SIZE - 1), &moves[j + PREFETCH_DISTANCE]
        if j + PREFETCH_DISTANCE < block.last_move and later.target != NEW_CLUSTER:
            prefetch(&totals[later.target])
            prefetch(&context.clusters.sizes[later.target])
            prefetch(&totals[context.labels[later.node]])
            prefetch(&context.clusters.sizes[context.labels[later.node]])
            prefetch(&moves[j + 4 * PREFETCH_DISTANCE])
        has_stale_links = moves[j].has_block_neighbor & (is_stale[source] | is_stale[target])
        if not apply_move(tag, context, &moves[j], context.recomputes_links | has_stale_links):
            context.active[u] = is_stale[source] = is_stale[target] = 1
        context.pending[u] = context.labels[u]
    context.work += block.work


cdef int run_round(
    Totals* tag, MoveContext* context, Block* blocks, Py_ssize_t count, ThreadPool pool
) except -1 nogil:
    cdef Py_ssize_t i
    cdef int32_t u, offset = 0
    for i in range(count):
        u = blocks[i].start
        memcpy(context.was_active + u, context.active + u, blocks[i].end - u)
        memset(context.active + u, 0, blocks[i].end - u)
        blocks[i].first_move = offset
        offset += blocks[i].end - u
    context.round_blocks = blocks
    pool.run(<Task>run_block_task[Totals], context, count)
    for i in range(count):
        apply_block(tag, context, &blocks[i])
    return 0


cdef int run_pass(Totals* tag, MoveContext* context, ThreadPool pool) except -1 nogil:
    cdef Py_ssize_t first = 0, step = min(context.n_blocks // ROUNDS_PER_PASS + 1, MAX_ROUND_BLOCKS)
    context.progress, context.work = 0, context.level.n // 4
    if context.n_blocks == 0:
        run_serial_pass(tag, context)
    while first < context.n_blocks and get_time() < context.state.deadline:
        run_round(tag, context, context.blocks + first, min(step, context.n_blocks - first), pool)
        first += step
    context.state.progress += context.progress
    context.state.work += context.work
    return pool.poll()


cdef int plan_visits(MoveContext* context, Arena* arena) except -1 nogil:
    """Shuffle the nodes or, on a large level, divide them into blocks and shuffle those."""
    cdef const Level* level = context.level
    cdef int64_t total_work = level.n_entries + level.n, work = 0
    cdef int64_t block_work = min(total_work // MIN_BLOCKS + 1, MAX_BLOCK_WORK)
    cdef Py_ssize_t index
    cdef int32_t u, start = 0
    context.order, context.n_blocks = <int32_t*>reserve_memory(arena, level.n, 4), 0
    if not is_large(level, context.state):
        shuffle_chunks(context.order, level.n, &context.state.random)
        return 0
    context.blocks = <Block*>allocate(arena, total_work // block_work + 1, sizeof(Block))
    for u in range(level.n):
        work += get_degree(level, u) + 1
        if work >= block_work or u == level.n - 1:
            index = draw_below(&context.state.random, context.n_blocks + 1)
            context.blocks[context.n_blocks] = context.blocks[index]
            context.blocks[index] = Block(start, u + 1, 0, 0, 0)
            context.n_blocks, start, work = context.n_blocks + 1, u + 1, 0
    context.pending = <int32_t*>memcpy(allocate(arena, level.n, 4), context.labels, level.n * 4)
    context.moves = <Move*>reserve_memory(arena, level.n + 4 * PREFETCH_DISTANCE, sizeof(Move))
    context.was_active = <uint8_t*>allocate(arena, level.n, 1)
    return 0


cdef int activate_near_moved(MoveContext* context, ThreadPool pool) except -1 nogil:
    cdef View view = View(context.labels, context.labels, 0, 0)
    cdef int32_t u
    memcpy(context.active, context.moved, context.level.n)
    for u in range(context.level.n):
        if context.moved[u]:
            activate_neighbors(context, u, context.labels[u], view)
        if u % 16384 == 16383:
            pool.poll()
    return 0


cdef void invalidate_active_margins(MoveContext* context) noexcept nogil:
    cdef Py_ssize_t u
    for u in range(0 if context.margins == NULL else context.level.n):
        context.margins[u] = -INFINITY if context.active[u] else context.margins[u]


cdef void activate_by_margin(Totals* tag, MoveContext* context, float* margins) noexcept nogil:
    """Deactivate the nodes whose margin exceeds the null model's cost in their cluster."""
    cdef Py_ssize_t u
    cdef Totals node
    cdef Mover mover
    for u in range(context.level.n):
        load_mover(&node, &mover, &context.clusters, context.level, u)
        context.active[u] = 0 < compute_leave_gain(
            &node, &mover, &context.clusters, context.labels[u], Link(margins[u], 0)
        )


cdef int merge_singletons(Totals* tag, MoveContext* context, ThreadPool pool) except -1 nogil:
    """Run a pass in which only singletons move.

    On a path with increasing weights each node joins a neighbor that then leaves, so the level
    would barely shrink without this pass.
    """
    cdef Py_ssize_t u
    invalidate_active_margins(context)
    for u in range(context.level.n):
        context.active[u] &= context.clusters.sizes[context.labels[u]] == get_size(context.level, u)
    context.only_singletons, context.activates = True, False
    return run_pass(tag, context, pool)


cdef int move_nodes(
    Totals* tag, Parameters parameters, const Level* level, int32_t* labels, uint8_t* moved,
    MoveOptions options, State* state, ThreadPool pool,
) except -1 nogil:
    """Improve labels below n until the yield falls to `min_yield`, and mark the `moved` nodes."""
    cdef Arena arena
    cdef MoveContext context
    cdef Py_ssize_t u, passes = 0, n = level.n
    cdef bint revisit_all, limited = has_size_limits(&state.limits)
    memset(&context, 0, sizeof(context))
    context.level, context.state, context.labels, context.moved = level, state, labels, moved
    context.clusters.parameters, context.limited, context.activates = parameters, limited, True
    context.salt = <uint32_t>next_random(&state.random)
    if options.min_yield and not limited:
        context.min_link_ratio = state.parameters.min_link_ratio
    context.penalty_weight = state.limits.penalty_weight * level.volume / (level.n_connected or 1)
    context.rounding = FINE_ROUNDING if level.sizes == NULL else COARSE_ROUNDING
    arena.count = 0
    try:
        sum_clusters(tag, level, labels, &context.clusters, &arena, pool)
        context.empty_clusters = <int32_t*>reserve_memory(&arena, n + 1, 4)
        for u in range(n - 1, -1, -1):
            context.empty_clusters[context.n_empty] = u
            context.n_empty += context.clusters.sizes[u] == 0
        plan_visits(&context, &arena)
        context.active = <uint8_t*>memset(allocate(&arena, n, 1), 1, n)
        if options.near_moved:
            activate_near_moved(&context, pool)
        if options.margins != NULL and is_pairwise(tag) and not is_signed(tag) and not limited:
            if options.merge_singletons:
                context.margins = options.margins
            else:
                activate_by_margin(tag, &context, options.margins)
        # From mostly singletons most nodes move, so activating all is cheaper than tracking them.
        revisit_all = 4 * context.n_empty < n and not options.near_moved
        while get_time() < state.deadline:
            passes += 1
            context.activates = not revisit_all
            context.stride = STRIDE if revisit_all else 1
            context.recomputes_links = limited or not is_pairwise(tag) or passes > UNCHECKED_PASSES
            run_pass(tag, &context, pool)
            if context.progress == 0:
                break
            if revisit_all:
                memset(context.active, 1, n)
                revisit_all = False
            if passes == (options.max_passes or MAX_PASSES) or (
                context.progress * state.pass_work
                <= options.min_yield * state.progress * context.work
            ):
                if options.merge_singletons:
                    merge_singletons(tag, &context, pool)
                break
        invalidate_active_margins(&context)
    finally:
        free_clusters(tag, &context.clusters, n, &arena)
    state.gain += context.gain
    return 0
