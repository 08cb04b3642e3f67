import io
import zipfile

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
from support import make_random_graph

import nedgraph as ng

MM = "%%MatrixMarket matrix coordinate real general\n"
GRAPHML = '<graphml><graph edgedefault="undirected"><node id="a"/>{}</graph></graphml>'


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("write", [nx.write_gml, nx.write_graphml, nx.write_gexf, nx.write_pajek])
def test_networkx_formats_are_detected_by_content(tmp_path, get_edges, write, directed):
    graph = make_random_graph(1, m=25, directed=directed, weighted=True, loops=True)
    graph = nx.relabel_nodes(graph, "é & {}".format)
    write(graph, tmp_path / "graph")
    actual = ng.read_graph(tmp_path / "graph")
    assert (actual.nodes.tolist(), actual.directed) == (list(graph), directed)
    assert get_edges(actual) == get_edges(ng.Graph(graph))
    assert not ng.read_graph(tmp_path / "graph", weight=None, directed=False).weighted


@pytest.mark.parametrize("format", ["gml", "graphml", "pajek"])
def test_igraph_files_keep_their_weights(tmp_path, get_edges, format):
    graph = pytest.importorskip("igraph").Graph([(0, 1), (1, 2)])
    graph.vs["name"], graph.es["weight"] = ["a", "b", "c"], [1e-5, 2]
    graph.write(str(tmp_path / "graph"), format)
    assert list(get_edges(ng.read_graph(tmp_path / "graph")).values()) == [1e-5, 2]


@pytest.mark.parametrize("directed", [False, True])
def test_scipy_matrices_round_trip(tmp_path, directed):
    matrix = ng.Graph(make_random_graph(2, directed=directed, weighted=True, loops=True)).to_scipy()
    scipy.io.mmwrite(tmp_path / "sparse.mtx", matrix)
    scipy.io.mmwrite(tmp_path / "dense.mtx", matrix.toarray())
    scipy.sparse.save_npz(tmp_path / "m.npz", matrix)
    np.savetxt(tmp_path / "m.txt", matrix.toarray())
    for name, first_name in (("sparse.mtx", 1), ("dense.mtx", 1), ("m.npz", 0), ("m.txt", 0)):
        graph = ng.read_graph(tmp_path / name, directed=None if first_name else directed or None)
        assert (graph.directed, graph.nodes[0]) == (directed, first_name)
        assert np.allclose(graph.to_scipy().toarray(), matrix.toarray())


@pytest.mark.parametrize("names", [["NA", "b c", "007", "d"], [5, 3, 9, 1], [0, 1, 2, 3]])
@pytest.mark.parametrize(
    "options", [{}, {"sep": "\t"}, {"index_label": "id"}, {"index_label": False}, {"index": False}]
)
def test_pandas_matrices_round_trip(write_input, names, options):
    values = np.array([[0, 2.5, 0, 1], [2.5, 0, 1, 0], [0, 1, 0, 0], [1, 0, 0, 0]])
    graph = ng.read_graph(write_input(pd.DataFrame(values, names, names).to_csv(**options)))
    assert graph.nodes.tolist() == names
    assert (graph.to_scipy().toarray() == values).all()


@pytest.mark.parametrize(
    ("name", "text", "names", "edges"),
    [
        ("r.csv", '"","X1","A.b"\n"1",0,2\n"A-b",2,0\n', ["1", "A-b"], {("1", "A-b"): 2}),
        ("diagonal.csv", ",b,a\na,2,NA\nb,-,2\n", ["a", "b"], {("a", "b"): 2}),
        ("g", "*Vertices 2\n*Edgeslist\n01 -02\n", [1, 2], {(1, 2): 1}),
        ("order.csv", ",c,a,b\na,,,2\nb,,2,\nc,,,\n", ["a", "b", "c"], {("a", "b"): 2}),
        ("g.sif", "a pp b c\nd\nb pd a\n", list("abcd"), {("a", "b"): 1, ("a", "c"): 1}),
        ("g.sif", "a b\tpp\tc\r\n", ["a b", "c"], {("a b", "c"): 1}),
        ("g.graph", "% c\n3 1 11\n5 2 7\n5 1 7\n5\n", [1, 2, 3], {(1, 2): 7}),
        ("g.graph", "3 1\n\n3\n2\n", [1, 2, 3], {(2, 3): 1}),
        ("g", "*Vertices 3\n*Edgeslist\n1 2 3\n", [1, 2, 3], {(1, 2): 1, (1, 3): 1}),
        ("g", "*Vertices 2\n*Matrix\n0 3\n3 0\n", [1, 2], {(1, 2): 3}),
        ("g", "*vertices 2\n*arcs\n1 2 2\n*edges\n1 2\n", [1, 2], {(1, 2): 3, (2, 1): 1}),
        ("g", '*Vertices 2\n1 "x"\n2 "x"\n*Edges\n1 2\n2 1\n1 2\n', [1, 2], {(1, 2): 3}),
        ("g", MM + "\n2 2 1\n\n% c\n2 1 +1.5\n\n", [1, 2], {(2, 1): 1.5}),
        ("g", MM + "2 2 0\n", [1, 2], {}),
        (
            "g",
            "graph [ edge [ source 1 target 2 value 2 ] edge [ source 2 target 1 value 1e-1 ]\n"
            'node [ id 1 label "R&D" graphics [ x 1 ] ] node [ id 2 label "&#233;" ] ]',
            ["R&D", "é"],
            {("R&D", "é"): 2.1},
        ),
        (
            "g",
            '<graphml><key id="w" for="edge" attr.name="Weight"><default>4</default></key>'
            '<graph edgedefault="undirected"><node id="a"/><node id="b"/>'
            '<edge source="a" target="b"/><edge source="b" target="a" directed="true">'
            '<data key="w"> 1 </data></edge></graph></graphml>',
            ["a", "b"],
            {("a", "b"): 4, ("b", "a"): 5},
        ),
    ],
)
def test_minimal_files_give_expected_nodes_and_edges(
    write_input, get_edges, name, text, names, edges
):
    graph = ng.read_graph(write_input(text, name))
    assert (graph.nodes.tolist(), get_edges(graph)) == (names, edges)


def test_xml_follows_its_declared_encoding(write_input):
    text = '<?xml version="1.0" encoding="ISO-8859-1"?>' + GRAPHML.format('<node id="é"/>')
    assert ng.read_graph(write_input(text.encode("latin-1"))).nodes.tolist() == ["a", "é"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("m.csv", ",a,b\na,0,1\nb,0,0\n", "directed=True"),
        ("m.csv", ",a,b\na,0,-1\nb,-1,0\n", "line 2: the edge from 'a' to 'b'"),
        ("m.csv", ",a,b,c,d\nw,0,1,0,0\nx,1,0,0,0\n", "must be square"),
        ("m.csv", "c,b,a,\n0,1,0,a\n1,0,1,b\n0,1,0,c\n", "rows' names first"),
        ("m.txt", "0 1 1\n1 0 0\n1 0 0\n", 'format="edges" or format="matrix"'),
        ("g", MM + "2 3 1\n1 2 1\n", "square"),
        ("g", MM + "2 2 1\n1 2 1,5\n", "line 3.*decimal comma"),
        ("g", MM + "2 2 2\n1 2 1\n2 1 -1\n", "line 4: the edge from 2 to 1"),
        ("g", MM + "2 2 1\n1 3 1\n", "line 3: .*index out of bounds"),
        ("g", MM + "2 2 1\n1 2 1 5\n", "line 3: '1 2 1 5' should have 3 numbers"),
        ("g", MM + "2 2 1\n\n1 2 1\n2 1 1\n", "line 5: the file declares 1 entries"),
        ("g", MM + "2 2 2\n1 2 1\n\n\n", "line 2: the file declares 2 entries"),
        ("g", MM.replace("general", "symmetric") + "2 2 2\n1 2 1\n2 1 3\n", "contradict"),
        ("g", "%%MatrixMarket matrix array real symmetric\n2 2\n1\n\n\n\n", "declares 3 entries"),
        ("g", MM.replace("real", "complex") + "2 2 0\n", "pattern, integer or real"),
        ("g", "*Vertices 2\n*Edges\n1 3\n", "line 3: there is no vertex 3"),
        ("g.graph", "2 1\n2\n\n", "both endpoints"),
        ("g.graph", "1 2\n2 3\n3 1\n", 'format="edges"'),
        ("g.sif", "a pp\n", "line 1"),
        ("g", "graph [\nnode [ id 1 ]\nnode [ id 1 ] ]", "line 3: two nodes"),
        ("g", "graph [ node [ id 1 ]", "ends within"),
        ("g", GRAPHML.format('\n<edge source="a" target="z"/>'), "line 2: the target 'z'"),
        ("g", GRAPHML.format("<hyperedge/>"), "hyperedges"),
        ("g", GRAPHML.format("</graph><graph>"), "more than one graph"),
        ("g", '<?xml version="1.0"?><svg/>', "neither GraphML nor GEXF"),
        ("g", MM + f"{10**12} {10**12} 1\n1 2 1\n", "limit"),
        ("g", MM + f"{10**9} {10**9} 1\n1 2 1\n", "limit"),
        ("g", MM + f"2 2 {10**12}\n1 2 1\n", "declares 1,000,000,000,000 entries"),
        ("g", MM.replace("coordinate", "array") + f"{10**6} {10**6}\n1\n", "declares"),
        ("g", f"*Vertices {10**9}\n", "limit"),
        ("g.graph", f"{10**12} 1\n2\n1\n", "declares"),
    ],
)
def test_invalid_files_raise_descriptive_errors(write_input, name, text, message):
    with pytest.raises(ValueError, match=message):
        ng.read_graph(write_input(text, name))


def test_table_options_are_rejected(write_input):
    with pytest.raises(ValueError, match="header= is for tables"):
        ng.read_graph(write_input(GRAPHML.format("")), header=True)


def test_xml_entities_are_neither_expanded_nor_fetched(write_input):
    dtd_uri = write_input('<!ENTITY x "secret">', "dtd_uri.dtd").as_uri()
    for doctype in [
        '[<!ENTITY x "y">]',
        f'[<!ENTITY x SYSTEM "{dtd_uri}">]',
        f'SYSTEM "{dtd_uri}"',
    ]:
        text = f"<!DOCTYPE graphml {doctype}>" + GRAPHML.format("<desc>&x;</desc>")
        with pytest.raises(ValueError, match=r"declares entities|undefined entity"):
            ng.read_graph(write_input(text))


def test_npz_sizes_are_checked_before_allocating(tmp_path):
    path, header = tmp_path / "m.npz", io.BytesIO()
    scipy.sparse.save_npz(path, scipy.sparse.coo_array((10**12, 10**12)))
    with pytest.raises(ValueError, match="limit"):
        ng.read_graph(path)
    shape = {"descr": "<f8", "fortran_order": False, "shape": (10**12,)}
    np.lib.format.write_array_header_1_0(header, shape)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("format.npy", header.getvalue())
    with pytest.raises(ValueError, match="more than the file holds"):
        ng.read_graph(path)
    np.savez(path, x=[1])
    with pytest.raises(ValueError, match="not a sparse matrix"):
        ng.read_graph(path)
