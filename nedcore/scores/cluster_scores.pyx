"""Compute the summary scores of a partition in one pass over its cluster statistics.

With W the total weight, and s, e, D(C) and D(G, C) a cluster's vertices, inner edges, inner
degree sum and whole degree sum, the last two in mean edge weights:

    NED(C)     = (s + e + D(C)) / (s + s (s - 1) / 2 + D(G, C))
    NEDindex   = Σ NED(C) inner(C) / W
    modularity = Σ inner(C) / W - resolution Σ out_volume(C) in_volume(C) / W²

Rahman, "NEDindex: A new metric for community structure in networks"; Newman and Girvan, "Finding
and evaluating community structure in networks", 2004.
"""

from libc.math cimport NAN, ilogb, ldexp

from nedcore.scores.cluster_statistics cimport Statistics, get_rows

import numpy as np

cdef int MIN_EXPONENT = -1000


# Weights are multiplied by `unit`, a power of two, so that products cannot overflow or underflow.
cdef struct Scale:
    double unit, weight, edges
    double edge_factor  # 0.5 on a digraph, where an arc counts as half an edge; otherwise 1


cdef struct Sums:
    double nedindex, inner, expected  # fractions of W; `expected` is the null model's term
    double coverage, conductance
    double edges, pairs  # inner edges and ordered inner vertex pairs


cdef Scale make_scale(double weight, double n_edges, bint directed) noexcept:
    cdef double unit = ldexp(1, -max(ilogb(weight), MIN_EXPONENT)) if weight > 0 else NAN
    cdef double edge_factor = 0.5 if directed else 1
    return Scale(unit, weight * unit, n_edges * edge_factor, edge_factor)


cdef inline double compute_ned(const Statistics* row, Scale scale) noexcept nogil:
    cdef double numerator = 2 * scale.edges * (row.inner * scale.unit)
    cdef double volume = scale.edges * ((row.out_volume + row.in_volume) * scale.unit)
    numerator += scale.weight * (row.size + scale.edge_factor * row.edges)
    return numerator / (volume + scale.weight * (0.5 * row.size * (row.size + 1)))


def compute_neds(const double[:, ::1] table not None, double weight, double n_edges, bint directed):
    """Return the NED of each row of `table`, or NaN if the graph has no edges."""
    cdef const Statistics* rows = get_rows(table)
    cdef Scale scale = make_scale(weight, n_edges, directed)
    result = np.empty(table.shape[0])
    cdef double[::1] out = result
    cdef Py_ssize_t cluster
    for cluster in range(table.shape[0]):
        out[cluster] = compute_ned(&rows[cluster], scale)
    return result


def sum_scores(const double[:, ::1] table not None, double weight, double n_edges, bint directed):
    """Return `Sums` as a dict for the cluster statistics in `table`."""
    cdef const Statistics* rows = get_rows(table)
    cdef const Statistics* row
    cdef Scale scale = make_scale(weight, n_edges, directed)
    cdef Sums sums = Sums(0, 0, 0, 0, 0, 0, 0)
    cdef double volume, cut = 0, largest_cut = 0, largest_volume = 0, complement = 0
    cdef Py_ssize_t cluster, n_nonzero = 0
    for cluster in range(table.shape[0]):
        row = &rows[cluster]
        sums.pairs += row.size * (row.size - 1)
        volume = row.out_volume + row.in_volume
        if volume == 0:
            continue
        n_nonzero += 1
        cut += row.cut
        sums.expected += (row.out_volume * scale.unit) * (row.in_volume * scale.unit)
        if row.inner > 0:
            sums.edges += row.edges
            sums.inner += row.inner
            sums.nedindex += compute_ned(row, scale) * (row.inner * scale.unit)
        # Only the maximum volume can exceed its complement, so defer that cluster's conductance.
        if volume <= largest_volume:
            sums.conductance += row.cut / volume
            complement += volume
        else:
            sums.conductance += largest_cut / largest_volume if largest_volume else 0
            complement += largest_volume
            largest_cut, largest_volume = row.cut, volume
    if n_nonzero > 1:
        sums.conductance += largest_cut / min(largest_volume, max(complement, largest_cut))
    sums.conductance = sums.conductance / n_nonzero if n_nonzero > 1 else NAN
    sums.coverage = sums.inner / (sums.inner + 0.5 * cut)
    sums.inner = sums.inner * scale.unit / scale.weight
    sums.expected /= scale.weight * scale.weight
    sums.nedindex /= scale.weight
    return sums
