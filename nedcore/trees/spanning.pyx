"""Compute the minimum spanning tree of a sparse matrix's rows under Euclidean distance.

Prim's algorithm starts at the row of minimum norm. Two rows without a common column are no closer
to each other than to that root, so a row that is added to the tree visits only its own columns.

Columns are sorted by descending entry count. If a row in the tree has the same prefix of entries
and no greater norm, it is at least as close to every row that intersects only that prefix. Those
columns are skipped, so a hub's column is read once instead of once per neighbor.

    |u - v|² = |u|² + |v|² - 2 u·v

The tree gives single linkage: Gower and Ross, "Minimum spanning trees and single linkage cluster
analysis", 1969.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcpy, memset

from nedcore.graph.csr cimport Csr
from nedcore.runtime.arena cimport Arena, free_arena, allocate, allocate_zeros
from nedcore.runtime.checks cimport get_data
from nedcore.runtime.common cimport find_lower_bound
from nedcore.runtime.heap cimport Heap, HeapEntry, heap_pop, heap_push, sift_up
from nedcore.runtime.pool cimport ThreadPool

import numpy as np

# Below this fraction of the squared norms, |u|² + |v|² - 2u·v suffers from cancellation.
cdef double CANCELLATION = 1.0 / 64
cdef double ROUNDING_ERROR = 1e-9

cdef enum:
    DROPPED_BITS = 16
    POLL_ENTRIES = 1 << 16
    POLL_ROWS = 64
    POLL_COST = 1024  # A row that visits more entries than this is followed by a poll.


cdef struct Vertex:
    double dot, norm, key
    int32_t stamp  # the last row to visit it
    bint in_tree


cdef inline double round_key(double value) noexcept nogil:
    """Round to 36 mantissa bits, so that ties do not depend on the scale of the weights."""
    cdef uint64_t bits
    memcpy(&bits, &value, 8)
    bits = (bits + (1 << (DROPPED_BITS - 1))) >> DROPPED_BITS << DROPPED_BITS
    memcpy(&value, &bits, 8)
    return value


def compute_sort_keys(const double[::1] squares not None, double unit):
    """Return the keys by which `RowIndex.build_tree` orders squared distances."""
    keys = np.empty(squares.shape[0])
    cdef double[::1] out = keys
    cdef Py_ssize_t i
    for i in range(squares.shape[0]):
        out[i] = round_key(squares[i] * unit)
    return keys


cdef class RowIndex:
    """A matrix in row and column order. `build_tree` modifies it and can be called only once.

    Row j of the weighted matrix `columns` lists column j. Columns are sorted by descending entry
    count, and in long ones equal weights are adjacent. `norms` are the rows' squared norms.
    """

    cdef Py_ssize_t n
    cdef Csr columns
    cdef Arena arena
    cdef const int64_t* column_start
    cdef int64_t* column_end
    cdef int32_t* members
    cdef double* member_weights
    cdef int64_t* row_start
    cdef int32_t* indices
    cdef double* weights
    cdef int64_t* prefixes  # per entry, an id of its row's prefix up to that entry
    cdef double* min_suffix  # per prefix, the minimum squared suffix norm in the tree
    cdef Vertex* vertices
    cdef Heap heap
    cdef int32_t* touched
    cdef int32_t* parents
    cdef double* squares
    cdef const double* products
    cdef double unit

    def __cinit__(
        self, Csr columns not None, const double[::1] norms not None, ThreadPool pool not None
    ):
        if columns.weights is None:
            raise ValueError("columns must have weights")
        cdef Py_ssize_t u, n = columns.n, entries = columns.n_entries
        cdef const double* norm_data = get_data(norms, n)
        self.n, self.columns, self.column_start = n, columns, columns.rows.indptr
        cdef Arena scratch
        scratch.count = 0
        try:
            with nogil:
                self.column_end = <int64_t*>self.clone(self.column_start + 1, n, 8, pool)
                self.members = <int32_t*>self.clone(columns.rows.indices, entries, 4, pool)
                self.member_weights = <double*>self.clone(columns.values, entries, 8, pool)
                self.row_start = <int64_t*>self.clone(NULL, n + 2, 8, pool)
                self.indices = <int32_t*>self.clone(NULL, entries, 4, pool)
                self.weights = <double*>self.clone(NULL, entries, 8, pool)
                self.prefixes = <int64_t*>self.clone(NULL, entries, 8, pool)
                self.min_suffix = <double*>allocate(&self.arena, entries, sizeof(double))
                self.vertices = <Vertex*>allocate(&self.arena, n, sizeof(Vertex))
                self.touched = <int32_t*>allocate(&self.arena, n + 1, sizeof(int32_t))
                self.heap.entries = <HeapEntry*>allocate(&self.arena, n, sizeof(HeapEntry))
                self.heap.positions = <int32_t*>allocate(&self.arena, n, sizeof(int32_t))
                for u in range(n):
                    self.vertices[u] = Vertex(0, norm_data[u], 0, -1, False)
                self.fill_rows(&scratch, pool)
        finally:
            free_arena(&scratch)

    def __dealloc__(self):
        free_arena(&self.arena)

    cdef void* clone(
        self, const void* source, size_t count, size_t itemsize, ThreadPool pool
    ) except NULL nogil:
        """Return a copy of `source`, or zeros if it is NULL.

        Touching the pages here keeps page faults from delaying later KeyboardInterrupt checks.
        """
        cdef void* block = allocate(&self.arena, count, itemsize)
        if source == NULL:
            memset(block, 0, count * itemsize)
        else:
            memcpy(block, source, count * itemsize)
        pool.poll()
        return block

    cdef int fill_rows(self, Arena* scratch, ThreadPool pool) except -1 nogil:
        """Transpose the columns. A prefix's id is the first column entry that completes it."""
        cdef int64_t entry, slot, run = 0, entries = self.column_start[self.n]
        cdef int32_t u, column
        # Per row, its current prefix id; per prefix, 1 + the id of its latest extension.
        cdef int64_t* prefix_ids = <int64_t*>allocate(scratch, self.n, sizeof(int64_t))
        cdef int64_t* extensions = <int64_t*>allocate_zeros(scratch, entries + 1, sizeof(int64_t))
        for entry in range(entries):
            self.row_start[self.members[entry] + 2] += 1
            if entry % POLL_ENTRIES == 0:
                pool.poll()
        for u in range(self.n):
            self.row_start[u + 2] += self.row_start[u + 1]
            prefix_ids[u] = entries
        for column in range(self.n):
            run = self.column_start[column]
            for entry in range(run, self.column_end[column]):
                u = self.members[entry]
                if self.member_weights[entry] != self.member_weights[run]:
                    run = entry
                if extensions[prefix_ids[u]] <= run:
                    extensions[prefix_ids[u]] = entry + 1
                prefix_ids[u] = extensions[prefix_ids[u]] - 1
                slot = self.row_start[u + 1]
                self.row_start[u + 1] += 1
                self.indices[slot], self.weights[slot] = column, self.member_weights[entry]
                self.prefixes[slot], self.min_suffix[entry] = prefix_ids[u], INFINITY
                if entry % POLL_ENTRIES == 0:
                    pool.poll()
        return 0

    cdef int64_t plan_row(self, int32_t u, bint use_norms, double* cost) noexcept nogil:
        """Return the first entry of row u whose column must be visited, and set `cost`."""
        cdef int64_t entry, start = self.row_start[u], first = start
        cdef double suffix = 0, visits = 0, min_cost = INFINITY, skip_cost
        cdef int32_t column
        for entry in range(self.row_start[u + 1] - 1, start - 1, -1):
            skip_cost = visits * (3 + 2 * (entry - start))  # Skipped columns need binary searches.
            if suffix < self.min_suffix[self.prefixes[entry]]:
                self.min_suffix[self.prefixes[entry]] = suffix
            elif skip_cost < min_cost:
                min_cost, first = skip_cost, entry + 1
            suffix += use_norms * self.weights[entry] * self.weights[entry]
            column = self.indices[entry]
            visits += self.column_end[column] - self.column_start[column]
        cost[0] = min(min_cost, visits)
        return first if min_cost < visits else start

    def estimate_steps(self, ThreadPool pool not None):
        """Estimate the number of entries that `build_tree` will visit."""
        cdef double cost, total = 0
        cdef int64_t entry
        cdef int32_t u
        with nogil:
            for u in range(self.n):
                self.plan_row(u, False, &cost)
                total += cost
                if u % POLL_ROWS == 0:
                    pool.poll()
            for entry in range(self.column_start[self.n]):
                self.min_suffix[entry] = INFINITY
        return total / 2

    cdef Py_ssize_t multiply_row(self, int32_t u, int64_t first) noexcept nogil:
        """Accumulate dot products over u's columns from `first`; remove tree rows from them."""
        cdef Py_ssize_t count = 0
        cdef int64_t row_entry, entry, end
        cdef int32_t v, column
        cdef int32_t* members = self.members
        cdef int32_t* touched = self.touched
        cdef double* values = self.member_weights
        cdef double weight, value
        cdef Vertex* other
        for row_entry in range(first, self.row_start[u + 1]):
            column, weight = self.indices[row_entry], self.weights[row_entry]
            end = self.column_start[column]
            for entry in range(end, self.column_end[column]):
                v, value = members[entry], values[entry]
                other = &self.vertices[v]
                if not other.in_tree:
                    members[end], values[end] = v, value
                    end += 1
                    touched[count] = v
                    count += other.stamp != u
                    other.stamp = u
                    other.dot += weight * value
            self.column_end[column] = end
        return count

    cdef Py_ssize_t copy_products(self, int32_t u) noexcept nogil:
        """Copy the dot products of row u from the dense table, and return their count."""
        cdef Py_ssize_t v, count = 0
        for v in range(self.n):
            if not self.vertices[v].in_tree:
                self.vertices[v].dot, self.touched[count] = self.products[u * self.n + v], v
                count += 1
        return count

    cdef double multiply_prefix(self, int32_t u, int64_t first, int32_t v) noexcept nogil:
        cdef int64_t row_entry, low = self.row_start[v], end = self.row_start[v + 1]
        cdef double dot = 0
        for row_entry in range(self.row_start[u], first):
            low = find_lower_bound(self.indices, low, end, self.indices[row_entry])
            if low < end and self.indices[low] == self.indices[row_entry]:
                dot += self.weights[row_entry] * self.weights[low]
        return dot

    cdef double compute_squared_distance(self, int32_t u, int32_t v) noexcept nogil:
        cdef int64_t i = self.row_start[u], i_end = self.row_start[u + 1]
        cdef int64_t j = self.row_start[v], j_end = self.row_start[v + 1]
        cdef double total = 0, difference
        cdef bint left, right
        while i < i_end or j < j_end:
            left = j == j_end or (i < i_end and self.indices[i] <= self.indices[j])
            right = i == i_end or (j < j_end and self.indices[j] <= self.indices[i])
            difference = (self.weights[i] if left else 0) - (self.weights[j] if right else 0)
            total += difference * difference
            i, j = i + left, j + right
        return total

    cdef int relax_row(self, int32_t u, ThreadPool pool) except -1 nogil:
        """Update the keys of the rows that have a column in common with the new tree row u."""
        cdef double norm_sum, square, key, cost = INFINITY, norm = self.vertices[u].norm
        cdef bint is_dense = self.products != NULL
        cdef int64_t first = self.row_start[u] if is_dense else self.plan_row(u, True, &cost)
        cdef Py_ssize_t i
        cdef Py_ssize_t count = self.copy_products(u) if is_dense else self.multiply_row(u, first)
        cdef bint skipped = first > self.row_start[u]
        cdef int32_t v
        cdef Vertex* other
        for i in range(count):
            v = self.touched[i]
            other = &self.vertices[v]
            if skipped:
                other.dot += self.multiply_prefix(u, first, v)
            norm_sum = norm + other.norm
            square = norm_sum - 2 * other.dot
            other.dot = 0
            if (square - ROUNDING_ERROR * norm_sum) * self.unit >= other.key or other.key == 0:
                continue
            if square < CANCELLATION * norm_sum:
                square = self.compute_squared_distance(u, v)
            key = round_key(square * self.unit)
            if key < other.key:
                other.key, self.squares[v], self.parents[v] = key, square, u
                sift_up(&self.heap, HeapEntry(key, v, v), self.heap.positions[v])
        return pool.poll() if cost > POLL_COST or u % POLL_ROWS == 0 else 0

    def build_tree(self, double unit, const double[::1] products, ThreadPool pool not None):
        """Return (rows, parents, squared distances) of the tree's edges in insertion order.

        `products` is None, or the n x n dot products of the rows, flattened.
        """
        cdef Py_ssize_t i, n = self.n
        result, parents, squares = np.empty(n, np.int32), np.empty(n, np.int32), np.empty(n)
        cdef int32_t[::1] order = result
        self.parents = <int32_t*>get_data[int32_t](parents, n)
        self.squares = <double*>get_data[double](squares, n)
        self.products, self.unit = get_data(products, n * n), unit
        cdef int32_t v, root = 0
        cdef double key
        with nogil:
            for v in range(n):
                key = round_key(self.vertices[v].norm * unit)
                if key < round_key(self.vertices[root].norm * unit):
                    root = v
            for v in range(n):
                self.parents[v] = root
                self.squares[v] = self.vertices[v].norm + self.vertices[root].norm
                self.vertices[v].key = -1 if v == root else round_key(self.squares[v] * unit)
                heap_push(&self.heap, HeapEntry(self.vertices[v].key, v, v))
            for i in range(n):
                order[i] = heap_pop(&self.heap).item
                self.vertices[order[i]].in_tree = True
                pool.set_progress((i + 1.0) / n)
                self.relax_row(order[i], pool)
        rows = result[1:]
        return rows, parents[rows], squares[rows]
