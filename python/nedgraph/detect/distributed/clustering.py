"""The entry points: from a Dask DataFrame and the arguments of ``leiden`` to a ``Clustering``."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from os import PathLike
from typing import Any

import dask.dataframe as dd
import numpy as np
from dask.utils import parse_bytes

from nedcore.graph.numbering import number_by_size
from nedgraph._utils.checks import check_integer, check_non_negative
from nedgraph._utils.dask_tasks import open_session
from nedgraph._utils.errors import Option, OptionError
from nedgraph._utils.thread_pool import Progress, create_pool
from nedgraph.detect.distributed.levels import build_first_level
from nedgraph.detect.distributed.search import DistributedSearch, MemoryBudget
from nedgraph.detect.engine import optimize
from nedgraph.detect.engine.problem import make_singletons
from nedgraph.detect.options import Resolution
from nedgraph.detect.result import Clustering
from nedgraph.graph import Graph
from nedgraph.graph.dask_edges import EdgeTable
from nedgraph.graph.options import GraphOptions
from nedgraph.metrics.chunked import compute_statistics, get_graph_totals
from nedgraph.metrics.criteria import compute_cpm

DEFAULT_MEMORY_LIMIT = "2GB"
# Divisors of the memory limit. They reserve memory for the per-vertex arrays and for Dask.
_LIMIT_PER_GATHERED_EDGE = 200  # bytes
_LIMIT_PER_CHUNK_EDGE = 1000
_LIMIT_PER_PARQUET_BYTE = 50
_MIN_CHUNK_SIZE = 1 << 16
_OBJECTIVES = ("modularity", "cpm")


def cluster_table(
    frame: Any,
    options: GraphOptions,
    *,
    objective: str = "modularity",
    resolution: Resolution = None,
    seed: int = 0,
    n_iterations: int | None = None,
    memory_limit: int | str | None = None,
    progress: Progress = None,
    **unsupported: Any,
) -> Clustering:
    """Run ``leiden`` on a Dask DataFrame.

    Each of the ``unsupported`` arguments is refused unless it is None, or 1 for ``min_size``.
    """
    for name, value in unsupported.items():
        if value is not None and not (name == "min_size" and value == 1):
            raise _make_unsupported_error(Option(name))
    if not isinstance(objective, str) or objective not in _OBJECTIVES:
        raise _make_unsupported_error(Option("objective", objective))
    if isinstance(resolution, str):
        raise _make_unsupported_error(Option("resolution", resolution))
    if resolution is not None:
        resolution = check_non_negative("resolution", resolution)
    if n_iterations is not None and check_integer("n_iterations", n_iterations, -1) < 0:
        raise _make_unsupported_error(Option("n_iterations", -1))
    seed, limit = check_integer("seed", seed, 0), parse_memory_limit(memory_limit)
    budget = MemoryBudget(
        limit // _LIMIT_PER_GATHERED_EDGE, max(limit // _LIMIT_PER_CHUNK_EDGE, _MIN_CHUNK_SIZE)
    )
    with (
        create_pool(2 * budget.max_edges, options.workers, progress, "leiden") as pool,
        open_session(pool, options.workers) as session,
    ):
        session.set_progress_goal(0.05)
        table = EdgeTable(frame, options, session, budget.chunk_size)
        session.set_progress_goal(0.35, 0.25)
        table.store_buckets()
        if resolution is None:
            resolution = get_graph_totals(table).mean_entry if objective == "cpm" else 1.0
        if table.totals.n_edges <= budget.max_edges:
            graph = Graph.from_data(
                table.contract_vertices(make_singletons(table.names.count), table.names)
            )
            labels = optimize(
                graph,
                pool,
                objective=objective,
                resolution=resolution,
                n_iterations=n_iterations,
                seed=seed,
            )
            result = Clustering(graph, labels, pool)
        else:
            labels = _search_table(table, objective, resolution, budget, seed, n_iterations)
            result = _make_clustering(table, labels)
    result.objective, result.resolution = objective, resolution
    return result


@contextmanager
def open_parquet_edges(
    path: str | PathLike[str], memory_limit: int | str | None = None, scheduler: str | None = None
) -> Iterator[Any]:
    """Yield Parquet files as a Dask DataFrame, in partitions that suit ``memory_limit``.

    With ``scheduler``, the address of a Dask cluster, calls inside the block run there.
    """
    from distributed import Client

    block_size = max(parse_memory_limit(memory_limit) // _LIMIT_PER_PARQUET_BYTE, 1)
    with nullcontext() if scheduler is None else Client(scheduler):
        yield dd.read_parquet(path, split_row_groups="adaptive", blocksize=block_size)


def parse_memory_limit(memory_limit: int | str | None) -> int:
    """Return ``memory_limit``, a number of bytes or a string such as "2GB", in bytes."""
    if memory_limit is not None and not isinstance(memory_limit, str):
        return check_integer("memory_limit", memory_limit, 1)
    text = DEFAULT_MEMORY_LIMIT if memory_limit is None else memory_limit
    with suppress(ValueError, OverflowError):
        if any(map(str.isdigit, text)) and (size := parse_bytes(text)) > 0:
            return size
    raise OptionError(Option("memory_limit"), f' must be a size such as "2GB", not {text!r}')


def _make_unsupported_error(option: Option) -> OptionError:
    return OptionError(
        option, " is not supported for a Dask DataFrame; omit it, or load the graph into memory"
    )


def _search_table(
    table: EdgeTable,
    objective: str,
    resolution: float,
    budget: MemoryBudget,
    seed: int,
    n_iterations: int | None,
) -> np.ndarray:
    def compute_value(labels: np.ndarray) -> float:
        statistics = compute_statistics(table, labels, int(labels.max()) + 1)
        if objective == "cpm":
            return compute_cpm(statistics, resolution)
        return statistics.compute_modularity(resolution)

    level = build_first_level(table, objective == "cpm", budget.chunk_size)
    if objective == "cpm":
        scale = (2 if table.directed else 1) * resolution / table.totals.max_weight
    else:
        scale = resolution / level.columns[:, 0].sum()
    table.session.set_progress_goal(1, 0.025)  # The number of passes is not known in advance.
    search = DistributedSearch(table.session, scale, budget, seed)
    return search.run_leiden(level, compute_value, n_iterations)


def _make_clustering(table: EdgeTable, labels: np.ndarray) -> Clustering:
    """Return the result without a ``Graph``. The names are already in canonical order."""
    result = Clustering.__new__(Clustering)
    result.labels, result.n_clusters = number_by_size(labels)
    result.labels.flags.writeable = False
    result._node_index = table.names
    result._statistics = compute_statistics(table, result.labels, result.n_clusters)
    return result
