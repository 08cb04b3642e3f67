"""Objectives with state beyond column sums, against their formulas."""

import numpy as np
import pytest
from support import make_planted_graph

from nedcore.runtime.pool import ThreadPool
from nedgraph.detect.engine.objectives import make_problem
from nedgraph.detect.engine.problem import KernelObjective, Searcher, make_singletons

GRAPH = make_planted_graph(60, 240, 4)
MATRIX = GRAPH.to_scipy().toarray()
MATRIX += np.diag(MATRIX.diagonal())  # A loop counts twice.


def check_values_and_gains(problem, compute_expected):
    searcher, labels = Searcher(ThreadPool(), 0), make_singletons(60)
    search = searcher.bind(problem.with_limits(max_size=60))  # A limit makes the gains exact.
    search.run_v_cycle(labels, False)
    search.run_v_cycle(labels, True)
    expected = compute_expected(labels)
    assert search.compute_value(labels) == pytest.approx(expected)
    assert search.gain == pytest.approx(expected - compute_expected(np.arange(60)))
    coarse = searcher.contract_clusters(problem, labels)
    assert 1 < coarse.network.n < 30
    value = searcher.bind(coarse).compute_value(make_singletons(coarse.network.n))
    assert value == pytest.approx(expected)


@pytest.mark.parametrize("large_entries", [0, 2**62])
def test_sparse_masses_by_layer(large_entries):
    rng = np.random.default_rng(0)
    masses = rng.random((60, 9)) * (rng.random((60, 9)) < 0.3)
    problem = make_problem(GRAPH, "modularity", None, ThreadPool())
    network = problem.network.with_vectors(*np.int32(masses.nonzero()), masses[masses > 0])
    objective = KernelObjective("multislice", np.array([[0.8]]))
    parameters = problem.parameters._replace(large_entries=large_entries)
    problem = problem._replace(network=network, objective=objective, parameters=parameters)
    quality = MATRIX - 0.8 * masses @ masses.T
    check_values_and_gains(problem, lambda labels: quality[labels[:, None] == labels].sum() / 2)


def test_the_exit_flow_of_a_parent_module():
    problem = make_problem(GRAPH, "codelength", None, ThreadPool())
    scale, _, _ = problem.objective.values[0]
    problem.objective.values[0, 2] = 25

    def sum_terms(flows):
        return sum(flow * np.log(flow * scale) for flow in flows if flow > 0)

    def compute_expected(labels):
        exits = np.bincount(labels, (MATRIX * (labels[:, None] != labels)).sum(axis=1)) / 2
        rates = exits + np.bincount(labels, MATRIX.sum(axis=1)) / 2
        return 2 * sum_terms(exits) - sum_terms(rates) - sum_terms([25 + exits.sum()])

    check_values_and_gains(problem, compute_expected)
