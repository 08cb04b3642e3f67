"""Edge tables for the tests of Dask."""

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd

import nedgraph as ng

BYTES_PER_EDGE = 200  # of ``memory_limit``, for the in-memory search


def make_table(rows):
    return pd.DataFrame(rows, columns=["source", "target", "weight"][: len(rows[0])])


def make_random_table(row_count=3000, n=60):
    rng = np.random.default_rng(0)
    sources, targets = rng.integers(n, size=(2, row_count))
    return pd.DataFrame({"source": sources, "target": targets, "weight": rng.random(row_count)})


def make_planted_table(row_count=3000, n=600, group_count=20, mixing=0.3):
    """Return weighted rows, with repeats and loops. Vertex v is in group v % group_count."""
    rng = np.random.default_rng(0)
    sources, targets = rng.integers(n, size=(2, row_count))
    inner_targets = targets - targets % group_count + sources % group_count
    targets = np.where(rng.random(row_count) < mixing, targets, inner_targets)
    return pd.DataFrame({"source": sources, "target": targets, "weight": 1 + rng.random(row_count)})


def partition_table(edges, partition_count=3):
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_pandas(edges, npartitions=partition_count, sort=False)


def run_leiden(frame, max_edges=300, **options):
    """Run Leiden with at most ``max_edges`` in the in-memory search."""
    return ng.leiden(frame, **{"memory_limit": max_edges * BYTES_PER_EDGE} | options)
