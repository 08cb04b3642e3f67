# Counting sort of items by a small integer key (Knuth, The Art of Computer Programming 3, 5.2).

from libc.stdint cimport int32_t
from libc.string cimport memset


cdef inline void group_members(
    const int32_t* labels, const int32_t* order, Py_ssize_t n, Py_ssize_t group_count,
    int32_t* starts, int32_t* members,
) noexcept nogil:
    """Sort the n items by label, so that group g is members[starts[g]:starts[g + 1]].

    Within a group the items follow `order`, or ascend if it is NULL. `starts` needs a capacity of
    group_count + 2.
    """
    cdef Py_ssize_t i, u
    memset(starts, 0, (group_count + 2) * sizeof(int32_t))
    for u in range(n):
        starts[labels[u] + <Py_ssize_t>2] += 1
    for u in range(group_count):
        starts[u + 2] += starts[u + 1]
    for i in range(n):
        u = i if order == NULL else order[i]
        members[starts[labels[u] + 1]] = u
        starts[labels[u] + 1] += 1
