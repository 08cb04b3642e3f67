"""Volumes and cuts read directly from networkx's adjacency, without converting the whole graph.

For a set S, volume(S) = Σ w(u, v) over u in S and every v, and cut(S, T) is the part with v in T.
``adjacency`` maps a node to its row, which maps a neighbor to the edge's attributes or, in a
multigraph, to those of each parallel edge by key. An edge without the attribute has weight 1.
"""

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY

from nedcore.graph.objects cimport prefetch_items

cdef enum:
    LOOKAHEAD = 2  # the prefetch distance, in rows
    POLL_ROWS = 1 << 10  # rows between two signal checks


cdef class Neighborhoods:
    """The adjacency of one graph. If ``undirected``, a loop counts twice in its node's degree."""

    cdef object adjacency, weight
    cdef bint multigraph, undirected, is_unit_weight
    cdef Py_ssize_t rows_read

    def __init__(self, adjacency, weight, bint multigraph, bint undirected):
        self.adjacency, self.weight = adjacency, weight
        self.multigraph, self.undirected = multigraph, undirected
        self.is_unit_weight = weight is None and not multigraph

    def volume(self, nodes not None, double enough=INFINITY):
        """Return the sum of the nodes' degrees, possibly stopping once it reaches ``enough``."""
        cdef double total = 0
        if self.weight is not None:  # Weights can be negative, which rules out an early exit.
            return self.split(nodes, set())[1]
        for node in nodes:
            row = self.get_row(node)
            total += sum(map(len, row.values())) if self.multigraph else len(row)
            if self.undirected and node in row:
                total += self.get_edge_weight(row[node])
            if total >= enough:
                break
        return total

    def split(self, nodes not None, set members not None):
        """Return the weight from ``nodes`` to ``members``, and from ``nodes`` to all other nodes.
        """
        cdef double inside = 0, outside = 0, value
        cdef list node_list = list(nodes), rows = [self.get_row(node) for node in node_list]
        cdef Py_ssize_t i
        for i in range(len(rows)):
            if i + LOOKAHEAD < len(rows):
                prefetch_items(rows[i + LOOKAHEAD])
            node, row = node_list[i], rows[i]
            if self.is_unit_weight:
                value = 0
                for neighbor in row:
                    value += neighbor in members
                inside += value
                outside += len(row) - value
            else:
                for neighbor, edge in row.items():
                    value = self.get_edge_weight(edge)
                    if members and neighbor in members:
                        inside += value
                    else:
                        outside += value
            if self.undirected and node in row:
                if node in members:
                    inside += self.get_edge_weight(row[node])
                else:
                    outside += self.get_edge_weight(row[node])
        return inside, outside

    cdef inline object get_row(self, node):
        self.rows_read += 1
        if self.rows_read % POLL_ROWS == 0:
            PyErr_CheckSignals()
        return self.adjacency[node]

    cdef inline double get_edge_weight(self, edge) except? -1:
        cdef double total = 0
        if self.weight is None:
            return len(edge) if self.multigraph else 1
        if not self.multigraph:
            return self.get_weight_attribute(edge)
        for attributes in edge.values():
            total += self.get_weight_attribute(attributes)
        return total

    cdef inline double get_weight_attribute(self, attributes) except? -1:
        if type(attributes) is dict:
            if not <dict>attributes:
                return 1
            value = (<dict>attributes).get(self.weight, 1)
        else:
            value = attributes.get(self.weight, 1)
        try:
            return value
        except (TypeError, OverflowError):
            raise NotImplementedError(f"the weight {value!r} is not a real number") from None
