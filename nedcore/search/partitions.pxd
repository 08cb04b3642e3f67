from libc.stdint cimport int32_t


cdef Py_ssize_t intersect_labels(
    const int32_t* first, const int32_t* second, Py_ssize_t n, int32_t* intersection
) except -1 nogil
