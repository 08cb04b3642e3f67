# A Potts model whose masses are sparse vectors:
#
#     H = Σ over the pairs u, v inside a cluster of  A(u, v) − resolution · ⟨mass(u), mass(v)⟩
#
# It is multislice modularity (Mucha et al., 2010) if A includes the coupling edges and the mass of
# a node has its strength in layer s, divided by √(2m_s), at key s.
# On a digraph, key −1 − s has out-strength minus in-strength, divided by √(2m_s).

from nedcore.search.objectives.traits cimport Traits, make_traits
from nedcore.search.sparse_vector cimport SparseVector


cdef struct MultisliceTotals:
    SparseVector mass


cdef inline Traits get_multislice_traits() noexcept nogil:
    cdef Traits traits = make_traits(n_columns=0, n_parameters=1, is_pairwise=True)
    traits.reads_vectors = True
    return traits
