"""``--hierarchy``, ``--previous`` and the options of the map equation."""

import networkx as nx
import pytest
from support import make_karate_graph

import nedgraph as ng


def format_edge_list(graph):
    return "".join(f"{u} {v}\n" for u, v in graph.edges)


def get_labels(outcome):
    return [int(row["cluster"]) for row in outcome.rows]


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("", {}),
        ("--max-size 5 --min-size 2", {"max_size": 5, "min_size": 2}),
        ("--method infomap --max-size 5", {"objective": "codelength", "max_size": 5}),
        ("--method infomap", {"objective": "codelength", "max_size": None}),
        ("--objective codelength", {"objective": "codelength", "max_size": None}),
        ("--markov-time 0.5", {"objective": "codelength", "max_size": None, "markov_time": 0.5}),
    ],
)
def test_hierarchy_matches_the_library_function(run, flags, options):
    line, tree = (
        f"cluster karate.csv --hierarchy {flags}",
        ng.hierarchy(make_karate_graph(), **options),
    )
    assert get_labels(run(line)) == tree.to_frame()["cluster"].tolist()
    fields = run(f"{line} --json").json
    assert (len(fields["levels"]), len(fields["rows"])) == (tree.n_levels, len(tree.to_frame()))
    assert fields["levels"][-1]["largest"] == tree.leaves.sizes.max()
    expected = tree.codelength if "objective" in options else None
    assert fields.get("multilevel_codelength") == expected


def test_summary_counts_oversized_leaves(run):
    line = "cluster g --hierarchy --max-size 5 --min-size 2 --json"
    outcome = run(line, g=format_edge_list(nx.star_graph(20)))
    assert outcome.json["n_oversized"] == 1
    assert "1 leaf exceeds --max-size" in outcome.err


def test_markov_time_selects_infomap(run):
    expected = ng.infomap(make_karate_graph(), markov_time=3).labels.tolist()
    assert get_labels(run("cluster karate.csv --markov-time 3")) == expected
    assert get_labels(run("cluster karate.csv --markov-time 3 --objective codelength")) == expected
    fields = run("cluster g --bipartite --markov-time 2 --json", g="user,item\na,x\nb,y\n").json
    assert fields["method"] == "infomap"


def test_node_sizes_are_read_from_an_attribute(run):
    nodes = "id,tokens\n" + "".join(f"{v},10\n" for v in range(1, 35))
    line = "cluster karate.csv --nodes n --node-sizes tokens --max-size 50 --json"
    assert max(run(line, n=nodes).json["sizes"]) == 5


def test_update_preserves_ids_and_reports_changes(run):
    graph = nx.ring_of_cliques(4, 5)
    previous = "node,cluster\n" + "".join(f"{v},{10 * (v // 5 + 1)}\n" for v in graph)
    outcome = run("cluster g --previous p --json", g=format_edge_list(graph), p=previous)
    assert (outcome.json["changes"], outcome.json["clusters"]) == ([], [10, 20, 30, 40])
    graph.add_edges_from([(20, 5), (20, 6), (30, 31)])
    outcome = run("cluster g --previous p --json", g=format_edge_list(graph))
    changes = {row["cluster"]: row["change"] for row in outcome.json["changes"]}
    assert changes == {20: "grew", 41: "born"}
    assert "1 grew" in outcome.err
    assert "records no objective" in outcome.err


@pytest.mark.parametrize(
    "flags", ["", "--resolution 20", "--max-size 5", "--method infomap", "-k 2", "--min-size 100"]
)
def test_update_from_labels_preserves_clusters_of_any_scale(run, flags):
    before = run(f"cluster g {flags}", g=format_edge_list(nx.ring_of_cliques(60, 5))).out
    assert run("cluster g --previous p", p=before).out == before


@pytest.mark.parametrize("name", ["p.parquet", "p.json"])
@pytest.mark.parametrize(
    ("flags", "function", "options"),
    [
        ("--resolution 2 --max-size 6", ng.leiden, {"resolution": 2, "max_size": 6}),
        ("--markov-time 2", ng.infomap, {"markov_time": 2}),
        ("--confidence", ng.find_communities, {}),
    ],
)
def test_update_from_a_stored_state_matches_the_object(run, name, flags, function, options):
    assert run(f"cluster karate.csv {flags} -o {name}").status == 0
    graph = nx.relabel_nodes(nx.karate_club_graph(), lambda v: v + 1)
    graph.add_edges_from(nx.complete_graph(range(33, 45)).edges)
    outcome = run(f"cluster g --previous {name} --json", g=format_edge_list(graph))
    expected = ng.update(ng.read_graph("g"), function(make_karate_graph(), **options))
    assert outcome.json["labels"] == expected.labels.tolist()
    assert outcome.json["objective"] == expected.objective
    assert outcome.json.get("resolution") == expected.resolution
    assert "records no objective" not in outcome.err


@pytest.mark.parametrize(
    ("name", "flags"),
    [("p.parquet", "--hierarchy"), ("p.json", ""), ("p.csv", "--hierarchy --max-size 5")],
)
def test_hierarchy_update_changes_only_the_new_cluster(run, name, flags):
    edges = format_edge_list(nx.ring_of_cliques(40, 5))
    before = run("cluster g --hierarchy --max-size 5", g=edges).out
    assert run(f"cluster g --hierarchy --max-size 5 -o {name}").status == 0
    line = f"cluster g --previous {name} {flags}"
    assert run(line).out == before
    outcome = run(f"{line} --json", g=edges + "900 901\n")
    assert [(row["level"], row["change"]) for row in outcome.json["changes"]] == [(0, "born")]
    assert f"changes to the clusters of {name}: 1 born" in outcome.err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--markov-time 2 --method leiden", "--markov-time 2.0 requires --objective codelength"),
        ("--markov-time 2 --method dfc", "--markov-time needs --method leiden or infomap"),
        ("--markov-time 0", "--markov-time must be from"),
        ("--previous factions.csv --overlapping", "--overlapping cannot be combined"),
        ("--previous factions.csv --confidence", "cannot be combined with --confidence"),
        ("--previous factions.csv --hierarchy -k 2", "-k cannot be combined with --hierarchy"),
        ("--previous absent.csv --hierarchy", "absent.csv: No such file"),
    ],
)
def test_invalid_combination_prints_one_line(run, flags, message):
    assert message in run(f"cluster karate.csv {flags}").error
