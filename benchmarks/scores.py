"""Quality scores, applied in the same way to the results of nedgraph and of the peers."""

from typing import Any

import numpy as np

import nedgraph as ng

from . import graphs
from .workload import Workload


def compute_modularity(w: Workload, partition: Any) -> float:
    """Return the modularity; for a signed or bipartite graph, the matching variant."""
    return ng.modularity(w.forms.graph, partition)


def compute_codelength(w: Workload, partition: Any) -> float:
    """Return the two-level map equation codelength; lower is better."""
    return ng.score(w.forms.graph, partition, extra="codelength").codelength


def compute_ami(w: Workload, partition: Any) -> float:
    """Return the AMI with the planted partition."""
    return ng.compare(getattr(partition, "labels", partition), graphs.load_truth(w.name)).ami


def count_invalid_leaves(w: Workload, tree: Any) -> float:
    """Count the leaves above ``max_size``, plus the extra components of disconnected leaves."""
    from scipy.sparse.csgraph import connected_components

    labels, edges = tree.leaves.labels, w.forms.csr.tocoo(copy=True)
    edges.data[labels[edges.row] != labels[edges.col]] = 0
    edges.eliminate_zeros()
    sizes, component_count = np.bincount(labels), connected_components(edges, directed=False)[0]
    return np.count_nonzero(sizes > tree.max_size) + component_count - len(sizes)
