"""``cluster`` through Dask: ``--memory-limit`` and ``--scheduler``."""

import sys
from pathlib import Path

import networkx as nx
import pytest

distributed = pytest.importorskip("distributed")


@pytest.fixture(autouse=True)
def write_edges(copy_karate_files):
    edges = nx.to_pandas_edgelist(nx.ring_of_cliques(6, 8)).set_axis(["u", "v"], axis=1)
    Path("edges").mkdir()
    edges.iloc[:80].assign(strength=2).to_parquet("edges/0.parquet", index=False)
    edges.iloc[80:].assign(strength=2).to_parquet("edges/1.parquet", index=False)


def test_memory_limit_matches_the_search_in_memory(run):
    line = "cluster edges/ --source u --target v --weight strength --resolution 1.5 --json"
    actual, expected = run(f"{line} --memory-limit 2GB"), run(line).json
    assert actual.json.items() <= expected.items()
    assert actual.json["sizes"] == [8] * 6
    assert "48 vertices, 174 edges, undirected, total weight 348" in actual.err


def test_graph_above_the_memory_limit_is_clustered_with_progress(run, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    outcome = run("cluster edges --memory-limit 20kB --unweighted --n-iterations 1")
    assert [int(row["cluster"]) for row in outcome.rows] == [v // 8 for v in range(48)]
    assert "%|" in outcome.err


def test_scheduler_runs_the_tasks(run):
    options = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": None}
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, processes=False, **options) as cluster:
        outcome = run(f"cluster edges --scheduler {cluster.scheduler_address} --json")
        assert cluster.workers[0].state.executed_count > 0
    assert outcome.json["sizes"] == [8] * 6


@pytest.mark.parametrize(
    "flags",
    [
        "-k 2",
        "--max-size 5",
        "--method auto",
        "--hierarchy",
        "--overlapping",
        "--confidence",
        "--previous factions.csv",
        "--nodes factions.csv",
        "--signed",
        "--header",
        "--plot a.png",
        "--objective nedindex",
        "--resolution auto",
        "--n-iterations -1",
    ],
)
def test_unsupported_option_is_refused_before_any_work(run, monkeypatch, flags):
    monkeypatch.setattr("nedgraph.detect.distributed.clustering.open_session", pytest.fail)
    error = run(f"cluster edges --memory-limit 1GB {flags}").error
    assert error.startswith(f"nedgraph: error: {flags.split()[0]} ")
    assert "with --memory-limit" in error


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("karate.csv --memory-limit 1GB", "need a Parquet file or directory"),
        ("edges --memory-limit much", "--memory-limit must be a size"),
        ("edges --memory-limit 1GB -o a.gexf", "gexf output cannot be combined"),
        ("edges --memory-limit 1GB --weight weight", "no column 'weight'"),
        ("edges --memory-limit 1GB --source x --target v", "--source x is none of the columns"),
    ],
)
def test_invalid_input_prints_one_line(run, line, message):
    assert message in run(f"cluster {line}").error


def test_missing_dask_names_the_extra(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "dask", None)
    assert "nedgraph[dask]" in run("cluster edges --memory-limit 1GB").error
