"""A thread pool with a parallel loop that checks for KeyboardInterrupt and reports progress.

A pool exists only during one call, so a forked child inherits no pool that could deadlock. The
workers are native threads, because starting Python threads takes longer than a small search.
"""

from cpython.exc cimport PyErr_CheckSignals
from cpython.pythread cimport (
    WAIT_LOCK,
    PyThread_acquire_lock,
    PyThread_allocate_lock,
    PyThread_free_lock,
    PyThread_release_lock,
)
from cpython.ref cimport Py_DECREF, Py_INCREF

from nedcore.runtime.arena cimport allocate_zeros, free_arena
from nedcore.runtime.common cimport (
    atomic_add, atomic_load, compare_and_swap, get_time, yield_thread,
)


cdef extern from "pythread.h":
    unsigned long PyThread_start_new_thread(void (*function)(void*) noexcept nogil, void* argument)


cdef double POLL_SECONDS = 0.02
cdef double SPIN_SECONDS = 0.002


cdef void enter_worker(void* pool) noexcept nogil:
    (<ThreadPool>pool).run_worker()


cdef class ThreadPool:
    """A pool of `size` workers, including the caller. Use it in a `with` block, from one thread.

    `report` is called periodically with the completed fraction; an exception from it aborts the
    kernel.
    """

    def __cinit__(self, int size=1, report=None):
        self.size = max(size, 1)
        self.callback = report

    def __dealloc__(self):
        cdef int worker
        if self.semaphores != NULL:
            for worker in range(self.size):
                if self.semaphores[worker] != NULL:
                    PyThread_free_lock(self.semaphores[worker])
        free_arena(&self.arena)

    @property
    def live_thread_count(self):
        """The number of live worker threads, excluding the caller."""
        return self.started_threads - atomic_load(&self.ended_threads)

    def __enter__(self):
        return self

    def __exit__(self, error_type, error, traceback):
        if self.semaphores != NULL and atomic_add(&self.is_closing, 1) == 0:
            with nogil:
                self.wake_workers()
                while atomic_load(&self.ended_threads) < self.started_threads:
                    yield_thread()
            Py_DECREF(self)
        if self.callback is not None:
            try:
                if error_type is None:
                    self.callback(1.0)
            finally:
                getattr(self.callback, "close", int)()

    cpdef void set_progress_target(self, double target) noexcept:
        """Set the completed fraction that the next parallel loop reaches when it ends."""
        self.progress_target = target

    def report_progress(self, double fraction):
        """Record progress made outside the kernels, and report it if a poll is due."""
        self.set_progress(fraction)
        self.poll()

    cdef void set_progress(self, double fraction) noexcept nogil:
        self.progress = max(self.progress, min(fraction, 1.0))

    cdef int poll(self) except -1 nogil:
        """Check signals and report progress if due. Serial loops call this every few ms."""
        cdef double time = get_time()
        if self.next_poll == 0:
            self.next_poll = time + POLL_SECONDS
        elif time >= self.next_poll:
            self.next_poll = time + POLL_SECONDS
            with gil:
                self.check_signals()
        return 0

    cdef int check_signals(self) except -1:
        PyErr_CheckSignals()
        if self.callback is not None:
            self.callback(self.progress)
        return 0

    cdef int run(self, Task task, void* context, Py_ssize_t count) except -1 nogil:
        """Call task(context, index, worker) for each index below `count`, in any order."""
        cdef double start = self.progress, span = max(self.progress_target - self.progress, 0.0)
        cdef Py_ssize_t index
        cdef int64_t ticket
        if self.size == 1 or count <= 1:
            for index in range(count):
                task(context, index, 0)
                self.set_progress(start + span * (index + 1) / count)
                self.poll()
            return 0
        if self.semaphores == NULL:
            with gil:
                self.start_workers()
        self.task, self.context, self.first_ticket = task, context, self.posted
        atomic_add(&self.posted, count)
        self.wake_workers()
        try:
            while True:
                index = self.run_next_task(0)
                if index < 0:
                    break
                self.set_progress(start + span * index / count)
                self.poll()
        finally:
            # After an exception, cancel the unclaimed tasks and wait for the running ones, which
            # still use `context`.
            ticket = atomic_load(&self.claimed)
            while ticket < self.posted and not compare_and_swap(&self.claimed, ticket, self.posted):
                ticket = atomic_load(&self.claimed)
            atomic_add(&self.finished, self.posted - ticket)
            while atomic_load(&self.finished) < self.posted:
                yield_thread()
        self.set_progress(start + span)
        return 0

    cdef Py_ssize_t run_next_task(self, int worker) noexcept nogil:
        """Run one pending task and return its index, or -1 if none is pending."""
        cdef int64_t ticket
        cdef Py_ssize_t index
        while True:
            ticket = atomic_load(&self.claimed)
            if ticket >= atomic_load(&self.posted):
                return -1
            if compare_and_swap(&self.claimed, ticket, ticket + 1):
                index = ticket - self.first_ticket
                self.task(self.context, index, worker)
                atomic_add(&self.finished, 1)
                return index

    cdef int start_workers(self) except -1:
        cdef int worker
        self.is_sleeping = <int64_t*>allocate_zeros(&self.arena, self.size, sizeof(int64_t))
        self.semaphores = <void**>allocate_zeros(&self.arena, self.size, sizeof(void*))
        Py_INCREF(self)  # The workers hold this reference until __exit__.
        for worker in range(1, self.size):
            self.semaphores[worker] = PyThread_allocate_lock()
            if self.semaphores[worker] == NULL:
                raise MemoryError("cannot allocate a lock for a worker thread")
            PyThread_acquire_lock(self.semaphores[worker], WAIT_LOCK)
            if PyThread_start_new_thread(enter_worker, <void*>self) == <unsigned long>-1:
                break  # Thread creation failed: continue with fewer workers.
            self.started_threads += 1
        return 0

    cdef void wake_workers(self) noexcept nogil:
        cdef int worker
        for worker in range(1, self.size):
            if atomic_load(&self.is_sleeping[worker]):
                if compare_and_swap(&self.is_sleeping[worker], 1, 0):
                    PyThread_release_lock(self.semaphores[worker])

    cdef void run_worker(self) noexcept nogil:
        """Run tasks until the pool closes. When idle, spin for SPIN_SECONDS and then sleep."""
        cdef int worker = 1 + atomic_add(&self.numbered_threads, 1)
        cdef double idle_since = get_time()
        cdef bint has_work
        while not atomic_load(&self.is_closing):
            if self.run_next_task(worker) >= 0:
                idle_since = get_time()
            elif get_time() - idle_since < SPIN_SECONDS:
                yield_thread()
            else:
                atomic_add(&self.is_sleeping[worker], 1)
                has_work = (
                    atomic_load(&self.is_closing)
                    or atomic_load(&self.claimed) < atomic_load(&self.posted)
                )
                if not (has_work and compare_and_swap(&self.is_sleeping[worker], 1, 0)):
                    PyThread_acquire_lock(self.semaphores[worker], WAIT_LOCK)
                idle_since = get_time()
        atomic_add(&self.ended_threads, 1)  # After this the pool may be deallocated.
