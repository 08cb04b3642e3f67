"""The result type of ``score``."""

from functools import cached_property
from typing import Any

import numpy as np

from nedgraph._storage import persistent
from nedgraph._utils.lazy_modules import pd
from nedgraph.metrics import criteria
from nedgraph.metrics.statistics import ClusterStatistics
from nedgraph.partition import make_cluster_index

SUMMARY = ("n_clusters", "nedindex", "modularity", "coverage", "performance", "conductance")
CRITERIA = ("cpm", "surprise", "significance", "modularity_density", "codelength")


def get_modularity_resolution(resolution: float | None) -> float:
    """Return ``resolution``, or modularity's default if it is None."""
    return 1.0 if resolution is None else resolution


@persistent(
    "score", statistics="_statistics", labels="_labels", resolution="_resolution", extra="_extra"
)
class Score:
    """The scores of one partition. Each is computed on access from the cluster statistics."""

    def __init__(
        self,
        statistics: ClusterStatistics,
        labels: np.ndarray,
        resolution: float | None,
        extra: dict[str, Any] | None = None,
    ) -> None:
        """``extra`` maps each requested score to its value, or to None if computed on access."""
        self._statistics = statistics
        self._labels = labels
        self._resolution = resolution
        self._extra = extra or {}

    @property
    def n_clusters(self) -> int:
        """The number of clusters."""
        return len(self._labels)

    @property
    def nedindex(self) -> float:
        """Rahman's NEDindex, from 0 to 1."""
        return self._statistics.compute_nedindex()

    @property
    def modularity(self) -> float:
        """Modularity at ``resolution``, by default 1."""
        return self._statistics.compute_modularity(get_modularity_resolution(self._resolution))

    @property
    def coverage(self) -> float:
        """The fraction of the weight inside clusters."""
        return self._statistics.compute_coverage()

    @property
    def performance(self) -> float:
        """The fraction of vertex pairs that are adjacent exactly if they are in one cluster."""
        return self._statistics.compute_performance()

    @property
    def conductance(self) -> float:
        """The mean conductance of the clusters where it is defined. Lower is better."""
        return self._statistics.compute_conductance()

    @cached_property
    def cpm(self) -> float:
        """The constant Potts model at ``resolution``, by default the search's."""
        return criteria.compute_cpm(self._statistics, self._resolution)

    @cached_property
    def surprise(self) -> float:
        """Asymptotic surprise: −ln P(at least this inner weight) in a random graph."""
        return criteria.compute_surprise(self._statistics)

    @cached_property
    def significance(self) -> float:
        """Traag's significance: −ln P(clusters at least this dense) in a random graph."""
        return criteria.compute_significance(self._statistics)

    @cached_property
    def modularity_density(self) -> float:
        """The sum over the clusters of the mean inner degree minus the mean outer degree."""
        return criteria.compute_modularity_density(self._statistics)

    @property
    def codelength(self) -> float:
        """The map equation in bits, if ``extra`` requested it. Lower is better."""
        if "codelength" not in self._extra:
            raise AttributeError(
                'codelength needs another pass: call score(..., extra="codelength")'
            )
        return self._extra["codelength"]

    @cached_property
    def clusters(self) -> pd.DataFrame:
        """A row per cluster, indexed by the caller's labels."""
        return pd.DataFrame(self._columns, index=make_cluster_index(self._labels), copy=False)

    @cached_property
    def _columns(self) -> dict[str, np.ndarray]:
        columns = self._statistics.compute_columns(get_modularity_resolution(self._resolution))
        return columns | {k: value for k, value in self._extra.items() if k not in CRITERIA}

    def to_dict(self) -> dict[str, Any]:
        """Return the whole-partition scores by name: the six defaults and those in ``extra``."""
        names = [*SUMMARY, *filter(CRITERIA.__contains__, self._extra)]
        return {name: getattr(self, name) for name in names}

    def __repr__(self) -> str:
        return f"Score({', '.join(f'{k}={v:.6g}' for k, v in self.to_dict().items())})"
