"""Parse delimited lines of integers, the usual format of large graphs.

Arrow parses all other tables. This kernel is kept because it is more than twice as fast on this
input, as ``python -m benchmarks.table_parsers`` shows.
"""

from libc.stdint cimport int32_t, uint8_t, uint32_t

import numpy as np

cdef enum:
    MAX_DIGITS = 9  # Every such number fits in int32.


def parse_integer_lines(
    const uint8_t[::1] text not None, uint8_t separator, Py_ssize_t column_count,
    Py_ssize_t row_count,
):
    """Return int32 columns, or None unless every field is a canonical non-negative integer.

    `text` must have exactly `row_count` terminated lines of `column_count` fields. If `separator`
    is a space, a tab also separates.
    """
    if column_count < 1 or row_count < 1 or text.shape[0] < 2 * column_count * row_count:
        return None
    cdef const uint8_t* cursor = &text[0]
    cdef const uint8_t* end = cursor + text.shape[0]
    if (end - 1)[0] != c"\n":  # The final newline is the sentinel of the digit loop.
        return None
    result = np.empty((column_count, row_count), np.int32)
    cdef int32_t[:, ::1] columns = result
    cdef uint8_t alternative = c"\t" if separator == c" " else separator
    cdef const uint8_t* start
    cdef Py_ssize_t row = 0, column = 0
    cdef uint32_t value
    with nogil:
        while cursor < end and row < row_count:
            start, value = cursor, 0
            while <uint8_t>(cursor[0] - c"0") <= 9:
                value = 10 * value + cursor[0] - c"0"
                cursor += 1
            if not 0 < cursor - start <= MAX_DIGITS or (start[0] == c"0" and cursor - start > 1):
                break
            columns[column, row] = <int32_t>value
            column += 1
            if column == column_count:
                cursor += cursor[0] == c"\r"
                if cursor[0] != c"\n":
                    break
                row, column = row + 1, 0
            elif cursor[0] != separator and cursor[0] != alternative:
                break
            cursor += 1
    return result if row == row_count and cursor == end else None
