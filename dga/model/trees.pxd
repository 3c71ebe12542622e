cimport cython
from libc.stdint cimport int32_t, uint8_t, uint32_t

from dga.model.features cimport FeatureRow

cdef struct Node:
    float value  # a split's threshold, or a leaf's output
    uint32_t link  # the left child's index, above 8 bits of feature. The right child follows the left.


@cython.final
cdef class Ensemble:
    cdef const uint32_t[:, ::1] nodes
    cdef const uint32_t[::1] roots
    cdef const int32_t[:, ::1] members
    cdef const float[::1] combiner_weights
    cdef const uint8_t[::1] columns  # where each of the model's features is in FEATURES

    cdef float prefilter(self, const FeatureRow* row) noexcept nogil
    cdef double member_output(self, int member, FeatureRow* row, double stop_below) noexcept nogil
    cdef double logit(self, FeatureRow* row) noexcept nogil


cdef int check_matrix(const float[:, :] matrix) except -1


cdef inline void copy_row(const float[:, :] matrix, Py_ssize_t index, FeatureRow* row) noexcept nogil:
    cdef Py_ssize_t column
    for column in range(matrix.shape[1]):
        row.values[column] = matrix[index, column]
