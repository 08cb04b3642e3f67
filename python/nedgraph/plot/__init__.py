"""Plots of clusterings. Each function takes a matplotlib Axes as ``ax`` and returns it."""

from nedgraph.plot.charts import quality, sweep
from nedgraph.plot.cluster_flow import flow
from nedgraph.plot.network import clusters, potential

__all__ = ["clusters", "flow", "potential", "quality", "sweep"]
