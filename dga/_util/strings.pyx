"""An array of strings in one buffer, so that batches need no Python object per name."""

cimport cython
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.string cimport memcpy

import sys

import numpy as np

cdef extern from "Python.h":
    bint PyUnicode_IS_ASCII(object text)
    void* PyUnicode_DATA(object text)
    Py_ssize_t PyUnicode_GET_LENGTH(object text)

cdef enum:
    MIN_ROWS_WITHOUT_GIL = 2000  # fewer are copied in less time than it takes to get the GIL back


@cython.final
cdef class StringArray:
    """Immutable strings, held as `data[start:end]` for each row of `spans`.

    It takes `spans` over without a copy, so the caller must not change that array afterwards. Undecodable
    bytes read as surrogates.
    """

    def __cinit__(self, bytes data not None, spans):
        self.data = data
        # The kernels trust the spans once they are checked. NumPy cannot make this view writable again.
        self.spans = np.asarray(memoryview(np.ascontiguousarray(spans, np.int64).reshape(-1, 2)).toreadonly())
        self.count = len(self.spans)
        self.base = <const uint8_t*>PyBytes_AS_STRING(data)
        cdef const int64_t[:, ::1] view = self.spans
        cdef Py_ssize_t row, limit = len(data)
        self.bounds = &view[0, 0]
        for row in range(self.count):
            if not 0 <= view[row, 0] <= view[row, 1] <= limit:
                raise ValueError("a span lies outside the buffer")

    @staticmethod
    def of(items):
        """Pack an iterable of str or bytes. A missing value becomes the empty string."""
        cdef list texts = list(items)
        spans = np.empty((len(texts), 2), np.int64)
        cdef int64_t[:, ::1] view = spans
        cdef Py_ssize_t row, total = 0
        for row in range(len(texts)):
            text = texts[row]
            view[row, 0] = total
            if isinstance(text, str) and PyUnicode_IS_ASCII(text):
                total += PyUnicode_GET_LENGTH(text)
            else:
                texts[row] = text = to_bytes(text)
                total += len(<bytes>text)
            view[row, 1] = total
        data = PyBytes_FromStringAndSize(NULL, total)
        for row in range(len(texts)):
            text = texts[row]
            memcpy(
                PyBytes_AS_STRING(data) + view[row, 0],
                PyUnicode_DATA(text) if isinstance(text, str) else <void*>PyBytes_AS_STRING(text),
                view[row, 1] - view[row, 0],
            )
        return StringArray(data, spans)

    @staticmethod
    def join(parts):
        """Return the rows of several arrays in one new buffer that holds nothing else."""
        parts = list(parts)
        cdef StringArray column
        cdef Py_ssize_t row, count = 0, size = 0
        for column in parts:
            if column is None:
                raise TypeError("a part is None")
            count += column.count
            for row in range(column.count):
                size += column.size(row)
        data, spans = PyBytes_FromStringAndSize(NULL, size), np.empty((count, 2), np.int64)
        cdef int64_t[:, ::1] bounds = spans
        cdef char* out = PyBytes_AS_STRING(data)
        count = size = 0
        for column in parts:
            if column.count < MIN_ROWS_WITHOUT_GIL:
                size = copy_rows(column, out, size, &bounds[count, 0])
            else:
                with nogil:
                    size = copy_rows(column, out, size, &bounds[count, 0])
            count += column.count
        return StringArray(data, spans)

    def take(self, rows):
        """Return the rows that a slice, a mask or an index array picks. The buffer is shared."""
        if isinstance(rows, np.ndarray):  # several times as fast as indexing
            rows = np.flatnonzero(rows) if rows.dtype == bool else rows
            return StringArray(self.data, self.spans.take(rows, axis=0))
        return StringArray(self.data, self.spans[rows])

    def replace(self, rows, StringArray others not None):
        """Return a copy with `others` in place of the rows that a mask or an index array picks."""
        if not others.count:
            return self
        spans = self.spans.copy()
        spans[rows] = others.spans + len(self.data)
        return StringArray(self.data + others.data, spans)

    def blank(self):
        """Return as many empty strings."""
        return StringArray(b"", np.zeros_like(self.spans))

    def __len__(self):
        return self.count

    def __getitem__(self, Py_ssize_t row):
        if not -self.count <= row < self.count:
            raise IndexError("row out of range")
        if row < 0:
            row += self.count
        return PyUnicode_DecodeUTF8(<const char*>self.start(row), self.size(row), "surrogateescape")

    def __iter__(self):
        return (self[row] for row in range(self.count))

    def __reduce__(self):
        return StringArray, (self.data, self.spans)


cdef int64_t copy_rows(StringArray strings, char* out, int64_t size, int64_t* bounds) noexcept nogil:
    """Copy the strings to `out` from `size` on, write their spans to `bounds`, and return the new size."""
    cdef Py_ssize_t row
    for row in range(strings.count):
        if strings.size(row):
            memcpy(out + size, strings.start(row), strings.size(row))
        bounds[2 * row] = size
        size += strings.size(row)
        bounds[2 * row + 1] = size
    return size


cpdef bytes to_bytes(text):
    """Return a string as UTF-8, with its undecodable bytes restored. A missing value is empty."""
    if isinstance(text, bytes):
        return bytes(text)
    if not isinstance(text, str):
        if is_missing(text):
            return b""
        raise TypeError(f"a name must be a str, not {type(text).__name__}")
    try:
        return text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        return text.encode("utf-8", "surrogatepass")


cdef bint is_missing(value):
    """Tell None, NaN and pandas's own missing values, without importing pandas."""
    if isinstance(value, (float, np.floating)):
        return value != value
    pandas = sys.modules.get("pandas")
    return value is None or pandas is not None and (value is pandas.NA or value is pandas.NaT)
