from cpython.bytearray cimport PyByteArray_AsString, PyByteArray_Resize
from cpython.object cimport PyObject
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t
from libc.string cimport memcpy

cdef enum:
    NO_ELEMENT = -1
    CACHE_SIZE = 256


# A growable view of a bytearray. `TreeBuilder.storages` owns the reference.
cdef struct Buffer:
    PyObject* storage
    uint8_t* data
    Py_ssize_t size, capacity


# The values of one attribute, for all elements with one tag.
cdef struct Column:
    Buffer owners, offsets, data  # int32, int32 and bytes


# A recent lookup of a tag name or an attribute name.
cdef struct CacheEntry:
    const uint8_t* name
    Py_ssize_t size
    int32_t scope  # the tag that has the attribute, or NO_ELEMENT for a tag name
    int32_t tag
    Column* column


cdef inline uint8_t* extend(Buffer* buffer, Py_ssize_t count) except NULL:
    """Grow the buffer by `count` bytes, and return their address."""
    if buffer.size + count >= buffer.capacity:
        PyByteArray_Resize(<object>buffer.storage, 2 * (buffer.size + count) + 1)
        buffer.capacity = 2 * (buffer.size + count) + 1
        buffer.data = <uint8_t*>PyByteArray_AsString(<object>buffer.storage)
    buffer.size += count
    return buffer.data + buffer.size - count


cdef inline int append(Buffer* buffer, const uint8_t* start, const uint8_t* end) except -1:
    memcpy(extend(buffer, end - start), start, end - start)
    return 0


cdef inline int end_value(Column* column, int32_t owner) except -1:
    """Record the bytes appended since the previous value as a value of the element `owner`."""
    if column.data.size > INT32_MAX:
        raise ValueError("the values of an attribute add up to more than the limit of 2 GiB")
    (<int32_t*>extend(&column.owners, sizeof(int32_t)))[0] = owner
    (<int32_t*>extend(&column.offsets, sizeof(int32_t)))[0] = <int32_t>column.data.size
    return 0


cdef class TreeBuilder:
    cdef object normalize_tag
    cdef dict tags, codes, columns
    cdef list storages
    cdef Buffer starts, element_tags, parents  # for each element: int64, int32 and int32
    cdef CacheEntry[CACHE_SIZE] cache
    cdef int32_t current, current_tag  # the innermost open element

    cdef Buffer create_buffer(self) except *
    cdef int32_t get_tag(self, const uint8_t* name, Py_ssize_t size) except -1
    cdef Column* get_column(self, const uint8_t* name, Py_ssize_t size) except NULL
    cdef int open(self, int32_t tag, int64_t start) except -1
    cdef void close(self) noexcept
    cdef tuple finish(self)
