"""Edge swaps that preserve every vertex's degrees, and its strengths within a tolerance.

    (a, b), (c, d)  →  (a, d), (c, b)

Maslov and Sneppen, "Specificity and stability in topology of protein networks", 2002. Both edges
have the same type: their arcs have the same directions and signs. If (a, d) and (c, b) already
exist and have equal types, they are swapped in reverse, so dense and complete graphs also mix
(Rubinov and Sporns, "Weight-conserving characterization of complex functional brain networks",
2011).

An edge keeps its weights. Each swap is its own inverse and a rejected swap counts as a step, so the
stationary distribution is uniform over the reachable graphs.
"""

from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memset

from nedcore.runtime.arena cimport Arena, allocate, allocate_zeros, free_arena
from nedcore.runtime.common cimport prefetch
from nedcore.runtime.pool cimport ThreadPool
from nedcore.runtime.random cimport draw_below, mix_bits, next_random

cdef enum:
    BATCH = 32  # swaps whose memory reads overlap
    POLL_BATCHES = 256
    MIN_ROUNDS = 10  # A round proposes one swap per edge.
    MAX_ROUNDS = 200
    SWAPS_PER_EDGE = 5  # the target number of accepted swaps; rounds are added to reach it
    MAX_FAILURES = 100000  # Stop if this many initial proposals are all rejected.
    WINDOWS = 8  # Partners are drawn from the nearest 1/2**k of the edges by weight, k < WINDOWS.
    STRENGTHS = 4  # out and in, each positive and negative


# A linear-probing hash table from vertex pair to edge. Loops are excluded, so key 0 means empty.
cdef struct EdgeTable:
    uint64_t* keys
    uint32_t* edges
    uint64_t mask


cdef struct Strength:
    double drift, limit


# Edge e has endpoints 2e and 2e + 1. Each has a vertex and the weight of its outgoing arc.
cdef struct SwapContext:
    int32_t* vertices
    const double* weights
    EdgeTable table
    Strength* strengths  # per vertex; NULL if the weights differ in sign only
    uint64_t rng


cdef inline uint64_t hash_pair(int32_t u, int32_t v) noexcept nogil:
    return mix_bits((<uint64_t>min(u, v) << 32) + <uint64_t>max(u, v))


cdef inline uint64_t find_slot(EdgeTable table, uint64_t key) noexcept nogil:
    """Return the slot that contains `key`, or the empty slot where it would be inserted."""
    cdef uint64_t slot = key & table.mask
    while table.keys[slot] and table.keys[slot] != key:
        slot = (slot + 1) & table.mask
    return slot


cdef inline void remove_key(EdgeTable table, uint64_t key) noexcept nogil:
    cdef uint64_t hole = find_slot(table, key), slot = (hole + 1) & table.mask
    while table.keys[slot]:
        if (slot - table.keys[slot]) & table.mask >= (slot - hole) & table.mask:
            table.keys[hole], table.edges[hole] = table.keys[slot], table.edges[slot]
            hole = slot
        slot = (slot + 1) & table.mask
    table.keys[hole] = 0


cdef inline void move_endpoint(
    SwapContext* context, int64_t endpoint, int32_t vertex
) noexcept nogil:
    """Move `endpoint` to `vertex`, and insert its edge into the table under the new pair."""
    cdef uint64_t key = hash_pair(context.vertices[endpoint ^ 1], vertex)
    cdef uint64_t slot = find_slot(context.table, key)
    context.vertices[endpoint] = vertex
    context.table.keys[slot], context.table.edges[slot] = key, endpoint // 2


cdef inline int64_t find_endpoint(
    const SwapContext* context, int32_t vertex, int32_t other
) noexcept nogil:
    """Return the endpoint at `vertex` of the edge between `vertex` and `other`, or -1."""
    cdef uint64_t slot = find_slot(context.table, hash_pair(vertex, other))
    if not context.table.keys[slot]:
        return -1
    cdef int64_t endpoint = 2 * <int64_t>context.table.edges[slot]
    return endpoint + (context.vertices[endpoint] != vertex)


cdef inline bint have_same_sign(double x, double y) noexcept nogil:
    return (x > 0) == (y > 0) and (x < 0) == (y < 0)


cdef inline bint have_same_type(const double* weights, int64_t first, int64_t other) noexcept nogil:
    return (
        have_same_sign(weights[first], weights[other])
        and have_same_sign(weights[first ^ 1], weights[other ^ 1])
    )


cdef inline bint have_same_weights(
    const double* weights, int64_t first, int64_t other
) noexcept nogil:
    return weights[first] == weights[other] and weights[first ^ 1] == weights[other ^ 1]


cdef inline void add_strengths(
    const double* weights, int64_t endpoint, int sign, double* sums
) noexcept nogil:
    """Add `sign` times the contribution of `endpoint` to the strengths in `sums`."""
    sums[weights[endpoint] < 0] += sign * fabs(weights[endpoint])
    sums[2 + (weights[endpoint ^ 1] < 0)] += sign * fabs(weights[endpoint ^ 1])


cdef inline bint transfer_strengths(
    SwapContext* context, int32_t b, int32_t d, const double* change
) noexcept nogil:
    """Transfer `change` from d to b if both stay within their limits; return whether they do."""
    cdef Strength* receiver = context.strengths + <Py_ssize_t>STRENGTHS * b
    cdef Strength* donor = context.strengths + <Py_ssize_t>STRENGTHS * d
    cdef int i
    for i in range(STRENGTHS):
        if fabs(receiver[i].drift + change[i]) > receiver[i].limit:
            return False
        if fabs(donor[i].drift - change[i]) > donor[i].limit:
            return False
    for i in range(STRENGTHS):
        receiver[i].drift += change[i]
        donor[i].drift -= change[i]
    return True


cdef inline bint try_swap(SwapContext* context, int64_t ab, int64_t cd) noexcept nogil:
    """Exchange the vertices b and d at two endpoints, and return whether the graph changed."""
    cdef int32_t a = context.vertices[ab ^ 1], b = context.vertices[ab]
    cdef int32_t c = context.vertices[cd ^ 1], d = context.vertices[cd]
    if a == c or a == d or b == c or b == d:
        return False
    cdef int64_t ad = find_endpoint(context, d, a), cb = find_endpoint(context, b, c)
    cdef const double* weights = context.weights
    if (ad < 0) != (cb < 0):
        return False
    if ad >= 0 and not have_same_type(weights, ad, cb):
        return False
    if ad >= 0 and have_same_weights(weights, ab, ad) and have_same_weights(weights, cd, cb):
        return False
    cdef double[STRENGTHS] change = [0, 0, 0, 0]
    if context.strengths != NULL:
        add_strengths(weights, cd, 1, change)
        add_strengths(weights, ab, -1, change)
        if ad >= 0:
            add_strengths(weights, ad, 1, change)
            add_strengths(weights, cb, -1, change)
        if not transfer_strengths(context, b, d, change):
            return False
    if ad >= 0:
        move_endpoint(context, ad, b)
        move_endpoint(context, cb, d)
    else:
        remove_key(context.table, hash_pair(a, b))
        remove_key(context.table, hash_pair(c, d))
    move_endpoint(context, ab, d)
    move_endpoint(context, cd, b)
    return True


cdef inline void prefetch_swap(
    const SwapContext* context, int64_t endpoint, int64_t other
) noexcept nogil:
    cdef uint64_t slot
    cdef int i
    for i in range(2):
        slot = hash_pair(context.vertices[endpoint ^ 1], context.vertices[other if i else endpoint])
        slot &= context.table.mask
        prefetch(&context.table.keys[slot])
        prefetch(&context.table.edges[slot])
    if context.strengths != NULL:
        prefetch(context.strengths + <Py_ssize_t>STRENGTHS * context.vertices[endpoint])


cdef inline int64_t draw_partner(SwapContext* context, int64_t index, int64_t count) noexcept nogil:
    """Draw one of `count` edges sorted by weight, preferring those near `index`."""
    if context.strengths == NULL:
        return draw_below(&context.rng, count)
    cdef int64_t window = min(max(count >> draw_below(&context.rng, WINDOWS), BATCH), count)
    return (index + count - window // 2 + draw_below(&context.rng, window)) % count


cdef int64_t run_round(
    SwapContext* context, int64_t first, int64_t count, ThreadPool pool
) except -1 nogil:
    """Propose a swap for each of `count` edges of one type, and return the number accepted."""
    cdef bint symmetric = have_same_type(context.weights, 2 * first, 2 * first + 1)
    cdef int64_t endpoints[BATCH]
    cdef int64_t partners[BATCH]
    cdef int64_t i, batch, size, index, swap_count = 0
    cdef uint64_t random_bits
    for batch in range((count + BATCH - 1) // BATCH):
        size, random_bits = min(BATCH, count - batch * BATCH), next_random(&context.rng)
        for i in range(size):
            index = batch * BATCH + i
            endpoints[i] = 2 * (first + index) + (random_bits >> i & 1)
            partners[i] = 2 * (first + draw_partner(context, index, count))
            partners[i] += random_bits >> (i + symmetric * BATCH) & 1
            prefetch(&context.vertices[partners[i]])
            if context.strengths != NULL:
                prefetch(&context.weights[partners[i]])
        for i in range(size):
            prefetch_swap(context, endpoints[i], partners[i])
            prefetch_swap(context, partners[i], endpoints[i])
        for i in range(size):
            swap_count += try_swap(context, endpoints[i], partners[i])
        if batch % POLL_BATCHES == 0:
            pool.poll()
    return swap_count


cdef int64_t run_rounds(
    SwapContext* context, const int64_t[::1] type_starts, int64_t rounds, ThreadPool pool
) except -1 nogil:
    cdef int64_t edge_type, first, swap_count = 0
    for _ in range(rounds):
        for edge_type in range(type_starts.shape[0] - 1):
            first = type_starts[edge_type]
            swap_count += run_round(context, first, type_starts[edge_type + 1] - first, pool)
    return swap_count


cdef int index_edges(
    SwapContext* context, int64_t count, Py_ssize_t n, double tolerance, ThreadPool pool
) except -1 nogil:
    """Validate the edges, insert them into the table, and set the strength limits."""
    cdef int64_t endpoint, i
    cdef int32_t u, v
    cdef double[STRENGTHS] sums
    for endpoint in range(2 * count):
        u, v = context.vertices[endpoint], context.vertices[endpoint ^ 1]
        if endpoint % 2 == 0:
            if not (0 <= u < n and 0 <= v < n) or u == v or find_endpoint(context, u, v) >= 0:
                raise ValueError("the edges must join distinct pairs of vertices")
            move_endpoint(context, endpoint, u)
        if context.strengths != NULL:
            sums[:] = [0, 0, 0, 0]
            add_strengths(context.weights, endpoint, 1, sums)
            for i in range(STRENGTHS):
                context.strengths[<Py_ssize_t>STRENGTHS * u + i].limit += tolerance * sums[i]
        if endpoint % (BATCH * POLL_BATCHES) == 0:
            pool.poll()
    return 0


def swap_edges(
    int32_t[:, ::1] endpoints not None, const double[:, ::1] weights not None,
    const int64_t[::1] type_starts not None, Py_ssize_t n, double tolerance, uint64_t seed,
    ThreadPool pool not None,
):
    """Rewire the m x 2 `endpoints` in place, and return the number of swaps.

    `weights` has the weight of each endpoint's outgoing arc, or 0. The edges of type i are the rows
    [type_starts[i], type_starts[i + 1]), sorted by weight. No strength changes by more than the
    fraction `tolerance`; pass 0 if the weights differ in sign only.
    """
    cdef int64_t edge_type, rounds, swap_count, count = endpoints.shape[0]
    if count >= 2**32 or (endpoints.shape[1], weights.shape[0], weights.shape[1]) != (2, count, 2):
        raise ValueError(f"cannot rewire {count:,} edges with {weights.shape[0]:,} weights")
    for edge_type in range(type_starts.shape[0] - 1):
        if not 0 <= type_starts[edge_type] < type_starts[edge_type + 1] <= count:
            raise ValueError("type_starts must be strictly increasing and at most the edge count")
    if count == 0:
        return 0
    cdef Py_ssize_t capacity = 1 << int(3 * count).bit_length()
    cdef EdgeTable table = EdgeTable(NULL, NULL, capacity - 1)
    cdef SwapContext context = SwapContext(&endpoints[0, 0], &weights[0, 0], table, NULL, seed)
    cdef Arena arena
    arena.count = 0
    try:
        with nogil:
            context.table.keys = <uint64_t*>allocate(&arena, capacity, sizeof(uint64_t))
            context.table.edges = <uint32_t*>allocate(&arena, capacity, sizeof(uint32_t))
            memset(context.table.keys, 0, capacity * sizeof(uint64_t))
            if tolerance > 0:
                context.strengths = <Strength*>allocate_zeros(
                    &arena, STRENGTHS * n, sizeof(Strength)
                )
            index_edges(&context, count, n, tolerance, pool)
            # The round count is fixed in advance: stopping after a number of accepted swaps would
            # bias the sample toward graphs that allow many.
            swap_count = run_rounds(&context, type_starts, MIN_ROUNDS, pool)
            rounds = min(MIN_ROUNDS * SWAPS_PER_EDGE * count // (1 + swap_count), MAX_ROUNDS)
            if swap_count or MIN_ROUNDS * count < MAX_FAILURES:
                swap_count += run_rounds(&context, type_starts, rounds - MIN_ROUNDS, pool)
    finally:
        free_arena(&arena)
    return swap_count
