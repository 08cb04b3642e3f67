"""Leiden's V-cycles on levels that are stored as shards.

The local moves are synchronous, as in DSLM (Hamann, Strasser, Wagner and Zeitz, 2018): the nodes of
one batch move at once, against frozen labels. Refinement is the same local moves from singletons,
restricted to each cluster. The first level that fits the memory budget is searched in memory.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from nedcore.distributed.contraction import find_component_links
from nedcore.distributed.moves import commit_moves, propose_moves
from nedcore.graph.assemble import build_csr
from nedcore.search.level import build_network
from nedgraph._utils.dask_tasks import Session
from nedgraph._utils.factorize import as_contiguous
from nedgraph.detect.distributed import levels
from nedgraph.detect.distributed.levels import Chunks, Level, Shard, sum_columns
from nedgraph.detect.engine.parameters import PRESETS
from nedgraph.detect.engine.problem import (
    MAX_RESOLUTION,
    KernelObjective,
    Problem,
    Searcher,
    coarsen_labels,
    make_singletons,
)
from nedgraph.detect.engine.runs import run_search
from nedgraph.detect.engine.tree import compact_labels

type Evaluator = Callable[[np.ndarray], float]  # the objective's value of compact labels

_PARAMETERS = PRESETS["strong"]  # The coarsest level is cheap compared with the others.
_MAX_ROUNDS = 24
_MAX_REFINEMENT_ROUNDS = 2
_MAX_REFINING_CYCLES = 8
# Local moves stop when a round adds less than this fraction to their gain, or while uncoarsening to
# the gain of the first V-cycle's coarsening.
_COARSENING_TOLERANCE = 0.02
_UNCOARSENING_TOLERANCE = 1e-3
# Above these ratios of groups to nodes, coarsening drops the raised resolution, or the refinement.
_MAX_RAISED_RATIO = 0.7
_MAX_REFINED_RATIO = 0.99
# Refining V-cycles start if the first V-cycle's last local moves add over this fraction to its
# gain, and stop when one adds less than the tolerance to the value.
_MIN_LAST_GAIN = 5e-3
_CYCLE_TOLERANCE = 1e-3
# If refining V-cycles add more than this fraction to the value, the structure is weak.
_WEAK_STRUCTURE_GAIN = 0.01


class MemoryBudget(NamedTuple):
    """The number of edges that the in-memory search may have, and that one task processes."""

    max_edges: int
    chunk_size: int


class Candidate(NamedTuple):
    """Compact labels and their value under the objective."""

    labels: np.ndarray
    value: float


class DistributedSearch:
    """Maximizes the weight inside clusters minus ``resolution`` times the products of masses."""

    def __init__(
        self, session: Session, resolution: float, budget: MemoryBudget, seed: int
    ) -> None:
        self.session, self.budget = session, budget
        self.resolution = min(resolution, MAX_RESOLUTION)
        self.searcher = Searcher(session.pool, seed)
        self._coarsening_gain = 0.0  # on all levels of the first V-cycle
        self._last_gain = 0.0  # of the latest local moves while uncoarsening

    def run_leiden(
        self, level: Level, compute_value: Evaluator, n_iterations: int | None
    ) -> np.ndarray:
        """Return connected clusters. ``n_iterations`` is the number of refining V-cycles.

        A raised resolution keeps the first moves from joining distinct communities, but does harm
        where there are none. So a graph with weak structure is also searched without it.
        """
        labels = self.run_v_cycle(level, None, _PARAMETERS.high_resolution_factor)
        has_converged = self._last_gain <= _MIN_LAST_GAIN * self._coarsening_gain
        if n_iterations or (n_iterations is None and not has_converged):
            first = Candidate(labels, compute_value(labels))
            best = self._run_refining_cycles(level, first, compute_value, n_iterations)
            if n_iterations is None and _exceeds(best, first, _WEAK_STRUCTURE_GAIN):
                self._coarsening_gain = 0.0
                labels = self.run_v_cycle(level, None, _PARAMETERS.plateau_factor)
                other = Candidate(labels, compute_value(labels))
                other = self._run_refining_cycles(level, other, compute_value, None)
                best = _select_better(best, other)
            labels = best.labels
        return self.split_components(level, labels)

    def run_v_cycle(
        self, level: Level, labels: np.ndarray | None, factor: float = 1.0
    ) -> np.ndarray:
        """Return improved labels, or initial ones. These coarsen at ``factor`` × resolution."""
        n = len(level.columns)
        groups = make_singletons(n)
        if level.n_edges <= self.budget.max_edges:
            chunks = levels.contract_level(self.session, level, groups, n)
            return self._search_in_memory(chunks, level.columns, labels)
        if labels is None:
            groups = self._coarsen_nodes(level, groups, factor)
            if factor > 1 and groups.max() >= _MAX_RAISED_RATIO * n:
                groups = self._coarsen_nodes(level, groups, 1.0)
        else:
            for _ in range(_MAX_REFINEMENT_ROUNDS):
                groups = self.run_round(level, groups, parents=labels)[0]
            if groups.max() >= _MAX_REFINED_RATIO * (n - 1):
                groups, labels = self._improve_labels(level, labels), None
        if groups.max() == n - 1:
            return groups
        return self._improve_labels(
            level, self._search_groups(level, groups, labels, factor)[groups]
        )

    def run_round(
        self,
        level: Level,
        labels: np.ndarray,
        factor: float = 1.0,
        parents: np.ndarray | None = None,
    ) -> tuple[np.ndarray, float]:
        """Offer each node one move, within its cluster in ``parents`` if that is not None.

        Return compact labels and the gain, which ignores the edges among simultaneous moves.
        """
        gain, resolution = 0.0, factor * self.resolution
        sizes = np.bincount(labels).astype(np.int32)
        totals = sum_columns(level.columns, labels, len(sizes))
        parents = None if parents is None else coarsen_labels(parents, labels)
        for batch in self.searcher.random.permutation(levels.BATCH_COUNT):
            state = labels, totals, parents, resolution, self.searcher.draw_seed()
            shards = [row[batch] for row in level.shards]
            results = self.session.map_values(_propose_moves, shards, *state)
            nodes, targets, link_changes = map(np.concatenate, zip(*results, strict=True))
            count, new_count = len(sizes), np.count_nonzero(targets < 0)
            labels, sizes = labels.copy(), np.r_[sizes, np.zeros(new_count, np.int32)]
            totals = np.r_[totals, np.zeros((new_count, totals.shape[1]))]
            arrays = nodes, targets, link_changes, level.columns, labels, totals, sizes
            gain += commit_moves(*arrays, resolution, count)
        return compact_labels(labels)[0], gain

    def split_components(self, level: Level, labels: np.ndarray) -> np.ndarray:
        """Return labels for the connected components of the clusters, by Borůvka's algorithm."""
        shards = [shard for row in level.shards for shard in row]
        components, parents = make_singletons(len(labels)), labels
        while True:
            links = np.concatenate(
                self.session.map_values(_find_links, shards, components, parents)
            )
            if not len(links):
                return components
            matrix = coo_array((np.ones(len(links), bool), tuple(links.T)), (len(parents),) * 2)
            merged = connected_components(matrix, directed=False)[1]
            components, parents = merged[components], coarsen_labels(parents, merged)

    def _run_refining_cycles(
        self, level: Level, best: Candidate, compute_value: Evaluator, n_iterations: int | None
    ) -> Candidate:
        for _ in range(n_iterations or _MAX_REFINING_CYCLES):
            labels = self.run_v_cycle(level, best.labels)
            previous, best = best, _select_better(best, Candidate(labels, compute_value(labels)))
            if n_iterations is None and not _exceeds(best, previous, _CYCLE_TOLERANCE):
                break
        return best

    def _coarsen_nodes(self, level: Level, labels: np.ndarray, factor: float) -> np.ndarray:
        total_gain = 0.0
        for _ in range(_MAX_ROUNDS):
            labels, gain = self.run_round(level, labels, factor)
            total_gain += gain
            if gain <= _COARSENING_TOLERANCE * total_gain:
                break
        self._coarsening_gain += total_gain
        return labels

    def _improve_labels(self, level: Level, labels: np.ndarray) -> np.ndarray:
        self._last_gain = 0.0
        for _ in range(_MAX_ROUNDS):
            labels, gain = self.run_round(level, labels)
            self._last_gain += gain
            if gain <= _UNCOARSENING_TOLERANCE * self._coarsening_gain:
                break
        return labels

    def _search_groups(
        self, level: Level, groups: np.ndarray, labels: np.ndarray | None, factor: float
    ) -> np.ndarray:
        """Contract ``groups``, and return a label for each."""
        group_count = int(groups.max()) + 1
        chunks = levels.contract_level(self.session, level, groups, group_count)
        columns = sum_columns(level.columns, groups, group_count)
        labels = None if labels is None else coarsen_labels(labels, groups)
        if chunks.row_count <= self.budget.max_edges:
            return self._search_in_memory(chunks, columns, labels)
        coarse = levels.build_coarse_level(self.session, chunks, columns, self.budget.chunk_size)
        del chunks
        return self.run_v_cycle(coarse, labels, factor)

    def _search_in_memory(
        self, chunks: Chunks, columns: np.ndarray, labels: np.ndarray | None
    ) -> np.ndarray:
        pool = self.session.pool
        sources, targets, weights = levels.gather_edges(self.session, chunks)
        csr = build_csr(len(columns), sources, targets, np.asarray(weights, float), True, pool)
        del sources, targets, weights
        network, _, max_scaled_weight, max_weight = build_network(csr, None, False, math.inf, pool)
        resolution = min(self.resolution * max_scaled_weight / max_weight, MAX_RESOLUTION)
        kind = "potts" if columns.shape[1] == 1 else "directed"
        objective = KernelObjective(kind, np.array([[resolution]]))
        problem = Problem(network.with_columns(columns), objective, objective, _PARAMETERS)
        if labels is None:
            return run_search(problem, None, None, self.searcher)
        return self.searcher.improve_labels(problem, labels)


def _select_better(first: Candidate, second: Candidate) -> Candidate:
    return second if second.value > first.value else first


def _exceeds(candidate: Candidate, reference: Candidate, fraction: float) -> bool:
    return candidate.value - reference.value > fraction * abs(candidate.value)


def _propose_moves(
    shard: Shard,
    labels: np.ndarray,
    totals: np.ndarray,
    parents: np.ndarray | None,
    resolution: float,
    seed: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    shard, labels, totals = shard.align_arrays(), as_contiguous(labels), as_contiguous(totals)
    parents = None if parents is None else as_contiguous(parents)
    return propose_moves(shard[:4], shard.columns, labels, totals, parents, resolution, seed)


def _find_links(shard: Shard, components: np.ndarray, parents: np.ndarray) -> np.ndarray:
    arrays = as_contiguous(components), as_contiguous(parents)
    return find_component_links(shard.align_arrays()[:4], *arrays)
