"""The commands. Each reads its inputs, calls the library and returns a ``Result``."""

from nedgraph.cli.commands.detection import run_cluster, run_report, run_sweep
from nedgraph.cli.commands.layers import run_track
from nedgraph.cli.commands.scoring import run_compare, run_info, run_score

__all__ = [
    "run_cluster",
    "run_compare",
    "run_info",
    "run_report",
    "run_score",
    "run_sweep",
    "run_track",
]
