# A shard: some rows of a symmetric matrix without loops or duplicate entries.
#
# Validating a per-vertex array would cost more than a pass over one shard, so the kernels check
# each index as they read it, with `lookup_label`.

from libc.stdint cimport int32_t, int64_t, uint32_t

from nedcore.runtime.checks cimport check_indices, get_data
from nedcore.runtime.common cimport prefetch

cdef enum:
    PREFETCH_DISTANCE = 24  # entries


cdef struct ShardView:
    Py_ssize_t row_count, max_degree
    int64_t n_entries
    const int32_t* nodes  # the node of each row
    const int64_t* indptr
    const int32_t* indices
    const float* weights  # NULL when all are 1


# A label below `count` for each of n nodes.
cdef struct Labels:
    const int32_t* values
    uint32_t n, count


cdef inline ShardView view_shard(tuple shard, Py_ssize_t n) except *:
    """Validate (nodes, indptr, indices, weights), whose arrays must outlive the result."""
    cdef const int32_t[::1] nodes = shard[0], indices = shard[2]
    cdef const int64_t[::1] indptr = shard[1]
    cdef const float[::1] weights = shard[3]
    cdef ShardView view
    cdef Py_ssize_t row
    if nodes is None or indptr is None or indices is None:
        raise TypeError("only the weights of a shard may be None")
    view.row_count, view.n_entries, view.max_degree = nodes.shape[0], indices.shape[0], 0
    view.nodes = check_indices(nodes, view.row_count, n, "node")
    view.indptr = get_data(indptr, view.row_count + 1)
    view.indices = get_data(indices, view.n_entries)
    view.weights = get_data(weights, view.n_entries)
    for row in range(view.row_count):
        if not 0 <= indptr[row] <= indptr[row + 1] <= view.n_entries:
            raise ValueError(f"row {row} of the shard is out of range")
        view.max_degree = max(view.max_degree, indptr[row + 1] - indptr[row])
    return view


cdef inline Labels view_labels(const int32_t[::1] labels, Py_ssize_t count) except *:
    if not (0 <= count < 1LL << 31 and labels.shape[0] < 1LL << 31):
        raise ValueError("the numbers of nodes and of labels must fit in 31 bits")
    return Labels(get_data(labels, 0), labels.shape[0], count)


cdef inline int32_t lookup_label(Labels labels, int32_t node) except -1 nogil:
    if <uint32_t>node >= labels.n or <uint32_t>labels.values[node] >= labels.count:
        with gil:
            raise ValueError(f"the node {node} or its label is out of range")
    return labels.values[node]


cdef inline int32_t lookup_neighbor(
    const ShardView* shard, Labels labels, int64_t entry
) except -1 nogil:
    """Return the label of an entry's column, and prefetch that of a later entry."""
    if entry + PREFETCH_DISTANCE < shard.n_entries:
        prefetch(labels.values + shard.indices[entry + PREFETCH_DISTANCE])
    return lookup_label(labels, shard.indices[entry])
