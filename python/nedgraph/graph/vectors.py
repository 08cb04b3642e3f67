"""The neighbor graph of a set of points."""

import warnings
from importlib.util import find_spec
from typing import Any

import numpy as np

from nedgraph._utils.checks import check_integer, check_memory, check_non_negative, is_instance
from nedgraph._utils.errors import Option, OptionError
from nedgraph._utils.node_index import NodeIndex
from nedgraph._utils.thread_pool import count_workers, create_pool
from nedgraph.graph.data import GraphData, assemble_graph
from nedgraph.graph.neighbors import concatenate_pairs, find_neighbors, find_pairs, suits_kd_tree
from nedgraph.graph.origin import Metric, Origin
from nedgraph.graph.samples import attach_attributes, convert_samples, normalize_rows, resolve_names

METRICS = ("euclidean", "cosine")
MAX_EXACT_POINTS = 10_000
_MIN_APPROXIMATE_POINTS = 100
_ROUNDING = 1e-12  # so that min_similarity=1 joins equal vectors
_BYTES_PER_NEIGHBOR = 64


def from_vectors(
    vectors: Any,
    n_neighbors: int,
    metric: Metric,
    min_similarity: float | None,
    nodes: Any,
    exact: bool | None,
    seed: int,
    workers: int | None,
) -> GraphData:
    """Validate the arguments of ``Graph.from_vectors``, and build the graph."""
    n_neighbors, seed = check_integer("n_neighbors", n_neighbors, 1), check_integer("seed", seed, 0)
    if metric not in METRICS:
        raise OptionError(Option("metric"), f" must be one of {METRICS}, not {metric!r}")
    if min_similarity is not None:
        if not 0 < check_non_negative("min_similarity", min_similarity) <= 1:
            problem = f" must be above 0 and at most 1, not {min_similarity}"
            raise OptionError(Option("min_similarity"), problem)
        if metric != "cosine":
            problem = " is a cosine similarity, so it requires "
            raise OptionError(Option("min_similarity"), problem, Option("metric", "cosine"))
    if is_instance(vectors, "anndata", "AnnData"):
        nodes = vectors.obs if nodes is None else nodes
        vectors = vectors.obsm.get("X_pca", vectors)
    values, row_names, _ = convert_samples(vectors, "vectors")
    names = resolve_names(nodes, row_names, len(values))
    if metric == "cosine" and not (is_nonzero := values.any(axis=1)).all():
        raise ValueError(
            f"row {names[is_nonzero.argmin()]!r} of vectors is zero, so its cosine distance is "
            "undefined; drop it"
        )
    origin = Origin("gaussian", values.copy(), min_similarity, n_neighbors, metric)
    return attach_attributes(
        build_vector_graph(origin, names, exact, seed, workers), nodes, workers
    )


def build_vector_graph(
    origin: Origin, names: NodeIndex, exact: bool | None, seed: int, workers: int | None
) -> GraphData:
    """Build the graph of validated points. Ties are resolved in the order of the sorted names."""
    order = names.argsort()
    values = origin.values if order is None else origin.values[order]
    points, thread_count = embed_points(values, origin.metric), count_workers(workers)
    if exact is None:
        exact = len(points) <= MAX_EXACT_POINTS or (suits_kd_tree(points) and not origin.threshold)
        exact = exact or not _is_faiss_installed(len(points))
    index = None
    if not exact and len(points) >= _MIN_APPROXIMATE_POINTS:
        from nedgraph.graph.approximate_neighbors import InvertedFile

        index = InvertedFile(points, seed, thread_count)
    if origin.threshold is not None:
        rows, threshold = normalize_rows(values), max(origin.threshold - _ROUNDING, _ROUNDING)
        sources, targets, weights = concatenate_pairs(
            index.find_pairs(rows, threshold)
            if index
            else find_pairs(rows, lambda x: x >= threshold),
            f"min_similarity={origin.threshold}",
        )
    else:
        count = limit_neighbor_count(origin.n_neighbors, len(points))
        check_memory(_BYTES_PER_NEIGHBOR * len(points) * count, f"n_neighbors={count}")
        neighbors = np.empty((len(points), 0), np.int32)
        if count and index:
            neighbors = index.find_neighbors(count)
        elif count:
            neighbors = find_neighbors(points, count, workers=thread_count)
        sources, targets, weights = weight_neighbors(neighbors)
    if order is not None:
        sources, targets = order[sources].astype(np.int32), order[targets].astype(np.int32)
    with create_pool(len(sources), workers) as pool:
        data = assemble_graph(sources, targets, weights, names, False, pool, mirror=True)
    return data.replace(origin=origin)


def _is_faiss_installed(point_count: int) -> bool:
    """Return whether the extra ``vectors`` is installed, and warn if it is not."""
    if not (is_installed := all(map(find_spec, ("faiss", "threadpoolctl")))):
        warnings.warn(
            f"an exact search of {point_count:,} points takes quadratic time. For an approximate "
            "one, pip install 'nedgraph[vectors]'; exact=True silences this warning",
            stacklevel=5,
        )
    return is_installed


def embed_points(values: np.ndarray, metric: Metric) -> np.ndarray:
    """Return centered float64 points whose Euclidean distances rank as those of ``metric``."""
    if metric == "cosine":
        points = normalize_rows(values)
    else:  # A power of two scales without rounding, and keeps the squares from overflowing.
        points = np.ldexp(values, -np.frexp(np.abs(values).max(initial=0))[1], dtype=np.float64)
    if len(points):  # Unlike the mean, a median is not displaced by outliers.
        points -= np.median(points[:: 1 + len(points) // 1024], axis=0)
    return points


def limit_neighbor_count(n_neighbors: int, point_count: int) -> int:
    """Return ``n_neighbors``, or half of the other points if it would include all of them."""
    other_count = max(point_count - 1, 0)
    return n_neighbors if n_neighbors < other_count else max(other_count // 2, min(other_count, 1))


def weight_neighbors(neighbors: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return sources, targets and weights, which fall linearly with the rank, 1/2 to 1/4."""
    point_count, count = neighbors.shape
    sources = np.arange(point_count, dtype=np.int32).repeat(count)
    weights = np.tile(np.arange(2 * count, count, -1) / (4 * max(count, 1)), point_count)
    return sources, neighbors.astype(np.int32, copy=False).ravel(), weights
