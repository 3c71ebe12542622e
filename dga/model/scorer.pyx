"""The one scoring path: from a name as written to its score and decision, without the GIL."""

cimport cython
from libc.math cimport exp, expm1, log, log1p
from libc.stdint cimport INT16_MIN, int16_t, int32_t, uint8_t

from dga._util.hashset cimport HashSet, flags_of, prefetch_probe, view_hashset
from dga._util.strings cimport StringArray
from dga.domains.parser cimport ALLOWED, ESTABLISHED, SCORED, STATUS_COUNT, Name, Status, label_of
from dga.model.features cimport MAX_PROFILES, WORDS_DISCOUNT, Extraction, FeatureRow, Featurizer, combined_fit
from dga.model.rules cimport RuleSet
from dga.model.tokens cimport UNITS_PER_NAT
from dga.model.trees cimport MAX_ROWS, Ensemble, RowBlock, copy_rows

import numpy as np

from dga._util.hashset import build_hashset
from dga._util.strings import to_bytes

cdef enum:
    MILLION = 1_000_000  # scores are whole millionths, so every interface prints and compares the same
    NO_SCORE = -1
    BLOCK = 16  # names that go through each cheap step together, which prefetches what the next will read
    # A decision id is the parser's Status, or FLAGGED if no family fits, or FLAGGED + 1 + the profile that does.
    FLAGGED = STATUS_COUNT
    NAT = WORDS_DISCOUNT * UNITS_PER_NAT  # in a combined fit

SCORE_UNITS = MILLION
FIRST_FLAGGED = FLAGGED
cdef double KNEE = 3  # log-odds above this are compressed

cdef struct State:  # of one name, between the stages
    Extraction extraction
    Py_ssize_t row  # among the names
    double prefilter_output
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
        cdef State storage
        cdef State* state = &storage
        cdef Name* name = &state.extraction.name
        state.decision_id = self.featurizer.parser.read(<const uint8_t*>raw, len(raw), name)
        self.classify(&state, self.prefilter(&state, 1))
        if state.score == NO_SCORE:
            return None, state.score, state.decision_id
        domain = label_of(name)[:name.size - name.starts[name.registrable]].decode("ascii")
        return domain, state.score, state.decision_id

    def score_many(self, StringArray names not None):
        """Return each name's score and decision id."""
        scores, decision_ids = np.empty(names.count, np.int32), np.empty(names.count, np.int16)
        cdef int32_t[::1] score = scores
        cdef int16_t[::1] decision_id = decision_ids
        cdef uint8_t[:, ::1] storage = np.empty((min(names.count, <Py_ssize_t>MAX_ROWS), sizeof(State)), np.uint8)
        cdef State* states[MAX_ROWS]  # first those that wait for `classify`, and then the block being read
        cdef State* state
        cdef Py_ssize_t start = 0
        cdef int at, count, waiting = 0
        with nogil:
            for at in range(storage.shape[0]):
                states[at] = <State*>&storage[at, 0]
            while start < names.count:
                count = self.read(names, start, states + waiting)
                start, at = start + count, waiting
                waiting += self.prefilter(states + at, count)
                for state in states[waiting:at + count]:
                    score[state.row], decision_id[state.row] = state.score, state.decision_id
                if waiting > MAX_ROWS - BLOCK or start == names.count:
                    self.classify(states, waiting)
                    for state in states[:waiting]:
                        score[state.row], decision_id[state.row] = state.score, state.decision_id
                    waiting = 0
        return scores, decision_ids

    def reasons(self, StringArray names not None):
        """Return each name's index in REASONS, which is 0 if the model would score it, without scoring any."""
        indices = np.empty(names.count, np.uint8)
        cdef uint8_t[::1] out = indices
        cdef Py_ssize_t start = 0, at, count
        cdef State storage[BLOCK]
        cdef State* states[BLOCK]
        with nogil:
            for at in range(<int>BLOCK):
                states[at] = &storage[at]
            while start < names.count:
                count = self.read(names, start, states)
                self.look_up(states, count)
                for at in range(count):
                    out[start + at] = states[at].decision_id
                start += count
        return indices

    def logits(self, const float[:, :] matrix not None):
        """Return the log-odds of DGA for each row of features, before any learned rule."""
        logits, prefilter_outputs = np.empty((2, matrix.shape[0]))
        cdef double[::1] out = logits, outputs = prefilter_outputs
        cdef RowBlock block
        cdef Py_ssize_t row, start = 0
        with nogil:
            while copy_rows(matrix, start, &block):
                self.ensemble.prefilter(block.rows, block.count, &outputs[start])
                self.ensemble.logits(block.rows, block.count, &out[start])
                start += block.count
            for row in range(start):
                out[row] = self.base_logit(outputs[row], out[row])
        return logits

    cdef int read(self, StringArray names, Py_ssize_t start, State** states) noexcept nogil:
        """Find the hosts in a block of names, and return how many it has."""
        cdef int at, count = min(names.count - start, <Py_ssize_t>BLOCK)
        for at in range(count):
            states[at].row = start + at
            states[at].decision_id = self.featurizer.parser.read(
                names.start(start + at), names.size(start + at), &states[at].extraction.name
            )
        return count

    cdef void look_up(self, State** states, int count) noexcept nogil:
        """Find each host's registrable domain, and whether it is allowed or established."""
        cdef State* state
        cdef Name* name
        for state in states[:count]:
            name = &state.extraction.name
            if state.decision_id == SCORED:
                state.decision_id = self.featurizer.parser.find_suffix(name)
            state.score = 0 if state.decision_id == SCORED else NO_SCORE
            if state.decision_id == SCORED:
                prefetch_probe(&self.established, name.zones[name.registrable])
        for state in states[:count]:
            if state.decision_id == SCORED:
                state.decision_id = self.listed(&state.extraction.name)

    cdef int prefilter(self, State** states, int count) noexcept nogil:
        """Score the names that need no full features. Move the others to the front, and return how many."""
        cdef FeatureRow* rows[BLOCK]
        cdef double outputs[BLOCK]
        cdef State* state
        cdef int at, unlisted = 0, passed = 0
        self.look_up(states, count)
        for at in range(count):
            state = states[at]
            if state.decision_id == SCORED:
                self.featurizer.tokenize(&state.extraction)
                states[at], states[unlisted], rows[unlisted] = states[unlisted], state, &state.extraction.row
                unlisted += 1
        for state in states[:unlisted]:
            self.featurizer.cheap_features(&state.extraction)
        self.ensemble.prefilter(rows, unlisted, outputs)
        for at in range(unlisted):
            state = states[at]
            state.prefilter_output, state.score = outputs[at], odds_to_score(prefilter_odds(outputs[at]))
            states[at], states[passed] = states[passed], state
            passed += self.needs_full_features(state)
        return passed

    cdef inline bint needs_full_features(self, const State* state) noexcept nogil:
        if self.rules.count and self.rules.any_applies(&state.extraction):
            return True
        return (state.prefilter_output >= self.prefilter_threshold) | (state.score > self.threshold)

    cdef inline Status listed(self, const Name* name) noexcept nogil:
        """Return ALLOWED or ESTABLISHED, or SCORED for a name on neither list."""
        cdef int depth
        for depth in range(name.labels if self.has_allowed else 0):
            if flags_of(&self.allowed, name.zones[depth]):
                return ALLOWED
        return ESTABLISHED if flags_of(&self.established, name.zones[name.registrable]) else SCORED

    cdef void classify(self, State** states, int count) noexcept nogil:
        """Compute each name's score and, for a flagged one, the family hint."""
        cdef Extraction* extractions[MAX_ROWS]
        cdef FeatureRow* rows[MAX_ROWS]
        cdef double logits[MAX_ROWS]
        cdef double logit
        cdef State* state
        cdef int at, profile
        for at in range(count):
            extractions[at], rows[at] = &states[at].extraction, &states[at].extraction.row
        self.featurizer.full_features(extractions, count)
        self.ensemble.logits(rows, count, logits)
        for at in range(count):
            state, profile = states[at], -1
            logit = self.base_logit(state.prefilter_output, logits[at])
            state.score = to_score(self.rules.apply(logit, &state.extraction, &profile) if self.rules.count else logit)
            if state.score > self.threshold:
                state.decision_id = FLAGGED + 1 + (profile if profile >= 0 else self.best_profile(&state.extraction))

    cdef inline double base_logit(self, double prefilter_output, double ensemble_logit) noexcept nogil:
        if prefilter_output >= self.prefilter_threshold:
            return ensemble_logit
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


cdef inline double prefilter_odds(double probability) noexcept nogil:
    return probability + 1e-7  # so small a probability is nearly its own odds


cdef inline int32_t to_score(double logit) noexcept nogil:
    """Map log-odds to millionths. High ones are compressed, so that the surest names do not all tie at 1."""
    if logit > KNEE:
        logit = KNEE + log1p(logit - KNEE)
    return odds_to_score(exp(logit))


cdef inline int32_t odds_to_score(double odds) noexcept nogil:
    return <int32_t>(<int>MILLION * odds / (1 + odds) + 0.5)


def to_logit(int millionths):
    """Return the log-odds above which a score exceeds `millionths`."""
    cdef double logit = log((millionths + 0.5) / max(<int>MILLION - millionths - 0.5, 0.5))
    return KNEE + expm1(logit - KNEE) if logit > KNEE else logit
