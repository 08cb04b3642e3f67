"""Score sets of vertices that may overlap or omit vertices."""

from collections.abc import Hashable
from typing import Literal

import numpy as np

from nedcore.graph.csr import Csr
from nedcore.runtime.pool import ThreadPool
from nedcore.scores.member_statistics import MemberStatistics
from nedgraph._utils.checks import check_non_negative
from nedgraph._utils.errors import Option, OptionError
from nedgraph._utils.lazy_modules import pd
from nedgraph._utils.thread_pool import Progress, create_pool
from nedgraph.graph import Graph, GraphLike, as_graph
from nedgraph.graph.data import GraphData, get_entry_rows, get_entry_weights
from nedgraph.metrics.flow import compute_strengths
from nedgraph.metrics.member_scores import MEMBER_COLUMNS, Extra, MemberScores, parse_extra
from nedgraph.metrics.scorecard import get_modularity_resolution
from nedgraph.metrics.sets import Sets
from nedgraph.metrics.statistics import ClusterStatistics, GraphTotals, stack_fields
from nedgraph.partition import (
    PartitionLike,
    as_memberships,
    locate_members,
    make_cluster_index,
    read_attribute_labels,
    resolve_alignment,
)

_OVERLAPPING_MODULARITY = "overlapping_modularity"


class _CoverStatistics(ClusterStatistics):
    """The statistics of overlapping sets, where a complement is not the sum of the other sets."""

    def __init__(
        self, graph: Graph, sets: Sets, symmetric: MemberStatistics, pool: ThreadPool
    ) -> None:
        members, edge_factor = symmetric, 1.0 if graph.directed else 0.5
        if graph.directed:
            members = MemberStatistics(graph.data.csr, sets.starts, sets.members, pool)
        inner = edge_factor * sets.sum_by_set(members.inner) + sets.sum_by_set(members.loop)
        cut = sets.sum_by_set(symmetric.outer)
        outgoing = edge_factor * sets.sum_by_set(members.outer)
        if graph.side is not None:
            is_right = graph.side[sets.members]
            self.right_sizes = sets.sum_by_set(is_right)
            outgoing = sets.sum_by_set(members.outer * (1 - is_right))
        table = stack_fields(
            size=sets.sizes,
            edges=edge_factor * sets.sum_by_set(members.degree),
            inner=inner,
            cut=cut,
            out_volume=inner + outgoing,
            in_volume=inner + (cut - outgoing),
        )
        super().__init__(table, GraphTotals.from_graph(graph))
        self._complement_volume = 2 * self.totals.weight - self.volume
        # Sum a small complement's volume directly, since subtraction suffers from cancellation.
        inexact_rows = np.flatnonzero(self._complement_volume < 1e-6 * self.totals.weight)
        if len(inexact_rows):
            degrees = compute_strengths(graph.data.symmetric_csr)
            for row in inexact_rows:
                vertices = sets.members[sets.starts[row] : sets.starts[row + 1]]
                self._complement_volume[row] = np.delete(degrees, vertices).sum()
        if (csr := graph.data.negative_csr) is not None:
            negative = Graph.from_data(GraphData(csr, graph.data.node_index, graph.directed))
            members = MemberStatistics(negative.data.symmetric_csr, sets.starts, sets.members, pool)
            self.negative = _CoverStatistics(negative, sets, members, pool)

    def compute_complement_volume(self) -> np.ndarray:
        return np.maximum(self._complement_volume, self.cut)


def score_cover(
    graph: GraphLike,
    sets: PartitionLike,
    resolution: float | None = None,
    *,
    extra: Extra = False,
    unknown: Literal["error", "drop"] = "error",
    weight: Hashable = "weight",
    directed: bool | None = None,
    workers: int | None = None,
    progress: Progress = None,
) -> pd.DataFrame:
    """Return the table of ``score(...).clusters`` for sets that may overlap or omit vertices.

    Each set is scored against the rest of the graph. Only ``overlapping_modularity`` depends on
    the other sets.

    Parameters
    ----------
    sets
        A ``Cover``, sets of names, a dict of them, a ``node, cluster`` table, or any partition.
    extra
        Additional columns by name, or ``True`` for all: those of ``score``, and
        ``overlapping_modularity``, whose sum is the overlapping modularity of the cover.
    unknown
        ``"drop"`` ignores the members that are not vertices of the graph.
    graph, resolution, weight, directed, workers, progress
        As in ``score``.

    Returns
    -------
    DataFrame
        A row per set that is not empty, indexed by its label.

    Examples
    --------
    >>> import nedgraph as ng
    >>> g = ng.Graph.from_edges([0, 0, 1, 3, 3, 4, 2], [1, 2, 2, 4, 5, 5, 3])
    >>> ng.score_cover(g, {"left": {0, 1, 2, 3}, "right": {3, 4, 5}})["cut"].to_dict()
    {'left': 2.0, 'right': 1.0}

    References
    ----------
    Yang and Leskovec, "Defining and evaluating network communities based on ground-truth",
    Knowledge and Information Systems, 2015.
    Shen, Cheng, Cai and Hu, "Detect overlapping and hierarchical community structure in networks",
    Physica A, 2009.
    """
    resolution = check_non_negative("resolution", get_modularity_resolution(resolution))
    names = parse_extra(extra, (*MEMBER_COLUMNS, _OVERLAPPING_MODULARITY))
    if unknown not in ("error", "drop"):
        raise OptionError(Option("unknown"), f" must be 'error' or 'drop', not {unknown!r}")
    graph = as_graph(graph, directed, weight, workers)
    cover = _as_sets(sets, graph, unknown == "drop")
    work = len(cover.members) * (1 + graph.data.csr.n_entries // max(graph.n_nodes, 1))
    with create_pool(work, workers, progress, "score") as pool:
        pool.set_progress_target(0.3 if names else 0.9)
        member_scores = MemberScores(graph, cover, pool)
        statistics = _CoverStatistics(graph, cover, member_scores.statistics, pool)
        columns = statistics.compute_columns(resolution)
        if _OVERLAPPING_MODULARITY in names:
            names.remove(_OVERLAPPING_MODULARITY)
            columns[_OVERLAPPING_MODULARITY] = _compute_shen_terms(graph, cover, resolution, pool)
        columns |= member_scores.compute_columns(names)
    return pd.DataFrame(columns, index=make_cluster_index(cover.clusters), copy=False)


def _compute_shen_terms(
    graph: Graph, sets: Sets, resolution: float, pool: ThreadPool
) -> np.ndarray:
    """Return each set's modularity term, where a vertex in k sets counts 1/k in each."""
    n = graph.n_nodes
    fractions = 1 / np.bincount(sets.members, minlength=n).clip(1)
    # Start from one cluster per vertex, whose volumes suit the graph's direction, signs and sides.
    statistics = ClusterStatistics.from_graph(graph, np.arange(n, dtype=np.int32), n, pool)
    for layer, csr in (statistics, graph.data.csr), (statistics.negative, graph.data.negative_csr):
        if layer is None or csr is None:
            continue
        weights = get_entry_weights(csr) * (fractions[get_entry_rows(csr)] * fractions[csr.indices])
        scaled = Csr(csr.indptr, csr.indices, weights, pool)
        members = MemberStatistics(scaled, sets.starts, sets.members, pool)
        layer.table = sets.sum_by_set((layer.table * fractions).T[sets.members]).T
        inner = members.inner * (1 if graph.directed else 0.5) + members.loop
        layer.inner[:] = sets.sum_by_set(inner)
    return statistics.compute_modularity_terms(resolution)


def _as_sets(data: PartitionLike, graph: Graph, drop_unknown: bool) -> Sets:
    names = graph.data.node_index
    partition = read_attribute_labels(graph, data) if isinstance(data, str) else data
    memberships = resolve_alignment(as_memberships(partition, names.count), data, names)
    if memberships.members is None:
        vertices = locate_members(memberships, names)
    elif drop_unknown:
        vertices = names.locate(memberships.members, as_text=memberships.as_text)
        if len(vertices) and vertices.max() < 0:
            locate_members(memberships, names)  # Raise, since no name matches at all.
    else:
        try:
            vertices = locate_members(memberships, names)
        except ValueError as error:
            hint = ". Pass ", Option("unknown", "drop"), " to ignore such members"
            raise OptionError(*error.args, *hint) from None
    return Sets.from_pairs(vertices, memberships.codes, memberships.clusters)
