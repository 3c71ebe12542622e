cimport cython
from libc.stdint cimport int8_t, int16_t, uint8_t, uint16_t

from dga._util.strings cimport StringArray
from dga.domains.parser cimport MAX_LABEL, Name, NameParser
from dga.model.tokens cimport SuffixIndex, Tokens
from dga.words.segmenter cimport Segmentations, Segmenter

# The one list of features. docs/model-card.md defines them. A model names those that it uses, so a field may be
# added anywhere.
cdef struct Features:
    # Cheap features, which need no segmentation. The prefilter reads only these.
    float length
    float digits
    float suffix
    float suffix_use
    float letters_mean
    float letters_total
    float gram_score
    # The others, starting with this one.
    float word_entropy
    float metric_entropy
    float matched_share
    float rarity_rate
    float family_letters
    float family_letters_suffix
    float family_words
    float family_words_suffix
    float generic_letters
    float family_both
    float highest_character
    float digit_switches
    float vowel_share
    float alternation
    float variety

cdef enum:
    FEATURE_SLOTS = 32  # a power of two, above the number of features
    MAX_PROFILES = 256
    LANES = 32  # profiles are summed this many at a time
    WORDS_DISCOUNT = 4  # words repeat what their letters have shown, so they weigh this much less

cdef union FeatureRow:
    Features named
    float values[FEATURE_SLOTS]

cdef struct Extraction:  # what is known of one name, filled in stage by stage
    Name name
    FeatureRow row
    Tokens tokens
    int benign_log_ratio  # log-likelihood of the label under the benign language model, against uniform
    # Each profile's fit: its log-likelihood ratio against benign names, suffix included, in 1/16 nat.
    int16_t by_letters[MAX_PROFILES]
    int16_t by_words[MAX_PROFILES]

cdef struct WordRows:  # the profile rows of a label's words
    int count
    const uint16_t* numbers[MAX_LABEL]
    const uint8_t* rows[MAX_LABEL + 1]


cdef inline int combined_fit(const Extraction* extraction, int profile) noexcept nogil:
    """Return the fit that picks the family hint, times WORDS_DISCOUNT."""
    return WORDS_DISCOUNT * extraction.by_letters[profile] + extraction.by_words[profile]


@cython.final
cdef class Featurizer:
    cdef readonly NameParser parser
    cdef readonly Segmenter segmenter
    # The profile table has columns for known families, then for synthetic ones, then for learned rules, and
    # then padding. No feature reads a learned rule's column.
    cdef readonly int known_end
    cdef readonly int synthetic_end
    cdef readonly int width
    cdef SuffixIndex suffix_index
    cdef const int8_t[:, ::1] fourgrams
    cdef const int8_t[::1] sixgrams
    cdef const int8_t[::1] length_bigrams
    cdef const float[:, ::1] suffixes
    cdef const uint16_t[::1] word_rows
    cdef const uint8_t[:, ::1] profiles

    cdef void tokenize(self, Extraction* extraction) noexcept nogil
    cdef void cheap_features(self, Extraction* extraction) noexcept nogil
    cdef void full_features(self, Extraction** extractions, int count) noexcept nogil
    cdef void find_word_rows(self, const Tokens* tokens, const Segmentations* best, WordRows* words) noexcept nogil
    cdef void letter_features(self, Extraction* extraction) noexcept nogil
    cdef void word_features(self, Extraction* extraction, WordRows* words) noexcept nogil
    cdef bint extract(self, StringArray names, Py_ssize_t row, Extraction* extraction) noexcept nogil

    cdef inline const uint8_t* profile_row(self, Py_ssize_t token) noexcept nogil:
        return &self.profiles[token, 0]
