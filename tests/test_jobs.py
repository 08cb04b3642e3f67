import multiprocessing
import signal
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest
from support import make_planted_graph

import nedgraph as ng
from nedgraph._utils.jobs import run_jobs

GRAPH = make_planted_graph(600, 3000, 6, mixing=0.5, weighted=True)


def run_selection_functions(**arguments):
    stability = ng.stability(GRAPH, n_runs=3, **arguments)
    return (
        ng.significance(GRAPH, n_rewirings=3, **arguments).null_scores.tolist(),
        ng.sweep(GRAPH, "leiden", [2, 5, 9], **arguments).to_dict(),
        stability.confidence.tolist(),
        stability.runs.to_dict(),
    )


@pytest.fixture(scope="module")
def expected():
    return run_selection_functions(workers=1)


@pytest.fixture(params=["threads", "processes", "dask"])
def executor(request):
    if request.param == "dask":
        distributed = pytest.importorskip("distributed")
        # The worker is in this process, but TCP makes Dask serialize the jobs.
        settings = {"n_workers": 1, "processes": False, "protocol": "tcp://"}
        settings |= {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
        with distributed.LocalCluster(**settings) as cluster, cluster.get_client() as client:
            yield client.get_executor()
    elif request.param == "processes":
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
            yield executor
    else:
        with ThreadPoolExecutor(3) as executor:
            yield executor


def test_results_do_not_depend_on_the_executor(executor, expected):
    assert run_selection_functions(executor=executor) == expected


def test_results_do_not_depend_on_the_worker_count(expected):
    assert run_selection_functions(workers=3) == expected


@pytest.mark.parametrize("call", [ng.linkage, ng.sweep, ng.significance, ng.stability])
def test_progress_increases_to_one(call):
    fractions = []
    call(make_planted_graph(40, 160, 4), progress=fractions.append)
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1


def test_custom_method_runs_on_the_calling_thread():
    threads = set()

    def method(graph, seed):
        threads.add(threading.current_thread())
        return [0] * graph.n_nodes

    ng.stability(GRAPH, method, n_runs=4, workers=2)
    assert threads == {threading.current_thread()}


def test_results_keep_their_order_beyond_the_in_flight_limit():
    with ThreadPoolExecutor(3) as executor:
        actual = run_jobs(lambda item, *_: -item, range(30), 10**9, executor, None, None, "")
    assert actual == [-item for item in range(30)]


@pytest.mark.parametrize("error_type", [KeyboardInterrupt, ZeroDivisionError])
def test_interrupt_or_failure_cancels_the_other_jobs(error_type):
    started, release = [], threading.Event()

    def job(item, workers, progress):
        started.append(item)
        if item == 1 and error_type is ZeroDivisionError:
            raise error_type
        while not release.wait(0.005):
            progress(0)

    def interrupt(fraction):
        if error_type is KeyboardInterrupt:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(error_type):
        run_jobs(job, range(50), 10**5, None, 2, interrupt, "")
    threads = [thread for thread in threading.enumerate() if thread.name.startswith("nedgraph_")]
    for thread in threads:
        thread.join(5)
    live_threads = [thread for thread in threads if thread.is_alive()]
    release.set()
    assert not live_threads
    assert len(started) <= 3
