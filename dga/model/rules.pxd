cimport cython
from libc.stdint cimport int16_t, uint8_t

from dga.model.features cimport Extraction, Featurizer

# One row of a model's `rules`. Its log-odds are linear in the four inputs below, and bend at `knee`.
cdef struct Rule:
    float sign  # 1 for a DGA family, whose rule can only raise a score; -1 for benign names, only lower it
    float letters_weight  # of the fit to the rule's own profile, by letters
    float words_weight  # the same by words
    float trees_weight  # of the trees' log-odds
    float competing_weight  # of the best competing family's fit
    float bias
    float knee
    float slope_past_knee
    float min_letters_fit  # the rule leaves a name that fits less alone


@cython.final
cdef class RuleSet:
    cdef Featurizer featurizer
    cdef const float[:, ::1] rows
    cdef readonly int count
    cdef const uint8_t[:, ::1] letter_profiles  # the rules' profiles without words, a row each, to fit in cache

    cdef bint any_applies(self, const Extraction* extraction) noexcept nogil
    cdef double apply(self, double tree_logit, const Extraction* extraction, int* profile) noexcept nogil

    cdef inline const Rule* rule(self, int index) noexcept nogil:
        return <const Rule*>&self.rows[index, 0]
