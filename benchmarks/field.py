"""The accuracy and speed of DFC's field and of overlap, beside their targets, as Markdown.

``accuracy`` times nothing, and needs the public data that ``NEDGRAPH_DATA`` points to.
"""

import argparse
import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

import nedgraph as ng

from . import calls, graphs, peers, report
from .measure import Implementation, Measurement, measure
from .slides import run_one_pass_steps
from .workload import Workload

SLIDES_TARGETS = dict.fromkeys(range(1, 6), 0.99) | {6: 0.98, 7: 0.94, 8: 0.75}
OVERLAP_TARGETS = {
    "olfr-5000-on500-om2": 0.99,
    "olfr-5000-on2500-om2": 0.94,
    "olfr-5000-on2500-om4": 0.58,
}
MIN_DISJOINT_NMI = 0.98
TIMEOUT = 300

Rows = Iterator[list[str]]


def format_target_cells(value: float, target: float, digits: int = 3) -> list[str]:
    """Return the table cells of a value that should be at least ``target``."""
    return [f"{value:.{digits}f}", f"≥ {target:.{digits}f}", "yes" if value >= target else "NO"]


def get_data_path(*names: str) -> Path:
    return Path(os.environ["NEDGRAPH_DATA"], *names)


def load_labeled_graphs() -> Iterator[tuple[str, ng.Graph, np.ndarray]]:
    """Yield the name, largest component and classes of each public graph that has classes."""
    for name in graphs.read_public_sizes():
        if (path := get_data_path("graphs", f"{name}.labels.gz")).exists():
            matrix = graphs.load(name).to_scipy()
            component = connected_components(matrix)[1]
            mask = component == np.bincount(component).argmax()
            classes = np.unique(np.loadtxt(path, int)[mask], return_inverse=True)[1]
            yield name, ng.Graph(matrix[mask][:, mask]), classes


def compute_max_pull_fraction(graph: ng.Graph, labels: np.ndarray, hops: int = 4) -> float:
    """Return the fraction of vertices in the cluster of highest pull, by the dense formula."""
    matrix = graph.to_scipy()
    strength = matrix.sum(axis=1)
    step = sparse.diags_array(1 / np.where(strength > 0, strength, 1)) @ matrix
    weights = np.exp(-((np.arange(1, hops + 1) / (2**0.5 * hops / 3)) ** 2))
    fractions = np.bincount(labels, strength) / strength.sum()
    # A cluster without cut edges has the highest pull on its members, and -fraction on others.
    edges = matrix.tocoo()
    boundary_clusters = np.unique(labels[edges.row[labels[edges.row] != labels[edges.col]]])
    own, best = np.full(len(labels), np.inf), np.full(len(labels), -fractions.min())
    for chunk in np.array_split(boundary_clusters, len(boundary_clusters) // 32 + 1):
        members = walk_probabilities = labels[:, None] == chunk
        pull = -fractions[chunk] + members * (strength / strength.sum())[:, None]
        for weight in weights / weights.sum():
            walk_probabilities = step @ walk_probabilities
            pull += weight * walk_probabilities
        own[members.any(axis=1)] = pull[members]
        best = np.maximum(best, pull.max(axis=1, initial=-1))
    return float(np.mean(own >= best - 2e-6))


def measure_max_pull(options: argparse.Namespace) -> Rows:
    """Percent of vertices in the cluster of highest pull."""
    yield ["Graph", "leiden", "dfc", "Target", "Met"]
    for name in graphs.read_public_sizes():
        graph = graphs.load(name)
        if graph.n_nodes <= (options.size or np.inf):
            before, after = (
                compute_max_pull_fraction(graph, f(graph).labels) for f in (ng.leiden, ng.dfc)
            )
            yield [name, f"{100 * before:.2f}", *format_target_cells(100 * after, 99.8, 2)]


METHODS: dict[str, Callable[[ng.Graph, int], ng.Clustering]] = {
    "leiden": ng.leiden,
    "dfc": ng.dfc,
    "refine=False": partial(ng.dfc, refine=False),
}


def measure_slides(options: argparse.Namespace) -> Rows:
    """Mean accuracy on 500 graphs of the slides' benchmark, with 4 clusters given."""
    yield ["z_out", "one pass (100 graphs)", *METHODS, "Target", "Met"]
    groups = np.arange(128) // 32
    for z_out, target in SLIDES_TARGETS.items():
        probabilities = np.where(groups[:, None] == groups, (16 - z_out) / 31, z_out / 96)
        uppers = np.triu(np.random.default_rng(z_out).random((500, 128, 128)) < probabilities, 1)
        sample = [ng.Graph(upper | upper.T) for upper in uppers]
        results = [[run_one_pass_steps(graph.to_scipy(), 4) for graph in sample[:100]]]
        results += [[method(graph, 4) for graph in sample] for method in METHODS.values()]
        *others, last = (fmean(ng.compare(c, groups).accuracy for c in row) for row in results)
        yield [
            str(z_out),
            *(f"{value:.3f}" for value in others),
            *format_target_cells(last, target),
        ]


def measure_karate(options: argparse.Namespace) -> Rows:
    """Accuracy on the karate club with 2 clusters given, against Zachary's factions."""
    yield [*METHODS, "Target", "Met"]
    graph, factions = next(
        (g, classes) for name, g, classes in load_labeled_graphs() if name == "karate"
    )
    *others, last = (ng.compare(method(graph, 2), factions).accuracy for method in METHODS.values())
    yield [*(f"{value:.3f}" for value in others), *format_target_cells(last, 1)]


def format_rows_with_mean(rows: dict[str, list[float]], tolerance: float = 0) -> Rows:
    """Yield the rows and their mean. Its last value should be within ``tolerance`` of the rest."""
    for name, values in rows.items():
        yield [name, *(f"{value:.3f}" for value in values), "", ""]
    *others, last = np.mean(list(rows.values()), axis=0)
    yield [
        "mean",
        *(f"{value:.4f}" for value in others),
        *format_target_cells(last, max(others) - tolerance, 4),
    ]


def measure_classes(options: argparse.Namespace) -> Rows:
    """AMI with the known classes on the largest components, with their number given."""
    yield ["Graph", *METHODS, "Target", "Met"]
    yield from format_rows_with_mean(
        {
            name: [ng.compare(f(graph, truth.max() + 1), truth).ami for f in METHODS.values()]
            for name, graph, truth in load_labeled_graphs()
        },
        tolerance=0.03,
    )


def measure_centers(options: argparse.Namespace) -> Rows:
    """Accuracy from each class's vertex of highest degree, beside scikit-network's classifiers."""
    from sknetwork.classification import DiffusionClassifier, PageRankClassifier

    yield ["Graph", "PageRank", "diffusion", "dfc", "Target", "Met"]
    rows = {}
    for name, graph, truth in load_labeled_graphs():
        matrix = sparse.csr_matrix(graph.to_scipy())
        degree = np.diff(matrix.indptr)
        seeds = {np.where(truth == c, degree, -1).argmax(): c for c in range(truth.max() + 1)}
        predictions = [
            classifier().fit_predict(matrix, seeds)
            for classifier in (PageRankClassifier, DiffusionClassifier)
        ]
        result = ng.dfc(graph, centers=list(seeds))
        predictions.append(truth[result.centers][result.labels])
        rows[name] = [np.mean(prediction == truth) for prediction in predictions]
    yield from format_rows_with_mean(rows)


def group_memberships(memberships: np.ndarray) -> list[set[int]]:
    """Return the communities as sets, from rows of a vertex and a community."""
    vertices, communities = memberships[memberships[:, 1].argsort()].T
    offsets = np.flatnonzero(np.diff(communities)) + 1
    return [set(members.tolist()) for members in np.split(vertices, offsets)]


def measure_overlap(options: argparse.Namespace) -> Rows:
    """McDaid's overlapping NMI of ``overlap`` on LFR graphs with and without overlap."""
    yield ["Graph", "Overlapping vertices", "Detected", "NMI", "Target", "Met"]
    disjoint = [path.stem for path in sorted(get_data_path("planted").glob("lfr-*-mu0.[1-5].npz"))]
    for name, target in (OVERLAP_TARGETS | dict.fromkeys(disjoint, MIN_DISJOINT_NMI)).items():
        with np.load(get_data_path("planted", f"{name}.npz")) as data:
            graph = ng.Graph.from_edges(*data["edges"].T, nodes=np.arange(data["n"]))
            truth = data["truth"]
        if truth.ndim == 1:
            truth = np.column_stack([np.arange(len(truth)), truth])
        cover = ng.overlap(graph)
        counts = np.count_nonzero(np.bincount(truth[:, 0]) > 1), len(cover.overlapping)
        score = ng.compare(cover, group_memberships(truth), overlapping=True).onmi
        yield [name, *(f"{count:,}" for count in counts), *format_target_cells(score, target)]


def format_comparison(
    implementation: Implementation, peer: Implementation, workload: Any, target: float
) -> list[str]:
    """Return the table cells of both times, their ratio against ``target``, and both qualities."""
    first, second = (
        measure(each, workload, TIMEOUT) or Measurement() for each in (implementation, peer)
    )
    times = [result.problem or report.format_duration(result) for result in (first, second)]
    qualities = [report.format_quality(result.quality) for result in (first, second)]
    return [*times, *format_target_cells(second.seconds / first.seconds, target, 1), *qualities]


COMPARISON_COLUMNS = ["Time", "Peer", "Ratio", "Target", "Met", "Quality", "Peer's quality"]


def list_large_workloads(options: argparse.Namespace) -> Iterator[Workload]:
    for name in graphs.LARGE:
        if name in graphs.GENERATED or (name in graphs.read_public_sizes() and not options.size):
            yield Workload(name, options.size if name in graphs.GENERATED else None)


def measure_dfc_speed(options: argparse.Namespace) -> Rows:
    """``dfc`` against igraph's Leiden. The modularity should be within 0.005 of the peer's."""
    yield ["Graph", *COMPARISON_COLUMNS]
    for workload in list_large_workloads(options):
        yield [workload.name, *format_comparison(calls.dfc, peers.igraph_leiden, workload, 10)]


def make_dfc_implementation(graph: ng.Graph, **options: Any) -> Implementation:
    return Implementation(
        "dfc",
        lambda workload: partial(ng.dfc, graph, **options),
        lambda workload, result: result.modularity,
    )


def make_igraph_implementation(graph: ng.Graph) -> Implementation:
    def prepare_call(workload: None) -> Callable[[], Any]:
        import igraph

        edges = sparse.triu(graph.to_scipy())
        peer = igraph.Graph(graph.n_nodes, np.column_stack(edges.coords))
        weights = edges.data.tolist() if graph.weighted else None
        return partial(peer.community_leiden, "modularity", weights)

    return Implementation("igraph", prepare_call, lambda _, result: ng.modularity(graph, result))


def measure_field_speed(options: argparse.Namespace) -> Rows:
    """``dfc(refine=False)`` against igraph's Leiden, by default on a million edges."""
    yield ["Graph", *COMPARISON_COLUMNS]
    for name in ("planted", "knn", "hubs"):
        graph = graphs.load(name, options.size or 100_000)
        pair = make_dfc_implementation(graph, refine=False), make_igraph_implementation(graph)
        yield [name, *format_comparison(*pair, None, 3)]


def measure_ties_speed(options: argparse.Namespace) -> Rows:
    """``dfc`` against igraph's Leiden, on graphs where most pulls are nearly tied."""
    yield ["Graph", *COMPARISON_COLUMNS]
    rng, n = np.random.default_rng(0), options.size or 100_000
    first = rng.integers(10, size=n)
    hubs = np.r_[first, (first + rng.integers(1, 10, size=n)) % 10]
    upper = np.triu(rng.random((n // 50, n // 50)), 1)
    cases = {
        "2 of 10 hubs": ng.Graph.from_edges(np.tile(np.arange(10, n + 10), 2), hubs),
        "complete, random weights": ng.Graph(upper + upper.T),
    }
    for name, graph in cases.items():
        yield [
            name,
            *format_comparison(
                make_dfc_implementation(graph), make_igraph_implementation(graph), None, 2
            ),
        ]


def measure_overlap_step(options: argparse.Namespace) -> Rows:
    """``overlap`` of Leiden's partition against ``leiden`` itself."""
    yield ["Graph", *COMPARISON_COLUMNS]
    implementation = Implementation(
        "overlap", lambda w: partial(ng.overlap, w.data, ng.leiden(w.data))
    )
    for workload in list_large_workloads(options):
        yield [workload.name, *format_comparison(implementation, calls.leiden, workload, 1)]


def make_planted_cover(n: int) -> tuple[ng.Graph, list[set[int]]]:
    """Return a graph of mean degree 20 and mixing 0.3, with 10% of its vertices in two groups."""
    rng = np.random.default_rng(0)
    vertex = rng.permutation(np.r_[np.arange(n), np.arange(n // 10)])
    starts = np.unique(np.r_[0, rng.integers(20, 101, n // 20).cumsum()].clip(max=len(vertex)))
    community = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
    sources = rng.integers(len(vertex), size=11 * n)  # 10% extra, as duplicates are merged
    inside = rng.integers(starts[community[sources]], starts[community[sources] + 1])
    targets = np.where(rng.random(len(sources)) < 0.27, rng.permutation(sources), inside)
    edges = vertex[np.array([sources, targets])]
    graph = ng.Graph.from_edges(*edges[:, edges[0] != edges[1]], nodes=np.arange(n))
    return ng.Graph(graph, weight=None), group_memberships(np.column_stack([vertex, community]))


def measure_overlap_speed(options: argparse.Namespace) -> Rows:
    """``overlap`` against NetworKit's LFM. The quality is overlapping NMI."""
    yield ["Vertices", *COMPARISON_COLUMNS]
    graph, truth = make_planted_cover(options.size or 100_000)

    def score_cover(workload: None, sets: Any) -> float:
        return ng.compare(sets, truth, overlapping=True).onmi

    def prepare_lfm(workload: None) -> Callable[[], Any]:
        import networkit

        edges, peer = sparse.triu(graph.to_scipy()), networkit.Graph(graph.n_nodes)
        peer.addEdges((edges.row.astype(np.uint64), edges.col.astype(np.uint64)))
        local = networkit.scd.LFMLocal(peer)
        return lambda: (networkit.community.LFM(peer, local).run().getCover(), local)[0]

    def score_lfm_cover(workload: None, cover: Any) -> float:
        rows = [(v, c) for v in range(graph.n_nodes) for c in cover.subsetsOf(v)]
        return score_cover(workload, group_memberships(np.array(rows)))

    implementation = Implementation(
        "overlap", lambda workload: partial(ng.overlap, graph), score_cover
    )
    yield [
        f"{graph.n_nodes:,}",
        *format_comparison(
            implementation, Implementation("LFM", prepare_lfm, score_lfm_cover), None, 2
        ),
    ]


GROUPS = {
    "accuracy": [
        measure_max_pull,
        measure_slides,
        measure_karate,
        measure_classes,
        measure_centers,
        measure_overlap,
    ],
    "speed": [
        measure_dfc_speed,
        measure_field_speed,
        measure_ties_speed,
        measure_overlap_step,
        measure_overlap_speed,
    ],
}


def get_table_name(function: Callable[[argparse.Namespace], Rows]) -> str:
    return function.__name__.removeprefix("measure_").replace("_", "-")


def main() -> None:
    tables = {name: list(group) for name, group in GROUPS.items()}
    tables |= {get_table_name(table): [table] for group in GROUPS.values() for table in group}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.field", description=__doc__)
    parser.add_argument(
        "tables", nargs="+", choices=tables, metavar="TABLE", help=", ".join(tables)
    )
    parser.add_argument(
        "--size", type=int, help="the vertices of generated graphs; larger public ones are left out"
    )
    options = parser.parse_args()
    selected = [table for name in options.tables for table in tables[name]]
    if not graphs.read_public_sizes() and not set(selected).isdisjoint(GROUPS["accuracy"]):
        parser.error("NEDGRAPH_DATA must point to the public data")
    for table in selected:
        headers, *rows = table(options)
        print(f"### {get_table_name(table)}\n\n{table.__doc__}\n")
        print(report.format_table(headers, rows), flush=True)


if __name__ == "__main__":
    main()
