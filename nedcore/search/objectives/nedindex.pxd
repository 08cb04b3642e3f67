# NEDindex (Rahman), for a cluster of n vertices and e edges whose degrees sum to D(C) inside
# it and to D(G, C) in the graph:
#
#     NEDindex = Σ NED(C) · D(C) / D(G)       NED(C) = (n + e + D(C)) / (n + n(n−1)/2 + D(G, C))
#
# Parameters: the inverse of the mean edge weight, and the number of edges per matrix entry.

from nedcore.search.objectives.traits cimport Parameters, Traits, make_traits


cdef struct NedindexTotals:
    double size, strength
    double inner_weight, term, inner_count


cdef inline Traits get_nedindex_traits() noexcept nogil:
    cdef Traits traits = make_traits(n_columns=2, n_parameters=2, is_pairwise=False)
    traits.counts_edges = traits.starts_from_surrogate = True
    return traits


cdef inline double compute_ned_term(
    Parameters parameters, const NedindexTotals* totals
) noexcept nogil:
    cdef double size = totals.size, inner = totals.inner_weight, scale = parameters.values[0]
    cdef double numerator = size + totals.inner_count * parameters.values[1] + inner * scale
    return numerator / (size * (size + 1) / 2 + totals.strength * scale) * inner / 2
