"""Walk decision trees that were exported to flat arrays. Like scikit-learn: float32 inputs, and ties go left."""

cimport cython
from libc.math cimport INFINITY, log

from dga.model.features cimport FEATURE_COUNT, QUICK_FEATURES

import numpy as np

cdef enum:
    IN_FLIGHT = 8  # trees walked side by side, so that their memory reads overlap
    # A leaf links to itself and tests a feature that is never above anything, so a walk needs no branch.
    LEAF = FEATURE_COUNT

cdef enum:  # the columns of `members`
    FIRST_TREE
    END_TREE
    IS_BOOSTED

LEAF_FEATURE = LEAF
cdef double CLEAR = 0.03  # a name that the first trees put below this is far from any usual threshold
cdef double DOUBT = 1e-3  # keeps a unanimous forest's log-odds finite


@cython.final
cdef class Ensemble:
    """A gate tree, then forests or boosted trees whose log-odds a linear combiner weighs."""

    def __cinit__(self, arrays):
        self.nodes = arrays["nodes"]
        self.roots = arrays["roots"]
        self.members = arrays["members"]
        self.weights = arrays["weights"]
        if not (
            self.nodes.shape[1] == 2
            and self.members.shape[1] == 3
            and len(self.weights) == len(self.members) + FEATURE_COUNT + 1
            and np.isfinite(self.weights).all()
            and len(self.roots) > 1
            and np.max(self.roots) < len(self.nodes)
            and all(0 < first < end <= len(self.roots) for first, end, _ in arrays["members"].tolist())
            and links_lead_down(<const Node*>&self.nodes[0, 0], len(self.nodes), self.roots[0], self.roots[1])
        ):
            raise ValueError("the trees do not fit together")

    cdef float gate(self, float* features) noexcept nogil:
        """Return the first tree's probability of DGA. It reads only the quick features."""
        cdef const Node* nodes = <const Node*>&self.nodes[0, 0]
        cdef const Node* node = nodes
        while node.link & 255 != LEAF:
            node = nodes + (node.link >> 8) + (features[node.link & 255] > node.value)
        return node.value

    cdef double output(self, int member, float* features, double clear) noexcept nogil:
        """Return boosted trees' summed log-odds, or a forest's mean probability, which stops below `clear`."""
        cdef int first = self.members[member, <int>FIRST_TREE], trees = self.members[member, <int>END_TREE] - first
        cdef int done = 0
        cdef double total = 0
        features[<int>LEAF] = -INFINITY
        while done < trees:
            total += walk(<const Node*>&self.nodes[0, 0], &self.roots[first + done], trees - done, features)
            done += IN_FLIGHT
            if done < trees and total < clear * done and not self.members[member, <int>IS_BOOSTED]:
                return total / done
        return total if self.members[member, <int>IS_BOOSTED] else total / trees

    cdef double logit(self, float* features) noexcept nogil:
        cdef int member, column, members = self.members.shape[0]
        cdef double total = self.weights[members + <int>FEATURE_COUNT]
        for member in range(members):
            total += self.weights[member] * log_odds(
                self.output(member, features, CLEAR), self.members[member, <int>IS_BOOSTED]
            )
        for column in range(<int>FEATURE_COUNT):
            total += self.weights[members + column] * features[column]
        return total

    def outputs(self, const float[:, :] matrix not None, bint as_log_odds=False):
        """Return, for each row of features, the gate's output and then each member's.

        They are scikit-learn's own, or with `as_log_odds` what the combiner reads.
        """
        if matrix.shape[1] != FEATURE_COUNT:
            raise ValueError(f"expected {FEATURE_COUNT} features")
        table = np.empty((matrix.shape[0], 1 + self.members.shape[0]))
        cdef double[:, ::1] out = table
        cdef float features[FEATURE_COUNT + 1]
        cdef Py_ssize_t row
        cdef int column, member
        cdef double output
        with nogil:
            for row in range(matrix.shape[0]):
                for column in range(<int>FEATURE_COUNT):
                    features[column] = matrix[row, column]
                out[row, 0] = self.gate(features)
                for member in range(self.members.shape[0]):
                    output = self.output(member, features, CLEAR if as_log_odds else 0)
                    if as_log_odds:
                        output = log_odds(output, self.members[member, <int>IS_BOOSTED])
                    out[row, 1 + member] = output
        return table


cdef inline double log_odds(double output, bint is_boosted) noexcept nogil:
    return output if is_boosted else log((output + DOUBT) / (1 - output + DOUBT))


cdef inline double walk(const Node* nodes, const uint32_t* roots, int trees, const float* features) noexcept nogil:
    """Return the sum of the leaves that the first IN_FLIGHT of `trees` trees reach."""
    cdef uint32_t places[IN_FLIGHT]
    cdef uint32_t place, moved = 1
    cdef int lane
    cdef double total = 0
    for lane in range(IN_FLIGHT):
        places[lane] = roots[lane if lane < trees else 0]
    while moved:
        moved = 0
        for lane in range(IN_FLIGHT):
            places[lane] = step(nodes, step(nodes, places[lane], features), features)
        for lane in range(IN_FLIGHT):
            place = step(nodes, places[lane], features)
            moved |= place ^ places[lane]
            places[lane] = place
    for lane in range(IN_FLIGHT):
        total += nodes[places[lane]].value if lane < trees else 0
    return total


cdef inline uint32_t step(const Node* nodes, uint32_t place, const float* features) noexcept nogil:
    return (nodes[place].link >> 8) + (features[nodes[place].link & 255] > nodes[place].value)


cdef bint links_lead_down(const Node* nodes, Py_ssize_t count, uint32_t gate, uint32_t gate_end) noexcept:
    """Tell whether every walk ends on a leaf, and the gate stays within its own nodes and features."""
    cdef Py_ssize_t place, child
    cdef int feature
    cdef bint sound = gate == 0 < gate_end
    for place in range(count):
        child, feature = nodes[place].link >> 8, nodes[place].link & 255
        if feature == LEAF:
            sound &= child == place and -INFINITY < nodes[place].value < INFINITY
        elif place < gate_end:
            sound &= place < child < gate_end - 1 and feature < QUICK_FEATURES
        else:
            sound &= place < child < count - 1 and feature < FEATURE_COUNT
    return sound
