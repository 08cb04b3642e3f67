import io
from itertools import combinations
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from support import HALVES, make_bridge_graph, make_karate_graph, make_planted_graph

import nedgraph as ng
from nedgraph.detect.field import cluster_potentials


def get_texts(ax):
    return [text.get_text() for text in ax.texts]


def get_positions(ax):
    return np.asarray(ax.collections[1].get_offsets())


def test_vertices_are_colored_by_cluster_on_the_given_axes():
    _, ax = plt.subplots()
    assert ng.plot.clusters(make_bridge_graph(), HALVES, ax=ax) is ax
    _, color = np.unique(ax.collections[1].get_facecolors(), axis=0, return_inverse=True)
    assert ng.compare(color.ravel(), [0, 0, 0, 1, 1, 1]).ari == 1
    assert len(ax.collections[0].get_segments()) == 7
    assert sorted(get_texts(ax)) == list("012345")


def test_centers_are_outlined_and_bold():
    result = ng.dfc(make_karate_graph(), 2)
    ax = ng.plot.clusters(make_karate_graph(), result)
    assert {text.get_text() for text in ax.texts if text.get_fontweight() == "bold"} == {"1", "34"}
    centers = np.asarray(ax.collections[2].get_offsets())
    assert centers.tolist() == get_positions(ax)[[center - 1 for center in result.centers]].tolist()
    assert get_texts(ng.plot.clusters(make_karate_graph(), result, names=False)) == []


def test_a_large_graph_becomes_a_graph_of_its_largest_clusters():
    labels = np.array([f"c{v % 100}" for v in range(4000)])
    ax = ng.plot.clusters(make_planted_graph(4000, 20_000, 100), labels)
    assert len(ax.collections[1].get_paths()) == 60
    assert "the 60 largest, with 60.0% of the vertices" in ax.get_title()
    assert get_texts(ax)[:3] == ["c0", "c1", "c2"]


def get_legend_labels(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_legend_shows_attribute_values_literally():
    graph = make_bridge_graph()
    graph.add_node(6)
    nx.set_node_attributes(graph, dict(enumerate(["_a"] * 2 + [r"$\b{$"] * 4 + ["c"])), "kind")
    ax = ng.plot.clusters(graph, "kind")
    ax.figure.canvas.draw()
    assert get_legend_labels(ax) == [r"$\b{$ (4)", "_a (2)", "singletons (1)"]
    assert ax.get_title() == "7 vertices: 1 isolated, the others in 2 clusters"


def test_more_clusters_than_colors_are_labeled_in_place():
    ax = ng.plot.clusters(nx.ring_of_cliques(20, 4), [f"c{v // 4}" for v in range(80)])
    assert ax.get_legend() is None
    assert sorted(get_texts(ax)) == sorted(f"c{c}" for c in range(20))


@pytest.mark.parametrize("inches", [3, 9])
@pytest.mark.parametrize("max_nodes", [0, 100])
def test_labels_do_not_overlap_at_any_figure_size(inches, max_nodes):
    graph = nx.les_miserables_graph()
    ax = ng.plot.clusters(graph, ng.dfc(graph), names=True, max_nodes=max_nodes)
    ax.figure.canvas.draw()
    ax.figure.set_size_inches(inches + 1.5, inches)
    ax.figure.canvas.draw()
    visible = [text for text in ax.texts if text.get_visible()]
    assert "Valjean" in [text.get_text() for text in visible]
    assert len(visible) >= len(ax.texts) * (0.9 if inches == 9 else 0.1)
    boxes = [text.get_window_extent() for text in visible]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))


def test_negative_edges_and_sides_are_shown():
    signed = ng.Graph.from_edges([0, 1, 2], [1, 2, 3], [1, -1, 1], signed=True)
    ax = ng.plot.clusters(signed, [0, 0, 1, 1])
    assert [len(lines.get_segments()) for lines in ax.collections[:2]] == [2, 1]
    assert get_legend_labels(ax)[-1] == "negative edge"
    assert "only positive links" in ng.plot.clusters(signed, [0, 0, 1, 1], max_nodes=0).get_title()
    bipartite = ng.Graph.from_edges(list("aab"), list("xyz"), bipartite=True)
    ax = ng.plot.clusters(bipartite, [0] * 5)
    assert [len(markers.get_offsets()) for markers in ax.collections[1:]] == [2, 3]
    assert get_legend_labels(ax)[-2:] == ["left side", "right side"]


def test_custom_positions_accept_array_dict_and_frame():
    points = np.arange(12.0).reshape(6, 2)
    for pos in (points, dict(enumerate(points)), pd.DataFrame(points)[::-1]):
        assert (
            get_positions(ng.plot.clusters(make_bridge_graph(), HALVES, pos=pos)).tolist()
            == points.tolist()
        )


def test_large_position_arrays_are_sampled_and_noted_in_the_title():
    pos = np.random.default_rng(0).random((40_000, 2))
    ax = ng.plot.clusters(make_planted_graph(40_000, 1000, 4), np.arange(40_000) % 4, pos=pos)
    assert len(get_positions(ax)) == 30_000
    assert "30,000 of them drawn" in ax.get_title()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pos": {0: (0, 0)}}, "no point for vertex 1"),
        ({"pos": np.zeros((6, 3))}, r"shape \(6, 2\), not \(6, 3\)"),
        ({"pos": np.full((6, 2), np.nan)}, "not finite for vertex 0"),
        ({"max_nodes": 10**6}, "max_nodes must be from"),
    ],
)
def test_invalid_options_create_no_figure(options, message):
    with pytest.raises(ValueError, match=message):
        ng.plot.clusters(make_bridge_graph(), HALVES, **options)
    assert plt.get_fignums() == []


@pytest.mark.parametrize("max_nodes", [0, 100])
def test_names_are_drawn_literally(max_nodes):
    names = ["$x$", r"$\oops{$", "a\x1b[2J", "<b>&", "_u", "β-cat"]
    graph = nx.relabel_nodes(make_bridge_graph(), dict(enumerate(names)))
    ax = ng.plot.clusters(graph, names, max_nodes=max_nodes)
    svg = io.BytesIO()
    with plt.rc_context({"svg.fonttype": "none"}):
        for text in ax.texts:
            text.set_path_effects([])
        ax.figure.savefig(svg, format="svg")
    drawn = set(ElementTree.fromstring(svg.getvalue()).itertext())
    assert drawn >= {name.replace("\x1b", r"\x1b") for name in names}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("max_nodes", [0, 100])
@pytest.mark.parametrize(
    "graph", [nx.Graph(), nx.empty_graph(3), nx.Graph([(0, 0)]), nx.DiGraph([(0, 1), (2, 2)])]
)
def test_degenerate_graphs_are_drawn(graph, max_nodes):
    ax = ng.plot.potential(graph, ng.dfc(graph), max_nodes=max_nodes)
    ax.figure.canvas.draw()
    assert ax.get_title().startswith(f"{len(graph)} vert")


def test_potential_colors_vertices_by_own_cluster_potential():
    result = ng.dfc(make_karate_graph(), 2)
    ax, plain = (
        ng.plot.potential(make_karate_graph(), result),
        ng.plot.clusters(make_karate_graph(), result),
    )
    assert get_positions(ax).tolist() == get_positions(plain).tolist()
    potentials = cluster_potentials(make_karate_graph(), result).toarray()[
        np.arange(34), result.labels
    ]
    low, high = ax.figure.axes[1].get_xlim()
    levels = (1 - ax.collections[1].get_facecolors()[:, 2]) / (
        1 - plain.collections[1].get_facecolors()[:, 2]
    )
    assert low + levels * (high - low) == pytest.approx(potentials)


def test_potential_of_one_cluster_covers_all_vertices():
    labels = list("bbaaaa")
    ax = ng.plot.potential(make_bridge_graph(), labels, cluster="b")
    field = cluster_potentials(make_bridge_graph(), labels).toarray()[:, 1]
    saturation = 1 - ax.collections[1].get_facecolors()[:, 2]
    assert saturation / saturation.max() == pytest.approx(field / field.max())
    with pytest.raises(ValueError, match='cluster="c" is not the label'):
        ng.plot.potential(make_bridge_graph(), labels, cluster="c")
