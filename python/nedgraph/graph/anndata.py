"""Convert the neighbor graph of an AnnData object."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from nedgraph._utils.errors import OptionError
from nedgraph.graph.data import GraphData
from nedgraph.graph.matrices import from_adjacency
from nedgraph.graph.options import GraphOptions
from nedgraph.graph.origin import Metric, Origin


def from_anndata(adata: Any, options: GraphOptions, matrix: Any = None) -> GraphData:
    """Convert the neighbor graph, or ``matrix``, with names and attributes from ``adata.obs``."""
    options.reject_options("an AnnData", "source", "target", "nodes", "repeats")
    if options.bipartite:
        raise ValueError("bipartite=True does not apply to the neighbor graph of an AnnData")
    if not adata.obs_names.is_unique:
        raise ValueError("adata.obs_names has duplicates; call adata.obs_names_make_unique() first")
    matrix = get_connectivities(adata) if matrix is None else matrix
    data = from_connectivities(matrix, replace(options, nodes=adata.obs_names))
    node_data = {key: adata.obs[key].to_numpy(copy=True) for key in adata.obs}
    return data.replace(node_data=node_data, origin=_find_origin(adata, matrix))


def _find_origin(adata: Any, matrix: Any) -> Origin | None:
    """Return the points that scanpy computed ``matrix`` from, if ``adata`` records them."""
    for entry in adata.uns.values():
        if isinstance(entry, Mapping) and adata.obsp.get(entry.get("connectivities_key")) is matrix:
            parameters = entry.get("params", {})
            key = parameters.get("use_rep") or ("X_pca" if "X_pca" in adata.obsm else "X")
            values = adata.X if key == "X" else adata.obsm.get(key)
            if isinstance(values, np.ndarray) and np.isfinite(values).all():
                metric: Metric = "cosine" if parameters.get("metric") == "cosine" else "euclidean"
                column_count = None if key == "X" else parameters.get("n_pcs") or None
                return Origin("gaussian", np.array(values[:, :column_count]), metric=metric)
    return None


def from_connectivities(matrix: Any, options: GraphOptions) -> GraphData:
    """Convert an adjacency matrix. With ``directed=None``, an asymmetric one is a digraph."""
    try:
        return from_adjacency(matrix, options)
    except OptionError as error:
        if error.option != "directed":
            raise
        return from_adjacency(matrix, replace(options, directed=True))


def get_connectivities(
    adata: Any, neighbors_key: str | None = None, obsp: str | None = None
) -> Any:
    """Return ``adata.obsp[obsp]``, or else the matrix that ``adata.uns[neighbors_key]`` names."""
    if obsp is not None:
        if neighbors_key is not None:
            raise TypeError("pass obsp or neighbors_key, not both")
        if obsp not in adata.obsp:
            raise KeyError(f"no {obsp!r} in adata.obsp, whose keys are {list(adata.obsp)}")
        return adata.obsp[obsp]
    uns_key = neighbors_key or "neighbors"
    default_key = "connectivities" if uns_key == "neighbors" else None
    key = adata.uns.get(uns_key, {}).get("connectivities_key", default_key)
    if key not in adata.obsp:
        raise ValueError(
            f"adata has no neighbor graph under uns[{uns_key!r}]; run scanpy.pp.neighbors first"
        )
    return adata.obsp[key]
