"""The commands, their arguments and their help."""

from argparse import SUPPRESS, ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Sequence
from typing import Any, NoReturn

from nedgraph import __version__
from nedgraph._utils.registry import METHODS
from nedgraph.cli import options
from nedgraph.cli.errors import UsageError
from nedgraph.cli.options import parse_names, parse_positive, parse_ranges, parse_resolutions

_GRAPH_HELP = "a graph file, which may be compressed, or - for standard input"
_TABLE_HELP = "the table to a .csv, .tsv, .parquet or .json file"


class _Parser(ArgumentParser):
    def __init__(self, examples: list[str], **settings: Any) -> None:
        epilog = "\n  nedgraph ".join(["examples:", *examples])
        formatter = RawDescriptionHelpFormatter
        super().__init__(epilog=epilog, formatter_class=formatter, allow_abbrev=False, **settings)

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see {self.prog} --help)")


def parse_arguments(argv: Sequence[str]) -> Namespace:
    """Parse a command line."""
    args, unknown = build_parser(argv[0] if argv else "").parse_known_args(argv)
    if unknown:  # argparse would refer to the top-level help, which lists no options.
        raise UsageError(
            f"unrecognized arguments: {' '.join(unknown)} (see nedgraph {args.command} --help)"
        )
    return args


def build_parser(command_name: str = "") -> ArgumentParser:
    """Build the parser. If ``command_name`` is valid, skip the other commands to save time."""
    parser = _Parser(
        prog="nedgraph",
        description="Find communities in networks and say how good they are.\n"
        "Data goes to standard output, and summaries to standard error.",
        examples=[
            "cluster edges.csv -o clusters.csv",
            "score edges.csv clusters.csv",
            "report edges.csv clusters.csv -o report.html",
            "cluster --help",
        ],
    )
    parser.add_argument("--version", action="version", version=f"nedgraph {__version__}")
    commands = parser.add_subparsers(
        title="commands", dest="command", required=True, metavar="COMMAND"
    )
    for name in [command_name] if command_name in _COMMANDS else _COMMANDS:
        add_arguments, inputs, purpose = _COMMANDS[name]
        command = commands.add_parser(
            name,
            usage=f"nedgraph {name} {inputs} [options]",
            prog=f"nedgraph {name}",
            help=purpose,
            description=purpose[0].upper() + purpose[1:] + ".",
            examples=[f"{name} {example}" for example in _EXAMPLES[name]],
        )
        command.set_defaults(
            graph=None, later_graphs=[], partitions=[], initial=None, previous=None
        )
        add_arguments(command)
    return parser


def _add_method_choice(parser: ArgumentParser) -> Any:
    """Add the options of one clustering, and return the section of Leiden and Infomap."""
    add = parser.add_argument
    help_text = "default: auto, which selects the scale and tests it, or what an option needs"
    add("--method", choices=("auto", *METHODS), help=help_text)
    _add_cluster_count(parser)
    return options.add_method_options(parser)


def _add_cluster_count(parser: ArgumentParser) -> None:
    settings: dict[str, Any] = {"dest": "method.n_clusters", "default": SUPPRESS, "metavar": "N"}
    help_text = "the exact number of clusters"
    parser.add_argument("-k", "--n-clusters", type=parse_positive, help=help_text, **settings)


def _add_cluster_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("graph", metavar="GRAPH", help=_GRAPH_HELP)
    section = _add_method_choice(parser)
    add = section.add_argument
    add("--initial", metavar="PARTITION", help="a partition to improve")
    help_text = "vertices that keep their cluster of --initial, as in a,b"
    group = options.OptionGroup(section, "method.")
    group.add("fixed", "NAMES", parse_names, help_text, action="extend")
    group.add("node_sizes", "ATTRIBUTE", str, "vertex sizes for --max-size and CPM, such as tokens")
    section = parser.add_argument_group("kind of result")
    add = section.add_mutually_exclusive_group().add_argument
    add("--confidence", action="store_true", help="add the probability of each vertex's cluster")
    add("--overlapping", action="store_true", help="a vertex may be in several clusters")
    help_text = "split clusters down to --max-size (default: 10, or for Infomap no limit)"
    add("--hierarchy", action="store_true", help=help_text)
    help_text = "update a result, keeping ids; .parquet and .json files record its options"
    section.add_argument("--previous", metavar="PARTITION", help=help_text)
    data = "the rows to a .csv, .tsv, .parquet or .json file, or the graph to .graphml or .gexf"
    options.add_output_options(parser, data, "the clustered graph")
    options.add_graph_options(parser)
    group = options.OptionGroup(options.add_layer_options(parser), "method.")
    help_text = "the weight between a vertex's layers, or auto (the default)"
    group.add("coupling", "WEIGHT", options.parse_resolution, help_text)
    options.add_dask_options(parser)
    options.add_partition_options(parser)


def _add_track_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("graph", metavar="GRAPH", help="a file of layers, or the first graph file")
    parser.add_argument("later_graphs", metavar="GRAPH", nargs="*", help="later graphs, in order")
    _add_cluster_count(parser)
    options.add_layer_options(parser)
    options.add_leiden_options(parser)
    options.add_output_options(parser, _TABLE_HELP, "the clusters over time")
    options.add_graph_options(parser)
    parser.set_defaults(method=None)


def _add_report_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("graph", metavar="GRAPH", help=_GRAPH_HELP)
    # With nargs="?", argparse would refuse a partition that follows an option.
    action = add("partitions", metavar="PARTITION", nargs=1, help="by default, --method finds one")
    action.required = False
    add("--title", metavar="TEXT", help="the heading (default: the graph's file name)")
    add("--n-rewirings", metavar="N", type=int, help="for the null model test (default: by size)")
    _add_method_choice(parser)
    options.add_output_options(parser, "the page to an .html file", is_html=True)
    options.add_graph_options(parser)
    options.add_partition_options(parser)


def _add_score_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("graph", metavar="GRAPH", help=_GRAPH_HELP)
    add("partitions", metavar="PARTITION", nargs="+", help="files, or attributes of the vertices")
    add("--clusters", action="store_true", help="a row per cluster, not per partition")
    add("--roles", action="store_true", help="a row per vertex, to find hubs and bridges")
    add("--overlapping", action="store_true", help="a row per set; sets need not be a partition")
    help_text = "with --overlapping, for members that are not in the graph (default: error)"
    add("--unknown", choices=("error", "drop"), default="error", help=help_text)
    add("--extra", action="store_true", help="add the less common scores, which take longer")
    add("--resolution", metavar="R", type=float, help="of modularity (default: 1) and CPM")
    options.add_output_options(parser, _TABLE_HELP, "cluster size against conductance")
    options.add_graph_options(parser)
    options.add_partition_options(parser)


def _add_sweep_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("graph", metavar="GRAPH", help=_GRAPH_HELP)
    help_text = "default: leiden; single is single linkage of the adjacency rows"
    add("--method", choices=(*METHODS, "kmeans", "single"), help=help_text)
    add_exclusive = parser.add_mutually_exclusive_group().add_argument
    help_text = "numbers of clusters, as in 2-10,15 (default: all for single, else 1-20)"
    add_exclusive("-k", "--n-clusters", metavar="LIST", type=parse_ranges, help=help_text)
    add_exclusive("--resolutions", metavar="LIST", type=parse_resolutions, help="as in 0.5,1,auto")
    add("--truth", dest="partitions", nargs=1, metavar="PARTITION", help="the reference for NMI")
    add("--partial", action="store_true", help="the truth may leave vertices out")
    add("--n-runs", metavar="N", type=parse_positive, default=1, help="compare N seeds per row")
    options.add_method_options(parser)
    add = options.add_output_options(parser, _TABLE_HELP, "the scores").add_argument
    add("--labels", metavar="FILE", help="write a table of each vertex's cluster in every row")
    add("--flow", metavar="FILE", help="draw how the clusters split from row to row")
    options.add_graph_options(parser)
    options.add_partition_options(parser)


def _add_compare_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    for _ in range(2):
        add("partitions", metavar="PARTITION", action="append", help="file or --graph attribute")
    add("--partial", action="store_true", help="compare on the vertices that both have")
    add("--overlapping", action="store_true", help="treat both as sets that may overlap")
    add("--graph", metavar="FILE", help="for attributes, and the vertex order of label lists")
    options.add_output_options(parser, _TABLE_HELP)
    options.add_partition_options(parser)
    options.add_graph_options(parser)


def _add_info_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("graph", metavar="GRAPH", help=_GRAPH_HELP)
    options.add_output_options(parser)
    options.add_graph_options(parser)
    options.add_layer_options(parser)


# For each command: the function that adds its arguments, its positional arguments and its purpose.
_COMMANDS = {
    "cluster": (_add_cluster_arguments, "GRAPH", "find communities and write a row per vertex"),
    "track": (_add_track_arguments, "GRAPH...", "track clusters over time, never revising them"),
    "score": (_add_score_arguments, "GRAPH PARTITION...", "score partitions, clusters or vertices"),
    "report": (_add_report_arguments, "GRAPH [PARTITION]", "explain the clusters in a web page"),
    "sweep": (_add_sweep_arguments, "GRAPH", "score a method over cluster counts or resolutions"),
    "compare": (_add_compare_arguments, "PARTITION PARTITION", "compare two partitions"),
    "info": (_add_info_arguments, "GRAPH", "show how a graph file is read, and summarize it"),
}
_EXAMPLES = {
    "cluster": [
        "edges.csv",
        "edges.csv --confidence -o clusters.csv",
        "edges.csv -k 2 -o clusters.csv --plot clusters.png",
        "edges.csv --resolution auto --max-size 50",
        "votes.csv --signed --objective cpm",
        "embeddings.npy --vectors --metric cosine",
        "expression.csv --correlations --transpose",
        "edges/ --memory-limit 2GB -o clusters.parquet",
        "contacts.csv --time t --window 1h",
        "edges.csv --hierarchy --method infomap -o yesterday.parquet",
        "today.csv --previous yesterday.parquet",
        "network.gexf --method infomap -o clustered.gexf",
    ],
    "track": ["contacts.csv --time t --window 1h --plot flow.png", "mon.csv tue.csv wed.csv"],
    "score": [
        "edges.csv a.csv b.csv",
        "edges.csv a.csv --clusters --plot quality.png",
        "network.graphml department --roles",
    ],
    "report": [
        "edges.csv -o report.html",
        "edges.csv clusters.csv --nodes people.csv -o report.html",
    ],
    "sweep": [
        "edges.csv -k 2-20 --plot sweep.png",
        "edges.csv --resolutions 0.5,1,2 --n-runs 5 --labels labels.csv --flow flow.png",
    ],
    "compare": ["clusters.csv truth.csv", "clusters.csv some-labels.csv --partial --json"],
    "info": ["edges.csv", "links.txt.gz --directed --json"],
}
