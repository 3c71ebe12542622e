"""A hunt's findings, read as a feed of generated names."""

import gzip
import io
import json

import pytest

from dga import InputError
from dga.readers import Reader
from dga.readers.syntax import findings


def record(*names, **changes):
    domains = [{"domain": name} if isinstance(name, str) else name for name in names]
    usual = {"client": "10.0.0.5", "resolved_count": 0, "family": "unknown", "outbreak": "896c0795"}
    return usual | {"domains": domains} | changes


def lines(*records):
    return "".join(json.dumps(each) + "\n" for each in records).encode()


def read(data):
    reader = Reader(io.BytesIO(data))
    entries = [entry for batch in reader for entry in zip(batch.names, batch.families, strict=True)]
    assert reader.format.name == "findings"
    assert len(entries) == len(dict(entries))
    return dict(entries), dict(reader.passed_over)


def test_an_outbreak_takes_the_family_of_most_of_its_names_or_else_its_id():
    data = lines(
        record("a.com", "b.com", family="ramnit"),
        record("c.com", client="b"),
        record("d.com", "e.com", client="c", outbreak="12345678"),
        record("f.com", client="d", outbreak="12345678", family="ramnit"),
    )
    assert list(read(data)[0].values()) == ["ramnit"] * 3 + ["12345678"] * 3


def test_a_repeated_finding_counts_once_as_it_was_last():
    data = lines(
        record("a.com", "b.com", family="necurs"),
        record("a.com", {"domain": "b.com", "probability": 0.6}, "c.com", outbreak="12345678"),
    )
    assert read(data) == ({"a.com": "12345678", "c.com": "12345678"}, {"names that may be unrelated": 1})


def test_one_clients_generator_is_one_outbreak_over_several_days():
    data = lines(
        record("a.com", generator="1 letter, .com"),
        record("b.com", generator="1 letter, .com", outbreak="12345678"),
        record("c.com", generator="1 letter, .com", outbreak="12345678", client="b"),
        record("dd.net", generator="2 letters, .net", outbreak="0badc0de"),
    )
    assert read(data)[0] == dict.fromkeys(["a.com", "b.com", "c.com"], "896c0795") | {"dd.net": "0badc0de"}


def test_false_findings_and_tunnels_are_left_out_and_counted():
    data = lines(
        record("a.com", "b.com", id="1", status="new"),
        record("b.com", "t.net", id="2", client="b", subdomains=[{"domain": "t.net"}]),
        record("c.com", id="1", status="false"),
    )
    left_out = {"names of false findings": 2, "domains of tunnels or generated subdomains": 1}
    assert read(data) == ({"b.com": "896c0795"}, left_out)


@pytest.mark.parametrize("count", [2, 60_000])
@pytest.mark.parametrize(
    "save",
    [
        lambda records: lines(*records),
        lambda records: gzip.compress(lines(*records)),
        lambda records: lines(*records).decode().replace("\n", "\r\n\r\n").encode("utf-16"),
        lambda records: json.dumps(records, indent=2).encode("utf-8-sig"),
        lambda records: "\n".join(json.dumps(each, indent=2) for each in records).encode(),
    ],
)
def test_findings_are_read_however_they_are_saved(save, count):
    names = [f"name{number}.com" for number in range(count)]
    assert list(read(save([record(*names[:-1]), record(names[-1], client="b")]))[0]) == names


def test_a_record_without_its_names_is_an_error():
    with pytest.raises(InputError, match=r"not a whole finding.*`domains`"):
        read(lines({"outbreak": "896c0795", "resolved_count": 0}))


def test_too_many_names_are_refused_and_repeats_do_not_count(monkeypatch):
    monkeypatch.setattr(findings, "MAX_NAMES", 2)
    assert len(read(lines(*[record("a.com", "b.com")] * 3))[0]) == 2
    with pytest.raises(InputError, match="over 2 names"):
        read(lines(record("a.com", "b.com", "c.com")))
