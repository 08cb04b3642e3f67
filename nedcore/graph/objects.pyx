"""Compiled loops that convert Python containers to arrays. They hold the GIL."""

from cpython.exc cimport PyErr_CheckSignals, PyErr_Clear
from cpython.list cimport PyList_GetItem
from cpython.long cimport PyLong_AsLong, PyLong_AsLongAndOverflow
from cpython.object cimport PyObject
from libc.math cimport NAN
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t
from libc.string cimport memcpy, memset

from nedcore.runtime.arena cimport Arena, allocate_zeros, free_arena
from nedcore.runtime.checks cimport get_data

import numpy as np


cdef extern from "Python.h":
    # Declared without an exception value: a `try` around each call would double the cost.
    const char* get_utf8 "PyUnicode_AsUTF8AndSize"(PyObject* text, Py_ssize_t* size)
    bint is_exact_str "PyUnicode_CheckExact"(PyObject* item)


cdef enum:
    POLL_ITEMS = 1 << 16  # items between two signal checks
    POLL_ROWS = 1 << 10  # rows between two signal checks
    SLOTS_PER_VERTEX = 4  # Integer names below this multiple of n use a lookup table.
    BYTES_PER_STRING = 16  # the initial buffer capacity

cdef object numpy_integer = np.integer
cdef tuple NOT_REAL = (str, bytes, np.complexfloating, np.datetime64, np.timedelta64)


def encode_objects(items not None, dict code_by_item not None):
    """Return each item's code in `code_by_item`, inserting new items with the next code."""
    cdef Py_ssize_t i = 0, count = len(items)
    codes = np.zeros(count, np.int32)
    cdef int32_t* out = <int32_t*>get_data[int32_t](codes, count)
    for item in items:
        if i == count:
            raise ValueError("the sequence grew while it was being read")
        code = code_by_item.get(item)
        if code is None:
            code = code_by_item[item] = len(code_by_item)
        out[i] = code
        i += 1
        if i % POLL_ITEMS == 0:
            PyErr_CheckSignals()
    return codes


def locate_keys(items not None, dict index_by_key not None):
    """Return each item's value in `index_by_key`, or -1 if it is absent."""
    cdef Py_ssize_t i = 0, count = len(items)
    indices = np.empty(count, np.int32)
    cdef int32_t* out = <int32_t*>get_data[int32_t](indices, count)
    memset(out, -1, count * sizeof(int32_t))
    for item in items:
        if i == count:
            raise ValueError("the sequence grew while it was being read")
        index = index_by_key.get(item)
        if index is not None:
            out[i] = index
        i += 1
        if i % POLL_ITEMS == 0:
            PyErr_CheckSignals()
    return indices


def label_groups(list groups not None, dict index_by_key not None):
    """Return each vertex's group index, if `groups` are sets or lists that partition the vertices.

    Return None for any other input, including an empty group.
    """
    cdef Py_ssize_t index, labeled_count = 0, n = len(index_by_key)
    cdef int32_t label = 0
    codes = np.empty(n, np.int32)
    cdef int32_t* out = <int32_t*>get_data[int32_t](codes, n)
    memset(out, -1, n * sizeof(int32_t))
    for group in groups:
        if type(group) not in (set, frozenset, list) or not group:
            return None
        for name in group:
            index = index_by_key.get(name, -1)
            if not 0 <= index < n or out[index] >= 0:
                return None
            out[index] = label
            labeled_count += 1
        label += 1
    return codes if labeled_count == n else None


def convert_integers(list items not None):
    """Return `items` as an int64 array, or None unless all are integers in the int64 range."""
    cdef Py_ssize_t i = 0, count = len(items)
    values = np.empty(count, np.int64)
    cdef int64_t* out = <int64_t*>get_data[int64_t](values, count)
    try:
        for item in items:
            if type(item) is not int:
                if not isinstance(item, numpy_integer) or isinstance(item, NOT_REAL):
                    return None
            if i == count:
                return None
            out[i] = item
            i += 1
    except OverflowError:
        return None
    return values if i == count else None


cdef double convert_real(value) except? -1:
    """Return `value` as a float, or NaN if it is not a real number."""
    if type(value) is float:
        return value
    if type(value) is not int and isinstance(value, NOT_REAL):
        return NAN
    try:
        return value
    except (TypeError, ValueError, OverflowError):
        return NAN


def convert_reals(list items not None):
    """Return `items` as a float64 array, with NaN for items that are not real numbers."""
    cdef Py_ssize_t i = 0, count = len(items)
    values = np.zeros(count, np.float64)
    cdef double* out = <double*>get_data[double](values, count)
    for item in items:
        if i == count:
            raise ValueError("the sequence grew while it was being read")
        out[i] = convert_real(item)
        i += 1
    return values


def encode_utf8_column(list items not None):
    """Return the strings in Arrow's layout, as (offsets, data).

    Return None if an item is not exactly a str or is not encodable, or if the data reaches 2 GiB.
    """
    cdef Py_ssize_t i, size, count = len(items), offset = 0, capacity = 0
    offsets, data = np.zeros(count + 1, np.int32), np.empty(0, np.uint8)
    cdef int32_t* end_offsets = <int32_t*>get_data[int32_t](offsets, count + 1) + 1
    cdef uint8_t* out = <uint8_t*>get_data[uint8_t](data, 0)
    cdef const char* text
    cdef PyObject* item
    for i in range(count):
        item = PyList_GetItem(items, i)
        text = get_utf8(item, &size) if is_exact_str(item) else NULL
        if text == NULL:
            PyErr_Clear()
            return None
        if offset + size > capacity:
            if offset + size > INT32_MAX:
                return None
            capacity = min(2 * (offset + size) + BYTES_PER_STRING * (count - i), INT32_MAX)
            data, old_data = np.empty(capacity, np.uint8), data
            data[:offset] = old_data[:offset]
            out = <uint8_t*>get_data[uint8_t](data, capacity)
        memcpy(out + offset, text, size)
        offset += size
        end_offsets[i] = offset
    return offsets, data[:offset]


def split_pairs(list pairs not None):
    """Return a list of pairs of ints as two int32 arrays."""
    cdef Py_ssize_t i = 0, count = len(pairs)
    sources, targets = np.zeros(count, np.int32), np.zeros(count, np.int32)
    cdef int32_t* source_data = <int32_t*>get_data[int32_t](sources, count)
    cdef int32_t* target_data = <int32_t*>get_data[int32_t](targets, count)
    for pair in pairs:
        if i == count:
            raise ValueError("the sequence grew while it was being read")
        source_data[i], target_data[i] = pair
        i += 1
    return sources, targets


def flatten_rows(rows not None, Py_ssize_t count, Py_ssize_t capacity):
    """Return the lengths and the concatenation (at most `capacity` items) of `count` int lists."""
    cdef int32_t[::1] lengths = np.zeros(count, np.int32), items = np.empty(capacity, np.int32)
    cdef Py_ssize_t i, length, u = 0, offset = 0
    cdef list row
    for row in rows:
        length = len(row)
        if u == count or offset + length > capacity:
            raise ValueError("the graph changed while it was being read")
        for i in range(length):
            items[offset + i] = PyLong_AsLong(<object>PyList_GetItem(row, i))
        lengths[u] = length
        offset += length
        u += 1
        if u % POLL_ROWS == 0:
            PyErr_CheckSignals()
    return np.asarray(lengths), np.asarray(items)[:offset]


cdef inline Py_ssize_t get_small_integer(object name, Py_ssize_t bound) except -2:
    """Return `name` if it is an int in [0, bound), else -1."""
    cdef int overflow
    cdef long value = PyLong_AsLongAndOverflow(name, &overflow) if type(name) is int else -1
    return value if 0 <= value < bound else -1


def read_adjacency(list rows not None, dict index_by_key not None, weight, bint multigraph):
    """Return unvalidated CSR arrays from networkx's neighbor dicts.

    Parallel edges become duplicate entries. The weights are None if no edge has the attribute
    `weight`. A non-numeric weight raises TypeError with the arguments (row, neighbor, weight).
    """
    # Cache the indices of integer names: an array lookup has fewer cache misses than a dict's.
    cdef Py_ssize_t span = SLOTS_PER_VERTEX * len(rows)
    cdef int32_t* cache
    cdef Arena arena
    arena.count = 0
    try:
        cache = <int32_t*>allocate_zeros(&arena, span, sizeof(int32_t))
        return build_adjacency_arrays(rows, index_by_key, weight, multigraph, cache, span)
    finally:
        free_arena(&arena)


cdef tuple build_adjacency_arrays(
    list rows, dict index_by_key, weight, bint multigraph, int32_t* cache, Py_ssize_t span
):
    """Implement `read_adjacency`. `cache[name]` is 1 + the name's index, or 0 if unset."""
    cdef Py_ssize_t u, key, n = len(rows), size = 0, entry = 0
    for row in rows:
        size += sum(map(len, row.values())) if multigraph else len(row)
    indptr, indices, weights = np.zeros(n + 1, np.int64), np.empty(size, np.int32), None
    cdef int64_t* starts = <int64_t*>get_data[int64_t](indptr, n + 1)
    cdef int32_t* columns = <int32_t*>get_data[int32_t](indices, size)
    cdef double* values = NULL
    cdef Py_ssize_t i, count = 1
    cdef int32_t column
    for u in range(n):
        if u + 2 < n:
            prefetch_items(rows[u + 2])
        for neighbor, attributes in rows[u].items():
            key = get_small_integer(neighbor, span)
            column = index_by_key[neighbor] if key < 0 or not cache[key] else cache[key] - 1
            if key >= 0:
                cache[key] = column + 1
            if multigraph:
                parallel_edges = list(attributes.values())
                count = len(parallel_edges)
            if entry + count > size:
                raise ValueError("the graph changed while it was being read")
            for i in range(count):
                if multigraph:
                    attributes = parallel_edges[i]
                columns[entry] = column
                if weight is not None and attributes and weight in attributes:
                    if weights is None:
                        weights = np.ones(size)
                        values = <double*>get_data[double](weights, size)
                    values[entry] = convert_real(attributes[weight])
                    if values[entry] != values[entry]:
                        raise TypeError(u, neighbor, attributes[weight])
                entry += 1
        starts[u + 1] = entry
        if u % POLL_ROWS == 0:
            PyErr_CheckSignals()
    return indptr, indices, weights
