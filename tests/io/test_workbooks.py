"""Workbooks, zip files and directories of Parquet."""

import io
import sys
import zipfile

import pandas as pd
import pytest

import nedgraph as ng
from nedgraph.io import archives

EDGES = pd.DataFrame({"Source": ["007", "Zoë"], "Target": ["Zoë", 7], "Weight": [1.5, 2]})
EXPECTED = {("007", "Zoë"): 1.5, ("7", "Zoë"): 2}
NODES = pd.DataFrame({"Id": ["007", "Zoë", 7], "cluster": [0, 0, 1]})


def make_zip(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return content.getvalue()


@pytest.fixture
def write_workbook(tmp_path):
    pytest.importorskip("openpyxl")

    def write_sheets(sheets, **options):
        with pd.ExcelWriter(tmp_path / "book.xlsx") as writer:
            for name, frame in sheets.items():
                frame.to_excel(writer, sheet_name=name, index=False, **options)
        return tmp_path / "book.xlsx"

    return write_sheets


def test_sheet_table_may_start_at_any_cell(write_workbook, get_edges):
    sheets = {"Read me": NODES, "Empty": pd.DataFrame(), "Sheet1": EDGES}
    assert get_edges(ng.read_graph(write_workbook(sheets, startrow=2, startcol=1))) == EXPECTED
    with pytest.raises(ValueError, match="line 5: the weight is 'x'"):
        ng.read_graph(write_workbook({"a": EDGES.assign(Weight=[1, "x"])}, startrow=2))


def test_sheet_is_selected_by_name_or_option(write_workbook, write_input, get_edges):
    path = write_workbook({"Nodes": NODES, "Edges": EDGES})
    graph = ng.read_graph(path, nodes=path)
    assert (get_edges(graph), graph.node_data["cluster"].tolist()) == (EXPECTED, [0, 1, 0])
    assert ng.read_partition(path).to_dict() == {"007": 0, "Zoë": 0, "7": 1}
    path = write_workbook({"2023": EDGES[:1], "2024": EDGES})
    with pytest.raises(ValueError, match="sheet= with one of the sheets '2023', '2024'"):
        ng.read_graph(path)
    assert [ng.read_graph(path, sheet=sheet).n_edges for sheet in (0, "2024", 2024)] == [1, 2, 2]
    with pytest.raises(ValueError, match="none of the sheets"):
        ng.read_graph(path, sheet="2025")
    with pytest.raises(ValueError, match="sheet= is for workbooks"):
        ng.read_graph(write_input("1 2\n"), sheet=0)


def test_cell_range_above_the_limit_is_rejected(tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    book.active["A1"] = book.active["ZZ100000"] = 1
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(ValueError, match="100,000 rows and 702 columns; the limit"):
        ng.read_graph(tmp_path / "far.xlsx")


def test_single_member_zip_is_extracted(write_input, get_edges, monkeypatch):
    archive = make_zip({"d/": "", "d/e.csv": EDGES.to_csv(), "__MACOSX/d/._e.csv": "x"})
    assert get_edges(ng.read_graph(write_input(archive))) == EXPECTED
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(archive)))
    assert get_edges(ng.read_graph("-")) == EXPECTED
    assert ng.read_graph(write_input(make_zip({"g.sif": "a pp b c\n"}))).n_edges == 2
    assert ng.read_partition(write_input(make_zip({"p": NODES.to_csv()}))).tolist() == [0, 0, 1]
    with pytest.raises(ValueError, match=r"one file.*'a', 'b'"):
        ng.read_graph(write_input(make_zip({"a": "1 2", "b": "2 3"})))
    with pytest.raises(ValueError, match="damaged"):
        ng.read_graph(write_input(archive[:-30]))


@pytest.mark.parametrize("name", ["edges.txt", "xl/workbook.xml"])
def test_uncompressed_size_above_the_limit_is_rejected(write_input, monkeypatch, name):
    monkeypatch.setattr(archives, "EXTRA_BYTES", 1000)
    with pytest.raises(ValueError, match="unpacks to 400,000 bytes; the limit"):
        ng.read_graph(write_input(make_zip({name: "1 2\n" * 100_000})))


def test_parquet_directory_is_one_table(tmp_path, get_edges):
    (tmp_path / "_SUCCESS").touch()
    for i in range(2):
        EDGES[i : i + 1].astype({"Target": str}).to_parquet(tmp_path / f"part.{i}.parquet")
    assert get_edges(ng.read_graph(tmp_path)) == EXPECTED
