"""Find and test the clusters of a graph that was computed from vectors or correlations."""

from typing import NamedTuple

import numpy as np

from nedcore.graph.components import find_components
from nedcore.runtime.pool import ThreadPool
from nedgraph._utils.node_index import NodeIndex
from nedgraph._utils.thread_pool import create_pool
from nedgraph.detect.engine import estimate_search_work, optimize
from nedgraph.detect.inference.cluster_tests import SIGNIFICANCE_LEVEL
from nedgraph.detect.inference.gaussian_test import SplitResults, fit_gaussian, run_split_tests
from nedgraph.detect.inference.modules import (
    NO_MODULE,
    PermutationTest,
    compute_eigengene,
    find_modules,
)
from nedgraph.graph import Graph
from nedgraph.graph.correlations import build_correlation_graph
from nedgraph.graph.data import get_entry_rows, get_entry_weights
from nedgraph.graph.origin import Origin
from nedgraph.graph.vectors import build_vector_graph


class Inference(NamedTuple):
    """The p-value of the structure, and by vertex: its label, confidence and cluster's p-value."""

    p_value: float
    labels: np.ndarray
    probabilities: np.ndarray
    vertex_p_values: np.ndarray


def infer_clusters(graph: Graph, origin: Origin, seed: int, pool: ThreadPool) -> Inference:
    """Return connected clusters of a graph in canonical order."""
    if graph.n_nodes < 2:
        ones = np.ones(graph.n_nodes)
        return Inference(1.0, np.zeros(graph.n_nodes, np.int32), ones, ones)
    infer = _infer_point_clusters if origin.null_model == "gaussian" else _infer_modules
    return infer(graph, origin, seed, pool)


def _infer_point_clusters(graph: Graph, origin: Origin, seed: int, pool: ThreadPool) -> Inference:
    neighbor_graph = _select_neighbor_graph(graph, origin, seed, pool)
    labels, results = _search_splits(neighbor_graph, origin, seed, pool)
    components, is_largest = _split_components(graph, results.merged_labels[labels], pool)
    csr = graph.data.csr
    rows, weights = get_entry_rows(csr), get_entry_weights(csr)
    strengths = np.bincount(rows, weights, csr.n)
    inner = np.bincount(rows, weights * (components[rows] == components[csr.indices]), csr.n)
    fractions = np.divide(inner, strengths, out=np.ones(csr.n), where=strengths > 0)
    p_values = np.where(is_largest, results.cluster_p_values[labels], 1.0)
    return Inference(results.p_value, components, fractions, p_values)


def _select_neighbor_graph(graph: Graph, origin: Origin, seed: int, pool: ThreadPool) -> Graph:
    """Return the graph, or if it has ``min_similarity``, the neighbor graph of its points."""
    if origin.threshold is None and not graph.directed:
        return graph
    origin, names = origin._replace(threshold=None), NodeIndex(graph.n_nodes)
    return Graph.from_data(build_vector_graph(origin, names, None, seed, pool.size))


def _search_splits(
    graph: Graph, origin: Origin, seed: int, pool: ThreadPool
) -> tuple[np.ndarray, SplitResults]:
    """Return Leiden's labels, and the tests of their splits."""
    # The search gets its own pool, since it would report the whole progress as done.
    with ThreadPool(pool.size, lambda _: pool.report_progress(0)) as search_pool:
        labels = optimize(graph, search_pool, seed=seed)
    labels = np.unique(labels, return_inverse=True)[1].astype(np.int32)
    return labels, run_split_tests(graph, origin, labels, seed, pool)


def _split_components(
    graph: Graph, labels: np.ndarray, pool: ThreadPool
) -> tuple[np.ndarray, np.ndarray]:
    """Return the components of the clusters, and a mask of the largest in each cluster."""
    components, _ = find_components(graph.data.symmetric_csr, labels.astype(np.int32), pool)
    order = np.argsort(-np.bincount(components)[components], kind="stable")
    largest = components[order[np.unique(labels[order], return_index=True)[1]]]
    return components, np.isin(components, largest)


def _infer_modules(graph: Graph, origin: Origin, seed: int, pool: ThreadPool) -> Inference:
    is_varying = origin.values.any(axis=1)
    labels = np.full(graph.n_nodes, NO_MODULE)
    probabilities, p_values = np.ones(graph.n_nodes), np.ones(graph.n_nodes)
    if len(variables := origin.values[is_varying]) > 1:
        permutation_test = PermutationTest(variables, seed, pool)
        labels[is_varying], probabilities[is_varying] = find_modules(
            variables, permutation_test, seed, pool
        )
        labels[~_split_components(graph, labels - NO_MODULE, pool)[1]] = NO_MODULE
        module_p_values = permutation_test.compute_p_values(labels[is_varying], labels.max() + 1)
        p_values = np.append(module_p_values, 1.0)[labels]
    is_rejected = (labels != NO_MODULE) & (p_values > SIGNIFICANCE_LEVEL)
    labels[is_rejected], p_values[is_rejected] = NO_MODULE, 1.0
    components, _ = _split_components(graph, labels - NO_MODULE, pool)
    return Inference(float(p_values.min()), components, probabilities, p_values)


def compute_eigengenes(origin: Origin, labels: np.ndarray, modules: np.ndarray) -> np.ndarray:
    """Return a row for each label in ``modules``, with a value for each observation."""
    rows = [compute_eigengene(origin.values[labels == module]) for module in modules]
    return np.reshape(rows, (len(modules), origin.values.shape[1]))


def compute_p_values(
    graph: Graph, labels: np.ndarray, seed: int, workers: int | None
) -> tuple[float, np.ndarray]:
    """Return the p-values of a partition and of its clusters, whose labels must have no gaps.

    The graph must have an origin.
    """
    canonical, count = graph.sort_vertices(), int(labels.max(initial=-1)) + 1
    graph, labels = canonical.graph, canonical.to_canonical(labels).astype(np.int32)
    origin = graph.data.origin
    assert origin is not None
    if graph.n_nodes < 2:
        return 1.0, np.ones(count)
    with create_pool(estimate_search_work(graph), workers) as pool:
        if origin.null_model == "permutation":
            is_varying = origin.values.any(axis=1)
            if is_varying.sum() < 2:
                return 1.0, np.ones(count)
            permutation_test = PermutationTest(origin.values[is_varying], seed, pool)
            p_values = permutation_test.compute_p_values(labels[is_varying], count)
            return float(p_values.min()), p_values
        # The tests must not depend on how the clusters are numbered.
        _, first_members = np.unique(labels, return_index=True)
        ranks = np.argsort(np.argsort(first_members)).astype(np.int32)
        graph = _select_neighbor_graph(graph, origin, seed, pool)
        p_value, p_values, merged = run_split_tests(graph, origin, ranks[labels], seed, pool)
        p_values[np.bincount(merged)[merged] > 1] = 1.0
        return p_value, p_values[ranks]


class DataNullModel(NamedTuple):
    """Graphs of simulated data. It has the interface of ``graph.rewiring.NullModel``."""

    origin: Origin
    names: NodeIndex

    def draw(self, seed: int, pool: ThreadPool) -> tuple[Graph, bool]:
        """Return the graph of one simulation, and True."""
        origin, rng = self.origin, np.random.default_rng(seed)
        if origin.null_model == "permutation":
            origin = origin._replace(values=rng.permuted(origin.values, axis=1))
            data = build_correlation_graph(origin, self.names, pool.size)
        else:
            if count := len(origin.values):
                origin = origin._replace(values=fit_gaussian(origin.values)(count, rng))
            data = build_vector_graph(origin, self.names, None, seed, pool.size)
        return Graph.from_data(data), True
