import bz2
import gzip
import io
import json
import lzma
import pickle
import sys

import networkx as nx
import pandas as pd
import pytest

import nedgraph as ng
from nedgraph.io import FileError, load_graph

pytestmark = pytest.mark.usefixtures("csv_backend")

CLEAN = "source,target,weight\nAnn,Zoë,1.5\nZoë,Bob,2\nBob,Ann,3\n"
BODY = CLEAN.partition("\n")[2]
EDGES = {("Ann", "Zoë"): 1.5, ("Bob", "Zoë"): 2, ("Ann", "Bob"): 3}
DIALECTS = {
    **{f"separator {sep!r}": CLEAN.replace(",", sep) for sep in ["\t", ";", "|", " ", " \t  "]},
    **{f"padding {sep!r}": CLEAN.replace(",", sep) for sep in [" , ", ",\t", "\t\t", " | "]},
    **{
        f"line terminator {end!r}": CLEAN.replace("\n", end)
        for end in ["\r\n", "\r", "\r\r\n", " \n"]
    },
    "no last line terminator": CLEAN.strip(),
    "byte-order mark": "\ufeff" + CLEAN,
    "quotes": '"source","target","weight"\n"Ann","Zoë","1.5"\n"Zoë", " Bob ",2\nBob,Ann,3\n',
    "upper case": "SOURCE,TARGET,WEIGHT\n" + BODY,
    "column order": "Weight,Target,Source\n1.5,Zoë,Ann\n2,Bob,Zoë\n3,Ann,Bob\n",
    "notes": 'id,source,target,weight,note\n1,Ann,Zoë,1.5,"a,\nb"\n2,Zoë,Bob,2\n3,Bob,Ann,3,5" x\n',
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "blank rows": "\n,,\n" + CLEAN.replace("2\n", "2\n\n , ,\n") + ",,\n",
    "comments": "# a, b\n%\n" + CLEAN.replace("2\n", '2\n# "Zoë\n#todo\n'),
    "inline comment": "Ann Zoë 1.5 # strong\nZoë Bob 2\nBob Ann 3\n",
    "caption": "Our network,,\n\n" + CLEAN,
    "Excel's sep declaration": "sep=;\n" + CLEAN.replace(",", ";"),
    "no header": BODY,
    "commented header": "# weight target source\n1.5 Zoë Ann\n2 Bob Zoë\n3 Ann Bob\n",
    "concatenated files": CLEAN.replace("2\n", "2\nsource,target,weight\n"),
    "unknown column names": "buyer,seller,weight\n" + BODY,
    "pandas index": ",p,q,weight\n0,Ann,Zoë,1.5\n1,Zoë,Bob,2\n2,Bob,Ann,3\n",
    "pandas column names": "0,1,2\n" + BODY,
    "R row names": '"p" "q" "weight"\n"1" "Ann" "Zoë" 1.5\n"2" "Zoë" "Bob" 2\n"3" "Bob" "Ann" 3\n',
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas between tabs": CLEAN.replace(",", "\t").replace(".", ","),
    "decimal commas between spaces": BODY.replace(",", " ").replace(".", ","),
    "decimal commas in quotes": CLEAN.replace("1.5", '"1,5"'),
    "pandas index and column names": ",0,1,2\n0,Ann,Zoë,1.5\n1,Zoë,Bob,2\n2,Bob,Ann,3\n",
    "R's names": '"","V1","V2","V3"\n"1","Ann","Zoë",1.5\n"2","Zoë","Bob",2\n"3","Bob","Ann",3\n',
    "reciprocal rows": CLEAN + "Zoë,Ann,1.5\nBob,Zoë,2\nAnn,Bob,3\n",
    "duplicate rows": CLEAN.replace("Ann,3", "Ann,1\nBob,Ann,2"),
}


@pytest.mark.parametrize("text", DIALECTS.values(), ids=DIALECTS)
def test_dialects_produce_the_same_graph(write_input, get_edges, text):
    assert get_edges(ng.read_graph(write_input(text))) == EDGES


@pytest.mark.parametrize("module", [gzip, bz2, lzma])
def test_compression_is_detected_by_signature(write_input, get_edges, monkeypatch, module):
    compressed = module.compress(CLEAN.encode())
    assert get_edges(ng.read_graph(write_input(compressed))) == EDGES
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(compressed)))
    assert get_edges(ng.read_graph("-")) == EDGES
    with pytest.raises(ValueError, match="damaged or cut short"):
        ng.read_graph(write_input(compressed[:-9]))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig"])
def test_spreadsheet_encodings_are_detected(write_input, get_edges, encoding):
    assert get_edges(ng.read_graph(write_input(CLEAN.encode(encoding)))) == EDGES


@pytest.mark.parametrize("name", ["😀", "Ã©", "→★", "東京", "a\u200bb"])
def test_valid_utf8_is_never_read_as_windows_1252(write_input, name):
    assert name in ng.read_graph(write_input(f"# coding: cp1252\nfrom,to\n{name},a\n")).nodes


def test_other_encodings_require_the_encoding_option(write_input, get_edges):
    path = write_input(CLEAN.encode("cp850"))
    assert get_edges(ng.read_graph(path, encoding="cp850")) == EDGES
    with pytest.raises(ValueError, match=r"not UTF-8.*encoding="):
        ng.read_graph(path, encoding="utf-8")


@pytest.mark.parametrize(
    ("text", "names", "n_edges"),
    [
        ("nan,NA\nNA,null\n007,7\n", ["007", "7", "NA", "nan", "null"], 3),
        (
            'from,to\nC#1,"HLA-A, B"\n1e3,β-cat\nMARCH1,C#1\n',
            ["1e3", "C#1", "HLA-A, B", "MARCH1", "β-cat"],
            3,
        ),
        ("7157 100507\n100507 4193\n", [4193, 7157, 100507], 2),
        (f"-3,{2**63 - 1}\n{-(2**63)},0\n", [-(2**63), -3, 0, 2**63 - 1], 2),
        *((f"7,8\n8,{x}\n", sorted(["7", "8", x]), 2) for x in ["+7", "7.5", "0x7", "07"]),
        (f"1,{2**63}\n", ["1", str(2**63)], 1),
        ('from,to\n"#ai",bob\n', ["#ai", "bob"], 1),
        ("1 2\n# see\n2 3\n", [1, 2, 3], 2),
        ("year,buyer,seller\n2001,a,b\n2002,b,c\n", ["a", "b", "c"], 2),
        ("Ann Lee\tBob Ray\nBob Ray\tCy\n", ["Ann Lee", "Bob Ray", "Cy"], 2),
        ('"Ann Lee" Bob\nBob Cy\n', ["Ann Lee", "Bob", "Cy"], 2),
        ("sp|P1|A sp|P2|B\nsp|P2|B sp|P3|C\n", ["sp|P1|A", "sp|P2|B", "sp|P3|C"], 2),
        ("PAR1,PAR2\nPAR2,PAR3\n", ["PAR1", "PAR2", "PAR3"], 2),
        ('C#1,"HLA-A, B"\n1e3,β-cat\n', ["1e3", "C#1", "HLA-A, B", "β-cat"], 2),
        ("TP53,MDM2\nEGFR,KRAS\n", ["EGFR", "KRAS", "MDM2", "TP53"], 2),
        ("x,1\n1,2\n", ["1", "2", "x"], 2),
        ("1 2 1\n2 3 1\n3 1 1\n", [1, 2, 3], 3),
        ("foo,bar\n1,2\n", [1, 2], 1),
        ("Gene A,Gene B\nTP53,MDM2\n", ["MDM2", "TP53"], 1),
        ("person,friend\nAnn,Bob\n", ["Ann", "Bob"], 1),
        ("V1,V2\nAnn,Bob\n", ["Ann", "Bob"], 1),
        ("source,target\nsource,a\n", ["a", "source"], 1),
        ("source,target\n", [], 0),
    ],
)
def test_header_detection_and_name_types(write_input, text, names, n_edges):
    graph = ng.read_graph(write_input(text))
    assert (graph.nodes.tolist(), graph.n_edges) == (names, n_edges)


@pytest.mark.parametrize(
    "text",
    [
        "buyer,seller\nAnn,Bob\nBob,Cy\n",
        "Dan,Eve\nAnn,Bob\nBob,Cy\n",
        "gene1,gene2\ngene2,gene3\ngene3,gene1\n",
        "x,y\na,b\nb,c\n",
    ],
)
def test_ambiguous_first_row_requires_header_option(write_input, text):
    path, rows = write_input(text), text.count("\n")
    with pytest.raises(ValueError, match=r"line 1: .*header=True.*header=False"):
        ng.read_graph(path)
    assert load_graph(path, header=True)[1].n_records == rows - 1
    assert load_graph(path, header=False)[1].n_records == rows


def test_first_row_is_confirmed_as_data_by_rows_after_the_sample(write_input):
    text = "Ann,Bob\n" + "".join(f"v{i},w{i}\n" for i in range(1200)) + "v1,Bob\n"
    assert ng.read_graph(write_input(text)).n_edges == 1202


def test_exact_count_line_is_skipped(write_input):
    rows = "".join(f"{i} {(i + step) % 40}\n" for i in range(40) for step in (1, 2))
    graph, summary = load_graph(write_input("40 80\n" + rows))
    assert (graph.n_nodes, graph.n_edges) == (40, 80)
    assert "skipped line 1" in str(summary)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        *(
            (f"# c\nfrom,to,weight\n\na,b,1\nb,c,{w}\n", "line 5: the edge from 'b' to 'c'")
            for w in ["nan", "inf", "-1", "1e999"]
        ),
        ("a,b,1\nb,c,\n", "line 2: the weight is missing"),
        ("a,b,NA\nb,c,2\n", "line 1: the weight is 'NA'"),
        ("a,b,1\nb,c,1_0\n", "line 2: the weight is '1_0'"),
        ("a;b;0,5\nb;c;1.500\n", "line 2.*decimal comma"),
        ("a\tb\t2\nb\tc\t1,500\n", "line 2.*decimal comma"),
        ("source,target,weight\na,b,0,5\nb,c,1,5\n", "line 2.*decimal comma"),
        ("source,target,weight\n1,2,0,5\n2,3,1,5\n", "line 2.*decimal comma"),
        ("source,target\na,b\nc,\n", "line 3: .* has no target"),
        ("source,target\na,b\nHLA-A, B,c\n", "line 3: .*need quotes"),
        ('source,target\na,"b\nc,d\n', "line 2: the quote"),
        ("1 2\n2 3\n3 4 5\n", "line 3: .* has 3 fields where 2"),
        ("My network\na,b\nb,c\n", "skip_rows=1"),
        ("My network\nsource target\na b\n", "skip_rows=1"),
        ("3 2\n1 2 0.5\n2 3 1.5\n", "count the vertices.*skip_rows=1"),
        ("Ann Lee Bob Ray\nBob Ray Cy Fox\n", "source= and target="),
        ("from,to\na,b\n#b,c\n", 'line 3: .*comment="#".*comment=""'),
        ("a:b\nb:c\n", "sep="),
        ("4 3\n1 2\n2 3\n3 4\n", "count the vertices.*skip_rows=1"),
        ("a pp b\nb pp c\n", "may be an endpoint.*source="),
        ("#ai,#ml\n#ml,#x\n", 'comment=""'),
        ("from,to\na,b\nfrom,to\n", "line 3: .*repeats the header"),
        ("from,to\nstring,string\na,b\n", "line 2: .*column types"),
        ("from,to\n1,2\n2.0,3\n", "line 3: '2.0' .*second spelling of '2'"),
        ("from,to\nA B,c\nc,A\xa0B\n", "line 3: .*second spelling"),
        ("Weighted network data\n1 2 3\n2 3 4\n", "skip_rows=1"),
        ("Survey, 2024\n" + "1,2024\n" * 10, "header=True"),
        ("p xx 3 6\n" + "a 1 2 5\na 2 3 4\n" * 3, "header=True"),
        ("# nothing\n\n", "empty"),
    ],
)
def test_errors_name_line_and_cause(write_input, text, message):
    with pytest.raises(FileError, match=r"input\.txt.*" + message) as caught:
        ng.read_graph(write_input(text))
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_options_resolve_ambiguity(write_input, get_edges):
    path = write_input("from,to\na,b\n#b,c\n")
    assert ng.read_graph(path, comment="#").nodes.tolist() == ["a", "b"]
    assert ng.read_graph(path, comment="").nodes.tolist() == ["#b", "a", "b", "c"]
    assert ng.read_graph(write_input("Title\na:b\nb:c\n"), sep=":", skip_rows=1).n_edges == 2
    path = write_input("year,buyer,seller\n2001,a,b\n")
    for columns in (("Seller", "buyer", "year"), (2, 1, 0)):
        options = dict(zip(("source", "target", "weight"), columns, strict=True))
        assert get_edges(ng.read_graph(path, directed=True, **options)) == {("b", "a"): 2001}
    with pytest.raises(ValueError, match=r"'yaer'.*'year'"):
        ng.read_graph(path, weight="yaer")
    with pytest.raises(ValueError, match='source="who" is none of the columns'):
        ng.read_graph(path, source="who", target="buyer")


def test_summary_describes_the_input(write_input):
    _, summary = load_graph(write_input("source,target,year\na,b,1\nb,a,2\nc,c,3\n# gone\nb,d,4\n"))
    actual = json.loads(json.dumps(summary.to_dict()))
    expected = {"n_nodes": 4, "n_edges": 3, "directed": False, "weighted": False, "header": True}
    expected |= {"repeats_merged": 1, "n_loops": 1, "n_isolated": 1, "n_components": 2}
    assert actual | expected == actual
    assert actual["unused_numeric_columns"] == ["year"]
    assert "not used: 'year'" in str(summary)
    assert "skipped among the edges: 1" in str(summary)


def test_weights_are_not_validated_with_weight_none(write_input, get_edges):
    graph = ng.read_graph(
        write_input("from,to,weight\na,b,-1\nb,c,NA\nc,a,0\nd,d,0\n"), weight=None
    )
    assert get_edges(graph) == {("a", "b"): 1, ("b", "c"): 1, ("a", "c"): 1}
    assert graph.n_nodes == 4


@pytest.mark.parametrize(
    ("text", "directed", "edges"),
    [
        ("Source,Target,Type\n2,1,Directed\n2,3,Undirected\n", True, [(2, 1), (2, 3), (3, 2)]),
        ("Source,Target,Type\n2,1,Undirected\n", False, [(1, 2)]),
        ("Source,Target,Type\n2,1,friend\n", False, [(1, 2)]),
        ("% asym unweighted\n2 1\n", True, [(2, 1)]),
        ("% bip unweighted\n1 1\n", False, [("left:1", "right:1")]),
        ("# Directed graph\n2\t1\n", True, [(2, 1)]),
        ("# Directed graph\n2\t1\n1\t2\n", False, [(1, 2)]),
    ],
)
def test_declared_direction_is_applied(write_input, get_edges, text, directed, edges):
    graph = ng.read_graph(write_input(text))
    assert (graph.directed, sorted(get_edges(graph))) == (directed, edges)
    assert ng.read_graph(write_input(text), directed=not directed).directed != directed


def test_networkx_edge_list_attributes_are_parsed(tmp_path, get_edges):
    graph = nx.Graph([(1, 2, {"year": 9, "weight": 0.5}), (2, 3, {}), (3, 4, {"a": "b c"})])
    nx.write_edgelist(graph, tmp_path / "g")
    assert get_edges(ng.read_graph(tmp_path / "g")) == {(1, 2): 0.5, (2, 3): 1, (3, 4): 1}
    assert ng.read_graph(tmp_path / "g", weight="year").total_weight == 11
    assert not ng.read_graph(tmp_path / "g", weight=None).weighted


def test_parquet_edge_table_is_read_and_validated(tmp_path, write_input, get_edges):
    frame, path = pd.read_csv(io.StringIO(CLEAN)).assign(year=1), tmp_path / "edges"
    frame.astype({"source": "category"}).to_parquet(path)
    graph, summary = load_graph(path)
    assert (get_edges(graph), summary.unused_numeric_columns) == (EDGES, ["year"])
    assert get_edges(ng.read_graph(write_input(gzip.compress(path.read_bytes())))) == EDGES
    frame.assign(weight=[1, None, 2]).to_parquet(path)
    with pytest.raises(ValueError, match="row 2, the edge from 'Zoë' to 'Bob'"):
        ng.read_graph(path)
