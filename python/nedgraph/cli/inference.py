"""Describe a result of ``find_communities``: its tests, centers and confidence column.

Every command imports this module, so each function imports the algorithms that it needs.
"""

from typing import Any

import numpy as np

import nedgraph as ng
from nedgraph._utils.thread_pool import create_pool

_CONFIDENCE_DECIMALS = 4  # The probabilities have single precision.


def find_centers(graph: ng.Graph, clustering: ng.Clustering, workers: int | None) -> list[Any]:
    """Return each cluster's member of highest DFC importance, on the positive edges."""
    from nedgraph.detect.dfc.importance import rank_by_importance
    from nedgraph.detect.result import CenteredClustering

    ranking = rank_by_importance(graph, workers)
    with create_pool(graph.data.csr.n_entries, workers) as pool:
        return CenteredClustering(graph, clustering.labels, ranking, pool).centers


def get_verdict(clustering: Any) -> dict[str, Any]:
    """Return the ``--json`` fields of the test as a whole, or none for another method's result."""
    if not hasattr(clustering, "p_value"):
        return {}
    null_model = getattr(clustering, "null_model", "rewiring")
    is_significant = None if null_model is None else clustering.is_significant
    return {
        "is_significant": is_significant,
        "p_value": clustering.p_value,
        "null_model": null_model,
    }


def describe_clusters(clustering: Any) -> dict[str, Any]:
    """Return the ``--json`` fields for the clusters' p-values, broader level and modules."""
    from nedgraph.detect.inference.cluster_tests import SIGNIFICANCE_LEVEL

    p_values, level = clustering.cluster_p_values, None
    if (broader := clustering.broader) is not None:
        groups = np.empty(clustering.n_clusters, np.int32)
        groups[clustering.labels] = broader.labels
        names = ("n_clusters", "n_isolated", "modularity", "nedindex")
        level = {name: getattr(broader, name) for name in names} | {"groups": groups}
    n_significant = int(np.count_nonzero(p_values <= SIGNIFICANCE_LEVEL))
    fields = {
        "cluster_p_values": p_values.tolist(),
        "n_significant": n_significant,
        "broader": level,
    }
    if clustering._in_module is not None:
        fields["n_outside_modules"] = int(np.count_nonzero(~clustering._in_module))
        fields["eigengenes"] = clustering.eigengenes.to_dict("list")
    return fields


def get_vertex_columns(clustering: Any, with_confidence: bool) -> dict[str, np.ndarray]:
    """Return the rounded ``confidence``, and for correlations ``in_module``, without pandas."""
    columns = {}
    if (in_module := getattr(clustering, "_in_module", None)) is not None:
        columns["in_module"] = in_module
    if with_confidence:
        probabilities = clustering._probabilities.astype(np.float64)
        columns["confidence"] = probabilities.round(_CONFIDENCE_DECIMALS)
    return columns


def separate_shared_cliques(
    graph: ng.Graph, clustering: ng.Clustering, workers: int | None
) -> ng.Clustering:
    """Give cliques that share vertices a cluster each. Return ``clustering`` if it has none."""
    from nedgraph.detect.overlap import separate_cliques

    canonical = graph.sort_vertices()
    csr = canonical.graph.data.symmetric_csr
    with create_pool(csr.n_entries, workers) as pool:
        labels = separate_cliques(csr, canonical.to_canonical(clustering.labels), pool)
        separated = ng.Clustering(graph, canonical.to_original(labels), pool)
    return clustering if np.array_equal(separated.labels, clustering.labels) else separated
