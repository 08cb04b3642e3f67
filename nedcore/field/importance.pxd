from libc.stdint cimport int32_t, int64_t

from nedcore.runtime.common cimport Rows


cdef inline int32_t count_neighbors(
    const Rows* rows, const int32_t* lower_counts, int32_t u
) noexcept nogil:
    """Return the number of neighbors of `u`, excluding a loop."""
    cdef int64_t diagonal = rows.indptr[u] + lower_counts[u], end = rows.indptr[u + 1]
    return end - rows.indptr[u] - (diagonal < end and rows.indices[diagonal] == u)


cdef inline double compute_scaled_closeness(
    double farness, double size, double n
) noexcept nogil:
    """Return Wasserman and Faust's closeness, from the sum of distances in a component."""
    return (size - 1) / farness * ((size - 1) / (n - 1)) if farness > 0 else 0
