"""Run independent jobs sequentially, on threads, or on the caller's executor."""

from collections.abc import Callable, Sequence
from concurrent.futures import (
    FIRST_COMPLETED,
    CancelledError,
    Executor,
    Future,
    ThreadPoolExecutor,
    wait,
)
from functools import partial
from itertools import islice
from typing import Any

from nedcore.runtime.pool import ThreadPool
from nedgraph._utils.thread_pool import Progress, count_workers, create_pool

# Smaller jobs would contend for the GIL. Larger ones parallelize internally, with less memory.
_THREADED_WORK = range(1 << 12, 1 << 22)
# An executor may store a copy of the graph for each submitted job.
_MAX_WORK_IN_FLIGHT = 1 << 27
_POLL_SECONDS = 0.02


class _CancellationToken:
    """A progress callback that aborts its job once cancelled. It has no effect across processes."""

    is_cancelled = False

    def __call__(self, fraction: float) -> None:
        if self.is_cancelled:
            raise CancelledError


def run_jobs[Result](
    job: Callable[..., Result],
    items: Sequence[Any],
    work: int,
    executor: Executor | None,
    workers: int | None,
    progress: Progress,
    description: str,
    thread_safe: bool = True,
) -> list[Result]:
    """Return ``job(item, workers, progress)`` for each item, in order.

    ``work`` estimates the edge visits per job. With an ``executor``, ``workers`` is the thread
    count of each job and defaults to 1.
    """
    thread_count = count_workers(workers)
    if executor is not None and not isinstance(executor, Executor):
        raise TypeError(
            f"executor must be a concurrent.futures.Executor, not {type(executor).__name__}; "
            "for Dask pass client.get_executor()"
        )
    with create_pool(0, 1, progress, description) as pool:
        if executor is not None:
            return _run_on_executor(executor, job, items, work, workers or 1, pool)
        if not thread_safe or min(thread_count, len(items)) <= 1 or work not in _THREADED_WORK:
            return [
                job(item, thread_count, partial(_report_progress, pool, index, len(items)))
                for index, item in enumerate(items)
            ]
        thread_executor = ThreadPoolExecutor(thread_count, "nedgraph")
        try:
            return _run_on_executor(thread_executor, job, items, work, 1, pool)
        finally:
            thread_executor.shutdown(wait=False)


def _report_progress(pool: ThreadPool, job_index: int, job_count: int, fraction: float) -> None:
    pool.report_progress((job_index + fraction) / job_count)


def _run_on_executor[Result](
    executor: Executor,
    job: Callable[..., Result],
    items: Sequence[Any],
    work: int,
    workers: int,
    pool: ThreadPool,
) -> list[Result]:
    max_in_flight = min(max(_MAX_WORK_IN_FLIGHT // (work + 1), 4), 256)
    token, pending = _CancellationToken(), enumerate(items)
    running: dict[Future[Result], int] = {}
    results: dict[int, Result] = {}
    try:
        while len(results) < len(items):
            for index, item in islice(pending, max_in_flight - len(running)):
                running[executor.submit(partial(job, item, workers, token))] = index
            for future in wait(running, _POLL_SECONDS, FIRST_COMPLETED).done:
                results[running.pop(future)] = future.result()
            pool.report_progress(len(results) / len(items))
    finally:
        token.is_cancelled = True
        for future in running:
            future.cancel()
    return [results[index] for index in range(len(items))]
