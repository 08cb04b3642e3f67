"""Format library errors for the command line, with flags instead of keyword arguments."""

import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from nedgraph._utils.errors import Option, OptionError

# Exceptions to the rule that a flag is the keyword with dashes, prefixed with "no-" for False.
_FLAGS = {"n_clusters": "-k", "layers": "--layer-order"}
_SWITCH_FLAGS = {
    ("directed", False): "--undirected",
    ("weight", None): "--unweighted",
    ("ordered", False): "--unordered",
}

# Python names in the library's messages, with their command-line equivalents.
_TERMS = {
    "Graph.from_vectors": "--vectors",
    "Graph.from_correlations": "--correlations",
    "for a Dask DataFrame": "with --memory-limit or --scheduler",
    "ordered=True to MultilayerGraph": "--ordered",
    "a MultilayerGraph": "layers",
}

WHITESPACE_ALIASES = {"tab": "\t", "space": " "}  # aliases for separators that are hard to type

Flags = Mapping[str, str]
"""Flags by keyword that override the defaults in one step of a command."""


class UsageError(Exception):
    """A usage error whose message already names command-line flags."""


def get_flag(keyword: str, flags: Flags = _FLAGS) -> str:
    """Return the flag of a keyword argument."""
    return flags.get(keyword) or _FLAGS.get(keyword) or "--" + keyword.replace("_", "-")


def format_option(option: Option, flags: Flags = _FLAGS) -> str:
    """Return the option in shell syntax."""
    name, value = get_flag(option.name, flags), option.value
    if value is ...:
        return name
    if value is None or isinstance(value, bool):
        return _SWITCH_FLAGS.get((option.name, value), name if value else f"--no-{name[2:]}")
    text = next(
        (alias for alias, character in WHITESPACE_ALIASES.items() if character == value), str(value)
    )
    return f"{name} {shlex.quote(text)}"


def format_error(error: Exception, flags: Flags = _FLAGS) -> str:
    """Return the command-line message of an error."""
    if isinstance(error, OSError):
        prefix = "" if error.filename is None else f"{error.filename}: "
        return prefix + (error.strerror or str(error))
    if isinstance(error, OptionError):
        return translate_terms(error.format_message(lambda option: format_option(option, flags)))
    return translate_terms(str(error))


def translate_terms(message: str) -> str:
    """Replace the Python names in a message of the library with flags."""
    for term, replacement in _TERMS.items():
        message = message.replace(term, replacement)
    return message


@contextmanager
def translate_errors(flags: Flags) -> Iterator[None]:
    """Convert an OptionError in this block to a UsageError that names ``flags``."""
    try:
        yield
    except OptionError as error:
        raise UsageError(format_error(error, flags)) from None
