"""The command ``cluster`` on Parquet files that need not fit in memory."""

from argparse import Namespace
from importlib.util import find_spec

from nedgraph._utils.text import pluralize
from nedgraph.cli import methods
from nedgraph.cli.commands.results import add_clustering
from nedgraph.cli.errors import UsageError
from nedgraph.cli.options import get_options
from nedgraph.cli.outputs import Result
from nedgraph.graph.options import GraphOptions
from nedgraph.io.source import open_source
from nedgraph.io.table.parquet import is_parquet


def cluster_out_of_core(args: Namespace) -> Result:
    """Run Leiden through Dask, on this machine or on the cluster at ``--scheduler``."""
    if not (find_spec("dask") and find_spec("distributed")):
        raise UsageError(
            "--memory-limit and --scheduler require Dask: pip install 'nedgraph[dask]'"
        )
    with open_source(args.graph, None) as source:
        if not (is_parquet(source) and (source.is_plain_file or source.part_paths)):
            raise ValueError("--memory-limit and --scheduler need a Parquet file or directory")
    from nedgraph.detect.distributed import cluster_table, open_parquet_edges

    settings, reading_options = get_options(args, "input."), get_options(args, "graph.")
    options = get_options(args, "method.")
    options["memory_limit"] = settings.get("memory_limit")
    progress = methods.get_runtime_options(args)["progress"]
    with open_parquet_edges(args.graph, **settings) as frame:
        # The library treats weight="weight" as optional, but --weight requires the column.
        if reading_options.get("weight") == "weight" and "weight" not in frame.columns:
            raise UsageError(f"{args.graph} has no column 'weight'")
        graph_options = GraphOptions(**reading_options, workers=args.workers)
        clustering = cluster_table(frame, graph_options, progress=progress, **options)
    totals = clustering._statistics.totals
    fields = {name: getattr(totals, name) for name in ("n_nodes", "n_edges", "directed")}
    line = (
        f"{args.graph}: {pluralize(totals.n_nodes, 'vertex', 'vertices')}, "
        f"{pluralize(totals.n_edges, 'edge')}, {'directed' if totals.directed else 'undirected'}, "
        f"total weight {totals.weight:,.10g}"
    )
    return add_clustering(args, Result(fields, [line]), None, "leiden", clustering)
