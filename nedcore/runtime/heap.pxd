# A binary min-heap (Williams, 1964).

from libc.stdint cimport int32_t


# Entries are ordered by `key`, and equal keys by `tie`.
cdef struct HeapEntry:
    double key
    int32_t tie, item


cdef struct Heap:
    HeapEntry* entries
    Py_ssize_t count
    int32_t* positions  # the index in `entries` of each item; NULL disables this tracking


cdef inline bint precedes(HeapEntry a, HeapEntry b) noexcept nogil:
    return a.key < b.key or (a.key == b.key and a.tie < b.tie)


cdef inline void store_entry(Heap* heap, HeapEntry entry, Py_ssize_t index) noexcept nogil:
    heap.entries[index] = entry
    if heap.positions != NULL:
        heap.positions[entry.item] = index


cdef inline void sift_up(Heap* heap, HeapEntry entry, Py_ssize_t index) noexcept nogil:
    """Store `entry` at `index` or at an ancestor. This also implements decrease-key."""
    while index and precedes(entry, heap.entries[(index - 1) // 2]):
        store_entry(heap, heap.entries[(index - 1) // 2], index)
        index = (index - 1) // 2
    store_entry(heap, entry, index)


cdef inline void heap_push(Heap* heap, HeapEntry entry) noexcept nogil:
    heap.count += 1
    sift_up(heap, entry, heap.count - 1)


cdef inline HeapEntry heap_pop(Heap* heap) noexcept nogil:
    """Remove and return the minimum of a non-empty heap. Its item's position becomes -1."""
    cdef HeapEntry top = heap.entries[0]
    cdef Py_ssize_t index = 0, child = 1
    heap.count -= 1
    while child < heap.count:
        child += child + 1 < heap.count and precedes(heap.entries[child + 1], heap.entries[child])
        store_entry(heap, heap.entries[child], index)
        index, child = child, 2 * child + 1
    sift_up(heap, heap.entries[heap.count], index)
    if heap.positions != NULL:
        heap.positions[top.item] = -1
    return top
