"""Expat handlers that collect the elements of an XML document in columns.

An lxml tree takes more than twice the peak memory: see benchmarks/format_parsers.py.
"""

cimport cython
from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.stdint cimport int32_t, uint8_t

from nedcore.text.tree cimport NO_ELEMENT, Buffer, Column, TreeBuilder, append, end_value, extend


def get_local_name(name):
    """Return an element name without its namespace prefix."""
    return name.rpartition(":")[2]


cdef inline int append_text(Buffer* buffer, str text) except -1:
    cdef Py_ssize_t size
    cdef const uint8_t* start = <const uint8_t*>PyUnicode_AsUTF8AndSize(text, &size)
    return append(buffer, start, start + size)


@cython.final
@cython.internal
cdef class Handlers:
    """The parser interns names, so the pointers in the builder's cache stay valid."""

    cdef TreeBuilder tree
    cdef object parser, on_text
    cdef int32_t text_tag_count  # Text is collected for tag codes below this.
    cdef Buffer text  # the text collected for the open elements
    cdef list text_starts  # the offset in `text` for each of those elements
    cdef Py_ssize_t offset

    def start_element(self, str name not None, list attributes not None):
        cdef Py_ssize_t i, size
        cdef const char* utf8_name = PyUnicode_AsUTF8AndSize(name, &size)
        cdef int32_t tag = self.tree.get_tag(<const uint8_t*>utf8_name, size)
        cdef Column* column
        self.tree.open(tag, self.offset + <Py_ssize_t>self.parser.CurrentByteIndex)
        for i in range(0, len(attributes) - 1, 2):
            utf8_name = PyUnicode_AsUTF8AndSize(attributes[i], &size)
            column = self.tree.get_column(<const uint8_t*>utf8_name, size)
            append_text(&column.data, attributes[i + 1])
            end_value(column, self.tree.current)
        if tag < self.text_tag_count:
            if not self.text_starts:  # Elsewhere the handler would run for each indentation.
                self.parser.CharacterDataHandler = self.on_text
            self.text_starts.append(self.text.size)

    def add_text(self, str text not None):
        if self.tree.current_tag < self.text_tag_count:
            append_text(&self.text, text)

    def end_element(self, name):
        cdef Py_ssize_t start
        cdef Column* column
        if self.tree.current == NO_ELEMENT:
            raise ValueError("no element is open")
        if self.tree.current_tag < self.text_tag_count:
            start = self.text_starts.pop()
            column = self.tree.get_column(<const uint8_t*>b"", 0)
            append(&column.data, self.text.data + start, self.text.data + self.text.size)
            end_value(column, self.tree.current)
            self.text.size = start
            if not self.text_starts:
                self.parser.CharacterDataHandler = None
        self.tree.close()


def collect_elements(parser, parse, Py_ssize_t offset, list text_tags not None):
    """Return the result of `TreeBuilder.finish` for the expat events during `parse()`.

    The parser's first byte is at `offset` in the document. The text directly within an element
    with one of `text_tags` is its attribute named "".
    """
    cdef Handlers handlers = Handlers()
    cdef TreeBuilder tree = TreeBuilder(get_local_name)
    for tag in text_tags:
        tree.tags.setdefault(tag, len(tree.tags))
    handlers.tree, handlers.parser, handlers.offset = tree, parser, offset
    handlers.text_tag_count = len(tree.tags)
    handlers.text, handlers.text_starts = tree.create_buffer(), []
    handlers.on_text = handlers.add_text
    extend(&handlers.text, 0)
    parser.ordered_attributes = True
    parser.StartElementHandler = handlers.start_element
    parser.EndElementHandler = handlers.end_element
    try:
        parse()
    finally:  # Reference cycles would keep the columns alive.
        handlers.parser = handlers.on_text = None
    return tree.finish()
