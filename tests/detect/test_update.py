"""Persistent ids: ``update`` and ``track``."""

import networkx as nx
import numpy as np
import pytest
from objectives import (
    is_connected,
    parametrize_cases,
    parametrize_objectives,
    satisfies_constraints,
)
from scipy import sparse
from support import make_planted_graph

import nedgraph as ng


def make_cliques(*groups):
    return nx.compose_all(map(nx.complete_graph, groups))


@parametrize_cases
def test_an_unchanged_graph_changes_nothing(case):
    graph = case.make_graph(0, 60, 150)
    before = case.detect(graph)
    reordered = case.make_graph(0, 60, 150, order=np.arange(60)[::-1])
    for each in (graph, reordered):
        after = ng.update(each, before, seed=5)
        assert after.to_series().to_dict() == before.to_series().to_dict()
        assert after.changes.empty and after.objective == case.objective


@pytest.mark.parametrize(
    "options",
    [{"objective": "codelength"}, {"resolution": "auto"}, {"resolution": 4}, {"resolution": 1}],
)
@pytest.mark.parametrize("graph", [nx.ring_of_cliques(200, 5), nx.grid_2d_graph(30, 30)])
def test_plain_labels_keep_their_scale(graph, options):
    before = ng.leiden(graph, **options)
    grown = nx.union(graph, make_cliques("abcd"))
    after = ng.update(grown, before.to_series().to_dict())
    assert after.changes["change"].tolist().count("born") == 1
    assert np.mean(after.labels[:-4] == before.labels) > 0.95


def test_plain_labels_merge_only_under_an_explicit_objective():
    graph = nx.compose(nx.ring_of_cliques(6, 5), make_cliques(range(10)))
    before = {v: v // 5 for v in graph}
    plain = ng.update(graph, before)
    assert plain.changes.empty and plain.objective is None
    graph.add_edge(0, 12)
    assert ng.update(graph, plain).changes.empty
    after = ng.update(graph, before, objective="modularity")
    assert after.changes["change"].tolist() == ["merged", "merged"]


@pytest.mark.parametrize(
    "options", [{}, {"resolution": 8}, {"objective": "codelength"}, {"n_clusters": 2}], ids=str
)
def test_plain_labels_do_not_change_on_an_identical_graph(options):
    graph = ng.Graph(nx.powerlaw_cluster_graph(1000, 2, 0.3, seed=0))
    assert ng.update(graph, ng.leiden(graph, **options).labels).changes.empty
    assert ng.update(graph, ng.hierarchy(graph).leaves.labels, max_size=10).changes.empty


def test_small_gains_do_not_regroup_plain_labels_under_an_explicit_objective():
    graph = ng.Graph(nx.grid_2d_graph(30, 30))
    assert ng.update(graph, ng.leiden(graph).labels, objective="modularity").changes.empty


@pytest.mark.parametrize(("link_count", "expected"), [(2, 0), (6, 1)])
def test_a_vertex_of_plain_labels_moves_only_for_a_clear_gain(link_count, expected):
    graph = make_cliques(range(6), range(6, 12))
    graph.add_edges_from((12, v) for v in [0, *range(6, 6 + link_count)])
    assert ng.update(graph, [0] * 6 + [1] * 6 + [0]).labels[12] == expected


@parametrize_cases
def test_clusters_stay_connected_and_within_limits(case):
    result = case.detect(case.make_graph(0, 60, 300))
    for step, m in enumerate([280, 200, 320]):
        graph = case.make_graph(0, 60, m)
        limits = [{}, {"max_size": 8}, {"min_size": 3}][step]
        result = ng.update(graph, result, **limits)
        assert satisfies_constraints(graph, result.labels, **limits), limits


@parametrize_objectives
def test_an_untouched_component_keeps_its_clusters(objective):
    unchanged = nx.gnm_random_graph(60, 150, seed=0)
    graphs = [
        nx.disjoint_union(unchanged, nx.gnm_random_graph(200, m, seed=m)) for m in (300, 3000)
    ]
    before = ng.leiden(graphs[0], objective=objective)
    assert (ng.update(graphs[1], before).labels[:60] == before.labels[:60]).all()


@pytest.mark.parametrize("min_size", [1, 2])
def test_one_separate_edge_changes_one_leaf(min_size):
    graph = nx.barabasi_albert_graph(2000, 2, seed=0)
    leaves = ng.hierarchy(graph, min_size=min_size).leaves
    assert ng.update(graph, leaves).changes.empty
    assert ng.update(graph, leaves.labels, max_size=10).changes.empty or min_size > 1
    graph.add_edge(2000, 2001)
    assert ng.update(graph, leaves).changes["change"].tolist() == ["born"]


@pytest.mark.parametrize("options", [{"n_clusters": 5}, {"min_size": 30}], ids=str)
def test_constraint_repair_after_a_separate_edge_moves_no_other_vertex(options):
    graph = nx.gnm_random_graph(300, 900, seed=0)
    before = ng.leiden(graph, n_iterations=0, **options)
    graph.add_edge(300, 301)
    assert (ng.update(graph, before).labels[:300] == before.labels).all()


def test_a_cluster_that_disconnects_with_equal_statistics_is_split():
    before = ng.leiden(nx.cycle_graph(6), resolution=0)
    assert ng.update(make_cliques(range(3), range(3, 6)), before).n_clusters == 2


def test_small_changes_keep_ids_and_quality():
    graph, rng = make_planted_graph(3000, 15_000, 30, mixing=0.3), np.random.default_rng(0)
    edges, result = np.column_stack(sparse.triu(graph.to_scipy()).nonzero()), ng.leiden(graph)
    for _ in range(20):
        edges[rng.integers(len(edges), size=150)] = rng.integers(3000, size=(150, 2))
        graph, before = ng.Graph.from_edges(*edges.T, nodes=3000), result
        result = ng.update(graph, before)
        assert np.mean(result.labels == before.labels) >= 0.97 and is_connected(
            graph, result.labels
        )
    assert result.modularity > ng.leiden(graph).modularity - 0.005


@pytest.mark.parametrize(
    ("groups", "changes"),
    [
        (["abcde", "fgh", "xy"], {8: "born"}),
        (["abcde"], {3: "died"}),
        (["abcde", "fghx"], {3: "grew"}),
        (["abcd", "fgh"], {7: "shrank"}),
        (["abc", "de", "fgh"], {7: "split", 8: "split"}),
        (["abcdefgh"], {3: "merged", 7: "merged"}),
    ],
)
def test_each_kind_of_change(groups, changes):
    previous = dict.fromkeys("abcde", 7) | dict.fromkeys("fgh", 3)
    after = ng.update(make_cliques(*groups), previous, objective="modularity")
    assert dict(after.changes[["cluster", "change"]].to_numpy().tolist()) == changes
    assert after.to_series()["a"] == 7


def test_track_never_reuses_an_id():
    days = {
        "Mon": make_cliques("abc", "de"),
        "Tue": make_cliques("abc"),
        "Wed": make_cliques("abc", "xy"),
    }
    table = ng.track(days)
    assert table["graph"].tolist() == ["Mon"] * 5 + ["Tue"] * 3 + ["Wed"] * 5
    assert table["cluster"].tolist() == [0, 0, 0, 1, 1, 0, 0, 0, 0, 0, 0, 2, 2]
    changes = table.attrs["changes"][["graph", "cluster", "change"]]
    assert changes.to_numpy().tolist() == [["Tue", 1, "died"], ["Wed", 2, "born"]]


def test_track_needs_a_series_of_graphs():
    with pytest.raises(TypeError, match="not one graph"):
        ng.track(make_cliques("abc"))
    with pytest.raises(ValueError, match="no graphs"):
        ng.track([])
