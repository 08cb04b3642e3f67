"""Measure each method's accuracy and time on six tasks, for the table in docs/methods.md."""

import argparse
import sys
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.random import Generator

import nedgraph as ng

from . import graphs, report
from .measure import Implementation, measure
from .workload import Workload

LabeledGraph = tuple[ng.Graph, np.ndarray]
"""A graph, and the true group of each vertex."""

METHODS = {
    "find_communities(g)": ng.find_communities,
    "leiden(g)": ng.leiden,
    'leiden(g, resolution="auto")': partial(ng.leiden, resolution="auto"),
    'leiden(g, objective="cpm")': partial(ng.leiden, objective="cpm"),
    'leiden(g, objective="cpm", resolution="auto")': partial(
        ng.leiden, objective="cpm", resolution="auto"
    ),
    'leiden(g, objective="nedindex")': partial(ng.leiden, objective="nedindex"),
    "infomap(g)": ng.infomap,
    "dfc(g)": ng.dfc,
}
TIMEOUT = 120


def _draw_groups(n: int, min_size: int, max_size: int, rng: Generator) -> np.ndarray:
    """Return sorted labels of groups with sizes uniform in [min_size, max_size]."""
    return np.repeat(np.arange(n), rng.integers(min_size, max_size + 1, n))[:n]


def _draw_targets(
    groups: np.ndarray, candidates: np.ndarray, mixing: float, rng: Generator
) -> np.ndarray:
    """Draw a member of each group from the sorted labels ``candidates``.

    With probability ``mixing``, draw any vertex instead.
    """
    intra_targets = rng.integers(
        np.searchsorted(candidates, groups), np.searchsorted(candidates, groups, "right")
    )
    random_targets = rng.integers(len(candidates), size=len(groups))
    return np.where(rng.random(len(groups)) < mixing, random_targets, intra_targets)


def _build_task(
    truth: np.ndarray,
    endpoints: tuple[np.ndarray, np.ndarray],
    rng: Generator,
    weights: np.ndarray | None = None,
    directed: bool = False,
) -> LabeledGraph:
    """Build the graph without loops, with shuffled ids so that their order is uninformative."""
    ids, mask = rng.permutation(len(truth)), endpoints[0] != endpoints[1]
    weights = None if weights is None else weights[mask]
    graph = ng.Graph.from_edges(
        *(ids[column[mask]] for column in endpoints), weights, len(truth), directed
    )
    return graph, truth[np.argsort(ids)]


def generate_small_groups(n: int, rng: Generator) -> LabeledGraph:
    """Generate groups of 10 to 50, with 8 edges per vertex and mixing 0.3."""
    truth, sources = _draw_groups(n, 10, 50, rng), np.repeat(np.arange(n), 8)
    return _build_task(truth, (sources, _draw_targets(truth[sources], truth, 0.3, rng)), rng)


def generate_correlations(n: int, rng: Generator) -> LabeledGraph:
    """Generate the correlations of n / 50 genes over 100 samples, in modules of 20 to 100."""
    truth = rng.permutation(_draw_groups(max(n // 50, 150), 20, 100, rng))
    loadings = rng.uniform(0.5, 1, (len(truth), 1))
    profiles = loadings * rng.normal(size=(truth.max() + 1, 100))[truth]
    matrix = np.corrcoef(profiles + rng.normal(size=profiles.shape))
    upper = np.triu(matrix, 1)
    return ng.Graph(upper + upper.T, signed=True), truth


def generate_flows(n: int, rng: Generator) -> LabeledGraph:
    """Generate groups of 20 to 200, with 6 log-normal arcs per vertex and mixing 0.25."""
    truth, sources = _draw_groups(n, 20, 200, rng), np.repeat(np.arange(n), 6)
    endpoints = sources, _draw_targets(truth[sources], truth, 0.25, rng)
    return _build_task(truth, endpoints, rng, rng.lognormal(0, 0.5, len(sources)), directed=True)


def generate_entities(n: int, rng: Generator) -> LabeledGraph:
    """Generate 1 to 6 records per entity, with 85% of true matches and n / 2 weaker false ones."""
    truth = _draw_groups(n, 1, 6, rng)
    pairs = [(np.flatnonzero(truth[:-gap] == truth[gap:]), gap) for gap in range(1, 6)]
    true_pairs = np.hstack([[first, first + gap] for first, gap in pairs])
    true_pairs = true_pairs[:, rng.random(true_pairs.shape[1]) < 0.85]
    sources, targets = np.hstack([true_pairs, rng.integers(n, size=(2, n // 2))])
    weights = np.r_[rng.uniform(0.6, 1, true_pairs.shape[1]), rng.uniform(0.3, 0.7, n // 2)]
    return _build_task(truth, (sources, targets), rng, weights)


def generate_two_mode(n: int, rng: Generator) -> LabeledGraph:
    """Generate n users and n / 4 items in 40 groups, with 8 items per user and mixing 0.3."""
    from scipy.sparse import csr_array

    users, items = rng.integers(40, size=n), np.sort(np.arange(max(40, n // 4)) % 40)
    rows = np.repeat(np.arange(n), 8)
    endpoints = rows, _draw_targets(users[rows], items, 0.3, rng)
    table = csr_array((np.ones(len(rows)), endpoints), (n, len(items)))
    return ng.Graph(table, bipartite=True), np.r_[users, items]


def load_coarse_classes(n: int, rng: Generator) -> LabeledGraph:
    """Load the Cora citation network and its 7 subjects from ``NEDGRAPH_DATA``."""
    return graphs.load("cora"), graphs.load_truth("cora")


TASKS = {
    "Small groups": generate_small_groups,
    "Correlations": generate_correlations,
    "Flows": generate_flows,
    "Entities": generate_entities,
    "Two-mode": generate_two_mode,
    "Coarse classes": load_coarse_classes,
}


def measure_cell(
    method: Callable[[ng.Graph], ng.Clustering], task: LabeledGraph, options: argparse.Namespace
) -> str:
    """Return the formatted accuracy and time, or "n/a" if ``method`` rejects the graph."""
    graph, truth = task
    implementation = Implementation(
        "",
        lambda w: partial(method, graph),
        lambda w, clustering: getattr(ng.compare(clustering.labels, truth), options.measure),
    )
    result = measure(implementation, Workload(""), TIMEOUT, int(options.no_times), max_time=1)
    if result.problem:
        return "n/a" if result.problem.startswith("rejected") else report.format_duration(result)
    return f"{result.quality:.3f}" + (
        "" if options.no_times else f" ({report.format_duration(result)})"
    )


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.methods", description=__doc__)
    add = parser.add_argument
    add("--size", type=int, default=100_000, help="vertices of generated graphs (%(default)s)")
    add("--measure", choices=["ari", "ami"], default="ari", help="default: %(default)s")
    add("--no-times", action="store_true", help="accuracy alone, from one run of each")
    options = parser.parse_args()
    columns = {"Call": [*(f"`{call}`" for call in METHODS), "vertices", "edges", "groups"]}
    for task_name, make in TASKS.items():
        if make is load_coarse_classes and not graphs.exists("cora"):
            continue
        graph, truth = task = make(options.size, np.random.default_rng(0))
        columns[task_name] = [measure_cell(method, task, options) for method in METHODS.values()]
        columns[task_name] += [
            f"{count:,}" for count in (graph.n_nodes, graph.n_edges, len({*truth}))
        ]
    print(report.format_table(list(columns), zip(*columns.values(), strict=True)))
    return int(any(text.startswith("failed") for cells in columns.values() for text in cells))


if __name__ == "__main__":
    sys.exit(main())
