"""Add the fields, summary and writers of a clustering or a hierarchy to a command's result."""

from argparse import Namespace
from functools import partial
from typing import Any

import numpy as np

import nedgraph as ng
from nedgraph import io
from nedgraph.cli import inference, summary
from nedgraph.cli.outputs import GRAPH_FORMATS, Result, to_records


def add_clustering(
    args: Namespace, result: Result, graph: ng.Graph | None, method: str, clustering: ng.Clustering
) -> Result:
    """Return the result extended with a clustering. ``graph`` is None if it is not in memory."""
    fields = result.fields | {"method": method}
    for name in ("n_clusters", "n_isolated", "n_small", "modularity", "nedindex", "sizes"):
        fields[name] = getattr(clustering, name)
    for name in ("objective", "resolution", "codelength"):
        if (value := getattr(clustering, name)) is not None:
            fields[name] = value
    if hasattr(clustering, "cluster_p_values"):
        fields.pop("objective", None)  # It is for ``update``; the method does not optimize it.
        fields |= inference.describe_clusters(clustering)
    if hasattr(clustering, "centers"):
        fields["centers"] = np.array(clustering.centers, object)
    elif method == "auto" and graph is not None and (args.json or not args.quiet):
        centers = inference.find_centers(graph, clustering, args.workers)
        fields["centers"] = np.array(centers, object)
    lines = [] if args.quiet else summary.format_clustering(fields, clustering)
    sides = {} if clustering.side is None else {"sides": clustering.side}
    return Result(
        fields,
        result.summary + lines,
        make_writer(args, graph, clustering),
        {"plot": lambda ax: ng.plot.clusters(graph, clustering, ax=ax)},
        lambda: {"nodes": clustering.nodes, "labels": clustering.labels, **sides},
    )


def add_vertex_columns(args: Namespace, result: Result, clustering: Any) -> None:
    """Add ``confidence`` and ``in_module`` to the rows, the graph file or the JSON object."""
    columns, get_data = inference.get_vertex_columns(clustering, args.confidence), result.data
    if not columns:
        return
    result.data = lambda: get_data() | columns
    if args.output_format in GRAPH_FORMATS:
        result.write = partial(result.write, node_data=columns)
    else:
        sides = {} if clustering.side is None else {"side": clustering.side}
        table = {"node": clustering.nodes, "cluster": clustering.labels, **sides, **columns}
        result.write = partial(_write_table_with_state, table, clustering)


def _write_table_with_state(
    table: dict[str, Any], clustering: ng.Clustering, path: str, format: str, escape_formulas: bool
) -> None:
    """Write columns with the state that ``write_partition`` records for ``--previous``."""
    from nedgraph.io.write_tables import _write_columns

    state = clustering._make_update_state().encode() if format in ("parquet", "json") else None
    with io.atomic_write(path) as file:
        _write_columns(table, file, format, escape_formulas, state)


def add_hierarchy(
    args: Namespace, result: Result, graph: ng.Graph, method: str, tree: ng.Hierarchy
) -> Result:
    """Return the result extended with a hierarchy, whose top level is the clustering."""
    result = add_clustering(args, result, graph, method, tree.level(0))
    if args.json or not args.quiet:
        names = ("n_clusters", "modularity", "nedindex")
        result.fields["levels"] = [
            {"level": depth, **{name: getattr(level, name) for name in names}}
            | {"largest": level.sizes.max(initial=0)}
            for depth, level in enumerate(map(tree.level, range(tree.n_levels)))
        ]
        result.fields["n_oversized"] = tree.n_oversized
        if result.fields.get("objective") == "codelength":
            result.fields["multilevel_codelength"] = tree.codelength
        result.summary += summary.format_hierarchy(result.fields)
    get_top_level = result.data
    result.data = lambda: get_top_level() | {"rows": to_records(tree.to_frame())}
    result.write = make_writer(args, graph, tree)
    return result


def add_update(args: Namespace, result: Result, graph: ng.Graph, updated: Any) -> Result:
    """Return the result extended with an updated clustering or hierarchy, and its changes."""
    is_tree = hasattr(updated, "n_levels")
    top_level = updated.level(0) if is_tree else updated
    method = "infomap" if top_level.objective == "codelength" else "leiden"
    extend: Any = add_hierarchy if is_tree else add_clustering
    result = extend(args, result, graph, method, updated)
    matchings = updated._matchings if is_tree else [updated._matching]
    changes = [
        kind for matching in matchings for kind in matching.get_change_columns()["change"].tolist()
    ]
    line = f"changes to the clusters of {args.previous}: {summary.count_changes(changes)}"
    if fraction := matchings[0].moved_fraction:
        line += f"; {fraction:.1%} of the vertices moved" + " at the top level" * is_tree
    result.summary.append(line)
    if top_level.objective is None:
        result.summary.append(
            "  it records no objective, so nothing was regrouped; results in .parquet or .json "
            "files record the objective and limits"
        )
    result.fields["changes"] = to_records(updated.changes) if args.json else None
    result.fields["clusters"] = top_level.clusters
    return result


def make_writer(args: Namespace, graph: Any, clustering: Any) -> Any:
    """Return the function that writes the rows, or the graph with them as attributes."""
    if args.output_format in GRAPH_FORMATS:
        return partial(io.write_graph, graph, partition=clustering)
    return partial(io.write_partition, clustering)
