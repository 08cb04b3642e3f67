"""The state stored with a sweep's table to recompute the clustering of any row."""

from typing import Any, NamedTuple, Self

import numpy as np

from nedcore.trees.dendrogram import Dendrogram
from nedgraph._storage import persistent
from nedgraph._utils.checks import check_integer, check_non_negative
from nedgraph._utils.thread_pool import Progress, create_pool
from nedgraph.detect.result import Clustering
from nedgraph.graph import Graph
from nedgraph.selection.method_call import MethodCall


@persistent("sweep_recipe")
class SweepRecipe(NamedTuple):
    """The arguments of a sweep. Storing its clusterings would take vertices × rows of memory."""

    graph: Graph
    method: Dendrogram | MethodCall
    parameter: str  # the argument that varies from row to row
    seed: int
    cached: dict[float, Clustering] | None = (
        None  # under time_limit, where runs are not reproducible
    )

    def run(self, value: float, workers: int | None, progress: Progress) -> Clustering:
        """Return the clustering of the row whose parameter has this value."""
        if self.parameter == "resolution":
            value = check_non_negative("resolution", value)
        else:
            value = check_integer("n_clusters", value, 1, self.graph.n_nodes)
        if self.cached and value in self.cached:
            return self.cached[value]
        if isinstance(self.method, MethodCall):
            method = self.method.with_options(**{self.parameter: value})
            return method.run(self.graph, self.seed, workers, progress)
        with create_pool(self.graph.data.csr.n_entries >> 2, workers, progress, "cut") as pool:
            return Clustering(self.graph, self.method.cut(int(value)), pool)

    def _export_state(self) -> dict[str, Any]:
        graph, method, parameter, seed, cached = self
        stored = np.asarray(method.children) if isinstance(method, Dendrogram) else method
        return {
            "graph": graph,
            "method": stored,
            "parameter": parameter,
            "seed": seed,
            "cached": cached,
        }

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        method = state["method"]
        if isinstance(method, np.ndarray):
            method = Dendrogram(method.copy())
        return cls(state["graph"], method, state["parameter"], state["seed"], state["cached"])


@persistent("sweep_source")
class SweepSource(str):
    """A string that stores a recipe in ``attrs``, which pandas copies and writes as JSON."""

    recipe: SweepRecipe

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __eq__(self, other: object) -> bool:
        return self is other

    def __hash__(self) -> int:
        return id(self)

    def _export_state(self) -> dict[str, Any]:
        return {"description": str(self), "recipe": self.recipe}

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        source = cls(state.get("description", ""))
        source.recipe = state["recipe"]
        return source
