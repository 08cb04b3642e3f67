"""Measure the accuracy, false positive rate, memory and speed for vectors and correlations.

``pbmc`` and ``scanpy-speed`` need scanpy. Run ``memory`` on its own, as it reports the peak.
"""

import argparse
import resource
import sys
import time
from collections.abc import Callable

import numpy as np
from numpy.random import Generator, default_rng

import nedgraph as ng
from nedgraph.graph.neighbors import find_neighbors

type LabeledArray = tuple[np.ndarray, np.ndarray]


def generate_gaussians(
    point_count: int, dimension_count: int, count: int, separation: float, rng: Generator
) -> LabeledArray:
    """Generate unit Gaussians of unequal sizes, whose nearest centers are ``separation`` apart."""
    centers = rng.normal(size=(count, dimension_count))
    distances = np.linalg.norm(centers[:, None] - centers, axis=2)[np.triu_indices(count, 1)]
    truth = rng.choice(count, point_count, p=rng.dirichlet(np.full(count, 10)))
    noise = rng.normal(size=(point_count, dimension_count))
    return centers[truth] * (separation / distances.min()) + noise, truth


def generate_modules(
    observation_count: int, module_count: int, noise_count: int, rng: Generator
) -> LabeledArray:
    """Generate modules of 20 to 100 variables with loadings of 0.5 to 0.9. Noise has label -1."""
    truth = np.repeat(np.arange(module_count), rng.integers(20, 101, module_count))
    truth = rng.permutation(np.append(truth, np.full(noise_count, -1)))
    loadings = rng.uniform(0.5, 0.9, len(truth)) * (truth >= 0)
    factors = rng.normal(size=(observation_count, module_count))[:, truth]
    return loadings * factors + np.sqrt(1 - loadings**2) * rng.normal(size=factors.shape), truth


def generate_duplicates(entity_count: int, noise: float, rng: Generator) -> LabeledArray:
    """Generate 64-dimensional embeddings of entities with 1 to 30 records, in 20 topics."""
    topics = rng.normal(size=(20, 64))[rng.integers(20, size=entity_count)]
    entities = 0.75 * topics + 0.66 * rng.normal(size=topics.shape)
    truth = np.repeat(np.arange(entity_count), np.minimum(rng.geometric(0.3, entity_count), 30))
    scales = noise * rng.uniform(0.7, 1.3, (len(truth), 1))
    return entities[truth] + scales * rng.normal(size=(len(truth), 64)), truth


def print_null_rates(options: argparse.Namespace) -> None:
    """Print how often data without clusters is significant, and how often its Leiden labels are."""

    def draw_gaussian(rng: Generator, dimension_count: int, metric: str = "euclidean") -> ng.Graph:
        scales = rng.lognormal(0, rng.choice([0, 0.5]), dimension_count)
        points = scales * rng.normal(size=(rng.choice([100, 300, 1000]), dimension_count))
        return ng.Graph.from_vectors(points, metric=metric)

    cases: dict[str, Callable[[Generator], ng.Graph]] = {
        f"one Gaussian, {d} dimensions": lambda rng, d=d: draw_gaussian(rng, d)
        for d in (2, 5, 10, 50)
    }
    cases["one Gaussian, 10 dimensions, cosine"] = lambda rng: draw_gaussian(rng, 10, "cosine")
    for name in ("standard_normal", "lognormal"):
        cases[f"{name} noise, 50 x 300"] = lambda rng, name=name: ng.Graph.from_correlations(
            getattr(rng, name)(size=(50, 300))
        )
    for index, (name, draw_graph) in enumerate(cases.items()):
        graphs = (draw_graph(default_rng([index, seed])) for seed in range(options.count))
        p_values = [
            (ng.find_communities(graph).p_value, ng.significance(graph, n_rewirings=2).p_value)
            for graph in graphs
        ]
        inferred, tested = (np.array(p_values) <= 0.05).sum(axis=0)
        print(f"{name}: find_communities {inferred}, significance {tested} of {options.count}")


def print_planted_accuracy(options: argparse.Namespace) -> None:
    """Print the ARI of ``find_communities`` on Gaussians and on modules."""

    def print_scores(name: str, build_graph: Callable, data: list[LabeledArray]) -> None:
        results = [(ng.find_communities(build_graph(values)), truth) for values, truth in data]
        scores = [ng.compare(result.labels, truth + 1).ari for result, truth in results]
        counts = [result.n_clusters for result, _ in results]
        print(f"{name}: mean ARI {np.mean(scores):.3f}, min {min(scores):.3f}; clusters {counts}")

    rngs = [default_rng(seed) for seed in range(max(options.count // 8, 1))]
    for shape in ((300, 2), (3000, 2), (1200, 10), (1200, 50)):
        for separation in (6, 10):
            data = [generate_gaussians(*shape, 6, separation, rng) for rng in rngs]
            print_scores(f"6 Gaussians, {shape}, {separation} sigma", ng.Graph.from_vectors, data)
    for observation_count, noise_count in ((50, 0), (50, 500), (100, 0), (100, 500)):
        data = [generate_modules(observation_count, 15, noise_count, rng) for rng in rngs]
        name = f"15 modules, {observation_count} observations, {noise_count} noise variables"
        print_scores(name, ng.Graph.from_correlations, data)


def print_method_scores(graph: ng.Graph, truth: np.ndarray) -> None:
    """Print the AMI and cluster count of two methods for three seeds."""
    for method in (ng.find_communities, ng.leiden):
        results = [method(graph, seed=seed) for seed in range(3)]
        scores = [round(ng.compare(result.labels, truth).ami, 3) for result in results]
        print(f"  {method.__name__}: AMI {scores}, clusters {[r.n_clusters for r in results]}")


def print_digits_accuracy(options: argparse.Namespace) -> None:
    """Print the AMI on scikit-learn's digits."""
    from sklearn.datasets import load_digits

    points, truth = load_digits(return_X_y=True)
    print("digits")
    print_method_scores(ng.Graph.from_vectors(points), truth)


def print_pbmc_accuracy(options: argparse.Namespace) -> None:
    """Print the AMI on pbmc68k_reduced, and scanpy's on the stored and on a default graph."""
    import scanpy as sc

    adata = sc.datasets.pbmc68k_reduced()
    truth = adata.obs["bulk_labels"].cat.codes.to_numpy()
    print("pbmc68k_reduced")
    print_method_scores(ng.Graph.from_vectors(adata), truth)
    for name in ("stored", "default"):
        if name == "default":
            sc.pp.neighbors(adata)
        sc.tl.leiden(adata, flavor="igraph", n_iterations=2)
        score = ng.compare(adata.obs["leiden"].to_numpy(), truth).ami
        print(f"  scanpy, {name} graph: AMI {score:.3f}", flush=True)


def print_duplicate_accuracy(options: argparse.Namespace) -> None:
    """Print the ARI of CPM at a threshold beside that of average linkage."""
    from scipy.cluster.hierarchy import fcluster, linkage

    for noise, threshold in ((0.3, 0.8), (0.45, 0.7), (0.45, 0.8), (0.6, 0.7)):
        rows = []
        for seed in range(3):
            points, truth = generate_duplicates(600, noise, default_rng(seed))
            partitions = [fcluster(linkage(points, "average", "cosine"), 1 - threshold, "distance")]
            for minimum, resolution in ((1, 1), (1, 0.5), (0.5, 1)):
                graph = ng.Graph.from_vectors(points, 15, "cosine", minimum * threshold)
                result = ng.leiden(graph, objective="cpm", resolution=resolution * threshold)
                partitions.append(result.labels)
            rows.append([ng.compare(labels, truth).ari for labels in partitions])
        print(
            f"noise {noise}, threshold t = {threshold}: ARI of average linkage, and of CPM with "
            "(min_similarity, resolution) = (t, t), (t, t/2), (t/2, t):",
            np.mean(rows, 0).round(4),
        )


def get_peak_memory() -> float:
    """Return this process's peak resident memory in GB."""
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024)


def print_memory(options: argparse.Namespace) -> None:
    """Print the peak memory for 20,000 named variables."""
    rng = default_rng(0)
    values, truth = generate_modules(100, 100, 15_000, rng)
    names = [f"gene{index}" for index in range(20_000)]
    graph = ng.Graph.from_correlations(values[:, :20_000], nodes=names)
    print(f"{graph}: peak {get_peak_memory():.2f} GB", flush=True)
    score = ng.compare(ng.find_communities(graph).labels, truth[:20_000] + 1).ari
    print(f"find_communities: ARI {score:.3f}, peak {get_peak_memory():.2f} GB")


def generate_speed_input(options: argparse.Namespace) -> LabeledArray:
    """Generate the float32 points of the speed comparison."""
    points, truth = generate_gaussians(options.points, 50, 30, 6, default_rng(0))
    return points.astype(np.float32), truth


def print_speed(options: argparse.Namespace) -> None:
    """Print the time from array to labels, the AMI, the recall and the peak memory."""
    points, truth = generate_speed_input(options)
    start = time.perf_counter()
    graph = ng.Graph.from_vectors(points)
    labels = ng.leiden(graph).labels
    seconds, peak = time.perf_counter() - start, get_peak_memory()
    queries = default_rng(1).choice(len(points), 1000, replace=False)
    exact = find_neighbors(points.astype(np.float64), 15, queries)
    edge_fraction = (graph.to_scipy()[queries.repeat(15), exact.ravel()] > 0).mean()
    print(
        f"nedgraph: {seconds:.1f} s, AMI {ng.compare(labels, truth).ami:.4f}, peak {peak:.2f} GB, "
        f"{edge_fraction:.3f} of the exact neighbors are edges"
    )


def print_scanpy_speed(options: argparse.Namespace) -> None:
    """Print scanpy's time and AMI on the same points, after a run that compiles its kernels."""
    import scanpy as sc

    points, truth = generate_speed_input(options)
    for count in (10_000, len(points)):
        start, adata = time.perf_counter(), sc.AnnData(points[:count])
        sc.pp.neighbors(adata, use_rep="X")
        sc.tl.leiden(adata, flavor="igraph", n_iterations=2)
        seconds = time.perf_counter() - start
    score = ng.compare(adata.obs["leiden"].to_numpy(), truth).ami
    print(f"scanpy: {seconds:.1f} s, AMI {score:.4f}")


SUITES = {
    "null": print_null_rates,
    "planted": print_planted_accuracy,
    "digits": print_digits_accuracy,
    "pbmc": print_pbmc_accuracy,
    "duplicates": print_duplicate_accuracy,
    "memory": print_memory,
    "speed": print_speed,
    "scanpy-speed": print_scanpy_speed,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.vectors", description=__doc__)
    parser.add_argument("suites", nargs="+", choices=SUITES)
    parser.add_argument("--count", type=int, default=40, help="data sets per case (%(default)s)")
    parser.add_argument("--points", type=int, default=200_000, help="for speed (%(default)s)")
    options = parser.parse_args()
    for suite in options.suites:
        SUITES[suite](options)


if __name__ == "__main__":
    main()
