"""Partitions with a row per vertex and layer."""

import pandas as pd
import pytest

import nedgraph as ng


@pytest.mark.parametrize("suffix", ["csv", "parquet", "json"])
@pytest.mark.parametrize("layers", [[1, 2], ["am", "pm"], pd.date_range("2020-01-01", periods=2)])
def test_the_layer_column_survives_a_round_trip(tmp_path, suffix, layers):
    path = tmp_path / f"clusters.{suffix}"
    data = pd.DataFrame({"node": ["a", "a"], "layer": layers, "cluster": [0, 1]})
    expected = {(str(layer), "a"): cluster for cluster, layer in enumerate(layers)}
    for _ in range(2):
        ng.write_partition(data, path)
        data = ng.read_partition(path)
        assert data.index.names == ["layer", "node"]
        assert {(str(layer), node): x for (layer, node), x in data.items()} == expected
