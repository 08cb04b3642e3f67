"""Tables as pandas, R, databases and other programs export them, and our own output read back."""

import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import nedgraph as ng
from nedgraph.io import read_cover

RING = [(i, i % 8 + 1) for i in range(1, 9)]


def format_rows(template):
    return "".join(template.format(u=u, v=v) + "\n" for u, v in RING)


@pytest.mark.parametrize(
    ("text", "weight"),
    [
        (",0,1,2\n" + format_rows("{u},{u},{v},2"), 16),
        ("_c0,_c1,_c2\n" + format_rows("{u},{v},2"), 16),
        ("Quelle;Ziel;Gewicht\n" + format_rows("{u};{v};0,5"), 4),
        ("| a | b |\n|---|---|\n" + format_rows("| p{u} | p{v} |"), 8),
        (" source | target\n--------+-------\n" + format_rows(" p{u} | p{v}"), 8),
        ("SUID,shared name,weight\n" + format_rows("{u},p{u} (pp) p{v},2"), 16),
        ("SOURCE_SITE,TARGET_SITE,POST\n" + format_rows("p{u},p{v},x"), 8),
        (":START_ID(Person),:END_ID(Person),since:int\n" + format_rows("{u},{v},2010"), 8),
        ("doc1,doc2,cosine_similarity\n" + format_rows("p{u},p{v},0.5"), 4),
        ("shared name,stringdb::score\n" + format_rows("p{u} (pp) p{v},0.5"), 4),
        ("Survey 2024,,\nName,Friend,Weight\n" + format_rows("p{u},p{v},2"), 16),
        ("FID1 IID1 FID2 IID2\n" + format_rows("f p{u} f p{v}"), 8),
    ],
)
def test_exported_edge_tables_are_read_without_options(write_input, text, weight):
    graph = ng.read_graph(write_input(text))
    assert (graph.n_nodes, graph.n_edges, graph.total_weight) == (8, 8, weight)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (",a,b,All\na,0,2,2\nb,2,0,2\nAll,2,2,4\n", "remove the margins"),
        (b"\x93NUMPY\x01\x00v\x00{'descr': '<f8'}", "NumPy's .npy"),
        ("0,1,2\n" + format_rows("{u},{v},0.5"), "header=True"),
        (format_rows("{u}: {v}"), 'format="adjlist"'),
        ("from,to\na,b\nc,NULL\n", "line 3: 'NULL' is probably a missing-value marker"),
        ('"from","to"\n"a","b"\n"c",NA\n', "line 3: 'NA' is probably a missing-value marker"),
        ("From,To,Amount\na,b,1\nTotal,All,3\nb,c,2\n", "line 3: .*total of the others"),
        ("source,target,weight\na,b,1\nb,c,2\nTotal,-,3\n", "line 4: .*total of the others"),
        ("source,target\n1,2\n2,3\n3,NA\n", "line 4: 'NA'"),
        ("source,target\n1,2\n2,3\n3,#N/A\n", "line 4: '#N/A'"),
        ("source,target\n1,2\n2,3\n3,1.0\n", "line 4: '1.0'"),
        ("Survey 2024,,\n" + format_rows("p{u},p{v},2"), "skip_rows=1"),
        ("start,end,gene\n" + format_rows("{u},{v},p1"), "source= and target="),
        ("1,1,2,3,4,4,5,6\n2,3,3,4,5,6,6,7\n", "source= and target="),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:4d\nsize 1\n", "Git LFS"),
    ],
)
def test_ambiguous_edge_files_are_rejected(write_input, text, message):
    with pytest.raises(ValueError, match=message):
        ng.read_graph(write_input(text))


@pytest.mark.parametrize(
    "text",
    [
        ",0,1\n0,999,0\n1,1000,1\n",
        '"","nCount_RNA","seurat_clusters"\n"999",5,"0"\n"1000",5,"1"\n',
        '[{"id": 999, "community": 0}, {"id": 1000, "community": 1}]',
        '{"node": [999, 1000], "cluster": [0, 1]}',
        '{"communities": [[999], [1000]], "algorithm": "Louvain"}',
    ],
)
def test_exported_partitions_are_read_without_options(write_input, text):
    assert ng.read_partition(write_input(text)).to_dict() == {999: 0, 1000: 1}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Id,Label,Degree\n" + format_rows("{u},p{u},2"), "pass cluster="),
        (format_rows("p1\tp{u}"), "the clusters may come first"),
        ("{1, 2, 3}\n{4, 5, 6, 7}\n", "brackets"),
    ],
)
def test_ambiguous_partition_files_are_rejected(write_input, text, message):
    with pytest.raises(ValueError, match=message):
        ng.read_partition(write_input(text))


def test_node_table_joins_on_the_column_with_vertex_names(write_input):
    nodes = write_input("Id,Label,age\n1,Ann,30\n2,Bob,40\n", "nodes.csv")
    graph = ng.read_graph(write_input("source,target\nBob,Ann\n"), nodes=nodes)
    assert graph.node_data.loc["Bob"].to_dict() == {"age": 40, "id": 2}


def test_structured_array_error_suggests_dataframe():
    with pytest.raises(TypeError, match="DataFrame"):
        ng.Graph(np.rec.fromrecords([(1, 2), (2, 3)], names="source,target"))


@pytest.mark.parametrize("data", [[("b", "a")], np.array([[0.0, 1, 0], [1, 0, 0], [0, 0, 0]])])
def test_dataframe_is_accepted_as_node_table(data):
    people = pd.DataFrame({"name": ["b", "a", "c"], "age": [1, 2, 3]})
    for nodes in (people, people.set_index("name")):
        graph = ng.Graph(data, nodes=nodes)
        assert (graph.node_data["age"].to_dict(), graph.n_edges) == ({"b": 1, "a": 2, "c": 3}, 1)


@pytest.mark.parametrize("suffix", ["graphml", "gexf"])
def test_cover_round_trips_through_xml(tmp_path, suffix):
    cliques = [nx.complete_graph(range(start, start + 8)) for start in (0, 7, 14)]
    graph, path = ng.Graph(nx.compose_all(cliques)), tmp_path / f"cover.{suffix}"
    cover = ng.overlap(graph)
    assert len(cover.overlapping)
    ng.write_graph(graph, path, cover)
    assert sorted(map(sorted, read_cover(path).values())) == sorted(map(sorted, cover.communities))
    assert len(ng.read_partition(path, cluster="cluster")) == graph.n_nodes


@pytest.mark.parametrize("suffix", ["csv", "json", "parquet"])
def test_hierarchy_table_is_read_as_leaf_partition(tmp_path, suffix):
    graph, path = ng.Graph(nx.karate_club_graph()), tmp_path / f"tree.{suffix}"
    tree = ng.hierarchy(graph)
    ng.write_partition(tree, path)
    assert ng.modularity(graph, ng.read_partition(path)) == pytest.approx(
        ng.modularity(graph, tree.leaves)
    )
    assert len(ng.read_partition(path, cluster="cluster")) == len(tree.to_frame()) > graph.n_nodes


def test_format_conversion_warns_about_dropped_attributes(tmp_path):
    nx.write_gexf(nx.Graph([(1, 2, {"kind": "friend", "weight": 2})]), tmp_path / "in.gexf")
    with pytest.warns(UserWarning, match="left out: the edges' 'kind', as the edges were not read"):
        ng.write_graph(ng.read_graph(tmp_path / "in.gexf", directed=True), tmp_path / "out.graphml")


def test_unpicklable_attributes_are_dropped_with_a_warning():
    graph = nx.path_graph(2)
    graph.add_nodes_from(graph, rule=lambda: 0, age=3)
    with pytest.warns(UserWarning, match="'rule'"):
        copy = pickle.loads(pickle.dumps(ng.Graph(graph)))
    assert copy.node_data.to_dict("list") == {"age": [3, 3]}
