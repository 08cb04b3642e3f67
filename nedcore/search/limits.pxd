# The constraints on a move, other than the level's fixed nodes.
#
# A size outside the limits costs `penalty_weight` per unit of violation. The search raises that
# weight in steps, so that clusters exchange their cheapest nodes first (a penalty method). An
# infinite weight forbids every move that increases the violation.

from libc.math cimport INFINITY
from libc.stdint cimport INT32_MAX, int32_t


cdef struct Limits:
    int32_t min_size, max_size  # in vertices
    bint keep_count  # whether the number of clusters must not change
    double penalty_weight  # in units of the mean vertex strength
    double min_gain  # to leave a cluster, as a fraction of the node's weight to other nodes


cdef inline bint has_size_limits(const Limits* limits) noexcept nogil:
    return limits.min_size > 1 or limits.max_size < INT32_MAX


cdef inline double compute_violation(const Limits* limits, double size) noexcept nogil:
    """Return the distance of `size` from the limits, approximately in vertices."""
    cdef double excess = size - limits.max_size, deficit = limits.min_size - size
    if excess > 0:
        return excess * (1 + excess / limits.max_size)
    if deficit <= 0:
        return 0
    if limits.keep_count:  # Convex, so that a deficit spreads until it reaches a large cluster.
        return deficit * (1 + deficit / limits.min_size)
    return deficit * size / limits.min_size  # Concave, so that a cluster grows or dissolves.


cdef inline double compute_violation_change(
    const Limits* limits, double size, double change
) noexcept nogil:
    return compute_violation(limits, size + change) - compute_violation(limits, size)


cdef inline double compute_penalty(double weight, double violation_change) noexcept nogil:
    if weight == INFINITY:
        return INFINITY if violation_change > 0 else 0
    return weight * violation_change
