"""Apply the rules that `dga update` has learned. Each has a profile of its own, and adjusts the trees' log-odds."""

cimport cython
from libc.math cimport NAN

from dga._util.strings cimport StringArray
from dga.model.tokens cimport LENGTH_ROWS, SUFFIX_ROWS, UNITS_PER_NAT, WORD_COUNT_ROWS, position_bigram_token

import numpy as np

cdef Rule ZEROS
RULE_FIELDS = tuple(<object>ZEROS)  # Cython turns a struct into a dict of its fields, in order
ANY_FIT = -1e6


def rule_row(**fields):
    """Return a row for a model's `rules`, from fields of the struct `Rule`. By default it does not bend."""
    if unknown := fields.keys() - RULE_FIELDS:
        raise TypeError(f"a rule has no field {unknown.pop()!r}")
    fields = {"slope_past_knee": 1, "min_letters_fit": ANY_FIT} | fields
    return np.array([fields.get(name, 0) for name in RULE_FIELDS], np.float32)


@cython.final
cdef class RuleSet:
    """A model's learned rules, oldest first. Their profiles follow the synthetic families'."""

    def __cinit__(self, Featurizer featurizer not None, const float[:, ::1] rows not None):
        if rows.shape[1] != len(RULE_FIELDS) or featurizer.synthetic_end + rows.shape[0] > featurizer.width:
            raise ValueError("the learned rules do not match the profiles")
        self.featurizer = featurizer
        self.rows = rows
        self.count = rows.shape[0]
        profiles = np.asarray(featurizer.profiles)[: <int>WORD_COUNT_ROWS, featurizer.synthetic_end :]
        self.letter_profiles = np.ascontiguousarray(profiles[:, : self.count].T)

    @property
    def family_profiles(self):
        """The profile columns of the rules that are for DGA families."""
        return [self.featurizer.synthetic_end + index for index in range(self.count) if self.rule(index).sign > 0]

    cdef bint any_applies(self, const Extraction* extraction) noexcept nogil:
        """Return whether a name's letters fit some rule well enough. It needs only the cheap features."""
        cdef const uint8_t* profile
        cdef int index, at, fit, size = extraction.tokens.size
        for index in range(self.count):
            profile = &self.letter_profiles[index, 0]
            fit = profile[LENGTH_ROWS + size] + profile[SUFFIX_ROWS + extraction.tokens.suffix]
            for at in range(size):
                fit += profile[position_bigram_token(&extraction.tokens, at)]
            if nats(fit - 128 * (size + 2) - extraction.benign_log_ratio) >= self.rule(index).min_letters_fit:
                return True
        return False

    cdef double apply(self, double tree_logit, const Extraction* extraction, int* profile) noexcept nogil:
        """Return the log-odds after every rule. Set `profile` to that of the last rule that raised them."""
        cdef double rule_logit, logit = tree_logit, competing = best_trained_fit(extraction)
        cdef int index, column
        cdef const Rule* rule
        for index in range(self.count):
            rule, column = self.rule(index), self.featurizer.synthetic_end + index
            rule_logit = rule.bias + rule.trees_weight * tree_logit + rule.competing_weight * competing
            rule_logit += rule.letters_weight * nats(extraction.by_letters[column])
            rule_logit += rule.words_weight * extraction.by_words[column] / <int>UNITS_PER_NAT
            if rule_logit > rule.knee:
                rule_logit = rule.knee + (rule_logit - rule.knee) * rule.slope_past_knee
            if nats(extraction.by_letters[column]) >= rule.min_letters_fit:
                if rule.sign < 0:
                    logit = min(logit, rule_logit)
                elif rule_logit > logit:
                    logit, profile[0] = rule_logit, column
            competing = next_competing_fit(competing, rule, extraction.by_letters[column])
        return logit

    def competing_fits(self, StringArray names not None):
        """Return each name's fit to the best competing family, as a rule that is added next would see it."""
        fits = np.full(names.count, NAN)
        cdef double[::1] out = fits
        cdef Py_ssize_t row
        cdef int index, first = self.featurizer.synthetic_end
        cdef Extraction extraction
        with nogil:
            for row in range(names.count):
                if self.featurizer.extract(names, row, &extraction):
                    out[row] = best_trained_fit(&extraction)
                    for index in range(self.count):
                        out[row] = next_competing_fit(out[row], self.rule(index), extraction.by_letters[first + index])
        return fits


# A rule's best competing family is the DGA profile before it that fits the name best, by letters.

cdef inline double best_trained_fit(const Extraction* extraction) noexcept nogil:
    return max(extraction.row.named.family_letters_suffix, extraction.row.named.generic_letters)


cdef inline double next_competing_fit(double competing, const Rule* rule, int16_t fit) noexcept nogil:
    return competing if rule.sign < 0 else max(competing, nats(fit))


cdef inline double nats(int16_t units) noexcept nogil:
    return <double>units / <int>UNITS_PER_NAT
