"""A scheduler for long tasks, such as breadth-first searches, that run in time slices.

A slot stores the state of one task, so the task can yield while the pool checks for signals.
"""

from nedcore.runtime.common cimport atomic_add, get_time

cdef double TIME_SLICE_SECONDS = 0.01
cdef Py_ssize_t MAX_BYTES = 1 << 30  # for all slots together


cdef struct Scheduler:
    BeginTask begin
    ResumeTask resume
    void* context
    int64_t count, claimed, finished
    bint is_busy[MAX_SLOTS]


cdef Py_ssize_t count_slots(ThreadPool pool, Py_ssize_t task_count, Py_ssize_t slot_bytes) noexcept:
    """Return one slot per worker, limited by `task_count`, MAX_SLOTS and MAX_BYTES."""
    return max(1, min(pool.size, task_count, <Py_ssize_t>MAX_SLOTS, MAX_BYTES // (slot_bytes + 1)))


cdef void run_time_slice(void* argument, Py_ssize_t slot, int worker) noexcept nogil:
    cdef Scheduler* scheduler = <Scheduler*>argument
    cdef double deadline = get_time() + TIME_SLICE_SECONDS
    cdef int64_t task
    while True:
        if not scheduler.is_busy[slot]:
            task = atomic_add(&scheduler.claimed, 1)
            if task >= scheduler.count:
                return
            scheduler.begin(scheduler.context, slot, task)
            scheduler.is_busy[slot] = True
        if scheduler.resume(scheduler.context, slot):
            scheduler.is_busy[slot] = False
            if atomic_add(&scheduler.finished, 1) + 1 == scheduler.count:
                return
        if get_time() > deadline:
            return


cdef int run_resumable(
    ThreadPool pool, BeginTask begin, ResumeTask resume, void* context, Py_ssize_t count,
    Py_ssize_t slot_count,
) except -1 nogil:
    """Run `count` tasks, each in any one slot, and advance progress to the pool's target."""
    cdef double start = pool.progress, target = pool.progress_target
    cdef Py_ssize_t slot
    cdef Scheduler scheduler
    scheduler.begin, scheduler.resume, scheduler.context = begin, resume, context
    scheduler.count, scheduler.claimed, scheduler.finished = count, 0, 0
    for slot in range(slot_count):
        scheduler.is_busy[slot] = False
    pool.progress_target = start
    while scheduler.finished < count:
        pool.run(run_time_slice, &scheduler, min(slot_count, count))
        pool.set_progress(start + (target - start) * scheduler.finished / count)
    pool.progress_target = target
    return 0
