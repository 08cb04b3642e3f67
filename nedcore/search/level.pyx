"""The graph that the search works on, built from validated matrices.

Weights are stored in single precision and summed in double. They are scaled so that the maximum is
2⁸⁰, which makes all later rounding independent of their unit and represents weights up to 10⁶²
times smaller. Uniform weights are not stored.
"""

from libc.float cimport FLT_MIN
from libc.string cimport memcpy

from nedcore.graph.csr cimport Csr
from nedcore.runtime.arena cimport allocate, allocate_zeros, free_arena
from nedcore.runtime.checks cimport check_indices, get_data
from nedcore.runtime.common cimport count_chunks, find_chunk_start, vectorized
from nedcore.runtime.pool cimport ThreadPool
from nedcore.search.sparse_vector cimport SparseEntry, sum_vectors

import numpy as np

cdef double MAX_SCALED_WEIGHT = 2.0 ** 80
cdef int64_t TASK_ENTRIES = 1 << 17


cdef class Network:
    """An immutable level, as a Python object."""

    def __dealloc__(self):
        free_arena(&self.arena)

    @property
    def n(self):
        return self.level.n

    @property
    def n_entries(self):
        return self.level.n_entries

    @property
    def volume(self):
        """The sum of the absolute strengths."""
        return self.level.volume

    @property
    def sizes(self):
        """The number of vertices in each node."""
        result = np.ones(self.level.n, np.int32)
        cdef int32_t[::1] view = result
        if self.level.sizes != NULL:
            memcpy(&view[0], self.level.sizes, self.level.n * sizeof(int32_t))
        return result

    @property
    def columns(self):
        """A copy of the objective's data, with a row per node."""
        result = np.empty((self.level.n, self.level.n_columns))
        cdef double[:, ::1] view = result
        if self.level.columns != NULL:
            memcpy(&view[0, 0], self.level.columns, result.nbytes)
        return result

    @property
    def has_fixed(self):
        return self.level.fixed != NULL

    @property
    def fixed(self):
        """A mask of the nodes that never move."""
        result = np.zeros(self.level.n, np.uint8)
        cdef uint8_t[::1] view = result
        if self.level.fixed != NULL:
            memcpy(&view[0], self.level.fixed, self.level.n)
        return result.view(bool)

    cdef Network make_view(self, object owner):
        cdef Network view = Network()
        view.level, view.owners = self.level, (self, owner)
        return view

    def with_columns(self, const double[:, ::1] columns not None, bint count_edges=False):
        """Return a view with a row of `columns` per node, which may also count edges."""
        cdef Network view = self.make_view(columns)
        if columns.shape[0] != self.level.n or columns.shape[1] == 0:
            raise ValueError(f"columns must have {self.level.n} non-empty rows")
        view.level.columns, view.level.n_columns = &columns[0, 0], columns.shape[1]
        view.level.has_counts |= count_edges
        return view

    def with_vectors(
        self, const int32_t[::1] nodes not None, const int32_t[::1] keys not None,
        const double[::1] values not None,
    ):
        """Return a view in which the sparse vector of nodes[i] has values[i] at keys[i]."""
        cdef Network view = self.make_view(None)
        cdef Py_ssize_t i, count = min(keys.shape[0], values.shape[0]), n = self.level.n
        cdef const int32_t* groups = check_indices(nodes, count, n, "node")
        cdef SparseEntry* entries = <SparseEntry*>allocate(&view.arena, count, sizeof(SparseEntry))
        cdef SparseVector* terms = <SparseVector*>allocate(&view.arena, count, sizeof(SparseVector))
        for i in range(count):
            entries[i] = SparseEntry(keys[i], values[i])
            terms[i] = SparseVector(&entries[i], 1, 1, False)
        view.level.vectors = sum_vectors(terms, groups, count, n, &view.arena)
        return view

    def with_loops(self, const double[::1] weights not None):
        """Return a view in which the inner weight of node u is increased by weights[u]."""
        cdef Network view = self.make_view(None)
        cdef const double* added = get_data(weights, self.level.n)
        cdef double* inner_weights = <double*>allocate(&view.arena, self.level.n, 8)
        cdef Py_ssize_t u
        for u in range(self.level.n):
            inner_weights[u] = get_inner_weight(&self.level, u) + added[u]
        view.level.inner_weights = inner_weights
        return view

    def with_sizes(self, const int32_t[::1] sizes not None):
        """Return a view in which node u counts as sizes[u] vertices. The total must fit int32."""
        cdef Network view = self.make_view(sizes)
        cdef Py_ssize_t u
        view.level.sizes, view.level.n_connected = get_data(sizes, self.level.n), 0
        for u in range(self.level.n):
            view.level.n_connected += sizes[u] * (get_degree(&self.level, u) > 0)
        return view

    def with_fixed(self, const uint8_t[::1] fixed not None):
        """Return a view in which the nodes of the mask `fixed` never move."""
        cdef Network view = self.make_view(fixed)
        view.level.fixed = get_data(fixed, self.level.n)
        return view


cdef inline float scale_weight(double weight, double max_weight) noexcept nogil:
    # Rounding the ratio makes the result independent of the weights' unit, except at boundaries.
    return max(<float>(min(weight / max_weight, 1.0) * MAX_SCALED_WEIGHT), FLT_MIN)


cdef struct ScaleContext:
    const Level* level
    const double* values
    double max_weight
    double* strengths
    const Py_ssize_t* bounds


cdef vectorized scale_rows(void* context, Py_ssize_t task, int worker) noexcept nogil:
    cdef ScaleContext* scaling = <ScaleContext*>context
    cdef const int64_t* first = scaling.level.first
    cdef float* weights = <float*>scaling.level.weights
    cdef Py_ssize_t u
    cdef int64_t entry
    cdef double strength
    if weights != NULL:
        for entry in range(first[scaling.bounds[task]], first[scaling.bounds[task + 1]]):
            weights[entry] = scale_weight(scaling.values[entry], scaling.max_weight)
    for u in range(scaling.bounds[task], scaling.bounds[task + 1]):
        strength = first[u + 1] - first[u]
        if weights != NULL:
            strength = 0
            for entry in range(first[u], first[u + 1]):
                strength += weights[entry]
        scaling.strengths[u] = strength


cdef int borrow_rows(
    Network network, Csr csr, double max_weight, double* strengths, ThreadPool pool
) except -1 nogil:
    """Use the rows of a symmetric matrix without loops in place, and scale the weights."""
    cdef Level* level = &network.level
    cdef Py_ssize_t task, tasks = count_chunks(&csr.rows, TASK_ENTRIES)
    cdef Py_ssize_t* bounds = <Py_ssize_t*>allocate(&network.arena, tasks + 1, sizeof(Py_ssize_t))
    cdef ScaleContext scaling = ScaleContext(level, csr.values, max_weight, strengths, bounds)
    level.first, level.last, level.indices = csr.rows.indptr, csr.rows.indptr + 1, csr.rows.indices
    for task in range(tasks + 1):
        bounds[task] = find_chunk_start(&csr.rows, task, tasks)
    return pool.run(scale_rows, &scaling, tasks)


cdef int count_rows(Csr csr, bint directed, int64_t* lengths, ThreadPool pool) except -1 nogil:
    cdef Py_ssize_t u
    cdef int64_t entry
    for u in range(csr.n):
        lengths[u] += csr.rows.indptr[u + 1] - csr.rows.indptr[u]
        for entry in range(csr.rows.indptr[u], csr.rows.indptr[u + directed]):
            lengths[csr.rows.indices[entry]] += 1
        if u % 16384 == 0:
            pool.poll()
    return 0


cdef inline void append_entry(Level* level, int32_t u, int32_t v, float weight) noexcept nogil:
    (<int32_t*>level.indices)[level.last[u]] = v
    if level.weights != NULL:
        (<float*>level.weights)[level.last[u]] = weight
    (<int64_t*>level.last)[u] += 1


cdef int copy_rows(
    Level* level, Csr csr, double max_weight, float sign, double* out_strengths,
    double* in_strengths, ThreadPool pool,
) except -1 nogil:
    """Append the entries, also reversed unless `in_strengths` is NULL, and sum the strengths."""
    cdef int32_t u, v
    cdef int64_t entry
    cdef float weight = 1 if level.weights == NULL else scale_weight(1, max_weight)
    cdef double strength
    for u in range(csr.n):
        strength = 0
        for entry in range(csr.rows.indptr[u], csr.rows.indptr[u + 1]):
            v = csr.rows.indices[entry]
            if csr.values != NULL and level.weights != NULL:
                weight = scale_weight(csr.values[entry], max_weight)
            strength += weight
            if in_strengths != NULL:
                in_strengths[v] += weight
            if v == u:
                (<double*>level.inner_weights)[u] += 2.0 * sign * weight
                strength += weight if in_strengths == NULL else 0
                level.n_entries -= 1 + (in_strengths != NULL)
                continue
            append_entry(level, u, v, sign * weight)
            if in_strengths != NULL:
                append_entry(level, v, u, sign * weight)
        out_strengths[u] = strength
        if u % 16384 == 0:
            pool.poll()
    return 0


cdef int merge_rows(
    Network network, list matrices, bint directed, double max_weight, double[:, ::1] strengths,
    ThreadPool pool,
) except -1:
    cdef Level* level = &network.level
    cdef Py_ssize_t u, i, n = level.n
    cdef int64_t* first = <int64_t*>allocate_zeros(&network.arena, n + 1, 8)
    cdef int64_t* last = <int64_t*>allocate(&network.arena, n, 8)
    cdef Csr csr
    for csr in matrices:
        with nogil:
            count_rows(csr, directed, first + 1, pool)
        if csr.n_loops:
            level.inner_weights = <double*>allocate_zeros(&network.arena, n, 8)
    for u in range(n):
        last[u] = first[u]
        first[u + 1] += first[u]
    level.first, level.last = first, last
    level.indices = <int32_t*>allocate(&network.arena, level.n_entries, 4)
    for i, csr in enumerate(matrices):
        with nogil:
            copy_rows(
                level, csr, max_weight, -1 if i else 1, &strengths[i << directed, 0],
                &strengths[2 * i + 1, 0] if directed else NULL, pool,
            )
    return 0


def build_network(
    Csr positive not None, Csr negative, bint directed, double weight_cap, ThreadPool pool not None
):
    """Return (network, strengths, the maximum weight in the network's and in the graph's unit).

    `negative` holds the magnitudes of a signed graph's negative edges. A digraph becomes A + Aᵀ.
    The strengths have a row for each sign, or on a digraph two: out and in. Weights are clipped
    to `weight_cap`.
    """
    matrices = [positive] if negative is None else [positive, negative]
    if positive.n == 0 or matrices[len(matrices) - 1].n != positive.n:
        raise ValueError("the matrices are empty, or differ in size")
    cdef Network result = Network()
    cdef Level* level = &result.level
    cdef double max_weight = max([csr.max_weight for csr in matrices if csr.n_entries] or [1])
    cdef bint weighted = negative is not None or positive.min_weight < max_weight
    strengths = np.zeros((len(matrices) << directed, positive.n))
    cdef double[:, ::1] rows = strengths
    cdef Py_ssize_t u
    result.owners = positive
    level.has_counts = negative is not None
    level.n, level.n_entries = positive.n, sum([csr.n_entries for csr in matrices]) << directed
    if weighted:
        max_weight = min(max_weight, weight_cap)
        level.weights = <float*>allocate(&result.arena, level.n_entries, 4)
    if directed or positive.n_loops or negative is not None:
        merge_rows(result, matrices, directed, max_weight, rows, pool)
    else:
        with nogil:
            borrow_rows(result, positive, max_weight, &rows[0, 0], pool)
    level.volume = strengths.sum()
    for u in range(level.n):
        level.n_connected += get_degree(level, u) > 0
    return result, strengths, MAX_SCALED_WEIGHT if weighted else 1.0, max_weight
