import numpy as np
import pandas as pd
import pytest
from support import make_bridge_graph

import nedgraph as ng
from nedgraph.io import read_cover

ROWS = "".join(f"{node},{node // 3}\n" for node in (5, 4, 3, 2, 1, 0))
LABELS = "0\n0\n0\n1\n1\n1\n"
LAYOUT_SAMPLES = {
    "table": "node,cluster\n" + ROWS,
    "no header": ROWS,
    "whitespace": ROWS.replace(",", "  "),
    "unknown column names": "foo,bar\n" + ROWS,
    "pandas Series": ",0\n" + ROWS,
    "caption": "Results\n\nNode;Cluster\n" + ROWS.replace(",", ";"),
    "commented header": "# cluster node\n" + "".join(f"{v // 3} {v}\n" for v in range(6)),
    "Gephi": "Id,Label,modularity_class\n" + "".join(f"{v},x{v},{v // 3}\n" for v in range(6)),
    "R": '"x"\n' + "".join(f'"{v}" {v // 3}\n' for v in range(6)),
    "text labels": ROWS.replace(",0", ",T cell").replace(",1", ",B cell"),
    "labels": LABELS,
    "labels with a header": "cluster\n" + LABELS,
    "labels as floats": LABELS.replace("\n", ".000000e+00\n"),
    "labels with spaces": "T cell\n" * 3 + "B cell\n" * 3,
    "Pajek": "*Vertices 6\n" + LABELS,
    "communities": "0 1 2\n3\t4\t5\n",
    "UTF-16": ("node\tcluster\n" + ROWS.replace(",", "\t")).encode("utf-16"),
    "Infomap's .clu": "# v2\n# node_id module flow\n"
    + ROWS.replace(",", " ").replace("\n", " .1\n"),
    "Infomap's .tree": "# path flow name node_id\n"
    + "".join(f'{1 + v // 3}:{1 + v % 3} 0.1 "{v}" {v + 1}\n' for v in range(6)),
    "JSON by name": '{"0": 0, "1": 0, "2": 0, "3": "b", "4": "b", "5": "b"}',
    "JSON sets": "[[0, 1, 2], [3, 4, 5]]",
    "JSON labels": "[0, 0, 0, 1, 1, 1]",
}


@pytest.mark.parametrize("text", LAYOUT_SAMPLES.values(), ids=LAYOUT_SAMPLES)
def test_partition_layouts_are_detected(write_input, text):
    assert ng.modularity(
        make_bridge_graph(), ng.read_partition(write_input(text))
    ) == pytest.approx(5 / 14)


def test_names_match_whether_or_not_they_are_integers(write_input):
    graph = ng.read_graph(write_input("1,2\n2,x\n"))
    partition = ng.read_partition(write_input("node,cluster\n1,0\n2,0\n"))
    with pytest.raises(ValueError, match="'x' has no cluster"):
        ng.score(graph, partition)
    assert ng.score(graph, partition, unassigned="singletons").coverage == 0.5
    assert ng.score_cover(graph, read_cover(write_input("1 2\n2\n", "a.cmty")))[
        "size"
    ].tolist() == [2, 1]


def test_names_are_not_converted(write_input):
    partition = ng.read_partition(write_input('NA,0\n007,0\n"#ai",1\n"a, b",1\n# c\n'))
    assert partition.to_dict() == {"NA": 0, "007": 0, "#ai": 1, "a, b": 1}


@pytest.mark.parametrize("marker", ["", "NA", "-1"])
def test_missing_labels_are_unassigned(write_input, marker):
    partition = ng.read_partition(
        write_input("node,cluster\n" + ROWS.replace("4,1", f"4,{marker}"))
    )
    with pytest.raises(ValueError, match="vertex 4 has no cluster"):
        ng.score(make_bridge_graph(), partition)


def test_a_blank_line_does_not_shift_labels(write_input):
    with pytest.raises(ValueError, match="5 labels for 6 vertices"):
        ng.score(make_bridge_graph(), ng.read_partition(write_input("0\n0\n\n1\n1\n1\n")))


def test_two_field_lines_require_layout_option(write_input):
    path = write_input("0 1\n2 3\n4 5\n")
    with pytest.raises(ValueError, match='layout="table" or layout="communities"'):
        ng.read_partition(path)
    assert ng.read_partition(path, layout="table").to_dict() == {0: 1, 2: 3, 4: 5}
    assert read_cover(path, layout="communities") == {0: {0, 1}, 1: {2, 3}, 2: {4, 5}}


def test_overlapping_communities_require_read_cover(write_input):
    path = write_input("0 1 2 3\n3 4 5\n")
    assert read_cover(path) == {0: {0, 1, 2, 3}, 1: {3, 4, 5}}
    with pytest.raises(ValueError, match="score_cover"):
        ng.score(make_bridge_graph(), ng.read_partition(path))
    with pytest.raises(ValueError, match="names no vertices"):
        read_cover(write_input(LABELS))


def test_options_select_partition_columns(write_input):
    path = write_input("who,coarse,fine\na,0,1\nb,0,2\n")
    with pytest.raises(ValueError, match="cluster="):
        ng.read_partition(path)
    assert ng.read_partition(path, cluster="fine").to_dict() == {"a": 1, "b": 2}
    assert ng.read_partition(path, node=2, cluster=0).to_dict() == {1: "a", 2: "b"}
    assert isinstance(
        ng.read_partition(write_input("a b\nc d\n"), layout="labels", header=False), np.ndarray
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Ann,red\nBob,blue\nCy,blue\n", "line 1: .*header=True"),
        ("node,cluster\na,0\n,1\n", "line 3: .* has no node"),
        ("node,cluster\na,0\nb\n", "line 3: .* 1 field where 2"),
        ("node,cluster\na,0\nb, c,1\n", "line 3: .*need quotes"),
        ('{"a": {"b": 1}}', "must map names to labels"),
        ("Ann Lee 0\nBob 1\nCy 1\n", 'layout="table"'),
        ("(mclheader\nmcltype matrix\n)\n", "MCL"),
        ("node,cluster\na,0\nb,#REF!\n", "spreadsheet error"),
        ("left 0 1 2\nright 3 4 5\n", 'layout="circles"'),
        ("node,cluster\na,1\nb,1.0\n", "same number.*text_names=True"),
        ("", "empty"),
    ],
)
def test_errors_name_line_and_cause(write_input, text, message):
    with pytest.raises(ValueError, match=message):
        ng.read_partition(write_input(text))


@pytest.mark.parametrize("suffix", ["graphml", "gexf"])
def test_partition_is_read_from_a_vertex_attribute(tmp_path, suffix):
    path = tmp_path / f"g.{suffix}"
    ng.write_graph(make_bridge_graph(), path, [0, 0, 0, 1, 1, 1])
    assert ng.read_partition(path).to_dict() == {v: v // 3 for v in range(6)}
    with pytest.raises(ValueError, match="no attribute 'club'"):
        ng.read_partition(path, cluster="club")


@pytest.mark.parametrize("index", [pd.RangeIndex(1, 3), pd.RangeIndex(2), pd.Index([9.0, 4.0])])
def test_parquet_index_supplies_node_names(tmp_path, index):
    pd.DataFrame({"cluster": [5, 6]}, index).to_parquet(tmp_path / "p")
    partition = ng.read_partition(tmp_path / "p")
    assert (partition.index.tolist(), partition.tolist()) == (index.tolist(), [5, 6])
    assert partition.index.dtype == np.int64
    assert ng.read_partition(tmp_path / "p", layout="labels").tolist() == [5, 6]


def test_infomap_clu_of_pajek_input_is_positional(write_input):
    net = '*Vertices 4\n1 "3"\n2 "1"\n3 "4"\n4 "2"\n*Edges\n1 2\n3 4\n'
    clu = "# v2.16.1\n# ./Infomap p.net . --clu\n# node_id module flow\n"
    clu += "3 2 0.25\n4 2 0.25\n2 1 0.25\n1 1 0.25\n"
    graph = ng.read_graph(write_input(net, "p.net"))
    assert ng.modularity(graph, ng.read_partition(write_input(clu, "p.clu"))) == 0.5
