"""One Gibbs sweep over the posterior of the degree-corrected planted partition model.

For vertex i with strength d, weight w to cluster c, and V the volume of c without i:

    ln P(i in c) = log_prior(c) + w · link_gain(c) − d · volume_cost(c) · (V + d / 2)
                   + w⁻ · negative_link_gain + d⁻ · negative_gain(c) + constant

where w⁻ and d⁻ are the magnitudes of the negative edges. Only the adjacent clusters and the current
one are evaluated. The cluster of one random vertex represents all the others.

A small graph is updated vertex by vertex. A large one is updated in rounds: the vertices of one
residue class are drawn in parallel from the state before the round, and then applied in order. Each
draw has its own random stream, so the result does not depend on the number of workers.
"""

from libc.math cimport INFINITY, exp, log
from libc.stdint cimport int32_t, int64_t, uint64_t

from nedcore.graph.csr cimport Csr
from nedcore.runtime.arena cimport Arena, allocate, allocate_zeros, free_arena, reserve_memory
from nedcore.runtime.checks cimport check_indices, get_data
from nedcore.runtime.common cimport Rows, flattened, prefetch
from nedcore.runtime.pool cimport ThreadPool
from nedcore.runtime.random cimport draw_below, mix_bits, next_random

cdef enum:
    SLOTS = 3  # labels whose probability is accumulated for each vertex
    PARALLEL_ENTRIES = 1 << 18
    ROUND_COUNT = 31
    TASK_ENTRIES = 1 << 13
    PADDING = 16  # items between two workers' buffers, so that they share no cache line

LABEL_SLOTS = SLOTS
cdef double NEGLIGIBLE_LOG_RATIO = -16


cdef struct Cluster:
    double log_prior, link_gain, volume_cost, negative_gain, volume


cdef struct Matrix:
    Rows rows
    const double* weights  # NULL if all are 1
    const double* strengths  # NULL if the matrix is absent


cdef struct Sweep:
    Matrix positive, negative
    double negative_link_gain, log_vertex_count
    Cluster* clusters
    int32_t* labels
    int32_t* slot_labels  # NULL if no probabilities are accumulated
    float* slot_weights
    bint is_frozen
    uint64_t seed
    Py_ssize_t first, stride, count, task_size  # the vertices of this round
    int32_t* draws  # by position in the round
    float* entropies  # of the distribution of each draw
    Py_ssize_t capacity  # of one worker's buffers
    double* scores  # by cluster; all zero between vertices
    int32_t* candidates
    unsigned char* is_listed


cdef inline Py_ssize_t add_links(
    const Sweep* sweep, const Matrix* matrix, int32_t vertex, bint is_negative, int worker,
    Py_ssize_t count,
) noexcept nogil:
    """Add a row's link terms to the scores, list new candidates, and return their number."""
    cdef double* scores = sweep.scores + worker * sweep.capacity
    cdef int32_t* candidates = sweep.candidates + worker * sweep.capacity
    cdef unsigned char* is_listed = sweep.is_listed + worker * sweep.capacity
    cdef const int32_t* indices = matrix.rows.indices
    cdef const int32_t* labels = sweep.labels
    cdef const double* weights = matrix.weights
    cdef int64_t entry
    cdef int32_t cluster
    cdef double gain
    for entry in range(matrix.rows.indptr[vertex], matrix.rows.indptr[vertex + 1]):
        candidates[count] = cluster = labels[indices[entry]]
        count += 1 - is_listed[cluster]
        is_listed[cluster] = 1
        gain = sweep.negative_link_gain if is_negative else sweep.clusters[cluster].link_gain
        scores[cluster] += gain if weights == NULL else gain * weights[entry]
    return count


cdef inline void record_probability(
    const Sweep* sweep, int32_t vertex, int32_t cluster, float probability
) noexcept nogil:
    """Accumulate a label. Without a slot it cancels the lightest one (Misra and Gries, 1982)."""
    cdef int32_t* labels = sweep.slot_labels + SLOTS * <Py_ssize_t>vertex
    cdef float* weights = sweep.slot_weights + SLOTS * <Py_ssize_t>vertex
    cdef int slot, lightest = 0
    for slot in range(SLOTS):
        if labels[slot] == cluster:
            weights[slot] += probability
            return
        if weights[slot] < weights[lightest]:
            lightest = slot
    weights[lightest] -= probability
    if weights[lightest] < 0:
        labels[lightest], weights[lightest] = cluster, -weights[lightest]


cdef inline int32_t draw_label(
    const Sweep* sweep, int32_t vertex, int worker, float* entropy
) noexcept nogil:
    """Draw a vertex's cluster from its conditional distribution, and record the probabilities."""
    cdef double* scores = sweep.scores + worker * sweep.capacity
    cdef int32_t* candidates = sweep.candidates + worker * sweep.capacity
    cdef unsigned char* is_listed = sweep.is_listed + worker * sweep.capacity
    cdef int32_t cluster, current = sweep.labels[vertex], drawn = current
    cdef uint64_t random = mix_bits(sweep.seed + vertex)
    cdef double strength = sweep.positive.strengths[vertex], negative_strength = 0
    cdef double score, log_ratio, total = 0, weighted_log_ratio = 0, max_score = -INFINITY
    cdef const Cluster* terms
    cdef Py_ssize_t i
    candidates[0], is_listed[current] = current, 1
    cdef Py_ssize_t count = add_links(sweep, &sweep.positive, vertex, False, worker, 1)
    if sweep.negative.strengths != NULL:
        negative_strength = sweep.negative.strengths[vertex]
        count = add_links(sweep, &sweep.negative, vertex, True, worker, count)
    cluster = sweep.labels[draw_below(&random, sweep.positive.rows.n)]
    if not is_listed[cluster] and sweep.clusters[cluster].log_prior > -INFINITY:
        # Dividing by its probability of being proposed gives it the weight of all unlisted ones.
        scores[cluster] = sweep.log_vertex_count - sweep.clusters[cluster].log_prior
        candidates[count] = cluster
        count += 1
    for i in range(count):
        terms = &sweep.clusters[candidates[i]]
        scores[candidates[i]] += (
            terms.log_prior + negative_strength * terms.negative_gain
            - strength * terms.volume_cost * (terms.volume + (0.5 if i else -0.5) * strength)
        )
        max_score = max(max_score, scores[candidates[i]])
    for i in range(count):
        log_ratio, score = scores[candidates[i]] - max_score, 0
        if log_ratio > NEGLIGIBLE_LOG_RATIO:
            score = exp(log_ratio) if log_ratio else 1
            total, weighted_log_ratio = total + score, weighted_log_ratio + score * log_ratio
        scores[candidates[i]] = score
    entropy[0] = log(total) - weighted_log_ratio / total if total > 1 else 0
    cdef double remaining = total * (next_random(&random) >> 11) * 2.0 ** -53
    for i in range(count):
        cluster = candidates[i]
        score, scores[cluster], is_listed[cluster] = scores[cluster], 0, 0
        if score > 0:
            drawn = cluster if remaining >= 0 else drawn
            remaining -= score
            if sweep.slot_labels != NULL and (i == 0 or not sweep.is_frozen):
                record_probability(sweep, vertex, cluster, score / total)
    return drawn


cdef flattened draw_labels(void* context, Py_ssize_t task, int worker) noexcept nogil:
    cdef const Sweep* sweep = <Sweep*>context
    cdef const Rows* rows = &sweep.positive.rows
    cdef Py_ssize_t i, vertex, ahead
    cdef int64_t entry
    for i in range(task * sweep.task_size, min((task + 1) * sweep.task_size, sweep.count)):
        vertex = sweep.first + i * sweep.stride
        if i + 12 < sweep.count:  # Prefetch an offset, a later row, and the labels of a next one.
            prefetch(&rows.indptr[vertex + 12 * sweep.stride])
            ahead = vertex + 6 * sweep.stride
            prefetch(&rows.indices[rows.indptr[ahead]])
            prefetch(&rows.indices[rows.indptr[ahead]] + 16)
            prefetch(&sweep.positive.strengths[ahead])
            if sweep.positive.weights != NULL:
                prefetch(&sweep.positive.weights[rows.indptr[ahead]])
                prefetch(&sweep.positive.weights[rows.indptr[ahead]] + 8)
            if sweep.slot_labels != NULL:
                prefetch(&sweep.slot_labels[SLOTS * ahead])
                prefetch(&sweep.slot_weights[SLOTS * ahead])
            ahead = vertex + 2 * sweep.stride
            for entry in range(rows.indptr[ahead], rows.indptr[ahead + 1]):
                prefetch(&sweep.labels[rows.indices[entry]])
        sweep.draws[i], sweep.entropies[i] = sweep.labels[vertex], 0
        if sweep.positive.strengths[vertex] > 0:
            sweep.draws[i] = draw_label(sweep, vertex, worker, &sweep.entropies[i])


cdef Py_ssize_t apply_draws(Sweep* sweep, double* entropy) noexcept nogil:
    """Move the vertices of a round unless labels are frozen, and count the draws that differ."""
    cdef Py_ssize_t i, vertex, move_count = 0
    for i in range(sweep.count):
        vertex = sweep.first + i * sweep.stride
        entropy[0] += sweep.entropies[i]
        if sweep.draws[i] != sweep.labels[vertex]:
            move_count += 1
            if not sweep.is_frozen:
                sweep.clusters[sweep.labels[vertex]].volume -= sweep.positive.strengths[vertex]
                sweep.clusters[sweep.draws[i]].volume += sweep.positive.strengths[vertex]
                sweep.labels[vertex] = sweep.draws[i]
    return move_count


cdef Matrix view_matrix(Csr csr, const double[::1] strengths, Py_ssize_t n) except *:
    cdef Matrix matrix
    matrix.strengths = NULL
    if csr is not None:
        if csr.n != n or strengths is None:
            raise ValueError(f"each matrix needs {n} rows and their strengths")
        matrix = Matrix(csr.rows, csr.values, get_data(strengths, n))
    return matrix


def sample_labels(
    Csr positive not None, const double[::1] strengths not None, Csr negative,
    const double[::1] negative_strengths, double[:, ::1] cluster_terms not None,
    double negative_link_gain, int32_t[::1] labels not None, int32_t[::1] slot_labels,
    float[::1] slot_weights, bint is_frozen, uint64_t seed, ThreadPool pool not None,
):
    """Draw each vertex's label once, in place. Return the number of changes and the entropy.

    The matrices are symmetric and have no loops. `cluster_terms` has a row of the fields of
    `Cluster` for each label; its volumes are updated. `slot_labels` and `slot_weights`, if given,
    accumulate the probabilities of `LABEL_SLOTS` labels per vertex. If `is_frozen`, no label
    changes, and only the probability of the current one is accumulated.
    """
    cdef Py_ssize_t n = positive.n, cluster_count = cluster_terms.shape[0], move_count = 0
    cdef double entropy = 0
    cdef Sweep sweep
    cdef Arena arena
    if cluster_count == 0 or cluster_terms.shape[1] * sizeof(double) != sizeof(Cluster):
        raise ValueError("cluster_terms must have a row of 5 values for each cluster")
    if (slot_labels is None) != (slot_weights is None):
        raise ValueError("slot_labels and slot_weights must be given together")
    sweep.positive = view_matrix(positive, strengths, n)
    sweep.negative = view_matrix(negative, negative_strengths, n)
    sweep.clusters = <Cluster*>&cluster_terms[0, 0]
    sweep.labels = <int32_t*>check_indices(labels, n, cluster_count, "label")
    sweep.slot_labels = <int32_t*>get_data[int32_t](slot_labels, SLOTS * n)
    sweep.slot_weights = <float*>get_data[float](slot_weights, SLOTS * n)
    sweep.negative_link_gain, sweep.log_vertex_count = negative_link_gain, log(n)
    sweep.is_frozen, sweep.seed = is_frozen, mix_bits(seed)
    sweep.stride = n if positive.n_entries < PARALLEL_ENTRIES else min(n, ROUND_COUNT)
    if is_frozen:
        sweep.stride = 1
    sweep.task_size = 1 + n * TASK_ENTRIES // (positive.n_entries + n + 1)
    sweep.capacity = cluster_count + 4 * PADDING
    arena.count = 0
    try:
        with nogil:
            sweep.draws = <int32_t*>allocate(&arena, n // max(sweep.stride, 1) + 1, 4)
            sweep.entropies = <float*>allocate(&arena, n // max(sweep.stride, 1) + 1, 4)
            sweep.scores = <double*>allocate_zeros(&arena, pool.size * sweep.capacity, 8)
            sweep.candidates = <int32_t*>reserve_memory(&arena, pool.size * sweep.capacity, 4)
            sweep.is_listed = <unsigned char*>allocate_zeros(&arena, pool.size * sweep.capacity, 1)
            sweep.first = 0
            while sweep.first < min(sweep.stride, n):
                sweep.count = (n - 1 - sweep.first) // sweep.stride + 1
                pool.run(draw_labels, &sweep, (sweep.count - 1) // sweep.task_size + 1)
                move_count += apply_draws(&sweep, &entropy)
                sweep.first += 1
    finally:
        free_arena(&arena)
    return move_count, entropy
