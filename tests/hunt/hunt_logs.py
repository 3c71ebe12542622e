"""Made-up names and Zeek logs for the tests of `dga.hunt`."""

import io
import random
import string
from pathlib import Path

from dga.hunt import hunt

START = 1_767_600_000  # 08:00 UTC
HOUR, DAY = 3600, 86_400
CLIENT, OTHER, RESOLVER = "10.0.0.5", "10.0.0.6", "10.0.0.53"
HEADER = "#fields\tts\tid.orig_h\tid.resp_h\tid.resp_p\tquery\tqtype_name\trcode_name\tanswers\n"
SAMPLE = Path(__file__).parents[1] / "samples" / "ordinary_names.txt"
ORDINARY = [line for line in SAMPLE.read_text().splitlines() if line and not line.startswith("#")]
VOCABULARY = (
    "river window garden market silver winter summer letter doctor mother bridge forest "
    "animal circle dinner family island minute nature orange picture station teacher village"
)


def generated(count, seed=0, suffix=".com", lengths=(20, 20), alphabet=string.ascii_lowercase):
    draw = random.Random(seed)
    return ["".join(draw.choices(alphabet, k=draw.randint(*lengths))) + suffix for _ in range(count)]


def hexadecimal(count, seed=0):
    return generated(count, seed, ".info", (32, 32), "0123456789abcdef")


def word_pairs(count, seed=0):
    words = VOCABULARY.split()
    pairs = [f"{first}{second}.net" for first in words for second in words if first != second]
    return random.Random(seed).sample(pairs, count)


def rows(names, client=CLIENT, rcode="NXDOMAIN", start=0, step=1, server=RESOLVER, qtype="A", answer="-"):
    """Return a Zeek record for each name, `step` seconds apart."""
    return [
        f"{START + start + index * step:.3f}\t{client}\t{server}\t53\t{name}\t{qtype}\t{rcode}\t{answer}\n"
        for index, name in enumerate(names)
    ]


def visits(names, client=CLIENT, start=0, step=1):
    """Return records in which each name resolves to an address of its own."""
    return [
        rows([name], client, "NOERROR", start + index * step, answer=f"198.18.{index // 250}.{index % 250}")[
            0
        ]
        for index, name in enumerate(names)
    ]


def calls(name, client=CLIENT, start=0, count=60, answer="192.0.2.9"):
    """Return the records of a client that asks for a live server every ten minutes."""
    return rows([name] * count, client, "NOERROR", start, 600, answer=answer)


def log(lines, header=HEADER):
    return io.BytesIO((header + "".join(lines)).encode())


def findings(*logs, **settings):
    return hunt(*map(log, logs), **settings)


def clients(*logs, **settings):
    """Return the client of each finding."""
    return [finding.client for finding in findings(*logs, **settings)]


def names_of(finding):
    return {domain.domain for domain in finding.domains}
