"""The summed potential of a set of vertices, by truncated multi-source BFS.

    potential(v) = sum over sources u within range of exp(-(d(u, v) / sigma)^2)

This is the field of Xu, Liu, Xu and Xu (2013). Sources are counted per distance in integers, so
the result does not depend on the number of workers.
"""

from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

from nedcore.field.multi_source_bfs cimport BATCH_SIZE, WORDS, Arrivals, MultiSourceBfs, SourceSet
from nedcore.graph.csr cimport Csr
from nedcore.runtime.checks cimport check_indices
from nedcore.runtime.common cimport atomic_add, popcount, vectorized
from nedcore.runtime.pool cimport ThreadPool

import numpy as np


cdef struct CountContext:
    Py_ssize_t n, n_sources
    const int32_t* sources
    int64_t* counts  # the sources at each distance from each vertex, at [distance * n + vertex]


cdef void load_sources(
    void* data, Py_ssize_t slot, Py_ssize_t batch, SourceSet* source_set
) noexcept nogil:
    cdef const CountContext* context = <CountContext*>data
    cdef const int32_t* sources = context.sources + batch * BATCH_SIZE
    source_set.first, source_set.last = 0, context.n
    source_set.count = min(<Py_ssize_t>BATCH_SIZE, context.n_sources - batch * BATCH_SIZE)
    memcpy(source_set.sources, sources, source_set.count * sizeof(int32_t))


cdef vectorized count_sources(void* data, Py_ssize_t slot, const Arrivals* arrivals) noexcept nogil:
    cdef const CountContext* context = <CountContext*>data
    cdef Py_ssize_t i
    cdef int w, count
    for i in range(arrivals.count):
        count = 0
        for w in range(WORDS):
            count += popcount(arrivals.bits[i].word[w])
        atomic_add(&context.counts[arrivals.distance * context.n + arrivals.vertices[i]], count)


def sum_potentials(
    Csr csr not None, const int32_t[::1] sources not None, const double[::1] potentials not None,
    ThreadPool pool not None,
):
    """Return the field of distinct `sources` at every vertex.

    `potentials` holds the potential of one source at 0, 1, ... hops.
    """
    cdef Py_ssize_t count = len(sources), hops = len(potentials) - 1
    cdef const int32_t* vertices = check_indices(sources, count, csr.n, "vertex")
    if hops < 1:
        raise ValueError(f"potentials must have at least 2 values, not {hops + 1}")
    counts = np.zeros((hops + 1, csr.n), np.int64)
    counts[0] = np.bincount(sources, minlength=csr.n)
    if counts[0].max(initial=0) > 1:
        raise ValueError(f"vertex {counts[0].argmax()} is repeated in sources")
    if not count:
        return np.zeros(csr.n)
    cdef int64_t[:, ::1] table = counts
    cdef CountContext context = CountContext(csr.n, count, vertices, &table[0, 0])
    cdef MultiSourceBfs bfs = MultiSourceBfs()
    bfs.allocate_batches(csr.rows, csr.n, count, pool)
    with nogil:
        bfs.run(load_sources, count_sources, &context, count, hops, pool)
    return np.einsum("d,dv", potentials, counts)
