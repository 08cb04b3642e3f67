"""Compute the flow of a random walk on a digraph, with unrecorded teleportation to links.

With P the matrix whose rows are scaled to sum to 1, and r each vertex's fraction of the weight,

    rank ∝ r + (1 - teleport) Pᵀ rank        flow(u, v) ∝ rank(u) P(u, v)

Lambiotte and Rosvall, "Ranking and clustering of nodes in networks with smart teleportation", 2012.
Gauss-Seidel sweeps push each vertex's residual to its out-neighbors. The scale is arbitrary, so
after each sweep r times the residual's sum is subtracted, which removes the slowest eigenmode.
"""

from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t

from nedcore.graph.csr cimport Csr
from nedcore.runtime.arena cimport Arena, free_arena, allocate
from nedcore.runtime.checks cimport get_data
from nedcore.runtime.pool cimport ThreadPool

import numpy as np

cdef double TOLERANCE = 1e-13  # of the residual's absolute sum; the ranks sum to `teleport` or more
cdef enum:
    POLL_ROWS = 1 << 12


cdef inline double sum_out_weights(Csr csr, Py_ssize_t u) noexcept nogil:
    cdef int64_t entry
    cdef double total = 0
    if csr.values == NULL:
        return csr.rows.indptr[u + 1] - csr.rows.indptr[u]
    for entry in range(csr.rows.indptr[u], csr.rows.indptr[u + 1]):
        total += csr.values[entry]
    return total


cdef int solve_ranks(
    Csr csr, const double* out_weights, double damping, double* ranks, double* residual,
    ThreadPool pool,
) except -1 nogil:
    cdef const int64_t* indptr = csr.rows.indptr
    cdef const int32_t* indices = csr.rows.indices
    cdef const double* weights = csr.values
    cdef double pushed, error, total = -1, weight_sum = csr.weight_sum
    cdef Py_ssize_t u, n = csr.n
    cdef int64_t entry
    while True:  # The first iteration initializes the residual to r.
        error = 0
        for u in range(n):
            residual[u] -= total * (out_weights[u] / weight_sum)
            error += fabs(residual[u])
        if error <= TOLERANCE:
            return 0
        total = 0
        for u in range(n):
            pushed, residual[u] = residual[u], 0
            ranks[u] += pushed
            if weights == NULL:
                pushed *= damping / out_weights[u]
                for entry in range(indptr[u], indptr[u + 1]):
                    residual[indices[entry]] += pushed
            else:
                pushed *= damping
                for entry in range(indptr[u], indptr[u + 1]):
                    residual[indices[entry]] += pushed * (weights[entry] / out_weights[u])
            if u % POLL_ROWS == 0:
                pool.poll()
        for u in range(n):
            total += residual[u]


def compute_pagerank(Csr csr not None, double teleport, ThreadPool pool not None):
    """Return the outgoing flow of each vertex of a canonical matrix, normalized to sum to 1."""
    if not (0 < teleport < 1 and csr.weight_sum > 0):
        raise ValueError(f"csr must have arcs, and teleport must be in (0, 1); it is {teleport}")
    result = np.zeros(csr.n)
    cdef double* ranks = <double*>get_data[double](result, csr.n)
    cdef double* out_weights
    cdef double* residual
    cdef Py_ssize_t u
    cdef Arena arena
    arena.count = 0
    try:
        with nogil:
            out_weights = <double*>allocate(&arena, csr.n, sizeof(double))
            residual = <double*>allocate(&arena, csr.n, sizeof(double))
            for u in range(csr.n):
                out_weights[u], residual[u] = sum_out_weights(csr, u), 0
            solve_ranks(csr, out_weights, 1 - teleport, ranks, residual, pool)
            for u in range(csr.n):
                ranks[u] = max(ranks[u], 0.0) if out_weights[u] else 0
    finally:
        free_arena(&arena)
    return result / result.sum()


def compute_arc_flow(Csr csr not None, const double[::1] ranks not None, ThreadPool pool not None):
    """Return the flow into each vertex and along each arc. `ranks` is the outgoing flow."""
    result = np.zeros(csr.n), np.empty(csr.n_entries)
    cdef double[::1] visits, arcs
    visits, arcs = result
    cdef const double* outgoing = get_data(ranks, csr.n)
    cdef double weight, total
    cdef Py_ssize_t u
    cdef int64_t entry
    with nogil:
        for u in range(csr.n):
            total = sum_out_weights(csr, u)
            for entry in range(csr.rows.indptr[u], csr.rows.indptr[u + 1]):
                weight = 1 if csr.values == NULL else csr.values[entry]
                arcs[entry] = outgoing[u] * (weight / total)
                visits[csr.rows.indices[entry]] += arcs[entry]
            if u % POLL_ROWS == 0:
                pool.poll()
    return result
