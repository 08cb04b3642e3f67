"""The edges of a shard between groups of nodes, for aggregation and for connected components."""

from libc.stdint cimport int32_t, int64_t

from nedcore.distributed.shard cimport (
    Labels, ShardView, lookup_label, lookup_neighbor, view_labels, view_shard,
)
from nedcore.runtime.arena cimport Arena, free_arena
from nedcore.runtime.checks cimport check_indices
from nedcore.search.neighbor_weights cimport (
    Accumulator, add_inputs, allocate_accumulators, begin_sums, get_cluster, pop_weight,
)

import numpy as np


cdef int add_row(
    const ShardView* shard, int32_t row, Labels groups, int32_t group, Accumulator* sums
) except -1 nogil:
    """Add the row's weights to the groups above `group`."""
    cdef Py_ssize_t length = 0
    cdef int64_t entry
    cdef int32_t target
    for entry in range(shard.indptr[row], shard.indptr[row + 1]):
        sums.input_clusters[length] = target = lookup_neighbor(shard, groups, entry)
        sums.input_weights[length] = 1 if shard.weights == NULL else shard.weights[entry]
        length += target > group
    add_inputs(sums, length, True, False)
    return 0


def contract_rows(
    tuple shard not None, const int32_t[::1] order not None, const int32_t[::1] groups not None,
    Py_ssize_t group_count,
):
    """Return (sources, targets, weights): the summed edges between groups, with source < target.

    `order` is a permutation of the rows that sorts them by group.
    """
    cdef ShardView view = view_shard(shard, groups.shape[0])
    cdef Labels labels = view_labels(groups, group_count)
    cdef const int32_t* rows = check_indices(order, view.row_count, view.row_count, "row")
    cdef Py_ssize_t i, start = 0, stop, count = 0
    cdef int64_t work = 0
    cdef int32_t group
    for i in range(view.row_count):
        work += view.indptr[rows[i] + 1] - view.indptr[rows[i]]
    arrays = [np.empty(work, dtype) for dtype in (np.int32, np.int32, np.float32)]
    cdef int32_t[::1] sources = arrays[0], targets = arrays[1]
    cdef float[::1] weights = arrays[2]
    cdef Accumulator* sums
    cdef Arena arena
    arena.count = 0
    try:
        sums = allocate_accumulators(&arena, max(group_count, view.max_degree), 1)
        with nogil:
            while start < view.row_count:
                group, stop, work = lookup_label(labels, view.nodes[rows[start]]), start, 0
                while stop < view.row_count and labels.values[view.nodes[rows[stop]]] == group:
                    work += view.indptr[rows[stop] + 1] - view.indptr[rows[stop]]
                    stop += 1
                begin_sums(sums, work, group_count)
                for i in range(start, stop):
                    add_row(&view, rows[i], labels, group, sums)
                for i in range(sums.slot_count):
                    sources[count], targets[count] = group, get_cluster(sums, i)
                    weights[count] = pop_weight(sums, i)
                    count += 1
                start = stop
    finally:
        free_arena(&arena)
    return tuple([array[:count].copy() for array in arrays])


def find_component_links(
    tuple shard not None, const int32_t[::1] components not None,
    const int32_t[::1] parents not None,
):
    """Return pairs of adjacent components that have the same parent, at most one pair per row."""
    cdef ShardView view = view_shard(shard, components.shape[0])
    cdef Labels labels = view_labels(components, parents.shape[0])
    pairs = np.empty((view.row_count, 2), np.int32)
    cdef int32_t[:, ::1] output = pairs
    cdef Py_ssize_t row, count = 0
    cdef int64_t entry
    cdef int32_t current, other
    with nogil:
        for row in range(view.row_count):
            current = lookup_label(labels, view.nodes[row])
            for entry in range(view.indptr[row], view.indptr[row + 1]):
                other = lookup_neighbor(&view, labels, entry)
                if (other != current) & (parents[other] == parents[current]):
                    output[count, 0], output[count, 1] = current, other
                    count += 1
                    break
    return pairs[:count].copy()
