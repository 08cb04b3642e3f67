"""Dask tables on a cluster of worker processes."""

import logging
import time

import numpy as np
import pandas as pd
import pytest
from support import BRIDGE_EDGES, make_karate_graph

import nedgraph as ng

pytest.importorskip("distributed")

import dask
import dask.dataframe as dd
import distributed
import psutil
from dask_support import (
    make_planted_table,
    make_random_table,
    make_table,
    partition_table,
    run_leiden,
)

from nedgraph.detect.distributed import clustering, open_parquet_edges

pytestmark = pytest.mark.slow

EDGES = make_planted_table(mixing=0.8)  # Weak structure makes the labels sensitive to any change.


@pytest.fixture(scope="module")
def shared_client():
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # the health check's port
            silence_logs=logging.CRITICAL,
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def client(shared_client, temporary_directory, monkeypatch):
    monkeypatch.setattr(clustering, "_MIN_CHUNK_SIZE", 1000)
    with dask.config.set(scheduler=shared_client):
        yield shared_client


def wait_until(condition, timeout=60):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_parquet_scores_equal_local_scores(client, tmp_path):
    edges = make_random_table().astype({"source": str, "target": str})
    partition = {str(v): v % 5 for v in range(60)}
    partition_table(edges, 7).to_parquet(tmp_path / "edges")
    frame = dd.read_parquet(tmp_path / "edges")
    actual = ng.score(frame, partition)
    assert actual.to_dict() == pytest.approx(ng.score(edges, partition).to_dict())
    with dask.config.set(scheduler="threads"):
        assert ng.modularity(frame, partition) == actual.modularity


def test_worker_error_reaches_caller(client):
    with pytest.raises(ValueError, match=r"from 4 to 1 has the weight -2\.0"):
        run_leiden(partition_table(make_table([(0, 1, 1.0), (4, 1, -2.0)]), 2))


def test_interrupt_frees_all_tasks(client):
    def interrupt(fraction):
        if fraction > 0.35:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as caught:
        run_leiden(partition_table(EDGES), progress=interrupt)
    wait_until(lambda: not client.cluster.scheduler.tasks)
    assert len(caught.traceback) > 3  # Its frames still refer to the futures.


def test_scheduler_address_selects_cluster(shared_client, tmp_path):
    make_table(BRIDGE_EDGES).to_parquet(tmp_path / "edges.parquet")
    scheduler = shared_client.cluster.scheduler
    task_count = scheduler.n_tasks
    with open_parquet_edges(tmp_path / "edges.parquet", scheduler=scheduler.address) as frame:
        assert run_leiden(frame).labels.tolist() == [0, 0, 0, 1, 1, 1]
    assert scheduler.n_tasks > task_count


def test_executor_gives_local_results(shared_client):
    graph, executors = ng.Graph(make_karate_graph()), (None, shared_client.get_executor())
    expected, actual = (ng.significance(graph, n_rewirings=6, executor=e) for e in executors)
    assert (actual.z_score, actual.p_value) == (expected.z_score, expected.p_value)
    expected, actual = (ng.stability(graph, n_runs=4, executor=e) for e in executors)
    assert actual.consensus.labels.tolist() == expected.consensus.labels.tolist()
    assert actual.confidence.equals(expected.confidence)
    expected, actual = (ng.sweep(graph, "leiden", [2, 3, 4], executor=e) for e in executors)
    pd.testing.assert_frame_equal(actual, expected)


def test_killed_worker_does_not_change_labels(client, monkeypatch):
    with dask.config.set(scheduler="synchronous"):
        expected = run_leiden(partition_table(EDGES, 2), 1500, n_iterations=0)
    run_round, killed_pids, fractions = clustering.DistributedSearch.run_round, [], []

    def kill_worker_on_second_level(search, level, *arguments):
        if not killed_pids and len(level.columns) < len(expected.labels):
            shard = level.shards[0][0]
            owner = client.who_has([shard])[shard.key][0]
            (pid,) = (n.pid for n in client.cluster.workers.values() if n.worker_address == owner)
            psutil.Process(pid).kill()
            killed_pids.append(pid)
        return run_round(search, level, *arguments)

    monkeypatch.setattr(clustering.DistributedSearch, "run_round", kill_worker_on_second_level)
    actual = run_leiden(partition_table(EDGES, 5), 1500, n_iterations=0, progress=fractions.append)
    assert killed_pids
    np.testing.assert_array_equal(actual.labels, expected.labels)
    assert actual.modularity == expected.modularity
    assert fractions == sorted(fractions)
    assert fractions[0] < fractions[-1] == 1
