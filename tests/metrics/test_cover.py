"""``score_cover``, and the per-cluster columns that ``extra`` adds."""

import itertools

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from support import HALVES, get_data_path, make_bridge_graph, make_planted_graph, make_random_graph

import nedgraph as ng
from nedcore.runtime.pool import ThreadPool
from nedcore.scores.member_statistics import MemberStatistics
from nedgraph.metrics.member_scores import MEMBER_COLUMNS

KINDS = pytest.mark.parametrize(
    ("directed", "weighted", "loops"), list(itertools.product([False, True], repeat=3))
)


def compute_reference_member_scores(graph, members):
    simple = nx.Graph(graph)
    simple.remove_edges_from(list(nx.selfloop_edges(simple)))
    simple_subgraph, subgraph = simple.subgraph(members), graph.subgraph(members)
    degrees = np.array([degree for _, degree in simple_subgraph.degree])
    total = dict(graph.degree(weight="weight"))
    odf = np.array(
        [1 - d / total[u] if total[u] else 0 for u, d in subgraph.degree(weight="weight")]
    )
    return {
        "components": nx.number_connected_components(simple_subgraph),
        "max_odf": odf.max(),
        "mean_odf": odf.mean(),
        "flake_odf": (odf > 0.5).mean(),
        "fraction_over_median_degree": (degrees > np.median([d for _, d in simple.degree])).mean(),
        "triangle_participation": np.mean([t > 0 for t in nx.triangles(simple_subgraph).values()]),
        "hub_dominance": degrees.max() / (len(members) - 1) if len(members) > 1 else np.nan,
    }


@KINDS
def test_each_set_scores_as_in_a_bipartition_with_its_complement(directed, weighted, loops):
    graph = make_random_graph(1, 30, 90, directed, weighted, loops)
    graph.add_node(30)
    rng = np.random.default_rng(0)
    sets = [set(rng.choice(31, size, replace=False).tolist()) for size in (1, 2, 9, 20, 30, 31)]
    table = ng.score_cover(graph, sets, 0.7, extra=MEMBER_COLUMNS)
    for row, members in enumerate(sets):
        bipartition = ng.score(graph, [int(u in members) for u in graph], 0.7).clusters.loc[1]
        expected = bipartition.to_dict() | compute_reference_member_scores(graph, members)
        assert table.loc[row].to_dict() == pytest.approx(expected, nan_ok=True, abs=1e-12)


@KINDS
def test_score_and_score_cover_agree_on_a_partition(directed, weighted, loops):
    graph = make_random_graph(2, 40, 200, directed, weighted, loops)
    labels = [f"c{u % 3}" for u in graph]
    table = ng.score(graph, labels, extra=True).clusters
    actual = ng.score_cover(graph, labels, extra=True)
    np.testing.assert_allclose(
        actual.pop("overlapping_modularity"), table["modularity"], atol=1e-15
    )
    pd.testing.assert_frame_equal(actual, table)


def compute_shen_terms(graph, sets, resolution=1):
    table = ng.score_cover(graph, sets, resolution, extra="overlapping_modularity")
    return table["overlapping_modularity"].to_numpy()


def compute_reference_shen_terms(matrix, sets, resolution):
    """Return each set's unnormalized term, with the rows of ``matrix`` as sources."""
    incidence = np.array([[v in members for members in sets] for v in range(len(matrix))])
    fractions = incidence / incidence.sum(1, keepdims=True).clip(1)
    expected = np.outer(matrix.sum(1), matrix.sum(0)) / matrix.sum()
    return np.diag(fractions.T @ (matrix - resolution * expected) @ fractions)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("loops", [False, True])
def test_overlapping_modularity_matches_networkx(weighted, loops):
    graph = make_random_graph(4, 30, 90, False, weighted, loops)
    sets = [set(range(15)), set(range(10, 30)), set(range(0, 30, 3)), {4}, {4}]
    expected = nx.community.overlapping_modularity(graph, sets, resolution=0.7)
    assert compute_shen_terms(graph, sets, 0.7).sum() == pytest.approx(expected)


@pytest.mark.parametrize("kind", ["directed", "signed", "bipartite"])
def test_overlapping_modularity_matches_the_dense_formula(kind):
    rng = np.random.default_rng(0)
    matrix = rng.normal(0.5, 1, (20, 20)) * (rng.random((20, 20)) < 0.4)
    sets = [set(rng.choice(18, size, replace=False).tolist()) for size in (1, 6, 9, 14)]
    if kind == "signed":
        matrix += matrix.T
        graph = ng.Graph(matrix, signed=True)
        matrix += np.diag(np.diag(matrix))  # An undirected loop counts twice.
    elif kind == "directed":
        matrix = matrix.clip(0)
        graph = ng.Graph(matrix, directed=True)
    else:
        block = matrix[:8, 8:].clip(0)
        graph, matrix = ng.Graph(block, bipartite=True), np.pad(block, [(0, 12), (8, 0)])
    expected = compute_reference_shen_terms(matrix.clip(0), sets, 1.3)
    if kind == "signed":
        expected = expected - compute_reference_shen_terms((-matrix).clip(0), sets, 1.3)
    assert compute_shen_terms(graph, sets, 1.3) == pytest.approx(expected / np.abs(matrix).sum())


@pytest.mark.parametrize("n", [0, 3])
def test_overlapping_modularity_without_edges_is_nan(n):
    terms = compute_shen_terms(np.zeros((n, n)), [set(range(n))] * 2)
    assert np.isnan(terms).tolist() == [True, True] * (n > 0)


def test_sizes_that_add_up_to_n_do_not_make_a_partition():
    table = ng.score_cover(make_bridge_graph(), [{0, 1, 2, 3}, {0, 1}])
    assert table["conductance"].tolist() == [0.5, 0.5]


def test_small_complement_volume_is_exact():
    graph = ng.Graph.from_edges([0, 1, 2], [1, 2, 3], [1e30, 1, 1])
    assert ng.score_cover(graph, [{0, 1}])["conductance"].tolist() == [1 / 3]


@pytest.mark.parametrize("scale", [1e-200, 0.1, 1e200])
def test_extra_columns_are_scale_invariant(scale):
    matrix, labels = nx.to_scipy_sparse_array(make_random_graph(3, 40, 300)), np.arange(40) % 2
    unscaled, scaled = (ng.score(matrix * s, labels, extra=True).clusters for s in (1, scale))
    pd.testing.assert_frame_equal(unscaled.loc[:, "components":], scaled.loc[:, "components":])


def test_triangle_participation_on_a_graph_with_hubs():
    n = 100_000
    sources = np.r_[np.zeros(n - 2, int), np.ones(n - 2, int), 5, 7]
    graph = ng.Graph.from_edges(sources, np.r_[2:n, 2:n, 6, n - 1])
    table = ng.score(graph, np.zeros(n, int), extra=["triangle_participation"]).clusters
    assert table["triangle_participation"].tolist() == [6 / n]


def test_result_is_independent_of_workers_and_progress_reaches_one():
    graph, progress = make_planted_graph(20_000, 200_000, 40, weighted=True), []
    sets = [range(first, 20_000, step) for first, step in ((0, 1), (1, 2), (3, 40), (0, 8))]
    serial = ng.score_cover(graph, sets, extra=True, workers=1)
    parallel = ng.score_cover(graph, sets, extra=True, workers=3, progress=progress.append)
    pd.testing.assert_frame_equal(serial, parallel, check_exact=True)
    assert progress == sorted(progress) and progress[-1] == 1


def test_cover_containers_give_the_same_table():
    expected = ng.score_cover(make_bridge_graph(), {"a": {0, 1, 2}, "b": {2, 3}})
    rows = pd.DataFrame({"node": [2, 0, 1, 2, 3, 3], "cluster": list("aaabbb")})
    for cover in (
        rows,
        rows.set_index("node")["cluster"],
        {"a": [0, 1, 2, 2], "b": [3, 2], "c": []},
    ):
        pd.testing.assert_frame_equal(ng.score_cover(make_bridge_graph(), cover), expected)
    assert ng.score_cover(make_bridge_graph(), [0, 0, -1, None, 1, 1])["size"].tolist() == [2, 2]
    columns = ng.score(make_bridge_graph(), HALVES, extra=True).clusters.columns
    empty = ng.score_cover(make_bridge_graph(), [set()], extra=True)
    assert list(empty.drop(columns="overlapping_modularity")) == list(columns)


def test_unknown_members_are_dropped_only_on_request():
    sets = {"a": {0, 1, 9}, "b": {8}}
    with pytest.raises(ValueError, match=r'9, which is not a vertex.*unknown="drop"'):
        ng.score_cover(make_bridge_graph(), sets)
    assert ng.score_cover(make_bridge_graph(), sets, unknown="drop")["size"].to_dict() == {"a": 2}
    with pytest.raises(ValueError, match="another type"):
        ng.score_cover(make_bridge_graph(), [{"0", "1"}], unknown="drop")
    with pytest.raises(ValueError, match="unknown must be"):
        ng.score_cover(make_bridge_graph(), sets, unknown="ignore")


def test_conductance_matches_networkx_on_facebook_circles():
    graph = nx.read_edgelist(get_data_path("papers", "0.edges"))
    lines = get_data_path("papers", "0.circles").read_text().splitlines()
    circles = {name: set(members) for name, *members in map(str.split, lines)}
    table = ng.score_cover(graph, circles, unknown="drop")
    assert len(table) > 20
    for name, conductance in table["conductance"].items():
        assert conductance == pytest.approx(nx.conductance(graph, circles[name] & set(graph)))


def test_kernel_rejects_a_member_out_of_range():
    with pytest.raises(ValueError, match="out of range"):
        MemberStatistics(
            ng.Graph(make_bridge_graph()).data.csr,
            np.array([0, 1]),
            np.array([6], np.int32),
            ThreadPool(),
        )
