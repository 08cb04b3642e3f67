"""The totals of each cluster, and the objective's value.

    pairwise:   Σ over clusters of  (inner_weight(C) − null_model(C, C)) / 2
    otherwise:  Σ over clusters of  term(C),  plus the shared term
"""

from libc.string cimport memset

from nedcore.runtime.arena cimport allocate, free_arena
from nedcore.runtime.common cimport flattened
from nedcore.runtime.pool cimport Task
from nedcore.search.level cimport get_inner_weight, get_size
from nedcore.search.objective cimport (
    INNER_COUNT, INNER_WEIGHT, TERM, add_node, compute_null, free_clusters, get_field, is_pairwise,
    load_node, update_shared_term, update_term,
)

cdef int64_t TASK_ENTRIES = 1 << 16


# The link between each node and its own cluster.
cdef struct InnerLinks:
    const Level* level
    const int32_t* labels
    Py_ssize_t chunk_size
    double* weights
    double* counts


cdef flattened compute_chunk_links(Totals* context, Py_ssize_t task, int worker) noexcept nogil:
    cdef InnerLinks* links = <InnerLinks*>context
    cdef Py_ssize_t u
    cdef Link link
    for u in range(task * links.chunk_size, min((task + 1) * links.chunk_size, links.level.n)):
        link = compute_link(context, links.level, links.labels, u, links.labels[u])
        links.weights[u] = link.weight
        if get_traits(context).counts_edges:
            links.counts[u] = link.count


cdef int compute_inner_links(
    Totals* tag, const Level* level, const int32_t* labels, InnerLinks* links, Arena* arena,
    ThreadPool pool,
) except -1 nogil:
    links.level, links.labels = level, labels
    links.chunk_size = level.n * TASK_ENTRIES // (level.n_entries + level.n) + 1
    links.weights = <double*>allocate(arena, level.n, 8)
    links.counts = <double*>allocate(arena, level.n * get_traits(tag).counts_edges, 8)
    return pool.run(<Task>compute_chunk_links[Totals], links, (level.n - 1) // links.chunk_size + 1)


cdef int sum_clusters(
    Totals* tag, const Level* level, const int32_t* labels, Clusters* clusters,
    Arena* output_arena, ThreadPool pool,
) except -1 nogil:
    """Fill `clusters` for labels below n. The caller must call `free_clusters`, even on errors."""
    cdef Py_ssize_t u, cluster_count = 0, n = level.n, size = sizeof(Totals)
    cdef Totals* totals = <Totals*>memset(allocate(output_arena, n, size), 0, n * size)
    cdef int32_t* sizes = <int32_t*>memset(allocate(output_arena, n, 4), 0, n * 4)
    cdef Totals node
    cdef InnerLinks links
    cdef Arena arena
    clusters.totals, clusters.sizes = totals, sizes
    for u in range(n):
        load_node(&node, level, u)
        add_node(&totals[labels[u]], &node, Link(0, 0), 1)
        cluster_count += sizes[labels[u]] == 0
        sizes[labels[u]] += get_size(level, u)
    if is_pairwise(tag):
        return 0
    arena.count = 0
    try:
        if cluster_count < n:
            compute_inner_links(tag, level, labels, &links, &arena, pool)
            for u in range(n):
                get_field(&totals[labels[u]], INNER_WEIGHT)[0] += links.weights[u]
                if get_traits(tag).counts_edges:
                    get_field(&totals[labels[u]], INNER_COUNT)[0] += links.counts[u]
    finally:
        free_arena(&arena)
    for u in range(n):
        if sizes[u]:
            update_term(clusters.parameters, &totals[u])
    update_shared_term(totals, n, clusters, 0)
    return 0


cdef double compute_value(
    Totals* tag, Parameters parameters, const Level* level, const int32_t* labels, ThreadPool pool
) except? -1 nogil:
    """Return the objective's value for labels below n. It is invariant under aggregation."""
    cdef Arena arena
    cdef Clusters clusters = Clusters(parameters, NULL, NULL, 0, 0)
    cdef InnerLinks links
    cdef Totals* totals
    cdef Py_ssize_t u
    cdef double inner_weight, value = 0
    arena.count = 0
    try:
        sum_clusters(tag, level, labels, &clusters, &arena, pool)
        totals = <Totals*>clusters.totals
        if is_pairwise(tag):
            compute_inner_links(tag, level, labels, &links, &arena, pool)
        for u in range(level.n):
            if is_pairwise(tag):
                inner_weight = links.weights[u] + get_inner_weight(level, u)
                value += (inner_weight - compute_null(parameters, &totals[u], &totals[u])) / 2
            else:
                value += get_field(&totals[u], TERM)[0]
    finally:
        free_clusters(tag, &clusters, level.n, &arena)
    return value + clusters.shared_term
