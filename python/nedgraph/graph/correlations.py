"""The graph of the correlations between the columns of a table."""

from typing import Any

import numpy as np

from nedgraph._utils.checks import check_non_negative, is_instance
from nedgraph._utils.errors import Option, OptionError
from nedgraph._utils.factorize import to_value_array
from nedgraph._utils.node_index import NodeIndex
from nedgraph._utils.thread_pool import create_pool
from nedgraph.graph.data import GraphData, assemble_graph
from nedgraph.graph.neighbors import concatenate_pairs, find_pairs
from nedgraph.graph.origin import Origin
from nedgraph.graph.samples import attach_attributes, convert_samples, normalize_rows, resolve_names

METHODS = ("pearson", "spearman")
MAX_EDGE_COUNT = 25_000_000  # under the default min_correlation
MIN_OBSERVATION_COUNT = 3
_THRESHOLD_SAMPLE_SIZE = 2000  # variables
_ROUNDING = 1e-14


def from_correlations(
    samples: Any, method: str, min_correlation: float | None, nodes: Any, workers: int | None
) -> GraphData:
    """Validate the arguments of ``Graph.from_correlations``, and build the graph."""
    if method not in METHODS:
        raise OptionError(Option("method"), f" must be one of {METHODS}, not {method!r}")
    if min_correlation is not None and check_non_negative("min_correlation", min_correlation) > 1:
        raise OptionError(Option("min_correlation"), f" must be at most 1, not {min_correlation}")
    if nodes is None and is_instance(samples, "anndata", "AnnData"):
        nodes = samples.var
    values, row_names, column_names = convert_samples(samples, "samples")
    if len(values) < MIN_OBSERVATION_COUNT:
        raise ValueError(
            f"samples must have at least {MIN_OBSERVATION_COUNT} rows, one per observation, not "
            f"{len(values)}"
        )
    names = resolve_names(nodes, column_names, values.shape[1])
    if method == "spearman":
        from scipy.stats import rankdata

        values = rankdata(values, axis=0)
    origin = Origin(
        "permutation",
        _standardize_rows(np.ascontiguousarray(values.T)),
        min_correlation,
        observation_names=None if row_names is None else to_value_array(row_names),
    )
    return attach_attributes(build_correlation_graph(origin, names, workers), nodes, workers)


def _standardize_rows(values: np.ndarray) -> np.ndarray:
    """Return centered rows of norm 1, whose dot products are correlations. Constant rows are 0."""
    rows = normalize_rows(values)
    rows -= rows[:, :1].copy()  # Subtracting only the mean could leave rounding errors.
    rows -= rows.mean(axis=1, keepdims=True)
    return normalize_rows(rows)


def build_correlation_graph(origin: Origin, names: NodeIndex, workers: int | None) -> GraphData:
    """Build the graph of standardized variables, in the order of the sorted names."""
    order = names.argsort()
    rows = origin.values if order is None else origin.values[order]
    threshold = _select_threshold(rows) if origin.threshold is None else origin.threshold
    min_magnitude = max(threshold - _ROUNDING, _ROUNDING)
    sources, targets, weights = concatenate_pairs(
        find_pairs(rows, lambda products: np.abs(products) >= min_magnitude),
        f"min_correlation={threshold:.3g}",
    )
    if order is not None:
        order = order.astype(np.int32)
        sources, targets = order[sources], order[targets]
    with create_pool(len(sources), workers) as pool:
        data = assemble_graph(
            sources, targets, weights, names, False, pool, mirror=True, signed=True
        )
    return data.replace(origin=origin)


def _select_threshold(rows: np.ndarray) -> float:
    """Estimate the magnitude of correlation that ``MAX_EDGE_COUNT`` pairs exceed."""
    pair_count = len(rows) * (len(rows) - 1) // 2
    if pair_count <= MAX_EDGE_COUNT:
        return 0.0
    sample = rows[np.random.default_rng(0).permutation(len(rows))[:_THRESHOLD_SAMPLE_SIZE]]
    magnitudes = np.abs(sample @ sample.T)[np.triu_indices(len(sample), 1)]
    return float(np.quantile(magnitudes, 1 - MAX_EDGE_COUNT / pair_count))
