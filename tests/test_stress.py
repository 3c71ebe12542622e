"""The real command, under a memory cap, on a full disk, killed, and with its model replaced."""

import gzip
import lzma
import signal
import subprocess
import sys
import zlib
from functools import partial

import pytest

from dga.model import SHIPPED, read_model

resource = pytest.importorskip("resource")

NAME = b"xjkqwzrtplmvbn.com\n"
MEGABYTE = 1 << 20


def limit(kind, size):
    return partial(resource.setrlimit, kind, (size, size))


def xz_with_a_huge_dictionary():
    data = bytearray(lzma.compress(NAME, preset=0))
    header = memoryview(data)[12:24]  # the first block's: its fifth byte is the dictionary's size
    header[4] = 37
    header[8:] = zlib.crc32(header[:8]).to_bytes(4, "little")
    return bytes(data)


HOSTILE = {
    "longer than the limit": lambda: gzip.compress(b"a" * MEGABYTE) * 4096,
    "nested deeper than the limit": lambda: b'{"a":' * MEGABYTE,
    "more memory than the limit": xz_with_a_huge_dictionary,
}


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on address space")
@pytest.mark.parametrize("command", ["score", "hunt"])
@pytest.mark.parametrize("cause", HOSTILE)
def test_a_hostile_input_is_refused_under_a_memory_cap(cli, command, cause):
    done = cli(command, input=HOSTILE[cause](), preexec_fn=limit(resource.RLIMIT_AS, 1500 * MEGABYTE))
    assert (done.returncode, done.stdout, done.stderr.count(b"\n")) == (2, b"", 1)
    assert cause in done.stderr.decode()


@pytest.fixture
def earlier(tmp_path):
    path = tmp_path / "site.dga"
    path.write_bytes(SHIPPED.read_bytes())
    return path


def test_no_room_for_a_model_is_trouble_and_keeps_the_earlier_one(cli, earlier, tiny_corpus):
    inputs = "--dga", tiny_corpus.dga, "--benign", tiny_corpus.benign
    done = cli("train", *inputs, "-o", earlier, preexec_fn=limit(resource.RLIMIT_FSIZE, MEGABYTE))
    assert (done.returncode, done.stderr.splitlines()[-1]) == (2, f"dga: {earlier}: File too large")
    assert list(earlier.parent.iterdir()) == [earlier]
    assert earlier.read_bytes() == SHIPPED.read_bytes()


def test_a_kill_while_saving_keeps_the_earlier_model(earlier, tiny_model):
    script = (
        "import os, signal, sys; from dga.model import read_model;"
        "os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL);"
        "read_model(sys.argv[1]).save(sys.argv[2])"
    )
    assert subprocess.run([sys.executable, "-c", script, tiny_model, earlier]).returncode == -signal.SIGKILL
    assert earlier.read_bytes() == SHIPPED.read_bytes()


def test_a_running_command_keeps_the_model_that_it_started_with(start_cli, earlier, tiny_model):
    process = start_cli("score", "--model", earlier)

    def answer():
        process.stdin.write(NAME)
        return process.stdout.readline()

    first = answer()
    assert first.startswith(NAME.strip())
    earlier.write_bytes(b"")  # in place, as cp does
    assert answer() == first
    read_model(tiny_model).save(earlier)
    assert answer() == first
    assert (process.communicate(), process.returncode) == ((b"", b""), 0)
