"""Find the vertices that several cliques share, which are too few for a significance test."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from nedcore.field.degrees cimport get_degree, get_weight
from nedcore.graph.csr cimport Csr
from nedcore.runtime.arena cimport Arena, allocate, allocate_zeros, free_arena
from nedcore.runtime.checks cimport check_indices
from nedcore.runtime.common cimport Rows, find_lower_bound
from nedcore.runtime.pool cimport ThreadPool
from nedcore.runtime.random cimport mix_bits
from nedcore.runtime.resumable cimport poll_after_row
from nedcore.runtime.sorting cimport group_members

import numpy as np

cdef double RELATIVE_TOLERANCE = 1e-12


cdef double compute_mean_weight(
    const Rows* rows, const double* weights, int32_t v, const int32_t* members, Py_ssize_t size
) noexcept nogil:
    """Return the mean weight from `v` to the sorted `members`, or 0 if an edge is missing."""
    cdef int64_t entry = rows.indptr[v], end = rows.indptr[v + 1]
    cdef double total = 0
    cdef Py_ssize_t i
    for i in range(size):
        entry = find_lower_bound(rows.indices, entry, end, members[i])
        if entry == end or rows.indices[entry] != members[i]:
            return 0
        total += get_weight(weights, entry)
    return total / size


cdef double compute_min_inner_weight(
    Csr csr, const int32_t* labels, const int32_t* members, Py_ssize_t size
) noexcept nogil:
    """Return the minimum, over a cluster's `members`, of the mean weight of their inner edges."""
    cdef double total, minimum = INFINITY
    cdef int64_t entry, count
    cdef Py_ssize_t i
    cdef int32_t u, v
    for i in range(size):
        v, total, count = members[i], 0, 0
        for entry in range(csr.rows.indptr[v], csr.rows.indptr[v + 1]):
            u = csr.rows.indices[entry]
            if u != v and labels[u] == labels[v]:
                total += get_weight(csr.values, entry)
                count += 1
        if count:
            minimum = min(minimum, total / count)
    return minimum * (1 - RELATIVE_TOLERANCE)


def find_dominating_vertices(
    Csr csr not None, const int32_t[::1] labels not None, ThreadPool pool not None
):
    """Return (vertices, clusters): each vertex that is adjacent to all of another cluster.

    The cluster must have an inner edge, and the vertex's mean weight to it must be at least that of
    its most weakly attached member.
    """
    cdef Py_ssize_t cluster, size, count = 0, n = csr.n
    cdef const int32_t* clusters = check_indices(labels, n, n, "label")
    cdef const Rows* rows = &csr.rows
    cdef const int32_t* members
    cdef int64_t entry, work = 0
    cdef double weight, min_weight
    cdef int32_t v
    # A pair accounts for at least two entries. Pages that are not written cost nothing.
    result = np.empty((csr.n_entries // 2 + 1, 2), np.int32)
    cdef int32_t[:, ::1] pairs = result
    cdef Arena arena
    arena.count = 0
    try:
        starts = <int32_t*>allocate(&arena, n + 2, sizeof(int32_t))
        grouped = <int32_t*>allocate(&arena, n, sizeof(int32_t))
        with nogil:
            group_members(clusters, NULL, n, n, starts, grouped)
            for cluster in range(n):
                members, size = grouped + starts[cluster], starts[cluster + 1] - starts[cluster]
                if size < 2:
                    continue
                min_weight = -1  # not computed yet
                for entry in range(rows.indptr[members[0]], rows.indptr[members[0] + 1]):
                    v = rows.indices[entry]
                    if clusters[v] == cluster or get_degree(rows, v) < size:
                        continue
                    weight = compute_mean_weight(rows, csr.values, v, members, size)
                    if weight and min_weight < 0:
                        min_weight = compute_min_inner_weight(csr, clusters, members, size)
                    if weight and weight >= min_weight:
                        pairs[count, 0], pairs[count, 1] = v, cluster
                        count += 1
                    poll_after_row(pool, &work, rows, v)
    finally:
        free_arena(&arena)
    return result[:count, 0].copy(), result[:count, 1].copy()


def find_clique_anchors(
    Csr csr not None, const int32_t[::1] labels not None, ThreadPool pool not None
):
    """Return each vertex's anchor, and whether the vertex is a twin of its anchor.

    Only edges within a cluster count. The anchor is the vertex of minimum degree, and then of
    minimum index, in the closed neighborhood. Twins are distinct vertices whose closed
    neighborhoods are equal, as are those of the vertices that belong to one clique only.
    """
    cdef Py_ssize_t n = csr.n
    cdef const int32_t* clusters = check_indices(labels, n, n, "label")
    cdef const Rows* rows = &csr.rows
    anchor_array, twin_array = np.empty(n, np.int32), np.empty(n, np.uint8)
    cdef int32_t[::1] anchors = anchor_array
    cdef uint8_t[::1] is_twin = twin_array
    cdef int64_t entry, work = 0
    cdef int32_t u, v, anchor
    cdef bint is_inner
    cdef Arena arena
    arena.count = 0
    try:
        degrees = <int32_t*>allocate_zeros(&arena, n, sizeof(int32_t))
        hashes = <uint64_t*>allocate(&arena, n, sizeof(uint64_t))  # of the closed neighborhoods
        with nogil:
            for v in range(n):
                hashes[v] = mix_bits(v + 1ULL)
                for entry in range(rows.indptr[v], rows.indptr[v + 1]):
                    u = rows.indices[entry]
                    is_inner = (clusters[u] == clusters[v]) & (u != v)
                    degrees[v] += is_inner
                    hashes[v] += is_inner * mix_bits(u + 1ULL)
                poll_after_row(pool, &work, rows, v)
            for v in range(n):
                anchor = v
                for entry in range(rows.indptr[v], rows.indptr[v + 1]):
                    u = rows.indices[entry]
                    if degrees[u] < degrees[anchor] + (u < anchor) and clusters[u] == clusters[v]:
                        anchor = u
                anchors[v], is_twin[v] = anchor, anchor != v and hashes[anchor] == hashes[v]
                poll_after_row(pool, &work, rows, v)
    finally:
        free_arena(&arena)
    return anchor_array, twin_array.view(bool)
