from cpython.dict cimport PyDict_Next
from cpython.object cimport PyObject

from nedcore.runtime.common cimport prefetch


cdef inline void prefetch_items(object row) noexcept:
    """Prefetch the keys and values of a dict, which are scattered over the heap."""
    cdef Py_ssize_t position = 0
    cdef PyObject* key
    cdef PyObject* value
    if type(row) is dict:
        while PyDict_Next(row, &position, &key, &value):
            prefetch(key)
            prefetch(value)
