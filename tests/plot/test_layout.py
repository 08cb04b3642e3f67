import networkx as nx
import numpy as np
import pytest
from scipy.spatial.distance import pdist
from support import make_planted_graph

import nedgraph as ng
from nedgraph.plot import scene
from nedgraph.plot.layout import compute_layout


def make_discs(graph, labels):
    clustered = scene.ClusteredGraph.from_partition(graph, labels, "error")
    return scene.layout_clusters(clustered)


def test_path_is_horizontal_with_the_requested_lengths():
    endpoints = np.array([[0, 1], [1, 2], [2, 3]])
    points = compute_layout(endpoints, np.array([1.0, 2.0, 3.0]), np.full(4, 0.1))
    assert np.abs(np.diff(points[:, 0])) == pytest.approx([1, 2, 3], abs=0.05)


@pytest.mark.parametrize(
    "graph",
    [
        nx.complete_graph(40),
        nx.star_graph(80),
        nx.empty_graph(300),
        nx.disjoint_union(nx.star_graph(300), nx.cycle_graph(9)),
        nx.disjoint_union_all([nx.cycle_graph(20), nx.path_graph(2), nx.wheel_graph(9)] * 4),
    ],
)
def test_vertices_do_not_overlap(graph):
    clustered = scene.ClusteredGraph.from_partition(ng.Graph(graph), [0] * len(graph), "error")
    assert pdist(scene.layout_vertices(clustered)).min() > 0.35


def test_discs_do_not_overlap_and_areas_match_sizes():
    labels = np.sqrt(np.arange(2000)).astype(int)
    discs = make_discs(make_planted_graph(2000, 9000, 5), labels)
    sizes = np.sort(np.bincount(labels))[::-1]
    assert discs.radii**2 == pytest.approx(sizes / sizes[0])
    first, second = np.triu_indices(len(sizes), 1)
    assert (pdist(discs.points) > discs.radii[first] + discs.radii[second]).all()


@pytest.mark.parametrize("directed", [False, True])
def test_link_weights_match_the_weight_between_clusters(directed):
    graph = make_planted_graph(90, 600, 3, weighted=True, directed=directed)
    labels = np.arange(90) % 3
    discs = make_discs(graph, labels)
    symmetric = (graph.to_scipy() + graph.to_scipy().T).toarray()
    weights = np.array([symmetric[labels == a][:, labels == b].sum() for a, b in discs.endpoints])
    assert len(weights) == 3
    assert discs.relative_weights == pytest.approx(weights / weights.max())


def test_random_partition_is_not_spatially_separated():
    graph, labels = ng.Graph(nx.gnm_random_graph(200, 1500, seed=0)), np.arange(200) % 2
    distances = pdist(
        scene.layout_vertices(scene.ClusteredGraph.from_partition(graph, labels, "error"))
    )
    is_between = pdist(labels[:, None]) > 0
    assert distances[is_between].mean() < 1.05 * distances[~is_between].mean()
