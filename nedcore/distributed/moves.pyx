"""Synchronous local moves for modularity and CPM (Hamann et al., 2018), in two phases.

Each shard proposes moves against frozen labels. One process then commits the proposals in node
order, and evaluates each again with the current cluster totals, so that simultaneous moves cannot
overfill a cluster. `columns` and `totals` have one column, or two for directed modularity.
"""

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memset

from nedcore.distributed.shard cimport (
    Labels, ShardView, lookup_label, lookup_neighbor, view_labels, view_shard,
)
from nedcore.runtime.arena cimport Arena, free_arena
from nedcore.runtime.checks cimport check_indices, get_data
from nedcore.runtime.random cimport mix_bits
from nedcore.search.choice cimport Choice, choose_cluster
from nedcore.search.neighbor_weights cimport Accumulator, allocate_accumulators
from nedcore.search.objective cimport (
    Clusters, Link, Mover, compute_join_gain, compute_leave_gain, update_cluster,
)
from nedcore.search.objectives.potts cimport DirectedTotals, PottsTotals
from nedcore.search.objectives.traits cimport Parameters

import numpy as np

ctypedef fused Masses:
    PottsTotals
    DirectedTotals

# A smaller gain, relative to the weight inside the current cluster, may be a rounding error.
cdef double MIN_RELATIVE_GAIN = 1e-9


cdef struct Proposals:
    Py_ssize_t count
    int32_t* nodes
    int32_t* targets  # −1 for a new cluster
    double* link_changes  # the node's weight to the target minus that to its current cluster


cdef int check_widths(const double[:, ::1] columns, const double[:, ::1] totals) except -1:
    if not (1 <= columns.shape[1] == totals.shape[1] <= 2):
        raise ValueError("columns and totals must both have 1 or 2 columns")
    return 0


cdef int propose_rows(
    const Masses* masses, const ShardView* shard, Labels labels, const int32_t* parents,
    const Clusters* clusters, uint64_t seed, Accumulator* accumulator, Proposals* proposals,
) except -1 nogil:
    cdef const Masses* totals = <const Masses*>clusters.totals
    cdef int32_t* input_clusters = accumulator.input_clusters
    cdef float* input_weights = accumulator.input_weights
    cdef Mover mover = Mover(clusters.parameters, 1, 0, 0)
    cdef Choice choice
    cdef Py_ssize_t row, length
    cdef int64_t entry
    cdef int32_t u, current, cluster
    cdef float weight
    cdef double link, leave_gain
    memset(&choice, 0, sizeof(choice))
    for row in range(shard.row_count):
        u = shard.nodes[row]
        current, link, length = lookup_label(labels, u), 0, 0
        for entry in range(shard.indptr[row], shard.indptr[row + 1]):
            cluster = lookup_neighbor(shard, labels, entry)
            weight = 1 if shard.weights == NULL else shard.weights[entry]
            input_clusters[length], input_weights[length] = cluster, weight
            link += weight * (cluster == current)
            length += (cluster != current) & (
                parents == NULL or parents[cluster] == parents[current]
            )
        leave_gain = compute_leave_gain(&masses[row], &mover, clusters, current, Link(link, 0))
        choice.gain = max(-leave_gain, 0.0) + MIN_RELATIVE_GAIN * link
        choice.salt = <uint32_t>mix_bits(seed + u)
        choose_cluster(
            &masses[row], &mover, totals, labels.count, accumulator, length, &choice, True, False
        )
        if choice.cluster >= 0:
            link -= choice.gain - compute_join_gain(
                &masses[row], &mover, &totals[choice.cluster], Link(0, 0)
            )
        elif parents != NULL or leave_gain <= MIN_RELATIVE_GAIN * link:
            continue
        proposals.nodes[proposals.count] = u
        proposals.targets[proposals.count] = choice.cluster
        proposals.link_changes[proposals.count] = -link
        proposals.count += 1
    return 0


def propose_moves(
    tuple shard not None, const double[:, ::1] columns not None, const int32_t[::1] labels not None,
    const double[:, ::1] totals not None, const int32_t[::1] parents, double resolution,
    uint64_t seed,
):
    """Return (nodes, targets, link changes) of the best moves with a positive gain.

    `columns` has a row per row of the shard, and `totals` one per cluster. A target of −1 is a
    new cluster. With `parents`, a node moves only to an existing cluster with the same parent.
    """
    check_widths(columns, totals)
    cdef ShardView view = view_shard(shard, labels.shape[0])
    cdef Labels label_view = view_labels(labels, totals.shape[0])
    cdef const int32_t* parent_data = get_data(parents, totals.shape[0])
    if columns.shape[0] != view.row_count:
        raise ValueError(f"columns must have {view.row_count} rows, not {columns.shape[0]}")
    arrays = [np.empty(view.row_count + 1, dtype) for dtype in (np.int32, np.int32, np.float64)]
    cdef int32_t[::1] nodes = arrays[0], targets = arrays[1]
    cdef double[::1] link_changes = arrays[2]
    cdef Proposals proposals = Proposals(0, &nodes[0], &targets[0], &link_changes[0])
    cdef Clusters clusters
    cdef Accumulator* accumulator
    cdef Arena arena
    arena.count = 0
    try:
        if view.row_count and totals.shape[0]:
            clusters = Clusters(Parameters(resolution, NULL), <void*>&totals[0, 0], NULL, 0, 0)
            accumulator = allocate_accumulators(&arena, max(totals.shape[0], view.max_degree), 1)
            with nogil:
                if columns.shape[1] == 1:
                    propose_rows(
                        <const PottsTotals*>&columns[0, 0], &view, label_view, parent_data,
                        &clusters, seed, accumulator, &proposals,
                    )
                else:
                    propose_rows(
                        <const DirectedTotals*>&columns[0, 0], &view, label_view, parent_data,
                        &clusters, seed, accumulator, &proposals,
                    )
    finally:
        free_arena(&arena)
    return tuple([array[:proposals.count].copy() for array in arrays])


cdef double commit_proposals(
    const Masses* masses, const Proposals* proposals, Labels labels, Clusters* clusters,
    int32_t next_cluster,
) except? -1 nogil:
    cdef const Masses* totals = <const Masses*>clusters.totals
    cdef Mover mover = Mover(clusters.parameters, 1, 0, 0)
    cdef Link no_link = Link(0, 0)
    cdef Py_ssize_t i
    cdef int32_t u, current, target
    cdef double gain, total_gain = 0
    for i in range(proposals.count):
        u, target = proposals.nodes[i], proposals.targets[i]
        current = lookup_label(labels, u)
        if target < 0:
            target, next_cluster = next_cluster, next_cluster + 1
        if <uint32_t>target >= labels.count:
            with gil:
                raise ValueError(f"the target {target} is out of range")
        # The neighbors have left an empty target. This also keeps two singletons from swapping.
        if clusters.sizes[target] == 0 and proposals.targets[i] >= 0:
            continue
        gain = compute_leave_gain(&masses[u], &mover, clusters, current, no_link)
        gain += compute_join_gain(
            &masses[u], &mover, &totals[target], Link(proposals.link_changes[i], 0)
        )
        if gain > 0:
            update_cluster(&masses[u], 1, clusters, current, no_link, -1)
            update_cluster(&masses[u], 1, clusters, target, no_link, 1)
            (<int32_t*>labels.values)[u] = target
            total_gain += gain
    return total_gain


def commit_moves(
    const int32_t[::1] nodes not None, const int32_t[::1] targets not None,
    const double[::1] link_changes not None, const double[:, ::1] columns not None,
    int32_t[::1] labels not None, double[:, ::1] totals not None, int32_t[::1] sizes not None,
    double resolution, int32_t first_new_cluster,
):
    """Apply the proposals that still have a positive gain, and return the sum of their gains.

    `columns` has a row per node. `labels`, `totals` and `sizes` are updated in place. The targets
    of −1 become consecutive empty clusters, from `first_new_cluster` on.
    """
    check_widths(columns, totals)
    cdef Py_ssize_t count = nodes.shape[0]
    cdef Labels label_view = view_labels(labels, min(totals.shape[0], sizes.shape[0]))
    cdef Proposals proposals = Proposals(
        count, <int32_t*>check_indices(nodes, count, columns.shape[0], "node"),
        <int32_t*>get_data(targets, count), <double*>get_data(link_changes, count),
    )
    if count == 0 or label_view.count == 0:
        return 0.0
    cdef Clusters clusters = Clusters(Parameters(resolution, NULL), &totals[0, 0], &sizes[0], 0, 0)
    cdef double gain
    with nogil:
        if columns.shape[1] == 1:
            gain = commit_proposals(
                <const PottsTotals*>&columns[0, 0], &proposals, label_view, &clusters,
                first_new_cluster,
            )
        else:
            gain = commit_proposals(
                <const DirectedTotals*>&columns[0, 0], &proposals, label_view, &clusters,
                first_new_cluster,
            )
    return gain
