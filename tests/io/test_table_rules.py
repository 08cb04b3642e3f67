"""The same rules select endpoints, weights and matrices in every table container."""

import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import nedgraph as ng
from nedgraph.io import load_graph

RNG = np.random.default_rng(0)
U, V = RNG.integers(1, 40, (2, 120))
ROW = np.arange(120)
W = 1 + ROW % 5
A, B = ([f"p{i}" for i in ids] for ids in (U, V))
DAY = [f"2024-01-{1 + i % 28:02}" for i in ROW]


@pytest.fixture(params=["csv", "xlsx", "parquet", "pandas", "arrow"])
def read_columns(request, tmp_path):
    """Return a function that converts columns to a graph through one container."""

    def read_container(columns, **options):
        frame, container = pd.DataFrame(columns), request.param
        if container in ("pandas", "arrow"):
            return ng.Graph(frame if container == "pandas" else pa.table(frame), **options)
        if container == "xlsx":
            pytest.importorskip("openpyxl")
        path = tmp_path / f"table.{container}"
        getattr(frame, "to_excel" if container == "xlsx" else f"to_{container}")(path, index=False)
        return ng.read_graph(path, **options)

    return read_container


@pytest.mark.parametrize(
    ("columns", "endpoints", "weights"),
    [
        ({"head": A, "relation": "is", "tail": B}, (A, B), None),
        ({"year": 2000 + W, "x": U, "y": V, "distance": W}, (U, V), None),
        ({"when": DAY, "caller": U, "callee": V, "count": W}, (U, V), W),
        ({"start station id": U, "end station id": V, "bike": ROW}, (U, V), None),
        ({"protein1": A, "protein2": B, "fusion": ROW, "combined_score": W}, (A, B), W),
        ({"geneA": A, "geneB": B, "p_value": 0.5, "edge_weight": W, "n": 2}, (A, B), W),
        (
            {"Entrez Gene Interactor A": U, "Entrez Gene Interactor B": V, "Score": "-"}
            | {"Official Symbol Interactor A": A, "Official Symbol Interactor B": B},
            (A, B),
            None,
        ),
        ({"level_0": A, "level_1": B, "0": W}, (A, B), W),
        ({"V1": U, "V2": V, "V3": W}, (U, V), W),
    ],
)
def test_column_names_select_endpoints_and_weights(
    read_columns, get_edges, columns, endpoints, weights
):
    expected = ng.Graph.from_edges(*endpoints, weights, directed=True)
    assert get_edges(read_columns(columns, directed=True)) == get_edges(expected)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"id": U, "pick1": V, "pick2": U[::-1]}, "'id', 'pick1', 'pick2'.*source= and target="),
        ({"gene": A, "drug": [f"d{i}" for i in V], "k": W, "m": W[::-1]}, "source= and target="),
        ({"name": [f"{a} (pp) {b}" for a, b in zip(A, B, strict=True)], "k": W}, "one column"),
        ({"tweet_id": 10**12 + ROW, "user": A, "retweeted_user": B}, "source= and target="),
        ({"ann": A, "bob": B, "from": 2000 + W, "to": 2010 + W}, "years.*source="),
        ({"V1": U, "V2": V, "V3": 1_500_000_000 + ROW}, "times.*weight="),
        ({"source": A, "target": B, "len": W}, "'len'.*weight="),
        ({"target": B, "date": DAY}, "one column|header="),
        ({"userId": U, "movieId": V, "rating": W}, "bipartite=True"),
        ({"source": A, "target": B, "count": W, "score": W}, "'count', 'score'.*weight="),
        ({"source": A, "target": B, "sign": W - 2}, "signed=True"),
        ({"ego": [1, 1, 1, 2, 2, 3], "alter": [2, 3, 4, 3, 4, 4], "tie": 0}, "every pair.*weight="),
        ({"who": ["Ann", "Bob"], "e1": [1, 0], "e2": [1, 1], "e3": [0, 1]}, "bipartite=True"),
    ],
)
def test_ambiguous_columns_name_the_option(read_columns, columns, message):
    with pytest.raises(ValueError, match=message):
        read_columns(columns)


def test_options_resolve_ambiguous_columns(read_columns, get_edges):
    ratings = {"userId": [1, 1, 2], "movieId": [1, 2, 2], "rating": [4, 3, 5]}
    graph = read_columns(ratings, bipartite=True)
    assert graph.nodes.tolist() == ["left:1", "left:2", "right:1", "right:2"]
    assert (graph.side.tolist(), graph.total_weight) == ([0, 0, 1, 1], 12)
    assert "rating" in repr(graph)
    assert read_columns(ratings, bipartite=False).n_nodes == 2
    log = {"at": DAY[:4], "x": [*"aabc"], "y": [*"bbaa"], "z": [*"cccb"]}
    counted = read_columns(log, source="x", target="y", repeats="count", nodes=[*"dcba"])
    assert get_edges(counted) == {("a", "b"): 3, ("a", "c"): 1}
    assert counted.nodes.tolist() == [*"dcba"]
    signed = read_columns({"from": [1, 2], "to": [2, 3], "sign": [1, -1]}, signed=True)
    assert get_edges(signed) == {(1, 2): 1, (2, 3): -1}


def test_matrix_layout_is_detected(read_columns, get_edges):
    entries = {"id1": [0, 1, 0, 0], "id2": [1, 0, 2, 0], "id3": [0, 2, 0, 0], "id4": [0] * 4}
    for columns in (entries, {"name": list(entries), **entries}):
        assert get_edges(read_columns(columns)) == {("id1", "id2"): 1, ("id2", "id3"): 2}
    events = read_columns(
        {"who": ["Ann", "Bob"], "x": [1, 0], "y": [1, 1], "z": [0, 0]}, bipartite=True
    )
    assert get_edges(events) == {("Ann", "x"): 1, ("Ann", "y"): 1, ("Bob", "y"): 1}
    assert events.side.tolist() == [0, 0, 1, 1, 1]


def test_named_index_is_a_column(tmp_path, get_edges):
    frame = pd.DataFrame({"target": [2, 3], "year": 2001}, pd.RangeIndex(1, 3, name="source"))
    pairs = pd.DataFrame({"x": A, "y": B}).groupby(["x", "y"]).size().to_frame("count")
    two_mode = pd.crosstab(pd.Series([*"aab"], name="who"), pd.Series([*"xyy"], name="what"))
    for table, options, expected in (
        (frame, {}, {(1, 2): 1, (2, 3): 1}),
        (pairs, {}, get_edges(ng.Graph(pairs.reset_index()))),
        (two_mode, {"bipartite": True}, {("a", "x"): 1, ("a", "y"): 1, ("b", "y"): 1}),
    ):
        table.to_parquet(tmp_path / "t")
        assert get_edges(ng.Graph(table, **options)) == expected
        assert get_edges(ng.read_graph(tmp_path / "t", **options)) == expected


def format_lines(*columns):
    return pd.DataFrame(dict(enumerate(columns))).to_csv(sep=" ", header=False, index=False)


@pytest.mark.parametrize(
    ("columns", "indices"),
    [
        ((A, "knows", B), None),
        ((DAY, A, B), None),
        ((U, V, W, 10**9 + ROW), None),
        ((A, B, "Activation", ROW), None),
        ((ROW // 20, U - 1, V), (0, 1, 2)),
        ((1000 + 20 * ROW, U, V), None),
        ((ROW, U, V), None),
        ((U, V, U[::-1], V[::-1]), None),
    ],
)
def test_headerless_columns_are_positional_or_rejected(write_input, columns, indices):
    path = write_input(format_lines(*columns))
    if indices is None:
        with pytest.raises(ValueError, match="source= and target="):
            ng.read_graph(path)
    else:
        summary = load_graph(path)[1]
        expected = [None if i is None else f"column {i}" for i in indices]
        assert [*summary.columns, summary.weight_column] == expected


@pytest.mark.parametrize("seven", ["7e+00", "0.7E+1", "7.000000000000000000e+00"])
def test_exponent_notation_is_parsed_as_integer_id(write_input, csv_backend, seven):
    path = write_input(f"from,to\n7,100000\n1e+05,8\n8,{seven}\n")
    assert ng.read_graph(path).nodes.tolist() == [7, 8, 100000]


@pytest.mark.parametrize("word", ["NA", "#N/A", "Total", "1.23457E+17"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r", "\n\n"])
def test_suspect_name_among_integers_reports_its_line(write_input, small_blocks, word, newline):
    rows = ["from,to", *(f"{i},{i + 1}" for i in range(400))]
    rows[300] = f"{word},5"
    path = write_input(newline.join(rows))
    with pytest.raises(
        ValueError, match=f"line {300 * newline.count(newline[-1]) + 1}: .*(text_names|comment)="
    ):
        ng.read_graph(path)
    assert word in ng.read_graph(path, text_names=True, comment="").nodes


@pytest.mark.parametrize(
    ("text", "n_nodes", "edges"),
    [
        ("% sym unweighted\n% 1 4 4\n1 2\n", 4, {(1, 2): 1}),
        ("% sym positive\n1 2\n1 2\n2 1\n2 3\n", 3, {(1, 2): 3, (2, 3): 1}),
        ("% asym positive\n1 2\n2 3 5\n3 1\n", 3, {(1, 2): 1, (2, 3): 5, (3, 1): 1}),
        ("% bip posweighted\n% 1 2 1\n2 1 3\n", 3, {("left:2", "right:1"): 3}),
    ],
)
def test_konect_header_metadata_is_applied(
    write_input, get_edges, csv_backend, text, n_nodes, edges
):
    graph = ng.read_graph(write_input(text))
    assert (graph.n_nodes, get_edges(graph)) == (n_nodes, edges)


def test_konect_bipartite_is_read_and_dynamic_is_rejected(write_input):
    graph = ng.read_graph(write_input("% bip unweighted\n% 1 2 1\n2 1\n"), bipartite=True)
    assert graph.side.tolist() == [0, 0, 1]
    with pytest.raises(ValueError, match="dynamic"):
        ng.read_graph(write_input("% sym dynamic\n1 2 +1 10\n1 2 -1 12\n"))


def test_commented_header_supplies_column_names(write_input):
    text = "#Record ID\tGene ID\tSymbol\tDrug\n1\t70\tA\tx\n2\t70\tA\ty\n3\t71\tB\tx\n"
    with pytest.raises(ValueError, match=r"'Gene ID'.*source="):
        ng.read_graph(write_input(text))
    assert ng.read_graph(write_input(text), source="Symbol", target="Drug").nodes.tolist() == [
        *"ABxy"
    ]


def test_signed_matrix_accepts_decimal_commas(write_input):
    text = ";a;b;c\na;0;-0,5;0\nb;-0,5;0;1\nc;0;1;0\n"
    expected = pd.read_csv(io.StringIO(text), sep=";", decimal=",", index_col=0).to_numpy()
    assert (ng.read_graph(write_input(text), signed=True).to_scipy().toarray() == expected).all()


@pytest.mark.parametrize("column_name", ["amount", "Volume", "flow", "trips"])
def test_flow_columns_are_weights(write_input, column_name):
    assert ng.read_graph(write_input(f"from,to,{column_name}\na,b,5\nb,c,2\n")).total_weight == 7


def test_names_that_differ_in_case_stay_distinct_with_a_warning(write_input):
    with pytest.warns(UserWarning, match=r"'Bob' and 'BOB'|'BOB' and 'Bob'"):
        assert ng.read_graph(write_input("from,to\nAnn,Bob\nBOB,Cy\n")).n_nodes == 4
