# An arena tracks scratch allocations, so that one `free_arena` in a `finally` frees them all.

from libc.stdlib cimport calloc, free, malloc

from nedcore.runtime.common cimport allocate_memory


cdef enum:
    MAX_BLOCKS = 32


cdef struct Arena:
    int count
    void* blocks[MAX_BLOCKS]


cdef inline void* register_block(Arena* arena, void* block, size_t size) except NULL nogil:
    if block == NULL or arena.count == MAX_BLOCKS:
        free(block)
        with gil:
            raise MemoryError(f"cannot allocate {size / 2.0**20:,.0f} MiB of scratch memory")
    arena.blocks[arena.count] = block
    arena.count += 1
    return block


cdef inline void* allocate(Arena* arena, size_t count, size_t itemsize) except NULL nogil:
    return register_block(arena, allocate_memory(count * itemsize), count * itemsize)


cdef inline void* reserve_memory(Arena* arena, size_t count, size_t itemsize) except NULL nogil:
    """Allocate without huge pages, for a block of which only a small part will be accessed."""
    return register_block(arena, malloc((count + 1) * itemsize), count * itemsize)


cdef inline void* allocate_zeros(Arena* arena, size_t count, size_t itemsize) except NULL nogil:
    """Allocate zeroed memory. The pages of a large block are committed on first access."""
    return register_block(arena, calloc(count + 1, itemsize), count * itemsize)


cdef inline void free_arena(Arena* arena) noexcept nogil:
    while arena.count:
        arena.count -= 1
        free(arena.blocks[arena.count])
