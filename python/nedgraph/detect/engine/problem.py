"""An objective on a network, and the state of one thread that searches it."""

import math
from functools import cache, cached_property
from time import monotonic
from typing import Any, NamedTuple

import numpy as np

from nedcore.runtime.pool import ThreadPool
from nedcore.search.level import Network
from nedcore.search.partitions import intersect_partitions
from nedcore.search.search import Search
from nedgraph.detect.engine.parameters import PRESETS, SearchParameters

NO_LIMIT = 2**31 - 1
MAX_RESOLUTION = 1e150  # Its product with two masses must not overflow.
_to_dict = cache(SearchParameters._asdict)


class Limits(NamedTuple):
    """The constraints on a move, as defined in ``nedcore/search/limits.pxd``."""

    min_size: int = 1
    max_size: int = NO_LIMIT
    keep_count: bool = False
    penalty_weight: float = math.inf
    min_gain: float = 0.0


class KernelObjective(NamedTuple):
    """A kind from ``nedcore/search/search.pyx``, and a row of its parameters for each block."""

    kind: str
    values: np.ndarray

    def scale_resolution(self, factor: float) -> KernelObjective:
        """Return a pairwise objective with its resolution multiplied by ``factor``."""
        values = self.values.copy()
        values[:, 0] = np.minimum(values[:, 0] * factor, MAX_RESOLUTION)
        return KernelObjective(self.kind, values)


class Problem(NamedTuple):
    """What to maximize. The ``surrogate`` approximates it and is pairwise, with a resolution."""

    network: Network
    objective: KernelObjective
    surrogate: KernelObjective
    parameters: SearchParameters
    limits: Limits = Limits()

    @property
    def work(self) -> int:
        """The approximate cost of one pass over the network."""
        return self.network.n_entries + self.network.n

    @property
    def is_pairwise(self) -> bool:
        return self.objective.kind == self.surrogate.kind

    @property
    def is_unconstrained(self) -> bool:
        """Whether any labels are a valid start."""
        return self.limits.max_size == NO_LIMIT and not self.network.has_fixed

    def scale_resolution(self, factor: float) -> Problem:
        """Return the problem of the surrogate, with its resolution multiplied by ``factor``."""
        surrogate = self.surrogate.scale_resolution(factor)
        parameters = self.parameters if self.is_pairwise else PRESETS["default"]
        return Problem(self.network, surrogate, surrogate, parameters, self.limits)

    def unify_blocks(self, starts: np.ndarray) -> Problem:
        """Return a pairwise problem with one row of parameters for all blocks.

        No move crosses blocks, so each block's resolution can scale its columns instead.
        """
        kind, values = self.objective if self.is_pairwise else self.surrogate
        columns = self.network.columns
        factors = np.sqrt(values[:, :1]).repeat(columns.shape[1], axis=1)
        if kind.startswith("signed"):
            factors[:, columns.shape[1] // 2 :] *= np.sqrt(values[:, 1:])
        columns *= factors.repeat(np.diff(starts), axis=0)
        unit = KernelObjective(kind, np.ones((1, 2)))
        return Problem(self.network.with_columns(columns), unit, unit, PRESETS["default"])

    def with_limits(self, **limits: Any) -> Problem:
        """Return a copy with some fields of ``limits`` replaced."""
        return self._replace(limits=self.limits._replace(**limits))

    def with_fixed(self, is_fixed: np.ndarray) -> Problem:
        """Return a copy in which exactly the nodes of the mask ``is_fixed`` never move."""
        return self._replace(network=self.network.with_fixed(is_fixed.view(np.uint8)))

    def with_size_limits(
        self, min_size: int, max_size: int | None, node_sizes: np.ndarray | None = None
    ) -> Problem:
        """Return a copy with these public arguments as limits."""
        problem = self.with_limits(min_size=min_size, max_size=min(max_size or NO_LIMIT, NO_LIMIT))
        if node_sizes is None or max_size is None:
            return problem
        return problem._replace(network=self.network.with_sizes(node_sizes))


class Searcher:
    """The thread pool, random state and deadline of a search, and its operations on problems."""

    def __init__(self, pool: ThreadPool, seed: int, deadline: float = math.inf) -> None:
        self.pool, self.deadline, self.progress_goal = pool, deadline, 0.0
        self._seed, self._seed_count = seed % 2**32, 0

    @cached_property
    def random(self) -> np.random.Generator:
        """The generator. Creating it takes as long as searching a small graph."""
        return np.random.default_rng(self._seed)

    @property
    def is_timed_out(self) -> bool:
        return monotonic() >= self.deadline

    def draw_seed(self) -> int:
        """Return a distinct seed on each call. The kernels hash it."""
        self._seed_count += 1
        return self._seed << 32 | self._seed_count

    def bind(self, problem: Problem, ignore_deadline: bool = False) -> Search:
        """Return the kernels for ``problem``."""
        timeout = math.inf if ignore_deadline else self.deadline - monotonic()
        network, objective, surrogate, parameters, limits = problem
        options = limits._asdict(), _to_dict(parameters), self.draw_seed(), timeout
        return Search(network, objective, surrogate, *options, self.pool)

    def move_nodes(self, problem: Problem, labels: np.ndarray, max_passes: int = 0) -> None:
        """Run local moves on ``labels`` in place, on this level only."""
        self.bind(problem).move_nodes(labels, max_passes)

    def run_v_cycle(
        self,
        problem: Problem,
        labels: np.ndarray,
        *,
        refine: bool = False,
        resolution_factor: float = 1.0,
        rough: bool = False,
    ) -> None:
        """Run a V-cycle in place. A ``rough`` one has ``rough_passes`` and no final local moves."""
        max_passes = problem.parameters.rough_passes if rough else 0
        self.bind(problem).run_v_cycle(labels, refine, resolution_factor, max_passes, rough)

    def run_leiden(
        self, problem: Problem, start: np.ndarray | None = None, n_iterations: int | None = None
    ) -> np.ndarray:
        """Return the connected clusters of a complete run from ``start`` or from singletons."""
        labels = make_singletons(problem.network.n) if start is None else start.copy()
        self.bind(problem).run_leiden(labels, n_iterations, True, self.progress_goal)
        return labels

    def improve_labels(
        self, problem: Problem, labels: np.ndarray, n_iterations: int | None = None
    ) -> np.ndarray:
        """Return the connected clusters after refining V-cycles from ``labels``."""
        labels = labels.copy()
        self.bind(problem).run_leiden(labels, n_iterations, False, self.progress_goal)
        return labels

    def compute_value(self, problem: Problem, labels: np.ndarray) -> float:
        """Return the objective per unit of weight, up to a constant. Rounding preserves ties."""
        value = self.bind(problem).compute_value(labels)
        return round(2 * value / (problem.network.volume or 1), 12)

    def sort_by_value(self, problem: Problem, partitions: list[np.ndarray]) -> list[np.ndarray]:
        """Return the partitions in order of decreasing value."""
        if len(partitions) < 2:
            return partitions
        return sorted(partitions, key=lambda labels: -self.compute_value(problem, labels))

    def split_components(self, problem: Problem, labels: np.ndarray) -> tuple[np.ndarray, int]:
        """Return labels for the connected components of the clusters, and their number."""
        components = labels.copy()
        return components, self.bind(problem).split_components(components)

    def contract_clusters(self, problem: Problem, labels: np.ndarray) -> Problem:
        """Compact ``labels`` in place, and return the problem with one node per cluster."""
        return problem._replace(network=self.bind(problem).contract_clusters(labels))


def coarsen_labels(labels: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    """Return a label per coarse node. ``nodes`` maps to those, and must refine ``labels``."""
    result = np.empty(nodes.max() + 1, np.int32)
    result[nodes] = intersect_partitions(labels, labels)
    return result


def make_singletons(n: int) -> np.ndarray:
    """Return the labels that give each of n nodes its own cluster."""
    return np.arange(n, dtype=np.int32)
