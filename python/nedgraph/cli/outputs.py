"""Validate the output paths, and write the results."""

import json
import math
import os
import sys
from argparse import Namespace
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout
from dataclasses import dataclass, field, replace
from functools import partial
from io import StringIO
from typing import Any

import numpy as np

from nedgraph import io
from nedgraph._utils.text import escape_lines
from nedgraph.cli import inputs, summary
from nedgraph.cli.errors import UsageError, get_flag, translate_errors

GRAPH_FORMATS = ("graphml", "gexf")
_PLOT_FORMATS = ("png", "svg", "pdf", "jpg", "jpeg")
_PLOT_OPTIONS = ("plot", "flow")


@dataclass
class Result:
    """The outputs of a command. The callables run only if the options request their output."""

    fields: dict[str, Any]  # for --json
    summary: list[str]  # for standard error
    write: Any = None  # takes a path, format= and escape_formulas=
    plots: dict[str, Callable[..., Any]] = field(default_factory=dict)  # by option; take ax=
    data: Callable[[], dict[str, Any]] = dict  # added to --json without --output
    labels: Callable[[], Any] = dict  # the table for --labels


def describe_graph(args: Namespace, read_summary: io.ReadSummary) -> Result:
    """Return a result that describes the input graph, for a command to extend."""
    names = ("n_nodes", "n_edges", "directed", "weighted", "signed", "bipartite")
    fields = {name: getattr(read_summary.graph, name) for name in names}
    return Result(fields, [] if args.quiet else summary.format_graph(args.graph, read_summary))


def attach_table(result: Result, key: str, table: Any) -> Result:
    """Return the result with a DataFrame, including its index, as its data."""
    flat = table.reset_index()
    return replace(
        result, write=partial(io.write_table, flat), data=lambda: {key: to_records(flat)}
    )


def check_paths(args: Namespace) -> None:
    """Validate all paths before the computation starts, and resolve the output formats."""
    sources = ["/dev/stdin" if path == "-" else path for path in inputs.check_paths(args)]
    args.output = None if args.output == "-" else args.output
    if sys.stdout is None and (args.json or args.output is None):
        raise UsageError("standard output is closed")
    option_by_path: dict[str, str] = {}
    for option in ("output", "labels", *_PLOT_OPTIONS):
        if (path := getattr(args, option)) is not None:
            io.check_output(path, sources)
            if (other := option_by_path.setdefault(os.path.realpath(path), option)) != option:
                raise UsageError(f"{get_flag(other)} and {get_flag(option)} name the same file")
    if args.command == "report":
        _check_html_output(args)
    else:
        _check_table_outputs(args)
    for option in _PLOT_OPTIONS:
        if (path := getattr(args, option)) is not None:
            from nedgraph.plot.style import require_matplotlib

            if _get_suffix(path) not in _PLOT_FORMATS:
                suffixes = ", .".join(_PLOT_FORMATS)
                raise UsageError(f"the name for {get_flag(option)} must end in .{suffixes}")
            require_matplotlib()


def _check_html_output(args: Namespace) -> None:
    from nedgraph.reporting import require_extra

    if args.output is None and (args.json or sys.stdout.isatty()):
        raise UsageError("the report is a web page: pass -o report.html")
    if _get_suffix(args.output or "") not in ("", "html", "htm"):
        raise UsageError("the report is a web page, so the name for --output must end in .html")
    require_extra()


def _check_table_outputs(args: Namespace) -> None:
    suffix = _get_suffix(args.output or "")
    if suffix in _PLOT_FORMATS:
        raise UsageError(f"--output writes data; for a plot, pass --plot {args.output}")
    if suffix == "html" and args.output_format is None:
        raise UsageError("--output writes data; for a web page, use nedgraph report")
    formats = io.TABLE_FORMATS + (GRAPH_FORMATS if args.command == "cluster" else ())
    with translate_errors({"format": "--output-format"}):
        if args.labels is not None:
            args.labels_format = io.select_output_format(args.labels, args.output_format)
        args.output_format = io.select_output_format(
            args.output or "-", args.output_format, formats
        )
    if args.labels == "-":
        raise UsageError("the scores go to standard output, so --labels requires a file")
    if args.output_format == "parquet" and not (args.output or args.json) and sys.stdout.isatty():
        raise UsageError("Parquet is binary: pass -o FILE")


def write_outputs(result: Result, args: Namespace) -> None:
    """Write all outputs: files first, so that a broken pipe on stdout does not lose them."""
    write_options = {"format": args.output_format, "escape_formulas": args.escape_formulas}
    if args.output is not None:
        result.write(args.output, **write_options)
    if args.labels is not None:
        io.write_table(
            result.labels(), args.labels, **write_options | {"format": args.labels_format}
        )
    for option, draw in result.plots.items():
        if (path := getattr(args, option)) is not None:
            _save_plot(draw, path, (8, 6.5 if args.command == "cluster" else 4.8))
    if args.json:
        fields = result.fields | (result.data() if args.output is None else {})
        write_text(json.dumps(_to_json_value(fields), allow_nan=False, default=str))
    elif args.output is None and sys.stdout.isatty():
        _write_to_terminal(result, write_options)
    elif args.output is None:
        result.write("-", **write_options)


def _write_to_terminal(result: Result, write_options: dict[str, Any]) -> None:
    """Write data to a terminal, with control characters escaped."""
    with redirect_stdout(StringIO()) as text:
        result.write("-", **write_options)
    write_text(escape_lines(text.getvalue().removesuffix("\n")))


def write_text(text: str) -> None:
    """Write a line to stdout in UTF-8."""
    with io.atomic_write("-") as file:
        file.write(text.encode() + b"\n")


def to_records(table: Any) -> list[dict[str, Any]]:
    """Return the rows of a DataFrame as dicts, with None for missing values."""
    return table.astype(object).where(table.notna(), None).to_dict("records")


def _to_json_value(value: Any) -> Any:
    """Convert a value to JSON types, with None for a non-finite score."""
    if isinstance(value, np.ndarray):  # No array has a non-finite value.
        return value.tolist()
    if isinstance(value, Mapping):
        return {key: _to_json_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_to_json_value, value))
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _get_suffix(path: str) -> str:
    return os.path.splitext(path)[1][1:].lower()


def _save_plot(draw: Callable[..., Any], path: str, size: tuple[float, float]) -> None:
    from matplotlib.figure import Figure

    figure = Figure(size, dpi=150, layout="constrained")
    draw(ax=figure.add_subplot())
    with io.atomic_write(path) as file:
        figure.savefig(file, format=_get_suffix(path))
