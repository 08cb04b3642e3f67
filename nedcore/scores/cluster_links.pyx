"""Sum the edge weights from each vertex, or from each cluster, to each adjacent cluster.

With k(v, C) the weight from vertex v to cluster C, and k(v) its strength:

    participation(v) = 1 - Σ (k(v, C) / k(v))²
    z(v)             = (k(v, own) - its mean in the cluster) / its standard deviation there

Guimerà and Amaral, "Functional cartography of complex metabolic networks", 2005.
"""

from libc.math cimport sqrt
from libc.stdint cimport int32_t, int64_t

from nedcore.graph.csr cimport Csr
from nedcore.runtime.arena cimport Arena, free_arena, reserve_memory, allocate, allocate_zeros
from nedcore.runtime.checks cimport check_indices
from nedcore.runtime.common cimport Rows, count_chunks, prefetch, find_chunk_start
from nedcore.runtime.pool cimport ThreadPool
from nedcore.runtime.sorting cimport group_members

import numpy as np

cdef enum:
    CHUNK_WORK = 1 << 16
    PREFETCH_ROWS = 8  # rows prefetched ahead
    PADDING = 16  # items between the workers' accumulators, to prevent false sharing

cdef double ROUNDING_ERROR = 1e-14  # the relative deviation per member that is treated as 0


# A sparse accumulator: the weight to each cluster, and the clusters where it is not 0.
cdef struct Accumulator:
    double* weights
    int32_t* touched
    Py_ssize_t count


cdef struct LabeledGraph:
    Rows rows
    const double* weights
    const int32_t* lower_counts
    const int32_t* labels
    Py_ssize_t capacity  # of one worker's accumulator
    Accumulator scratch  # the accumulator of worker 0; the others follow it in memory


cdef struct VertexContext:
    LabeledGraph graph
    Py_ssize_t n_chunks
    bint has_loops
    double* strength
    double* inner
    double* participation
    int32_t* next_cluster


cdef struct Link:
    int32_t source, target
    double weight


cdef struct ClusterContext:
    LabeledGraph graph
    const int32_t* members  # the vertices, sorted by cluster
    Rows work  # prefix sums of the entries to read per member; indices is NULL
    Py_ssize_t n_chunks
    Link* links  # The output of a chunk starts at the chunk's offset in `work`.
    int64_t* counts  # the number of links per chunk


cdef LabeledGraph make_labeled_graph(
    Csr csr, const int32_t[::1] labels, Py_ssize_t n_clusters, ThreadPool pool, Arena* arena
) except *:
    cdef LabeledGraph graph
    graph.rows, graph.weights, graph.lower_counts = csr.rows, csr.values, csr.lower_counts
    graph.labels = check_indices(labels, csr.n, n_clusters, "label")
    graph.capacity = n_clusters + PADDING
    cdef Py_ssize_t count = pool.size * graph.capacity
    graph.scratch.weights = <double*>allocate_zeros(arena, count, sizeof(double))
    graph.scratch.touched = <int32_t*>reserve_memory(arena, count, sizeof(int32_t))
    return graph


cdef inline Accumulator get_accumulator(const LabeledGraph* graph, int worker) noexcept nogil:
    cdef Py_ssize_t offset = worker * graph.capacity
    return Accumulator(graph.scratch.weights + offset, graph.scratch.touched + offset, 0)


cdef inline void add_weights(
    Accumulator* sums, const LabeledGraph* graph, int64_t start, int64_t end
) noexcept nogil:
    cdef int64_t entry, last = graph.rows.indptr[graph.rows.n] - 1
    cdef int32_t cluster
    cdef double previous
    for entry in range(start, end):
        prefetch(&graph.labels[graph.rows.indices[min(entry + 2 * PREFETCH_ROWS, last)]])
        cluster = graph.labels[graph.rows.indices[entry]]
        previous = sums.weights[cluster]
        sums.touched[sums.count] = cluster
        sums.count += previous <= 0
        sums.weights[cluster] = previous + (1 if graph.weights == NULL else graph.weights[entry])


cdef inline int64_t find_upper_start(const LabeledGraph* graph, Py_ssize_t u) noexcept nogil:
    """Return the index of the first entry of row u above the diagonal."""
    cdef int64_t entry = graph.rows.indptr[u] + graph.lower_counts[u]
    return entry + (entry < graph.rows.indptr[u + 1] and graph.rows.indices[entry] == u)


cdef void sum_vertex_chunk(void* argument, Py_ssize_t chunk, int worker) noexcept nogil:
    cdef VertexContext context = (<VertexContext*>argument)[0]
    cdef const LabeledGraph* graph = &context.graph
    cdef Accumulator sums = get_accumulator(graph, worker)
    cdef Py_ssize_t i, u, last = find_chunk_start(&graph.rows, chunk + 1, context.n_chunks)
    cdef int64_t diagonal
    cdef int32_t label, cluster, best
    cdef double weight, strength, squares, max_weight
    for u in range(find_chunk_start(&graph.rows, chunk, context.n_chunks), last):
        label, sums.count = graph.labels[u], 0
        add_weights(&sums, graph, graph.rows.indptr[u], graph.rows.indptr[u + 1])
        if context.has_loops:  # A loop counts twice.
            diagonal = graph.rows.indptr[u] + graph.lower_counts[u]
            add_weights(&sums, graph, diagonal, find_upper_start(graph, u))
        context.inner[u] = sums.weights[label]
        strength, squares, max_weight, best = 0, 0, 0, -1
        for i in range(sums.count):
            strength += sums.weights[sums.touched[i]]
        for i in range(sums.count):
            cluster = sums.touched[i]
            weight, sums.weights[cluster] = sums.weights[cluster], 0
            squares += (weight / strength) * (weight / strength)
            if (cluster != label) & (
                (weight > max_weight) | ((weight == max_weight) & (cluster < best))
            ):
                max_weight, best = weight, cluster
        context.strength[u], context.next_cluster[u] = strength, best
        context.participation[u] = max(1 - squares, 0.0) if sums.count else 0


def sum_vertex_links(
    Csr csr not None, const int32_t[::1] labels not None, Py_ssize_t n_clusters,
    ThreadPool pool not None,
):
    """Return the strength, inner strength, participation and next cluster of each vertex.

    `csr` is canonical and symmetric. The next cluster is the other cluster with the maximum
    weight from the vertex, or -1. Ties go to the lowest label.
    """
    result = np.empty(csr.n), np.empty(csr.n), np.empty(csr.n), np.empty(csr.n, np.int32)
    if csr.n == 0:
        return result
    cdef double[::1] strength, inner, participation
    cdef int32_t[::1] next_cluster
    strength, inner, participation, next_cluster = result
    cdef VertexContext context
    cdef Arena arena
    arena.count = 0
    try:
        context = VertexContext(
            make_labeled_graph(csr, labels, n_clusters, pool, &arena),
            count_chunks(&csr.rows, CHUNK_WORK), csr.n_loops > 0,
            &strength[0], &inner[0], &participation[0], &next_cluster[0],
        )
        with nogil:
            pool.run(sum_vertex_chunk, &context, context.n_chunks)
    finally:
        free_arena(&arena)
    return result


cdef struct Moments:
    double count, mean, std  # `std` is relative to the mean


def compute_z_scores(
    const double[::1] values not None, const int32_t[::1] labels not None, Py_ssize_t n_groups
):
    """Return the z-score of each non-negative value within its group; 0 in a constant group."""
    cdef Py_ssize_t u, n = values.shape[0]
    cdef const int32_t* codes = check_indices(labels, n, n_groups, "label")
    result = np.empty(n)
    cdef double[::1] out = result
    cdef Moments* moments
    cdef Moments* group
    cdef Arena arena
    arena.count = 0
    try:
        with nogil:
            moments = <Moments*>allocate_zeros(&arena, n_groups, sizeof(Moments))
            for u in range(n):
                moments[codes[u]].count += 1
                moments[codes[u]].mean += values[u]
            for u in range(n_groups):
                moments[u].mean /= moments[u].count
            for u in range(n):
                group = &moments[codes[u]]
                out[u] = (values[u] - group.mean) / group.mean
                group.std += out[u] * out[u]
            for u in range(n_groups):
                moments[u].std = sqrt(moments[u].std / moments[u].count)
            for u in range(n):
                group = &moments[codes[u]]
                out[u] = out[u] / group.std if group.std > ROUNDING_ERROR * group.count else 0
    finally:
        free_arena(&arena)
    return result


cdef void sum_cluster_chunk(void* argument, Py_ssize_t chunk, int worker) noexcept nogil:
    cdef ClusterContext context = (<ClusterContext*>argument)[0]
    cdef const LabeledGraph* graph = &context.graph
    cdef const int64_t* work = context.work.indptr
    cdef Accumulator sums = get_accumulator(graph, worker)
    cdef Py_ssize_t i, index, count = 0
    cdef Py_ssize_t first = find_chunk_start(&context.work, chunk, context.n_chunks)
    cdef Py_ssize_t last = find_chunk_start(&context.work, chunk + 1, context.n_chunks)
    cdef Link* links = context.links + work[first]
    cdef int32_t u, other
    cdef int64_t start
    for index in range(first, last):
        if index + 2 * PREFETCH_ROWS < last:
            prefetch(&graph.rows.indptr[context.members[index + 2 * PREFETCH_ROWS]])
            start = graph.rows.indptr[context.members[index + PREFETCH_ROWS]]
            prefetch(graph.rows.indices + start)
            if graph.weights != NULL:
                prefetch(graph.weights + start)
        u = context.members[index]
        start = graph.rows.indptr[u]
        add_weights(&sums, graph, start, start + work[index + 1] - work[index])
        if index + 1 == last or graph.labels[context.members[index + 1]] != graph.labels[u]:
            for i in range(sums.count):
                other = sums.touched[i]
                links[count + i] = Link(graph.labels[u], other, sums.weights[other])
                sums.weights[other] = 0
            count, sums.count = count + sums.count, 0
    context.counts[chunk] = count


def sum_cluster_links(
    Csr csr not None, bint directed, const int32_t[::1] labels not None, Py_ssize_t n_clusters,
    ThreadPool pool not None,
):
    """Return (sources, targets, weights) of the edges between and inside clusters.

    `csr` is canonical. A pair of clusters may repeat and, if undirected, occur in either order.
    """
    cdef Py_ssize_t i, u, chunk, n_chunks, count = 0, n = csr.n
    cdef ClusterContext context
    cdef int32_t* members
    cdef int64_t* work
    cdef const Link* links
    cdef int32_t[::1] sources, targets
    cdef double[::1] weights
    cdef Arena arena
    arena.count = 0
    try:
        context.graph = make_labeled_graph(csr, labels, n_clusters, pool, &arena)
        with nogil:
            members = <int32_t*>allocate(&arena, n, sizeof(int32_t))
            work = <int64_t*>allocate(&arena, n + 1, sizeof(int64_t))
            group_members(
                context.graph.labels, NULL, n, n_clusters,
                <int32_t*>allocate(&arena, n_clusters + 2, sizeof(int32_t)), members,
            )
            work[0] = 0
            for i in range(n):
                u = members[i]
                if directed:
                    work[i + 1] = work[i] + csr.rows.indptr[u + 1] - csr.rows.indptr[u]
                elif csr.n_loops:
                    work[i + 1] = work[i] + find_upper_start(&context.graph, u) - csr.rows.indptr[u]
                else:
                    work[i + 1] = work[i] + csr.lower_counts[u]
            context.members, context.work = members, Rows(n, work, NULL)
            context.n_chunks = n_chunks = count_chunks(&context.work, CHUNK_WORK)
            context.links = <Link*>reserve_memory(&arena, work[n], sizeof(Link))
            context.counts = <int64_t*>allocate(&arena, context.n_chunks, sizeof(int64_t))
            pool.run(sum_cluster_chunk, &context, context.n_chunks)
            for chunk in range(context.n_chunks):
                count += context.counts[chunk]
        result = np.empty(count, np.int32), np.empty(count, np.int32), np.empty(count)
        sources, targets, weights = result
        with nogil:
            count = 0
            for chunk in range(context.n_chunks):
                links = context.links + work[find_chunk_start(&context.work, chunk, n_chunks)]
                for i in range(context.counts[chunk]):
                    sources[count], targets[count] = links[i].source, links[i].target
                    weights[count] = links[i].weight
                    count += 1
                pool.poll()
    finally:
        free_arena(&arena)
    return result
