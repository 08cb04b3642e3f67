"""Select the clustering method from the options and the kind of graph."""

import inspect
import sys
import warnings
from argparse import Namespace
from typing import Any

import nedgraph as ng
from nedgraph._utils.errors import Option
from nedgraph._utils.registry import METHODS
from nedgraph.cli import inputs
from nedgraph.cli.errors import UsageError, format_option
from nedgraph.cli.options import get_options

_SEARCH_METHODS = tuple(name for name, spec in METHODS.items() if spec.uses_leiden_options)
# Options that are not keywords of a method's function, with the methods that support them.
_EXTRA_OPTIONS = {
    "confidence": ("auto",),
    "hierarchy": _SEARCH_METHODS,
    "previous": _SEARCH_METHODS,
    "resolutions": ("leiden",),
}
_DETERMINISTIC = (*(name for name, spec in METHODS.items() if not spec.takes_seed), "single")


def get_method_options(args: Namespace) -> dict[str, Any]:
    """Return the method-specific options that the user passed, by keyword."""
    others = {name: getattr(args, name, None) for name in ("initial", *_EXTRA_OPTIONS)}
    options = get_options(args, "method.") | {key: value for key, value in others.items() if value}
    options.pop("seed", None)  # Deterministic methods ignore the seed.
    return options


def select_method(args: Namespace, *preferred: str) -> str:
    """Return ``--method``, or the first of ``preferred`` and ``METHODS`` with all the options."""
    candidates = [args.method] if args.method else [*preferred, *METHODS]
    if not args.method and "markov_time" in get_method_options(args):
        candidates.insert(0, "infomap")  # Leiden's default objective has no Markov time.
    deciding_flag = f"--method {args.method}"
    for keyword, value in get_method_options(args).items():
        methods = _EXTRA_OPTIONS.get(keyword) or [m for m in METHODS if keyword in get_keywords(m)]
        remaining = [method for method in candidates if method in methods]
        if not remaining:
            required = " or ".join(methods)
            raise UsageError(
                f"{format_flag(keyword, value)} needs --method {required}, "
                f"and cannot be combined with {deciding_flag}"
            )
        if len(remaining) < len(candidates):
            candidates, deciding_flag = remaining, format_flag(keyword, value)
    return candidates[0]


def adjust_for_graph(args: Namespace, method: str, graph: ng.Graph) -> str:
    """Replace DFC with Leiden on a signed or bipartite graph, if Leiden has all the options."""
    if args.method or method != "dfc" or not (graph.signed or graph.bipartite):
        return method
    return "leiden" if get_method_options(args).keys() <= get_keywords("leiden") else method


def get_function(method: str) -> Any:
    """Return the public function for a value of ``--method``."""
    return getattr(ng, "find_communities" if method == "auto" else method)


def build_arguments(args: Namespace, method: str, graph: Any) -> dict[str, Any]:
    """Return the keyword arguments for a run of the method."""
    options = get_options(args, "method.")
    for keyword in options.keys() & {"centers", "fixed"}:
        options[keyword] = inputs.resolve_vertices(graph, options[keyword])
    if method in _DETERMINISTIC:
        options.pop("seed", None)
    return options | get_runtime_options(args)


def get_seed(args: Namespace) -> int:
    """Return the seed, which also seeds rewirings and repeated runs."""
    return get_options(args, "method.").get("seed", 0)


def warn_if_seed_unused(args: Namespace, method: str) -> None:
    """Warn rather than raise, because a script may pass the same seed to every method."""
    if method in _DETERMINISTIC and "seed" in get_options(args, "method."):
        warnings.warn(f"--seed has no effect on the deterministic --method {method}", stacklevel=1)


def get_runtime_options(args: Namespace) -> dict[str, Any]:
    """Return the ``workers`` and ``progress`` arguments."""
    is_terminal = not args.quiet and sys.stderr is not None and sys.stderr.isatty()
    return {"workers": args.workers, "progress": is_terminal}


def get_keywords(function: str) -> set[str]:
    """Return the parameter names of a public function."""
    return set(inspect.signature(getattr(ng, function)).parameters)


def format_flag(keyword: str, value: Any) -> str:
    """Return the flag that sets ``keyword`` to ``value``."""
    return format_option(Option(keyword, value if isinstance(value, bool | None) else ...))
