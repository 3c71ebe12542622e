"""Extract the values at given paths from JSON records."""

from cpython.dict cimport PyDict_GetItem
from cpython.object cimport PyObject
from cpython.pyport cimport PY_SSIZE_T_MAX

from dga._util.strings cimport StringArray

import numpy as np


cdef int collect(node, tuple tree, list found, Py_ssize_t max_size) except -1:
    """Append to `found` the values under the first branch that has any. A branch is a (key, subtree) pair."""
    cdef PyObject* child
    cdef tuple branch
    cdef Py_ssize_t before = len(found)
    if type(node) is list:
        for item in <list>node:
            if len(found) < max_size:
                collect(item, tree, found, max_size)
    elif tree:
        if type(node) is dict:
            for branch in tree:
                child = PyDict_GetItem(node, branch[0])
                if child:
                    collect(<object>child, <tuple>branch[1], found, max_size)
                    if len(found) > before:
                        break
    elif type(node) is str:
        if node:
            found.append(node)
    elif type(node) is int and 0 <= node < 65536:  # ports and codes; C prints them much faster
        found.append(f"{<int>node}")
    elif node is not None and type(node) is not dict:
        found.append(str(node))
    return 0


def extract_columns(StringArray records not None, parse, list trees not None, list joined not None):
    """Return a column for each path tree, each row's record index, and the indices of invalid records.

    A record gives one row for each value under the first tree, or one row if it has none. The other columns
    repeat their first value or, where `joined` is true, all their values with a line feed between them.
    A record is invalid unless it is a JSON object.
    """
    cdef list columns = [[] for _ in trees], record_indices = [], invalid = [], column
    cdef Py_ssize_t row, index, before, after = 0
    cdef bint takes_all
    for row in range(records.count):
        try:
            record = parse((<const char*>records.start(row))[:records.size(row)])
        except (ValueError, RecursionError):
            record = None
        if type(record) is not dict:
            invalid.append(row)
            continue
        before = len(record_indices)
        for index in range(len(trees)):
            column = <list>columns[index]
            takes_all = index == 0 or joined[index] is True
            collect(record, <tuple>trees[index], column, PY_SSIZE_T_MAX if takes_all else before + 1)
            if len(column) == before:
                column.append("")
            elif index and len(column) > before + 1:
                column[before:] = ["\n".join(column[before:])]
            if index == 0:
                after = len(column)
            while len(column) < after:
                column.append(column[before])
        while len(record_indices) < after:
            record_indices.append(row)
    return [StringArray.of(column) for column in columns], np.array(record_indices, np.intp), invalid
