"""The search that Leiden, Infomap and DFC share."""

from nedgraph.detect.engine.optimize import estimate_search_work, optimize

__all__ = ["estimate_search_work", "optimize"]
