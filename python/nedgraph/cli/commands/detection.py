"""The commands that detect communities."""

import os
from argparse import Namespace
from functools import cache, partial
from itertools import chain
from typing import Any

import nedgraph as ng
from nedgraph import io
from nedgraph.cli import inference, inputs, methods, summary
from nedgraph.cli.commands.layers import cluster_layers
from nedgraph.cli.commands.results import (
    add_clustering,
    add_hierarchy,
    add_update,
    add_vertex_columns,
    make_writer,
)
from nedgraph.cli.errors import UsageError, translate_terms
from nedgraph.cli.options import get_options
from nedgraph.cli.outputs import Result, attach_table, describe_graph
from nedgraph.partition import as_memberships


def run_cluster(args: Namespace) -> Result:
    """Find a partition, and on request its overlaps, its hierarchy or its changes."""
    if args.input_kind == "dask":
        from nedgraph.cli.commands.out_of_core import cluster_out_of_core

        return cluster_out_of_core(args)
    if args.input_kind == "layers":
        return cluster_layers(args)
    # Among the other methods, overlap detection works best from Infomap's small, dense clusters.
    method = methods.select_method(args, "auto", "infomap" if args.overlapping else "dfc")
    _check_combination(args)
    layout = "hierarchy" if args.hierarchy and args.previous else None
    read_summary, partitions = inputs.read_inputs(args, partial(io.load_partition, layout=layout))
    graph = read_summary.graph
    method = methods.adjust_for_graph(args, method, graph)
    methods.warn_if_seed_unused(args, method)
    if args.overlapping:
        graph.check_kind("--overlapping")
    options = methods.build_arguments(args, method, graph)
    if partitions:
        options["previous" if args.previous else "initial"] = partitions[0]
        options |= get_options(args, "missing.")
    if method == "infomap" and (args.hierarchy or args.previous):
        options["objective"] = "codelength"

    result = describe_graph(args, read_summary)
    if args.previous:
        return add_update(args, result, graph, ng.update(graph, **options))
    if args.hierarchy:
        if options.get("objective") == "codelength":  # The map equation determines the depth.
            options.setdefault("max_size", None)
        return add_hierarchy(args, result, graph, method, ng.hierarchy(graph, **options))
    clustering = methods.get_function(method)(graph, **options)
    result.fields |= inference.get_verdict(clustering)
    if args.overlapping and method == "auto":
        clustering = inference.separate_shared_cliques(graph, clustering, args.workers)
    result = add_clustering(args, result, graph, method, clustering)
    add_vertex_columns(args, result, clustering)
    if args.overlapping:
        cover = ng.overlap(graph, clustering, **methods.get_runtime_options(args))
        result.fields |= {"sizes": cover.sizes, "overlapping": cover.overlapping}
        result.summary += summary.format_overlap(cover)
        result.write = make_writer(args, graph, cover)
        result.data = partial(_get_membership_rows, cover)
    return result


def _check_combination(args: Namespace) -> None:
    options = methods.get_method_options(args) | get_options(args, "missing.")
    if args.previous and args.overlapping:
        raise UsageError("--overlapping cannot be combined with --previous")
    if args.previous and args.hierarchy and inputs.is_attribute(args.previous, args):
        raise UsageError(
            f"{args.previous}: No such file; --hierarchy needs the file of a hierarchy"
        )
    for kind, function in (("hierarchy", "hierarchy"), ("previous", "update")):
        for keyword, value in options.items() if kind in options else ():
            if keyword not in {"hierarchy", "previous", *methods.get_keywords(function)}:
                flag = methods.format_flag(keyword, value)
                raise UsageError(f"{flag} cannot be combined with --{kind}")
    if "fixed" in options and not args.initial:
        raise UsageError("--fixed requires an initial partition: pass --initial")


def _get_membership_rows(cover: ng.Cover) -> dict[str, Any]:
    members, codes, clusters, _ = as_memberships(cover)
    return {"nodes": members, "labels": clusters[codes]}


def run_report(args: Namespace) -> Result:
    """Describe a partition in a web page, which omits directory names because it may be shared."""
    options = methods.get_method_options(args) | ({"method": args.method} if args.method else {})
    for keyword, value in options.items() if args.partitions else ():
        option = methods.format_flag(keyword, value)
        raise UsageError(f"{option} is a clustering option, but a partition was passed")
    method = methods.select_method(args, "auto", "leiden")
    read_summary, partitions = inputs.read_inputs(args, io.load_memberships)
    graph, result = read_summary.graph, describe_graph(args, read_summary)
    if partitions:
        partition, name = partitions[0], args.partitions[0]
        origin = _get_base_name(name)
        if inputs.is_attribute(name, args):  # The report excludes an attribute passed by name.
            partition, origin = name, f"the attribute {name}"
    else:
        method = methods.adjust_for_graph(args, method, graph)
        options = methods.build_arguments(args, method, graph)
        partition = methods.get_function(method)(graph, **options)
        result.fields |= inference.get_verdict(partition)
        result = add_clustering(args, result, graph, method, partition)
        settings = get_options(args, "method.")
        origin = summary.format_method(method, settings, partition.resolution)
    graph_name = _get_base_name(args.graph)
    source = [line.strip() for line in summary.format_graph(graph_name, read_summary)]
    options = get_options(args, "missing.") | methods.get_runtime_options(args)
    options |= {"source": source, "n_rewirings": args.n_rewirings, "seed": methods.get_seed(args)}
    page = ng.report(graph, partition, title=args.title or graph_name, method=origin, **options)
    fields = result.fields | {"chance": page.chance}
    return Result(
        fields,
        [*result.summary, translate_terms(page.chance)],
        lambda path, **options: page.save(path),
    )


def _get_base_name(path: str) -> str:
    return "standard input" if path == "-" else os.path.basename(os.path.abspath(path))


def run_sweep(args: Namespace) -> Result:
    """Score a method over numbers of clusters, or resolutions."""
    method = methods.select_method(args, "leiden")
    if args.partial and not args.partitions:
        raise UsageError("--partial needs --truth")
    if "centers" in methods.get_method_options(args):
        raise UsageError("--centers fixes the number of clusters, so there is nothing to sweep")
    if args.resolutions and "resolution" in methods.get_method_options(args):
        raise UsageError("pass --resolution or --resolutions, not both")
    if args.n_runs == 1:
        methods.warn_if_seed_unused(args, method)
    read_summary, truths = inputs.read_inputs(args)
    options = methods.build_arguments(args, method, read_summary.graph)
    for truth in truths:
        options |= {"truth": truth, "partial": args.partial, **get_options(args, "missing.")}
    counts = args.n_clusters and chain.from_iterable(args.n_clusters)
    options.update(resolutions=args.resolutions, n_runs=args.n_runs, seed=methods.get_seed(args))
    table = ng.sweep(read_summary.graph, method, counts, **options)

    @cache
    def get_labels() -> Any:
        return ng.sweep_labels(table, **methods.get_runtime_options(args))

    def get_label_table() -> Any:
        renamed = get_labels().rename(columns=lambda value: f"{table.index.name}_{value}")
        return renamed.rename_axis("node").reset_index()

    result = attach_table(describe_graph(args, read_summary), "rows", table)
    result.fields |= {"method": method, "baseline": table.attrs["baseline"]}
    result.summary += summary.format_sweep(table)
    result.plots["plot"] = lambda ax: ng.plot.sweep(table, ax=ax)
    result.plots["flow"] = lambda ax: ng.plot.flow(get_labels() if args.labels else table, ax=ax)
    result.labels = get_label_table
    return result
