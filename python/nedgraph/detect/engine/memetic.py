"""A memetic search that improves a partition until a deadline.

The population is stored by generation. Three partitions of one generation are recombined into one
of the next, and new runs are added to the first, so the search does not stall.
Biedermann, Henzinger, Schulz and Schuster (2018), Memetic graph clustering.
"""

import math
from collections import defaultdict
from functools import reduce
from threading import Lock
from time import monotonic

import numpy as np

from nedcore.runtime.pool import ThreadPool
from nedcore.search.partitions import intersect_partitions
from nedgraph.detect.engine.constraints import Constraints
from nedgraph.detect.engine.problem import Problem, Searcher, coarsen_labels, make_singletons
from nedgraph.detect.engine.repair import ConstraintRepair

_PARENT_COUNT = 3
_MUTATION_COUNT = 4
_MAX_CORE_FRACTION = 0.9  # of the nodes; more core groups are not worth contracting
_POLL_SECONDS = 0.03


def run_from_random_start(problem: Problem, searcher: Searcher) -> np.ndarray:
    """Return the result of a run from a perturbed partition, which adds diversity."""
    labels, random = make_singletons(problem.network.n), searcher.random
    factor = 2 ** random.uniform(-1, 2)
    searcher.bind(problem).run_v_cycle(labels, refine=False, resolution_factor=factor, max_passes=1)
    is_shuffled = random.random(len(labels)) < random.uniform(0, 0.5)
    if problem.is_unconstrained:
        labels[is_shuffled] = labels[is_shuffled][::-1]
    return searcher.improve_labels(problem, labels, 3)


def _contract_core_groups(
    problem: Problem, parents: list[np.ndarray], searcher: Searcher
) -> tuple[Problem, np.ndarray, np.ndarray] | None:
    """Return the problem on the parents' intersection, the groups, and the first parent on it."""
    groups = reduce(intersect_partitions, parents)
    if groups.max() + 1 > _MAX_CORE_FRACTION * problem.network.n:
        return None
    return searcher.contract_clusters(problem, groups), groups, coarsen_labels(parents[0], groups)


def combine_pair(
    problem: Problem, better: np.ndarray, other: np.ndarray, searcher: Searcher
) -> np.ndarray:
    """Return labels no worse than ``better``, from one search of the pair's core groups."""
    if (contracted := _contract_core_groups(problem, [better, other], searcher)) is None:
        return better
    core, groups, labels = contracted
    candidates = [searcher.improve_labels(core, labels), searcher.run_leiden(core)]
    return searcher.sort_by_value(core, candidates)[0][groups]


def recombine_parents(
    problem: Problem, parents: list[np.ndarray], searcher: Searcher
) -> np.ndarray:
    """Return labels no worse than the first parent, from a recursive search of the core groups."""
    if searcher.is_timed_out or not (
        contracted := _contract_core_groups(problem, parents, searcher)
    ):
        return parents[0]
    core, groups, best = contracted
    candidates = [searcher.improve_labels(core, best, 1), searcher.run_leiden(core)]
    candidates += [run_from_random_start(core, searcher) for _ in parents[1:]]
    best = recombine_parents(core, searcher.sort_by_value(core, candidates), searcher)
    for _ in range(_MUTATION_COUNT):
        perturbed = core.scale_resolution(2 ** searcher.random.uniform(-1, 1))
        mutant = searcher.improve_labels(perturbed, best, 1)
        best = searcher.sort_by_value(core, [searcher.run_leiden(core, mutant), best])[0]
    return searcher.improve_labels(problem, best[groups], 1)


class _Population:
    def __init__(self, problem: Problem, n_clusters: int | None) -> None:
        self._problem, self._n_clusters = problem, n_clusters
        self._relaxed = problem.with_limits(min_size=1)
        self._generations: dict[int, list[tuple[float, np.ndarray]]] = defaultdict(list)
        self._lock, self._start_time = Lock(), monotonic()
        self.best_value, self.best_labels = -math.inf, np.empty(0, np.int32)

    def add_feasible(self, labels: np.ndarray, generation: int, searcher: Searcher) -> None:
        """Add feasible labels, and recombine their generation if it is complete."""
        value = searcher.compute_value(self._problem, labels)
        with self._lock:
            if value > self.best_value:
                self.best_value, self.best_labels = value, labels
            self._generations[generation].append((value, labels))
            if len(self._generations[generation]) < _PARENT_COUNT or searcher.is_timed_out:
                return
            entries = sorted(self._generations.pop(generation), key=lambda entry: -entry[0])
        child = recombine_parents(self._relaxed, [labels for _, labels in entries], searcher)
        self._add_repaired(child, generation + 1, searcher)

    def add_runs(self, searcher: Searcher) -> None:
        """Add new runs until the deadline."""
        while not searcher.is_timed_out:
            self._add_repaired(searcher.run_leiden(self._relaxed), 0, searcher)
            self._add_repaired(run_from_random_start(self._relaxed, searcher), 0, searcher)
            self.report_progress(searcher)

    def report_progress(self, searcher: Searcher) -> None:
        duration = max(searcher.deadline - self._start_time, 1e-9)
        searcher.pool.report_progress((monotonic() - self._start_time) / duration)

    def _add_repaired(self, labels: np.ndarray, generation: int, searcher: Searcher) -> None:
        if searcher.is_timed_out:  # The run was interrupted, so it is not worth repairing.
            return
        constraints = Constraints(self._problem, self._n_clusters, searcher)
        labels = constraints.split_disconnected(labels)
        repaired = ConstraintRepair(constraints).run_attempts(labels, 1, until_feasible=False)
        if repaired is not None:
            self.add_feasible(repaired, generation, searcher)


def run_memetic_search(
    problem: Problem, n_clusters: int | None, labels: np.ndarray, searcher: Searcher
) -> np.ndarray:
    """Return the best partition found by the deadline, which is no worse than ``labels``."""
    from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait

    population = _Population(problem, n_clusters)
    population.add_feasible(labels, 0, searcher)
    if searcher.pool.size == 1 or problem.network.n_entries >= problem.parameters.large_entries:
        population.add_runs(searcher)  # The workers share each run, and its memory.
        return population.best_labels
    seeds = searcher.random.integers(2**32, size=searcher.pool.size).tolist()
    workers = [Searcher(ThreadPool(), seed, searcher.deadline) for seed in seeds]
    with ThreadPoolExecutor(len(workers), "nedgraph") as executor:
        try:
            pending = {executor.submit(population.add_runs, worker) for worker in workers}
            while pending:
                done, pending = wait(pending, _POLL_SECONDS, FIRST_EXCEPTION)
                for future in done:
                    future.result()
                population.report_progress(searcher)
        finally:
            for worker in workers:
                worker.deadline = -math.inf
    return population.best_labels
