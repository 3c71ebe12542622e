"""Compile words into a double-array trie, where one step is one memory read."""

from dga._util.strings cimport StringArray

import numpy as np

from dga.errors import InputError

cdef Py_ssize_t MAX_NODES = 1 << (32 - LETTER_BITS - RARITY_BITS)
MAX_RARITY = (1 << RARITY_BITS) - 1


def build_trie(rarities):
    """Return the nodes for a mapping from words, of a-z and 0-9, to rarities from 1 to MAX_RARITY."""
    ordered = sorted(rarities)
    cdef StringArray words = StringArray.of(ordered)
    cdef uint32_t[::1] nodes = np.zeros(MAX_NODES, np.uint32)
    cdef uint8_t[::1] taken = np.zeros(MAX_NODES, np.uint8)
    cdef Py_ssize_t slot, depth, first, last, row, base, free = 1, top = 0
    cdef int letter
    # Breadth first, so that the nodes that most walks visit lie together.
    queue = [(0, 0, 0, words.count)] if words.count else []
    for slot, depth, first, last in queue:
        if words.size(first) == depth:
            nodes[slot] |= rarities[ordered[first]] << LETTER_BITS
            first += 1
        starts = [row for row in range(first, last)
                  if row == first or words.start(row)[depth] != words.start(row - 1)[depth]]
        if not starts:
            continue  # base 0 is given to no parent, so every step from a leaf fails
        letters = bytes([letter_code(words.start(row)[depth]) for row in starts])
        base = free = max(free, top - 8 * LETTERS)
        while taken[base] or not has_room(&nodes[base], letters, len(letters)):
            base += 1
        top = max(top, base)
        if top + 3 * LETTERS > MAX_NODES:
            raise InputError("too many words: the dictionary holds about a million")
        taken[base] = True
        nodes[slot] |= <uint32_t>base << (LETTER_BITS + RARITY_BITS)
        for letter, first, end in zip(letters, starts, [*starts[1:], last]):
            nodes[base + letter] = letter
            queue.append((base + letter, depth + 1, first, end))
    return np.array(nodes[:top + LETTERS])


cdef bint has_room(const uint32_t* slots, const uint8_t* letters, Py_ssize_t count) noexcept:
    cdef Py_ssize_t at
    for at in range(count):
        if slots[letters[at]]:
            return False
    return True


cdef check_trie(const uint32_t[::1] nodes):
    if nodes.shape[0] == 0 or first_child(np.max(nodes)) + LETTERS > nodes.shape[0]:
        raise ValueError("a trie node points outside the trie")
