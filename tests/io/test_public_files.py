import csv

import pytest
from scipy.sparse import triu
from support import get_data_path

import nedgraph as ng
from nedgraph.io import load_graph, read_cover

OPTIONS = {"gold_standard.tsv": {"directed": True}}


def test_public_files_match_expected_statistics():
    with get_data_path("files-expected.tsv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    assert rows
    for row in rows:
        name = row["file"]
        graph, summary = load_graph(get_data_path("files", name), **OPTIONS.get(name, {}))
        matrix, total = graph.to_scipy(), float(row["total_weight"])
        if row["format"] in ("snap", "sif"):  # Without weights, a repeated pair is one edge.
            total = graph.n_edges
        elif name == "string_interactions.tsv":  # A weighted edge listed both ways counts once.
            total /= 2
        assert graph.n_nodes == int(row["vertices"]), name
        assert summary.n_records == int(row["edge_records"]), name
        assert graph.directed == (row["directed"] == "yes"), name
        assert graph.total_weight == pytest.approx(total), name
        assert graph.n_loops == int(row["self_loop_records"]), name
        assert triu(matrix + matrix.T, 1).nnz == int(row["simple_undirected_edges"]), name


def test_string_combined_score_is_the_weight():
    graph, summary = load_graph(get_data_path("files", "string_interactions.tsv"))
    assert (graph.n_edges, graph.weighted) == (891, True)
    assert summary.weight_column == "combined_score"


def test_asymmetric_matrix_requires_directed_option():
    with pytest.raises(ValueError, match=r"not symmetric.*directed=True"):
        ng.read_graph(get_data_path("files", "gold_standard.tsv"))


def test_dream_gold_standard_is_read_as_digraph():
    graph = ng.read_graph(
        get_data_path("papers", "DREAM4_GoldStandard_InSilico_Size100_1.tsv"), directed=True
    )
    assert (graph.n_nodes, graph.n_edges, graph.directed) == (100, 176, True)


def test_facebook_edges_and_circles_are_read():
    assert ng.read_graph(get_data_path("papers", "0.edges")).n_edges == 2519
    circles = read_cover(get_data_path("papers", "0.circles"))
    assert (len(circles), circles["circle3"]) == (24, {51, 83, 237})
