"""How often made-up subdomains are reported, by kind and by number, and how often real-looking ones are.

    python benchmarks/subdomains.py CORPUS/train

Each trial is one client that asks for so many distinct names under one little-known domain, over a day.
"""

import base64
import csv
import gzip
import io
import random
import string
import sys
from pathlib import Path

from dga.hunt import hunt

TRIALS = 200
COUNTS = (10, 20, 40, 400)
LETTERS, DIGITS = string.ascii_lowercase, string.digits
HEX = DIGITS + "abcdef"
CITIES = "nyc lon fra ams sjc iad hkg sgp dfw ord syd par mad chi sea tor"
ROLES = "web db gw fw lb ns mx vpn sql app srv esx rtr sw mail proxy cache api dc fs"


def kinds(sites, chinese, draw):
    """Return a function for each kind of subdomain, which takes a counter. Real-looking kinds come second."""
    words = sorted(
        {
            word
            for site in sites
            if "-" in site
            for word in site.split("-")
            if word.isalpha() and len(word) > 3
        }
    )

    acronyms = [site for site in sites if site.isalpha() and len(site) in (4, 5)]

    def chars(alphabet, least, most=0):
        return "".join(draw.choices(alphabet, k=draw.randint(least, most or least)))

    def labels(text):
        return ".".join(text[at : at + 63] for at in range(0, len(text), 63))

    def prose(size):
        return " ".join(draw.choices(words[:: len(words) // 300], k=size))[:size].encode()

    def pick(text):
        return draw.choice(text.split())

    def address():
        return "-".join(str(draw.randrange(256)) for _ in range(4))

    machine_made = {
        "tunnel: base32": lambda n: labels(base64.b32encode(draw.randbytes(100)).decode().lower()) + ".t",
        "tunnel: base64": lambda n: labels(base64.b64encode(draw.randbytes(45)).decode()),
        "tunnel: any bytes": lambda n: "".join(f"\\x{byte:02x}" for byte in draw.randbytes(40)),
        "tunnel: text as hex": lambda n: f"{n}.{labels(prose(30).hex())}",
        "tunnel: text as base32": lambda n: base64.b32encode(prose(25)).decode().lower() + f".{n}",
        "tunnel: polls": lambda n: f"{chars(HEX, 4)}01b3c7{n:04x}5d2e",
        "tunnel: polls in base 64": lambda n: (
            base64.b64encode(b"\x11\x2b" + n.to_bytes(2) + (n + 3).to_bytes(2) + b"\4")
            .decode()
            .lower()
            .strip("=")
        ),
        "tunnel: polls in base 32": lambda n: (
            "p" + base64.b32encode(b"\0\2" + (7000 + n).to_bytes(2)).decode().lower().strip("=")
        ),
        "3 to 5 letters, and a word": lambda n: f"{chars(LETTERS, 3, 5)}.{draw.choice(words)}",
        "4 to 8 hex digits, and a word": lambda n: f"{chars(HEX, 4, 8)}.{draw.choice(words)}",
        "stager: a counter in letters": lambda n: (
            "".join(LETTERS[n // 26**at % 26] for at in range(3)) + ".part.4711"
        ),
        "6 digits and a tag": lambda n: chars(DIGITS, 6) + "px",
        "4 letters": lambda n: chars(LETTERS, 4) + ".shop",
        "5 hex digits": lambda n: chars(HEX, 5),
        "8 hex digits": lambda n: chars(HEX, 8),
        "6 to 12 letters and digits": lambda n: chars(LETTERS + DIGITS, 6, 12),
        "5 to 10 letters": lambda n: chars(LETTERS, 5, 10),
        "20 characters, and a region": lambda n: (
            f"{chars(LETTERS + DIGITS, 20)}.api.{pick('eu-west-1 us-east-2')}"
        ),
        "a word and 8 hex digits": lambda n: "update-" + chars(HEX, 8),
        "9 digits": lambda n: chars(DIGITS, 9),
        "syllables": lambda n: "".join(chars("bdfgklmnprstvz", 1) + chars("aeiou", 1) for _ in range(5)),
        "a word and a number": lambda n: draw.choice(words) + str(draw.randrange(100)),
    }
    real_looking = {
        "blogs": lambda n: draw.choice(sites),
        "Chinese blogs": lambda n: draw.choice(chinese),
        "short sites": lambda n: draw.choice(acronyms),
        "countries": lambda n: f"shop-{draw.choice(acronyms)[:2]}",
        "airports": lambda n: draw.choice(acronyms)[:3] + ".pop",
        "words": lambda n: draw.choice(words),
        "user names": lambda n: chars(LETTERS, 1) + draw.choice(words) + pick(". . . 1 87 2004").strip("."),
        "numbered hosts": lambda n: f"{pick('img node')}{n:03}",
        "city, role, number": lambda n: f"{pick(CITIES)}{pick(ROLES)}{draw.randint(1, 12):02}",
        "the same with hyphens": lambda n: (
            f"{pick(CITIES)}-{pick(ROLES)}-{pick('prd dev')}{draw.randint(1, 300)}"
        ),
        "router ports": lambda n: (
            f"xe-{draw.randrange(4)}-0-{draw.randrange(48)}.cr{draw.randint(1, 4)}.{pick(CITIES)}1"
        ),
        "addresses": lambda n: f"host-{address()}.dyn",
        "reversed addresses": lambda n: address().replace("-", ".") + ".check",
        "customer numbers": lambda n: f"u{draw.randrange(100_000, 400_000)}",
    }
    return machine_made | real_looking


def share_reported(make, count, draw):
    lines = ["ts,client,query,rcode"]
    for trial in range(TRIALS):
        names = list({make(n): None for n in range(2 * count)})[:count]
        lines += (
            f"{1_767_571_200 + draw.randrange(86_400)},pc{trial},{name}.quietmeadow{trial}.net,NOERROR"
            for name in names
        )
    return len(hunt(io.BytesIO("\n".join(lines).encode()))) / TRIALS


def main(train):
    with gzip.open(Path(train, "benign.csv.gz"), "rt") as file:
        rows = [row for row in csv.DictReader(file) if not row["rank"]]
    sites, chinese = (
        [row["domain"].partition(".")[0] for row in rows if tag in row["lists"]] for tag in ("c25", "cn")
    )
    draw = random.Random(0)
    print(f"{'Distinct names':30}", *(f"{count:6}" for count in COUNTS))
    for kind, make in kinds(sites, chinese, draw).items():
        print(f"{kind:30}", *(f"{share_reported(make, count, draw):6.1%}" for count in COUNTS), flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
