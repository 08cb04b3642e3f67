"""Updates of a hierarchy, and updates from files."""

import json
import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from objectives import Case, check_hierarchy, parametrize_cases
from support import make_planted_graph

import nedgraph as ng
from benchmarks.graphs import perturb_edges
from nedgraph.io import load_partition

OPTIONS = [{}, {"min_size": 2}, {"objective": "codelength", "max_size": None}]


def get_members(tree):
    """Return the set of names for each pair of a level and an id."""
    members = {}
    for node, *key in tree.to_frame()[["node", "level", "cluster"]].to_numpy().tolist():
        members.setdefault(tuple(key), set()).add(node)
    return members


def check_changes(before, after):
    """Assert that ``changes`` lists exactly the clusters with other members, and ids are new."""
    old, new = get_members(before), get_members(after)
    expected = {
        key: (len(old.get(key, ())), len(new.get(key, ())))
        for key in old | new
        if old.get(key) != new.get(key)
    }
    rows = after.changes[["level", "cluster", "previous_size", "size"]].to_numpy().tolist()
    assert {(level, cluster): tuple(sizes) for level, cluster, *sizes in rows} == expected
    assert all(cluster > max(x for _, x in old) for _, cluster in new.keys() - old.keys())


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_an_identical_graph_gives_no_change_and_a_separate_edge_one(options):
    graph = nx.Graph(nx.scale_free_graph(1000, seed=0).to_undirected())
    tree = ng.hierarchy(graph, **options)
    for previous in (tree, tree.to_frame()):
        same = ng.update(graph, previous, seed=3, **(options if previous is not tree else {}))
        assert same.changes.empty and same.to_frame().equals(tree.to_frame())
    graph.add_edge(1000, 1001)
    assert ng.update(graph, tree).changes[["level", "change"]].values.tolist() == [[0, "born"]]
    assert tree.changes is None


@parametrize_cases
def test_updates_stay_nested_connected_and_within_limits(case):
    variants = [{"max_size": 4}, {"max_size": 6, "min_size": 2}]
    for options in variants + [{"max_size": None}] * (case.objective == "codelength"):
        tree = ng.hierarchy(case.make_graph(0, 80, 150), objective=case.objective, **options)
        for vertex_count, m in [(70, 130), (80, 170)]:
            graph, before = case.make_graph(0, 80, m).subgraph(range(vertex_count)), tree
            tree = ng.update(graph, before)
            check_hierarchy(graph, tree)
            check_changes(before, tree)


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("edge_count", [1800, 6000])
def test_most_leaves_keep_their_ids_and_untouched_clusters_their_members(options, edge_count):
    graph = make_planted_graph(1500, edge_count, 15, mixing=0.1)
    tree = ng.hierarchy(graph, **options)
    for seed in range(4):
        changed = perturb_edges(graph, seed)
        updated = ng.update(changed, tree)
        assert np.mean(updated.leaves.labels == tree.leaves.labels) >= 0.95
        touched = set((changed.to_scipy() != graph.to_scipy()).nonzero()[0].tolist())
        new = get_members(updated)
        for (level, cluster), members in get_members(tree).items():
            if touched.isdisjoint(members) and new.get((level, cluster)) != members:
                # A neighbor has joined. Under min_size that can overflow a leaf.
                is_extended = any(members < x for key, x in new.items() if key[0] == level)
                assert is_extended or "min_size" in options
        graph, tree = changed, updated


def test_the_vertex_order_changes_no_id():
    case, order = Case("modularity", "weighted"), np.random.default_rng(0).permutation(80)
    first, second = (
        ng.update(
            case.make_graph(0, 80, 180, order=x), ng.hierarchy(case.make_graph(0, 80, 150), 4)
        )
        for x in (None, order)
    )
    assert get_members(first) == get_members(second) and first.changes.equals(second.changes)


def test_a_growing_star_does_not_deepen_the_tree():
    tree = ng.hierarchy(nx.star_graph(12))
    for size in range(13, 20):
        tree = ng.update(nx.star_graph(size), tree)
    assert tree.n_levels == 2 and tree.leaves.sizes.max() == 10


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_a_new_component_gets_its_own_levels(options):
    graph = nx.ring_of_cliques(30, 5)
    tree = ng.hierarchy(graph, **options | {"max_size": options.get("max_size", 5)})
    assert ng.update(nx.disjoint_union(graph, graph), tree).leaves.sizes.tolist() == [5] * 60


def test_level_0_merges_whole_subtrees():
    graph = nx.disjoint_union_all([nx.ring_of_cliques(3, 5)] * 20)
    tree = ng.hierarchy(graph, 5)
    graph.add_edges_from((v, v + 15) for v in range(15))
    updated = ng.update(graph, tree)
    assert set(updated.changes["level"]) == {0} and "merged" in set(updated.changes["change"])


def test_new_limits_apply_to_unchanged_leaves():
    graph = ng.Graph(nx.gnm_random_graph(100, 300, seed=0))
    for limits in ({"max_size": 4}, {"min_size": 3}):
        check_hierarchy(graph, ng.update(graph, ng.hierarchy(graph), **limits))
    with pytest.raises(ValueError, match="does not apply to a hierarchy"):
        ng.update(graph, ng.hierarchy(graph), n_clusters=3)


@pytest.mark.parametrize("suffix", ["parquet", "json"])
def test_empty_graphs_and_hierarchies(tmp_path, suffix):
    graph, empty = nx.ring_of_cliques(6, 5), nx.Graph()
    assert ng.update(empty, ng.hierarchy(empty)).changes.empty
    check_hierarchy(ng.Graph(graph), ng.update(graph, ng.hierarchy(empty, 4)))
    ng.write_partition(ng.leiden(empty), path := tmp_path / f"empty.{suffix}")
    assert ng.read_partition(path).empty


SEARCHES = {
    "resolution": lambda g: ng.leiden(g, resolution=3, max_size=12),
    "n_clusters": lambda g: ng.leiden(g, 7, "cpm"),
    "markov_time": lambda g: ng.infomap(g, markov_time=1.5),
    "plain": lambda g: ng.update(g, ng.leiden(g).labels),
    "leaves": lambda g: ng.hierarchy(g, 5).leaves,
    "hierarchy": lambda g: ng.hierarchy(g, 5, "cpm", 0.05, min_size=2),
    "multilevel": lambda g: ng.hierarchy(g, None, "codelength"),
}


@pytest.mark.parametrize("suffix", ["parquet", "json"])
@pytest.mark.parametrize("name", SEARCHES)
def test_an_update_from_a_file_or_pickle_equals_one_from_the_object(tmp_path, name, suffix):
    case, path = Case("modularity", "weighted"), tmp_path / f"clusters.{suffix}"
    result = SEARCHES[name](case.make_graph(0, 100, 180))
    for vertex_count in (80, 100, 95):
        graph = case.make_graph(0, 100, 180).subgraph(range(vertex_count))
        ng.write_partition(result, path)
        copies = ng.read_partition(path), load_partition(path), pickle.loads(pickle.dumps(result))
        result = ng.update(graph, result)
        for actual in (ng.update(graph, copy) for copy in copies):
            assert actual.to_frame().equals(result.to_frame())
            assert actual.changes.equals(result.changes) and repr(actual) == repr(result)


def test_a_file_records_the_highest_id(tmp_path):
    edges, path = [("a", "b"), ("b", "c"), ("d", "e")], tmp_path / "clusters.json"
    ng.write_partition(ng.update(edges[:2], ng.leiden(edges)), path)
    assert ng.update(edges, ng.read_partition(path)).labels.tolist() == [0, 0, 0, 2, 2]


def test_csv_keeps_the_levels_under_the_hierarchy_layout(tmp_path):
    graph, path = nx.barabasi_albert_graph(300, 2, seed=0), tmp_path / "tree.csv"
    ng.write_partition(tree := ng.hierarchy(graph), path)
    assert (
        ng.update(graph, ng.read_partition(path), max_size=10).n_clusters == tree.leaves.n_clusters
    )
    pd.read_csv(path).sample(frac=1, random_state=0).to_csv(path, index=False)
    updated = ng.update(graph, ng.read_partition(path, layout="hierarchy"), max_size=10)
    assert updated.changes.empty and updated.to_frame().equals(tree.to_frame())


def test_rows_that_do_not_nest_are_refused(tmp_path):
    (path := tmp_path / "cover.csv").write_text("node,cluster\na,0\nb,0\nb,1\nc,1\n")
    with pytest.raises(ValueError, match="not nested"):
        ng.read_partition(path, layout="hierarchy")


@pytest.mark.parametrize(
    "damage", [{"version": 99}, {"parents": "?"}, {"clusters": [0]}, {"statistics": None}]
)
def test_an_invalid_state_is_refused_by_update_only(tmp_path, damage):
    graph, path = nx.ring_of_cliques(6, 5), tmp_path / "tree.json"
    ng.write_partition(ng.hierarchy(graph, 4), path)
    rows = json.loads(path.read_text())
    rows[0]["__nedgraph__"] |= damage
    path.write_text(json.dumps(rows))
    leaves = ng.read_partition(path)
    with pytest.raises(ValueError, match="entry is invalid"):
        ng.update(graph, leaves)
    assert ng.update(graph, leaves.to_dict(), max_size=4).changes.empty
