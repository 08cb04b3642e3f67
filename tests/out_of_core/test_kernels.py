"""The shard kernels, against dense formulas."""

import numpy as np
import pytest
from scipy.sparse import csr_array

from nedcore.distributed.contraction import contract_rows, find_component_links
from nedcore.distributed.moves import commit_moves, propose_moves

N, CLUSTER_COUNT, RESOLUTION = 90, 12, 0.3


def make_case(seed, width):
    """Return a symmetric matrix, the shard of every third row, columns, labels and totals."""
    rng = np.random.default_rng(seed)
    density = 0.9 if seed % 2 else 0.1  # Rows above 64 entries take another path.
    upper = np.triu(rng.random((N, N), np.float32) * (rng.random((N, N)) < density), 1)
    matrix, nodes = upper + upper.T, np.arange(0, N, 3, dtype=np.int32)
    rows = csr_array(matrix[nodes])
    shard = nodes, rows.indptr.astype(np.int64), rows.indices.astype(np.int32), rows.data
    columns, labels = rng.random((N, width)), rng.integers(CLUSTER_COUNT, size=N, dtype=np.int32)
    return matrix.astype(float), shard, columns, labels, np.eye(CLUSTER_COUNT)[labels].T @ columns


def compute_value(matrix, columns, labels):
    null = RESOLUTION * columns @ columns[:, ::-1].T
    return ((matrix - null) * (labels[:, None] == labels)).sum() / 2


@pytest.mark.parametrize("parents", [None, np.arange(CLUSTER_COUNT, dtype=np.int32) % 2])
@pytest.mark.parametrize("width", [1, 2])
@pytest.mark.parametrize("seed", range(2))
def test_proposal_is_best_move_and_commit_returns_its_gain(seed, width, parents):
    matrix, shard, columns, labels, totals = make_case(seed, width)
    proposals = propose_moves(shard, columns[shard[0]], labels, totals, parents, RESOLUTION, seed)
    value = compute_value(matrix, columns, labels)
    assert len(proposals[0])
    for node in shard[0]:
        targets = {*labels[matrix[node] > 0], CLUSTER_COUNT, labels[node]}
        if parents is not None:
            targets = {t for t in targets - {CLUSTER_COUNT} if t % 2 == labels[node] % 2}
        gains = {
            target: compute_value(matrix, columns, np.where(np.arange(N) == node, target, labels))
            - value
            for target in targets
        }
        if parents is not None and not any(proposals[0] == node):  # Isolation may be better still.
            isolated = np.where(np.arange(N) == node, -1, labels)
            assert max(gains.values()) <= max(compute_value(matrix, columns, isolated) - value, 0)
            continue
        state = labels.copy(), np.r_[totals, np.zeros((1, width))]
        sizes = np.bincount(labels, minlength=CLUSTER_COUNT + 1).astype(np.int32)
        move = (array[proposals[0] == node] for array in proposals)
        gain = commit_moves(*move, columns, *state, sizes, RESOLUTION, CLUSTER_COUNT)
        assert gain == pytest.approx(max(gains.values()), abs=1e-9)
        assert gain == pytest.approx(gains[state[0][node]], abs=1e-9)
        np.testing.assert_allclose(state[1], np.eye(len(sizes))[state[0]].T @ columns, atol=1e-12)


@pytest.mark.parametrize(
    ("moves", "resolution", "expected"),
    [([(0, 1), (1, 0)], 0.0, [1, 1, 2]), ([(1, 0), (2, 0)], 0.6, [0, 0, 2])],
    ids=["singletons do not swap", "cluster does not overfill"],
)
def test_commit_rejects_stale_proposal(moves, resolution, expected):
    nodes, targets = np.array(moves, np.int32).T.copy()
    labels, columns, sizes = np.arange(3, dtype=np.int32), np.ones((3, 1)), np.ones(3, np.int32)
    commit_moves(nodes, targets, np.ones(2), columns, labels, columns.copy(), sizes, resolution, 3)
    assert labels.tolist() == expected


@pytest.mark.parametrize("stride", [1, 20_000], ids=["direct", "hashed"])
def test_contraction_matches_matrix_product(stride):
    matrix, shard, _, labels, _ = make_case(0, 1)
    order = np.argsort(labels[shard[0]]).astype(np.int32)
    sources, targets, weights = contract_rows(shard, order, labels * stride, CLUSTER_COUNT * stride)
    actual, members = np.zeros((CLUSTER_COUNT,) * 2), np.eye(CLUSTER_COUNT)[labels]
    actual[sources // stride, targets // stride] = weights
    expected = np.triu(members[shard[0]].T @ matrix[shard[0]] @ members, 1)
    np.testing.assert_allclose(actual, expected, rtol=1e-6)


def test_out_of_range_indices_raise():
    _, shard, columns, labels, totals = make_case(0, 1)
    with pytest.raises(ValueError, match="out of range"):
        propose_moves(shard, columns[shard[0]], labels, totals[:3], None, 1, 0)
    with pytest.raises(ValueError, match="out of range"):
        contract_rows(shard, np.arange(len(shard[0]), dtype=np.int32), labels, 3)
    with pytest.raises(ValueError, match="out of range"):
        find_component_links((*shard[:2], shard[2] + N, None), labels, labels)
