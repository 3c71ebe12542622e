cimport cython
from libc.stdint cimport int64_t, uint8_t


@cython.final
cdef class StringArray:
    cdef readonly bytes data
    cdef readonly object spans
    cdef const uint8_t* base
    cdef const int64_t* bounds  # start and end of each string, side by side
    cdef Py_ssize_t count

    cdef inline const uint8_t* start(self, Py_ssize_t row) noexcept nogil:
        return self.base + self.bounds[2 * row]

    cdef inline Py_ssize_t size(self, Py_ssize_t row) noexcept nogil:
        return self.bounds[2 * row + 1] - self.bounds[2 * row]
