"""Per-cluster scores of the individual members, which need another pass over the edges."""

from collections.abc import Collection, Iterable
from functools import cached_property

import numpy as np

from nedcore.graph.components import find_components
from nedcore.graph.csr import Csr
from nedcore.runtime.pool import ThreadPool
from nedcore.scores.member_statistics import MemberStatistics
from nedcore.scores.triangles import find_triangle_vertices
from nedgraph._utils.errors import Option, OptionError
from nedgraph.graph import Graph
from nedgraph.graph.data import get_entry_rows
from nedgraph.metrics.sets import Sets
from nedgraph.metrics.statistics import divide_or_nan

type Extra = bool | str | Iterable[str] | None
"""The names of additional scores, or True for all."""

MEMBER_COLUMNS = (
    "components",
    "max_odf",
    "mean_odf",
    "flake_odf",
    "fraction_over_median_degree",
    "triangle_participation",
    "hub_dominance",
)


def parse_extra(extra: Extra, available: Collection[str]) -> list[str]:
    """Return the score names that ``extra`` selects from ``available``."""
    if extra is None or isinstance(extra, bool | np.bool_):
        return list(available) if extra else []
    if not isinstance(extra, Iterable):
        raise TypeError(f"extra must be True or the names of scores, not {extra!r}")
    names = [extra] if isinstance(extra, str) else list(dict.fromkeys(extra))
    for name in names:
        if name not in available:
            raise OptionError(
                Option("extra"), f" has no score {name!r}; choose from {', '.join(available)}"
            )
    return names


class MemberScores:
    """The scores of ``MEMBER_COLUMNS``, which ignore direction. Column x has ``compute_x``."""

    def __init__(self, graph: Graph, sets: Sets, pool: ThreadPool) -> None:
        self._csr, self._sets, self._pool = graph.data.symmetric_csr, sets, pool
        self.statistics = MemberStatistics(self._csr, sets.starts, sets.members, pool)

    def compute_columns(self, names: list[str]) -> dict[str, np.ndarray]:
        """Return the named columns, dividing the pool's remaining progress among them."""
        start, columns = self._pool.progress, {}
        for step, name in enumerate(names, 1):
            columns[name] = getattr(self, f"compute_{name}")()
            self._pool.report_progress(start + (1 - start) * step / len(names))
        return columns

    def compute_components(self) -> np.ndarray:
        """Return the number of connected components."""
        components, count = find_components(self._subgraphs, None, self._pool)
        return np.diff(components[self._sets.starts[:-1]].astype(np.int64), append=count)

    def compute_max_odf(self) -> np.ndarray:
        """Return the maximum out-degree fraction of the members."""
        return self._sets.max_by_set(self._out_fractions)

    def compute_mean_odf(self) -> np.ndarray:
        """Return the mean out-degree fraction of the members."""
        return self._compute_means(self._out_fractions)

    def compute_flake_odf(self) -> np.ndarray:
        """Return the fraction of members whose out-degree fraction exceeds ½ beyond rounding."""
        return self._compute_means(self._out_fractions > 0.5 + 1e-12)

    def compute_fraction_over_median_degree(self) -> np.ndarray:
        """Return the fraction of members whose inner degree exceeds the graph's median degree."""
        csr = self._csr
        degrees = np.diff(csr.indptr)
        if csr.n_loops:
            degrees[csr.indices[get_entry_rows(csr) == csr.indices]] -= 1
        return self._compute_means(self.statistics.degree > (np.median(degrees) if csr.n else 0))

    def compute_triangle_participation(self) -> np.ndarray:
        """Return the fraction of members on a triangle inside the set."""
        return self._compute_means(find_triangle_vertices(self._subgraphs, self._pool))

    def compute_hub_dominance(self) -> np.ndarray:
        """Return the maximum inner degree divided by size − 1."""
        return divide_or_nan(self._sets.max_by_set(self.statistics.degree), self._sets.sizes - 1)

    def _compute_means(self, values: np.ndarray) -> np.ndarray:
        return self._sets.sum_by_set(values) / self._sets.sizes

    @cached_property
    def _subgraphs(self) -> Csr:
        return self.statistics.build_subgraphs()

    @cached_property
    def _out_fractions(self) -> np.ndarray:
        inner, loop, outer = self.statistics.inner, self.statistics.loop, self.statistics.outer
        return outer / np.where(outer > 0, inner + 2 * loop + outer, 1)
