"""Closeness estimated from the distances to a few fixed vertices in each component.

    sum over u of d(v, u) ~ (r - 1) * mean over pivots p of d(v, p), in a component of r vertices

The estimate is that of Eppstein and Wang (2004). One search starts from a pivot of every
component. It reads the edges about once whatever the diameter, and needs nine bytes a vertex.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memset

from nedcore.field.importance cimport compute_scaled_closeness
from nedcore.graph.components cimport label_components
from nedcore.graph.csr cimport Csr
from nedcore.runtime.arena cimport Arena, free_arena, allocate, allocate_zeros
from nedcore.runtime.common cimport Rows, atomic_add, prefetch
from nedcore.runtime.pool cimport ThreadPool
from nedcore.runtime.random cimport draw_below
from nedcore.runtime.resumable cimport SLICE, count_slots, run_resumable
from nedcore.runtime.sorting cimport group_members

import numpy as np

cdef enum:
    BYTES_PER_VERTEX = 9  # of one search
    PUSH_COST_FACTOR = 8  # relative to a pull step, which stops at the first visited neighbor


# The frontier is queue[head:level_end]; the next one grows from there to `tail`.
cdef struct Search:
    int32_t* queue
    int32_t* distance
    uint8_t* reached
    Py_ssize_t head, level_end, tail, cursor
    int64_t unvisited_entries
    int32_t level
    bint is_pulling
    char padding[64]  # prevents false sharing between workers


cdef struct PivotContext:
    Rows rows
    int32_t* members  # the vertices, by component
    int32_t* starts
    Py_ssize_t component_count, pivots
    uint8_t* is_pivot
    int64_t* sums
    Search* searches


cdef void begin_search(void* data, Py_ssize_t slot, Py_ssize_t index) noexcept nogil:
    """Divide each component into equal strata, and draw a pivot from stratum `index`."""
    cdef const PivotContext* context = <PivotContext*>data
    cdef Search* search = &context.searches[slot]
    cdef int64_t component, size, stratum_count, low, high
    cdef uint64_t state
    cdef int32_t pivot
    memset(search.reached, 0, context.rows.n)
    memset(search.distance, 0, context.rows.n * sizeof(int32_t))
    search.tail = search.level_end = search.level = 0
    search.unvisited_entries = context.rows.indptr[context.rows.n]
    for component in range(context.component_count):
        size = context.starts[component + 1] - context.starts[component]
        stratum_count = min(size, context.pivots)
        if index < stratum_count:
            low, high = size * index // stratum_count, size * (index + 1) // stratum_count
            state = index
            low += draw_below(&state, high - low)
            pivot = context.members[context.starts[component] + low]
            search.queue[search.tail], context.is_pivot[pivot] = pivot, True
            search.tail += 1
    start_next_level(&context.rows, search)


cdef inline void start_next_level(const Rows* rows, Search* search) noexcept nogil:
    cdef Py_ssize_t i
    cdef int64_t entries = 0
    cdef int32_t v
    for i in range(search.level_end, search.tail):
        v = search.queue[i]
        search.reached[v], search.distance[v] = True, search.level
        entries += rows.indptr[v + 1] - rows.indptr[v]
    search.head, search.level_end, search.cursor = search.level_end, search.tail, 0
    search.level += 1
    search.unvisited_entries -= entries
    search.is_pulling = PUSH_COST_FACTOR * entries > search.unvisited_entries + rows.n


cdef inline int64_t run_push_step(const Rows* rows, Search* search) noexcept nogil:
    cdef const int32_t* indices = rows.indices
    cdef int32_t* queue = search.queue
    cdef uint8_t* reached = search.reached
    cdef Py_ssize_t head = search.head, tail = search.tail
    cdef int64_t entry, work = 1
    cdef int32_t u, v
    while head < search.level_end and work < SLICE:
        if head + 8 < tail:
            prefetch(indices + rows.indptr[queue[head + 8]])
        u = queue[head]
        for entry in range(rows.indptr[u], rows.indptr[u + 1]):
            v = queue[tail] = indices[entry]
            tail += not reached[v]
            reached[v] = True
        work += 1 + rows.indptr[u + 1] - rows.indptr[u]
        head += 1
    search.head, search.tail = head, tail
    if head == search.level_end:
        start_next_level(rows, search)
    return work


cdef inline int64_t run_pull_step(const Rows* rows, Search* search) noexcept nogil:
    cdef Py_ssize_t v = search.cursor
    cdef int64_t entry, work = 1
    while v < rows.n and work < SLICE:
        if not search.reached[v]:
            prefetch(rows.indices + rows.indptr[min(v + 16, rows.n)])
            for entry in range(rows.indptr[v], rows.indptr[v + 1]):
                work += 1
                if search.reached[rows.indices[entry]]:
                    search.queue[search.tail] = v
                    search.tail += 1
                    break
        work += 1
        v += 1
    search.cursor = v
    if v == rows.n:
        start_next_level(rows, search)
    return work


cdef bint resume_search(void* data, Py_ssize_t slot) noexcept nogil:
    cdef const PivotContext* context = <PivotContext*>data
    cdef Search* search = &context.searches[slot]
    cdef Py_ssize_t v, stop
    cdef int64_t work = 0
    if search.head < search.tail:
        while search.head < search.tail and work < SLICE:
            if search.is_pulling:
                work += run_pull_step(&context.rows, search)
            else:
                work += run_push_step(&context.rows, search)
        return False
    stop = min(search.cursor + SLICE, context.rows.n)
    for v in range(search.cursor, stop):
        if search.distance[v]:
            atomic_add(&context.sums[v], search.distance[v])
    search.cursor = stop
    return stop == context.rows.n


def estimate_closeness(Csr csr not None, Py_ssize_t pivots, ThreadPool pool not None):
    """Return each vertex's closeness in a symmetric matrix, from two or more pivots per component.

    The mean distance to the pivots, excluding the vertex itself, estimates its mean distance.
    """
    cdef Py_ssize_t slot, v, size, max_size = 0, n = csr.n
    cdef Py_ssize_t slot_count = count_slots(pool, pivots, BYTES_PER_VERTEX * n)
    result = np.empty(n)
    cdef double[::1] closeness = result
    cdef double farness, sample_size, progress_target = pool.progress_target
    cdef PivotContext context
    cdef Arena arena
    context.rows, arena.count = csr.rows, 0
    try:
        component = <int32_t*>allocate(&arena, n, sizeof(int32_t))
        context.members = <int32_t*>allocate(&arena, n, sizeof(int32_t))
        context.starts = <int32_t*>allocate(&arena, n + 2, sizeof(int32_t))
        context.is_pivot = <uint8_t*>allocate_zeros(&arena, n, sizeof(uint8_t))
        context.sums = <int64_t*>allocate_zeros(&arena, n, sizeof(int64_t))
        context.searches = <Search*>allocate(&arena, slot_count, sizeof(Search))
        queues = <int32_t*>allocate(&arena, slot_count * (n + 1), sizeof(int32_t))
        distances = <int32_t*>allocate(&arena, slot_count * n, sizeof(int32_t))
        reached = <uint8_t*>allocate(&arena, slot_count * n, sizeof(uint8_t))
        with nogil:
            for slot in range(slot_count):
                context.searches[slot].queue = queues + slot * (n + 1)
                context.searches[slot].distance = distances + slot * n
                context.searches[slot].reached = reached + slot * n
            pool.progress_target = pool.progress
            context.component_count = label_components(&context.rows, NULL, component, pool)
            group_members(
                component, NULL, n, context.component_count, context.starts, context.members
            )
            for v in range(context.component_count):
                max_size = max(max_size, context.starts[v + 1] - context.starts[v])
            context.pivots, pool.progress_target = min(pivots, max_size), progress_target
            run_resumable(pool, begin_search, resume_search, &context, context.pivots, slot_count)
            for v in range(n):
                size = context.starts[component[v] + 1] - context.starts[component[v]]
                sample_size = max(min(size, pivots) - context.is_pivot[v], 1)
                farness = context.sums[v] * ((size - 1) / sample_size)
                closeness[v] = compute_scaled_closeness(farness, size, n)
    finally:
        free_arena(&arena)
    return result
