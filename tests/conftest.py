"""A small made-up corpus, a model trained on it once, and the command line in a subprocess."""

import os
import random
import string
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from subprocess import PIPE

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("quick")

COMMAND = [sys.executable, "-m", "dga"]
PATIENCE = 300  # seconds; only a hang takes this long
SUFFIXES = ["com", "com", "com", "net", "org", "de", "co.uk", "io", "ru"]


def drawn(draw, alphabet, least, most):
    return "".join(draw.choices(alphabet, k=draw.randint(least, most)))


def syllables(draw):
    return "".join(draw.choice("bdfgjkqvwxz") + draw.choice("aiouy") for _ in range(6))


FAMILIES = {
    "hexer": lambda draw: f"{drawn(draw, '0123456789abcdef', 24, 24)}.net",
    "jumble": lambda draw: f"{drawn(draw, string.ascii_lowercase, 13, 19)}.com",
    "babble": lambda draw: f"{syllables(draw)}.ru",
}


@dataclass(frozen=True)
class TinyCorpus:
    dga: Path  # CSV: domain,family
    benign: Path  # a plain list, long enough to measure the default false-positive rate
    fresh_dga: dict[str, list[str]]  # by family, and in neither file
    fresh_benign: list[str]  # in neither file


@pytest.fixture(scope="session", autouse=True)
def plain_environment():
    """The developer's own settings must not change what the tests see."""
    with pytest.MonkeyPatch.context() as patch:
        for name in "DGA_MODEL", "NO_COLOR", "FORCE_COLOR", "PYTHONUNBUFFERED":
            patch.delenv(name, raising=False)
        yield


@pytest.fixture(scope="session")
def parser():
    from dga.domains.parser import NameParser
    from dga.domains.zones import suffix_rules

    return NameParser(suffix_rules())


@pytest.fixture(scope="session")
def tiny_corpus(tmp_path_factory):
    from dga.dictionary import frequencies, languages

    draw = random.Random(0)
    common = sorted(word for word, zipf in frequencies().items() if zipf >= 4.2 and 2 < len(word) < 10)
    words = [word for word in common if languages(word)[0] == "en"]
    labels = dict.fromkeys(draw.choice(["", "", "", "-"]).join(draw.sample(words, 2)) for _ in range(106_000))
    benign = [f"{label}.{draw.choice(SUFFIXES)}" for label in labels]
    generated = {family: [make(draw) for _ in range(1200)] for family, make in FAMILIES.items()}

    folder = tmp_path_factory.mktemp("corpus")
    fresh = {family: names[:200] for family, names in generated.items()}
    corpus = TinyCorpus(folder / "dga.csv", folder / "benign.txt", fresh, benign[:2000])
    rows = [f"{name},{family}" for family, names in generated.items() for name in names[200:]]
    corpus.dga.write_text("\n".join(["domain,family", *rows, ""]))
    corpus.benign.write_text("\n".join([*benign[2000:], ""]))
    return corpus


@pytest.fixture(scope="session")
def tiny_model(tiny_corpus, tmp_path_factory, cli):
    """The path of a model file. Besides the providers' zones, it takes only wikipedia.org for established."""
    folder = tmp_path_factory.mktemp("model")
    model, established = folder / "tiny.dga", folder / "established.txt"
    established.write_text("wikipedia.org\n")
    inputs = "--dga", tiny_corpus.dga, "--benign", tiny_corpus.benign, "--established", established
    done = cli("train", *inputs, "-o", model)
    assert done.returncode == 0, done.stderr
    return model


@pytest.fixture(scope="session")
def cli():
    """Return a function that runs `dga` to its end. Its output is text, unless `input` is bytes."""

    def run(*arguments, input="", env=None, **options):
        return subprocess.run(
            [*COMMAND, *map(str, arguments)],
            input=input,
            encoding=None if isinstance(input, bytes) else "utf-8",
            env=os.environ | (env or {}),
            timeout=PATIENCE,
            **{"stdout": PIPE, "stderr": PIPE, **options},
        )

    return run


@pytest.fixture
def start_cli():
    """Return a function that starts `dga` on binary pipes. The process is killed when the test ends."""
    with ExitStack() as stack:

        def start(*arguments, **options):
            pipes = {"stdin": PIPE, "stdout": PIPE, "stderr": PIPE, "bufsize": 0}
            process = stack.enter_context(
                subprocess.Popen([*COMMAND, *map(str, arguments)], **pipes | options)
            )
            stack.callback(process.kill)
            return process

        yield start
