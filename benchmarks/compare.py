"""Benchmark nedgraph against peer libraries, and print the results and targets as Markdown."""

import argparse
import json
import math
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from . import calls, graphs, report, updates
from .measure import MAX_TIME, Implementation, Measurement, measure
from .targets import Row, list_groups
from .workload import Workload

COLUMN_NAMES = ["Graph", "nedgraph", "Peer", "Value", "Target", "Met", "Quality", "Peer quality"]
METRICS = {
    "speed": "peer time / nedgraph time",
    "cost": "nedgraph time / peer time",
    "quality": "nedgraph quality, minus the peer's if there is one",
    "excess": "nedgraph quality, or its relative excess over the peer's",
    "memory": "nedgraph peak memory / peer peak memory",
}
DIFFERENCES = ("quality", "excess")
LOWER_IS_BETTER = ("cost", "excess", "memory")
NEDGRAPH_CALLS = [value for module in (calls, updates) for value in vars(module).values()]


class Trial(NamedTuple):
    """The result of one row on one graph."""

    graph: str
    value: float
    cells: list[str]


class MeasurementCache:
    """Measures each implementation once per workload, and stores the peers' results on disk."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.path = graphs.get_cache_directory() / "peers.json"
        self.stored = json.loads(self.path.read_text("utf-8")) if self.path.exists() else {}
        self.current: dict[str, Measurement | None] = {}
        self.failed = False

    def get_measurement(
        self, implementation: Implementation, workload: Workload
    ) -> Measurement | None:
        key = f"{implementation.name} on {', '.join(map(str, filter(None, workload)))}"
        if key in self.current:
            return self.current[key]
        is_nedgraph, options = implementation in NEDGRAPH_CALLS, self.options
        if not is_nedgraph and key in self.stored and (options.no_peers or options.reuse_peers):
            return Measurement(*self.stored[key])
        if not is_nedgraph and options.no_peers:
            return None
        timeout = options.timeout if is_nedgraph else options.peer_timeout
        result = measure(implementation, workload, timeout, options.runs, options.max_time)
        self.current[key] = result
        if result is not None:
            print(f"{key}: {result.problem or report.format_duration(result)}", file=sys.stderr)
            self.failed |= is_nedgraph and result.failed
            if not (is_nedgraph or options.runs == 1 or math.isnan(result.seconds)):
                self.stored[key] = result
                self.path.write_text(json.dumps(self.stored, indent=1), "utf-8")
        return result


def run_trial(row: Row, workload: Workload, cache: MeasurementCache) -> Trial:
    """Compare the row's implementation with its fastest baseline on ``workload``."""
    measurement = cache.get_measurement(row.implementation, workload) or Measurement()
    baselines = [
        (cache.get_measurement(baseline, workload) or Measurement(), baseline.name)
        for baseline in row.baselines
    ]
    peer, name = min(baselines, key=lambda r: r[0].rank, default=(Measurement(), ""))
    cells = [report.format_duration(measurement), report.format_duration(peer)]
    if row.metric == "speed":
        value, text = peer.seconds / measurement.seconds, report.format_speedup(measurement, peer)
    elif row.metric == "cost":
        value = measurement.seconds / peer.seconds
        text = format_value(row, value)
    elif row.metric in DIFFERENCES:
        value = measurement.quality
        if row.baselines:
            value = (value - peer.quality) / (peer.quality if row.metric == "excess" else 1)
        value = round(value, 9)
        text = format_value(row, value)
    else:
        base = peer.peak if row.baselines or measurement.problem else workload.forms.csr_bytes
        value = max(measurement.peak, 1) / base
        text = format_value(row, value)
        cells = [
            report.format_megabytes(measurement.peak) or cells[0],
            report.format_megabytes(base),
        ]
    if len(baselines) > 1 and cells[1]:
        cells[1] += f" ({name})"
    target = row.mean_target if len(row.graphs) == 1 and row.target is None else row.target
    qualities = [report.format_quality(measurement.quality), report.format_quality(peer.quality)]
    cells = [workload.name, *cells, text, *check_target(row, value, target), *qualities]
    return Trial(workload.name, value, cells)


def format_value(row: Row, value: float) -> str:
    """Format ``value`` as a difference or a ratio, according to the row's metric."""
    if row.metric in DIFFERENCES and not math.isnan(value):
        return f"{value:+.5f}"
    return report.format_number(value, "×")


def check_target(row: Row, value: float, target: float | None) -> tuple[str, str]:
    """Return the formatted target, and whether ``value`` meets it."""
    if target is None:
        return "", ""
    sign, met = ("≤", value <= target) if row.metric in LOWER_IS_BETTER else ("≥", value >= target)
    return f"{sign} {format_value(row, target)}", "" if math.isnan(
        value
    ) else "yes" if met else "NO"


def compute_mean(row: Row, trials: list[Trial]) -> float:
    """Return the arithmetic mean of differences, or the geometric mean of ratios."""
    average = statistics.fmean if row.metric in DIFFERENCES else statistics.geometric_mean
    return average([trial.value for trial in trials] or [math.nan])


def format_details(rows: list[Row], trials: dict[str, list[Trial]]) -> Iterator[str]:
    """Yield a table for each row, with one line per graph."""
    for row in rows:
        peer_names = " or ".join(baseline.name for baseline in row.baselines)
        peer_names = peer_names or (
            "the graph's CSR arrays" if row.metric == "memory" else "no peer"
        )
        yield f"### {row.name}\n"
        yield f"`{row.implementation.name}` against {peer_names}: {METRICS[row.metric]}.\n"
        yield report.format_table(COLUMN_NAMES, [trial.cells for trial in trials[row.name]])


def format_summary(rows: list[Row], trials: dict[str, list[Trial]]) -> str:
    """Return a table of each row's mean (overall, tuning, held out) and its worst graph."""
    lines = []
    for row in rows:
        measured = [trial for trial in trials[row.name] if not math.isnan(trial.value)]
        held_out = [
            trial for trial in measured if graphs.get_base_name(trial.graph) in graphs.HELD_OUT
        ]
        tuning = [trial for trial in measured if trial not in held_out]
        find_worst = max if row.metric in LOWER_IS_BETTER else min
        worst = find_worst(measured, key=lambda trial: trial.value, default=Trial("", math.nan, []))
        mean = compute_mean(row, measured)
        # After a peer timeout, the mean is a lower bound.
        bound = "> " * any(trial.cells[3].startswith(">") for trial in measured)
        lines.append(
            [row.name, f"{len(measured)} of {len(row.graphs)}", bound + format_value(row, mean)]
            + [" ".join(check_target(row, mean, row.mean_target))]
            + [format_value(row, compute_mean(row, subset)) for subset in (tuning, held_out)]
            + [
                format_value(row, worst.value),
                " ".join(check_target(row, worst.value, row.target)),
                worst.graph,
            ]
        )
    column_names = [
        "Row",
        "Graphs",
        "Mean",
        "Target",
        "Tuning",
        "Held out",
        "Worst",
        "Graph target",
        "Graph",
    ]
    return report.format_table(column_names, lines)


def parse_arguments(groups: dict[str, list[Row]]) -> tuple[argparse.Namespace, list[Row]]:
    """Return the command-line options and the rows that they select."""
    listing = [f"{group}: {' '.join(row.name for row in rows)}" for group, rows in groups.items()]
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.compare",
        description=__doc__,
        epilog="groups and their rows:\n  " + "\n  ".join(listing),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("groups", nargs="*", metavar="GROUP", help="default: all")
    add(
        "--rows", nargs="+", default=[], metavar="ROW", help="rows to run in addition to the groups"
    )
    add("--skip", nargs="+", default=[], metavar="ROW", help="all but these rows")
    add("--graphs", nargs="+", metavar="GRAPH", help="run only these of each row's graphs")
    add("--scale", choices=["large", "smaller"], help="only the large graphs, or only the others")
    add("--details", type=Path, metavar="FILE", help="put all but the summary in this file")
    add("--override-graphs", nargs="+", metavar="GRAPH", help="replace each row's graphs")
    add("--size", type=int, help="the number of vertices of generated graphs")
    add("--no-peers", action="store_true", help="run no peer; show its stored results, if any")
    add("--reuse-peers", action="store_true", help="run only the peers with no stored results")
    add("--runs", type=int, default=0, metavar="N", help="an exact number of runs of each")
    add("--timeout", type=float, default=200, help="seconds per nedgraph run (%(default)s)")
    add("--peer-timeout", type=float, default=200, help="seconds per peer run (%(default)s)")
    add("--max-time", type=float, default=MAX_TIME, help="seconds to repeat for (%(default)s)")
    options = parser.parse_args()
    rows = {row.name: group for group, members in groups.items() for row in members}
    if unknown := {*options.groups} - {*groups} | {*options.rows, *options.skip} - {*rows}:
        parser.error(f"no such group or row: {', '.join(sorted(unknown))}")
    selected = options.groups or ([] if options.rows else list(groups))
    return options, [
        row._replace(graphs=options.override_graphs or row.graphs)
        for group, members in groups.items()
        for row in members
        if (group in selected or row.name in options.rows) and row.name not in options.skip
    ]


def main() -> int:
    options, rows = parse_arguments(list_groups())
    cache = MeasurementCache(options)
    trials: dict[str, list[Trial]] = {row.name: [] for row in rows}
    names = list(dict.fromkeys(name for row in rows for name in row.graphs))
    if options.graphs:
        names = [name for name in names if {name, graphs.get_base_name(name)} & {*options.graphs}]
    if options.scale:
        large = options.scale == "large"
        names = [name for name in names if (graphs.get_base_name(name) in graphs.LARGE) == large]
    if missing := [name for name in names if not (graphs.exists(name) or name == "no graph")]:
        print(f"not in NEDGRAPH_DATA, skipped: {', '.join(missing)}", file=sys.stderr)
    try:
        for name in names:  # Iterate by graph, so that each is loaded once and then freed.
            for row in rows:
                if name in row.graphs and name not in missing:
                    size = options.size if graphs.is_generated(name) else None
                    workload = Workload(name, size, row.form, row.clusters)
                    trials[row.name].append(run_trial(row, workload, cache))
    finally:
        rows = [row for row in rows if trials[row.name]]
        tables = "\n".join(format_details(rows, trials))
        if options.details:
            options.details.write_text(tables, "utf-8")
        else:
            print(tables)
        print("### Summary\n", format_summary(rows, trials), sep="\n")
    return int(cache.failed)


if __name__ == "__main__":
    sys.exit(main())
