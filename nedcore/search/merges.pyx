"""Greedy merges (Clauset, Newman and Moore, 2004), to reach a cluster count or a minimum size.

Each node of the level is a cluster. One round applies the merges with the highest join gain, even
if it is negative. A node that another has joined does not move until the next round.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint8_t

from nedcore.runtime.arena cimport Arena, allocate, allocate_zeros
from nedcore.runtime.heap cimport Heap, HeapEntry, heap_pop, heap_push
from nedcore.runtime.random cimport draw_below
from nedcore.search.choice cimport needs_counts
from nedcore.search.evaluation cimport sum_clusters
from nedcore.search.level cimport get_count, get_degree, get_size, get_weight, is_fixed
from nedcore.search.limits cimport Limits
from nedcore.search.neighbor_weights cimport (
    Accumulator, add_inputs, begin_sums, get_cluster, pop_count, pop_weight,
)
from nedcore.search.objective cimport (
    Clusters, Link, Mover, compute_join_gain, free_clusters, load_mover, update_cluster,
)
from nedcore.search.ordering cimport fill_singletons

cdef enum:  # A node is requeued at most once, or a star would take quadratic time.
    QUEUED, REQUEUED, MERGED


cdef struct MergeContext:
    const Level* level
    const Limits* limits
    Accumulator* accumulator
    Clusters clusters
    int32_t* groups
    int32_t* partners  # for a node without an edge, the node that it may join; otherwise itself
    uint8_t* fixed  # by group


cdef struct Merge:
    int32_t group
    double gain
    Link link


cdef inline void evaluate_merge(
    const Totals* node, const Mover* mover, const MergeContext* context, int32_t u, int32_t group,
    Link link, Merge* best,
) noexcept nogil:
    cdef bint too_large = context.clusters.sizes[group] > context.limits.max_size - mover.size
    if group == u or too_large or context.fixed[u] & context.fixed[group]:
        return
    cdef Totals* totals = <Totals*>context.clusters.totals
    cdef double gain = compute_join_gain(node, mover, &totals[group], link)
    if best.group < 0 or gain > best.gain:
        best[0] = Merge(group, gain, link)


cdef Merge find_best_merge(Totals* node, MergeContext* context, int32_t u) noexcept nogil:
    """Load the singleton u into `node`, and return its best merge or one with the group −1."""
    cdef const Level* level = context.level
    cdef Accumulator* accumulator = context.accumulator
    cdef bint counted = needs_counts(node, level, True)
    cdef Merge best = Merge(-1, -INFINITY, Link(0, 0))
    cdef Link link = Link(0, 0), partner_link = link  # which has only negative edges
    cdef Mover mover
    cdef Py_ssize_t i, degree = get_degree(level, u)
    cdef int64_t entry
    cdef int32_t group, partner = context.groups[context.partners[u]]
    load_mover(node, &mover, &context.clusters, level, u)
    for i in range(degree):
        entry = level.first[u] + i
        accumulator.input_clusters[i] = context.groups[level.indices[entry]]
        accumulator.input_weights[i] = get_weight(level, entry)
        if counted:
            accumulator.input_counts[i] = get_count(level, entry)
    begin_sums(accumulator, degree, level.n)
    add_inputs(accumulator, degree, True, counted)
    for i in range(accumulator.slot_count):
        group = get_cluster(accumulator, i)
        link.count = pop_count(accumulator, i)
        link.weight = pop_weight(accumulator, i)
        if not counted:
            link.count = link.weight
        if link.count > 0:
            evaluate_merge(node, &mover, context, u, group, link, &best)
        elif group == partner:
            partner_link = link
    evaluate_merge(node, &mover, context, u, partner, partner_link, &best)
    return best


cdef inline bint needs_merge(const MergeContext* context, Py_ssize_t u) noexcept nogil:
    return context.limits.min_size == 1 or get_size(context.level, u) < context.limits.min_size


cdef inline bint has_positive_edge(const Level* level, Py_ssize_t u) noexcept nogil:
    cdef int64_t entry
    for entry in range(level.first[u], level.last[u]):
        if get_count(level, entry) > 0:
            return True
    return False


cdef void pair_components(MergeContext* context, Heap* heap) noexcept nogil:
    """Assign partners to the nodes without a positive edge, which are unions of components.

    They are paired in order of mass. The first may instead join the other node of minimum mass.
    """
    cdef const Level* level = context.level
    cdef Py_ssize_t u, j
    cdef int32_t unpaired = -1, first = -1, min_node = -1
    cdef double mass, min_mass = INFINITY
    for u in range(level.n):
        mass = 0
        for j in range(level.n_columns):
            mass += level.columns[u * level.n_columns + j]
        if needs_merge(context, u) and not has_positive_edge(level, u):
            heap_push(heap, HeapEntry(mass, get_size(level, u), u))
        elif mass < min_mass:
            min_node, min_mass = u, mass
    while heap.count:
        u = heap_pop(heap).item
        if first < 0:
            first = u
        if unpaired >= 0:
            context.partners[u] = unpaired
        unpaired = u if unpaired < 0 else -1
    if first >= 0 and min_node >= 0 and (unpaired == first or context.limits.min_size == 1):
        context.partners[first] = min_node


cdef Py_ssize_t merge_nodes(
    Totals* tag, Parameters parameters, const Level* level, int32_t* groups, Py_ssize_t max_merges,
    bint join_components, State* state, ThreadPool pool,
) except -1 nogil:
    """Apply up to `max_merges` merges, write each node's group, and return the number of merges.

    If `min_size` is above 1, only smaller nodes move. With `join_components`, a node without an
    edge may join any other.
    """
    cdef Arena arena
    cdef MergeContext context
    cdef Heap heap = Heap(NULL, 0, NULL)
    cdef Merge merge
    cdef Totals node
    cdef HeapEntry top
    cdef Py_ssize_t u, n = level.n, merge_count = 0, offset = draw_below(&state.random, n)
    cdef uint8_t* status
    context.level, context.limits, context.accumulator = level, &state.limits, state.accumulators
    context.groups, context.clusters = groups, Clusters(parameters, NULL, NULL, 0, 0)
    fill_singletons(groups, n)
    arena.count = 0
    try:
        sum_clusters(tag, level, groups, &context.clusters, &arena, pool)
        heap.entries = <HeapEntry*>allocate(&arena, n, sizeof(HeapEntry))
        context.partners = <int32_t*>allocate(&arena, n, 4)
        context.fixed = <uint8_t*>allocate(&arena, n, 1)
        status = <uint8_t*>allocate_zeros(&arena, n, 1)
        for u in range(n):
            context.partners[u], context.fixed[u] = u, is_fixed(level, u)
        if join_components:
            pair_components(&context, &heap)
        for u in range(n):
            if needs_merge(&context, u):
                merge = find_best_merge(&node, &context, u)
                if merge.group >= 0:
                    heap_push(&heap, HeapEntry(-merge.gain, (u + offset) % n, u))
            if u % 4096 == 0:
                pool.poll()
        while heap.count and merge_count < max_merges:
            top = heap_pop(&heap)
            u = top.item
            if heap.count % 4096 == 0:
                pool.poll()
            if status[u] == MERGED:
                continue
            merge = find_best_merge(&node, &context, u)
            if merge.group < 0:
                continue
            if status[u] == QUEUED and heap.count and -merge.gain > heap.entries[0].key:
                status[u] = REQUEUED
                heap_push(&heap, HeapEntry(-merge.gain, top.tie, u))
                continue
            update_cluster(&node, get_size(level, u), &context.clusters, u, Link(0, 0), -1)
            update_cluster(&node, get_size(level, u), &context.clusters, merge.group, merge.link, 1)
            groups[u] = merge.group
            status[u] = status[merge.group] = MERGED
            context.fixed[merge.group] |= context.fixed[u]
            merge_count += 1
    finally:
        free_clusters(tag, &context.clusters, n, &arena)
    return merge_count
