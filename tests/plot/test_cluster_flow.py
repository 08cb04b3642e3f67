import networkx as nx
import numpy as np
import pandas as pd
import pytest
from support import make_karate_graph

import nedgraph as ng


def test_lines_join_clusters_with_common_vertices_without_crossing():
    table = pd.DataFrame({"$a{$": list("xxxxyyy"), "fine": [1, 1, 2, 2, 0, 0, 0]})
    ax = ng.plot.flow(table)
    ax.figure.canvas.draw()
    name_at = {tuple(text.xy): text.get_text() for text in ax.texts}
    lines = [[name_at[tuple(end)] for end in line] for line in ax.collections[2].get_segments()]
    assert lines == [["x", "1"], ["x", "2"], ["y", "0"]]
    assert [name_at[point] for point in sorted(name_at) if point[1] == 1] == ["1", "2", "0"]
    assert ax.collections[3].get_sizes() / ax.collections[1].get_sizes()[0] == pytest.approx(
        [3 / 4, 2 / 4, 2 / 4]
    )


def test_sweep_has_one_row_per_resolution():
    table = ng.sweep(make_karate_graph(), "leiden", resolutions=[0.5, 1, 2])
    ax = ng.plot.flow(table.sort_values("modularity"))
    assert [len(row.get_offsets()) for row in ax.collections[1::2]] == table["n_clusters"].tolist()
    assert ax.get_ylabel() == "resolution"


def test_small_clusters_and_unassigned_vertices_are_omitted():
    ax = ng.plot.flow(pd.DataFrame({1: [-1] * 200, 2: np.arange(200) // 2}))
    assert [len(row.get_offsets()) for row in ax.collections[1::2]] == [0, 40]
    assert "the 40 largest" in ax.get_title()


def test_too_many_clusterings_are_rejected():
    with pytest.raises(ValueError, match="1 to 30 clusterings, and the table has 34"):
        ng.plot.flow(ng.sweep(make_karate_graph(), "single"))


@pytest.mark.parametrize("step_name", ["graph", "layer"])
def test_tracked_clusters_are_drawn_over_time_with_stable_colors(step_name):
    first = nx.disjoint_union(nx.complete_graph(5), nx.complete_graph(4))
    second = nx.compose(first, nx.complete_graph(range(20, 26)))
    second.remove_node(0)
    ax = ng.plot.flow(ng.track({"Thu": first, "Fri": second}).rename(columns={"graph": step_name}))
    assert [tick.get_text() for tick in ax.get_yticklabels()] == ["Thu", "Fri"]
    name_at = {tuple(text.xy): text.get_text() for text in ax.texts}
    lines = [[name_at[tuple(end)] for end in line] for line in ax.collections[2].get_segments()]
    assert lines == [["0", "0"], ["1", "1"]]
    before, after = ax.collections[1::2]
    assert after.get_sizes() / before.get_sizes()[0] == pytest.approx([6 / 5, 4 / 5, 4 / 5])
    assert after.get_facecolors()[1:].tolist() == before.get_facecolors().tolist()


def test_hierarchy_table_has_one_row_per_level():
    table = ng.hierarchy(make_karate_graph(), max_size=5).to_frame()
    counts = [len(row.get_offsets()) for row in ng.plot.flow(table).collections[1::2]]
    assert counts == table.groupby("level")["cluster"].nunique().tolist()


def test_node_column_is_not_drawn_as_a_clustering():
    ax = ng.plot.flow(pd.DataFrame({"node": list("abc"), "coarse": 0, "fine": [0, 0, 1]}))
    assert [tick.get_text() for tick in ax.get_yticklabels()] == ["coarse", "fine"]
