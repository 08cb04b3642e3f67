# The two-level map equation (Rosvall and Bergstrom, 2008). With f(x) = x log x, and up to a
# constant, the code length is
#
#     L = f(parent + Σ enter(C)) + Σ over C of  f(exit(C) + visits(C)) − f(enter(C)) − f(exit(C))
#
# The level's weights are the flows along the arcs, and the search maximizes −L. `parent` is the
# exit flow of the module that the level subdivides, or 0 for a whole graph.

from libc.math cimport fabs, log

from nedcore.search.objectives.traits cimport Parameters, Traits, make_traits

cdef enum:  # the parameters
    FLOW_PER_WEIGHT, IS_DIRECTED, PARENT_EXIT_FLOW


cdef struct MapEquationTotals:
    double out_flow, in_flow  # each is half the strength on an undirected graph
    double inner_weight, term


cdef inline Traits get_map_equation_traits() noexcept nogil:
    cdef Traits traits = make_traits(n_columns=2, n_parameters=3, is_pairwise=False)
    traits.has_expensive_gain = True
    return traits


cdef inline double x_log_x(Parameters parameters, double flow) noexcept nogil:
    return flow * log(flow * parameters.values[<int>FLOW_PER_WEIGHT]) if flow > 0 else 0


cdef inline double compute_enter_flow(const MapEquationTotals* totals) noexcept nogil:
    return totals.in_flow - totals.inner_weight / 2


cdef inline double compute_module_term(
    Parameters parameters, const MapEquationTotals* totals
) noexcept nogil:
    cdef double exit_flow = totals.out_flow - totals.inner_weight / 2
    cdef double exit_term = x_log_x(parameters, exit_flow), enter_term = exit_term
    if parameters.values[<int>IS_DIRECTED]:
        enter_term = x_log_x(parameters, compute_enter_flow(totals))
    return exit_term + enter_term - x_log_x(parameters, exit_flow + totals.in_flow)


cdef inline double compute_index_term(Parameters parameters, double enter_flow) noexcept nogil:
    return -x_log_x(parameters, parameters.values[<int>PARENT_EXIT_FLOW] + enter_flow)


cdef inline double compute_index_change(
    Parameters parameters, double enter_flow, double term, double change
) noexcept nogil:
    """Return the change of the index codebook's `term`. A Taylor series avoids cancellation."""
    cdef double rate = parameters.values[<int>PARENT_EXIT_FLOW] + enter_flow
    if not fabs(change) < 1e-3 * rate:
        return compute_index_term(parameters, enter_flow + change) - term
    cdef double inverse = 1 / rate, x = change * inverse
    return change * (term * inverse - 1 - x * (1.0 / 2 - x * (1.0 / 6 - x * (1.0 / 12))))
