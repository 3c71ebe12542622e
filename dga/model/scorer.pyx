"""The one scoring path: from a name as written to its score and decision, without the GIL."""

cimport cython
from libc.math cimport exp, expm1, log, log1p
from libc.stdint cimport INT16_MIN, int16_t, int32_t, uint8_t

from dga._util.hashset cimport HashSet, first_slot, flags_of, view_hashset
from dga._util.prefetch cimport prefetch
from dga._util.strings cimport StringArray
from dga.domains.parser cimport ALLOWED, ESTABLISHED, SCORED, STATUS_COUNT, Name, Status, label_of
from dga.model.features cimport MAX_PROFILES, WORDS_DISCOUNT, Extraction, FeatureRow, Featurizer, combined_fit
from dga.model.rules cimport RuleSet
from dga.model.tokens cimport UNITS_PER_NAT
from dga.model.trees cimport Ensemble, check_matrix, copy_row

import numpy as np

from dga._util.hashset import build_hashset
from dga._util.strings import to_bytes

cdef enum:
    MILLION = 1_000_000  # scores are whole millionths, so every interface prints and compares the same
    NO_SCORE = -1
    IN_FLIGHT = 4  # names whose stages are interleaved, rounded up to a power of two
    # A decision id is the parser's Status, or FLAGGED if no family fits, or FLAGGED + 1 + the profile that does.
    FLAGGED = STATUS_COUNT
    NAT = WORDS_DISCOUNT * UNITS_PER_NAT  # in a combined fit

SCORE_UNITS = MILLION
FIRST_FLAGGED = FLAGGED
cdef double KNEE = 3  # log-odds above this are compressed

cdef struct State:  # of one name, between the stages
    Name name
    Extraction extraction
    float prefilter_output
    bint needs_full_features
    int32_t score
    int16_t decision_id


@cython.final
cdef class Scorer:
    """Scores names, and flags those above `threshold`, in millionths. By default it flags none.

    Names in the hash set `established`, or under a zone in `allowed`, score 0 and skip the model.
    """

    cdef readonly Featurizer featurizer
    cdef readonly Ensemble ensemble
    cdef readonly RuleSet rules
    cdef float prefilter_threshold
    cdef readonly float family_lead, synthetic_lead
    cdef int32_t threshold
    cdef object arrays  # keeps alive what the two sets point into
    cdef HashSet established
    cdef HashSet allowed
    cdef bint has_allowed

    def __cinit__(
        self,
        Featurizer featurizer not None,
        Ensemble ensemble not None,
        rules,
        float prefilter_threshold,
        hint_leads,
        int threshold=MILLION,
        established=None,
        allowed=None,
    ):
        self.featurizer = featurizer
        self.ensemble = ensemble
        self.rules = RuleSet(featurizer, rules)
        self.prefilter_threshold = prefilter_threshold
        self.family_lead, self.synthetic_lead = hint_leads
        self.threshold = threshold
        self.has_allowed = allowed is not None
        self.arrays = [build_hashset([]) if names is None else names for names in (established, allowed)]
        self.established, self.allowed = view_hashset(self.arrays[0]), view_hashset(self.arrays[1])

    def flagging(self, int threshold, established=None, allowed=None):
        """Return a scorer of the same model, with this threshold and these sets."""
        model = self.featurizer, self.ensemble, self.rules.rows, self.prefilter_threshold
        return Scorer(*model, (self.family_lead, self.synthetic_lead), threshold, established, allowed)

    def score(self, text):
        """Return one name's registrable domain or None, its score and its decision id."""
        cdef bytes raw = to_bytes(text)
        cdef State state
        self.parse(<const uint8_t*>raw, len(raw), &state)
        self.prefilter(&state)
        self.classify(&state)
        if state.score == NO_SCORE:
            return None, state.score, state.decision_id
        domain = label_of(&state.name)[:state.name.size - state.name.starts[state.name.registrable]].decode("ascii")
        return domain, state.score, state.decision_id

    def score_many(self, StringArray names not None):
        """Return each name's score and decision id."""
        scores, decision_ids = np.empty(names.count, np.int32), np.empty(names.count, np.int16)
        cdef int32_t[::1] score = scores
        cdef int16_t[::1] decision_id = decision_ids
        cdef Py_ssize_t row
        cdef State states[IN_FLIGHT]
        cdef State* state
        with nogil:
            # A software pipeline: each stage prefetches what the next will read, and other names run meanwhile.
            for row in range(names.count + 2):
                if row < names.count:
                    self.parse(names.start(row), names.size(row), &states[row % IN_FLIGHT])
                if 1 <= row <= names.count:
                    self.prefilter(&states[(row - 1) % IN_FLIGHT])
                if row >= 2:
                    state = &states[(row - 2) % IN_FLIGHT]
                    self.classify(state)
                    score[row - 2], decision_id[row - 2] = state.score, state.decision_id
        return scores, decision_ids

    def reasons(self, StringArray names not None):
        """Return each name's index in REASONS, which is 0 if the model would score it, without scoring any."""
        indices = np.empty(names.count, np.uint8)
        cdef uint8_t[::1] out = indices
        cdef Py_ssize_t row
        cdef Name name
        with nogil:
            for row in range(names.count):
                out[row] = self.featurizer.parser.parse(names.start(row), names.size(row), &name)
                if out[row] == SCORED:
                    out[row] = self.listed(&name)
        return indices

    def logits(self, const float[:, :] matrix not None):
        """Return the log-odds of DGA for each row of features, before any learned rule."""
        check_matrix(matrix)
        logits = np.empty(matrix.shape[0])
        cdef double[::1] out = logits
        cdef FeatureRow row
        cdef Py_ssize_t index
        with nogil:
            for index in range(matrix.shape[0]):
                copy_row(matrix, index, &row)
                out[index] = self.base_logit(self.ensemble.prefilter(&row), &row)
        return logits

    cdef inline void parse(self, const uint8_t* text, Py_ssize_t size, State* state) noexcept nogil:
        """Stage 1: find the registrable label, and tokenize it."""
        state.decision_id = self.featurizer.parser.parse(text, size, &state.name)
        state.score = 0 if state.decision_id == SCORED else NO_SCORE
        if state.decision_id == SCORED:
            prefetch(first_slot(&self.established, state.name.zones[state.name.registrable]))
            self.featurizer.tokenize(&state.name, &state.extraction)

    cdef inline void prefilter(self, State* state) noexcept nogil:
        """Stage 2: finish with allowed and established names, and run the prefilter tree on the others."""
        if state.decision_id == SCORED:
            state.decision_id = self.listed(&state.name)
        if state.decision_id != SCORED:
            return
        self.featurizer.cheap_features(&state.name, &state.extraction)
        state.prefilter_output = self.ensemble.prefilter(&state.extraction.row)
        state.needs_full_features = state.prefilter_output >= self.prefilter_threshold or (
            self.rules.count and self.rules.any_applies(&state.extraction)
        )
        if state.needs_full_features:
            self.featurizer.prefetch_profiles(&state.extraction)

    cdef inline Status listed(self, const Name* name) noexcept nogil:
        """Return ALLOWED or ESTABLISHED, or SCORED for a name on neither list."""
        cdef int depth
        for depth in range(name.labels if self.has_allowed else 0):
            if flags_of(&self.allowed, name.zones[depth]):
                return ALLOWED
        return ESTABLISHED if flags_of(&self.established, name.zones[name.registrable]) else SCORED

    cdef inline void classify(self, State* state) noexcept nogil:
        """Stage 3: compute the score and, for a flagged name, the family hint."""
        if state.decision_id != SCORED:
            return
        cdef Extraction* extraction = &state.extraction
        cdef int profile = -1
        cdef double logit, odds = prefilter_odds(state.prefilter_output)
        if state.needs_full_features:
            self.featurizer.full_features(&state.name, extraction)
            logit = self.base_logit(state.prefilter_output, &extraction.row)
            state.score = to_score(self.rules.apply(logit, extraction, &profile) if self.rules.count else logit)
        else:
            state.score = <int32_t>(<int>MILLION * odds / (1 + odds) + 0.5)
        if state.score > self.threshold:
            if not state.needs_full_features:
                self.featurizer.full_features(&state.name, extraction)
            state.decision_id = FLAGGED + 1 + (profile if profile >= 0 else self.best_profile(extraction))

    cdef inline double base_logit(self, float prefilter_output, FeatureRow* row) noexcept nogil:
        if prefilter_output >= self.prefilter_threshold:
            return self.ensemble.logit(row)
        return log(prefilter_odds(prefilter_output))

    cdef inline int best_profile(self, const Extraction* extraction) noexcept nogil:
        """Return the profile of the family hint, or -1 unless one family clearly fits best."""
        cdef int known = self.featurizer.known_end, trained = self.featurizer.synthetic_end
        cdef int column, best = 0, second = 256 * INT16_MIN, synthetic_fit = INT16_MIN
        cdef int ranks[MAX_PROFILES]  # fit and column in one number, so that the loops have no branch
        for column in range(known):
            ranks[column] = combined_fit(extraction, column) * 256 + 255 - column
            best = max(best, ranks[column])
        for column in range(known):
            second = max(second, ranks[column] if ranks[column] < best else 256 * INT16_MIN)
        cdef int best_fit = best >> 8, second_fit = second >> 8
        best = 255 - (best & 255) if best_fit else -1
        for column in range(known, trained):
            synthetic_fit = max(synthetic_fit, combined_fit(extraction, column))
        if best_fit < max(second_fit + self.family_lead * <int>NAT, synthetic_fit + self.synthetic_lead * <int>NAT):
            best, best_fit = -1, max(best_fit, synthetic_fit)
        for column in range(trained, trained + self.rules.count):  # a family that the user taught needs no lead
            if self.rules.rule(column - trained).sign > 0 and combined_fit(extraction, column) > best_fit:
                best, best_fit = column, combined_fit(extraction, column)
        return best


cdef inline double prefilter_odds(float probability) noexcept nogil:
    return probability + 1e-7  # so small a probability is nearly its own odds


cdef inline int32_t to_score(double logit) noexcept nogil:
    """Map log-odds to millionths. High ones are compressed, so that the surest names do not all tie at 1."""
    if logit > KNEE:
        logit = KNEE + log1p(logit - KNEE)
    return <int32_t>(<int>MILLION / (1 + exp(-logit)) + 0.5) if logit > -30 else 0


def to_logit(int millionths):
    """Return the log-odds above which a score exceeds `millionths`."""
    cdef double logit = log((millionths + 0.5) / max(<int>MILLION - millionths - 0.5, 0.5))
    return KNEE + expm1(logit - KNEE) if logit > KNEE else logit
