import pickle

import networkx as nx
import numpy as np
import pytest
from dfc_oracles import compute_dense_cover
from support import get_data_path, make_bridge_graph, make_planted_graph

import nedgraph as ng
from nedcore.runtime.pool import ThreadPool
from nedgraph.detect.overlap import separate_cliques


def make_overlapping_groups(n, groups, shared_count, seed=0):
    """Return a graph whose first `shared_count` vertices are in two groups, and the groups."""
    rng = np.random.default_rng(seed)
    member = np.eye(groups)[np.arange(n) % groups]
    member[:shared_count] += np.roll(member[:shared_count], 1, axis=1)
    probabilities = 0.4 * np.minimum(member @ member.T, 1) + 0.002
    upper = np.triu(rng.random((n, n)) < probabilities, 1)
    return ng.Graph(upper | upper.T), [set(np.flatnonzero(m).tolist()) for m in member.T]


def make_cliques_with_overlap():
    graph = nx.ring_of_cliques(12, 8)
    graph.add_edges_from((3, v) for v in range(32, 38))
    return nx.relabel_nodes(graph, "v{:02}".format)


@pytest.mark.parametrize("kind", [{}, {"weighted": True}, {"directed": True}])
def test_result_matches_the_dense_oracle_for_any_worker_count(kind):
    labels = np.arange(6000) % 60
    inner, extra = (
        make_planted_graph(6000, m, 60, 0.2, m, **kind).to_scipy() for m in (50_000, 20_000)
    )
    shifted = extra[:, np.roll(np.arange(6000), 1)]
    directed = kind.get("directed", False)
    graph = ng.Graph(
        inner + shifted if directed else inner + shifted + shifted.T, directed=directed
    )
    expected = compute_dense_cover(graph, labels)
    assert expected.sum() > 6100
    serial, parallel = (ng.overlap(graph, labels, workers=workers).to_frame() for workers in (1, 3))
    assert serial.equals(parallel)
    result = np.zeros_like(expected)
    result[serial["node"], serial["cluster"]] = True
    assert len(serial) == result.sum()
    assert (result != expected).sum() <= 3  # The kernel's tail has three digits.


def test_planted_overlap_is_recovered():
    graph, truth = make_overlapping_groups(1000, 20, 100)
    assert ng.compare(ng.overlap(graph), truth).onmi > 0.97


def test_disjoint_groups_have_no_overlap():
    graph, truth = make_overlapping_groups(1000, 20, 0)
    assert sorted(ng.overlap(graph), key=min) == truth


@pytest.mark.parametrize(
    ("name", "minimum"),
    [
        ("olfr-5000-on500-om2", 0.99),
        ("olfr-5000-on2500-om2", 0.94),
        ("olfr-5000-on2500-om4", 0.58),
        ("lfr-5000-20-100-mu0.5", 0.98),
    ],
)
def test_overlapping_nmi_on_lfr_graphs(name, minimum):
    with np.load(get_data_path("planted", f"{name}.npz")) as data:
        graph = ng.Graph.from_edges(*data["edges"].T, nodes=np.arange(data["n"]))
        truth = data["truth"]
    if truth.ndim == 2:
        truth = [set(truth[truth[:, 1] == c, 0].tolist()) for c in np.unique(truth[:, 1])]
    assert ng.compare(ng.overlap(graph), truth, overlapping=True).onmi >= minimum


def test_a_cover_can_be_scored_compared_and_written(tmp_path):
    graph = make_cliques_with_overlap()
    cover = ng.overlap(graph)
    assert (cover.overlapping, len(cover), cover.sizes.sum()) == (["v03"], 12, 97)
    assert repr(cover) == "<Cover of 96 vertices, 1 overlapping: 12 communities>"
    assert ng.score_cover(graph, cover).equals(ng.score_cover(graph, cover.communities))
    assert ng.compare(cover, cover.to_frame()).onmi == pytest.approx(1)
    ng.write_partition(cover, tmp_path / "cover.csv")
    assert ng.compare(cover, ng.read_partition(tmp_path / "cover.csv")).onmi == pytest.approx(1)
    assert pickle.loads(pickle.dumps(cover)).communities == cover.communities
    with pytest.raises(ValueError, match="'v03' is in more than one cluster"):
        ng.score(graph, cover)


def test_communities_keep_the_labels_of_the_partition():
    graph = make_cliques_with_overlap()
    table = ng.overlap(graph, {v: f"clique {int(v[1:]) // 8}" for v in graph}).to_frame()
    assert table[table["node"] == "v03"]["cluster"].tolist() == ["clique 0", "clique 4"]


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_result_is_invariant_to_weight_scale(scale):
    assert ng.overlap(nx.to_numpy_array(make_cliques_with_overlap()) * scale).overlapping == [3]


@pytest.mark.parametrize("n", [0, 3])
def test_an_edgeless_graph_gives_singletons(n):
    assert ng.overlap(nx.empty_graph(n)).communities == [{v} for v in range(n)]


def test_the_partition_is_validated():
    with pytest.raises(ValueError, match="has no cluster"):
        ng.overlap(make_bridge_graph(), [{0, 1, 2}])
    assert len(ng.overlap(make_bridge_graph(), [{0, 1, 2}], unassigned="singletons")) == 4


def test_a_vertex_that_two_cliques_share_is_in_both():
    graph = nx.compose(nx.complete_graph(8), nx.complete_graph(range(7, 15)))
    assert sorted(ng.overlap(graph), key=min) == [set(range(8)), set(range(7, 15))]


def test_random_links_between_small_groups_are_not_significant():
    graph = make_planted_graph(5000, 40_000, 100, 0.5)
    assert len(ng.overlap(graph, np.arange(5000) % 100).overlapping) <= 5


def make_windmill_cliques(count, size, shared_count=1):
    shared, private = set(range(shared_count)), size - shared_count
    starts = range(shared_count, shared_count + count * private, private)
    return [shared | set(range(start, start + private)) for start in starts]


CLIQUE_UNIONS = {
    **{
        f"windmill{arguments}": make_windmill_cliques(*arguments)
        for arguments in [(2, 6), (10, 8), (2, 12), (2, 3), (5, 3), (60, 4), (3, 8, 2)]
    },
    "chain": [set(range(start, start + 5)) for start in (0, 4, 8, 12)],
    "unequal": [set(range(12)), {0, 12, 13, 14}],
}


def join_cliques(cliques):
    return ng.Graph(nx.compose_all(nx.complete_graph(sorted(clique)) for clique in cliques))


def sort_communities(communities):
    return sorted(map(sorted, communities))


@pytest.mark.parametrize("name", CLIQUE_UNIONS)
def test_cliques_that_share_vertices_are_recovered(name):
    cliques = CLIQUE_UNIONS[name]
    assert sort_communities(ng.overlap(join_cliques(cliques))) == sort_communities(cliques)


@pytest.mark.parametrize("name", CLIQUE_UNIONS)
@pytest.mark.parametrize("initial", ["one cluster", "shared in a clique", "shared separate"])
def test_cliques_are_recovered_from_any_initial_partition(name, initial):
    cliques = CLIQUE_UNIONS[name]
    graph = join_cliques(cliques)
    members = np.array([[v in clique for clique in cliques] for v in graph.nodes])
    labels = {
        "one cluster": np.zeros(graph.n_nodes),
        "shared in a clique": members.argmax(axis=1),
        "shared separate": np.unique(members, axis=0, return_inverse=True)[1],
    }[initial]
    labels = separate_cliques(graph.data.csr, labels.astype(np.int32), ThreadPool())
    assert sort_communities(ng.overlap(graph, labels)) == sort_communities(cliques)


def test_weak_edges_to_a_whole_cluster_are_not_a_membership():
    groups = np.arange(30) % 3
    weights = np.where(groups[:, None] == groups, 1.5, 1.0) - 1.5 * np.eye(30)
    assert ng.overlap(weights, groups).overlapping == []


def test_a_cluster_that_is_not_a_union_of_cliques_is_not_split():
    graph, labels = ng.Graph(nx.karate_club_graph()), np.zeros(34, np.int32)
    assert len(set(separate_cliques(graph.data.csr, labels, ThreadPool()))) == 1
