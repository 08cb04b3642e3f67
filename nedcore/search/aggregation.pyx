"""Aggregation (Blondel et al., 2008): each group of nodes becomes one node of a coarser level.

With S the matrix of nodes by groups, the coarse matrix is Sᵀ A S. Its diagonal becomes the inner
weights, and sizes and columns add up, so every objective keeps its value.

The lengths of the coarse rows are unknown in advance, so each worker claims slabs from a shared
buffer. The offsets of the rows depend on thread timing; their contents do not.
"""

from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memset

from nedcore.runtime.arena cimport allocate, allocate_zeros, free_arena
from nedcore.runtime.common cimport atomic_add, flattened, prefetch
from nedcore.runtime.sorting cimport group_members
from nedcore.search.level cimport get_count, get_degree, get_size
from nedcore.search.neighbor_weights cimport (
    BATCH_SIZE, MAX_DIRECT, Accumulator, add_inputs, begin_sums, get_cluster, pop_count, pop_weight,
)
from nedcore.search.sparse_vector cimport sum_vectors
from nedcore.search.state cimport is_large

cdef enum:
    SLAB_SIZE = 1 << 14  # entries
    TASK_ENTRIES = 1 << 15


cdef struct Slab:
    int64_t next, end, n_entries
    char padding[104]  # prevents false sharing between workers


cdef struct AggregationContext:
    const Level* fine
    Level* coarse
    State* state
    const int32_t* groups
    int32_t* starts
    int32_t* members
    int32_t* bounds  # task t sums the groups bounds[t]:bounds[t + 1]
    Slab* slabs
    int64_t claimed


cdef inline int64_t claim_entries(
    AggregationContext* context, Slab* slab, Py_ssize_t length
) noexcept nogil:
    slab.n_entries += length
    if slab.next + length > slab.end:
        if length > SLAB_SIZE // 8:
            return atomic_add(&context.claimed, length)
        slab.next = atomic_add(&context.claimed, SLAB_SIZE)
        slab.end = slab.next + SLAB_SIZE
    slab.next += length
    return slab.next - length


cdef inline void sum_group(
    AggregationContext* context, int32_t group, int worker, bint weighted, bint counted
) noexcept nogil:
    cdef const Level* fine = context.fine
    cdef Level* coarse = context.coarse
    cdef Accumulator* sums = &context.state.accumulators[worker]
    cdef const int32_t* indices = fine.indices
    cdef const float* weights = fine.weights
    cdef const int32_t* groups = context.groups
    cdef int32_t* clusters = sums.input_clusters
    cdef float* input_weights = sums.input_weights
    cdef int32_t u, target
    cdef Py_ssize_t i, count = 0
    cdef int64_t entry, work = 0
    cdef double weight, row_weight, inner = 0, inner_count = 0
    if coarse.n > MAX_DIRECT:
        for i in range(context.starts[group], context.starts[group + 1]):
            if i + 16 < fine.n:
                prefetch(&fine.first[context.members[i + 16]])
            work += get_degree(fine, context.members[i])
    begin_sums(sums, work, coarse.n)
    for i in range(context.starts[group], context.starts[group + 1]):
        if fine.n > MAX_DIRECT and i + 16 < fine.n:
            prefetch(&fine.first[context.members[i + 16]])
            entry = fine.first[context.members[i + 6]]
            prefetch(&indices[entry])
            prefetch(&indices[entry] + 16)
            if weighted:
                prefetch(&weights[entry])
                prefetch(&weights[entry] + 16)
        u = context.members[i]
        if count > BATCH_SIZE:
            add_inputs(sums, count, weighted, counted)
            count = 0
        row_weight = 0 if weighted else get_degree(fine, u)
        for entry in range(fine.first[u], fine.last[u]):
            target = groups[indices[entry]]
            clusters[count] = target
            if weighted:
                input_weights[count] = weights[entry]
                row_weight += weights[entry]
            if counted:
                sums.input_counts[count] = get_count(fine, entry)
                inner_count += get_count(fine, entry)
            count += target != group
        inner += row_weight
    add_inputs(sums, count, weighted, counted)
    entry = claim_entries(context, &context.slabs[worker], sums.slot_count)
    (<int64_t*>coarse.first)[group] = entry
    (<int64_t*>coarse.last)[group] = entry + sums.slot_count
    for i in range(sums.slot_count):
        (<int32_t*>coarse.indices)[entry + i] = get_cluster(sums, i)
        (<float*>coarse.weights)[entry + i] = weight = pop_weight(sums, i)
        inner -= weight
        if counted:
            (<float*>coarse.counts)[entry + i] = weight = pop_count(sums, i)
            inner_count -= weight
    (<double*>coarse.inner_weights)[group] = inner
    if counted:
        (<double*>coarse.inner_counts)[group] = inner_count


cdef flattened sum_groups(void* argument, Py_ssize_t task, int worker) noexcept nogil:
    cdef AggregationContext* context = <AggregationContext*>argument
    cdef int32_t group
    for group in range(context.bounds[task], context.bounds[task + 1]):
        if context.fine.has_counts:
            sum_group(context, group, worker, context.fine.weights != NULL, True)
        elif context.fine.weights != NULL:
            sum_group(context, group, worker, True, False)
        else:
            sum_group(context, group, worker, False, False)


cdef inline void add_rows(
    const double* fine, const int32_t* groups, Py_ssize_t n, Py_ssize_t width, const double* coarse
) noexcept nogil:
    cdef Py_ssize_t u, j
    for j in range(0 if fine == NULL else width):
        for u in range(n):
            (<double*>coarse)[groups[u] * width + j] += fine[u * width + j]


cdef int sum_node_data(
    const Level* fine, const int32_t* groups, Level* coarse, Arena* arena
) except -1 nogil:
    cdef Py_ssize_t u, count = coarse.n, row_size = fine.n_columns * sizeof(double)
    cdef int32_t* sizes = <int32_t*>memset(allocate(arena, count, 4), 0, count * 4)
    cdef uint8_t* fixed = NULL if fine.fixed == NULL else <uint8_t*>allocate_zeros(arena, count, 1)
    coarse.sizes, coarse.fixed = sizes, fixed
    for u in range(fine.n):
        sizes[groups[u]] += get_size(fine, u)
        if fixed != NULL:
            fixed[groups[u]] |= fine.fixed[u]
    coarse.columns = <double*>memset(allocate(arena, count, row_size), 0, count * row_size)
    add_rows(fine.columns, groups, fine.n, fine.n_columns, coarse.columns)
    add_rows(fine.inner_weights, groups, fine.n, 1, coarse.inner_weights)
    add_rows(fine.inner_counts, groups, fine.n, 1, coarse.inner_counts)
    if fine.vectors != NULL:
        coarse.vectors = sum_vectors(fine.vectors, groups, fine.n, count, arena)
    return 0


cdef int aggregate(
    const Level* fine, const int32_t* groups, Py_ssize_t count, Level* coarse,
    Arena* output_arena, State* state, ThreadPool pool,
) except -1 nogil:
    """Fill `coarse`, allocated in `output_arena`, with a node for each of `count` groups."""
    cdef Arena arena
    cdef AggregationContext context
    cdef Py_ssize_t i, size, tasks = 0, n = fine.n, chunk_size = n + 1
    # Only the pages that are written become resident.
    cdef int64_t capacity = min(fine.n_entries, <int64_t>count * count)
    if is_large(fine, state):
        chunk_size = n * TASK_ENTRIES // (fine.n_entries + n) + 1
        capacity += capacity // 7 + (pool.size + 1) * SLAB_SIZE
    coarse[0] = fine[0]
    coarse.n, coarse.n_entries = count, 0
    coarse.first = <int64_t*>allocate(output_arena, 2 * count, 8)
    coarse.last = coarse.first + count
    coarse.indices = <int32_t*>allocate(output_arena, capacity, 4)
    coarse.weights = <float*>allocate(output_arena, capacity, 4)
    coarse.inner_weights = <double*>allocate(output_arena, count, 8)
    if fine.has_counts:
        coarse.counts = <float*>allocate(output_arena, capacity, 4)
        coarse.inner_counts = <double*>allocate(output_arena, count, 8)
    arena.count = 0
    try:
        context.fine, context.coarse, context.state = fine, coarse, state
        context.groups, context.claimed = groups, 0
        context.starts = <int32_t*>allocate(&arena, count + 2, 4)
        context.members = <int32_t*>allocate(&arena, n, 4)
        context.bounds = <int32_t*>allocate_zeros(&arena, n // chunk_size + 2, 4)
        context.slabs = <Slab*>allocate_zeros(&arena, pool.size, sizeof(Slab))
        if not is_large(fine, state):
            context.slabs[0].end = capacity
        group_members(groups, NULL, n, count, context.starts, context.members)
        for i in range(1, count + 1):
            size = context.starts[i] - context.starts[context.bounds[tasks]]
            if size >= chunk_size or i == count:
                tasks += 1
                context.bounds[tasks] = i
        pool.run(sum_groups, &context, tasks)
        for i in range(pool.size):
            coarse.n_entries += context.slabs[i].n_entries
    finally:
        free_arena(&arena)
    return sum_node_data(fine, groups, coarse, output_arena)
