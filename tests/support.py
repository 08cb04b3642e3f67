"""Graphs and data loaders shared by several test files."""

import csv
import os
import random
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from scipy import sparse

import nedgraph as ng

BRIDGE_EDGES = [(0, 1), (0, 2), (1, 2), (3, 4), (3, 5), (4, 5), (2, 3)]
HALVES = [{0, 1, 2}, {3, 4, 5}]


def make_bridge_graph(graph_class=nx.Graph):
    """Return two triangles connected by one edge."""
    return graph_class(BRIDGE_EDGES)


def make_karate_graph():
    """Return the unweighted karate club, with vertices 1 to 34."""
    graph = nx.Graph()
    graph.add_nodes_from(range(1, 35))
    graph.add_edges_from((u + 1, v + 1) for u, v in nx.karate_club_graph().edges)
    return graph


def make_three_cliques():
    """Return the graph in Figure 2 of the NEDindex paper."""
    graph = nx.union_all(nx.complete_graph(range(first, first + 4)) for first in (1, 5, 9))
    graph.add_edges_from([(3, 7), (3, 9), (7, 9)])
    return graph


def make_random_graph(seed, n=30, m=70, directed=False, weighted=False, loops=False):
    """Return a networkx graph on the vertices 0 to n - 1 with at most m edges."""
    rng = np.random.default_rng(seed)
    graph = nx.empty_graph(n, nx.DiGraph if directed else nx.Graph)
    for u, v in rng.integers(n, size=(m, 2)).tolist():
        if loops or u != v:
            graph.add_edge(u, v, **({"weight": rng.uniform(0.1, 5)} if weighted else {}))
    return graph


def make_planted_graph(n, m, group_count, mixing=0.2, seed=0, weighted=False, directed=False):
    """Return a planted-partition Graph in which vertex v is in group v % group_count."""
    rng = np.random.default_rng(seed)
    sources = rng.integers(n, size=m)
    intra_targets = (
        rng.integers(n // group_count, size=m) * group_count + sources % group_count
    ) % n
    targets = np.where(rng.random(m) < mixing, rng.integers(n, size=m), intra_targets)
    weights = rng.uniform(0.5, 2, m) if weighted else None
    return ng.Graph.from_edges(sources, targets, weights, nodes=np.arange(n), directed=directed)


def get_data_path(*segments):
    """Return a path under NEDGRAPH_DATA, or skip the test if it does not exist."""
    root = os.environ.get("NEDGRAPH_DATA")
    if not root or not Path(root, *segments).exists():
        pytest.skip("needs the public data that NEDGRAPH_DATA points to")
    return Path(root, *segments)


def load_public_graph(name):
    """Load a public graph, including its isolated vertices."""
    with get_data_path("SOURCES.tsv").open(encoding="utf-8") as file:
        sizes = {row["name"]: row["n"] for row in csv.DictReader(file, delimiter="\t")}
    edges = np.loadtxt(get_data_path("graphs", f"{name}.edges.gz"), dtype=np.int64)
    return ng.Graph.from_edges(*edges.T, nodes=np.arange(int(sizes[f"graphs/{name}"])))


def compute_igraph_modularity(graph, runs=10):
    """Return the mean modularity of seeded runs of igraph's Leiden on an unweighted Graph."""
    import igraph

    igraph.set_random_number_generator(random.Random(0))
    igraph_graph = igraph.Graph(
        graph.n_nodes, np.column_stack(sparse.triu(graph.to_scipy()).nonzero())
    )
    scores = [igraph_graph.community_leiden("modularity").modularity for _ in range(runs)]
    igraph.set_random_number_generator(random)
    return np.mean(scores)
