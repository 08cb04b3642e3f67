"""An AnnData as a graph argument."""

import numpy as np
import pandas as pd
import pytest
from support import make_bridge_graph

import nedgraph as ng
from nedgraph.graph.anndata import from_anndata
from nedgraph.graph.options import GraphOptions

anndata = pytest.importorskip("anndata")


@pytest.fixture
def adata():
    obs = pd.DataFrame({"tissue": pd.Categorical(list("xxxyyy"))}, index=list("fedcba"))
    obsp = {"knn": 2 * ng.Graph(make_bridge_graph()).to_scipy(), "connectivities": np.eye(6)}
    return anndata.AnnData(obs=obs, obsp=obsp, uns={"neighbors": {"connectivities_key": "knn"}})


def convert(adata, **options):
    return ng.Graph.from_data(from_anndata(adata, GraphOptions(**options)))


def test_conversion_uses_the_graph_named_in_uns(adata):
    graph = convert(adata)
    assert (graph.nodes.tolist(), graph.total_weight) == (list("fedcba"), 14)
    assert graph.node_data["tissue"].tolist() == list("xxxyyy")
    assert convert(adata, weight=None).total_weight == 7


def test_asymmetric_connectivities_are_a_digraph_by_default(adata):
    adata.obsp["knn"] = np.eye(6, k=1)
    assert convert(adata).directed
    assert not convert(adata, directed=False).directed


def test_invalid_input_is_rejected(adata):
    with pytest.raises(ValueError, match="does not apply to an AnnData"):
        convert(adata, source="tissue")
    del adata.obsp["knn"]
    with pytest.raises(ValueError, match=r"run scanpy\.pp\.neighbors"):
        convert(adata)


def test_public_functions_accept_anndata(adata):
    expected = dict(zip("fedcba", [0, 0, 0, 1, 1, 1], strict=True))
    for function in (ng.leiden, ng.dfc, ng.infomap):
        assert ng.compare(function(adata), expected).ari == 1
    assert ng.modularity(adata, "tissue") == pytest.approx(5 / 14)
    assert ng.roles(adata, adata.obs["tissue"]).index.equals(adata.obs_names)
