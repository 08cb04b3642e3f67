import math

import numpy as np
import pytest

import nedgraph as ng
from nedgraph.metrics.agreement import onmi


def compute_reference_onmi(first, second, n):
    def sum_entropy_terms(*counts):
        return sum(-c / n * math.log(c / n) for c in counts if c)

    def compute_entropy(x):
        return sum_entropy_terms(len(x), n - len(x))

    def compute_conditional_entropy(x, y):
        agree, differ = (
            sum_entropy_terms(len(x & y), n - len(x | y)),
            sum_entropy_terms(len(x - y), len(y - x)),
        )
        return agree + differ - compute_entropy(y) if agree > differ else compute_entropy(x)

    totals, information, mean_ratio = [], 0, 0
    for cover, other in ((first, second), (second, first)):
        entropies = np.array([compute_entropy(x) for x in cover])
        conditional = np.array(
            [min(compute_conditional_entropy(x, y) for y in other) for x in cover]
        )
        totals.append(entropies.sum())
        information += (entropies - conditional).sum() / 2
        mean_ratio += (conditional / entropies).mean() / 2
    return information / max(totals), 1 - mean_ratio


def make_random_cover(rng, n):
    sizes = 1 + (rng.random(rng.integers(1, 9)) ** 3 * (n - 1)).astype(int)
    return [set(rng.choice(n, size, replace=False).tolist()) for size in sizes]


@pytest.mark.parametrize("batch", [5, 1 << 18])
def test_random_covers_match_the_definition(batch, monkeypatch):
    monkeypatch.setattr(onmi, "_BATCH_PAIRS", batch)
    rng = np.random.default_rng(batch)
    for _ in range(50):
        first, second = make_random_cover(rng, 100), make_random_cover(rng, 100)
        agreement = ng.compare(first, second, nodes=range(100), overlapping=True)
        assert (agreement.onmi, agreement.onmi_lfk) == pytest.approx(
            compute_reference_onmi(first, second, 100), abs=1e-12
        )


@pytest.mark.parametrize("seed", range(6))
def test_sets_that_intersect_in_hubs_match_the_definition(seed, monkeypatch):
    monkeypatch.setattr(onmi, "_HUB_PAIRS", 1 + seed % 3)
    rng = np.random.default_rng(seed)
    first, second = (
        [{*rng.integers(3, size=2), *rng.integers(100, size=rng.integers(4))} for _ in range(40)]
        + make_random_cover(rng, 100)
        for _ in range(2)
    )
    agreement = ng.compare(first, second, nodes=range(100))
    assert (agreement.onmi, agreement.onmi_lfk) == pytest.approx(
        compute_reference_onmi(first, second, 100), abs=1e-12
    )
    assert ng.compare(first, first[::-1]).onmi_lfk == 1


def test_common_hub_does_not_make_the_pair_count_quadratic(monkeypatch):
    monkeypatch.setattr(onmi, "MAX_PAIRS", 10**5)
    star = [{0, v} for v in range(1, 20_001)]
    assert ng.compare(star, star[::-1]).onmi == 1
    assert ng.compare(star, [{0, -v} for v in range(1, 20_001)]).onmi == 0
    rng = np.random.default_rng(0)
    dense_cover = [set(rng.integers(50, size=5).tolist()) for _ in range(2000)]
    with pytest.raises(ValueError, match="the limit for onmi"):
        _ = ng.compare(dense_cover, dense_cover).onmi


def test_disjoint_sets_can_match():
    first, second = [{0}], [set(range(1, 70))]
    for pair in ((first, second), (second, first)):
        agreement = ng.compare(*pair, nodes=range(100), overlapping=True)
        assert (
            agreement.onmi == pytest.approx(compute_reference_onmi(*pair, 100)[0])
            and agreement.onmi > 0.01
        )


def test_partitions_have_an_overlapping_nmi_too():
    agreement = ng.compare([0, 0, 0, 1, 1, 2], [0, 0, 1, 1, 1, 1])
    expected = compute_reference_onmi([{0, 1, 2}, {3, 4}, {5}], [{0, 1}, {2, 3, 4, 5}], 6)
    assert (agreement.onmi, agreement.onmi_lfk) == pytest.approx(expected)


def test_vertices_are_the_union_or_with_partial_the_intersection():
    first, second = [set("abc"), set("cdex")], [set("ab"), set("cde"), set("yz")]
    agreement, partial_agreement = (
        ng.compare(first, second),
        ng.compare(first, second, partial=True),
    )
    assert (agreement.n_nodes, partial_agreement.n_nodes) == (8, 5)
    assert agreement.onmi == pytest.approx(compute_reference_onmi(first, second, 8)[0])
    assert partial_agreement.onmi == pytest.approx(
        compute_reference_onmi([set("abc"), set("cde")], second[:2], 5)[0]
    )


def test_equal_covers_score_one_and_an_empty_cover_zero():
    cover = [{0, 1, 2}, {2, 3}, {0, 1, 2, 3, 4}]
    assert ng.compare(cover, cover[::-1]).to_dict() == {"onmi": 1, "onmi_lfk": 1}
    assert ng.compare(cover, [set()]).to_dict() == {"onmi": 0, "onmi_lfk": 0}


def test_covers_have_no_partition_scores():
    agreement = ng.compare([set("ab"), set("bc")], [set("a"), set("bc")])
    assert agreement.overlapping and "onmi" in repr(agreement)
    with pytest.raises(ValueError, match="vertex 'b' is in more than one cluster"):
        _ = agreement.nmi
