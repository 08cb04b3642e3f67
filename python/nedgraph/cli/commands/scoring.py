"""The commands that score or describe their inputs."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import nedgraph as ng
from nedgraph import io
from nedgraph._utils.text import escape_text, pluralize
from nedgraph.cli import inputs, summary
from nedgraph.cli.commands.layers import describe_layers
from nedgraph.cli.errors import UsageError, format_error, translate_errors
from nedgraph.cli.methods import get_runtime_options
from nedgraph.cli.options import get_options
from nedgraph.cli.outputs import Result, attach_table, describe_graph, write_text
from nedgraph.metrics.scorecard import CRITERIA, get_modularity_resolution
from nedgraph.partition import OverlapError


def run_score(args: Namespace) -> Result:
    """Score partitions, or the clusters or vertices of one."""
    if len(args.partitions) > 1 and (args.clusters or args.roles or args.overlapping or args.plot):
        raise UsageError("--clusters, --roles, --overlapping and --plot take one partition")
    if args.roles and (args.clusters or args.overlapping):
        raise UsageError("--roles cannot be combined with --clusters or --overlapping")
    if args.overlapping:
        return _score_cover(args)
    if args.unknown != "error":
        raise UsageError("--unknown needs --overlapping")
    read_summary, partitions = inputs.read_inputs(args)
    graph, result, rows = read_summary.graph, describe_graph(args, read_summary), []
    options = get_options(args, "missing.") | get_runtime_options(args)
    extra = args.extra and (args.clusters or CRITERIA)
    for name, partition in zip(args.partitions, partitions, strict=True):
        with _label_errors(name):
            scores = ng.score(graph, partition, args.resolution, extra=extra, **options)
        rows.append({"partition": escape_text(name), **scores.to_dict()})
        result.summary += [] if args.quiet else [summary.format_score(name, scores)]
    result.write = _make_writer(rows)
    if len(rows) > 1:
        result.fields["partitions"] = rows
        return result
    result.fields |= rows[0]
    result.summary += [] if args.quiet else summary.format_clusters(scores._labels, scores._columns)
    result.plots["plot"] = lambda ax: ng.plot.quality(scores, ax=ax)
    if args.roles:
        roles = ng.roles(graph, partitions[0], **options)
        return attach_table(result, "roles", roles.rename_axis("node"))
    return attach_table(result, "clusters", scores.clusters) if args.clusters else result


@contextmanager
def _label_errors(name: str) -> Iterator[None]:
    """Prefix errors in this block with the name of the partition."""
    try:
        yield
    except OverlapError as error:
        hint = "if these are sets that may overlap, pass --overlapping"
        raise UsageError(f"scoring {name}: {error.args[0]}; {hint}") from None
    except ValueError as error:
        raise UsageError(f"scoring {name}: {format_error(error)}") from None


def _score_cover(args: Namespace) -> Result:
    read_summary, (sets,) = inputs.read_inputs(args, io.read_cover)
    options = {"extra": args.extra, "unknown": args.unknown, **get_runtime_options(args)}
    with _label_errors(args.partitions[0]):
        resolution = get_modularity_resolution(args.resolution)
        table = ng.score_cover(read_summary.graph, sets, resolution, **options)
    result = attach_table(describe_graph(args, read_summary), "clusters", table)
    result.fields["n_clusters"] = len(table)
    result.summary.append(f"{args.partitions[0]}: {pluralize(len(table), 'set')}")
    result.summary += summary.format_clusters(table.index, table)
    result.plots["plot"] = lambda ax: ng.plot.quality(table, ax=ax)
    return result


def run_compare(args: Namespace) -> Result:
    """Measure the agreement of two partitions."""
    if args.graph is None:
        graph, lines, pair = None, [], inputs.read_partition_files(args)
    else:
        read_summary, pair = inputs.read_inputs(args)
        graph, lines = read_summary.graph, describe_graph(args, read_summary).summary
    options = {"partial": args.partial, "overlapping": args.overlapping}
    options |= get_options(args, "missing.")
    with translate_errors({"nodes": "--graph FILE"}):
        agreement = ng.compare(*pair, nodes=graph, **options)
    values = agreement.to_dict()
    row = {"n_nodes": agreement.n_nodes, **values}
    vertex_count = pluralize(agreement.n_nodes, "vertex", "vertices")
    kind = ", as overlapping sets" if agreement.overlapping else ""
    lines.append(f"{' and '.join(args.partitions)} on {vertex_count}{kind}")
    return Result(row, [*lines, f"  {summary.format_values(values)}"], _make_writer([row]))


def run_info(args: Namespace) -> Result:
    """Describe a graph file. The summary goes to standard output."""
    if args.input_kind == "layers":
        return describe_layers(args)
    read_summary, _ = inputs.read_inputs(args)
    graph, lines = read_summary.graph, summary.format_graph(args.graph, read_summary)
    lines.insert(1, f"  format {read_summary.format}, total weight {graph.total_weight:,.10g}")
    if attributes := list(graph.data.node_data or ()):
        lines.append(f"  vertex attributes: {', '.join(map(repr, attributes))}")
    text = "\n".join(map(escape_text, lines))
    fields = read_summary.to_dict() | describe_graph(args, read_summary).fields
    return Result(fields | {"attributes": attributes}, [], lambda path, **options: write_text(text))


def _make_writer(rows: list[dict[str, Any]]) -> Any:
    return partial(io.write_table, {name: [row[name] for row in rows] for name in rows[0]})
