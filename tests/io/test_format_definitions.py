"""Edge cases of each graph format, and the formats that are rejected by name."""

import json
from types import SimpleNamespace

import networkx as nx
import pytest
from support import make_random_graph

import nedgraph as ng
from nedgraph.io.formats import detect_format

PAJEK = '*Vertices 3\n1 "u" 0.1 0.2\n2 "v"\n3 "w"\n'
RELATIONS = PAJEK + '*Edges :1 "friend"\n1 2 4\n*Edges :2 "foe"\n2 3 -2\n'
GRAPHML = '<graphml xmlns:y="y">{}<graph edgedefault="undirected">{}</graph></graphml>'
KEY = '<key id="{0}" for="{1}" attr.name="{0}" attr.type="{2}"/>'
MM = "%%MatrixMarket matrix coordinate "
LINK = {"source": 0, "target": 1, "value": 3}
SIGNED, BIPARTITE = {"signed": True}, {"bipartite": True}

VOSVIEWER = {
    "items": [{"id": 1, "label": "u"}, {"id": 2, "label": "v"}],
    "links": [{"source_id": 1, "target_id": 2, "strength": 2}],
}


def make_json(nodes, pairs):
    return json.dumps({"nodes": nodes, "links": [{"source": u, "target": v} for u, v in pairs]})


def make_gml(*labels):
    nodes = "".join(f'node [ id {i} label "{label}" ]' for i, label in enumerate(labels))
    return f"graph [ {nodes} edge [ source 0 target {len(labels) - 1} ] ]"


@pytest.mark.parametrize(
    ("name", "text", "options", "edges"),
    [
        ("g", make_gml("a", "b", "c", "c"), {}, {("a", "c (3)"): 1}),
        ("g", make_gml("a", "b", ""), {}, {("2", "a"): 1}),
        ("g", make_gml("x", "x", "y", "y"), {}, {(0, 3): 1}),
        ("g", make_gml("&copy;", "z&copyist;"), {}, {("z&copyist;", "©"): 1}),
        (
            "g",
            'comment "c"\ngraph [ node [ id 007 ] edge [ source +7 target 7 ] ]',
            {},
            {(7, 7): 1},
        ),
        (
            "g",
            "graph [ directed 1 node [ id 1 ] node [ id 2 ]\n"
            "edge [ source 1 target 2 directed 0 ] edge [ source 1 target 2 weight -3 ] ]",
            SIGNED,
            {(1, 2): -2, (2, 1): 1},
        ),
        ("g", "A title\r\n*Vertices\r\n1 u\r\n2 v\r\n*Edgeslist\r\n1 -2\r\n", {}, {("u", "v"): 1}),
        ("g", PAJEK + "*Edges\n1 2 2\n2 1 2\n2 3 [1-5]\n", {}, {("u", "v"): 4, ("v", "w"): 1}),
        ("g", RELATIONS, {"weight": "foe"} | SIGNED, {("v", "w"): -2}),
        ("g", RELATIONS, {"weight": "friend"}, {("u", "v"): 4}),
        ("g", RELATIONS, {"weight": None}, {("u", "v"): 1, ("v", "w"): 1}),
        ("g", "*Vertices 3 1\n*Matrix\n0 5\n", BIPARTITE, {(1, 3): 5}),
        ("g", "*Vertices 2 1\n1 a\n2 a\n*Edges\n1 2\n", BIPARTITE, {("left:a", "right:a"): 1}),
        ("g.graph", "2 1 110 0\n9 9 2\n9 9 1\n", {}, {(1, 2): 1}),
        ("g.graph", "2 1 1\n2 -4\n1 -4\n", SIGNED, {(1, 2): -4}),
        ("g", MM + "unsigned-integer hermitian\n2 2 1\n2 1 6\n", {}, {(1, 2): 6}),
        ("g", MM + "real symmetric\n2 2 2\n2 1 6\n1 2 6\n", {}, {(1, 2): 6}),
        ("g", MM + "real skew-symmetric\n2 2 1\n2 1 6\n", SIGNED, {(2, 1): 6, (1, 2): -6}),
        ("g", MM + "pattern general\n1 2 1\n1 2\n", BIPARTITE, {("left:1", "right:2"): 1}),
        (
            "g",
            GRAPHML.format(
                KEY.format("Weight", "edge", "int") + KEY.format("weight", "edge", "int"),
                '<node id="a"/><edge source="a" target="a">'
                '<data key="weight">2</data><data key="Weight">9</data></edge>',
            ),
            {},
            {("a", "a"): 2},
        ),
        (
            "g",
            GRAPHML.format(
                "",
                '<node id="5"><data key="SUID">5</data><data key="name">p53</data></node>'
                '<edge source="5" target="5"/>',
            ),
            {},
            {("p53", "p53"): 1},
        ),
        (
            "g",
            GRAPHML.format(
                '<key id="d" for="node" yfiles.type="nodegraphics"/>',
                '<node id="n0"><data key="d"><y:ShapeNode><y:NodeLabel>Kim<y:LabelModel/>\n'
                '</y:NodeLabel></y:ShapeNode></data></node><edge source="n0" target="n0"/>',
            ),
            {},
            {("Kim", "Kim"): 1},
        ),
        (
            "g",
            json.dumps({"nodes": [{"name": "u"}, {"name": "v"}], "links": [LINK]}),
            {},
            {("u", "v"): 3},
        ),
        ("g", json.dumps({"nodes": [{"id": 1}, {"id": 0}], "edges": [LINK]}), {}, {(0, 1): 3}),
        ("g", make_json([{"id": "u", "elements": [1]}], [("u", "u")]), {}, {("u", "u"): 1}),
        (
            "g",
            make_json([{"key": "u", "attributes": {"id": 5}}], [("u", "u")]),
            {},
            {("u", "u"): 1},
        ),
        ("g", make_json([{"name": "u", "id": 5}], [("u", "u")]), {}, {("u", "u"): 1}),
        ("g", make_json([{"id": "1"}, {"id": "0"}], [(0, 0)]), {}, {(0, 0): 1}),
        ("g", json.dumps([{"source": "u", "target": "v", "weight": 2}]), {}, {("u", "v"): 2}),
        (
            "g",
            '{"a": "u", "b": "v"}\n{"a": "v", "b": "w"}\n',
            {"source": "a", "target": "b"},
            {("u", "v"): 1, ("v", "w"): 1},
        ),
        ("g", '{"directed": true, "edges": [{"source": "v", "target": "u"}]}', {}, {("v", "u"): 1}),
        ("g", json.dumps({"network": VOSVIEWER}), {}, {("u", "v"): 2}),
        ("g", MM + "real symmetric\n3 3 3\n2 1 6\n1 2 6\n1 3 1\n", {}, {(1, 2): 6, (1, 3): 1}),
        (
            "g",
            "*Vertices 2\n*Arcs :1 a\n*Arcs :2 b\n*Arcs\n1: 1 2 3\n2: 2 1\n",
            {"weight": "a"},
            {(1, 2): 3},
        ),
        ("g.adjlist", "New York\tBoston\n", {}, {("Boston", "New York"): 1}),
        ("g.adjlist", '"u v" "w" (0, 1)\n', {}, {("u v", "w"): 1, ("(0, 1)", "u v"): 1}),
        ("g.adjlist", "u: v, w # remark\nv\n", {}, {("u", "v"): 1, ("u", "w"): 1}),
        ("g.adjlist", "u v\tw\tx\n", {}, {("u v", "w"): 1, ("u v", "x"): 1}),
        ("g.sif", "u pp u\nlone\n", BIPARTITE, {("left:u", "right:u"): 1}),
    ],
)
def test_edge_cases_give_expected_edges(write_input, get_edges, name, text, options, edges):
    assert get_edges(ng.read_graph(write_input(text, name), **options)) == edges


@pytest.mark.parametrize("directed", [False, True])
def test_networkx_json_and_adjacency_lists_round_trip(write_input, get_edges, directed):
    graph = make_random_graph(5, directed=directed, weighted=True, loops=True)
    nodes = [{"id": node} for node in graph]
    links = nx.to_pandas_edgelist(graph).to_dict("records")
    path = write_input(json.dumps({"directed": directed, "nodes": nodes, "links": links}))
    assert get_edges(ng.read_graph(path)) == get_edges(ng.Graph(graph))
    nx.write_adjlist(graph, path)
    actual = ng.read_graph(path, directed=directed)
    assert (actual.n_nodes, get_edges(actual)) == (30, get_edges(ng.Graph(graph, weight=None)))


@pytest.mark.parametrize("write", [nx.write_gml, nx.write_graphml, nx.write_gexf])
def test_attribute_types_and_bipartite_sides_are_preserved(tmp_path, write):
    graph = nx.Graph([("u", "v")])
    graph.nodes["u"].update(bipartite=1, code="007", fraction=0.5)
    graph.nodes["v"].update(bipartite=0, code="x", fraction=2.0)
    write(graph, tmp_path / "g")
    actual = ng.read_graph(tmp_path / "g", bipartite=True)
    assert actual.side.tolist() == [1, 0]
    assert actual.node_data.drop(columns="id", errors="ignore").to_dict("index") == dict(
        graph.nodes
    )


def test_a_pajek_project_has_attributes(write_input):
    project = f"*Network n\n{PAJEK}*Edges\n1 2\n*Partition team\n*Vertices 3\n1\n1\n2\n"
    table = ng.read_graph(write_input(project)).node_data
    assert (table["team"].tolist(), table.loc["u", "y"]) == ([1, 1, 2], 0.2)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g", RELATIONS, "relations 'friend', 'foe'.*weight="),
        ("g", f"{PAJEK}*Vector v\n*Vertices 1\n1\n*Network\n{PAJEK}", "two or more networks"),
        ("g", PAJEK + "1 2\n", "listed twice"),
        ("g", "*Vertices 2\n*Matrix\n0 1\n", "1 rows, not 2"),
        ("g", PAJEK + "*Edges\n1 2 -1\n", "line 6.*signed=True"),
        ("g", MM + "pattern general\n1 2 1\n1 2\n", "bipartite=True"),
        (
            "g",
            '<gexf><graph><nodes><node id="a"/></nodes><edges><edge source="a" target="a">'
            '<attvalues><attvalue for="weight" value="1" end="2"/>'
            '<attvalue for="weight" value="5" start="3"/></attvalues></edge></edges>'
            "</graph></gexf>",
            "changes with time",
        ),
        ("g", '{"elements": [], "connections": []}', "Kumu"),
        (
            "g",
            "graph [ node [ id 1 ] edge [ source 1 target 1 value 2 ]\n"
            "edge [ source 1 target 1 value x ] ]",
            "line 2: the weight is 'x'",
        ),
        ("g", '{"a": 1}', "node-link"),
        ("g.adjlist", "a 1\nb {}\n", "multiline"),
        ("g", '// c\nstrict graph "G" {\na -- b\n}\n', "DOT"),
        ("g.gv", "a b\n", "DOT"),
        ("g", "DL N=2\nDATA:\n0 1\n1 0\n", "UCINET"),
        ("g", "nodedef>name\na\n", "GDF"),
        ("g", "# 1\r\n2 5\r\n3 1\r\n# 2\r\n3 1\r\n", "LGL"),
        ("g", "(mclheader\nmcltype matrix\n)\n", "MCL"),
        ("g", '{"data": {}, "elements": {"nodes": []}}', "Cytoscape JSON"),
        ("g", '{"nodes": [{"data": {"id": "a"}}], "edges": []}', "Cytoscape JSON"),
    ],
)
def test_unreadable_files_report_the_cause(write_input, name, text, message):
    with pytest.raises(ValueError, match=message):
        ng.read_graph(write_input(text, name))


def test_single_word_comments_are_not_detected_as_lgl(write_input):
    assert ng.read_graph(write_input("# train\n1 2\n# test\n2 3\n")).n_edges == 2


# At this length, a pattern that takes quadratic time does not finish.
REPEATED_UNITS = [
    '1\t"name"\n',
    'comment "x"\n',
    " ",
    "\n",
    '"',
    "(",
    "1",
    "xmlns=",
    "/*",
    "a ",
    "#\n",
]


@pytest.mark.parametrize("prefix", ["", "graph", "<", "# a\n", "Creator x\n"])
def test_format_detection_takes_linear_time(prefix):
    for unit in REPEATED_UNITS:
        text = prefix + unit * (100_000 // len(unit)) + "x"
        content = text.encode()
        source = SimpleNamespace(
            head=content, opening=text, name_parts=["g"], peek=lambda _, content=content: content
        )
        assert detect_format(source) is None


@pytest.mark.parametrize(
    ("format", "prefix", "message"),
    [
        ("adjlist", "a\t", "multiline"),
        ("sif", "a\tb\n#", "lacks"),
        ("pajek", "*Vertices 1\n*Edges\n1 2\n*Edges :", "no vertex 2|not a known"),
        ("mtx", MM + "real general\n1 1 1\n1 1 ", "should have"),
        ("graphml", "<?xml encoding", "malformed"),
    ],
)
def test_readers_take_linear_time(write_input, format, prefix, message):
    for unit in REPEATED_UNITS:
        path = write_input(prefix + unit * (100_000 // len(unit)) + "x}")
        with pytest.raises(ValueError, match=message):
            ng.read_graph(path, format=format)


def test_quotes_in_adjacency_lists_take_linear_time(write_input):
    assert ng.read_graph(write_input("a\tb\tc" + '"' * 200_000 + "x", "g.adjlist")).n_edges == 2
