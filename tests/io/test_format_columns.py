"""Rules common to all graph formats, and files that span several blocks."""

import json

import networkx as nx
import pytest
import scipy.io

import nedgraph as ng
from nedgraph.io import load_graph
from nedgraph.io.formats import rows

GRAPHML = """<graphml><key id="w" for="edge" attr.name="weight"/><graph>
<node id="a"/><node id="b"/><node id="c"/>
<edge source="a" target="b">{}</edge>
<edge source="b" target="c">{}</edge></graph></graphml>"""
GEXF = """<gexf><graph>
<nodes><node id="a"/><node id="b"/><node id="c"/></nodes><edges>
<edge source="a" target="b" {}/>
<edge source="b" target="c" {}/></edges></graph></gexf>"""
GML = """graph [
node [ id "a" ] node [ id "b" ] node [ id "c" ]
edge [ source "a" target "b" {} ]
edge [ source "b" target "c" {} ] ]"""
JSON = """{{"nodes": ["a", "b", "c"],
"links": [{{"source": "a", "target": "b" {}}}, {{"source": "b", "target": "c" {}}}]}}"""


@pytest.mark.parametrize(
    ("pattern", "present", "empty"),
    [
        (GRAPHML, '<data key="w">2</data>', '<data key="w"/>'),
        (GRAPHML, '<data key="w">2</data>', '<data key="w"> </data>'),
        (GEXF, 'weight="2"', 'weight=""'),
        (GML, "weight 2", 'weight ""'),
        (GML, "value 2", 'value ""'),
        (JSON, ', "weight": 2', ', "weight": null'),
        (JSON, ', "value": 2', ', "value": null'),
        (JSON, ', "weight": 2', ', "weight": ""'),
    ],
)
def test_an_absent_weight_is_1_and_an_empty_one_an_error(
    write_input, get_edges, pattern, present, empty
):
    def read(*weights, **options):
        return list(
            get_edges(ng.read_graph(write_input(pattern.format(*weights)), **options)).values()
        )

    assert read(present, "") == [2, 1]
    location = "" if pattern is JSON else "line 4: "
    with pytest.raises(ValueError, match=f"{location}the weight is missing"):
        read(present, empty)
    assert read(present, empty, weight=None) == read(empty, empty) == [1, 1]


@pytest.mark.parametrize("n", [3, 5000])
@pytest.mark.parametrize("label", ["", " first", " two words"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_tgf_is_rejected_by_content(write_input, n, label, newline):
    lines = [f"{i}{label}" for i in range(n)] + ["#"] + [f"{i} 0{label}" for i in range(1, n)]
    with pytest.raises(ValueError, match="this is TGF"):
        ng.read_graph(write_input(newline.join(lines)))


@pytest.mark.parametrize(
    ("text", "n_edges"),
    [
        ("1 2\n2 3\n#\n3 4\n", 3),
        ("1 2\n1 3\n2 3\n3 4\n#\n1 1\n", 5),
        ("1 2\n2 3\n#\n", 2),
        ("# title\n#\n1 2\n", 1),
        ("".join(f"{i} {i + 1}\n" for i in range(5000)), 5000),
    ],
    ids=range(5),
)
def test_edge_lists_are_not_detected_as_tgf(write_input, text, n_edges):
    assert ng.read_graph(write_input(text)).n_edges == n_edges


def write_metis(graph, path):
    lines = [" ".join(f"{v} {x['weight']}" for v, x in graph[u].items()) for u in graph]
    path.write_text("\n".join([f"% a comment\n{len(graph)} {graph.size()} 1", *lines, ""]))


WRITERS = {
    "net": nx.write_pajek,
    "graphml": nx.write_graphml,
    "gexf": nx.write_gexf,
    "gml": nx.write_gml,
    "graph": write_metis,
    "mtx": lambda graph, path: scipy.io.mmwrite(path, nx.to_scipy_sparse_array(graph)),
    "json": lambda graph, path: path.write_text(json.dumps(nx.node_link_data(graph))),
    "adjlist": nx.write_adjlist,
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_multi_block_files_are_read_completely(tmp_path, monkeypatch, get_edges, suffix):
    monkeypatch.setattr(rows, "BLOCK_SIZE", 100)
    graph = nx.convert_node_labels_to_integers(nx.gnm_random_graph(200, 300, seed=1), 1)
    for u, v, data in graph.edges(data=True):
        data["weight"] = 1 if suffix == "adjlist" else u / v
    WRITERS[suffix](graph, path := tmp_path / f"graph.{suffix}")
    actual = ng.read_graph(path)
    assert actual.nodes.tolist() == list(graph)
    assert get_edges(actual) == pytest.approx({(u, v): w for u, v, w in graph.edges(data="weight")})


@pytest.mark.parametrize(
    ("name", "header", "valid_line", "invalid_line", "message"),
    [
        ("g.net", "*Vertices 2\n*Edges", "1 2", "1 3", "there is no vertex 3"),
        ("g.net", "*Vertices 2\n*Arcslist", "1 2 -2", "1 2 x", "a vertex number is 'x'"),
        ("g.net", "*Vertices 2\n*Edges", "1 2 c Red", "1 2 -1", "the edge from 1 to 2"),
        ("g.mtx", "%%MatrixMarket matrix array real general\n9 9", "1", "1 2", "'1 2' should"),
        ("g.sif", "\n# a comment", "a pp b", "a pp", "'a pp' lacks"),
    ],
)
def test_an_error_in_a_later_block_reports_its_line(
    write_input, monkeypatch, name, header, valid_line, invalid_line, message
):
    monkeypatch.setattr(rows, "BLOCK_SIZE", 20)
    with pytest.raises(ValueError, match=f"line 83: {message}"):
        ng.read_graph(
            write_input("\n".join([header, *[valid_line, ""] * 40, invalid_line, valid_line]), name)
        )


@pytest.mark.parametrize(
    ("input_format", "output_format"), [("graphml", "gexf"), ("gexf", "graphml")]
)
@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph])
def test_xml_conversion_preserves_edge_attributes(tmp_path, input_format, output_format, kind):
    values = {"weight": 2.5, "kind": "a & b", "year": 1999, "sure": True, "label": "first"}
    graph = kind([("a", "b", values), ("b", "c", {"weight": 1.0, "score": 0.25})])
    WRITERS[input_format](graph, tmp_path / f"in.{input_format}")
    ng.write_graph(
        ng.read_graph(tmp_path / f"in.{input_format}"), tmp_path / f"out.{output_format}"
    )
    reloaded = getattr(nx, f"read_{output_format}")(tmp_path / f"out.{output_format}")
    for u, v, data in graph.edges(data=True):
        assert {k: x for k, x in reloaded[u][v].items() if k != "id"} == data


def test_parallel_and_mixed_edges_keep_their_attributes_and_their_graph(
    write_input, tmp_path, get_edges
):
    parallel_edges = 'weight="2" label="x"/><edge source="a" target="b" label="y"'
    graph = ng.read_graph(write_input(GEXF.format(parallel_edges, 'type="directed" label="z"')))
    ng.write_graph(graph, tmp_path / "out.graphml")
    reloaded, summary = load_graph(tmp_path / "out.graphml")
    assert get_edges(reloaded) == get_edges(graph) == {("a", "b"): 3, ("b", "a"): 3, ("b", "c"): 1}
    labels = nx.get_edge_attributes(nx.read_graphml(tmp_path / "out.graphml"), "label")
    assert (summary.n_records, sorted(labels.values())) == (5, list("xxyyz"))


def test_edge_attributes_are_dropped_with_a_warning(write_input, tmp_path):
    graph = ng.read_graph(write_input(GEXF.format('label="x"', "")), weight=None)
    with pytest.warns(UserWarning, match="left out: the edges' 'label'"):
        ng.write_graph(graph, tmp_path / "out.gexf")


def test_a_lone_surrogate_in_an_edge_attribute_is_accepted(write_input):
    assert ng.read_graph(write_input(JSON.format(r', "said": "hi \ud83d"', ""))).n_edges == 2


@pytest.mark.parametrize("name", ["g.net", "g.gml"])
def test_parallel_edges_without_weights_add_up(write_input, get_edges, name):
    gml = "graph [ node [ id 1 ] node [ id 2 ] " + "edge [ source 1 target 2 ] " * 2 + "]"
    text = gml if name == "g.gml" else "*Vertices 2\n*Edges\n1 2\n2 1\n"
    assert get_edges(ng.read_graph(write_input(text, name))) == {(1, 2): 2}
