"""The networkx backend, the estimators and the scanpy wrapper, each paired with its peer."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

import nedgraph as ng

from . import scores
from .measure import Call, Implementation, identity
from .peers import prepare_igraph_graph
from .workload import Workload, require

Pair = tuple[Implementation, Implementation]
Arguments = Callable[[Workload], tuple[Any, ...]]


def _prepare_networkx(name: str, arguments: Arguments, priority: list[str], w: Workload) -> Call:
    """Prepare a networkx function call that dispatches by the backend ``priority``."""
    import networkx as nx

    require("nedgraph" in nx.config.backends)  # Only an installed package is registered.
    require(not (name == "leiden_communities" and w.forms.directed))  # Unsupported in networkx.
    import_module("nedgraph.interop.networkx_backend")  # Keep the import out of the timed call.
    function = getattr(nx.community, name, None) or getattr(nx, name)
    call = partial(function, w.data, *arguments(w))

    def call_with_priority() -> Any:  # Runs in a child process, so the settings do not leak.
        if nx.config.backend_priority.algos != priority:
            nx.config.backend_priority.algos = priority
            nx.config.cache_converted_graphs = False
        return call()

    return call_with_priority


def _make_networkx_pair(
    name: str, arguments: Arguments, quality: Any = identity, peer_name: str = ""
) -> Pair:
    peer_name = peer_name or name
    return (
        Implementation(name, partial(_prepare_networkx, name, arguments, ["nedgraph"]), quality),
        Implementation(
            f"networkx {peer_name}", partial(_prepare_networkx, peer_name, arguments, []), quality
        ),
    )


NETWORKX = {
    "modularity": _make_networkx_pair("modularity", lambda w: (w.sets,)),
    "quality": _make_networkx_pair(
        "partition_quality", lambda w: (w.sets,), lambda w, values: values[0]
    ),
    "conductance": _make_networkx_pair("conductance", lambda w: (set(range(w.forms.n // 2)),)),
    "conductance_small": _make_networkx_pair("conductance", lambda w: (set(range(5)),)),
    "leiden": _make_networkx_pair(
        "leiden_communities", lambda w: (), scores.compute_modularity, "louvain_communities"
    ),
}


def _make_estimator_pair(name: str, quality: Any, method: str, *arguments: str) -> Pair:
    """Use a precomputed affinity, since a neighbor search would dominate the time."""

    def prepare_nedgraph(w: Workload) -> Call:
        require(not w.forms.directed)
        return partial(getattr(ng.sklearn, name)(affinity="precomputed").fit_predict, w.data)

    def prepare_igraph(w: Workload) -> Call:
        graph = prepare_igraph_graph(w)
        return lambda: getattr(graph(), method)(*arguments, w.forms.weight).membership

    return Implementation(name, prepare_nedgraph, quality), Implementation(
        f"igraph {method}", prepare_igraph, quality
    )


ESTIMATORS = {
    "dfc": _make_estimator_pair("DFC", scores.compute_modularity, "community_leiden", "modularity"),
    "leiden": _make_estimator_pair(
        "Leiden", scores.compute_modularity, "community_leiden", "modularity"
    ),
    "infomap": _make_estimator_pair("Infomap", scores.compute_codelength, "community_infomap"),
}


def _prepare_scanpy(module: str, n_iterations: int, w: Workload) -> Call:
    import scanpy

    require(not w.forms.directed)
    adata = scanpy.AnnData(np.zeros((w.forms.n, 1)), uns={"neighbors": {}})
    adata.obsp["connectivities"] = w.data.astype(np.float32)
    leiden = import_module(module).leiden

    def call() -> Any:
        leiden(adata, flavor="igraph", n_iterations=n_iterations)
        return adata.obs["leiden"].cat.codes.to_numpy()

    return call


SCANPY = {
    name: tuple(
        Implementation(
            f"{module}, {n_iterations=}",
            partial(_prepare_scanpy, module, n_iterations),
            scores.compute_modularity,
        )
        for module in ("nedgraph.scanpy", "scanpy.tools")
    )
    for name, n_iterations in (("leiden", 2), ("converged", -1))
}
