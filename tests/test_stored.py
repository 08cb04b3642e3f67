"""Files and pickles of earlier releases open completely. Never regenerate those under stored/."""

import json
import pickle
import pickletools
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pytest
from snapshots import take_snapshot, to_json_value
from support import get_data_path

import nedgraph as ng
from nedgraph._storage import FORMAT_VERSION, restore_object

STORED = Path(__file__).parent / "stored"
EXPECTED_RESULTS = json.loads((STORED / "2" / "results.json").read_text("utf-8"))


class Stored(NamedTuple):
    """A directory of files of one graph, with 7 vertices and 7 edges, and of its clusters."""

    directory: Path
    clusters: list
    total_weight: float
    modularity: tuple  # of the graph, and of the digraph with its rows as arcs

    def list_files(self, *stems):
        paths = [path for stem in stems for path in sorted(self.directory.glob(f"{stem}.*"))]
        assert paths
        return [path for path in paths if path.suffix != ".pickle"]

    def load(self, stem):
        return pickle.loads((self.directory / f"{stem}.pickle").read_bytes())


@pytest.fixture(params=["committed", "1", "2"])
def stored(request):
    if request.param == "committed":
        clusters = [{"Ada", "+b", "c, d"}, {"0042", "Éa", "f "}, {"lone"}]
        return Stored(STORED / "1", clusters, 9.5, (0.3975, 0.3989))
    clusters = [{"NA", " pad ", "a,b"}, {"007", "=A1", "Zoë"}, {"alone"}]
    return Stored(get_data_path("..", "stored", request.param), clusters, 12.5, (0.46, 0.4608))


@pytest.fixture(scope="module")
def format_2_results():
    """One result of each kind, pickled after all of its attributes had been read."""
    return pickle.loads((STORED / "2" / "results.pickle").read_bytes())


def check_graph(graph, stored, directed):
    assert (graph.n_nodes, graph.n_edges, graph.total_weight) == (7, 7, stored.total_weight)
    assert (graph.directed, graph.signed, graph.bipartite) == (directed, False, False)
    expected = stored.modularity[directed]
    assert ng.modularity(graph, stored.clusters) == pytest.approx(expected, abs=1e-4)


def test_files(stored):
    graphs = stored.list_files("graph", "digraph")
    for path in graphs:
        check_graph(ng.read_graph(path), stored, path.name.startswith("di"))
    markup = [path for path in graphs if path.suffix in (".graphml", ".gexf")]
    markup = [path for path in markup if b"cluster" in path.read_bytes()]
    for path in stored.list_files("partition") + markup:
        labels = ng.read_partition(path)
        assert [set(group.index) for _, group in labels.groupby(labels)] == stored.clusters


def test_pickles(stored):
    graph = stored.load("graph")
    check_graph(graph, stored, False)
    assert graph.node_data.shape == (7, 0)
    results = [stored.load("leiden"), stored.load("dfc")]
    results += [stored.load("stability").consensus, stored.load("significance").clustering]
    for result in results:
        assert sorted(map(sorted, result.communities)) == sorted(map(sorted, stored.clusters))
        assert ng.modularity(graph, result) == pytest.approx(result.modularity)
    assert stored.load("score").modularity == pytest.approx(stored.modularity[0], abs=1e-4)
    assert stored.load("compare").ari == 1


def test_old_pickles_survive_a_round_trip_through_the_current_format(stored):
    for path in stored.directory.glob("*.pickle"):
        result = stored.load(path.stem)
        copy = pickle.loads(pickle.dumps(result))
        if isinstance(result, pd.DataFrame):
            result, copy = ng.sweep_labels(result), ng.sweep_labels(copy)
        assert to_json_value(copy) == to_json_value(result)


def check_contains(actual, expected):
    """Later releases may add attributes and columns, but must keep the stored values."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            check_contains(actual[key], value)
    else:
        assert actual == expected


@pytest.mark.parametrize("pickled_again", [False, True])
@pytest.mark.parametrize("name", EXPECTED_RESULTS)
def test_format_2_results_keep_every_attribute(format_2_results, name, pickled_again):
    result = format_2_results[name]
    if pickled_again:
        result = pickle.loads(pickle.dumps(result))
    if name.endswith("sweep"):
        # The clusters are computed again, and equal sizes may be numbered in another order.
        for row, labels in ng.sweep_labels(result).items():
            assert ng.compare(labels.to_numpy(), EXPECTED_RESULTS[name][str(row)]).ari == 1
        return
    if name == "track":
        actual = to_json_value(result.attrs["changes"])
    else:
        actual = to_json_value(result) if name == "file_cover" else take_snapshot(result)
    check_contains(actual, EXPECTED_RESULTS[name])


def test_a_new_pickle_names_no_internal_module(format_2_results):
    operations = pickletools.genops(pickle.dumps(format_2_results))
    strings = {argument for _, argument, _ in operations if isinstance(argument, str)}
    assert {text for text in strings if text.startswith(("nedgraph", "nedcore"))} == {
        "nedgraph._storage"
    }


def test_a_pickle_of_a_later_format_is_refused():
    with pytest.raises(ValueError, match="upgrade nedgraph"):
        restore_object("graph", FORMAT_VERSION + 1, {})


def test_an_old_pickle_opens_before_nedgraph_is_imported_and_without_an_import_hook():
    script = (
        "import pickle, sys; print(pickle.load(open(sys.argv[1], 'rb')).metric);"
        "print([hook for hook in sys.meta_path if 'nedgraph' in repr(hook)])"
    )
    command = [sys.executable, "-c", script, STORED / "1" / "significance.pickle"]
    assert subprocess.check_output(command, text=True).split() == ["modularity", "[]"]
