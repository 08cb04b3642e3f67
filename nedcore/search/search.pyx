"""The Python interface of the search, and the kernels' specialization for each objective."""

cimport cython
from libc.stdint cimport uint8_t, uint64_t

from nedcore.runtime.arena cimport free_arena
from nedcore.runtime.checks cimport check_indices
from nedcore.runtime.common cimport get_time
from nedcore.search.aggregation cimport aggregate
from nedcore.search.evaluation cimport compute_value
from nedcore.search.leiden cimport run_leiden, split_components
from nedcore.search.level cimport estimate_pass_work
from nedcore.search.local_moves cimport move_nodes
from nedcore.search.merges cimport merge_nodes
from nedcore.search.neighbor_weights cimport allocate_accumulators
from nedcore.search.objective cimport (
    DirectedTotals, MapEquationTotals, MultisliceTotals, NedindexTotals, PottsTotals,
    SignedDirectedTotals, SignedTotals, Totals, get_traits,
)
from nedcore.search.objectives.traits cimport Parameters
from nedcore.search.ordering cimport compact_labels
from nedcore.search.refinement cimport refine_clusters
from nedcore.search.state cimport (
    ADAPTIVE, UNTIL_STABLE, MergeKernel, MoveKernel, MoveOptions, RefineKernel, ValueKernel,
    make_move_options, plan_v_cycle,
)

import numpy as np

cdef double INITIAL_PROGRESS = 0.25  # the progress that input labels are assumed to have made


@cython.internal
cdef class Specialization:
    cdef Objective objective


cdef Specialization specialize_kernels(Totals* tag):
    cdef Specialization result = Specialization()
    result.objective = Objective(
        Parameters(0, NULL), get_traits(tag), <MoveKernel>move_nodes[Totals],
        <RefineKernel>refine_clusters[Totals], <MergeKernel>merge_nodes[Totals],
        <ValueKernel>compute_value[Totals],
    )
    return result


cdef dict SPECIALIZATIONS = {
    "potts": specialize_kernels(<PottsTotals*>NULL),
    "directed": specialize_kernels(<DirectedTotals*>NULL),
    "signed": specialize_kernels(<SignedTotals*>NULL),
    "signed_directed": specialize_kernels(<SignedDirectedTotals*>NULL),
    "multislice": specialize_kernels(<MultisliceTotals*>NULL),
    "map_equation": specialize_kernels(<MapEquationTotals*>NULL),
    "nedindex": specialize_kernels(<NedindexTotals*>NULL),
}


cdef Objective bind_objective(kind, const double[:, ::1] values, const Level* level) except *:
    cdef Objective objective = (<Specialization>SPECIALIZATIONS[kind]).objective
    if values is None or values.shape[0] == 0 or values.shape[1] < objective.traits.n_parameters:
        raise ValueError(f"the objective {kind!r} needs {objective.traits.n_parameters} parameters")
    if (
        level.n_columns < objective.traits.n_columns
        or (objective.traits.is_signed and level.weights == NULL)
        or (objective.traits.reads_vectors and level.vectors == NULL)
    ):
        raise ValueError(f"the network lacks the columns, signs or vectors that {kind!r} reads")
    objective.parameters = Parameters(values[0, 0], &values[0, 0])
    return objective


cdef Plan plan_run(n_iterations) except *:
    """Return the plan of a complete run. `n_iterations` is as in `nedgraph.leiden`."""
    cdef Plan plan = plan_v_cycle(refine=True, skip_last_moves=False)
    plan.initialize, plan.repair, plan.iterations = True, True, ADAPTIVE
    if n_iterations is not None:
        plan.iterations = max(min(n_iterations, 2**30), UNTIL_STABLE)
    return plan


cdef class Search:
    """An objective on a network under limits. Only one thread may use it.

    `objective` and `surrogate` are each a kind and a matrix with a row of parameters per block.
    `limits` and `parameters` are dicts of the fields of `Limits` and `SearchParameters`. Labels
    are below n and are modified in place. Kernels return early after `timeout` seconds.
    """

    def __cinit__(
        self, Network network not None, objective, surrogate, dict limits not None,
        dict parameters not None, uint64_t seed, double timeout, ThreadPool pool not None,
    ):
        self.network, self.level, self.pool = network, &network.level, pool
        self.parameters = parameters
        self.objective_values, self.surrogate_values = objective[1], surrogate[1]
        self.objective = bind_objective(objective[0], self.objective_values, self.level)
        self.surrogate = bind_objective(surrogate[0], self.surrogate_values, self.level)
        self.state = State(
            limits=limits, parameters=&self.parameters, surrogate=&self.surrogate,
            accumulators=allocate_accumulators(&self.arena, self.level.n, pool.size), random=seed,
            deadline=get_time() + timeout, pass_work=estimate_pass_work(self.level), work=0, gain=0,
            progress=INITIAL_PROGRESS, last_progress=0,
        )

    def __dealloc__(self):
        free_arena(&self.arena)

    @property
    def gain(self):
        """The sum of the gains of all moves so far."""
        return self.state.gain

    @property
    def work(self):
        """The cost of all local moves so far, in entries. Unlike time, it is reproducible."""
        return self.state.work

    cdef int32_t* check_labels(self, const int32_t[::1] labels) except NULL:
        return <int32_t*>check_indices(labels, self.level.n, self.level.n, "label")

    cdef Py_ssize_t run_plan(self, int32_t[::1] labels, Plan plan) except -1:
        cdef int32_t* data = self.check_labels(labels)
        with nogil:
            return run_leiden(&self.objective, self.level, data, plan, &self.state, self.pool)

    def run_leiden(
        self, int32_t[::1] labels not None, n_iterations, bint initialize, double progress_goal
    ):
        """Run the Leiden algorithm, and return the number of connected clusters."""
        cdef Plan plan = plan_run(n_iterations)
        plan.initialize, plan.progress_goal = initialize, progress_goal
        return self.run_plan(labels, plan)

    def run_v_cycle(
        self, int32_t[::1] labels not None, bint refine, double resolution_factor=1,
        int max_passes=0, bint skip_last_moves=False,
    ):
        """Run one V-cycle. The arguments are fields of `Plan`."""
        cdef Plan plan = plan_v_cycle(refine, skip_last_moves)
        plan.max_passes = max_passes
        if self.objective.traits.is_pairwise:
            plan.resolution_factor = resolution_factor
        self.run_plan(labels, plan)

    def move_nodes(self, int32_t[::1] labels not None, int max_passes=0):
        """Run local moves on this level only."""
        cdef int32_t* data = self.check_labels(labels)
        cdef uint8_t[::1] moved = np.zeros(self.level.n, np.uint8)
        cdef MoveOptions options = make_move_options(self.parameters.uncoarsening_yield)
        options.max_passes = max_passes
        with nogil:
            self.objective.move_nodes(
                NULL, self.objective.parameters, self.level, data, &moved[0], options, &self.state,
                self.pool,
            )

    def refine_clusters(self, const int32_t[::1] labels not None):
        """Return labels for connected subclusters."""
        cdef const int32_t* data = self.check_labels(labels)
        result = np.empty(self.level.n, np.int32)
        cdef int32_t[::1] subclusters = result
        with nogil:
            self.objective.refine_clusters(
                NULL, self.objective.parameters, self.level, data, self.level.n, &subclusters[0],
                &self.state, self.pool,
            )
        return result

    def merge_nodes(self, Py_ssize_t max_merges, bint join_components):
        """Run one round of greedy merges. Return each node's group and the number of merges."""
        result = np.empty(self.level.n, np.int32)
        cdef int32_t[::1] groups = result
        cdef Py_ssize_t count
        with nogil:
            count = self.objective.merge_nodes(
                NULL, self.objective.parameters, self.level, &groups[0], max_merges,
                join_components, &self.state, self.pool,
            )
        return result, count

    def compute_value(self, const int32_t[::1] labels not None):
        """Return the objective, up to a constant, in the unit of the network's weights."""
        cdef const int32_t* data = self.check_labels(labels)
        cdef double value
        with nogil:
            value = self.objective.compute_value(
                NULL, self.objective.parameters, self.level, data, self.pool
            )
        return value

    def split_components(self, int32_t[::1] labels not None):
        """Replace the clusters by their connected components, and return their number."""
        cdef int32_t* data = self.check_labels(labels)
        cdef Py_ssize_t count
        with nogil:
            count = split_components(self.level, data, self.pool)
        return count

    def contract_clusters(self, int32_t[::1] labels not None):
        """Compact the labels, and return the network with one node per cluster."""
        cdef int32_t* groups = self.check_labels(labels)
        cdef Network coarse = Network()
        cdef int32_t[::1] buffer = np.empty(self.level.n, np.int32)
        cdef Py_ssize_t count
        with nogil:
            count = compact_labels(groups, self.level.n, &buffer[0])
            aggregate(
                self.level, groups, count, &coarse.level, &coarse.arena, &self.state, self.pool
            )
        return coarse
