"""Find the additional communities to which a vertex has significantly many links.

In a planted partition (Condon and Karp, 2001) without overlap, the number of links from v to a
community C other than its own is approximately Poisson distributed:

    mean = degree(v) * mixing * fraction     fraction = volume(C) / volume(all but v's own cluster)

`mixing` is the fraction of links between clusters, and a volume is a sum of degrees. The upper tail
probability of v's count, divided by `fraction`, is its E-value: the expected number of such
communities per vertex under this null model. An edge counts as its weight divided by the mean
weight at the vertex.
"""

from libc.math cimport exp, log
from libc.stdint cimport int32_t, int64_t

from nedcore.field.accumulator cimport Accumulator, add_value, allocate_accumulators, clear_values
from nedcore.field.degrees cimport get_degree, get_weight
from nedcore.graph.csr cimport Csr
from nedcore.runtime.arena cimport Arena, allocate, allocate_zeros, free_arena
from nedcore.runtime.checks cimport check_indices
from nedcore.runtime.common cimport Rows, count_chunks, find_chunk_start, prefetch
from nedcore.runtime.pool cimport ThreadPool

import numpy as np

cdef enum:
    TASK_ENTRIES = 1 << 15
    # A vertex with more additional communities counts for its own cluster only, to bound the time.
    MAX_MEMBERSHIPS = 32

cdef double LOG_ROOT_TWO_PI = 0.9189385
cdef double RELATIVE_TOLERANCE = 1e-12


# A vertex's cluster. Its additional communities are TestContext.communities[first:first + count].
cdef struct Membership:
    int32_t cluster, count
    int64_t first


cdef struct TestContext:
    Rows rows
    const double* weights  # NULL when every weight is 1
    Py_ssize_t task_count
    const int32_t* labels
    double min_links, min_ratio, significance
    double mixing
    double* cut_links  # by task, the links between clusters
    double* cluster_volumes
    double* community_volumes  # including the additional members
    Membership* memberships  # NULL if no vertex has an additional community yet
    const int32_t* communities
    Accumulator* sums  # by worker
    int64_t* starts  # offsets into the output; the counting pass writes v's count to starts[v + 1]
    int32_t* output_communities  # NULL during the counting pass
    double* e_values


cdef double compute_poisson_tail(double count, double mean) noexcept nogil:
    """Return P(X >= count) to three digits, with Stirling's series for the first term.

    `count` is at least 1 and above `mean`, and need not be an integer.
    """
    cdef double log_factorial = (count + 0.5) * log(count) - count + LOG_ROOT_TWO_PI
    cdef double term = exp(count * log(mean) - mean - log_factorial - 1 / (12 * count)), tail = term
    while term > 1e-4 * tail:
        count += 1
        term *= mean / count
        tail += term
    return tail


cdef void count_cut_links(void* data, Py_ssize_t task, int worker) noexcept nogil:
    cdef const TestContext* context = <TestContext*>data
    cdef const Rows* rows = &context.rows
    cdef Py_ssize_t v, end = find_chunk_start(rows, task + 1, context.task_count)
    cdef int64_t entry
    cdef double strength, cut_weight, weight, total = 0
    for v in range(find_chunk_start(rows, task, context.task_count), end):
        strength = cut_weight = 0
        for entry in range(rows.indptr[v], rows.indptr[v + 1]):
            weight = get_weight(context.weights, entry)
            strength += weight
            cut_weight += weight * (context.labels[rows.indices[entry]] != context.labels[v])
        if cut_weight:
            total += get_degree(rows, v) * (cut_weight / strength)
    context.cut_links[task] = total


cdef inline double sum_weights(
    const TestContext* context, int32_t v, Accumulator* sums
) noexcept nogil:
    """Sum the weights from `v` to each community, and return the strength of `v`."""
    cdef const Rows* rows = &context.rows
    cdef int64_t entry, i, last_entry = rows.indptr[rows.n] - 1
    cdef double weight, strength = 0
    cdef const Membership* membership
    cdef int32_t u, prefetched
    for entry in range(rows.indptr[v], rows.indptr[v + 1]):
        u, prefetched = rows.indices[entry], rows.indices[min(entry + 16, last_entry)]
        weight = get_weight(context.weights, entry)
        strength += weight
        if context.memberships == NULL:
            prefetch(context.labels + prefetched)
            add_value(sums, context.labels[u], weight)
        else:
            prefetch(context.memberships + prefetched)
            membership = context.memberships + u
            add_value(sums, membership.cluster, weight)
            if membership.count and u != v:
                for i in range(membership.first, membership.first + membership.count):
                    add_value(sums, context.communities[i], weight)
    return strength


cdef inline Py_ssize_t test_vertex(
    const TestContext* context, int32_t v, Accumulator* sums
) noexcept nogil:
    """Count the significant communities of `v`, and write them unless this is the counting pass."""
    cdef const Rows* rows = &context.rows
    cdef double strength = sum_weights(context, v, sums), degree = get_degree(rows, v)
    cdef double outer_volume = rows.indptr[rows.n] - context.cluster_volumes[context.labels[v]]
    cdef double max_weight = 0, min_weight, links, fraction, p_value
    cdef Py_ssize_t i, count = 0
    cdef int32_t community
    for i in range(sums.count):
        max_weight = max(max_weight, sums.values[sums.keys[i]])
    min_weight = max(context.min_ratio * max_weight, context.min_links * (strength / degree))
    min_weight *= 1 - RELATIVE_TOLERANCE
    for i in range(sums.count):
        community = sums.keys[i]
        if sums.values[community] < min_weight or community == context.labels[v]:
            continue
        links = degree * (sums.values[community] / strength)
        fraction = min(context.community_volumes[community] / outer_volume, 1)
        if links > degree * context.mixing * fraction:
            p_value = compute_poisson_tail(links, degree * context.mixing * fraction)
            if p_value < context.significance:
                if context.output_communities != NULL:
                    context.output_communities[context.starts[v] + count] = community
                    context.e_values[context.starts[v] + count] = p_value / fraction
                count += 1
    clear_values(sums)
    return count


cdef void test_chunk(void* data, Py_ssize_t task, int worker) noexcept nogil:
    cdef const TestContext* context = <TestContext*>data
    cdef Py_ssize_t v, end = find_chunk_start(&context.rows, task + 1, context.task_count)
    for v in range(find_chunk_start(&context.rows, task, context.task_count), end):
        if context.output_communities != NULL:
            if context.starts[v] < context.starts[v + 1]:
                test_vertex(context, v, &context.sums[worker])
        elif get_degree(&context.rows, v) >= context.min_links:
            context.starts[v + 1] = test_vertex(context, v, &context.sums[worker])


cdef void index_memberships(
    TestContext* context, const int32_t* vertices, Py_ssize_t count
) noexcept nogil:
    """Fill `context.memberships`, and add the additional members to `community_volumes`."""
    cdef Py_ssize_t i
    cdef int64_t first = 0
    for i in range(context.rows.n):
        context.memberships[i] = Membership(context.labels[i], 0, 0)
    for i in range(count):
        context.memberships[vertices[i]].count += 1
        context.community_volumes[context.communities[i]] += get_degree(&context.rows, vertices[i])
    for i in range(context.rows.n):
        context.memberships[i].first = first
        first += context.memberships[i].count
        if context.memberships[i].count > MAX_MEMBERSHIPS:
            context.memberships[i].count = 0


cdef int initialize_context(TestContext* context, Csr csr, const int32_t[::1] labels) except -1:
    context.rows, context.weights = csr.rows, csr.values
    context.labels = check_indices(labels, csr.n, csr.n, "label")
    context.task_count = count_chunks(&csr.rows, TASK_ENTRIES)
    return 0


def compute_mixing(Csr csr not None, const int32_t[::1] labels not None, ThreadPool pool not None):
    """Return the fraction of a symmetric matrix's links that are between clusters."""
    cdef TestContext context
    initialize_context(&context, csr, labels)
    cdef double[::1] cut_links = np.empty(context.task_count)
    context.cut_links = &cut_links[0]
    with nogil:
        pool.run(count_cut_links, &context, context.task_count)
    return float(np.sum(cut_links)) / max(csr.n_entries, 1)


def find_significant_links(
    Csr csr not None, const int32_t[::1] labels not None, const int32_t[::1] vertices not None,
    const int32_t[::1] communities not None, double mixing, double min_links, double min_ratio,
    double significance, ThreadPool pool not None,
):
    """Return (vertices, communities, E-values) of the pairs with a p-value below `significance`.

    A pair needs `min_links` links, and `min_ratio` times the vertex's links to its best community.
    `vertices` is sorted, and vertices[i] counts for communities[i] as well as for its own cluster.
    """
    cdef Py_ssize_t v, n = csr.n, count = len(vertices)
    cdef const int32_t* members = check_indices(vertices, count, n, "vertex")
    cdef TestContext context
    initialize_context(&context, csr, labels)
    context.communities = check_indices(communities, count, n, "label")
    context.min_links, context.min_ratio = max(min_links, 1), min_ratio
    context.mixing, context.significance = mixing, significance
    counts = np.zeros(n + 1, np.int64)
    cdef int64_t[::1] starts = counts
    cdef int32_t[::1] output_communities
    cdef double[::1] e_values
    context.starts, context.output_communities, context.memberships = &starts[0], NULL, NULL
    cdef Arena arena
    arena.count = 0
    try:
        context.sums = allocate_accumulators(&arena, pool.size, n)
        context.cluster_volumes = <double*>allocate_zeros(&arena, n, sizeof(double))
        context.community_volumes = <double*>allocate_zeros(&arena, n, sizeof(double))
        with nogil:
            for v in range(n):
                context.cluster_volumes[context.labels[v]] += get_degree(&context.rows, v)
                context.community_volumes[context.labels[v]] += get_degree(&context.rows, v)
            if count:
                context.memberships = <Membership*>allocate(&arena, n, sizeof(Membership))
                index_memberships(&context, members, count)
            pool.run(test_chunk, &context, context.task_count)
        output_vertices = np.arange(n, dtype=np.int32).repeat(counts[1:])
        counts.cumsum(out=counts)
        output_communities = np.empty(len(output_vertices), np.int32)
        e_values = np.empty(len(output_vertices))
        if len(output_vertices):
            context.output_communities, context.e_values = &output_communities[0], &e_values[0]
            with nogil:
                pool.run(test_chunk, &context, context.task_count)
    finally:
        free_arena(&arena)
    return output_vertices, np.asarray(output_communities), np.asarray(e_values)
