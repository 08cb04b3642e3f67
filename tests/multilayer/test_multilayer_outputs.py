"""The outputs of a ``MultilayerClustering``."""

import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import nedgraph as ng


def make_clustering(*layers, ordered=True):
    """Return a clustering whose layers map each cluster to its members, which form a clique."""
    graphs = [nx.union_all(map(nx.complete_graph, layer.values())) for layer in layers]
    rows = [
        (node, index, cluster)
        for index, layer in enumerate(layers)
        for cluster, members in layer.items()
        for node in members
    ]
    table = pd.DataFrame(rows, columns=["node", "layer", "cluster"])
    return ng.MultilayerClustering(ng.MultilayerGraph(graphs, ordered=ordered), table)


def test_changes():
    result = make_clustering(
        {0: "abcde", 1: "fgh"},
        {0: "abc", 2: "de", 1: "fgh", 3: "xy"},
        {0: "abc", 1: "defgh"},
        {0: "ab", 1: "cdefgh"},
    )
    rows = result.changes[["layer", "cluster", "change", "size", "previous_size", "related"]]
    assert rows.fillna(-1).to_numpy().tolist() == [
        [1, 0, "split", 3, 5, -1],
        [1, 2, "split", 2, 0, 0],
        [1, 3, "born", 2, 0, -1],
        [2, 1, "merged", 5, 3, -1],
        [2, 2, "merged", 0, 2, 1],
        [2, 3, "died", 0, 2, -1],
        [3, 0, "shrank", 2, 3, -1],
        [3, 1, "grew", 6, 5, -1],
    ]


def test_absence_is_not_a_change():
    assert make_clustering({0: "ab", 1: "cd"}, {0: "ab"}, {0: "ab", 1: "cd"}).changes.empty


@pytest.mark.parametrize(("ordered", "expected"), [(True, 1 / 2), (False, 2 / 3)])
def test_flexibility(ordered, expected):
    layers = {0: "abc", 1: "de"}, {0: "abc", 1: "de"}, {0: "ab", 1: "cdez"}
    flexibility = make_clustering(*layers, ordered=ordered).flexibility
    assert flexibility.tolist() == pytest.approx([0, 0, expected, 0, 0, np.nan], nan_ok=True)


def test_layer_clustering_keeps_ids_and_matches_the_scores():
    result = make_clustering({"x": "abc", "y": "de"}, {"y": "cde", "z": "fg"})
    layer = result.get_layer(1)
    assert layer.to_series().to_dict() == {"c": "y", "d": "y", "e": "y", "f": "z", "g": "z"}
    assert result.scores.loc[1].tolist() == pytest.approx([5, 2, 4, layer.modularity, 1, 1 / 3])
    with pytest.raises(KeyError, match="no layer has the key 2"):
        result.get_layer(2)


def test_partition_containers():
    result = make_clustering({0: "ab", 1: "cd"}, {0: "ab", 1: "cd"})
    graph, table = result.graph, result.to_frame()
    for partition in result.to_series(), result.labels.tolist(), [{"a", "b"}, {"c", "d"}]:
        assert ng.modularity(graph, partition) == result.modularity
    assert ng.compare(result, ng.leiden(graph)).ari == 1
    with pytest.raises(ValueError, match="vertex 'a' has no cluster in the layer 0"):
        ng.modularity(graph, table[1:])
    assert ng.MultilayerClustering(graph, table[1:], unassigned="singletons").n_clusters == 3
    with pytest.raises(ValueError, match="more than one cluster"):
        ng.modularity(graph, pd.concat([table, table.assign(cluster=0)]))


def test_track_shares_the_outputs():
    graphs = [nx.ring_of_cliques(count, 4) for count in (3, 4, 2)]
    graph, table = ng.MultilayerGraph(graphs), ng.track(graphs)
    result, expected = ng.track(graph), table.attrs["changes"].rename(columns={"graph": "layer"})
    assert result.to_frame().equals(ng.MultilayerClustering(graph, table).to_frame())
    pd.testing.assert_frame_equal(result.changes, expected)


@pytest.mark.parametrize("suffix", ["csv", "parquet", "json"])
@pytest.mark.parametrize(
    "keys",
    [[1, 2], [0.5, 1.0], ["work", "7"], pd.date_range("2024", periods=2, tz="Europe/Paris")],
)
def test_table_round_trip(tmp_path, keys, suffix):
    graph = ng.MultilayerGraph(dict(zip(keys, [[(0, 1), (2, 3)], [(0, 2), (1, 3)]], strict=True)))
    result, path = ng.leiden(graph, coupling=0.1), tmp_path / f"clusters.{suffix}"
    ng.write_partition(result, path)
    assert (
        ng.MultilayerClustering(graph, ng.read_partition(path)).to_frame().equals(result.to_frame())
    )


@pytest.mark.parametrize("method", [ng.leiden, ng.find_communities])
def test_pickle(method):
    result = method(ng.MultilayerGraph({"x": nx.ring_of_cliques(3, 4), "y": nx.path_graph(5)}))
    restored = pickle.loads(pickle.dumps(result))
    assert repr(restored) == repr(result)
    assert restored.to_frame().equals(result.to_frame())


def test_track_gives_new_ids_after_a_layer_without_a_common_vertex():
    result = ng.track(ng.MultilayerGraph([[(0, 1)], [(2, 3)], [(2, 3)]]))
    assert result.labels.tolist() == [0, 0, 1, 1, 1, 1]
