"""``update`` and ``track`` on a graph whose edges change, wrapped for measurement."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import nedgraph as ng

from . import graphs
from .measure import Call, Implementation, define_implementation
from .workload import Workload, require

STEPS = 20


def _generate_snapshots(w: Workload, steps: int) -> Iterator[ng.Graph]:
    require(w.form == "graph" and not w.forms.kind)
    graph = w.data
    for seed in range(steps):
        yield (graph := graphs.perturb_edges(graph, seed))


def _prepare_update(w: Workload) -> Call:
    (graph,), before = _generate_snapshots(w, 1), ng.leiden(w.data)
    return lambda: (graph, before.labels, ng.update(graph, before).labels)


def _compute_retention(w: Workload, result: Any) -> float:
    _, before, after = result
    return np.mean(before == after)


def _compute_unchanged_retention(w: Workload, result: Any) -> float:
    """Return the fraction of cluster ids retained in the components with no changed edge."""
    from scipy.sparse.csgraph import connected_components

    graph, before, after = result
    component = connected_components(w.forms.csr, directed=False)[1]
    changed = component[np.concatenate((graph.to_scipy() != w.forms.csr).nonzero())]
    return np.mean((before == after)[~np.isin(component, changed)])


update = Implementation("update", _prepare_update, _compute_retention)
update_unchanged = Implementation(
    "update: unchanged components", _prepare_update, _compute_unchanged_retention
)


@define_implementation(f"{STEPS} updates, minus a run from scratch", lambda w, drift: drift)
def drift(w: Workload) -> Call:
    def call() -> float:
        clustering = ng.leiden(w.data)
        for graph in _generate_snapshots(w, STEPS):
            clustering = ng.update(graph, clustering)
        return clustering.modularity - ng.leiden(graph).modularity

    return call


@define_implementation("track of 3 graphs")
def track(w: Workload) -> Call:
    series = [w.data, *_generate_snapshots(w, 2)]
    return lambda: list(ng.track(series))
