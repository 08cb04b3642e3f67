"""Measure the maximum signal-handling latency of each call, which bounds the delay of Ctrl-C."""

import argparse
import signal
import sys
import time
from itertools import pairwise

from . import graphs, report
from .cases import JOBS
from .measure import Call, preload_modules
from .workload import Workload

LONG_CALLS = (
    "score importance dfc dfc_n_clusters dfc_slides leiden leiden_n_clusters leiden_nedindex"
)
LONG_CALLS += " linkage sweep_tree significance stability from_edges read_integers read_names"
LONG_CALLS += " leiden_auto leiden_max_size infomap hierarchy split update overlap membership"
LONG_CALLS += " roles sweep leiden+signed leiden+bipartite"


class _DeadlineError(Exception):
    pass


def measure_max_latency(call: Call, seconds: float) -> tuple[float, str]:
    """Return the longest interval between signal handler runs, and the line at which it ended."""
    samples = [(time.perf_counter(), "")]

    def handle_alarm(signal_number, frame) -> None:
        samples.append((time.perf_counter(), f"{frame.f_code.co_name}:{frame.f_lineno}"))
        if samples[-1][0] > samples[0][0] + seconds:
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise _DeadlineError

    signal.signal(signal.SIGALRM, handle_alarm)
    signal.setitimer(signal.ITIMER_REAL, 0.005, 0.005)
    try:
        call()
    except _DeadlineError:
        pass
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
    samples.append((time.perf_counter(), "return"))
    return max((after - before, location) for (before, _), (after, location) in pairwise(samples))


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.interrupts", description=__doc__)
    add = parser.add_argument
    add("jobs", nargs="*", default=LONG_CALLS.split(), metavar="JOB", help="as in the matrix")
    add("--shape", type=graphs.parse_shape, default="planted", help="default: %(default)s")
    add("--size", type=int, default=10**6, help="vertices (%(default)s)")
    add("--seconds", type=float, default=8, help="time limit per call (%(default)s)")
    options = parser.parse_args()
    preload_modules()
    rows = []
    for name in options.jobs:
        job, plus, kind = name.partition("+")
        try:
            call = JOBS[job].implementation.prepare(
                Workload(options.shape + plus + kind, options.size)
            )
            latency, location = measure_max_latency(call, options.seconds)
        except NotImplementedError, ValueError:  # The graph exceeds this call's size limit.
            continue
        rows.append([name, report.format_number(latency, " s"), location])
    print(report.format_table(["Job", "Maximum latency", "Ended in"], rows))
    return 0


if __name__ == "__main__":
    sys.exit(main())
