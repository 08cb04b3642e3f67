"""Convert edge lists: two columns of vertex names, and optionally one of weights."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from nedcore.graph.assemble import hash_asymmetry
from nedcore.graph.objects import convert_reals
from nedgraph._utils.checks import check_node_count, is_masked
from nedgraph._utils.errors import Option, OptionError
from nedgraph._utils.factorize import as_contiguous, factorize, to_value_array
from nedgraph._utils.node_index import NodeIndex
from nedgraph._utils.thread_pool import create_pool
from nedgraph.graph.data import GraphData, assemble_graph, make_weight_error
from nedgraph.graph.options import GraphOptions
from nedgraph.graph.reciprocal_edges import (
    find_reciprocal_pairs,
    halve_reciprocal_weights,
    warn_about_repeated_loops,
)
from nedgraph.graph.sides import concatenate_sides, make_side_array, parse_sides


def from_endpoints(sources: Any, targets: Any, weights: Any, options: GraphOptions) -> GraphData:
    """Convert two columns of names. The vertices are ``options.nodes``, or the sorted names."""
    if _are_index_arrays(sources, targets, options):
        sources, targets = sources.astype(np.int32), targets.astype(np.int32)
        names = NodeIndex.from_names(options.nodes)
        return from_indices(sources, targets, weights, names, replace(options, nodes=None))
    (sources, targets), values = factorize(sources, targets)
    if len(sources) != len(targets):
        raise ValueError(f"there are {len(sources)} sources but {len(targets)} targets")
    for role, codes in (("source", sources), ("target", targets)):
        if len(codes) and codes.min() < 0:
            raise ValueError(f"the edge in row {codes.argmin()} (from 0) has no {role}")
    if not options.bipartite:
        check_endpoint_types(values, sources, targets)
    return from_indices(sources, targets, weights, NodeIndex(len(values), values), options)


def _are_index_arrays(sources: Any, targets: Any, options: GraphOptions) -> bool:
    """Return whether ``options.nodes`` is a count, and both arrays hold indices below it."""
    if type(options.nodes) is not int or options.bipartite:
        return False
    return all(
        type(array) is np.ndarray
        and array.dtype.kind == "i"
        and array.shape == (len(sources),)
        and (not len(array) or 0 <= array.min() <= array.max() < options.nodes)
        for array in (sources, targets)
    )


def check_endpoint_types(names: np.ndarray, sources: np.ndarray, targets: np.ndarray) -> None:
    """Raise if one endpoint column has a number, and the other has the same number as text."""
    if not len(sources) or names.dtype != object:
        return
    source_is_text = isinstance(names[sources[0]], str)
    if source_is_text == isinstance(names[targets[0]], str):
        return
    columns = (targets, sources) if source_is_text else (sources, targets)
    numbers, texts = (set(names[np.unique(codes)].tolist()) for codes in columns)
    if any(isinstance(n, str) for n in numbers) or not all(isinstance(t, str) for t in texts):
        return
    for number in numbers:
        is_integral = isinstance(number, float) and number.is_integer()
        if str(number) in texts or (is_integral and str(int(number)) in texts):
            raise OptionError(
                f"one endpoint column holds numbers and the other text, and both have {number!r}. "
                "Convert them to one type or, if they are different entity types, pass ",
                Option("bipartite", True),
            )


def from_indices(
    sources: np.ndarray, targets: np.ndarray, weights: Any, names: NodeIndex, options: GraphOptions
) -> GraphData:
    """Convert int32 indices into ``names``, applying the rules for repeated rows."""
    if weights is not None:
        weights = check_weights(weights, sources, targets, names, signed=options.signed)
    elif options.repeats == "count":
        weights = np.ones(len(sources))
    side = None
    if options.bipartite:
        sides = (None, None) if options.nodes is None else parse_sides(options.nodes)
        sources, left = _renumber_side(sources, names, sides[0])
        targets, right = _renumber_side(targets, names, sides[1])
        targets += left.count
        names, side = concatenate_sides(left, right), make_side_array(left.count, right.count)
    elif options.nodes is not None:
        nodes = NodeIndex.from_names(options.nodes)
        indices = locate_vertices(names.array, nodes)
        sources, targets, names = indices[sources], indices[targets], nodes
    check_node_count(names.count)
    may_be_reciprocal = not (options.directed or options.bipartite or options.repeats)
    with create_pool(len(sources), options.workers) as pool:
        assemble = partial(
            assemble_graph,
            sources,
            targets,
            names=names,
            directed=bool(options.directed),
            pool=pool,
            mirror=not options.directed,
            signed=options.signed,
            expect_duplicates=bool(options.repeats),
        )
        if may_be_reciprocal and hash_asymmetry(sources, targets, weights) == 0:
            if weights is not None and np.any(weights[sources != targets]):
                warn_about_repeated_loops(sources, targets, names)
            return assemble(weights, mirror=False)
        data = assemble(weights)
        if may_be_reciprocal and weights is not None and data.n_edges < len(sources):
            pairs, rows = find_reciprocal_pairs(sources, targets, weights)
            if pairs.should_count_once(names):
                warn_about_repeated_loops(sources, targets, names)
                data = assemble(halve_reciprocal_weights(weights, rows))
    return data.replace(side=side)


def _renumber_side(
    codes: np.ndarray, names: NodeIndex, side: NodeIndex | None
) -> tuple[np.ndarray, NodeIndex]:
    """Convert one endpoint column to indices into ``side``, by default the names that it uses."""
    (ranks,), used_codes = factorize(codes)
    values = to_value_array(names.array[used_codes])
    if side is None:
        return ranks, NodeIndex(len(values), values)
    return locate_vertices(values, side)[ranks], side


def locate_vertices(names: np.ndarray, nodes: NodeIndex, *, as_text: bool = False) -> np.ndarray:
    """Return the index of each name in ``nodes``, or raise for one that is absent."""
    check_node_count(nodes.count)
    indices = nodes.locate(names, as_text=as_text)
    if len(indices) and indices.min() < 0:
        raise ValueError(f"the vertex {names.item(indices.argmin())!r} is not among the nodes")
    return indices


def check_weights(
    weights: Any,
    sources: np.ndarray,
    targets: np.ndarray,
    names: NodeIndex,
    *,
    signed: bool = False,
) -> np.ndarray:
    """Return ``weights`` as float64, or raise a ``WeightError`` with the first invalid row."""
    if not hasattr(weights, "__array__"):
        if isinstance(weights, str) or not isinstance(weights, Iterable):
            raise TypeError(f"weights must be a number per edge, not {weights!r}")
        values: Any = list(weights)
    else:
        values = weights.tolist() if is_masked(weights) else np.asarray(weights)
    shape = (len(values),) if isinstance(values, list) else values.shape
    if shape != sources.shape:
        raise ValueError(f"there are {len(sources)} edges but weights of shape {shape}")
    if isinstance(values, list) or values.dtype.kind not in "biuf":
        numbers = convert_reals(list(values))
    else:
        numbers = as_contiguous(values, np.float64)
    min_weight = -np.finfo(float).max if signed else 0
    if len(numbers) and not (numbers.min() >= min_weight and numbers.max() < np.inf):
        row = int(np.argmin((numbers >= min_weight) & (numbers < np.inf)))
        raise make_weight_error(names[sources[row]], names[targets[row]], values[row], row)
    return numbers
