from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memcpy

from nedcore.runtime.common cimport Rows
from nedcore.runtime.random cimport mix_bits


cdef class Csr:
    cdef Rows rows
    cdef const double* values  # NULL when every weight is 1
    cdef const int32_t* lower_counts  # per row, the number of entries left of the diagonal
    cdef readonly object indptr, indices, weights
    cdef object lower_counts_array
    cdef readonly Py_ssize_t n, n_entries, n_loops
    cdef readonly double weight_sum, loop_weight, min_weight, max_weight
    cdef readonly bint symmetric, canonical


cdef inline uint64_t hash_arc(int32_t u, int32_t v, double weight) noexcept nogil:
    """Return a hash with h(u, v) = -h(v, u), so that its sum over a symmetric matrix is 0."""
    cdef uint64_t bits
    memcpy(&bits, &weight, 8)
    cdef uint64_t pair = (<uint64_t>min(u, v) << 32) + <uint64_t>max(u, v)
    cdef uint64_t mixed = mix_bits(pair + (bits ^ (bits >> 31)) * 0xD6E8FEB86659FD93ULL)
    return mixed * <uint64_t>((u < v) - (u > v))
