"""The tuning parameters of the search, and their presets.

Sizes are in matrix entries, two per edge. ``nedcore/search/local_moves.pyx`` defines *progress* and
*yield*. ``benchmarks/ablation.py`` measures the effect of each field.
"""

from typing import NamedTuple


class SearchParameters(NamedTuple):
    """The default preset. The kernels read the fields listed in ``nedcore/search/state.pxd``."""

    # A graph below this size is cheap to search, so it always gets refining V-cycles.
    small_entries: int = 1 << 14
    # From this size on, workers share each level, and the initial partition is a single V-cycle.
    large_entries: int = 1 << 20

    # Whether the initial partition of a graph that is not large combines two V-cycles.
    use_core_groups: bool = True
    # The resolution factor of the first of these, and of a large graph's first local moves.
    high_resolution_factor: float = 2.5
    # That of the second. Below 1, it accepts the moves whose gain would be exactly 0.
    plateau_factor: float = 0.98
    # A large graph's first moves end at the high resolution if that costs less than this fraction
    # of their progress, but are repeated at the actual one if their value is below this minimum.
    max_initial_loss: float = 0.05
    min_initial_value: float = 0.15
    # The passes per level of a V-cycle that only prepares or estimates another.
    rough_passes: int = 3

    # Local moves stop when the yield of a pass falls to these values.
    coarsening_yield: float = 0.08
    uncoarsening_yield: float = 2e-3
    # The map equation skips targets whose link is below this fraction of the current cluster's.
    min_link_ratio: float = 0.3
    # Refining V-cycles run if the last local moves made over this fraction of the progress, which
    # indicates weak structure. With 0 they always run.
    refinement_threshold: float = 0.02
    large_refinement_threshold: float = 0.1
    # A smaller relative gain does not justify another V-cycle, repair attempt or regrouping.
    tolerance: float = 3e-3

    # A small graph of at most this many nodes is searched again until two runs tie for the best.
    max_restart_nodes: int = 512
    # The number of runs that are combined through their core groups.
    combined_runs: int = 1
    # The limit on restarts, and on the attempts and rounds of constraint repair.
    max_attempts: int = 8
    # The work budgets for combined runs or attempts at a cluster count, and at size limits.
    retry_work: int = 100_000
    repair_work: int = 4_000_000
    # The successive penalties per vertex outside the size limits, in mean strengths.
    penalty_weights: tuple[float, ...] = (0.05, 0.2, 1.0, 5.0, 100.0)
    # Full clusters block every move, so a run under ``max_size`` starts at this fraction of the
    # resolution that would give clusters of that size.
    max_size_factor: float = 0.1

    # The gain that a node needs to leave its cluster in an update, as a fraction of its weight to
    # other nodes: when the update regroups clusters, and when it does not.
    min_gain: float = 0.1
    clear_gain: float = 0.5

    # For resolution="auto": the resolution factor of the first moves, and the difference in bits
    # up to which code lengths are equal.
    probe_factor: float = 8.0
    codelength_tolerance: float = 2e-3
    # A smaller estimated lead over the default resolution, in bits, may be verified by full runs.
    min_codelength_lead: float = 0.15

    def for_blocks(self) -> SearchParameters:
        """Return the fast variant for a hierarchy's many small blocks."""
        threshold = max(self.refinement_threshold, self.tolerance)
        return self._replace(use_core_groups=False, small_entries=0, refinement_threshold=threshold)

    def count_attempts(self, budget: int, work: int) -> int:
        """Return how many attempts fit in ``budget``. Each costs at least ``small_entries``."""
        return 1 + budget // max(work, self.small_entries, 1)


_THOROUGH = SearchParameters(
    coarsening_yield=0.012,
    uncoarsening_yield=3e-4,
    refinement_threshold=0.003,
    large_refinement_threshold=0.015,
)
PRESETS = {
    "default": SearchParameters(),
    "thorough": _THOROUGH,
    "strong": _THOROUGH._replace(refinement_threshold=0),
    "multistart": _THOROUGH._replace(refinement_threshold=0, combined_runs=4),
}
