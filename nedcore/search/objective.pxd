# The interface between the kernels and the objectives. An objective is identified by the struct in
# which it keeps the state of one cluster. Each kernel is compiled once for every member of
# `Totals`, so tests of the type or of its traits are constants.
#
# A *pairwise* objective is the weight inside clusters minus a null model. Any other is a sum of one
# term per cluster, plus an optional shared term that depends on a sum over all clusters. Values and
# gains are in the unit of the level's weights, and the search maximizes them.
#
# By default the struct holds doubles: the sums of the level's columns and, unless it is pairwise,
# the inner weight, the cached term and optionally the inner edge count. An objective with other
# state adds branches to `load_node`, `add_node`, `clear_totals` and `free_clusters`.

from libc.math cimport fabs
from libc.stdint cimport int32_t
from libc.stdlib cimport free
from libc.string cimport memset

from nedcore.runtime.arena cimport Arena, free_arena
from nedcore.search.level cimport Level, get_inner_count, get_inner_weight, get_size
from nedcore.search.objectives.map_equation cimport (
    MapEquationTotals, compute_enter_flow, compute_index_change, compute_index_term,
    compute_module_term, get_map_equation_traits,
)
from nedcore.search.objectives.multislice cimport MultisliceTotals, get_multislice_traits
from nedcore.search.objectives.nedindex cimport (
    NedindexTotals, compute_ned_term, get_nedindex_traits,
)
from nedcore.search.objectives.potts cimport (
    DirectedTotals, PottsTotals, compute_directed_null, compute_potts_null, get_potts_traits,
)
from nedcore.search.objectives.signed cimport (
    SignedDirectedTotals, SignedTotals, compute_signed_directed_null, compute_signed_null,
    get_signed_traits,
)
from nedcore.search.objectives.traits cimport Parameters, Traits
from nedcore.search.sparse_vector cimport add_vector, compute_dot

ctypedef fused Totals:
    PottsTotals
    DirectedTotals
    SignedTotals
    SignedDirectedTotals
    MultisliceTotals
    MapEquationTotals
    NedindexTotals

cdef enum:  # the fields after the column sums
    INNER_WEIGHT, TERM, INNER_COUNT


cdef struct Clusters:
    Parameters parameters
    void* totals  # the objective's struct for each cluster
    int32_t* sizes  # in vertices
    double shared_sum, shared_term


# The edges between a node and a cluster: their weight, and the number of positive ones.
cdef struct Link:
    double weight, count


# A node that is evaluated for a move, with the shared sum and term while it is a singleton.
cdef struct Mover:
    Parameters parameters
    int32_t size
    double shared_sum, shared_term


cdef inline Traits get_traits(const Totals* totals) noexcept nogil:
    if Totals is PottsTotals or Totals is DirectedTotals:
        return get_potts_traits(Totals is DirectedTotals)
    elif Totals is SignedTotals or Totals is SignedDirectedTotals:
        return get_signed_traits(Totals is SignedDirectedTotals)
    elif Totals is MultisliceTotals:
        return get_multislice_traits()
    elif Totals is MapEquationTotals:
        return get_map_equation_traits()
    else:
        return get_nedindex_traits()


cdef inline bint is_pairwise(const Totals* totals) noexcept nogil:
    return get_traits(totals).is_pairwise


cdef inline bint is_signed(const Totals* totals) noexcept nogil:
    return get_traits(totals).is_signed


cdef inline double compute_null(
    Parameters parameters, const Totals* a, const Totals* b
) noexcept nogil:
    """Return the weight that a pairwise objective's null model expects between a and b."""
    if Totals is PottsTotals:
        return compute_potts_null(parameters, a, b)
    elif Totals is DirectedTotals:
        return compute_directed_null(parameters, a, b)
    elif Totals is SignedTotals:
        return compute_signed_null(parameters, a, b)
    elif Totals is SignedDirectedTotals:
        return compute_signed_directed_null(parameters, a, b)
    elif Totals is MultisliceTotals:
        return parameters.resolution * compute_dot(&a.mass, &b.mass)
    else:
        return 0


cdef inline double* get_field(const Totals* totals, int field) noexcept nogil:
    return <double*>totals + get_traits(totals).n_columns + field


cdef inline void update_term(Parameters parameters, Totals* totals) noexcept nogil:
    if Totals is MapEquationTotals:
        totals.term = compute_module_term(parameters, totals)
    elif Totals is NedindexTotals:
        totals.term = compute_ned_term(parameters, totals)


cdef inline void update_shared_term(
    const Totals* totals, Py_ssize_t count, Clusters* clusters, double change
) noexcept nogil:
    """Add `change` and the contributions of `count` clusters to the shared sum."""
    cdef Py_ssize_t i
    if Totals is MapEquationTotals:
        for i in range(count):
            change += compute_enter_flow(&totals[i])
        clusters.shared_sum += change
        clusters.shared_term = compute_index_term(clusters.parameters, clusters.shared_sum)


cdef inline double compute_shared_gain(
    const Totals* totals, const Mover* mover, double change
) noexcept nogil:
    """Return the change of the shared term when `change` is added to the shared sum."""
    if Totals is MapEquationTotals:
        return compute_index_change(mover.parameters, mover.shared_sum, mover.shared_term, change)
    else:
        return 0


cdef inline void load_node(Totals* node, const Level* level, Py_ssize_t u) noexcept nogil:
    """Fill `node` with the totals of u, except for the term. It may point into the level."""
    cdef int j
    if Totals is MultisliceTotals:
        node.mass = level.vectors[u]
    for j in range(get_traits(node).n_columns):
        (<double*>node)[j] = level.columns[u * level.n_columns + j]
    if not is_pairwise(node):
        get_field(node, INNER_WEIGHT)[0] = get_inner_weight(level, u)
    if get_traits(node).counts_edges:
        get_field(node, INNER_COUNT)[0] = get_inner_count(level, u)


cdef inline void add_node(
    Totals* totals, const Totals* node, Link link, double sign
) noexcept nogil:
    """Add a node to a cluster's totals (`sign` 1) or subtract it (−1), except for the term."""
    cdef int j
    if Totals is MultisliceTotals:
        add_vector(&totals.mass, &node.mass, sign)
    for j in range(get_traits(node).n_columns):
        (<double*>totals)[j] += sign * (<const double*>node)[j]
    if not is_pairwise(node):
        get_field(totals, INNER_WEIGHT)[0] += sign * (
            get_field(node, INNER_WEIGHT)[0] + 2 * link.weight
        )
    if get_traits(node).counts_edges:
        get_field(totals, INNER_COUNT)[0] += sign * (
            get_field(node, INNER_COUNT)[0] + 2 * link.count
        )


cdef inline void clear_totals(Totals* totals) noexcept nogil:
    if Totals is MultisliceTotals:
        totals.mass.count = 0
    else:
        memset(totals, 0, sizeof(Totals))


cdef inline int free_clusters(
    Totals* tag, Clusters* clusters, Py_ssize_t count, Arena* arena
) except -1 nogil:
    """Free the memory that `count` totals own, if they were allocated, and then `arena`."""
    cdef Totals* totals = <Totals*>clusters.totals
    cdef Py_ssize_t i
    cdef bint out_of_memory = False
    if Totals is MultisliceTotals:
        for i in range(0 if totals == NULL else count):
            out_of_memory |= totals[i].mass.out_of_memory
            free(totals[i].mass.entries)
    free_arena(arena)
    if out_of_memory:
        raise MemoryError("no memory for the sparse totals of the clusters")
    return 0


cdef inline void load_mover(
    Totals* node, Mover* mover, const Clusters* clusters, const Level* level, Py_ssize_t u
) noexcept nogil:
    mover.parameters, mover.size = clusters.parameters, get_size(level, u)
    mover.shared_sum, mover.shared_term = clusters.shared_sum, clusters.shared_term
    load_node(node, level, u)
    update_term(mover.parameters, node)


cdef inline double compute_term_change(
    const Totals* totals, const Totals* node, const Mover* mover, Link link, double sign
) noexcept nogil:
    cdef Totals changed = totals[0]
    add_node(&changed, node, link, sign)
    update_term(mover.parameters, &changed)
    cdef double change = get_field(&changed, TERM)[0] - get_field(totals, TERM)[0]
    return change - sign * get_field(node, TERM)[0]


cdef inline double compute_leave_gain(
    const Totals* node, Mover* mover, const Clusters* clusters, int32_t cluster, Link link
) noexcept nogil:
    """Return the gain if the node leaves `cluster` to be a singleton, and update `mover` for it."""
    cdef const Totals* totals = <Totals*>clusters.totals + cluster
    if is_pairwise(node):
        return (
            compute_null(mover.parameters, node, totals)
            - compute_null(mover.parameters, node, node) - link.weight
        )
    if clusters.sizes[cluster] == mover.size:
        return 0
    cdef double shared_gain = compute_shared_gain(node, mover, link.weight)
    mover.shared_sum += link.weight
    mover.shared_term += shared_gain
    return compute_term_change(totals, node, mover, link, -1) + shared_gain


cdef inline double compute_join_gain(
    const Totals* node, const Mover* mover, const Totals* totals, Link link
) noexcept nogil:
    """Return the gain if the node, as a singleton, joins the cluster with these `totals`."""
    if is_pairwise(node):
        return link.weight - compute_null(mover.parameters, node, totals)
    cdef double shared_gain = compute_shared_gain(node, mover, -link.weight)
    return compute_term_change(totals, node, mover, link, 1) + shared_gain


cdef inline void update_cluster(
    const Totals* node, int32_t size, Clusters* clusters, int32_t cluster, Link link, int sign
) noexcept nogil:
    """Add a node of `size` vertices to `cluster` (`sign` 1), or remove it (−1)."""
    cdef Totals* totals = <Totals*>clusters.totals + cluster
    add_node(totals, node, link, sign)
    clusters.sizes[cluster] += sign * size
    if clusters.sizes[cluster] == 0:  # Discard the accumulated rounding error.
        clear_totals(totals)
    else:
        update_term(clusters.parameters, totals)
    update_shared_term(totals, 0, clusters, -sign * link.weight)


cdef inline double bound_gain_error(const Totals* totals, const Clusters* clusters) noexcept nogil:
    """Return a bound on the rounding error of the gain from leaving the cluster with `totals`."""
    if is_pairwise(totals):
        return 0
    cdef double magnitude = fabs(get_field(totals, TERM)[0]) + fabs(clusters.shared_term)
    return 1e-14 * (magnitude + get_field(totals, INNER_WEIGHT)[0])
