"""The validated, read-only graph."""

from collections.abc import Collection, Hashable, Iterable
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from nedcore.graph.csr import Csr
from nedgraph._storage import persistent
from nedgraph._utils.checks import check_weight_sum, is_instance
from nedgraph._utils.factorize import as_contiguous
from nedgraph._utils.lazy_modules import pd
from nedgraph._utils.thread_pool import create_pool
from nedgraph.graph.anndata import from_anndata
from nedgraph.graph.arrays import from_array, from_pairs
from nedgraph.graph.attributes import select_picklable_columns, to_frame
from nedgraph.graph.correlations import from_correlations
from nedgraph.graph.data import (
    GraphData,
    drop_weights,
    to_signed_matrix,
)
from nedgraph.graph.edges import from_endpoints
from nedgraph.graph.matrices import from_adjacency
from nedgraph.graph.node_table import as_node_table
from nedgraph.graph.objects import apply_options, from_igraph, from_networkx
from nedgraph.graph.options import DEFAULT_WEIGHT, GraphOptions
from nedgraph.graph.origin import Metric, NullModelName, Origin
from nedgraph.graph.samples import attach_attributes
from nedgraph.graph.tables import from_arrow_table, from_frame, to_arrow_table
from nedgraph.graph.vectors import from_vectors

_SPARSE_CLASSES = ("sparray", "spmatrix")

type GraphLike = Any
"""A ``Graph``, or anything that ``Graph(data)`` takes."""


@persistent("graph")
class Graph:
    """A validated graph: read-only, picklable and safe to share between threads.

    Parameters
    ----------
    data
        A SciPy sparse matrix, a square NumPy array or DataFrame, a networkx or igraph graph,
        a table with a row per edge (pandas, Arrow, polars, DuckDB), an m x 2 or 2 x m array
        of edges, a list of pairs or of triples with a weight, or an AnnData with a neighbor graph.
        For points or observations use ``from_vectors`` or ``from_correlations``.
    directed
        By default a graph object keeps its direction, a table is undirected, and a matrix must be
        symmetric. ``False`` adds an asymmetric matrix or digraph to its transpose.
    weight
        The attribute or column that holds the weights, or ``None`` to ignore them.
    source, target
        The columns of an edge table that hold the endpoints.
    nodes
        The vertices of an edge list, which may add isolated ones, or the names of a matrix's
        rows. A number n stands for 0 to n - 1. For a bipartite graph, a pair: left and right.
        A table with a row per vertex also fills ``node_data``.
    repeats
        With ``"count"``, every row of an edge list adds to its edge's weight.
    signed
        Whether weights may be negative.
    bipartite
        Whether the vertices are of two kinds: a matrix's rows and columns, an edge list's
        sources and targets, or as a graph object's ``bipartite`` or ``type`` attribute says.
    workers
        How many threads to use; by default, one per available core.

    Attributes
    ----------
    nodes, node_data
        The vertices' names, in the order that labels follow, and a table of their attributes.
    n_nodes, n_edges, n_loops, total_weight
        The graph's size, after repeats are merged.
    directed, weighted, signed, bipartite
        Its kind.
    side
        In a bipartite graph, 0 for each left vertex and 1 for each right one.
    null_model
        What the significance tests compare the graph with.

    Examples
    --------
    >>> import nedgraph as ng
    >>> g = ng.Graph.from_edges(["b", "a"], ["c", "b"], weights=[2, 3])
    >>> g.nodes.tolist(), g.n_edges, g.total_weight
    (['a', 'b', 'c'], 2, 5.0)
    """

    data: GraphData
    """The internal interface. It may change in any release."""

    def __init__(
        self,
        data: GraphLike,
        directed: bool | None = None,
        weight: Hashable = DEFAULT_WEIGHT,
        *,
        source: Hashable = None,
        target: Hashable = None,
        nodes: Any = None,
        repeats: str | None = None,
        signed: bool = False,
        bipartite: bool | None = None,
        workers: int | None = None,
    ) -> None:
        table = as_node_table(nodes)
        if table is not None:  # The table also names the rows of a matrix.
            is_array = isinstance(data, np.ndarray) or is_instance(
                data, "scipy.sparse", *_SPARSE_CLASSES
            )
            nodes = table.index if is_array and not bipartite else None
        options = GraphOptions(
            directed, weight, source, target, nodes, repeats, signed, bipartite, workers
        )
        converted = _convert_to_data(data, options)
        self._set_data(attach_attributes(converted, table, workers))

    @classmethod
    def from_edges(
        cls,
        sources: Any,
        targets: Any,
        weights: Any = None,
        nodes: Collection[Any] | int | None = None,
        directed: bool = False,
        *,
        repeats: str | None = None,
        signed: bool = False,
        bipartite: bool | None = None,
        workers: int | None = None,
    ) -> Graph:
        """Return the graph with an edge from each source to its target.

        Without weights a repeated pair is one edge. With weights repeats add up, but an
        undirected edge that is listed in both directions with equal weight counts once.

        Parameters
        ----------
        sources, targets
            The names of each edge's endpoints.
        weights
            A number for each edge.
        nodes
            The vertices, which may add isolated ones; by default the names in sorted order.
        directed, repeats, signed, bipartite, workers
            As for ``Graph``.

        Returns
        -------
        Graph
        """
        options = GraphOptions(
            directed, DEFAULT_WEIGHT, None, None, nodes, repeats, signed, bipartite, workers
        )
        return cls.from_data(from_endpoints(sources, targets, weights, options))

    @classmethod
    def from_vectors(
        cls,
        vectors: Any,
        n_neighbors: int = 15,
        metric: Metric = "euclidean",
        min_similarity: float | None = None,
        *,
        nodes: Any = None,
        exact: bool | None = None,
        seed: int = 0,
        workers: int | None = None,
    ) -> Graph:
        """Return the graph that joins each point to its nearest neighbors.

        The r-th of a point's k neighbors gets the weight (2k + 1 − r) / 4k, and the two
        directions add up. The graph stores a copy of the points, so that ``find_communities``
        and ``significance`` can compare them with samples of one Gaussian.

        Parameters
        ----------
        vectors
            A row of finite numbers per point: an array, or a table (pandas, Arrow, polars) of
            numeric columns or of one column of lists. The index or a leading text column names the
            vertices. For an AnnData, ``obsm["X_pca"]`` if present and otherwise ``X``, with ``obs``
            as attributes. A sparse matrix is made dense.
        n_neighbors
            The number of neighbors per point. If that is all other points, the nearer half is used.
        metric
            ``"euclidean"``, or ``"cosine"``, for which no vector may be zero.
        min_similarity
            Join all pairs of at least this cosine similarity instead, whatever ``n_neighbors`` is,
            with the similarity as the weight. It requires ``metric="cosine"``.
        nodes
            The names of the rows, or a table with a row per vertex.
        exact
            By default the search is exact for up to 10,000 points, and for neighbors in up to 6
            dimensions. Otherwise it uses faiss, from the extra ``vectors``, and probes enough cells
            for a recall of 0.975 on a sample. Without faiss it warns and is exact.
        seed, workers
            The same seed gives the same graph, for any number of threads.

        Returns
        -------
        Graph

        Examples
        --------
        >>> import nedgraph as ng
        >>> g = ng.Graph.from_vectors([[0], [1], [3], [10], [11], [13]], n_neighbors=2)
        >>> ng.leiden(g).labels.tolist()
        [0, 0, 0, 1, 1, 1]
        >>> g = ng.Graph.from_vectors([[3, 4], [4, 3], [0, 1]], metric="cosine", min_similarity=0.9)
        >>> g.n_edges, round(g.total_weight, 2)
        (1, 0.96)
        """
        return cls.from_data(
            from_vectors(vectors, n_neighbors, metric, min_similarity, nodes, exact, seed, workers)
        )

    @classmethod
    def from_correlations(
        cls,
        samples: Any,
        method: Literal["pearson", "spearman"] = "pearson",
        *,
        min_correlation: float | None = None,
        nodes: Any = None,
        workers: int | None = None,
    ) -> Graph:
        """Return the signed graph of the correlations between columns, without loops.

        A constant column is an isolated vertex. The graph stores the standardized columns, so that
        ``find_communities`` and ``significance`` can permute the observations.

        Parameters
        ----------
        samples
            Finite numbers, with a row per observation and a column per vertex: an array, a table
            (pandas, Arrow, polars) or an AnnData's ``X``. The index or a leading text column names
            the observations.
        method
            ``"pearson"``, or ``"spearman"`` for the correlations of the ranks.
        min_correlation
            Omit the edges of a lower absolute value. By default the graph is complete up to 7,071
            columns, and above that has about the 25 million strongest edges. The tests use all
            correlations in either case.
        nodes
            The names of the columns, or a table with a row per vertex.
        workers
            The number of threads.

        Returns
        -------
        Graph

        Examples
        --------
        >>> import nedgraph as ng
        >>> g = ng.Graph.from_correlations([[1, 1, 9], [2, 4, 5], [3, 9, 0]], method="spearman")
        >>> g.to_scipy().toarray().round(9).tolist()
        [[0.0, 1.0, -1.0], [1.0, 0.0, -1.0], [-1.0, -1.0, 0.0]]
        """
        return cls.from_data(from_correlations(samples, method, min_correlation, nodes, workers))

    @classmethod
    def from_data(cls, data: GraphData) -> Graph:
        """Wrap arrays that are already validated. This is internal, like ``data``."""
        graph = cls.__new__(cls)
        graph._set_data(data)
        return graph

    def _set_data(self, data: GraphData) -> None:
        self.data, self._total_weight = data, 0.0
        for sign, csr in ((1, data.csr), (-1, data.negative_csr)):
            if csr is not None:
                check_weight_sum(csr.weight_sum)
                total = csr.weight_sum if data.directed else (csr.weight_sum + csr.loop_weight) / 2
                self._total_weight += sign * total
        if data.side is not None:
            data.side.flags.writeable = False

    def _export_state(self) -> dict[str, Any]:
        data = self.data
        return {
            "positive": _export_matrix(data.csr),
            "negative": data.negative_csr and _export_matrix(data.negative_csr),
            "node_index": data.node_index,
            "directed": data.directed,
            "side": data.side,
            "weight_name": data.weight_name,
            "node_data": select_picklable_columns(data.node_data),
            "document": data.document,
            "origin": data.origin and data.origin._asdict(),
        }

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Graph:
        csr, negative = _restore_matrix(*state["positive"]), state.get("negative")
        optional = {key: state.get(key) for key in ("side", "weight_name", "node_data", "document")}
        optional["origin"] = Origin(**state["origin"]) if state.get("origin") else None
        negative_csr = _restore_matrix(*negative) if negative else None
        return cls.from_data(
            GraphData(csr, state["node_index"], state["directed"], negative_csr, **optional)
        )

    def __repr__(self) -> str:
        kinds = ("weighted", "signed", "bipartite", "directed")
        kind = "".join(f"{kind} " for kind in kinds if getattr(self, kind))
        column = self.data.weight_name
        suffix = "" if column is None else f", weights from {column!r}"
        return f"<{kind}Graph with {self.n_nodes:,} vertices and {self.n_edges:,} edges{suffix}>"

    @property
    def n_nodes(self) -> int:
        """The number of vertices."""
        return self.data.csr.n

    @property
    def n_edges(self) -> int:
        """The number of edges or arcs, loops included, after repeats are merged."""
        return self.data.n_edges

    @property
    def n_loops(self) -> int:
        """The number of vertices with a self-loop."""
        return self.data.csr.n_loops + (
            self.data.negative_csr.n_loops if self.data.negative_csr else 0
        )

    @property
    def total_weight(self) -> float:
        """The sum of the edges' weights, with their signs."""
        return self._total_weight

    @property
    def nodes(self) -> np.ndarray:
        """The vertices' names, in the order that labels follow, as a read-only array."""
        return self.data.node_index.array

    @property
    def directed(self) -> bool:
        """Whether the edges are arcs."""
        return self.data.directed

    @property
    def weighted(self) -> bool:
        """Whether any edge has a weight other than 1, or -1 in a signed graph."""
        return any(
            csr and csr.weights is not None for csr in (self.data.csr, self.data.negative_csr)
        )

    @property
    def signed(self) -> bool:
        """Whether some edge is negative."""
        return self.data.negative_csr is not None

    @property
    def bipartite(self) -> bool:
        """Whether the graph was made with ``bipartite=True``."""
        return self.data.side is not None

    @property
    def side(self) -> np.ndarray | None:
        """In a bipartite graph, 0 for each left vertex and 1 for each right one; else None."""
        return self.data.side

    @property
    def null_model(self) -> NullModelName | None:
        """What the significance tests compare the graph with.

        It is ``"gaussian"`` after ``from_vectors``, ``"permutation"`` after ``from_correlations``,
        and otherwise ``"rewiring"``. A graph that resembles a correlation matrix has None and
        cannot be tested: it joins at least 90% of the pairs, with weights within ±1, not all ±1.
        """
        return self.data.null_model

    @property
    def node_data(self) -> pd.DataFrame:
        """A copy of the vertices' attributes, with a row for each vertex, indexed by name."""
        return to_frame(self.data.node_data or {}, self.data.node_index)

    def to_scipy(self) -> Any:
        """Return a copy of the adjacency matrix, with the edges' signs.

        Returns
        -------
        scipy.sparse.csr_array
            Of float64, with a row and a column for each of ``nodes``.
        """
        return to_signed_matrix(self.data)

    def subgraph(self, nodes: Iterable[Hashable]) -> Graph:
        """Return the subgraph that ``nodes`` induce.

        Parameters
        ----------
        nodes
            The names of the vertices to keep, or a boolean mask.

        Returns
        -------
        Graph
            Those vertices in this graph's order, with their names, sides and attributes, and
            the edges between them.

        Examples
        --------
        >>> import nedgraph as ng
        >>> ng.Graph.from_edges(["a", "b", "c"], ["b", "c", "d"]).subgraph({"a", "b", "d"})
        <Graph with 3 vertices and 1 edges>
        """
        return Graph.from_data(self.data.induce(self.data.node_index.select_indices(nodes)))

    def sort_vertices(self) -> CanonicalOrder:
        """Return the graph with its vertices sorted by name, for internal use. It is cached."""
        return self._sorted or CanonicalOrder(self, None)

    def select_positive_edges(self) -> Graph:
        """Return the graph without its negative edges, for internal use. It is cached."""
        return self._positive_graph if self.signed else self

    def check_kind(self, name: str, signed: bool = False, bipartite: bool = False) -> None:
        """Raise for a signed or bipartite graph, unless the function ``name`` accepts that kind."""
        if self.signed and not signed:
            raise ValueError(f"{name} is not defined for a signed graph")
        if self.bipartite and not bipartite:
            raise ValueError(f"{name} is not defined for a bipartite graph")

    @cached_property
    def _sorted(self) -> CanonicalOrder | None:
        indices = self.data.node_index.argsort()
        if indices is None:
            return None
        data = self.data.replace(node_data=None).induce(indices)
        return CanonicalOrder(Graph.from_data(data), indices)

    @cached_property
    def _positive_graph(self) -> Graph:
        return Graph.from_data(self.data.replace(negative_csr=None, document=None))


class CanonicalOrder(NamedTuple):
    """A graph with its vertices sorted by name, so that no result depends on their input order.

    ``indices`` has the original index of each sorted vertex. It is None if the names were already
    sorted or cannot be compared; ``graph`` is then the original.
    """

    graph: Graph
    indices: np.ndarray | None

    def to_canonical(self, values: np.ndarray) -> np.ndarray:
        """Reorder an array with one row per vertex from the original to the sorted order."""
        return values if self.indices is None else values[self.indices]

    def to_original(self, values: np.ndarray) -> np.ndarray:
        """Reorder an array with one row per vertex from the sorted to the original order."""
        if self.indices is None:
            return values
        reordered = np.empty_like(values)
        reordered[self.indices] = values
        return reordered

    def map_indices(self, indices: np.ndarray) -> np.ndarray:
        """Convert vertex indices of the sorted graph to those of the original."""
        return indices if self.indices is None else self.indices[indices]


def as_graph(
    data: GraphLike,
    directed: bool | None = None,
    weight: Hashable = DEFAULT_WEIGHT,
    workers: int | None = None,
    *,
    borrow: bool = False,
) -> Graph:
    """Convert the graph argument of a public function.

    With ``borrow`` it may share a SciPy matrix's arrays, which another thread can change at any
    time. It must then not be stored, and only kernels with bounds checks may read it.
    """
    if isinstance(data, Graph) and directed is None and weight == DEFAULT_WEIGHT:
        return data
    return Graph.from_data(
        _convert_to_data(data, GraphOptions(directed, weight, workers=workers), borrow)
    )


def _convert_to_data(data: Any, options: GraphOptions, borrow: bool = False) -> GraphData:
    if is_instance(data, "scipy.sparse", *_SPARSE_CLASSES):
        return from_adjacency(data, options, borrow=borrow)
    if is_instance(data, "anndata", "AnnData"):
        return from_anndata(data, options)
    if isinstance(data, np.ndarray):
        return from_array(data, options)
    for library, convert in _GRAPH_CONVERTERS.items():
        if is_instance(data, library, "Graph"):
            options.reject_options("a graph object", "source", "target", "nodes", "repeats")
            return convert(data, options)
    if is_instance(data, "pandas", "DataFrame"):
        return from_frame(data, options)
    if is_instance(data, "dask.dataframe", "DataFrame"):
        raise TypeError(
            "only leiden, cluster_graph, score, nedindex and modularity take a Dask DataFrame; "
            "call its compute() first"
        )
    if (table := to_arrow_table(data)) is not None:
        return from_arrow_table(table, options)
    if hasattr(data, "__array__") and getattr(data, "ndim", 0) == 2:  # such as a tensor
        return from_array(np.asarray(data), options)
    if isinstance(data, Iterable) and not isinstance(data, str | bytes | dict):
        return from_pairs(data, options)
    raise TypeError(
        f"cannot make a graph from {type(data).__name__}: pass a matrix, a networkx or igraph "
        "graph, or a table, array or list of edges. For a file use read_graph"
    )


def _from_graph(graph: Graph, options: GraphOptions) -> GraphData:
    data, weight = graph.data, options.weight
    if weight not in (None, DEFAULT_WEIGHT, data.weight_name):
        raise ValueError(f"a Graph has no weight attribute {weight!r}: its weights are fixed")
    if options.directed and options.bipartite is None and graph.bipartite:
        raise ValueError("a bipartite graph cannot be directed")
    if options.bipartite is not None and not options.bipartite:
        data = data.replace(side=None)
    if weight is None or options.directed not in (None, data.directed):
        data = data.replace(document=data.document and data.document._replace(as_stated=False))
    with create_pool(data.csr.n_entries, options.workers) as pool:
        return apply_options(drop_weights(data, pool) if weight is None else data, options, pool)


_GRAPH_CONVERTERS = {__name__: _from_graph, "networkx": from_networkx, "igraph": from_igraph}


def _export_matrix(csr: Csr) -> tuple[Any, ...]:
    return csr.indptr, csr.indices, csr.weights


def _restore_matrix(indptr: np.ndarray, indices: np.ndarray, weights: np.ndarray | None) -> Csr:
    # Arrays that were pickled out of band, as Dask sends them, may not be aligned.
    indptr, indices = as_contiguous(indptr, np.int64), as_contiguous(indices, np.int32)
    weights = None if weights is None else as_contiguous(weights, np.float64)
    with create_pool(len(indices)) as pool:
        return Csr(indptr, indices, weights, pool)
