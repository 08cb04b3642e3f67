"""One class per objective, which gives the kernels its columns and parameters for a graph.

The graph may consist of *blocks*, ranges of vertices with no edge between them, that are searched
as separate graphs. Each parameter then has one value per block.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from nedcore.graph.csr import Csr
from nedcore.runtime.pool import ThreadPool
from nedcore.search.level import build_network
from nedgraph.detect.engine.parameters import PRESETS
from nedgraph.detect.engine.problem import KernelObjective, Problem
from nedgraph.graph import Graph
from nedgraph.graph.data import get_entry_rows
from nedgraph.metrics.criteria import get_default_cpm_resolution
from nedgraph.metrics.flow import Flow


class ObjectiveOptions(NamedTuple):
    """The validated arguments, other than the resolution, that modify an objective."""

    node_sizes: np.ndarray | None = None  # int32, in the order of the searched graph's vertices
    markov_time: float = 1.0

    def select_vertices(self, indices: np.ndarray) -> ObjectiveOptions:
        """Return the options for the subgraph of the vertices at ``indices``."""
        sizes = self.node_sizes
        return self._replace(node_sizes=None if sizes is None else sizes[indices])


DEFAULT_OPTIONS = ObjectiveOptions()


class Objective(ABC):
    """An objective on one graph. ``starts`` has the first vertex of each block, if any."""

    preset = "default"

    def __init__(
        self,
        graph: Graph,
        pool: ThreadPool,
        starts: np.ndarray | None,
        options: ObjectiveOptions = DEFAULT_OPTIONS,
    ) -> None:
        self.graph, self.pool, self._starts, self._options = graph, pool, starts, options

    @staticmethod
    def get_default_resolution(graph: Graph) -> float | None:
        """Return the resolution that ``resolution=None`` stands for, if there is one."""
        return None

    @abstractmethod
    def make_problem(self, resolution: float | None) -> Problem:
        """Return the problem. If ``resolution`` is None, each block has its own default."""

    def _load_network(self, csr: Csr, weight_cap: float = math.inf) -> np.ndarray:
        """Build the network, and return its strengths: a row per sign and direction."""
        self._network, strengths, self._max_scaled_weight, self._max_weight = build_network(
            csr, self.graph.data.negative_csr, self.graph.directed, weight_cap, self.pool
        )
        return strengths

    def _sum_blocks(self, column: np.ndarray) -> Any:
        return column.sum() if self._starts is None else np.add.reduceat(column, self._starts)

    def _divide_by_sum(self, value: Any, column: np.ndarray) -> Any:
        """Divide ``value`` by each block's sum of ``column``, or by 1 where that is 0."""
        total = self._sum_blocks(column)
        return value / (total + (total == 0))

    def _make_kernel(self, kind: str, *parameters: Any) -> KernelObjective:
        values = np.empty((1 if self._starts is None else len(self._starts), len(parameters)))
        for index, parameter in enumerate(parameters):
            values[:, index] = parameter
        return KernelObjective(kind, values)

    def _assemble_problem(
        self,
        columns: Sequence[np.ndarray],
        objective: KernelObjective,
        surrogate: KernelObjective,
        count_edges: bool = False,
    ) -> Problem:
        matrix = columns[0][:, None] if len(columns) == 1 else np.stack(columns, axis=1)
        network = self._network.with_columns(matrix, count_edges)
        return Problem(network, objective, surrogate, PRESETS[self.preset])


class Modularity(Objective):
    """Modularity in its undirected, directed, signed or bipartite form."""

    @staticmethod
    def get_default_resolution(graph: Graph) -> float:
        return 1.0

    def make_problem(self, resolution: float | None) -> Problem:
        graph = self.graph
        columns = list(self._load_network(graph.data.csr))
        if graph.side is not None:
            columns = [columns[0] * (graph.side == side) for side in (0, 1)]
        scale = self._divide_by_sum(1.0, columns[0])
        if graph.signed:
            ratio = self._divide_by_sum(1 / scale, columns[-1])
            kind = "signed_directed" if graph.directed else "signed"
            default = self._make_kernel(kind, scale, ratio)
        else:
            default = self._make_kernel("potts" if len(columns) == 1 else "directed", scale)
        objective = default if resolution in (None, 1) else default.scale_resolution(resolution)
        self.preset = "strong" if graph.signed or graph.bipartite else "default"
        # A resolution of 0 cannot be scaled, so its surrogate has the default one.
        return self._assemble_problem(columns, objective, default if resolution == 0 else objective)


class ConstantPotts(Objective):
    """The constant Potts model (CPM)."""

    get_default_resolution = staticmethod(get_default_cpm_resolution)

    def make_problem(self, resolution: float | None) -> Problem:
        graph = self.graph
        # No edge of 2**150 times the resolution is ever cut, so larger weights can be clipped.
        strengths = self._load_network(graph.data.csr, (resolution or math.inf) * 2.0**150)
        sizes = self._options.node_sizes
        masses = np.ones(graph.n_nodes) if sizes is None else sizes.astype(np.float64)
        if graph.side is None:
            left = right = masses
            kind, columns = ("signed", [left, left]) if graph.signed else ("potts", [left])
        else:
            left, right = masses * (1 - graph.side), masses * graph.side
            kind, columns = "directed", [left, right]
        entries_per_pair = 2 if graph.directed else 1
        mean_strength = self._divide_by_sum(self._sum_blocks(strengths[0] * (left > 0)), left)
        mean_entry = self._divide_by_sum(mean_strength, right)
        objective = default = self._make_kernel(kind, entries_per_pair * mean_entry, 0)
        if resolution is not None:
            # Rounding to 36 bits removes the error that depends on the unit of the weights.
            mantissa, exponent = math.frexp(min(resolution / self._max_weight, 1e150))
            ratio = math.ldexp(round(mantissa * 2**36), exponent - 36)
            unit = self._make_kernel(kind, entries_per_pair * self._max_scaled_weight, 0)
            objective = unit.scale_resolution(ratio)
        # The value is a small difference of large sums, so small gains are a large part of it.
        is_large = self._network.n_entries >= PRESETS["default"].large_entries
        self.preset = "default" if is_large else "strong"
        return self._assemble_problem(columns, objective, default if resolution == 0 else objective)


class MapEquation(Objective):
    """The two-level map equation.

    The kernel takes a vertex's incoming flow as its visit rate. Where the two differ, under a
    Markov time or on a bipartite graph, a loop adds the difference and changes no exit flow.
    """

    preset = "thorough"  # The first moves make most of the progress, so later yields are low.

    def make_problem(self, resolution: float | None) -> Problem:
        graph, csr = self.graph, self.graph.data.csr
        if graph.directed and graph.n_edges:
            csr = Csr(csr.indptr, csr.indices, Flow.from_graph(graph, self.pool).arcs, self.pool)
        strengths = self._load_network(csr)
        columns = list(strengths) if graph.directed else [strengths[0] / 2] * 2
        scale = null_scale = self._divide_by_sum(1.0, columns[0])
        if graph.side is not None or self._options.markov_time != 1:
            visits = columns[1] * (1 if graph.side is None else 1 - graph.side)
            loops = visits / self._options.markov_time - columns[1]
            self._network = self._network.with_loops(2 * loops)
            columns = [column + loops for column in columns]
            scale = self._divide_by_sum(1.0, columns[1])
            null_scale = scale**2 / null_scale
        objective = self._make_kernel("map_equation", scale, graph.directed, 0)
        modularity = ("directed", null_scale) if graph.directed else ("potts", 2 * null_scale)
        return self._assemble_problem(columns, objective, self._make_kernel(*modularity))


class Nedindex(Objective):
    """NEDindex. Its surrogate is CPM at a fifth of the mean edge weight."""

    preset = "multistart"  # It has many more local optima than the others.

    def make_problem(self, resolution: float | None) -> Problem:
        csr, directed = self.graph.data.csr, self.graph.directed
        strengths, degrees = self._load_network(csr).sum(axis=0), np.diff(csr.indptr)
        if csr.n_loops and not directed:
            degrees[csr.indices[get_entry_rows(csr) == csr.indices]] += 1
        scale = self._divide_by_sum(self._sum_blocks(degrees), strengths)
        objective = self._make_kernel("nedindex", scale, 0.25 if directed else 0.5)
        surrogate = self._make_kernel("potts", 0.2 / (scale + (scale == 0)))
        count_edges = csr.n_loops > 0 or csr.min_weight < csr.max_weight
        columns = [np.ones(csr.n), strengths]
        return self._assemble_problem(columns, objective, surrogate, count_edges)


OBJECTIVE_CLASSES: dict[str, type[Objective]] = {
    "modularity": Modularity,
    "cpm": ConstantPotts,
    "codelength": MapEquation,
    "nedindex": Nedindex,
}


def make_problem(
    graph: Graph,
    objective: str,
    resolution: float | None,
    pool: ThreadPool,
    starts: np.ndarray | None = None,
    options: ObjectiveOptions = DEFAULT_OPTIONS,
) -> Problem:
    """Return the problem of the objective with this name on ``graph``."""
    return OBJECTIVE_CLASSES[objective](graph, pool, starts, options).make_problem(resolution)
