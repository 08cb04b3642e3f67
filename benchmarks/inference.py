"""Measure the accuracy, the false positive rate and the calibration of ``find_communities``."""

import argparse
import csv
import os
from collections.abc import Iterator
from pathlib import Path

import networkx as nx
import numpy as np

import nedgraph as ng

type LabeledGraph = tuple[str, ng.Graph, np.ndarray]

# Vertices, blocks, mean degree, and the fraction of edges whose target is drawn from all vertices.
BLOCK_MODELS = [
    (5000, 2, 5, 0.4),
    (5000, 10, 5, 0.35),
    (5000, 50, 4, 0.25),
    (5000, 4, 16, 0.66),
    (4000, 20, 20, 0.68),
    (6000, 5, 3, 0.2),
]
METHODS = (ng.find_communities, ng.leiden, ng.infomap)


def generate_block_models(seed: int) -> Iterator[LabeledGraph]:
    """Yield sparse or highly mixed block models with shuffled vertex ids."""
    rng = np.random.default_rng(seed)
    for parameters in BLOCK_MODELS:
        n, block_count, degree, mixing = parameters
        sources = rng.integers(n, size=n * degree // 2)
        inside = rng.integers(n // block_count, size=len(sources)) * block_count
        anywhere = rng.integers(n, size=len(sources))
        targets = np.where(
            rng.random(len(sources)) < mixing, anywhere, inside + sources % block_count
        )
        ids, is_edge = rng.permutation(n), sources != targets
        graph = ng.Graph.from_edges(ids[sources[is_edge]], ids[targets[is_edge]], nodes=n)
        yield str(parameters), graph, np.argsort(ids) % block_count


def load_planted_graphs(data_directory: Path) -> Iterator[LabeledGraph]:
    """Yield the generated graphs that have one community per vertex."""
    for path in sorted(data_directory.glob("planted/*.npz")):
        arrays = np.load(path)
        if arrays["truth"].ndim == 1:
            graph = ng.Graph.from_edges(*arrays["edges"].T, nodes=int(arrays["n"]))
            yield path.stem, graph, arrays["truth"]


def load_real_graphs(data_directory: Path) -> Iterator[LabeledGraph]:
    """Yield the public graphs that have known classes."""
    with (data_directory / "SOURCES.tsv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            if (path := data_directory / f"{row['name']}.labels.gz").exists():
                edges = np.loadtxt(data_directory / f"{row['name']}.edges.gz", np.int64)
                graph = ng.Graph.from_edges(*edges.T, nodes=int(row["n"]))
                yield Path(row["name"]).name, graph, np.loadtxt(path, str)


def generate_random_graph(seed: int) -> ng.Graph:
    """Return a graph without communities, of a random size, density, kind and weighting."""
    rng = np.random.default_rng(seed)
    n, degree = 2 * int(2 ** rng.uniform(4, 10)), int(rng.choice([3, 4, 6, 10, 16]))
    match seed % 5:
        case 0:
            graph = nx.gnm_random_graph(n, n * degree // 2, seed, directed=seed % 2 == 0)
        case 1:
            graph = nx.random_regular_graph(degree, n, seed)
        case 2:
            degrees = np.minimum(degree * 0.6 * (1 + rng.pareto(2.0, n)), (n * degree) ** 0.5)
            graph = nx.expected_degree_graph(degrees, seed, selfloops=False)
        case 3:
            graph = nx.barabasi_albert_graph(n, (degree + 1) // 2, seed)
        case _:
            graph = nx.gnm_random_graph(n, n * degree // 2, seed)
            weights = rng.lognormal(0, rng.uniform(0.3, 2), graph.number_of_edges())
            nx.set_edge_attributes(graph, dict(zip(graph.edges, weights, strict=True)), "weight")
    return ng.Graph(graph)


def print_accuracy(graphs: Iterator[LabeledGraph], seed: int) -> None:
    """Print each method's AMI, and the confidence beside the accuracy."""
    rows = []
    print("graph: AMI of", *(method.__name__ for method in METHODS))
    for name, graph, truth in graphs:
        results = [method(graph, seed=seed) for method in METHODS]
        agreements = [ng.compare(result.labels, truth) for result in results]
        rows.append([agreement.ami for agreement in agreements])
        print(
            f"{name}: {np.round(rows[-1], 3)}; {results[0].n_clusters} clusters for "
            f"{len(set(truth))}; confidence {results[0].confidence.mean():.3f}, "
            f"accuracy {agreements[0].accuracy:.3f}"
        )
    print("mean:", np.mean(rows, axis=0).round(3))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.inference", description=__doc__)
    parser.add_argument("suites", nargs="+", choices=["planted", "blocks", "real", "random"])
    parser.add_argument("--seed", type=int, default=0, help="default: %(default)s")
    parser.add_argument("--count", type=int, default=200, help="random graphs (%(default)s)")
    options = parser.parse_args()
    data_directory = Path(os.environ.get("NEDGRAPH_DATA", "."))
    labeled_suites = {
        "planted": load_planted_graphs(data_directory),
        "blocks": generate_block_models(options.seed),
        "real": load_real_graphs(data_directory),
    }
    for suite in options.suites:
        if suite in labeled_suites:
            print_accuracy(labeled_suites[suite], options.seed)
            continue
        seeds = range(options.seed * options.count, (options.seed + 1) * options.count)
        positives = [
            s for s in seeds if ng.find_communities(generate_random_graph(s)).is_significant
        ]
        print(f"{len(positives)} of {len(seeds)} random graphs are significant: seeds {positives}")


if __name__ == "__main__":
    main()
