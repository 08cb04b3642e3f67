"""Assemble the data that the page embeds, within the size limit."""

from typing import Any

import numpy as np

from nedgraph.detect.dfc.importance import rank_by_importance
from nedgraph.detect.inference.cluster_tests import SIGNIFICANCE_LEVEL
from nedgraph.metrics.score import score
from nedgraph.metrics.scorecard import Score
from nedgraph.plot.style import SINGLETON_COLOR
from nedgraph.reporting import limits
from nedgraph.reporting.attributes import VertexData
from nedgraph.reporting.centers import assign_centers
from nedgraph.reporting.edges import encode_edge_list
from nedgraph.reporting.encoding import compress_json, encode_json
from nedgraph.reporting.profiles import MIN_CONFIDENCE, LevelProfiler, add_children, add_parents
from nedgraph.reporting.render import render_template
from nedgraph.reporting.structure import Structure
from nedgraph.reporting.verdict import Verdict, compute_bounds
from nedgraph.reporting.vertices import encode_vertex_table

_LEVEL_BYTE_FRACTION = 0.5  # of the bytes that the main level leaves


def build_content(
    structure: Structure,
    vertex_data: VertexData,
    verdict: Verdict,
    max_bytes: int,
    workers: int | None,
) -> dict[str, Any]:
    """Return the template's values. The main level is plain JSON; the rest is decoded on demand."""
    graph, main_index = vertex_data.graph, structure.main_index
    ranking = rank_by_importance(graph, workers)
    levels = structure.levels

    def build_level(index: int) -> tuple[dict[str, Any], str, Score]:
        """Return a level's data, the HTML of its table, and its scores."""
        clustered = assign_centers(levels[index].clustered, ranking)
        scores = score(graph, clustered.ranks, workers=workers)
        p_values: np.ndarray | None = verdict.cluster_p_values
        if index != main_index:
            has_bounds = p_values is not None and graph.null_model == "rewiring"
            p_values = compute_bounds(clustered, workers)[1] if has_bounds else None
        profiler = LevelProfiler(levels[index]._replace(clustered=clustered), vertex_data, workers)
        profiles = profiler.build_profiles(scores, p_values)
        if index > 0:
            add_parents(profiles, clustered, levels[index - 1].clustered)
        if index + 1 < len(levels):
            add_children(profiles, clustered, levels[index + 1].clustered)
        table = render_template(
            "table.html",
            level=levels[index],
            profiles=profiles,
            scores=scores,
            has_levels=len(levels) > 1,
            is_main=index == main_index,
            significance_level=SIGNIFICANCE_LEVEL,
            min_confidence=MIN_CONFIDENCE,
        )
        data = {"column_name": levels[index].column_name, "clusters": profiles}
        return data | {"map": profiler.build_map()}, table, scores

    data, table, scores = build_level(main_index)
    data |= {
        "main_level": main_index,
        "n_nodes": graph.n_nodes,
        "weighted": graph.weighted,
        "has_attributes": bool(vertex_data.attributes),
        "min_confidence": MIN_CONFIDENCE,
        "significance_level": SIGNIFICANCE_LEVEL,
        "singleton_color": SINGLETON_COLOR,
        "max_drawn_members": limits.MAX_DRAWN_MEMBERS,
        "max_text_length": limits.MAX_TEXT_LENGTH,
    }
    data_json = encode_json(data)
    max_bytes = max(max_bytes - len(data_json.encode()) - len(table.encode()), 0)

    encoded_levels, min_free_bytes = {}, (1 - _LEVEL_BYTE_FRACTION) * max_bytes
    for index in range(len(levels)):
        if index != main_index:
            level_data, level_table, _ = build_level(index)
            encoded = compress_json(level_data | {"table_html": level_table})
            if max_bytes - len(encoded) < min_free_bytes:
                break
            encoded_levels[index], max_bytes = encoded, max_bytes - len(encoded)

    other_levels = [levels[index] for index in encoded_levels]
    vertices = encode_vertex_table(
        vertex_data, levels[main_index], other_levels, max_bytes, workers
    )
    # The edge list refers to rows of the vertex table, so it requires all of them.
    edge_bytes = max(max_bytes - len(vertices.encoded), 0) * (vertices.n_rows == graph.n_nodes)
    return {
        "data": data,
        "data_json": data_json,
        "table": table,
        "scores": scores,
        "encoded_levels": encoded_levels,
        "vertices": vertices,
        "edges": encode_edge_list(graph, edge_bytes),
    }
