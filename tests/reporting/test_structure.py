"""Reports of hierarchies, covers and time series."""

import networkx as nx
import pandas as pd
import pytest
from reporting.embedded import get_visible_text, read_embedded
from support import make_karate_graph, make_planted_graph

import nedgraph as ng
from nedgraph.reporting import limits


def test_hierarchy_has_each_level_with_parents_and_children():
    graph = make_karate_graph()
    tree = ng.hierarchy(graph, max_size=4)
    page, frame = ng.report(graph, tree, n_rewirings=0), tree.to_frame()
    assert tree.n_levels > 2
    vertices = read_embedded(page, "vertices")
    for depth in range(tree.n_levels):
        level = read_embedded(page, f"level-{depth}" if depth else "data")
        assert vertices[level["column_name"]] == tree.level(depth).labels.tolist()
        rows = frame[frame["level"] == depth].drop_duplicates("cluster").set_index("cluster")
        for cluster in level["clusters"][: len(rows)]:
            assert not depth or cluster["parent"][0] == rows["parent"][cluster["key"]]
            if children := set(frame["cluster"][frame["parent"] == cluster["key"]]):
                assert {child[0] for child in cluster["children"]} == children


def test_hierarchy_file_gives_the_same_page(tmp_path):
    graph, path = make_karate_graph(), tmp_path / "tree.csv"
    tree = ng.hierarchy(graph, max_size=4)
    ng.write_partition(tree, path)
    tables = tree, ng.read_partition(path, cluster="cluster"), pd.read_csv(path)[::-1]
    assert len({ng.report(graph, table, n_rewirings=0).html for table in tables}) == 1


def test_omitted_levels_are_stated(monkeypatch):
    monkeypatch.setattr(limits, "MAX_LEVELS", 2)
    tree = ng.hierarchy(make_karate_graph(), max_size=2)
    text = get_visible_text(ng.report(make_karate_graph(), tree, n_rewirings=0))
    assert f"The file has 2 of the {tree.n_levels} levels." in text


def test_cluster_id_at_several_levels_is_an_error():
    table = pd.DataFrame({"node": [0, 1, 0, 1], "level": [0, 0, 1, 1], "cluster": [0, 0, 0, 1]})
    with pytest.raises(ValueError, match="ids that are unique over all levels"):
        ng.report(nx.path_graph(2), table)


def test_cover_counts_shared_members_in_each_cluster(tmp_path):
    graph = nx.windmill_graph(3, 6)
    cover = ng.overlap(graph)
    ng.write_partition(cover, tmp_path / "cover.csv")
    expected = ng.score_cover(graph, cover)
    for memberships in (cover, ng.read_partition(tmp_path / "cover.csv"), iter(cover)):
        clusters = read_embedded(ng.report(graph, memberships, n_rewirings=0), "data")["clusters"]
        assert len(clusters) == 3
        for cluster in clusters:
            assert (cluster["size"], cluster["n_shared"], cluster["shared"][0][0]) == (6, 1, 0)
            assert len(cluster["network"]["edges"]) == cluster["edges"] == 15
            assert cluster["conductance"] == pytest.approx(expected["conductance"][cluster["key"]])


def test_cluster_of_only_shared_members_is_stated():
    page = ng.report(nx.path_graph(5), [{0, 1}, {2, 3}, {1, 2}], unassigned="singletons")
    assert "Clusters that are no member's first (1)" in get_visible_text(page)
    assert read_embedded(page, "vertices")["other_clusters"] == [None, [2], [2], None, None]


def test_uncertain_members_match_the_confidence():
    graph = make_planted_graph(300, 1200, 3, mixing=0.3)
    result = ng.find_communities(graph)
    clusters = read_embedded(ng.report(graph, result), "data")["clusters"]
    uncertain = result.confidence.round(4).loc[lambda values: values < 0.9]
    assert len(uncertain) > limits.MAX_LIST_LENGTH
    for cluster in clusters:
        expected = uncertain[result.labels[uncertain.index] == cluster["key"]]
        assert cluster["n_uncertain"] == len(expected)
        assert [row[2] for row in cluster["uncertain"]] == expected.nsmallest(6).tolist()


def test_time_series_has_sizes_by_step_and_the_last_clusters():
    table = pd.DataFrame(
        {
            "layer": [10, 10, 10, 9, 9, 9, 9],
            "node": ["a", "b", "c", "a", "b", "d", "not in the graph"],
            "cluster": ["<x>", "y", "y", "<x>", "<x>", "z", "z"],
        }
    )
    page = ng.report(nx.path_graph("abcd"), table, n_rewirings=0)
    assert read_embedded(page, "vertices")["cluster"] == ["<x>", "y", "y", "z"]
    assert "Cluster 9 10 Changed cluster 0 1 &lt;x&gt; 2 1 y – 2 z 2 –" in get_visible_text(page)
    with pytest.raises(ValueError, match="several rows for node 'a' in layer 10"):
        ng.report(nx.path_graph("abcd"), pd.concat([table, table]))


def test_result_of_track_and_its_file_give_the_same_page(tmp_path):
    graphs = {"Mon": nx.ring_of_cliques(3, 4), "Fri": nx.ring_of_cliques(4, 4)}
    table = ng.track(graphs)
    ng.write_partition(table, tmp_path / "days.csv")
    tables = table, ng.read_partition(tmp_path / "days.csv")
    (text,) = {get_visible_text(ng.report(graphs["Fri"], each, n_rewirings=0)) for each in tables}
    assert "Cluster Mon Fri Changed cluster 0 0 0 4 4 1 4 4 2 4 4 3 – 4" in text
