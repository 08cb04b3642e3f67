"""``nedgraph.scanpy``, compared with scanpy."""

import inspect

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_matrix

import nedgraph as ng

anndata = pytest.importorskip("anndata")
A = pytest.importorskip("anndata.acc").A
pytestmark = pytest.mark.filterwarnings("ignore")  # scanpy's own deprecations

N_TYPES = 12  # more than ten, to distinguish natural from lexicographic order
TYPES = np.repeat(np.arange(N_TYPES), np.arange(N_TYPES + 4, 4, -1))


@pytest.fixture
def sc():
    """Import scanpy, which is slow, only for the tests that call it."""
    pytest.importorskip("igraph")
    return pytest.importorskip("scanpy")


@pytest.fixture
def adata():
    """Create cell types of descending size in three tissues, each a clique with a marker gene."""
    rng = np.random.default_rng(0)
    expression = rng.random((len(TYPES), N_TYPES)) + 3 * np.eye(N_TYPES)[TYPES]
    cells = pd.DataFrame({"tissue": pd.Categorical((TYPES % 3).astype(str))})
    cells.index = [f"cell{i}" for i in range(len(TYPES))]
    linked = (TYPES[:, None] == TYPES) & ~np.eye(len(TYPES), dtype=bool)
    adata = anndata.AnnData(
        expression, cells, obsp={"connectivities": csr_matrix(linked, dtype="f4")}
    )
    adata.uns["neighbors"] = {"connectivities_key": "connectivities"}
    adata.obsp["other_connectivities"] = adata.obsp["connectivities"][::-1, ::-1]
    adata.uns["other"] = {"connectivities_key": "other_connectivities", "distances_key": "none"}
    return adata


def test_signature_matches_scanpy(sc):
    actual, expected = (inspect.signature(f).parameters for f in (ng.scanpy.leiden, sc.tl.leiden))
    for name, parameter in expected.items():
        if parameter.kind is not parameter.VAR_KEYWORD:
            assert actual[name].kind == parameter.kind
            # None stands for the default of the objective, or for a preset of scanpy.
            is_deferred = name in ("resolution", "directed", "flavor")
            assert actual[name].default == (None if is_deferred else parameter.default)


@pytest.mark.parametrize(
    ("options", "key"),
    [
        ({}, "leiden"),
        ({"key_added": None, "rng": 1, "n_jobs": -1}, "leiden"),
        ({"resolution": 0.5, "key_added": "k", "random_state": 3, "n_iterations": 2}, "k"),
        ({"restrict_to": ("tissue", ["0", "2"])}, "leiden_R"),
        ({"restrict_to": ("tissue", ["0"]), "out": "obs.leiden"}, "leiden"),
        ({"neighbors_key": "other", "use_weights": False}, "leiden"),
        ({"obsp": "other_connectivities", "directed": False}, "leiden"),
        ({"use": "obsp.other_connectivities", "n_jobs": 2}, "leiden"),
        ({"use": A.obsp["other_connectivities"], "out": A.obs["k"]}, "k"),
    ],
)
def test_written_results_match_scanpy(sc, adata, options, key):
    expected = sc.tl.leiden(adata, flavor="igraph", copy=True, **options)
    actual = ng.scanpy.leiden(adata, flavor="igraph", copy=True, **options)
    assert key not in adata.obs
    assert list(actual.obs) == list(expected.obs)
    assert actual.obs[key].cat.categories.tolist() == expected.obs[key].cat.categories.tolist()
    assert ng.compare(actual.obs[key], expected.obs[key]).ari == 1
    modularity = pytest.approx(expected.uns[key]["modularity"])
    assert actual.uns[key] == expected.uns[key] | {"modularity": modularity}


@pytest.mark.parametrize("flavor", [None, "leidenalg", "igraph", "networkit"])
def test_out_true_returns_labels_of_the_graph_named_in_uns(adata, flavor):
    adata.uns["neighbors"]["connectivities_key"] = "other_connectivities"
    labels = ng.scanpy.leiden(adata, flavor=flavor, out=True, rng=np.random.default_rng(0))
    assert (list(adata.obs), list(adata.uns)) == (["tissue"], ["neighbors", "other"])
    assert isinstance(labels, pd.Categorical)
    assert labels.codes.tolist() == TYPES[::-1].tolist()


@pytest.mark.parametrize("resolution", [0.2, 0.45, 0.8, None])
@pytest.mark.parametrize("directed", [None, False, True])
@pytest.mark.parametrize("flavor", ["igraph", "leidenalg"])
def test_cpm_resolution_matches_scanpy(sc, flavor, directed, resolution):
    # The two cliques merge below resolution 0.3, or below 0.6 where scanpy doubles the weights.
    weights = np.kron([[3, 0.3], [0.3, 3]], np.ones((5, 5))) * (1 - np.eye(10))
    cells = anndata.AnnData(np.zeros((10, 1)))
    options = {"adjacency": csr_matrix(weights), "flavor": flavor, "directed": directed}
    if flavor == "igraph":
        options["objective_function"] = "CPM"
    else:
        options["partition_type"] = pytest.importorskip("leidenalg").CPMVertexPartition
    expected = sc.tl.leiden(cells, resolution, out=True, **options)
    actual = ng.scanpy.leiden(cells, resolution, out=True, **options)
    assert len(actual.categories) == len(expected.categories)


def test_scanpy_ranks_plots_and_stores_the_labels(sc, adata, tmp_path):
    plt = pytest.importorskip("matplotlib.pyplot")
    plt.switch_backend("agg")
    assert ng.scanpy.leiden(adata, random_state=np.random.default_rng(0)) is None
    sc.tl.rank_genes_groups(adata, "leiden", method="logreg")  # The others compile numba code.
    assert list(adata.uns["rank_genes_groups"]["names"][0]) == list(adata.var_names)
    assert sc.pl.rank_genes_groups(adata, ["0", "10"], n_genes=2, show=False)
    assert sc.pl.rank_genes_groups_dotplot(adata, n_genes=1, dendrogram=False, show=False)
    plt.close("all")
    adata.write_h5ad(tmp_path / "cells.h5ad")
    assert sc.read_h5ad(tmp_path / "cells.h5ad").obs["leiden"].equals(adata.obs["leiden"])


def test_nedgraph_options_are_forwarded(adata):
    ng.scanpy.leiden(adata, "auto", max_size=5)
    assert adata.obs["leiden"].value_counts().max() <= 5
    assert adata.uns["leiden"]["params"]["resolution"] > 0


@pytest.mark.parametrize("directed", [None, False])
def test_an_asymmetric_matrix_is_a_digraph_by_default(adata, directed):
    arcs = np.random.default_rng(0).random((adata.n_obs, adata.n_obs)) < 0.05
    ng.scanpy.leiden(adata, adjacency=csr_matrix(arcs), directed=directed)
    expected = ng.leiden(arcs, directed=directed is None, n_iterations=-1)
    assert adata.obs["leiden"].astype(int).tolist() == expected.labels.tolist()


def test_graph_attributes_from_obs_appear_in_a_report(adata):
    pytest.importorskip("jinja2")
    pytest.importorskip("plotly")
    ng.scanpy.leiden(adata)
    adata.obs["cell_type"] = adata.obs["leiden"].cat.rename_categories("type {}".format)
    adata.obs["barcode"] = adata.obs_names[::-1]
    graph = ng.scanpy.graph(adata)
    assert graph.nodes.tolist() == adata.obs_names.tolist()
    assert graph.node_data.to_dict("list") == adata.obs.to_dict("list")
    for partition in ("leiden", adata.obs["leiden"]):
        page = ng.report(graph, partition, n_rewirings=0).html
        assert '<td class="text">cell_type: type 0</td>' in page
        assert '"attribute":"leiden"' not in page


def test_leidenalg_and_igraph_options_are_translated(adata):
    def get_labels(**options):
        return ng.scanpy.leiden(adata, copy=True, **options).obs["leiden"].tolist()

    initial = (np.arange(adata.n_obs) % 2).tolist()
    assert (
        get_labels(max_comm_size=5)
        == get_labels(max_size=5)
        != get_labels(max_comm_size=0)
        == get_labels()
    )
    assert get_labels(objective_function="CPM") == get_labels(objective="cpm", resolution=0.5)
    assert get_labels(initial_membership=initial) == get_labels(initial=initial)


def test_per_vertex_results_align_with_obs(adata):
    ng.scanpy.leiden(adata)
    graph = ng.scanpy.graph(adata)
    adata.obs["confidence"] = ng.stability(graph, n_runs=2).confidence
    adata.obs["strength"] = ng.roles(graph, adata.obs["leiden"])["strength"]
    adata.obs["dfc"] = ng.dfc(graph).to_series()
    assert adata.obs.notna().all(axis=None)
    assert adata.obs["strength"].tolist() == adata.obsp["connectivities"].sum(1).A1.tolist()


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"obsp": "a", "neighbors_key": "b"}, TypeError, "not both"),
        ({"rng": 1, "random_state": 1}, TypeError, "not both"),
        ({"out": "obs.a", "key_added": "b"}, TypeError, "not both"),
        ({"out": "var.a"}, TypeError, "column of obs"),
        ({"out": A.obsm["a"]}, TypeError, "column of obs"),
        ({"out": True, "copy": True}, ValueError, "out=True"),
        ({"use": "varp.a"}, TypeError, "matrix of obsp"),
        ({"use": "obsp.a", "obsp": "a"}, TypeError, "only one"),
        ({"flavor": "louvain"}, ValueError, "flavor"),
        ({"obsp": "a"}, KeyError, "adata.obsp"),
        ({"neighbors_key": "b"}, ValueError, "'b'"),
        ({"restrict_to": ("tissue", [0])}, ValueError, "list of strings"),
        ({"restrict_to": ("tissue", ["7"])}, ValueError, "not a category"),
        ({"adjacency": np.eye(3)}, ValueError, "shape"),
        ({"partition_type": dict}, ValueError, "partition_type"),
        ({"beta": 0.1}, TypeError, "beta"),
    ],
)
def test_invalid_arguments_leave_adata_unchanged(adata, options, error, message):
    with pytest.raises(error, match=message):
        ng.scanpy.leiden(adata, **options)
    assert list(adata.obs) == ["tissue"]
