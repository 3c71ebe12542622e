from libc.stdint cimport uint8_t, uint64_t

from dga._util.prefetch cimport prefetch

cdef enum:
    PROBE_SLOTS = 7

cdef struct HashSet:
    const uint64_t* slots
    uint64_t buckets  # how many slots a probe can start at
    bint has_spare_slots  # PROBE_SLOTS or more follow the last of those


cdef inline uint64_t hash_step(uint64_t state, uint8_t character) noexcept nogil:
    """Hash one more character. Names are hashed from the right, so each parent zone's hash comes free."""
    return (state ^ character) * 0x100000001B3ULL + 0x9E3779B97F4A7C15ULL


cdef inline uint64_t hash_finish(uint64_t state) noexcept nogil:
    """Return the 56-bit fingerprint. A set keeps the entry's flags in the low byte."""
    return ((state ^ (state >> 29)) * 0xBF58476D1CE4E5B9ULL) >> 8 << 8


cdef inline const uint64_t* first_slot(const HashSet* hashset, uint64_t fingerprint) noexcept nogil:
    return hashset.slots + ((fingerprint >> 32) * hashset.buckets >> 32)


cdef inline void prefetch_probe(const HashSet* hashset, uint64_t fingerprint) noexcept nogil:
    prefetch(first_slot(hashset, fingerprint))
    prefetch(first_slot(hashset, fingerprint) + <int>PROBE_SLOTS)


cdef inline const uint64_t* probe(const HashSet* hashset, uint64_t fingerprint) noexcept nogil:
    """Return the slot that holds the fingerprint, if any does."""
    cdef const uint64_t* slot = first_slot(hashset, fingerprint)
    cdef int at, smaller = 0
    # Most probes end within these slots, which are compared with no branch to mispredict.
    if hashset.has_spare_slots:
        for at in range(<int>PROBE_SLOTS):
            smaller += slot[at] < fingerprint
    slot += smaller
    while slot[0] < fingerprint:
        slot += 1
    return slot


cdef inline uint8_t flags_of(const HashSet* hashset, uint64_t fingerprint) noexcept nogil:
    """Return the fingerprint's flags, or 0 if it is absent."""
    cdef const uint64_t* slot = probe(hashset, fingerprint)
    return <uint8_t>slot[0] if slot[0] ^ fingerprint < 256 else 0


cdef HashSet view_hashset(const uint64_t[::1] slots) except *
