import numpy as np

def parse_integer_lines(
    text: bytes, separator: int, column_count: int, row_count: int
) -> np.ndarray | None: ...
