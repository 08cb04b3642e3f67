"""Backend metadata. Every ``import networkx`` loads this module, so it must have no imports."""


def get_info() -> dict[str, object]:
    """Return the backend's names and supported functions."""
    functions = ("conductance", "leiden_communities", "modularity", "partition_quality")
    return {
        "backend_name": "nedgraph",
        "project": "nedgraph",
        "package": "nedgraph",
        "short_summary": "Community detection and scoring on compiled kernels.",
        "functions": {name: {} for name in functions},
    }
