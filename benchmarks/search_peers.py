"""Peers for community detection beyond igraph and NetworKit."""

import itertools
from functools import partial
from typing import Any

import numpy as np

from . import scores
from .measure import Call, Implementation, define_implementation
from .peers import prepare_networkit
from .workload import Workload, require

ENFORCEMENT = 100
"""With a much lower enforcement weight, leidenalg lets clusters exceed ``max_comm_size``."""


def _optimize_layers(layers: list[Any], weights: list[int], **settings: Any) -> list[int]:
    """Run leidenalg's default two iterations over the layers of one partition."""
    import leidenalg

    optimiser = leidenalg.Optimiser()
    for name, value in settings.items():
        setattr(optimiser, name, value)
    optimiser.optimise_partition_multiplex(layers, weights)
    return layers[0].membership


def _prepare_leidenalg(w: Workload, **settings: Any) -> Call:
    from leidenalg import ModularityVertexPartition

    require(w.form == "graph")
    make_partition = partial(ModularityVertexPartition, w.forms.igraph, weights=w.forms.weight)
    return lambda: _optimize_layers([make_partition()], [1], **settings)


leidenalg_leiden = Implementation("leidenalg", _prepare_leidenalg, scores.compute_modularity)
leidenalg_max_10, leidenalg_max_100 = (
    Implementation(
        f"leidenalg, at most {size}",
        partial(
            _prepare_leidenalg, max_comm_size=size, community_constraint_enforcement=ENFORCEMENT
        ),
        scores.compute_modularity,
    )
    for size in (10, 100)
)


@define_implementation("leidenalg's layers", scores.compute_modularity)
def leidenalg_layers(w: Workload) -> Call:
    """Optimize signed modularity as one layer per sign, or Barber's as three CPM layers."""
    from leidenalg import CPMVertexPartition, RBConfigurationVertexPartition

    forms = w.forms
    require(w.form == "graph" and forms.kind)
    if forms.graph.bipartite:
        require(not forms.weight)  # leidenalg's node sizes are unweighted degrees.
        options = {"degree_as_node_size": True, "types": forms.graph.side.tolist()}
        make_partition = partial(
            CPMVertexPartition.Bipartite, forms.igraph, 1 / forms.graph.n_edges
        )
        return lambda: _optimize_layers(list(make_partition(**options)), [1, -1, -1])
    sources, targets, weights = forms.columns.values()
    signs = [
        forms.build_igraph(sources[mask], targets[mask], abs(weights[mask]))
        for mask in (weights > 0, weights < 0)
    ]
    layer = partial(RBConfigurationVertexPartition, weights="weight")
    return lambda: _optimize_layers(list(map(layer, signs)), [1, -1])


def _prepare_libreville(w: Workload, **options: Any) -> Call:
    """Pass its native CSR arrays and skip its symmetry check, as a prebuilt ``Graph`` does."""
    from cluster_libreville import leiden

    require(w.form == "graph" and not (w.forms.directed or w.forms.kind))
    matrix, seeds = w.forms.csr, itertools.count()
    arrays = matrix.indptr.astype(np.int64), matrix.indices, matrix.data
    return lambda: leiden(arrays, seed=next(seeds), check_symmetry=False, **options)


libreville, libreville_two_iterations = (
    Implementation(name, partial(_prepare_libreville, **options), scores.compute_modularity)
    for name, options in (
        ("sc-cluster-libreville", {}),
        ("sc-cluster-libreville, 2 iterations", {"n_iterations": 2}),
    )
)


def _to_labels(w: Workload, clusters: dict[int, int]) -> np.ndarray:
    """Return dense labels; an isolated vertex, absent from ``clusters``, is a singleton."""
    labels = -1 - np.arange(w.forms.n)
    labels[list(clusters)] = list(clusters.values())
    return np.unique(labels, return_inverse=True)[1]


def _prepare_infomap(w: Workload) -> Call:
    from infomap import Infomap

    require(w.form == "graph")
    search = Infomap(two_level=True, silent=True, directed=w.forms.directed)
    search.add_links(np.column_stack(list(w.forms.columns.values())))
    return search.run


infomap, infomap_ami = (
    Implementation(
        name,
        _prepare_infomap,
        lambda w, result, score=score: score(w, _to_labels(w, result.modules())),
    )
    for name, score in (
        ("Infomap", scores.compute_codelength),
        ("Infomap: AMI", scores.compute_ami),
    )
)
networkit_map, networkit_map_levels = (
    Implementation(
        f"NetworKit LouvainMapEquation({levels=})",
        partial(prepare_networkit, "LouvainMapEquation", hierarchical=levels),
        lambda w, result: scores.compute_codelength(w, np.array(result.getVector())),
    )
    for levels in (False, True)
)


def _score_top_level(w: Workload, rows: list[Any]) -> float:
    top = {int(row.node): row.cluster for row in rows if row.level == 0}
    return scores.compute_modularity(w, _to_labels(w, top))


@define_implementation("graspologic-native", _score_top_level)
def graspologic(w: Workload) -> Call:
    """Include edge list parsing, its only input. It splits clusters of ``max_cluster_size``."""
    from graspologic_native import hierarchical_leiden

    require(w.form == "graph" and not w.forms.directed)
    columns, names = w.forms.columns, np.arange(w.forms.n).astype(str).astype(object)
    weights = columns.get("weight", np.ones(len(columns["source"]))).tolist()
    edges = list(zip(names[columns["source"]], names[columns["target"]], weights, strict=True))
    return partial(hierarchical_leiden, edges, max_cluster_size=11)
