"""Peer implementations, each on its own prebuilt graph and with its fastest documented call."""

import os
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

import nedgraph as ng

from . import scores
from .measure import Call, Implementation, define_implementation, identity
from .workload import Workload, require

CPM_RESOLUTION = 0.05
RESOLUTIONS = [0.5, 1, 2, 4]
RUNS = 10  # runs of stability, and rewirings of significance


def compute_cpm(workload: Workload, partition: Any) -> float:
    """Return the constant Potts model value as a fraction of the total weight."""
    graph = workload.forms.graph
    return ng.score(graph, partition, CPM_RESOLUTION).cpm / graph.total_weight


def prepare_igraph_graph(w: Workload) -> Call:
    """Return a call that gives the igraph graph. It includes conversion when nedgraph's does."""
    import igraph

    igraph.set_random_number_generator(None)  # igraph's generator is faster than Python's.
    forms, data = w.forms, w.data
    if w.form in ("graph", "igraph"):
        graph = forms.igraph
        return lambda: graph
    if w.form == "networkx":
        return partial(igraph.Graph.from_networkx, data)
    if w.form == "strings":
        import pandas as pd

        vertices = pd.DataFrame({"name": forms.names})
        return partial(igraph.Graph.DataFrame, data, forms.directed, vertices, use_vids=False)
    if w.form in ("pandas", "arrow", "polars"):
        return lambda: forms.build_igraph(*(data[name] for name in forms.columns))
    if w.form == "edge_index":
        return partial(forms.build_igraph, *data)
    require(w.form != "dask")
    from scipy import sparse

    def convert() -> Any:
        edges = sparse.coo_array(data) if forms.directed else sparse.triu(data)
        return forms.build_igraph(edges.row, edges.col, edges.data)

    return convert


def _get_networkx_graph(w: Workload) -> Any:
    """Return the networkx graph, if it is the input form or is small enough to be competitive."""
    require(w.form == "networkx" or (w.form == "graph" and w.forms.n <= 1000))
    return w.forms.networkx


def _run_igraph_leiden(graph: Any, weight: str | None, **options: Any) -> list[int]:
    options = {"objective_function": "modularity", "n_iterations": 2, **options}
    return graph.community_leiden(weights=weight, **options).membership


@define_implementation("igraph Graph")
def igraph_graph(w: Workload) -> Call:
    require(w.form not in ("graph", "igraph"))
    return prepare_igraph_graph(w)


@define_implementation("igraph from edges")
def igraph_from_edges(w: Workload) -> Call:
    return prepare_igraph_graph(w._replace(form="pandas"))


@define_implementation("SciPy's symmetric matrix")
def scipy_graph(w: Workload) -> Call:
    """Build the adjacency matrix from an edge table or a biadjacency matrix."""
    from scipy import sparse

    forms = w.forms
    if forms.graph.bipartite and w.form == "csr":
        block = forms.block
        return lambda: sparse.bmat([[None, block], [block.T, None]], format="csr")
    require(w.form in ("pandas", "edge_index") and not forms.directed)
    endpoints = forms.columns["source"], forms.columns["target"]
    weights = forms.columns.get("weight", np.ones(len(endpoints[0])))

    def call() -> Any:
        arcs = sparse.csr_array((weights, endpoints), (forms.n, forms.n))
        return arcs + arcs.T

    return call


@define_implementation("igraph induced_subgraph")
def igraph_subgraph(w: Workload) -> Call:
    return partial(w.forms.igraph.induced_subgraph, list(range(0, w.forms.n, 2)))


@define_implementation("SciPy indexing")
def scipy_subgraph(w: Workload) -> Call:
    matrix, half = w.forms.csr, np.arange(0, w.forms.n, 2)
    return lambda: matrix[half][:, half]


@define_implementation("igraph cluster_graph")
def igraph_cluster_graph(w: Workload) -> Call:
    import igraph

    require(w.form == "graph")
    clustering = igraph.VertexClustering(w.forms.igraph, w.labels.tolist())
    return partial(clustering.cluster_graph, combine_edges="sum")


@define_implementation("NetworKit LFM")
def networkit_lfm(w: Workload) -> Call:
    import networkit

    require(w.form == "graph")
    graph = w.forms.networkit
    return lambda: networkit.community.LFM(graph, networkit.scd.LFMLocal(graph)).run().getCover()


@define_implementation("igraph modularity", identity)
def igraph_modularity(w: Workload) -> Call:
    graph, labels, weight = prepare_igraph_graph(w), w.labels.tolist(), w.forms.weight
    return lambda: graph().modularity(labels, weight)


@define_implementation("igraph modularity of each sign", identity)
def igraph_signed_modularity(w: Workload) -> Call:
    sources, targets, weights = w.forms.columns.values()
    labels, layers = w.labels.tolist(), []
    for mask in (weights > 0, weights < 0):
        layer = w.forms.build_igraph(sources[mask], targets[mask], abs(weights[mask]))
        layers.append((weights[mask].sum() / abs(weights).sum(), layer))
    return lambda: sum(factor * layer.modularity(labels, "weight") for factor, layer in layers)


@define_implementation("igraph modularity of left-to-right arcs", identity)
def igraph_bipartite_modularity(w: Workload) -> Call:
    arcs = w.forms.igraph.as_directed("acyclic")  # The left vertices have the lower indices.
    return partial(arcs.modularity, w.labels.tolist(), w.forms.weight)


@define_implementation("igraph modularity, twice")
def igraph_modularity_twice(w: Workload) -> Call:
    graph, weight = prepare_igraph_graph(w), w.forms.weight
    partitions = w.labels.tolist(), w._replace(clusters="2").labels.tolist()
    return lambda: list(map(partial(graph().modularity, weights=weight), partitions))


@define_implementation("scikit-network modularity", identity)
def sknetwork_modularity(w: Workload) -> Call:
    from sknetwork.clustering import get_modularity

    require(w.form in ("graph", "csr"))
    return partial(get_modularity, w.forms.csr, w.labels)


@define_implementation("networkx modularity", identity)
def networkx_modularity(w: Workload) -> Call:
    import networkx as nx

    return partial(nx.community.modularity, _get_networkx_graph(w), w.sets, w.forms.weight)


@define_implementation("cdlib, six columns", lambda w, table: np.mean(table["conductance"]))
def cdlib_columns(w: Workload) -> Call:
    require(w.form in ("graph", "networkx") and w.forms.n <= 50_000)
    from cdlib import NodeClustering, evaluation

    graph = w.forms.networkx
    clusters = NodeClustering([list(members) for members in w.sets], graph)
    names = "edges_inside internal_edge_density conductance expansion cut_ratio normalized_cut"
    return lambda: {
        name: getattr(evaluation, name)(graph, clusters, summary=False) for name in names.split()
    }


@define_implementation("igraph closeness", lambda w, closeness: np.nanmean(closeness))
def igraph_closeness(w: Workload) -> Call:
    graph = prepare_igraph_graph(w)
    return lambda: graph().closeness()


@define_implementation("igraph Leiden", scores.compute_modularity)
def igraph_leiden(w: Workload) -> Call:
    graph, weight = prepare_igraph_graph(w), w.forms.weight
    return lambda: _run_igraph_leiden(graph(), weight)


@define_implementation("igraph Leiden, CPM", compute_cpm)
def igraph_cpm(w: Workload) -> Call:
    graph, weight = prepare_igraph_graph(w), w.forms.weight
    options = {"objective_function": "CPM", "resolution": CPM_RESOLUTION}
    return lambda: _run_igraph_leiden(graph(), weight, **options)


@define_implementation("best of 30 igraph Leiden runs", identity)
def igraph_best_nedindex(w: Workload) -> Call:
    graph, forms = prepare_igraph_graph(w), w.forms
    settings = [("modularity", value) for value in np.geomspace(0.05, 30, 15)]
    settings += [("CPM", value) for value in np.geomspace(0.001, 0.9, 15)]

    def run_setting(objective: str, resolution: float) -> float:
        labels = _run_igraph_leiden(
            graph(), forms.weight, objective_function=objective, resolution=resolution
        )
        return ng.nedindex(forms.graph, labels)

    return lambda: max(run_setting(*setting) for setting in settings)


@define_implementation("igraph Leiden at each resolution")
def igraph_resolutions(w: Workload) -> Call:
    source, weight = prepare_igraph_graph(w), w.forms.weight

    def call() -> list[float]:
        graph = source()
        runs = (_run_igraph_leiden(graph, weight, resolution=gamma) for gamma in RESOLUTIONS)
        return [graph.modularity(labels, weight) for labels in runs]

    return call


@define_implementation("igraph Leiden and ARI, repeated")
def igraph_stability(w: Workload) -> Call:
    from igraph import compare_communities

    source, weight = prepare_igraph_graph(w), w.forms.weight

    def call() -> list[float]:
        graph = source()
        runs = [_run_igraph_leiden(graph, weight) for _ in range(RUNS)]
        return [compare_communities(*pair, "adjusted_rand") for pair in combinations(runs, 2)]

    return call


@define_implementation("igraph rewire and Leiden, repeated")
def igraph_significance(w: Workload) -> Call:
    """Use nedgraph's minimum number of swap proposals. igraph cannot preserve weighted degrees."""
    require(not w.forms.weight)
    source = prepare_igraph_graph(w)

    def call() -> list[float]:
        graph, values = source().copy(), []
        for run in range(1 + RUNS):
            graph.rewire(10 * graph.ecount() * (run > 0))
            values.append(graph.modularity(_run_igraph_leiden(graph, None)))
        return values

    return call


def prepare_networkit(algorithm: str, w: Workload, **options: Any) -> Call:
    """Prepare a NetworKit community detection algorithm, on all cores."""
    import networkit

    require(w.form == "graph")
    graph = w.forms.networkit

    def call() -> Any:
        networkit.setNumberOfThreads(len(os.sched_getaffinity(0)))
        return getattr(networkit.community, algorithm)(graph, **options).run().getPartition()

    return call


networkit_plm, networkit_leiden = (
    Implementation(
        f"NetworKit {name}",
        partial(prepare_networkit, name),
        lambda w, p: scores.compute_modularity(w, np.array(p.getVector())),
    )
    for name in ("PLM", "ParallelLeiden")
)


@define_implementation("scikit-network Leiden", scores.compute_modularity)
def sknetwork_leiden(w: Workload) -> Call:
    from sknetwork.clustering import Leiden

    require(w.form in ("graph", "csr"))
    return partial(Leiden(return_probs=False, return_aggregate=False).fit_predict, w.forms.csr)


@define_implementation("the steps on SciPy's shortest paths", scores.compute_modularity)
def scipy_slides(w: Workload) -> Call:
    from .slides import run_one_pass_steps

    require(w.form in ("graph", "csr") and w.forms.n <= 50_000)
    return partial(run_one_pass_steps, w.forms.csr, 10)


@define_implementation("SciPy linkage", lambda w, tree: tree[:, 2].mean())
def scipy_linkage(w: Workload) -> Call:
    from scipy.cluster.hierarchy import linkage

    require(w.form in ("graph", "dense"))
    rows = w.forms.dense
    return partial(linkage, rows, "single")


@define_implementation("igraph modularity, once per cut", identity)
def igraph_cuts(w: Workload) -> Call:
    """Time only the igraph calls; the labels of the cuts are precomputed."""
    require(w.form == "graph" and w.forms.n <= 10_000)
    graph, weight, n = w.forms.igraph, w.forms.weight, w.forms.n
    cluster_ids, ids = np.arange(n), np.array(range(n), object)
    cuts = [ids.tolist()]
    for step, (left, right) in enumerate(w.forms.tree[:, :2]):
        cluster_ids[(cluster_ids == left) | (cluster_ids == right)] = n + step
        cuts.append(ids[np.unique(cluster_ids, return_inverse=True)[1]].tolist())
    return lambda: max(graph.modularity(labels, weight) for labels in cuts)


@define_implementation("scikit-learn NMI and ARI", lambda w, values: values[0])
def sklearn_nmi_ari(w: Workload) -> Call:
    from sklearn import metrics

    pair = w.labels, w.other_labels
    return lambda: (metrics.normalized_mutual_info_score(*pair), metrics.adjusted_rand_score(*pair))


@define_implementation("igraph NMI and ARI", lambda w, values: values[0])
def igraph_nmi_ari(w: Workload) -> Call:
    from igraph import compare_communities

    pair = w.labels.tolist(), w.other_labels.tolist()
    return lambda: [compare_communities(*pair, method) for method in ("nmi", "adjusted_rand")]


@define_implementation("scikit-learn AMI", identity)
def sklearn_ami(w: Workload) -> Call:
    from sklearn.metrics import adjusted_mutual_info_score

    return partial(adjusted_mutual_info_score, w.labels, w.other_labels)
