"""The data that a graph was computed from, which determines its null model."""

from typing import Literal, NamedTuple

import numpy as np

type NullModelName = Literal["rewiring", "gaussian", "permutation"]
type Metric = Literal["euclidean", "cosine"]

NULL_MODEL_DESCRIPTIONS = {
    "rewiring": "random graphs with the same degrees",
    "gaussian": "samples of one Gaussian with the data's covariance",
    "permutation": "data with each variable's observations permuted",
}
NO_VERDICT_REASON = (
    "the graph is complete with weights within ±1, like a correlation matrix, and correlations of "
    "noise also differ significantly from their rewirings. To test it, pass the observations to "
    "Graph.from_correlations, or for similarities of points, Graph.from_vectors"
)
ARRAY_HINT = (
    ". If the rows are points, use Graph.from_vectors; to cluster the columns by their "
    "correlations, use Graph.from_correlations"
)


class Origin(NamedTuple):
    """The input of ``Graph.from_vectors`` or ``Graph.from_correlations``.

    The field names are keys of the pickle format.
    """

    null_model: NullModelName
    values: np.ndarray  # by vertex: its coordinates, or its centered observations with norm 1
    threshold: float | None = None  # min_similarity or min_correlation
    n_neighbors: int = 15
    metric: Metric = "euclidean"
    observation_names: np.ndarray | None = None

    def take(self, indices: np.ndarray) -> Origin:
        """Return the origin of the vertices at ``indices``."""
        return self._replace(values=self.values[indices])
