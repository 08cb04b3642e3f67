"""Partition a graph into connected sets of a minimum size, independently of the objective.

On a tree, cutting off each subtree as soon as it is large enough gives the most sets (Perl and
Schach, 1981). The trees are those of a random depth-first search. The remainder at a root stays in
an open set, which the next component fills.
"""

from libc.stdint cimport int32_t, int64_t, uint64_t

from nedcore.runtime.arena cimport Arena, allocate, free_arena
from nedcore.runtime.checks cimport check_indices, get_data
from nedcore.runtime.pool cimport ThreadPool
from nedcore.runtime.random cimport draw_below
from nedcore.search.level cimport Level, Network, get_count, get_degree, get_size

import numpy as np


cdef struct Frame:
    int32_t node, size
    int64_t offset, scanned  # the random start in its row, and the number of entries read


cdef struct TreeContext:
    const Level* level
    int32_t* labels  # −1 until visited; then the parent, until the end
    int32_t* order
    Frame* path
    Py_ssize_t n_visited
    int32_t size
    int32_t open_set, open_size  # the open set's label and size
    uint64_t random


cdef inline void visit_node(
    TreeContext* context, Py_ssize_t depth, int32_t u, int32_t parent
) noexcept nogil:
    context.labels[u], context.order[context.n_visited] = parent, u
    cdef int64_t offset = draw_below(&context.random, context.level.n)
    context.path[depth] = Frame(u, get_size(context.level, u), offset, 0)
    context.n_visited += 1


cdef int partition_tree(
    TreeContext* context, int32_t root, int32_t* subtree_sets, ThreadPool pool
) except -1 nogil:
    cdef const Level* level = context.level
    cdef Py_ssize_t depth = 1
    cdef Frame* frame
    cdef int64_t entry, degree
    cdef int32_t u
    visit_node(context, 0, root, root)
    while depth:
        frame = &context.path[depth - 1]
        u, degree = frame.node, get_degree(level, frame.node)
        if frame.scanned < degree:
            entry = level.first[u] + (frame.offset + frame.scanned) % degree
            frame.scanned += 1
            if context.labels[level.indices[entry]] < 0 and get_count(level, entry) > 0:
                visit_node(context, depth, level.indices[entry], u)
                depth += 1
                if context.n_visited % 16384 == 0:
                    pool.poll()
            continue
        depth -= 1
        if depth and frame.size + context.open_size < context.size:
            context.path[depth - 1].size += frame.size
            continue
        context.labels[u] = u
        subtree_sets[u] = context.open_set = context.open_set if context.open_size else u
        context.open_size += frame.size
        if context.open_size >= context.size:
            context.open_size = 0
    return 0


def partition_spanning_forest(
    Network network not None, const int32_t[::1] roots not None, int32_t size, uint64_t seed,
    ThreadPool pool not None,
):
    """Return labels for sets of at least `size` vertices, except for the last set.

    `roots` is a permutation of the nodes. Each tree starts at the first unvisited one.
    """
    cdef Py_ssize_t i, n = network.level.n
    cdef const int32_t* starts = check_indices(roots, n, n, "root")
    result = np.full(n, -1, np.int32)
    cdef int32_t[::1] view = result
    cdef TreeContext context = TreeContext(
        &network.level, <int32_t*>get_data(view, n), NULL, NULL, 0, size, 0, 0, seed
    )
    cdef int32_t* subtree_sets  # by the root of a subtree, its label
    cdef int32_t u
    cdef Arena arena
    arena.count = 0
    try:
        with nogil:
            context.path = <Frame*>allocate(&arena, n, sizeof(Frame))
            context.order = <int32_t*>allocate(&arena, n, 4)
            subtree_sets = <int32_t*>allocate(&arena, n, 4)
            for i in range(n):
                if context.labels[starts[i]] < 0:
                    partition_tree(&context, starts[i], subtree_sets, pool)
            for i in range(context.n_visited):
                u = context.order[i]
                view[u] = subtree_sets[u] if view[u] == u else view[view[u]]
    finally:
        free_arena(&arena)
    return result
