"""Segment a label into dictionary words, in two ways: by lowest entropy, and by word frequency."""

cimport cython

from dga._util.prefetch cimport prefetch
from dga.words.trie cimport NO_LETTER, check_trie, first_child, letter_code, letter_of, rarity_of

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
    MAX_TEXT = 200  # letters in a lattice

cdef struct Lattice:  # the words in some labels
    uint8_t letters[MAX_TEXT + 1]  # with NO_LETTER after each label
    int size
    Match words[MAX_LABEL + 1][MAX_TEXT]  # [n][at] is the nth shortest word that starts at `at`
    uint8_t count[MAX_TEXT]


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

    cdef void search_many(self, Segmentations* labels, int count) noexcept nogil:
        """Fill in each label's segmentations. Several share a walk of the trie, whose memory reads then overlap."""
        cdef Lattice lattice
        cdef Segmentations* best
        cdef int start, index, end = 0, first = 0
        while first < count:
            lattice.size = 0
            while end < count and lattice.size + labels[end].size < MAX_TEXT:
                append(&lattice, labels[end].label, labels[end].size)
                end += 1
            find_words(self.nodes, &lattice)
            start = 0
            for index in range(first, end):
                best = &labels[index]
                best.entropy[best.size] = best.cost[best.size] = 0
                descend(0, &lattice, start, self.entropy_by_size, best)
                start += best.size + 1
            first = end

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


cdef inline void append(Lattice* lattice, const uint8_t* label, int size) noexcept nogil:
    cdef uint8_t* letters = lattice.letters + lattice.size
    cdef int at
    for at in range(size):
        letters[at] = letter_code(label[at])
    letters[size] = letters[size + 1] = NO_LETTER
    lattice.size += size + 1


cdef inline void find_words(const uint32_t* nodes, Lattice* lattice) noexcept nogil:
    """Walk the trie from every position at once, without branching, so that the memory reads overlap."""
    cdef const uint8_t* letters = lattice.letters
    cdef uint32_t starts[MAX_TEXT]
    cdef uint32_t slots[MAX_TEXT]
    cdef int walk, alive, walks = lattice.size, depth = 0, start
    cdef uint32_t node, letter
    cdef bint found
    cdef Match* word
    for start in range(walks):
        starts[start] = start
        slots[start] = first_child(nodes[0]) + letters[start]
        lattice.count[start] = 0
    while walks:
        alive = 0
        for walk in range(walks):
            start = starts[walk]
            letter = letters[start + depth]
            node = nodes[slots[walk]]
            found = (letter_of(node) == letter) & (letter != NO_LETTER)
            word = &lattice.words[lattice.count[start]][start]
            word.slot = slots[walk]
            word.size = depth + 1
            word.cost = rarity_of(node) + WORD_COST
            lattice.count[start] += found & (rarity_of(node) != 0)
            starts[alive] = start
            slots[alive] = first_child(node) + letters[start + depth + 1]
            prefetch(nodes + slots[alive])
            alive += found
        walks = alive
        depth += 1


cdef void descend(
    int at, const Lattice* lattice, int start, const int64_t* entropy_by_size, Segmentations* best
) noexcept nogil:
    """Search depth first, with `best` as the memo: solve the label from `at + 1` on, and then from `at`.

    The label is at `start` in the lattice.
    """
    if at + 1 < best.size:
        descend(at + 1, lattice, start, entropy_by_size, best)
    cdef bint unmatched = best.label[at] != c'-'
    cdef Match alone = Match(0, 1, UNMATCHED_COST * unmatched)
    cdef int64_t entropy, min_entropy = best.entropy[at + 1] + entropy_by_size[0] * unmatched
    cdef int index, cost, min_cost = best.cost[at + 1] + alone.cost
    cdef const Match* word
    cdef const Match* by_entropy = &alone
    cdef const Match* by_frequency = &alone
    for index in range(lattice.count[start + at]):
        word = &lattice.words[index][start + at]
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
