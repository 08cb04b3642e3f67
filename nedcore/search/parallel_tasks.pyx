"""Run independent searches in parallel, each on one worker.

Workers that share one small search contend for cache lines, and are slower than a single worker.
"""


cdef struct Batch:
    SearchTask task
    void* context
    void* errors  # a list


cdef void run_task(void* argument, Py_ssize_t index, int worker) noexcept with gil:
    cdef const Batch* batch = <Batch*>argument
    cdef list errors = <list>batch.errors
    cdef ThreadPool serial_pool
    if errors:
        return
    try:
        serial_pool = ThreadPool()
        with nogil:
            batch.task(batch.context, index, worker, serial_pool)
    except BaseException as error:
        errors.append(error)


cdef int run_batch(SearchTask task, void* context, Py_ssize_t count, ThreadPool pool) except -1:
    errors = []
    cdef Batch batch = Batch(task, context, <void*>errors)
    with nogil:
        pool.run(run_task, &batch, count)
    if errors:
        raise errors[0]
    return 0


cdef int run_tasks(
    SearchTask task, void* context, Py_ssize_t count, ThreadPool pool
) except -1 nogil:
    """Call `task` for each index below `count`, and raise the first exception."""
    cdef Py_ssize_t index
    if pool.size == 1:
        for index in range(count):
            task(context, index, 0, pool)
        return 0
    with gil:
        return run_batch(task, context, count, pool)
