cimport cython
from libc.stdint cimport uint8_t
from libc.string cimport memcpy


@cython.final
cdef class Buffer:
    cdef uint8_t* data
    cdef Py_ssize_t size, capacity

    cdef int grow(self, Py_ssize_t extra) except -1
    cdef bytes take(self)

    cdef inline uint8_t* reserve(self, Py_ssize_t extra) except NULL:
        """Return where up to `extra` more bytes may be written. The caller adds to `size`."""
        if self.size + extra >= self.capacity:
            self.grow(extra)
        return self.data + self.size

    cdef inline int append(self, const void* data, Py_ssize_t size) except -1:
        memcpy(self.reserve(size), data, size)
        self.size += size
        return 0
