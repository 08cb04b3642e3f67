from nedcore.runtime.pool cimport ThreadPool

ctypedef int (*SearchTask)(
    void* context, Py_ssize_t index, int worker, ThreadPool serial_pool
) except -1 nogil


cdef int run_tasks(
    SearchTask task, void* context, Py_ssize_t count, ThreadPool pool
) except -1 nogil
