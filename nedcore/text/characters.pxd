# Character classes in UTF-8 text.

from libc.stdint cimport uint8_t, uint32_t


cdef inline int get_whitespace_size(const uint8_t* cursor, const uint8_t* end) noexcept nogil:
    """Return the byte count of the character at `cursor` if `str.isspace` accepts it, else 0."""
    cdef uint32_t code_point
    if cursor[0] <= c" ":
        return cursor[0] >= 0x1C or c"\t" <= cursor[0] <= c"\r"
    if cursor[0] < 0xC2 or end - cursor < 2:
        return 0
    if cursor[0] == 0xC2:
        return 2 * (cursor[1] == 0x85 or cursor[1] == 0xA0)
    if not 0xE1 <= cursor[0] <= 0xE3 or end - cursor < 3:
        return 0
    code_point = (cursor[0] & 0x0F) << 12 | (cursor[1] & 0x3F) << 6 | cursor[2] & 0x3F
    if 0x2000 <= code_point <= 0x200A:
        return 3
    return 3 * (code_point in (0x1680, 0x2028, 0x2029, 0x202F, 0x205F, 0x3000))
