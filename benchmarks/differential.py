"""Compare Leiden's objective value with igraph's and leidenalg's on random cases.

Each case draws a shape, a size, a vertex order, weights, an objective and an optional size limit.
The exit status is 1 if any case is more than 0.5% below the better peer. Nothing is timed.
"""

import argparse
import json
import random
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
from numpy.random import Generator
from scipy import sparse

import nedgraph as ng

from . import graphs
from .shapes import Edges

TOLERANCE = 0.005


def _wrap_generator(make: Callable[[int, int], nx.Graph]) -> Callable[[int, Generator], Edges]:
    def generate_edges(n: int, rng: Generator) -> Edges:
        graph = nx.convert_node_labels_to_integers(make(n, int(rng.integers(2**31))))
        return Edges(len(graph), *np.array(graph.edges).T)

    return generate_edges


SHAPES = {
    **{name: shape for name, shape in graphs.GENERATED.items() if name != "digraph"},
    "tree": _wrap_generator(lambda n, seed: nx.random_labeled_tree(n, seed=seed)),
    "scale-free": _wrap_generator(lambda n, seed: nx.barabasi_albert_graph(n, 2, seed)),
    "clustered": _wrap_generator(lambda n, seed: nx.powerlaw_cluster_graph(n, 4, 0.7, seed)),
    "small-world": _wrap_generator(lambda n, seed: nx.watts_strogatz_graph(n, 8, 0.1, seed)),
    "caves": _wrap_generator(lambda n, seed: nx.relaxed_caveman_graph(n // 8, 8, 0.2, seed)),
    "cliques": _wrap_generator(lambda n, seed: nx.ring_of_cliques(n // 5, 5)),
}
WEIGHTS: dict[str, Callable[[int, Generator], Any]] = {
    "as given": lambda m, rng: None,
    "uniform": lambda m, rng: rng.uniform(0.1, 2, m),
    "heavy tail": lambda m, rng: rng.lognormal(0, 2.5, m),
    "smooth": lambda m, rng: 2 + np.sin(30 * np.arange(m) / m),
    "one giant": lambda m, rng: np.where(np.arange(m) == m // 2, m, 1.0),
}
# CPM resolutions are multiples of the median weight.
OBJECTIVES = [("modularity", gamma) for gamma in (1, 1, 1, 0.3, 5)] + [
    ("cpm", 0.01),
    ("cpm", 0.1),
    ("cpm", 0.5),
]


class Case(NamedTuple):
    """A graph and the search options."""

    name: str
    graph: ng.Graph
    objective: str
    resolution: float
    max_size: int | None

    def evaluate(self, labels: Any) -> float:
        scores = ng.score(self.graph, np.asarray(labels), resolution=self.resolution)
        return getattr(scores, self.objective)


def draw_case(seed: int, max_vertices: int) -> Case:
    """Return the case for ``seed``, with about 300 to ``max_vertices`` vertices."""
    rng = np.random.default_rng(seed)
    shape, weighting = (list(table)[rng.integers(len(table))] for table in (SHAPES, WEIGHTS))
    n, sources, targets, default_weights, _ = SHAPES[shape](
        int(300 * (max_vertices / 300) ** rng.random()), rng
    )
    orders = {
        "in order": np.arange(n),
        "reversed": np.arange(n)[::-1],
        "shuffled": rng.permutation(n),
    }
    order = list(orders)[rng.integers(len(orders))]
    weights = WEIGHTS[weighting](len(sources), rng)
    weights, mask = default_weights if weights is None else weights, sources != targets
    endpoints = orders[order][sources[mask]], orders[order][targets[mask]]
    graph = ng.Graph.from_edges(
        *endpoints, None if weights is None else weights[mask], np.arange(n)
    )
    objective, resolution = OBJECTIVES[rng.integers(len(OBJECTIVES))]
    max_size = int(rng.choice([10, 100])) if rng.random() < 0.15 else None
    limit = f", max_size {max_size}" if max_size else ""
    name = f"{shape} of {n:,}, {order}, weights {weighting}, {objective} at {resolution}{limit}"
    if objective == "cpm":
        resolution *= float(np.median(graph.to_scipy().data))
    return Case(name, graph, objective, resolution, max_size)


def compute_peer_value(case: Case) -> float:
    """Return the best value of one default run per peer. igraph does not support ``max_size``."""
    import igraph
    import leidenalg

    upper = sparse.triu(case.graph.to_scipy())
    peer, weights = (
        igraph.Graph(upper.shape[0], np.c_[upper.row, upper.col]),
        upper.data.tolist(),
    )
    partition_types = {"cpm": "CPMVertexPartition", "modularity": "RBConfigurationVertexPartition"}
    partitions = [
        getattr(leidenalg, partition_types[case.objective])(
            peer, weights=weights, resolution_parameter=case.resolution
        )
    ]
    optimiser = leidenalg.Optimiser()
    optimiser.set_rng_seed(0)
    if case.max_size:
        optimiser.max_comm_size = case.max_size
        optimiser.community_constraint_enforcement = 100 * max(weights)
    optimiser.optimise_partition(partitions[0])
    if not case.max_size:
        igraph.set_random_number_generator(random.Random(0))
        partitions.append(peer.community_leiden(case.objective, weights, case.resolution))
    valid = [
        result for result in partitions if max(result.sizes()) <= (case.max_size or peer.vcount())
    ]
    return max((case.evaluate(result.membership) for result in valid), default=-np.inf)


def compute_deficit(case: Case, expected: float) -> float:
    """Return nedgraph's shortfall as a fraction of the peers' value, ``expected``."""
    options = {"resolution": case.resolution, "max_size": case.max_size}
    actual = case.evaluate(ng.leiden(case.graph, objective=case.objective, **options).labels)
    return (expected - actual) / max(abs(expected), 1e-6) if np.isfinite(expected) else 0.0


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=300)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--max-vertices", type=int, default=30_000)
    options = parser.parse_args(arguments)
    cache_path = graphs.get_cache_directory() / "differential.json"
    cache = json.loads(cache_path.read_text()) if cache_path.exists() else {}
    rows = []
    for seed in range(options.first_seed, options.first_seed + options.cases):
        case = draw_case(seed, options.max_vertices)
        if (key := f"{seed}: {case.name}") not in cache:
            cache[key] = compute_peer_value(case)
            cache_path.write_text(json.dumps(cache))
        rows.append((compute_deficit(case, cache[key]), key))
    for deficit, key in sorted(rows)[-10:]:
        print(f"{-deficit:+8.2%}  {key}")
    failure_count = sum(deficit > TOLERANCE for deficit, _ in rows)
    median = -np.median([deficit for deficit, _ in rows])
    print(
        f"{len(rows)} cases, median {median:+.2%}; {failure_count} more than {TOLERANCE:.1%} below"
    )
    return int(failure_count > 0)


if __name__ == "__main__":
    sys.exit(main())
