"""Walk decision trees that were exported to flat arrays. Like scikit-learn: float32 inputs, and ties go left."""

cimport cython
from libc.math cimport INFINITY, log

from dga.model.features cimport FEATURE_SLOTS

import numpy as np

from dga.model.features import CHEAP_FEATURE_COUNT, FEATURES

cdef enum:
    GROUP = 8  # trees after which a forest may stop early
    IN_FLIGHT = 3 * GROUP  # trees walked side by side after the first group, so that their memory reads overlap
    # A leaf links to itself and tests this slot, which holds minus infinity, so a walk needs no branch.
    LEAF = FEATURE_SLOTS - 1

cdef enum:  # the columns of `members`
    FIRST_TREE
    END_TREE
    IS_BOOSTED

LEAF_FEATURE = LEAF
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

    cdef float prefilter(self, const FeatureRow* row) noexcept nogil:
        """Return the first tree's probability of DGA. It reads only the cheap features."""
        cdef const Node* nodes = <const Node*>&self.nodes[0, 0]
        cdef const Node* node = nodes
        while node.link & 255 != LEAF:
            node = nodes + (node.link >> 8) + (row.values[node.link & 255] > node.value)
        return node.value

    cdef double member_output(self, int member, FeatureRow* row, double stop_below) noexcept nogil:
        """Return boosted trees' summed log-odds, or a forest's mean probability.

        A forest stops early once the mean of its trees so far is under `stop_below`.
        """
        cdef int first = self.members[member, <int>FIRST_TREE], trees = self.members[member, <int>END_TREE] - first
        cdef const Node* nodes = <const Node*>&self.nodes[0, 0]
        cdef uint32_t leaves[IN_FLIGHT]
        cdef int done = 0, walked, group, lane
        cdef double total = 0, group_total
        row.values[<int>LEAF] = -INFINITY
        while done < trees:
            if done and trees - done >= IN_FLIGHT:
                walked = walk(nodes, &self.roots[first + done], IN_FLIGHT, row.values, IN_FLIGHT, leaves)
            else:
                walked = walk(nodes, &self.roots[first + done], trees - done, row.values, GROUP, leaves)
            for group in range((walked + GROUP - 1) // GROUP):
                group_total = 0
                for lane in range(group * GROUP, min((group + 1) * GROUP, walked)):
                    group_total += nodes[leaves[lane]].value
                total, done = total + group_total, done + GROUP
                if done < trees and total < stop_below * done and not self.members[member, <int>IS_BOOSTED]:
                    return total / done
        return total if self.members[member, <int>IS_BOOSTED] else total / trees

    cdef double logit(self, FeatureRow* row) noexcept nogil:
        """Return the combiner's log-odds. Its weights are the members', then the features', then a bias."""
        cdef Py_ssize_t member, feature, members = self.members.shape[0], features = self.columns.shape[0]
        cdef double total = self.combiner_weights[members + features]
        for member in range(members):
            total += self.combiner_weights[member] * log_odds(
                self.member_output(member, row, EARLY_STOP), self.members[member, <int>IS_BOOSTED]
            )
        for feature in range(features):
            total += self.combiner_weights[members + feature] * row.values[self.columns[feature]]
        return total

    def outputs(self, const float[:, :] matrix not None, bint as_log_odds=False):
        """Return, for each row of features, the prefilter's output and then each member's.

        They equal scikit-learn's own. With `as_log_odds`, the members' are those that the combiner reads.
        """
        check_matrix(matrix)
        outputs = np.empty((matrix.shape[0], 1 + self.members.shape[0]))
        cdef double[:, ::1] out = outputs
        cdef FeatureRow row
        cdef Py_ssize_t index
        cdef int member
        cdef double output
        with nogil:
            for index in range(matrix.shape[0]):
                copy_row(matrix, index, &row)
                out[index, 0] = self.prefilter(&row)
                for member in range(self.members.shape[0]):
                    output = self.member_output(member, &row, EARLY_STOP if as_log_odds else 0)
                    if as_log_odds:
                        output = log_odds(output, self.members[member, <int>IS_BOOSTED])
                    out[index, 1 + member] = output
        return outputs


cdef int check_matrix(const float[:, :] matrix) except -1:
    if matrix.shape[1] != len(FEATURES):
        raise ValueError(f"expected {len(FEATURES)} features")


cdef with_columns(const uint32_t[:, ::1] stored, const uint8_t[::1] columns):
    """Return a copy of the nodes in which each split tests its feature's column in FEATURES."""
    nodes = np.array(stored).reshape(stored.shape[0], 2)
    cdef uint32_t[:, ::1] out = nodes
    cdef Py_ssize_t place, feature
    for place in range(out.shape[0]):
        feature = out[place, 1] & 255
        if feature != LEAF:
            if feature >= columns.shape[0]:
                raise ValueError("a tree tests a feature that the model does not name")
            out[place, 1] += columns[feature] - feature
    return nodes


cdef inline double log_odds(double output, bint is_boosted) noexcept nogil:
    return output if is_boosted else log((output + EPSILON) / (1 - output + EPSILON))


cdef inline int walk(
    const Node* nodes, const uint32_t* roots, int trees, const float* features, int lanes, uint32_t* places
) noexcept nogil:
    """Find the leaves that up to `lanes` of the trees reach, and return how many. `lanes` is a constant."""
    cdef uint32_t links = 0
    cdef int lane, _
    for lane in range(lanes):
        places[lane] = roots[lane if lane < trees else 0]
    while links & 255 != LEAF:
        for _ in range(3):
            for lane in range(lanes):
                places[lane] = step(nodes, places[lane], features)
        links = LEAF
        for lane in range(lanes):
            links &= nodes[places[lane]].link
    return min(trees, lanes)


cdef inline uint32_t step(const Node* nodes, uint32_t place, const float* features) noexcept nogil:
    return (nodes[place].link >> 8) + (features[nodes[place].link & 255] > nodes[place].value)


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
