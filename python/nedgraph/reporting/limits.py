"""Size limits that keep a report small and responsive for a graph of any size."""

MAX_BYTES = 14_000_000  # Further levels, the vertex table and the edges fill it, in that order.
MAX_LEVELS = 12
MAX_CLUSTERS = 1000  # of one level, with a table row and a profile
MAX_LIST_LENGTH = 6  # of a cluster's hubs, bridges, uncertain members or shared members
MAX_LIST_ENTRIES = 6000  # neighbors, and attribute values, over all clusters of a level
MAX_MAP_VERTICES = 300  # The map of a larger graph shows one disc per cluster.
MAX_DRAWN_MEMBERS = 150  # in one subgraph
MAX_DRAWN_TOTAL = 25_000  # vertices in all subgraphs of a level
EDGES_PER_DRAWN_VERTEX = 5  # on average
MAX_VERTICES_WITH_ROLES = 100_000  # Above this, the vertex table has no role columns.
MAX_EDGES = 1_000_000  # in the edge list
MAX_TIMELINE_CLUSTERS = 100
MAX_TIMELINE_STEPS = 60
MAX_TEXT_LENGTH = 48  # characters of a displayed name; downloads are not truncated
