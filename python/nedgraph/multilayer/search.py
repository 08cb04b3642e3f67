"""Maximize multislice modularity, and estimate its parameters."""

import math
from typing import NamedTuple

import numpy as np

from nedcore.graph.numbering import number_by_size
from nedcore.runtime.pool import ThreadPool
from nedgraph._utils.factorize import factorize
from nedgraph.detect.engine.memetic import run_memetic_search
from nedgraph.detect.engine.problem import Problem, Searcher, make_singletons
from nedgraph.detect.engine.runs import run_search
from nedgraph.graph import Graph
from nedgraph.multilayer.data import MultilayerData
from nedgraph.multilayer.description import Description
from nedgraph.multilayer.objective import Multislice
from nedgraph.multilayer.statistics import LayerStatistics, Parameters, cross_tabulate, find_modes

_MAX_SMALL_WORK = 1 << 16
_MAX_START_LOSS = 1e-3  # in modularity
_MAX_ESTIMATES = 8
_MAX_FAILURES = 2  # successive estimates that add no evidence
_PARAMETER_TOLERANCE = 0.05  # relative
_EVIDENCE_TOLERANCE = 1e-3  # relative
_START_COUPLING = 2.0  # in observations; a weaker start mistakes noise for change
_WEAK_COUPLING_FACTOR = 0.25
_RESOLUTION_FACTORS = (2.0, 0.5)
_MIN_RESTART_EVIDENCE = 0.9  # A restart below this fraction of the best evidence is not continued.


class Fit(NamedTuple):
    """The parameters of a search, and the statistics of its partition."""

    parameters: Parameters
    statistics: LayerStatistics


def compute_weight_unit(graph: Graph) -> float:
    """Return Σw² / Σw: the unit in which the weights have the variance of Poisson counts."""
    csr = graph.data.csr
    if csr.weights is None:
        return 1.0
    relative = csr.weights / csr.max_weight
    return float(csr.max_weight * (np.square(relative).sum() / relative.sum()))


def match_layers(statistics: LayerStatistics) -> np.ndarray:
    """Return labels with the same clusters in each layer, matched between layers by overlap.

    Ordered layers match each cell with a later one. Unordered layers match the cells of each layer
    with the clusters that the vertices are most often in.
    """
    data, cells, cell_count = statistics.data, statistics.cells, len(statistics.cell_labels)
    if data.ordered:
        earlier, later = data.successive_states
        table = cross_tabulate(cells[earlier], cells[later])
        roots = np.arange(cell_count, dtype=np.int32)
        roots[table.columns[table.matched]] = table.rows[table.matched]
        while ((ancestors := roots[roots]) != roots).any():
            roots = ancestors
        return roots[cells]
    modes = find_modes(data.state_nodes, statistics.labels, data.node_index.count)
    width = np.int64(modes.max() + 1)
    (references,), keys = factorize(data.state_layers * width + modes[data.state_nodes])
    table, labels = cross_tabulate(cells, references), width + np.arange(cell_count)
    labels[table.rows[table.matched]] = keys[table.columns[table.matched]] % width
    return factorize(labels)[0][0][cells]


class MultisliceSearch:
    """Searches of one multilayer graph."""

    def __init__(
        self,
        data: MultilayerData,
        seed: int,
        pool: ThreadPool,
        n_iterations: int | None = None,
        unit: float | None = None,
    ) -> None:
        """Prepare searches in which an edge of weight ``unit`` is one observation."""
        self._data, self._seed, self._pool, self._n_iterations = data, seed, pool, n_iterations
        self._searcher, self._unit = Searcher(pool, seed), unit or compute_weight_unit(data.graph)

    def maximize(
        self, parameters: Parameters, initial: np.ndarray | None = None, deadline: float = math.inf
    ) -> LayerStatistics:
        """Return the best partition, which is no worse than ``initial``.

        The first start has each vertex in one cluster in all layers. If that is far from a local
        optimum, or the graph is small, the second start is from singletons.
        """
        searcher = self._searcher
        objective = Multislice(self._data, parameters.coupling, self._seed, self._pool)
        problem = objective.make_problem(parameters.resolution)
        static_problem = objective.make_static_problem(parameters.resolution)

        def compute_value(statistics: LayerStatistics) -> float:
            return round(statistics.compute_modularity(parameters), 12)

        def relabel(labels: np.ndarray) -> LayerStatistics:
            statistics = self._evaluate(labels)
            return max(self._evaluate(match_layers(statistics)), statistics, key=compute_value)

        def improve(statistics: LayerStatistics) -> LayerStatistics:
            labels = searcher.improve_labels(problem, statistics.labels, self._n_iterations)
            return relabel(labels)

        start = relabel(self._search_static(problem, static_problem))
        results = [improve(start)]
        is_small = problem.work <= _MAX_SMALL_WORK
        if is_small:
            results.append(improve(relabel(run_search(problem, None, None, searcher))))
        elif compute_value(results[0]) - compute_value(start) > _MAX_START_LOSS:
            labels = make_singletons(problem.network.n)
            searcher.run_v_cycle(problem, labels, rough=True)
            searcher.move_nodes(problem, labels)
            results.append(improve(relabel(labels)))
        if initial is not None:
            results += [relabel(initial), improve(relabel(initial))]
        if deadline < math.inf:
            best, timed = (
                max(results, key=compute_value),
                Searcher(self._pool, self._seed, deadline),
            )
            results.append(relabel(run_memetic_search(problem, None, best.labels, timed)))
        return max(results, key=compute_value)

    def _search_static(self, problem: Problem, static_problem: Problem) -> np.ndarray:
        """Return the labels after local moves from the clusters of the sum of the layers."""
        searcher, nodes = self._searcher, self._data.state_nodes.copy()
        summed = searcher.contract_clusters(static_problem, nodes)
        labels = run_search(summed, None, 0, searcher)[nodes]
        searcher.move_nodes(problem, labels)
        return labels

    def _evaluate(self, labels: np.ndarray) -> LayerStatistics:
        return LayerStatistics(self._data, number_by_size(labels)[0], self._pool)

    def estimate_parameters(self, coupling: float | None, resolution: float | None) -> Fit:
        """Alternate search and estimate for the parameters that are None (Pamfil et al., 2019).

        Without evidence for any partition the estimates diverge, so the first fit is used. A strong
        coupling suppresses the changes that would lower its estimate, so a weaker one is tried too.
        """
        first = self._fit(self._get_start(coupling, resolution))
        best = self._iterate_estimates(first, coupling, resolution)
        best = best if self._compute_evidence(best) > 0 else first
        if coupling is not None:
            return best
        start = best.parameters._replace(coupling=_WEAK_COUPLING_FACTOR * best.parameters.coupling)
        return self._restart(best, start, resolution)

    def explore_parameters(self) -> Fit:
        """Estimate both parameters, and restart at other resolutions while the evidence grows."""
        best = self.estimate_parameters(None, None)
        for factor in _RESOLUTION_FACTORS:
            for _ in range(_MAX_ESTIMATES):
                start = best.parameters._replace(resolution=factor * best.parameters.resolution)
                previous, best = best, self._restart(best, start, None)
                if best is previous:
                    break
        return best

    def _restart(self, best: Fit, start: Parameters, resolution: float | None) -> Fit:
        """Return the fit that ``start`` leads to if it has more evidence, and else ``best``."""
        fit, evidence = self._fit(start), max(self._compute_evidence(best), 0)
        if self._compute_evidence(fit) > _MIN_RESTART_EVIDENCE * evidence:
            fit = self._iterate_estimates(fit, None, resolution)
        return fit if self._compute_evidence(fit) > evidence * (1 + _EVIDENCE_TOLERANCE) else best

    def _get_start(self, coupling: float | None, resolution: float | None) -> Parameters:
        partner_count = 1 if self._data.ordered else 1 + self._data.mean_partner_count
        return Parameters(
            _START_COUPLING * self._unit / partner_count if coupling is None else coupling,
            1.0 if resolution is None else resolution,
        )

    def _fit(self, parameters: Parameters) -> Fit:
        fit = Fit(parameters, self.maximize(parameters))
        self._pool.report_progress(0.75 * self._pool.progress + 0.25)
        return fit

    def _compute_evidence(self, fit: Fit) -> float:
        return round(Description(fit.statistics, self._unit).evidence, 6)

    def _iterate_estimates(self, fit: Fit, coupling: float | None, resolution: float | None) -> Fit:
        """Search at the estimates of the last fit. Return the fit with the most evidence."""
        best, max_evidence, unit, failure_count = fit, self._compute_evidence(fit), self._unit, 0
        for _ in range(_MAX_ESTIMATES):
            estimate = fit.statistics.estimate_parameters(unit)
            if estimate is None or failure_count == _MAX_FAILURES:
                break
            # Rounding removes the error that depends on the unit of the weights.
            parameters = Parameters(
                unit * float(f"{estimate.coupling / unit:.3g}") if coupling is None else coupling,
                float(f"{estimate.resolution:.3g}") if resolution is None else resolution,
            )
            if np.allclose(parameters, fit.parameters, _PARAMETER_TOLERANCE, 0):
                break
            fit, failure_count = self._fit(parameters), failure_count + 1
            if (evidence := self._compute_evidence(fit)) >= max_evidence:
                best, max_evidence, failure_count = fit, evidence, 0
        return best
