"""Sets of domain names as tables of hashes: sorted, with gaps, so that a look-up starts next to its key."""

import numpy as np

from dga._util.strings cimport StringArray

cdef uint64_t VACANT = 0xFFFFFFFFFFFFFF00ULL


def fingerprints(StringArray names not None):
    """Return the fingerprint of each name, which must be in lower-case ASCII."""
    hashes = np.empty(names.count, np.uint64)
    cdef uint64_t[::1] out = hashes
    cdef uint64_t state
    cdef Py_ssize_t row, at
    with nogil:
        for row in range(names.count):
            state = 0
            for at in range(names.size(row) - 1, -1, -1):
                state = extend(state, names.start(row)[at])
            out[row] = finish(state)
    return hashes


def build_hashset(keys, flags=1):
    """Return the table that maps each fingerprint to its flags, from 1 to 255."""
    entries = np.unique(np.asarray(keys, np.uint64) | np.asarray(flags, np.uint64))
    order = np.arange(len(entries))
    size = len(entries) * 3 // 2 + 8
    while True:
        homes = ((entries >> np.uint64(32)) * np.uint64(homes_in(size)) >> np.uint64(32)).astype(np.int64)
        places = np.maximum.accumulate(homes - order) + order
        if places.max(initial=0) < size - 1:
            break
        size *= 2
    table = np.full(size, VACANT, np.uint64)
    table[places] = entries
    return table


def keys_of(table):
    """Return the fingerprints in a table."""
    return table[table != np.uint64(VACANT)] & np.uint64(VACANT)


cdef uint64_t homes_in(uint64_t size) noexcept:
    return size - size // 16  # the rest takes the overflow of the last homes


cdef HashSet view_hashset(const uint64_t[::1] slots) except *:
    if slots.shape[0] == 0 or slots[slots.shape[0] - 1] != VACANT:
        raise ValueError("a fingerprint table has no end mark")
    return HashSet(&slots[0], homes_in(slots.shape[0]))
