import csv
import json
import os

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from support import HALVES, make_bridge_graph, make_random_graph

import nedgraph as ng
from nedgraph.io import atomic_write, write_table

FORMULAS = ["=1+1", "+7", "-x", "@SUM(A1)", "\t=1", "\r=1", " =1"]
NAMES = [
    *("C#1", "HLA-A, B", "1e3", "β-cat", "MARCH1", "NA", "nan", "007", "7", "#ai", "# a", "%"),
    *('5" disk', "a;b|c", "two\nlines", " padded ", "'=1", "'", "a '", "<&>", "source", "target"),
    *FORMULAS,
]
GRAPH_SUFFIXES = ["csv", "tsv", "txt", "csv.gz", "tsv.bz2", "parquet", "graphml", "gexf.xz"]


@pytest.mark.parametrize("suffix", GRAPH_SUFFIXES)
@pytest.mark.parametrize("names", [NAMES, range(-3, len(NAMES) - 3)], ids=["text", "integers"])
@pytest.mark.parametrize(("directed", "weighted"), [(0, 0), (0, 1), (1, 0), (1, 1)])
def test_graphs_round_trip_with_special_names(
    tmp_path, get_edges, suffix, names, directed, weighted
):
    graph = make_random_graph(3, len(names), 20, directed, weighted, loops=True)
    assert nx.number_of_isolates(graph)
    graph = ng.Graph(nx.relabel_nodes(graph, dict(enumerate(names))))
    path = tmp_path / f"graph.{suffix}"
    ng.write_graph(graph, path, partition=np.arange(len(names)) % 3)
    actual = ng.read_graph(path)
    assert (sorted(actual.nodes), actual.directed) == (sorted(names), graph.directed)
    assert get_edges(actual) == get_edges(graph)
    assert get_edges(ng.read_graph(path, weight=None)) == dict.fromkeys(get_edges(graph), 1)


@pytest.mark.parametrize("suffix", GRAPH_SUFFIXES)
@pytest.mark.parametrize("n", [0, 1, 3])
def test_edgeless_graphs_round_trip(tmp_path, suffix, n):
    ng.write_graph(nx.empty_graph(n), tmp_path / f"g.{suffix}")
    actual = ng.read_graph(tmp_path / f"g.{suffix}")
    assert (actual.nodes.tolist(), actual.n_edges) == (list(range(n)), 0)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet", "json", "csv.gz"])
@pytest.mark.parametrize(
    "partition",
    [
        {name: i % 3 for i, name in enumerate(NAMES)},
        {5: "T cell", -2: "=B", 9: None},
        {"node": "cluster", "b": "x"},
        {},
    ],
)
def test_partitions_round_trip_with_special_names(tmp_path, suffix, partition):
    ng.write_partition(partition, tmp_path / f"p.{suffix}")
    assert ng.read_partition(tmp_path / f"p.{suffix}").to_dict() == partition


@pytest.mark.parametrize("suffix", ["csv", "parquet", "json"])
def test_positional_labels_round_trip(tmp_path, suffix):
    ng.write_partition([4, 4, -1, 0], tmp_path / f"p.{suffix}")
    assert ng.read_partition(tmp_path / f"p.{suffix}").tolist() == [4, 4, -1, 0]


@pytest.mark.parametrize(("suffix", "read"), [("graphml", nx.read_graphml), ("gexf", nx.read_gexf)])
@pytest.mark.parametrize("labels", [[0, 1], [7, 2**40], ["T <cell>", "B"]])
def test_networkx_reads_the_cluster_attribute(tmp_path, suffix, read, labels):
    ng.write_graph(
        make_bridge_graph(), tmp_path / f"g.{suffix}", dict(zip(labels, HALVES, strict=True))
    )
    graph = read(tmp_path / f"g.{suffix}")
    assert dict(graph.nodes(data="cluster")) == {str(v): labels[v // 3] for v in range(6)}
    assert graph.number_of_edges() == 7


@pytest.mark.parametrize("escape", [True, False])
def test_formulas_are_written_as_text(tmp_path, escape):
    ng.write_partition({name: name for name in FORMULAS}, tmp_path / "p", escape_formulas=escape)
    with open(tmp_path / "p", newline="") as file:
        assert list(csv.reader(file))[1:] == [["'" * escape + name] * 2 for name in FORMULAS]


def test_write_table_escapes_text_and_encodes_missing_values(tmp_path, capsys):
    table = pd.DataFrame({"=a": [-1, 2], "b": [np.nan, -0.5], "c": ["x,y", None]})
    write_table(table, "-")
    assert capsys.readouterr().out == '\'=a,b,c\n-1,"","x,y"\n2,"-0.5",""\n'
    write_table(table, tmp_path / "t.json")
    assert json.loads((tmp_path / "t.json").read_text())[0] == {"=a": -1, "b": None, "c": "x,y"}


@pytest.mark.parametrize(
    ("names", "suffix", "message"),
    [
        ([1, "1"], "csv", "the same name"),
        (["", "a"], "csv", "cannot be written"),
        (["\x07", "a"], "graphml", "control character"),
        (["a", "b"], "gml", "cannot write 'gml'"),
    ],
)
def test_unrepresentable_names_and_formats_are_rejected(write_input, names, suffix, message):
    path = write_input("old", f"g.{suffix}")
    with pytest.raises(ValueError, match=message):
        ng.write_graph(nx.path_graph(names), path)
    assert (path.read_text(), list(path.parent.iterdir())) == ("old", [path])


@pytest.mark.parametrize("failure", [KeyboardInterrupt, OSError])
def test_failed_write_preserves_the_existing_file(write_input, failure):
    path = write_input("old")
    with pytest.raises(failure), atomic_write(path) as file:
        file.write(b"new")
        raise failure
    assert (path.read_text(), list(path.parent.iterdir())) == ("old", [path])


@pytest.mark.skipif(os.name != "posix", reason="needs links and permissions")
def test_symlinks_and_permissions_are_preserved(write_input, tmp_path):
    path, link = write_input("old"), tmp_path / "link"
    path.chmod(0o600)
    link.symlink_to(path)
    with pytest.raises(ValueError, match="also an input"):
        ng.write_partition({"a": 0}, link, inputs=[path])
    ng.write_partition({"a": 0}, link)
    assert link.is_symlink()
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("node,cluster\na,0\n", 0o600)


def test_missing_directory_is_reported(tmp_path):
    with pytest.raises(FileNotFoundError, match="nowhere"):
        ng.write_partition({"a": 0}, tmp_path / "nowhere" / "p.csv")


def test_edge_table_warns_about_dropped_vertex_attributes(tmp_path):
    nx.write_graphml(nx.karate_club_graph(), tmp_path / "e.graphml")
    with pytest.warns(UserWarning, match="left out: the vertices' 'club'"):
        ng.write_graph(ng.read_graph(tmp_path / "e.graphml"), tmp_path / "o.csv")
