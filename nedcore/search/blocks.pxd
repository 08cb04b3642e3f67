from libc.stdint cimport int64_t

from nedcore.runtime.pool cimport ThreadPool
from nedcore.search.parallel_tasks cimport SearchTask


cdef int run_blocks(
    SearchTask search, void* context, const int64_t* work, Py_ssize_t count, ThreadPool pool
) except -1 nogil
