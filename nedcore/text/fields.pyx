"""Split lines of UTF-8 into a variable number of fields, in Arrow's string layout.

Arrow's CSV reader needs a fixed field count, and its `ascii_split_whitespace` takes over
twice the time or memory of this kernel: see benchmarks/format_parsers.py.
"""

from libc.math cimport NAN
from libc.stdint cimport INT32_MAX, int32_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

from nedcore.runtime.checks cimport get_data
from nedcore.runtime.common cimport count_trailing_zeros
from nedcore.text.characters cimport get_whitespace_size

import numpy as np

ctypedef const uint8_t* Cursor

cdef enum:
    SHORT_FIELD_SIZE = 16  # Shorter fields are copied with this fixed size, which is inlined.
    MAX_DIGITS = 15  # Every such integer is exact in float64.

cdef uint64_t EACH_BYTE = 0x0101010101010101


cdef inline Cursor skip_quoted_field(Cursor cursor, Cursor end) noexcept nogil:
    """Return the position after the closing quote, or NULL if the line has none.

    A backslash escapes every quote except the last one on the line.
    """
    cdef Cursor field_end = NULL
    cursor += 1
    while cursor < end and cursor[0] != c"\n":
        if cursor[0] == c'"':
            field_end = cursor + 1
            if (cursor - 1)[0] != c"\\":
                break
        cursor += 1
    return field_end


cdef inline Cursor skip_word(Cursor cursor, Cursor end) noexcept nogil:
    """Return the next whitespace. Printable ASCII is skipped 8 little-endian bytes at a time."""
    cdef uint64_t word, stop_bits
    while end - cursor >= 8:
        memcpy(&word, cursor, 8)
        stop_bits = ((word - EACH_BYTE * c"!") | word) & EACH_BYTE * 0x80
        if stop_bits:
            cursor += count_trailing_zeros(stop_bits) // 8
            break
        cursor += 8
    while cursor < end and (c" " < cursor[0] < 0x80 or not get_whitespace_size(cursor, end)):
        cursor += 1
    return cursor


cdef inline Cursor skip_tab_delimited_field(Cursor cursor, Cursor end) noexcept nogil:
    """Return the end of the last word before the next tab or newline."""
    cdef Cursor field_end = cursor
    cdef int whitespace_size
    while cursor < end and cursor[0] != c"\t" and cursor[0] != c"\n":
        whitespace_size = get_whitespace_size(cursor, end)
        if whitespace_size:
            cursor += whitespace_size
        else:
            cursor = field_end = skip_word(cursor, end)
    return field_end


cdef inline double parse_integer(Cursor cursor, Cursor end) noexcept nogil:
    """Return the value of a nonempty field, or NaN unless it is digits after an optional minus."""
    cdef bint is_negative = cursor[0] == c"-"
    cdef uint64_t value = 0
    cursor += is_negative
    if not 0 < end - cursor <= MAX_DIGITS:
        return NAN
    while cursor < end:
        if <uint8_t>(cursor[0] - c"0") > 9:
            return NAN
        value = 10 * value + cursor[0] - c"0"
        cursor += 1
    return -<double>value if is_negative else <double>value


def split_lines(
    const uint8_t[::1] data not None, bytes comment_markers not None, bint quotes, bint tabs
):
    """Return the fields' offsets, bytes and integer values, and each line's start and size.

    The value of any other field is NaN. A line's start is the index of its first field.
    Whitespace separates fields, or only tabs if `tabs` is set. With `quotes`, a quoted string is
    one field. A line that starts with one of `comment_markers` has the size -1.
    """
    if data.shape[0] >= INT32_MAX:
        raise ValueError("a line of the file is longer than the limit of 2 GiB")
    cdef Py_ssize_t field_count = 0, line = 0, byte_count = 0, size = data.shape[0]
    # These are upper bounds: pages that are never written take no memory.
    arrays = [np.empty(size // 2 + 2, np.int32), np.empty(size + SHORT_FIELD_SIZE, np.uint8)]
    arrays += [np.empty(size + 1, np.int32), np.empty(size + 1, np.int32)]
    cdef int32_t[::1] offsets = arrays[0], starts = arrays[2], counts = arrays[3]
    arrays.append(np.empty(size // 2 + 1))
    cdef double[::1] integers = arrays[4]
    cdef uint8_t[::1] output = arrays[1]
    cdef Cursor cursor = get_data(data, size)
    cdef Cursor end = cursor + size
    cdef Cursor field_end
    cdef uint8_t[256] is_marker
    cdef uint8_t marker
    memset(is_marker, 0, sizeof(is_marker))
    for marker in comment_markers:
        is_marker[marker] = True
    cdef int whitespace_size
    offsets[0] = starts[0] = counts[0] = 0
    with nogil:
        while cursor < end:
            if cursor[0] == c"\n":
                line += 1
                starts[line], counts[line] = field_count, 0
            whitespace_size = get_whitespace_size(cursor, end)
            if whitespace_size:
                cursor += whitespace_size
            elif is_marker[cursor[0]] and counts[line] == 0:
                counts[line] = -1
                while cursor < end and cursor[0] != c"\n":
                    cursor += 1
            else:
                field_end = skip_quoted_field(cursor, end) if quotes and cursor[0] == c'"' else NULL
                if field_end == NULL and tabs:
                    field_end = skip_tab_delimited_field(cursor, end)
                elif field_end == NULL:
                    field_end = skip_word(cursor, end)
                if field_end - cursor <= SHORT_FIELD_SIZE <= end - cursor:
                    memcpy(&output[byte_count], cursor, SHORT_FIELD_SIZE)
                else:
                    memcpy(&output[byte_count], cursor, field_end - cursor)
                integers[field_count] = parse_integer(cursor, field_end)
                byte_count += field_end - cursor
                field_count += 1
                counts[line] += 1
                offsets[field_count], cursor = byte_count, field_end
    return (
        arrays[0][:field_count + 1], arrays[1][:byte_count], arrays[4][:field_count],
        arrays[2][:line + 1], arrays[3][:line + 1],
    )
