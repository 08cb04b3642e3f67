"""Vertex sizes for ``max_size`` and CPM."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from objectives import is_connected, parametrize_cases

import nedgraph as ng

SIZES = np.random.default_rng(0).integers(1, 100, 30)


@parametrize_cases
def test_max_size_limits_the_total_in_searches_and_updates(case):
    result = case.detect(case.make_graph(0), max_size=250, node_sizes=SIZES)
    assert np.bincount(result.labels, SIZES).max() <= 250 and result.sizes.sum() == 30
    assert ng.update(case.make_graph(0), result, node_sizes=SIZES).changes.empty
    for graph in (case.make_graph(0), case.make_graph(0, m=80)):
        labels = ng.update(graph, result, node_sizes=SIZES[::-1]).labels
        assert np.bincount(labels, SIZES[::-1]).max() <= 250 and is_connected(graph, labels)


@pytest.mark.parametrize("resolution", [None, 1e-4])
def test_cpm_charges_the_product_of_the_sizes(resolution):
    graph = ng.Graph(nx.gnm_random_graph(30, 80, seed=0))
    result = ng.leiden(graph, None, "cpm", resolution, node_sizes=SIZES, n_iterations=-1)
    assert result.resolution == pytest.approx(resolution or 160 / SIZES.sum() ** 2)
    gains = graph.to_scipy().toarray() - result.resolution * np.outer(SIZES, SIZES)
    np.fill_diagonal(gains, 0)
    by_cluster = gains @ np.eye(31)[result.labels]
    assert (by_cluster[np.arange(30), result.labels] >= by_cluster.max(axis=1) - 1e-6).all()


def test_sizes_may_be_an_attribute_or_given_by_name():
    graph, by_name = nx.path_graph("dcba"), {"a": 1, "b": 1, "c": 1, "d": 3, "other": 9}
    nx.set_node_attributes(graph, by_name, "tokens")
    for sizes in ("tokens", by_name, pd.Series(by_name), [3.0, 1, 1, 1]):
        result = ng.leiden(graph, resolution=0, max_size=3, node_sizes=sizes)
        assert result.communities == [set("abc"), {"d"}]


@pytest.mark.parametrize(
    ("sizes", "options", "message"),
    [
        ([1, 0, 1], {}, "positive integers; vertex 1 has 0"),
        ([1, 1.5, 1], {}, "vertex 1 has 1.5"),
        ({0: 1, 1: 1}, {}, "vertex 2 has a missing"),
        ([1, 1], {}, "a number for each vertex"),
        (["a", "b", "c"], {}, "a number for each vertex"),
        ([1, 9, 1], {}, "vertex 1 has the size 9, above max_size"),
        ([2**30] * 3, {"max_size": 2**31}, "use a larger unit"),
        ([1, 1, 1], {"max_size": None}, "requires max_size"),
        ([1, 1, 1], {"min_size": 2}, "counts vertices"),
    ],
)
def test_invalid_sizes_are_refused(sizes, options, message):
    with pytest.raises(ValueError, match=message):
        ng.leiden(nx.path_graph(3), node_sizes=sizes, **{"max_size": 5} | options)


def test_an_update_requires_the_sizes_again():
    graph = nx.path_graph(3)
    for search in (ng.leiden, ng.hierarchy):
        with pytest.raises(ValueError, match="found with node_sizes"):
            ng.update(graph, search(graph, max_size=5, node_sizes=[2, 2, 2]))
