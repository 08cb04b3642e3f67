from libc.stdint cimport int32_t, int64_t

from nedcore.runtime.common cimport Rows
from nedcore.runtime.pool cimport ThreadPool

ctypedef void (*BeginTask)(void* context, Py_ssize_t slot, Py_ssize_t task) noexcept nogil
# Runs the slot's task for at most a few milliseconds, and returns whether the task is complete.
ctypedef bint (*ResumeTask)(void* context, Py_ssize_t slot) noexcept nogil

cdef enum:
    MAX_SLOTS = 64
    SLICE = 1 << 16  # the number of matrix entries that a task reads before it yields

cdef Py_ssize_t count_slots(ThreadPool pool, Py_ssize_t task_count, Py_ssize_t slot_bytes) noexcept
cdef int run_resumable(
    ThreadPool pool, BeginTask begin, ResumeTask resume, void* context, Py_ssize_t count,
    Py_ssize_t slot_count,
) except -1 nogil


cdef inline int poll_after_row(
    ThreadPool pool, int64_t* work, const Rows* rows, int32_t u
) except -1 nogil:
    """Add the size of row `u` to `work`, and poll the pool whenever `work` exceeds SLICE."""
    work[0] += 1 + rows.indptr[u + 1] - rows.indptr[u]
    if work[0] > SLICE:
        work[0] = 0
        pool.poll()
    return 0
