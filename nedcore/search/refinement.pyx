"""Leiden's refinement (Traag, Waltman and van Eck, 2019): connected subclusters of each cluster.

Every node starts as a singleton. Each remaining singleton joins the subcluster of its cluster with
the highest join gain, if that is positive. The published algorithm chooses at random.

The id of a subcluster is the index of its first node in the list of nodes sorted by cluster. One
range check then tests whether a neighbor is in the same cluster, and clusters can run in parallel:
an id that another worker is changing is out of range before and after the change.
"""

from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.string cimport memset

from nedcore.runtime.arena cimport Arena, allocate, allocate_zeros
from nedcore.runtime.common cimport flattened, load32, prefetch, store32
from nedcore.runtime.pool cimport Task
from nedcore.runtime.sorting cimport group_members
from nedcore.search.choice cimport Choice, choose_cluster, needs_counts
from nedcore.search.level cimport get_count, get_degree, get_weight
from nedcore.search.neighbor_weights cimport MAX_DIRECT, Accumulator
from nedcore.search.objective cimport (
    Clusters, Link, Mover, add_node, free_clusters, is_pairwise, is_signed, load_mover, load_node,
    update_shared_term, update_term,
)
from nedcore.search.ordering cimport compact_labels, shuffle_chunks
from nedcore.search.state cimport is_large

cdef enum:
    TASK_ENTRIES = 1 << 15
    MAX_TASK_ENTRIES = 1 << 22  # A task then pauses, so that KeyboardInterrupt is checked.


# The remaining indices of a range of complete clusters.
cdef struct Chunk:
    int32_t next, end


cdef struct RefinementContext:
    const Level* level
    State* state
    const int32_t* labels
    int32_t* subclusters
    int32_t* starts
    int32_t* members
    Clusters clusters  # by subcluster. The shared sum keeps its value for singletons.
    uint8_t* has_grown  # by subcluster: whether a node has joined it, which pins its first node
    Chunk* chunks


cdef inline Link compute_subcluster_link(
    const RefinementContext* context, int32_t u, int32_t subcluster, bint counted
) noexcept nogil:
    cdef const Level* level = context.level
    cdef Link link = Link(0, 0)
    cdef int64_t entry
    for entry in range(level.first[u], level.last[u]):
        if load32(&context.subclusters[level.indices[entry]]) == subcluster:
            link.weight += get_weight(level, entry)
            link.count += get_count(level, entry) if counted else 0
    return link if counted else Link(link.weight, link.weight)


cdef inline void assign_node(
    Totals* tag, RefinementContext* context, int32_t index, Accumulator* accumulator, bint weighted
) noexcept nogil:
    cdef const Level* level = context.level
    cdef const int32_t* indices = level.indices
    cdef const int32_t* subclusters = context.subclusters
    cdef const float* weights = level.weights
    cdef int32_t* input_clusters = accumulator.input_clusters
    cdef float* input_weights = accumulator.input_weights
    cdef int32_t subcluster, u = context.members[index], start = context.starts[context.labels[u]]
    cdef uint32_t size = context.starts[context.labels[u] + 1] - start
    cdef bint counted = needs_counts(tag, level, weighted)
    cdef Py_ssize_t length = 0
    cdef int64_t entry
    for entry in range(level.first[u], level.last[u]):
        subcluster = load32(&subclusters[indices[entry]])
        input_clusters[length] = subcluster - start
        if weighted:
            input_weights[length] = weights[entry]
        if counted:
            accumulator.input_counts[length] = get_count(level, entry)
        length += (<uint32_t>(subcluster - start) < size) & (subcluster != index)

    cdef Totals* totals = <Totals*>context.clusters.totals
    cdef Totals node
    cdef Mover mover
    cdef Link link = Link(0, 0)
    cdef Choice choice
    memset(&choice, 0, sizeof(choice))
    load_mover(&node, &mover, &context.clusters, level, u)
    choose_cluster(
        &node, &mover, &totals[start], size, accumulator, length, &choice, weighted, counted
    )
    if choice.cluster >= 0:
        subcluster = start + choice.cluster
        if not is_pairwise(tag):
            link = compute_subcluster_link(context, u, subcluster, counted)
        add_node(&totals[subcluster], &node, link, 1)
        update_term(mover.parameters, &totals[subcluster])
        store32(&context.subclusters[u], subcluster)
        context.has_grown[subcluster] = 1


cdef flattened refine_chunk(Totals* argument, Py_ssize_t task, int worker) noexcept nogil:
    cdef RefinementContext* context = <RefinementContext*>argument
    cdef Accumulator* accumulator = &context.state.accumulators[worker]
    cdef const Level* level = context.level
    cdef int32_t u, index = context.chunks[task].next, end = context.chunks[task].end
    cdef int64_t work = 0
    while index < end and work < MAX_TASK_ENTRIES:
        if level.n > MAX_DIRECT and index < end - 16:
            prefetch(&level.first[context.members[index + 16]])
            u = context.members[index + 8]
            prefetch(&level.indices[level.first[u]])
            prefetch(&level.indices[level.first[u]] + 16)
            prefetch(&level.columns[u * level.n_columns])
            prefetch(&context.labels[u])
            if level.weights != NULL:
                prefetch(&level.weights[level.first[u]])
                prefetch(&level.weights[level.first[u]] + 16)
        if not context.has_grown[index]:
            work += get_degree(level, context.members[index]) + 4
            if level.weights != NULL or is_signed(argument):
                assign_node(argument, context, index, accumulator, True)
            else:
                assign_node(argument, context, index, accumulator, False)
        index += 1
    context.chunks[task].next = index


cdef Py_ssize_t refine_clusters(
    Totals* tag, Parameters parameters, const Level* level, const int32_t* labels,
    Py_ssize_t cluster_count, int32_t* subclusters, State* state, ThreadPool pool,
) except -1 nogil:
    """Write each node's subcluster, numbered in the order of the clusters. Return their count."""
    cdef Arena arena
    cdef RefinementContext context
    cdef Py_ssize_t i, n = level.n, chunk_count = 0, unfinished_count, chunk_size = n
    cdef int32_t start = 0
    cdef Totals* totals
    cdef Totals node
    if is_large(level, state):
        chunk_size = n * TASK_ENTRIES // (level.n_entries + n) + 1
    context.level, context.state, context.labels = level, state, labels
    context.subclusters, context.clusters = subclusters, Clusters(parameters, NULL, NULL, 0, 0)
    arena.count = 0
    try:
        context.starts = <int32_t*>allocate(&arena, cluster_count + 2, 4)
        context.members = <int32_t*>allocate(&arena, n, 4)
        context.has_grown = <uint8_t*>allocate_zeros(&arena, n, 1)
        context.chunks = <Chunk*>allocate(&arena, n // chunk_size + 1, sizeof(Chunk))
        shuffle_chunks(subclusters, n, &state.random)
        group_members(labels, subclusters, n, cluster_count, context.starts, context.members)
        pool.poll()
        totals = <Totals*>allocate(&arena, n, sizeof(Totals))
        context.clusters.totals = totals
        for i in range(n):
            subclusters[context.members[i]] = i
            load_node(&node, level, context.members[i])
            memset(&totals[i], 0, sizeof(Totals))
            add_node(&totals[i], &node, Link(0, 0), 1)
            update_term(parameters, &totals[i])
        update_shared_term(totals, n, &context.clusters, 0)
        for i in range(1, cluster_count + 1):
            if context.starts[i] - start >= chunk_size or i == cluster_count:
                context.chunks[chunk_count] = Chunk(start, context.starts[i])
                chunk_count, start = chunk_count + 1, context.starts[i]
        while chunk_count:
            pool.run(<Task>refine_chunk[Totals], &context, chunk_count)
            unfinished_count = 0
            for i in range(chunk_count):
                context.chunks[unfinished_count] = context.chunks[i]
                unfinished_count += context.chunks[i].next < context.chunks[i].end
            chunk_count = unfinished_count
        return compact_labels(subclusters, n, context.members)
    finally:
        free_clusters(tag, &context.clusters, n, &arena)
