"""Tables, files and collections of graphs as a ``MultilayerGraph``."""

import datetime
import gzip

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import nedgraph as ng

LOG = pd.DataFrame(
    {"source": list("abacd"), "target": list("bacdc"), "t": [0, 1800, 1801, 7200, 7300]}
)
HOURLY_EDGES = [{"ab": 2, "ac": 1}, {"cd": 2}]
MPX = """-- a comment
#TYPE multiplex
#LAYERS
work,UNDIRECTED
advice,DIRECTED
#ACTOR ATTRIBUTES
age,NUMERIC
#EDGE ATTRIBUTES
work,weight,NUMERIC
#ACTORS
a,30
b,NA
unconnected,5
#EDGES
a,b,work,2
b,a,work,2
c,a,advice
"""


def list_layer_edges(graph):
    layers = []
    for key in graph.layers:
        layer = graph.get_layer(key)
        entries, names = layer.to_scipy().todok().items(), layer.nodes
        layers.append(
            {f"{names[u]}{names[v]}": w for (u, v), w in entries if graph.directed or u <= v}
        )
    return layers


def make_log(times):
    return pd.DataFrame({"source": "a", "target": "b", "t": times})


@pytest.mark.parametrize("container", [pd.DataFrame, pl.from_pandas, pa.table])
@pytest.mark.parametrize(
    ("times", "window"),
    [
        (LOG.t, 3600),
        (LOG.t, "3600"),
        (LOG.t, "1h"),
        (LOG.t / 3600, 1.0),
        (pd.to_timedelta(LOG.t, unit="s"), datetime.timedelta(hours=1)),
        (pd.to_datetime(LOG.t, unit="s"), np.timedelta64(1, "h")),
        (pd.to_datetime(LOG.t, unit="s", utc=True), "60min"),
        (pd.to_datetime(LOG.t, unit="s").astype(str), "1h"),
        (pd.Series(["0:00", "0:30", "0:30:01", "2:00", "2:01"]), "1h"),
    ],
)
def test_contacts_in_a_window_add_up(container, times, window):
    graph = ng.MultilayerGraph(container(LOG.assign(t=times)), time="t", window=window)
    assert graph.ordered
    assert list_layer_edges(graph) == HOURLY_EDGES


@pytest.mark.parametrize(
    ("times", "window", "expected"),
    [
        ([0.25, 0.3], 0.1, ["0.2", "0.3"]),
        ([-1, 0], 10, ["-10", "0"]),
        (["2024-01-31", "2024-02-01", "2024-02-29"], "1M", ["2024-01-01", "2024-02-01"]),
        (["2024-03-31", "2024-04-01"], "3 months", ["2024-01-01", "2024-04-01"]),
        (["2024-01-03", "2024-01-07", "2024-01-08"], "1w", ["2024-01-01", "2024-01-08"]),
        (
            [datetime.date(2024, 1, 3), datetime.date(2024, 1, 5)],
            "1d",
            ["2024-01-03", "2024-01-05"],
        ),
    ],
)
def test_layer_keys_are_window_starts(times, window, expected):
    graph = ng.MultilayerGraph(make_log(times), time="t", window=window)
    assert [str(key)[:10] for key in graph.layers] == expected


def test_windows_follow_daylight_saving_time():
    log = make_log(pd.date_range("2024-10-26", "2024-10-28 23:00", freq="h", tz="Europe/Paris"))
    daily = ng.MultilayerGraph(log, time="t", window="1D")
    assert list_layer_edges(daily) == [{"ab": 24}, {"ab": 25}, {"ab": 24}]
    assert ng.MultilayerGraph(log, time="t", window="1h").n_layers == 73


@pytest.mark.parametrize(
    ("keys", "options", "expected", "ordered"),
    [
        ([10, 9], {}, [9, 10], True),
        ([10, 9], {"ordered": False}, [9, 10], False),
        (["10.5", "9.5"], {}, ["9.5", "10.5"], True),
        (["work", "lunch"], {}, ["lunch", "work"], False),
        (["week 10", "week 9"], {"ordered": True}, ["week 9", "week 10"], True),
        (["Fri", "Thu"], {"layers": ["Wed", "Thu", "Fri"]}, ["Thu", "Fri"], True),
        (pd.Categorical(["Fri", "Thu"], ["Thu", "Fri"], True), {}, ["Thu", "Fri"], True),
    ],
)
def test_layer_order(keys, options, expected, ordered):
    graph = ng.MultilayerGraph(make_log(keys), layer="t", **options)
    assert (graph.layers.tolist(), graph.ordered) == (expected, ordered)


def test_layer_column_adds_repeats_but_counts_a_symmetric_list_once():
    table = LOG.assign(t=LOG.t // 3600)
    assert list_layer_edges(ng.MultilayerGraph(table, layer="t")) == HOURLY_EDGES
    symmetric = table.drop(index=2)
    assert list_layer_edges(ng.MultilayerGraph(symmetric, layer="t")) == [{"ab": 1}, {"cd": 1}]
    counted = ng.MultilayerGraph(symmetric, layer="t", repeats="count")
    assert list_layer_edges(counted) == [{"ab": 2}, {"cd": 2}]


def test_a_vertex_without_an_edge_is_absent_unless_listed():
    graphs = {"x": nx.Graph([("a", "b")]), "y": nx.Graph([("b", "c")])}
    graphs["y"].add_node("a")
    assert ng.MultilayerGraph(graphs).get_layer("y").nodes.tolist() == ["b", "c"]
    graph = ng.MultilayerGraph(graphs, nodes=pd.DataFrame({"name": ["z", "a"], "age": [1, 2]}))
    assert graph.get_layer("y").nodes.tolist() == ["a", "b", "c", "z"]
    assert graph.node_data["age"].dropna().to_dict() == {"a": 2, "z": 1}


def test_undirected_layer_among_directed_ones_has_both_arcs():
    graph = ng.MultilayerGraph([nx.DiGraph([("b", "a")]), nx.Graph([("a", "b")]), nx.Graph()])
    assert list_layer_edges(graph) == [{"ba": 1}, {"ab": 1, "ba": 1}, {}]


@pytest.mark.parametrize("name", ["log.csv", "log.csv.gz", "log.parquet"])
def test_table_files(tmp_path, name):
    table = LOG.assign(t=pd.to_datetime(LOG.t, unit="s"), weight=1.0)
    path = tmp_path / name
    table.to_parquet(path) if "parquet" in name else table.to_csv(path, index=False)
    assert list_layer_edges(ng.MultilayerGraph(path, time="t", window="1h")) == HOURLY_EDGES
    assert ng.MultilayerGraph(path, layer="t").n_layers == 5


@pytest.mark.parametrize("text", ["1 7 8 2.5\n2 8 9 1\n", "7 8 1 2.5\n8 9 2 1\n"])
def test_headerless_file_skips_the_layer_column(tmp_path, text):
    (path := tmp_path / "edges.txt").write_text(text)
    graph = ng.MultilayerGraph(path, layer=text.split().index("1"), nodes=["7"])
    assert list_layer_edges(graph) == [{"78": 2.5}, {"89": 1}]
    assert graph.nodes.tolist() == [7, 8, 9]


def test_mpx(tmp_path):
    (path := tmp_path / "office.mpx.gz").write_bytes(gzip.compress(MPX.encode()))
    graph = ng.MultilayerGraph(path)
    assert (graph.layers.tolist(), graph.ordered) == (["advice", "work"], False)
    assert list_layer_edges(graph) == [{"ca": 1}, {"ab": 2, "ba": 2}]
    assert graph.node_data["age"].dropna().to_dict() == {"a": 30}
    ordered = ng.MultilayerGraph(path, ordered=True, directed=False, weight=None)
    assert list_layer_edges(ordered) == [{"ab": 1}, {"ac": 1}]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("multiplex", "multilayer", "line 2: only the type multiplex"),
        ("#ACTORS", "#PEOPLE", "line 10: '#PEOPLE' is not a known section"),
        ("c,a,advice", "c,a", "line 17: 'c,a' needs 3 fields"),
        ("a,b,work,2", "a,b,work", "line 15: the weight is missing"),
    ],
)
def test_invalid_mpx(tmp_path, old, new, message):
    (path := tmp_path / "office.mpx").write_text(MPX.replace(old, new))
    with pytest.raises(ValueError, match=message):
        ng.MultilayerGraph(path)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (LOG, {}, "needs layer=, or time= and window="),
        (LOG, {"layer": "hour"}, 'layer="hour" is none of the columns'),
        (LOG, {"time": "t"}, "pass both time= and window="),
        (LOG, {"time": "t", "window": 1, "layer": "t"}, "layer does not apply"),
        (LOG, {"time": "t", "window": 0.01}, "730,001 layers, and the limit is 100,000"),
        (LOG, {"time": "t", "window": 0}, "positive"),
        (LOG, {"time": "t", "window": "soon"}, "positive duration"),
        (LOG[:0], {"layer": "t"}, "no rows"),
        (LOG.assign(weight=-1), {"layer": "t"}, "no negative weights"),
        (LOG.assign(weight=0), {"layer": "t"}, "no layer has an edge"),
        (make_log([1, None]), {"time": "t", "window": 1}, "row 1 .* has no time"),
        (make_log([1, np.inf]), {"time": "t", "window": 1}, "row 1 .* has the time 'inf'"),
        (make_log(["2024-01-01", ""]), {"time": "t", "window": "1h"}, "row 1 .* has no time"),
        (make_log(["1/2/2024"]), {"time": "t", "window": "1h"}, "ISO 8601"),
        (make_log(["2024-01-01"]), {"time": "t", "window": 5}, "positive duration"),
        (make_log([1.7e12]), {"time": "t", "window": "1h"}, "as seconds"),
        (make_log(["x", None]), {"layer": "t"}, "row 1 .* has no layer"),
        (make_log(["Thu", "Fri"]), {"layer": "t", "ordered": True}, "no evident order"),
        (make_log(["Thu", "Fri"]), {"layer": "t", "layers": ["Thu"]}, "'Fri' is not listed"),
        ([ng.Graph([(0, 1, -1)], signed=True)], {}, "signed"),
        ([], {}, "no graphs"),
    ],
)
def test_invalid_input(table, options, message):
    with pytest.raises(ValueError, match=message):
        ng.MultilayerGraph(table, **options)
