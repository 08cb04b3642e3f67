"""Leiden on Dask tables, on the local schedulers."""

import _thread
import errno
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from support import BRIDGE_EDGES

import nedgraph as ng

pytest.importorskip("dask.dataframe")

import dask
import dask.dataframe as dd
import partd
from dask_support import make_planted_table, make_table, partition_table, run_leiden

from nedgraph._utils import dask_tasks
from nedgraph.detect.distributed import clustering, levels, open_parquet_edges

EDGES = make_planted_table()
MIXED_EDGES = make_planted_table(mixing=0.8)  # Its labels are sensitive to any change.


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(clustering, "_MIN_CHUNK_SIZE", 1000)


def record_results(monkeypatch, name):
    """Return a list that collects the results of a function of ``levels``."""
    results, function = [], getattr(levels, name)

    def call_and_record(*arguments):
        results.append(function(*arguments))
        return results[-1]

    monkeypatch.setattr(levels, name, call_and_record)
    return results


def assert_connected(edges, result):
    sources, targets = (np.searchsorted(result.nodes, edges[key]) for key in ("source", "target"))
    is_inner = result.labels[sources] == result.labels[targets]
    entries = np.ones(is_inner.sum()), (sources[is_inner], targets[is_inner])
    matrix = coo_array(entries, (len(result.labels),) * 2)
    assert connected_components(matrix, directed=False)[0] == result.n_clusters


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize(
    ("objective", "resolution", "weight"),
    [("modularity", None, None), ("modularity", 3, "weight"), ("cpm", 0.05, "weight")],
)
def test_two_distributed_levels_match_memory(monkeypatch, objective, resolution, weight, directed):
    coarse_levels = record_results(monkeypatch, "build_coarse_level")
    options = {"resolution": resolution, "weight": weight, "directed": directed}
    result = run_leiden(partition_table(EDGES), objective=objective, **options)
    expected = ng.leiden(EDGES, objective=objective, **options)
    assert coarse_levels[0].n_edges > 300
    assert (result.objective, result.resolution) == (objective, expected.resolution)
    values = [getattr(ng.score(EDGES, c, **options), objective) for c in (result, expected)]
    assert values[0] > 0.99 * values[1]
    score = ng.score(EDGES, result, weight=weight, directed=directed)
    assert (result.modularity, result.nedindex) == pytest.approx((score.modularity, score.nedindex))
    assert_connected(EDGES, result)


def test_default_cpm_resolution_matches_memory():
    result = run_leiden(partition_table(EDGES), 2000, objective="cpm", n_iterations=0)
    assert result.resolution == pytest.approx(ng.leiden(EDGES, objective="cpm").resolution)


def test_table_options_match_memory():
    edges = EDGES.set_axis(["x", "y", "z"], axis=1)
    options = {"source": "y", "target": "x", "weight": None, "repeats": "count"}
    result = run_leiden(partition_table(edges), 2000, n_iterations=0, **options)
    assert result.modularity == pytest.approx(ng.modularity(ng.Graph(edges, **options), result))


def test_graph_within_limit_gets_in_memory_labels():
    edges = EDGES.astype({"source": str, "target": str})
    result = run_leiden(partition_table(edges), memory_limit="2 GB", seed=3)
    pd.testing.assert_series_equal(result.to_series(), ng.leiden(edges, seed=3).to_series())


def test_labels_depend_only_on_graph_and_seed(small_chunks):
    expected = run_leiden(partition_table(MIXED_EDGES, 1), 1500, n_iterations=1)
    shuffled = MIXED_EDGES.sample(frac=1, random_state=0, ignore_index=True)
    with dask.config.set(scheduler="threads"):
        actual = run_leiden(partition_table(shuffled, 7), 1500, n_iterations=1, workers=3)
    assert actual.labels.tolist() == expected.labels.tolist()
    assert actual.modularity == expected.modularity
    other = run_leiden(partition_table(MIXED_EDGES, 1), 1500, n_iterations=1, seed=1)
    assert other.labels.tolist() != expected.labels.tolist()


@pytest.mark.parametrize("unit", [2.0**-600, 2.0**600])
def test_labels_do_not_depend_on_weight_unit(unit):
    tables = MIXED_EDGES, MIXED_EDGES.assign(weight=MIXED_EDGES.weight * unit)
    expected, actual = (run_leiden(partition_table(t), 2000, n_iterations=0) for t in tables)
    assert actual.labels.tolist() == expected.labels.tolist()


def test_no_task_or_search_gets_all_edges(monkeypatch, small_chunks):
    ranges = record_results(monkeypatch, "_build_shards")
    gathered = record_results(monkeypatch, "gather_edges")
    run_leiden(partition_table(EDGES), n_iterations=0)
    assert max(entry_count for (entry_count, _), *_ in ranges) < 2 * 1200
    assert 0 < max(len(edges.sources) for edges in gathered) <= 300


@pytest.mark.parametrize(
    ("rows", "options", "expected"),
    [
        (BRIDGE_EDGES, {}, [0, 0, 0, 1, 1, 1]),
        (BRIDGE_EDGES, {"resolution": 0}, [0] * 6),
        (BRIDGE_EDGES, {"objective": "cpm", "resolution": 2, "n_iterations": 1}, [*range(6)]),
        (BRIDGE_EDGES, {"objective": "cpm", "resolution": 0.9}, [0, 0, 0, 1, 1, 1]),
        ([(0, 1), (2, 3)], {}, [0, 0, 1, 1]),
        ([(0, 0), (1, 1), (2, 2)], {}, [0, 1, 2]),
        ([(0, 1, 0.0), (1, 2, 0.0)], {}, [0, 1, 2]),
        ([(0, 1, 0.0), (1, 2, 1.0), (3, 4, 1.0)], {"directed": True}, [2, 0, 0, 1, 1]),
        ([(0, v) for v in range(1, 40)], {}, [0] * 40),
    ],
)
def test_degenerate_graphs_with_minimal_limit(rows, options, expected):
    result = run_leiden(partition_table(make_table(rows)), memory_limit=1, **options)
    assert result.labels.tolist() == expected


def test_empty_table_has_no_clusters():
    frame = partition_table(EDGES)
    assert run_leiden(frame[frame.source < 0]).n_clusters == 0


def test_disconnected_clusters_are_split(monkeypatch):
    monkeypatch.setattr(
        clustering.DistributedSearch,
        "run_v_cycle",
        lambda self, level, *_: np.arange(len(level.columns), dtype=np.int32) // 100,
    )
    result = run_leiden(partition_table(EDGES), n_iterations=0)
    assert_connected(EDGES, result)
    sources, targets = EDGES.source.to_numpy(), EDGES.target.to_numpy()
    is_inner = result.labels[sources] == result.labels[targets]
    assert is_inner.tolist() == (sources // 100 == targets // 100).tolist()


def test_result_survives_pickling():
    result = run_leiden(partition_table(EDGES), 2000, n_iterations=0)
    restored = pickle.loads(pickle.dumps(result))
    assert (repr(restored), restored.communities) == (repr(result), result.communities)


@pytest.mark.parametrize(
    "options",
    [
        {"n_clusters": 2},
        {"min_size": 2},
        {"max_size": 5},
        {"initial": np.zeros(6, int)},
        {"fixed": {0: 0}},
        {"time_limit": 1},
        {"objective": "codelength"},
        {"resolution": "auto"},
        {"resolution": -1},
        {"n_iterations": -1},
        {"seed": -1},
        {"workers": 0},
        {"memory_limit": "2 apples"},
        {"memory_limit": "GB"},
        {"memory_limit": 0},
    ],
    ids=str,
)
def test_unsupported_option_is_refused_before_any_read(options):
    frame = dd.from_map(lambda _: pytest.fail("the table was read"), [0], meta=EDGES[:0])
    with pytest.raises(ValueError, match=f"^{next(iter(options))}"):
        run_leiden(frame, **options)


def test_parquet_directory_is_read_in_partitions(tmp_path):
    (tmp_path / "edges").mkdir()
    EDGES.to_parquet(tmp_path / "edges" / "0.parquet", row_group_size=500)
    with open_parquet_edges(tmp_path / "edges", "1MB") as frame:
        assert frame.npartitions > 1
        assert run_leiden(frame, 3000).labels.tolist() == ng.leiden(EDGES).labels.tolist()


@pytest.mark.parametrize(("owner", "name"), [(dask_tasks, "_write_values"), (partd.File, "append")])
def test_full_disk_error_names_directory(monkeypatch, temporary_directory, owner, name):
    write = getattr(owner, name)

    def write_and_fail(*arguments):
        write(*arguments)
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(owner, name, write_and_fail)
    with pytest.raises(OSError, match="DASK_TEMPORARY_DIRECTORY") as caught:
        run_leiden(partition_table(EDGES))
    assert str(temporary_directory) in str(caught.value)
    assert not list(temporary_directory.iterdir())


def test_interrupt_removes_files_of_running_tasks(monkeypatch, temporary_directory):
    append = dask_tasks._append_messages

    def append_and_interrupt(store, sender, messages):
        append(store, sender, messages)
        if sender == 0:
            _thread.interrupt_main()

    monkeypatch.setattr(dask_tasks, "_append_messages", append_and_interrupt)
    with dask.config.set(scheduler="threads"), pytest.raises(KeyboardInterrupt):
        run_leiden(partition_table(EDGES, 12), workers=4)
    assert not list(temporary_directory.iterdir())
