"""Move each vertex to the adjacent cluster of highest pull, until convergence.

The pull is defined in walks.pyx. This repeats the potential step of Xu, Liu, Xu and Xu (2013) for
every vertex. A move increases the sum over clusters C and their members v of
strength(v) * pull(v, C), as a local move of Blondel et al. (2008) increases modularity.

In a round, the active vertices select a cluster in parallel, and then move sequentially. Two
bounds save work:

- A vertex evaluates another hop only while the remaining hops could change its selection.
- It stores its margin: its own cluster's pull minus the next highest. Each move propagates a bound
  on the change in the records, their drift. A vertex is reactivated when drift exceeds its margin.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t

from nedcore.field.accumulator cimport Accumulator, clear_values
from nedcore.field.degrees cimport get_degree, get_weight
from nedcore.field.walks cimport (
    MAX_HOPS,
    NO_CLUSTER,
    Entry,
    FieldState,
    WalkField,
    add_potentials,
    compute_pull,
    get_volume_fraction,
)
from nedcore.runtime.arena cimport Arena, allocate, allocate_zeros, free_arena, reserve_memory
from nedcore.runtime.checks cimport check_indices
from nedcore.runtime.common cimport prefetch
from nedcore.runtime.pool cimport ThreadPool
from nedcore.runtime.resumable cimport poll_after_row

cdef enum:
    UNDECIDED = -2
    IN_ACTIVE_QUEUE = 1  # the bits of `Vertex.queue_flags`
    IN_GROWTH_QUEUE = 2
    MAX_MOVES = 16  # per vertex; records are approximate, so moves could otherwise cycle

cdef double TIE_TOLERANCE = 1e-6  # Records have single precision.
# A margin covers only the clusters that are adjacent now. The cap bounds the drift after which a
# newly adjacent cluster is evaluated.
cdef double MAX_MARGIN = 0.125


cdef struct Vertex:
    float margin
    float drift[MAX_HOPS - 1]  # of its records for 1, 2, ... hops, since it was last propagated
    int32_t target
    uint8_t queue_flags, move_count


cdef struct Queue:
    int32_t* vertices
    Py_ssize_t count


cdef struct SelectionContext:
    const FieldState* state
    Vertex* vertices
    int32_t unassigned
    int depth
    double remaining_weight  # of the hops beyond `depth`
    double uncertainty  # the assumed bound on their effect on the difference of two pulls


cdef void select_target(void* data, int32_t v, Accumulator* sums) noexcept nogil:
    """Set the target and margin of `v`. The target is UNDECIDED if later hops could change it."""
    cdef const SelectionContext* context = <SelectionContext*>data
    cdef const FieldState* state = context.state
    cdef const Entry* adjacent = state.records[1] + v * state.record_length
    cdef double background = add_potentials(state, v, context.depth, sums)
    cdef int32_t cluster, current = state.labels[v], best = current
    cdef double current_pull = -INFINITY, pull, best_pull, second_pull = -INFINITY
    cdef Py_ssize_t i
    background += context.remaining_weight
    if current != context.unassigned:
        current_pull = compute_pull(state, v, current, sums, background)
    best_pull = current_pull
    for i in range(state.record_length):
        cluster = adjacent[i].cluster
        if cluster == NO_CLUSTER:
            break
        if cluster == current or cluster == context.unassigned:
            continue
        pull = compute_pull(state, v, cluster, sums, background)
        if pull > best_pull + TIE_TOLERANCE:
            best, best_pull, second_pull = cluster, pull, best_pull
        else:
            second_pull = max(second_pull, pull)
    clear_values(sums)
    cdef Vertex* vertex = &context.vertices[v]
    vertex.target = best
    if context.uncertainty and best_pull - second_pull <= context.uncertainty + TIE_TOLERANCE:
        vertex.target = UNDECIDED
    elif best == current:
        vertex.margin = min(best_pull - second_pull - context.uncertainty, MAX_MARGIN)
    else:  # The gain without the volume terms, which `move_if_improving` evaluates again.
        vertex.margin = (
            best_pull - current_pull - context.uncertainty
            + state.volume_fractions[best] - state.volume_fractions[current]
        )


@cython.final
cdef class VertexMover:
    """Updates `field.labels` in place. The field's last cluster holds the unassigned vertices.

    The `fixed` vertices never move. With `keep_count`, no cluster becomes empty. A record is
    recomputed when its drift could change a pull by more than `tolerance`. The remaining hops are
    assumed to change the difference of two pulls by at most `uncertainty_factor` times their
    weight. A round of at most `min_moves` moves is the last. Once the field has read `read_limit`
    matrix entries, no further hop is evaluated and no further round starts.
    """

    cdef Arena arena
    cdef WalkField field
    cdef FieldState* state
    cdef Vertex* vertices
    cdef Queue active_queue, growth_queue, move_queue, undecided_queue
    cdef Py_ssize_t drifted_counts[MAX_HOPS]  # by hop, the vertices in `field.buffers`
    cdef float max_drift[MAX_HOPS]
    cdef int32_t* sizes
    cdef double* previous_fractions  # the volume fractions at the last `apply_volume_changes`
    cdef int32_t unassigned
    cdef bint keep_count
    cdef double tolerance, uncertainty_factor, read_limit
    cdef Py_ssize_t min_moves
    cdef int64_t work

    def __cinit__(
        self, WalkField field not None, const int32_t[::1] fixed not None, bint keep_count,
        double tolerance, double uncertainty_factor, Py_ssize_t min_moves, double read_limit,
    ):
        cdef Py_ssize_t i, n = field.state.rows.n, cluster_count = field.cluster_count
        cdef const int32_t* fixed_vertices = check_indices(fixed, len(fixed), n, "vertex")
        self.field, self.state, self.keep_count = field, &field.state, keep_count
        self.tolerance, self.uncertainty_factor = tolerance, uncertainty_factor
        self.min_moves, self.read_limit, self.unassigned = min_moves, read_limit, cluster_count - 1
        self.vertices = <Vertex*>allocate_zeros(&self.arena, n, sizeof(Vertex))
        self.active_queue.vertices = <int32_t*>reserve_memory(&self.arena, n, sizeof(int32_t))
        self.growth_queue.vertices = <int32_t*>reserve_memory(&self.arena, n, sizeof(int32_t))
        self.move_queue.vertices = <int32_t*>reserve_memory(&self.arena, n, sizeof(int32_t))
        self.undecided_queue.vertices = <int32_t*>reserve_memory(&self.arena, n, sizeof(int32_t))
        self.sizes = <int32_t*>allocate_zeros(&self.arena, cluster_count, sizeof(int32_t))
        self.previous_fractions = <double*>allocate(&self.arena, cluster_count, sizeof(double))
        for i in range(1, MAX_HOPS):
            self.max_drift[i] = tolerance / max(self.state.hop_weights[i], TIE_TOLERANCE)
        for i in range(cluster_count):
            self.previous_fractions[i] = self.state.volume_fractions[i]
        for i in range(len(fixed)):
            self.vertices[fixed_vertices[i]].move_count = MAX_MOVES
        with nogil:
            for i in range(n):
                self.sizes[self.state.labels[i]] += 1
                self.enqueue_vertex(i)

    def __dealloc__(self):
        free_arena(&self.arena)

    def grow_clusters(self, const int32_t[::1] vertices not None, ThreadPool pool not None):
        """Unassign the `vertices`, then assign all unassigned vertices, one BFS layer at a time."""
        cdef Py_ssize_t i, count = len(vertices)
        cdef const int32_t* indices = check_indices(vertices, count, self.state.rows.n, "vertex")
        cdef int32_t v
        with nogil:
            for i in range(count):
                self.move_vertex(indices[i], self.unassigned, pool)
            self.propagate_drift(pool)
            while self.growth_queue.count:
                self.select_targets(&self.growth_queue, IN_GROWTH_QUEUE, pool)
                for i in range(self.move_queue.count):
                    v = self.move_queue.vertices[i]
                    # A neighbor's move can queue v again before v is assigned. Reassigning it
                    # could disconnect the vertices that joined its cluster through it.
                    if self.state.labels[v] == self.unassigned:
                        self.move_vertex(v, self.vertices[v].target, pool)
                self.propagate_drift(pool)

    def run_moves(self, ThreadPool pool not None):
        """Run rounds of moves until convergence, and return the number of moves."""
        cdef Py_ssize_t i, move_count = 0, previous_count = -self.min_moves - 1
        with nogil:
            while move_count > previous_count + self.min_moves:
                previous_count = move_count
                self.apply_volume_changes()
                while self.active_queue.count and self.field.entries_read < self.read_limit:
                    self.select_targets(&self.active_queue, IN_ACTIVE_QUEUE, pool)
                    for i in range(self.move_queue.count):
                        move_count += self.move_if_improving(self.move_queue.vertices[i], pool)
                    self.propagate_drift(pool)
                    if self.move_queue.count <= self.min_moves:
                        break
        return move_count

    cdef inline void enqueue_vertex(self, int32_t v) noexcept nogil:
        """Add `v` to the growth queue or the active queue, unless it is queued or cannot move."""
        cdef Queue* queue = &self.active_queue
        cdef uint8_t flag = IN_ACTIVE_QUEUE
        if self.state.labels[v] == self.unassigned:
            queue, flag = &self.growth_queue, IN_GROWTH_QUEUE
        elif self.vertices[v].move_count >= MAX_MOVES:
            return
        if not self.vertices[v].queue_flags & flag:
            self.vertices[v].queue_flags |= flag
            queue.vertices[queue.count] = v
            queue.count += 1

    cdef inline void mark_stale(self, int32_t v, int hop) noexcept nogil:
        cdef uint8_t* valid_hops = self.field.valid_hops
        valid_hops[v] &= ~(1 << hop)

    cdef int select_targets(self, Queue* queue, uint8_t flag, ThreadPool pool) except -1 nogil:
        """Empty `queue`, and fill `move_queue` with its vertices that select another cluster."""
        cdef SelectionContext context = SelectionContext(
            self.state, self.vertices, self.unassigned, 0, 1, 0
        )
        cdef int32_t* undecided = self.undecided_queue.vertices
        cdef Py_ssize_t i, remaining_count, count = queue.count
        cdef int32_t v
        for i in range(count):
            v = undecided[i] = queue.vertices[i]
            self.vertices[v].queue_flags &= ~flag
        queue.count = self.move_queue.count = 0
        while count:
            context.depth += 1
            context.remaining_weight -= self.state.hop_weights[context.depth]
            context.uncertainty = self.uncertainty_factor * context.remaining_weight
            self.field.prepare_depth(undecided, count, context.depth, pool)
            if (
                context.uncertainty <= self.tolerance + TIE_TOLERANCE
                or self.field.entries_read >= self.read_limit
            ):
                context.uncertainty = 0
            self.field.visit_vertices(
                select_target, &context, undecided, count,
                context.depth - 1 if context.depth == self.state.hops else -1, pool,
            )
            remaining_count = 0
            for i in range(count):
                v = undecided[i]
                if self.vertices[v].target == UNDECIDED:
                    undecided[remaining_count] = v
                    remaining_count += 1
                elif self.vertices[v].target != self.state.labels[v]:
                    self.move_queue.vertices[self.move_queue.count] = v
                    self.move_queue.count += 1
            count = remaining_count
        return 0

    cdef int move_if_improving(self, int32_t v, ThreadPool pool) except -1 nogil:
        """Move `v` and return 1 if its gain is still positive after the round's earlier moves."""
        cdef Vertex* vertex = &self.vertices[v]
        cdef const double* fractions = self.state.volume_fractions
        cdef int32_t current = self.state.labels[v]
        if self.keep_count and self.sizes[current] == 1:
            vertex.margin = 0
            return 0
        if vertex.margin <= fractions[vertex.target] - fractions[current]:
            self.enqueue_vertex(v)
            return 0
        vertex.move_count += 1
        self.move_vertex(v, vertex.target, pool)
        return 1

    cdef int move_vertex(self, int32_t v, int32_t target, ThreadPool pool) except -1 nogil:
        cdef FieldState* state = self.state
        cdef int32_t source = state.labels[v]
        state.volume_fractions[source] -= get_volume_fraction(state, v)
        state.volume_fractions[target] += get_volume_fraction(state, v)
        self.sizes[source] -= 1
        self.sizes[target] += 1
        state.labels[v] = target
        self.mark_stale(v, 1)
        self.enqueue_vertex(v)
        return self.add_drift(v, 1, 1, pool)

    cdef int add_drift(self, int32_t u, int hop, double drift, ThreadPool pool) except -1 nogil:
        """Add the `drift` of `u` to its neighbors' records for `hop`, and reduce their margins."""
        cdef const FieldState* state = self.state
        cdef int64_t entry, end = state.rows.indptr[u + 1]
        cdef double amount
        cdef float previous_drift
        cdef Vertex* vertex
        cdef int32_t v
        for entry in range(state.rows.indptr[u], end):
            v = state.rows.indices[min(entry + 8, end - 1)]
            prefetch(&self.vertices[v])
            prefetch(&state.strengths[v])
            v = state.rows.indices[entry]
            vertex = &self.vertices[v]
            amount = drift * (get_weight(state.weights, entry) / state.strengths[v])
            # One cluster's pull decreases by as much as another's increases.
            vertex.margin -= 2 * state.hop_weights[hop] * amount
            if hop == 1 and state.labels[v] == self.unassigned:  # Growth follows any edge.
                self.mark_stale(v, 1)
                self.enqueue_vertex(v)
            elif vertex.margin < 0 and state.labels[v] != self.unassigned:
                self.enqueue_vertex(v)
            if hop < max(state.hops, 2):
                previous_drift = vertex.drift[hop - 1]
                vertex.drift[hop - 1] += amount
                if previous_drift <= self.max_drift[hop] < vertex.drift[hop - 1]:
                    self.field.buffers[hop][self.drifted_counts[hop]] = v
                    self.drifted_counts[hop] += 1
        self.field.entries_read += get_degree(&state.rows, u)
        return poll_after_row(pool, &self.work, &state.rows, u)

    cdef int propagate_drift(self, ThreadPool pool) except -1 nogil:
        """Mark the records whose drift exceeds `max_drift` stale, and pass it to the next hop."""
        cdef Py_ssize_t i
        cdef int32_t u
        cdef int hop
        for hop in range(1, MAX_HOPS):
            for i in range(self.drifted_counts[hop]):
                u = self.field.buffers[hop][i]
                self.mark_stale(u, hop)
                if hop < self.state.hops:
                    self.add_drift(u, hop + 1, min(self.vertices[u].drift[hop - 1], 1), pool)
                self.vertices[u].drift[hop - 1] = 0
            self.drifted_counts[hop] = 0
        return 0

    cdef void apply_volume_changes(self) noexcept nogil:
        """Reduce every margin by a bound on the effect of the changes in the clusters' volumes."""
        cdef double max_decrease = 0
        cdef const double* fractions = self.state.volume_fractions
        cdef double* previous = self.previous_fractions
        cdef Py_ssize_t v, cluster
        for cluster in range(self.unassigned):
            max_decrease = max(max_decrease, previous[cluster] - fractions[cluster])
        for v in range(self.state.rows.n):
            cluster = self.state.labels[v]
            self.vertices[v].margin -= fractions[cluster] - previous[cluster] + max_decrease
            if self.vertices[v].margin < 0 and cluster != self.unassigned:
                self.enqueue_vertex(v)
        for cluster in range(self.unassigned):
            previous[cluster] = fractions[cluster]
