"""Select a significance test for a partition, and describe its result in words."""

from typing import NamedTuple

import numpy as np

from nedgraph._utils.checks import check_integer
from nedgraph._utils.errors import Option, OptionError
from nedgraph._utils.text import pluralize
from nedgraph._utils.thread_pool import Progress, create_pool
from nedgraph.detect.inference.cluster_tests import (
    SIGNIFICANCE_LEVEL,
    bound_p_value,
    score_clusters,
)
from nedgraph.detect.inference.communities import InferredClustering
from nedgraph.detect.inference.model import PlantedPartitionModel
from nedgraph.detect.inference.observations import compute_p_values
from nedgraph.graph import Graph
from nedgraph.graph.origin import NO_VERDICT_REASON, NULL_MODEL_DESCRIPTIONS
from nedgraph.plot.scene import ClusteredGraph
from nedgraph.selection.significance import RewiringError, Significance, significance

_REWIRING_COUNTS = (99, 39, 19)  # The minimum p-value is 1 / (1 + count).
_REWIRING_BUDGET = 2_000_000  # vertices and edges, over all rewirings
_MIN_PRINTED_P_VALUE = 0.001
_NOT_TESTED = "Not tested against chance"


class Verdict(NamedTuple):
    """The result of the significance test, as text and as p-values."""

    headline: str
    evidence: str
    is_significant: bool = False
    cluster_p_values: np.ndarray | None = None  # by cluster rank
    null_scores: np.ndarray | None = None  # the modularity in each rewired graph


def count_rewirings(graph: Graph, n_rewirings: int | None) -> int:
    """Validate ``n_rewirings``, or return the largest count within the budget, which may be 0."""
    if n_rewirings is None and graph.null_model != "rewiring":
        return 0  # The p-values come from the graph's data, not from the random graphs' scores.
    if n_rewirings is None:
        max_count = _REWIRING_BUDGET / max(graph.n_nodes + graph.n_edges, 1)
        return next((count for count in _REWIRING_COUNTS if count <= max_count), 0)
    count = check_integer("n_rewirings", n_rewirings, 0)
    if 0 < count < min(_REWIRING_COUNTS):
        reason = f"{min(_REWIRING_COUNTS)}, as fewer cannot give p ≤ {SIGNIFICANCE_LEVEL}"
        raise OptionError(Option("n_rewirings"), f" must be 0 or at least {reason}")
    return count


def compute_bounds(clustered: ClusteredGraph, workers: int | None) -> tuple[float, np.ndarray]:
    """Return upper bounds on the p-values of the partition and of each cluster."""
    with create_pool(clustered.graph.data.csr.n_entries, workers) as pool:
        model = PlantedPartitionModel(clustered.graph, pool)
        fit = model.fit(clustered.ranks, pool)
    return bound_p_value(fit.evidence), score_clusters(fit).p_values


def compute_verdict(
    clustered: ClusteredGraph,
    inferred: InferredClustering | None,
    n_rewirings: int,
    seed: int,
    workers: int | None,
    progress: Progress,
) -> Verdict:
    """Take the p-values from ``inferred``, else from ``n_rewirings`` graphs, else without them."""
    graph = clustered.graph
    if graph.data.csr.n_entries == graph.data.csr.n_loops:
        edge = "positive edge" if graph.signed else "edge"
        return Verdict(_NOT_TESTED, f"No {edge} joins two vertices.")
    if graph.null_model is None:
        return Verdict(_NOT_TESTED, f"There is no verdict because {NO_VERDICT_REASON}.")
    if clustered.n_clusters < 2 and inferred is None:
        return Verdict(_NOT_TESTED, "There is only one cluster.")

    rewired, sentences, is_bounded = None, [], False
    if n_rewirings and clustered.n_clusters > 1:
        try:
            rewired = significance(
                graph,
                clustered.ranks,
                n_rewirings=n_rewirings,
                seed=seed,
                workers=workers,
                progress=progress,
            )
            sentences.append(_describe_rewirings(rewired))
        except RewiringError as error:
            sentences.append(f"No random graphs were clustered: {error}.")

    if inferred is not None:
        p_value, p_values = inferred.p_value, inferred.cluster_p_values[clustered.labels]
    elif rewired is not None and rewired.cluster_p_values is not None:
        p_value, p_values = rewired.p_value, rewired.cluster_p_values
    elif is_bounded := graph.null_model == "rewiring":
        p_value, p_values = compute_bounds(clustered, workers)
    else:
        p_value, p_values = compute_p_values(graph, clustered.ranks, seed, workers)
    null_model = NULL_MODEL_DESCRIPTIONS[graph.null_model]
    sentences.insert(0, f"Against {null_model}, {_describe_p_values(clustered, p_value, p_values)}")

    is_significant = min(p_value, p_values.min()) <= SIGNIFICANCE_LEVEL
    if is_significant:
        headline = _describe_significant_clusters(clustered, p_value, p_values)
    elif inferred is not None:
        headline = "No significant community structure"
    elif not is_bounded:
        headline = "The clusters do not beat chance"
    else:
        headline = "Undecided whether the clusters beat chance"
        sentences.append("These p-values are upper bounds, which can miss weak clusters.")
        if not n_rewirings:
            sentences.append(f"A report with {min(_REWIRING_COUNTS)} rewirings would decide.")
    null_scores = None if rewired is None else rewired.null_scores
    return Verdict(headline, " ".join(sentences), is_significant, p_values, null_scores)


def _describe_significant_clusters(
    clustered: ClusteredGraph, p_value: float, cluster_p_values: np.ndarray
) -> str:
    """Return the headline, given that the partition or one of its clusters is significant."""
    sizes = clustered.sizes[: clustered.n_clusters]
    is_significant = cluster_p_values[: len(sizes)] <= SIGNIFICANCE_LEVEL
    if p_value <= SIGNIFICANCE_LEVEL and 2 * sizes[is_significant].sum() >= sizes.sum():
        return "The clusters beat chance"
    if count := int(is_significant.sum()):
        return f"{count:,} of the {len(sizes):,} clusters {'beat' if count > 1 else 'beats'} chance"
    return "The clusters beat chance only as a whole"


def _describe_p_values(
    clustered: ClusteredGraph, p_value: float, cluster_p_values: np.ndarray
) -> str:
    p_text = f"< {_MIN_PRINTED_P_VALUE}" if p_value < _MIN_PRINTED_P_VALUE else f"= {p_value:.2g}"
    text = f"the structure as a whole has p {p_text}."
    if clustered.n_clusters < 2:
        return text
    is_significant = cluster_p_values <= SIGNIFICANCE_LEVEL
    size = int(clustered.sizes[is_significant].sum())
    return (
        f"{text} Individually significant: {is_significant.sum():,} of {clustered.n_clusters:,} "
        f"clusters, with {pluralize(size, 'vertex', 'vertices')}."
    )


def _describe_rewirings(rewired: Significance) -> str:
    return (
        f"In {len(rewired.null_scores):,} such graphs, Leiden reached a modularity of "
        f"{rewired.null_mean:.3f} on average and {rewired.null_scores.max():.3f} at most. "
        f"These clusters have {rewired.score:.3f}."
    )
