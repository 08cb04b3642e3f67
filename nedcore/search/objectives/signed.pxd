# Signed modularity (Gómez, Jensen and Arenas, 2009): the modularity of the positive edges minus
# that of the negative ones, each under its own null model.
#
#     H = Σ over the pairs inside a cluster of  A(u, v) − γ k⁺(u) k⁺(v) / 2m⁺ + γ k⁻(u) k⁻(v) / 2m⁻
#
# Parameters: the resolution γ / 2m⁺, and m⁺ / m⁻. Signed CPM has masses of 1 and a ratio of 0.

from nedcore.search.objectives.traits cimport Parameters, Traits, make_traits


cdef struct SignedTotals:
    double positive, negative


cdef struct SignedDirectedTotals:
    double positive_out, positive_in, negative_out, negative_in


cdef inline Traits get_signed_traits(bint directed) noexcept nogil:
    cdef Traits traits = make_traits(n_columns=2 + 2 * directed, n_parameters=2, is_pairwise=True)
    traits.is_signed = True
    return traits


cdef inline double compute_signed_null(
    Parameters parameters, const SignedTotals* a, const SignedTotals* b
) noexcept nogil:
    cdef double negative = parameters.values[1] * a.negative * b.negative
    return parameters.resolution * (a.positive * b.positive - negative)


cdef inline double compute_signed_directed_null(
    Parameters parameters, const SignedDirectedTotals* a, const SignedDirectedTotals* b
) noexcept nogil:
    cdef double positive = a.positive_out * b.positive_in + a.positive_in * b.positive_out
    cdef double negative = a.negative_out * b.negative_in + a.negative_in * b.negative_out
    return parameters.resolution * (positive - parameters.values[1] * negative)
