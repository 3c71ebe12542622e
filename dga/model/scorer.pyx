"""The one scoring path: from a name as written to its score and outcome, without the GIL."""

cimport cython
from libc.math cimport exp, expm1, log, log1p
from libc.stdint cimport int16_t, int32_t, uint8_t

from dga.model.features cimport FAMILY_LETTERS_SUFFIX, FEATURE_COUNT, GENERIC_LETTERS, Evidence, Featurizer, family_fit
from dga._util.hashset cimport HashSet, flags_of, home, view_hashset
from dga.domains.parser cimport ALLOWED, ESTABLISHED, SCORED, STATUS_COUNT, Name, label_of
from dga._util.prefetch cimport prefetch
from dga._util.strings cimport StringArray
from dga.model.tokens cimport UNITS_PER_NAT
from dga.model.trees cimport Ensemble

import numpy as np

from dga._util.strings import to_bytes

cdef enum:
    MILLION = 1_000_000  # scores are whole millionths, so every interface prints and compares the same
    NO_SCORE = -1
    IN_FLIGHT = 4
    # An outcome is a Status, or says that the name is flagged: as no known family, or as a profile's.
    FLAGGED = STATUS_COUNT

cdef enum:  # the columns of `lessons`
    SIGN
    LETTERS_WEIGHT
    WORDS_WEIGHT
    BASE_WEIGHT
    RIVAL_WEIGHT
    BIAS
    LESSON_KNEE
    SLOPE_PAST_KNEE
    LESSON_COLUMNS

SCORE_UNITS = MILLION
FIRST_FLAGGED = FLAGGED
LESSON_WIDTH = LESSON_COLUMNS
cdef double KNEE = 3

cdef struct Case:
    Name name
    Evidence evidence
    float chance  # of DGA, by the gate
    bint needs_study
    int32_t score
    int16_t outcome


@cython.final
cdef class Scorer:
    """Flags the names whose score, in millionths, is above `threshold`. `known` and `allowed` are tables."""

    cdef readonly Featurizer featurizer
    cdef readonly Ensemble ensemble
    cdef float gate_cut
    cdef const float[:, ::1] lessons
    cdef int32_t threshold
    cdef object tables  # keeps alive what the two below point into
    cdef HashSet known
    cdef HashSet allowed
    cdef bint allows_any

    def __cinit__(self, arrays, int threshold, known, allowed=None):
        self.featurizer = Featurizer(arrays)
        self.ensemble = Ensemble(arrays)
        self.gate_cut = arrays["gate_cut"].item()
        self.lessons = arrays["lessons"]
        self.threshold = threshold
        self.tables = known, allowed
        self.known = view_hashset(known)
        self.allows_any = allowed is not None
        if self.allows_any:
            self.allowed = view_hashset(allowed)
        if not (
            self.lessons.shape[1] == LESSON_COLUMNS
            and self.featurizer.trained + len(self.lessons) <= self.featurizer.width
            and np.isfinite(self.lessons).all()
        ):
            raise ValueError("the lessons do not fit the profiles")

    def score(self, text):
        """Return one name's registrable domain or None, its score and its outcome."""
        cdef bytes raw = to_bytes(text)
        cdef Case case
        self.open(<const uint8_t*>raw, len(raw), &case)
        self.screen(&case)
        self.judge(&case)
        if case.score == NO_SCORE:
            return None, case.score, case.outcome
        domain = label_of(&case.name)[:case.name.size - case.name.starts[case.name.scored]].decode("ascii")
        return domain, case.score, case.outcome

    def score_many(self, StringArray names not None):
        """Return each name's score and outcome."""
        scores, outcomes = np.empty(names.count, np.int32), np.empty(names.count, np.int16)
        cdef int32_t[::1] score = scores
        cdef int16_t[::1] outcome = outcomes
        cdef Py_ssize_t row
        cdef Case cases[IN_FLIGHT]
        cdef Case* case
        with nogil:
            # Each step sends for the memory that the next will read, and other names fill the wait.
            for row in range(names.count + 2):
                if row < names.count:
                    self.open(names.start(row), names.size(row), &cases[row % IN_FLIGHT])
                if 1 <= row <= names.count:
                    self.screen(&cases[(row - 1) % IN_FLIGHT])
                if row >= 2:
                    case = &cases[(row - 2) % IN_FLIGHT]
                    self.judge(case)
                    score[row - 2], outcome[row - 2] = case.score, case.outcome
        return scores, outcomes

    def logits(self, const float[:, :] matrix not None):
        """Return the log-odds of DGA for each row of features, before any lesson."""
        if matrix.shape[1] != FEATURE_COUNT:
            raise ValueError(f"expected {FEATURE_COUNT} features")
        logits = np.empty(matrix.shape[0])
        cdef double[::1] out = logits
        cdef float features[FEATURE_COUNT + 1]
        cdef Py_ssize_t row
        cdef int column
        with nogil:
            for row in range(matrix.shape[0]):
                for column in range(<int>FEATURE_COUNT):
                    features[column] = matrix[row, column]
                out[row] = self.base_logit(self.ensemble.gate(features), features)
        return logits

    cdef inline void open(self, const uint8_t* text, Py_ssize_t size, Case* case) noexcept nogil:
        case.outcome = self.featurizer.parser.parse(text, size, &case.name)
        case.score = 0 if case.outcome == SCORED else NO_SCORE
        if case.outcome == SCORED:
            prefetch(home(&self.known, case.name.zones[case.name.scored]))
            self.featurizer.open(&case.name, &case.evidence)

    cdef inline void screen(self, Case* case) noexcept nogil:
        """Settle the names on a list, and put the others to the gate."""
        cdef int depth
        if case.outcome != SCORED:
            return
        for depth in range(case.name.labels if self.allows_any else 0):
            if flags_of(&self.allowed, case.name.zones[depth]):
                case.outcome = ALLOWED
                return
        if flags_of(&self.known, case.name.zones[case.name.scored]):
            case.outcome = ESTABLISHED
            return
        self.featurizer.glance(&case.name, &case.evidence)
        case.chance = self.ensemble.gate(case.evidence.features)
        case.needs_study = case.chance >= self.gate_cut or self.lessons.shape[0] > 0
        if case.needs_study:
            self.featurizer.fetch_profiles(&case.evidence)

    cdef inline void judge(self, Case* case) noexcept nogil:
        if case.outcome != SCORED:
            return
        cdef Evidence* evidence = &case.evidence
        if case.needs_study:
            self.featurizer.study(&case.name, evidence)
        cdef int profile = -1
        cdef double logit = self.base_logit(case.chance, evidence.features)
        if self.lessons.shape[0]:
            logit = self.with_lessons(logit, evidence, &profile)
        case.score = to_score(logit)
        if case.score > self.threshold:
            if not case.needs_study:
                self.featurizer.study(&case.name, evidence)
            case.outcome = FLAGGED + 1 + (profile if profile >= 0 else self.best_profile(evidence))

    cdef inline double base_logit(self, float chance, float* features) noexcept nogil:
        if chance >= self.gate_cut:
            return self.ensemble.logit(features)
        # Below any cut, odds and probability are all but the same.
        return log(chance + 1e-7)

    cdef inline double with_lessons(self, double base, const Evidence* evidence, int* profile) noexcept nogil:
        """Let each taught profile, oldest first, raise the log-odds or, if it is of benign names, lower them."""
        cdef double opinion, letters, logit = base
        cdef int lesson, column
        cdef const float* rule
        # The best fit of any DGA profile so far.
        cdef double rival = max(evidence.features[<int>FAMILY_LETTERS_SUFFIX], evidence.features[<int>GENERIC_LETTERS])
        for lesson in range(self.lessons.shape[0]):
            rule = &self.lessons[lesson, 0]
            column = self.featurizer.trained + lesson
            letters = <double>evidence.by_letters[column] / <int>UNITS_PER_NAT
            opinion = rule[<int>BIAS] + rule[<int>BASE_WEIGHT] * base + rule[<int>RIVAL_WEIGHT] * rival
            opinion += rule[<int>LETTERS_WEIGHT] * letters
            opinion += rule[<int>WORDS_WEIGHT] * evidence.by_words[column] / <int>UNITS_PER_NAT
            if opinion > rule[<int>LESSON_KNEE]:
                opinion = rule[<int>LESSON_KNEE] + (opinion - rule[<int>LESSON_KNEE]) * rule[<int>SLOPE_PAST_KNEE]
            if rule[<int>SIGN] < 0:
                logit = min(logit, opinion)
                continue
            rival = max(rival, letters)
            if opinion > logit:
                logit, profile[0] = opinion, column
        return logit

    cdef inline int best_profile(self, const Evidence* evidence) noexcept nogil:
        """Return the DGA profile that fits best, or -1 if none explains the name better than benign names do."""
        cdef int column, best = 0, trained = self.featurizer.trained
        for column in range(trained):  # fit and column in one number, so that the loop has no branch
            best = max(best, family_fit(evidence, column) * 256 + 255 - column)
        for column in range(trained, trained + <int>self.lessons.shape[0]):
            if self.lessons[column - trained, <int>SIGN] > 0:
                best = max(best, family_fit(evidence, column) * 256 + 255 - column)
        return 255 - (best & 255) if best > 255 else -1


cdef inline int32_t to_score(double logit) noexcept nogil:
    """Map log-odds to millionths. Past the knee they grow ever slower, so that sure names do not tie at 1."""
    if logit > KNEE:
        logit = KNEE + log1p(logit - KNEE)
    return <int32_t>(<int>MILLION / (1 + exp(-logit)) + 0.5) if logit > -30 else 0


def to_logit(int millionths):
    """Return the log-odds above which a score exceeds `millionths`."""
    cdef double logit = log((millionths + 0.5) / max(<int>MILLION - millionths - 0.5, 0.5))
    return KNEE + expm1(logit - KNEE) if logit > KNEE else logit
