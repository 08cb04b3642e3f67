"""The public function ``report``, and the rendered page."""

import html
from collections.abc import Hashable, Iterable

from nedgraph import __version__
from nedgraph._storage import persistent
from nedgraph._utils.checks import check_integer
from nedgraph._utils.thread_pool import Progress
from nedgraph.detect.inference.communities import InferredClustering, find_communities
from nedgraph.graph import GraphLike, as_graph
from nedgraph.io.atomic import atomic_write
from nedgraph.io.source import PathLike
from nedgraph.partition import PartitionLike, Unassigned
from nedgraph.reporting import limits
from nedgraph.reporting.attributes import read_vertex_data
from nedgraph.reporting.content import build_content
from nedgraph.reporting.render import read_plotly_script, render_template, require_extra
from nedgraph.reporting.structure import read_structure
from nedgraph.reporting.verdict import compute_verdict, count_rewirings

_TEMPLATE_BYTES = 500_000  # reserved for the text, the timeline and the page's scripts
_NOTEBOOK_HEIGHT = 900


@persistent("report", "html", "chance")
class Report:
    """A self-contained web page about a clustering.

    Notebooks display it inline.

    Attributes
    ----------
    html
        The page.
    chance
        The page's verdict on whether the clusters beat chance, with the evidence.
    """

    def __init__(self, html: str, chance: str) -> None:
        self.html = html
        self.chance = chance

    def save(self, path: PathLike) -> None:
        """Write the page atomically, so that a failure leaves an existing file unchanged.

        Parameters
        ----------
        path
            The file's name, which should end in ``.html``, or ``"-"`` for standard output.
        """
        with atomic_write(path) as file:
            file.write(self.html.encode())

    def _repr_html_(self) -> str:
        # The iframe isolates the page's scripts and styles from the notebook's.
        return (
            f'<iframe title="nedgraph report" sandbox="allow-scripts allow-downloads" '
            f'style="width: 100%; height: {_NOTEBOOK_HEIGHT}px; border: 0" '
            f'srcdoc="{html.escape(self.html)}"></iframe>'
        )

    def __repr__(self) -> str:
        return f"<Report of {len(self.html.encode()) / 1e6:.1f} MB; save(path) writes it>"


def report(
    graph: GraphLike,
    partition: PartitionLike = None,
    *,
    title: str | None = None,
    source: str | Iterable[str] | None = None,
    method: str | None = None,
    n_rewirings: int | None = None,
    seed: int = 0,
    weight: Hashable = "weight",
    directed: bool | None = None,
    unassigned: Unassigned = "error",
    workers: int | None = None,
    progress: Progress = None,
) -> Report:
    """Describe a clustering in one self-contained web page. Requires the ``report`` extra.

    The page has the scores, a p-value for the partition and for each cluster, a map, each
    cluster's center, hubs, bridges, neighbors, over-represented attributes and network, a search
    and downloads. It stays under 15 MB, and lists what it omits for that.

    Parameters
    ----------
    graph, weight, directed, unassigned, workers, progress
        As in ``score``.
    partition
        Any partition, or the name of an attribute. By default ``find_communities`` finds one.
        Also a ``Hierarchy``; a cover; or a table with the columns ``node``, ``cluster`` and
        ``graph`` or ``layer``, as from ``track``. Memberships that list a vertex several times
        are a hierarchy if their clusters are nested, and otherwise a cover.
    title
        The heading.
    source, method
        A description of the input, as one or more lines, and of how the partition was computed.
    n_rewirings
        How many random graphs to cluster for the test against chance: 0, or at least 19. By
        default up to 99. A large graph gets none and is tested by a bound, and a result of
        ``find_communities`` gets none because it has its own p-values. A graph from vectors or
        correlations gets none either, as it is tested against simulated data.
    seed
        For ``find_communities`` and the random graphs. Equal inputs and seeds give equal pages.

    Returns
    -------
    Report
        Its ``save(path)`` writes the page.

    Examples
    --------
    >>> import networkx as nx, nedgraph as ng
    >>> page = ng.report(nx.ring_of_cliques(4, 6), title="Four cliques")
    >>> page.chance.partition(".")[0]
    'The clusters beat chance'
    >>> page.save("cliques.html")
    """
    require_extra()
    seed = check_integer("seed", seed, 0)
    graph = as_graph(graph, directed, weight, workers)
    rewiring_count = count_rewirings(graph, n_rewirings)
    method = method or _describe_method(partition, seed)
    if partition is None:
        # Only the longest step reports progress.
        search_progress = None if n_rewirings else progress
        partition = find_communities(graph, seed=seed, workers=workers, progress=search_progress)
    structure = read_structure(graph, partition, unassigned)
    level, inferred = structure.levels[structure.main_index], structure.inferred
    if inferred is not None and n_rewirings is None:
        rewiring_count = 0
    verdict = compute_verdict(level.clustered, inferred, rewiring_count, seed, workers, progress)
    vertex_data, plotly = read_vertex_data(graph, partition), read_plotly_script()
    max_bytes = limits.MAX_BYTES - _TEMPLATE_BYTES - len(plotly)
    page = render_template(
        "page.html",
        title=title or "Communities",
        source=source.splitlines() if isinstance(source, str) else list(source or ()),
        method=method,
        graph=graph,
        structure=structure,
        level=level,
        vertex_data=vertex_data,
        verdict=verdict,
        plotly=plotly,
        version=__version__,
        **build_content(structure, vertex_data, verdict, max_bytes, workers),
    )
    return Report(page, f"{verdict.headline}. {verdict.evidence}")


def _describe_method(partition: PartitionLike, seed: int) -> str:
    if partition is None:
        return f"find_communities (seed {seed})"
    if isinstance(partition, str):
        return f"The vertices' attribute “{partition}”"
    if isinstance(partition, InferredClustering):
        return "find_communities"
    return "DFC" if hasattr(partition, "centers") else "Clusters that were passed to the report"
