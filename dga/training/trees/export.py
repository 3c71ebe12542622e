"""Copy scikit-learn's trees into the flat arrays that `dga.model.trees` walks."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dga.errors import InputError
from dga.model.features import FEATURES
from dga.model.schema import TreeArrays
from dga.model.trees import LEAF_FEATURE

MAX_NODES = 1 << 24


class Tree(NamedTuple):
    """Nodes breadth first, so that siblings are neighbours. A leaf is its own child."""

    values: NDArray[np.float32]  # a split's threshold, or a leaf's output
    features: NDArray[np.int64]
    children: NDArray[np.int64]  # the left one; the right follows it

    def rescaled(self, scale: float = 1, shift: float = 0) -> "Tree":
        """Return the tree with each leaf's output scaled and shifted."""
        leaves = (self.values.astype(np.float64) * scale + shift).astype(np.float32, copy=False)
        return self._replace(values=np.where(self.features == LEAF_FEATURE, leaves, self.values))


class Member(NamedTuple):
    """Trees whose leaves are probabilities to average or, if boosted, log-odds to add."""

    trees: list[Tree]
    is_boosted: bool


def flatten(
    left: NDArray[Any],
    right: NDArray[Any],
    features: NDArray[Any],
    thresholds: NDArray[Any],
    outputs: NDArray[Any],
) -> Tree:
    """Return the tree that scikit-learn's node arrays describe. `left` is 0 or less at a leaf."""
    levels = [np.zeros(1, np.int64)]
    while len(splits := levels[-1][left[levels[-1]] > 0]):
        levels.append(np.column_stack([left[splits], right[splits]]).ravel())
    order = np.concatenate(levels)
    is_split = left[order] > 0
    # Inputs are float32, so rounding a threshold down, and never up, keeps every comparison.
    nearest = thresholds[order].astype(np.float32)
    below = np.where(nearest > thresholds[order], np.nextafter(nearest, np.float32(-np.inf)), nearest)
    return Tree(
        np.where(is_split, below, outputs[order]).astype(np.float32),
        np.where(is_split, features[order], LEAF_FEATURE).astype(np.int64),
        np.where(is_split, 2 * np.cumsum(is_split) - 1, np.arange(len(order))),
    )


def export_tree(estimator: Any, classes: NDArray[np.bool_]) -> Tree:
    tree = estimator.tree_
    probability = tree.value[:, 0] @ classes.astype(float)
    return flatten(tree.children_left, tree.children_right, tree.feature, tree.threshold, probability)


def export(estimator: Any) -> Member:
    """Export a fitted RandomForestClassifier or HistGradientBoostingClassifier."""
    if hasattr(estimator, "estimators_"):
        return Member(
            [export_tree(tree, estimator.classes_) for tree in estimator.estimators_], is_boosted=False
        )
    # scikit-learn has no public view of these trees. A test compares the export with its predictions.
    fields = "left", "right", "feature_idx", "num_threshold", "value"
    first, *rest = (flatten(*(stage.nodes[field] for field in fields)) for (stage,) in estimator._predictors)
    return Member([first.rescaled(shift=estimator._baseline_prediction.item()), *rest], is_boosted=True)


def merge(members: Sequence[Member]) -> Member:
    """Average members of one kind, such as those that each shard fitted."""
    is_boosted = members[0].is_boosted
    scale = 1 / len(members) if is_boosted else 1
    return Member([tree.rescaled(scale) for member in members for tree in member.trees], is_boosted)


def pack(prefilter: Tree, members: Sequence[Member]) -> TreeArrays:
    """Return an `Ensemble`'s arrays, with a combiner that averages the members."""
    trees = [prefilter, *(tree for member in members for tree in member.trees)]
    starts = np.cumsum([0, *(len(tree.values) for tree in trees)])
    if starts[-1] > MAX_NODES:
        raise InputError(f"the trees have {starts[-1]:,} nodes, and a model holds {MAX_NODES:,}")
    links = [(tree.children + start) << 8 | tree.features for tree, start in zip(trees, starts, strict=False)]
    values = np.concatenate([tree.values for tree in trees]).view(np.uint32)
    bounds = np.cumsum([1, *(len(member.trees) for member in members)])
    kinds = [member.is_boosted for member in members]
    return {
        "nodes": np.column_stack([values, np.concatenate(links).astype(np.uint32)]),
        "roots": starts[:-1].astype(np.uint32),
        "members": np.column_stack([bounds[:-1], bounds[1:], kinds]).astype(np.int32),
        "combiner_weights": np.array(
            [1 / len(members)] * len(members) + [0] * (len(FEATURES) + 1), np.float32
        ),
    }
