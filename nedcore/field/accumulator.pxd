# A sparse accumulator (Gilbert, Moler and Schreiber, 1992), indexed by cluster or by vertex.

from libc.stdint cimport int32_t, uint8_t

from nedcore.runtime.arena cimport Arena, allocate_zeros, reserve_memory


cdef struct Accumulator:
    double* values  # by key; 0 for a key that is not in `keys`
    uint8_t* has_key
    int32_t* keys
    Py_ssize_t count
    char padding[96]  # prevents false sharing between workers


cdef inline Accumulator* allocate_accumulators(
    Arena* arena, Py_ssize_t count, Py_ssize_t key_count
) except NULL nogil:
    """Return `count` empty accumulators for keys below `key_count`."""
    cdef Py_ssize_t i, stride = key_count + 128  # The gap prevents false sharing.
    cdef Accumulator* result = <Accumulator*>allocate_zeros(arena, count, sizeof(Accumulator))
    cdef double* values = <double*>allocate_zeros(arena, count * stride, sizeof(double))
    cdef uint8_t* has_key = <uint8_t*>allocate_zeros(arena, count * stride, sizeof(uint8_t))
    cdef int32_t* keys = <int32_t*>reserve_memory(arena, count * stride, sizeof(int32_t))
    for i in range(count):
        result[i].values = values + i * stride
        result[i].has_key = has_key + i * stride
        result[i].keys = keys + i * stride
    return result


cdef inline void add_value(Accumulator* sums, int32_t key, double value) noexcept nogil:
    sums.keys[sums.count] = key
    sums.count += not sums.has_key[key]
    sums.has_key[key] = True
    sums.values[key] += value


cdef inline void clear_values(Accumulator* sums) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(sums.count):
        sums.values[sums.keys[i]] = 0
        sums.has_key[sums.keys[i]] = False
    sums.count = 0
