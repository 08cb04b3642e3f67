"""Measure Leiden and scoring on Dask tables: time and memory by size, or quality by graph.

python -m benchmarks.out_of_core scale --edges 30e6 100e6 300e6 [--kill] [--peers] [--local]
python -m benchmarks.out_of_core scale --edges 200e6 --task score --worker-memory 600MB --kill
python -m benchmarks.out_of_core quality [GRAPH ...] [--objective cpm] [--seeds 3]
"""

import argparse
import logging
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
from distributed import Client, LocalCluster

import nedgraph as ng
from nedgraph.detect.distributed import levels, open_parquet_edges

from . import graphs

ROWS_PER_FILE = 1_000_000
GROUP_SIZE = 1000
MIXING = 0.2
# Dask's default buffers would exceed the memory limit of a small worker.
SHUFFLE_BUFFERS = {f"distributed.p2p.{kind}.buffer": "32 MiB" for kind in ("comm", "storage")}
SAMPLE_SECONDS = 0.05
KILL_FRACTION = 0.5
MIN_QUALITY_EDGES = 5000
INITIAL_LIMIT_PER_EDGE = 4  # bytes, with which 2% of the edges fit the in-memory search


def write_edges(directory: Path, edge_count: int, n: int) -> None:
    """Write Parquet files of a planted partition, with vertex v in group v % group count."""
    group_count = n // GROUP_SIZE
    for start in range(0, edge_count, ROWS_PER_FILE):
        rng, size = np.random.default_rng(start), min(ROWS_PER_FILE, edge_count - start)
        sources, targets = rng.integers(n, size=(2, size))
        inner_targets = targets - targets % group_count + sources % group_count
        targets = np.where(rng.random(size) < MIXING, targets, inner_targets)
        table = pd.DataFrame({"source": sources, "target": targets})
        table.to_parquet(directory / f"{start}.parquet", use_dictionary=False)


@contextmanager
def start_cluster(worker_memory: str) -> Iterator[LocalCluster]:
    """Yield a cluster of two single-threaded worker processes, as the default scheduler."""
    with (
        dask.config.set(SHUFFLE_BUFFERS),
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            memory_limit=worker_memory,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # the health check's port
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster) as client,
    ):
        client.run(exec, "import nedgraph.detect.distributed")
        yield cluster


def list_worker_pids(cluster: LocalCluster | None) -> list[int]:
    """Return the ids of the running worker processes."""
    return [] if cluster is None else [n.pid for n in cluster.workers.values() if n.pid]


def measure_call(
    description: str, function: Callable[[], Any], cluster: LocalCluster | None, directory: Path
) -> Any:
    """Call ``function``, and print its time and its sampled peaks of memory and disk space."""
    peaks, finished = np.zeros(3), threading.Event()

    def sample_usage() -> None:
        while not finished.wait(SAMPLE_SECONDS):
            with suppress(psutil.NoSuchProcess, FileNotFoundError):
                workers = [psutil.Process(p).memory_info().rss for p in list_worker_pids(cluster)]
                disk = sum(path.stat().st_size for path in directory.rglob("*"))
                usage = psutil.Process().memory_info().rss, max(workers, default=0), disk
                np.maximum(peaks, usage, out=peaks)

    sampler = threading.Thread(target=sample_usage, daemon=True)
    sampler.start()
    start = time.perf_counter()
    result = function()
    seconds = time.perf_counter() - start
    finished.set()
    sampler.join()
    print(
        f"  {description:20}{seconds:8.1f} s  modularity {result.modularity:.5f}  peak MB:"
        " this process {:.0f}, a worker {:.0f}, disk {:.0f}".format(*peaks / 1e6),
        flush=True,
    )
    return result


def build_igraph(graph: ng.Graph) -> Any:
    """Return an unweighted graph as an igraph graph."""
    import igraph

    result = igraph.Graph(graph.n_nodes)
    result.add_edges(np.column_stack(graphs.list_edges(graph).coords))
    return result


def measure_size(edge_count: int, arguments: argparse.Namespace) -> None:
    """Write a planted graph, measure the calls that ``arguments`` select, and remove it."""
    n = max(edge_count // arguments.edges_per_vertex // GROUP_SIZE, 1) * GROUP_SIZE
    print(f"{edge_count:,} rows, {n:,} vertices", flush=True)
    with ExitStack() as stack:
        edges, scratch = (Path(stack.enter_context(tempfile.TemporaryDirectory())) for _ in "es")
        write_edges(edges, edge_count, n)
        stack.enter_context(dask.config.set({"temporary-directory": str(scratch)}))
        cluster = None
        if not arguments.local:
            cluster = stack.enter_context(start_cluster(arguments.worker_memory))
        limit = arguments.memory_limit or arguments.worker_memory
        frame = stack.enter_context(open_parquet_edges(edges, limit))
        measure = partial(measure_call, cluster=cluster, directory=scratch)
        if arguments.task == "score":
            run = partial(ng.score, frame, np.arange(n) % (n // GROUP_SIZE))
        else:
            run = partial(ng.leiden, frame, memory_limit=limit)
        expected = measure(f"{arguments.task} on Dask", run)
        if arguments.kill:
            pids = list_worker_pids(cluster)[:1]

            def kill_worker(fraction: float) -> None:
                if pids and KILL_FRACTION < fraction < 1:
                    psutil.Process(pids.pop()).kill()

            actual = measure("a worker killed", partial(run, progress=kill_worker))
            if pids:
                raise SystemExit("the run ended before a worker was killed; use more --edges")
            if arguments.task == "score":
                is_identical = actual.clusters.equals(expected.clusters)
            else:
                is_identical = np.array_equal(actual.labels, expected.labels)
            if not is_identical:
                raise SystemExit("the results differ after the loss of a worker")
        if arguments.peers:
            graph = ng.Graph(pd.read_parquet(edges))
            measure("leiden in memory", partial(ng.leiden, graph))
            measure("igraph in memory", partial(build_igraph(graph).community_leiden, "modularity"))


def measure_quality(name: str, objective: str, seed_count: int) -> None:
    """Print the value with at least two distributed levels, relative to the in-memory mean."""
    matrix = graphs.list_edges(graphs.load(name))
    table = pd.DataFrame({"source": matrix.row, "target": matrix.col})
    graph, frame = ng.Graph(table), dd.from_pandas(table, npartitions=2)
    limit, actual, expected = INITIAL_LIMIT_PER_EDGE * graph.n_edges, [], []
    while len(actual) < seed_count:
        options = {"objective": objective, "seed": len(actual)}
        with patch.object(levels, "build_coarse_level", wraps=levels.build_coarse_level) as spy:
            result = ng.leiden(frame, memory_limit=limit, **options)
        if not spy.called and limit > 1:
            limit = max(limit // 4, 1)
            continue
        actual.append(getattr(ng.score(graph, result), objective))
        expected.append(getattr(ng.score(graph, ng.leiden(graph, **options)), objective))
    percentages = "".join(f"{100 * value / np.mean(expected):8.2f}%" for value in actual)
    print(f"{name:28}{np.mean(expected):12.4f} in memory{percentages}", flush=True)


def main() -> None:
    """Run the subcommand."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    commands = parser.add_subparsers(dest="command", required=True)
    scale = commands.add_parser("scale", help="time and memory on planted graphs")
    scale.add_argument("--edges", type=float, nargs="+", default=[30e6])
    scale.add_argument("--edges-per-vertex", type=int, default=20)
    scale.add_argument("--task", choices=["leiden", "score"], default="leiden")
    scale.add_argument("--worker-memory", default="2GB", help="the limit of each of two workers")
    scale.add_argument("--memory-limit", help="leiden's argument; by default --worker-memory")
    scale.add_argument("--peers", action="store_true", help="also run in memory, and igraph")
    mode = scale.add_mutually_exclusive_group()
    mode.add_argument("--kill", action="store_true", help="repeat the run and kill a worker")
    mode.add_argument("--local", action="store_true", help="use threads and no cluster")
    quality = commands.add_parser("quality", help="the objective, relative to in-memory leiden")
    quality.add_argument("graphs", nargs="*", help="by default all public and planted graphs")
    quality.add_argument("--objective", choices=["modularity", "cpm"], default="modularity")
    quality.add_argument("--seeds", type=int, default=1)
    arguments = parser.parse_args()
    if arguments.command == "scale":
        for edge_count in arguments.edges:
            measure_size(int(edge_count), arguments)
        return
    public = [
        name for name, size in graphs.read_public_sizes("m").items() if size >= MIN_QUALITY_EDGES
    ]
    with dask.config.set(scheduler="synchronous"):
        for name in arguments.graphs or [*public, *graphs.list_planted_graphs()]:
            measure_quality(name, arguments.objective, arguments.seeds)


if __name__ == "__main__":
    main()
