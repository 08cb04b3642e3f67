"""Corrupt files are read or raise FileError. NEDGRAPH_FUZZ sets the trial count."""

import gzip
import os
import random

import networkx as nx
import pytest
import scipy.sparse

import nedgraph as ng
from nedgraph.io import FileError, load_graph, read_cover

TRIAL_COUNT = int(os.environ.get("NEDGRAPH_FUZZ", "60"))
GRAPHS = {
    "a.csv": 'Source,Target,Type,weight\na,"b, c",Directed,1.5\nx,a,Undirected,2\n',
    "b.txt": "% bip\n# from to weight\n3 3 2\n1 2 1\n2 3 0\n",
    "c.txt": "1 2 {'weight': 2}\n2 3 {}\n",
    "d.tsv": "\ta\tb\tc\na\t0\t1\t0\nb\t1\t0\t2\nc\t0\t2\t0\n",
    "e.txt": "0 1 0 0\n1 0 1 0\n0 1 0 1\n0 0 1 0\n",
    "f.mtx": "%%MatrixMarket matrix coordinate real symmetric\n% c\n3 3 2\n2 1 1.5\n3 2 1\n",
    "g.mtx": "%%MatrixMarket matrix array real symmetric\n2 2\n0\n1\n0\n",
    "h.net": '*Vertices 3\n1 "a"\n*Arcs\n1 2 2\n*Edgeslist\n1 2 3\n*Matrix\n' + "0 1 0\n" * 3,
    "i.graph": "3 2 1\n2 5\n1 5 3 1\n2 1\n",
    "j.sif": "a\tpp\tb\tc\nd\n",
    "k.gml": 'graph [ node [ id 1 label "a" ] node [ id 2 ] edge [ source 1 target 2 value 3 ] ]',
}
PARTITIONS = {
    "a.csv": "node,cluster\na,0\nb,1\n",
    "b.txt": "1 2 3\n4 5\n",
    "c.txt": "0\n0\n1\n",
    "d.circles": "c0\t1\t2\nc1\t2\n",
    "e.json": '{"a": [1, 2], "b": [3]}',
}
TOKENS = [
    *(bytes([byte]) for byte in b" \t\n\r,;|\"'#%*[]{}<>&-.019e\0\xff"),
    *(word.encode() for word in ["nan", "1e308", "9" * 25, "é", "²", "\xa0", "weight", "id"]),
]
OPTIONS = [{}] * 6 + [{"header": True}, {"header": False}, {"sep": " "}, {"comment": ""}]
GRAPH_OPTIONS = [{"weight": None}, {"format": "matrix"}, {"source": 1, "target": 0}, {"weight": 2}]


def corrupt_bytes(content, rng):
    content = bytearray(content)
    for _ in range(rng.choice([1, 1, 2, 5])):
        start = rng.randrange(len(content) + 1)
        end = start + rng.choice([0, 0, 1, 1, 1, 4, 20, 1000])
        other = rng.randrange(len(content) + 1)
        content[start:end] = rng.choice([b"", rng.choice(TOKENS), content[other : other + 9]])
    return bytes(content)


def fuzz_reader(read, path, options):
    rng, content, error_count = random.Random(path.name), path.read_bytes(), 0
    read(path)
    for _ in range(TRIAL_COUNT):
        path.write_bytes(corrupt_bytes(content, rng))
        try:
            read(path, **rng.choice(options))
        except FileError as error:
            error_count += 1
            assert "\n" not in str(error)
            assert not any(
                phrase in str(error) for phrase in ("for int()", "values to unpack", "empty seq")
            )
    assert error_count


def read_and_summarize(path, **options):
    graph, summary = load_graph(path, **options)
    assert summary.to_dict()["n_nodes"] == len(set(graph.nodes.tolist()))


@pytest.mark.parametrize("name", GRAPHS)
def test_corrupt_text_graphs_raise_only_file_errors(write_input, csv_backend, name):
    path = write_input(GRAPHS[name], name)
    fuzz_reader(read_and_summarize, path, OPTIONS + GRAPH_OPTIONS)


@pytest.mark.parametrize("suffix", ["graphml", "gexf", "parquet", "npz", "gz"])
def test_corrupt_xml_and_binary_graphs_raise_only_file_errors(tmp_path, suffix):
    graph, path = nx.DiGraph([("a", "b", {"weight": 2})]), tmp_path / f"g.{suffix}"
    if suffix == "npz":
        scipy.sparse.save_npz(path, ng.Graph(graph.to_undirected()).to_scipy(), compressed=False)
    elif suffix == "gz":
        path.write_bytes(gzip.compress(b"1 2\n2 3\n", mtime=0))
    else:
        ng.write_graph(graph, path, [0, 1])
    fuzz_reader(read_and_summarize, path, [{}])


@pytest.mark.parametrize("name", PARTITIONS)
def test_corrupt_partitions_raise_only_file_errors(write_input, name):
    layouts = [{"layout": layout} for layout in ("table", "labels", "communities", "circles")]
    read = read_cover if name.endswith("circles") else ng.read_partition
    fuzz_reader(read, write_input(PARTITIONS[name], name), OPTIONS + layouts)
