"""Measure multilayer detection: accuracy, agreement with leidenalg, speed and growth."""

import argparse
import os
import resource
import time
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import nedgraph as ng
from nedgraph.multilayer.inference import find_multilayer_communities

PEER_COUPLINGS = (0.25, 0.5, 1.0, 2.0, 4.0)


def generate_layers(
    node_count: int,
    layer_count: int,
    cluster_count: int,
    degree: float,
    mixing: float,
    persistence: float,
    seed: int,
    ordered: bool = True,
) -> tuple[ng.MultilayerGraph, np.ndarray]:
    """Return a planted graph after Bazzi et al. (2020), and the true label of each state.

    A vertex copies its label with probability ``persistence``: from the previous layer, or from a
    common partition if the layers are unordered. Expected degrees follow a truncated power law. A
    fraction ``mixing`` of the edges ignores the clusters.
    """
    rng = np.random.default_rng(seed)
    labels = rng.integers(cluster_count, size=(layer_count + 1, node_count), dtype=np.int32)
    edge_count, columns = int(node_count * degree / 2), []
    for layer in range(1, layer_count + 1):
        is_copied = rng.random(node_count) < persistence
        labels[layer, is_copied] = labels[(layer - 1) * ordered, is_copied]
        order = np.argsort(labels[layer], kind="stable").astype(np.int32)
        propensities = 1 / rng.uniform(0.1, 1, node_count)
        cumulative = np.append(0, propensities.cumsum())
        bounds = cumulative[np.searchsorted(labels[layer, order], np.arange(cluster_count + 1))]
        draws = np.sort(rng.uniform(0, cumulative[-1], edge_count))
        sources = order[np.searchsorted(cumulative, draws) - 1]
        clusters, is_mixed = labels[layer, sources], rng.random(edge_count) < mixing
        draws = rng.uniform(
            np.where(is_mixed, 0, bounds[clusters]),
            np.where(is_mixed, cumulative[-1], bounds[clusters + 1]),
        )
        targets = order[np.searchsorted(cumulative, draws) - 1]
        pairs = np.minimum(sources, targets) * np.int64(node_count) + np.maximum(sources, targets)
        pairs = np.divmod(np.unique(pairs[sources != targets], sorted=False), node_count)
        columns.append(np.array([*pairs, np.full(len(pairs[0]), layer)], np.int32))
    table = pd.DataFrame(np.hstack(columns).T, columns=["source", "target", "layer"])
    graph = ng.MultilayerGraph(table, layer="layer", ordered=ordered, nodes=node_count)
    return graph, labels[1:].ravel()


def run_leidenalg(
    graph: ng.MultilayerGraph, coupling: float, seed: int = 0
) -> tuple[np.ndarray, float, float]:
    """Return leidenalg's labels, its modularity, and the seconds of its conversion and search."""
    import igraph
    import leidenalg

    slices = []
    for key in graph.layers:
        layer = graph.get_layer(key)
        mode = "directed" if graph.directed else "undirected"
        slices.append(igraph.Graph.Weighted_Adjacency(layer.to_scipy().toarray(), mode))
        slices[-1].vs["id"] = layer.nodes.tolist()
    count, start = len(slices), time.perf_counter()
    links = igraph.Graph.Ring(count, circular=False) if graph.ordered else igraph.Graph.Full(count)
    links.es["weight"], links.vs["slice"] = coupling, slices
    layers, interslice, _ = leidenalg.slices_to_layers(links)
    partitions = [leidenalg.RBConfigurationVertexPartition(x, weights="weight") for x in layers]
    partitions.append(
        leidenalg.CPMVertexPartition(
            interslice, resolution_parameter=0, node_sizes="node_size", weights="weight"
        )
    )
    optimizer = leidenalg.Optimiser()
    optimizer.set_rng_seed(seed)
    optimizer.optimise_partition_multiplex(partitions)
    seconds = time.perf_counter() - start
    total = sum(sum(x.es["weight"]) for x in (*layers, interslice)) * (2 - graph.directed)
    value = sum(partition.quality() for partition in partitions) / total
    return np.array(partitions[0].membership), value, seconds


def compare_on_planted(seed: int) -> None:
    """Print the pooled AMI beside leidenalg's best, and the largest differences in modularity."""
    rows, score_errors, leads = [], [], []
    print("ordered, mixing, persistence: AMI of leiden, find_communities, leidenalg's best")
    for ordered, mixing, persistence in product((True, False), (0.4, 0.6, 0.7), (0.85, 0.97)):
        sizes = (150, 10, 5, 10) if ordered else (150, 5, 5, 10)
        graph, truth = generate_layers(*sizes, mixing, persistence, seed + len(rows), ordered)
        peer_amis = []
        for coupling in PEER_COUPLINGS:
            coupling /= 1 if ordered else 2
            labels, value, _ = run_leidenalg(graph, coupling, seed)
            peer_amis.append(ng.compare(labels, truth).ami)
            score_errors.append(abs(ng.modularity(graph, labels, coupling=coupling) - value))
            leads.append(ng.leiden(graph, coupling=coupling, seed=seed).modularity - value)
        results = ng.leiden(graph, seed=seed), find_multilayer_communities(graph, seed=seed)
        rows.append([*(ng.compare(x.labels, truth).ami for x in results), max(peer_amis)])
        print(f"{ordered}, {mixing}, {persistence}: {np.round(rows[-1], 3)}", flush=True)
    print("mean:", np.mean(rows, axis=0).round(3))
    print(f"largest score error {max(score_errors):.1e}")
    print(f"modularity minus leidenalg's: minimum {min(leads):.4f}, mean {np.mean(leads):.4f}")


def load_public_graphs() -> list[tuple[ng.MultilayerGraph, pd.Series]]:
    """Return the school in hourly windows and AUCS, each with its classes by name."""
    directory = Path(os.environ.get("NEDGRAPH_DATA", "."), "layers")
    path = directory / "primary-school.tsv.gz"
    school = ng.MultilayerGraph(path, time=0, window="1h", source=1, target=2)
    log = pd.read_csv(path, sep="\t", header=None)
    classes = pd.concat([log.groupby(1)[3].first(), log.groupby(2)[4].first()])
    aucs = ng.MultilayerGraph(directory / "aucs.mpx")
    return [(school, classes.groupby(level=0).first()), (aucs, aucs.node_data["group"])]


def score_public_graphs(seed: int) -> None:
    """Print the pooled AMI with the known classes, and the school's AMI by hour."""
    for (graph, classes), method in product(
        load_public_graphs(), (ng.leiden, find_multilayer_communities)
    ):
        result = method(graph, seed=seed)
        table = result.to_frame()
        table["class"] = table["node"].map(classes)
        subsets = {
            "all": table.fillna("none"),
            "with a class": table.dropna(),
            "with one class": table[table["class"].str.fullmatch(r"G\d|\d[AB]", na=False)],
        }
        print(f"{method.__name__}: {result}, resolution {result.resolution:.3g}")
        for name, rows in subsets.items():
            print(f"  pooled AMI, {name}: {_compute_ami(rows):.3f}")
        if graph.ordered:
            print("  by hour:", [round(_compute_ami(x), 2) for _, x in table.groupby("layer")])


def _compute_ami(table: pd.DataFrame) -> float:
    return ng.compare(table["cluster"].to_numpy(), table["class"].to_numpy()).ami


def compare_speed(seed: int) -> None:
    """Print the seconds of both searches on 1,000 vertices in 20 layers, at coupling 1."""
    graph, _ = generate_layers(1000, 20, 10, 10, 0.4, 0.9, seed)
    durations = []
    for _ in range(7):
        start = time.perf_counter()
        result = ng.leiden(graph, coupling=1.0, seed=seed)
        durations.append(time.perf_counter() - start)
    _, value, seconds = run_leidenalg(graph, 1.0, seed)
    median = np.median(durations)
    print(f"{median:.3f} s against {seconds:.1f} s: {seconds / median:.0f} times")
    print(f"modularity {result.modularity:.4f} against {value:.4f}")


def measure_growth(node_count: int, layer_count: int, ordered: bool, seed: int) -> None:
    """Print the time of one search, and the peak memory of this process."""
    graph, truth = generate_layers(node_count, layer_count, 50, 6, 0.2, 0.95, seed, ordered)
    start = time.perf_counter()
    result = ng.leiden(graph, coupling=1.0 if ordered else 2 / layer_count, seed=seed)
    seconds, size = time.perf_counter() - start, graph.n_edges + len(truth)
    peak_bytes = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"{graph}: {seconds:.1f} s, {peak_bytes / 2**30:.2f} GiB")
    print(f"per edge or state: {1e6 * seconds / size:.2f} µs, {peak_bytes / size:.0f} bytes")
    print(f"pooled AMI {ng.compare(result.labels, truth).ami:.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.layers", description=__doc__)
    parser.add_argument("suite", choices=["planted", "public", "speed", "growth"])
    parser.add_argument("--seed", type=int, default=0, help="default: %(default)s")
    parser.add_argument("--nodes", type=int, default=100_000, help="for growth (%(default)s)")
    parser.add_argument("--layers", type=int, default=100, help="for growth (%(default)s)")
    parser.add_argument("--unordered", action="store_true", help="for growth")
    options = parser.parse_args()
    if options.suite == "growth":
        measure_growth(options.nodes, options.layers, not options.unordered, options.seed)
    else:
        suites = {
            "planted": compare_on_planted,
            "public": score_public_graphs,
            "speed": compare_speed,
        }
        suites[options.suite](options.seed)


if __name__ == "__main__":
    main()
