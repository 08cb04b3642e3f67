"""The validation, numbering and component kernels against reference implementations."""

from collections import Counter

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components
from support import make_planted_graph

from nedcore.graph.assemble import build_csr, induce_submatrix
from nedcore.graph.components import find_components
from nedcore.graph.csr import Csr, EntryError
from nedcore.graph.numbering import number_by_size, rank_integers
from nedcore.runtime.pool import ThreadPool
from nedcore.scores.cluster_statistics import count_cluster_statistics
from nedgraph.graph.data import to_scipy


@pytest.mark.parametrize("seed", range(5))
def test_clusters_are_numbered_by_descending_size_then_first_vertex(seed):
    labels = np.random.default_rng(seed).integers(25, size=60).tolist()
    order = [label for label, _ in Counter(labels).most_common()]
    new_labels, count = number_by_size(np.int32(labels))
    assert (new_labels.tolist(), count) == ([order.index(label) for label in labels], len(order))


@pytest.mark.parametrize("span", [1, 5, 900])
def test_integers_are_ranked_across_columns(span):
    rng = np.random.default_rng(span)
    columns = [rng.integers(-3, span - 3, 200).astype(dtype) for dtype in ("i4", "i8")]
    codes, values = rank_integers(columns)
    assert values.tolist() == sorted({*columns[0], *columns[1]})
    assert [values[code].tolist() for code in codes] == [column.tolist() for column in columns]
    assert rank_integers([np.array([-(2**63), 2**63 - 1])]) is None


@pytest.mark.parametrize(("n", "m"), [(50, 30), (100_000, 60_000), (50_000, 200_000)])
@pytest.mark.parametrize("group_count", [None, 5])
def test_components_match_scipy(n, m, group_count):
    graph = make_planted_graph(n, m, 5)
    labels = None if group_count is None else np.arange(n, dtype=np.int32) % group_count
    arcs = graph.to_scipy().tocoo()
    mask = np.ones(arcs.nnz, bool) if labels is None else labels[arcs.row] == labels[arcs.col]
    intra_cluster = sp.coo_matrix((arcs.data[mask], (arcs.row[mask], arcs.col[mask])), (n, n))
    count, expected = connected_components(intra_cluster, directed=False)
    for size in (1, 3):
        with ThreadPool(size) as pool:
            components, actual_count = find_components(graph.data.csr, labels, pool)
        assert actual_count == count
        np.testing.assert_array_equal(components, expected)


@pytest.mark.parametrize("index", [-1, 3])
def test_out_of_range_indices_are_rejected(index):
    valid, invalid = np.int32([0, 1, 2]), np.int32([0, 1, index])
    with pytest.raises(EntryError):
        build_csr(3, valid, invalid, None, True, ThreadPool())
    with pytest.raises(ValueError, match="out of range"):
        number_by_size(invalid)
    with pytest.raises(ValueError, match="out of range"):
        find_components(build_csr(3, valid, valid, None, True, ThreadPool()), invalid, ThreadPool())
    with pytest.raises(ValueError, match="expected an array"):
        build_csr(3, valid, valid[:2], None, True, ThreadPool())


@pytest.mark.parametrize("seed", range(3))
def test_validation_covers_entries_at_tile_boundaries(seed):
    rng, n = np.random.default_rng(seed), 2500
    density = rng.choice([0, 0.001, 0.02, 0.9], (n, 1), p=[0.4, 0.4, 0.19, 0.01])
    dense = (rng.random((n, n)) < density) * rng.integers(1, 9, (n, n))
    dense = dense + dense.T + np.diag(rng.integers(2, size=n))
    matrix = sp.csr_array(dense.astype(float))
    indptr, indices, weights = matrix.indptr.astype(np.int64), matrix.indices, matrix.data
    csr = Csr(indptr, indices, weights, ThreadPool())
    assert csr.canonical and csr.symmetric
    assert (csr.n_loops, csr.loop_weight) == (np.count_nonzero(dense.diagonal()), dense.trace())
    assert (csr.weight_sum, csr.min_weight, csr.max_weight) == (dense.sum(), 1, dense.max())
    labels = rng.integers(2, size=n, dtype=np.int32)
    intra_cluster = [
        np.count_nonzero(np.triu(dense[labels == c][:, labels == c], 1)) for c in (0, 1)
    ]
    unweighted = Csr(indptr, indices, None, ThreadPool())
    statistics = count_cluster_statistics(unweighted, False, labels, 2, ThreadPool())
    assert statistics[1].tolist() == intra_cluster
    for entry in np.setdiff1d([1023, 1024, 1025, 2048, len(indices) - 1], indptr):
        duplicated, invalid_weights = indices.copy(), weights.copy()
        duplicated[entry] = duplicated[entry - 1]
        assert not Csr(indptr, duplicated, weights, ThreadPool()).canonical
        invalid_weights[entry] = -0.0
        assert not Csr(indptr, indices, invalid_weights, ThreadPool()).canonical
        for invalid_weights[entry] in (-1e-300, np.nan, np.inf):
            with pytest.raises(EntryError):
                Csr(indptr, indices, invalid_weights, ThreadPool())


@pytest.mark.parametrize("ascending", [False, True])
@pytest.mark.parametrize("workers", [1, 3])
def test_induced_submatrix_has_only_intra_block_entries(ascending, workers):
    graph = make_planted_graph(9000, 60_000, 3, weighted=True, directed=True)
    rng = np.random.default_rng(0)
    starts = np.int32([0, 0, 5, 2048, 2048, 4100, 7000, 7000])
    blocks = np.split(rng.permutation(9000)[:7000].astype(np.int32), starts[1:-1])
    blocks = [np.sort(block) if ascending else block for block in blocks if len(block)]
    matrix = graph.to_scipy()
    with ThreadPool(workers) as pool:
        actual = induce_submatrix(graph.data.csr, np.concatenate(blocks), starts, pool)
    expected = sp.block_diag([matrix[block][:, block] for block in blocks], "csr")
    assert actual.canonical and (to_scipy(actual) != expected).nnz == 0
