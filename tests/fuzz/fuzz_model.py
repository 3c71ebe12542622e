"""Damage a model's header, or its arrays and manifest under a valid checksum. What loads must work."""

import json
import random
import sys
from contextlib import suppress
from pathlib import Path

import atheris
import numpy as np
from driver import fuzz

with atheris.instrument_imports(include=["dga"]):
    from dga import Detector, ModelError
    from dga.model import SHIPPED, load_model
    from dga.model.file import read_arrays, write_arrays
    from dga.reports.explanation import as_json, as_text
    from dga.reports.model_info import describe, facts
    from dga.writers.rows import LINE_FORMATS

NAMES = ["xjkqwzrtplmvbn.com", "gardenwindow.co.uk", "0123456789abcdef.net", "z" * 63 + ".bit", "a.ru", "-"]
ODD_VALUES = [None, True, -1, 0, 2**31, 2**64, 10**400, 0.5, float("inf"), "", "\ud800", "F16", [], {}, [[]]]
ODD_NUMBERS = [0, 1, -1, 255, 256, 65535, 2**31 - 1, -(2**31), 3e38, -3e38, 1e308, np.nan, np.inf]
PATH = Path(sys.argv[1]) / "model.dga"

PATH.parent.mkdir(parents=True, exist_ok=True)
load_model(SHIPPED).save(PATH)  # in the current format
original, content = read_arrays(PATH)[1], PATH.read_bytes()
header_end = 8 + int.from_bytes(content[:8], "little")


def altered_json(text, draw):
    root = [json.loads(text)]
    parent, key = root, 0
    while isinstance(parent[key], dict | list) and parent[key] and draw.random() < 0.85:
        parent = parent[key]
        key = draw.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
    parent[key] = draw.choice(ODD_VALUES)
    if parent is not root and draw.random() < 0.2:
        del parent[key]
    return json.dumps(root[0]).encode()


def altered_array(array, draw):
    if not array.size:
        array = np.ones((draw.randint(1, 3), *array.shape[1:]), array.dtype)
    if draw.random() < 0.2:
        retyped = array.astype(draw.choice(["f2", "f4", "f8", "i1", "i4", "i8", "u1", "u4", "u8"]))
        cut = array[: draw.randrange(len(array))]
        return draw.choice([array[:0], array[..., :1], array[None], array.ravel(), retyped, cut])
    array = array.copy()
    values = array.reshape(-1) if draw.random() < 0.6 else array.reshape(-1).view(np.uint8)
    for _ in range(draw.randint(1, 4)):
        start = draw.choice([0, len(values) - 1, draw.randrange(len(values)), draw.randrange(300)])
        value = draw.choice([*ODD_NUMBERS, draw.getrandbits(8), draw.getrandbits(32), draw.choice(values)])
        values[start : start + draw.choice([1, 1, 1, 64, len(values)])] = np.array(value).astype(values.dtype)
    return array


def write_damaged(draw):
    if draw.random() < 0.15:
        header = bytearray(altered_json(content[8:header_end], draw))
        if draw.random() < 0.3:
            header[draw.randrange(len(header))] = draw.getrandbits(8)
        PATH.write_bytes(len(header).to_bytes(8, "little") + header + content[header_end:])
        return
    arrays = dict(original)
    manifest = json.loads(arrays.pop("manifest").tobytes())
    if draw.random() < 0.3:  # as `dga update` leaves it
        arrays["rules"] = np.ones((1, arrays["rules"].shape[1]), np.float32)
        manifest["families"].append("learned")
    text = json.dumps(manifest).encode()
    if draw.random() < 0.25:
        text = altered_json(text, draw)
    else:
        for name in draw.sample(sorted(arrays), draw.choice([1, 1, 2])):
            arrays[name] = altered_array(arrays[name], draw)
    write_arrays(arrays | {"manifest": np.frombuffer(text, np.uint8)}, PATH)


def target(data):
    write_damaged(random.Random(data))
    with suppress(ModelError):
        detector = Detector(load_model(PATH), fpr=0.01)
        results = detector.score_many(NAMES)
        assert all(0 <= result.score <= 1 for result in results if result.domain)
        for writer in LINE_FORMATS.values():
            writer.render(results)
        for explanation in map(detector.explain, NAMES[:2]):
            as_text(explanation), as_json(explanation)
        json.dumps(facts(detector.model))
        describe(detector.model)


fuzz(target, [random.Random(seed).randbytes(16) for seed in range(20)])
