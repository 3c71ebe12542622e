"""Any bytes as names: the parser, the scorer and the row writers must agree, and write one row a name."""

import csv
import json

import atheris
from driver import fuzz

with atheris.instrument_imports(include=["dga", "idna"]):
    from dga import Detector
    from dga._util.strings import StringArray
    from dga.domains.parser import host_of
    from dga.writers.rows import LINE_FORMATS, TableFormat

SEEDS = [
    "xjkqwzrtplmvbn.com\nwww.Garden-Window.co.uk.\n_dmarc.a.b.ck\n*.example.net",
    "hxxps://user:word@bad[.]example(.)com:8080/path?a=b#c\nsomeone@mail.example.org",
    "münchen.de\n例子。中国\nxn--mnchen-3ya.de\nxn--.com\nfaß.ﬃ.com",
    "10.0.0.1\n[2001:db8::1]:53\n4.3.2.1.in-addr.arpa\nprinter.local\nlocalhost",
    "q7x9k2.duckdns.org\nd111111abcdef8.cloudfront.net\n=1+1\n\"a\",'b'\\046.com",
    f"{'a1-' * 21}.com\n{'z' * 63}.{'y' * 63}.{'x' * 63}.{'w' * 57}.com",
    f"{'a.' * 125}com\n{'é' * 57}.fr\n{'thecat' * 10}.bit",
]
detector = Detector(allow=["example.net"])


def target(data):
    names = data.decode("utf-8", "surrogateescape").split("\n")
    results = detector.score_block(StringArray.of(names))
    assert list(results) == list(map(detector.score, names))
    for result in results:
        if result.domain:
            assert 0 <= result.score <= 1
            assert f".{host_of(result.name)}".endswith(f".{result.domain}")
            assert detector.score(result.domain).domain == result.domain
    rows = {name: writer.render(results).decode().splitlines() for name, writer in LINE_FORMATS.items()}
    assert [row.count("\t") for row in rows["tsv"]] == [3] * len(names)
    assert [len(row) for row in csv.reader(rows["csv"])] == [6] * len(names)
    assert [json.loads(row)["score"] for row in rows["jsonl"]] == [result.score for result in results]
    assert len(TableFormat(colour=False).render(results).decode().splitlines()) == len(names)


fuzz(target, map(str.encode, SEEDS))
