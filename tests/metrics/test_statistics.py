"""Scores against published values, reference implementations, networkx and igraph."""

import math
from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from containers import GRAPHS, PARTITIONS, list_edge_rows, to_igraph, to_sets
from hypothesis import given, settings
from hypothesis import strategies as st
from support import (
    BRIDGE_EDGES,
    HALVES,
    make_bridge_graph,
    make_karate_graph,
    make_planted_graph,
    make_random_graph,
    make_three_cliques,
)

import nedgraph as ng
from nedcore.runtime.pool import ThreadPool
from nedcore.scores.cluster_statistics import count_cluster_statistics

QUICK = settings(max_examples=40, derandomize=True, deadline=None, database=None)


def approximate(value):
    return pytest.approx(value, rel=1e-9, abs=1e-12, nan_ok=True)


def divide_or_nan(numerator, denominator):
    return numerator / denominator if denominator else math.nan


def compute_reference_table(graph, groups, resolution=1.0):
    """Compute the per-cluster table directly from the definitions."""
    rows, n, n_directions = list_edge_rows(graph), len(graph), 2 if graph.is_directed() else 1
    key = tuple if graph.is_directed() else frozenset
    total = sum(w for *_, w in rows)
    mean = total / len({key((u, v)) for u, v, _ in rows})
    table = []
    for group in groups:
        size = len(group)
        inner = sum(w for u, v, w in rows if u in group and v in group)
        cut = sum(w for u, v, w in rows if (u in group) != (v in group))
        edges = len({key((u, v)) for u, v, _ in rows if u != v and {u, v} <= group})
        out_volume = sum(w for u, _, w in rows if u in group)
        in_volume = sum(w for _, v, w in rows if v in group)
        volume = out_volume + in_volume
        complement = sum(w * ((u not in group) + (v not in group)) for u, v, w in rows)
        volume_product = out_volume * in_volume if graph.is_directed() else volume**2 / 4
        pairs = size * (size - 1) / 2
        table.append(
            {
                "size": size,
                "edges": edges,
                "volume": volume,
                "cut": cut,
                "ned": (size + (edges + 2 * inner / mean) / n_directions)
                / (size + pairs + volume / mean / n_directions),
                "density": divide_or_nan(edges, pairs * n_directions),
                "conductance": divide_or_nan(cut, min(volume, complement)),
                "expansion": cut / size,
                "cut_ratio": divide_or_nan(cut, size * (n - size) * n_directions),
                "normalized_cut": divide_or_nan(cut, volume) + divide_or_nan(cut, complement),
                "modularity": inner / total - resolution * volume_product / total**2,
                "inner_fraction": inner / total,
            }
        )
    return pd.DataFrame(table)


def compute_reference_performance(graph, labels):
    pairs = list(combinations(graph, 2))
    pairs += [(v, u) for u, v in pairs] if graph.is_directed() else []
    n_correct = sum(graph.has_edge(u, v) == (labels[u] == labels[v]) for u, v in pairs)
    return divide_or_nan(n_correct, len(pairs))


def reweight_graph(graph, get_weight):
    result = graph.copy()
    for u, v, data in result.edges(data=True):
        data["weight"] = get_weight(u, v, data.get("weight", 1))
    return result


ARCS = nx.empty_graph(6, nx.DiGraph)
ARCS.add_edges_from([(0, 1), (1, 2), (2, 0), (3, 4), (4, 5), (5, 3), (2, 3)])
KNOWN = {
    "plain": (make_bridge_graph(), 5 / 14, 72 / 91),
    "loop": (nx.Graph([*BRIDGE_EDGES, (0, 0)]), 47 / 128, 317 / 390),
    "parallel": (nx.MultiGraph([*BRIDGE_EDGES, (0, 1), (1, 0)]), 59 / 162, 0.836548992),
    "weighted": (
        reweight_graph(make_bridge_graph(), lambda u, v, w: 5 if u == 2 else 1),
        1 / 22,
        648 / 1573,
    ),
    "arcs": (ARCS, 18 / 49, 90 / 133),
    "reciprocal": (make_bridge_graph().to_directed(), 5 / 14, 72 / 91),
    "tiny": (reweight_graph(make_bridge_graph(), lambda *_: 1e-200), 5 / 14, 72 / 91),
    "huge": (reweight_graph(make_bridge_graph(), lambda *_: 1e200), 5 / 14, 72 / 91),
}


@pytest.mark.parametrize("container", GRAPHS)
@pytest.mark.parametrize("case", KNOWN)
def test_known_values_through_every_container(case, container):
    graph, modularity, nedindex = KNOWN[case]
    data, directed = GRAPHS[container](graph), graph.is_directed() or None
    assert ng.modularity(data, HALVES, directed=directed) == approximate(modularity)
    assert ng.nedindex(ng.Graph(data, directed), HALVES) == approximate(nedindex)


def test_coverage_and_conductance_of_the_bridge():
    scores = ng.score(make_bridge_graph(), HALVES)
    assert (scores.coverage, scores.conductance) == approximate((6 / 7, 1 / 7))


@pytest.mark.parametrize(
    ("starts", "nedindex", "modularity"),
    [
        ([1, 5, 9], 11 / 14, 0.523810),
        ([1, 7], 5989 / 12341, 0.213152),
        ([1, 9], 321 / 448, 0.349206),
        ([1, 4, 5, 9], 223 / 357, 0.418367),
        ([1], 5 / 8, 0),
        (range(1, 13), 0, -0.088435),
    ],
)
def test_published_values_on_three_cliques(starts, nedindex, modularity):
    scores = ng.score(make_three_cliques(), np.digitize(range(1, 13), starts))
    assert scores.nedindex == approximate(nedindex)
    assert scores.modularity == pytest.approx(modularity, abs=5e-7)


def test_other_published_values():
    assert ng.score(make_three_cliques(), np.arange(12) // 4).clusters.ned.tolist() == approximate(
        [22 / 24] * 3
    )
    assert ng.nedindex(nx.complete_graph(9), [0] * 9) == approximate(1)
    assert ng.nedindex(nx.wheel_graph(7), [0] * 7) == approximate(43 / 52)
    first = {*range(1, 9), 11, 12, 13, 14, 17, 18, 20, 22}
    scores = ng.score(make_karate_graph(), [v in first for v in make_karate_graph()])
    assert (scores.modularity, scores.nedindex) == pytest.approx((0.371466, 0.449389), abs=5e-7)


@st.composite
def draw_partitioned_graph(draw):
    """Draw a graph of any class with at least one edge, and a label per vertex."""
    n = draw(st.integers(1, 9))
    kind = draw(st.sampled_from([nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph]))
    vertex = st.integers(0, n - 1)
    weight = st.floats(0.01, 100) if draw(st.booleans()) else st.just(1)
    graph = nx.empty_graph(n, kind)
    rows = draw(st.lists(st.tuples(vertex, vertex, weight), min_size=1, max_size=25))
    graph.add_weighted_edges_from(rows)
    return graph, draw(st.lists(st.integers(0, 3), min_size=n, max_size=n))


@settings(QUICK, max_examples=120)
@given(draw_partitioned_graph(), st.sampled_from([0, 0.5, 1, 3]))
def test_scores_follow_their_definitions_and_stay_in_range(case, resolution):
    graph, labels = case
    expected = compute_reference_table(graph, to_sets(graph, labels).values(), resolution)
    fractions = expected.pop("inner_fraction")
    scores = ng.score(graph, labels, resolution)
    assert scores.clusters[expected.columns].to_numpy() == approximate(expected.to_numpy())
    assert scores.nedindex == approximate(expected.ned @ fractions)
    assert scores.modularity == approximate(expected.modularity.sum())
    assert scores.coverage == approximate(fractions.sum())
    assert scores.conductance == approximate(expected.conductance.mean())
    assert scores.performance == approximate(compute_reference_performance(graph, labels))
    for value in (scores.nedindex, scores.coverage, scores.conductance, scores.performance):
        assert not (value < 0 or value > 1)
    assert -0.5 - 1e-12 <= ng.modularity(graph, labels) <= 1


@QUICK
@given(draw_partitioned_graph(), st.sampled_from(list(GRAPHS)), st.sampled_from(list(PARTITIONS)))
def test_containers_agree(case, graph_form, partition_form):
    graph, labels = case
    data, partition = GRAPHS[graph_form](graph), PARTITIONS[partition_form](list(graph), labels)
    scores = ng.score(data, partition, directed=graph.is_directed())
    assert scores.to_dict() == approximate(ng.score(graph, labels).to_dict())


@QUICK
@given(draw_partitioned_graph(), st.randoms(use_true_random=False), st.integers(-200, 200))
def test_scores_are_invariant_to_names_order_labels_and_scale(case, random, exponent):
    graph, labels = case
    rows = [(f"v{u}", f"v{v}", w * 10.0**exponent) for u, v, w in list_edge_rows(graph)]
    other = type(graph)()
    other.add_nodes_from(f"v{v}" for v in random.sample(list(graph), len(graph)))
    other.add_weighted_edges_from(random.sample(rows, len(rows)))
    label_values = random.sample(["T cell", 7, 2**40, (1, 2)], 4)
    scores = ng.score(other, {f"v{v}": label_values[labels[v]] for v in graph})
    assert scores.to_dict() == approximate(ng.score(graph, labels).to_dict())


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("weight", ["weight", None])
def test_scores_match_networkx_and_igraph(directed, weight):
    graph = make_random_graph(1, directed=directed, weighted=True, loops=True)
    labels = [v % 4 for v in graph]
    groups = list(to_sets(graph, labels).values())
    actual = ng.modularity(graph, labels, 1.5, weight=weight)
    assert actual == approximate(nx.community.modularity(graph, groups, weight, 1.5))
    assert actual == approximate(to_igraph(graph).modularity(labels, weight, 1.5))
    simple = make_random_graph(2, directed=directed)
    scores = ng.score(simple, labels)
    assert (scores.coverage, scores.performance) == approximate(
        nx.community.partition_quality(simple, groups)
    )


def test_cut_scores_match_networkx():
    graph = make_random_graph(3, weighted=True)
    groups = [set(range(start, 30, 3)) for start in range(3)]
    table = ng.score(graph, groups).clusters
    references = {"conductance": nx.conductance, "normalized_cut": nx.normalized_cut_size}
    for column, reference in (references | {"cut": nx.cut_size, "volume": nx.volume}).items():
        assert table[column].tolist() == approximate(
            [reference(graph, g, weight="weight") for g in groups]
        )


@pytest.mark.parametrize(("directed", "weighted"), [(0, 0), (0, 1), (1, 0), (1, 1)])
def test_large_graphs_at_every_label_width_and_any_workers(directed, weighted):
    graph = make_planted_graph(70_000, 560_000, 256, weighted=weighted, directed=bool(directed))
    arcs = graph.to_scipy().tocoo()
    loops = arcs.row == arcs.col
    weights = arcs.data if directed else np.where(loops, arcs.data, arcs.data / 2)
    for k in (256, 257, 65_536, 65_537):
        labels = np.arange(70_000) % k
        sources, targets = labels[arcs.row], labels[arcs.col]
        cut_weights = weights * (sources != targets)
        table = ng.score(graph, labels, workers=3).clusters
        assert table.equals(ng.score(graph, labels, workers=1).clusters)
        inside = np.bincount(sources, (sources == targets) & ~loops, k)
        np.testing.assert_array_equal(table.edges, inside if directed else inside / 2)
        for column, values in (("volume", weights), ("cut", cut_weights)):
            expected = np.bincount(sources, values, k) + np.bincount(targets, values, k)
            np.testing.assert_allclose(table[column], expected)


def test_small_cut_is_exact_next_to_large_weights():
    graph = reweight_graph(make_bridge_graph(), lambda u, v, w: 1e30 if v < 3 else 1)
    table = ng.score(graph, HALVES).clusters
    assert table.cut.tolist() == [1, 1]
    assert table.conductance.tolist() == approximate([1 / 7, 1 / 7])


@pytest.mark.parametrize("n", [0, 1, 3])
def test_scores_without_edges_are_nan(n):
    scores = ng.score(np.zeros((n, n)), list(range(n)))
    assert scores.n_clusters == len(scores.clusters) == n
    for name in ("nedindex", "modularity", "coverage", "performance", "conductance"):
        assert math.isnan(getattr(scores, name))


@pytest.mark.parametrize("label", [-1, 2, 256])
def test_kernel_rejects_a_label_out_of_range(label):
    labels = np.array([0, 0, 0, 1, 1, label], np.int32)
    with pytest.raises(ValueError, match="out of range"):
        count_cluster_statistics(
            ng.Graph(make_bridge_graph()).data.csr, False, labels, 2, ThreadPool()
        )


@pytest.mark.parametrize("directed", [False, True])
def test_isolated_vertices_do_not_change_edge_based_scores(directed):
    graph = make_random_graph(3, directed=directed, weighted=True, loops=True)
    labels = np.arange(30) % 4
    before = ng.score(graph, labels)
    graph.add_nodes_from(range(30, 10_000))
    after = ng.score(graph, np.r_[labels + 10_000, 30:10_000])
    for name in ("nedindex", "modularity", "coverage", "conductance"):
        assert getattr(after, name) == approximate(getattr(before, name))
    assert after.conductance == approximate(after.clusters["conductance"].mean())


@pytest.mark.parametrize("clusters", [3, 300])
def test_edge_counts_for_row_lengths_around_the_tile_size(clusters):
    rng = np.random.default_rng(clusters)
    lengths = np.r_[np.zeros(1100, int), 1:70, 1000:1050, rng.integers(40, size=200), [0] * 50]
    sources = np.arange(len(lengths)).repeat(lengths)
    targets = np.concatenate([rng.permutation(1100)[:length] for length in lengths])
    graph = ng.Graph.from_edges(sources, targets, nodes=len(lengths))
    labels = rng.permutation(len(lengths)) % clusters
    expected = np.bincount(labels[sources], labels[sources] == labels[targets], clusters)
    assert ng.score(graph, labels).clusters["edges"].tolist() == expected.tolist()
