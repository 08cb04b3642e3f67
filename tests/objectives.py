"""Each objective on each kind of graph that it accepts, and reference checks of a partition."""

from typing import NamedTuple

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.csgraph import connected_components

import nedgraph as ng
from nedgraph._utils.registry import OBJECTIVES

KINDS = [
    "plain",
    "weighted",
    "loops",
    "directed",
    "directed weighted loops",
    "signed weighted loops",
    "signed directed",
    "bipartite",
    "bipartite weighted",
]


class Case(NamedTuple):
    objective: str
    kind: str

    def make_graph(self, seed, n=30, m=70, scale=1, order=None):
        """Return a random Graph on 0 to n - 1 with at most m edges, with vertices in ``order``."""
        rng = np.random.default_rng(seed)
        edges = rng.integers(n, size=(m, 2))
        if "bipartite" in self.kind:
            edges = edges % (n // 2) + [0, n // 2]
        if "loops" not in self.kind:
            edges = edges[edges[:, 0] != edges[:, 1]]
        directed, signed = "directed" in self.kind, "signed" in self.kind
        edges = np.unique(edges if directed else np.sort(edges), axis=0)
        weights = (
            rng.uniform(0.1, 5, len(edges)) if "weighted" in self.kind else np.ones(len(edges))
        )
        if signed:
            weights[1::4] *= -1
        nodes = np.arange(n) if order is None else order
        if "bipartite" in self.kind:
            nodes = nodes[nodes < n // 2], nodes[nodes >= n // 2]
        return ng.Graph.from_edges(
            *edges.T,
            weights * scale,
            nodes=nodes,
            directed=directed,
            signed=signed,
            bipartite="bipartite" in self.kind,
        )

    def detect(self, graph, **options):
        return ng.leiden(graph, objective=self.objective, **options)

    def compute_score(self, graph, labels):
        """Return the public score, with the sign that makes higher better."""
        name = OBJECTIVES[self.objective].score
        if name == "codelength":
            return -ng.score(graph, labels, extra=name).codelength
        return getattr(ng.score(graph, labels), name)


CASES = [
    Case(name, kind)
    for name, entry in OBJECTIVES.items()
    for kind in KINDS
    if (entry.signed or "signed" not in kind) and (entry.bipartite or "bipartite" not in kind)
]
parametrize_cases = pytest.mark.parametrize("case", CASES, ids=" ".join)
parametrize_objectives = pytest.mark.parametrize("objective", OBJECTIVES)


def split_disconnected(graph, labels):
    """Return labels for the components of the clusters under positive edges."""
    edges, labels = sparse.coo_array(graph.to_scipy()), np.asarray(labels)
    mask = (edges.data > 0) & (labels[edges.row] == labels[edges.col])
    inside = sparse.csr_array((edges.data[mask], (edges.row[mask], edges.col[mask])), edges.shape)
    return connected_components(inside, directed=False)[1]


def label_components(graph):
    return split_disconnected(graph, np.zeros(graph.n_nodes))


def count_clusters(*partitions):
    """Return the number of clusters in the intersection of the partitions."""
    return np.unique(np.stack(partitions), axis=1).shape[1]


def is_same_partition(first, second):
    return count_clusters(first) == count_clusters(second) == count_clusters(first, second)


def is_connected(graph, labels):
    return count_clusters(split_disconnected(graph, labels)) == count_clusters(labels)


def satisfies_constraints(graph, labels, n_clusters=None, min_size=1, max_size=None, fixed=None):
    """Return whether ``labels`` satisfy the guarantees of ``leiden`` under these constraints."""
    labels = np.unique(labels, return_inverse=True)[1]
    sizes, components = np.bincount(labels)[labels], label_components(graph)
    if n_clusters:  # Only then may a cluster join separate components.
        valid = count_clusters(labels) == n_clusters and sizes.min() >= min_size
        valid &= count_clusters(split_disconnected(graph, labels)) == count_clusters(
            labels, components
        )
    else:
        valid = (sizes >= np.minimum(min_size, np.bincount(components)[components])).all()
        valid &= is_connected(graph, labels)
    if fixed:
        valid &= is_same_partition(labels[list(fixed)], list(fixed.values()))
    return valid and sizes.max() <= (max_size or len(labels))


def check_hierarchy(graph, tree, node_sizes=None):
    """Assert that the clusters are nested and connected, and that the leaves are within limits."""
    table = tree.to_frame()
    assert (table.groupby("cluster")[["level", "parent"]].nunique(dropna=False) == 1).all(axis=None)
    assert sorted(table["node"][table["is_final"]]) == sorted(graph.nodes)
    levels = [tree.level(i).labels for i in range(tree.n_levels)]
    for above, below in zip([levels[0], *levels], levels, strict=False):
        assert count_clusters(above, below) == count_clusters(below)
        assert satisfies_constraints(graph, below, min_size=tree.min_size)
    is_oversized = np.bincount(levels[-1], node_sizes) > (tree.max_size or np.inf)
    assert is_oversized.sum() == tree.n_oversized and (tree.min_size > 1 or not tree.n_oversized)
