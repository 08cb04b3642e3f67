# One cluster's row in a table of statistics. An undirected edge gives half its weight to each
# volume at each endpoint; an edge of a bipartite graph counts as an arc from left to right.
cdef struct Statistics:
    double size  # vertices
    double edges  # inner edges between distinct vertices, whatever their weight
    double inner  # the weight of the inner edges, loops included
    double cut  # the weight of the edges with one endpoint inside
    double out_volume, in_volume


cdef inline const Statistics* get_rows(const double[:, ::1] table) except? NULL:
    if table.shape[1] * sizeof(double) != sizeof(Statistics):
        raise ValueError(f"table must have 6 columns, not {table.shape[1]}")
    return <const Statistics*>&table[0, 0] if table.shape[0] else NULL
