"""Summarize a table of clusters over time."""

from typing import Any, NamedTuple

import numpy as np

from nedgraph._utils.lazy_modules import pd
from nedgraph.graph import Graph
from nedgraph.partition import Memberships, as_memberships, locate_members
from nedgraph.reporting import limits

STEP_COLUMNS = ("layer", "graph")


class Timeline(NamedTuple):
    """The sizes of the largest clusters at evenly spaced steps."""

    steps: list[Any]
    labels: list[Any]
    sizes: list[list[int]]  # by cluster, then by step
    move_counts: list[int]  # by step: the vertices whose cluster differs from their previous one
    n_steps: int
    n_clusters: int


def read_time_series(graph: Graph, table: pd.DataFrame) -> tuple[Memberships, Timeline]:
    """Return the last cluster of each of the graph's vertices, and the timeline of all rows.

    Steps that are numbers, dates or categories are sorted. Others keep their order in ``table``.
    """
    column = table[next(name for name in STEP_COLUMNS if name in table)]
    if column.hasnans:
        raise ValueError(f"partition has a missing value in column {column.name!r}")
    if (is_repeat := table.duplicated(["node", column.name])).any():
        node, step = table[["node", column.name]][is_repeat].astype(object).iloc[0]
        raise ValueError(f"partition has several rows for node {node!r} in {column.name} {step!r}")
    is_ordered = column.dtype.kind in "iufmM" or isinstance(column.dtype, pd.CategoricalDtype)
    steps, step_names = pd.factorize(column, sort=is_ordered)
    memberships = as_memberships(table[["node", "cluster"]])._replace(as_text=True)
    assert memberships.members is not None
    nodes = pd.factorize(memberships.members)[0]
    rows = np.lexsort((steps, nodes))
    rows = rows[memberships.codes[rows] >= 0]
    nodes, steps, codes = nodes[rows], steps[rows], memberships.codes[rows]

    is_last = np.diff(nodes, append=-1) != 0
    last_members = memberships.members[rows[is_last]]
    in_graph = graph.data.node_index.locate(last_members, as_text=True) >= 0
    if not in_graph.any():
        locate_members(memberships, graph.data.node_index)  # Raise, since no name matches.
    used_codes, last_codes = np.unique(codes[is_last][in_graph], return_inverse=True)
    partition = Memberships(
        last_members[in_graph], last_codes.astype(np.int32), memberships.clusters[used_codes], True
    )

    has_moved = (np.diff(nodes) == 0) & (np.diff(codes) != 0)
    n_steps, n_clusters = len(step_names), len(memberships.clusters)
    sampled = np.linspace(0, n_steps - 1, min(n_steps, limits.MAX_TIMELINE_STEPS)).astype(int)
    largest = np.argsort(-np.bincount(codes), kind="stable")[: limits.MAX_TIMELINE_CLUSTERS]
    return partition, Timeline(
        step_names[sampled].tolist(),
        memberships.clusters[largest].tolist(),
        [np.bincount(steps[codes == c], minlength=n_steps)[sampled].tolist() for c in largest],
        np.bincount(steps[1:][has_moved], minlength=n_steps)[sampled].tolist(),
        n_steps,
        n_clusters,
    )
