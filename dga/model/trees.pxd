cimport cython
from libc.stdint cimport int32_t, uint8_t, uint32_t

from dga.model.features cimport FeatureRow

cdef enum:
    MAX_ROWS = 128  # of features, in one call

cdef struct Node:
    float value  # a split's threshold, or a leaf's output
    uint32_t link  # the left child's index, above 8 bits of feature. The right child follows the left.

cdef struct RowBlock:  # a part of a matrix of features
    FeatureRow storage[MAX_ROWS]
    FeatureRow* rows[MAX_ROWS]
    int count


@cython.final
cdef class Ensemble:
    cdef const uint32_t[:, ::1] nodes
    cdef const uint32_t[::1] roots
    cdef const int32_t[::1] depths  # of each tree
    cdef const int32_t[:, ::1] members
    cdef const float[::1] combiner_weights
    cdef const uint8_t[::1] columns  # where each of the model's features is in FEATURES

    cdef void prefilter(self, FeatureRow** rows, int count, double* outputs) noexcept nogil
    cdef void member_outputs(
        self, int member, FeatureRow** rows, int count, double stop_below, double* outputs
    ) noexcept nogil
    cdef void logits(self, FeatureRow** rows, int count, double* logits) noexcept nogil


cdef int copy_rows(const float[:, :] matrix, Py_ssize_t start, RowBlock* block) except -1 nogil
