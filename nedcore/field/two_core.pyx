"""A graph's 2-core (Seidman, 1983): the subgraph that remains after pruning pendant trees.

    d(u, v) = d(u, root of u) + d(root of u, root of v) + d(root of v, v), if the roots differ

So searches need only the 2-core, and one vertex of each component that is a tree. Those vertices
are renumbered by component, and within each in balls of close vertices.
"""

from libc.stdint cimport int64_t

from nedcore.field.importance cimport count_neighbors
from nedcore.runtime.arena cimport free_arena, allocate, allocate_zeros
from nedcore.runtime.resumable cimport poll_after_row

cdef enum:  # values of `new_index` before renumbering
    PRUNED = -1
    UNVISITED = -2
    VISITED = -3


cdef Py_ssize_t prune_leaves(
    TwoCore core, Csr csr, int32_t* degree, ThreadPool pool
) except -1 nogil:
    """Remove leaves repeatedly, and count the remaining vertices. A tree keeps one vertex."""
    cdef const Rows* rows = &csr.rows
    cdef Py_ssize_t remaining_count = rows.n
    cdef int64_t entry, work = 0
    cdef int32_t u, v, leaf
    for u in range(rows.n):
        degree[u] = count_neighbors(rows, csr.lower_counts, u)
        core.subtree_size[u], core.new_index[u] = 1, UNVISITED
    for u in range(rows.n):
        leaf = u
        while degree[leaf] == 1:
            poll_after_row(pool, &work, rows, leaf)
            degree[leaf] = 0
            for entry in range(rows.indptr[leaf], rows.indptr[leaf + 1]):
                v = rows.indices[entry]
                if degree[v] > 0:
                    remaining_count -= 1
                    core.order[remaining_count] = leaf
                    core.parent[leaf], core.new_index[leaf] = v, PRUNED
                    core.subtree_size[v] += core.subtree_size[leaf]
                    degree[v] -= 1
                    leaf = v
                    break
    return remaining_count


cdef Py_ssize_t extend_bfs(
    const Rows* rows, int32_t* marks, int32_t* queue, Py_ssize_t head, Py_ssize_t limit,
    int32_t mark, Py_ssize_t* depth, ThreadPool pool,
) except -1 nogil:
    """Extend the queue from the vertex at `head`, breadth first, and return its length.

    It appends vertices with the same mark as that vertex, up to a length of `limit`, and sets their
    mark to `mark`. `depth` receives the number of BFS levels.
    """
    cdef int32_t v, eligible_mark = marks[queue[head]]
    cdef Py_ssize_t tail = head + 1, level_end = head
    cdef int64_t entry, work = 0
    marks[queue[head]], depth[0] = mark, 0
    while head < tail < limit:
        if head == level_end:
            depth[0], level_end = depth[0] + 1, tail
        poll_after_row(pool, &work, rows, queue[head])
        for entry in range(rows.indptr[queue[head]], rows.indptr[queue[head] + 1]):
            v = rows.indices[entry]
            if marks[v] == eligible_mark and tail < limit:
                marks[v], queue[tail] = mark, v
                tail += 1
        head += 1
    return tail


cdef int renumber_vertices(
    TwoCore core, const Rows* rows, int32_t* bfs_order, Py_ssize_t ball_size, ThreadPool pool
) except -1 nogil:
    """Order each component by BFS, then number it in BFS balls started in that order."""
    cdef Py_ssize_t u, i, first, limit, depth, count = 0
    for u in range(rows.n):
        if core.new_index[u] == UNVISITED:
            bfs_order[count] = u
            count = extend_bfs(
                rows, core.new_index, bfs_order, count, rows.n, VISITED, &depth, pool
            )
            core.component_count += 1
            core.starts[core.component_count] = count
    count = 0
    for i in range(core.rows.n):
        if core.new_index[bfs_order[i]] == VISITED:
            core.order[count] = bfs_order[i]
            first, limit = count, count - count % ball_size + ball_size
            count = extend_bfs(rows, core.new_index, core.order, first, limit, 0, &depth, pool)
            core.ball_depth += <double>depth * (count - first) / core.rows.n
    for i in range(rows.n):
        core.new_index[core.order[i]] = i
    return 0


cdef int copy_rows(TwoCore core, const Rows* rows, ThreadPool pool) except -1 nogil:
    cdef int64_t* indptr = <int64_t*>core.rows.indptr
    cdef int32_t* indices = <int32_t*>core.rows.indices
    cdef int64_t entry, count = 0, work = 0
    cdef Py_ssize_t component, i, first, last
    cdef int32_t u, v
    for component in range(core.component_count):
        first, last = core.starts[component], core.starts[component + 1]
        for i in range(first, last):
            u = core.order[i]
            poll_after_row(pool, &work, rows, u)
            for entry in range(rows.indptr[u], rows.indptr[u + 1]):
                v = indices[count] = core.new_index[rows.indices[entry]]
                count += (first <= v) & (v < last) & (v != i)
            indptr[i + 1] = count
    return 0


cdef class TwoCore:
    def __dealloc__(self):
        free_arena(&self.arena)

    cdef int build(self, Csr csr, Py_ssize_t ball_size, ThreadPool pool) except -1:
        """Prune a symmetric matrix. Each run of `ball_size` new indices holds nearby vertices."""
        cdef Py_ssize_t n = csr.n
        self.order = <int32_t*>allocate(&self.arena, n, sizeof(int32_t))
        self.new_index = <int32_t*>allocate(&self.arena, n, sizeof(int32_t))
        self.parent = <int32_t*>allocate(&self.arena, n, sizeof(int32_t))
        self.subtree_size = <int32_t*>allocate(&self.arena, n, sizeof(int32_t))
        self.starts = <int32_t*>allocate_zeros(&self.arena, n + 1, sizeof(int32_t))
        self.rows.indptr = <int64_t*>allocate_zeros(&self.arena, n + 1, sizeof(int64_t))
        self.rows.indices = <int32_t*>allocate(&self.arena, csr.n_entries + 1, sizeof(int32_t))
        cdef int32_t* buffer = <int32_t*>allocate(&self.arena, n, sizeof(int32_t))
        with nogil:
            self.rows.n = prune_leaves(self, csr, buffer, pool)
            renumber_vertices(self, &csr.rows, buffer, ball_size, pool)
            copy_rows(self, &csr.rows, pool)
        return 0
