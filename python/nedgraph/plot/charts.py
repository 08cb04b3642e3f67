"""Charts of the tables that ``sweep`` and ``score`` return."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np

from nedgraph._utils.checks import is_instance
from nedgraph._utils.lazy_modules import pd
from nedgraph._utils.text import pluralize
from nedgraph.plot import style
from nedgraph.plot.style import DARK_GRAY, GRAY, LITERAL_TEXT, Axes, format_column_name

_FIGURE_SIZE = (7.0, 4.4)
_COLORS = {"nedindex": "#0072b2", "modularity": "#d55e00", "nmi": "#009e73", "agreement": "#cc79a7"}
_FALLBACK_COLORS = ("#e69f00", "#56b4e9", "#333333", "#9467bd", "#8c564b", "#999999")
_MAX_LABELED_CLUSTERS = 12
_GRID_SIZE = 400


def sweep(
    table: pd.DataFrame, columns: Sequence[str] | str | None = None, *, ax: Axes | None = None
) -> Axes:
    """Draw the scores of a sweep, with the NEDindex of one cluster as a dashed baseline.

    Parameters
    ----------
    table
        The result of ``sweep``.
    columns
        By default NEDindex, modularity and, if the table has them, NMI and the agreement
        between seeds.
    ax
        The Axes to draw on; by default that of a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import nedgraph as ng
    >>> g = ng.Graph.from_edges([0, 0, 1, 3, 3, 4, 2], [1, 2, 2, 4, 5, 5, 3])
    >>> ng.plot.sweep(ng.sweep(g)).get_xlabel()
    'number of clusters'
    """
    if columns is None:
        optional = [name for name in ("nmi", "agreement") if name in getattr(table, "columns", ())]
        columns = ["nedindex", "modularity", *optional]
    columns = [columns] if isinstance(columns, str) else list(columns)
    _check_table(table, columns, "the table that sweep returns")
    baseline = _get_baseline(table)
    ax = style.get_axes(ax, _FIGURE_SIZE)
    by_resolution = table.index.name == "resolution"
    x_values = np.asarray(table.index, np.float64)
    order = np.argsort(x_values, kind="stable")
    options: dict[str, Any] = {"marker": "o" if len(table) <= 60 else "", "markersize": 3.5}
    lines, fallback_colors = [], cycle(_FALLBACK_COLORS)
    for column in columns:
        values = table[column].to_numpy(np.float64)[order]
        options |= {
            "color": _COLORS.get(column) or next(fallback_colors),
            "label": format_column_name(column),
        }
        lines += ax.plot(x_values[order], values, **options)
    if "nedindex" in columns and np.isfinite(baseline):
        label = f"NEDindex of one cluster ({baseline:.3g})"
        lines.append(ax.axhline(baseline, color=_COLORS["nedindex"], ls="--", lw=1, label=label))
    _set_x_scale(ax, x_values, is_integer=not by_resolution)
    _style_axes(ax, "resolution" if by_resolution else "number of clusters", "score")
    # loc="best" is slow with many points.
    location = "best" if len(table) <= 20_000 else "upper left"
    style.add_legend(ax, lines, [str(line.get_label()) for line in lines], loc=location)
    return ax


def quality(scores: Any, column: str = "conductance", *, ax: Axes | None = None) -> Axes:
    """Draw each cluster's size against one of its scores, to find the weak clusters.

    Parameters
    ----------
    scores
        The result of ``score`` or ``score_cover``, or any table of clusters with the columns
        ``size`` and ``column``. The largest clusters are named.
    column
        The score to draw.
    ax
        The Axes to draw on; by default that of a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import nedgraph as ng
    >>> g = ng.Graph.from_edges([0, 0, 1, 3, 3, 4, 2], [1, 2, 2, 4, 5, 5, 3])
    >>> ng.plot.quality(ng.score(g, list("aabbbb")), "ned").get_ylabel()
    'NED'
    """
    is_table = is_instance(scores, "pandas", "DataFrame")
    table = scores if is_table else getattr(scores, "clusters", scores)
    _check_table(table, ["size", column], "the result of score or score_cover")
    ax = style.get_axes(ax, _FIGURE_SIZE)
    sizes, values = table["size"].to_numpy(np.float64), table[column].to_numpy(np.float64)
    rows = np.flatnonzero(np.isfinite(values) & (sizes > 0))
    points = np.stack([sizes[rows], values[rows]], 1)
    scale = _set_x_scale(ax, sizes[rows], is_integer=True)
    normalized = np.stack(
        [np.log(points[:, 0]) if scale == "log" else points[:, 0], points[:, 1]], 1
    )
    if len(rows):
        normalized = (normalized - normalized.min(0)) / np.maximum(
            np.ptp(normalized, axis=0), 1e-300
        )

    # Clusters in the same grid cell are merged into one marker, whose area grows with their count.
    cells = np.rint(normalized * _GRID_SIZE).astype(np.intp) @ [_GRID_SIZE + 1, 1]
    _, first, counts = np.unique(cells, return_index=True, return_counts=True)
    area = np.clip(400 / np.sqrt(len(first) + 1), 4, 40) * (1 + np.log2(counts))
    x, y = points[first].T
    markers = ax.scatter(x, y, area, _COLORS["nedindex"], alpha=0.65, linewidths=0)
    markers.set_rasterized(len(first) > 5000)

    from nedgraph.plot.text_placer import TextPlacer

    placer = TextPlacer(ax)
    for index in np.argsort(-points[:, 0], kind="stable")[:_MAX_LABELED_CLUSTERS].tolist():
        placer.add_text(table.index[rows[index]], points[index], 3, fontsize=8, color=DARK_GRAY)
    undefined = f"; {len(table) - len(rows):,} without a value" if len(rows) < len(table) else ""
    ax.set_title(pluralize(len(table), "cluster") + undefined, fontsize=11)
    ax.margins(0.08)
    hint = " (lower is better)" if column == "conductance" else ""
    _style_axes(ax, "cluster size", format_column_name(column) + hint)
    return ax


def _check_table(table: Any, columns: list[str], expected: str) -> None:
    if not is_instance(table, "pandas", "DataFrame"):
        raise TypeError(f"pass {expected}, not {type(table).__name__}")
    for column in columns:
        if column not in table.columns:
            available = ", ".join(map(str, table.columns))
            raise ValueError(f"the table has no column {column!r}; it has {available}")


def _get_baseline(table: pd.DataFrame) -> float:
    """Return the one-cluster NEDindex from ``attrs``, or else from the row with one cluster."""
    if "baseline" in table.attrs:
        return float(table.attrs["baseline"]["nedindex"])
    by_count = table.index.name == "n_clusters" and "nedindex" in table.columns
    return float(table["nedindex"].get(1, np.nan)) if by_count else np.nan


def _set_x_scale(ax: Axes, values: np.ndarray, is_integer: bool) -> str:
    """Use a log scale for a wide range of values, or else integer ticks; return the scale name."""
    from matplotlib.ticker import MaxNLocator, NullFormatter

    if len(values) and 0 < values.min() < values.max() / (60 if is_integer else 15):
        ax.set_xscale("log")
        ax.xaxis.set_major_formatter("{x:,.10g}")
        ax.xaxis.set_minor_formatter(NullFormatter())
    elif is_integer:
        ax.xaxis.set_major_locator(
            MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1)
        )
    return ax.get_xscale()


def _style_axes(ax: Axes, x_label: str, y_label: str) -> None:
    ax.set_xlabel(x_label, **LITERAL_TEXT)
    ax.set_ylabel(y_label, **LITERAL_TEXT)
    ax.grid(color=GRAY, alpha=0.25, linewidth=0.6)
    ax.set_axisbelow(True)
    ax.spines[["top", "right"]].set_visible(False)
