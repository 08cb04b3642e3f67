"""Cluster an AnnData's cells, and score its cell types on the same graph.

python examples/single_cell.py [FILE.h5ad]

The file needs obsp["connectivities"], from scanpy.pp.neighbors, and obs["cell_type"].
Without a file the cells are simulated, which requires scikit-learn.
"""

import sys

import anndata
import pandas as pd

import nedgraph as ng


def cluster_and_score(adata: anndata.AnnData) -> ng.Score:
    """Add each cell's cluster and participation to obs, and return the cell types' scores."""
    ng.scanpy.leiden(adata)  # replaces scanpy.tl.leiden
    graph = ng.scanpy.graph(adata)
    adata.obs["participation"] = ng.roles(graph, adata.obs["leiden"])["participation"]
    return ng.score(graph, adata.obs["cell_type"])


def simulate_cells() -> anndata.AnnData:
    """Return 300 cells of three types, each connected to its 15 nearest neighbors."""
    from sklearn.datasets import make_blobs

    expression, types = make_blobs(300, n_features=30, cluster_std=9, random_state=0)
    cells = pd.DataFrame(
        {"cell_type": pd.Categorical.from_codes(types, ["B cell", "T cell", "monocyte"])},
        index=[f"cell{i}" for i in range(len(types))],
    )
    connectivities = ng.Graph.from_vectors(expression).to_scipy()
    return anndata.AnnData(expression, cells, obsp={"connectivities": connectivities})


if __name__ == "__main__":
    adata = anndata.read_h5ad(sys.argv[1]) if len(sys.argv) > 1 else simulate_cells()
    scores = cluster_and_score(adata)
    print(scores, scores.clusters[["size", "ned", "conductance"]], sep="\n\n", end="\n\n")
    print(pd.crosstab(adata.obs["cell_type"], adata.obs["leiden"]))
