"""Render a clustering as one self-contained web page."""

from nedgraph.reporting.page import Report, report
from nedgraph.reporting.render import require_extra

__all__ = ["Report", "report", "require_extra"]
