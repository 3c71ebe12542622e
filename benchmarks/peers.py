"""Run the baselines. A timing is in seconds for a million names, or None if the peer is not installed."""

import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from sklearn.tree._tree import NODE_DTYPE, Tree

import dga
from dga.model.trees import LEAF_FEATURE

HAS_NDPI = Path("/usr/include/ndpi").exists()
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


def run_ndpi(names: Path, runs: int = 1) -> list[list[str]]:
    """Compile ndpi_timer.c, and return what each run prints."""
    source, program = Path(__file__).with_name("ndpi_timer.c"), names.with_name("ndpi_timer")
    subprocess.run(["cc", "-O2", "-I/usr/include/ndpi", source, "-lndpi", "-o", program], check=True)
    return [subprocess.check_output([program, names], text=True).split() for _ in range(runs)]


def ndpi_seconds(names: Path) -> float | None:
    return min(float(seconds) for seconds, _ in run_ndpi(names, 3)) if HAS_NDPI else None


def ndpi_verdicts(names: list[str]) -> np.ndarray:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "names.txt")).write_text("\n".join(names))
        return np.array(list(run_ndpi(path)[0][1]), float)


def dgaintel_seconds(python: str | None, names: Path) -> float | None:
    if python is None:
        return None
    printed = subprocess.run([python, "-c", DGAINTEL_TIMER, names], capture_output=True, check=True).stdout
    return float(printed.split()[-1]) * 1_000_000 / DGAINTEL_SAMPLE
