"""Measure how time and memory per edge scale from 10 to 100 million edges."""

import argparse
import math
import sys
from functools import partial

import numpy as np
from scipy import sparse

import nedgraph as ng

from . import graphs, report
from .cases import JOBS
from .measure import Implementation, measure
from .workload import Workload

CALLS = ["score", "dfc", "leiden", "leiden_auto", "infomap", "hierarchy", "update", "overlap"]
CALLS += ["leiden+signed", "leiden+bipartite"]
TIMEOUT = 1800
CLIQUE_SIZE = 1024


def measure_growth(shape: str, sizes: list[int], names: list[str], runs: int) -> bool:
    """Print each call's costs per edge, and their ratio to the first size. Return success."""
    rows, baselines, succeeded = [], {}, True
    for size in sizes:
        for name in names:
            job, plus, kind = name.partition("+")
            workload = Workload(shape + plus + kind, size)
            edges = workload.forms.graph.n_edges
            result = measure(JOBS[job].implementation, workload, TIMEOUT, runs)
            if result is None:
                continue
            succeeded &= not result.problem
            costs = np.array([1e9 * result.seconds, max(result.peak, 1)]) / edges
            ratios = costs / baselines.setdefault(name, costs)
            rows.append(
                [
                    name,
                    f"{edges:,}",
                    report.format_duration(result),
                    report.format_megabytes(result.peak),
                ]
                + [report.format_number(cost) for cost in costs]
                + [report.format_number(ratio, "×") for ratio in ratios]
                + [report.format_quality(result.quality)]
            )
            print(*rows[-1][:4], file=sys.stderr)
    column_names = ["Call", "Edges", "Time", "Peak", "ns per edge", "Bytes per edge"]
    column_names += ["Time growth (≤ 2×)", "Memory growth (≤ 2×)", "Quality"]
    print(report.format_table(column_names, sorted(rows, key=lambda row: row[0])))
    return succeeded


def build_cliques(count: int) -> sparse.csr_array:
    """Return disjoint cliques at 5 bytes per entry. SciPy's constructor would widen the indices."""
    n = count * CLIQUE_SIZE
    clique_indices = np.nonzero(~np.eye(CLIQUE_SIZE, dtype=bool))[1].astype(np.int32)
    matrix = sparse.csr_array((n, n), dtype=np.int8)
    matrix.indices = np.add.outer(np.arange(0, n, CLIQUE_SIZE, np.int32), clique_indices).ravel()
    matrix.indptr = np.arange(n + 1, dtype=np.int64) * (CLIQUE_SIZE - 1)
    matrix.data = np.ones(len(matrix.indices), np.int8)
    return matrix


def check_int64_offsets(entries: int) -> bool:
    """Score bisected cliques with over ``entries`` entries; return whether the formula agrees."""
    count = entries // (CLIQUE_SIZE * (CLIQUE_SIZE - 1)) + 1
    matrix, labels = build_cliques(count), np.arange(count * CLIQUE_SIZE) // (CLIQUE_SIZE // 2)
    expected = (CLIQUE_SIZE / 2 - 1) / (CLIQUE_SIZE - 1) - 1 / (2 * count)
    implementation = Implementation(
        "score", lambda w: partial(ng.score, matrix, labels), lambda w, s: s.modularity
    )
    result = measure(implementation, Workload("cliques"), TIMEOUT, runs=1)
    row = [
        f"{len(matrix.data):,}",
        report.format_duration(result),
        report.format_megabytes(result.peak),
    ]
    row += [f"{result.quality:.12f}", f"{expected:.12f}"]
    print(report.format_table(["Entries", "Time", "Peak", "Modularity", "Expected"], [row]))
    return math.isclose(result.quality, expected, abs_tol=1e-12)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scale", description=__doc__)
    add = parser.add_argument
    add("--calls", nargs="+", default=CALLS, metavar="JOB", help="the matrix's jobs: %(default)s")
    add("--runs", type=int, default=0, metavar="N", help="an exact number of runs of each")
    add("--shape", type=graphs.parse_shape, default="planted", help="default: %(default)s")
    add("--sizes", nargs="+", type=int, default=[10**6, 10**7], metavar="N", help="in vertices")
    add(
        "--entries",
        nargs="?",
        type=int,
        const=2**31,
        metavar="ENTRIES",
        help="instead, score a matrix of over 2**31 entries, in about 11 GB",
    )
    options = parser.parse_args()
    if options.entries:
        return int(not check_int64_offsets(options.entries))
    return int(not measure_growth(options.shape, options.sizes, options.calls, options.runs))


if __name__ == "__main__":
    sys.exit(main())
