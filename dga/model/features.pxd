cimport cython
from libc.stdint cimport int8_t, int16_t, uint8_t, uint16_t

from dga.domains.parser cimport Name, NameParser
from dga.words.segmenter cimport Segmenter
from dga._util.strings cimport StringArray
from dga.model.tokens cimport Spelling

cdef enum Feature:  # in the order of FEATURES
    LENGTH
    DIGITS
    SUFFIX
    SUFFIX_USE
    LETTERS_MEAN
    LETTERS_TOTAL
    GRAM_SCORE
    QUICK_FEATURES
    WORD_ENTROPY = QUICK_FEATURES
    METRIC_ENTROPY
    MATCHED_SHARE
    RARITY_RATE
    FAMILY_LETTERS
    FAMILY_LETTERS_SUFFIX
    FAMILY_WORDS
    FAMILY_WORDS_SUFFIX
    GENERIC_LETTERS
    FAMILY_BOTH
    FEATURE_COUNT

cdef enum:
    MAX_PROFILES = 256
    LANES = 32  # profiles are added this many at a time
    WORDS_DISCOUNT = 4  # words overlap the letters that spell them, so they say less about a family

cdef struct Evidence:
    float features[FEATURE_COUNT + 1]  # the trees keep the last for themselves
    Spelling spelling
    int benign_fit
    # How much better than benign names each family explains the name, in table units.
    int16_t by_letters[MAX_PROFILES]
    int16_t by_words[MAX_PROFILES]


cdef inline int family_fit(const Evidence* evidence, int profile) noexcept nogil:
    """Weigh the two views of a family."""
    return WORDS_DISCOUNT * evidence.by_letters[profile] + evidence.by_words[profile]


@cython.final
cdef class Featurizer:
    cdef readonly NameParser parser
    cdef readonly Segmenter segmenter
    cdef readonly int width
    # Profiles are of known families, then of synthetic ones, then of lessons, which the trees never see.
    cdef readonly int known
    cdef readonly int trained
    cdef const int8_t[:, ::1] quads
    cdef const int8_t[::1] long_grams
    cdef const int8_t[::1] sized_pairs
    cdef const float[:, ::1] suffixes
    cdef const uint16_t[::1] word_rows
    cdef const uint8_t[:, ::1] profiles

    cdef void open(self, const Name* name, Evidence* evidence) noexcept nogil
    cdef void glance(self, const Name* name, Evidence* evidence) noexcept nogil
    cdef void fetch_profiles(self, const Evidence* evidence) noexcept nogil
    cdef void study(self, const Name* name, Evidence* evidence) noexcept nogil
    cdef tuple examine_all(self, StringArray names, int profiles)

    cdef inline const uint8_t* row(self, Py_ssize_t number) noexcept nogil:
        return &self.profiles[number, 0]
