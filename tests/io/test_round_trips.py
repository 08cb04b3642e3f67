"""Seeded property tests: every written file reads back with no option."""

import random
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest

import nedgraph as ng

NAME_POOLS = [
    ["1", "2", "3", "4", "5", "NA", "Total", "X", "NULL", "-"],
    ["250.0", "250.00", "250", "1e+05", "100000", "1.23457E+17", "1,000", "1000", "007", "0.5"],
    ["source", "target", "node", "cluster", "weight", "string", "int", "P1;P2", "P1", "P2"],
    ["#N/A", "# a", "%", "*Vertices 2", "{}", "a b", "a\xa0b", "é", "e\u0301", "\\N", "=1", "'=1"],
    [" a", "a ", "a\nb", "a\tb", '"', 'a"b', "'", "a,b", "a|b", "<&>", "😀", "---", "(a", "x\t{}"],
]


def sample_names(rng):
    pool = rng.choice([*NAME_POOLS, sum(NAME_POOLS, [])])  # noqa: RUF017
    return rng.sample(pool, rng.randint(2, 7))


def describe_graph(graph):
    entries, names = graph.to_scipy().tocoo(), list(map(str, graph.nodes))
    arcs = {(names[u], names[v], w) for u, v, w in zip(*entries.coords, entries.data, strict=True)}
    sides = dict(zip(names, graph.side, strict=True)) if graph.bipartite else None
    return set(names), arcs, graph.directed, graph.signed, sides


@pytest.mark.parametrize("suffix", ["csv", "tsv", "edgelist", "parquet", "graphml", "gexf"])
def test_graphs_round_trip(tmp_path, csv_backend, suffix):
    rng, path = random.Random(suffix), tmp_path / f"graph.{suffix}"
    for _ in range(60):
        names, kind = sample_names(rng), rng.choice(["plain", "directed", "signed", "bipartite"])
        left, right = (names[:1], names[1:]) if kind == "bipartite" else (names, names)
        pairs = sorted({(rng.choice(left), rng.choice(right)) for _ in range(rng.randint(1, 12))})
        choices = [-1.5, 2] if kind == "signed" else rng.choice([[1], [0.5, 2005]])
        graph = ng.Graph(
            [(*pair, rng.choice(choices)) for pair in pairs],
            nodes=(left, right) if kind == "bipartite" else names,
            repeats="count",
            **{kind: True} if kind != "plain" else {},
        )
        ng.write_graph(graph, path, rng.choice([None, [i % 2 for i in range(len(names))]]))
        assert describe_graph(ng.read_graph(path)) == describe_graph(graph)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet", "json"])
def test_partitions_round_trip(tmp_path, csv_backend, suffix):
    rng, path = random.Random(suffix), tmp_path / f"partition.{suffix}"
    for _ in range(60):
        labels = rng.choice([sample_names(rng), ["1", "1.0"], [0, 1]])
        expected = {name: rng.choice(labels) for name in sample_names(rng)}
        ng.write_partition(expected, path)
        actual = {str(name): str(label) for name, label in ng.read_partition(path).items()}
        assert actual == {name: str(label) for name, label in expected.items()}


@pytest.mark.parametrize("suffix", ["csv", "parquet", "json"])
def test_tracked_partitions_keep_the_graph_column(tmp_path, suffix):
    expected = ng.track({"Mon": ng.Graph([("a", "b")]), "Tue": ng.Graph([("a", "b"), ("c", "d")])})
    ng.write_partition(expected, tmp_path / f"track.{suffix}")
    actual = ng.read_partition(tmp_path / f"track.{suffix}").reset_index()
    assert actual.to_dict("list") == expected.to_dict("list")


def test_networkx_reads_edgelist_output(tmp_path):
    ng.write_graph([("a", "b", 2.5), ("b", "c", 1)], tmp_path / "g.edgelist")
    edges = nx.read_edgelist(tmp_path / "g.edgelist").edges(data="weight")
    assert list(edges) == [("a", "b", 2.5), ("b", "c", 1)]


def test_missing_reverse_rows_never_change_a_weight():
    forward = [(i, (i + 1) % 100, 1.5) for i in range(100)]
    backward = [(v, u, w) for u, v, w in forward]
    assert {ng.Graph(forward + backward[count:]).total_weight for count in range(101)} == {150}


def test_explicit_columns_are_read_verbatim(write_input):
    frame = pd.DataFrame({"x": ["a", "b", "NULL"], "y": ["b", "a;b", "a"]})
    assert ng.Graph(frame, source="x", target="y").n_nodes == 4
    with pytest.warns(UserWarning, match="line 4: 'NULL'"):
        assert ng.read_graph(write_input(frame.to_csv()), source="x", target="y").n_nodes == 4


def test_tables_of_release_0_2_open():
    directory = Path(__file__).parents[1] / "stored" / "2"
    names = ng.read_graph(directory / "reserved-names.csv").nodes.tolist()
    assert names == ["Ann", "P1", "P1;P2", "P2", "Total"]
    assert ng.read_graph(directory / "signed.csv", signed=True).total_weight == 1.5
    assert ng.read_graph(directory / "bipartite.csv", bipartite=True).side.tolist() == [0, 0, 1]
    assert ng.io.read_cover(directory / "cover.csv") == {0: {"a", "=b"}, 1: {"=b", "c, d"}}
    assert ng.read_partition(directory / "hierarchy.csv").tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("name", ["NULL", "\\N", "Total", "nan", "1.23457E+17", '"#N/A"', "NA"])
@pytest.mark.parametrize(
    ("header", "suffix"),
    [
        ("source,target", ""),
        ("source,target,weight", ",2"),
        ("source,target,type,source_cluster,target_cluster", ",Directed,0,0"),
        ("node,cluster", ""),
    ],
)
def test_suspect_names_in_tables_of_release_0_2_open(write_input, name, header, suffix):
    """Release 0.2.0 quoted single fields, and only for a separator or a comment prefix."""
    path = write_input(header + "".join(f"\n{x},1{suffix}" for x in [2, name, 3, 4]))
    if (name, header) == ("NA", "source,target"):  # indistinguishable from R's missing value
        with pytest.raises(ValueError, match=r"line 3: .*text_names=True"):
            ng.read_graph(path)
        return
    with pytest.warns(UserWarning, match="line 3"):
        names = ng.read_partition(path).index if "node" in header else ng.read_graph(path).nodes
    assert name.strip('"') in names


def test_labels_that_resemble_attribute_dicts_do_not_hide_the_separator(write_input):
    path = write_input("node,cluster\na b,c d\nx,{}\ny,{}\nz,{}\n")
    assert ng.read_partition(path).to_dict() == {"a b": "c d", "x": "{}", "y": "{}", "z": "{}"}
