# What each objective declares, and the parameters that it receives.

cdef struct Parameters:
    double resolution  # of a pairwise objective: values[0] times the search's current factor
    const double* values


cdef struct Traits:
    int n_columns  # the number of level columns that it reads
    int n_parameters
    bint is_pairwise
    bint is_signed  # whether weights may be negative
    bint counts_edges  # whether it reads the level's edge counts
    bint reads_vectors  # whether it reads the level's sparse vectors
    bint has_expensive_gain  # whether candidates below `min_link_ratio` are pruned
    bint starts_from_surrogate  # whether local moves from singletons stall


cdef inline Traits make_traits(int n_columns, int n_parameters, bint is_pairwise) noexcept nogil:
    """Return traits whose other flags are false."""
    return Traits(
        n_columns=n_columns, n_parameters=n_parameters, is_pairwise=is_pairwise, is_signed=False,
        counts_edges=False, reads_vectors=False, has_expensive_gain=False,
        starts_from_surrogate=False,
    )
