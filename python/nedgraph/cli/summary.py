"""Format the summaries that are printed to standard error."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

import nedgraph as ng
from nedgraph import io
from nedgraph._utils.lazy_modules import pd
from nedgraph._utils.text import escape_text, pluralize
from nedgraph.cli.errors import format_option, translate_terms
from nedgraph.graph.origin import NO_VERDICT_REASON, NULL_MODEL_DESCRIPTIONS

_MAX_ROWS = 10
_MEMBERS_WIDTH = 56
_MIN_P_VALUE = 0.001  # the smallest that is printed
_ACRONYMS = ("dfc", "cpm", "ned", "nmi", "ami", "ari", "vi", "onmi")
_DISPLAY_NAMES = {name: name.upper() for name in _ACRONYMS} | {"onmi_lfk": "ONMI (LFK)"}
_DISPLAY_NAMES |= {"nedindex": "NEDindex", "codelength": "code length", "n_clusters": "clusters"}
_DISPLAY_NAMES |= {"auto": "find_communities", "n_nodes": "vertices"}


def format_graph(path: str, read_summary: io.ReadSummary) -> list[str]:
    """Format the read summary of a graph file."""
    first, *rest = read_summary.format_message(format_option).split("\n")
    return [f"{'standard input' if path == '-' else path}: {first}", *(f"  {x}" for x in rest)]


def format_method(method: str, options: Mapping[str, Any], resolution: float | None) -> str:
    """Format a method and its settings as a short phrase."""
    settings = {
        _format_name(name): _join_names(value) if isinstance(value, list) else value
        for name, value in options.items()
    }
    if resolution is not None and method != "auto":
        settings["resolution"] = f"{resolution:.4g}"
    details = ", ".join(f"{name} {value}" for name, value in settings.items())
    return _format_method_name(method) + (details and f" ({details})")


def format_clustering(fields: Mapping[str, Any], result: ng.Clustering) -> list[str]:
    """Format the scores, any verdict, and a table of the largest clusters."""
    values = {key: fields[key] for key in ("nedindex", "modularity", "codelength") if key in fields}
    number = _format_cluster_count(result.n_clusters, result.n_isolated)
    is_inferred = fields["method"] == "auto"
    subject = "Found" if is_inferred else f"{_format_method_name(fields['method'])} found"
    lines = [f"{subject} {number}: {format_values(values)}"]
    if is_inferred:
        lines += _format_verdict(fields, result)
    elif "resolution" in fields:
        objective = _format_name(fields["objective"])
        lines.append(f"  optimized {objective} at resolution {result.resolution:.4g}")
    if (n_small := result.n_small - result.n_isolated) > 0:
        small = pluralize(n_small, "cluster is a component", "clusters are components")
        lines.append(f"  {small} of fewer vertices than --min-size")
    if result.side is not None:
        n_left, n_right = np.bincount(result.side, minlength=2)
        lines.append(f"  {n_left:,} vertices on the left, {n_right:,} on the right")

    total, sizes = result.n_clusters - result.n_isolated, fields["sizes"]
    largest = _find_largest(sizes)[:total]
    members = [np.flatnonzero(result._codes == code) for code in largest]
    columns = {"cluster": _format_labels(result.clusters[largest]), "size": sizes[largest].tolist()}
    if result.side is not None:
        for side, name in enumerate(("left", "right")):
            columns[name] = [np.count_nonzero(result.side[indices] == side) for indices in members]
    if "centers" in fields:
        columns["center"] = [escape_text(name, 24) for name in fields["centers"][largest]]
    if fields.get("is_significant") and "cluster_p_values" in fields:
        p_values = [fields["cluster_p_values"][code] for code in largest]
        columns["p-value"] = [_format_p_value(value).rjust(len("p-value")) for value in p_values]
    if broader := fields.get("broader"):
        columns["group"] = broader["groups"][largest].tolist()
    names = [result.nodes[indices[:_MEMBERS_WIDTH]].tolist() for indices in members]
    columns["members"] = list(map(_join_names, names))
    return lines + _format_table(columns, total)


def _format_verdict(fields: Mapping[str, Any], result: ng.Clustering) -> list[str]:
    """Format the tests of ``find_communities``, and its broader level."""
    if fields["null_model"] is None:
        return [f"  no verdict: {translate_terms(NO_VERDICT_REASON)}"]
    lines = _format_test(fields, result.n_clusters - result.n_isolated)
    if not fields["is_significant"]:
        if result._statistics.cut.any():
            consequence = "a random graph could have clusters like these"
        else:
            consequence = (
                "each connected component is one cluster; --method leiden partitions any graph"
            )
        return [*lines, f"  {consequence}"]
    if count := fields.get("n_outside_modules"):
        variables = pluralize(count, "variable is", "variables are")
        lines.append(f"  {variables} in no module, and pooled in clusters with the p-value 1")
    if broader := fields.get("broader"):
        groups = pluralize(broader["n_clusters"] - broader["n_isolated"], "group")
        scores = format_values({name: broader[name] for name in ("nedindex", "modularity")})
        lines.append(f"  a broader level has {groups} of these clusters: {scores}")
    return lines


def _format_test(fields: Mapping[str, Any], cluster_count: int) -> list[str]:
    """Format the p-value of the structure as a whole, and the null model."""
    p_value = _format_p_value(fields["p_value"])
    p_value = f"p {p_value}" if p_value.startswith("<") else f"p = {p_value}"
    line = (
        f"  {'' if fields['is_significant'] else 'no '}significant community structure ({p_value})"
    )
    if fields["is_significant"] and "n_significant" in fields:
        total = pluralize(cluster_count, "cluster")
        line += f"; individually significant: {fields['n_significant']:,} of {total}"
    return [line, f"  null model: {NULL_MODEL_DESCRIPTIONS[fields['null_model']]}"]


def _format_p_value(p_value: float) -> str:
    return f"< {_MIN_P_VALUE}" if p_value < _MIN_P_VALUE else f"{p_value:.3f}"


def format_overlap(cover: ng.Cover) -> list[str]:
    """Format the vertices that belong to several clusters."""
    vertices = cover.overlapping
    if not vertices:
        return ["no vertex clearly belongs to a further cluster"]
    number = pluralize(len(vertices), "vertex also belongs", "vertices also belong")
    return [f"{number} to further clusters: {_join_names(vertices)}"]


def format_hierarchy(fields: Mapping[str, Any]) -> list[str]:
    """Format the levels of a hierarchy, from the top down."""
    levels = fields["levels"]
    columns = {name: [level[name] for level in levels[:_MAX_ROWS]] for name in levels[0]}
    heading = f"those are the top of a hierarchy of {pluralize(len(levels), 'level')}"
    if (codelength := fields.get("multilevel_codelength")) is not None:
        heading += f", with multilevel {format_values({'codelength': codelength})}"
    lines = [heading, *_format_table(columns, len(levels))]
    if count := fields["n_oversized"]:
        leaves = pluralize(count, "leaf exceeds", "leaves exceed")
        lines.append(f"  {leaves} --max-size, because --min-size takes precedence")
    return lines


def count_changes(changes: Iterable[str]) -> str:
    """Format the number of clusters with each kind of change."""
    return ", ".join(f"{n:,} {kind}" for kind, n in Counter(changes).most_common()) or "none"


def format_multilayer_graph(name: str, graph: ng.MultilayerGraph) -> list[str]:
    """Format the size of a multilayer graph, and the keys of its layers."""
    properties = (
        pluralize(graph.n_nodes, "vertex", "vertices"),
        pluralize(graph.n_edges, "edge"),
        "directed" if graph.directed else "undirected",
        f"total weight {graph.data.graph.total_weight:,.10g}",
    )
    layers = pluralize(graph.n_layers, "ordered layer" if graph.ordered else "unordered layer")
    return [
        f"{'standard input' if name == '-' else name}: {', '.join(properties)}",
        f"  {layers}: {_join_names(graph.layers.tolist())}",
    ]


def format_multilayer_clustering(fields: Mapping[str, Any]) -> list[str]:
    """Format the parameters, any verdict, the scores of the first layers and the changes."""
    subject = "Tracked" if fields["method"] == "track" else "Found"
    values = {key: fields[key] for key in ("modularity", "coupling", "resolution") if key in fields}
    scores = f": multislice {format_values(values)}" if values else ""
    lines = [f"{subject} {pluralize(fields['n_clusters'], 'cluster')}{scores}"]
    if "p_value" in fields:
        lines += _format_test(fields, fields["n_clusters"])
    rows = fields["layers"][:_MAX_ROWS]
    columns: dict[str, list[Any]] = {"layer": [escape_text(row["layer"], 32) for row in rows]}
    for name in filter(rows[0].__contains__, ("n_nodes", "n_clusters", "modularity", "moved")):
        columns[name] = [math.nan if row[name] is None else row[name] for row in rows]
    lines += _format_table(columns, len(fields["layers"]))
    if "changes" in fields:
        changes = count_changes(row["change"] for row in fields["changes"])
        lines.append(f"changes from layer to layer: {changes}")
    return lines


def format_score(name: str, score: ng.Score) -> str:
    """Format the main scores of a partition."""
    columns = score._columns
    is_isolated = (columns["size"] == 1) & (columns["cut"] + columns.get("negative_cut", 0) == 0)
    main = {name: getattr(score, name) for name in ("nedindex", "modularity", "conductance")}
    count = _format_cluster_count(score.n_clusters, int(is_isolated.sum()))
    return f"{name}: {count}, {format_values(main)}"


def format_clusters(labels: Any, table: Any) -> list[str]:
    """Format the main scores of the largest clusters; ``table`` maps names to columns."""
    largest = _find_largest(np.asarray(table["size"]))
    columns = {"cluster": _format_labels(labels[largest])}
    for name in ("size", "ned", "density", "conductance"):
        columns[name] = np.asarray(table[name])[largest].tolist()
    return _format_table(columns, len(labels))


def format_sweep(table: pd.DataFrame) -> list[str]:
    """Format the optimum of each score, and the one-cluster baseline."""
    lines = [f"{pluralize(len(table), 'clustering')} by method {table.attrs['method']}"]
    by_count = table.index.name == "n_clusters"
    for name in ("modularity", "nedindex", "codelength", "nmi", "agreement"):
        values = table.get(name)
        if name == "agreement" and values is not None:  # Trivially 1 for one cluster.
            values = values[(table.index if by_count else table["n_clusters"]) > 1]
        if values is not None and values.notna().any():
            best = "lowest" if name == "codelength" else "highest"
            index = values.idxmin() if name == "codelength" else values.idxmax()
            location = pluralize(index, "cluster") if by_count else f"resolution {index:g}"
            lines.append(f"  {best} {format_values({name: values[index]})} at {location}")
    baseline = format_values({"nedindex": table.attrs["baseline"]["nedindex"]})
    return [*lines, f"  the whole graph as one cluster has {baseline}"]


def format_values(values: Mapping[str, Any]) -> str:
    """Format named scores on one line."""
    return ", ".join(f"{_format_name(key)} {_format_value(value)}" for key, value in values.items())


def _format_method_name(method: str) -> str:
    return _DISPLAY_NAMES.get(method, method.capitalize())


def _format_cluster_count(n_clusters: int, n_isolated: int) -> str:
    clusters = pluralize(n_clusters - n_isolated, "cluster")
    isolated = pluralize(n_isolated, "isolated vertex", "isolated vertices")
    return f"{clusters} and {isolated}" if n_isolated else clusters


def _find_largest(sizes: np.ndarray) -> np.ndarray:
    return np.argsort(-sizes, kind="stable")[:_MAX_ROWS]


def _format_labels(labels: Any) -> list[Any]:
    return [x if type(x) is int else escape_text(x, 32) for x in labels.tolist()]


def _format_name(name: str) -> str:
    return _DISPLAY_NAMES.get(name) or name.replace("_", " ")


def _format_value(value: Any) -> str:
    if isinstance(value, float):
        return "undefined" if math.isnan(value) else f"{round(value, 4) + 0.0:,.4f}"
    return value if isinstance(value, str) else f"{value:,}"


def _join_names(names: Iterable[Any]) -> str:
    """Join as many names as fit in ``_MEMBERS_WIDTH`` characters."""
    text = ""
    for name in names:
        escaped = escape_text(name, 24)
        extended = (text and f"{text}, ") + (f'"{escaped}"' if "," in escaped else escaped)
        if len(extended) > _MEMBERS_WIDTH:
            return text + ", ..."
        text = extended
    return text


def _format_table(columns: Mapping[str, Sequence[Any]], total: int) -> list[str]:
    """Format the first of ``total`` rows, with text left-aligned and numbers right-aligned."""
    if not total:
        return []
    padded = []
    for name, values in columns.items():
        cells = [_format_name(name), *map(str if name == "cluster" else _format_value, values)]
        pad = str.ljust if isinstance(values[0], str) else str.rjust
        width = max(map(len, cells))
        padded.append([pad(cell, width) for cell in cells])
    lines = ["  " + "  ".join(row).rstrip() for row in zip(*padded, strict=True)]
    return lines + ([f"  and {total - _MAX_ROWS:,} more"] if total > _MAX_ROWS else [])
