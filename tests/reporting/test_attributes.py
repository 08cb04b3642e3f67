import networkx as nx
import numpy as np
import pandas as pd
import pytest
from reporting.embedded import get_visible_text, read_embedded

import nedgraph as ng
from nedgraph.reporting.attributes import read_vertex_data
from nedgraph.reporting.enrichment import find_over_represented

RANKS = np.arange(400) // 100


def make_graph(**columns):
    graph = nx.path_graph(len(RANKS))
    nx.set_node_attributes(graph, pd.DataFrame(columns).to_dict("index"))
    return ng.Graph(graph)


def find_entries(**columns):
    attributes = read_vertex_data(make_graph(**columns), "group").attributes
    return find_over_represented(attributes, RANKS, 4)


def find_texts(**columns):
    return [[entry["text"] for entry in entries] for entries in find_entries(**columns)]


def test_over_represented_values_are_detected_without_false_positives():
    rng = np.random.default_rng(0)
    kinds = np.where(np.arange(400) < 80, "kinase", rng.choice(["a", "b", ""], 400))
    results = find_entries(
        kind=kinds,
        level=rng.normal(size=400) + 5 * (RANKS == 3),
        noise=rng.integers(5, size=400),
        id=np.arange(400).astype(str),
        lists=[[1]] * 400,
        empty=np.nan,
        x=RANKS,
        group=RANKS,
    )
    assert results[0][0] == {
        "attribute": "kind",
        "text": "kind: kinase",
        "fraction": pytest.approx(80 / (kinds[:100] != "").sum(), abs=1e-4),
        "overall_fraction": pytest.approx(80 / (kinds != "").sum(), abs=1e-6),
    }
    assert results[3][0]["text"].startswith("level above ")
    assert {entry["attribute"] for entries in results for entry in entries} == {"kind", "level"}


def test_random_numbers_are_rarely_over_represented():
    rng = np.random.default_rng(0)
    samples = [find_texts(a=rng.normal(size=400), b=rng.integers(60, size=400)) for _ in range(20)]
    assert sum(any(texts) for texts in samples) <= 1


def test_integer_measurements_are_described_by_ranges():
    ages = np.r_[np.resize(np.arange(18, 30), 100), np.resize(np.arange(30, 42), 100)]
    ages = np.r_[ages, np.resize(np.arange(42, 55), 100), np.resize(np.arange(55, 90), 100)]
    expected = ["age below 30", "age from 30 to 41", "age from 42 to 54", "age above 54"]
    assert find_texts(age=ages) == [[text] for text in expected]
    assert find_texts(age=pd.Series([None, *ages[1:]], dtype=object))[3] == ["age above 54"]


def test_integer_categories_are_described_by_values():
    departments = np.random.default_rng(0).integers(10, 40, 400)
    departments[:200] = np.r_[[7] * 100, [3, 45] * 50]
    assert find_texts(team=departments)[:2] == [["team: 7"], ["team: 3", "team: 45"]]


def test_large_numbers_have_no_exponent():
    salaries = np.r_[
        np.resize(np.arange(20_440, 50_441, 1000), 300), np.arange(100) % 50 * 999.5 + 6e4
    ]
    assert find_texts(salary=salaries)[3] == ["salary above 50,440"]


def test_text_is_used_and_coordinates_are_listed_as_ignored():
    texts = np.where(RANKS == 0, "first", "other")
    page = ng.report(make_graph(position=texts, color=texts, x=RANKS), RANKS, n_rewirings=0)
    entries = read_embedded(page, "data")["clusters"][0]["attributes"]
    assert [entry["text"] for entry in entries] == ["position: first", "color: first"]
    assert "drawing coordinates are not tested: x." in get_visible_text(page)


def test_label_column_has_display_names_only_if_they_are_distinct():
    names = [None, *(f"user {v}" for v in range(1, 400))]
    assert read_vertex_data(make_graph(Label=names), None).format_names([0, 1]) == ["0", "user 1"]
    assert read_vertex_data(make_graph(label=np.arange(400)), None).labels is None
    named = nx.path_graph(["a", "b", "b (2)"])
    nx.set_node_attributes(named, {name: name[0] for name in named}, "label")
    assert read_vertex_data(ng.Graph(named), None).format_names([2]) == ["b (2)"]
    assert find_texts(label=np.where(RANKS == 0, "spam", "ham"))[0] == ["label: spam"]
