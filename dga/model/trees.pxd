cimport cython
from libc.stdint cimport int32_t, uint32_t

cdef struct Node:
    float value  # a split's threshold, or a leaf's output
    uint32_t link  # the left child's index, above 8 bits of feature. The right child follows the left.


@cython.final
cdef class Ensemble:
    cdef const uint32_t[:, ::1] nodes
    cdef const uint32_t[::1] roots
    cdef const int32_t[:, ::1] members
    cdef const float[::1] weights

    cdef float gate(self, float* features) noexcept nogil
    cdef double output(self, int member, float* features, double clear) noexcept nogil
    cdef double logit(self, float* features) noexcept nogil
