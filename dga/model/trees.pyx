"""Walk decision trees that were exported to flat arrays. Like scikit-learn: float32 inputs, and ties go left."""

cimport cython
from libc.math cimport INFINITY, log
from libc.string cimport memset

from dga.model.features cimport FEATURE_SLOTS

import numpy as np

from dga.model.features import CHEAP_FEATURE_COUNT, FEATURES

cdef enum:
    GROUP = 8  # trees that are walked side by side, and after which a forest may stop early
    STORED_LEAF = 255  # the feature of a leaf in a model's arrays
    # Here a leaf links to itself and tests this slot, which holds minus infinity, so a walk needs no branch.
    LEAF = FEATURE_SLOTS - 1

cdef enum:  # the columns of `members`
    FIRST_TREE
    END_TREE
    IS_BOOSTED

LEAF_FEATURE = STORED_LEAF
cdef int FEATURE_COUNT = len(FEATURES)
assert FEATURE_COUNT <= LEAF
cdef double EARLY_STOP = 0.03  # a name that the first trees put below this is far from any usual threshold
cdef double EPSILON = 1e-3  # keeps a unanimous forest's log-odds finite


@cython.final
cdef class Ensemble:
    """A model's trees: the prefilter, and then members whose log-odds a linear combiner weighs.

    A member is a random forest or a set of boosted trees. `features` names the features that the arrays refer to
    by number. They are matched to FEATURES by name, so rows of features are always given in that order.
    """

    def __cinit__(self, arrays, features=FEATURES):
        if unknown := [feature for feature in features if feature not in FEATURES]:
            raise ValueError(f"it needs the feature {unknown[0]!r}, which this dga lacks: upgrade dga")
        self.columns = np.array([FEATURES.index(feature) for feature in features], np.uint8)
        self.nodes = with_columns(arrays["nodes"], self.columns)
        self.roots = arrays["roots"]
        self.members = arrays["members"]
        self.combiner_weights = arrays["combiner_weights"]
        if not (
            self.members.shape[1] == 3
            and len(self.combiner_weights) == len(self.members) + len(features) + 1
            and len(self.roots) > 1
            and np.max(self.roots) < len(self.nodes)
            and all(0 < first < end <= len(self.roots) for first, end, _ in arrays["members"].tolist())
            and self.roots[0] == 0 < self.roots[1]
            and every_walk_ends(<const Node*>&self.nodes[0, 0], len(self.nodes), self.roots[1])
        ):
            raise ValueError("the trees do not fit together")
        self.depths = heights(<const Node*>&self.nodes[0, 0], len(self.nodes))[arrays["roots"]]

    cdef void prefilter(self, FeatureRow** rows, int count, double* outputs) noexcept nogil:
        """Give the first tree's probability of DGA for each row. It reads only the cheap features."""
        memset(outputs, 0, count * sizeof(double))
        add_leaves(<const Node*>&self.nodes[0, 0], &self.roots[0], 1, self.depths[0], rows, count, outputs)

    cdef void member_outputs(
        self, int member, FeatureRow** rows, int count, double stop_below, double* outputs
    ) noexcept nogil:
        """Give boosted trees' summed log-odds for each row, or a forest's mean probability.

        A forest stops early for a row once the mean of its trees so far is under `stop_below`.
        """
        cdef int first = self.members[member, <int>FIRST_TREE], trees = self.members[member, <int>END_TREE] - first
        cdef bint is_boosted = self.members[member, <int>IS_BOOSTED]
        cdef FeatureRow* active[MAX_ROWS]
        cdef int places[MAX_ROWS]  # of the active rows, in `rows`
        cdef double totals[MAX_ROWS]
        cdef int row, kept, group, tree, depth, done = 0
        for row in range(count):
            active[row], places[row], totals[row] = rows[row], row, 0
        while count and done < trees:
            group = min(trees - done, <int>GROUP)
            depth = 0
            for tree in range(first + done, first + done + group):
                depth = max(depth, self.depths[tree])
            add_leaves(<const Node*>&self.nodes[0, 0], &self.roots[first + done], group, depth, active, count, totals)
            done, kept = done + group, 0
            for row in range(count):
                outputs[places[row]] = totals[row] if is_boosted else totals[row] / done
                active[kept], places[kept], totals[kept] = active[row], places[row], totals[row]
                kept += is_boosted | (totals[row] >= stop_below * done)
            count = kept

    cdef void logits(self, FeatureRow** rows, int count, double* logits) noexcept nogil:
        """Give the combiner's log-odds for each row. Its weights are the members', then the features', then a bias."""
        cdef int row, member, feature, members = self.members.shape[0], features = self.columns.shape[0]
        cdef double outputs[MAX_ROWS]
        cdef float weight
        for row in range(count):
            logits[row] = self.combiner_weights[members + features]
        for member in range(members):
            self.member_outputs(member, rows, count, EARLY_STOP, outputs)
            for row in range(count):
                logits[row] += self.combiner_weights[member] * log_odds(
                    outputs[row], self.members[member, <int>IS_BOOSTED]
                )
        for feature in range(features):
            weight = self.combiner_weights[members + feature]
            for row in range(count if weight else 0):
                logits[row] += weight * rows[row].values[self.columns[feature]]

    def outputs(self, const float[:, :] matrix not None, bint as_log_odds=False):
        """Return, for each row of features, the prefilter's output and then each member's.

        They equal scikit-learn's own. With `as_log_odds`, the members' are those that the combiner reads.
        """
        outputs = np.empty((1 + self.members.shape[0], matrix.shape[0]))
        cdef double[:, ::1] out = outputs
        cdef RowBlock block
        cdef Py_ssize_t row, start = 0
        cdef int member
        with nogil:
            while copy_rows(matrix, start, &block):
                self.prefilter(block.rows, block.count, &out[0, start])
                for member in range(self.members.shape[0]):
                    self.member_outputs(
                        member, block.rows, block.count, EARLY_STOP if as_log_odds else 0, &out[1 + member, start]
                    )
                    for row in range(start, start + block.count * as_log_odds):
                        out[1 + member, row] = log_odds(out[1 + member, row], self.members[member, <int>IS_BOOSTED])
                start += block.count
        return outputs.T


cdef int copy_rows(const float[:, :] matrix, Py_ssize_t start, RowBlock* block) except -1 nogil:
    """Fill the block with the matrix's rows from `start` on, and return how many it holds."""
    cdef int row, column
    if matrix.shape[1] != FEATURE_COUNT:
        raise ValueError(f"expected {FEATURE_COUNT} features")
    block.count = min(matrix.shape[0] - start, <Py_ssize_t>MAX_ROWS)
    for row in range(block.count):
        block.rows[row] = &block.storage[row]
        for column in range(FEATURE_COUNT):
            block.storage[row].values[column] = matrix[start + row, column]
    return block.count


cdef with_columns(const uint32_t[:, ::1] stored, const uint8_t[::1] columns):
    """Return a copy of the nodes in which each split tests its feature's column in FEATURES."""
    nodes = np.array(stored).reshape(stored.shape[0], 2)
    cdef uint32_t[:, ::1] out = nodes
    cdef Py_ssize_t place, feature
    for place in range(out.shape[0]):
        feature = out[place, 1] & 255
        if columns.shape[0] <= feature != STORED_LEAF:
            raise ValueError("a tree tests a feature that the model does not name")
        out[place, 1] += (<int>LEAF if feature == STORED_LEAF else columns[feature]) - feature
    return nodes


cdef inline double log_odds(double output, bint is_boosted) noexcept nogil:
    return output if is_boosted else log((output + EPSILON) / (1 - output + EPSILON))


cdef inline void add_leaves(
    const Node* nodes, const uint32_t* roots, int trees, int depth, FeatureRow** rows, int count, double* totals
) noexcept nogil:
    """Add to each row's total the leaves that it reaches in up to GROUP trees, which are at most `depth` deep.

    All walks take one step before any takes the next, so that their memory reads overlap.
    """
    cdef uint32_t places[MAX_ROWS][GROUP]
    cdef const float* features
    cdef int row, tree, _
    for row in range(count):
        rows[row].values[<int>LEAF] = -INFINITY
        for tree in range(trees):
            places[row][tree] = roots[tree]
    for _ in range(depth):
        for row in range(count):
            features = rows[row].values
            for tree in range(trees):
                places[row][tree] = step(nodes, places[row][tree], features)
    for row in range(count):
        for tree in range(trees):
            totals[row] += nodes[places[row][tree]].value


cdef inline uint32_t step(const Node* nodes, uint32_t place, const float* features) noexcept nogil:
    return (nodes[place].link >> 8) + (features[nodes[place].link & 255] > nodes[place].value)


cdef heights(const Node* nodes, Py_ssize_t count):
    """Return the most steps from each node to a leaf."""
    steps = np.zeros(count, np.int32)
    cdef int32_t[::1] out = steps
    cdef Py_ssize_t place, child
    for place in range(count - 1, -1, -1):
        if (child := nodes[place].link >> 8) != place:
            out[place] = 1 + max(out[child], out[child + 1])
    return steps


cdef bint every_walk_ends(const Node* nodes, Py_ssize_t count, uint32_t prefilter_end) except -1:
    """Tell whether every walk ends on a leaf, and the prefilter keeps to its own nodes and the cheap features."""
    cdef Py_ssize_t place, child
    cdef int feature, cheap_features = CHEAP_FEATURE_COUNT
    cdef bint valid = True
    for place in range(count):
        child, feature = nodes[place].link >> 8, nodes[place].link & 255
        if feature == LEAF:
            valid &= child == place and -INFINITY < nodes[place].value < INFINITY
        elif place < prefilter_end:
            valid &= place < child < prefilter_end - 1 and feature < cheap_features
        else:
            valid &= place < child < count - 1
    return valid
