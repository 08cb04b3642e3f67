"""Create the kernels' thread pool from the ``workers`` and ``progress`` arguments."""

import math
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path

from nedcore.runtime.pool import ThreadPool
from nedgraph._utils.checks import check_integer

type Progress = bool | Callable[[float], object] | None

WORK_PER_THREAD = 1 << 17
# The files with the CPU quota and period, under cgroup v2 and cgroup v1.
_QUOTA_FILES = (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"])


@cache
def read_cpu_quota(cgroup: str = "/sys/fs/cgroup") -> int | None:
    """Return the cgroup's CPU quota in cores, rounded up, or None if there is no limit."""
    for names in _QUOTA_FILES:
        try:
            text = " ".join(Path(cgroup, name).read_text("ascii") for name in names)
            quota, period = map(int, text.split())
        except OSError, ValueError:  # No such file, or a quota of "max".
            continue
        if quota > 0 and period > 0:
            return math.ceil(quota / period)
    return None


def count_workers(workers: int | None) -> int:
    """Return ``workers``, or the usable core count capped by CPU quota and OMP_NUM_THREADS."""
    if workers is not None:
        return check_integer("workers", workers, 1)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(
        filter(None, [cores or 1, read_cpu_quota(), int(limit) if limit.isdecimal() else None])
    )


def create_pool(
    work: float, workers: int | None = None, progress: Progress = None, description: str = ""
) -> ThreadPool:
    """Return a pool sized for about ``work`` edge visits. Use it in a ``with`` block."""
    max_size = 1 + int(work) // WORK_PER_THREAD
    size = 1 if max_size == 1 and workers is None else min(max_size, count_workers(workers), 256)
    if progress is None or progress is False:
        return ThreadPool(size)
    if progress is True:
        return ThreadPool(size, _ProgressBar(description))
    if not callable(progress):
        raise TypeError(f"progress must be a bool or a function, not {progress!r}")
    # The wrapper hides any ``close`` method of the callback, which the pool would call.
    return ThreadPool(size, lambda fraction: progress(fraction))


class _ProgressBar:
    """A progress bar on standard error. The pool closes it."""

    def __init__(self, description: str) -> None:
        from tqdm.auto import tqdm

        self._bar = tqdm(
            total=100, desc=description, leave=False, bar_format="{l_bar}{bar}| {elapsed}"
        )

    def __call__(self, fraction: float) -> None:
        self._bar.update(int(100 * fraction) - self._bar.n)

    def close(self) -> None:
        self._bar.close()
