"""Segment a label into dictionary words, in two ways: by lowest entropy, and by word frequency."""

cimport cython

from dga.words.trie cimport LETTERS, check_trie, first_child, letter_code, letter_of, rarity_of

import math
import re
from typing import NamedTuple

from dga.errors import InputError

ALPHABET_SIZE = 37
# -p log p falls to 0 as p nears 1, so a character in no word costs the function's maximum.
PEAK_ENTROPY = math.log2(math.e) / math.e

cdef enum:
    WORD_COST = 4  # added to each word's rarity, to favour fewer words
    UNMATCHED_COST = 11  # of a character in no word

cdef struct Lattice:
    Match words[MAX_LABEL + 1][MAX_LABEL]  # [n][at] is the nth shortest word that starts at `at`
    uint8_t count[MAX_LABEL]


class Word(NamedTuple):
    text: str
    entropy: float
    matched: bool


def word_entropies(words_by_size):
    """Return the entropy of one word of each length, given how many words have that length."""
    shares = [count / ALPHABET_SIZE**size for size, count in enumerate(words_by_size)]
    return [PEAK_ENTROPY if not 0 < p < 1 / math.e else -p * math.log2(p) for p in shares]


@cython.final
cdef class Segmenter:
    """Searches a trie from `dga.words.trie.build_trie`. `entropies[n]` is the entropy of a word of n letters."""

    def __cinit__(self, trie, const double[::1] entropies not None):
        cdef const uint32_t[::1] nodes = trie
        check_trie(nodes)
        self.trie = trie
        self.nodes = &nodes[0]
        if entropies.shape[0] != MAX_LABEL + 1 or not all(0 <= entropy <= 1 for entropy in entropies):
            raise ValueError("the word entropies are out of range")
        for size in range(MAX_LABEL + 1):
            self.entropy_by_size[size] = <int64_t>(entropies[size] / bits(1))

    cdef void search(self, const uint8_t* label, int size, Segmentations* best) noexcept nogil:
        cdef Lattice lattice
        find_words(self.nodes, label, size, &lattice)
        best.entropy[size] = best.cost[size] = 0
        descend(label, 0, size, &lattice, self.entropy_by_size, best)

    def segment(self, str label not None):
        """Return the words of the segmentation with the lowest entropy. Hyphens separate words and are left out."""
        if not (label.isascii() and re.fullmatch(r"[\w-]{1,63}", label)):
            raise InputError(f"{label!r} is not a label: 1 to 63 letters, digits, hyphens or underscores")
        label = label.lower()
        cdef bytes raw = label.encode()
        cdef Segmentations best
        self.search(<const uint8_t*>raw, len(raw), &best)
        cdef int at = 0, end
        words = []
        while at < len(raw):
            end = at + best.by_entropy[at].size
            if label[at] != "-":
                entropy = bits(best.entropy[at] - best.entropy[end])
                words.append(Word(label[at:end], entropy, best.by_entropy[at].slot != 0))
            at = end
        return words


cdef inline void find_words(
    const uint32_t* nodes, const uint8_t* label, int size, Lattice* lattice
) noexcept nogil:
    """Walk the trie from every position at once, without branching, so that the memory reads overlap."""
    cdef uint8_t letters[MAX_LABEL + 2]
    cdef uint8_t starts[MAX_LABEL]
    cdef uint32_t slots[MAX_LABEL]
    cdef uint32_t reached[MAX_LABEL]
    cdef int walk, alive, walks = size, depth = 0, start
    cdef uint32_t node, letter
    cdef bint found
    cdef Match* word
    for start in range(size):
        letters[start] = letter_code(label[start])
        starts[start] = start
        slots[start] = first_child(nodes[0]) + letters[start]
        lattice.count[start] = 0
    letters[size] = letters[size + 1] = LETTERS - 1
    while walks:
        for walk in range(walks):
            reached[walk] = nodes[slots[walk]]
        alive = 0
        for walk in range(walks):
            start = starts[walk]
            letter = letters[start + depth]
            node = reached[walk]
            found = (letter_of(node) == letter) & (letter != LETTERS - 1)
            word = &lattice.words[lattice.count[start]][start]
            word.slot = slots[walk]
            word.size = depth + 1
            word.cost = rarity_of(node) + WORD_COST
            lattice.count[start] += found & (rarity_of(node) != 0)
            starts[alive] = start
            slots[alive] = first_child(node) + letters[start + depth + 1]
            alive += found
        walks = alive
        depth += 1


cdef void descend(
    const uint8_t* label, int at, int size, const Lattice* lattice, const int64_t* entropy_by_size, Segmentations* best
) noexcept nogil:
    """Search depth first, with `best` as the memo: solve the label from `at + 1` on, and then from `at`."""
    if at + 1 < size:
        descend(label, at + 1, size, lattice, entropy_by_size, best)
    cdef bint unmatched = label[at] != c'-'
    cdef Match alone = Match(0, 1, UNMATCHED_COST * unmatched)
    cdef int64_t entropy, min_entropy = best.entropy[at + 1] + entropy_by_size[0] * unmatched
    cdef int index, cost, min_cost = best.cost[at + 1] + alone.cost
    cdef const Match* word
    cdef const Match* by_entropy = &alone
    cdef const Match* by_frequency = &alone
    for index in range(lattice.count[at]):
        word = &lattice.words[index][at]
        entropy = best.entropy[at + word.size] + entropy_by_size[word.size]
        by_entropy = word if entropy <= min_entropy else by_entropy  # ties go to the longer word
        min_entropy = min(entropy, min_entropy)
        cost = best.cost[at + word.size] + word.cost
        by_frequency = word if cost <= min_cost else by_frequency
        min_cost = min(cost, min_cost)
    best.entropy[at] = min_entropy
    best.by_entropy[at] = by_entropy[0]
    best.cost[at] = min_cost
    best.by_frequency[at] = by_frequency[0]
