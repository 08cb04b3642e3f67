"""Adjacency matrices as graphs."""

import tracemalloc

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
from containers import to_coo
from support import HALVES, make_bridge_graph, make_planted_graph, make_random_graph

import nedgraph as ng
from nedgraph.graph import as_graph

CONVERTERS = [sp.csr_array, sp.csc_array, sp.coo_array, np.array]


def make_bridge_matrix():
    return to_coo(make_bridge_graph()).tocsr()


def to_dense_list(data, **options):
    return ng.Graph(data, **options).to_scipy().toarray().tolist()


def make_unchecked_csr(data, indices, indptr):
    """Return a CSR array of exactly these arrays, bypassing SciPy's checks and conversions."""
    result = sp.csr_array((len(indptr) - 1,) * 2)
    result.data, result.indices, result.indptr = map(np.asanyarray, (data, indices, indptr))
    return result


def assert_is_bridge_graph(data):
    assert ng.modularity(data, HALVES) == pytest.approx(5 / 14)
    assert ng.nedindex(data, HALVES) == pytest.approx(72 / 91)
    graph = ng.Graph(data)
    assert (graph.n_edges, graph.weighted) == (7, False)


@pytest.mark.parametrize("convert", CONVERTERS)
@pytest.mark.parametrize("dtype", [bool, "u1", "i2", "u8", "f4", np.longdouble])
def test_any_real_dtype_is_accepted(convert, dtype):
    assert_is_bridge_graph(convert(make_bridge_matrix().toarray().astype(dtype)))


@pytest.mark.parametrize("dtype", ["f2", ">f8", ">i4"])
def test_dense_dtypes_unsupported_by_scipy_are_accepted(dtype):
    assert_is_bridge_graph(make_bridge_matrix().toarray().astype(dtype))


def test_masked_entries_are_not_edges():
    assert_is_bridge_graph(np.ma.masked_equal(np.where(make_bridge_matrix().toarray(), 1, -9), -9))


@pytest.mark.parametrize("index_type", ["i4", "i8"])
@pytest.mark.parametrize("mapped", [False, True])
def test_unsorted_read_only_rows_with_stored_zeros_are_accepted(index_type, mapped, tmp_path):
    columns = np.tile(np.arange(6)[::-1], 6).astype(index_type)
    arrays = [
        make_bridge_matrix().toarray()[:, ::-1].ravel(),
        columns,
        np.arange(0, 37, 6, dtype=index_type),
    ]
    originals = [array.copy() for array in arrays]
    for i, array in enumerate(arrays):
        array.flags.writeable = False
        if mapped:
            np.save(tmp_path / f"{i}.npy", array)
            arrays[i] = np.load(tmp_path / f"{i}.npy", mmap_mode="r")
    assert_is_bridge_graph(make_unchecked_csr(*arrays))
    assert all(map(np.array_equal, arrays, originals, strict=False))


def test_input_matrix_stays_unmodified_and_writeable():
    matrix = make_unchecked_csr([1.0, 0.0, 2.0, 3.0], np.int32([1, 0, 1, 0]), np.int32([0, 3, 4]))
    assert ng.modularity(matrix, [0, 1]) == -0.5
    assert to_dense_list(matrix) == [[0, 3], [3, 0]]
    assert (matrix.data.tolist(), matrix.indices.tolist()) == ([1, 0, 2, 3], [1, 0, 1, 0])
    assert matrix.data.flags.writeable and matrix.indices.flags.writeable


@pytest.mark.parametrize("value", [1, 200])
def test_duplicates_are_summed_without_overflow(value):
    data = np.full(4, value, np.uint8)
    expected = [[0, 2 * value], [2 * value, 0]]
    assert to_dense_list(make_unchecked_csr(data, [1, 1, 0, 0], [0, 2, 4])) == expected
    assert to_dense_list(sp.coo_array((data, ([0, 0, 1, 1], [1, 1, 0, 0])))) == expected


def test_mutating_the_input_matrix_does_not_affect_the_graph():
    matrix = sp.csr_array(2.5 * make_bridge_matrix().toarray())
    graph = ng.Graph(matrix)
    matrix.indices[:], matrix.indptr[:], matrix.data[:] = 2**30, -5, np.nan
    graph.to_scipy().data[:] = 0
    assert ng.modularity(graph, HALVES) == pytest.approx(5 / 14)
    assert graph.to_scipy().sum() == 35


@pytest.mark.parametrize("weighted", [False, True])
def test_scoring_does_not_copy_a_canonical_matrix(weighted):
    matrix = make_planted_graph(2000, 200_000, 4, weighted=weighted).to_scipy()
    labels = np.arange(2000) % 4
    ng.modularity(matrix, labels)
    tracemalloc.start()
    ng.modularity(matrix, labels)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < matrix.indices.nbytes / 10


@pytest.mark.parametrize("convert", CONVERTERS)
class TestDirection:
    def test_asymmetric_matrix_requires_the_directed_option(self, convert):
        matrix = convert([[4, 1, 0], [2, 0, 3], [0, 0, 0]])
        with pytest.raises(ValueError, match=r"not symmetric: from 1 to 2.*directed=True"):
            ng.Graph(matrix)
        assert to_dense_list(matrix, directed=True) == [[4, 1, 0], [2, 0, 3], [0, 0, 0]]
        assert to_dense_list(matrix, directed=False) == [[4, 3, 0], [3, 0, 3], [0, 3, 0]]
        assert to_dense_list(matrix, directed=False, weight=None) == [
            [1, 1, 0],
            [1, 0, 1],
            [0, 1, 0],
        ]

    def test_error_identifies_a_triangular_matrix(self, convert):
        matrix = convert(np.triu(make_bridge_matrix().toarray()))
        with pytest.raises(ValueError, match="only a triangle"):
            ng.Graph(matrix)
        assert to_dense_list(matrix, directed=False) == to_dense_list(make_bridge_matrix())

    def test_a_symmetric_matrix_is_not_doubled(self, convert):
        assert to_dense_list(
            convert(make_bridge_matrix().toarray()), directed=False
        ) == to_dense_list(make_bridge_matrix())

    @pytest.mark.parametrize("dtype", ["f4", "f8"])
    @pytest.mark.parametrize("directed", [None, False])
    def test_rounding_error_is_not_asymmetry(self, convert, dtype, directed):
        matrix = (0.3 * make_bridge_matrix().toarray()).astype(dtype)
        matrix[0, 1] = np.nextafter(matrix[0, 1], matrix.dtype.type(1))
        graph = ng.Graph(convert(matrix), directed)
        assert not graph.directed
        assert graph.total_weight == pytest.approx(2.1)

    @pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
    def test_small_asymmetry_is_detected_at_any_scale(self, convert, scale):
        with pytest.raises(ValueError, match="not symmetric"):
            ng.Graph(convert(scale * np.array([[0, 1], [1.001, 0]])))


@pytest.mark.parametrize("weighted", [False, True])
def test_columns_of_a_digraph_are_transposed(weighted):
    graph = make_random_graph(0, directed=True, weighted=weighted, loops=True)
    assert to_dense_list(to_coo(graph).tocsc(), directed=True) == nx.to_numpy_array(graph).tolist()


@pytest.mark.parametrize("convert", CONVERTERS)
@pytest.mark.parametrize("weight", [np.nan, np.inf, -1.0])
def test_invalid_weight_error_names_the_edge(convert, weight):
    matrix = make_bridge_matrix().toarray()
    matrix[4, 1] = weight
    with pytest.raises(ValueError, match=f"from 4 to 1 has the weight {weight}"):
        ng.Graph(convert(matrix), directed=True)


@pytest.mark.parametrize("convert", CONVERTERS)
def test_ignored_weights_may_be_negative_but_not_nan(convert):
    assert to_dense_list(convert([[0, -0.5], [-0.5, 0]]), weight=None) == [[0, 1], [1, 0]]
    with pytest.raises(ValueError, match="nan"):
        ng.Graph(convert([[0, np.nan], [np.nan, 0]]), weight=None)


@pytest.mark.parametrize("index", [np.int32(2), np.int32(-1), np.int64(2**32), np.int64(-(2**32))])
def test_out_of_range_index_is_rejected(index):
    with pytest.raises(ValueError, match=f"out of range.*{index}"):
        ng.Graph(make_unchecked_csr([1, 1], np.array([1, index], index.dtype), [0, 1, 2]))
    matrix = sp.coo_array(np.eye(2))
    matrix.col = np.int32([0, 7])
    with pytest.raises(ValueError, match="out of range"):
        ng.Graph(matrix)


@pytest.mark.parametrize("indptr", [[0, 2, 1], [1, 1, 2], [0, -1, 2], [0, 9, 2], [0, 1, 3]])
def test_corrupt_indptr_is_rejected(indptr):
    with pytest.raises(ValueError, match="corrupt"):
        ng.Graph(make_unchecked_csr([1, 1], [1, 0], indptr))


@pytest.mark.parametrize(
    ("data", "error", "message"),
    [
        (np.ones((5, 4)), ValueError, "square.*bipartite=True"),
        (sp.csr_array((2, 3)), ValueError, "square"),
        (np.ones(3), ValueError, "square"),
        (np.eye(2, dtype=complex), TypeError, "real numbers"),
        (np.array([["a"]]), TypeError, "real numbers"),
        (sp.coo_array((10**12, 10**12)), ValueError, "the limit is"),
        (np.full((2, 2), 1e308), ValueError, "scale them down"),
    ],
)
def test_invalid_adjacency_matrix_is_rejected(data, error, message):
    with pytest.raises(error, match=message):
        ng.Graph(data)


@pytest.mark.parametrize("detect", [ng.dfc, ng.leiden])
def test_a_callback_may_overwrite_the_matrix(detect):
    matrix = ng.Graph(make_random_graph(0, 300, 1500, weighted=True)).to_scipy()
    expected = detect(matrix).labels

    def overwrite(_):
        matrix.indices[:], matrix.data[:] = 2**31 - 1, np.nan

    assert (detect(matrix, progress=overwrite).labels == expected).all()
    assert not np.shares_memory(
        as_graph(copy := sp.eye_array(3).tocsr()).data.csr.indices, copy.indices
    )


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("cutoff", [0, 0.2, 0.6])
@pytest.mark.parametrize("options", [{"signed": True}, {"signed": True, "directed": True}])
def test_large_dense_array_matches_its_sparse_equivalent(order, cutoff, options):
    array = np.corrcoef(np.random.default_rng(0).normal(size=(450, 20)))
    array[abs(array) < cutoff] = 0
    np.fill_diagonal(array, 0.5)  # A unit diagonal would mark a correlation matrix.
    array[0, 449] += options.get("directed", 0)
    array = np.asarray(array, order=order)
    original = array.copy()
    from_dense, from_sparse = (ng.Graph(data, **options) for data in (array, sp.csr_array(array)))
    assert (from_dense.to_scipy() != from_sparse.to_scipy()).nnz == 0
    assert np.array_equal(array, original) and np.allclose(from_dense.to_scipy().toarray(), array)


def test_error_names_the_asymmetric_entry_of_a_large_array():
    array = abs(np.corrcoef(np.random.default_rng(0).normal(size=(450, 20))))
    array[440, 400] += 0.01
    with pytest.raises(ValueError, match="not symmetric: from 400 to 440"):
        ng.Graph(array)
