"""Converters from a graph or a partition to every supported input container."""

import pickle

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import scipy.sparse as sp

import nedgraph as ng


def list_edge_rows(graph):
    return list(graph.edges(data="weight", default=1))


def to_coo(graph):
    """Return a COO matrix with one entry per edge and direction; parallel edges are duplicates."""
    rows = list_edge_rows(graph)
    if not graph.is_directed():
        rows += [(v, u, w) for u, v, w in rows if u != v]
    sources, targets, weights = np.array(rows, float).reshape(-1, 3).T
    return sp.coo_array(
        (weights, (sources.astype(int), targets.astype(int))), shape=(len(graph),) * 2
    )


def to_igraph(graph):
    rows = list_edge_rows(graph)
    result = igraph.Graph(len(graph), [row[:2] for row in rows], directed=graph.is_directed())
    if any(row[2] != 1 for row in rows):
        result.es["weight"] = [row[2] for row in rows]
    return result


def to_frame(graph):
    """Return an edge table, with a zero-weight loop for each isolated vertex."""
    rows = list_edge_rows(graph) + [(v, v, 0) for v in nx.isolates(graph)]
    return pd.DataFrame(rows, columns=["source", "target", "weight"])


def build_from_edges(graph):
    columns = [column.tolist() for _, column in to_frame(graph).items()]
    return ng.Graph.from_edges(*columns, directed=graph.is_directed())


# Each takes a networkx graph on 0 to n - 1, in that order.
GRAPHS = {
    "networkx": lambda g: g,
    "view": lambda g: g.subgraph(list(g)),
    "igraph": to_igraph,
    "dense": lambda g: to_coo(g).toarray(),
    "fortran": lambda g: np.asfortranarray(to_coo(g).toarray()),
    "np.matrix": lambda g: sp.coo_matrix(to_coo(g)).todense(),
    "square frame": lambda g: pd.DataFrame(to_coo(g).toarray(), list(g), list(g)),
    "coo": to_coo,
    "csr_matrix": lambda g: sp.csr_matrix(to_coo(g)),
    **{
        sparse_format: lambda g, sparse_format=sparse_format: to_coo(g).asformat(sparse_format)
        for sparse_format in ("csr", "csc", "dok", "lil", "bsr", "dia")
    },
    "pandas": to_frame,
    "arrow": lambda g: pa.table(to_frame(g)),
    "arrow-backed": lambda g: pa.table(to_frame(g)).to_pandas(types_mapper=pd.ArrowDtype),
    "from_edges": build_from_edges,
    "pickled": lambda g: pickle.loads(pickle.dumps(ng.Graph(g))),
}


def to_sets(names, labels):
    groups = {}
    for name, label in zip(names, labels, strict=True):
        groups.setdefault(label, set()).add(name)
    return dict(sorted(groups.items()))


def to_reversed_series(names, labels):
    """Return a Series indexed by name, in reverse vertex order."""
    return pd.Series(labels, pd.Index(names, tupleize_cols=False)).iloc[::-1]


# Each takes the vertex names and a list of their labels.
PARTITIONS = {
    "list": lambda names, labels: labels,
    "tuple": lambda names, labels: tuple(labels),
    "generator": lambda names, labels: iter(labels),
    "array": lambda names, labels: np.array(labels),
    "strided": lambda names, labels: np.repeat(labels, 2)[::2],
    "objects": lambda names, labels: np.array(labels, object),
    "numpy scalars": lambda names, labels: list(np.array(labels)),
    "categorical": lambda names, labels: pd.Categorical(labels),
    "nullable": lambda names, labels: pd.array(labels),
    "index": lambda names, labels: pd.Index(labels),
    "arrow": lambda names, labels: pa.chunked_array(
        [labels[:1], labels[1:]], pa.array(labels).type
    ),
    "arrow dictionary": lambda names, labels: pa.array(labels).dictionary_encode(),
    "dict": lambda names, labels: dict(zip(names[::-1], labels[::-1], strict=True)),
    "series": to_reversed_series,
    "categorical series": lambda names, labels: to_reversed_series(names, labels).astype(
        "category"
    ),
    "frame": lambda names, labels: pd.DataFrame({"cluster": labels, "node": names, "note": 1}),
    "sets": lambda names, labels: list(to_sets(names, labels).values()),
    "lists": lambda names, labels: [list(group) for group in to_sets(names, labels).values()],
    "generator of sets": lambda names, labels: iter(to_sets(names, labels).values()),
    "set of frozensets": lambda names, labels: set(map(frozenset, to_sets(names, labels).values())),
    "dict of sets": to_sets,
    "groupby": lambda names, labels: (s := to_reversed_series(names, labels)).groupby(s).groups,
}
