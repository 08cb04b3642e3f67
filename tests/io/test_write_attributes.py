"""Round trips of names, attributes, signs and sides through written files."""

import os
import random
import signal
import subprocess
import sys
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from support import make_bridge_graph

import nedgraph as ng
from nedgraph.io import write_extended

GEXF = """<?xml version="1.0" encoding="ISO-8859-1"?>
<gexf xmlns="http://www.gexf.net/1.2draft" xmlns:viz="http://www.gexf.net/1.2draft/viz"
version="1.2">
<graph><!-- kept -->
<attributes class="edge"><attribute id="0" title="since" type="integer"/></attributes>
<attributes class="node"><attribute id="0" title="cluster" type="string"/></attributes>
<nodes>
<node id="1" label="é > 1"><attvalues><attvalue for="0" value="old"/></attvalues></node>
<node id="2" label="b"><viz:color r="1" g="2" b="3"/><viz:position x="4" y="5" z="0"/></node>
<node id="3" label="c" />
</nodes>
<edges><edge id="0" source="1" target="2"><attvalues><attvalue for="0" value="1999"/></attvalues>
</edge>
<edge id="1" source="2" target="3" weight="2"/></edges></graph></gexf>"""
GRAPHML = """<?xml version="1.0" encoding="ISO-8859-1"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="cluster" for="node" attr.name="cluster" attr.type="string"/>
<key id="n" for="node" attr.name="name" attr.type="string"/>
<key id="s" for="edge" attr.name="since" attr.type="int"/>
<graph edgedefault="undirected"><!-- kept -->
<node id="n1"><data key="n">é > 1</data><data key="cluster">old</data></node>
<node id="n2"><data key="n">b</data></node><node id="n3"><data key="n">c</data></node>
<edge source="n1" target="n2"><data key="s">1999</data></edge><edge source="n2" target="n3"/>
</graph></graphml>"""
MARKUP = [("gexf", GEXF, nx.read_gexf), ("graphml", GRAPHML, nx.read_graphml)]
SUFFIXES = ["csv", "parquet", "graphml", "gexf"]


@pytest.mark.parametrize(("suffix", "text", "read"), MARKUP, ids=["gexf", "graphml"])
def test_adding_clusters_preserves_the_document(write_input, tmp_path, suffix, text, read):
    input_path, output_path = (
        write_input(text.encode("latin-1"), f"in.{suffix}"),
        tmp_path / f"out.{suffix}",
    )
    ng.write_graph(
        ng.read_graph(input_path, weight="since"),
        output_path,
        [4, 4, 5],
        node_data={"z&": {"b": 0.5}},
    )
    expected, actual = read(input_path), read(output_path)
    for node, label in zip(expected.nodes.values(), [4, 4, 5], strict=True):
        node.update(
            {"previous_cluster": node["cluster"]} if "cluster" in node else {}, cluster=label
        )
    list(expected.nodes.values())[1]["z&"] = 0.5
    assert (actual.nodes(data=True), actual.adj) == (expected.nodes(data=True), expected.adj)
    assert "<!-- kept -->" in output_path.read_text("utf-8")
    assert ng.read_partition(output_path).to_dict() == {"é > 1": 4, "b": 4, "c": 5}
    ng.write_graph(ng.read_graph(output_path), input_path, [4, 4, 5])
    assert input_path.read_bytes() == output_path.read_bytes()


@pytest.mark.parametrize(("suffix", "text", "read"), MARKUP, ids=["gexf", "graphml"])
def test_node_table_attributes_and_vertices_are_added(write_input, tmp_path, suffix, text, read):
    table, output_path = (
        pd.DataFrame({"age": [1, 2, 3, 4]}, ["c", "b", "é > 1", "new"]),
        tmp_path / "out",
    )
    ng.write_graph(
        ng.read_graph(write_input(text.encode("latin-1")), nodes=table), output_path, format=suffix
    )
    assert ng.read_graph(output_path).node_data["age"].to_dict() == table["age"].to_dict()
    assert 1999 in [since for *_, since in read(output_path).edges(data="since")]


def test_read_options_apply_to_the_written_graph(write_input, tmp_path):
    graph = ng.read_graph(write_input(GEXF.encode("latin-1")), weight="since", directed=True)
    with pytest.warns(UserWarning, match="left out: the edges' 'weight'"):
        ng.write_graph(graph, tmp_path / "out.gexf")
    actual = ng.read_graph(tmp_path / "out.gexf")
    assert actual.directed and (actual.to_scipy() != graph.to_scipy()).nnz == 0


@pytest.mark.parametrize("suffix", ["graphml", "gexf"])
@pytest.mark.parametrize("names", [["a", "b", "c"], [0, 1, 2], ["n0", "n1", "n2"]])
def test_attributes_round_trip(tmp_path, suffix, names):
    table = pd.DataFrame(
        {
            "text": ['<"&\n', "007", None],
            "count": pd.array([2**40, None, -1]),
            "flag": [True, False, True],
            "x": [0.1, np.inf, 1e-30],
            "y": [1.5, 2, 3],
        },
        names,
    )
    graph, path = nx.path_graph(names), tmp_path / f"g.{suffix}"
    nx.set_node_attributes(graph, "same", "label")
    nx.set_node_attributes(graph, {name: f"{name}!" for name in names}, "name")
    ng.write_graph(graph, path, node_data=table[::-1])
    actual = ng.read_graph(path).node_data
    pd.testing.assert_frame_equal(
        actual[table.columns], table.rename_axis("node"), check_index_type=False
    )
    assert len(set(actual.columns) - {"z"}) == len(table.columns) + 2
    assert (ElementTree.parse(path).find(".//{*}position") is not None) == (suffix == "gexf")


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_signs_and_sides_round_trip(tmp_path, get_edges, suffix):
    path = tmp_path / f"g.{suffix}"
    signed = ng.Graph(
        [("a", "b", -1), ("b", "c", 1), ("d", "d", -1)], signed=True, nodes=[*"abcde"]
    )
    ng.write_graph(signed, path)
    assert get_edges(ng.read_graph(path, signed=True)) == get_edges(signed)
    bipartite_graph = ng.Graph([(0, 0), (0, 1), (1, 1)], nodes=(3, 3), bipartite=True)
    ng.write_graph(bipartite_graph, path)
    actual = ng.read_graph(path, bipartite=True)
    assert (actual.nodes.tolist(), actual.side.tolist()) == (
        bipartite_graph.nodes.tolist(),
        bipartite_graph.side.tolist(),
    )
    assert get_edges(actual) == get_edges(bipartite_graph)


NAME_FRAGMENTS = [
    *"a1 \t\n\r<>&\"'#%{},;é\x85\u2028\U0001f600",
    "e\u0300",
    "n0",
    "007",
    "1.0",
    "NA",
    "]]>",
    "&amp;",
]
ATTRIBUTE_NAMES = ["name", "label", "id", "weight", "SUID", "x", "a {b} <&>", ""]


@pytest.mark.parametrize("suffix", ["graphml", "gexf"])
@pytest.mark.parametrize("seed", range(20))
def test_arbitrary_names_round_trip_without_options(tmp_path, suffix, seed):
    rng, path = random.Random(seed), tmp_path / f"g.{suffix}"
    texts = ["z" + "".join(rng.choices(NAME_FRAGMENTS, k=3)) for _ in range(4)]
    texts = list(dict.fromkeys([*texts, *rng.sample(NAME_FRAGMENTS, 6)]))
    names = rng.choice(
        [texts, texts, [5, 3, 0, 9], ["n2", "n0", "n1", "n1::n0"], ["1.0", "1", "2", "02"]]
    )
    kind = rng.choice(["plain", "directed", "signed", "bipartite"])
    left, right = names[:2], names[2:]
    weights = [-1.5 if kind == "signed" else 1e-30, 0.1 + 0.2]
    nodes, options = (
        (left, right) if kind == "bipartite" else names,
        {} if kind == "plain" else {kind: True},
    )
    graph = ng.Graph(list(zip(left, right[:2], weights, strict=True)), nodes=nodes, **options)
    attributes = {
        name: [f"{rng.choice(texts)}!" for _ in names] for name in rng.sample(ATTRIBUTE_NAMES, 3)
    }
    ng.write_graph(graph, path, node_data=attributes)
    for _ in range(2):  # as a new document, and as an extended one
        actual = ng.read_graph(path)
        assert actual.nodes.tolist() == names
        assert (actual.directed, actual.signed, actual.bipartite) == (
            graph.directed,
            graph.signed,
            graph.bipartite,
        )
        assert (actual.to_scipy() != graph.to_scipy()).nnz == 0
        columns = list(actual.node_data.to_dict("list").values())
        assert all(values in columns for values in attributes.values())
        attributes["added"] = [f"{name}?" for name in names]
        ng.write_graph(actual, path, node_data={"added": attributes["added"]})


@pytest.mark.parametrize("suffix", ["graphml", "gexf"])
def test_chunk_size_does_not_change_an_extended_document(tmp_path, monkeypatch, suffix):
    getattr(nx, f"write_{suffix}")(nx.karate_club_graph(), path := tmp_path / f"g.{suffix}")
    graph = ng.read_graph(path)
    ng.write_graph(graph, path, [0] * 34)
    expected = path.read_bytes()
    monkeypatch.setattr(write_extended, "_CHUNK_SIZE", 700)
    ng.write_graph(graph, path, [0] * 34)
    assert path.read_bytes() == expected


def test_undeclared_prefixes_and_nested_nodes_are_preserved(write_input):
    nodes = '<node id="a"><graph><node id="b"><y:Shape/></node></graph></node>'
    path = write_input(f"<graphml><graph>{nodes}</graph></graphml>", "g.graphml")
    ng.write_graph(ng.read_graph(path), path, {"a": 1, "b": 2})
    assert ng.read_partition(path).to_dict() == {"a": 1, "b": 2}
    assert "<y:Shape/>" in path.read_text()


def test_covers_round_trip(tmp_path):
    graph = nx.compose(nx.complete_graph(5), nx.complete_graph(range(4, 9)))
    graph = nx.disjoint_union(graph, nx.complete_graph(20))
    cover = ng.overlap(graph, [0] * 5 + [1] * 4 + [2] * 20)
    ng.write_graph(graph, tmp_path / "g.graphml", cover)
    table = ng.read_graph(tmp_path / "g.graphml").node_data
    assert table.loc[4].to_dict() == {"cluster": 0, "clusters": "0;1"}
    for name in ("c.csv", "c.json"):
        ng.write_partition(cover, tmp_path / name)
        assert list(ng.io.read_cover(tmp_path / name).values()) == cover.communities


def test_hierarchy_levels_and_sides_are_written(tmp_path):
    graph = ng.Graph(nx.davis_southern_women_graph(), bipartite=True)
    ng.write_partition(ng.leiden(graph), tmp_path / "p.csv")
    assert pd.read_csv(tmp_path / "p.csv")["side"].tolist() == graph.side.tolist()
    tree = ng.hierarchy(club := nx.karate_club_graph(), max_size=4)
    ng.write_partition(tree, tmp_path / "h.parquet")
    assert pd.read_parquet(tmp_path / "h.parquet")["cluster"].equals(tree.to_frame()["cluster"])
    ng.write_graph(club, tmp_path / "h.gexf", tree)
    table = ng.read_graph(tmp_path / "h.gexf").node_data
    assert table["cluster"].tolist() == tree.leaves.labels.tolist()
    assert table["level_0"].tolist() == tree.level(0).labels.tolist()


def test_unknown_suffix_requires_format_option(tmp_path):
    with pytest.raises(ValueError, match=r"cannot write 'dot'.*format="):
        ng.write_graph(make_bridge_graph(), tmp_path / "g.dot")
    ng.write_graph(make_bridge_graph(), tmp_path / "g.dat", format="csv")
    assert [path.name for path in tmp_path.iterdir()] == ["g.dat"]


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_sigterm_leaves_no_temporary_file(write_input):
    path = write_input("old")
    program = (
        "import signal, sys; from nedgraph.io import atomic_write\n"
        "with atomic_write(sys.argv[1]): signal.raise_signal(signal.SIGTERM)"
    )
    assert subprocess.run([sys.executable, "-c", program, path]).returncode == -signal.SIGTERM
    assert (path.read_text(), list(path.parent.iterdir())) == ("old", [path])
