from libc.stdint cimport int64_t

from nedcore.runtime.arena cimport Arena

# One iteration of a parallel loop. Signals are checked between tasks, so keep it under 20 ms.
# `worker` is below ThreadPool.size and selects scratch memory; it must not affect the result.
ctypedef void (*Task)(void* context, Py_ssize_t index, int worker) noexcept nogil


cdef class ThreadPool:
    cdef readonly int size
    cdef readonly double progress
    cdef double progress_target, next_poll
    cdef object callback
    cdef int64_t started_threads, numbered_threads, ended_threads
    cdef Task task
    cdef void* context
    # Task counters, cumulative over all loops. The current loop's tickets start at `first_ticket`.
    cdef int64_t first_ticket, claimed, posted, finished, is_closing
    cdef Arena arena
    cdef int64_t* is_sleeping  # per worker; the thread that clears it must release the semaphore
    cdef void** semaphores

    cdef int run(self, Task task, void* context, Py_ssize_t count) except -1 nogil
    cdef int poll(self) except -1 nogil
    cpdef void set_progress_target(self, double target) noexcept
    cdef void set_progress(self, double fraction) noexcept nogil
    cdef int check_signals(self) except -1
    cdef int start_workers(self) except -1
    cdef Py_ssize_t run_next_task(self, int worker) noexcept nogil
    cdef void run_worker(self) noexcept nogil
    cdef void wake_workers(self) noexcept nogil
