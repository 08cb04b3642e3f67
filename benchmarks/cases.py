"""Every public function and command with its peers: the cases of the matrix and of asv."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from . import calls, file_peers, integrations, peers, search_peers, updates
from .measure import Implementation
from .shapes import SHAPES
from .workload import FORMS, Workload

SIZES = (30, 30_000, 1_000_000)
CLUSTERS = ("2", "n/2")
ALL_SHAPES = (*SHAPES, "planted+signed", "planted+bipartite")


class Job(NamedTuple):
    """A nedgraph call, its peer implementations, and the inputs to run it on.

    All functions share one input conversion, so only a few cover ``FORMS`` by default.
    ``kind_peers`` replace ``peers`` on signed and bipartite graphs.
    """

    implementation: Implementation
    peers: Sequence[Implementation] = ()
    clusters: Sequence[str] = ("leiden",)
    forms: Sequence[str] = ("graph",)
    accepts_any_form: bool = True
    kind_peers: Sequence[Implementation] = ()

    def list_workloads(
        self, shape: str, size: int, forms: Sequence[str] | None = None
    ) -> Iterator[Workload]:
        """Yield the workloads on one graph, in ``forms`` or in the job's default forms."""
        for form in forms or self.forms:
            if self.accepts_any_form or form in self.forms:
                yield from (Workload(shape, size, form, clusters) for clusters in self.clusters)


def _make_fixed_job(
    implementation: Implementation, *baselines: Implementation, **inputs: Any
) -> Job:
    """Return a job that has a single input form, such as a file."""
    return Job(implementation, baselines, accepts_any_form=False, **inputs)


_MODULARITY = (peers.igraph_modularity, peers.sknetwork_modularity, peers.networkx_modularity)
_LEIDEN = (peers.igraph_leiden, peers.networkit_plm, peers.networkit_leiden, peers.sknetwork_leiden)
_LEIDEN += (search_peers.libreville,)
_LAYERS = [search_peers.leidenalg_layers]
_SUBGRAPH = (peers.igraph_subgraph, peers.scipy_subgraph)

JOBS = {
    "graph": Job(
        calls.graph,
        [peers.igraph_graph, peers.scipy_graph],
        forms=FORMS[1:],
        kind_peers=[peers.scipy_graph],
    ),
    "subgraph": _make_fixed_job(calls.subgraph, *_SUBGRAPH, kind_peers=_SUBGRAPH),
    "from_edges": _make_fixed_job(calls.from_edges, peers.igraph_from_edges),
    "modularity": Job(calls.modularity, _MODULARITY, CLUSTERS, FORMS),
    "nedindex": Job(calls.nedindex, [], CLUSTERS),
    "score": Job(calls.score, _MODULARITY, CLUSTERS),
    "score_clusters": Job(calls.clusters, [peers.cdlib_columns], CLUSTERS),
    "score_extra": Job(calls.score_extra, [], CLUSTERS),
    "roles": Job(calls.roles, [], CLUSTERS),
    "cluster_graph": Job(calls.cluster_graph, [peers.igraph_cluster_graph], CLUSTERS),
    "membership": Job(calls.membership),
    "overlap": Job(calls.overlap, [peers.networkit_lfm]),
    "report": Job(calls.report),
    "score_many": Job(calls.score_many, [peers.igraph_modularity_twice], CLUSTERS),
    "score_cover": _make_fixed_job(calls.score_cover, clusters=CLUSTERS),
    "compare": _make_fixed_job(
        calls.nmi_ari, peers.sklearn_nmi_ari, peers.igraph_nmi_ari, clusters=CLUSTERS
    ),
    "compare_ami": _make_fixed_job(calls.ami, peers.sklearn_ami, clusters=CLUSTERS),
    "compare_accuracy": _make_fixed_job(calls.accuracy, clusters=CLUSTERS),
    "importance": Job(calls.importance, [peers.igraph_closeness]),
    "dfc": Job(calls.dfc, _LEIDEN),
    "dfc_n_clusters": Job(calls.dfc_n_clusters),
    "dfc_slides": Job(calls.dfc_slides, [peers.scipy_slides]),
    "leiden": Job(calls.leiden._replace(min_runs=1), _LEIDEN, forms=FORMS, kind_peers=_LAYERS),
    "find_communities": Job(calls.find_communities, _LEIDEN),
    "leiden_n_clusters": Job(calls.leiden_n_clusters),
    "leiden_cpm": Job(calls.leiden_cpm, [peers.igraph_cpm]),
    "leiden_nedindex": Job(calls.leiden_nedindex),
    "leiden_converged": Job(calls.leiden_converged),
    "leiden_auto": Job(calls.leiden_auto),
    "leiden_min_size": Job(calls.leiden_min_size),
    "leiden_max_size": Job(calls.leiden_max_100, [search_peers.leidenalg_max_100]),
    "infomap": Job(calls.infomap, [search_peers.networkit_map_levels, search_peers.infomap]),
    "hierarchy": Job(calls.hierarchy, [search_peers.graspologic]),
    "split": Job(calls.split, clusters=["2"]),
    "update": _make_fixed_job(updates.update),
    "track": _make_fixed_job(updates.track),
    "linkage": Job(calls.linkage, [peers.scipy_linkage]),
    "sweep": Job(calls.sweep),
    "sweep_resolutions": Job(calls.sweep_resolutions, [peers.igraph_resolutions]),
    "sweep_single": Job(calls.sweep_single),
    "sweep_infomap": Job(calls.sweep_infomap),
    "sweep_labels": _make_fixed_job(calls.sweep_labels),
    "clustering_at": _make_fixed_job(calls.clustering_at),
    "sweep_tree": _make_fixed_job(calls.sweep_tree, peers.igraph_cuts),
    "sweep_kmeans": Job(calls.sweep_kmeans),
    "sweep_dfc": Job(calls.sweep_dfc),
    "sweep_leiden": Job(calls.sweep_leiden),
    "significance": Job(calls.significance, [peers.igraph_significance]),
    "stability": Job(calls.stability, [peers.igraph_stability]),
    "read_integers": _make_fixed_job(calls.read_integers, file_peers.igraph_read),
    "read_names": _make_fixed_job(calls.read_names, file_peers.igraph_read_names),
    **{
        f"read_{suffix}": _make_fixed_job(
            calls.make_reader(suffix), file_peers.make_igraph_reader(suffix)
        )
        for suffix in ("graphml", "gml", "net")
    },
    **{
        f"read_{suffix}": _make_fixed_job(calls.make_reader(suffix))
        for suffix in ("parquet", "gexf", "mtx", "npz")
    },
    "read_partition": _make_fixed_job(
        calls.read_partition, file_peers.pandas_read, clusters=CLUSTERS
    ),
    "write_csv": _make_fixed_job(
        calls.make_writer("csv"), file_peers.igraph_write, file_peers.pandas_write_edges
    ),
    "write_graphml": _make_fixed_job(calls.make_writer("graphml"), file_peers.igraph_write_graphml),
    "write_gexf": _make_fixed_job(calls.make_writer("gexf")),
    "write_parquet": _make_fixed_job(calls.make_writer("parquet")),
    "write_partition": _make_fixed_job(
        calls.write_partition, file_peers.pandas_write, clusters=CLUSTERS
    ),
    "plot_clusters": _make_fixed_job(calls.plot_clusters, clusters=CLUSTERS),
    "plot_quality": _make_fixed_job(calls.plot_quality, clusters=CLUSTERS),
    "plot_potential": _make_fixed_job(calls.plot_potential),
    "plot_sweep": _make_fixed_job(calls.plot_sweep),
    "plot_flow": _make_fixed_job(calls.plot_flow),
    **{
        f"{library}_{name}": _make_fixed_job(*pair, forms=[form])
        for library, pairs, form in (
            ("sklearn", integrations.ESTIMATORS, "csr"),
            ("scanpy", integrations.SCANPY, "csr"),
            ("backend", integrations.NETWORKX, "networkx"),
        )
        for name, pair in pairs.items()
    },
    "cli_cluster": _make_fixed_job(calls.cluster_integers, file_peers.script_integers),
    "cli_cluster_names": _make_fixed_job(calls.cluster_names, file_peers.script_names),
    "cli_cluster_leiden": _make_fixed_job(calls.cluster_leiden, file_peers.script_integers),
    "cli_cluster_infomap": _make_fixed_job(calls.make_cluster_command("--method", "infomap")),
    "cli_cluster_hierarchy": _make_fixed_job(calls.make_cluster_command("--hierarchy")),
    "cli_cluster_overlapping": _make_fixed_job(calls.make_cluster_command("--overlapping")),
    "cli_cluster_previous": _make_fixed_job(calls.cluster_previous),
    "cli_report": _make_fixed_job(calls.command_report),
    "cli_score": _make_fixed_job(calls.command_score, file_peers.script_score, clusters=CLUSTERS),
    "cli_sweep": _make_fixed_job(calls.command_sweep),
    "cli_compare": _make_fixed_job(calls.command_compare, clusters=CLUSTERS),
    "cli_info": _make_fixed_job(calls.command_info, file_peers.script_info),
}
