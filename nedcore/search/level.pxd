from libc.stdint cimport int32_t, int64_t, uint8_t

from nedcore.runtime.arena cimport Arena
from nedcore.search.sparse_vector cimport SparseVector


# A symmetric graph whose nodes each represent one or more vertices, independent of the objective.
cdef struct Level:
    Py_ssize_t n
    int64_t n_entries
    const int64_t* first  # row u is first[u]:last[u]; it has no loop, and may repeat a node
    const int64_t* last
    const int32_t* indices
    const float* weights  # NULL when all are 1
    const int32_t* sizes  # the number of vertices in each node; NULL when all are 1
    const double* inner_weights  # the sum of the matrix entries inside each node; NULL when 0
    bint has_counts  # whether the positive edges are counted separately from their weights
    const float* counts  # by entry, the number of positive edges; NULL on the finest level
    const double* inner_counts
    const uint8_t* fixed  # a mask of the nodes that never move; NULL if there are none
    # The objective's data by node, which aggregation sums: a row-major matrix, and sparse vectors.
    Py_ssize_t n_columns
    const double* columns
    const SparseVector* vectors  # NULL if there are none
    # These are equal on all levels of a graph.
    double volume  # the sum of the absolute strengths
    double n_connected  # the number of vertices that have an edge


cdef class Network:
    cdef Level level
    cdef Arena arena
    cdef object owners  # the objects whose memory `level` points into

    cdef Network make_view(self, object owner)


cdef inline int32_t get_size(const Level* level, Py_ssize_t u) noexcept nogil:
    return 1 if level.sizes == NULL else level.sizes[u]


cdef inline double get_inner_weight(const Level* level, Py_ssize_t u) noexcept nogil:
    return 0 if level.inner_weights == NULL else level.inner_weights[u]


cdef inline double get_inner_count(const Level* level, Py_ssize_t u) noexcept nogil:
    if not level.has_counts:
        return get_inner_weight(level, u)
    return 0 if level.inner_counts == NULL else level.inner_counts[u]


cdef inline bint is_fixed(const Level* level, Py_ssize_t u) noexcept nogil:
    return level.fixed != NULL and level.fixed[u]


cdef inline int64_t get_degree(const Level* level, Py_ssize_t u) noexcept nogil:
    return level.last[u] - level.first[u]


cdef inline float get_weight(const Level* level, int64_t entry) noexcept nogil:
    return 1 if level.weights == NULL else level.weights[entry]


cdef inline float get_count(const Level* level, int64_t entry) noexcept nogil:
    return get_weight(level, entry) > 0 if level.counts == NULL else level.counts[entry]


cdef inline int64_t estimate_pass_work(const Level* level) noexcept nogil:
    """Return the approximate cost of one pass over the level, in entries."""
    return level.n_entries + 4 * level.n
