"""Threads, processes, interrupts, progress callbacks and memory use of the long-running calls."""

import _thread
import ctypes
import gc
import multiprocessing
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from support import make_karate_graph, make_planted_graph

import nedgraph as ng
from nedcore.runtime.pool import ThreadPool
from nedgraph._utils.thread_pool import count_workers, read_cpu_quota


def bind_partition(name, extract):
    """Wrap a function of a graph and a partition, passing it the planted partition."""
    return lambda g, **kw: extract(getattr(ng, name)(g, np.arange(g.n_nodes) % 8, **kw))


# For each call: a function that returns numbers, and a vertex count at which it uses threads.
CALLS = {
    "score": (bind_partition("score", lambda s: s.clusters), 40_000),
    "importance": (ng.importance, 2000),
    "dfc": (lambda graph, **options: ng.dfc(graph, **options).labels, 12_000),
    "leiden": (lambda graph, **options: ng.leiden(graph, **options).labels, 12_000),
    "infomap": (lambda graph, **options: ng.infomap(graph, **options).labels, 9000),
    "hierarchy": (lambda graph, **options: ng.hierarchy(graph, **options).leaves.labels, 3000),
    "update": (bind_partition("update", lambda u: u.labels), 9000),
    "overlap": (bind_partition("overlap", lambda c: list(map(len, c.communities))), 9000),
    "membership": (bind_partition("membership", lambda m: m.toarray()), 9000),
    "roles": (bind_partition("roles", lambda r: r[["within_z", "participation"]]), 20_000),
    "linkage": (ng.linkage, 2000),
    "sweep": (partial(ng.sweep, resolutions=[0.5, 1, 2]), 2000),
    "significance": (lambda g, **kw: ng.significance(g, n_rewirings=3, **kw).null_scores, 2000),
    "stability": (lambda g, **kw: ng.stability(g, n_runs=3, **kw).confidence, 2000),
}
for_each_call = pytest.mark.parametrize("name", CALLS)


def run_call(name, graph, **options):
    return np.asarray(CALLS[name][0](graph, **options), float)


def run_all(graphs):
    return {name: run_call(name, graph, workers=2) for name, graph in graphs.items()}


@pytest.fixture(scope="module")
def graphs():
    return {name: make_planted_graph(n, 8 * n, 8, weighted=True) for name, (_, n) in CALLS.items()}


@pytest.fixture(scope="module")
def expected(graphs):
    return {name: run_call(name, graph, workers=1) for name, graph in graphs.items()}


@pytest.fixture(autouse=True)
def check_thread_leaks(monkeypatch):
    pools = []

    def create_tracked_pool(*arguments):
        pool = ThreadPool(*arguments)
        if pool.size > 1:
            pools.append(pool)
        return pool

    monkeypatch.setattr("nedgraph._utils.thread_pool.ThreadPool", create_tracked_pool)
    yield
    assert not any(pool.live_thread_count for pool in pools)


@pytest.mark.threads
@for_each_call
def test_concurrent_calls_share_a_graph_at_any_worker_count(name, graphs, expected):
    with ThreadPoolExecutor(4) as executor:
        for result in executor.map(lambda w: run_call(name, graphs[name], workers=w), [2, 3, None]):
            np.testing.assert_array_equal(result, expected[name])


@pytest.mark.skipif(sys.platform != "linux", reason="fork is safe on Linux only")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_calls_work_in_a_child_forked_after_threaded_calls(graphs, expected):
    run_all(graphs)
    context = multiprocessing.get_context("fork")
    results = context.Queue()
    child = context.Process(target=lambda: results.put(run_all(graphs)), daemon=True)
    child.start()
    np.testing.assert_equal(results.get(timeout=120), expected)
    child.join()


def test_graphs_and_results_cross_a_spawned_process(graphs, expected):
    with multiprocessing.get_context("spawn").Pool(1) as executor:
        for name in ("dfc", "leiden"):
            result = executor.apply_async(getattr(ng, name), [graphs[name]]).get(120)
            np.testing.assert_array_equal(result.labels, expected[name])
            assert ng.modularity(graphs[name], result) == result.modularity


def test_graph_works_memory_mapped_in_joblib_workers(graphs, expected):
    joblib = pytest.importorskip("joblib")
    names = ["importance", "linkage", "sweep"]
    jobs = (joblib.delayed(CALLS[name][0])(graphs[name]) for name in names)
    try:
        results = joblib.Parallel(2, max_nbytes=1000, timeout=120)(jobs)
    finally:
        joblib.externals.loky.get_reusable_executor().shutdown()
    for name, result in zip(names, results, strict=True):
        np.testing.assert_array_equal(result, expected[name])


@for_each_call
def test_keyboard_interrupt_aborts_without_corrupting_the_graph(name, graphs, expected):
    timer = threading.Timer(0.01, _thread.interrupt_main)
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        for _ in range(1000):
            run_call(name, graphs[name], workers=2)
    timer.join()
    np.testing.assert_array_equal(run_call(name, graphs[name], workers=2), expected[name])


def test_keyboard_interrupt_stops_a_sweep_that_chooses_its_resolutions(graphs):
    with pytest.raises(KeyboardInterrupt):
        ng.sweep(graphs["sweep"], workers=2, progress=lambda fraction: _thread.interrupt_main())


@for_each_call
def test_callback_exception_propagates(name, graphs):
    calls = []

    def fail(fraction):
        calls.append(fraction)
        raise LookupError("abort")

    with pytest.raises(LookupError, match="abort"):
        run_call(name, graphs[name], workers=2, progress=fail)
    assert len(calls) == 1


@for_each_call
def test_progress_increases_to_one_on_the_calling_thread(name, graphs, expected):
    reports = []
    result = run_call(
        name, graphs[name], progress=lambda x: reports.append((x, threading.get_ident()))
    )
    fractions, threads = zip(*reports, strict=True)
    assert list(fractions) == sorted(fractions)
    assert fractions[0] >= 0 and fractions[-1] == 1
    assert set(threads) == {threading.get_ident()}
    np.testing.assert_array_equal(result, expected[name])


@for_each_call
def test_progress_bar_is_opt_in_and_writes_to_stderr(name, capfd):
    graph = ng.Graph(make_karate_graph())
    run_call(name, graph)
    assert capfd.readouterr() == ("", "")
    run_call(name, graph, progress=True)
    out, err = capfd.readouterr()
    assert out == "" and "%" in err


@for_each_call
@pytest.mark.parametrize(
    ("option", "value", "error"),
    [("workers", 0, ValueError), ("workers", 1.5, TypeError), ("progress", "yes", TypeError)],
)
def test_invalid_workers_or_progress_is_rejected(name, option, value, error):
    with pytest.raises(error, match=option):
        run_call(name, ng.Graph(make_karate_graph()), **{option: value})


def test_omp_num_threads_caps_the_default_only(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    cores = count_workers(None)
    for setting, count in {"1": 1, "1,4": 1, "9999": cores, "0": cores, "many": cores}.items():
        monkeypatch.setenv("OMP_NUM_THREADS", setting)
        assert (count_workers(None), count_workers(5)) == (count, 5)


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({}, None),
        ({"cpu.max": "max 100000"}, None),
        ({"cpu.max": "250000 100000"}, 3),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, None),
        ({"cpu/cpu.cfs_quota_us": "20000", "cpu/cpu.cfs_period_us": "100000"}, 1),
    ],
)
def test_cpu_quota_is_read_from_cgroup_files(files, cores, tmp_path):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text + "\n")
    assert read_cpu_quota(str(tmp_path)) == cores


def test_the_quota_caps_the_default_only(monkeypatch):
    monkeypatch.setattr("nedgraph._utils.thread_pool.read_cpu_quota", lambda: 1)
    assert (count_workers(None), count_workers(5)) == (1, 5)


@pytest.mark.parametrize("name", ["dfc", "leiden", "infomap", "importance", "hierarchy"])
def test_overwriting_the_input_during_a_call_does_not_affect_the_result(name, graphs, expected):
    matrix = graphs[name].to_scipy().copy()
    result = run_call(name, matrix, progress=lambda fraction: matrix.indices.fill(2**30))
    np.testing.assert_array_equal(result, expected[name])


class MallocInfo(ctypes.Structure):
    """glibc's struct mallinfo2. Unlike tracemalloc, it includes the kernels' allocations."""

    _fields_ = (("counts", ctypes.c_size_t * 10),)


def measure_memory():
    """Return the count of live Python blocks, and the bytes allocated or mapped by malloc."""
    mallinfo = getattr(ctypes.CDLL(None), "mallinfo2", None) if sys.platform == "linux" else None
    if mallinfo is None or os.environ.get("NEDGRAPH_CHECKED"):
        pytest.skip("needs glibc's allocator")
    mallinfo.restype = MallocInfo
    gc.collect()
    counts = mallinfo().counts
    return np.array([sys.getallocatedblocks(), counts[4] + counts[7]])


def assert_no_leak(call, call_count):
    """Fail if memory grows in each of three batches. A leak does so; a bounded cache does not."""
    growth = []
    for _ in range(3):
        before = measure_memory()
        for _ in range(call_count):
            call()
        growth.append(measure_memory() - before)
        if (np.min(growth, axis=0) < [call_count, 16 * call_count]).all():
            return
    pytest.fail(f"batches of {call_count} calls leaked these [blocks, bytes]: {growth}")


def test_repeated_scoring_does_not_leak():
    graph = ng.Graph(make_karate_graph())
    matrix, partition = graph.to_scipy(), [set(range(17)), set(range(17, 34))]
    assert_no_leak(lambda: ng.nedindex(graph, np.arange(34) % 3), 2000)
    assert_no_leak(lambda: ng.modularity(matrix, partition), 500)


@for_each_call
def test_repeated_calls_do_not_leak(name):
    graph = ng.Graph(make_karate_graph())
    run_call(name, graph)
    assert_no_leak(lambda: run_call(name, graph), 50)


OUT_OF_MEMORY_SCRIPT = """
import resource, numpy as np, nedgraph as ng
from nedgraph import dfc, hierarchy, importance, infomap, leiden, linkage
from nedgraph import membership, overlap, roles, score, update
n = 400_000
graph, labels = ng.Graph.from_edges(np.arange(n - 1), np.arange(1, n)), np.arange(n)
calls = [(call,) for call in (dfc, hierarchy, importance, infomap, leiden, linkage)]
calls += [(call, labels) for call in (membership, overlap, roles, score, update)]
for call, *arguments in calls:  # Trigger the lazy imports before the limit is set.
    call(np.ones((3, 3)), *[[0, 0, 1]] * len(arguments))
size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
before = resource.getrlimit(resource.RLIMIT_AS)
for headroom in (1, 3, 6, 10):
    resource.setrlimit(resource.RLIMIT_AS, (size + headroom * 2**20, before[1]))
    for call, *arguments in calls:
        try:
            call(graph, *arguments, workers=1)
        except MemoryError:
            print(call.__name__)
resource.setrlimit(resource.RLIMIT_AS, before)
assert leiden(graph).modularity > 0.99
"""


@pytest.mark.skipif(
    sys.platform != "linux" or "NEDGRAPH_CHECKED" in os.environ,
    reason="needs a limit on address space",
)
def test_allocation_failure_raises_memory_error_and_is_recoverable():
    process = subprocess.run(
        [sys.executable, "-c", OUT_OF_MEMORY_SCRIPT], capture_output=True, text=True
    )
    assert process.returncode == 0, process.stderr
    assert set(process.stdout.split()) == set(CALLS) - {"sweep", "significance", "stability"}


def list_imported_modules(code):
    script = f"import sys; {code}; print(*sys.modules)"
    process = subprocess.run(
        [sys.executable, "-W", "error", "-c", script], capture_output=True, text=True, check=True
    )
    assert process.stderr == "" and process.stdout.count("\n") == 1
    return {name.partition(".")[0] for name in process.stdout.split()}


def test_import_prints_nothing_and_loads_no_large_library():
    heavy = {"scipy", "pandas", "pyarrow", "networkx", "tqdm", "matplotlib", "sklearn", "dask"}
    assert not list_imported_modules("import nedgraph") & {"numpy", *heavy}
    code = "g = ng.Graph.from_edges([0, 1], [1, 2]); ng.score(g, ng.dfc(g)); ng.leiden(g)"
    assert not list_imported_modules(f"import nedgraph as ng; {code}") & heavy
