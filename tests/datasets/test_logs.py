"""Which names of a DNS log are benign examples, and which inputs are a user's own list."""

import random
import string
from pathlib import Path

import pytest

from dga import Detector, InputError
from dga.datasets import LoadOptions, Role, logs, read_source
from dga.datasets.kinds import OWN_LIST_KINDS
from dga.readers import Reader

SAMPLES = Path(__file__).parents[1] / "samples"
HUNTING = LoadOptions(contamination_detector=Detector)
DRAW = random.Random(0)
GENERATED = ["".join(DRAW.choices(string.ascii_lowercase, k=16)) + ".com" for _ in range(40)]


def write_log(path, rows, header="client,query,rcode"):
    path.write_text("\n".join([header, *rows, ""]))
    return path


def read(path, parser, load_options=HUNTING):
    return read_source(path, Role.BENIGN, parser, load_options)


def test_a_name_that_never_resolved_is_not_benign(parser, tmp_path):
    rows = [
        *("a,typo.com,NXDOMAIN", "b,typo.com,SERVFAIL", "a,10.0.0.1,NOERROR"),
        *("a,old.shop.com,NXDOMAIN", "b,www.shop.com,NOERROR", "a,unanswered.com,"),
    ]
    raw = read(write_log(tmp_path / "dns.csv", rows), parser)
    assert sorted(raw.examples.domains) == ["shop.com", "unanswered.com"]
    assert raw.inputs[0].dropped == {"non-existent name": 2, "not a registrable name": 1}
    assert (raw.inputs[0].names, raw.repeats) == (6, 1)


def test_a_log_of_no_registrable_names_gives_no_examples(parser, tmp_path):
    assert not len(read(write_log(tmp_path / "dns.csv", ["a,printer.local,NOERROR"]), parser).examples)


def test_part_files_are_hunted_as_one_log(parser, tmp_path):
    for number, name in enumerate(GENERATED):  # no one file has enough for a finding
        write_log(tmp_path / f"part-{number}", [f"bot,{name},NXDOMAIN"])
    write_log(tmp_path / "rest", ["bot,own.com,NOERROR", "bot,shared.com,NOERROR", "pc,shared.com,NOERROR"])
    with pytest.warns(UserWarning, match="clients with findings: bot. See"):
        raw = read(tmp_path, parser)
    assert list(raw.examples.domains) == ["shared.com"]
    assert raw.inputs[0].dropped == {"from a client with findings": 42}


@pytest.mark.parametrize("rcode", ["NXDOMAIN", "SERVFAIL", "NOERROR"])
def test_what_a_resolver_forwards_for_an_infected_client_is_left_out(parser, tmp_path, rcode):
    hops = "10.0.0.23,10.0.0.1", "10.0.0.1,192.0.2.1"
    rows = [f"{hop},53,{name},{rcode}" for name in GENERATED for hop in hops]
    rows.append("10.0.0.1,192.0.2.1,53,shop.com,NOERROR")
    log = write_log(tmp_path / "dns.csv", rows, "client,server,dest_port,query,rcode")
    with pytest.warns(UserWarning, match=": 10.0.0.23. See"):
        assert list(read(log, parser).examples.domains) == ["shop.com"]


@pytest.mark.parametrize("client", ["PC-7.Corp.", "2001:DB8::0:1", "büro", "pc\udcff"])
@pytest.mark.parametrize("rcode", ["NXDOMAIN", "NOERROR"])
def test_a_client_is_left_out_however_it_is_written(parser, tmp_path, client, rcode):
    rows = ["client,query,rcode", *(f"{client},{name},{rcode}" for name in [*GENERATED, "own.com"])]
    text = "\n".join([*rows, f"{client},seen.com,NOERROR", "pc,shop.com,NOERROR"])
    (log := tmp_path / "dns.csv").write_bytes(text.encode(errors="surrogateescape"))
    with pytest.warns(UserWarning, match="left out the clients"):
        assert list(read(log, parser).examples.domains) == ["shop.com"]


def test_a_client_whose_generated_names_all_resolve_is_left_out(parser, tmp_path):
    rows = [f"{client},{name},NOERROR" for name in GENERATED for client in ("bot1", "bot2")]
    rows += [f"pc,{name},NOERROR" for name in GENERATED[:3]]
    with pytest.warns(UserWarning, match="clients with many flagged names: bot1, bot2. See"):
        raw = read(write_log(tmp_path / "dns.csv", rows), parser)
    assert set(raw.examples.domains) == set(GENERATED[:3])
    assert raw.inputs[0].dropped == {"from a client with many flagged names": 80}
    assert max(raw.lookups.client_counts(raw.lookups.examples.domains)) == 1


def test_a_busy_client_keeps_its_false_positives(parser, tmp_path):
    names = [*GENERATED[:12], *(f"gardenshop{number}.com" for number in range(2000))]
    log = write_log(tmp_path / "dns.csv", [f"proxy,{name},NOERROR" for name in names])
    assert set(read(log, parser).examples.domains) == set(names)


def test_many_flagged_names_with_no_client_are_refused(parser, tmp_path):
    log = write_log(tmp_path / "dns.csv", [f"{name},NOERROR" for name in GENERATED], "query,rcode")
    with pytest.raises(InputError, match="has many flagged names, and does not say which client"):
        read(log, parser)


def test_memory_grows_with_distinct_pairs(parser, tmp_path, monkeypatch):
    monkeypatch.setattr(logs, "MIN_ROWS_TO_MERGE", 10)
    log = write_log(tmp_path / "dns.csv", ["a,www.a.com,NOERROR", "a,a.com,NOERROR", "b,a.com,NOERROR"])
    (batch,) = Reader(log, details=True)
    collector = logs.LookupCollector(parser, Detector)
    for _ in range(100):
        collector.add(batch)
        assert sum(map(len, collector._pairs)) < 10
    assert sorted(collector.finish(log).pairs["queries"]) == [100, 200]


@pytest.mark.parametrize(
    ("text", "field", "kind"),
    [
        ("a.com\n", None, "list"),
        ("domain,reason\na.com,seen on 10.0.0.1 at 10:00\n", None, "table"),
        ("ticket 7,a.com\nticket 8,b.com\n", "2", "table"),
        ('{"domain": "a.com", "verdict": "benign"}\n', None, "table"),
        ("domain,client\na.com,pc\n", None, "log"),
        ("domain,rcode\na.com,0\n", None, "log"),
        ('{"domain": "a.com", "ts": 1767600000}\n', None, "log"),
        ('{"domain": "a.com", "zeit": 1767600000}\n', None, "log"),
        ("Zeit;Domain\n05.01.2026 09:00;a.com\n", None, "log"),
        ("a.com,10.0.0.1\nb.com,10.0.0.2\n", "1", "log"),
        ("rank,domain\n1,a.com\n", None, "top list"),
        ("0.0.0.0 a.com\n", None, "blocklist"),
    ],
)
def test_the_kind_of_a_benign_input(parser, tmp_path, text, field, kind):
    (file := tmp_path / "input").write_text(text)
    raw = read(file, parser, LoadOptions(benign_field=field, contamination_detector=Detector))
    assert raw.kinds == {kind}
    assert "a.com" in raw.examples.domains


@pytest.mark.parametrize("output_format", ["tsv", "csv", "jsonl"])
def test_saved_scores_are_not_a_list(cli, parser, tmp_path, output_format):
    (file := tmp_path / "scores").write_text(cli("score", "--format", output_format, input="a.com").stdout)
    assert read(file, parser).kinds == {"list of scores"}


@pytest.mark.parametrize("file", ["zeek.log", "bind.log", "dnsmasq.log", "suricata2.json", "tshark.tsv"])
def test_a_log_is_not_a_list(parser, file):
    raw = read(SAMPLES / file, parser)
    assert len(raw.examples) and not raw.kinds & OWN_LIST_KINDS
