"""Multi-file tables, Arrow-compatible libraries, workbook cells and block boundaries."""

import pandas as pd
import pyarrow.dataset
import pytest

import nedgraph as ng

EDGES = pd.DataFrame({"source": ["a", "a", "b"], "target": ["b", "c", "c"]})


def test_parts_are_read_in_natural_order(tmp_path):
    pd.DataFrame({"cluster": []}).to_parquet(tmp_path / "a.parquet", index=False)
    for i in range(12):
        pd.DataFrame({"cluster": [i]}).to_parquet(tmp_path / f"part.{i}.parquet", index=False)
    assert ng.read_partition(tmp_path).tolist() == list(range(12))
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(ValueError, match="Delta Lake"):
        ng.read_partition(tmp_path)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_glob_pattern_is_one_table(tmp_path, suffix):
    for i in range(3):
        getattr(EDGES[i : i + 1], f"to_{suffix}")(tmp_path / f"{i}.{suffix}", index=False)
    assert ng.read_graph(tmp_path / f"*.{suffix}").n_edges == 3


def test_polars_partitions_lazy_frames_and_datasets(tmp_path):
    frame = pytest.importorskip("polars").from_pandas(EDGES)
    frame.write_parquet(tmp_path / "edges", partition_by="source")
    assert ng.read_graph(tmp_path / "edges").n_edges == 3
    assert ng.Graph(frame.lazy()).n_edges == 3
    assert ng.Graph(pyarrow.dataset.dataset(tmp_path / "edges")).n_edges == 3


def test_duckdb_uuids_are_text(tmp_path):
    duckdb, path = pytest.importorskip("duckdb"), str(tmp_path / "edges.parquet")
    duckdb.sql("select uuid() as source, uuid() as target").write_parquet(path)
    assert list(map(len, ng.read_graph(path).nodes)) == [36, 36]


@pytest.mark.parametrize(
    ("library", "function"),
    [("polars", "from_pandas"), ("duckdb", "from_df"), ("pyarrow", "table")],
)
def test_arrow_tables_as_partitions_and_node_tables(tmp_path, library, function):
    frame = pd.DataFrame({"node": [*"cba"], "cluster": [0, 1, 1], "tags": [["x"], [], ["y"]]})
    table = getattr(pytest.importorskip(library), function)(frame)
    assert ng.score(EDGES, table).clusters["size"].tolist() == [1, 2]
    frame.to_parquet(tmp_path / "nodes.parquet")
    for nodes in (table, ng.io.read_node_table(tmp_path / "nodes.parquet")):
        assert list(ng.Graph(EDGES, nodes=nodes).node_data["tags"]["a"]) == ["y"]


def test_merged_formatted_and_error_cells(tmp_path):
    openpyxl, path = pytest.importorskip("openpyxl"), tmp_path / "edges.xlsx"
    workbook = openpyxl.Workbook()
    for row in [("source", "target", "weight"), ("a", "b", 1), (None, "c", 2)]:
        workbook.active.append(row)
    workbook.active.merge_cells("A2:A3")
    workbook.active["ZZ100000"].number_format = "0.00"
    workbook.save(path)
    assert ng.read_graph(path).total_weight == 3
    workbook.active["C3"] = "#DIV/0!"
    workbook.save(path)
    with pytest.raises(ValueError, match=r"line 3: .*DIV/0"):
        ng.read_graph(path)


@pytest.mark.parametrize("padding", range(4))
def test_surrogate_pairs_cross_block_boundaries(write_input, small_blocks, padding):
    text = "source,target\n" + "a" * padding + "😀,😀😀\n" * 1000
    assert ng.read_graph(write_input(text.encode("utf-16"))).nodes[-1] == "😀😀"


@pytest.mark.parametrize("read", [ng.read_graph, ng.read_partition])
def test_quoted_second_column_does_not_backtrack(write_input, read):
    result = read(write_input("".join(f'{i}\t"name{i % 7}"\n' for i in range(500))))
    assert (result.n_edges if read is ng.read_graph else len(result)) == 500
