"""Draw how clusters split and merge between consecutive clusterings."""

from typing import Any, NamedTuple

import numpy as np

from nedcore.graph.numbering import number_by_size
from nedgraph._utils.checks import is_instance
from nedgraph._utils.lazy_modules import pd
from nedgraph._utils.text import escape_text
from nedgraph.partition import as_memberships
from nedgraph.plot import style
from nedgraph.plot.style import LITERAL_TEXT, PALETTE, Axes
from nedgraph.selection.sweeps import sweep_labels

_FIGURE_SIZE = (8.0, 6.0)
_MAX_ROWS = 30
_MAX_CLUSTERS = 40  # per row
_MIN_FRACTION = 0.1  # of the lower cluster that a line must carry; the default of clustree


class _Row(NamedTuple):
    """The largest clusters of one clustering, by descending size."""

    ranks: np.ndarray  # of each vertex's cluster; len(sizes) if it is omitted or absent
    sizes: np.ndarray
    labels: np.ndarray
    n_clusters: int

    @classmethod
    def from_labels(cls, column: pd.Series, n_nodes: int) -> _Row:
        """Rank the clusters of ``column``, whose index holds vertex indices."""
        _, codes, labels, _ = as_memberships(column.to_numpy())
        vertices, codes = column.index[codes >= 0], codes[codes >= 0]
        all_ranks, count = number_by_size(codes)
        n_drawn = min(count, _MAX_CLUSTERS)
        ranks, code_of = np.full(n_nodes, n_drawn), np.zeros(count, np.intp)
        ranks[vertices], code_of[all_ranks] = np.minimum(all_ranks, n_drawn), codes
        return cls(ranks, np.bincount(all_ranks)[:n_drawn], labels[code_of[:n_drawn]], count)


def flow(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw a clustering tree: a row of discs per clustering, joined by their common vertices.

    A disc's area is the cluster size, and a line's width grows with the number of common vertices.
    A line's opacity is the fraction of the lower cluster that it carries. In a sweep, clusters
    with several incoming lines indicate that the resolution is too high.

    Parameters
    ----------
    table
        The result of ``sweep``, ``track`` or ``Hierarchy.to_frame``; a multilayer clustering or its
        table; or a DataFrame with a row per vertex and a column of labels per clustering. A cluster
        keeps its color over graphs and layers.
    ax
        The Axes to draw on; by default that of a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import pandas as pd, nedgraph as ng
    >>> labels = pd.DataFrame({0.5: [0, 0, 0, 0], 1.0: [0, 0, 1, 1]})
    >>> [tick.get_text() for tick in ng.plot.flow(labels).get_yticklabels()]
    ['0.5', '1']

    References
    ----------
    Zappia and Oshlack (2018), Clustering trees: a visualization for evaluating clusterings at
    multiple resolutions.
    """
    steps, rows = _read_rows(table)
    ax = style.get_axes(ax, _FIGURE_SIZE)
    is_tracked = steps.name in ("graph", "layer")
    _draw_rows(ax, rows, is_tracked)
    names = [
        f"{step:.3g}" if isinstance(step, float) and not is_tracked else step for step in steps
    ]
    ticks = [escape_text(name, style.MAX_NAME_LENGTH) for name in names]
    ax.set_yticks(range(len(rows)), ticks, **LITERAL_TEXT)
    ax.set_ylabel(style.format_column_name(steps.name or "clustering"), **LITERAL_TEXT)
    ax.set(xlim=(-0.02, 1.02), ylim=(len(rows) - 0.5, -0.5), xticks=[])
    ax.spines[:].set_visible(False)
    ax.tick_params(left=False)
    is_truncated = any(row.n_clusters > _MAX_CLUSTERS for row in rows)
    note = f"\nthe {_MAX_CLUSTERS} largest of each row" if is_truncated else ""
    ax.set_title(f"How clusters split and merge{note}", fontsize=11)
    return ax


def _read_rows(table: Any) -> tuple[pd.Index, list[_Row]]:
    """Return the key and the clusters of each clustering in a sweep, a long or a wide table."""
    if hasattr(table, "n_layers"):
        table = table.to_frame()
    if not is_instance(table, "pandas", "DataFrame"):
        raise TypeError(f"table must be a DataFrame, not {type(table).__name__}")
    if table.index.name in ("resolution", "n_clusters"):
        _check_row_count(len(table))
        table = sweep_labels(table.sort_index())
    step_name = next((name for name in ("graph", "layer", "level") if name in table), None)
    if step_name and "node" in table and "cluster" in table:
        vertices, nodes = pd.factorize(table["node"])
        codes, keys = pd.factorize(table[step_name], step_name == "level", use_na_sentinel=False)
        steps, n_nodes = keys.set_names([step_name]), len(nodes)
        labels = table["cluster"].set_axis(vertices)
        columns = (labels[codes == code] for code in range(len(steps)))
    else:
        table = table.drop(columns="node", errors="ignore").reset_index(drop=True)
        steps, n_nodes, columns = table.columns, len(table), (pair[1] for pair in table.items())
    _check_row_count(len(steps))
    return steps, [_Row.from_labels(column, n_nodes) for column in columns]


def _check_row_count(count: int) -> None:
    if not 1 <= count <= _MAX_ROWS:
        raise ValueError(f"flow draws 1 to {_MAX_ROWS} clusterings, and the table has {count:,}")


def _draw_rows(ax: Axes, rows: list[_Row], color_by_label: bool) -> None:
    """Draw the rows, ordering clusters by the mean x of their vertices in the previous row."""
    from matplotlib.collections import LineCollection
    from matplotlib.colors import to_rgba_array

    from nedgraph.plot.text_placer import TextPlacer

    max_size = max(row.sizes.max(initial=1) for row in rows)
    max_width = min(0.6 * style.get_axes_size(ax) / len(rows), 42)
    placer, previous_x, palette = TextPlacer(ax), np.zeros(0), to_rgba_array(PALETTE)
    all_labels = pd.Index(np.concatenate([row.labels.astype(object) for row in rows])).unique()
    for y, row in enumerate(rows):
        common = _count_common(rows[y - 1], row) if y else np.zeros((0, len(row.sizes)))
        # A cluster without a drawn predecessor gets the key 1, and so sorts last.
        order = np.argsort((previous_x @ common + 1e-9) / (common.sum(0) + 1e-9), kind="stable")
        widths = np.maximum(max_width * np.sqrt(row.sizes / max_size), 3)
        slots = (widths + max_width / 3)[order]
        x = np.zeros(len(order))
        x[order] = (slots.cumsum() - slots / 2) / slots.sum()

        upper, lower = np.nonzero(common >= _MIN_FRACTION * row.sizes)
        counts = common[upper, lower]
        lines = [[(previous_x[a], y - 1), (x[b], y)] for a, b in zip(upper, lower, strict=True)]
        grays = np.full((len(lines), 4), 0.3)
        grays[:, 3] = 0.15 + 0.6 * counts / row.sizes[lower]
        line_widths = 0.5 + max_width / 5 * np.sqrt(counts / max_size)
        ax.add_collection(LineCollection(lines, colors=grays, linewidths=line_widths, zorder=0))

        indices = all_labels.get_indexer(row.labels) if color_by_label else np.full(len(x), y)
        colors = palette[indices % len(palette)]
        ax.scatter(x, np.full(len(x), y), widths**2, colors, edgecolors=style.DARK_GRAY, lw=0.5)
        for label, center, width, color in zip(row.labels, x, widths, colors, strict=True):
            if width >= 4 + 4.5 * len(str(label)):
                placer.add_text(label, (center, y), fontsize=7.5, **style.get_text_style(color))
            else:
                placer.add_text(label, (center, y), width / 2, fontsize=7.5)
        previous_x = x


def _count_common(upper: _Row, lower: _Row) -> np.ndarray:
    """Return the contingency table of the drawn clusters of two rows."""
    shape = len(upper.sizes) + 1, len(lower.sizes) + 1
    cells = np.bincount(upper.ranks * shape[1] + lower.ranks, minlength=shape[0] * shape[1])
    return cells.reshape(shape)[:-1, :-1]
