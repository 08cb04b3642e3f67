"""Format measurements as Markdown."""

import math
from collections.abc import Iterable, Sequence

from .measure import Measurement


def format_table(column_names: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Format a Markdown table with aligned columns."""
    lines = [[cell.replace("|", r"\|") for cell in row] for row in (column_names, *rows)]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "".join(
        f"| {' | '.join(map(str.ljust, line, widths, strict=False))} |\n" for line in lines
    )


def format_number(value: float, unit: str = "") -> str:
    """Format ``value`` with three significant digits; NaN gives an empty string."""
    if math.isnan(value):
        return ""
    return (f"{value:,.0f}" if value >= 999.5 else f"{value:.3g}") + unit


def format_duration(result: Measurement) -> str:
    """Format a measurement's time, or the reason that it has none."""
    if result.problem == "timeout":
        return f"> {result.seconds:g} s"
    if result.problem:
        return result.problem.partition("\n")[0][:60]
    for scale, unit in ((1e6, " µs"), (1e3, " ms")):
        if result.seconds * scale < 999.5:
            return format_number(result.seconds * scale, unit)
    return format_number(result.seconds, " s")


def format_megabytes(size: float) -> str:
    """Format a size in bytes as megabytes."""
    return format_number(size / 1e6, " MB")


def format_quality(value: float) -> str:
    """Format a score; NaN gives an empty string."""
    return "" if math.isnan(value) else f"{value:.6f}"


def format_speedup(result: Measurement, peer: Measurement) -> str:
    """Format the peer's time divided by ``result``'s, as a bound if either timed out."""
    if result.problem and peer.problem:
        return ""
    ratio = format_number(peer.seconds / result.seconds, "×")
    return ratio and ("> " if peer.problem else "< " if result.problem else "") + ratio
