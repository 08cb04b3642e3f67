"""Time every function and command on adversarial shapes against the fastest peer, worst last."""

import argparse
import math
import sys
from collections.abc import Iterator
from fnmatch import fnmatch
from itertools import product
from typing import NamedTuple

from . import graphs, report
from .cases import ALL_SHAPES, JOBS, SIZES, Job
from .measure import MAX_TIME, Implementation, Measurement, measure
from .workload import FORMS, Workload

COLUMN_NAMES = ["Job", "Shape", "Size", "Input", "Clusters", "Time", "Peak", "Peer", "Peer time"]
COLUMN_NAMES += ["Ratio", "Quality", "Peer quality"]
PEER_TIMEOUT_FACTOR = 4
"""A peer's timeout as a multiple of nedgraph's time, so that a timeout implies that speedup."""


class CaseResult(NamedTuple):
    """The measurements of one case."""

    job: str
    workload: Workload
    measurement: Measurement
    peer: Measurement
    peer_name: str

    def get_sort_key(self) -> tuple[int, float]:
        """Sort cases without a peer by time, then the rest by falling speedup, then failures."""
        if self.measurement.failed or self.measurement.problem == "timeout":
            return 3, self.measurement.failed
        if self.measurement.problem:
            return 0, 0
        ratio = self.peer.seconds / self.measurement.seconds
        return (1, self.measurement.seconds) if math.isnan(ratio) else (2, -ratio)

    def format_cells(self) -> list[str]:
        name, size, form, clusters = self.workload
        case = [self.job, name, f"{size:,}", form, "" if clusters == "leiden" else clusters]
        costs = [
            report.format_duration(self.measurement),
            report.format_megabytes(self.measurement.peak),
        ]
        peer = [
            self.peer_name,
            report.format_duration(self.peer),
            report.format_speedup(self.measurement, self.peer),
        ]
        return (
            case
            + costs
            + peer
            + [report.format_quality(r.quality) for r in (self.measurement, self.peer)]
        )


def measure_fastest_peer(
    job: Job,
    workload: Workload,
    timeout: float,
    options: argparse.Namespace,
    cache: dict[Implementation, Measurement],
) -> tuple[Measurement, str]:
    """Return the fastest peer. Each one's timeout is twice the best time so far."""
    best = Measurement(), ""
    for peer in job.kind_peers if workload.forms.kind else job.peers:
        limit = min(timeout, max(0.5, 2 * best[0].rank))
        result = cache.get(peer) or measure(peer, workload, limit, options.runs, options.max_time)
        if result is None:
            continue
        if not result.problem:
            cache[peer] = result
        if result.rank < best[0].rank or not best[1]:
            best = result, peer.name
    return best


def run_cases(jobs: dict[str, Job], options: argparse.Namespace) -> Iterator[CaseResult]:
    """Measure the selected cases, graph by graph."""
    cache: dict[Workload, dict[Implementation, Measurement]] = {}
    for size, shape in product(options.sizes, options.shapes):
        for name, job in jobs.items():
            for workload in job.list_workloads(shape, size, options.inputs):
                measurement = measure(
                    job.implementation, workload, options.timeout, options.runs, options.max_time
                )
                if measurement is None:
                    continue
                peer = Measurement(), ""
                if not (options.no_peers or math.isnan(measurement.seconds)):
                    timeout = max(options.peer_timeout, PEER_TIMEOUT_FACTOR * measurement.seconds)
                    peer_cache = cache.setdefault(workload, {})
                    peer = measure_fastest_peer(job, workload, timeout, options, peer_cache)
                yield CaseResult(name, workload, measurement, *peer)


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.matrix", description=__doc__, epilog=f"jobs: {' '.join(JOBS)}"
    )
    add = parser.add_argument
    add("jobs", nargs="*", default=["*"], metavar="JOB", help="names or patterns such as 'sweep*'")
    add("--sizes", nargs="+", type=int, default=SIZES, metavar="N", help="default: %(default)s")
    add("--shapes", nargs="+", type=graphs.parse_shape, default=ALL_SHAPES, help="%(default)s")
    add("--inputs", nargs="+", choices=FORMS, help="try every job that takes a graph on these")
    add("--skip", nargs="+", default=[], metavar="JOB", help="names or patterns to leave out")
    add("--worst", type=int, default=0, metavar="N", help="print only the last N rows")
    add("--no-peers", action="store_true", help="run no peer")
    add("--runs", type=int, default=0, metavar="N", help="an exact number of runs of each")
    add("--max-time", type=float, default=MAX_TIME, help="seconds to repeat for (%(default)s)")
    add("--timeout", type=float, default=60, help="seconds per nedgraph run (%(default)s)")
    add(
        "--peer-timeout",
        type=float,
        default=2,
        help=f"or {PEER_TIMEOUT_FACTOR}× nedgraph's time (%(default)s)",
    )
    options = parser.parse_args()
    if unknown := [p for p in options.jobs if not any(fnmatch(name, p) for name in JOBS)]:
        parser.error(f"no such job: {', '.join(unknown)}")
    jobs = {name: job for name, job in JOBS.items() if any(fnmatch(name, p) for p in options.jobs)}
    jobs = {
        name: job for name, job in jobs.items() if not any(fnmatch(name, p) for p in options.skip)
    }
    results = []
    try:
        for result in run_cases(jobs, options):
            results.append(result)
            print(*result.format_cells(), sep=" | ", file=sys.stderr, flush=True)
    finally:
        rows = sorted(results, key=CaseResult.get_sort_key)[-options.worst :]
        print(report.format_table(COLUMN_NAMES, map(CaseResult.format_cells, rows)))
    return int(any(result.measurement.failed for result in results))


if __name__ == "__main__":
    sys.exit(main())
