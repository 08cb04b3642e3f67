"""``source``, ``target`` and ``repeats`` in ``leiden`` and the scores, in memory and on Dask."""

import pandas as pd
import pytest

import nedgraph as ng

TABLE = pd.DataFrame({"x": [0, 0, 1, 2, 2, 3], "y": [1, 1, 2, 3, 3, 0], "z": 7})
OPTIONS = {"source": "x", "target": "y", "repeats": "count"}


@pytest.mark.parametrize("on_dask", [False, True])
def test_table_arguments_match_those_of_graph(on_dask):
    table = pytest.importorskip("dask.dataframe").from_pandas(TABLE) if on_dask else TABLE
    expected = ng.leiden(ng.Graph(TABLE, **OPTIONS))
    assert ng.leiden(table, **OPTIONS).communities == expected.communities
    assert ng.modularity(table, expected, **OPTIONS) == pytest.approx(expected.modularity)
    scores = ng.score_many(table, {"leiden": expected}, **OPTIONS)
    assert scores.loc["leiden", "nedindex"] == pytest.approx(expected.nedindex)


def test_memory_limit_requires_dask():
    with pytest.raises(ValueError, match="only to a Dask DataFrame"):
        ng.leiden([(0, 1)], memory_limit="1GB")
