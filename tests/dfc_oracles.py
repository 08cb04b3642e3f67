"""Slow, obvious versions of importance, the field and overlap."""

import networkx as nx
import numpy as np
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.sparse.csgraph import connected_components, shortest_path
from scipy.special import gammainc

import nedgraph as ng


@st.composite
def draw_graphs(draw, max_nodes=24):
    """Draw small graphs of every kind: directed, weighted, with loops, disconnected."""
    n = draw(st.integers(1, max_nodes))
    vertex = st.integers(0, n - 1)
    weight = st.integers(1, 9) if draw(st.booleans()) else st.just(1)
    graph = nx.empty_graph(n, draw(st.sampled_from([nx.Graph, nx.DiGraph])))
    size = draw(st.integers(0, 3 * n))
    edges = st.lists(st.tuples(vertex, vertex, weight), min_size=size, max_size=size)
    graph.add_weighted_edges_from(draw(edges))
    return ng.Graph(graph)


def compute_distances(graph):
    return shortest_path(graph.to_scipy(), directed=False, unweighted=True)


def compute_adjacency(graph):
    """Return the adjacency matrix in which an arc counts both ways, and a loop once."""
    matrix = graph.to_scipy().astype(float)
    return matrix + matrix.T - sparse.diags_array(matrix.diagonal()) if graph.directed else matrix


def compute_factors(graph):
    """Return the columns of `importance`."""
    hops = compute_distances(graph)
    n, adjacent, reached = len(hops), hops == 1, np.isfinite(hops)
    weights = adjacent.astype(float)
    if len(set(graph.to_scipy().data)) > 1 and adjacent.any():
        weights *= compute_adjacency(graph).toarray()
        weights /= weights[adjacent].mean()
    k = weights.sum(axis=1)
    logs = np.log(np.where(k > 0, k, 1))
    degree = k / max(n - 1, 1)
    information = (k * logs - weights @ logs) / ((n - 1) * np.log(n - 1)) if n > 2 else 0 * degree
    farness = np.where(reached, hops, 0).sum(axis=1)
    closeness = (reached.sum(axis=1) - 1) ** 2 / np.maximum(farness * (n - 1), 1)
    importance = np.maximum(degree + information, 0) * closeness
    return np.column_stack([degree, information, closeness, importance])


def rank_by_importance(graph):
    return np.argsort(-compute_factors(graph)[:, 3].round(13), kind="stable")


def compute_gaussian(hops, max_hops):
    return np.where(hops <= max_hops, np.exp(-((hops / (2**0.5 * max_hops / 3)) ** 2)), 0)


SHAPES = {
    "path": lambda: nx.path_graph(700),
    "cycle": lambda: nx.cycle_graph(601),
    "grid": lambda: nx.grid_2d_graph(25, 45),
    "star": lambda: nx.star_graph(600),
    "dense": lambda: nx.gnp_random_graph(560, 0.25, seed=0),
    "hubs": lambda: nx.dual_barabasi_albert_graph(1300, 1, 4, 0.4, seed=0),
    "disconnected": lambda: nx.gnm_random_graph(1400, 1250, seed=0),
    "triangles": lambda: nx.caveman_graph(400, 3),
    "lollipop": lambda: nx.lollipop_graph(30, 600),
}


def make_shape(name):
    """Return a graph too large for one batch of 512 sources, with its vertices shuffled."""
    matrix = nx.to_scipy_sparse_array(SHAPES[name]())
    order = np.random.default_rng(0).permutation(matrix.shape[0])
    return ng.Graph(matrix[order][:, order])


def compute_dense_field(graph, labels, hops=4):
    """Return the potential and the pull of every cluster at every vertex."""
    matrix = compute_adjacency(graph)
    strength = matrix.sum(axis=1)
    step = sparse.diags_array(1 / np.where(strength > 0, strength, 1)) @ matrix
    weights = compute_gaussian(np.arange(1, hops + 1), hops)
    members = walk_probabilities = np.eye(labels.max() + 1)[labels]
    potential = 0
    for weight in weights / weights.sum():
        walk_probabilities = step @ walk_probabilities
        potential = potential + weight * walk_probabilities
    other_volumes = strength @ members - strength[:, None] * members
    return potential, potential - other_volumes / max(strength.sum(), 1e-300)


def find_misassigned(graph, labels, hops=4):
    """Return whether each vertex has a higher pull from another cluster than from its own."""
    _, pull = compute_dense_field(graph, labels, hops)
    return pull.max(axis=1) > pull[np.arange(len(labels)), labels] + 2e-6


def compute_dense_cover(graph, labels):
    """Return the Boolean membership matrix that the significance test of `overlap` gives."""
    matrix = compute_adjacency(graph)
    degree = np.diff(matrix.indptr)[:, None]
    matrix = sparse.diags_array(degree[:, 0] / matrix.sum(axis=1).clip(1e-300)) @ matrix
    is_own = cover = np.eye(labels.max() + 1, dtype=bool)[labels]
    mixing = (matrix @ is_own)[~is_own].sum() / degree.sum()
    other_volumes = degree.sum() - is_own @ (is_own.T @ degree)
    for _ in range(3):
        links = (matrix @ cover - matrix.diagonal()[:, None] * (cover & ~is_own)).round(10)
        fractions = np.minimum(degree.T @ cover / other_volumes, 1)
        p_values = gammainc(links, degree * mixing * fractions)
        is_candidate = (links >= 2) & (links >= 0.4 * links.max(axis=1, keepdims=True) - 1e-9)
        e_values = np.where(
            is_candidate & ~is_own & (p_values < 0.01), len(labels) * p_values / fractions, np.inf
        )
        ascending = np.sort(e_values[np.isfinite(e_values)])
        cutoff = max([e for rank, e in enumerate(ascending, 1) if e <= rank / 2], default=-1)
        cover = is_own | (e_values <= cutoff)
    return cover


def compute_covariances(graph, hop_weights):
    """Return the covariances of the vertices' centered fields. An isolated vertex has 0."""
    matrix = compute_adjacency(graph).toarray()
    strength = matrix.sum(axis=1)
    mask = strength > 0
    step, fractions = matrix[mask][:, mask] / strength[mask, None], strength[mask] / strength.sum()
    fields = sum(
        weight * (np.linalg.matrix_power(step, hop) - fractions)
        for hop, weight in enumerate(hop_weights)
    )
    covariances = np.zeros_like(matrix)
    covariances[np.ix_(mask, mask)] = fields / fractions @ fields.T
    return covariances


def compute_accuracy(labels, truth):
    table = np.zeros((labels.max() + 1, truth.max() + 1))
    np.add.at(table, (labels, truth), 1)
    return table[linear_sum_assignment(table, maximize=True)].sum() / len(labels)


def compute_slides_accuracy(z_out, refine):
    """Return the mean accuracy on 100 graphs of 128 vertices in 4 groups, with mean degree 16."""
    groups = np.arange(128) % 4
    probabilities = np.where(groups[:, None] == groups, (16 - z_out) / 31, z_out / 96)
    uppers = np.triu(np.random.default_rng(z_out).random((100, 128, 128)) < probabilities, 1)
    results = (ng.dfc(upper | upper.T, 4, refine) for upper in uppers)
    return np.mean([compute_accuracy(result.labels, groups) for result in results])


def is_connected(graph, labels):
    matrix = graph.to_scipy().tocoo()
    matrix.data[labels[matrix.row] != labels[matrix.col]] = 0
    matrix.eliminate_zeros()
    return connected_components(matrix, directed=False)[0] == labels.max() + 1
