"""Measure how much a clustering depends on the seed."""

from collections.abc import Hashable, Iterator
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from nedcore.graph.components import find_components
from nedcore.runtime.pool import ThreadPool
from nedgraph._storage import persistent
from nedgraph._utils.checks import check_integer
from nedgraph._utils.jobs import run_jobs
from nedgraph._utils.lazy_modules import pd
from nedgraph._utils.thread_pool import Progress, create_pool
from nedgraph.detect.result import Clustering
from nedgraph.graph import Graph, GraphLike, as_graph
from nedgraph.selection.consensus import compare_runs, compute_confidence, compute_consensus
from nedgraph.selection.method_call import MethodCall, MethodLike, draw_seeds

_TOLERANCE = 1e-12


@persistent("stability")
@dataclass(frozen=True, eq=False, repr=False)
class Stability:
    """The agreement and consensus of runs with different seeds.

    Attributes
    ----------
    consensus
        The clustering from a plurality vote of the runs.
    confidence
        By vertex name, the mean Jaccard index of its cluster in a run and in the consensus:
        1 if that cluster is identical in every run.
    runs
        A row per run: n_clusters, modularity, nedindex, and the mean ari and nmi with other runs.
        Under ``resolution="auto"`` it adds the resolution that each run chose.
    """

    consensus: Clustering
    confidence: pd.Series
    runs: pd.DataFrame

    @property
    def ari(self) -> float:
        """The mean adjusted Rand index of two runs."""
        return float(self.runs["ari"].mean())

    @property
    def nmi(self) -> float:
        """The mean normalized mutual information of two runs."""
        return float(self.runs["nmi"].mean())

    def _export_state(self) -> dict[str, Any]:
        runs = {name: column.to_numpy() for name, column in self.runs.items()}
        return {"consensus": self.consensus, "confidence": self.confidence.to_numpy(), "runs": runs}

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Stability:
        index = state["consensus"]._node_index.to_pandas()
        values = pd.Series(np.asarray(state["confidence"]), index, name="confidence")
        return cls(state["consensus"], values, pd.DataFrame(state["runs"]).rename_axis("run"))

    def __repr__(self) -> str:
        return (
            f"<Stability of {len(self.runs):,} runs: ari {self.ari:.4f}, nmi {self.nmi:.4f}, "
            f"a consensus of {self.consensus.n_clusters:,} clusters>"
        )


def stability(
    graph: GraphLike,
    method: MethodLike = "leiden",
    *,
    n_runs: int = 20,
    seed: int = 0,
    weight: Hashable = "weight",
    directed: bool | None = None,
    workers: int | None = None,
    progress: Progress = None,
    executor: Executor | None = None,
    **options: Any,
) -> Stability:
    """Cluster with many seeds, and return the agreement, consensus and per-vertex confidence.

    Parameters
    ----------
    graph, weight, directed, seed, workers, progress
        As for ``leiden``.
    method
        ``"leiden"``, ``"infomap"``, ``"dfc"``, ``"kmeans"``, or a function of a ``Graph`` and a
        seed that returns a partition. ``options``, such as ``resolution``, are passed on to it.
        The first three break ties by vertex order, so each of their runs gets a random order too.
    n_runs
        Up to 21 runs all pairs are compared; beyond that, each run with 20 others.
    executor
        A ``concurrent.futures`` executor for the runs. It does not change the result.

    Returns
    -------
    Stability
        The consensus satisfies the same constraints as the runs, and its clusters are connected if
        theirs are. For the built-in methods, its modularity is at least the minimum of the runs.

    Examples
    --------
    >>> import networkx as nx, nedgraph as ng
    >>> s = ng.stability(nx.ring_of_cliques(4, 6))
    >>> s.ari, s.consensus.n_clusters, float(s.confidence.min())
    (1.0, 4, 1.0)

    References
    ----------
    Hennig, "Cluster-wise assessment of cluster stability", Computational Statistics & Data
    Analysis, 2007, which measures stability by the Jaccard index.
    """
    seeds = draw_seeds(seed, check_integer("n_runs", n_runs, 2))
    graph = as_graph(graph, directed, weight, workers)
    work = graph.data.csr.n_entries
    call = MethodCall.from_options(graph, method, options)
    task = partial(_run_with_seed, graph, call)
    with create_pool(work, workers, progress, "stability") as pool:

        def report_progress(fraction: float) -> None:
            pool.report_progress(0.8 * fraction)

        results = run_jobs(
            task, seeds, work, executor, workers, report_progress, "", call.is_builtin
        )
        runs = [labels for labels, _ in results]
        table = pd.DataFrame([row for _, row in results]).rename_axis("run")
        table[["ari", "nmi"]] = compare_runs(runs, pool)
        pool.report_progress(0.9)
        medoid = runs[table["ari"].argmax()]
        min_modularity = table["modularity"].min() - _TOLERANCE if call.is_builtin else -np.inf
        for consensus in _generate_candidates(graph, call, runs, medoid, seed, pool):
            if not consensus.modularity < min_modularity:
                break
        pool.report_progress(0.95)
        jaccard = compute_confidence(runs, consensus._codes, pool)
    return Stability(
        consensus, pd.Series(jaccard, graph.data.node_index.to_pandas(), name="confidence"), table
    )


def _run_with_seed(
    graph: Graph, method: MethodCall, seed: int, workers: int, progress: Any
) -> tuple[np.ndarray, dict[str, float]]:
    labels, result = method.run_shuffled(graph, seed, workers, progress)
    names = ["n_clusters", "modularity", "nedindex"]
    if method.is_builtin and method.options.get("resolution") == "auto":
        names.append("resolution")
    return labels, {name: getattr(result, name) for name in names}


def _generate_candidates(
    graph: Graph,
    method: MethodCall,
    runs: list[np.ndarray],
    medoid: np.ndarray,
    seed: int,
    pool: ThreadPool,
) -> Iterator[Clustering]:
    """Yield valid clusterings by preference: the vote, a run started from it, the medoid run."""
    labels = compute_consensus(graph, runs, medoid, pool)
    if method.is_builtin:
        labels, _ = find_components(graph.data.symmetric_csr, labels, pool)
    if _satisfies_constraints(clustering := Clustering(graph, labels, pool), method.options):
        yield clustering
    if method.is_builtin and method.name != "dfc":
        repair = method.with_options(initial=labels)
        yield repair.run(graph, seed, pool.size, lambda fraction: pool.report_progress(0))
    yield Clustering(graph, medoid, pool)


def _satisfies_constraints(clustering: Clustering, options: dict[str, Any]) -> bool:
    """Return whether the cluster count and sizes satisfy ``options``.

    Return False under ``fixed`` or ``centers``, which the vote ignores.
    """
    if options.get("fixed") is not None or options.get("centers") is not None:
        return False
    sizes = clustering.sizes
    min_size, max_size = options.get("min_size") or 1, options.get("max_size") or np.inf
    in_range = bool(((min_size <= sizes) & (sizes <= max_size)).all())
    return in_range and options.get("n_clusters") in (None, clustering.n_clusters)
