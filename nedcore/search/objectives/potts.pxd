# Modularity and the constant Potts model (CPM), which are both Potts models:
#
#     H = Σ over the pairs u, v inside a cluster of  A(u, v) − resolution · mass(u) · mass(v)
#
# For modularity a mass is a strength, and the resolution is γ / 2m. For CPM every mass is 1.
# Reichardt and Bornholdt (2006); Traag, Van Dooren and Nesterov (2011).
#
# Directed modularity (Leicht and Newman, 2008) sums A(u, v) − γ/m · out(u) · in(v) over ordered
# pairs. Bipartite modularity (Barber, 2007) is the same with every arc from left to right.

from nedcore.search.objectives.traits cimport Parameters, Traits, make_traits


cdef struct PottsTotals:
    double mass


cdef struct DirectedTotals:
    double out_mass, in_mass


cdef inline Traits get_potts_traits(bint directed) noexcept nogil:
    return make_traits(n_columns=1 + directed, n_parameters=1, is_pairwise=True)


cdef inline double compute_potts_null(
    Parameters parameters, const PottsTotals* a, const PottsTotals* b
) noexcept nogil:
    return parameters.resolution * a.mass * b.mass


cdef inline double compute_directed_null(
    Parameters parameters, const DirectedTotals* a, const DirectedTotals* b
) noexcept nogil:
    cdef double resolution = parameters.resolution
    return resolution * a.out_mass * b.in_mass + resolution * a.in_mass * b.out_mass
