"""One Gibbs sweep over the posterior of the multilayer planted partition model.

For a state of strength d in a layer of volume 2m, with the edge weight w and the coupling weight u
to cluster c, and V the volume of c in that layer without the state:

    ln P(state in c) = w · link_gain + u · coupling_gain − volume_cost · d · V / 2m + constant

Only the adjacent clusters and the current one are evaluated. The cluster of one random state of
the layer represents all the others.
"""

from libc.math cimport INFINITY, exp, log
from libc.stdint cimport int32_t, int64_t, uint64_t

from nedcore.graph.csr cimport Csr
from nedcore.runtime.checks cimport check_indices, get_data
from nedcore.runtime.common cimport Rows
from nedcore.runtime.pool cimport ThreadPool
from nedcore.runtime.random cimport draw_below, mix_bits, next_random

import numpy as np

cdef enum:
    POLL_STATES = 4096


# A cluster in the current layer. `score` is valid if `visitor` is 1 + the current state.
cdef struct Cell:
    double volume, score
    int32_t size, visitor


cdef struct Sweep:
    Rows rows
    const double* weights  # NULL if all are 1
    const double* strengths
    int32_t* labels
    Cell* cells  # by label
    int32_t* candidates
    Py_ssize_t candidate_count, start, stop  # The current layer has the states start to stop − 1.
    double link_gain, coupling_gain, layer_cost
    uint64_t random


cdef inline void add_score(Sweep* sweep, int32_t state, int32_t label, double score) noexcept nogil:
    cdef Cell* cell = &sweep.cells[label]
    if cell.visitor != state + 1:
        cell.visitor = state + 1
        cell.score = -sweep.layer_cost * sweep.strengths[state] * cell.volume
        sweep.candidates[sweep.candidate_count] = label
        sweep.candidate_count += 1
    cell.score += score


cdef inline void update_cell(Sweep* sweep, int32_t state, int sign) noexcept nogil:
    sweep.cells[sweep.labels[state]].volume += sign * sweep.strengths[state]
    sweep.cells[sweep.labels[state]].size += sign


cdef int32_t draw_label(Sweep* sweep, int32_t state) noexcept nogil:
    """Return a label for `state`, which is not counted in the cells."""
    cdef Py_ssize_t i, layer_size = sweep.stop - sweep.start
    cdef int64_t entry
    cdef int32_t neighbor, label
    cdef double gain, total = 0, max_score = -INFINITY
    cdef Cell* cell
    sweep.candidate_count = 0
    add_score(sweep, state, sweep.labels[state], 0)
    for entry in range(sweep.rows.indptr[state], sweep.rows.indptr[state + 1]):
        neighbor = sweep.rows.indices[entry]
        gain = sweep.link_gain if sweep.start <= neighbor < sweep.stop else sweep.coupling_gain
        if sweep.weights != NULL:
            gain *= sweep.weights[entry]
        add_score(sweep, state, sweep.labels[neighbor], gain)
    label = sweep.labels[sweep.start + draw_below(&sweep.random, layer_size)]
    if sweep.cells[label].visitor != state + 1:  # Divide by the probability of drawing it.
        add_score(sweep, state, label, log(<double>layer_size / sweep.cells[label].size))
    for i in range(sweep.candidate_count):
        max_score = max(max_score, sweep.cells[sweep.candidates[i]].score)
    for i in range(sweep.candidate_count):
        cell = &sweep.cells[sweep.candidates[i]]
        total += exp(cell.score - max_score)
        cell.score = total
    total *= (next_random(&sweep.random) >> 11) * 2.0 ** -53
    for i in range(sweep.candidate_count):
        if sweep.cells[sweep.candidates[i]].score > total:
            return sweep.candidates[i]
    return sweep.labels[state]


cdef int sample_layer(Sweep* sweep, double volume_cost, ThreadPool pool) except -1 nogil:
    cdef int32_t state
    cdef double volume = 0
    for state in range(sweep.start, sweep.stop):
        update_cell(sweep, state, 1)
        volume += sweep.strengths[state]
    sweep.layer_cost = volume_cost / volume if volume > 0 else 0
    for state in range(sweep.start, sweep.stop):
        update_cell(sweep, state, -1)
        sweep.labels[state] = draw_label(sweep, state)
        update_cell(sweep, state, 1)
        if state % POLL_STATES == 0:
            pool.poll()
    for state in range(sweep.start, sweep.stop):
        sweep.cells[sweep.labels[state]] = Cell(0, 0, 0, 0)
    return 0


def sample_states(
    Csr coupled not None, const int64_t[::1] layer_starts not None,
    const double[::1] strengths not None, int32_t[::1] labels not None, double link_gain,
    double coupling_gain, double volume_cost, uint64_t seed, ThreadPool pool not None,
):
    """Redraw `labels` in place. `coupled` is symmetric and has no loops."""
    cdef Py_ssize_t layer, n = coupled.n
    if np.diff(layer_starts, prepend=0, append=n).min() < 0:
        raise ValueError(f"layer_starts must ascend from 0 to {n}")
    cdef double[::1] cells = np.zeros((n + 1) * sizeof(Cell) // sizeof(double))
    cdef int32_t[::1] candidates = np.empty(n + 1, np.int32)
    cdef Sweep sweep = Sweep(
        coupled.rows, coupled.values, get_data(strengths, n),
        <int32_t*>check_indices(labels, n, n, "label"), <Cell*>&cells[0], &candidates[0], 0, 0, 0,
        link_gain, coupling_gain, 0, mix_bits(seed),
    )
    with nogil:
        for layer in range(layer_starts.shape[0] - 1):
            sweep.start, sweep.stop = layer_starts[layer], layer_starts[layer + 1]
            sample_layer(&sweep, volume_cost, pool)
