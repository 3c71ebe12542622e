"""A byte buffer that grows, for output of unknown size."""

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdlib cimport free, realloc


@cython.final
cdef class Buffer:
    def __dealloc__(self):
        free(self.data)

    cdef int grow(self, Py_ssize_t extra) except -1:
        cdef Py_ssize_t capacity = 2 * (self.size + extra) + 1
        cdef void* data = realloc(self.data, capacity)
        if not data:
            raise MemoryError
        self.data, self.capacity = <uint8_t*>data, capacity
        return 0

    cdef bytes take(self):
        """Return the contents, and empty the buffer."""
        contents = PyBytes_FromStringAndSize(<char*>self.data, self.size)
        self.size = 0
        return contents
