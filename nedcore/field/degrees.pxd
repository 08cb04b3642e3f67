# Degrees, weights and strengths of a symmetric matrix. `weights` is NULL when every weight is 1.

from libc.stdint cimport int64_t

from nedcore.runtime.common cimport Rows


cdef inline int64_t get_degree(const Rows* rows, Py_ssize_t v) noexcept nogil:
    return rows.indptr[v + 1] - rows.indptr[v]


cdef inline double get_weight(const double* weights, int64_t entry) noexcept nogil:
    return 1 if weights == NULL else weights[entry]


cdef inline double compute_strengths(
    const Rows* rows, const double* weights, double* strengths
) noexcept nogil:
    """Write each row's sum to `strengths`, and return the total volume."""
    cdef Py_ssize_t v
    cdef int64_t entry
    cdef double strength, total_volume = 0
    for v in range(rows.n):
        strength = get_degree(rows, v)
        if weights != NULL:
            strength = 0
            for entry in range(rows.indptr[v], rows.indptr[v + 1]):
                strength += weights[entry]
        strengths[v] = strength
        total_volume += strength
    return total_volume
