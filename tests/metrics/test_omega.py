"""The Omega index, against a dense reference implementation and cdlib."""

import numpy as np
import pytest

import nedgraph as ng
from nedcore.runtime.pool import ThreadPool
from nedcore.scores.cover_pairs import count_pairs, group_vertices
from nedgraph.metrics.agreement import omega


def compute_reference_omega(first, second, n):
    counts = []
    for cover in (first, second):
        incidence = np.array([[v in members for members in cover] for v in range(n)], int)
        counts.append((incidence @ incidence.T)[np.triu_indices(n, 1)])
    observed = np.mean(counts[0] == counts[1])
    expected = sum(np.mean(counts[0] == j) * np.mean(counts[1] == j) for j in set(counts[0]))
    return 1 if expected == 1 else (observed - expected) / (1 - expected)


def make_random_cover(rng, n):
    sizes = rng.integers(1, n + 1, rng.integers(1, 9))
    return [set(rng.choice(n, size, replace=False).tolist()) for size in sizes]


@pytest.mark.parametrize("n", [2, 5, 40])
def test_random_covers_match_the_definition(n):
    rng = np.random.default_rng(n)
    for _ in range(20):
        first, second = make_random_cover(rng, n), make_random_cover(rng, n)
        actual = ng.compare(first, second, nodes=range(n), overlapping=True).omega
        assert actual == pytest.approx(compute_reference_omega(first, second, n), abs=1e-12)
        assert ng.compare(second, first[::-1], nodes=range(n), overlapping=True).omega == actual


def test_random_covers_match_cdlib():
    cdlib = pytest.importorskip("cdlib")
    evaluation = pytest.importorskip("cdlib.evaluation")
    rng = np.random.default_rng(0)
    for _ in range(5):
        covers = [[*make_random_cover(rng, 30), *({v} for v in range(30))] for _ in range(2)]
        clusterings = (cdlib.NodeClustering(list(map(list, cover)), None) for cover in covers)
        assert ng.compare(*covers).omega == pytest.approx(evaluation.omega(*clusterings).score)


def test_omega_equals_ari_on_partitions():
    first, second = np.random.default_rng(0).integers(4, size=(2, 50))
    agreement = ng.compare(first, second)
    assert ng.compare(first, second, overlapping=True).omega == agreement.omega == agreement.ari


@pytest.mark.parametrize("cover", [[set()], [{0}], [{0}, {0}], [{0, 1}, {0, 1}]])
def test_equal_degenerate_covers_score_one(cover):
    assert ng.compare(cover, cover, overlapping=True).omega == 1


def test_step_count_is_linear_for_large_sets_and_hubs(monkeypatch):
    n = 100_000
    monkeypatch.setattr(omega, "MAX_STEPS", 10 * n)
    coarse, fine = np.arange(n) // (n // 2), np.arange(n) // 2
    for pair in ((coarse, fine), (fine, coarse)):
        assert ng.compare(*pair, overlapping=True).omega == ng.compare(*pair).ari
    star = [{0, v} for v in range(1, 20_000)]
    assert ng.compare(star, star[::-1]).omega == 1


def test_exceeding_the_step_limit_raises_only_for_omega(monkeypatch):
    monkeypatch.setattr(omega, "MAX_STEPS", 1000)
    cover = [set(range(100)), *({v} for v in range(100))]
    agreement = ng.compare(cover, cover)
    with pytest.raises(ValueError, match=r"omega .* the limit is 1e\+03"):
        _ = agreement.omega
    assert agreement.to_dict() == {"onmi": 1, "onmi_lfk": 1}


def test_kernels_reject_invalid_rows():
    starts, indices = np.array([0, 2]), np.array([0, 2], np.int32)
    with pytest.raises(ValueError, match="out of range"):
        group_vertices(starts, indices, 2)
    with pytest.raises(ValueError, match="starts must be"):
        count_pairs(np.array([1]), starts, indices, starts + 1, indices, 3, ThreadPool())
