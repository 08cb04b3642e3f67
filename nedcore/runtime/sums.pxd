# Compensated summation (Neumaier, 1974): the sum is `total` + `lost`.

from libc.math cimport fabs


cdef struct Sum:
    double total, lost  # `lost` accumulates the rounding error of `total`


cdef inline void add_term(Sum* accumulator, double term) noexcept nogil:
    cdef double previous = accumulator.total
    accumulator.total = previous + term
    if fabs(previous) >= fabs(term):
        accumulator.lost += (previous - accumulator.total) + term
    else:
        accumulator.lost += (term - accumulator.total) + previous
