"""DFC, Leiden and Infomap as scikit-learn clusterers, and scorers for parameter searches."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, Self

import numpy as np

try:
    from joblib import effective_n_jobs
    from sklearn.base import BaseEstimator, ClusterMixin
    from sklearn.neighbors import NearestNeighbors
    from sklearn.pipeline import Pipeline
    from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data
except ImportError as error:
    raise ImportError("nedgraph.sklearn requires: pip install 'nedgraph[sklearn]'") from error
from scipy.sparse import issparse

from nedgraph._utils.checks import check_integer, is_instance
from nedgraph.detect.dfc.clustering import dfc
from nedgraph.detect.infomap import infomap
from nedgraph.detect.leiden import leiden
from nedgraph.detect.result import Clustering
from nedgraph.graph import Graph
from nedgraph.graph.vectors import METRICS, limit_neighbor_count, weight_neighbors
from nedgraph.interop.seeds import as_seed

__all__ = ["DFC", "Infomap", "Leiden", "modularity_scorer", "nedindex_scorer"]

_GRAPH_LIBRARIES = ("networkx", "igraph")


@dataclass(repr=False, eq=False)
class _GraphClusterer(ClusterMixin, BaseEstimator, ABC):
    """Base class that builds a graph of the samples for a subclass to cluster."""

    n_clusters: int | None = None
    _: KW_ONLY
    affinity: str = "nearest_neighbors"
    n_neighbors: int = 15
    metric: Any = "euclidean"
    min_similarity: float | None = None
    n_jobs: int | None = None
    signed = False

    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster the samples. ``y`` is ignored."""
        if self.affinity not in ("nearest_neighbors", "precomputed"):
            raise ValueError(
                f"affinity must be 'nearest_neighbors' or 'precomputed', not {self.affinity!r}"
            )
        if isinstance(X, Graph) or any(is_instance(X, lib, "Graph") for lib in _GRAPH_LIBRARIES):
            raise TypeError(
                f"an estimator takes an array or a matrix; for a graph, call "
                f"nedgraph.{type(self).__name__.lower()}(graph)"
            )
        workers = None if self.n_jobs is None else effective_n_jobs(self.n_jobs)
        X = validate_data(self, X, accept_sparse=("csr", "csc", "coo"))
        if self.signed and self.affinity != "precomputed":
            raise ValueError("signed=True needs affinity='precomputed'")
        if self.__sklearn_tags__().input_tags.positive_only:
            hint = " (for signed similarities, use Leiden with signed=True)"
            check_non_negative(X, type(self).__name__ + hint * (self.affinity == "precomputed"))
        if self.affinity == "precomputed":
            graph = Graph(X, directed=False, signed=self.signed, workers=workers)
        else:
            graph = self._build_neighbor_graph(X, workers)
        clustering = self._cluster_graph(graph, workers)
        self.affinity_matrix_ = graph.to_scipy()
        self.labels_ = clustering.labels.astype(np.intp)
        self.n_clusters_ = clustering.n_clusters
        self.modularity_ = clustering.modularity
        self.nedindex_ = clustering.nedindex
        return self

    def _build_neighbor_graph(self, X: Any, workers: int | None) -> Graph:
        """Return the graph of ``Graph.from_vectors``, for any metric of scikit-learn."""
        is_supported = self.metric in METRICS and not issparse(X)
        if is_supported and self.metric == "cosine":
            is_supported = X.any(axis=1).all()
        if is_supported or self.min_similarity is not None:
            options = self.n_neighbors, self.metric, self.min_similarity
            return Graph.from_vectors(X, *options, workers=workers)
        n_neighbors, sample_count = check_integer("n_neighbors", self.n_neighbors, 1), X.shape[0]
        if not (count := limit_neighbor_count(n_neighbors, sample_count)):
            return Graph([], nodes=sample_count)
        search = NearestNeighbors(n_neighbors=count, metric=self.metric, n_jobs=self.n_jobs).fit(X)
        edges = weight_neighbors(search.kneighbors(return_distance=False))
        return Graph.from_edges(*edges, nodes=sample_count, repeats="count", workers=workers)

    @abstractmethod
    def _cluster_graph(self, graph: Graph, workers: int | None) -> Clustering: ...

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = "precomputed" in (self.affinity, self.metric)
        tags.input_tags.positive_only = tags.input_tags.pairwise and not self.signed
        return tags


@dataclass(repr=False, eq=False, kw_only=True)
class _SearchClusterer(_GraphClusterer):
    """Base class with the parameters that ``leiden`` and ``infomap`` have in common."""

    min_size: int = 1
    max_size: int | None = None
    n_iterations: int | None = None
    random_state: int | np.random.RandomState | None = 0

    def _get_search_options(self) -> dict[str, Any]:
        names = ("n_clusters", "min_size", "max_size", "n_iterations")
        return {name: getattr(self, name) for name in names} | {"seed": as_seed(self.random_state)}


@dataclass(repr=False, eq=False)
class DFC(_GraphClusterer):
    """Data-field clustering of a graph of the samples.

    Parameters
    ----------
    n_clusters, refine, hops, centers
        As in ``nedgraph.dfc``. The centers are rows of ``X``.
    affinity
        ``"nearest_neighbors"`` joins each row of ``X`` to its nearest. With ``"precomputed"``,
        ``X`` is a square matrix of similarities, added to its transpose if it is asymmetric.
    n_neighbors, metric, min_similarity
        As in ``nedgraph.Graph.from_vectors``. For sparse input, zero vectors under ``"cosine"`` or
        any other metric, scikit-learn finds the neighbors.
    n_jobs
        The number of threads. By default the clustering uses all available cores.

    Attributes
    ----------
    labels_, n_clusters_
        Each sample's cluster, numbered from 0 by descending size, and the number of clusters.
    cluster_centers_indices_
        The row of each cluster's center.
    affinity_matrix_, modularity_, nedindex_
        The graph that was clustered, and the clustering's scores on it.

    Examples
    --------
    >>> from nedgraph.sklearn import DFC
    >>> DFC(n_neighbors=2).fit_predict([[0], [1], [2], [10], [11], [12]]).tolist()
    [0, 0, 0, 1, 1, 1]

    References
    ----------
    Xu, Liu, Xu and Xu (2013), An adaptive clustering algorithm based on data field in complex
    networks.
    """

    _: KW_ONLY
    refine: bool = True
    hops: int = 4
    centers: Sequence[int] | None = None

    def _cluster_graph(self, graph: Graph, workers: int | None) -> Clustering:
        result = dfc(
            graph, self.n_clusters, self.refine, self.hops, centers=self.centers, workers=workers
        )
        self.cluster_centers_indices_ = np.array(result.centers, np.intp)
        return result


@dataclass(repr=False, eq=False)
class Leiden(_SearchClusterer):
    """Leiden clustering of a graph of the samples.

    Parameters
    ----------
    n_clusters, objective, resolution, min_size, max_size, n_iterations
        As in ``nedgraph.leiden``.
    signed
        Whether a precomputed affinity may be negative, as correlations are.
    random_state
        The seed.
    affinity, n_neighbors, metric, min_similarity, n_jobs
        As in ``DFC``.

    Attributes
    ----------
    resolution_
        The resolution used, which ``"auto"`` chooses. The others are ``DFC``'s, without centers.

    Examples
    --------
    >>> from nedgraph.sklearn import Leiden
    >>> Leiden(n_neighbors=2).fit([[0], [1], [2], [10], [11], [12]]).modularity_
    0.5

    References
    ----------
    Traag, Waltman and van Eck (2019), From Louvain to Leiden: guaranteeing well-connected
    communities.
    """

    _: KW_ONLY
    objective: str = "modularity"
    resolution: float | Literal["auto"] | None = None
    signed: bool = False

    def _cluster_graph(self, graph: Graph, workers: int | None) -> Clustering:
        options = self._get_search_options()
        result = leiden(
            graph, objective=self.objective, resolution=self.resolution, workers=workers, **options
        )
        self.resolution_ = result.resolution
        return result


class Infomap(_SearchClusterer):
    """Clustering of a graph of the samples by the map equation, which finds small clusters.

    Parameters
    ----------
    n_clusters, min_size, max_size, n_iterations
        As in ``nedgraph.infomap``.
    affinity, n_neighbors, metric, min_similarity, random_state, n_jobs
        As in ``Leiden``.

    Attributes
    ----------
    codelength_
        The code length in bits. The others are ``DFC``'s, without centers.

    Examples
    --------
    >>> from nedgraph.sklearn import Infomap
    >>> Infomap(n_neighbors=2).fit_predict([[0], [1], [2], [10], [11], [12]]).tolist()
    [0, 0, 0, 1, 1, 1]

    References
    ----------
    Rosvall and Bergstrom (2008), Maps of random walks on complex networks reveal community
    structure.
    """

    def _cluster_graph(self, graph: Graph, workers: int | None) -> Clustering:
        result = infomap(graph, workers=workers, **self._get_search_options())
        self.codelength_ = result.codelength
        return result


def modularity_scorer(estimator: Any, X: Any = None, y: Any = None) -> float:
    """Return the modularity, at resolution 1, of a fitted clusterer; for use as ``scoring``.

    Parameters
    ----------
    estimator
        One of this module's clusterers, or a Pipeline or search that ends in one.
    X, y
        Ignored: only the fitted samples have labels, so the score is that of the fitted graph.

    Returns
    -------
    float
    """
    return _get_fitted_clusterer(estimator).modularity_


def nedindex_scorer(estimator: Any, X: Any = None, y: Any = None) -> float:
    """Return the NEDindex of a fitted clusterer; for use as ``scoring``.

    Parameters
    ----------
    estimator, X, y
        As in ``modularity_scorer``.

    Returns
    -------
    float
    """
    return _get_fitted_clusterer(estimator).nedindex_


def _get_fitted_clusterer(estimator: Any) -> _GraphClusterer:
    while isinstance(estimator, Pipeline) or hasattr(estimator, "best_estimator_"):
        estimator = estimator[-1] if isinstance(estimator, Pipeline) else estimator.best_estimator_
    if not isinstance(estimator, _GraphClusterer):
        raise TypeError(
            f"the scorer needs one of nedgraph's clusterers, not {type(estimator).__name__}, which "
            "has no graph; score its labels on your own with nedgraph.score"
        )
    check_is_fitted(estimator)
    return estimator
