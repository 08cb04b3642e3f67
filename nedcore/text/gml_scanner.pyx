"""Scan GML (Himsolt, "GML: A portable graph file format"): keys, each with a value or a list.

A list is an element, whose tag is its key in lower case. Values keep their quotes.
networkx's parser takes more than twice as long: see benchmarks/format_parsers.py.
"""

from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memchr

from nedcore.text.characters cimport get_whitespace_size
from nedcore.text.tree cimport Column, TreeBuilder, append, end_value

ctypedef const uint8_t* Cursor


class GmlSyntaxError(ValueError):
    """The arguments are a message with {} for the token, the token, and its byte offset."""


cdef inline Cursor find_next_token(Cursor cursor, Cursor end) noexcept:
    """Return the start of the next token, skipping whitespace and comments."""
    cdef int whitespace_size
    while cursor < end:
        if cursor[0] == c" " or cursor[0] == c"\n":
            cursor += 1
        elif cursor[0] == c"#":
            while cursor < end and cursor[0] != c"\n":
                cursor += 1
        else:
            whitespace_size = get_whitespace_size(cursor, end)
            if not whitespace_size:
                break
            cursor += whitespace_size
    return cursor


cdef inline Cursor find_token_end(Cursor cursor, Cursor end) noexcept:
    """Return the end of the token, or NULL if it is an unterminated string."""
    if cursor[0] == c'"':
        cursor = <Cursor>memchr(cursor + 1, c'"', end - cursor - 1)
        return cursor + 1 if cursor != NULL else cursor
    if cursor[0] == c"[" or cursor[0] == c"]":
        return cursor + 1
    while cursor < end and cursor[0] not in b'[]"' and not get_whitespace_size(cursor, end):
        cursor += 1
    return cursor


cdef str decode_token(Cursor start, Cursor end):
    return (<const char*>start)[:end - start].decode()


cdef inline bint is_key(Cursor start, Cursor end) except -1:
    if start[0] >= 0x80:
        return decode_token(start, end)[0].isalpha()
    return c"a" <= start[0] | 0x20 <= c"z" or start[0] == c"_"


def scan_gml(bytes content not None):
    """Return the result of `TreeBuilder.finish`. Element 0, with the tag "", is the file."""
    cdef TreeBuilder tree = TreeBuilder(str.lower)
    cdef Cursor text = content
    cdef Cursor end = text + len(content)
    cdef Cursor cursor = find_next_token(text, end)
    cdef Cursor token_end, key = NULL, key_end = NULL
    cdef Column* column
    tree.open(tree.get_tag(text, 0), 0)
    while cursor < end:
        token_end = find_token_end(cursor, end)
        if token_end == NULL:
            raise GmlSyntaxError("a quote is not closed", "", cursor - text)
        if key == NULL and cursor[0] == c"]" and tree.current:
            tree.close()
        elif key == NULL:
            if not is_key(cursor, token_end):
                token = decode_token(cursor, token_end)
                raise GmlSyntaxError("expected a GML key, not {}", token, cursor - text)
            key, key_end = cursor, token_end
        elif cursor[0] == c"]":
            token = decode_token(key, key_end)
            raise GmlSyntaxError("the key {} has no value", token, cursor - text)
        elif cursor[0] == c"[":
            tree.open(tree.get_tag(key, key_end - key), cursor - text)
            key = NULL
        else:
            column = tree.get_column(key, key_end - key)
            append(&column.data, cursor, token_end)
            end_value(column, tree.current)
            key = NULL
        cursor = find_next_token(token_end, end)
    if key != NULL or tree.current:
        name = decode_token(key, key_end) if key != NULL else list(tree.tags)[tree.current_tag]
        offset = (<int64_t*>tree.starts.data)[tree.current]
        raise GmlSyntaxError("the file ends within {}", name, offset)
    tree.close()
    return tree.finish()
