"""DataFrames and Arrow tables: layout detection and column selection."""

import io

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import nedgraph as ng

ENDPOINTS = [["a", "b", "b", "c", "d"], ["b", "c", "d", "a", "a"]]
NUMBERS = [10, 20, 30, 40, 50]


def make_frame(column_names):
    """Return a frame whose source and target column names have the suffixes < and >."""
    columns = {"<": ENDPOINTS[0], ">": ENDPOINTS[1]}
    return pd.DataFrame({t.rstrip("<>"): columns.get(t[-1:], NUMBERS) for t in column_names})


def are_equal(graph, other):
    equal = np.array_equal(graph.to_scipy().toarray(), other.to_scipy().toarray())
    return equal and graph.nodes.tolist() == other.nodes.tolist()


@pytest.mark.parametrize("convert", [pd.DataFrame, pa.table, lambda t: pa.table(t).to_reader()])
@pytest.mark.parametrize(
    "column_names",
    [
        ["source<", "target>", "year"],
        ["Weight", "Target>", "Id", "Source<"],
        ["year", "to_id>", "from_id<"],
        ["id", "Gene A<", "Gene B>"],
        ["index", "x<", "y>"],
        ["TF<", "target>", "source"],
        ["Unnamed: 0", "user<", "friend>", "weight"],
        ["edge_id", "user<", "friend>"],
        ["id<", "friend>"],
        ["weight", "user<", "friend>"],
        ["row<", "col>", "year"],
        ["level_0<", "level_1>", "weight"],
        ["Unnamed: 0<", "Unnamed: 1>", "year"],
    ],
)
def test_column_names_select_endpoints_and_weights(column_names, convert):
    weights = NUMBERS if "weight" in map(str.lower, column_names) else None
    expected = ng.Graph.from_edges(*ENDPOINTS, weights, directed=True)
    assert are_equal(ng.Graph(convert(make_frame(column_names)), directed=True), expected)


def test_dask_frame_is_not_computed_implicitly():
    lazy = pytest.importorskip("dask.dataframe").from_pandas(make_frame(["source<", "target>"]), 2)
    with pytest.raises(TypeError, match="compute"):
        ng.Graph(lazy)


def test_weight_option_selects_the_column():
    frame = make_frame(["source<", "target>", "weight"]).assign(score=2.0)
    totals = [ng.Graph(frame, weight=name).total_weight for name in ("weight", "score", None)]
    assert totals == [150, 10, 5]
    assert ng.Graph(pd.DataFrame(zip(*ENDPOINTS, NUMBERS, strict=True))).total_weight == 150
    with pytest.raises(ValueError, match=r"'scroe'.*'score'"):
        ng.Graph(frame, weight="scroe")


@pytest.mark.parametrize("rows", [0, 1, 2, 3])
def test_short_tables_are_not_detected_as_matrices(rows):
    for column_names in (["source", "target", "weight"], ["x", "y", "weight"]):
        frame = pd.DataFrame([(1, 2, 3), (2, 3, 3), (3, 1, 3)][:rows], columns=column_names)
        assert ng.Graph(frame).total_weight == 3 * rows
    assert ng.Graph(pd.DataFrame([("a", "b"), ("b", "c")])).n_nodes == 3
    assert ng.Graph(pd.DataFrame([(1, 5)])).nodes.tolist() == [1, 5]


@pytest.mark.parametrize("names", [list("dcab"), [7, 3, 10, 1], [0, 1, 2]])
def test_adjacency_frame_variants_produce_the_same_graph(names):
    graph = nx.path_graph(names)
    frame = nx.to_pandas_adjacency(graph)
    text = frame.to_csv()
    for variant in (
        frame,
        frame.iloc[:, ::-1],
        frame.astype(bool),
        frame.convert_dtypes(),
        pd.read_csv(io.StringIO(text), index_col=0),
        pd.read_csv(io.StringIO(text)),
    ):
        assert are_equal(ng.Graph(variant), ng.Graph(graph))


def test_adjacency_frames_accept_default_index_and_multiindex():
    for graph in (nx.path_graph(3), nx.path_graph(5)):
        assert are_equal(ng.Graph(pd.DataFrame(nx.to_numpy_array(graph))), ng.Graph(graph))
    grid = nx.grid_2d_graph(2, 3)
    cells = pd.MultiIndex.from_tuples(list(grid))
    assert are_equal(ng.Graph(pd.DataFrame(nx.to_numpy_array(grid), cells, cells)), ng.Graph(grid))


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (make_frame(["source<", "weight"]), "needs a source and a target"),
        (pd.DataFrame([(0, 1), (1, 2)]), "may be edges or an adjacency matrix"),
        (pd.DataFrame(np.ones((4, 4)), list("abcd"), list("abce")), "different names"),
        (pd.DataFrame(np.full((9, 4), 0.5), columns=list("abcd")), "source= and target="),
        (pd.DataFrame([[0, None], [1, 0]], list("ab"), list("ab")), "from 'a' to 'b'.*nan"),
        (pd.DataFrame([(0, 1, 1, 1)], columns=["u", "v", "weight", "weight"]), "2 columns"),
    ],
)
def test_ambiguous_tables_are_rejected(frame, message):
    with pytest.raises(ValueError, match=message):
        ng.Graph(frame)
