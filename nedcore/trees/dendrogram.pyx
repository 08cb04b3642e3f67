"""A merge tree, and the statistics of all its 2n - 1 clusters in one pass over the edges.

As in SciPy, merge i creates cluster n + i. An edge is inner in the lowest common ancestor of its
endpoints and above, so with w(A, B) the weight between the two children of a merge,

    inner(A ∪ B) = inner(A) + inner(B) + w(A, B)        cut(A ∪ B) = cut(A) + cut(B) - 2 w(A, B)

With the leaves in tree order, each gap between adjacent leaves belongs to one merge. The lowest
common ancestor of two leaves is the maximum merge index between them: a range maximum query,
answered by a sparse table over blocks of gaps. Bender and Farach-Colton, "The LCA problem
revisited", 2000.
"""

from libc.math cimport ilogb, log
from libc.stdint cimport int32_t, int64_t

from nedcore.graph.csr cimport Csr
from nedcore.runtime.arena cimport Arena, free_arena, allocate, allocate_zeros
from nedcore.runtime.checks cimport check_indices, get_data
from nedcore.runtime.common cimport prefetch
from nedcore.runtime.pool cimport ThreadPool
from nedcore.runtime.sorting cimport group_members
from nedcore.runtime.sums cimport Sum, add_term
from nedcore.scores.cluster_statistics cimport Statistics, get_rows

import numpy as np

cdef enum:
    BLOCK = 32  # gaps
    PREFETCH_ENTRIES = 16  # entries prefetched ahead
    POLL_ROWS = 1 << 8
    POLL_MERGES = 1 << 16

cdef Py_ssize_t MAX_LEAVES = 1 << 30  # The 2n - 1 clusters are numbered in 32 bits.
cdef double EDGE_PROGRESS = 0.8  # the fraction of the progress assigned to the edge pass


cdef struct Leaf:
    int32_t position, left_max, right_max  # the maximum merge index in its block, on each side


# The values from which a cluster's cut is computed.
cdef struct CutTerms:
    double cross_weight  # the weight between the cluster's two children
    int64_t cut_edges


# A merge whose right subtree is incomplete, and the class's member count in its left subtree.
cdef struct StackEntry:
    int32_t merge, left


cdef inline double compute_n_log_n(double count) noexcept nogil:
    return count * log(count) if count > 1 else 0


cdef inline int32_t find_root(int32_t* parents, int32_t u) noexcept nogil:
    while parents[u] != u:
        parents[u] = parents[parents[u]]
        u = parents[u]
    return u


def check_leaves(Py_ssize_t n):
    """Raise ValueError if the cluster ids of a tree with n leaves would overflow int32."""
    if n > MAX_LEAVES:
        raise ValueError(f"a tree cannot have {n:,} leaves; the limit is {MAX_LEAVES:,}")


def merge_edges(
    Py_ssize_t n, const int32_t[::1] sources not None, const int32_t[::1] targets not None
):
    """Merge along the edges in order. Return a linkage matrix with edge indices as heights."""
    check_leaves(n)
    cdef Py_ssize_t i, edge, merge = 0, count = sources.shape[0]
    cdef const int32_t* u = check_indices(sources, count, n, "vertex")
    cdef const int32_t* v = check_indices(targets, count, n, "vertex")
    matrix = np.empty((max(n - 1, 0), 4))
    cdef double[:, ::1] rows = matrix
    cdef int32_t* parents
    cdef int32_t a, b
    cdef Arena arena
    arena.count = 0
    try:
        with nogil:
            parents = <int32_t*>allocate(&arena, 2 * n, sizeof(int32_t))
            for i in range(2 * n):
                parents[i] = i
            for edge in range(count):
                a, b = find_root(parents, u[edge]), find_root(parents, v[edge])
                if a != b:
                    parents[a] = parents[b] = n + merge
                    rows[merge, 0], rows[merge, 1], rows[merge, 2] = min(a, b), max(a, b), edge
                    rows[merge, 3] = 1 if a < n else rows[a - n, 3]
                    rows[merge, 3] += 1 if b < n else rows[b - n, 3]
                    merge += 1
    finally:
        free_arena(&arena)
    return matrix[:merge]


cdef class Dendrogram:
    """The tree of an (n - 1) x 2 array of merges, which is validated and must not be modified."""

    cdef readonly Py_ssize_t n
    cdef Py_ssize_t n_blocks
    cdef Arena arena
    cdef readonly const int32_t[:, ::1] children
    cdef Leaf* leaves
    cdef int32_t* gaps  # the merge index between the leaves at positions p and p + 1
    cdef int32_t* maxima  # per level and block, the maximum merge in 2**level blocks

    def __cinit__(self, const int32_t[:, ::1] children not None):
        self.n, self.children = children.shape[0] + 1, children
        check_leaves(self.n)
        if children.shape[1] != 2:
            raise ValueError(f"children must have 2 columns, not {children.shape[1]}")
        self.n_blocks = (self.n + BLOCK - 1) // BLOCK
        self.leaves = <Leaf*>allocate(&self.arena, self.n, sizeof(Leaf))
        self.gaps = <int32_t*>allocate_zeros(&self.arena, self.n_blocks * BLOCK, sizeof(int32_t))
        self.maxima = <int32_t*>allocate(
            &self.arena, (ilogb(self.n_blocks) + 1) * self.n_blocks, sizeof(int32_t)
        )
        cdef Arena scratch
        scratch.count = 0
        try:
            self.order_leaves(&scratch)
            self.index_gaps(&scratch)
        finally:
            free_arena(&scratch)

    def __dealloc__(self):
        free_arena(&self.arena)

    cdef int order_leaves(self, Arena* scratch) except -1:
        """Validate the merges, fill `gaps` and assign each leaf its position."""
        cdef Py_ssize_t side, merge, n = self.n
        cdef int32_t* size = <int32_t*>allocate_zeros(scratch, 2 * n - 1, sizeof(int32_t))
        cdef int32_t* start = <int32_t*>allocate_zeros(scratch, 2 * n - 1, sizeof(int32_t))
        cdef int32_t a, b
        for a in range(n):
            size[a] = 1
        for merge in range(n - 1):
            for side in range(2):
                a = self.children[merge, side]
                if not 0 <= a < n + merge or start[a]:
                    problem = "a second time" if 0 <= a < n + merge else "before it exists"
                    raise ValueError(
                        f"row {merge} of the linkage matrix merges cluster {a} {problem}"
                    )
                start[a] = 1  # Until positions are assigned, this marks a merged cluster.
                size[n + merge] += size[a]
        for merge in range(n - 2, -1, -1):
            a, b = self.children[merge, 0], self.children[merge, 1]
            start[a], start[b] = start[n + merge], start[n + merge] + size[a]
            self.gaps[start[b] - 1] = merge
        for a in range(n):
            self.leaves[a].position = start[a]
        return 0

    cdef int index_gaps(self, Arena* scratch) except -1:
        """Build the range maximum tables for `find_lca`."""
        cdef Leaf* by_position = <Leaf*>allocate(scratch, self.n_blocks * BLOCK, sizeof(Leaf))
        cdef Py_ssize_t block, position, level, u
        cdef int32_t left_max, right_max
        cdef int32_t* maxima = self.maxima
        for block in range(self.n_blocks):
            left_max = right_max = 0
            for position in range(block * BLOCK, (block + 1) * BLOCK):
                by_position[position].position, by_position[position].left_max = position, left_max
                left_max = max(left_max, self.gaps[position])
            for position in range((block + 1) * BLOCK - 1, block * BLOCK - 1, -1):
                right_max = by_position[position].right_max = max(right_max, self.gaps[position])
            maxima[block] = right_max
        for u in range(self.n):
            self.leaves[u] = by_position[self.leaves[u].position]
        for level in range(ilogb(self.n_blocks)):
            for block in range(self.n_blocks - (2 << level) + 1):
                maxima[self.n_blocks + block] = max(maxima[block], maxima[block + (1 << level)])
            maxima += self.n_blocks
        return 0

    cdef inline int32_t find_lca(self, const Leaf* a, const Leaf* b) noexcept nogil:
        """Return the merge index of the lowest common ancestor of two distinct leaves."""
        if a.position > b.position:
            a, b = b, a
        cdef int32_t gap, result = 0, first = a.position // BLOCK + 1, end = b.position // BLOCK
        if first > end:
            for gap in range(a.position, b.position):
                result = max(result, self.gaps[gap])
            return result
        result = max(a.right_max, b.left_max)
        if first == end:
            return result
        cdef int level = ilogb(end - first)
        cdef const int32_t* maxima = self.maxima + level * self.n_blocks
        return max(result, maxima[first], maxima[end - (1 << level)])

    def cut(self, Py_ssize_t n_clusters):
        """Return an int32 label per leaf after the first n - n_clusters merges."""
        is_cut = np.asarray(<int32_t[:self.n]>self.gaps) >= self.n - n_clusters
        cdef const int32_t[::1] by_position = np.cumsum(is_cut, dtype=np.int32) - is_cut
        result = np.empty(self.n, np.int32)
        cdef int32_t[::1] labels = result
        cdef Py_ssize_t u
        for u in range(self.n):
            labels[u] = by_position[self.leaves[u].position]
        return result

    def compute_statistics(self, Csr csr not None, bint directed, ThreadPool pool not None):
        """Return a column of `Statistics` per cluster, and the volume of each complement."""
        if csr.n != self.n:
            raise ValueError(f"the tree has {self.n:,} leaves, but csr has {csr.n:,} vertices")
        cdef Py_ssize_t n_clusters = 2 * self.n - 1
        table = np.zeros((n_clusters, sizeof(Statistics) // 8))
        complement_volumes = np.zeros(n_clusters)
        cdef Statistics* rows = <Statistics*>get_rows(table)
        cdef double[::1] complement = complement_volumes
        cdef CutTerms* cuts
        cdef Arena arena
        arena.count = 0
        try:
            with nogil:
                cuts = <CutTerms*>allocate_zeros(&arena, n_clusters, sizeof(CutTerms))
                self.count_edges(csr, directed, rows, cuts, pool)
                self.sum_subtrees(rows, cuts, &complement[0], pool)
        finally:
            free_arena(&arena)
        return table.T, complement_volumes

    cdef int count_edges(
        self, Csr csr, bint directed, Statistics* rows, CutTerms* cuts, ThreadPool pool
    ) except -1 nogil:
        """Compute the leaves' statistics, and add each edge to its lowest common ancestor."""
        cdef const int32_t* indices = csr.rows.indices
        cdef int64_t entry
        cdef int32_t u, v, merged
        cdef double weight
        cdef Statistics* leaf
        for u in range(self.n):
            leaf = &rows[u]
            leaf.size = 1
            for entry in range(csr.rows.indptr[u], csr.rows.indptr[u + 1]):
                prefetch(&self.leaves[indices[min(entry + PREFETCH_ENTRIES, csr.n_entries - 1)]])
                v, weight = indices[entry], 1 if csr.values == NULL else csr.values[entry]
                if v == u:
                    leaf.inner = weight
                    continue
                leaf.out_volume += weight if directed else weight / 2
                cuts[u].cut_edges += 1
                if directed:
                    rows[v].in_volume += weight
                    cuts[v].cut_edges += 1
                if directed or v > u:
                    merged = self.n + self.find_lca(&self.leaves[u], &self.leaves[v])
                    rows[merged].edges += 1
                    cuts[merged].cross_weight += weight
            if u % POLL_ROWS == 0:
                pool.set_progress(EDGE_PROGRESS * u / self.n)
                pool.poll()
        for u in range(self.n):
            leaf = &rows[u]
            if not directed:
                leaf.in_volume = leaf.out_volume
            leaf.cut = leaf.out_volume + leaf.in_volume
            leaf.out_volume += leaf.inner
            leaf.in_volume += leaf.inner
        return 0

    cdef int sum_subtrees(
        self, Statistics* rows, CutTerms* cuts, double* complement, ThreadPool pool
    ) except -1 nogil:
        """Sum the statistics bottom-up. To limit cancellation, derive each cut from the cluster or
        its complement, whichever has the smaller volume.
        """
        cdef Py_ssize_t merge, side, a, b, parent
        cdef Statistics* row
        cdef CutTerms* cut_terms
        for merge in range(self.n - 1):
            a, b = self.children[merge, 0], self.children[merge, 1]
            row, cut_terms = &rows[self.n + merge], &cuts[self.n + merge]
            cut_terms.cut_edges = cuts[a].cut_edges + cuts[b].cut_edges - 2 * <int64_t>row.edges
            if cut_terms.cut_edges:
                row.cut = max(rows[a].cut + rows[b].cut - 2 * cut_terms.cross_weight, 0.0)
            row.size = rows[a].size + rows[b].size
            row.edges += rows[a].edges + rows[b].edges
            row.inner = rows[a].inner + rows[b].inner + cut_terms.cross_weight
            row.out_volume = rows[a].out_volume + rows[b].out_volume
            row.in_volume = rows[a].in_volume + rows[b].in_volume
            if merge % POLL_MERGES == 0:
                pool.poll()
        for merge in range(self.n - 2, -1, -1):
            parent = self.n + merge
            for side in range(2):
                a, b = self.children[merge, side], self.children[merge, 1 - side]
                complement[a] = complement[parent] + rows[b].out_volume + rows[b].in_volume
                row = &rows[a]
                if cuts[a].cut_edges and row.out_volume + row.in_volume > complement[a]:
                    row.cut = max(
                        rows[parent].cut - rows[b].cut + 2 * cuts[parent].cross_weight, 0.0
                    )
            if merge % POLL_MERGES == 0:
                pool.poll()
        return 0

    def compute_class_terms(self, const int32_t[::1] classes not None, Py_ssize_t count):
        """Return Σ c ln c per cluster, over its member counts c of each class below `count`.

        Class `count` is excluded. The lowest common ancestors of a class's consecutive members in
        tree order form a Cartesian tree, which is traversed with a stack.
        """
        cdef Py_ssize_t i, depth = 0, n = self.n
        cdef const int32_t* codes = check_indices(classes, n, count + 1, "class")
        result = np.zeros(2 * n - 1)
        cdef double[::1] terms = result
        cdef int32_t merge, right, left
        cdef int32_t* in_order
        cdef int32_t* starts
        cdef int32_t* members
        cdef StackEntry* stack
        cdef Arena arena
        arena.count = 0
        try:
            with nogil:
                in_order = <int32_t*>allocate(&arena, n, sizeof(int32_t))
                members = <int32_t*>allocate(&arena, n, sizeof(int32_t))
                starts = <int32_t*>allocate(&arena, count + 3, sizeof(int32_t))
                stack = <StackEntry*>allocate(&arena, n, sizeof(StackEntry))
                for i in range(n):
                    in_order[self.leaves[i].position] = i
                group_members(codes, in_order, n, count + 1, starts, members)
                for i in range(starts[count]):
                    merge, right = n, 1
                    if i + 1 < n and codes[members[i + 1]] == codes[members[i]]:
                        merge = self.find_lca(
                            &self.leaves[members[i]], &self.leaves[members[i + 1]]
                        )
                    while depth and stack[depth - 1].merge < merge:
                        depth -= 1
                        left = stack[depth].left
                        terms[n + stack[depth].merge] += (
                            compute_n_log_n(left + right)
                            - compute_n_log_n(left) - compute_n_log_n(right)
                        )
                        right += left
                    if merge < n:
                        stack[depth] = StackEntry(merge, right)
                        depth += 1
                for i in range(n - 1):
                    terms[n + i] += terms[self.children[i, 0]] + terms[self.children[i, 1]]
        finally:
            free_arena(&arena)
        return result

    def sum_cuts(self, const double[::1] terms not None):
        """Return the sum of the clusters' `terms` for each cut into 1 to n clusters."""
        cdef Py_ssize_t i, n = self.n
        cdef const double* term = get_data(terms, 2 * n - 1)
        result = np.empty(n)
        cdef double[::1] out = result
        cdef Sum accumulator = Sum(term[2 * n - 2], 0)
        with nogil:
            out[0] = accumulator.total
            for i in range(n - 2, -1, -1):
                add_term(&accumulator, -term[n + i])
                add_term(&accumulator, term[self.children[i, 0]])
                add_term(&accumulator, term[self.children[i, 1]])
                out[n - 1 - i] = accumulator.total + accumulator.lost
        return result
