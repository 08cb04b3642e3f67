"""Test a method's clustering, or a given partition, against the graph's null model."""

import math
from collections.abc import Hashable
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np

from nedgraph._storage import persistent
from nedgraph._utils.checks import check_integer
from nedgraph._utils.errors import Option, OptionError
from nedgraph._utils.jobs import run_jobs
from nedgraph._utils.registry import OBJECTIVES
from nedgraph._utils.thread_pool import Progress, create_pool
from nedgraph.detect.inference.cluster_tests import (
    ClusterScores,
    bound_p_value,
    match_cluster_count,
    score_clusters,
    score_null_clusters,
)
from nedgraph.detect.inference.model import PlantedPartitionModel
from nedgraph.detect.inference.observations import DataNullModel, compute_p_values
from nedgraph.detect.result import Clustering
from nedgraph.graph import GraphLike, as_graph
from nedgraph.graph.origin import NO_VERDICT_REASON, NullModelName
from nedgraph.graph.rewiring import NullModel
from nedgraph.partition import PartitionLike, Unassigned, as_partition
from nedgraph.selection.method_call import MethodCall, MethodLike, draw_seeds

_ROUNDING = 1e-12
_MAX_NULL_CLUSTERINGS = 20
_METRICS = ("modularity", "nedindex")


class RewiringError(ValueError):
    """Rewiring cannot test the graph: no edge can move, or it resembles a correlation matrix."""


@persistent(
    "significance",
    "clustering",
    "metric",
    "null_scores",
    "cluster_p_values",
    "null_model",
    partition_p_value="_partition_p_value",
)
@dataclass(frozen=True, eq=False, repr=False)
class Significance:
    """A graph's score beside those of random graphs from its null model.

    Attributes
    ----------
    clustering
        The method's clustering of the real graph, or the given partition.
    metric
        The name of the score.
    null_scores
        The score of each random graph.
    null_model
        The graph's ``null_model``.
    cluster_p_values
        The p-value of each of ``clustering.clusters``, corrected for the search and for the number
        of clusters. It is None in a result that was stored before version 0.3.
    """

    clustering: Clustering
    metric: str
    null_scores: np.ndarray
    cluster_p_values: np.ndarray | None = None
    _partition_p_value: float | None = None
    null_model: NullModelName = "rewiring"

    @property
    def score(self) -> float:
        """The real graph's score."""
        return getattr(self.clustering, self.metric)

    @property
    def null_mean(self) -> float:
        """The mean score of the rewirings."""
        return float(self.null_scores.mean())

    @property
    def null_std(self) -> float:
        """The sample standard deviation of the rewirings' scores."""
        return float(self.null_scores.std(ddof=1))

    @property
    def z_score(self) -> float:
        """(score − null_mean) / null_std. NaN if all the scores are equal."""
        excess = self.score - self.null_mean
        if self.null_std > _ROUNDING:
            return excess / self.null_std
        return math.copysign(math.inf, excess) if abs(excess) > _ROUNDING else math.nan

    @property
    def p_value(self) -> float:
        """(1 + the rewirings that score as high) / (1 + all rewirings).

        For a given partition it is at most the bound from the description length. For vectors and
        correlations it comes from the tests of the clusters instead, not from the scores.
        """
        if self._partition_p_value is not None:
            return self._partition_p_value
        return _compute_rank_p_value(self.score, self.null_scores)

    def to_dict(self) -> dict[str, float]:
        """The summary by name."""
        names = ("score", "null_mean", "null_std", "z_score", "p_value")
        return {name: getattr(self, name) for name in names}

    def __repr__(self) -> str:
        values = ", ".join(f"{name}={value:.4g}" for name, value in self.to_dict().items())
        return f"Significance(metric={self.metric!r}, {values})"


def _compute_rank_p_value(score: float, null_scores: np.ndarray) -> float:
    count = int(np.count_nonzero(null_scores >= score - _ROUNDING))
    return math.nan if math.isnan(score) else (1 + count) / (1 + len(null_scores))


def significance(
    graph: GraphLike,
    method: MethodLike | PartitionLike = "leiden",
    *,
    n_rewirings: int = 100,
    metric: Literal["modularity", "nedindex"] = "modularity",
    seed: int = 0,
    weight: Hashable = "weight",
    directed: bool | None = None,
    unassigned: Unassigned = "error",
    workers: int | None = None,
    progress: Progress = None,
    executor: Executor | None = None,
    **options: Any,
) -> Significance:
    """Test a partition, or a method's clustering, against random graphs with the same degrees.

    Rewiring keeps each vertex's loop, side, number of neighbors and weighted degree. In, out and
    mutual neighbors are kept apart, and so are positive and negative edges.

    A given partition is compared with Leiden's clusters of the rewired graphs. It gets credit for
    at most the score that Leiden reaches in the real graph, as it may come from a longer search.

    Each cluster's p-value is the lower of two. One bounds the probability that any vertex set of a
    random graph has as many inner edges. The other compares the cluster with the best clusters of
    similar volume in up to 20 of the rewired graphs. A cluster of over half of the vertices must
    also be denser than the graph.

    After ``Graph.from_vectors`` or ``Graph.from_correlations``, the random graphs are built from
    samples of one Gaussian or from permuted observations, and the clusters are tested as
    ``find_communities`` describes. A cluster that it would merge with another has the p-value 1.

    Parameters
    ----------
    graph, weight, directed, seed, workers, progress
        As for ``leiden``.
    unassigned
        As for ``score``, if a partition is given.
    method
        ``"leiden"``, ``"infomap"``, ``"dfc"``, ``"kmeans"``, or a function of a ``Graph`` and a
        seed that returns a partition. ``options``, such as ``n_clusters``, are passed on to it.
        Or a partition to test, in any form that ``score`` takes.
    n_rewirings
        The number of random graphs. A p-value from their scores is at least 1 / (1 + n_rewirings).
    metric
        The score to compare.
    executor
        A ``concurrent.futures`` executor for the runs. It does not change the result.

    Returns
    -------
    Significance
        The p-value and z-score, the scores behind them, and ``cluster_p_values``.

    Raises
    ------
    ValueError
        If the method finds clusters, but no edge can be moved; or if the graph's ``null_model`` is
        None.

    Examples
    --------
    >>> import networkx as nx, nedgraph as ng
    >>> ng.significance(nx.ring_of_cliques(4, 6), n_rewirings=19).p_value
    0.05
    >>> g = nx.gnm_random_graph(200, 600, seed=0)
    >>> g.add_edges_from(nx.complete_graph(12).edges)
    >>> partition = {v: "clique" if v < 12 else v % 2 for v in g}
    >>> result = ng.significance(g, partition, n_rewirings=19)
    >>> result.clustering.clusters[result.cluster_p_values < 0.05].tolist()
    ['clique']

    References
    ----------
    Guimerà, Sales-Pardo and Amaral, "Modularity from fluctuations in random graphs and complex
    networks", Physical Review E, 2004.
    """
    if metric not in _METRICS:
        raise OptionError(Option("metric"), f" must be one of {_METRICS}, not {metric!r}")
    if options.get("initial") is not None:
        raise OptionError(
            Option("initial"), " would give the real graph a start that its rewirings lack"
        )
    seeds = draw_seeds(seed, check_integer("n_rewirings", n_rewirings, 2))
    graph = as_graph(graph, directed, weight, workers)
    if graph.null_model is None:
        raise RewiringError(NO_VERDICT_REASON)
    kinds = OBJECTIVES[metric]
    graph.check_kind(f"a test by {kinds.summary}", kinds.signed, kinds.bipartite)
    is_partition = not callable(method) and (
        not isinstance(method, str) or method in (graph.data.node_data or ())
    )
    partition = as_partition(method, graph, unassigned) if is_partition else None
    call = MethodCall.from_options(graph, "leiden" if is_partition else method, options)
    clustering = searched = call.run(graph, seed, workers, None)
    canonical = graph.sort_vertices()  # The rewirings must not depend on the order of the input.
    with create_pool(graph.data.csr.n_entries, workers) as pool:
        if partition is not None:
            clustering = Clustering(graph, partition.codes, pool, partition.clusters)
        fit, origin = None, canonical.graph.data.origin
        if origin is None:
            model = PlantedPartitionModel(canonical.graph, pool)
            labels = canonical.to_canonical(clustering._codes)
            fit = model.fit(labels, pool) if model.strengths.any() else None
    observed = score_clusters(fit) if fit else None
    needs_null_clusters = observed is not None and observed.needs_rewiring
    template = canonical.graph if call.is_builtin else graph
    null_model: NullModel | DataNullModel = (
        DataNullModel(template.data.origin, template.data.node_index)
        if template.data.origin
        else NullModel(template)
    )
    tasks = [
        (each, observed if needs_null_clusters and index < _MAX_NULL_CLUSTERINGS else None)
        for index, each in enumerate(seeds)
    ]
    job = partial(_score_rewired, null_model, call, metric, is_partition)
    work = graph.data.csr.n_entries
    results = run_jobs(
        job, tasks, work, executor, workers, progress, "significance", call.is_builtin
    )
    scores, has_changed, null_ratios = zip(*results, strict=True)
    if not any(has_changed) and searched.modularity > _ROUNDING:
        raise RewiringError(
            "the graph cannot be rewired: no swap of edges keeps its degrees and weighted degrees, "
            "so there is no random graph to compare it with"
        )
    null_scores, p_value = np.array(scores), None
    if origin is not None:
        p_value, p_values = compute_p_values(graph, clustering._codes, seed, workers)
        return Significance(clustering, metric, null_scores, p_values, p_value, origin.null_model)
    cluster_p_values = np.ones(clustering.n_clusters) if observed is None else observed.p_values
    if observed is not None and needs_null_clusters:
        cluster_p_values = observed.test_against(np.array(null_ratios[:_MAX_NULL_CLUSTERINGS]))
    if is_partition and fit is not None:
        score = min(getattr(clustering, metric), getattr(searched, metric))
        p_value = min(_compute_rank_p_value(score, null_scores), bound_p_value(fit.evidence))
    return Significance(clustering, metric, null_scores, cluster_p_values, p_value)


def _score_rewired(
    null_model: NullModel | DataNullModel,
    method: MethodCall,
    metric: str,
    is_partition: bool,
    task: tuple[int, ClusterScores | None],
    workers: int,
    progress: Any,
) -> tuple[float, bool, np.ndarray | None]:
    """Return one rewiring's score, whether any edge moved, and its clusters like the observed."""
    seed, observed = task
    with create_pool(0, 1, lambda _: progress(0)) as pool:
        rewired, has_changed = null_model.draw(seed, pool)
        clustering = method.run(rewired, seed, workers, progress)
        partitions = [clustering._codes]
        if observed and is_partition:
            partitions = match_cluster_count(rewired, clustering._codes, observed, seed, pool)
        ratios = observed and score_null_clusters(rewired, partitions, observed, pool)
    return getattr(clustering, metric), has_changed, ratios
