"""Measure the multilevel map equation against Infomap, and updates of a hierarchy.

``codelength`` needs the infomap package. ``memory`` needs Linux, and runs each call in a fork.
"""

import argparse
import ctypes
import multiprocessing
import re
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import perf_counter

import numpy as np

import nedgraph as ng
from nedgraph._storage.update_state import Settings
from nedgraph.detect.engine.tree import Tree

from . import graphs
from .targets import MEDIUM_EDGES

DRIFT_STEPS = 20
find_flow_tree = partial(ng.hierarchy, max_size=None, objective="codelength")


def measure_seconds(call: Callable[[], object]) -> float:
    """Return the minimum wall time of three calls."""
    return min(timeit.repeat(call, number=1, repeat=3))


def score_paths(graph: ng.Graph, paths: dict[int, tuple[int, ...]]) -> float:
    """Return our code length for a tree that is given as a path of modules per vertex."""
    modules: dict[tuple[int, ...], int] = {}
    complete_paths = [paths.get(vertex, (-1 - vertex,)) for vertex in range(graph.n_nodes)]
    for path in complete_paths:
        for depth in range(len(path)):
            modules.setdefault(path[: depth + 1], len(modules))
    leaves = np.array([modules[path] for path in complete_paths])
    parents = np.array([modules.get(path[:-1], -1) for path in modules])
    return ng.Hierarchy(graph, Tree.from_parents(leaves, parents, True), Settings()).codelength


def measure_codelength(graph: ng.Graph, workers: int | None) -> dict[str, float]:
    """Compare the code length and the time with one trial of Infomap."""
    from infomap import Infomap

    edges, reference = (
        graphs.list_edges(graph),
        Infomap(silent=True, seed=1, directed=graph.directed),
    )
    reference.add_links(np.column_stack([edges.row, edges.col, edges.data]))
    start = perf_counter()
    expected = reference.run()
    seconds = perf_counter() - start
    paths = {node.node_id: tuple(node.path[:-1]) for node in expected.nodes()}
    search = partial(find_flow_tree, graph, workers=workers)
    return {
        "excess %": 100 * (search().codelength / expected.codelength - 1),
        "error on its tree": abs(score_paths(graph, paths) - expected.codelength),
        "speedup": seconds / measure_seconds(search),
    }


def measure_update(graph: ng.Graph, workers: int | None) -> dict[str, float]:
    """Update a hierarchy after 1% of the edges have moved."""
    tree, changed = ng.hierarchy(graph, workers=workers), graphs.perturb_edges(graph, 0)
    update = partial(ng.update, changed, tree, workers=workers)
    flow_tree = find_flow_tree(graph, workers=workers)
    return {
        "same leaf %": 100 * np.mean(update().leaves.labels == tree.leaves.labels),
        "of multilevel %": 100
        * np.mean(ng.update(changed, flow_tree).leaves.labels == flow_tree.leaves.labels),
        "time / fresh": measure_seconds(update)
        / measure_seconds(partial(ng.hierarchy, changed, workers=workers)),
    }


def measure_drift(graph: ng.Graph, workers: int | None) -> dict[str, float]:
    """Compare a hierarchy after many updates with a fresh one."""
    tree = ng.hierarchy(graph, workers=workers)
    for seed in range(DRIFT_STEPS):
        tree = ng.update(graph := graphs.perturb_edges(graph, seed), tree, workers=workers)
    fresh = ng.hierarchy(graph, workers=workers)
    return {
        "level 0 modularity - fresh": tree.level(0).modularity - fresh.level(0).modularity,
        "leaves / fresh": tree.leaves.n_clusters / fresh.leaves.n_clusters,
        "levels - fresh": tree.n_levels - fresh.n_levels,
    }


def measure_memory(graph: ng.Graph, workers: int | None) -> dict[str, float]:
    """Return each call's peak memory above its start, as a multiple of the graph's size."""
    csr, changed = graph.data.csr, graphs.perturb_edges(graph, 0)
    size = 8 * csr.n + csr.n_entries * (12 if graph.weighted else 4)
    calls = {
        "plain": partial(ng.hierarchy, graph),
        "multilevel": partial(find_flow_tree, graph),
        "min_size": partial(ng.hierarchy, graph, min_size=2),
        "update": partial(ng.update, changed, ng.hierarchy(graph, workers=workers)),
    }
    return {
        name: _measure_peak(partial(call, workers=workers)) / size for name, call in calls.items()
    }


def _measure_peak(call: Callable[[], object]) -> int:
    def read_bytes(field: str) -> int:
        return 1024 * int(
            re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0]
        )

    def run_call() -> None:
        ctypes.CDLL(None).malloc_trim(0)  # Free memory that stays resident would hide allocations.
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
        baseline = read_bytes("RssAnon")
        call()
        queue.put(read_bytes("VmHWM") - read_bytes("RssFile") - baseline)

    context = multiprocessing.get_context("fork")
    queue, process = context.Queue(), context.Process(target=run_call)
    process.start()
    process.join()
    return queue.get(timeout=1)


MEASUREMENTS = {
    "codelength": measure_codelength,
    "update": measure_update,
    "drift": measure_drift,
    "memory": measure_memory,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.hierarchies", description=__doc__)
    parser.add_argument("measurement", choices=MEASUREMENTS)
    parser.add_argument("--graphs", nargs="+", help="default: the medium public graphs")
    parser.add_argument("--vertices", type=int, help="of a generated graph")
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    medium = [
        name for name, count in graphs.read_public_sizes("m").items() if count in MEDIUM_EDGES
    ]
    rows = []
    for name in options.graphs or medium:
        graph = graphs.load(name, options.vertices)
        rows.append(MEASUREMENTS[options.measurement](graph, options.workers))
        print(
            f"{name:20}", *(f"{key} {value:<9.4g}" for key, value in rows[-1].items()), flush=True
        )
    for key in rows[0] if rows else ():
        values = [row[key] for row in rows]
        print(f"{key}: mean {np.mean(values):.4g}, {min(values):.4g} to {max(values):.4g}")


if __name__ == "__main__":
    main()
