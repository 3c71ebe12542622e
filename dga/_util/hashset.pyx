"""Hash sets of domain names, each in one NumPy array that a model file can hold.

An entry is a name's fingerprint, a 56-bit hash, above a byte of flags. Entries are sorted and found by linear
probing, so a probe ends at the first larger one.
"""

import numpy as np

from dga._util.strings cimport StringArray

cdef uint64_t EMPTY = 0xFFFFFFFFFFFFFF00ULL


def fingerprints(StringArray names not None):
    """Return the fingerprint of each string. A name matches the parser's only in lower-case punycode."""
    hashes = np.empty(names.count, np.uint64)
    cdef uint64_t[::1] out = hashes
    cdef uint64_t state
    cdef Py_ssize_t row, at
    with nogil:
        for row in range(names.count):
            state = 0
            for at in range(names.size(row) - 1, -1, -1):
                state = hash_step(state, names.start(row)[at])
            out[row] = hash_finish(state)
    return hashes


def build_hashset(keys, flags=1):
    """Return the set that maps each fingerprint to its flags, from 1 to 255."""
    entries = np.sort(np.asarray(keys, np.uint64) | np.asarray(flags, np.uint64))
    entries = entries[np.diff(entries, prepend=np.uint64(0)) != 0]  # np.unique would add 5 ms to start-up
    order = np.arange(len(entries))
    size = len(entries) * 3 // 2 + 8
    while True:
        first_slots = ((entries >> np.uint64(32)) * np.uint64(buckets_in(size)) >> np.uint64(32)).astype(np.int64)
        # Each entry takes the first free slot at or after its own.
        places = np.maximum.accumulate(first_slots - order) + order
        if places.max(initial=0) < size - 1:
            break
        size *= 2
    hashset = np.full(size, EMPTY, np.uint64)
    hashset[places] = entries
    return hashset


def keys_of(hashset):
    """Return the fingerprints in a set."""
    return hashset[hashset != np.uint64(EMPTY)] & np.uint64(EMPTY)


cdef uint64_t buckets_in(uint64_t size) noexcept:
    return size - size // 16  # the other slots take the overflow of the last buckets


cdef HashSet view_hashset(const uint64_t[::1] slots) except *:
    if slots.shape[0] == 0 or slots[slots.shape[0] - 1] != EMPTY:
        raise ValueError("a hash set does not end with an empty slot")
    cdef uint64_t buckets = buckets_in(slots.shape[0])
    return HashSet(&slots[0], buckets, slots.shape[0] - buckets >= PROBE_SLOTS)
