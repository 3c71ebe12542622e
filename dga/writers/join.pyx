"""Join columns of results into lines, with no Python object per ordinary name."""

from libc.stdint cimport int16_t, int32_t, uint8_t
from libc.string cimport memcpy

from dga.texts cimport Texts

import numpy as np

cdef enum:
    SCORE_SIZE = 8

cdef bint PLAIN[256]  # the bytes that no format escapes
for code in range(33, 127):
    PLAIN[code] = chr(code) not in "\"\\,;"


def join_rows(results, Texts joints not None, escape, Texts domains=None):
    """Return a line for each result: joint, name, joint, domain, joint, score, joint.

    `joints` has those four texts for each outcome. `escape` is asked only about names that may need it.
    """
    cdef Texts names = results.names
    cdef const int32_t[:] scores = results.millionths
    cdef const int16_t[:] outcomes = results.outcomes
    odd_rows = find_odd(names)
    cdef Texts escaped_domains = Texts.of([])
    if domains is not None:  # one can open with a hyphen, as a formula does
        odd_rows = np.array(sorted({*odd_rows.tolist(), *find_odd(domains).tolist()}), np.intp)
        escaped_domains = Texts.of(map(escape, domains.take(odd_rows)))
    cdef Texts escaped = Texts.of(map(escape, names.take(odd_rows)))
    cdef const Py_ssize_t[::1] odd = np.append(odd_rows, -1)
    if not (
        names.count == len(scores) == len(outcomes)
        and (domains is None or domains.count == names.count)
        and 4 * (int(results.outcomes.max(initial=0)) + 1) <= joints.count
    ):
        raise ValueError("the columns do not fit together")
    room = total_size(names) + len(escaped.data) + (0 if domains is None else total_size(domains))
    room += len(escaped_domains.data)
    room += names.count * (SCORE_SIZE + int(np.diff(joints.spans).reshape(-1, 4).sum(1).max()))
    cdef uint8_t[::1] buffer = np.empty(room + 1, np.uint8)
    cdef uint8_t* out = &buffer[0]
    cdef Py_ssize_t row, joint, odd_done = 0
    cdef bint is_odd
    with nogil:
        for row in range(names.count):
            joint = 4 * outcomes[row]
            out = put(out, joints, joint)
            is_odd = row == odd[odd_done]
            out = put(out, escaped, odd_done) if is_odd else put(out, names, row)
            out = put(out, joints, joint + 1)
            if domains is not None:
                out = put(out, escaped_domains, odd_done) if is_odd else put(out, domains, row)
                out = put(out, joints, joint + 2)
            if scores[row] >= 0:
                out = put_score(out, scores[row])
            out = put(out, joints, joint + 3)
            odd_done += is_odd
    return (<char*>&buffer[0])[:out - &buffer[0]]


cdef find_odd(Texts names):
    rows = np.empty(names.count, np.intp)
    cdef Py_ssize_t[::1] out = rows
    cdef Py_ssize_t row, at, found = 0
    cdef const uint8_t* name
    cdef bint plain
    with nogil:
        for row in range(names.count):
            name = names.start(row)
            plain = names.size(row) == 0 or name[0] not in b"=+-@"
            for at in range(names.size(row)):
                plain &= PLAIN[name[at]]
            out[found] = row
            found += not plain
    return rows[:found]


cdef Py_ssize_t total_size(Texts texts) noexcept:
    cdef Py_ssize_t row, total = 0
    for row in range(texts.count):
        total += texts.size(row)
    return total


cdef inline uint8_t* put(uint8_t* out, Texts texts, Py_ssize_t row) noexcept nogil:
    memcpy(out, texts.start(row), texts.size(row))
    return out + texts.size(row)


cdef inline uint8_t* put_score(uint8_t* out, unsigned int millionths) noexcept nogil:
    cdef int at
    for at in range(SCORE_SIZE - 1, 1, -1):
        out[at] = c'0' + millionths % 10
        millionths //= 10
    out[0] = c'0' + millionths
    out[1] = c'.'
    return out + <int>SCORE_SIZE
