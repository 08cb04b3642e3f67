"""Measure a call's time and peak memory in a child process, which may hang or crash. Linux only."""

import compileall
import contextlib
import ctypes
import importlib
import json
import math
import multiprocessing
import os
import re
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import cache
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

import nedgraph as ng

from .workload import Workload

SEEDS = 5
"""The number of runs averaged for quality, unless they exceed ``MAX_TIME`` seconds in total."""
MAX_TIME = 3.0
MIN_TIME = 0.1
"""Fast calls are repeated for at least this many seconds."""

Call = Callable[[], Any]


class Implementation(NamedTuple):
    """One library's implementation of a benchmarked operation.

    ``prepare`` does the untimed setup and returns the call to time, or raises
    ``NotImplementedError`` for an unsupported workload. ``quality`` scores the call's result.
    """

    name: str
    prepare: Callable[[Workload], Call]
    quality: Callable[[Workload, Any], float] | None = None
    min_runs: int = 1


def define_implementation(
    name: str, quality: Any = None
) -> Callable[[Callable[[Workload], Call]], Implementation]:
    """Return a decorator that registers a ``prepare`` function under ``name``."""
    return lambda prepare: Implementation(name, prepare, quality)


def identity(workload: Workload, value: float) -> float:
    """Use the call's return value as its quality."""
    return float(value)


class Measurement(NamedTuple):
    """The median time, the first run's peak memory above the input, and the mean quality."""

    seconds: float = math.nan
    peak: float = math.nan
    quality: float = math.nan
    problem: str = ""

    @property
    def failed(self) -> bool:
        """Whether the call crashed, as opposed to rejecting its input or timing out."""
        return self.problem.startswith("failed")

    @property
    def rank(self) -> float:
        """The time as a sort key; a missing time sorts last."""
        return math.inf if math.isnan(self.seconds) else self.seconds


class ProcessResult(NamedTuple):
    """The time, peak memory and standard output of a subprocess."""

    seconds: float
    peak: float
    output: str


# A process inherits its parent's peak RSS, so a small launcher starts and times each command.
_LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print("\\n", [time.perf_counter() - start, 1024 * usage.ru_maxrss], file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))
"""


def run_python(code: str, *arguments: object) -> ProcessResult:
    """Run ``code`` in a new interpreter. Exit status 2 (invalid input) raises ValueError."""
    command = [sys.executable, "-S", "-c", _LAUNCHER, sys.executable, "-c", code]
    process = subprocess.run([*command, *map(str, arguments)], capture_output=True, text=True)
    *messages, usage = filter(None, process.stderr.splitlines())
    if process.returncode:
        kind = ValueError if process.returncode == 2 else ChildProcessError
        raise kind(messages[-1] if messages else f"exit status {process.returncode}")
    seconds, peak = json.loads(usage)
    return ProcessResult(seconds, peak, process.stdout)


def measure(
    implementation: Implementation,
    workload: Workload,
    timeout: float,
    runs: int = 0,
    max_time: float = MAX_TIME,
) -> Measurement | None:
    """Measure the implementation on ``workload``; return None if that is unsupported.

    ``timeout`` limits each run. ``runs`` is an exact number of runs; with 0, runs are repeated
    ``SEEDS`` times or for ``max_time`` seconds.
    """
    preload_modules()
    try:
        call = implementation.prepare(workload)
    except NotImplementedError:
        return None
    except ModuleNotFoundError as error:
        return Measurement(problem=f"needs {error.name}")
    except Exception as error:
        return _describe_error(error)
    _trim_heap()
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(
        target=_run_child, args=(sender, implementation, workload, call, timeout, runs, max_time)
    )
    child.start()
    os.setpgid(child.pid, 0)
    try:
        child.join()
    finally:
        _kill_process_group(child.pid)
    if receiver.poll():
        return receiver.recv()
    if child.exitcode == -signal.SIGALRM:
        return Measurement(seconds=timeout, problem="timeout")
    return Measurement(problem=f"failed: exit status {child.exitcode}")


@cache
def preload_modules() -> None:
    """Load the lazy imports, which would otherwise count toward the first call's time and memory.

    Also byte-compile nedgraph, as pip does on installation and has done for the peers.
    """
    compileall.compile_dir(ng.__path__[0], quiet=2)
    for name in ng.__all__:
        getattr(ng, name)
    for name in ("pandas", "pyarrow.csv", "scipy.sparse.csgraph", "scipy.special"):
        importlib.import_module(name)


def _kill_process_group(leader: int) -> None:
    """Kill a child process and its subprocesses."""
    with contextlib.suppress(ProcessLookupError):
        os.killpg(leader, signal.SIGKILL)


def _trim_heap() -> None:
    """Release malloc's free memory, whose reuse would hide part of a call's peak."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def _read_peak_memory() -> int:
    """Return the peak RSS minus file-backed pages, which a forked child faults in again."""
    sizes = dict(re.findall(r"(\w+):\s+(\d+) kB", Path("/proc/self/status").read_text()))
    return 1024 * (int(sizes["VmHWM"]) - int(sizes["RssFile"]))


def _describe_error(error: Exception) -> Measurement:
    kind = "rejected" if isinstance(error, ValueError) else f"failed: {type(error).__name__}"
    return Measurement(problem=f"{kind}: {error}")


def _run_child(sender: Connection, *arguments: Any) -> None:
    os.setpgid(0, 0)
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    try:
        sender.send(_time_runs(*arguments))
    except Exception as error:
        sender.send(_describe_error(error))


def _time_runs(
    implementation: Implementation,
    workload: Workload,
    call: Call,
    timeout: float,
    runs: int,
    max_time: float,
) -> Measurement:
    times: list[float] = []
    qualities: list[float] = []
    elapsed, baseline = 0.0, _read_peak_memory()
    while True:
        signal.setitimer(signal.ITIMER_REAL, timeout)
        start = time.perf_counter()
        result = call()
        seconds = time.perf_counter() - start
        signal.setitimer(signal.ITIMER_REAL, 0)
        elapsed += seconds
        if not times:
            peak = (
                result.peak
                if isinstance(result, ProcessResult)
                else max(0, _read_peak_memory() - baseline)
            )
        times.append(result.seconds if isinstance(result, ProcessResult) else seconds)
        if implementation.quality and len(times) <= SEEDS:
            qualities.append(implementation.quality(workload, result))
        del result
        is_done = elapsed > max_time or (len(times) >= SEEDS and elapsed > MIN_TIME)
        if len(times) == runs or (not runs and is_done and len(times) >= implementation.min_runs):
            quality = statistics.fmean(qualities) if qualities else math.nan
            return Measurement(statistics.median_low(times), peak, quality)
