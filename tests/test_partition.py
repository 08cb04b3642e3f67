"""Partitions in every container, and their errors."""

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from containers import PARTITIONS, to_coo
from support import BRIDGE_EDGES, HALVES, make_bridge_graph

import nedgraph as ng
from nedcore.runtime.pool import ThreadPool
from nedgraph._utils.factorize import factorize
from nedgraph.partition import LabeledResult, as_partition


def get_groups(graph, partition, **options):
    """Return the converted clusters as sorted lists of vertex indices."""
    codes, labels = as_partition(partition, ng.Graph(graph).data.node_index, **options)
    assert codes.dtype == np.int32
    return sorted(np.flatnonzero(codes == code).tolist() for code in range(len(labels)))


TWO = [[0, 1, 2], [3, 4, 5]]
NAMES = [list(range(6)), [50, 3, 2**40, -1, 7, 0], list("fbdcea"), [1, "1", (1, 2), 2.5, "b", 0]]


@pytest.mark.parametrize("form", PARTITIONS)
@pytest.mark.parametrize(
    "pair", [(1, 0), (7, 2**40), ("T cell", "B cell"), (True, False), (0.5, 2.0)]
)
def test_every_container_with_any_names_and_labels(form, pair):
    labels = [pair[0]] * 3 + [pair[1]] * 3
    for names in NAMES:
        graph = nx.relabel_nodes(make_bridge_graph(), dict(enumerate(names)))
        assert get_groups(graph, PARTITIONS[form](names, labels)) == TWO


@pytest.mark.parametrize("form", PARTITIONS)
@pytest.mark.parametrize("n", [40, 5000])
def test_small_and_large_graphs_give_the_same_table(form, n):
    names = np.random.default_rng(0).permutation(n).tolist()
    graph = ng.Graph.from_edges(names[1:], names[:-1], nodes=names)
    labels = np.minimum(np.arange(n) // 7, 3)
    table = ng.score(graph, PARTITIONS[form](names, labels.tolist())).clusters
    assert sorted(zip(table["size"], table.cut, strict=True)) == [
        (7, 1),
        (7, 2),
        (7, 2),
        (n - 21, 1),
    ]


@pytest.mark.parametrize(
    "pair", [(2**40, 7), ("T", "B"), (True, False), (0.5, -0.5), ((1, 2), (1, 1)), (2**70, "a")]
)
def test_the_table_is_indexed_by_the_callers_labels(pair):
    labels = [pair[0]] * 4 + [pair[1]] * 2
    for partition in (labels, dict(enumerate(labels)), {pair[0]: range(4), pair[1]: [4, 5]}):
        sizes = ng.score(make_bridge_graph(), partition).clusters["size"]
        assert sizes.to_dict() == {pair[0]: 4, pair[1]: 2}
        assert sizes[pair[1]] == 2


@pytest.mark.parametrize(
    "partition",
    [
        np.array([9, 9, 9, 200, 200, 200], np.uint8),
        np.array([2**64 - 1] * 3 + [2**64 - 2] * 3, np.uint64),
        pd.Categorical(list("aaaccc"), categories=list("cba")),
        pd.MultiIndex.from_arrays([[1] * 6, list("aaabbb")]),
        [frozenset("a")] * 3 + [frozenset("b")] * 3,
        [(0, 1, 2), (3, 4, 5)],
        [np.arange(3), range(3, 6)],
        [{0, 1, 2}, set(), [3, 4, 5, 5]],
        {0.0: 0, 1.0: 0, 2.0: 0, np.int64(3): 1, 4: 1, 5: 1},
        igraph.VertexClustering(igraph.Graph(BRIDGE_EDGES), [0, 0, 0, 1, 1, 1]),
    ],
)
def test_rarer_containers(partition):
    assert get_groups(make_bridge_graph(), partition) == TWO


def test_an_igraph_clustering_goes_by_name_if_both_sides_have_names():
    igraph_graph = igraph.Graph(6, vertex_attrs={"name": [0, 3, 1, 4, 2, 5]})
    clustering = igraph.VertexClustering(igraph_graph, [0, 1, 0, 1, 0, 1])
    assert get_groups(make_bridge_graph(), clustering) == TWO
    assert get_groups(to_coo(make_bridge_graph()), clustering) == [[0, 2, 4], [1, 3, 5]]


def test_a_clustering_goes_by_name():
    graph = ng.Graph(nx.empty_graph([0, 3, 1, 4, 2, 5]))
    clustering = ng.Clustering(graph, np.int32([5, 2, 5, 2, 5, 2]), ThreadPool())
    assert get_groups(graph, clustering) == [[0, 2, 4], [1, 3, 5]]
    for partition in (clustering, clustering.to_frame(), clustering.communities):
        assert get_groups(make_bridge_graph(), partition) == TWO


def test_a_series_with_a_multiindex_names_tuples():
    grid = nx.grid_2d_graph(2, 3)
    rows = pd.Series({cell: cell[0] for cell in reversed(list(grid))})
    assert get_groups(grid, rows) == TWO


def test_a_column_beside_a_matrix_goes_by_position():
    matrix = to_coo(make_bridge_graph())
    for index in (list("fedcba"), list("012345"), list("123456"), list("025789"), list("902578")):
        assert get_groups(matrix, pd.Series(list("xxxyyy"), index)) == TWO
    assert get_groups(matrix, pd.Series(list("xyxyxy"), [0, 3, 1, 4, 2, 5])) == TWO
    with pytest.raises(ValueError, match="of another type"):
        get_groups(matrix, pd.Series(list("xyxyxy"), list("031425")))


@pytest.mark.parametrize(
    "partition",
    [
        *(
            [0, 0, 0, 1, missing, missing]
            for missing in (-1, -1.0, None, np.nan, pd.NA, np.int8(-3))
        ),
        ["a", "a", "a", "b", -1, None],
        np.array([0, 0, 0, 1, -1, -2]),
        np.array([0, 0, 0, 1, np.nan, np.nan]),
        np.ma.array([0, 0, 0, 1, 1, 1], mask=[0, 0, 0, 0, 1, 1]),
        pd.array([0, 0, 0, 1, None, None]),
        pd.Series(["a", "a", "a", "b", None, None], dtype="category"),
        pa.array(["a", "a", "a", "b", None, None]),
        {0: "a", 1: "a", 2: "a", 3: "b"},
        dict(enumerate([0, 0, 0, 1, -1, -1])),
        [{0, 1, 2}, {3}],
        {0: {0, 1, 2}, 1: {3}, -1: {4, 5}},
        {"a": {0, 1, 2}, "b": {3}, None: {4, 5}},
    ],
)
def test_unassigned_vertices(partition):
    with pytest.raises(ValueError, match=r'vertex 4 has no cluster.*unassigned="singletons"'):
        ng.modularity(make_bridge_graph(), partition)
    assert get_groups(make_bridge_graph(), partition, unassigned="singletons") == [
        [0, 1, 2],
        [3],
        [4],
        [5],
    ]
    assert ng.score(
        make_bridge_graph(), partition, unassigned="singletons"
    ).clusters.index.is_unique


@pytest.mark.parametrize("dtype", ["i4", "i8"])
def test_the_callers_labels_are_not_changed(dtype):
    labels = np.array([0, 0, 0, 1, 1, -1], dtype)
    assert ng.score(make_bridge_graph(), labels, unassigned="singletons").n_clusters == 3
    assert labels.tolist() == [0, 0, 0, 1, 1, -1] and labels.flags.writeable


@pytest.mark.parametrize(
    ("partition", "error", "message"),
    [
        ([0] * 5, ValueError, "5 labels for 6 vertices"),
        (np.zeros(7, int), ValueError, "7 labels for 6 vertices"),
        ([], ValueError, "0 labels for 6 vertices"),
        (np.zeros((6, 2), int), ValueError, "one-dimensional"),
        ([{0, 1, 2, 3}, {3, 4, 5}], ValueError, "vertex 3 is in more than one.*score_cover"),
        ([{0, 1, 2, 3}, {3, 4}], ValueError, "vertex 3 is in more than one"),
        (pd.Series([0, 0, 0, 1, 1, 1, 0], [*range(6), 5]), ValueError, "vertex 5 is in more"),
        ([*HALVES, {6}], ValueError, "has 6, which is not a vertex"),
        ([{"0", 1, 2}, {3, 4, 5}], ValueError, "has '0'.*the graph has 0, of another type"),
        ({str(v): 0 for v in range(6)}, ValueError, "of another type"),
        ([0, 0, 0, 1, 1, [1]], TypeError, "hashable"),
        (set(range(6)), TypeError, "no order"),
        (b"aaabbb", TypeError, "read_partition"),
        (None, TypeError, "NoneType"),
        (pd.DataFrame({"name": range(6), "cluster": 0}), TypeError, "node and cluster"),
    ],
)
def test_invalid_partitions_are_rejected(partition, error, message):
    for graph in (make_bridge_graph(), to_coo(make_bridge_graph())):
        with pytest.raises(error, match=message):
            ng.modularity(graph, partition)


def test_a_series_without_names_is_not_guessed_at():
    with pytest.raises(ValueError, match="pass a list or an array"):
        ng.modularity(nx.path_graph("abc"), pd.Series([0, 0, 1]))
    with pytest.raises(ValueError, match="unassigned must be"):
        ng.modularity(make_bridge_graph(), HALVES, unassigned="drop")


def test_a_series_that_may_go_by_position_or_by_name_is_refused():
    graph, labels = nx.path_graph([2, 0, 1, 3]), pd.Series([0, 0, 1, 1])
    with pytest.raises(ValueError, match="index is ambiguous"):
        ng.modularity(graph, labels)
    by_name = ng.modularity(graph, labels.to_dict())
    assert ng.modularity(graph, labels.rename_axis("node")) == by_name
    assert ng.modularity(graph, labels.to_numpy()) == pytest.approx(1 / 6) != by_name


@pytest.mark.parametrize("partition", [[0, 0.0, 1, 1.0], {0.0: 0, 1.0: 0.0, 2.0: 1, 3.0: 1}])
def test_a_whole_number_is_one_label_or_name_in_any_type(partition):
    assert ng.modularity(nx.path_graph(4), partition) == pytest.approx(1 / 6)


def test_labels_of_a_result_may_be_lasting_ids():
    graph, result = ng.Graph(nx.path_graph("abcd")), LabeledResult()
    result.labels, result.n_clusters, result._node_index = (
        np.int32([7, 7, 2, 2]),
        2,
        graph.data.node_index,
    )
    for vertices in (graph, nx.path_graph("dcba")):
        assert ng.score(vertices, result).clusters["size"].to_dict() == {2: 2, 7: 2}
    assert ng.compare(result, dict(zip("abcd", "xxyy", strict=True))).ari == 1


@pytest.mark.parametrize("container", [list, np.array, pd.Categorical, pa.array, pa.chunked_array])
@pytest.mark.parametrize("special_label", ["", "c\0d", "é", None])
def test_text_labels_are_sorted_in_any_container(container, special_label):
    labels = ["b", special_label, "a", "b"] * 3000
    partition = container([labels[:5], labels[5:]] if container is pa.chunked_array else labels)
    (codes,), values = factorize(partition[1:])
    assert values.tolist() == sorted(set(labels) - {None})
    assert [None if code < 0 else values[code] for code in codes] == labels[1:]


def test_text_without_utf8_is_still_a_name():
    assert ng.Graph.from_edges(["b", "\udc80"], ["a", "a"]).nodes.tolist() == ["a", "b", "\udc80"]
