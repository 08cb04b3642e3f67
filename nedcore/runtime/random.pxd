# Hashing and random numbers, after SplitMix (Steele, Lea and Flood, 2014).

from libc.stdint cimport uint64_t


cdef inline uint64_t mix_bits(uint64_t x) noexcept nogil:
    """Hash a 64-bit word bijectively, so that every input bit affects every output bit."""
    x = (x ^ (x >> 32)) * 0x9E3779B97F4A7C15ULL
    x = (x ^ (x >> 29)) * 0xBF58476D1CE4E5B9ULL
    return x ^ (x >> 32)


cdef inline uint64_t next_random(uint64_t* state) noexcept nogil:
    state[0] += 0x9E3779B97F4A7C15ULL
    return mix_bits(state[0])


cdef inline Py_ssize_t draw_below(uint64_t* state, Py_ssize_t bound) noexcept nogil:
    """Return a random integer in [0, bound), for bound < 2**32."""
    return <Py_ssize_t>(((next_random(state) >> 32) * <uint64_t>bound) >> 32)
