"""nedgraph's public functions and commands, wrapped for measurement."""

import itertools
import json
from collections.abc import Callable
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np

import nedgraph as ng

from . import scores
from .measure import SEEDS, Call, Implementation, define_implementation, identity, run_python
from .peers import CPM_RESOLUTION, RESOLUTIONS, RUNS, compute_cpm
from .workload import Workload, get_scratch_path, require


def _make_getter(attribute: str) -> Callable[[Workload, Any], float]:
    return lambda w, result: getattr(result, attribute)


def _wrap_graph_call(
    function: str, quality: Any = None, max_vertices: float = 1e18, **options: Any
) -> Implementation:
    """Wrap a function that takes only a graph, of at most ``max_vertices`` vertices."""

    def prepare(w: Workload) -> Call:
        require(w.form != "dask" and w.forms.n <= max_vertices)
        return partial(attrgetter(function)(ng), w.data, **w.options, **options)

    arguments = ", ".join(f"{name}={value!r}" for name, value in options.items())
    return Implementation(f"{function}({arguments})" if options else function, prepare, quality)


def _wrap_score(name: str, extract: Callable[[Any], Any], quality: Any = None) -> Implementation:
    """Wrap ``score`` followed by ``extract`` on its result."""

    def prepare(w: Workload) -> Call:
        call = partial(ng.score, w.data, w.partition, **w.options)
        return lambda: extract(call())

    return Implementation(name, prepare, quality)


def _wrap_compare(name: str, *measures: str) -> Implementation:
    def prepare(w: Workload) -> Call:
        call = partial(ng.compare, w.labels, w.other_labels)
        return lambda: list(map(partial(getattr, call()), measures))

    return Implementation(name, prepare, lambda w, values: values[0])


def _wrap_command(
    name: str, arguments: Callable[[Workload], list[Any]], quality: Any = None
) -> Implementation:
    """Wrap a CLI command, timed as a process started like the installed script."""
    script = "import sys; from nedgraph.cli import main; sys.exit(main())"
    return Implementation(name, lambda w: partial(run_python, script, *arguments(w)), quality)


def _get_codelength(w: Workload, clustering: Any) -> float:
    """Use ``score`` as for the peers, unless the input form has its own vertex order."""
    return scores.compute_codelength(w, clustering) if w.form == "graph" else clustering.codelength


def _parse_modularity(w: Workload, process: Any) -> float:
    return json.loads(process.output)["modularity"]


def _wrap_partition_call(function: str, *arguments: Any) -> Implementation:
    """Wrap a function of a graph and a partition."""

    def prepare(w: Workload) -> Call:
        require(w.form != "dask")
        return partial(getattr(ng, function), w.data, w.partition, *arguments, **w.options)

    return Implementation(function, prepare)


@define_implementation("Graph")
def graph(w: Workload) -> Call:
    forms = w.forms
    require(w.form != "dask")
    if "bipartite" in forms.kind:
        require(w.form in ("csr", "pandas", "strings", "arrow", "polars"))
    data = forms.block if "bipartite" in forms.kind and w.form == "csr" else getattr(forms, w.form)
    return partial(ng.Graph, data, **w.options, **forms.kind)


@define_implementation("Graph.subgraph")
def subgraph(w: Workload) -> Call:
    return partial(w.data.subgraph, np.asarray(w.data.nodes)[::2])


@define_implementation("Graph.from_edges")
def from_edges(w: Workload) -> Call:
    forms = w.forms
    return partial(
        ng.Graph.from_edges, *forms.columns.values(), directed=forms.directed, **forms.kind
    )


@define_implementation("modularity", identity)
def modularity(w: Workload) -> Call:
    return partial(ng.modularity, w.data, w.partition, **w.options)


@define_implementation("nedindex")
def nedindex(w: Workload) -> Call:
    return partial(ng.nedindex, w.data, w.partition, **w.options)


score = _wrap_score("score", lambda s: s.to_dict(), lambda w, values: values["modularity"])
clusters = _wrap_score("score.clusters", lambda s: s.clusters, lambda w, t: t["conductance"].mean())
roles, cluster_graph, membership = map(
    _wrap_partition_call, ("roles", "cluster_graph", "membership")
)
split = _wrap_partition_call("split", [0])


@define_implementation("score with one extra column")
def score_one_extra(w: Workload) -> Call:
    call = partial(ng.score, w.data, w.labels, extra="mean_odf")
    return lambda: call().clusters


@define_implementation("score with every extra")
def score_extra(w: Workload) -> Call:
    require(w.form != "dask")
    call = partial(ng.score, w.data, w.partition, extra=True, **w.options)
    return lambda: call().clusters


@define_implementation("report")
def report(w: Workload) -> Call:
    call = _wrap_partition_call("report").prepare(w)
    return lambda: call().save(get_scratch_path(".html"))


@define_implementation("score_many")
def score_many(w: Workload) -> Call:
    require(w.form != "dask")
    partitions = {"given": w.partition, "halves": w._replace(clusters="2").partition}
    return partial(ng.score_many, w.data, partitions, **w.options)


@define_implementation("score_cover")
def score_cover(w: Workload) -> Call:
    require(w.form == "graph")
    return partial(ng.score_cover, w.data, w.sets + w._replace(clusters="3").sets)


nmi_ari = _wrap_compare("compare: NMI and ARI", "nmi", "ari")
ami = _wrap_compare("compare: AMI", "ami")
accuracy = _wrap_compare("compare: accuracy", "accuracy")

# Exact closeness needs a search from every vertex, which is infeasible for a million vertices.
importance = _wrap_graph_call(
    "importance", lambda w, table: table["closeness"].mean(), max_vertices=100_000
)
dfc = _wrap_graph_call("dfc", _make_getter("modularity"))
dfc_n_clusters = _wrap_graph_call("dfc", _make_getter("modularity"), n_clusters=10)
dfc_slides = _wrap_graph_call("dfc", _make_getter("modularity"), n_clusters=10, refine=False)


def _prepare_seeded_leiden(w: Workload) -> Call:
    call, seeds = _wrap_graph_call("leiden").prepare(w), itertools.count()
    return lambda: call(seed=next(seeds))


leiden = Implementation(
    "leiden", _prepare_seeded_leiden, _make_getter("modularity"), min_runs=SEEDS
)
leiden_one_worker = _wrap_graph_call("leiden", _make_getter("modularity"), workers=1)
leiden_two_workers = _wrap_graph_call("leiden", _make_getter("modularity"), workers=2)
leiden_n_clusters = _wrap_graph_call("leiden", _make_getter("modularity"), n_clusters=10)
leiden_cpm = _wrap_graph_call("leiden", compute_cpm, objective="cpm", resolution=CPM_RESOLUTION)
leiden_nedindex = _wrap_graph_call("leiden", _make_getter("nedindex"), objective="nedindex")
leiden_time_limit = _wrap_graph_call("leiden", _make_getter("modularity"), time_limit=5)
leiden_two_iterations = _wrap_graph_call("leiden", _make_getter("modularity"), n_iterations=2)
leiden_converged = _wrap_graph_call("leiden", _make_getter("modularity"), n_iterations=-1)
leiden_min_size = _wrap_graph_call("leiden", _make_getter("modularity"), min_size=5)
leiden_max_10 = _wrap_graph_call("leiden", _make_getter("modularity"), max_size=10)
leiden_max_100 = _wrap_graph_call("leiden", _make_getter("modularity"), max_size=100)
find_communities = _wrap_graph_call("find_communities", _make_getter("modularity"))
leiden_auto = _wrap_graph_call("leiden", resolution="auto")
leiden_auto_ami = _wrap_graph_call("leiden", scores.compute_ami, resolution="auto")._replace(
    name="auto: AMI"
)
leiden_ami = _wrap_graph_call("leiden", scores.compute_ami)._replace(name="leiden: AMI")


@define_implementation("infomap", _get_codelength)
def infomap(w: Workload) -> Call:
    """Build a new ``Graph`` per run, since a ``Graph`` caches a digraph's stationary flow."""
    require(w.form != "dask")
    data, options = w.data, w.options
    return lambda: ng.infomap(ng.Graph(data, **options))


overlap = _wrap_graph_call("overlap")
hierarchy = _wrap_graph_call("hierarchy", lambda w, tree: tree.level(0).modularity)
hierarchy_leaves = _wrap_graph_call("hierarchy", scores.count_invalid_leaves, max_size=10)

linkage = _wrap_graph_call("linkage", lambda w, tree: tree[:, 2].mean())
sweep = _wrap_graph_call("sweep")
sweep_resolutions = _wrap_graph_call("sweep", resolutions=RESOLUTIONS)
sweep_single = _wrap_graph_call("sweep", method="single")
sweep_kmeans, sweep_dfc, sweep_leiden, sweep_infomap = (
    _wrap_graph_call("sweep", method=method, n_clusters=[2, 5, 10])
    for method in ("kmeans", "dfc", "leiden", "infomap")
)
significance = _wrap_graph_call("significance", n_rewirings=RUNS)
stability = _wrap_graph_call("stability", n_runs=RUNS)


@define_implementation("sweep of a given tree", lambda w, table: table["modularity"].max())
def sweep_tree(w: Workload) -> Call:
    require(w.form == "graph")
    return partial(ng.sweep, w.data, w.forms.tree)


sweep_labels = Implementation("sweep_labels", lambda w: partial(ng.sweep_labels, ng.sweep(w.data)))


@define_implementation("clustering_at")
def clustering_at(w: Workload) -> Call:
    table = ng.sweep(w.data)
    return partial(ng.clustering_at, table, table.index[0])


@define_implementation("read_graph: integers")
def read_integers(w: Workload) -> Call:
    return partial(ng.read_graph, w.forms.integer_file, directed=w.forms.directed)


@define_implementation("read_graph: names")
def read_names(w: Workload) -> Call:
    return partial(ng.read_graph, w.forms.named_file, directed=w.forms.directed, **w.forms.kind)


def make_reader(suffix: str) -> Implementation:
    """Wrap ``read_graph`` for the format with this suffix."""

    return Implementation(
        f"read_graph: {suffix}",
        lambda w: partial(ng.read_graph, w.forms.get_saved_file(suffix), directed=w.forms.directed),
    )


def make_writer(suffix: str) -> Implementation:
    """Wrap ``write_graph`` for the format with this suffix."""
    return Implementation(
        f"write_graph: {suffix}",
        lambda w: partial(ng.write_graph, w.data, get_scratch_path(f".{suffix}")),
    )


read_partition = Implementation(
    "read_partition", lambda w: partial(ng.read_partition, w.get_partition_file())
)


@define_implementation("write_partition")
def write_partition(w: Workload) -> Call:
    return partial(ng.write_partition, w.to_series(named=False), get_scratch_path(".csv"))


def _wrap_plot(name: str, arguments: Callable[[Workload], tuple[Any, ...]]) -> Implementation:
    """Wrap a plot function, including rendering to PNG."""

    def prepare(w: Workload) -> Call:
        from matplotlib.figure import Figure

        draw = partial(getattr(ng.plot, name), *arguments(w))
        return lambda: draw(ax=Figure().subplots()).figure.savefig(get_scratch_path(".png"))

    return Implementation(f"plot.{name}", prepare)


plot_clusters = _wrap_plot("clusters", lambda w: (w.data, w.labels))
plot_quality = _wrap_plot("quality", lambda w: (ng.score(w.data, w.labels),))
plot_potential = _wrap_plot("potential", lambda w: (w.data, ng.dfc(w.data)))
plot_sweep = _wrap_plot("sweep", lambda w: (ng.sweep(w.data, w.forms.tree),))
plot_flow = _wrap_plot("flow", lambda w: (ng.sweep(w.data),))


def _build_cluster_arguments(path: Any, *options: Any) -> list[Any]:
    return ["cluster", path, "-o", get_scratch_path(".csv"), "--json", *options]


def make_cluster_command(*options: str) -> Implementation:
    """Wrap ``nedgraph cluster`` with ``options``, on the integer edge list."""
    name = f"nedgraph cluster {' '.join(options)}"
    return _wrap_command(name, lambda w: _build_cluster_arguments(w.forms.integer_file, *options))


cluster_integers = _wrap_command(
    "nedgraph cluster", lambda w: _build_cluster_arguments(w.forms.integer_file), _parse_modularity
)
cluster_names = _wrap_command(
    "nedgraph cluster: names",
    lambda w: _build_cluster_arguments(w.forms.named_file, *(f"--{kind}" for kind in w.forms.kind)),
    _parse_modularity,
)
cluster_leiden = _wrap_command(
    "nedgraph cluster: leiden",
    lambda w: _build_cluster_arguments(w.forms.integer_file, "--method", "leiden"),
    _parse_modularity,
)
command_score = _wrap_command(
    "nedgraph score",
    lambda w: ["score", w.forms.integer_file, w.get_partition_file(), "--json"],
    _parse_modularity,
)
cluster_previous = _wrap_command(
    "nedgraph cluster --previous",
    lambda w: _build_cluster_arguments(w.forms.integer_file, "--previous", w.get_partition_file()),
)
command_report = _wrap_command(
    "nedgraph report",
    lambda w: [
        "report",
        w.forms.integer_file,
        w.get_partition_file(),
        "-o",
        get_scratch_path(".html"),
    ],
)
command_sweep = _wrap_command("nedgraph sweep", lambda w: ["sweep", w.forms.integer_file])
command_compare = _wrap_command(
    "nedgraph compare",
    lambda w: ["compare", w.get_partition_file(), w.get_partition_file(other=True)],
)
command_info = _wrap_command("nedgraph info", lambda w: ["info", w.forms.integer_file])
command_help = _wrap_command("nedgraph --help", lambda w: ["--help"])
import_package, import_functions = (
    Implementation(code, lambda w, code=code: partial(run_python, code))
    for code in ("import nedgraph", "from nedgraph import dfc, leiden, score")
)
