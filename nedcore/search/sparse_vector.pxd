# A sparse vector as an array of entries sorted by key. All zero bytes are the empty vector.

from libc.stdint cimport int32_t
from libc.stdlib cimport realloc
from libc.string cimport memmove

from nedcore.runtime.arena cimport Arena, allocate, allocate_zeros


cdef struct SparseEntry:
    int32_t key
    double value


cdef struct SparseVector:
    SparseEntry* entries
    Py_ssize_t count, capacity
    bint out_of_memory


cdef inline Py_ssize_t find_key(const SparseVector* vector, int32_t key) noexcept nogil:
    """Return the index of the first entry whose key is at least `key`."""
    cdef Py_ssize_t middle, low = 0, high = vector.count
    while low < high:
        middle = (low + high) // 2
        if vector.entries[middle].key < key:
            low = middle + 1
        else:
            high = middle
    return low


cdef inline double compute_dot(const SparseVector* a, const SparseVector* b) noexcept nogil:
    """Return the indefinite inner product, in which terms of negative keys are subtracted."""
    cdef Py_ssize_t i, j
    cdef double total = 0
    for i in range(a.count):
        j = find_key(b, a.entries[i].key)
        if j < b.count and b.entries[j].key == a.entries[i].key:
            total += (-1 if a.entries[i].key < 0 else 1) * a.entries[i].value * b.entries[j].value
    return total


cdef inline void add_vector(SparseVector* a, const SparseVector* b, double sign) noexcept nogil:
    """Add `sign` times b to a. If a must grow, its owner must free `a.entries`."""
    cdef Py_ssize_t i, j
    cdef void* grown
    for j in range(b.count):
        i = find_key(a, b.entries[j].key)
        if i == a.count or a.entries[i].key != b.entries[j].key:
            if a.count == a.capacity:
                grown = realloc(a.entries, (2 * a.count + 1) * sizeof(SparseEntry))
                if grown == NULL:
                    a.out_of_memory = True
                    return
                a.entries, a.capacity = <SparseEntry*>grown, 2 * a.count + 1
            memmove(a.entries + i + 1, a.entries + i, (a.count - i) * sizeof(SparseEntry))
            a.entries[i] = SparseEntry(b.entries[j].key, 0)
            a.count += 1
        a.entries[i].value += sign * b.entries[j].value


cdef inline SparseVector* sum_vectors(
    const SparseVector* vectors, const int32_t* groups, Py_ssize_t n, Py_ssize_t count, Arena* arena
) except NULL nogil:
    """Return the sum of the n `vectors` in each of `count` groups, allocated in `arena`."""
    cdef SparseVector* sums = <SparseVector*>allocate_zeros(arena, count, sizeof(SparseVector))
    cdef Py_ssize_t i, capacity = 0
    for i in range(n):
        sums[groups[i]].capacity += vectors[i].count
        capacity += vectors[i].count
    cdef SparseEntry* entries = <SparseEntry*>allocate(arena, capacity, sizeof(SparseEntry))
    for i in range(count):
        sums[i].entries = entries
        entries += sums[i].capacity
    for i in range(n):
        add_vector(&sums[groups[i]], &vectors[i], 1)
    return sums
