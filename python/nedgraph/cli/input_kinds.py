"""The kinds of input other than a graph file, and the options that each supports."""

from argparse import Namespace
from typing import Any, NamedTuple

from nedgraph.cli.errors import UsageError, get_flag
from nedgraph.cli.methods import format_flag, get_method_options
from nedgraph.cli.options import get_options
from nedgraph.io.source import split_suffixes


class InputKind(NamedTuple):
    """A kind of input. Each field lists keywords separated by spaces; None allows all."""

    selectors: str  # the options that select this kind
    own_options: str  # the options that a graph file does not support
    reading_options: str
    search_options: str | None = None  # for the command cluster
    methods: str | None = None


_TEXT_OPTIONS = "header sep comment skip_rows sheet encoding text_names"
_EDGE_OPTIONS = "directed weight source target repeats"
_INPUT_KINDS = {
    "vectors": InputKind(
        selectors="vectors",
        own_options="n_neighbors metric min_similarity name_column transpose",
        reading_options=f"{_TEXT_OPTIONS} nodes",
    ),
    "correlations": InputKind(
        selectors="correlations",
        own_options="correlation_method min_correlation name_column transpose",
        reading_options=f"{_TEXT_OPTIONS} nodes",
    ),
    "layers": InputKind(
        selectors="layer time",
        own_options="window ordered layers coupling",
        reading_options=f"{_TEXT_OPTIONS} {_EDGE_OPTIONS} nodes",
        search_options="objective resolution n_iterations time_limit confidence plot",
        methods="auto leiden",
    ),
    "dask": InputKind(
        selectors="memory_limit scheduler",
        own_options="",
        reading_options=_EDGE_OPTIONS,
        search_options="objective resolution n_iterations",
        methods="leiden",
    ),
}


def select_input_kind(args: Namespace) -> str:
    """Return the kind of input, or "graph". Raise if it does not support an option."""
    options = get_options(args, "input.")
    for name, kind in _INPUT_KINDS.items():
        if selector := next((key for key in kind.selectors.split() if key in options), None):
            _check_supported(args, kind, get_flag(selector))
            return name
    if args.graph is not None and split_suffixes(args.graph)[1:][-1:] == ["mpx"]:
        if args.command not in ("cluster", "track", "info"):
            raise UsageError(f"{args.graph} has layers, which only cluster, track and info support")
        _check_supported(args, _INPUT_KINDS["layers"], "an .mpx file")
        return "layers"
    for keyword, value in (options | get_method_options(args)).items():
        owners = [kind for kind in _INPUT_KINDS.values() if keyword in kind.own_options.split()]
        if owners:
            flags = " or ".join(get_flag(key) for kind in owners for key in kind.selectors.split())
            raise UsageError(f"{format_flag(keyword, value)} needs {flags}")
    return "graph"


def _check_supported(args: Namespace, kind: InputKind, selector: str) -> None:
    def get_arguments(*names: str) -> dict[str, Any]:
        return {name: value for name in names if (value := getattr(args, name, None))}

    options = get_options(args, "input.") | get_options(args, "graph.") | get_arguments("nodes")
    if kind.search_options is not None and args.command == "cluster":
        options |= get_method_options(args) | get_arguments("overlapping", "plot")
    supported = " ".join(filter(None, kind._replace(methods=None))).split()
    for keyword, value in options.items():
        if keyword not in supported:
            raise UsageError(f"{format_flag(keyword, value)} cannot be combined with {selector}")
    if kind.methods and getattr(args, "method", None) not in (None, *kind.methods.split()):
        raise UsageError(f"--method {args.method} cannot be combined with {selector}")
    if kind.methods and args.output_format in ("graphml", "gexf"):
        raise UsageError(f"{args.output_format} output cannot be combined with {selector}")
