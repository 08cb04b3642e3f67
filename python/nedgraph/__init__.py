"""Find communities in networks and say how good they are."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nedgraph._storage.legacy import register_removed_modules

__version__ = "0.2.0"

register_removed_modules()

# Each public name is imported on first use, so the command line starts without NumPy.
_DEFINING_MODULES = {
    "Agreement": "metrics.agreement.compare",
    "Clustering": "detect.result",
    "Cover": "detect.overlap",
    "Graph": "graph",
    "Hierarchy": "detect.hierarchy",
    "InferredClustering": "detect.inference.communities",
    "MultilayerClustering": "multilayer.result",
    "MultilayerGraph": "multilayer.graph",
    "Report": "reporting",
    "Score": "metrics.scorecard",
    "Significance": "selection.significance",
    "Stability": "selection.stability",
    "cluster_graph": "metrics.roles",
    "clustering_at": "selection.sweeps",
    "compare": "metrics.agreement.compare",
    "dfc": "detect.dfc.clustering",
    "find_communities": "detect.inference.communities",
    "hierarchy": "detect.hierarchy",
    "importance": "detect.dfc.importance",
    "infomap": "detect.infomap",
    "leiden": "detect.leiden",
    "linkage": "detect.linkage",
    "membership": "detect.field",
    "modularity": "metrics.score",
    "nedindex": "metrics.score",
    "overlap": "detect.overlap",
    "read_graph": "io",
    "read_partition": "io",
    "report": "reporting",
    "roles": "metrics.roles",
    "score": "metrics.score",
    "score_cover": "metrics.cover",
    "score_many": "metrics.score",
    "significance": "selection.significance",
    "split": "detect.hierarchy",
    "stability": "selection.stability",
    "sweep": "selection.sweeps",
    "sweep_labels": "selection.sweeps",
    "track": "detect.tracking",
    "update": "detect.update",
    "write_graph": "io",
    "write_partition": "io",
}
_SUBPACKAGES = ("io", "plot", "scanpy", "sklearn")
__all__ = list(_DEFINING_MODULES)

if TYPE_CHECKING:
    from nedgraph import io as io
    from nedgraph import plot as plot
    from nedgraph.detect.dfc.clustering import dfc as dfc
    from nedgraph.detect.dfc.importance import importance as importance
    from nedgraph.detect.field import membership as membership
    from nedgraph.detect.hierarchy import Hierarchy as Hierarchy
    from nedgraph.detect.hierarchy import hierarchy as hierarchy
    from nedgraph.detect.hierarchy import split as split
    from nedgraph.detect.inference.communities import InferredClustering as InferredClustering
    from nedgraph.detect.inference.communities import find_communities as find_communities
    from nedgraph.detect.infomap import infomap as infomap
    from nedgraph.detect.leiden import leiden as leiden
    from nedgraph.detect.linkage import linkage as linkage
    from nedgraph.detect.overlap import Cover as Cover
    from nedgraph.detect.overlap import overlap as overlap
    from nedgraph.detect.result import Clustering as Clustering
    from nedgraph.detect.tracking import track as track
    from nedgraph.detect.update import update as update
    from nedgraph.graph import Graph as Graph
    from nedgraph.io import read_graph as read_graph
    from nedgraph.io import read_partition as read_partition
    from nedgraph.io import write_graph as write_graph
    from nedgraph.io import write_partition as write_partition
    from nedgraph.metrics.agreement.compare import Agreement as Agreement
    from nedgraph.metrics.agreement.compare import compare as compare
    from nedgraph.metrics.cover import score_cover as score_cover
    from nedgraph.metrics.roles import cluster_graph as cluster_graph
    from nedgraph.metrics.roles import roles as roles
    from nedgraph.metrics.score import modularity as modularity
    from nedgraph.metrics.score import nedindex as nedindex
    from nedgraph.metrics.score import score as score
    from nedgraph.metrics.score import score_many as score_many
    from nedgraph.metrics.scorecard import Score as Score
    from nedgraph.multilayer.graph import MultilayerGraph as MultilayerGraph
    from nedgraph.multilayer.result import MultilayerClustering as MultilayerClustering
    from nedgraph.reporting import Report as Report
    from nedgraph.reporting import report as report
    from nedgraph.selection.significance import Significance as Significance
    from nedgraph.selection.significance import significance as significance
    from nedgraph.selection.stability import Stability as Stability
    from nedgraph.selection.stability import stability as stability
    from nedgraph.selection.sweeps import clustering_at as clustering_at
    from nedgraph.selection.sweeps import sweep as sweep
    from nedgraph.selection.sweeps import sweep_labels as sweep_labels


def __getattr__(name: str) -> Any:
    if name in _SUBPACKAGES:
        return import_module(f"nedgraph.{name}")
    if name not in _DEFINING_MODULES:
        raise AttributeError(f"module 'nedgraph' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"nedgraph.{_DEFINING_MODULES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *_DEFINING_MODULES, "io", "plot"})
