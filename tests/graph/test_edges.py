"""Edge lists: names, order, repeats and weights."""

from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse as sp

import nedgraph as ng

from_edges = ng.Graph.from_edges


def get_edges(graph):
    """Return each edge's weight by the names of its endpoints."""
    arcs, names = graph.to_scipy().tocoo(), graph.nodes.tolist()
    rows = zip(arcs.row, arcs.col, arcs.data, strict=True)
    return {(names[u], names[v]): w for u, v, w in rows if graph.directed or u <= v}


COLUMNS = {
    "list": list,
    "tuple": tuple,
    "generator": iter,
    "array": np.array,
    "objects": lambda values: np.array(values, object),
    "numpy scalars": lambda values: list(np.array(values)),
    "series": lambda values: pd.Series(values, index=range(len(values), 0, -1)),
    "nullable": lambda values: pd.Series(pd.array(values)),
    "categorical": lambda values: pd.Series(pd.Categorical(values, sorted(set(values))[::-1])),
    "arrow-backed": lambda values: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(values))),
    "arrow": pa.array,
    "chunks": lambda values: pa.chunked_array([pa.array(values)[:0], values[:1], values[1:]]),
    "dictionary chunks": lambda values: pa.chunked_array(
        [pa.array(part).dictionary_encode() for part in (values[:1], values[1:])]
    ),
}
NAMES = [
    [0, 1, 2],
    [4193, 7157, 100507],
    [-(2**63), 0, 2**63 - 1],
    [0.5, 1.0, 2.5],
    ["007", "7", "nan"],
    ["Z", "β-cat", "\U0001f9ec"],
]


@pytest.mark.parametrize("column", COLUMNS)
def test_names_are_preserved_and_sorted_in_every_container(column):
    make = COLUMNS[column]
    for a, b, c in NAMES:
        for make_targets in (make, list):
            graph = from_edges(make([c, b]), make_targets([b, a]), make([2, 3]))
            assert graph.nodes.tolist() == [a, b, c]
            assert {type(name) for name in graph.nodes.tolist()} == {type(a)}
            assert get_edges(graph) == {(a, b): 3, (b, c): 2}


@pytest.mark.parametrize("dtype", ["i1", "u1", "u4", "u8", ">i8"])
def test_integer_dtypes_combine_with_int64(dtype):
    graph = from_edges(np.array([9, 5], dtype), np.array([5, -1]))
    assert get_edges(graph) == {(-1, 5): 1, (5, 9): 1}


def test_large_uint64_names_do_not_overflow():
    graph = from_edges(np.array([2**64 - 1, 2**64 - 2], np.uint64), np.array([-1, -2]))
    assert graph.nodes.tolist() == [-2, -1, 2**64 - 2, 2**64 - 1]


@pytest.mark.parametrize("dtype", ["string[python]", "string[pyarrow]", str])
def test_pandas_string_dtypes_are_accepted(dtype):
    graph = from_edges(pd.Series(["b", "NA"], dtype=dtype), pd.Series(["NA", ""], dtype=dtype))
    assert get_edges(graph) == {("", "NA"): 1, ("NA", "b"): 1}


def test_names_of_mixed_types_have_one_order():
    sources, targets = [1, "1", (0, "a"), 2.5], ["1", (0, "a"), 2.5, frozenset([3])]
    graph = from_edges(sources, targets)
    assert (graph.n_nodes, graph.n_edges) == (5, 4)
    assert get_edges(from_edges(targets[::-1], sources[::-1])) == get_edges(graph)


def test_tuples_and_dates_are_names():
    cells = pd.MultiIndex.from_tuples([(0, 1), (0, 0)])
    assert from_edges(cells, [(0, 0), (1, 0)]).nodes.tolist() == [(0, 0), (0, 1), (1, 0)]
    days = pd.Series(pd.date_range("2020-01-01", periods=3))
    assert from_edges(days[:2], days[1:]).nodes.tolist() == days.tolist()


@pytest.mark.parametrize(
    "targets",
    [
        ["a", None],
        [1, float("nan")],
        np.array([1, np.nan]),
        np.ma.array([1, 2], mask=[0, 1]),
        pd.array([1, None]),
        pd.Series(["a", None], dtype="string"),
        pd.Series(["a", pd.NA], dtype=object),
        pd.Categorical(["a", None]),
        pa.array([1, None]),
        pa.array(["a", None]),
    ],
)
def test_missing_endpoint_reports_its_row(targets):
    with pytest.raises(ValueError, match=r"row 1 .* no target"):
        from_edges(pa.array(["x", "y"]), targets)


@pytest.mark.parametrize(
    ("rows", "directed", "expected"),
    [
        ([(0, 1), (0, 1), (1, 0)], False, {(0, 1): 1}),
        ([(0, 1), (0, 1), (1, 0)], True, {(0, 1): 1, (1, 0): 1}),
        ([(0, 0), (0, 0)], False, {(0, 0): 1}),
        ([(0, 1, 1), (0, 1, 1)], False, {(0, 1): 2}),
        ([(0, 1, 2), (1, 0, 3)], False, {(0, 1): 5}),
        ([(0, 1, 2), (1, 0, 2)], False, {(0, 1): 2}),
        ([(0, 1, 2), (1, 0, 2)], True, {(0, 1): 2, (1, 0): 2}),
        ([(0, 1, 2), (1, 0, 2), (1, 2, 3)], False, {(0, 1): 2, (1, 2): 3}),
        ([(0, 1, 2), (1, 0, 2), (1, 2, 0)], False, {(0, 1): 2}),
        ([(0, 1, 2), (1, 0, 2), (1, 1, 3)], False, {(0, 1): 2, (1, 1): 3}),
        ([(0, 1, 2), (1, 0, 2), (1, 1, 3), (1, 1, 3)], False, {(0, 1): 2, (1, 1): 6}),
        ([(1, 1, 3), (1, 1, 3)], False, {(1, 1): 6}),
    ],
)
def test_duplicate_and_reciprocal_rows_are_merged(rows, directed, expected):
    graph = from_edges(*zip(*rows, strict=True), directed=directed)
    assert get_edges(graph) == expected
    assert (graph.n_edges, graph.total_weight) == (len(expected), sum(expected.values()))


@pytest.mark.parametrize("one_way_rows", [[], [(5, 6, 1)]])
def test_repeated_loop_beside_reciprocal_rows_causes_a_warning(one_way_rows):
    with pytest.warns(UserWarning, match="loop at 1 add up"):
        ng.Graph([(0, 1, 2), (1, 0, 2), (1, 1, 3), (1, 1, 3), *one_way_rows], nodes=7)


def test_equal_pairs_among_unequal_pairs_add_up_with_a_warning():
    rows = [row for v in range(1, 5) for row in [(0, v, 1), (v, 0, v)]]
    with pytest.warns(UserWarning, match='3 pairs .* the 1 with equal .*repeats="count"'):
        assert ng.Graph(rows).total_weight == 14


def test_zero_weight_drops_the_edge_but_not_its_vertices():
    graph = from_edges(["a", "b"], ["b", "c"], [0, 1])
    assert (graph.n_nodes, graph.n_edges, graph.weighted) == (3, 1, False)


def test_nodes_option_sets_order_and_isolated_vertices():
    nodes = np.array([9, 3, 5])
    graph = from_edges([3], [9], nodes=nodes)
    nodes[0] = 0
    assert graph.nodes.tolist() == [9, 3, 5]
    assert get_edges(graph) == {(9, 3): 1}
    assert from_edges([], [], nodes=set("dcba")).nodes.tolist() == list("abcd")
    assert from_edges([], []).n_nodes == from_edges(*[pa.array([], "string")] * 2).n_nodes == 0


def test_weights_accept_any_real_type():
    graph = from_edges([0] * 4, [1, 2, 3, 4], [Decimal("0.5"), Fraction(1, 4), np.True_, 2**70])
    assert list(get_edges(graph).values()) == [0.5, 0.25, 1, 2**70]


@pytest.mark.parametrize(
    "weights",
    [
        *([1, invalid] for invalid in (np.nan, np.inf, -1, None, "2", 1j, 10**400, np.str_("2"))),
        np.ma.array([1, 2], mask=[0, 1]),
        pd.array([1, None]),
        pd.array([True, None]),
        pa.array([1.5, None]),
    ],
)
def test_invalid_weight_reports_its_edge_and_row(weights):
    with pytest.raises(ValueError, match="from 'b' to 'c' has the weight") as caught:
        from_edges(["a", "b"], ["b", "c"], weights)
    assert caught.value.row == 1


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (([0, 1], [1]), ValueError, "2 sources but 1 targets"),
        (([0], [1], [1, 2]), ValueError, "1 edges but weights"),
        (([0], [1], 2.0), TypeError, "a number per edge"),
        (([0], [1], pd.to_datetime(["2020-01-01"])), ValueError, "has the weight"),
        (([0, 0], [1, 1], [1e308, 1e308]), ValueError, "weight inf"),
        ((np.eye(2, dtype=int), [0, 1]), ValueError, "one-dimensional"),
        (("source", "target"), TypeError, "not str"),
        (({0, 1}, {1, 2}), TypeError, "not set"),
        (([0], [1], None, [0, 2]), ValueError, "vertex 1 is not among the nodes"),
        (([0], [1], None, [0, 1, 0]), ValueError, "two vertices are named 0"),
        (([0], [1], None, 2.5), TypeError, "collection of names"),
        (([0], [1], None, None, "no"), TypeError, "directed must be"),
    ],
)
def test_invalid_arguments_are_rejected(arguments, error, message):
    with pytest.raises(error, match=message):
        from_edges(*arguments)


@pytest.mark.parametrize("rename", [lambda v: v, lambda v: v * 10**9, lambda v: v / 2])
def test_large_edge_list_matches_scipy_for_any_row_order_and_worker_count(rename):
    rng = np.random.default_rng(0)
    n, m = 3000, 150_000
    sources, targets = (rng.random(m) ** 4 * n).astype(int), rng.integers(n, size=m)
    weights = rng.random(m)
    graph = from_edges(rename(sources), rename(targets), weights, directed=True, workers=2)
    assert abs(graph.to_scipy() - sp.csr_array((weights, (sources, targets)))).max() < 1e-12
    reversed_columns = [column[::-1] for column in (rename(sources), rename(targets), weights)]
    assert (
        from_edges(*reversed_columns, directed=True, workers=1).to_scipy() != graph.to_scipy()
    ).nnz == 0


def test_text_in_many_chunks_equals_text_in_lists():
    endpoints = np.random.default_rng(0).integers(500, size=(2, 2000)).astype(str)
    chunked = [
        pa.chunked_array([part.tolist() for part in np.split(column, 20)]) for column in endpoints
    ]
    assert get_edges(from_edges(*chunked)) == get_edges(from_edges(*endpoints.tolist()))


@pytest.mark.parametrize(
    "special_name", ["é", "", "a\0b", "\ud800", "😀", "\uffff", b"n1", 7, ("n1",)]
)
@pytest.mark.parametrize("container", [list, lambda items: np.fromiter(items, object)])
def test_long_and_short_text_columns_produce_the_same_vertices(special_name, container):
    sources, targets = ["n1", "n2", special_name, "𐀀"], ["n2", "Z", "n1", "n1"]
    short = ng.Graph.from_edges(sources, targets)
    long = ng.Graph.from_edges(container(sources * 15_000), container(targets * 15_000))
    assert long.nodes.tolist() == short.nodes.tolist()
    assert (long.to_scipy() != short.to_scipy()).nnz == 0


@pytest.mark.parametrize("missing", [None, float("nan")])
def test_missing_value_in_a_long_text_column_is_reported(missing):
    with pytest.raises(ValueError, match="60000"):
        ng.Graph.from_edges(["a"] * 60_000 + [missing], ["b"] * 60_001)
