"""Smoke tests of the benchmark commands on tiny graphs. No assertion depends on timing."""

import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the benchmarks need Linux")

# Runs one command per input line, so that the libraries are imported once. It is a separate
# process because the benchmarks fork and install signal handlers.
RUNNER = """
import contextlib, importlib, io, json, sys
for line in sys.stdin:
    sys.argv = line.split()
    with contextlib.redirect_stdout(io.StringIO()) as output:
        status = importlib.import_module("benchmarks." + sys.argv[0]).main()
    print(json.dumps([status, output.getvalue()]), flush=True)
"""

# Calls every job of the matrix once, without the process per call that measuring needs.
ALL_JOBS = """
import contextlib, io, sys
from benchmarks import cases, measure, calls
from nedgraph.cli import main

def run_cli(code, *arguments):
    sys.argv = ["nedgraph", *map(str, arguments)]
    with contextlib.redirect_stdout(io.StringIO()) as output:
        assert not main(), sys.argv
    return measure.ProcessResult(0, 0, output.getvalue())

calls.run_python = run_cli
for name, job in cases.JOBS.items():
    for workload in job.list_workloads("grid", 30):
        try:
            call = job.implementation.prepare(workload)
        except NotImplementedError, ModuleNotFoundError:
            continue
        result = call()
        if job.implementation.quality:
            float(job.implementation.quality(workload, result))
        print(name)
"""
ROOT = Path(__file__).parents[1]


def parse_tables(markdown):
    rows = []
    for block in markdown.split("\n\n"):
        if block.startswith("|"):
            lines = [[cell.strip() for cell in line.split("|")] for line in block.splitlines()]
            rows += [dict(zip(lines[0], line, strict=True)) for line in lines[2:]]
    return rows


@pytest.fixture(scope="module")
def run_benchmark(tmp_path_factory):
    """A function that runs a benchmark command and returns its table rows as dicts."""
    with subprocess.Popen(
        [sys.executable, "-c", RUNNER],
        cwd=ROOT,
        env={**os.environ, "NEDGRAPH_CACHE": str(tmp_path_factory.mktemp("cache"))},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as runner:

        def run_command(command):
            print(command, file=runner.stdin, flush=True)
            status, output = json.loads(runner.stdout.readline())
            assert status == 0, output
            return parse_tables(output)

        yield run_command


def test_every_matrix_job_runs(tmp_path):
    environment = {**os.environ, "NEDGRAPH_CACHE": str(tmp_path)}
    process = subprocess.run(
        [sys.executable, "-c", ALL_JOBS], cwd=ROOT, env=environment, capture_output=True, text=True
    )
    assert process.returncode == 0, process.stderr
    assert {"graph", "leiden", "cli_info"} <= set(process.stdout.split())


def test_matrix_times_a_command_as_a_process(run_benchmark):
    (row,) = run_benchmark("matrix cli_info --sizes 30 --shapes grid --no-peers --runs 1")
    assert row["Time"][0].isdigit() and row["Peak"].endswith("MB")


def test_peer_modularity_matches_on_every_shape(run_benchmark):
    pytest.importorskip("igraph")
    rows = run_benchmark("matrix score --sizes 30 --runs 1")
    rows = [row for row in rows if "+" not in row["Shape"]]
    assert len({row["Shape"] for row in rows}) == 9
    for row in rows:
        assert float(row["Quality"]) == pytest.approx(float(row["Peer quality"]), abs=2e-6)


def test_no_peers_option_shows_stored_peer_results(run_benchmark):
    command = "compare --rows modularity-karate --override-graphs knn --size 40 --runs 2"
    assert run_benchmark(f"{command} --no-peers")[0]["Peer"] == ""
    row = run_benchmark(command)[0]
    assert (row["Target"], row["Quality"]) == ("≥ 5×", row["Peer quality"])
    assert run_benchmark(f"{command} --no-peers")[0]["Peer"] == row["Peer"] != ""


@pytest.mark.parametrize(
    ("module", "name", "graph", "tolerance"),
    [
        ("igraph", "modularity-signed", "knn+signed", 1e-5),
        ("igraph", "modularity-bipartite", "knn+bipartite", 1e-5),
        ("leidenalg", "signed", "planted+signed", 0.1),
        ("leidenalg", "bipartite", "planted+bipartite", 0.1),
        ("leidenalg", "max-10", "coauthors", 0.1),
        ("cluster_libreville", "libreville", "knn", 0.1),
        ("infomap", "infomap", "citations", 0.1),
        ("infomap", "infomap", "knn+directed", 0.1),
        ("graspologic_native", "hierarchy", "coauthors", 0.1),
    ],
)
def test_peer_quality_is_close_to_nedgraph_quality(run_benchmark, module, name, graph, tolerance):
    if find_spec(module) is None:
        pytest.skip(f"needs {module}")
    row = run_benchmark(f"compare --rows {name} --override-graphs {graph} --size 300 --runs 1")[0]
    assert float(row["Quality"]) == pytest.approx(float(row["Peer quality"]), rel=tolerance)


def test_summary_separates_held_out_graphs(run_benchmark):
    command = "compare --rows update-ids --override-graphs knn coauthors --size 300 --runs 1"
    *trials, summary = run_benchmark(command)
    assert [summary["Tuning"], summary["Held out"]] == [trial["Value"] for trial in trials]


def test_methods_table_reports_accuracy_or_rejection(run_benchmark):
    rows = {row["Call"]: row for row in run_benchmark("methods --size 300 --no-times")}
    assert float(rows["`infomap(g)`"]["Small groups"]) > 0.9
    assert rows["`infomap(g)`"]["Correlations"] == "n/a"


def test_interrupt_benchmark_reports_each_job(run_benchmark):
    rows = run_benchmark("interrupts dfc leiden+signed --size 100")
    assert [row["Job"] for row in rows] == ["dfc", "leiden+signed"]


def test_scale_benchmark_reports_each_size_and_matches_the_formula(run_benchmark):
    assert len(run_benchmark("scale --calls score --sizes 100 200 --runs 1")) == 2
    (row,) = run_benchmark("scale --entries 1500000")
    assert row["Modularity"] == row["Expected"]
