"""Make sampled clusters connected: the model does not require it."""

import numpy as np

from nedcore.graph.components import find_components
from nedcore.graph.csr import Csr
from nedcore.runtime.pool import ThreadPool
from nedgraph.detect.inference.sampling import Marginals


def connect_clusters(csr: Csr, marginals: Marginals | None, pool: ThreadPool) -> Marginals:
    """Return connected clusters, numbered without gaps. Without marginals they are the components.

    A component under a tenth of the size of its cluster joins the larger component that it has the
    most weight to. Any other becomes a cluster.
    """
    if marginals is None:
        return Marginals(find_components(csr, None, pool)[0], np.ones(csr.n, np.float32))
    labels, probabilities = marginals
    components, count = find_components(csr, labels, pool)
    sizes, owners = np.bincount(components), np.empty(count, np.int32)
    owners[components] = labels
    is_fragment = 10 * sizes < np.bincount(labels)[owners]
    members = np.flatnonzero(is_fragment[components] & (np.diff(csr.indptr) > 0))
    if not len(members):
        return Marginals(components, probabilities)
    starts = csr.indptr[members]
    degrees = csr.indptr[members + 1] - starts
    entries = np.arange(degrees.sum()) + np.repeat(starts - (degrees.cumsum() - degrees), degrees)
    sources, targets = components[members].repeat(degrees), components[csr.indices[entries]]
    weights = np.ones(len(entries)) if csr.weights is None else csr.weights[entries]
    pairs, pair_indices = np.unique(sources.astype(np.int64) * count + targets, return_inverse=True)
    sources, targets = np.divmod(pairs, count)
    # Ranking the components by size, then by number, rules out a cycle of merges.
    is_allowed = (sizes[targets] > sizes[sources]) | (
        (sizes[targets] == sizes[sources]) & (targets < sources)
    )
    order = np.lexsort((-np.bincount(pair_indices, weights), sources))
    order = order[is_allowed[order]]
    best = order[np.unique(sources[order], return_index=True)[1]]
    parents = np.arange(count, dtype=np.int32)
    parents[sources[best]] = targets[best]
    while ((grandparents := parents[parents]) != parents).any():
        parents = grandparents
    moved = members[parents[components[members]] != components[members]]
    # The cluster that a vertex has joined is at most as probable as all its other clusters.
    probabilities[moved] = np.minimum(probabilities[moved], 1 - probabilities[moved])
    numbers = np.unique(parents, return_inverse=True)[1].astype(np.int32)
    return Marginals(numbers[components], probabilities)
