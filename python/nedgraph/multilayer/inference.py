"""``find_communities`` for layers: select a partition by description length, and test it."""

import math
from collections.abc import Hashable
from dataclasses import replace

import numpy as np
import pandas as pd

from nedcore.graph.components import find_components
from nedcore.graph.csr import Csr
from nedcore.graph.numbering import number_by_size
from nedcore.multilayer.sampling import sample_states
from nedcore.runtime.pool import ThreadPool
from nedgraph._storage import persistent
from nedgraph._utils.checks import check_integer
from nedgraph._utils.thread_pool import Progress, create_pool
from nedgraph.detect.engine import estimate_search_work
from nedgraph.detect.inference.cluster_tests import SIGNIFICANCE_LEVEL
from nedgraph.detect.inference.model import PlantedPartitionModel
from nedgraph.detect.inference.verdict import MIN_CONCLUSIVE_EDGES
from nedgraph.metrics.flow import compute_strengths
from nedgraph.multilayer.description import Description
from nedgraph.multilayer.graph import MultilayerGraph
from nedgraph.multilayer.methods import apply_edge_options
from nedgraph.multilayer.objective import build_coupled_graph
from nedgraph.multilayer.result import MultilayerClustering
from nedgraph.multilayer.search import MultisliceSearch
from nedgraph.multilayer.statistics import LayerStatistics
from nedgraph.multilayer.verdict import LayerTest

_SWEEP_COUNT = 20


@persistent(
    "inferred_multilayer_clustering", "p_value", "cluster_p_values", probabilities="_probabilities"
)
class InferredMultilayerClustering(MultilayerClustering):
    """A ``MultilayerClustering`` by ``find_communities``, with the evidence for it.

    Attributes
    ----------
    p_value, cluster_p_values
        The p-values of the whole structure and of each cluster, against random layers with the
        same degrees. They are conservative, and corrected for the search.
    """

    p_value: float
    cluster_p_values: np.ndarray
    _probabilities: np.ndarray

    @property
    def is_significant(self) -> bool:
        """Whether the layers have community structure: ``p_value`` is at most 0.05."""
        return self.p_value <= SIGNIFICANCE_LEVEL

    @property
    def confidence(self) -> pd.Series:
        """The fraction of posterior samples with each label, indexed like ``to_series()``."""
        return pd.Series(self._probabilities, self.to_series().index, name="confidence", copy=True)

    def __repr__(self) -> str:
        verdict = "significant" if self.is_significant else "no significant community structure"
        return f"{super().__repr__()[:-1]}; {verdict}>"


def find_multilayer_communities(
    graph: MultilayerGraph,
    *,
    seed: int = 0,
    weight: Hashable = "weight",
    directed: bool | None = None,
    workers: int | None = None,
    progress: Progress = None,
) -> InferredMultilayerClustering:
    """Return the result of ``find_communities``, whose model of the weights also applies here.

    Without significant structure each connected component is one cluster, unless every layer has
    too few edges to rule structure out.
    """
    seed, graph = check_integer("seed", seed, 0), apply_edge_options(graph, weight, directed)
    work = estimate_search_work(graph.data.graph)
    with create_pool(work, workers, progress, "find_communities") as pool:
        data = replace(graph.data, graph=PlantedPartitionModel(graph.data.graph, pool).graph)
        if not data.graph.n_edges:
            raise ValueError("find_communities needs an edge that is not a loop")
        parameters, statistics = MultisliceSearch(data, seed, pool, unit=1.0).explore_parameters()
        description, test = Description(statistics), LayerTest(data, seed, pool)
        p_value = test.compute_p_value(description)
        coupled = build_coupled_graph(data, 1.0, seed, pool).data.csr
        if p_value > SIGNIFICANCE_LEVEL and test.largest_layer.n_edges >= MIN_CONCLUSIVE_EDGES:
            labels = number_by_size(find_components(coupled, None, pool)[0])[0]
            p_values, probabilities = np.ones(labels.max() + 1), np.ones(len(labels))
        else:
            labels, p_values = statistics.labels, description.bound_cluster_p_values(test.discount)
            probabilities = _sample_confidence(statistics, coupled, seed, pool)
    mean_unit = graph.data.graph.total_weight / data.graph.total_weight
    result = InferredMultilayerClustering(
        graph, labels, coupling=parameters.coupling * mean_unit, resolution=parameters.resolution
    )
    result.p_value, result.cluster_p_values = p_value, np.maximum(p_values, p_value)
    result._probabilities = probabilities
    return result


def _sample_confidence(
    statistics: LayerStatistics, coupled: Csr, seed: int, pool: ThreadPool
) -> np.ndarray:
    """Return the fraction of Gibbs sweeps after which each state has its initial label."""
    data, labels = statistics.data, statistics.labels.copy()
    if (parameters := statistics.estimate_parameters(1.0)) is None:
        return np.ones(len(labels))
    inner_rate, outer_rate = statistics.estimate_rates(1.0)
    gain = math.log(inner_rate / outer_rate)
    terms = gain, gain * parameters.coupling, gain * parameters.resolution
    strengths, counts = compute_strengths(data.graph.data.csr), np.zeros(len(labels))
    for sweep in range(_SWEEP_COUNT):
        sweep_seed = seed % 2**32 << 32 | sweep
        sample_states(coupled, data.layer_starts, strengths, labels, *terms, sweep_seed, pool)
        counts += labels == statistics.labels
    return counts / _SWEEP_COUNT
