"""Exact closeness (Wasserman and Faust, 1994), by multi-source BFS over the graph's 2-core.

    closeness(v) = (r - 1) / (sum over u of d(v, u)) * (r - 1) / (n - 1), in a component of r

A source is weighted by the size of its pendant tree. Distances are symmetric, so a vertex's sum of
distances can be accumulated with the vertex as the target of all searches, or as the source of one.
"""

from libc.stdint cimport INT64_MAX, int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memset

from nedcore.field.importance cimport compute_scaled_closeness
from nedcore.field.multi_source_bfs cimport (
    BATCH_SIZE,
    WORDS,
    Arrivals,
    MultiSourceBfs,
    SourceSet,
    count_batches,
)
from nedcore.field.two_core cimport TwoCore
from nedcore.graph.csr cimport Csr
from nedcore.runtime.arena cimport Arena, free_arena, allocate, allocate_zeros
from nedcore.runtime.checks cimport check_indices
from nedcore.runtime.common cimport find_lower_bound, count_trailing_zeros, popcount, vectorized
from nedcore.runtime.pool cimport ThreadPool

import numpy as np

cdef enum:
    # Accumulating at the sources takes a step per bit, which costs about this many times more.
    SOURCE_SUM_COST = 12
    SMALL_WORLD_DEPTH = 4  # the typical BFS depth of one batch of sources in a small-world graph


class WorkLimitError(Exception):
    """The estimated work of the searches exceeds `max_work`."""


# The sources in one word whose subtree size minus 1 has bit `digit` set.
cdef struct BitPlane:
    uint64_t mask
    int word, digit


# The sums of the batch that runs in one slot of the search.
cdef struct Slot:
    int64_t* sums
    const int32_t* sources
    Py_ssize_t n_planes
    BitPlane planes[32 * WORDS]


cdef struct SumContext:
    const int32_t* starts
    Py_ssize_t component_count
    int32_t* sources  # ascending
    Py_ssize_t n_sources
    int32_t* subtree_size  # by index in the 2-core, as are `sources` and `sums`
    Slot* slots


cdef Py_ssize_t find_component(const SumContext* context, int32_t v) noexcept nogil:
    return find_lower_bound(context.starts, 0, context.component_count, v + 1) - 1


cdef void set_batch_bounds(
    const SumContext* context, Py_ssize_t batch, SourceSet* source_set
) noexcept nogil:
    cdef const int32_t* sources = context.sources + batch * BATCH_SIZE
    source_set.count = min(<Py_ssize_t>BATCH_SIZE, context.n_sources - batch * BATCH_SIZE)
    source_set.first = context.starts[find_component(context, sources[0])]
    source_set.last = context.starts[find_component(context, sources[source_set.count - 1]) + 1]


cdef void build_bit_planes(
    const SumContext* context, const SourceSet* source_set, Slot* slot
) noexcept nogil:
    cdef uint64_t masks[32]
    cdef uint64_t extra
    cdef int word, bit, digit
    slot.n_planes = 0
    for word in range((source_set.count + 63) // 64):
        memset(masks, 0, sizeof(masks))
        for bit in range(min(64, source_set.count - 64 * word)):
            extra = context.subtree_size[source_set.sources[64 * word + bit]] - 1
            while extra:
                masks[count_trailing_zeros(extra)] |= 1ULL << bit
                extra &= extra - 1
        for digit in range(32):
            if masks[digit]:
                slot.planes[slot.n_planes] = BitPlane(masks[digit], word, digit)
                slot.n_planes += 1


cdef void load_sources(
    void* data, Py_ssize_t slot, Py_ssize_t batch, SourceSet* source_set
) noexcept nogil:
    """Load the sources with pendant trees first, so that few words need bit planes."""
    cdef const SumContext* context = <SumContext*>data
    set_batch_bounds(context, batch, source_set)
    cdef Py_ssize_t i, front = 0, back = source_set.count
    for i in range(batch * BATCH_SIZE, batch * BATCH_SIZE + source_set.count):
        if context.subtree_size[context.sources[i]] > 1:
            source_set.sources[front] = context.sources[i]
            front += 1
        else:
            back -= 1
            source_set.sources[back] = context.sources[i]
    context.slots[slot].sources = source_set.sources
    build_bit_planes(context, source_set, &context.slots[slot])


cdef vectorized add_at_vertices(
    void* context, Py_ssize_t index, const Arrivals* arrivals
) noexcept nogil:
    cdef const Slot* slot = &(<SumContext*>context).slots[index]
    cdef const BitPlane* plane
    cdef const uint64_t* words
    cdef Py_ssize_t i, p
    cdef int64_t subtree_size
    cdef int w
    for i in range(arrivals.count):
        words = &arrivals.bits[i].word[0]
        subtree_size = 0
        for w in range(WORDS):
            subtree_size += popcount(words[w])
        for p in range(slot.n_planes):
            plane = &slot.planes[p]
            subtree_size += <int64_t>popcount(words[plane.word] & plane.mask) << plane.digit
        slot.sums[arrivals.vertices[i]] += subtree_size * arrivals.distance


cdef vectorized add_at_sources(
    void* context, Py_ssize_t index, const Arrivals* arrivals
) noexcept nogil:
    cdef const Slot* slot = &(<SumContext*>context).slots[index]
    cdef Py_ssize_t i
    cdef int64_t amount
    cdef uint64_t bits
    cdef int w
    for i in range(arrivals.count):
        amount = (<SumContext*>context).subtree_size[arrivals.vertices[i]] * arrivals.distance
        for w in range(WORDS):
            bits = arrivals.bits[i].word[w]
            while bits:
                slot.sums[slot.sources[64 * w + count_trailing_zeros(bits)]] += amount
                bits &= bits - 1


cdef void select_sources(
    SumContext* context, TwoCore core, Py_ssize_t n, uint8_t* is_needed, bint from_all_sources
) noexcept nogil:
    """List the 2-core's vertices that have a neighbor there and a needed vertex in their tree."""
    cdef Py_ssize_t i
    if not from_all_sources:
        for i in range(n - 1, core.rows.n - 1, -1):
            is_needed[core.parent[core.order[i]]] |= is_needed[core.order[i]]
    context.n_sources = 0
    for i in range(core.rows.n):
        context.subtree_size[i] = core.subtree_size[core.order[i]]
        if core.rows.indptr[i] < core.rows.indptr[i + 1]:
            context.sources[context.n_sources] = i
            context.n_sources += from_all_sources | is_needed[core.order[i]]


cdef double estimate_work(TwoCore core) noexcept nogil:
    """Return the sum of vertices times edges over the 2-core's components, scaled by BFS depth.

    A batch visits each vertex once per distinct distance to its sources. So sources that are far
    apart share less work, and on a ring they share none.
    """
    cdef Py_ssize_t component, first, last
    cdef double work = 0
    for component in range(core.component_count):
        first, last = core.starts[component], core.starts[component + 1]
        work += 0.5 * (last - first) * (core.rows.indptr[last] - core.rows.indptr[first])
    return work * max(core.ball_depth / SMALL_WORLD_DEPTH, 1)


cdef int64_t* sum_distances(
    SumContext* context, TwoCore core, bint from_all_sources, Arena* arena, ThreadPool pool
) except NULL:
    """Return each 2-core vertex's sum of distances to the others, weighted by subtree size."""
    cdef Py_ssize_t batch, slot, i, span = 0
    cdef SourceSet source_set
    for batch in range(count_batches(context.n_sources)):
        set_batch_bounds(context, batch, &source_set)
        span = max(span, source_set.last - source_set.first)
    cdef MultiSourceBfs bfs = MultiSourceBfs()
    bfs.allocate_batches(core.rows, span, context.n_sources, pool)
    context.slots = <Slot*>allocate(arena, bfs.slot_count, sizeof(Slot))
    sums = <int64_t*>allocate_zeros(arena, bfs.slot_count * core.rows.n, sizeof(int64_t))
    for slot in range(bfs.slot_count):
        context.slots[slot].sums = sums + slot * core.rows.n
    with nogil:
        if from_all_sources:
            bfs.run(load_sources, add_at_vertices, context, context.n_sources, INT64_MAX, pool)
        else:
            bfs.run(load_sources, add_at_sources, context, context.n_sources, INT64_MAX, pool)
        for slot in range(1, bfs.slot_count):
            for i in range(core.rows.n):
                sums[i] += context.slots[slot].sums[i]
    return sums


cdef void add_trees(
    TwoCore core, Py_ssize_t n, const int64_t* sums, int64_t* farness, int32_t* size
) noexcept nogil:
    """Compute every vertex's sum of distances and component size from the 2-core's `sums`."""
    cdef Py_ssize_t component, i
    cdef int64_t depth_sum, member_count
    cdef int32_t v, parent
    for i in range(n - 1, core.rows.n - 1, -1):
        v = core.order[i]
        farness[core.parent[v]] += farness[v] + core.subtree_size[v]
    for component in range(core.component_count):
        depth_sum = member_count = 0
        for i in range(core.starts[component], core.starts[component + 1]):
            depth_sum += farness[core.order[i]]
            member_count += core.subtree_size[core.order[i]]
        for i in range(core.starts[component], core.starts[component + 1]):
            farness[core.order[i]], size[core.order[i]] = sums[i] + depth_sum, member_count
    # A child is one hop nearer than its parent to its subtree, and one hop farther from the rest.
    for i in range(core.rows.n, n):
        v = core.order[i]
        parent = core.parent[v]
        size[v] = size[parent]
        farness[v] = farness[parent] + size[v] - 2 * <int64_t>core.subtree_size[v]


def compute_closeness(
    Csr csr not None, const int32_t[::1] vertices, double max_work, ThreadPool pool not None
):
    """Return the closeness of the `vertices` of a symmetric matrix, or of all if that is None.

    Raise WorkLimitError if `estimate_work` exceeds `max_work`.
    """
    cdef Py_ssize_t i, v, n = csr.n, count = n if vertices is None else len(vertices)
    cdef const int32_t* requested = check_indices(vertices, count, n, "vertex")
    cdef TwoCore core = TwoCore()
    core.build(csr, BATCH_SIZE, pool)
    if estimate_work(core) > max_work:
        raise WorkLimitError
    result = np.empty(count)
    cdef double[::1] closeness = result
    cdef bint from_all_sources = SOURCE_SUM_COST * count >= n
    cdef SumContext context = SumContext(core.starts, core.component_count, NULL, 0, NULL, NULL)
    cdef const int64_t* sums
    cdef Arena arena
    arena.count = 0
    try:
        context.sources = <int32_t*>allocate(&arena, n, sizeof(int32_t))
        context.subtree_size = <int32_t*>allocate(&arena, n, sizeof(int32_t))
        is_needed = <uint8_t*>allocate_zeros(&arena, n, sizeof(uint8_t))
        farness = <int64_t*>allocate_zeros(&arena, n, sizeof(int64_t))
        size = <int32_t*>allocate(&arena, n, sizeof(int32_t))
        for i in range(0 if requested == NULL else count):
            is_needed[requested[i]] = True
        select_sources(&context, core, n, is_needed, from_all_sources)
        sums = sum_distances(&context, core, from_all_sources, &arena, pool)
        with nogil:
            add_trees(core, n, sums, farness, size)
            for i in range(count):
                v = i if requested == NULL else requested[i]
                closeness[i] = compute_scaled_closeness(farness[v], size[v], n)
    finally:
        free_arena(&arena)
    return result
