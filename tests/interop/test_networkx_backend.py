"""The backend returns the same results as networkx, or declines the call."""

import ast
import json
import os
import shutil
import subprocess
import sys
import warnings
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from networkx.algorithms.community import modularity, partition_quality
from support import HALVES, make_bridge_graph, make_karate_graph

from nedgraph.interop.networkx_backend import Backend

pytestmark = pytest.mark.skipif(
    "nedgraph" not in modularity.backends, reason="networkx sees only an installed nedgraph"
)
# Three tests of networkx 3.7 expect the local optimum that its own random choices happen to reach.
TEST_FILTER = "not (cpm and (stable_across_code or undirected_selfloops or resolution_kwarg))"
NODES = [0, "0", (1, 2), frozenset([3]), -1, 2.5, "x"]


def run_leiden(graph, metric="modularity", **options):
    return nx.community.leiden_communities(graph, backend="nedgraph", metric=metric, **options)


def call_or_get_error(function, *args, **kwargs):
    try:
        return function(*args, **kwargs)
    except (ZeroDivisionError, nx.NetworkXError) as error:
        return type(error)


def assert_agrees(function, *args, **kwargs):
    expected = call_or_get_error(function, *args, backend="networkx", **kwargs)
    actual = call_or_get_error(function, *args, backend="nedgraph", **kwargs)
    assert actual == (
        expected if isinstance(expected, type) else pytest.approx(expected, abs=1e-12)
    )


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    st.sampled_from([nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph]),
    st.lists(
        st.tuples(
            st.sampled_from(NODES), st.sampled_from(NODES), st.sampled_from([None, 0, 0.25, 7, -1])
        ),
        max_size=20,
    ),
    st.lists(st.integers(0, 3), min_size=len(NODES), max_size=len(NODES)),
    st.sampled_from([None, "weight", "absent"]),
    st.sampled_from([1, 0, 2.5, -1]),
)
def test_scores_match_networkx(kind, edges, labels, weight, resolution):
    graph = nx.empty_graph(NODES, kind)
    graph.add_edges_from((u, v, {} if w is None else {"weight": w}) for u, v, w in edges)
    graph.add_edge(0, "x", weight=2)
    groups = [[v for v, label in zip(NODES, labels, strict=True) if label == c] for c in range(4)]
    assert_agrees(modularity, graph, groups, weight, resolution)
    assert_agrees(partition_quality, graph, groups)
    assert_agrees(nx.conductance, graph, [*groups[0], "unknown"], weight=weight)
    assert_agrees(nx.conductance, graph, groups[0], set(groups[1]), weight)


@pytest.mark.parametrize("function", [modularity, partition_quality])
@pytest.mark.parametrize(
    "groups", [[{0, 1, 2}], [{0, 1, 2, 3}, {3, 4, 5}], [*HALVES, {9}], [[0, 0, 1, 2], [3, 4, 5]]]
)
def test_invalid_partition_raises_networkx_error(function, groups):
    assert issubclass(
        call_or_get_error(function, make_bridge_graph(), groups, backend="nedgraph"),
        nx.NetworkXError,
    )
    assert_agrees(function, make_bridge_graph(), groups)


def test_graph_views_and_iterators_are_supported():
    assert modularity(make_bridge_graph(), iter(HALVES), backend="nedgraph") == pytest.approx(
        5 / 14
    )
    assert_agrees(modularity, make_bridge_graph().subgraph(range(5)), [{0, 1, 2}, {3, 4}])
    assert_agrees(nx.conductance, make_bridge_graph(nx.DiGraph).reverse(copy=False), {0, 1, 2})


def make_weighted_bridge(weight):
    graph = make_bridge_graph()
    graph[2][3]["weight"] = weight
    return graph


@pytest.mark.parametrize(
    ("function", "args"),
    [
        (modularity, (make_weighted_bridge(1j), HALVES)),
        (modularity, (make_weighted_bridge("heavy"), HALVES)),
        (modularity, (make_bridge_graph(), HALVES, len)),
        (modularity, (make_bridge_graph(), HALVES, None, np.ones(2))),
        (nx.conductance, (make_bridge_graph(), {0, 1, 2}, {2, 3})),
        (nx.conductance, (make_bridge_graph(), [0, 0, 1])),
        (nx.conductance, (make_bridge_graph(), iter([0, 1]))),
        (nx.conductance, (nx.grid_2d_graph(2, 2), (0, 1))),
    ],
)
def test_unsupported_arguments_are_declined(function, args):
    with pytest.raises(NotImplementedError):
        function(*args, backend="nedgraph")


def test_declined_calls_fall_back_to_networkx(monkeypatch):
    expected = modularity(make_weighted_bridge(1j), HALVES)
    monkeypatch.setattr(nx.config.backend_priority, "algos", ["nedgraph"])
    assert modularity(make_weighted_bridge(1j), HALVES) == expected


@pytest.mark.parametrize("n", [0, 3])
def test_graph_without_edges_matches_networkx(n):
    assert_agrees(modularity, nx.empty_graph(n), [range(n)])
    assert_agrees(partition_quality, nx.empty_graph(n), [range(n)])
    assert_agrees(nx.conductance, nx.empty_graph(n), {0})


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiGraph])
def test_conductance_reads_only_the_required_rows(kind):
    graph = nx.cycle_graph(400, kind)
    expected = nx.conductance(graph, range(5))
    graph._adj.update(dict.fromkeys(range(20, 400)))  # Reading these rows would fail.
    assert nx.conductance(graph, range(5), backend="nedgraph") == expected


def test_cpm_accepts_negative_weights():
    graph = make_weighted_bridge(-5)
    assert Backend.leiden_communities(graph, resolution=0.01, metric="cpm") == list(
        map(set, HALVES)
    )
    with pytest.raises(NotImplementedError):
        Backend.leiden_communities(graph, metric="modularity")


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiGraph])
@pytest.mark.parametrize("weight", [None, "absent", "weight"])
def test_default_cpm_matches_networkx(kind, weight):
    graph = kind(make_weighted_bridge(50))
    options = {"weight": weight, "resolution": 0.3, "seed": 0}
    actual, expected = (
        nx.community.leiden_communities(graph, backend=backend, **options)
        for backend in ("nedgraph", "networkx")
    )
    quality = partial(nx.community.constant_potts_model, graph, weight=weight, resolution=0.3)
    assert quality(actual) >= quality(expected) - 1e-9
    assert (actual == list(map(set, HALVES))) == (weight != "weight")


@pytest.mark.parametrize("weights", [(0, 0), (1, -1)])
def test_modularity_is_zero_for_zero_total_weight(weights):
    graph = nx.Graph([(0, 1, {"weight": weights[0]}), (1, 2, {"weight": weights[1]})])
    assert modularity(graph, [{0, 1}, {2}], backend="nedgraph") == 0
    assert_agrees(modularity, graph, [{0, 1}, {2}])


def test_in_place_changes_are_not_cached():
    graph = make_bridge_graph()
    with warnings.catch_warnings(action="error"):
        assert modularity(graph, HALVES, backend="nedgraph") == pytest.approx(5 / 14)
        assert Backend.can_run("modularity", (graph, HALVES), {}) is True
        graph[2][3]["weight"] = 5
        assert modularity(graph, HALVES, backend="nedgraph") == pytest.approx(1 / 22)


def test_leiden_returns_the_original_nodes():
    graph = nx.relabel_nodes(make_bridge_graph(), dict(enumerate(NODES)))
    graph.add_node("isolated")
    assert run_leiden(graph, seed=1) == [set(NODES[:3]), set(NODES[3:6]), {"isolated"}]
    assert run_leiden(nx.Graph()) == []


@pytest.mark.parametrize("make_seed", [int, np.random.RandomState, np.random.default_rng])
def test_leiden_is_determined_by_the_seed(make_seed):
    graph = nx.cycle_graph(200)
    assert run_leiden(graph, seed=make_seed(1)) == run_leiden(graph, seed=make_seed(1))
    assert run_leiden(graph, seed=make_seed(1)) != run_leiden(graph, seed=make_seed(2))


def test_leiden_applies_resolution_and_declines_max_level():
    assert modularity(make_karate_graph(), run_leiden(make_karate_graph(), seed=0)) > 0.41
    assert len(run_leiden(make_karate_graph(), resolution=0.01, seed=0)) == 1
    with pytest.raises(ValueError, match="max_level argument must be a positive integer"):
        run_leiden(make_karate_graph(), max_level=0)
    with pytest.raises(NotImplementedError):
        run_leiden(make_karate_graph(), max_level=1)


def test_importing_networkx_loads_only_backend_metadata():
    # The aliases of removed modules, which old pickles need, have no spec and load no code.
    code = (
        "import sys, networkx; print([name for name, module in sys.modules.items() "
        "if name.startswith(('ned', 'numpy')) and module.__spec__])"
    )
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    storage, interop = "nedgraph._storage", "nedgraph.interop"
    expected = {"nedgraph", storage, f"{storage}.legacy", interop, f"{interop}.networkx_info"}
    assert set(ast.literal_eval(loaded)) == expected


def test_networkx_test_suite_passes_on_the_backend(tmp_path):
    shutil.copy(Path(__file__).with_name("record_calls.py"), tmp_path)
    modules = ["community.tests.test_quality", "community.tests.test_leiden", "tests.test_cuts"]
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "record_calls", "-k", TEST_FILTER, "--pyargs"]
        + [f"networkx.algorithms.{module}" for module in modules],
        cwd=tmp_path,
        env=os.environ | {"NETWORKX_TEST_BACKEND": "nedgraph", "NETWORKX_FALLBACK_TO_NX": "True"},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout + run.stderr
    calls = json.loads((tmp_path / "calls.json").read_text())
    for function, tests in {
        "modularity": ["test_modularity ", "test_modularity_resolution"],
        "partition_quality": ["TestPerformance", "TestCoverage"],
        "conductance": ["TestConductance"],
        "leiden_communities": ["test_valid_partition", "test_resolution", "test_empty_graph"],
    }.items():
        for test in tests:
            assert any(test in caller for caller in calls[function]), (function, test)
