"""Select centers with uncorrelated fields, and assign each vertex to its nearest center.

    field strength at d hops = (2 d / sigma^2) * exp(-(d / sigma)^2)    (Xu, Liu, Xu and Xu, 2013)

The strength decreases with d within the field's range, so the strongest center is the nearest.

With P, w and the volume fractions p of walks.pyx, the centered field of vertex c is the vector
f(c) = sum over h of w[h] * (P^h(c, .) - p). P is reversible, so the covariance of two such fields,
weighted by 1 / p, takes one random walk of twice the length, with w convolved with itself:

    covariance(c, v) = sum over t of (w * w)[t] * (P^t(c, v) / p(v) - 1)
"""

from libc.stdint cimport int32_t, int64_t, uint8_t

from nedcore.field.accumulator cimport Accumulator, add_value, allocate_accumulators, clear_values
from nedcore.field.degrees cimport compute_strengths, get_degree, get_weight
from nedcore.graph.csr cimport Csr
from nedcore.runtime.arena cimport Arena, allocate, allocate_zeros, free_arena
from nedcore.runtime.checks cimport check_indices
from nedcore.runtime.common cimport Rows, prefetch
from nedcore.runtime.pool cimport ThreadPool
from nedcore.runtime.resumable cimport poll_after_row

import numpy as np

cdef enum:
    MAX_DISTANCE = 254  # A distance plus 1 is stored in a byte.

# Comparisons are scaled by this factor, so that rounding errors do not break exact ties.
cdef double TIE_FACTOR = 1 + 1e-9


cdef struct Diffusion:
    Rows rows
    const double* weights
    double* strengths
    const double* step_weights  # by step, from 1
    Py_ssize_t step_count
    double max_expansion
    Accumulator* distributions  # of the walk, at even and at odd steps
    Accumulator* field  # the sum of those distributions, weighted by `step_weights`
    int64_t work


cdef double diffuse_from(Diffusion* context, int32_t center, ThreadPool pool) except -1 nogil:
    """Fill `context.field` from a truncated random walk, and return the sum of its values.

    The walk continues from a vertex only if its probability per edge is high enough to bound a
    step by `max_expansion` times the center's degree (Andersen, Chung and Lang, 2006).
    """
    cdef const Rows* rows = &context.rows
    cdef Accumulator* current = &context.distributions[0]
    cdef Accumulator* following = &context.distributions[1]
    cdef double max_entries = context.max_expansion * get_degree(rows, center) * TIE_FACTOR
    cdef double probability, fraction, total = 0
    cdef Py_ssize_t step, i
    cdef int64_t entry
    cdef int32_t u
    add_value(current, center, 1)
    for step in range(1, context.step_count + 1):
        for i in range(current.count):
            u = current.keys[i]
            probability = current.values[u]
            if probability * max_entries >= get_degree(rows, u):
                for entry in range(rows.indptr[u], rows.indptr[u + 1]):
                    fraction = get_weight(context.weights, entry) / context.strengths[u]
                    add_value(following, rows.indices[entry], probability * fraction)
                total += context.step_weights[step] * probability
                poll_after_row(pool, &context.work, rows, u)
        clear_values(current)
        current, following = following, current
        for i in range(current.count):
            u = current.keys[i]
            add_value(context.field, u, context.step_weights[step] * current.values[u])
    clear_values(current)
    return total


def select_uncorrelated_centers(
    Csr csr not None, const int32_t[::1] ranking not None, const double[::1] hop_weights not None,
    double max_expansion, ThreadPool pool not None,
):
    """Return each vertex of `ranking` that has no positive covariance with an earlier center.

    `hop_weights` start at 0 hops. The probability that truncation drops counts as stationary.
    """
    cdef Py_ssize_t i, j, count = 0, length = len(ranking)
    cdef const int32_t* candidates = check_indices(ranking, length, csr.n, "vertex")
    cdef const double[::1] step_weights = np.convolve(hop_weights, hop_weights)
    result = np.empty(length, np.int32)
    cdef int32_t[::1] centers = result
    cdef Diffusion context = Diffusion(
        csr.rows, csr.values, NULL, &step_weights[0], len(step_weights) - 1, max_expansion,
        NULL, NULL, 0,
    )
    cdef double threshold
    cdef int32_t center, v
    cdef Arena arena
    arena.count = 0
    try:
        is_correlated = <uint8_t*>allocate_zeros(&arena, csr.n, sizeof(uint8_t))
        strengths = context.strengths = <double*>allocate(&arena, csr.n, sizeof(double))
        context.distributions = allocate_accumulators(&arena, 3, csr.n)
        field = context.field = &context.distributions[2]
        with nogil:
            total_volume = compute_strengths(&context.rows, context.weights, strengths)
            for i in range(length):
                center = candidates[i]
                if is_correlated[center]:
                    continue
                centers[count] = center
                count += 1
                if not strengths[center]:
                    continue
                threshold = diffuse_from(&context, center, pool) / total_volume * TIE_FACTOR
                for j in range(field.count):
                    v = field.keys[j]
                    is_correlated[v] |= field.values[v] > threshold * strengths[v]
                clear_values(field)
    finally:
        free_arena(&arena)
    return result[:count]


cdef int propagate_labels(
    const Rows* rows, int32_t* queue, Py_ssize_t tail, uint8_t* levels, int32_t* labels, int hops,
    ThreadPool pool,
) except -1 nogil:
    """Run a BFS from the queued centers. `levels` holds the distance plus 1, or 0 if unvisited."""
    cdef Py_ssize_t head = 0
    cdef int64_t entry, work = 0
    cdef int32_t u, v
    cdef int max_level = 1
    while head < tail and levels[queue[head]] <= hops:
        u = queue[head]
        if tail == rows.n and levels[u] == max_level:
            break
        if head + 8 < tail:
            prefetch(rows.indices + rows.indptr[queue[head + 8]])
        for entry in range(rows.indptr[u], rows.indptr[u + 1]):
            v = rows.indices[entry]
            if levels[v] == 0:
                max_level = levels[u] + 1
                queue[tail], levels[v], labels[v] = v, max_level, labels[u]
                tail += 1
            elif levels[v] > levels[u] and labels[v] != labels[u]:
                labels[v] = -1
        poll_after_row(pool, &work, rows, u)
        head += 1
    return 0


def find_nearest_centers(
    Csr csr not None, const int32_t[::1] centers not None, int hops, ThreadPool pool not None
):
    """Return, for each vertex, the index in `centers` of its nearest center.

    The index is -1 if two centers are equally near, or if none is within `hops`.
    """
    cdef Py_ssize_t i, count = len(centers)
    cdef const int32_t* sources = check_indices(centers, count, csr.n, "vertex")
    result = np.full(csr.n, -1, np.int32)
    if not count:
        return result
    cdef int32_t[::1] labels = result
    cdef Arena arena
    arena.count = 0
    try:
        queue = <int32_t*>allocate(&arena, csr.n, sizeof(int32_t))
        levels = <uint8_t*>allocate_zeros(&arena, csr.n, sizeof(uint8_t))
        for i in range(count):
            if levels[sources[i]]:
                raise ValueError(f"vertex {sources[i]} is repeated in centers")
            queue[i], levels[sources[i]], labels[sources[i]] = sources[i], 1, i
        hops = min(hops, MAX_DISTANCE)
        with nogil:
            propagate_labels(&csr.rows, queue, count, levels, &labels[0], hops, pool)
    finally:
        free_arena(&arena)
    return result
