"""Plain and compressed files that `cat` has joined are all read, or refused."""

import random

import pytest
from test_readers import Drip, column, reading
from test_streams import COMPRESSORS, LIST, NAMES, chunked, zipped

from dga.errors import InputError
from dga.readers import Reader

FORMS = {"plain": bytes, **COMPRESSORS}


@pytest.mark.parametrize("compression", COMPRESSORS)
@pytest.mark.parametrize("ending", [b"\n", b""])
def test_any_split_of_plain_and_compressed_files(compression, ending):
    packed = COMPRESSORS[compression](b"b.example" + ending)
    data = b"a.example" + ending + packed + b"c.example" + ending + packed
    for chunks in [bytes([byte]) for byte in data], *([data[:at], data[at:]] for at in range(1, len(data))):
        assert column(Reader(Drip(chunks))) == ["a.example", "b.example", "c.example", "b.example"]


@pytest.mark.parametrize("seed", range(10))
def test_large_files_in_any_order(seed):
    rng, lines = random.Random(seed), LIST.splitlines(keepends=True)
    parts = [b"".join(lines[at : at + 4000]) for at in range(0, len(lines), 4000)]
    data = b"".join(rng.choice([bytes, *FORMS.values()])(part) for part in parts)
    assert column(Reader(chunked(data, [rng.randint(500, 99_000) for _ in range(5)]))) == NAMES


def test_thousands_of_files():
    assert len(column(reading((b"a.example\n" + COMPRESSORS["gzip"](b"b.example\n")) * 2000))) == 4000


def test_text_that_resembles_magic_bytes_is_text():
    names = ["a.example", "BZh91AY&SY.example", "BZh91AY&SY.ru", "PK", "BZh9"]
    assert column(Reader(chunked("\n".join(names).encode(), [1]))) == names


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"a.example\n" + zipped({"b": "b.example\n"}), "zip archive is joined"),
        (zipped({"b": "b.example\n"}) + b"a.example\n", "zip archive is joined"),
        (zipped({"a": "a.example\n"}) + zipped({"b": "b.example\n"}), "zip archive is joined"),
        (b"a.example\n" + COMPRESSORS["xz"](b"b.example\n")[:-9], "xz data is truncated"),
        (COMPRESSORS["gzip"](b"a.example\n") + b"\x1f\x8b", "gzip data is truncated"),
        (
            COMPRESSORS["gzip"](b"a.example\n") + COMPRESSORS["gzip"](b"b.example\n")[1:],
            "gzip data is corrupt",
        ),
    ],
    ids=range(6),
)
def test_what_cannot_be_read_is_an_error(data, message):
    with pytest.raises(InputError, match=message):
        column(reading(data))
