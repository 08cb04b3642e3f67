"""A clustering method with its arguments, which can be repeated and pickled."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

import nedgraph
from nedcore.graph.assemble import build_csr
from nedcore.graph.csr import Csr
from nedcore.runtime.pool import ThreadPool
from nedgraph._storage import persistent
from nedgraph._utils.checks import check_integer
from nedgraph._utils.errors import Option, OptionError
from nedgraph._utils.node_index import NodeIndex
from nedgraph._utils.registry import METHODS
from nedgraph._utils.thread_pool import Progress, create_pool
from nedgraph.detect.options import align_previous_partition, check_fixed
from nedgraph.detect.result import Clustering
from nedgraph.graph import Graph
from nedgraph.graph.data import GraphData
from nedgraph.partition import Memberships, PartitionLike, as_partition
from nedgraph.selection.kmeans import check_kmeans, run_kmeans

type MethodLike = str | Callable[..., PartitionLike]
"""The name of a method, or a function of a ``Graph`` and a seed."""


def make_method_error(method: object, *others: str) -> OptionError:
    """Return the error for a ``method`` that is neither built in nor among ``others``."""
    choices = ", ".join([*(f'"{name}"' for name in (*METHODS, "kmeans")), *others[:-1]])
    return OptionError(Option("method"), f" must be {choices} or {others[-1]}, not {method!r}")


@persistent("method_call", "name", "options")
class MethodCall(NamedTuple):
    """A method and its keyword arguments."""

    name: MethodLike
    options: dict[str, Any]

    @classmethod
    def from_options(cls, graph: Graph, name: MethodLike, options: dict[str, Any]) -> MethodCall:
        """Return the call, with positional options converted to vertex names."""
        method, start = cls(name, options), None
        if not method.is_builtin:
            return method
        named: dict[str, Any] = {}
        if options.get("initial") is not None:
            start, _ = align_previous_partition(
                options["initial"], graph, options.get("unassigned", "singletons")
            )
            named["initial"] = Memberships(graph.nodes, *start)
        if options.get("fixed") is not None:
            codes, clusters = check_fixed(graph, options["fixed"], start, None, None)
            items = graph.nodes[codes >= 0].tolist(), clusters[codes[codes >= 0]].tolist()
            named["fixed"] = dict(zip(*items, strict=True))
        if isinstance(options.get("centers"), Iterator):
            named["centers"] = list(options["centers"])
        return method.with_options(**named)

    @property
    def is_builtin(self) -> bool:
        """Whether the method is built in. Other code may use global state, so is not threaded."""
        return isinstance(self.name, str) and self.name in METHODS

    def with_options(self, **options: Any) -> MethodCall:
        """Return a copy with some options added or replaced."""
        return self._replace(options=self.options | options)

    def run(self, graph: Graph, seed: int, workers: int | None, progress: Progress) -> Clustering:
        """Cluster the graph."""
        if callable(self.name):
            labels = as_partition(self.name(graph, seed, **self.options), graph).codes
        elif self.is_builtin:
            options = ({"seed": seed} if METHODS[self.name].takes_seed else {}) | self.options
            cluster = getattr(nedgraph, self.name)
            return cluster(graph, workers=workers, progress=progress, **options)
        elif self.name == "kmeans":
            count = check_integer("n_clusters", self.options.get("n_clusters"), 1, graph.n_nodes)
            check_kmeans(graph, count)
            labels = run_kmeans(graph, seed=seed, **self.options)
        else:
            raise make_method_error(self.name, "a function")
        with create_pool(graph.data.csr.n_entries >> 2, workers, progress) as pool:
            return Clustering(graph, labels, pool)

    def run_shuffled(
        self, graph: Graph, seed: int, workers: int, progress: Callable[[float], object]
    ) -> tuple[np.ndarray, Clustering]:
        """Run on a random vertex order, by which the built-in methods break ties.

        Return labels from 0 in the graph's order, and the clustering in the random order.
        """
        indices = np.arange(graph.n_nodes, dtype=np.int32)
        if self.is_builtin:
            indices = graph.sort_vertices().to_original(
                np.random.default_rng(seed).permutation(indices)
            )
            with create_pool(graph.data.csr.n_entries, workers, lambda done: progress(0)) as pool:
                graph = _permute_vertices(graph, indices, pool)
        result = self.run(graph, seed, workers, progress)
        return result._codes[indices], result


class _UnsortedIndex(NodeIndex):
    """Names whose current order is the canonical order."""

    def argsort(self) -> None:
        return None


def _permute_vertices(graph: Graph, indices: np.ndarray, pool: ThreadPool) -> Graph:
    """Return the graph with vertex v at index ``indices[v]``."""

    def permute_matrix(csr: Csr) -> Csr:
        sources, targets = np.repeat(indices, np.diff(csr.indptr)), np.take(indices, csr.indices)
        return build_csr(csr.n, sources, targets, csr.weights, False, pool)

    order = np.empty_like(indices)
    order[indices] = np.arange(len(indices))
    names = _UnsortedIndex(len(order), graph.nodes[order])
    negative = graph.data.negative_csr and permute_matrix(graph.data.negative_csr)
    side = None if graph.side is None else graph.side[order]
    return Graph.from_data(
        GraphData(permute_matrix(graph.data.csr), names, graph.directed, negative, side)
    )


def draw_seeds(seed: int, count: int) -> list[int]:
    """Return independent 31-bit seeds. A greater ``count`` extends the same list."""
    sequence = np.random.SeedSequence(check_integer("seed", seed, 0))
    return (sequence.generate_state(count) >> 1).tolist()
