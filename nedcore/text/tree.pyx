"""Collect nested elements and their attributes in columns, for the XML and GML scanners.

Elements are numbered in preorder. Names are looked up in a direct-mapped cache, and in Python
dictionaries after a cache miss.
"""

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport uint32_t

from nedcore.runtime.checks cimport get_data

import numpy as np

cdef enum:
    ELEMENTS_PER_SIGNAL_CHECK = 1 << 16


cdef object to_array(Buffer* buffer, object dtype):
    PyByteArray_Resize(<object>buffer.storage, buffer.size)
    return np.frombuffer(<object>buffer.storage, dtype)


cdef inline CacheEntry* get_cache_slot(
    CacheEntry* cache, int32_t scope, const uint8_t* name, Py_ssize_t size
) noexcept:
    cdef size_t hash_value = 31 * <uint32_t>scope + 7 * size
    if size:
        hash_value += name[0] + 5 * name[size // 2] + 17 * name[size - 1]
    return &cache[hash_value % CACHE_SIZE]


cdef inline bint matches_entry(
    const CacheEntry* entry, int32_t scope, const uint8_t* name, Py_ssize_t size
) noexcept:
    cdef Py_ssize_t i
    if entry.name == NULL or entry.size != size or entry.scope != scope:
        return False
    for i in range(size):
        if entry.name[i] != name[i]:
            return False
    return True


@cython.final
@cython.internal
cdef class ColumnOwner:
    cdef Column column


cdef class TreeBuilder:
    """`normalize_tag` maps an element name to its tag. The cache borrows the names' bytes."""

    def __cinit__(self, normalize_tag):
        self.normalize_tag, self.storages = normalize_tag, []
        self.tags, self.codes, self.columns = {}, {}, {}
        self.starts, self.parents = self.create_buffer(), self.create_buffer()
        self.element_tags, self.current = self.create_buffer(), NO_ELEMENT

    cdef Buffer create_buffer(self) except *:
        storage = bytearray()
        self.storages.append(storage)
        return Buffer(<PyObject*>storage, NULL, 0, 0)

    cdef int32_t get_tag(self, const uint8_t* name, Py_ssize_t size) except -1:
        """Return the tag code for an element name."""
        cdef CacheEntry* entry = get_cache_slot(self.cache, NO_ELEMENT, name, size)
        if not matches_entry(entry, NO_ELEMENT, name, size):
            text = PyBytes_FromStringAndSize(<const char*>name, size)
            if text not in self.codes:
                tag = self.normalize_tag(text.decode())
                self.codes[text] = self.tags.setdefault(tag, len(self.tags))
            entry[0] = CacheEntry(name, size, NO_ELEMENT, self.codes[text], NULL)
        return entry.tag

    cdef Column* get_column(self, const uint8_t* name, Py_ssize_t size) except NULL:
        """Return the column of the current element's attribute `name`."""
        cdef int32_t tag = self.current_tag
        cdef CacheEntry* entry = get_cache_slot(self.cache, tag, name, size)
        cdef ColumnOwner owner
        if not matches_entry(entry, tag, name, size):
            key = tag, PyBytes_FromStringAndSize(<const char*>name, size)
            if key not in self.columns:
                owner = self.columns[key] = ColumnOwner()
                owner.column = Column(
                    self.create_buffer(), self.create_buffer(), self.create_buffer()
                )
                (<int32_t*>extend(&owner.column.offsets, sizeof(int32_t)))[0] = 0
            owner = self.columns[key]
            entry[0] = CacheEntry(name, size, tag, tag, &owner.column)
        return entry.column

    cdef int open(self, int32_t tag, int64_t start) except -1:
        cdef Py_ssize_t index = self.parents.size // sizeof(int32_t)
        if index % ELEMENTS_PER_SIGNAL_CHECK == 0:
            PyErr_CheckSignals()
        if index == INT32_MAX:
            raise ValueError("the file has more than the limit of 2**31 elements")
        (<int64_t*>extend(&self.starts, sizeof(int64_t)))[0] = start
        (<int32_t*>extend(&self.element_tags, sizeof(int32_t)))[0] = tag
        (<int32_t*>extend(&self.parents, sizeof(int32_t)))[0] = self.current
        self.current, self.current_tag = <int32_t>index, tag
        return 0

    cdef void close(self) noexcept:
        self.current = (<int32_t*>self.parents.data)[self.current]
        if self.current != NO_ELEMENT:
            self.current_tag = (<int32_t*>self.element_tags.data)[self.current]

    cdef tuple finish(self):
        """Return the elements' byte offsets, tags and parents, the tag codes, and the columns.

        `columns[tag][attribute_name]` is the tuple (owners, offsets, data).
        """
        cdef ColumnOwner owner
        names = list(self.tags)
        columns = {tag: {} for tag in names}
        for (tag, name), owner in self.columns.items():
            columns[names[tag]][name.decode()] = (
                to_array(&owner.column.owners, np.int32),
                to_array(&owner.column.offsets, np.int32),
                to_array(&owner.column.data, np.uint8),
            )
        starts, parents = to_array(&self.starts, np.int64), to_array(&self.parents, np.int32)
        return starts, to_array(&self.element_tags, np.int32), parents, self.tags, columns


def find_ancestors(const int32_t[::1] parents not None, const uint8_t[::1] mask not None):
    """Return each element's nearest ancestor for which `mask` is set, or -1."""
    cdef Py_ssize_t i, parent, count = parents.shape[0]
    cdef const uint8_t* is_marked = get_data(mask, count)
    result = np.empty(count, np.int32)
    cdef int32_t[::1] nearest = result
    for i in range(count):
        parent = parents[i]
        if not NO_ELEMENT <= parent < i:
            raise ValueError("a parent is out of range")
        nearest[i] = parent if parent == NO_ELEMENT or is_marked[parent] else nearest[parent]
    return result


def compute_postorder(const int32_t[::1] parents not None):
    """Return the elements in postorder."""
    cdef Py_ssize_t i, output_size = 0, count = parents.shape[0]
    cdef int32_t parent, current = NO_ELEMENT
    result = np.empty(count, np.int32)
    cdef int32_t[::1] order = result
    for i in range(count + 1):
        parent = parents[i] if i < count else NO_ELEMENT
        while current != parent:
            if current == NO_ELEMENT:
                raise ValueError("a parent is not open")
            order[output_size], current = current, parents[current]
            output_size += 1
        current = <int32_t>i
    return result
