"""Solution quality on planted and difficult graphs, and against other libraries."""

import networkx as nx
import numpy as np
import pytest
from objectives import Case, is_connected, is_same_partition, parametrize_objectives
from scipy import sparse
from support import compute_igraph_modularity, load_public_graph, make_planted_graph

import nedgraph as ng


@parametrize_objectives
@pytest.mark.parametrize("kind", [{}, {"weighted": True}, {"directed": True}], ids=str)
def test_no_worse_than_the_planted_groups(objective, kind):
    graph, case = make_planted_graph(1000, 10_000, 40, **kind), Case(objective, "")
    target = case.compute_score(graph, np.arange(1000) % 40)
    assert case.compute_score(graph, case.detect(graph)) >= target - 0.005 * abs(target)


@pytest.mark.parametrize(
    "make",
    [
        lambda: nx.grid_2d_graph(40, 40),
        lambda: nx.barabasi_albert_graph(2000, 3, seed=0),
        lambda: nx.watts_strogatz_graph(2000, 6, 0.1, seed=0),
        lambda: nx.gnm_random_graph(2000, 8000, seed=0),
        lambda: nx.balanced_tree(3, 6),
    ],
    ids=["grid", "hubs", "small world", "random", "tree"],
)
def test_as_good_as_igraph_on_generated_graphs(make):
    graph = ng.Graph(make())
    actual = np.mean([ng.leiden(graph, seed=seed).modularity for seed in range(5)])
    assert actual > 0.995 * compute_igraph_modularity(graph, 5)


@pytest.mark.parametrize(("n", "m"), [(10_000, 110_000), (50_000, 550_000)])
def test_large_mixed_communities_are_not_merged(n, m):
    """Groups and degrees are uneven. The two sizes are searched in different ways."""
    rng = np.random.default_rng(0)
    groups = np.sort((20 * rng.random(n) ** 2).astype(int))
    offsets = np.append(0, np.cumsum(1 + rng.pareto(2, n).clip(0, 20)))
    low, high = (offsets[np.searchsorted(groups, groups, side)] for side in ("left", "right"))
    sources, far = offsets.searchsorted(rng.uniform(0, offsets[-1], (2, m))) - 1
    near = offsets.searchsorted(rng.uniform(low[sources], high[sources])) - 1
    graph = ng.Graph.from_edges(sources, np.where(rng.random(m) < 0.5, far, near), nodes=n)
    for seed in range(3):
        assert ng.leiden(graph, seed=seed).modularity > ng.modularity(graph, groups) - 0.002


def test_vertices_numbered_along_a_ring_do_as_well_as_shuffled_ones():
    """Visited in order, they would join one growing cluster after another."""
    edges = np.array(nx.watts_strogatz_graph(10_000, 10, 0.1, seed=1).edges)
    shuffled = np.random.default_rng(0).permutation(10_000)[edges]
    assert ng.infomap(edges).codelength < 1.005 * ng.infomap(shuffled).codelength


def test_a_long_weighted_chain():
    n = 200_000
    steps = np.arange(n - 1)
    graph = ng.Graph.from_edges(steps, steps + 1, 2 + np.sin(30 * steps / n))
    assert ng.leiden(graph).modularity >= 0.995


def test_cpm_among_hubs():
    graph = load_public_graph("as-22july06")
    result = ng.leiden(graph, objective="cpm", resolution=0.1)
    assert ng.score(graph, result, 0.1).cpm >= 0.995 * 8583


@pytest.mark.parametrize("heavy", [1e9, 1e40])
def test_a_heavy_edge_elsewhere_costs_cpm_nothing(heavy):
    graph = ng.Graph(nx.powerlaw_cluster_graph(4000, 4, 0.5, seed=0))
    combined = sparse.block_diag([graph.to_scipy(), np.array([[0, heavy], [heavy, 0]])])
    separate, together = (
        ng.score(graph, ng.leiden(each, objective="cpm", resolution=0.3).labels[:4000], 0.3).cpm
        for each in (graph, combined)
    )
    assert together > 0.99 * separate


def test_the_consensus_of_runs_is_connected_and_about_as_good():
    graph = ng.Graph(nx.gnm_random_graph(2000, 8000, seed=0))
    consensus = ng.stability(graph, n_runs=5).consensus
    assert is_connected(graph, consensus.labels)
    assert consensus.modularity > 0.95 * ng.leiden(graph).modularity


@pytest.mark.parametrize("objective", ["modularity", "cpm"])
def test_the_automatic_resolution_finds_groups_under_the_resolution_limit(objective):
    graph, cliques = nx.ring_of_cliques(200, 5), np.arange(1000) // 5
    assert ng.leiden(graph, objective=objective).n_clusters < 200
    result = ng.leiden(graph, objective=objective, resolution="auto")
    again = ng.leiden(graph, objective=objective, resolution=result.resolution)
    assert is_same_partition(result.labels, cliques) and is_same_partition(again.labels, cliques)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_infomap_against_the_infomap_package(directed, weighted):
    graph = make_planted_graph(1000, 6000, 50, mixing=0.3, weighted=weighted, directed=directed)
    matrix = sparse.coo_array(graph.to_scipy())
    if not directed:  # Infomap counts an undirected loop once, and we twice.
        matrix = sparse.triu(matrix, 1)
        graph = ng.Graph(matrix + matrix.T)
    peer = pytest.importorskip("infomap").Infomap("--two-level --silent" + " --directed" * directed)
    peer.add_links(zip(matrix.row.tolist(), matrix.col.tolist(), matrix.data.tolist(), strict=True))
    result = peer.run()
    expected = ng.score(graph, result.modules(), extra="codelength").codelength
    assert expected == pytest.approx(result.codelength, abs=1e-6)
    result = ng.infomap(graph)
    assert result.codelength == pytest.approx(ng.score(graph, result, extra=True).codelength)
    assert result.codelength <= 1.001 * expected


def optimize_layers(layers, signs):
    optimiser = pytest.importorskip("leidenalg").Optimiser()
    optimiser.set_rng_seed(0)
    optimiser.optimise_partition_multiplex(layers, signs)
    return layers[0].membership


def test_signed_modularity_against_leidenalg():
    igraph, leidenalg = map(pytest.importorskip, ["igraph", "leidenalg"])
    positive, negative = (
        make_planted_graph(400, 2000, 8).to_scipy(),
        make_planted_graph(400, 800, 1, seed=1).to_scipy(),
    )
    matrix = sparse.triu(positive - negative, 1).toarray()
    graph = ng.Graph(matrix + matrix.T, signed=True)
    layers = [igraph.Graph(400, np.argwhere(sign * matrix > 0)) for sign in (1, -1)]
    expected = optimize_layers(list(map(leidenalg.RBConfigurationVertexPartition, layers)), [1, -1])
    assert ng.leiden(graph).modularity >= 0.995 * ng.modularity(graph, expected) > 0


def test_bipartite_modularity_against_leidenalg():
    igraph, leidenalg = map(pytest.importorskip, ["igraph", "leidenalg"])
    block = make_planted_graph(200, 800, 8, directed=True).to_scipy()
    graph = ng.Graph(block, bipartite=True)
    peer = igraph.Graph(400, np.column_stack(sparse.triu(graph.to_scipy()).nonzero()))
    layers = leidenalg.CPMVertexPartition.Bipartite(
        peer, 1 / peer.ecount(), degree_as_node_size=True, types=graph.side.tolist()
    )
    expected = optimize_layers(list(layers), [1, -1, -1])
    result = ng.leiden(graph)
    assert result.modularity >= 0.995 * ng.modularity(graph, expected) > 0.3
    assert result.side.tolist() == [0] * 200 + [1] * 200
