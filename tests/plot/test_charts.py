import sys

import numpy as np
import pandas as pd
import pytest
from support import make_bridge_graph, make_karate_graph

import nedgraph as ng


def test_sweep_draws_the_baseline_without_a_one_cluster_row():
    table = ng.sweep(make_karate_graph(), "single", n_clusters=[4, 5, 6], truth=[0] * 17 + [1] * 17)
    lines = {line.get_label(): line for line in ng.plot.sweep(table).lines}
    assert list(lines) == ["NEDindex", "modularity", "NMI", "NEDindex of one cluster (0.357)"]
    assert lines["NEDindex"].get_xdata().tolist() == [4, 5, 6]
    assert lines["NEDindex"].get_ydata() == pytest.approx([0.0955, 0.0636, 0.0398], abs=5e-5)
    assert lines["NEDindex of one cluster (0.357)"].get_ydata()[0] == pytest.approx(0.3569, 1e-3)


def test_sweep_draws_the_requested_columns():
    table = ng.sweep(make_bridge_graph())
    assert [line.get_label() for line in ng.plot.sweep(table, "coverage").lines] == ["coverage"]
    lines = ng.plot.sweep(table, ["nedindex", "conductance", "coverage"]).lines[:3]
    assert len({line.get_color() for line in lines}) == 3
    assert "#1f77b4" not in {
        line.get_color() for line in lines
    }  # too similar to the color of NEDindex
    with pytest.raises(ValueError, match="no column 'nmi'; it has"):
        ng.plot.sweep(table, ["nmi"])
    with pytest.raises(TypeError, match="table that sweep returns"):
        ng.plot.sweep(make_bridge_graph())


def test_sweep_shows_the_agreement_between_seeds():
    table = ng.sweep(make_karate_graph(), "leiden", resolutions=[0.5, 1, 4], n_runs=3)
    ax = ng.plot.sweep(table)
    assert ax.get_legend().get_texts()[2].get_text() == "agreement between seeds"
    assert ax.lines[2].get_ydata().tolist() == table["agreement"].tolist()


def test_quality_draws_a_labeled_marker_per_cluster():
    ax = ng.plot.quality(ng.score(make_bridge_graph(), [r"$\a$"] * 2 + ["b"] * 4))
    ax.figure.canvas.draw()
    assert ax.collections[0].get_offsets().tolist() == [[2, 0.5], [4, 0.5]]
    assert {text.get_text() for text in ax.texts} == {r"$\a$", "b"}


def test_quality_counts_clusters_without_a_value():
    ax = ng.plot.quality(ng.score(make_bridge_graph(), [0] * 6))
    assert ax.get_title() == "1 cluster; 1 without a value"


def test_coincident_clusters_merge_into_a_larger_marker():
    table = pd.DataFrame({"size": np.r_[[2] * 100_000, 900], "ned": np.r_[[0.5] * 100_000, 0.1]})
    ax = ng.plot.quality(table, "ned")
    merged, single = ax.collections[0].get_sizes()
    assert merged > single
    assert ax.get_xscale() == "log"


def test_missing_matplotlib_raises_with_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ModuleNotFoundError, match="install matplotlib"):
        ng.plot.quality(ng.score(make_bridge_graph(), [0] * 6))
