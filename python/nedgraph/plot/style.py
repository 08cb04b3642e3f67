"""Axes creation, colors and text styles that all plots use."""

from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np

from nedgraph._utils.text import escape_text

if TYPE_CHECKING:
    import matplotlib.axes

type Axes = matplotlib.axes.Axes  # Aliases are evaluated lazily, so signatures need no import.

LITERAL_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
DARK_GRAY = "#333333"
GRAY = "#8c8c8c"
NEGATIVE_COLOR = "#c0392b"
MAX_NAME_LENGTH = 28
# The Tableau 20 palette without its grays: saturated colors first, then light ones.
PALETTE = (
    *("#1f77b4", "#ff7f0e", "#2ca02c", "#d62728", "#9467bd", "#8c564b", "#e377c2", "#bcbd22"),
    *("#17becf", "#aec7e8", "#ffbb78", "#98df8a", "#ff9896", "#c5b0d5", "#c49c94", "#f7b6d2"),
    *("#dbdb8d", "#9edae5"),
)
SINGLETON_COLOR = "#cccccc"

_DISPLAY_NAMES = {
    "nedindex": "NEDindex",
    "ned": "NED",
    "nmi": "NMI",
    "agreement": "agreement between seeds",
}


def require_matplotlib() -> None:
    """Raise an error with the install command if matplotlib is missing."""
    if find_spec("matplotlib") is None:
        raise ModuleNotFoundError("plots require matplotlib: pip install matplotlib")


def get_axes(ax: Axes | None, size: tuple[float, float]) -> Axes:
    """Return ``ax``, or if it is None the Axes of a new figure of ``size`` inches."""
    require_matplotlib()
    if ax is None:
        import matplotlib.pyplot as plt

        return plt.figure(figsize=size, layout="constrained").add_subplot()
    import matplotlib.axes

    if not isinstance(ax, matplotlib.axes.Axes):
        raise TypeError(f"ax must be a matplotlib Axes, not {type(ax).__name__}")
    return ax


def get_axes_size(ax: Axes) -> float:
    """Return the shorter side of the Axes in points, which scales the markers."""
    return float(min(ax.bbox.width, ax.bbox.height)) * 72 / ax.figure.dpi


def format_column_name(column: object) -> str:
    """Return the display name of a column, for an axis or a legend."""
    return _DISPLAY_NAMES.get(str(column)) or escape_text(column).replace("_", " ")


def get_cluster_colors(ranks: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return an RGBA row for each cluster rank."""
    from matplotlib.colors import to_rgba_array

    return to_rgba_array([*PALETTE, SINGLETON_COLOR])[
        np.where(sizes[ranks] > 1, ranks % len(PALETTE), -1)
    ]


def get_text_style(fill: np.ndarray) -> dict[str, Any]:
    """Return a text style that contrasts with the RGBA color ``fill``."""
    is_light = fill[:3] @ (0.3, 0.59, 0.11) > 0.55
    return {"color": "black" if is_light else "white", "path_effects": []}


def add_legend(ax: Axes, handles: list[Any], labels: list[str], **options: Any) -> None:
    """Add a legend whose labels are literal text."""
    for text in ax.legend(handles, labels, fontsize=8.5, **options).get_texts():
        text.set(**LITERAL_TEXT)
