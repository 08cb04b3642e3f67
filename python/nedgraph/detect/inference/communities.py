"""``find_communities``: select a partition, sample its posterior, and test it."""

import math
import warnings
from collections.abc import Hashable
from functools import partial
from typing import Any

import numpy as np

from nedcore.runtime.pool import ThreadPool
from nedgraph._storage import persistent
from nedgraph._utils.checks import check_integer, is_instance
from nedgraph._utils.lazy_modules import pd
from nedgraph._utils.thread_pool import Progress, create_pool
from nedgraph.detect.engine import estimate_search_work
from nedgraph.detect.inference.broader import find_broader_level
from nedgraph.detect.inference.candidates import select_candidates
from nedgraph.detect.inference.cluster_tests import SIGNIFICANCE_LEVEL
from nedgraph.detect.inference.connectivity import connect_clusters
from nedgraph.detect.inference.model import PlantedPartitionModel
from nedgraph.detect.inference.verdict import StructureTest
from nedgraph.detect.result import Clustering
from nedgraph.graph import Graph, GraphLike, as_graph
from nedgraph.graph.origin import NO_VERDICT_REASON, NullModelName


@persistent(
    "inferred_clustering",
    "p_value",
    "cluster_p_values",
    "broader",
    "null_model",
    probabilities="_probabilities",
    in_module="_in_module",
    eigengenes="_eigengenes",
    observation_names="_observation_names",
)
class InferredClustering(Clustering):
    """A clustering by ``find_communities``, with the evidence for it.

    Its ``resolution`` is the one at which modularity would keep these clusters, so that ``update``
    and ``split`` continue at the same scale. It is None for vectors and correlations.

    Attributes
    ----------
    null_model
        The graph's ``null_model``. If that is None, nothing was tested and the p-values are NaN.
    p_value
        The p-value of the community structure as a whole.
    cluster_p_values
        The p-value of each cluster, corrected for the search and for the number of clusters. A
        cluster that is small or weak can be insignificant in a significant partition.
    broader
        A ``Clustering`` into groups of these clusters, if those are significant too; else None.
    """

    p_value: float = 1.0
    cluster_p_values: np.ndarray
    broader: Clustering | None = None
    null_model: NullModelName | None = "rewiring"
    _probabilities: np.ndarray
    _in_module: np.ndarray | None = None
    _eigengenes: np.ndarray | None = None  # a row per module
    _observation_names: np.ndarray | None = None

    @property
    def is_significant(self) -> bool:
        """Whether the graph has community structure: ``p_value`` is at most 0.05."""
        if self.null_model is None:
            warnings.warn(f"the clusters were not tested: {NO_VERDICT_REASON}", stacklevel=2)
        return self.p_value <= SIGNIFICANCE_LEVEL

    @property
    def confidence(self) -> pd.Series:
        """The posterior probability of each vertex's cluster, indexed by name.

        For vectors it is the fraction of the vertex's edge weight that is inside its cluster.
        """
        values = self._probabilities.astype(np.float64)
        return pd.Series(values, self._node_index.to_pandas(), name="confidence")

    @property
    def in_module(self) -> pd.Series:
        """For correlations, whether each variable is in a module, indexed by name."""
        self._check_correlations("in_module")
        return pd.Series(self._in_module, self._node_index.to_pandas(), name="in_module", copy=True)

    @property
    def eigengenes(self) -> pd.DataFrame:
        """For correlations, a column per module's label and a row per observation.

        An eigengene is the first principal component of the module's standardized variables (for
        Spearman, of their ranks), with variance 1 and the sign of their sum.
        """
        self._check_correlations("eigengenes")
        modules = pd.Index(np.unique(self.labels[self._in_module]), name="cluster")
        return pd.DataFrame(self._eigengenes, modules, self._observation_names, copy=True).T

    def _check_correlations(self, attribute: str) -> None:
        if self._in_module is None:
            raise AttributeError(f"{attribute} requires a graph from Graph.from_correlations")

    def to_frame(self) -> pd.DataFrame:
        """Return the table of ``Clustering.to_frame``, for correlations with ``in_module``."""
        frame = super().to_frame()
        return frame if self._in_module is None else frame.assign(in_module=self._in_module)

    def __repr__(self) -> str:
        if self.null_model is None:
            return f"{super().__repr__()[:-1]}; not tested: {NO_VERDICT_REASON}>"
        verdict = "significant" if self.is_significant else "no significant community structure"
        if self._in_module is not None:
            verdict += f", {np.count_nonzero(~self._in_module):,} in no module"
        return f"{super().__repr__()[:-1]}; {verdict}>"


def find_communities(
    graph: GraphLike,
    *,
    seed: int = 0,
    weight: Hashable = "weight",
    directed: bool | None = None,
    workers: int | None = None,
    progress: Progress = None,
) -> InferredClustering:
    """Find communities at the scale that the data supports, and test whether they are real.

    Candidates from Leiden at several resolutions and from Infomap are compared by their
    description length under a degree-corrected planted partition model. Gibbs sampling around the
    best then gives each vertex its most probable cluster. Clusters are connected.

    A graph without significant structure gets one cluster per connected component. A graph of
    fewer than 25 edges is too small to rule structure out, so it gets Leiden's partition even if
    that is not significant.

    The model ignores loops and direction. An edge counts as w / unit observations, where the unit
    is Σw² / Σw, or less if weights are heavy-tailed; in a sparse graph it counts as one at most.
    Negative edges count as evidence against a common cluster.

    After ``Graph.from_vectors``, Leiden's clusters are arranged in a tree, and each split is tested
    from the top down against samples of one Gaussian with the covariance of its points. Clusters
    below an insignificant split are merged. A group that is far from Gaussian, such as a long
    curve, can be split significantly although it has no gap.

    After ``Graph.from_correlations``, a cluster is a module: variables that correlate positively
    with one factor, and more with each other than any set does once each variable's observations
    are permuted. Modules whose factors cannot be distinguished are merged. The other variables are
    pooled in a cluster per component, with the p-value 1 and ``in_module`` False.

    A matrix that resembles correlations is clustered but not tested; see ``Graph.null_model``.

    Parameters
    ----------
    graph
        A ``Graph`` or anything that makes one; ``weight`` and ``directed`` mean the same here.
    seed
        The same seed gives the same result, for any number of ``workers``.
    workers, progress
        The number of threads, and ``True`` or a function of the fraction done.

    Returns
    -------
    InferredClustering
        A ``Clustering`` with ``is_significant``, ``cluster_p_values`` and ``confidence``.

    Examples
    --------
    >>> import networkx as nx, nedgraph as ng
    >>> c = ng.find_communities(nx.ring_of_cliques(200, 5))
    >>> c.n_clusters, c.is_significant
    (200, True)
    >>> c = ng.find_communities(nx.gnm_random_graph(200, 1000, seed=0))
    >>> c.n_clusters, c.is_significant
    (1, False)

    References
    ----------
    Prokhorenkova and Tikhonov (2019), Community detection through likelihood optimization: in
    search of a sound model.

    Kojaku and Masuda (2018), A generalised significance test for individual communities in
    networks.

    Liu, Hayes, Nobel and Marron (2008), Statistical significance of clustering for high-dimension,
    low-sample size data.
    """
    if is_instance(graph, "nedgraph.multilayer.graph", "MultilayerGraph"):
        from nedgraph.multilayer.inference import find_multilayer_communities  # It imports this.

        multilayer_result: Any = find_multilayer_communities(
            graph, seed=seed, weight=weight, directed=directed, workers=workers, progress=progress
        )
        return multilayer_result
    seed = check_integer("seed", seed, 0)
    graph = as_graph(graph, directed, weight, workers)
    canonical = graph.sort_vertices()
    with create_pool(0, 1, progress, "find_communities") as progress_pool:
        create_stage_pool = partial(_create_stage_pool, graph, workers, progress_pool)
        if graph.data.origin is not None:
            with create_stage_pool(1.0) as pool:
                return _infer_from_origin(graph, seed, pool)
        with create_stage_pool(0.5) as pool:
            model = PlantedPartitionModel(canonical.graph, pool)
            candidates = select_candidates(model, seed, pool) if model.strengths.any() else None
        structure_test = StructureTest(canonical.graph, model, seed)
        with create_stage_pool(0.85) as pool:
            marginals, p_value = (
                structure_test.run(*candidates, pool) if candidates else (None, 1.0)
            )
            labels, probabilities = connect_clusters(model.graph.data.csr, marginals, pool)
        with create_stage_pool(1.0) as pool:
            result = InferredClustering(graph, canonical.to_original(labels), pool)
            result.p_value, result._probabilities = p_value, canonical.to_original(probabilities)
            result.objective, result.resolution = "modularity", 0.0
            result.cluster_p_values = np.ones(result.n_clusters)
            result.null_model = graph.null_model
            if result.null_model is None:
                result.p_value = result.cluster_p_values[:] = math.nan
            if marginals:
                fit = model.fit(canonical.to_canonical(result.labels), pool)
                result.resolution = fit.resolution
            if result.p_value <= SIGNIFICANCE_LEVEL:
                result.cluster_p_values = np.maximum(
                    structure_test.test_clusters(fit, pool), p_value
                )
                if (groups := find_broader_level(model, fit, seed, pool)) is not None:
                    result.broader = Clustering(graph, groups[result.labels], pool)
    return result


def _infer_from_origin(graph: Graph, seed: int, pool: ThreadPool) -> InferredClustering:
    """Return the result for a graph that was computed from vectors or correlations."""
    from nedgraph.detect.inference.observations import compute_eigengenes, infer_clusters

    canonical = graph.sort_vertices()
    origin = canonical.graph.data.origin
    assert origin is not None
    inference = infer_clusters(canonical.graph, origin, seed, pool)
    result = InferredClustering(graph, canonical.to_original(inference.labels), pool)
    result.null_model, result.p_value = origin.null_model, inference.p_value
    result._probabilities = canonical.to_original(inference.probabilities)
    labels = canonical.to_canonical(result.labels)
    result.cluster_p_values = np.ones(result.n_clusters)
    result.cluster_p_values[labels] = inference.vertex_p_values
    if origin.null_model == "permutation":
        is_module = result.cluster_p_values <= SIGNIFICANCE_LEVEL
        result._in_module = is_module[result.labels]
        result._eigengenes = compute_eigengenes(origin, labels, np.flatnonzero(is_module))
        result._observation_names = origin.observation_names
    return result


def _create_stage_pool(
    graph: Graph, workers: int | None, progress_pool: ThreadPool, end: float
) -> ThreadPool:
    """Return a pool whose progress carries that of ``progress_pool`` up to ``end``."""
    start = progress_pool.progress
    return create_pool(
        estimate_search_work(graph),
        workers,
        lambda fraction: progress_pool.report_progress(start + (end - start) * fraction),
    )
