"""Options that several commands have in common, and parsers of option values."""

import csv
import re
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, Namespace
from typing import Any

from nedgraph._utils.checks import check_non_negative
from nedgraph._utils.errors import Option
from nedgraph._utils.registry import OBJECTIVES
from nedgraph.cli.errors import WHITESPACE_ALIASES, format_option, get_flag


def parse_column(text: str) -> str | int:
    """Parse one or two digits as an index; anything else, such as 2024, is a column name."""
    return int(text) if re.fullmatch("[0-9]{1,2}", text) else text


def parse_separator(text: str) -> str:
    """Parse a character, or the name of a whitespace character."""
    return "\t" if text == r"\t" else WHITESPACE_ALIASES.get(text, text)


def parse_positive(text: str) -> int:
    """Parse a positive integer."""
    if not re.fullmatch("[0-9]{1,18}", text) or int(text) == 0:
        raise ArgumentTypeError(f"{text!r} is not a positive integer")
    return int(text)


def parse_ranges(text: str) -> list[range]:
    """Parse integers and inclusive ranges, such as 2-10,15."""
    ranges = []
    for part in text.split(","):
        match = re.fullmatch(r"\s*([0-9]+)(?:(?:-|:|\.\.)([0-9]+))?\s*", part)
        span = match and range(parse_positive(match[1]), parse_positive(match[2] or match[1]) + 1)
        if not span:
            raise ArgumentTypeError(f"{part!r} is not a count or an ascending range such as 2-10")
        ranges.append(span)
    return ranges


def parse_resolution(text: str) -> float | str:
    """Parse a non-negative number, or auto."""
    try:
        return "auto" if text.strip() == "auto" else check_non_negative("resolution", float(text))
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is neither a non-negative number nor auto") from None


def parse_resolutions(text: str) -> list[float | str]:
    """Parse comma-separated resolutions."""
    return list(map(parse_resolution, text.split(",")))


def parse_names(text: str) -> list[str]:
    """Parse names separated by commas or newlines, with CSV quoting."""
    rows = csv.reader(text.splitlines(), skipinitialspace=True)
    return [name for row in rows for name in row if name]


def get_options(args: Namespace, prefix: str) -> dict[str, Any]:
    """Return the passed options whose ``dest`` starts with ``prefix``, as keyword arguments."""
    items = vars(args).items()
    return {name.removeprefix(prefix): value for name, value in items if name.startswith(prefix)}


# Options for reading any table: keyword, metavar, type and help.
_TABLE_OPTIONS: tuple[tuple[str, str, Any, str], ...] = (
    ("sep", "CHAR", parse_separator, "the character between fields, or 'tab' or 'space'"),
    ("comment", "CHARS", str, "the prefix of comment lines, or '' for none"),
    ("skip_rows", "N", int, "lines to skip at the top"),
    ("sheet", "SHEET", parse_column, "a workbook's sheet, by name or by index from 0"),
    ("encoding", "NAME", str, "the text encoding, if the detected one is wrong"),
)
_TABLE_SWITCHES = (
    ("header", True, "the first row has column names"),
    ("header", False, "the first row is data"),
    ("text_names", True, "keep names as written: NULL and 1e+05 are names"),
)


def _prefix_flags(prefix: str) -> dict[str, str]:
    keywords = [row[0] for row in _TABLE_OPTIONS] + [row[0] for row in _TABLE_SWITCHES]
    return {keyword: get_flag(f"{prefix}_{keyword}") for keyword in keywords}


PARTITION_FLAGS = _prefix_flags("partition")
PARTITION_FLAGS |= {"node": "--node-column", "cluster": "--cluster-column"}
NODE_TABLE_FLAGS = _prefix_flags("nodes") | {"node": "--nodes-id"}


class OptionGroup:
    """Options that become one function's keyword arguments, which ``get_options`` collects."""

    def __init__(
        self, section: Any, prefix: str, flags: dict[str, str] | None = None, action: str = "store"
    ) -> None:
        self.section, self.prefix, self.flags, self.action = section, prefix, flags or {}, action

    def add(self, keyword: str, metavar: str | None, type: Any, help: str, **settings: Any) -> None:
        """Add an option that takes a value."""
        settings = {"action": self.action, "metavar": metavar, "type": type} | settings
        self._add_argument(get_flag(keyword, self.flags), keyword, help=help, **settings)

    def add_switch(self, keyword: str, value: bool | None, help: str) -> None:
        """Add a flag that sets ``keyword`` to a constant."""
        name = format_option(Option(keyword, value), self.flags)
        self._add_argument(name, keyword, action=f"{self.action}_const", const=value, help=help)

    def add_exclusive_group(self) -> OptionGroup:
        """Return a subgroup of mutually exclusive options."""
        return OptionGroup(self.section.add_mutually_exclusive_group(), self.prefix, self.flags)

    def add_table_options(self, show_help: bool) -> None:
        """Add the options for reading a table, which the help lists only for the graph."""
        for keyword, value, help in _TABLE_SWITCHES:
            self.add_switch(keyword, value, help if show_help else SUPPRESS)
        for keyword, metavar, value_type, help in _TABLE_OPTIONS:
            self.add(keyword, metavar, value_type, help if show_help else SUPPRESS)

    def _add_argument(self, name: str, keyword: str, **settings: Any) -> None:
        self.section.add_argument(name, dest=self.prefix + keyword, default=SUPPRESS, **settings)


def add_method_options(parser: ArgumentParser) -> Any:
    """Add the options of all methods with the prefix ``method.``, and return Leiden's section."""
    group = OptionGroup(parser.add_argument_group("DFC"), "method.")
    group.add("centers", "NAMES", parse_names, "one per cluster, as in a,b", action="extend")
    group.add("hops", "N", int, "the range of the field, from 1 to 4 (default: 4)")
    group.add_switch("refine", False, "use the data field alone, without Leiden's optimizer")
    return add_leiden_options(parser)


def add_leiden_options(parser: ArgumentParser) -> Any:
    """Add the options of Leiden and Infomap, and return their common section."""
    group = OptionGroup(parser.add_argument_group("Leiden"), "method.")
    group.add("objective", None, str, "what to optimize (default: modularity)", choices=OBJECTIVES)
    group.add("resolution", "R", parse_resolution, "higher gives smaller clusters; or auto")
    group = OptionGroup(parser.add_argument_group("Leiden and Infomap"), "method.")
    group.add("markov_time", "T", float, "for Infomap; higher gives larger clusters (default: 1)")
    group.add("min_size", "N", parse_positive, "the minimum cluster size")
    group.add("max_size", "N", parse_positive, "the maximum cluster size")
    group.add("n_iterations", "N", int, "refinement cycles, or -1 until convergence")
    group.add("time_limit", "SECONDS", float, "the time to search for a better optimum")
    OptionGroup(parser, "method.").add("seed", "N", int, "the random seed (default: 0)")
    return group.section


def add_graph_options(parser: ArgumentParser) -> None:
    """Add the options of ``read_graph`` with the prefix ``graph.``, and those of the node table."""
    description = "COLUMN is a column name, or an index from 0."
    group = OptionGroup(parser.add_argument_group("reading the graph", description), "graph.")
    formats = "edges, csv, tsv, matrix, parquet, mtx, npz, gml, graphml, gexf, pajek, metis, sif"
    group.add("format", "NAME", str, f"{formats}, json or adjlist (default: by content and name)")
    exclusive = group.add_exclusive_group()
    exclusive.add_switch("directed", True, "the edges are arcs")
    exclusive.add_switch("directed", False, "undirected, even if the file declares arcs")
    exclusive = group.add_exclusive_group()
    exclusive.add("weight", "COLUMN", parse_column, "the column or attribute with the weights")
    exclusive.add_switch("weight", None, "ignore the weights")
    group.add("repeats", None, str, "weight each pair by its row count", choices=["count"])
    group.add_switch("signed", True, "weights may be negative, as correlations are")
    exclusive = group.add_exclusive_group()
    exclusive.add_switch("bipartite", True, "there are two vertex sets, such as users and items")
    exclusive.add_switch("bipartite", False, "sources and targets are one vertex set")
    group.add("source", "COLUMN", parse_column, "the column of edge sources")
    group.add("target", "COLUMN", parse_column, "the column of edge targets")
    group.add_table_options(show_help=True)

    _add_sample_options(parser)

    description = "--header, --sep and the like are --nodes-header, --nodes-sep and so on here."
    section = parser.add_argument_group("reading a table of nodes", description)
    section.add_argument("--nodes", metavar="FILE", help="adds attributes and isolated vertices")
    group = OptionGroup(section, "nodes.", NODE_TABLE_FLAGS)
    group.add("node", "COLUMN", parse_column, "its column of names")
    group.add_table_options(show_help=False)


def _add_sample_options(parser: ArgumentParser) -> None:
    description = (
        "GRAPH is then a table of numbers, as text, a workbook or Parquet, or a .npy file."
    )
    group = OptionGroup(parser.add_argument_group("computing the graph", description), "input.")
    group.add_switch("vectors", True, "each row is a point, joined to its nearest neighbors")
    group.add("metric", None, str, "default: euclidean", choices=("euclidean", "cosine"))
    exclusive = group.add_exclusive_group()
    exclusive.add("n_neighbors", "N", parse_positive, "neighbors per point (default: 15)")
    exclusive.add("min_similarity", "S", float, "join all pairs of at least this cosine similarity")
    group.add_switch("correlations", True, "each column is a vertex, each row an observation")
    group.add("correlation_method", None, str, "default: pearson", choices=("pearson", "spearman"))
    group.add("min_correlation", "R", float, "omit the edges of a lower absolute value")
    group.add("name_column", "COLUMN", parse_column, "the row names, if they are not detected")
    group.add_switch("transpose", True, "swap rows and columns, as for a row per gene")


def add_layer_options(parser: ArgumentParser) -> Any:
    """Add the options of ``MultilayerGraph`` with the prefix ``input.``; return their section."""
    description = "GRAPH is then a table of edges. An .mpx file has layers without these options."
    group = OptionGroup(parser.add_argument_group("layers", description), "input.")
    exclusive = group.add_exclusive_group()
    exclusive.add("layer", "COLUMN", parse_column, "the column of layer keys")
    exclusive.add("time", "COLUMN", parse_column, "the column of numbers, dates or durations")
    group.add("window", "LENGTH", str, "the time span of a layer, as in 100, 15min, 1h, 7D or 3M")
    group.add("layers", "KEYS", parse_names, "the keys of --layer in order, as in Mon,Tue")
    exclusive = group.add_exclusive_group()
    exclusive.add_switch("ordered", True, "the layers are a sequence (default for numbers, times)")
    exclusive.add_switch("ordered", False, "all pairs of layers are coupled")
    return group.section


def add_dask_options(parser: ArgumentParser) -> None:
    """Add the options of ``open_parquet_edges`` with the prefix ``input.``."""
    description = "Either option runs Leiden through Dask. GRAPH is a Parquet file or directory."
    group = OptionGroup(parser.add_argument_group("graphs beyond memory", description), "input.")
    group.add("memory_limit", "SIZE", str, "the memory of one process (default: 2GB)")
    group.add("scheduler", "ADDRESS", str, "a Dask cluster whose workers can read GRAPH")


def add_partition_options(parser: ArgumentParser) -> None:
    """Add the options of ``read_partition`` with the prefix ``partition.``; each is a list."""
    section = parser.add_argument_group(
        "reading partitions",
        "A PARTITION is a file, or else the name of an attribute of the graph's vertices.\n"
        "--header, --sep and the like are --partition-header, --partition-sep and so on here.\n"
        "Give an option once for all files, or once for each in order.",
    )
    help_text = "for a vertex without a cluster (default: error; for a search's start, singletons)"
    group = OptionGroup(section, "missing.")
    group.add("unassigned", None, str, help_text, choices=("error", "singletons"))
    group = OptionGroup(section, "partition.", PARTITION_FLAGS, "append")
    group.add("layout", "NAME", str, "table, labels, communities or circles")
    group.add("node", "COLUMN", parse_column, "the vertex names")
    group.add("cluster", "COLUMN", parse_column, "the cluster labels, or a graph's attribute")
    group.add_table_options(show_help=False)


def add_output_options(
    parser: ArgumentParser, data: str = "", plot: str = "", is_html: bool = False
) -> Any:
    """Add the output options and return their section; ``data`` and ``plot`` are help texts."""
    section = parser.add_argument_group("output")
    add = section.add_argument
    if data:
        add("-o", "--output", metavar="FILE", help=f"write {data}")
    if data and not is_html:
        add("--output-format", metavar="NAME", help="the format, if the suffix does not imply one")
        help_text = "write names such as =A1 unescaped, although spreadsheets evaluate them"
        add("--no-escape-formulas", dest="escape_formulas", action="store_false", help=help_text)
    if plot:
        add("--plot", metavar="FILE", help=f"draw {plot} in a .png, .svg or .pdf file")
    add("--json", action="store_true", help="print one JSON object")
    add("-q", "--quiet", action="store_true", help="no summary and no progress bar")
    add("--workers", metavar="N", type=parse_positive, help="threads to use (default: all)")
    parser.set_defaults(output=None, output_format=None, escape_formulas=True)
    parser.set_defaults(plot=None, flow=None, labels=None)
    return section
