"""Dask edge tables give the in-memory scores and quotient graph."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import BRIDGE_EDGES, HALVES

import nedgraph as ng
from nedcore.runtime.pool import ThreadPool
from nedgraph.graph.options import GraphOptions

pytest.importorskip("dask.dataframe")

import dask.dataframe as dd
from dask_support import make_random_table, make_table, partition_table

from nedgraph._utils.dask_tasks import open_session
from nedgraph.graph.dask_edges import EdgeTable


def assert_scores_equal(actual, expected):
    assert actual.to_dict() == pytest.approx(expected.to_dict(), abs=1e-12, nan_ok=True)
    pd.testing.assert_frame_equal(actual.clusters, expected.clusters, rtol=1e-12, atol=1e-14)


def assert_matches_memory(edges, partition, chunks=3, **options):
    assert_scores_equal(
        ng.score(partition_table(edges, chunks), partition, **options),
        ng.score(edges, partition, **options),
    )


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.lists(
        st.tuples(st.integers(0, 6), st.integers(0, 6), st.sampled_from([0, 0.1, 1, 2.5])),
        min_size=1,
        max_size=25,
    ),
    st.sampled_from(["one direction", "reciprocal", "reciprocal except one"]),
    st.sampled_from([None, True]),
    st.sampled_from(["weight", "weight", None]),
    st.sampled_from([None, None, "count"]),
    st.integers(1, 5),
)
def test_repeats_loops_and_zeros_across_chunks(rows, listing, directed, weight, repeats, chunks):
    if listing != "one direction":
        rows = rows + [(v, u, w) for u, v, w in rows[listing == "reciprocal except one" :]]
    edges, options = make_table(rows), {"directed": directed, "weight": weight}
    labels = np.arange(ng.Graph(edges, weight=None).n_nodes) % 3
    frame = partition_table(edges, chunks)
    try:
        graph = ng.Graph(edges, repeats=repeats, **options)
    except ValueError:
        with pytest.raises(ValueError, match="repeats="):
            ng.score(frame, labels, **options)
        return
    if repeats is None:
        assert_matches_memory(edges, labels, chunks, **options)
    actual = ng.cluster_graph(frame, labels, repeats=repeats, **options)
    expected = ng.cluster_graph(graph, labels)
    assert (actual.directed, actual.n_edges) == (expected.directed, expected.n_edges)
    np.testing.assert_allclose(actual.to_scipy().toarray(), expected.to_scipy().toarray())
    np.testing.assert_array_equal(actual.node_data["size"], expected.node_data["size"])


def test_sums_of_repeated_rows_do_not_depend_on_row_order():
    edges = make_random_table(n=10)
    expected, actual = (
        ng.cluster_graph(partition_table(table), np.arange(10)).to_scipy().toarray()
        for table in (edges, edges[::-1].reset_index(drop=True))
    )
    np.testing.assert_array_equal(actual, expected)


def test_cluster_graph_takes_column_names():
    edges = make_random_table().set_axis(["x", "y", "z"], axis=1)
    options = {"source": "y", "target": "x", "weight": "z", "directed": True}
    labels = list("cab") * 20
    expected = ng.cluster_graph(ng.Graph(edges, **options), labels)
    for table in (edges, partition_table(edges)):
        actual = ng.cluster_graph(table, labels, **options)
        assert list(actual.nodes) == list(expected.nodes)
        np.testing.assert_allclose(actual.to_scipy().toarray(), expected.to_scipy().toarray())


WEIGHTED = [(u, v, 1.0 + u) for u, v in BRIDGE_EDGES]
RECIPROCAL_ROWS = WEIGHTED + [(v, u, w) for u, v, w in WEIGHTED]


@pytest.mark.parametrize(
    "rows",
    [
        [*RECIPROCAL_ROWS, (0, 0, 2.0), (4, 4, 1.0), (0, 0, 2.0)],
        [*RECIPROCAL_ROWS, (0, 0, 2.0), (0, 0, 2.0), (0, 5, 1.0)],
        [*RECIPROCAL_ROWS, (0, 5, 0.0)],
        [(v, v, 1.0) for v in range(6)] * 2,
        [(u, v, 0.0) for u, v in BRIDGE_EDGES],
        [(u, v, 1e200) for u, v in BRIDGE_EDGES],
        [(u, v, 1e-200) for u, v in BRIDGE_EDGES],
    ],
)
def test_reciprocal_rule_applies_to_whole_table(rows):
    assert_matches_memory(make_table(rows), HALVES, chunks=5)


@pytest.mark.parametrize(
    "rename",
    [
        lambda ids: ids * -(10**15),
        lambda ids: ids.astype(np.uint8),
        lambda ids: ids.astype(np.uint64) + np.uint64(2**63),
        lambda ids: ids.astype("Int64"),
        lambda ids: ids / 2,
        lambda ids: ids.map(lambda i: ["NA", "nan", "007", "7", "β"][i] if i < 5 else f"g{i}"),
        lambda ids: ids.astype(str).astype("string[pyarrow]"),
        lambda ids: ids.astype(str).astype(pd.CategoricalDtype([str(i) for i in range(99)][::-1])),
    ],
)
def test_labels_follow_the_sorted_names(rename):
    edges = make_random_table(300, 30)
    edges = edges.assign(source=rename(edges.source), target=rename(edges.target))
    assert_matches_memory(edges, [f"c{i // 7}" for i in range(30)])


def test_column_selection_matches_memory():
    edges = make_random_table().set_axis(["To", "From", "score"], axis=1).assign(year=2001)
    assert_matches_memory(edges, np.arange(60) % 4, weight="score", directed=True)
    with pytest.raises(ValueError, match="no edge has the weight attribute 'scor'"):
        ng.score(partition_table(edges), np.arange(60), weight="scor")


def test_unassigned_vertices():
    edges = make_table(BRIDGE_EDGES)
    assert_matches_memory(edges, {0: "a", 1: "a", 4: "b"}, unassigned="singletons")
    with pytest.raises(ValueError, match="vertex 2 has no cluster"):
        ng.score(partition_table(edges), {0: "a", 1: "a", 4: "b"})


def test_the_partition_may_be_a_dask_table():
    partition = partition_table(
        pd.DataFrame({"node": [5, 4, 3, 2, 1, 0], "cluster": list("bbbaaa")})
    )
    assert ng.nedindex(partition_table(make_table(BRIDGE_EDGES)), partition) == pytest.approx(
        72 / 91
    )


def test_empty_chunks_and_an_empty_table():
    edges = make_random_table().sort_values("source", ignore_index=True)
    frame, labels = partition_table(edges, 6), np.arange(60) % 4
    assert_scores_equal(
        ng.score(frame[frame.source > 39], labels), ng.score(edges.query("source > 39"), labels)
    )
    assert np.isnan(ng.modularity(frame[frame.source < 0], []))


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ((4, 1, -2.0), "from 4 to 1 has the weight -2.0"),
        ((4, 1, np.nan), "from 4 to 1 has the weight nan"),
        ((4, 1, np.inf), "from 4 to 1 has the weight inf"),
        ((4, 1, 1e308), "add up to more than the float64 range allows"),
        ((4, None, 1.0), r"row 3 of the table's partition 1 .* has no target"),
    ],
)
def test_error_identifies_invalid_row(row, message):
    with pytest.raises(ValueError, match=message):
        ng.score(partition_table(make_table([*WEIGHTED, row]), 2), HALVES)


def test_a_table_that_changes_between_passes_is_refused():
    reads = iter(range(9))
    frame = dd.from_map(
        lambda _: make_table([(0, 1 + next(reads))]), [0], meta=make_table([(0, 1)])
    )
    with pytest.raises(ValueError, match="changed while it was being read"):
        ng.score(frame, [0, 0])


def test_edges_of_a_hub_spread_evenly_over_buckets():
    star = pd.DataFrame({"source": 0, "target": range(1, 8001)})
    with open_session(ThreadPool(), 1) as session:
        edge_table = EdgeTable(partition_table(star), GraphOptions(), session, chunk_size=500)
        assert edge_table.reduce_edges(lambda edges: len(edges.sources), max) < 600
    assert edge_table.totals.n_edges == 8000


RING = [(i, (i + 1) % 30, 1.0 + i % 4) for i in range(30)]
RECIPROCAL_RING = [*RING, *((v, u, w) for u, v, w in RING)]


@pytest.mark.parametrize("extra_row", [(0, 9, 5.0), (4, 4, 2.0)])
def test_one_way_row_does_not_double_other_weights(extra_row):
    edges = make_table([*RECIPROCAL_RING, extra_row])
    assert_matches_memory(edges, np.arange(30) // 10)
    assert ng.Graph(edges).total_weight == sum(w for *_, w in RING) + extra_row[2]


@pytest.mark.parametrize(
    "columns",
    [
        {"head": list("abcd"), "relation": list("xyxy"), "tail": list("bcda")},
        {"year": [2001, 2002, 2003, 2003], "x": [1, 2, 3, 4], "y": [2, 3, 4, 1], "count": 3},
    ],
)
def test_column_names_select_endpoints(columns):
    assert_matches_memory(pd.DataFrame(columns), [0, 0, 1, 1])


@pytest.mark.parametrize(
    "edges",
    [
        pd.DataFrame({"userId": [1, 1, 2], "movieId": [1, 2, 1]}),
        pd.DataFrame({"x": [1, 2, 3, 4], "y": [2, 3, 4, 1], "z": [3, 4, 1, 2]}),
        pd.DataFrame({"source": [1, 2], "target": ["2", "1"]}),
        pd.DataFrame({"source": [1], "target": [2], "count": [1], "score": [2]}),
        pd.DataFrame([(u, v, u + v) for u in range(4) for v in range(u)], columns=[*"uvx"]),
        make_table([*RECIPROCAL_RING, (0, 1, 9.0)]),
    ],
)
def test_invalid_table_raises_same_error_as_pandas(edges):
    with pytest.raises(ValueError, match=r"=") as in_memory:
        ng.Graph(edges)
    with pytest.raises(ValueError, match=r"=") as chunked_error:
        ng.score(
            partition_table(edges, 2),
            dict.fromkeys(pd.concat([edges.iloc[:, 0], edges.iloc[:, 1]]), 0),
        )
    assert str(chunked_error.value) == str(in_memory.value)
