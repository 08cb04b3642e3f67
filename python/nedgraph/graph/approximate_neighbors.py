"""Approximate searches in an inverted file, calibrated against exact ones."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import faiss
import numpy as np
from threadpoolctl import threadpool_limits

from nedgraph.graph.neighbors import Pairs, find_neighbors

_TARGET_RECALL = 0.975  # on the calibration sample; the margin covers its sampling error
_CALIBRATION_QUERIES = 500
_CALIBRATION_NEIGHBORS = 15  # for a range search
_MIN_CALIBRATION_PAIRS = 200
_TRAINING_POINTS_PER_CELL = 64
_TRAINING_ITERATIONS = 10
_QUERIES_PER_CHUNK = 128


class InvertedFile:
    """Centered points, partitioned into √n cells by the k-means of faiss.

    The points of a cell are compared with all points of the nearest cells in one matrix product,
    which is several times as fast as the scan per query of ``faiss.IndexIVFFlat``. The libraries
    run on one thread per cell, so that no result depends on ``workers``.
    """

    def __init__(self, points: np.ndarray, seed: int, workers: int) -> None:
        self._points, self._workers, rng = points, workers, np.random.default_rng(seed)
        kmeans = faiss.Kmeans(
            points.shape[1],
            math.isqrt(len(points)),
            niter=_TRAINING_ITERATIONS,
            seed=int(rng.integers(2**31)),
            min_points_per_centroid=1,
            max_points_per_centroid=_TRAINING_POINTS_PER_CELL,
        )
        self._queries = rng.permutation(len(points))[:_CALIBRATION_QUERIES]
        with threadpool_limits(1):
            kmeans.train(single_precision := points.astype(np.float32))
            used, self._cells = np.unique(kmeans.assign(single_precision)[1], return_inverse=True)
            self._centroids = np.asarray(kmeans.centroids, np.float64)[used]
            distances = np.square(self._centroids).sum(axis=1) / 2
            distances = distances - self._centroids @ self._centroids.T
        np.fill_diagonal(distances, -np.inf)
        self._probe_order = np.argsort(distances, kind="stable")  # Each cell is its own first.
        sizes = np.bincount(self._cells)
        order = np.argsort(self._cells, kind="stable").astype(np.int32)
        self._members = np.split(order, sizes.cumsum()[:-1])
        # For each pair of cells, the points that the first probes before it reaches the second.
        self._offsets = np.empty_like(self._probe_order)
        probed_sizes = sizes[self._probe_order]
        np.put_along_axis(
            self._offsets, self._probe_order, probed_sizes.cumsum(1) - probed_sizes, 1
        )

    def find_neighbors(self, count: int) -> np.ndarray:
        """Return about the ``count`` nearest other rows of each row, nearest first."""
        nearest = find_neighbors(self._points, count, self._queries)
        max_offset = max(self._select_max_offset(nearest, True), count)

        def search_cell(cell: int) -> np.ndarray:
            candidates = self._list_candidates(cell, max_offset)
            points = self._points[candidates]
            points -= self._centroids[cell]  # Single precision suffices near the origin.
            queries = np.arange(len(self._members[cell]))
            return candidates[find_neighbors(points.astype(np.float32), count, queries)]

        neighbors = np.empty((len(self._points), count), np.int32)
        for members, result in zip(self._members, self._map_cells(search_cell), strict=True):
            neighbors[members] = result
        return neighbors

    def find_pairs(self, unit_rows: np.ndarray, min_similarity: float) -> Iterator[Pairs]:
        """Yield most pairs i < j of at least that cosine. The points are ``unit_rows``, shifted."""
        nearest = find_neighbors(self._points, _CALIBRATION_NEIGHBORS, self._queries)
        similarities = np.einsum("ij,ikj->ik", unit_rows[self._queries], unit_rows[nearest])
        threshold = min(min_similarity, np.sort(similarities, None)[-_MIN_CALIBRATION_PAIRS])
        max_offset = self._select_max_offset(nearest, similarities >= threshold)

        def search_cell(cell: int) -> list[Pairs]:
            candidates, members = self._list_candidates(cell, max_offset), self._members[cell]
            candidate_rows, chunks = unit_rows[candidates], []
            for start in range(0, len(members), _QUERIES_PER_CHUNK):
                queries = members[start : start + _QUERIES_PER_CHUNK]
                products = unit_rows[queries] @ candidate_rows.T
                entries = np.flatnonzero(products >= min_similarity)
                rows, columns = np.divmod(entries, len(candidates))
                sources, targets = queries[rows], candidates[columns]
                mask = sources < targets
                chunks.append((sources[mask], targets[mask], products.take(entries[mask])))
            return chunks

        for chunks in self._map_cells(search_cell):
            yield from chunks

    def _select_max_offset(self, nearest: np.ndarray, mask: np.ndarray | bool) -> int:
        """Return the offset within which most of the queries' ``nearest`` under ``mask`` lie."""
        offsets = self._offsets[self._cells[self._queries, None], self._cells[nearest]]
        return int(np.quantile(offsets[mask], _TARGET_RECALL, method="higher"))

    def _list_candidates(self, cell: int, max_offset: int) -> np.ndarray:
        probed = self._probe_order[cell, : np.count_nonzero(self._offsets[cell] <= max_offset)]
        return np.concatenate([self._members[other] for other in probed])

    def _map_cells[Result](self, function: Callable[[int], Result]) -> Iterator[Result]:
        with threadpool_limits(1, "blas"), ThreadPoolExecutor(self._workers, "nedgraph") as pool:
            yield from pool.map(function, range(len(self._members)), buffersize=2 * self._workers)
