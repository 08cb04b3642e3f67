"""Connected components, of the whole graph or within each cluster.

A lock-free union-find whose roots are the lowest vertex indices, so the result does not depend on
the thread count. As in Afforest (Sutton, Ben-Nun and Barak, 2018), a first pass links two neighbors
of each vertex, which usually connects most of a cluster. The second pass skips the rows of that
largest component.
"""

from nedcore.graph.csr cimport Csr
from nedcore.runtime.arena cimport Arena, allocate_zeros, free_arena
from nedcore.runtime.checks cimport check_indices, get_data
from nedcore.runtime.common cimport load32, prefetch, store32, compare_and_swap32

import numpy as np

cdef int64_t TASK_ENTRIES = 1 << 16
cdef Py_ssize_t CACHED_VERTICES = 1 << 17  # the labels of up to this many vertices fit in the cache


cdef struct Vote:
    int32_t root, margin


cdef struct LinkContext:
    Adjacency rows
    const int32_t* labels
    int32_t* parent
    Vote* votes  # per cluster, the Boyer-Moore majority vote over its vertices' roots
    Py_ssize_t chunk_size  # vertices per task
    bint is_concurrent  # whether several threads write to `parent`


cdef inline int32_t find_root(int32_t* parent, int32_t u) noexcept nogil:
    cdef int32_t next_vertex = load32(&parent[u]), grandparent
    while next_vertex != u:
        grandparent = load32(&parent[next_vertex])
        if grandparent == next_vertex:
            return grandparent
        store32(&parent[u], grandparent)
        u, next_vertex = grandparent, load32(&parent[grandparent])
    return u


cdef inline void unite(int32_t* parent, int32_t u, int32_t v, bint is_concurrent) noexcept nogil:
    while True:
        u, v = find_root(parent, u), find_root(parent, v)
        if not is_concurrent:
            parent[max(u, v)] = min(u, v)
            return
        if u == v or compare_and_swap32(&parent[max(u, v)], max(u, v), min(u, v)):
            return


cdef inline void link_rows(LinkContext* context, Py_ssize_t task, bint is_sampling) noexcept nogil:
    cdef int32_t u, v, label = 0, link_count
    cdef int32_t last = min((task + 1) * context.chunk_size, context.rows.n)
    cdef int64_t entry
    for u in range(task * context.chunk_size, last):
        if context.labels != NULL:
            label = context.labels[u]
        if is_sampling and u + 16 < last:
            prefetch(&context.rows.indices[context.rows.first[u + 16]])
            if context.rows.n > CACHED_VERTICES and context.labels != NULL:
                entry = context.rows.first[u + 6]
                for entry in range(entry, min(entry + 3, context.rows.last[u + 6])):
                    prefetch(&context.labels[context.rows.indices[entry]])
                    prefetch(&context.parent[context.rows.indices[entry]])
        elif not is_sampling and load32(&context.parent[u]) == context.votes[label].root:
            continue
        link_count = 0
        for entry in range(context.rows.first[u], context.rows.last[u]):
            v = context.rows.indices[entry]
            if context.rows.signs != NULL and context.rows.signs[entry] <= 0:
                continue
            if context.labels == NULL or context.labels[v] == label:
                unite(context.parent, u, v, context.is_concurrent)
                link_count += 1
                if is_sampling and link_count == 2:
                    break


cdef void link_sampled(void* argument, Py_ssize_t task, int worker) noexcept nogil:
    link_rows(<LinkContext*>argument, task, True)


cdef void link_remaining(void* argument, Py_ssize_t task, int worker) noexcept nogil:
    link_rows(<LinkContext*>argument, task, False)


cdef Py_ssize_t label_adjacency_components(
    const Adjacency* rows, const int32_t* labels, int32_t* components, ThreadPool pool
) except -1 nogil:
    """Label the connected components of the clusters in order of first vertex; return their count.

    `labels` are below n; NULL means a single cluster.
    """
    cdef Py_ssize_t chunk_size = rows.n * TASK_ENTRIES // (rows.n_entries + rows.n + 1) + 1
    cdef Py_ssize_t u, count = 0, task_count = (rows.n + chunk_size - 1) // chunk_size
    cdef LinkContext context = LinkContext(
        rows[0], labels, components, NULL, chunk_size, pool.size > 1 and task_count > 1
    )
    cdef Vote* vote
    cdef Arena arena
    arena.count = 0
    try:
        context.votes = <Vote*>allocate_zeros(&arena, rows.n * (labels != NULL), sizeof(Vote))
        for u in range(rows.n):
            components[u] = u
        pool.run(link_sampled, &context, task_count)
        for u in range(rows.n):
            components[u] = components[components[u]]
            vote = &context.votes[0 if labels == NULL else labels[u]]
            if vote.margin == 0:
                vote.root = components[u]
            vote.margin += 1 if vote.root == components[u] else -1
        pool.run(link_remaining, &context, task_count)
    finally:
        free_arena(&arena)
    for u in range(rows.n):
        if components[u] == u:
            components[u] = count
            count += 1
        else:
            components[u] = components[components[u]]
    return count


def find_components(Csr csr not None, const int32_t[::1] labels, ThreadPool pool not None):
    """Return int32 component labels, in order of first vertex, and the component count.

    `csr` must be symmetric. With `labels` (below n), only intra-cluster edges connect vertices.
    """
    cdef const int32_t* clusters = check_indices(labels, csr.n, csr.n, "label")
    cdef Py_ssize_t count
    result = np.empty(csr.n, np.int32)
    cdef int32_t[::1] view = result
    cdef int32_t* components = <int32_t*>get_data(view, csr.n)
    with nogil:
        count = label_components(&csr.rows, clusters, components, pool)
    return result, count
