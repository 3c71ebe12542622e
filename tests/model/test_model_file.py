"""A model file gives the scores that it was saved with, or a clear error."""

import json
import os
import pickle
import stat
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st

from dga import Detector, ModelError
from dga._util.files import atomic_write
from dga.model import load_model, read_model
from dga.model.file import checksum
from dga.model.schema import FORMAT_VERSION, ModelArrays
from dga.model.trees import LEAF_FEATURE

NAMES = ["xjkqwzrtplmvbn.com", "gardenwindow.org", "0123456789abcdef01234567.net", "a" * 63 + ".bit", "-.ru"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("altered") / "model.dga"


@pytest.fixture(scope="module")
def content(tiny_model):
    return tiny_model.read_bytes()


def sealed(path, tensors):
    """Write the tensors with a checksum that matches, as a faulty or hostile writer would."""
    tensors = {name: np.ascontiguousarray(array) for name, array in tensors.items() if name != "checksum"}
    safetensors.numpy.save_file({**tensors, "checksum": np.frombuffer(checksum(tensors), np.uint8)}, path)
    return path


def test_saving_a_loaded_model_gives_the_same_bytes(tiny_model, content, path):
    read_model(tiny_model).save(path)
    assert path.read_bytes() == content


def test_a_loaded_model_outlives_its_file(tiny_model, content, path):
    path.write_bytes(content)
    detector = Detector(path)
    path.write_bytes(b"")
    assert list(detector.score_many(NAMES)) == list(Detector(tiny_model).score_many(NAMES))


def test_a_path_beats_the_environment_which_beats_the_shipped_model(tiny_model, monkeypatch):
    monkeypatch.setenv("DGA_MODEL", str(tiny_model))
    assert "hexer" in load_model().families
    monkeypatch.setenv("DGA_MODEL", "missing.dga")
    assert "hexer" in load_model(tiny_model).families
    with pytest.raises(ModelError, match="DGA_MODEL names missing"):
        load_model()
    monkeypatch.setenv("DGA_MODEL", "")
    assert "hexer" not in load_model().families


@pytest.mark.parametrize("kept", [0, 7, 8, 100, 100_000, -1])
def test_a_truncated_file_is_refused(content, path, kept):
    path.write_bytes(content[:kept])
    with pytest.raises(ModelError, match="cut short"):
        read_model(path)


def test_one_flipped_bit_is_noticed_in_the_header_and_in_every_array(content, path):
    header_end = 8 + int.from_bytes(content[:8], "little")
    spans = [entry["data_offsets"] for entry in json.loads(content[8:header_end]).values()]
    for place in [*range(0, header_end - 8, 37), *(header_end + end - 1 for _, end in spans)]:
        path.write_bytes(content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :])
        with pytest.raises(ModelError, match=path.name):
            read_model(path)


FOREIGN = {
    "a list": b"example.com\nexample.org\n",
    "a pickle": pickle.dumps({"trees": []}),
    "a huge header": b"\xff" * 64,
    "another program's tensors": safetensors.numpy.save({"weight": np.zeros(3)}),
    "several versions": safetensors.numpy.save({"dga_format": np.ones(2, np.int32)}),
}


@pytest.mark.parametrize("kind", FOREIGN)
def test_a_foreign_file_is_refused(path, kind):
    path.write_bytes(FOREIGN[kind])
    with pytest.raises(ModelError, match="not a dga model"):
        read_model(path)


def test_a_newer_file_says_to_upgrade(path):
    sealed(path, {"dga_format": np.array([FORMAT_VERSION + 1], np.int32)})
    with pytest.raises(ModelError, match=f"format {FORMAT_VERSION + 1}.*upgrade"):
        read_model(path)


HOSTILE = {
    "a node that is its own child": ("nodes", (0, 1), 0),
    "a child past the end": ("nodes", (-1, 1), 0xFFFFFF00),
    "a leaf that leads on": ("nodes", (-1, 1), LEAF_FEATURE),
    "a feature that does not exist": ("nodes", (0, 1), 1 << 8 | 254),
    "a leaf that is not a number": ("nodes", (-1, 0), 0x7FC00000),
    "a probability below 0": ("nodes", (-1, 0), 0xBF800000),
    "a probability above 1": ("nodes", (-1, 0), 0x40000000),
    "trees out of order": ("roots", -1, 0),
    "a weight that overflows": ("combiner_weights", -2, 3e38),
    "a typical value that overflows": ("typical_features", 0, 3e38),
    "a root past the end": ("roots", -1, 1 << 30),
    "a member with trees that do not exist": ("members", (0, 1), 1 << 20),
    "a member that starts before the trees": ("members", (0, 0), -1),
    "a weight that is not a number": ("combiner_weights", 0, np.nan),
    "a trie node past the end": ("trie", 0, 0xFFFFFFFF),
    "a word's row past the end": ("word_rows", 0, 0xFFFF),
    "more profiles than columns": ("profile_counts", 0, 1 << 20),
    "a negative entropy": ("word_entropies", 3, -1),
    "suffix rules with no end mark": ("suffix_rules", -1, 0),
    "established names with no end mark": ("established", -1, 0),
    "a suffix key that is no fingerprint": ("suffix_keys", 1, 7),
    "unsorted calibration scores": ("benign_scores", 0, 999_999),
    "a manifest that is not JSON": ("manifest", 0, 0),
}


@pytest.mark.parametrize("fault", HOSTILE)
def test_a_hostile_value_is_refused_despite_a_valid_checksum(content, path, fault):
    name, place, value = HOSTILE[fault]
    tensors = safetensors.numpy.load(content)
    tensors[name] = tensors[name].copy()
    tensors[name][place] = value
    with pytest.raises(ModelError, match="not a usable model"):
        read_model(sealed(path, tensors))


@pytest.mark.parametrize(
    "change",
    [
        {"features": ["length"]},
        {"families": []},
        {"families": None},
        {"inputs": [{}]},
        {"added_false_positives": 10**400},
    ],
    ids=lambda change: json.dumps(change)[:30],
)
def test_a_manifest_that_does_not_fit_the_arrays_is_refused(content, path, change):
    tensors = safetensors.numpy.load(content)
    manifest = json.dumps(json.loads(tensors["manifest"].tobytes()) | change).encode()
    with pytest.raises(ModelError, match="not a usable model"):
        read_model(sealed(path, tensors | {"manifest": np.frombuffer(manifest, np.uint8)}))


def assert_refused_or_usable(path):
    try:
        detector = Detector(path, fpr=0.1)
    except ModelError:
        return
    assert all(0 <= result.score <= 1 for result in detector.score_many(NAMES))


RESHAPINGS = {
    "missing": None,
    "empty": lambda array: array[:0],
    "halved": lambda array: array[: len(array) // 2],
    "narrowed": lambda array: array[..., :1],
    "nested": lambda array: array[None],
    "retyped": lambda array: array.astype(np.int64),
}


@pytest.mark.filterwarnings("ignore::dga.detector.UnmeasuredRateWarning")
@pytest.mark.parametrize("how", RESHAPINGS)
def test_no_misshapen_array_gets_past_loading_to_fail_later(content, path, how):
    tensors = safetensors.numpy.load(content)
    for name, array in tensors.items():
        others = {other: tensors[other] for other in tensors if other != name}
        changed = {name: RESHAPINGS[how](array)} if RESHAPINGS[how] else {}
        assert_refused_or_usable(sealed(path, others | changed))


def test_what_only_explain_reads_is_checked_on_loading_too(content, path):
    tensors = safetensors.numpy.load(content) | {"typical_features": np.zeros(3, np.float32)}
    with pytest.raises(ModelError, match="not a usable model"):
        read_model(sealed(path, tensors))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@given(st.integers(0, 2**32))
def test_random_bytes_in_any_array_never_crash_the_kernels(content, path, seed):
    draw = np.random.default_rng(seed)
    tensors = safetensors.numpy.load(content)
    name = draw.choice(sorted(name for name, array in tensors.items() if array.size))
    tensors[name] = tensors[name].copy()
    raw = tensors[name].reshape(-1).view(np.uint8)
    raw[draw.integers(len(raw), size=4)] = draw.integers(256, size=4)
    assert_refused_or_usable(sealed(path, tensors))


def test_a_failed_save_keeps_the_old_file_and_leaves_no_draft(tiny_model, tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    target = tmp_path / "model.dga"
    target.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space") as caught:
        read_model(tiny_model).save(target)
    assert caught.value.filename == str(target)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == {target: b"old"}


@posix
def test_a_file_is_replaced_only_when_whole_and_keeps_its_links_and_mode(tmp_path):
    target, link = tmp_path / "model.dga", tmp_path / "current.dga"
    target.write_bytes(b"old")
    target.chmod(0o600)
    link.symlink_to(target)
    with atomic_write(link) as file:
        file.write(b"new")
        file.flush()
        assert target.read_bytes() == b"old"
    assert (link.is_symlink(), target.read_bytes(), stat.S_IMODE(target.stat().st_mode)) == (
        True,
        b"new",
        0o600,
    )


@posix
def test_a_pipe_is_written_and_not_replaced():
    reading, writing = os.pipe()
    with open(reading, "rb") as source, open(writing, "wb"):  # noqa: PTH123
        with atomic_write(f"/dev/fd/{writing}") as file:
            file.write(b"new")
        assert source.read(3) == b"new"


def test_a_models_arrays_cannot_be_changed_under_the_kernels(tiny_model):
    model = pickle.loads(pickle.dumps(read_model(tiny_model)))
    assert not any(array.flags.writeable for array in model.arrays.values())


def test_every_array_in_a_file_is_in_the_schema_and_in_the_manual(tiny_model):
    assert read_model(tiny_model).arrays.keys() == ModelArrays.__required_keys__
    manual = (Path(__file__).parents[2] / "docs" / "model-file.md").read_text(encoding="utf-8")
    assert [name for name in ModelArrays.__required_keys__ if f"`{name}`" not in manual] == []
