"""The commands on a multilayer graph: ``track``, and ``cluster`` and ``info`` with layers."""

from argparse import Namespace
from functools import partial
from typing import Any

import nedgraph as ng
from nedgraph import io
from nedgraph._utils.text import escape_text
from nedgraph.cli import inference, inputs, methods, summary
from nedgraph.cli.errors import UsageError
from nedgraph.cli.outputs import Result, to_records, write_text


def run_track(args: Namespace) -> Result:
    """Track clusters through the layers of one file, or through several files."""
    if (args.input_kind == "layers") == bool(args.later_graphs):
        raise UsageError(
            "track needs either several graph files, or one file of layers: a table with --layer "
            "or with --time and --window, or .mpx"
        )
    method = methods.select_method(args, "leiden")
    graph = _read_series(args) if args.later_graphs else _read_layers(args)
    options = methods.build_arguments(args, method, graph)
    if method == "infomap":
        options["objective"] = "codelength"
    return _describe_clustering(args, graph, "track", ng.track(graph, **options))


def cluster_layers(args: Namespace) -> Result:
    """Find clusters in all layers together."""
    method = methods.select_method(args, "auto", "leiden")
    graph = _read_layers(args)
    function: Any = ng.find_communities if method == "auto" else ng.leiden
    clustering = function(graph, **methods.build_arguments(args, method, graph))
    return _describe_clustering(args, graph, method, clustering)


def describe_layers(args: Namespace) -> Result:
    """Describe the layers of a file. The summary goes to standard output."""
    graph = _read_layers(args)
    result = _describe_graph(args, graph)
    text = "\n".join(map(escape_text, result.summary))
    fields = result.fields | {"layer_keys": graph.layers.tolist()}
    return Result(fields, [], lambda path, **options: write_text(text))


def _read_layers(args: Namespace) -> ng.MultilayerGraph:
    return ng.MultilayerGraph(args.graph, **inputs.get_reading_options(args))


def _read_series(args: Namespace) -> ng.MultilayerGraph:
    """Return a layer for each file, whose key is its path."""
    paths, options = [args.graph, *args.later_graphs], inputs.get_reading_options(args)
    if len(set(paths)) < len(paths):
        raise UsageError("a graph file is passed twice, but its path is the key of its layer")
    nodes = options.pop("nodes", None)
    graphs = {path: inputs.read_graph(args, path, options).graph for path in paths}
    for path, graph in graphs.items():
        graph.check_kind(f"track ({path})")
    if any(graph.nodes.dtype == object for graph in graphs.values()):
        # A name is the same vertex in a file of integers and in one that also has text.
        graphs = {
            path: ng.Graph(
                graph.to_scipy(), directed=graph.directed, nodes=list(map(str, graph.nodes))
            )
            for path, graph in graphs.items()
        }
    return ng.MultilayerGraph(graphs, ordered=True, nodes=nodes, workers=args.workers)


def _describe_graph(args: Namespace, graph: ng.MultilayerGraph) -> Result:
    names = ("n_nodes", "n_edges", "directed", "n_layers", "ordered")
    fields = {name: getattr(graph, name) for name in names}
    name = "all files" if args.later_graphs else args.graph
    return Result(fields, summary.format_multilayer_graph(name, graph))


def _describe_clustering(
    args: Namespace, graph: ng.MultilayerGraph, method: str, clustering: Any
) -> Result:
    result, table = _describe_graph(args, graph), clustering.to_frame()
    names = ("n_clusters",) + ("modularity", "coupling", "resolution") * (method != "track")
    fields = result.fields | {"method": method} | inference.get_verdict(clustering)
    fields |= {name: getattr(clustering, name) for name in names}
    if method == "auto":
        fields["cluster_p_values"] = clustering.cluster_p_values
    if args.json or not args.quiet:
        fields["layers"] = to_records(clustering.scores.reset_index())
        if graph.ordered:
            fields["changes"] = to_records(clustering.changes)
        result.summary += summary.format_multilayer_clustering(fields)
    write = partial(io.write_partition, clustering)
    if columns := inference.get_vertex_columns(clustering, getattr(args, "confidence", False)):
        table = table.assign(**columns)
        write = partial(io.write_table, table)

    def get_data() -> dict[str, Any]:
        flexibility = clustering.flexibility.rename_axis("node").reset_index()
        return {"rows": to_records(table), "flexibility": to_records(flexibility)}

    plots = {"plot": lambda ax: ng.plot.flow(clustering, ax=ax)}
    return Result(fields, result.summary, write, plots, get_data)
