"""Measure how well a pool of names predicts another, and find the runs of names that one generator made.

Names from one generator resemble each other. For each trait, the pool predicts a value by
`(count + concentration * share) / (total + concentration)`, where `share` is the value's share among benign
names. As in a Pitman-Yor process, a `discount` from each distinct value's count goes to the concentration, so a
pool of many different values expects another. A clean client's names are alike too, so the other hypothesis is
not the share alone, but `(1 - habit) * share + habit * count / total`. A name's log-likelihood ratio (LLR) is a
weighted sum of the logs of those ratios, and of a prior one that needs no pool, such as for its score.
"""

cimport cython
from libc.math cimport exp, log, logf
from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.string cimport memset

from dga.hunt.signals.traits cimport ATTRIBUTE_COUNT, NameTraits, Traits
from dga.model.tokens cimport FOURGRAMS, SYMBOL_BITS, SYMBOLS, UNITS_PER_NAT

import numpy as np

from dga.hunt.signals.traits import ATTRIBUTES, VALUE_COUNT

TERMS = (*ATTRIBUTES, "words", "fourgrams", "prior", "bias")

cdef enum:  # the terms after the attributes'
    WORDS = ATTRIBUTE_COUNT
    NGRAMS
    PRIOR
    BIAS
    TERM_COUNT
    CONTEXTS  # no term, but one more kind of count

cdef enum:
    TABLE_BITS = 16
    MAX_POOL = 200  # later names add nothing to what the pool knows, and would fill its table
    MAX_TOUCHED = 1 << 13
    PATIENCE = 40  # names that a run may go on for without gaining evidence

cdef float MAX_TERM = 6  # of one term, either way
cdef double GIVE_UP = -2  # evidence at which a run is abandoned
cdef double MEMBERS_PRIOR = 2, OTHERS_PRIOR = 1  # of the beta prior on the generator's share of a run
cdef float SYMBOL_SHARES[256]  # among benign names, by the language model's entry plus 128
SYMBOL_SHARES = np.exp(np.arange(-128, 128) / UNITS_PER_NAT) / SYMBOLS

cdef struct Pool:
    float total
    float words
    float distinct[ATTRIBUTE_COUNT]  # values of each attribute
    float counts[1 << TABLE_BITS]  # of every kind, by hash
    int touched_count
    uint32_t touched[MAX_TOUCHED]

cdef struct Term:
    float weight
    float concentration
    float discount
    float habit


@cython.final
cdef class PoolModel:
    """`terms` has a weight, a concentration, a discount and a habit for each of TERMS.

    `prior_llrs` has an LLR for each value of `prior_attribute`. No name's LLR exceeds `max_llr`, when evidence
    is added up.
    """

    cdef Term terms[TERM_COUNT]
    cdef readonly int prior_attribute  # an index into ATTRIBUTES
    cdef float[::1] prior_llrs, prior_odds
    cdef float max_llr

    def __cinit__(self, terms, str prior_attribute, prior_llrs, float max_llr):
        for index, name in enumerate(TERMS):
            self.terms[index] = terms[name]
        self.prior_attribute = ATTRIBUTES.index(prior_attribute, 2)  # not a suffix, whose values are hashes
        self.prior_llrs = np.pad(np.array(prior_llrs, np.float32), (0, VALUE_COUNT - len(prior_llrs)))
        self.prior_odds = np.exp(self.prior_llrs)
        self.max_llr = max_llr

    def compare(self, NameTraits names not None, members, candidates):
        """Return each candidate's TERMS and LLR against the members. Both are indices into `names`.

        A candidate that is a member is compared with the others.
        """
        rows = np.arange(names.count, dtype=np.int64)
        cdef const int64_t[:] member = rows[members], candidate = rows[candidates]
        member = member[:: member.shape[0] // MAX_POOL + 1]
        terms, llrs = np.empty((len(candidate), TERM_COUNT), np.float32), np.empty(len(candidate))
        cdef float[:, ::1] term = terms
        cdef double[::1] llr = llrs
        cdef float[::1] weight = np.zeros(names.count, np.float32)
        cdef Py_ssize_t at, row
        cdef uint8_t[::1] storage = np.zeros(sizeof(Pool), np.uint8)
        cdef Pool* pool = <Pool*>&storage[0]
        for at in range(member.shape[0]):
            weight[member[at]] = 1
            add(pool, &names.rows[member[at]], 1)
        for at in range(candidate.shape[0]):
            row = candidate[at]
            add(pool, &names.rows[row], -weight[row])
            llr[at] = self.llr(pool, &names.rows[row], &term[at, 0])
            add(pool, &names.rows[row], weight[row])
        return terms, llrs

    def best_runs(self, NameTraits names not None, const double[::1] times, starts, double window):
        """Return the evidence of each group's best run, and each name's probability of being in its generator.

        A group is the names from one of `starts` to the next, in order of time. A run spans at most `window`.
        """
        cdef const int64_t[::1] bounds = np.append(starts, names.count).astype(np.int64)
        if len(times) != names.count or bounds[0] < 0 or (np.diff(bounds) < 0).any():
            raise ValueError("the groups do not match the names")
        evidence, memberships = np.empty(len(starts)), np.zeros(names.count)
        cdef double[::1] best = evidence, membership = memberships
        cdef Py_ssize_t group, first, end, stop, best_first, best_end
        cdef double found
        cdef uint8_t[::1] storage = np.zeros(sizeof(Pool), np.uint8)
        cdef Pool* pool = <Pool*>&storage[0]
        with nogil:
            for group in range(bounds.shape[0] - 1):
                first, stop = bounds[group], bounds[group + 1]
                best[group], best_first, best_end = 0, first, first
                while first < stop:
                    found = self.run(pool, names.rows, &times[0], first, stop, window, &end, NULL)
                    if found > best[group]:
                        best[group], best_first, best_end = found, first, end
                    # A later start in a long run would find the same again.
                    first = end if end - first > MAX_POOL else first + 1 + (end - first) // PATIENCE
                if best_first < best_end:
                    self.run(pool, names.rows, &times[0], best_first, best_end, window, &end, &membership[0])
                    best[group] -= log(stop - bounds[group])  # a multiple-testing penalty, for the choice of start
        return evidence, memberships

    cdef double run(
        self,
        Pool* pool,
        const Traits* names,
        const double* times,
        Py_ssize_t first,
        Py_ssize_t stop,
        double window,
        Py_ssize_t* end,
        double* memberships,
    ) noexcept nogil:
        """Return the most evidence that a run from `first` reaches, and set `end` to where it does.

        Each later name is the generator's or unrelated. So an unrelated one costs little, and joins the pool
        only with its probability of belonging.
        """
        cdef float terms[TERM_COUNT]
        cdef double evidence = 0, best = 0, members = 0, prior = 1, related, likelihood, membership
        cdef Py_ssize_t row
        clear(pool)
        end[0] = first
        for row in range(first, stop):
            if times[row] - times[first] > window or evidence < GIVE_UP or row - end[0] > PATIENCE:
                break
            related = prior * exp(min(self.llr(pool, &names[row], terms), self.max_llr))
            likelihood = related + (1 - prior)
            evidence += log(likelihood)
            if evidence > best:
                best, end[0] = evidence, row + 1
            membership = related / likelihood
            if memberships:
                memberships[row] = membership
            if membership > 0.05 and pool.total < MAX_POOL:
                add(pool, &names[row], membership)
            members += membership
            prior = (members - 1 + MEMBERS_PRIOR) / (row - first + MEMBERS_PRIOR + OTHERS_PRIOR)
        return best

    cdef float llr(self, const Pool* pool, const Traits* name, float* terms) noexcept nogil:
        cdef int at
        cdef float count, odds, total = 0
        memset(terms, 0, TERM_COUNT * sizeof(float))
        terms[<int>PRIOR] = self.prior_llrs[name.values[self.prior_attribute]]
        if pool.total < 0.5 or not name.size:
            return terms[<int>PRIOR]
        for at in range(<int>ATTRIBUTE_COUNT):
            if name.shares[at]:
                # Generators favour some values from the start. The prior's own term has that part.
                odds = self.prior_odds[name.values[at]] if at == self.prior_attribute else 1
                count = pool.counts[slot(at, name.values[at])]
                terms[at] = logf(
                    ratio(count, pool.total, name.shares[at], &self.terms[at], pool.distinct[at], odds) / odds
                )
        for at in range(name.word_count if pool.words > 0.01 else 0):
            terms[<int>WORDS] += logf(
                ratio(pool.counts[slot(WORDS, name.words[at])], pool.words, name.word_shares[at], &self.terms[<int>WORDS])
            )
        terms[<int>NGRAMS] = ngram_term(pool, name, &self.terms[<int>NGRAMS])
        terms[<int>BIAS] = 1
        for at in range(<int>TERM_COUNT):
            terms[at] = min(max(terms[at], -MAX_TERM), MAX_TERM)
            total += self.terms[at].weight * terms[at]
        return total


cdef inline float ratio(
    float count, float total, float share, const Term* term, float distinct=0, float odds=1
) noexcept nogil:
    """Return how much likelier a value is from the pool's generator than from a clean client.

    `odds` is that ratio for an empty pool.
    """
    count = max(count, 0)  # adding and taking away again may leave a rounding error
    cdef float unseen = (term.concentration + term.discount * max(distinct, 0)) * share * odds
    cdef float generated = (count - term.discount * min(count, 1) + unseen) / (total + term.concentration)
    return generated / ((1 - term.habit) * share + term.habit * count / total)


cdef float ngram_term(const Pool* pool, const Traits* name, const Term* term) noexcept nogil:
    """Return the log-ratio for each symbol after the three before it, where the pool has seen those three."""
    cdef uint32_t fourgram = 0
    cdef float seen, share, total = 0
    cdef int at
    for at in range(name.size + 1):
        fourgram = (fourgram << SYMBOL_BITS | name.symbols[at]) & (FOURGRAMS - 1)
        seen = pool.counts[slot(CONTEXTS, fourgram >> SYMBOL_BITS)]
        if seen > 0.01:
            share = SYMBOL_SHARES[name.benign_log_ratios[at] + 128]
            total += logf(ratio(min(pool.counts[slot(NGRAMS, fourgram)], seen), seen, share, term))
    return total


cdef inline uint32_t slot(int kind, uint32_t value) noexcept nogil:
    return <uint32_t>((value * 16 + kind) * 0x9E3779B1U) >> (32 - TABLE_BITS)


cdef inline void increase(Pool* pool, uint32_t slot, float weight) noexcept nogil:
    pool.counts[slot] += weight
    if pool.touched_count < MAX_TOUCHED:
        pool.touched[pool.touched_count] = slot
        pool.touched_count += 1


cdef void add(Pool* pool, const Traits* name, float weight) noexcept nogil:
    cdef uint32_t fourgram = 0
    cdef int at
    cdef float before
    if not weight or not name.size:
        return
    pool.total += weight
    pool.words += weight * name.word_count
    for at in range(<int>ATTRIBUTE_COUNT):
        if name.shares[at]:
            before = pool.counts[slot(at, name.values[at])]
            pool.distinct[at] += min(before + weight, 1) - min(before, 1)
            increase(pool, slot(at, name.values[at]), weight)
    for at in range(name.word_count):
        increase(pool, slot(WORDS, name.words[at]), weight)
    for at in range(name.size + 1):
        fourgram = (fourgram << SYMBOL_BITS | name.symbols[at]) & (FOURGRAMS - 1)
        increase(pool, slot(NGRAMS, fourgram), weight)
        increase(pool, slot(CONTEXTS, fourgram >> SYMBOL_BITS), weight)


cdef void clear(Pool* pool) noexcept nogil:
    cdef int at
    if pool.touched_count == MAX_TOUCHED:
        memset(pool.counts, 0, sizeof(pool.counts))
    for at in range(pool.touched_count):
        pool.counts[pool.touched[at]] = 0
    memset(pool.distinct, 0, sizeof(pool.distinct))
    pool.total = pool.words = pool.touched_count = 0
