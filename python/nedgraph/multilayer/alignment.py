"""Convert a partition in any container to a label per state."""

from typing import Any

import numpy as np
import pandas as pd

from nedgraph._utils.errors import Option, OptionError
from nedgraph._utils.factorize import factorize, to_value_array
from nedgraph.graph.tables import arrow_to_frame, to_arrow_table
from nedgraph.multilayer.data import MultilayerData
from nedgraph.multilayer.times import locate_layers
from nedgraph.partition import (
    Partition,
    PartitionLike,
    Unassigned,
    append_new_labels,
    as_partition,
    from_labels,
)

_LAYER_COLUMNS = ("layer", "graph")  # The second is that of ``track``.


def align_to_states(
    data: MultilayerData, partition: PartitionLike, unassigned: Unassigned
) -> Partition:
    """Return a code per state. A partition of the vertices applies to every layer."""
    if unassigned not in ("error", "singletons"):
        raise ValueError(f"unassigned must be 'error' or 'singletons', not {unassigned!r}")
    if hasattr(partition, "n_layers") and hasattr(partition, "to_frame"):
        if partition.graph.data.state_nodes is data.state_nodes:
            return partition._partition
        partition = partition.to_frame()
    elif (table := to_arrow_table(partition)) is not None:
        partition = arrow_to_frame(table)
    elif isinstance(partition, pd.Series) and set(_LAYER_COLUMNS) & set(partition.index.names):
        partition = partition.rename("cluster").reset_index()
    if isinstance(partition, pd.DataFrame) and set(_LAYER_COLUMNS) & set(partition.columns):
        codes, clusters = _align_rows(data, partition)
    elif _has_label_per_state(data, partition):
        _, codes, clusters, _ = from_labels(None, partition, False)
    else:
        codes, clusters = as_partition(partition, data.node_index, unassigned)
        codes = codes[data.state_nodes]
    if len(missing := np.flatnonzero(codes < 0)):
        if unassigned == "error":
            name = data.node_index[data.state_nodes[missing[0]]]
            key = data.layer_index[data.state_layers[missing[0]]]
            raise OptionError(
                f"vertex {name!r} has no cluster in the layer {key!r}. Pass ",
                Option("unassigned", "singletons"),
                " to give it a cluster of its own",
            )
        codes[missing] = len(clusters) + np.arange(len(missing))
        clusters = append_new_labels(clusters, missing)
    (codes,), used = factorize(codes)
    return Partition(codes, clusters[used])


def _has_label_per_state(data: MultilayerData, partition: Any) -> bool:
    if not isinstance(partition, list | np.ndarray) or len(partition) != data.state_count:
        return False
    return bool(np.isscalar(partition[0]))


def _align_rows(data: MultilayerData, frame: pd.DataFrame) -> Partition:
    """Return the code of each state's row, or -1. Rows of other states are ignored."""
    if not {"node", "cluster"} <= set(frame.columns):
        raise TypeError("a multilayer partition's table has the columns node, layer and cluster")
    layer_column = frame[next(name for name in _LAYER_COLUMNS if name in frame)]
    (layer_codes,), keys = factorize(layer_column)
    layers = np.append(locate_layers(data.layer_index, keys), [-1])[layer_codes]
    nodes = data.node_index.locate(to_value_array(frame["node"]), as_text=True)
    _, row_codes, clusters, _ = from_labels(None, frame["cluster"], False)
    width = np.int64(data.node_index.count)
    state_keys, row_keys = data.state_layers * width + data.state_nodes, layers * width + nodes
    states = np.searchsorted(state_keys, row_keys).clip(max=data.state_count - 1)
    rows = np.flatnonzero((state_keys[states] == row_keys) & (nodes >= 0))
    codes = np.full(data.state_count, -1, np.int32)
    codes[states[rows]] = row_codes[rows]
    if (is_conflict := codes[states[rows]] != row_codes[rows]).any():
        row = rows[is_conflict.argmax()]
        raise ValueError(
            f"vertex {data.node_index[nodes[row]]!r} is in more than one cluster in the layer "
            f"{data.layer_index[layers[row]]!r}"
        )
    return Partition(codes, clusters)
