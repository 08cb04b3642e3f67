"""Tables with a row per vertex."""

import pandas as pd
import pytest

import nedgraph as ng
from nedgraph.io import read_node_table

PEOPLE = "Label;Id;age;size;zip\nAnn;2;31;1,5;01\nBob;1;NA;2;02\nCy;x;40;;03\n"


def test_attribute_types_are_inferred(write_input, csv_backend):
    table = read_node_table(write_input(PEOPLE))
    assert table.index.tolist() == ["2", "1", "x"]
    assert table["zip"].tolist() == ["01", "02", "03"]
    assert table[["age", "size"]].astype(float).sum().tolist() == [71, 3.5]
    assert read_node_table(write_input(PEOPLE), node="Label").index.tolist() == ["Ann", "Bob", "Cy"]


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_pandas_index_is_the_name_column(tmp_path, suffix):
    plain = pd.DataFrame({"who": ["a", "b"], "age": [1, 2]})
    for frame in (plain.set_index("who"), plain.set_index("who").rename_axis(None)):
        getattr(frame, f"to_{suffix}")(tmp_path / "n")
        assert read_node_table(tmp_path / "n").to_dict() == {"age": {"a": 1, "b": 2}}


@pytest.mark.parametrize("graph", ["1 2 -3\n", "*Vertices 2\n*Edges\n1 2 -3\n"])
def test_a_node_table_adds_attributes_and_isolated_vertices(write_input, get_edges, graph):
    actual = ng.read_graph(write_input(graph), nodes=write_input(PEOPLE, "n.csv"), signed=True)
    assert actual.node_data["Label"].to_dict() == {"1": "Bob", "2": "Ann", "x": "Cy"}
    assert get_edges(actual) == {("1", "2"): -3}


def test_invalid_node_tables_are_rejected(write_input):
    with pytest.raises(ValueError, match="vertex 3 has no row"):
        ng.read_graph(write_input("1 3\n"), nodes=write_input(PEOPLE, "n.csv"))
    with pytest.raises(ValueError, match="two vertices are named 'a'"):
        read_node_table(write_input("id,age\na,1\na,2\n"))
    with pytest.raises(ValueError, match=r"line 4: .* Markdown fence"):
        read_node_table(write_input("```\nid,age\na,1\n```\n"))
    with pytest.raises(ValueError, match="'Total' is probably"):
        read_node_table(write_input("id,age\n1,1\n2,1\n3,1\nTotal,3\n"))


def test_final_row_of_totals_causes_a_warning(write_input):
    with pytest.warns(UserWarning, match="'Total', may be a sum"):
        read_node_table(write_input("id,age\nAnn,1\nTotal,1\n"))
