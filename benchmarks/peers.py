"""The baselines of speed.py. Each returns seconds for a million names, or None if it is not installed."""

import subprocess
import time
from pathlib import Path

import numpy as np
from sklearn.tree._tree import NODE_DTYPE, Tree

import dga
from dga.model.trees import LEAF_FEATURE

DGAINTEL_SAMPLE = 20_000
DGAINTEL_TIMER = f"""
import sys, time, dgaintel
names = open(sys.argv[1]).read().split()[:{DGAINTEL_SAMPLE}]
dgaintel.get_prob(names[:100], raw=True)
start = time.perf_counter()
dgaintel.get_prob(names, raw=True)
print(time.perf_counter() - start)
"""


def scikit_learn_seconds(detector: dga.Detector, names: list[str]) -> float:
    """Copy the model's forest back into scikit-learn's trees, and walk them on one core, features given."""
    arrays, features = detector.model.arrays, detector.features(names)
    trees = []
    for root, end in zip(arrays["roots"][1:], [*arrays["roots"][2:], len(arrays["nodes"])], strict=True):
        values, links = (
            arrays["nodes"][root:end, 0].view(np.float32),
            arrays["nodes"][root:end, 1].astype(int),
        )
        nodes, is_leaf = np.zeros(len(links), NODE_DTYPE), links & 255 == LEAF_FEATURE
        nodes["left_child"] = np.where(is_leaf, -1, (links >> 8) - root)
        nodes["right_child"] = np.where(is_leaf, -1, nodes["left_child"] + 1)
        nodes["feature"], nodes["threshold"] = links & 255, values
        arguments = Tree.__reduce__(sample_tree(features))[1]
        trees.append(Tree(*arguments))
        trees[-1].__setstate__(
            {
                "max_depth": 0,
                "node_count": len(nodes),
                "nodes": nodes,
                "values": values.astype(float).reshape(-1, 1, 1),
            }
        )
    start = time.perf_counter()
    chances = sum(tree.predict(features)[:, 0] for tree in trees) / len(trees)
    seconds = time.perf_counter() - start
    np.testing.assert_allclose(chances[:1000], detector.model.scorer.ensemble.outputs(features[:1000])[:, 1])
    return seconds


def sample_tree(features: np.ndarray) -> Tree:
    """Return a tree of the right shape. How one is constructed varies with scikit-learn's version."""
    from sklearn.tree import DecisionTreeRegressor

    return DecisionTreeRegressor().fit(features[:2], [0, 1]).tree_


def ndpi_seconds(names: Path) -> float | None:
    program = names.with_name("ndpi_timer")
    command = [
        "cc",
        "-O2",
        "-I/usr/include/ndpi",
        Path(__file__).with_name("ndpi_timer.c"),
        "-lndpi",
        "-o",
        program,
    ]
    if subprocess.run(command, capture_output=True).returncode:
        return None
    return min(float(subprocess.check_output([program, names]).split()[0]) for _ in range(3))


def dgaintel_seconds(python: str | None, names: Path) -> float | None:
    if python is None:
        return None
    printed = subprocess.run([python, "-c", DGAINTEL_TIMER, names], capture_output=True, check=True).stdout
    return float(printed.split()[-1]) * 1_000_000 / DGAINTEL_SAMPLE
