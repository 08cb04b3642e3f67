"""Misaligned input arrays, as Dask produces them. UBSan aborts a kernel that reads one."""

import pickle

import numpy as np
from support import make_planted_graph

import nedgraph as ng


def misalign_arrays(value):
    """Return a copy whose arrays each start at byte offset 1 of a buffer."""
    buffers = []
    stream = pickle.dumps(value, protocol=5, buffer_callback=buffers.append)
    shifted = [memoryview(bytearray(1) + buffer.raw())[1:] for buffer in buffers]
    return pickle.loads(stream, buffers=shifted)


def test_misaligned_inputs_give_the_same_results():
    graph = make_planted_graph(300, 2000, 4, weighted=True)
    result, tree, matrix = ng.leiden(graph), ng.linkage(graph), graph.to_scipy()
    labels, edges = result.labels.astype(np.int64), matrix.tocoo()
    assert not misalign_arrays(labels).flags.aligned
    columns = (edges.row, edges.col, edges.data)
    graphs = [
        *misalign_arrays([graph, matrix, edges]),
        ng.Graph.from_edges(*misalign_arrays(columns)),
    ]
    for partition in misalign_arrays([result, labels]):
        assert {ng.modularity(data, partition) for data in graphs} == {result.modularity}
        assert ng.compare(partition, result).ari == 1
        assert ng.leiden(graph, initial=partition).modularity >= result.modularity
    assert ng.sweep(graph, misalign_arrays(tree)).equals(ng.sweep(graph, tree))
