"""Leiden on a Dask DataFrame of edges. Importing this package imports Dask."""

from nedgraph.detect.distributed.clustering import cluster_table, open_parquet_edges

__all__ = ["cluster_table", "open_parquet_edges"]
