"""Collision-free text placement. This module imports matplotlib, so import it lazily."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke
from matplotlib.text import Annotation

from nedgraph._utils.text import escape_text
from nedgraph.plot.style import LITERAL_TEXT, MAX_NAME_LENGTH

# Candidate directions from a marker, in order of preference: above, below, right, left, corners.
_DIRECTIONS = np.array([(0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, 1), (1, -1), (-1, -1)])
_ZORDER = 5


class TextPlacer(Artist):
    """Places each text next to its marker without overlap, or hides it; earlier texts go first.

    Placement happens in ``draw``, because the sizes of the Axes and the texts are unknown earlier.
    """

    def __init__(self, ax: Axes) -> None:
        super().__init__()
        self._ax = ax
        self._texts: list[Annotation] = []
        self._radii: list[float] = []
        self.set(zorder=_ZORDER - 0.5, in_layout=False)
        ax.add_artist(self)

    def add_text(self, name: object, point: Any, radius: float = 0, **style: Any) -> None:
        """Add a text next to a marker of ``radius`` points, or centered on ``point`` if it is 0."""
        style.setdefault("path_effects", [withStroke(linewidth=2, foreground="w")])
        style.setdefault("color", "black")
        text = self._ax.annotate(
            escape_text(name, MAX_NAME_LENGTH),
            tuple(point),
            xytext=(0, 0),
            textcoords="offset points",
            ha="center",
            va="center",
            zorder=_ZORDER,
            in_layout=False,
            **LITERAL_TEXT,
            **style,
        )
        self._texts.append(text)
        self._radii.append(radius)

    def draw(self, renderer: Any) -> None:
        """Position the texts, which have a higher z-order and are drawn afterwards."""
        scale = renderer.points_to_pixels(1.0)
        markers = self._ax.transData.transform(
            np.reshape([text.xy for text in self._texts], (-1, 2))
        )
        radii = np.array(self._radii)[:, None] * scale
        low, high = self._ax.bbox.get_points()
        boxes = np.zeros((0, 4))  # the center and half size of each placed text
        for text, marker, radius in zip(self._texts, markers, radii, strict=True):
            text.set_visible(True)
            half_size = np.array(text.get_window_extent(renderer).size) / 2
            margins = (radius + scale) / np.hypot(*_DIRECTIONS.T)[:, None]
            candidates = marker + _DIRECTIONS * (half_size + margins) if radius else marker[None]
            is_free = _count_overlaps(candidates, half_size, boxes[:, :2], boxes[:, 2:]) == 0
            is_clipped = ((candidates - half_size < low) | (candidates + half_size > high)).any(1)
            cost = (
                _count_overlaps(candidates, half_size, markers, radii) + len(markers) * is_clipped
            )
            best = np.where(is_free, cost, np.inf).argmin()
            text.set_visible(bool(is_free[best]))
            if is_free[best]:
                text.xyann = tuple((candidates[best] - marker) / scale)
                boxes = np.vstack([boxes, np.r_[candidates[best], half_size]])


def _count_overlaps(
    candidates: np.ndarray, half_size: np.ndarray, centers: np.ndarray, half_sizes: np.ndarray
) -> np.ndarray:
    """Return, for each candidate position of a box, how many boxes at ``centers`` it overlaps."""
    return (np.abs(candidates[:, None] - centers) < half_size + half_sizes).all(2).sum(1)
