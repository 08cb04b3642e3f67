"""Convert any graph container to validated CSR arrays."""

from nedgraph.graph.graph import Graph, GraphLike, as_graph

__all__ = ["Graph", "GraphLike", "as_graph"]
