"""The AnnData example."""

import runpy
import sys
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

import nedgraph as ng

anndata = pytest.importorskip("anndata")
pytest.importorskip("sklearn")

SCRIPT = str(Path(__file__).parents[2] / "examples" / "single_cell.py")
EXAMPLE = runpy.run_path(SCRIPT)


@pytest.mark.parametrize("barcodes", [True, False])
@pytest.mark.parametrize("mask", [slice(None), np.arange(300) % 7 > 0], ids=["all", "filtered"])
def test_cells_are_clustered_and_their_types_scored(barcodes, mask):
    adata = EXAMPLE["simulate_cells"]()
    if not barcodes:
        adata.obs_names = [str(row) for row in range(300)]
    adata = adata[mask].copy()
    scores = EXAMPLE["cluster_and_score"](adata)
    types = adata.obs["cell_type"]
    groups = [set(np.flatnonzero(types == name)) for name in types.cat.categories]
    graph = nx.from_scipy_sparse_array(adata.obsp["connectivities"].astype(float))
    assert scores.modularity == pytest.approx(nx.community.modularity(graph, groups))
    assert scores.clusters["size"].to_dict() == types.value_counts().to_dict()
    assert ng.compare(adata.obs["leiden"], types).ari > 0.9


def test_the_script_reads_a_file(tmp_path, monkeypatch, capsys):
    adata = EXAMPLE["simulate_cells"]()
    scores = EXAMPLE["cluster_and_score"](adata)
    adata.write_h5ad(tmp_path / "cells.h5ad")
    monkeypatch.setattr(sys, "argv", [SCRIPT, str(tmp_path / "cells.h5ad")])
    runpy.run_path(SCRIPT, run_name="__main__")
    assert repr(scores) in capsys.readouterr().out
