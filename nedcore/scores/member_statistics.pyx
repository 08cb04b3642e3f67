"""Compute per-member statistics of overlapping sets, in time linear in the members' degrees.

    inner(v, S) = Σ w(v, u) over the other u in S        outer(v, S) = Σ w(v, u) over u outside S

The out-degree fractions and related scores of Yang and Leskovec, "Defining and evaluating network
communities based on ground-truth", 2015, follow from these.
"""

from libc.stdint cimport int32_t, int64_t, uint32_t

from nedcore.graph.csr cimport Csr
from nedcore.runtime.arena cimport Arena, free_arena, allocate, allocate_zeros
from nedcore.runtime.checks cimport check_indices, get_data
from nedcore.runtime.common cimport Rows, count_chunks, prefetch, find_chunk_start
from nedcore.runtime.pool cimport ThreadPool

import numpy as np

cdef enum:
    CHUNK_WORK = 1 << 16
    PREFETCH_ROWS = 8  # rows prefetched ahead


cdef struct Context:
    Rows rows
    const double* values
    Rows work  # prefix sums of the members' degrees; indices is NULL
    Py_ssize_t n_chunks
    const int64_t* starts
    const int32_t* members
    const int32_t* set_ids  # each member's set
    int32_t* marks  # per worker and vertex, 1 + its index in `members` when last marked
    int32_t* marked  # per worker, 1 + the set last marked
    int32_t* degree
    double* inner
    double* outer
    double* loop
    const int64_t* indptr
    int32_t* indices


cdef inline const int32_t* mark_set(Context* context, int32_t set_id, int worker) noexcept nogil:
    """Mark a set's members. Stale marks lie outside its index range, so they need no reset."""
    cdef int32_t* marks = context.marks + worker * context.rows.n
    cdef int64_t index
    if context.marked[worker] != set_id + 1:
        context.marked[worker] = set_id + 1
        for index in range(context.starts[set_id], context.starts[set_id + 1]):
            marks[context.members[index]] = index + 1
    return marks


cdef inline void scan_members(
    Context* context, Py_ssize_t chunk, int worker, bint write_indices
) noexcept nogil:
    cdef Py_ssize_t index, last = find_chunk_start(&context.work, chunk + 1, context.n_chunks)
    cdef const int32_t* marks
    cdef int32_t u, v, set_id
    cdef uint32_t first, size
    cdef int64_t entry, degree
    cdef double weight, inner_weight, inner, outer, loop
    cdef bint is_member
    for index in range(find_chunk_start(&context.work, chunk, context.n_chunks), last):
        if index + PREFETCH_ROWS < last:
            prefetch(
                &context.rows.indices[context.rows.indptr[context.members[index + PREFETCH_ROWS]]]
            )
        u, set_id = context.members[index], context.set_ids[index]
        marks = mark_set(context, set_id, worker)
        first = context.starts[set_id] + 1
        size = context.starts[set_id + 1] - context.starts[set_id]
        degree, inner, outer, loop = 0, 0, 0, 0
        for entry in range(context.rows.indptr[u], context.rows.indptr[u + 1]):
            v = context.rows.indices[entry]
            weight = 1 if context.values == NULL else context.values[entry]
            if v == u:
                loop = weight
                continue
            is_member = <uint32_t>marks[v] - first < size
            if write_indices:
                if context.indptr[index] + degree == context.indptr[index + 1]:
                    break
                context.indices[context.indptr[index] + degree] = marks[v] - 1
            inner_weight = weight * <double>is_member
            degree += is_member
            inner += inner_weight
            outer += weight - inner_weight
        if not write_indices:
            context.degree[index], context.loop[index] = degree, loop
            context.inner[index], context.outer[index] = inner, outer


cdef void count_chunk(void* context, Py_ssize_t chunk, int worker) noexcept nogil:
    scan_members(<Context*>context, chunk, worker, False)


cdef void write_chunk(void* context, Py_ssize_t chunk, int worker) noexcept nogil:
    scan_members(<Context*>context, chunk, worker, True)


cdef class MemberStatistics:
    """The edge statistics of each member of each set.

    Set i is the ascending vertices `members[starts[i]:starts[i + 1]]`. Per member, `degree`
    counts its other neighbors in the set and `inner` is the weight to them; `outer` is the
    weight that leaves the set, and `loop` the diagonal entry.
    """

    cdef Context context
    cdef ThreadPool pool
    cdef Arena arena
    cdef tuple references  # keeps the borrowed arrays alive
    cdef readonly object degree, inner, outer, loop

    def __cinit__(
        self, Csr csr not None, const int64_t[::1] starts not None,
        const int32_t[::1] members not None, ThreadPool pool not None,
    ):
        cdef Py_ssize_t index, set_id, count = members.shape[0], n_sets = starts.shape[0] - 1
        if count >= 2**31 - 1:
            raise ValueError(f"the sets have {count:,} members; the limit is 2,147,483,646")
        if n_sets < 0 or starts[0] or starts[n_sets] != count or np.diff(starts).min(initial=0) < 0:
            raise ValueError("starts must be non-decreasing from 0 to len(members)")
        self.pool, self.references = pool, (csr, starts, members)
        self.degree = np.empty(count, np.int32)
        self.inner, self.outer, self.loop = np.empty((3, count))
        cdef Context* context = &self.context
        context.rows, context.values = csr.rows, csr.values
        context.starts = &starts[0]
        context.members = check_indices(members, count, csr.n, "member")
        context.degree = <int32_t*>get_data[int32_t](self.degree, count)
        context.inner = <double*>get_data[double](self.inner, count)
        context.outer = <double*>get_data[double](self.outer, count)
        context.loop = <double*>get_data[double](self.loop, count)
        context.marks = <int32_t*>allocate_zeros(&self.arena, pool.size * csr.n, sizeof(int32_t))
        context.marked = <int32_t*>allocate_zeros(&self.arena, pool.size, sizeof(int32_t))
        cdef int32_t* set_ids = <int32_t*>allocate(&self.arena, count, sizeof(int32_t))
        cdef int64_t* work = <int64_t*>allocate(&self.arena, count + 1, sizeof(int64_t))
        cdef const int64_t* row
        with nogil:
            work[0] = 0
            for set_id in range(n_sets):
                for index in range(starts[set_id], starts[set_id + 1]):
                    row = csr.rows.indptr + members[index]
                    set_ids[index], work[index + 1] = set_id, work[index] + row[1] - row[0]
            context.set_ids, context.work = set_ids, Rows(count, work, NULL)
            context.n_chunks = count_chunks(&context.work, CHUNK_WORK)
            pool.run(count_chunk, context, context.n_chunks)

    def __dealloc__(self):
        free_arena(&self.arena)

    def build_subgraphs(self):
        """Return the disjoint union of the induced subgraphs, without weights or loops."""
        cdef Py_ssize_t count = self.context.work.n
        indptr = np.zeros(count + 1, np.int64)
        np.cumsum(self.degree, dtype=np.int64, out=indptr[1:])
        indices = np.empty(indptr[count], np.int32)
        self.context.indptr = get_data[int64_t](indptr, count + 1)
        self.context.indices = <int32_t*>get_data[int32_t](indices, indptr[count])
        with nogil:
            self.pool.run(write_chunk, &self.context, self.context.n_chunks)
        return Csr(indptr, indices, None, self.pool)
