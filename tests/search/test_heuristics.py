"""Each tuning parameter and heuristic improves quality or reduces work on some graph."""

import itertools
from functools import cache
from unittest.mock import patch

import networkx as nx
import numpy as np
import pytest
from objectives import Case
from support import make_planted_graph

import nedgraph as ng
from nedcore.runtime.pool import ThreadPool
from nedgraph.detect.engine import memetic, optimize, problem, runs
from nedgraph.detect.engine.objectives import make_problem
from nedgraph.detect.engine.parameters import PRESETS, SearchParameters

GENERATORS = {
    "small": lambda: nx.gnm_random_graph(100, 300, seed=0),
    "random": lambda: nx.gnm_random_graph(2200, 8800, seed=0),
    "clustered": lambda: nx.powerlaw_cluster_graph(600, 3, 0.5, seed=0),
    "hubs": lambda: nx.barabasi_albert_graph(5000, 8, seed=0),
    "grid": lambda: nx.grid_2d_graph(30, 30),
    "planted": lambda: make_planted_graph(3000, 30_000, 100),
    "fine": lambda: make_planted_graph(3000, 30_000, 100, mixing=0.65),
    "mixed": lambda: make_planted_graph(2000, 20_000, 8, mixing=0.7),
}
LARGE = {"large_entries": 0}
# The field, a value that disables it, what it improves, a graph, arguments, and other fields.
ABLATIONS = [
    ("small_entries", 0, "quality", "grid", {}, {}),
    ("large_entries", 0, "quality", "random", {}, {}),
    ("use_core_groups", False, "quality", "clustered", {"n_iterations": 0}, {}),
    ("high_resolution_factor", 1, "quality", "mixed", {"n_iterations": 0}, LARGE),
    ("plateau_factor", 1, "quality", "clustered", {"objective": "cpm", "resolution": 0.5}, {}),
    ("max_initial_loss", 0, "work", "planted", {}, LARGE),
    ("min_initial_value", 0, "quality", "hubs", {"n_iterations": 0}, LARGE),
    ("coarsening_yield", 0, "work", "random", {"n_iterations": 0}, {}),
    ("uncoarsening_yield", 1e9, "quality", "random", {"n_iterations": 0}, {}),
    ("refinement_threshold", 1e9, "quality", "random", {}, {}),
    ("large_refinement_threshold", 0, "work", "planted", {}, LARGE),
    ("tolerance", 1e9, "quality", "random", {}, {}),
    ("max_restart_nodes", 0, "quality", "small", {}, {}),
    ("combined_runs", 1, "quality", "clustered", {"objective": "nedindex"}, {}),
    ("max_attempts", 1, "quality", "small", {}, {}),
    ("retry_work", 0, "quality", "small", {"n_clusters": 3}, {}),
    ("repair_work", 0, "quality", "small", {"min_size": 25}, {}),
    ("penalty_weights", (100,), "quality", "clustered", {"min_size": 100}, {}),
    ("max_size_factor", 0, "quality", "clustered", {"max_size": 10}, {}),
    ("probe_factor", 1, "work", "planted", {"resolution": "auto"}, {}),
    ("min_codelength_lead", -1e9, "codelength", "mixed", {"resolution": "auto"}, {}),
    ("codelength_tolerance", 1e9, "codelength", "grid", {"resolution": "auto"}, {}),
]


@cache
def make_graph(name):
    return ng.Graph(GENERATORS[name]())


def override_presets(**fields):
    return patch.dict(PRESETS, {name: p._replace(**fields) for name, p in PRESETS.items()})


def measure(metric, graph, options, **fields):
    """Return the mean over seeds of the score, or of minus the work of all local moves."""
    searches, bind = [], problem.Searcher.bind

    def record_search(*args, **kwargs):
        searches.append(bind(*args, **kwargs))
        return searches[-1]

    with override_presets(**fields), patch.object(problem.Searcher, "bind", record_search):
        results = [ng.leiden(graph, seed=seed, workers=1, **options) for seed in range(4)]
    if metric == "work":
        return -sum(search.work for search in searches)
    if options.get("objective") == "cpm":
        return np.mean([ng.score(graph, result, result.resolution).cpm for result in results])
    case = Case(metric if metric == "codelength" else results[0].objective, "")
    return np.mean([case.compute_score(graph, result) for result in results])


def test_every_field_has_an_ablation():
    tested_separately = {"rough_passes", "min_link_ratio", "min_gain", "clear_gain"}
    assert {row[0] for row in ABLATIONS} | tested_separately == set(SearchParameters._fields)


@pytest.mark.parametrize("row", ABLATIONS, ids=lambda row: row[0])
def test_disabling_a_field_lowers_quality_or_adds_work(row):
    field, disabled, metric, name, options, fields = row
    default = measure(metric, make_graph(name), options, **fields)
    ablated = measure(metric, make_graph(name), options, **fields, **{field: disabled})
    assert default - ablated > (0.02 if metric == "work" else 0.0005) * abs(default)


def test_rough_passes_limit_the_work_of_a_v_cycle():
    def measure_work(passes):
        searcher = problem.Searcher(ThreadPool(), 0)
        with override_presets(rough_passes=passes):
            flow_problem = make_problem(make_graph("mixed"), "codelength", None, searcher.pool)
        search = searcher.bind(flow_problem)
        with patch.object(searcher, "bind", return_value=search):
            searcher.run_v_cycle(flow_problem, problem.make_singletons(2000), rough=True)
        return search.work

    assert measure_work(SearchParameters().rough_passes) < 0.9 * measure_work(0)


def test_min_link_ratio_skips_a_weakly_linked_target():
    """Vertex 0 has four links to its oversized cluster, and would gain by joining vertex 1."""
    graph = nx.star_graph(5)
    graph.add_edges_from(nx.complete_graph(range(2, 40)).edges)
    graph.add_edges_from(nx.complete_graph(range(40, 60)).edges)
    graph = ng.Graph(graph)
    searcher, is_fixed = problem.Searcher(ThreadPool(), 0), np.arange(60) > 0

    def get_new_label(ratio):
        labels = np.int32([0, 1] + [0] * 58)
        with override_presets(min_link_ratio=ratio):
            search = make_problem(graph, "codelength", None, searcher.pool).with_fixed(is_fixed)
        searcher.move_nodes(search, labels)
        return labels[0]

    assert (get_new_label(0), get_new_label(0.3)) == (1, 0)


def test_min_gain_keeps_more_ids_in_an_update():
    graph = nx.grid_2d_graph(30, 30)
    before = ng.leiden(graph)
    graph.remove_edges_from(list(graph.edges)[::40])
    retained = np.mean(ng.update(graph, before).labels == before.labels)
    with override_presets(min_gain=0):
        assert np.mean(ng.update(graph, before).labels == before.labels) < retained - 0.005


def test_the_memetic_search_beats_independent_runs(monkeypatch):
    graph, clock = make_graph("clustered"), itertools.count().__next__
    for module in (problem, memetic):  # Time advances by one unit whenever it is read.
        monkeypatch.setattr(module, "monotonic", clock)
    labels = optimize(graph, ThreadPool(), deadline=1500)
    best = max(ng.leiden(graph, seed=seed).modularity for seed in range(20))
    assert ng.modularity(graph, labels) > best + 0.001


def test_combining_with_the_surrogate_shortens_the_code(monkeypatch):
    arguments = "quality", make_graph("clustered"), {"objective": "codelength", "n_iterations": 0}
    default = measure(*arguments, **LARGE)
    monkeypatch.setattr(runs, "_combine_with_surrogate", lambda problem, labels, *_: labels)
    assert default > measure(*arguments, **LARGE) + 0.002
