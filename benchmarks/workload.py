"""A graph and a partition in every input form of nedgraph and the peers, each built lazily."""

from collections.abc import Callable
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import nedgraph as ng

from . import graphs

TABLES = ("pandas", "strings", "arrow", "polars", "dask")
FORMS = ("graph", "csr", "coo", "dense", "networkx", "igraph", "edge_index", *TABLES)


def require(condition: object) -> None:
    """Raise NotImplementedError, asv's signal to skip a case, unless ``condition`` holds."""
    if not condition:
        raise NotImplementedError


class GraphForms:
    """One graph in each container."""

    def __init__(self, name: str, size: int | None) -> None:
        self.name, self.size = name, size
        self.graph = graphs.load(name, size)
        self.n, self.directed = self.graph.n_nodes, self.graph.directed
        self.weight = "weight" if self.graph.weighted or name.endswith("+signed") else None
        self.kind = {kind: True for kind in ("signed", "bipartite") if name.endswith(f"+{kind}")}

    @cached_property
    def csr(self) -> Any:
        from scipy.sparse import csr_matrix

        return csr_matrix(self.graph.to_scipy())

    @cached_property
    def coo(self) -> Any:
        return self.csr.tocoo()

    @cached_property
    def dense(self) -> np.ndarray:
        require(self.n <= 10_000)
        return self.csr.toarray()

    @cached_property
    def columns(self) -> dict[str, np.ndarray]:
        """The source, target and optional weight columns, with one row per edge."""
        edges = graphs.list_edges(self.graph)
        endpoints = {"source": edges.row.astype(np.int64), "target": edges.col.astype(np.int64)}
        return {**endpoints, "weight": edges.data} if self.weight else endpoints

    @cached_property
    def pandas(self) -> Any:
        import pandas as pd

        return pd.DataFrame(self.columns)

    @cached_property
    def names(self) -> np.ndarray:
        """A text name for each vertex, in sorted order."""
        return np.array([f"gene{v:08}" for v in range(self.n)], object)

    @cached_property
    def strings(self) -> Any:
        endpoints = {column: self.names[self.columns[column]] for column in ("source", "target")}
        return self.pandas.assign(**endpoints)

    @cached_property
    def arrow(self) -> Any:
        import pyarrow as pa

        return pa.table(self.columns)

    @cached_property
    def polars(self) -> Any:
        import polars

        # Polars' threads do not survive a fork, so nothing here may start them.
        return polars.DataFrame(self.columns)

    @cached_property
    def edge_index(self) -> np.ndarray:
        require(not self.weight)
        return np.array([self.columns["source"], self.columns["target"]])

    @cached_property
    def block(self) -> Any:
        """A bipartite graph's left × right matrix."""
        left = self.graph.side == 0
        return self.csr[left][:, ~left]

    @cached_property
    def dask(self) -> Any:
        import dask.dataframe as dd

        return dd.from_pandas(self.pandas, npartitions=4)

    @cached_property
    def networkx(self) -> Any:
        import networkx as nx

        graph = nx.empty_graph(self.n, nx.DiGraph if self.directed else nx.Graph)
        add = graph.add_weighted_edges_from if self.weight else graph.add_edges_from
        add(zip(*(column.tolist() for column in self.columns.values()), strict=True))
        return graph

    @cached_property
    def igraph(self) -> Any:
        return self.build_igraph(*self.columns.values())

    def build_igraph(self, sources: Any, targets: Any, weights: Any = None) -> Any:
        """Build an igraph graph on these vertices, with igraph's fastest constructor."""
        import igraph

        graph = igraph.Graph(self.n, directed=self.directed)
        graph.add_edges(np.column_stack([sources, targets]))
        if self.weight:
            graph.es["weight"] = np.asarray(weights).tolist()
        return graph

    @cached_property
    def networkit(self) -> Any:
        import networkit

        require(not self.directed)
        networkit.setNumberOfThreads(1)  # After OpenMP has started threads, a forked child hangs.
        endpoints = (self.columns["source"], self.columns["target"])
        data = (self.columns["weight"], endpoints) if self.weight else endpoints
        return networkit.GraphFromCoo(data, self.n, weighted=self.graph.weighted)

    @cached_property
    def leiden_labels(self) -> np.ndarray:
        """Leiden's partition. It is cached on disk, so that every run scores the same one."""
        return np.load(
            self.get_file(".npy", lambda path: np.save(path, ng.leiden(self.graph).labels))
        )

    @cached_property
    def tree(self) -> np.ndarray:
        """The single-linkage tree or, above 10,000 vertices, a random balanced tree."""
        if self.n <= 10_000:
            return ng.linkage(self.graph)
        order = np.r_[np.random.default_rng(0).permutation(self.n), self.n : 2 * self.n - 2]
        pairs, sizes = order.reshape(-1, 2), [1] * self.n
        for left, right in pairs.tolist():
            sizes.append(sizes[left] + sizes[right])
        return np.column_stack([pairs, np.arange(self.n - 1.0), sizes[self.n :]])

    @cached_property
    def csr_bytes(self) -> int:
        """The size of a Graph: 8 bytes per vertex, and 4 per entry or 12 with weights."""
        entries = self.graph.n_edges * (1 if self.directed else 2)
        return 8 * self.n + entries * (12 if self.graph.weighted else 4)

    @cached_property
    def integer_file(self) -> Path:
        """An edge list file with two integers per line and no header."""
        require(not self.kind)
        return self._get_edge_file(
            ".txt", self.arrow.select([0, 1]), delimiter=" ", include_header=False
        )

    @cached_property
    def named_file(self) -> Path:
        """A CSV file with text names and weights."""
        import pyarrow as pa

        names, edges = pa.array(self.names), self.columns
        table = {column: names.take(edges[column]) for column in ("source", "target")}
        random_weights = np.random.default_rng(0).uniform(0.5, 2, len(edges["source"]))
        weights = edges.get("weight", random_weights)
        table["weight"] = np.copysign(abs(weights).round(4).clip(1e-4), weights)
        return self._get_edge_file(".csv", pa.table(table))

    def get_saved_file(self, suffix: str) -> Path:
        """Return the graph's file in this format, written by the format's usual producer."""
        from scipy import io, sparse

        require(not self.kind)
        writers = {
            "mtx": lambda path: io.mmwrite(path, self.csr),
            "npz": lambda path: sparse.save_npz(path, self.csr),
            **dict.fromkeys(("graphml", "gml", "net"), lambda path: self.igraph.write(str(path))),
        }
        return self.get_file(
            f".saved.{suffix}", writers.get(suffix, partial(ng.write_graph, self.graph))
        )

    def _get_edge_file(self, suffix: str, table: Any, **options: Any) -> Path:
        from pyarrow import csv

        style = csv.WriteOptions(quoting_style="none", **options)
        return self.get_file(suffix, lambda path: csv.write_csv(table, path, style))

    def get_file(self, suffix: str, write: Callable[[Path], object]) -> Path:
        """Return the path of a cached file derived from this graph."""
        return graphs.get_cached_file(self.name, self.size, suffix, write)


_get_forms = lru_cache(maxsize=1)(GraphForms)


class Workload(NamedTuple):
    """A graph's name and size, its input form, and its partition.

    ``clusters`` is "leiden" for Leiden's, or "n/2" or a number for a random partition.
    """

    name: str
    size: int | None = None
    form: str = "graph"
    clusters: str = "leiden"

    @property
    def forms(self) -> GraphForms:
        return _get_forms(self.name, self.size)

    @property
    def data(self) -> Any:
        """The graph in this form. Only the "graph" form supports signed and bipartite graphs."""
        require(self.form == "graph" or not self.forms.kind)
        return getattr(self.forms, self.form)

    @property
    def options(self) -> dict[str, bool]:
        """The keyword arguments that nedgraph needs with ``data``."""
        return {"directed": True} if self.forms.directed and self.form != "graph" else {}

    @property
    def labels(self) -> np.ndarray:
        n = self.forms.n
        if self.clusters == "leiden":
            return self.forms.leiden_labels
        count = n // 2 if self.clusters == "n/2" else int(self.clusters)
        return np.random.default_rng(0).permutation(n) % count

    @property
    def other_labels(self) -> np.ndarray:
        """``labels`` with 30% of the vertices moved."""
        rng, labels = np.random.default_rng(1), self.labels
        return np.where(rng.random(len(labels)) < 0.3, rng.permutation(labels), labels)

    @property
    def sets(self) -> list[set[int]]:
        labels = self.labels
        clusters = np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])
        return [set(members.tolist()) for members in clusters]

    @property
    def partition(self) -> Any:
        """The partition in the usual container for this form. Tables omit isolated vertices."""
        if self.form == "networkx":
            return self.sets
        if self.form in (*TABLES, "edge_index"):
            return self.to_series(self.form == "strings")
        return self.labels

    def to_series(self, named: bool) -> Any:
        """Return the labels of the non-isolated vertices."""
        import pandas as pd

        present = np.union1d(self.forms.columns["source"], self.forms.columns["target"])
        return pd.Series(self.labels[present], self.forms.names[present] if named else present)

    def get_partition_file(self, other: bool = False) -> Path:
        """Return a ``node,cluster`` file that matches ``integer_file``."""

        def write(path: Path) -> None:
            series = self.to_series(named=False)
            if other:
                series[:] = self.other_labels[series.index]
            series.rename("cluster").to_csv(path, index_label="node")

        return self.forms.get_file(f".{self.clusters.replace('/', '-')}-{other:d}.csv", write)


def get_scratch_path(suffix: str) -> Path:
    """Return a path for output that is discarded."""
    return graphs.get_cache_directory() / f"scratch{suffix}"
