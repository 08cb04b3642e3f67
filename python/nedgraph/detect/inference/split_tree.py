"""Arrange the clusters of a set of points in a binary tree, from the weakest connection down."""

import heapq

import numpy as np

from nedcore.graph.csr import Csr
from nedcore.runtime.pool import ThreadPool
from nedcore.scores.cluster_links import sum_cluster_links

_MAX_LLOYD_STEPS = 20


def bisect_points(points: np.ndarray) -> tuple[np.ndarray, float]:
    """Return a mask of one 2-means cluster, and the scatter along the first principal axis."""
    centered = points - points.mean(axis=0)
    is_tall = len(points) > points.shape[1]
    scatters, axes = np.linalg.eigh(centered.T @ centered if is_tall else centered @ centered.T)
    mask = (centered @ axes[:, -1] if is_tall else axes[:, -1]) > 0
    if mask.all() or not mask.any():  # The points are equal.
        return np.arange(len(points)) % 2 == 0, 0.0
    for _ in range(_MAX_LLOYD_STEPS):
        total, size = mask @ centered, np.count_nonzero(mask)
        first, second = total / size, total / (size - len(mask))
        updated = centered @ (first - second) > (first @ first - second @ second) / 2
        if (updated == mask).all() or updated.all() or not updated.any():
            break
        mask = updated
    return mask, float(scatters[-1])


class SplitTree:
    """A forest over clusters, in which linked groups merge by decreasing normalized cut.

    Attributes
    ----------
    children
        The two children of each inner node. The leaves are the labels.
    roots
        A node for each connected component.
    """

    def __init__(self, csr: Csr, labels: np.ndarray, pool: ThreadPool) -> None:
        self._labels, self._leaf_count = labels, int(labels.max()) + 1
        sources, targets, weights = sum_cluster_links(csr, False, labels, self._leaf_count, pool)
        volumes = np.bincount(np.append(sources, targets), np.tile(weights, 2), self._leaf_count)
        self._volumes: list[float] = volumes.tolist()
        links: dict[int, dict[int, float]] = {leaf: {} for leaf in range(self._leaf_count)}
        for u, v, weight in zip(sources.tolist(), targets.tolist(), weights.tolist(), strict=True):
            if u != v:
                links[u][v] = links[v][u] = links[u].get(v, 0) + weight
        self._leaf_links = {leaf: dict(row) for leaf, row in links.items()}
        self.children: dict[int, tuple[int, int]] = {}
        self._merge_links(links)
        self.roots = list(links)
        order = np.argsort(labels, kind="stable")
        self._members = np.split(order, np.bincount(labels).cumsum()[:-1])

    def _merge_links(self, links: dict[int, dict[int, float]]) -> None:
        """Merge nodes until ``links`` has only the roots."""
        volumes = self._volumes

        def make_entry(u: int, v: int) -> tuple[float, int, int]:
            return -links[u][v] * (1 / volumes[u] + 1 / volumes[v]), u, v

        heap = sorted(make_entry(u, v) for u in links for v in links[u] if u < v)
        while heap:
            _, u, v = heapq.heappop(heap)
            if u not in links or v not in links:
                continue
            parent = len(volumes)
            volumes.append(volumes[u] + volumes[v])
            self.children[parent], merged = (u, v), links.setdefault(parent, {})
            for child in (u, v):
                for other, weight in links.pop(child).items():
                    if other not in (u, v):
                        del links[other][child]
                        merged[other] = links[other][parent] = merged.get(other, 0) + weight
            for other in merged:
                heapq.heappush(heap, make_entry(other, parent))

    def list_leaves(self, nodes: list[int]) -> list[int]:
        """Return the labels below ``nodes``."""
        pending, leaves = list(nodes), []
        while pending:
            if (node := pending.pop()) in self.children:
                pending += self.children[node]
            else:
                leaves.append(node)
        return leaves

    def list_members(self, nodes: list[int]) -> np.ndarray:
        """Return the sorted indices of the points below ``nodes``."""
        return np.sort(np.concatenate([self._members[leaf] for leaf in self.list_leaves(nodes)]))

    def find_linked_leaf(self, leaves: list[int], candidates: list[int]) -> int:
        """Return the label among ``candidates`` that has the most weight to ``leaves``."""
        rows = [self._leaf_links[leaf] for leaf in leaves]
        return max(candidates, key=lambda other: sum(row.get(other, 0) for row in rows))

    def split_nodes(self, nodes: list[int], points: np.ndarray) -> tuple[list[int], list[int]]:
        """Return an inner node's children, or bisect several roots by their centroids."""
        if len(nodes) == 1:
            first, second = self.children[nodes[0]]
            return [first], [second]
        centroids = np.array([points[self.list_members([node])].mean(axis=0) for node in nodes])
        mask, _ = bisect_points(centroids)
        return np.compress(mask, nodes).tolist(), np.compress(~mask, nodes).tolist()
