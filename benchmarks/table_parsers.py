"""Compare the kernel for lines of integers with Arrow's CSV reader, on one thread."""

import time
from collections.abc import Callable

import numpy as np
import pyarrow as pa
from pyarrow import csv

from nedcore.text.delimited import parse_integer_lines

ROW_COUNT = 2_000_000


def measure_seconds(function: Callable[[], object]) -> float:
    """Return the minimum CPU time of five calls."""
    times = []
    for _ in range(5):
        start = time.process_time()
        function()
        times.append(time.process_time() - start)
    return min(times)


def main() -> None:
    """Print both times and their ratio."""
    pairs = np.random.default_rng(0).integers(ROW_COUNT // 10, size=(ROW_COUNT, 2))
    text = "".join(f"{u},{v}\n" for u, v in pairs.tolist()).encode()
    options = csv.ReadOptions(use_threads=False, column_names=["u", "v"])
    types = csv.ConvertOptions(column_types=dict.fromkeys("uv", pa.int32()), null_values=[])
    kernel = measure_seconds(lambda: parse_integer_lines(text, ord(","), 2, ROW_COUNT))
    arrow = measure_seconds(lambda: csv.read_csv(pa.BufferReader(text), options, None, types))
    print(f"kernel {kernel:.3f} s, Arrow {arrow:.3f} s, ratio {arrow / kernel:.1f}")


if __name__ == "__main__":
    main()
