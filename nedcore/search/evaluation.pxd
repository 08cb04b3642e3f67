from libc.stdint cimport int32_t, int64_t

from nedcore.runtime.arena cimport Arena
from nedcore.runtime.pool cimport ThreadPool
from nedcore.search.level cimport Level, get_count, get_weight
from nedcore.search.objective cimport Clusters, Link, Totals, get_traits
from nedcore.search.objectives.traits cimport Parameters


cdef int sum_clusters(
    Totals* tag, const Level* level, const int32_t* labels, Clusters* clusters,
    Arena* output_arena, ThreadPool pool,
) except -1 nogil

cdef double compute_value(
    Totals* tag, Parameters parameters, const Level* level, const int32_t* labels, ThreadPool pool
) except? -1 nogil


cdef inline Link compute_link(
    const Totals* tag, const Level* level, const int32_t* labels, Py_ssize_t u, int32_t cluster
) noexcept nogil:
    """Return the link between u and the other nodes of `cluster`."""
    cdef Link link = Link(0, 0)
    cdef int64_t entry, count = 0
    cdef bint is_member
    if level.weights == NULL:
        for entry in range(level.first[u], level.last[u]):
            count += labels[level.indices[entry]] == cluster
        return Link(count, count)
    for entry in range(level.first[u], level.last[u]):
        is_member = labels[level.indices[entry]] == cluster
        link.weight += is_member * get_weight(level, entry)
        if get_traits(tag).counts_edges:
            link.count += is_member * get_count(level, entry)
    if not level.has_counts:
        link.count = link.weight
    return link
