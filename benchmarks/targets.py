"""The rows of the comparison benchmark: implementations, baselines, graphs and targets."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from . import calls, file_peers, peers, search_peers, updates
from .graphs import LARGE, list_planted_graphs, read_public_sizes
from .measure import Implementation, define_implementation, identity
from .workload import require

MEDIUM_EDGES = range(15_000, 400_001)
BEST_KNOWN = {
    "karate": 0.419790,
    "dolphins": 0.528519,
    "polbooks": 0.527237,
    "football": 0.604570,
    "jazz": 0.445144,
    "celegans-metabolic": 0.453248,
    "email": 0.582829,
    "polblogs": 0.427105,
    "power": 0.940927,
    "pgpgiantcompo": 0.886787,
    "as-22july06": 0.678489,
    "cond-mat": 0.853901,
    "email-enron": 0.633039,
}
"""The highest modularity known, from published runs, VieClus or restarts of igraph."""


class Row(NamedTuple):
    """A metric from ``compare.METRICS``, with a target for its mean, for each graph, or both.

    A "memory" row without baselines is relative to the size of the graph's CSR arrays.
    """

    name: str
    metric: Literal["speed", "cost", "quality", "excess", "memory"]
    implementation: Implementation
    baselines: Sequence[Implementation]
    graphs: Sequence[str]
    mean_target: float | None = None
    target: float | None = None
    form: str = "graph"
    clusters: str = "leiden"


@define_implementation("best known", identity)
def _best_known(w):
    require(w.name in BEST_KNOWN)
    return lambda: BEST_KNOWN[w.name]


def _list_public_graphs(min_vertices: int = 0, max_vertices: float = float("inf")) -> list[str]:
    return [name for name, n in read_public_sizes().items() if min_vertices <= n <= max_vertices]


def _add_kind(kind: str, names: Sequence[str]) -> list[str]:
    return [f"{name}+{kind}" for name in names]


def list_groups() -> dict[str, list[Row]]:
    """Return the rows by group. A baseline that two rows share is measured once."""
    igraph, pages, planted = [peers.igraph_leiden], ["facebook-pages"], ["planted"]
    networkx, closeness = [peers.networkx_modularity], [peers.igraph_closeness]
    networkit = [peers.networkit_plm, peers.networkit_leiden]
    script, vote, none = [file_peers.script_integers], ["wiki-vote"], ["no graph"]
    medium = [name for name, m in read_public_sizes("m").items() if m in MEDIUM_EDGES]
    all_sizes, lfr, arcs = medium + LARGE, list_planted_graphs(), _add_kind("directed", medium)
    leidenalg, infomap = [search_peers.leidenalg_leiden], [search_peers.infomap]
    layers, graspologic = [search_peers.leidenalg_layers], [search_peers.graspologic]
    # fmt: off
    return {
        "score": [
            Row("score", "speed", calls.score, [peers.igraph_modularity], LARGE, 8),
            Row("score-medium", "speed", calls.score, [peers.igraph_modularity], medium, 4),
            Row("modularity-scipy", "speed", calls.modularity, [peers.sknetwork_modularity], LARGE,
                8, form="csr"),
            Row("modularity-networkx", "speed", calls.modularity, networkx, pages, 3,
                form="networkx"),
            Row("modularity-karate", "speed", calls.modularity, networkx, ["karate"], 5),
            Row("cluster-table", "speed", calls.clusters, [peers.cdlib_columns], pages, 1000),
            Row("score-memory", "memory", calls.score, [], LARGE),
        ],
        "score-variants": [
            Row("roles", "speed", calls.roles, [calls.score_one_extra], all_sizes, 1),
            Row(
                "cluster-graph", "speed", calls.cluster_graph, [calls.score_one_extra], all_sizes, 1
            ),
            Row("cluster-graph-igraph", "speed", calls.cluster_graph, [peers.igraph_cluster_graph],
                all_sizes, 3),
            Row("modularity-signed", "speed", calls.modularity, [peers.igraph_signed_modularity],
                _add_kind("signed", all_sizes), 1),
            Row("modularity-bipartite", "speed", calls.modularity,
                [peers.igraph_bipartite_modularity], _add_kind("bipartite", all_sizes), 1),
        ],
        "dfc": [
            Row("importance", "speed", calls.importance, closeness, pages, 100),
            Row("importance-thin", "speed", calls.importance, closeness, ["power"], 1),
            Row("dfc", "speed", calls.dfc, igraph, LARGE, 10),
            Row("dfc-slides", "speed", calls.dfc_slides, [peers.scipy_slides], ["lastfm-asia"], 30),
            Row("dfc-quality", "quality", calls.dfc, igraph, _list_public_graphs(), target=-0.005),
            Row("dfc-memory", "memory", calls.dfc, [], LARGE, target=3),
        ],
        "leiden": [
            Row("leiden", "speed", calls.leiden, igraph, LARGE, 32, 10),
            Row("leiden-networkit", "speed", calls.leiden, networkit, LARGE, 5),
            Row("leiden-medium", "speed", calls.leiden, igraph, medium, 7),
            Row("leiden-quality", "quality", calls.leiden, igraph, LARGE, 0, -0.002),
            Row("leiden-quality-medium", "quality", calls.leiden, igraph, medium, 0, -0.002),
            *(
                Row(f"{name}{suffix}", "speed", implementation, baselines, names)
                for name, implementation, baselines in (
                    ("one-thread", calls.leiden_one_worker, igraph),
                    ("equal-work", calls.leiden_two_iterations, igraph),
                    ("leidenalg", calls.leiden, leidenalg),
                    ("libreville", calls.leiden, [search_peers.libreville]),
                    ("libreville-2", calls.leiden, [search_peers.libreville_two_iterations]),
                )
                for suffix, names in (("", LARGE), ("-medium", medium))
            ),
            Row("leiden-workers", "speed", calls.leiden_two_workers, [calls.leiden_one_worker],
                LARGE, 1.5),
            Row("leiden-workers-medium", "speed", calls.leiden_two_workers,
                [calls.leiden_one_worker], medium, target=0.95),
            Row("leiden-memory", "memory", calls.leiden, [], LARGE, target=2),
        ],
        "best-known": [
            Row("leiden-best-known", "quality", calls.leiden_time_limit, [_best_known],
                list(BEST_KNOWN), target=-0.00005),
            Row("leiden-nedindex", "quality", calls.leiden_nedindex, [peers.igraph_best_nedindex],
                _list_public_graphs(0, 9999), target=0),
        ],
        "nedindex": [
            Row("nedindex-time", "cost", calls.leiden_nedindex, [calls.leiden], LARGE, target=4),
            Row("nedindex-memory", "memory", calls.leiden_nedindex, [], LARGE),
        ],
        "infomap": [
            Row("infomap", "speed", calls.infomap, infomap, LARGE, 10),
            Row("infomap-medium", "speed", calls.infomap, infomap, medium, 10),
            Row("infomap-directed", "speed", calls.infomap, infomap, arcs, 10),
            Row("infomap-networkit", "speed", calls.infomap, [search_peers.networkit_map],
                all_sizes, 3),
            Row("infomap-networkit-levels", "speed", calls.infomap,
                [search_peers.networkit_map_levels], all_sizes, 3),
            Row("codelength", "excess", calls.infomap, infomap, all_sizes, 0, 0.001),
            Row("codelength-directed", "excess", calls.infomap, infomap, arcs, 0, 0.001),
            Row("infomap-memory", "memory", calls.infomap, [], LARGE, target=3),
        ],
        "find-communities": [
            Row("find-communities", "speed", calls.find_communities, igraph, LARGE, 6),
            Row("find-communities-memory", "memory", calls.find_communities, [], LARGE, target=4),
        ],
        "auto": [
            Row("auto-ami", "quality", calls.leiden_auto_ami, [], lfr, 0.87),
            Row("auto-infomap", "quality", calls.leiden_auto_ami, [search_peers.infomap_ami], lfr,
                target=-0.01),
            Row("auto-default", "quality", calls.leiden_auto_ami, [calls.leiden_ami], lfr,
                target=-0.01),
            Row("auto-time-lfr", "cost", calls.leiden_auto_ami, [calls.leiden_ami], lfr, 4),
            Row("auto-time", "cost", calls.leiden_auto, [calls.leiden], all_sizes, 4),
            Row("auto-memory", "memory", calls.leiden_auto, [], LARGE, target=3),
        ],
        **{
            kind: [
                Row(kind, "speed", calls.leiden, layers, _add_kind(kind, medium), 30),
                Row(f"{kind}-quality", "quality", calls.leiden, layers, _add_kind(kind, medium),
                    target=0),
                Row(f"{kind}-memory", "memory", calls.leiden, [], _add_kind(kind, LARGE), target=3),
            ]
            for kind in ("signed", "bipartite")
        },
        "hierarchy": [
            Row("hierarchy", "speed", calls.hierarchy, graspologic, LARGE, 20),
            Row("hierarchy-medium", "speed", calls.hierarchy, graspologic, medium, 8),
            Row("hierarchy-quality", "quality", calls.hierarchy, graspologic, all_sizes, target=0),
            Row("hierarchy-invalid-leaves", "excess", calls.hierarchy_leaves, [], all_sizes,
                target=0),
            Row("hierarchy-memory", "memory", calls.hierarchy, [], LARGE, target=3),
        ],
        "max-size": [
            row
            for size, implementation, baseline in (
                (10, calls.leiden_max_10, search_peers.leidenalg_max_10),
                (100, calls.leiden_max_100, search_peers.leidenalg_max_100),
            )
            for row in (
                Row(f"max-{size}", "speed", implementation, [baseline], medium, 20),
                Row(f"max-{size}-quality", "quality", implementation, [baseline], medium, target=0),
                Row(f"max-{size}-memory", "memory", implementation, [], LARGE, target=3),
            )
        ],
        "update": [
            Row("update-ids", "quality", updates.update, [], all_sizes, target=0.97),
            Row("update-components", "quality", updates.update, [], ["components"], 0.999),
            Row("update-unchanged", "quality", updates.update_unchanged, [], ["components"], 1),
            Row("update-time", "cost", updates.update, [calls.leiden], all_sizes, target=1),
            Row("update-drift", "quality", updates.drift, [], medium, target=-0.005),
            Row("update-memory", "memory", updates.update, [], LARGE, target=3),
        ],
        "selection": [
            Row("linkage", "speed", calls.linkage, [peers.scipy_linkage], vote, 100),
            Row("sweep", "speed", calls.sweep_tree, [peers.igraph_cuts], vote, 200),
            Row("sweep-memory", "memory", calls.sweep_tree, [], planted),
            Row("nmi-ari", "speed", calls.nmi_ari, [peers.sklearn_nmi_ari], planted, 10,
                clusters="500"),
            Row("ami", "speed", calls.ami, [peers.sklearn_ami], planted, 50, clusters="500"),
        ],
        "cli": [
            Row("cli-integers", "speed", calls.cluster_integers, script, planted, 10),
            Row("cli-names", "speed", calls.cluster_names, [file_peers.script_names], planted, 10),
            Row("cli-memory", "memory", calls.cluster_integers, script, planted, 0.5),
            Row("help", "speed", calls.command_help, [file_peers.import_numpy], none, 1),
            Row("import", "speed", calls.import_package, [file_peers.import_sparse], none, 1 / 1.2),
            Row("import-functions", "speed", calls.import_functions, [file_peers.import_sparse],
                none, 1 / 1.2),
        ],
    }
    # fmt: on
