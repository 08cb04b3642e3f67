"""Find a maximum-weight matching of the rows and columns of a sparse table of counts.

The Hungarian method: each row is added by a shortest augmenting path, found by Dijkstra's algorithm
with column potentials. A search reads only the cells that it reaches.

    maximize Σ count(row, match(row)), with each column matched at most once

Jonker and Volgenant, "A shortest augmenting path algorithm for dense and sparse linear assignment
problems", 1987.
"""

from libc.stdint cimport int32_t, int64_t

from nedcore.runtime.arena cimport Arena, free_arena, reserve_memory, allocate_zeros
from nedcore.runtime.heap cimport Heap, HeapEntry, heap_pop, heap_push
from nedcore.runtime.pool cimport ThreadPool

import numpy as np

cdef enum:
    POLL_COLUMNS = 256
    POLL_ROWS = 16


cdef struct Column:
    int64_t potential, distance
    int32_t row, count  # the matched row, or -1, and the count of that cell
    int32_t search  # 1 + the root of the last search to reach it
    int32_t predecessor, path_count  # the previous row on the path, and that cell's count


cdef struct Matching:
    const int64_t* starts
    const int32_t* cells
    const int32_t* counts
    int32_t* matches
    Column* columns
    int32_t* settled
    Heap queue  # columns by distance, then by insertion order (breadth first)


cdef inline int32_t pop_column(Matching* context, int64_t limit) noexcept nogil:
    """Pop the nearest queued column, or return -1 if no distance is below `limit`."""
    cdef HeapEntry entry
    while context.queue.count and context.queue.entries[0].key < limit:
        entry = heap_pop(&context.queue)
        if entry.key == context.columns[entry.item].distance:
            return entry.item
    return -1


cdef int add_row(Matching* context, int32_t root, ThreadPool pool) except -1 nogil:
    """Add row `root` and restore a maximum-weight matching.

    The augmenting path ends at a free column, or leaves the row `unmatched` without a column.
    """
    cdef int32_t row = root, unmatched = root, end = -1, n_pushed = 0, nearest
    cdef int64_t cell, distance, base = 0, min_distance = 0
    cdef Py_ssize_t i, settled = 0
    cdef Column* column
    context.queue.count = 0
    while True:
        for cell in range(context.starts[row], context.starts[row + 1]):
            column = &context.columns[context.cells[cell]]
            distance = base + column.potential - context.counts[cell]
            if distance >= min_distance or (
                column.search == root + 1 and distance >= column.distance
            ):
                continue
            column.search, column.distance = root + 1, distance
            column.predecessor, column.path_count = row, context.counts[cell]
            if column.row < 0:
                min_distance, end = distance, context.cells[cell]
            else:
                heap_push(&context.queue, HeapEntry(distance, n_pushed, context.cells[cell]))
                n_pushed += 1
        nearest = pop_column(context, min_distance)
        if nearest < 0:
            break
        context.settled[settled] = nearest
        settled += 1
        column = &context.columns[nearest]
        row, base = column.row, column.distance + column.count - column.potential
        if base < min_distance:
            min_distance, end, unmatched = base, -1, row
        if settled % POLL_COLUMNS == 0:
            pool.poll()
    for i in range(settled):
        column = &context.columns[context.settled[i]]
        column.potential += min_distance - column.distance
    if end < 0:
        end, context.matches[unmatched] = context.matches[unmatched], -1
    while end >= 0:
        column = &context.columns[end]
        column.row, column.count = column.predecessor, column.path_count
        end, context.matches[column.row] = context.matches[column.row], end
    return 0


def find_max_matching(
    const int64_t[::1] starts not None, const int32_t[::1] cells not None,
    const int32_t[::1] counts not None, Py_ssize_t width, ThreadPool pool not None,
):
    """Return each row's matched column, or -1. `cells` holds the CSR table's column indices."""
    cdef Py_ssize_t i, height = len(starts) - 1, size = len(cells)
    if height < 0 or starts[0] != 0 or starts[height] != size or len(counts) != size or (
        np.diff(starts).min(initial=0) < 0
        or (size and not 0 <= np.min(cells) <= np.max(cells) < width)
    ):
        raise ValueError(f"starts, cells and counts are not a CSR table of width {width}")
    result = np.full(height, -1, np.int32)
    if size == 0:
        return result
    cdef int32_t[::1] matches = result
    # Add short rows first, since each augmenting path through a long row reads it again.
    cdef const int32_t[::1] order = np.argsort(np.diff(starts), kind="stable").astype(np.int32)
    cdef Matching context
    cdef Arena arena
    arena.count = 0
    try:
        context = Matching(
            &starts[0], &cells[0], &counts[0], &matches[0],
            <Column*>allocate_zeros(&arena, width, sizeof(Column)),
            <int32_t*>reserve_memory(&arena, width, sizeof(int32_t)),
            Heap(<HeapEntry*>reserve_memory(&arena, size, sizeof(HeapEntry)), 0, NULL),
        )
        with nogil:
            for i in range(width):
                context.columns[i].row = -1
            for i in range(height):
                add_row(&context, order[i], pool)
                if i % POLL_ROWS == 0:
                    pool.poll()
    finally:
        free_arena(&arena)
    return result
