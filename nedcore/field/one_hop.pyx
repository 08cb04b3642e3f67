"""Move vertices and merge clusters by the first hop of the field, for coarse partitions.

    pull(S, C) = weight(S, C) / volume(S) - volume(C without S) / total volume

S is a vertex or a cluster. This is the pull of walks.pyx at one hop, which has the sign of the
gain in modularity. It needs no records, so a pass costs one read of the edges.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t

from nedcore.field.accumulator cimport Accumulator, add_value, allocate_accumulators, clear_values
from nedcore.field.degrees cimport compute_strengths, get_degree, get_weight
from nedcore.graph.csr cimport Csr
from nedcore.runtime.arena cimport Arena, allocate, allocate_zeros, free_arena
from nedcore.runtime.checks cimport check_indices
from nedcore.runtime.common cimport Rows, prefetch
from nedcore.runtime.heap cimport Heap, HeapEntry, heap_pop, heap_push
from nedcore.runtime.pool cimport ThreadPool
from nedcore.runtime.resumable cimport poll_after_row

import numpy as np

cdef enum:
    UNASSIGNED = 0  # Labels are stored plus 1, so that unassigned vertices form cluster 0.
    END_OF_LIST = -1

cdef double TIE_TOLERANCE = 1e-9


cdef struct State:
    Rows rows
    const double* weights
    int32_t* labels
    double* strengths  # by vertex
    double* volumes  # by cluster
    int32_t* sizes  # by cluster
    double total_volume
    Py_ssize_t label_bound, cluster_count  # The count excludes UNASSIGNED and empty clusters.
    Accumulator* sums
    int64_t work


cdef int initialize_state(State* state, Csr csr, int32_t[::1] labels, Arena* arena) except -1:
    cdef Py_ssize_t v, cluster, n = csr.n
    state.rows, state.weights, state.work, state.cluster_count = csr.rows, csr.values, 0, 0
    state.labels = <int32_t*>check_indices(labels, n, n + 1, "label")
    state.label_bound = 1 + np.max(labels, initial=0)
    state.strengths = <double*>allocate(arena, n, sizeof(double))
    state.volumes = <double*>allocate_zeros(arena, state.label_bound, sizeof(double))
    state.sizes = <int32_t*>allocate_zeros(arena, state.label_bound, sizeof(int32_t))
    state.sums = allocate_accumulators(arena, 1, state.label_bound)
    with nogil:
        state.total_volume = compute_strengths(&state.rows, state.weights, state.strengths)
        for v in range(n):
            state.sizes[state.labels[v]] += 1
            state.volumes[state.labels[v]] += state.strengths[v]
        for cluster in range(1, state.label_bound):
            state.cluster_count += state.sizes[cluster] > 0
    return 0


cdef inline int add_neighbors(State* state, int32_t v, ThreadPool pool) except -1 nogil:
    """Add the weight of each edge of `v`, except a loop, to the sum of the neighbor's cluster."""
    cdef const int32_t* indices = state.rows.indices
    cdef const int32_t* labels = state.labels
    cdef const double* weights = state.weights
    cdef int64_t entry, last_entry = state.rows.indptr[state.rows.n] - 1
    cdef Accumulator sums = state.sums[0]  # A local copy stays in registers.
    for entry in range(state.rows.indptr[v], state.rows.indptr[v + 1]):
        prefetch(labels + indices[min(entry + 16, last_entry)])
        if indices[entry] != v:
            add_value(&sums, labels[indices[entry]], get_weight(weights, entry))
    state.sums.count = sums.count
    return poll_after_row(pool, &state.work, &state.rows, v)


cdef inline int32_t select_cluster(
    State* state, int32_t current, double volume, double min_pull
) noexcept nogil:
    """Return the cluster in `state.sums` of highest pull above `min_pull`, or else `current`."""
    cdef int32_t cluster, best = current
    cdef double pull
    cdef Py_ssize_t i
    for i in range(state.sums.count):
        cluster = state.sums.keys[i]
        pull = state.sums.values[cluster] / volume - state.volumes[cluster] / state.total_volume
        if pull > min_pull + TIE_TOLERANCE and cluster != current and cluster != UNASSIGNED:
            best, min_pull = cluster, pull
    clear_values(state.sums)
    return best


cdef inline void move_vertex(State* state, int32_t v, int32_t target) noexcept nogil:
    cdef int32_t source = state.labels[v]
    state.labels[v] = target
    state.volumes[source] -= state.strengths[v]
    state.volumes[target] += state.strengths[v]
    state.sizes[source] -= 1
    state.sizes[target] += 1
    state.cluster_count -= source != UNASSIGNED and not state.sizes[source]


cdef int run_pass(
    State* state, uint8_t* is_active, Py_ssize_t min_count, ThreadPool pool
) except -1 nogil:
    """Visit the active vertices in order, and return whether any moved."""
    cdef bint has_moved = False
    cdef int32_t v, u, current, best
    cdef int64_t entry
    cdef double strength, pull
    for v in range(state.rows.n):
        if not is_active[v]:
            continue
        is_active[v] = False
        current, strength, pull = state.labels[v], state.strengths[v], -INFINITY
        if current != UNASSIGNED and state.sizes[current] == 1 and state.cluster_count <= min_count:
            continue
        add_neighbors(state, v, pool)
        if current != UNASSIGNED and strength:
            pull = state.sums.values[current] / strength
            pull -= (state.volumes[current] - strength) / state.total_volume
        best = select_cluster(state, current, strength, pull)
        if best != current:
            has_moved = True
            move_vertex(state, v, best)
            for entry in range(state.rows.indptr[v], state.rows.indptr[v + 1]):
                u = state.rows.indices[entry]
                is_active[u] |= state.labels[u] != best
    return has_moved


def move_vertices(
    Csr csr not None, labels, Py_ssize_t min_count, Py_ssize_t max_passes, ThreadPool pool not None
):
    """Return the labels after moving each vertex to the adjacent cluster of highest pull.

    The label -1 marks an unassigned vertex. A vertex is visited again after a neighbor moves, for
    at most `max_passes` passes. At least `min_count` clusters remain.
    """
    result = labels + np.int32(1)
    cdef uint8_t[::1] is_active = np.ones(csr.n + 1, np.uint8)
    cdef State state
    cdef Arena arena
    arena.count = 0
    try:
        initialize_state(&state, csr, result, &arena)
        with nogil:
            while max_passes > 0 and run_pass(&state, &is_active[0], min_count, pool):
                max_passes -= 1
    finally:
        free_arena(&arena)
    return result - np.int32(1)


cdef struct Members:
    int32_t* first  # by cluster, the head of its linked list of vertices
    int32_t* next  # by vertex
    double* entry_counts  # by cluster, the rows and entries of its members


cdef inline void link_member(const State* state, Members* members, int32_t v) noexcept nogil:
    cdef int32_t cluster = state.labels[v]
    members.next[v] = members.first[cluster]
    members.first[cluster] = v
    members.entry_counts[cluster] += 1 + get_degree(&state.rows, v)


cdef inline int32_t find_smallest(Heap* heap, const Members* members) noexcept nogil:
    """Return the cluster with the fewest entries, after updating outdated keys at the top."""
    cdef int32_t cluster = heap.entries[0].item
    while heap.entries[0].key != members.entry_counts[cluster]:
        heap_pop(heap)
        heap_push(heap, HeapEntry(members.entry_counts[cluster], -cluster, cluster))
        cluster = heap.entries[0].item
    return cluster


cdef int merge_smallest(
    State* state, Members* members, Heap* heap, Py_ssize_t min_count, bint is_forced,
    ThreadPool pool,
) except -1 nogil:
    """Merge clusters, smallest first, while the pull is positive, or any pull if `is_forced`.

    A merge at least doubles the source's entry count, so a row is read O(log m) times.
    """
    cdef int32_t source, target, v, next_member
    for source in range(1, state.label_bound):
        if state.sizes[source]:
            heap_push(heap, HeapEntry(members.entry_counts[source], -source, source))
    while heap.count > 1 and state.cluster_count > min_count:
        source = find_smallest(heap, members)
        heap_pop(heap)
        v = members.first[source]
        while v != END_OF_LIST:
            add_neighbors(state, v, pool)
            v = members.next[v]
        target = select_cluster(state, source, state.volumes[source], -INFINITY if is_forced else 0)
        if target == source:
            if not is_forced:
                continue
            target = find_smallest(heap, members)  # The source consists of whole components.
        v = members.first[source]
        while v != END_OF_LIST:
            next_member = members.next[v]
            move_vertex(state, v, target)
            link_member(state, members, v)
            v = next_member
    heap.count = 0
    return 0


def merge_clusters(Csr csr not None, labels, Py_ssize_t n_clusters, ThreadPool pool not None):
    """Return consecutive labels after merging clusters into the neighbor of highest pull.

    Merging stops at `n_clusters`, or if that is 0, when no pull between clusters is positive.
    """
    result = labels + np.int32(1)
    cdef State state
    cdef Members members
    cdef Heap heap = Heap(NULL, 0, NULL)
    cdef int32_t v
    cdef Arena arena
    arena.count = 0
    try:
        initialize_state(&state, csr, result, &arena)
        heap.entries = <HeapEntry*>allocate(&arena, state.label_bound, sizeof(HeapEntry))
        members.first = <int32_t*>allocate(&arena, state.label_bound, sizeof(int32_t))
        members.next = <int32_t*>allocate(&arena, csr.n, sizeof(int32_t))
        members.entry_counts = <double*>allocate_zeros(&arena, state.label_bound, sizeof(double))
        with nogil:
            for v in range(state.label_bound):
                members.first[v] = END_OF_LIST
            for v in range(state.rows.n - 1, -1, -1):
                link_member(&state, &members, v)
            merge_smallest(&state, &members, &heap, n_clusters, False, pool)
            if n_clusters:
                merge_smallest(&state, &members, &heap, n_clusters, True, pool)
    finally:
        free_arena(&arena)
    return (np.cumsum(np.bincount(result) > 0, dtype=np.int32) - np.int32(1))[result]
