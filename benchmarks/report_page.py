"""Measure the time of `nedgraph report` and `cluster`, and the page's size and load time."""

import argparse
import math
import shutil
import statistics
import sys
from pathlib import Path

from . import report
from .graphs import GENERATED
from .measure import run_python
from .workload import Workload, get_scratch_path

_COMMAND = "import sys; from nedgraph.cli import main; sys.exit(main())"
# The page renders before the load event; a task queued from the next frame runs after the paint.
_TIMER_SCRIPT = """window.opened = new Promise((done) => addEventListener("load", () =>
    requestAnimationFrame(() => setTimeout(() => done(performance.now())))))"""
_COLUMN_NAMES = [
    "Graph",
    "Edges",
    "cluster",
    "report",
    "Ratio (< 3)",
    "Size (< 15 MB)",
    "Load (< 2 s)",
]


def measure_load_time(page: Path) -> float:
    """Return the seconds until a new browser has painted the map and the first cluster."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        tab = browser.new_page(offline=True)
        tab.add_init_script(_TIMER_SCRIPT)
        tab.goto(page.resolve().as_uri())
        tab.wait_for_selector("body[data-ready]")
        return tab.evaluate("opened") / 1000


def measure_page(workload: Workload, named: bool, runs: int, browser: bool) -> list[str]:
    """Return a table row of median times. The two commands run alternately."""
    forms, page = workload.forms, get_scratch_path(".html")
    edges = forms.named_file if named else forms.integer_file
    times = [
        (
            run_python(_COMMAND, "cluster", edges, "-o", get_scratch_path(".csv")).seconds,
            run_python(_COMMAND, "report", edges, "-o", page).seconds,
            measure_load_time(page) if browser else math.nan,
        )
        for _ in range(runs)
    ]
    clustering, reporting, load_time = map(statistics.median, zip(*times, strict=True))
    return [
        workload.name + (", named and weighted" if named else ""),
        f"{forms.graph.n_edges:,}",
        report.format_number(clustering, " s"),
        report.format_number(reporting, " s"),
        report.format_number(reporting / clustering, "×"),
        report.format_megabytes(page.stat().st_size),
        report.format_number(load_time, " s"),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.report_page", description=__doc__)
    add = parser.add_argument
    add("--shapes", nargs="+", choices=GENERATED, default=["planted"], help="default: planted")
    add("--size", type=int, default=10**6, help="vertices (%(default)s)")
    add("--named", action="store_true", help="read a CSV file with text names and weights")
    add("--runs", type=int, default=3, help="default: %(default)s")
    add("--no-browser", action="store_true", help="do not open the page in Chromium")
    options = parser.parse_args()
    settings = options.named, options.runs, not options.no_browser
    rows = [measure_page(Workload(shape, options.size), *settings) for shape in options.shapes]
    print(report.format_table(_COLUMN_NAMES, rows))
    return 0


if __name__ == "__main__":
    sys.exit(main())
