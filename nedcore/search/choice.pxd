# The choice among a node's neighboring clusters, for local moves and refinement.

from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.string cimport memcpy

from nedcore.runtime.common cimport prefetch
from nedcore.search.level cimport Level
from nedcore.search.limits cimport Limits, compute_penalty, compute_violation_change
from nedcore.search.neighbor_weights cimport MAX_DIRECT, Accumulator, add_inputs, begin_sums
from nedcore.search.objective cimport (
    Link, Mover, Totals, compute_join_gain, get_traits, is_pairwise, is_signed,
)

cdef enum:
    SHORT_ROW = 64


cdef struct Choice:
    int32_t cluster  # the result, or −1 if no cluster exceeds `gain`
    double gain  # before the call, the gain to exceed; afterwards, the best gain
    double min_link_weight  # under `has_expensive_gain`, lighter links are skipped
    uint32_t salt  # breaks ties
    const Limits* limits  # NULL without size limits; the remaining fields are then unused
    const int32_t* sizes
    double penalty_weight
    double violation_change  # from leaving the current cluster


cdef inline bint needs_counts(const Totals* tag, const Level* level, bint weighted) noexcept nogil:
    """Return whether `Link.count` must be summed separately from `Link.weight`."""
    return is_signed(tag) or (get_traits(tag).counts_edges and weighted and level.has_counts)


cdef inline void select_best(
    const Totals* node, const Mover* mover, const Totals* totals, Accumulator* accumulator,
    Py_ssize_t length, Choice* choice, bint by_slot, bint counted,
) noexcept nogil:
    # Positive doubles are ordered like their bit patterns. With the index in the lowest bits, one
    # integer maximum finds the best candidate without a branch.
    cdef int64_t bits, best = 0, mask = 0xFFF if length <= 0xFFF else 0x7FFFFFFF
    cdef int64_t salt = choice.salt & mask
    cdef const int32_t* slots = accumulator.slots
    cdef int32_t* clusters = accumulator.input_clusters
    cdef int32_t* keys = accumulator.keys
    cdef double* weights = accumulator.weights
    cdef double margin, min_gain = choice.gain
    cdef int32_t slot, cluster
    cdef Link link
    cdef Py_ssize_t i
    for i in range(length):
        if by_slot:
            slot = slots[i]
            clusters[i] = cluster = keys[slot] - 1
            keys[slot] = 0
        else:
            slot = cluster = clusters[i]
        link.weight = link.count = weights[slot]
        weights[slot] = 0
        if counted:
            link.count = accumulator.counts[slot]
            accumulator.counts[slot] = 0
        if get_traits(node).has_expensive_gain and link.weight < choice.min_link_weight:
            continue
        margin = compute_join_gain(node, mover, &totals[cluster], link) - min_gain
        if choice.limits != NULL:
            margin -= compute_penalty(
                choice.penalty_weight,
                choice.violation_change
                + compute_violation_change(choice.limits, choice.sizes[cluster], mover.size),
            )
        if is_signed(node) and link.count == 0:  # Only positive edges connect a cluster.
            margin = 0
        memcpy(&bits, &margin, 8)
        best = max(best, (bits | mask) ^ i ^ salt)
    bits = best & ~mask
    choice.cluster = -1
    if bits:
        memcpy(&margin, &bits, 8)
        choice.gain += margin
        choice.cluster = clusters[(~best ^ salt) & mask]


cdef inline void choose_cluster(
    const Totals* node, const Mover* mover, const Totals* totals, Py_ssize_t cluster_count,
    Accumulator* accumulator, Py_ssize_t length, Choice* choice, bint weighted, bint counted,
) noexcept nogil:
    """Choose among the clusters in the accumulator's first `length` inputs."""
    cdef double* sums = accumulator.weights
    cdef const int32_t* clusters = accumulator.input_clusters
    cdef const float* weights = accumulator.input_weights
    cdef Py_ssize_t i
    if is_pairwise(node) and not counted and cluster_count <= MAX_DIRECT and length <= SHORT_ROW:
        # Evaluating a repeated cluster again, with a sum of 0, is cheaper than deduplication.
        for i in range(length):
            sums[clusters[i]] += weights[i] if weighted else 1.0
        select_best(node, mover, totals, accumulator, length, choice, False, False)
        return
    begin_sums(accumulator, length, cluster_count)
    if cluster_count > MAX_DIRECT:
        for i in range(length):
            prefetch(&totals[clusters[i]])
    add_inputs(accumulator, length, weighted, counted)
    select_best(node, mover, totals, accumulator, accumulator.slot_count, choice, True, counted)
