"""Node-link diagrams of a clustered graph."""

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

import numpy as np

from nedgraph._utils.checks import check_integer
from nedgraph._utils.errors import Option, OptionError
from nedgraph._utils.text import escape_text, pluralize
from nedgraph.detect.field import cluster_potentials
from nedgraph.graph import Graph, GraphLike, as_graph
from nedgraph.partition import PartitionLike, Unassigned
from nedgraph.plot import scene, style
from nedgraph.plot.scene import ClusteredGraph, Discs
from nedgraph.plot.style import DARK_GRAY, MAX_NAME_LENGTH, NEGATIVE_COLOR, PALETTE, Axes

if TYPE_CHECKING:
    from nedgraph.plot.text_placer import TextPlacer

_FIGURE_SIZE = (7.5, 6.5)
_MAX_MARKERS = 30_000
_MAX_LABELED_VERTICES = 60
_MAX_LABELED_CLUSTERS = 15
_MAX_LABELS = 2000  # More labels than this never fit.
_MAX_CENTERS = 100
_MAX_VECTOR_ELEMENTS = 5000  # Larger collections are rasterized to keep PDF and SVG files small.
_HALF_GLYPH_WIDTH = 2.0  # in points
_SIDE_MARKERS = ("o", "s")
_BOLD: dict[str, Any] = {"fontsize": 9, "fontweight": "bold"}

type _LegendEntry = tuple[str, dict[str, Any]]  # a legend label and its marker properties


def clusters(
    graph: GraphLike,
    partition: PartitionLike,
    *,
    ax: Axes | None = None,
    pos: Any = None,
    names: bool | None = None,
    max_nodes: int = 1500,
    weight: Hashable = "weight",
    directed: bool | None = None,
    unassigned: Unassigned = "error",
) -> Axes:
    """Draw the graph with one color per cluster, and DFC's centers outlined and labeled.

    Parameters
    ----------
    graph, partition, weight, directed, unassigned
        As in ``score``.
    ax
        The Axes to draw on; by default that of a new figure.
    pos
        A custom layout: x and y for each vertex, as an array or by name.
    names
        Whether to label every vertex; by default, up to 60 vertices.
    max_nodes
        Without ``pos``, a graph with more vertices is drawn as a graph of its largest clusters.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import nedgraph as ng
    >>> g = ng.Graph.from_edges([0, 0, 1, 3, 3, 4, 2], [1, 2, 2, 4, 5, 5, 3])
    >>> ng.plot.clusters(g, list("aaabbb")).get_title()
    '6 vertices in 2 clusters'
    """
    graph = as_graph(graph, directed, weight)
    clustered = ClusteredGraph.from_partition(graph, partition, unassigned)
    points = _get_positions(clustered, pos, max_nodes)
    ax = style.get_axes(ax, _FIGURE_SIZE)
    if points is None:
        discs = scene.layout_clusters(clustered)
        colors = style.get_cluster_colors(np.arange(len(discs.radii)), clustered.sizes)
        _draw_discs(ax, clustered, discs, colors)
    else:
        sample = _sample_vertices(clustered)
        colors = style.get_cluster_colors(clustered.ranks[sample], clustered.sizes)
        _draw_vertices(ax, clustered, points, sample, names, colors)
    return ax


def potential(
    graph: GraphLike,
    clustering: PartitionLike,
    hops: int = 4,
    *,
    cluster: Hashable = None,
    ax: Axes | None = None,
    pos: Any = None,
    names: bool | None = None,
    max_nodes: int = 1500,
    weight: Hashable = "weight",
    directed: bool | None = None,
    unassigned: Unassigned = "error",
) -> Axes:
    """Draw each vertex's potential in its own cluster's field, as the saturation of its color.

    In a graph of clusters, each disc shows its members as rings of decreasing potential.

    Parameters
    ----------
    clustering
        A result of ``dfc``, or any other partition.
    hops
        The range of the field, as in ``membership``.
    cluster
        The label of one cluster, to draw its field over the whole graph instead.
    graph, ax, pos, names, max_nodes, weight, directed, unassigned
        As in ``clusters``, which uses the same layout.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import nedgraph as ng
    >>> g = ng.Graph.from_edges([0, 0, 1, 3, 3, 4, 2], [1, 2, 2, 4, 5, 5, 3])
    >>> ax = ng.plot.potential(g, ng.dfc(g))
    """
    graph = as_graph(graph, directed, weight)
    clustered = ClusteredGraph.from_partition(graph, clustering, unassigned)
    labels, n = clustered.labels.tolist(), clustered.graph.n_nodes
    if cluster is not None and cluster not in labels:
        raise OptionError(Option("cluster", cluster), " is not the label of a cluster")
    # For each cluster, the rank of the cluster whose potential colors its members.
    sources = np.arange(len(labels))
    if cluster is not None:
        sources[:] = labels.index(cluster)
    fields = cluster_potentials(clustered.graph, clustered.ranks, hops)
    values = fields[np.arange(n), sources[clustered.ranks]] if n else np.zeros(0)
    points = _get_positions(clustered, pos, max_nodes)
    ax = style.get_axes(ax, _FIGURE_SIZE)
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import LinearSegmentedColormap, Normalize

    low = np.floor(10 * values.min(initial=0.5)) / 10
    levels, hues = (values - low) / (1 - low), style.get_cluster_colors(sources, clustered.sizes)
    if points is None:
        discs = scene.layout_clusters(clustered)
        _draw_discs(ax, clustered, discs, "white")
        _fill_discs(ax, clustered, discs, levels, hues)
    else:
        sample = _sample_vertices(clustered)
        colors = _blend_colors(hues[clustered.ranks[sample]], levels[sample])
        _draw_vertices(ax, clustered, points, sample, names, colors, by_cluster=cluster is None)
    subject, darkest = "the vertex's own cluster", DARK_GRAY
    if cluster is not None:
        subject, darkest = f"cluster {escape_text(cluster, MAX_NAME_LENGTH)}", hues[0]
    colormap = LinearSegmentedColormap.from_list("potential", ["white", darkest])
    scale = ScalarMappable(Normalize(low, 1), colormap)
    colorbar = ax.figure.colorbar(scale, ax=ax, location="bottom", shrink=0.5, aspect=30, pad=0.01)
    colorbar.set_label(f"potential of {subject}", **style.LITERAL_TEXT)
    return ax


def _blend_colors(hues: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Interpolate from white at level 0 to ``hues`` at level 1."""
    return 1 - levels.clip(0, 1)[:, None] * (1 - hues)


def _get_positions(clustered: ClusteredGraph, pos: Any, max_nodes: int) -> np.ndarray | None:
    """Return the vertex positions, or None without ``pos`` above ``max_nodes`` vertices."""
    max_nodes = check_integer("max_nodes", max_nodes, 0, scene.MAX_LAYOUT_VERTICES)
    if pos is not None:
        return scene.parse_positions(clustered.graph, pos)
    return scene.layout_vertices(clustered) if clustered.graph.n_nodes <= max_nodes else None


def _sample_vertices(clustered: ClusteredGraph) -> np.ndarray:
    """Return all vertices, or a seeded sample that includes the largest clusters' centers."""
    n = clustered.graph.n_nodes
    if n <= _MAX_MARKERS:
        return np.arange(n)
    sample = np.random.default_rng(0).choice(n, _MAX_MARKERS, replace=False)
    centers = sample if clustered.centers is None else clustered.centers[:_MAX_CENTERS]
    return np.union1d(sample, centers)


def _style_axes(ax: Axes, clustered: ClusteredGraph, note: str = "") -> None:
    vertices = pluralize(clustered.graph.n_nodes, "vertex", "vertices")
    clusters = pluralize(clustered.n_clusters, "cluster")
    isolated = f": {clustered.n_isolated:,} isolated, the others" if clustered.n_isolated else ""
    ax.set_title(f"{vertices}{isolated} in {clusters}{note}", fontsize=11)
    ax.set_aspect("equal", adjustable="datalim")
    ax.margins(0.08)
    ax.autoscale_view()
    ax.set_axis_off()


def _draw_edges(ax: Axes, clustered: ClusteredGraph, points: np.ndarray) -> None:
    from matplotlib.collections import LineCollection

    graph, ranks = clustered.graph, clustered.ranks
    kinds = [
        (graph.data.symmetric_csr, "#666666", "solid"),
        (graph.data.symmetric_negative_csr, NEGATIVE_COLOR, ":"),
    ]
    layers = [(*scene.sample_edges(csr), color, ls) for csr, color, ls in kinds if csr is not None]
    opacity = min(10 / np.sqrt(sum(len(endpoints) for endpoints, *_ in layers) + 1), 0.7)
    for endpoints, weights, color, linestyle in layers:
        lines = LineCollection(list(points[endpoints]), colors=color, ls=linestyle, zorder=1)
        lines.set_linewidth((0.3 + opacity) * np.sqrt(weights).clip(0.2, 4))
        if len(endpoints):
            lines.set_alpha(np.where(np.equal(*ranks[endpoints.T]), opacity, opacity / 2).tolist())
        lines.set_rasterized(len(endpoints) > _MAX_VECTOR_ELEMENTS)
        ax.add_collection(lines)


def _draw_vertices(
    ax: Axes,
    clustered: ClusteredGraph,
    points: np.ndarray,
    sample: np.ndarray,
    names: bool | None,
    colors: np.ndarray,
    by_cluster: bool = True,
) -> None:
    from nedgraph.plot.text_placer import TextPlacer

    graph, placer = clustered.graph, TextPlacer(ax)
    _draw_edges(ax, clustered, points)
    # With more clusters than colors, a legend would be ambiguous.
    has_legend = by_cluster and np.count_nonzero(clustered.sizes > 1) <= len(PALETTE)
    _draw_legend(ax, graph, _make_legend_entries(clustered) if has_legend else [])
    if by_cluster and not has_legend and clustered.centers is None and names is not False:
        _label_clusters(placer, clustered, points)

    def draw_markers(vertices: np.ndarray, width: float, **options: Any) -> None:
        fill, sides = colors[np.searchsorted(sample, vertices)], graph.side
        for index, marker in enumerate(_SIDE_MARKERS[: 1 + graph.bipartite]):
            mask = slice(None) if sides is None else sides[vertices] == index
            x, y = points[vertices[mask]].T
            markers = ax.scatter(x, y, width**2, fill[mask], marker=marker, **options)
            markers.set_rasterized(len(vertices) > _MAX_VECTOR_ELEMENTS)

    width = float(np.clip(0.17 * style.get_axes_size(ax) / (len(sample) + 1) ** 0.41, 1.5, 20))
    label_all = graph.n_nodes <= _MAX_LABELED_VERTICES if names is None else names
    node_index = graph.data.node_index
    label_inside = label_all and width >= 8 and all(len(str(node_index[v])) <= 2 for v in sample)
    width = max(width, 13) if label_inside else width
    outline = min(width / 25, 0.6) if width > 2 else 0
    draw_markers(sample, width, edgecolors=DARK_GRAY, linewidths=outline, zorder=2)

    centers, center_width = np.zeros(0, int), max(1.35 * width, 8)
    if clustered.centers is not None:
        centers = clustered.centers[:_MAX_CENTERS][clustered.sizes[:_MAX_CENTERS] > 1]
        draw_markers(centers, center_width, edgecolors="k", linewidths=1.6, zorder=3)
    labeled = centers[: _MAX_LABELED_CLUSTERS if names is None else 0]
    if label_all:  # Label priority: centers, then descending degree.
        others = np.setdiff1d(sample, centers)
        degrees = np.diff(graph.data.symmetric_csr.indptr)[others]
        labeled = np.r_[centers, others[np.argsort(-degrees, kind="stable")]][:_MAX_LABELS]
    for vertex, is_center in zip(labeled, np.isin(labeled, centers), strict=True):
        font: dict[str, Any] = _BOLD if is_center else {"fontsize": 7.5}
        if label_inside:
            font = font | style.get_text_style(colors[np.searchsorted(sample, vertex)])
        radius = 0 if label_inside else (center_width if is_center else width) / 2
        placer.add_text(node_index[vertex], points[vertex], radius, **font)
    note = f"\n{len(sample):,} of them drawn" if len(sample) < graph.n_nodes else ""
    _style_axes(ax, clustered, note)


def _label_clusters(placer: TextPlacer, clustered: ClusteredGraph, points: np.ndarray) -> None:
    """Label the largest clusters at the median position of their members."""
    for rank in np.flatnonzero(clustered.sizes[: scene.MAX_DISCS] > 1):
        median = np.median(points[clustered.ranks == rank], axis=0)
        placer.add_text(clustered.labels[rank], median, **_BOLD)


def _make_legend_entries(clustered: ClusteredGraph) -> list[_LegendEntry]:
    count = np.count_nonzero(clustered.sizes > 1)
    rows = zip(clustered.labels[:count], clustered.sizes, PALETTE, strict=False)
    entries: list[_LegendEntry] = [
        (f"{escape_text(label, MAX_NAME_LENGTH)} ({size:,})", {"marker": "o", "color": color})
        for label, size, color in rows
    ]
    if n_singletons := len(clustered.sizes) - count:
        properties = {"marker": "o", "color": style.SINGLETON_COLOR}
        entries.append((f"singletons ({n_singletons:,})", properties))
    return entries


def _draw_legend(ax: Axes, graph: Graph, cluster_entries: list[_LegendEntry]) -> None:
    """Draw a legend of the clusters, bipartite sides and edge signs next to the Axes."""
    from matplotlib.lines import Line2D

    entries = list(cluster_entries)
    if graph.bipartite:
        for name, marker in zip(("left side", "right side"), _SIDE_MARKERS, strict=True):
            entries.append((name, {"marker": marker, "color": DARK_GRAY, "mfc": "white"}))
    if graph.signed:
        entries.append(("negative edge", {"color": NEGATIVE_COLOR, "linestyle": ":"}))
    if entries:
        defaults: dict[str, Any] = {"linestyle": ""}
        handles = [Line2D([], [], **defaults | properties) for _, properties in entries]
        labels = [label for label, _ in entries]
        title = "cluster (size)" if cluster_entries else None
        location = {"loc": "center left", "bbox_to_anchor": (1, 0.5), "frameon": False}
        style.add_legend(ax, handles, labels, title=title, title_fontsize=8.5, **location)


def _draw_discs(ax: Axes, clustered: ClusteredGraph, discs: Discs, colors: Any) -> None:
    from matplotlib.collections import LineCollection, PatchCollection
    from matplotlib.patches import Circle

    from nedgraph.plot.text_placer import TextPlacer

    graph, centers = clustered.graph, clustered.centers
    links, widths = list(discs.points[discs.endpoints]), 0.3 + 4 * np.sqrt(discs.relative_weights)
    ax.add_collection(LineCollection(links, lw=widths, colors=style.GRAY, alpha=0.5, zorder=1))
    circles = [Circle(xy, radius) for xy, radius in zip(discs.points, discs.radii, strict=True)]
    ax.add_collection(PatchCollection(circles, fc=colors, ec=DARK_GRAY, lw=0.6, zorder=2))
    placer = TextPlacer(ax)
    to_points = style.get_axes_size(ax) / (np.ptp(discs.points, axis=0).max() + 2) if circles else 0
    for rank, radius in enumerate(discs.radii * to_points):
        name = clustered.labels[rank] if centers is None else graph.data.node_index[centers[rank]]
        if radius >= _HALF_GLYPH_WIDTH * (1 + len(str(name))):
            placer.add_text(name, discs.points[rank], fontsize=8)
        elif rank < _MAX_LABELED_CLUSTERS:
            placer.add_text(name, discs.points[rank], radius, fontsize=8)
    note = "\na disc is a cluster" + ("" if centers is None else ", named by its center")
    if graph.bipartite:
        note += ", with both its sides"
    if graph.signed:
        note += "; only positive links are drawn"
    if len(circles) < clustered.n_clusters:
        fraction = clustered.sizes[: len(circles)].sum() / graph.n_nodes
        note += f"\nthe {len(circles)} largest, with {fraction:.1%} of the vertices"
    _style_axes(ax, clustered, note)


def _fill_discs(
    ax: Axes, clustered: ClusteredGraph, discs: Discs, levels: np.ndarray, hues: np.ndarray
) -> None:
    """Fill each disc with rings whose areas are the fractions of members at each potential."""
    from matplotlib.collections import PatchCollection
    from matplotlib.patches import Circle

    count, n_bins = len(discs.radii), 64
    bins = np.rint(levels * (n_bins - 1)).astype(np.intp)
    cells = np.minimum(clustered.ranks, count) * n_bins + bins
    members = np.bincount(cells, minlength=(count + 1) * n_bins).reshape(-1, n_bins)[:count]
    cumulative = members[:, ::-1].cumsum(1)[:, ::-1] / clustered.sizes[:count, None]
    radii = discs.radii[:, None] * np.sqrt(cumulative)
    ranks, bin_indices = np.nonzero(members)
    rings = [Circle(discs.points[r], radii[r, f]) for r, f in zip(ranks, bin_indices, strict=True)]
    colors = _blend_colors(hues[ranks], bin_indices / (n_bins - 1))
    ax.add_collection(PatchCollection(rings, facecolors=colors, linewidths=0, zorder=2))
