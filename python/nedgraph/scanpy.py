"""A replacement for ``scanpy.tl.leiden``, and the neighbor graph of an AnnData."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

import nedgraph as ng
from nedgraph.graph.anndata import from_anndata, from_connectivities, get_connectivities
from nedgraph.graph.options import GraphOptions
from nedgraph.interop.seeds import as_seed

if TYPE_CHECKING:
    import anndata

__all__ = ["graph", "leiden"]

type AnnData = anndata.AnnData  # Aliases are evaluated lazily, so signatures need no import.

_FLAVORS = ("leidenalg", "igraph", "networkit")
# The objective of each supported leidenalg class.
_PARTITION_TYPES = {
    "RBConfigurationVertexPartition": "modularity",
    "ModularityVertexPartition": "modularity",
    "CPMVertexPartition": "cpm",
}
# The keyword of nedgraph.leiden for each argument that scanpy forwards to leidenalg or igraph.
_KEYWORDS = {
    "initial_membership": "initial",
    "max_comm_size": "max_size",
    "objective_function": "objective",
}


def leiden(
    adata: AnnData,
    resolution: float | Literal["auto"] | None = None,
    *,
    restrict_to: tuple[str, Sequence[str]] | None = None,
    rng: Any = None,
    random_state: Any = 0,
    directed: bool | None = None,
    use_weights: bool = True,
    n_iterations: int = -1,
    partition_type: type | None = None,
    flavor: str | None = None,
    n_jobs: int | None = None,
    use: Any = None,
    out: Any = False,
    adjacency: Any = None,
    neighbors_key: str | None = None,
    obsp: str | None = None,
    key_added: str | None = None,
    copy: bool = False,
    **options: Any,
) -> AnnData | pd.Categorical | None:
    """Cluster cells with the arguments and results of ``scanpy.tl.leiden``.

    Parameters
    ----------
    adata
        The cells, after ``scanpy.pp.neighbors``.
    resolution
        Higher values give smaller clusters. ``"auto"`` selects one, and ``uns`` records it. The
        default is 1, except that ``objective=`` uses the default of ``nedgraph.leiden``.
    restrict_to
        A column of ``obs`` and some of its categories. Only their cells are clustered, with
        labels such as ``"3,0"``; the others are unchanged. The default key is ``"leiden_R"``.
    rng, random_state
        A seed or a generator. Pass at most one; the default seed is 0.
    directed, flavor
        With ``directed=False``, or by default for the flavors ``"igraph"`` and ``"networkit"``,
        the matrix is added to its transpose. Otherwise an asymmetric matrix is a digraph.
    use_weights
        If False, every nonzero entry has weight 1.
    n_iterations
        The number of refinement cycles; -1 runs until convergence.
    partition_type
        leidenalg's class for modularity or CPM.
    n_jobs
        The number of threads; None and -1 mean all. The result does not depend on it.
    use, adjacency, neighbors_key, obsp
        The graph: ``use`` is an accessor such as ``A.obsp["key"]`` or ``"obsp.key"``. The default
        is the matrix that ``uns["neighbors"]`` names, or else ``obsp["connectivities"]``.
    out, key_added
        The key of the results in ``obs`` and ``uns``: ``out`` is an accessor such as
        ``A.obs["key"]`` or ``"obs.key"``. ``out=True`` returns the labels and writes nothing.
    copy
        Whether to write to a copy of ``adata``.
    **options
        Passed to ``nedgraph.leiden``, such as ``min_size``, ``n_clusters`` or ``workers``.
        ``initial_membership``, ``max_comm_size`` and ``objective_function`` work as in scanpy.

    Returns
    -------
    AnnData, Categorical or None
        The copy or the labels, if requested. ``obs[key]`` has the categories ``"0"``, ``"1"``,
        ... by descending size. ``uns[key]`` has ``"params"`` and ``"modularity"``, which is at
        resolution 1, or with ``flavor="igraph"`` at the resolution of the run.

    Examples
    --------
    >>> import anndata, numpy as np, pandas as pd, nedgraph as ng
    >>> cells = anndata.AnnData(obs=pd.DataFrame(index=list("abcd")))
    >>> cells.obsp["connectivities"] = np.eye(4)[[1, 0, 3, 2]]
    >>> ng.scanpy.leiden(cells)
    >>> cells.obs["leiden"].tolist()
    ['0', '0', '1', '1']

    References
    ----------
    Wolf, Angerer and Theis (2018), SCANPY: large-scale single-cell gene expression data analysis.
    """
    if flavor not in (None, *_FLAVORS):
        raise ValueError(f"flavor must be one of {', '.join(_FLAVORS)}, not {flavor!r}")
    if rng is not None and random_state != 0:
        raise TypeError("pass rng or random_state, not both")
    if copy and out is True:
        raise ValueError("copy=True cannot be combined with out=True")
    key = _get_output_key(out, key_added, restrict_to is not None)
    matrix = _select_matrix(adata, use, adjacency, neighbors_key, obsp)
    if restrict_to is not None:
        rows = _find_category_rows(adata, *restrict_to)
        matrix = matrix[rows][:, rows]
    if not use_weights:
        matrix = (matrix != 0).astype(np.float32)

    flavor = flavor or ("igraph" if "objective_function" in options else "leidenalg")
    is_undirected = flavor != "leidenalg" if directed is None else not directed
    has_scanpy_objective = partition_type is not None or "objective_function" in options
    options = _translate_options(options, partition_type, n_jobs)
    if has_scanpy_objective and options["objective"] == "cpm":
        resolution = 1 if resolution is None else resolution
        if is_undirected:  # scanpy makes an edge of each entry, which doubles symmetric weights.
            matrix = matrix.astype(np.float64) + matrix.T
    # A symmetric matrix has the same objective values as a graph and as a digraph.
    graph_options = GraphOptions(False if is_undirected else None, workers=options["workers"])
    cells = ng.Graph.from_data(from_connectivities(matrix, graph_options))
    seed = as_seed(random_state if rng is None else np.random.default_rng(rng))
    result = ng.leiden(
        cells, resolution=resolution, n_iterations=n_iterations, seed=seed, **options
    )

    labels = pd.Categorical.from_codes(result.labels, pd.RangeIndex(result.n_clusters).astype(str))
    if restrict_to is not None:
        labels = _merge_labels(adata.obs[restrict_to[0]], rows, "-".join(restrict_to[1]), labels)
    if out is True:
        return labels
    resolution = result.resolution if resolution in (None, "auto") else resolution
    params = {"resolution": resolution, "n_iterations": n_iterations}
    if rng is None:
        params["random_state"] = seed
    gamma = resolution if flavor == "igraph" and resolution is not None else 1
    modularity = ng.modularity(cells, result.labels, gamma, workers=options["workers"])
    adata = adata.copy() if copy else adata
    adata.obs[key], adata.uns[key] = labels, {"params": params, "modularity": modularity}
    return adata if copy else None


def graph(adata: AnnData, *, neighbors_key: str | None = None, obsp: str | None = None) -> ng.Graph:
    """Return the neighbor graph of the cells, with ``obs_names`` as vertex names.

    Per-vertex results are then indexed like ``obs`` and can be assigned to it. The columns of
    ``obs`` become vertex attributes, so ``report(graph(adata), "leiden")`` describes the clusters
    by cell type, batch and so on.

    Parameters
    ----------
    adata, neighbors_key, obsp
        As in ``leiden``.

    Returns
    -------
    Graph

    Examples
    --------
    >>> import anndata, numpy as np, pandas as pd, nedgraph as ng
    >>> cells = anndata.AnnData(obs=pd.DataFrame(index=list("ab")))
    >>> cells.obsp["connectivities"] = 1 - np.eye(2)
    >>> ng.scanpy.graph(cells).nodes.tolist()
    ['a', 'b']
    """
    matrix = get_connectivities(adata, neighbors_key, obsp)
    return ng.Graph.from_data(from_anndata(adata, GraphOptions(), matrix))


def _translate_options(
    options: dict[str, Any], partition_type: type | None, n_jobs: int | None
) -> dict[str, Any]:
    """Convert the arguments for leidenalg or igraph to those of ``nedgraph.leiden``."""
    translated = {_KEYWORDS.get(name, name): value for name, value in options.items()}
    translated.setdefault("workers", None if n_jobs == -1 else n_jobs)
    if options.get("max_comm_size") == 0:  # In leidenalg, 0 means no limit.
        del translated["max_size"]
    if "objective_function" in options:
        translated["objective"] = translated["objective"].lower()
    if partition_type is not None:
        if partition_type.__name__ not in _PARTITION_TYPES:
            supported = ", ".join(_PARTITION_TYPES)
            raise ValueError(f"partition_type must be one of {supported}, not {partition_type!r}")
        translated["objective"] = _PARTITION_TYPES[partition_type.__name__]
    return translated


def _get_output_key(out: Any, key_added: str | None, is_restricted: bool) -> str:
    """Return the key of the results in ``obs`` and ``uns``."""
    if isinstance(out, bool):
        if key_added in (None, "leiden"):
            return "leiden_R" if is_restricted else "leiden"
        return str(key_added)
    if key_added is not None:
        raise TypeError("pass out or key_added, not both")
    from anndata.acc import A

    reference: Any = A.resolve(out) if isinstance(out, str) else out
    if getattr(reference, "acc", None) != A.obs or not isinstance(reference.idx, str):
        raise TypeError(f"out must be a column of obs, such as 'obs.leiden', not {out!r}")
    return reference.idx


def _select_matrix(
    adata: AnnData, use: Any, adjacency: Any, neighbors_key: str | None, obsp: str | None
) -> csr_array:
    """Return the adjacency matrix that the arguments select."""
    if sum(value is not None for value in (use, adjacency, obsp)) > 1:
        raise TypeError("pass only one of use, adjacency and obsp")
    if use is not None:
        from anndata.acc import A, GraphAcc

        if neighbors_key is not None:
            raise TypeError("pass use or neighbors_key, not both")
        accessor = A.resolve(use, vec=False) if isinstance(use, str) else use
        if not isinstance(accessor, GraphAcc) or accessor.dim != "obs":
            raise TypeError(f"use must be a matrix of obsp, such as 'obsp.key', not {use!r}")
        obsp = accessor.k
    matrix = get_connectivities(adata, neighbors_key, obsp) if adjacency is None else adjacency
    if matrix.shape != (adata.n_obs, adata.n_obs):
        raise ValueError(f"adjacency has the shape {matrix.shape} for {adata.n_obs:,} cells")
    return csr_array(matrix)


def _find_category_rows(adata: AnnData, key: str, categories: Sequence[str]) -> np.ndarray:
    """Return the indices of the cells whose ``obs[key]`` is one of ``categories``."""
    if not len(categories) or not all(isinstance(category, str) for category in categories):
        raise ValueError("restrict_to takes a key and a list of strings, such as ('leiden', ['1'])")
    column = adata.obs[key].astype("category")
    for category in categories:
        if category not in column.cat.categories:
            raise ValueError(f"{category!r} is not a category of {key!r}")
    return np.flatnonzero(column.isin(list(categories)))


def _merge_labels(
    column: pd.Series, rows: np.ndarray, prefix: str, labels: pd.Categorical
) -> pd.Categorical:
    """Return ``column`` with the prefixed ``labels`` at ``rows``, in natural category order."""
    from natsort import natsorted

    values = column.to_numpy(object, copy=True)
    values[rows] = labels.rename_categories(lambda label: f"{prefix},{label}")
    return pd.Categorical(values, natsorted(pd.Series(values).dropna().unique()))
