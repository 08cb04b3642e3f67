"""Find the attribute values and numeric ranges that are over-represented in each cluster."""

from collections import defaultdict
from collections.abc import Callable
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from nedgraph._utils.text import escape_text
from nedgraph.reporting.attributes import Attribute, Bins
from nedgraph.reporting.limits import MAX_TEXT_LENGTH

_ALPHA = 0.05
_MIN_MEMBERS = 3
_MIN_FOLD_CHANGE = 1.25
_TRIMMED_FRACTIONS = np.array([0, 0.02, 0.1, 0.25])  # of the members, at each bound of a range
_RANGE_KINDS = 3  # with a lower bound, an upper bound, or both
_ROUNDING = 1e-6


class _Candidates(NamedTuple):
    """Pairs of a cluster and a value. ``counts`` of the ``sizes`` members have the value."""

    ranks: np.ndarray
    counts: np.ndarray
    sizes: np.ndarray
    frequencies: np.ndarray  # of the value among all vertices that have the attribute
    n_tests: np.ndarray  # Bonferroni's factor

    def compute_log_ratios(self) -> np.ndarray:
        """Return the binomial log-likelihood ratios; −∞ for values that are not enriched."""
        from scipy.special import rel_entr

        counts, sizes, expected = self.counts, self.sizes, self.sizes * self.frequencies
        ratios = rel_entr(counts, expected) + rel_entr(sizes - counts, sizes - expected)
        is_enriched = (counts >= _MIN_MEMBERS) & (counts >= _MIN_FOLD_CHANGE * expected)
        return np.where(is_enriched, ratios, -np.inf)


class _Result(NamedTuple):
    rank: int
    log_ratio: float
    entry: dict[str, Any]


def find_over_represented(
    attributes: list[Attribute], ranks: np.ndarray, count: int
) -> list[list[dict[str, Any]]]:
    """Return the over-represented values of the first ``count`` clusters, strongest first.

    Each count gets a binomial test against the value's frequency among all vertices that have
    the attribute, with Bonferroni's correction for the attributes, values and clusters. Numbers
    may be measurements or category ids, so a cluster gets a range only if that has a higher
    likelihood ratio than its single values together.
    """
    results, ranks = [], ranks.astype(np.int64)
    alpha = _ALPHA / max(len(attributes) + sum(each.bins is not None for each in attributes), 1)
    for attribute in attributes:
        by_rank = defaultdict(list)
        for result in _test_values(attribute, ranks, count, alpha):
            by_rank[result.rank].append(result)
        if attribute.bins is not None:
            for result in _test_ranges(attribute.name, attribute.bins, ranks, count, alpha):
                value_ratio = sum(each.log_ratio for each in by_rank[result.rank])
                if result.log_ratio > value_ratio + _ROUNDING:
                    by_rank[result.rank] = [result]
        results += [result for group in by_rank.values() for result in group]
    entries: list[list[dict[str, Any]]] = [[] for _ in range(count)]
    for result in sorted(results, key=attrgetter("log_ratio"), reverse=True):
        entries[result.rank].append(result.entry)
    return entries


def _test_values(
    attribute: Attribute, ranks: np.ndarray, count: int, alpha: float
) -> list[_Result]:
    """Test each single value in each cluster."""
    name, codes, values, _ = attribute
    ranks, codes = ranks[codes >= 0], codes[codes >= 0]
    totals = np.bincount(codes)
    mask = (ranks < count) & (totals[codes] >= _MIN_MEMBERS)
    cells, counts = np.unique(ranks[mask] * len(values) + codes[mask], return_counts=True)
    cell_ranks, cell_codes = np.divmod(cells, max(len(values), 1))
    sizes, frequencies = np.bincount(ranks)[cell_ranks], totals[cell_codes] / max(len(codes), 1)
    n_tests = np.full(len(cells), count * np.count_nonzero(totals >= _MIN_MEMBERS))

    def describe_value(row: int) -> str:
        value = values[cell_codes[row]]
        text = f"{value:.15g}" if isinstance(value, float) else value
        return f"{name}: {escape_text(text, MAX_TEXT_LENGTH)}"

    candidates = _Candidates(cell_ranks, counts, sizes, frequencies, n_tests)
    return _select_significant(name, candidates, describe_value, alpha)


def _test_ranges(
    name: str, bins: Bins, ranks: np.ndarray, count: int, alpha: float
) -> list[_Result]:
    """Test each cluster's best range, whose bounds are open or at quantiles of its members."""
    n_bins, has_value = len(bins.minima), bins.codes >= 0
    cells = np.minimum(ranks[has_value], count) * n_bins + bins.codes[has_value]
    histograms = np.bincount(cells, minlength=(count + 1) * n_bins).reshape(-1, n_bins)
    cumulative = np.pad(histograms.cumsum(1), ((0, 0), (1, 0)))
    totals, cumulative = cumulative.sum(0), cumulative[:count]
    sizes, rows = cumulative[:, -1:], np.arange(count)[:, None]
    trimmed = (sizes * _TRIMMED_FRACTIONS)[:, :, None]
    starts = np.insert((cumulative[:, None, 1:] <= trimmed).sum(2), 0, 0, 1)
    ends = np.insert((cumulative[:, None, :-1] < sizes[:, None] - trimmed).sum(2), 0, n_bins, 1)
    starts, ends = starts.repeat(ends.shape[1], 1), np.tile(ends, starts.shape[1])  # all pairs
    n_bounds = (starts > 0).astype(int) + (ends < n_bins)
    candidates = _Candidates(
        np.broadcast_to(rows, starts.shape),
        cumulative[rows, ends] - cumulative[rows, starts],
        np.broadcast_to(sizes, starts.shape),
        (totals[ends] - totals[starts]) / totals[-1],
        count * _RANGE_KINDS * n_bins**n_bounds,
    )
    best = rows[:, 0], (candidates.compute_log_ratios() - np.log(candidates.n_tests)).argmax(1)
    best_starts, best_ends = starts[best], ends[best]
    return _select_significant(
        name,
        _Candidates(*(column[best] for column in candidates)),
        lambda row: f"{name} {bins.format_range(best_starts[row], best_ends[row])}",
        alpha,
    )


def _select_significant(
    name: str, candidates: _Candidates, describe: Callable[[int], str], alpha: float
) -> list[_Result]:
    from scipy.special import bdtrc

    ranks, counts, sizes, frequencies, n_tests = candidates
    log_ratios = candidates.compute_log_ratios()
    rows = np.flatnonzero(log_ratios > 0)
    rows = rows[n_tests[rows] * bdtrc(counts[rows] - 1, sizes[rows], frequencies[rows]) <= alpha]
    return [
        _Result(
            ranks[row],
            log_ratios[row],
            {
                "attribute": name,
                "text": describe(row),
                "fraction": round(counts[row] / sizes[row], 4),
                "overall_fraction": round(frequencies[row], 6),
            },
        )
        for row in rows
    ]
