"""Archives, limits, and the splitters under any chunking."""

import bz2
import csv
import gzip
import io
import json
import lzma
import re
import sys
import tarfile
import tracemalloc
import zipfile
from contextlib import suppress
from itertools import chain, cycle, repeat

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from test_readers import FORMAT_OF, SAMPLES, Drip, column, reading

from dga.errors import InputError
from dga.readers import Reader

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

NAMES = [f"host{number * 7919}.example.com" for number in range(40_000)]
LIST = "".join(f"{name}\n" for name in NAMES).encode()
COMPRESSORS = {
    "gzip": lambda data: gzip.compress(data, 1),
    "bzip2": lambda data: bz2.compress(data, 1),
    "xz": lambda data: lzma.compress(data, preset=0),
    "zstd": lambda data: zstd.compress(data, options={zstd.CompressionParameter.checksum_flag: 1}),
}

quick = settings(max_examples=150, derandomize=True, deadline=None, database=None)
sizes = st.lists(st.integers(1, 40), min_size=1, max_size=5)


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return file.getvalue()


def chunked(data, sizes):
    file = io.BytesIO(data)
    return Drip(map(file.read, cycle(sizes)))


@pytest.mark.parametrize("compression", COMPRESSORS)
def test_compressed_members_are_joined(compression):
    data = b"".join(map(COMPRESSORS[compression], [LIST[:1000], b"", LIST[1000:]]))
    assert column(reading(data)) == NAMES
    assert column(Reader(chunked(data + bytes(8), [3, 5000]))) == NAMES


@pytest.mark.parametrize("compression", COMPRESSORS)
def test_a_truncated_archive_gives_its_whole_lines_and_an_error(compression):
    data, names = COMPRESSORS[compression](LIST), []
    with pytest.raises(InputError, match=f"{compression} data is truncated"):
        for batch in reading(data[: len(data) * 2 // 3]):
            names += batch.names
    assert len(names) > 10_000
    assert names == NAMES[: len(names)]


@pytest.mark.parametrize("compression", [*COMPRESSORS, "zip"])
def test_a_corrupt_archive_is_an_error(compression):
    data = bytearray(zipped({"a": LIST}) if compression == "zip" else COMPRESSORS[compression](LIST))
    data[len(data) // 2] ^= 0x55
    with pytest.raises(InputError, match=compression):
        column(reading(bytes(data)))


def test_zip_members_are_read_in_turn_even_from_a_pipe():
    members = {"a.csv": "1,a.example\n", "__MACOSX/._a.csv": "\0", "b.csv.gz": gzip.compress(b"2,b.example")}
    assert column(Reader(chunked(zipped(members), [50]))) == ["a.example", "b.example"]


def test_other_archives_are_refused():
    tar = io.BytesIO()
    with tarfile.open(fileobj=tar, mode="w:gz") as archive:
        archive.add(SAMPLES / "list.txt", "list.txt")
    for message, data in {
        "tar archive": tar.getvalue(),
        "save it as CSV": zipped({"[Content_Types].xml": "<Types/>"}),
        "mixes list and top-list": zipped({"a": "a.example\n", "b": "1,b.example\n"}),
        "truncated": zipped({"a": LIST})[:-30],
    }.items():
        with pytest.raises(InputError, match=message):
            column(reading(data))


@pytest.mark.parametrize(
    "start",
    [
        b"",
        b"example.com\n",
        b"domain,n\n",
        b"#fields\tquery\n",
        b'{"QH":"a.example"}\n',
        b'[{"QH":"a.example"},\n{"QH":"',
    ],
)
def test_an_endless_record_is_refused(start):
    with pytest.raises(InputError, match="longer than the limit of 16 MB"):
        column(Reader(Drip(chain([start + b"a"], repeat(b"a" * 65_536)))))


@pytest.mark.parametrize("compression", COMPRESSORS)
def test_a_decompression_bomb_is_refused_in_little_memory(compression):
    bomb = COMPRESSORS[compression](b"a" * (8 << 20)) * 500
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="longer than the limit"):
            column(reading(bomb))
        assert tracemalloc.get_traced_memory()[1] < 50 << 20
    finally:
        tracemalloc.stop()


def test_an_endless_array_streams():
    records = repeat(b'{\n "domain": "example.com"\n},\n' * 5000)
    batches = iter(Reader(Drip(chain([b"[\n"], records))))
    assert {len(next(batches).names) for _ in range(20)} == {5000}


@quick
@given(st.lists(st.text("ab.# \t\r\xe9\0", max_size=6)), sizes)
def test_lines_match_a_naive_split(lines, sizes):
    data = "\n".join(["example.com", *lines]).encode()
    kept = [line.rstrip("\r") for line in lines if line.strip(" \t\r")[:1] not in ("", "#")]
    kept = [re.sub(r"\A[ \t]*([^ \t]+)([ \t]+#.*|[ \t]*)\Z", r"\1", line) for line in kept]
    assert column(Reader(chunked(data, sizes))) == ["example.com", *kept]


@quick
@given(
    st.lists(st.tuples(st.text('ab,;"\n ', max_size=4), st.text('ab.,"\xe9', min_size=1, max_size=4))),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    sizes,
)
def test_cells_match_the_csv_module(rows, delimiter, quoting, sizes):
    rows = [("x", "example.com"), *rows]
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows([("note", "domain"), *rows])
    reader = Reader(chunked(text.getvalue().encode(), sizes))
    assert (column(reader), reader.damaged) == ([name for _, name in rows], 0)


@quick
@given(
    st.lists(st.text('a{}[]"\\\n\xe9', min_size=1, max_size=6)),
    st.sampled_from([None, 1]),
    st.booleans(),
    sizes,
)
def test_json_records_survive_any_layout(names, indent, as_array, sizes):
    names = ["example.com", *names]
    records = [json.dumps({"x": [{"y": name}], "domain": name}, indent=indent) for name in names]
    text = "[" + ",\n".join(records) + "]" if as_array else "\n".join(records)
    reader = Reader(chunked(text.encode(), sizes))
    assert (column(reader), reader.damaged) == (names, 0)


@settings(quick, max_examples=400)
@given(
    st.sampled_from(list(FORMAT_OF)),
    st.lists(st.tuples(st.integers(0, 3000), st.integers(0, 20), st.binary(max_size=4)), max_size=4),
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_mutated_samples_give_parallel_columns_or_an_input_error(file, edits):
    data = bytearray((SAMPLES / file).read_bytes())
    for offset, length, patch in edits:
        offset %= len(data) + 1
        data[offset : offset + length] = patch
    with suppress(InputError):
        for batch in reading(bytes(data), details=True):
            columns = (batch.names, batch.clients, batch.times, batch.outcomes, batch.is_reply)
            assert len(set(map(len, columns))) == 1
