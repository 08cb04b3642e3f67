"""The content of one level: its map, and each cluster's scores, members and neighbors."""

import math
from typing import Any

import numpy as np

from nedgraph._utils.text import escape_text
from nedgraph.metrics.cover import score_cover
from nedgraph.metrics.roles import roles
from nedgraph.metrics.scorecard import Score
from nedgraph.partition import Memberships
from nedgraph.plot.scene import ClusteredGraph
from nedgraph.plot.style import PALETTE, SINGLETON_COLOR
from nedgraph.reporting import limits
from nedgraph.reporting.attributes import VertexData
from nedgraph.reporting.encoding import as_json_values
from nedgraph.reporting.enrichment import find_over_represented
from nedgraph.reporting.networks import SubgraphBuilder, build_map, select_drawn_members
from nedgraph.reporting.structure import Level

MIN_CONFIDENCE = 0.9  # A vertex with a lower confidence is shown as uncertain.
_SCORES = ("edges", "density", "conductance", "ned", "modularity")
_TABLE_HUBS = 3

type Profile = dict[str, Any]


class LevelProfiler:
    """Builds the profiles of a level's first ``MAX_CLUSTERS`` clusters, and its map."""

    def __init__(self, level: Level, vertex_data: VertexData, workers: int | None) -> None:
        self._level, self._clustered = level, level.clustered
        self._vertex_data, self._workers = vertex_data, workers
        self._links = level.clustered.sum_link_weights(limits.MAX_CLUSTERS, workers)
        self._count = len(self._links)
        self._max_list_length = max(limits.MAX_LIST_ENTRIES // max(self._count, 1), 1)
        self._builder = SubgraphBuilder(level, vertex_data)
        # ``members`` have this cluster as their first; ``all_members`` adds those of an overlap.
        self._members = self._all_members = _group_indices(level.clustered.ranks, self._count)
        if overlap := level.overlap:
            self._all_members = [
                np.r_[members, overlap.vertices[rows]]
                for members, rows in zip(
                    self._members, _group_indices(overlap.ranks, self._count), strict=True
                )
            ]

    def build_map(self) -> dict[str, Any]:
        """Return the overview of the whole level."""
        return build_map(self._clustered, self._links, self._builder)

    def build_profiles(self, scores: Score, p_values: np.ndarray | None) -> list[Profile]:
        """Return a profile per cluster. ``scores`` and ``p_values`` are indexed by rank."""
        if not self._count:
            return []
        clustered = self._clustered
        graph, ranks = clustered.graph, clustered.ranks
        role_table = roles(graph, ranks, workers=self._workers)
        inner = role_table["inner_strength"].to_numpy()
        outer = (role_table["strength"].to_numpy() - inner) * role_table[
            "next_cluster"
        ].notna().to_numpy()
        cuts, score_rows = scores._columns["cut"], self._get_score_rows(scores)
        drawn = select_drawn_members(clustered, self._members, self._all_members, inner)
        attributes = find_over_represented(self._vertex_data.attributes, ranks, self._count)
        keys = as_json_values(clustered.labels[: self._count])
        assert clustered.centers is not None
        centers = clustered.centers[: self._count]
        center_names = self._vertex_data.format_names(centers)

        def build_profile(rank: int, members: np.ndarray) -> Profile:
            all_members, links = self._all_members[rank], self._links[rank]
            hubs = self._list_top_members(members, inner[members])
            neighbors = _find_top_indices(links, self._max_list_length).tolist()
            return {
                "key": keys[rank],
                "label": _format_label(clustered, rank),
                "color": PALETTE[rank % len(PALETTE)] if len(all_members) > 1 else SINGLETON_COLOR,
                "size": len(all_members),
                "right_size": None if graph.side is None else int(graph.side[all_members].sum()),
                "p_value": None if p_values is None else float(p_values[rank]),
                **score_rows[rank],
                "center": center_names[rank],
                "center_vertex": int(centers[rank]),
                "hubs": hubs,
                "hub_names": ", ".join(_quote_name(name) for _, name, _ in hubs[:_TABLE_HUBS]),
                "bridges": self._list_top_members(members, outer[members]),
                "n_bridges": int(np.count_nonzero(outer[members] > 0)),
                "neighbors": [(other, round(links[other] / cuts[rank], 4)) for other in neighbors],
                "n_neighbors": int(np.count_nonzero(links)),
                "attributes": attributes[rank][: self._max_list_length],
                "n_attributes": len(attributes[rank]),
                "over_represented": attributes[rank][0]["text"] if attributes[rank] else "",
                **self._describe_uncertain(members),
                **self._describe_shared(all_members),
                "network": self._builder.build(drawn[rank]),
            }

        return [build_profile(rank, members) for rank, members in enumerate(self._members)]

    def _get_score_rows(self, scores: Score) -> list[dict[str, float | None]]:
        """Return each cluster's scores, with None for NaN. In a cover they count all members."""
        graph, count = self._clustered.graph, self._count
        columns: Any = scores._columns
        if self._level.overlap:
            codes = np.arange(count, dtype=np.int32).repeat(list(map(len, self._all_members)))
            names = graph.nodes[np.concatenate(self._all_members)]
            columns = score_cover(
                graph, Memberships(names, codes, np.arange(count)), workers=self._workers
            )
        rows = zip(*(np.asarray(columns[name])[:count].tolist() for name in _SCORES), strict=True)
        return [
            {name: None if math.isnan(x) else x for name, x in zip(_SCORES, row, strict=True)}
            for row in rows
        ]

    def _list_members(self, vertices: np.ndarray, values: list[Any]) -> list[tuple[int, str, Any]]:
        names = self._vertex_data.format_names(vertices)
        return list(zip(vertices.tolist(), names, values, strict=True))

    def _list_top_members(self, members: np.ndarray, values: np.ndarray) -> list[Any]:
        indices = _find_top_indices(values, limits.MAX_LIST_LENGTH)
        return self._list_members(members[indices], values[indices].tolist())

    def _describe_uncertain(self, members: np.ndarray) -> Profile:
        if (confidence := self._level.confidence) is None:
            return {}
        shortfalls = MIN_CONFIDENCE - confidence[members]
        vertices = members[_find_top_indices(shortfalls, limits.MAX_LIST_LENGTH)]
        return {
            "uncertain": self._list_members(vertices, confidence[vertices].tolist()),
            "n_uncertain": int(np.count_nonzero(shortfalls > 0)),
        }

    def _describe_shared(self, members: np.ndarray) -> Profile:
        if (overlap := self._level.overlap) is None:
            return {}
        members = np.sort(members)
        starts, ends = np.searchsorted(overlap.vertices, [members, members + 1])
        shared = np.flatnonzero(ends > starts)
        listed, clustered = shared[: limits.MAX_LIST_LENGTH], self._clustered
        texts = []
        for index in listed:
            first_label = clustered.labels[clustered.ranks[members[index]]]
            labels = [first_label, *overlap.labels[starts[index] : ends[index]]]
            texts.append(escape_text(", ".join(map(str, labels)), limits.MAX_TEXT_LENGTH))
        return {"shared": self._list_members(members[listed], texts), "n_shared": len(shared)}


def add_parents(profiles: list[Profile], lower: ClusteredGraph, upper: ClusteredGraph) -> None:
    """Add to each profile of ``lower`` the key and label of its parent cluster in ``upper``."""
    ranks = _find_parents(lower, upper)[: len(profiles)]
    for profile, rank, key in zip(
        profiles, ranks, as_json_values(upper.labels[ranks]), strict=True
    ):
        is_listed = rank < min(limits.MAX_CLUSTERS, upper.n_clusters)
        profile["parent"] = (key, _format_label(upper, rank)) if is_listed else None


def add_children(profiles: list[Profile], upper: ClusteredGraph, lower: ClusteredGraph) -> None:
    """Add to each profile of ``upper`` the key, label and size of its children in ``lower``."""
    keys = as_json_values(lower.labels[: min(limits.MAX_CLUSTERS, lower.n_clusters)])
    groups = _group_indices(_find_parents(lower, upper), len(profiles))
    for profile, ranks in zip(profiles, groups, strict=True):
        profile["n_children"] = len(ranks)
        profile["children"] = [
            (keys[rank], _format_label(lower, rank), int(lower.sizes[rank]))
            for rank in ranks[ranks < len(keys)]
        ]


def _find_parents(lower: ClusteredGraph, upper: ClusteredGraph) -> np.ndarray:
    parents = np.empty(len(lower.sizes), np.int32)
    parents[lower.ranks] = upper.ranks
    return parents


def _format_label(clustered: ClusteredGraph, rank: int) -> str:
    return escape_text(clustered.labels[rank], limits.MAX_TEXT_LENGTH)


def _quote_name(name: str) -> str:
    """Quote a name as in CSV if it would be ambiguous in a comma-separated list."""
    return '"' + name.replace('"', '""') + '"' if "," in name else name


def _group_indices(ranks: np.ndarray, count: int) -> list[np.ndarray]:
    """Return the indices at which ``ranks`` has each value from 0 to ``count - 1``."""
    # NumPy sorts 16-bit integers in linear time.
    keys = np.where(ranks < 0, count, np.minimum(ranks, count)).astype(np.uint16)
    ends = np.bincount(keys, minlength=count)[:count].cumsum()
    return np.split(np.argsort(keys, kind="stable"), ends)[:count]


def _find_top_indices(values: np.ndarray, count: int) -> np.ndarray:
    """Return the indices of the highest positive values, in descending order and stable on ties."""
    kth = max(len(values) - count, 0)
    threshold = np.partition(values, kth)[kth]
    indices = np.flatnonzero((values >= threshold) & (values > 0))
    return indices[np.argsort(-values[indices], kind="stable")[:count]]
