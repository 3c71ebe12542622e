import io
import json
import os
import random
import signal
import string
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest

import dga
from dga.cli import run
from dga.errors import DgaWarning
from dga.hunt import Hunter, evidence, hunt, live, store
from dga.hunt.observations import OBSERVATION
from dga.model import Model
from dga.readers import Reader

EXAMPLE = str(Path(__file__).parents[2] / "examples" / "dns.log")
START = 1_767_600_000  # on the hour
CLIENT, RESOLVER = "10.0.0.5", "10.0.0.53"
HEADER = "#fields\tts\tid.orig_h\tid.resp_h\tid.resp_p\tquery\trcode_name\n"
SAMPLE = Path(__file__).parents[1] / "samples" / "ordinary_names.txt"
ORDINARY = [line for line in SAMPLE.read_text().splitlines() if line and not line.startswith("#")]


def generated(count, seed=0, suffix=".com"):
    rng = random.Random(seed)
    return ["".join(rng.choices(string.ascii_lowercase, k=20)) + suffix for _ in range(count)]


def rows(names, client=CLIENT, rcode="NXDOMAIN", start=0, step=1, server=RESOLVER):
    """Return a Zeek record for each name, `step` seconds apart."""
    return [
        f"{START + start + index * step}\t{client}\t{server}\t53\t{name}\t{rcode}\n"
        for index, name in enumerate(names)
    ]


def log(lines, header=HEADER):
    return io.BytesIO((header + "".join(lines)).encode())


def clients(*logs, **settings):
    """Return the client of each finding."""
    return [finding.client for finding in hunt(*map(log, logs), **settings)]


def test_a_finding_describes_the_episode():
    *nonexistent, server = generated(20)
    lines = rows(nonexistent) + rows([f"www.{name.upper()}" for name in nonexistent], start=20)
    lines += rows([server, "example.com", ORDINARY[0]], rcode="NOERROR", start=45)
    (finding,) = hunt(log(lines))
    assert (finding.client, finding.names, finding.nxdomain, finding.lookups) == (CLIENT, 20, 19, 39)
    assert (finding.resolved, finding.resolved_count) == ((server,), 1)
    assert (finding.first_seen.timestamp(), finding.last_seen.timestamp()) == (START, START + 45)
    assert len(finding.examples) == 5 and set(finding.examples) <= {*nonexistent, server}


@pytest.mark.parametrize("rcode", ["NXDOMAIN", "NOERROR", "SERVFAIL", "-"])
def test_a_burst_is_found_whatever_the_response_code(rcode):
    assert clients(rows(generated(30), rcode=rcode)) == [CLIENT]


def test_weak_names_add_up():
    detector = dga.Detector()
    rng = random.Random(1)
    results = detector.score_many(
        "".join(rng.choices(string.ascii_lowercase, k=rng.randint(4, 7))) + ".com" for _ in range(5000)
    )
    p_values = detector.model.false_positive_rates(results.scores)
    weak = list(results.names.take((p_values > 0.005) & (p_values < 0.05)))[:30]
    (finding,) = hunt(log(rows(weak)))
    assert finding.flagged == 0 and finding.names == len(set(weak))


def test_browsing_does_not_hide_nxdomain_names():
    browsing = rows(ORDINARY, rcode="NOERROR", step=5)
    assert clients(browsing + rows(generated(10), step=200)) == [CLIENT]


QUIET = {
    "retries": rows(generated(1) * 1000),
    "subdomains": rows(generated(200, suffix=".xjkqwzrtplmvbn.com")),
    "blocklists": rows(generated(200, suffix=".com.dbl.spamhaus.org")),
    "probes": rows(generated(200, suffix="")),
    "probes under a company's suffix": rows(generated(200, suffix=".office.example.com")),
    "probes under a router's suffix": rows(generated(200, suffix=".belkin")),
    "probes under a public suffix": rows(generated(200, suffix=".network") + generated(200, suffix="")),
    "ordinary names that do not exist": rows(ORDINARY),
    "a few generated names": rows(generated(3)),
    "generated names among many ordinary ones": rows(
        [name for index, one in enumerate(generated(40)) for name in [one, *ORDINARY[index * 11 :][:11]]],
        rcode="-",
    ),
    "one name from each of many clients": [
        line for index, name in enumerate(generated(99)) for line in rows([name], f"10.1.0.{index}")
    ],
}


@pytest.mark.parametrize("case", QUIET)
def test_benign_traffic_gives_no_finding(case):
    assert clients(QUIET[case]) == []


@pytest.mark.parametrize(
    "case", ["ordinary names that do not exist", "generated names among many ordinary ones"]
)
def test_a_worse_model_fails_a_quiet_case(case, monkeypatch):
    """This model has five times the false positives that its calibration claims."""
    calibrated = Model.false_positive_rates
    monkeypatch.setattr(Model, "false_positive_rates", lambda model, scores: calibrated(model, scores) / 5)
    assert clients(QUIET[case]) == [CLIENT]


def test_names_under_alternative_roots_count():
    assert clients(rows(generated(20, suffix=".bit"))) == [CLIENT]


def test_uniform_p_values_give_a_busy_client_no_evidence():
    names = np.zeros(200_000, OBSERVATION)
    names["p_value"] = 1 - np.random.default_rng(0).random(len(names))
    for status in 1, 2, 4:
        names["status"] = status
        assert evidence.best_run(names, 60).evidence < 0


def test_a_cluster_of_suspicious_names_is_a_finding_only_among_few_names():
    names = np.zeros(5000, OBSERVATION)
    names["p_value"] = 0.5
    names["p_value"][:20] = 1e-4
    assert evidence.best_run(names, 60).evidence < evidence.min_evidence(0.001)
    assert evidence.best_run(names[:50], 60).evidence > evidence.min_evidence(0.001)


@pytest.mark.parametrize("seed", range(30))
def test_the_best_run_matches_a_full_search(seed):
    rng = np.random.default_rng(seed)
    names = np.zeros(40, OBSERVATION)
    names["p_value"], names["first_seen"] = 10 ** -rng.exponential(1.2, 40), np.sort(rng.integers(0, 20, 40))
    sums = [
        evidence.log_likelihood_ratios(names[start : end + 1]).sum()
        for end in range(40)
        for start in range(end + 1)
        if names["first_seen"][end] - names["first_seen"][start] <= 10
    ]
    assert evidence.log_likelihood_ratios(evidence.best_run(names, 10).rows).sum() == pytest.approx(max(sums))


def test_a_resolver_is_not_reported_for_queries_that_it_forwards():
    upstream, asked = rows(generated(30), RESOLVER, server="192.0.2.1"), rows(generated(30))
    assert clients(upstream + asked) == clients(upstream, asked) == [CLIENT]
    own = rows(generated(30, seed=1), RESOLVER, server="192.0.2.1")
    assert set(clients(upstream + asked + own)) == {CLIENT, RESOLVER}


def test_replies_give_queries_their_outcomes():
    def event(name, kind, rcode, *answers):
        ends = [(CLIENT, 40000), (RESOLVER, 53)][:: 1 if kind == "query" else -1]
        record = dict(zip(("src_ip", "src_port", "dest_ip", "dest_port"), ends[0] + ends[1], strict=True))
        dns = {"type": kind, "rrname": name, "rcode": rcode, "answers": [{"rdata": each} for each in answers]}
        return json.dumps(record | {"event_type": "dns", "dns": dns}) + "\n"

    *nonexistent, server, target = generated(21)
    lines = [event(name, "query", "NOERROR") for name in [*nonexistent, server]]
    lines += [event(name, "answer", "NXDOMAIN") for name in nonexistent]
    lines += [event(name, "answer", "NOERROR", "192.0.2.9") for name in (server, target)]
    (finding,) = hunt(log(lines, header=""))
    assert (finding.client, finding.lookups, finding.nxdomain, finding.resolved) == (
        CLIENT,
        20,
        19,
        (server,),
    )


def test_the_window_slides_by_log_time():
    sparse = rows(generated(30), step=3000)
    assert clients(sparse) == []
    assert clients(sparse, window="1d") == clients(sparse, window=timedelta(hours=12)) == [CLIENT]
    assert clients(rows(generated(6), start=3597)) == [CLIENT]


def test_separate_episodes_are_ranked_and_a_long_one_is_not_split():
    lines = rows(generated(10)) + rows(generated(400, seed=1), start=20_000, step=60)
    assert [finding.names for finding in hunt(log(lines))] == [400, 10]


def test_order_and_files_do_not_matter():
    lines = rows(generated(60), step=100) + rows(generated(20, seed=1), "10.0.0.6", start=50_000)
    expected = hunt(log(lines))
    random.Random(0).shuffle(lines)
    assert len(expected) == 2
    assert hunt(*(log(lines[part::20]) for part in range(20))) == expected


def test_a_plain_list_is_one_client_with_no_time():
    (finding,) = hunt(log([name + "\n" for name in generated(30)], header=""))
    assert (finding.client, finding.first_seen, finding.last_seen, finding.names) == (None, None, None, 30)


def test_impossible_times_count_as_missing():
    (finding,) = hunt(log(line.replace(str(START), "9" * 12) for line in rows(generated(30), step=0)))
    assert finding.client == CLIENT


def test_a_flood_is_bounded_and_evicts_no_other_client(monkeypatch):
    monkeypatch.setattr(store, "MAX_OBSERVATIONS", 1000)
    hunter = Hunter()
    early, slow = generated(20), generated(6, seed=1)
    hunter.read(log(rows(early, "10.0.0.6") + rows(slow[:3])))
    for seed in range(2, 22):
        hunter.read(log(rows(generated(300, seed), "10.0.0.7", step=0)))
        assert hunter._store.size <= 1000 and len(hunter._store.texts) <= 2000
    hunter.read(log(rows(slow[3:])))
    names = {finding.client: finding.names for finding in hunter.findings()}
    assert names.pop("10.0.0.7") > 100
    assert names == {"10.0.0.6": 20, CLIENT: 6}


def test_the_detector_sets_the_allowlist_and_the_evidence_threshold():
    lines = rows(generated(7))
    assert clients(lines) == [CLIENT]
    assert clients(lines, detector=dga.Detector(allow=generated(7))) == []
    assert clients(lines[:4]) == []
    assert clients(lines[:4], detector=dga.Detector(fpr=0.01)) == [CLIENT]


@pytest.mark.parametrize(("text", "seconds"), [("90", 90), ("15 min", 900), ("1h30m", 5400), (2.5, 2.5)])
def test_durations(text, seconds):
    assert Hunter(window=text).window == seconds


@pytest.mark.parametrize("text", ["", "soon", "-5m", "0", "nan", "5ms", "999w"])
def test_bad_durations(text):
    with pytest.raises(dga.InputError, match="the window must be"):
        Hunter(window=text)


def test_times_far_in_the_future_still_give_a_finding():
    [finding] = hunt(log(rows(generated(20), start=9 * 10**10)))
    assert finding.first_seen.year == 4877


def test_a_reader_needs_details():
    with pytest.raises(dga.InputError, match="details=True"):
        hunt(Reader(EXAMPLE))


def test_a_live_stream_reports_early_and_repeats_only_findings_that_grew(monkeypatch):
    monkeypatch.setattr(live, "CHECK_INTERVAL", 0.02)
    names, hunter = generated(33), Hunter()
    source, sink = os.pipe()
    with io.FileIO(source) as stream, io.FileIO(sink, "w") as writer:
        findings = hunter.follow(stream)
        writer.write(log(rows(names[:20])).read())
        assert next(findings).names == 20
        writer.write("".join(rows(names[20:25], start=20) + rows(names[:10], "10.0.0.6")).encode())
        assert next(findings).client == "10.0.0.6"
        writer.write("".join(rows(names[25:26], rcode="NOERROR", start=30)).encode())
        assert next(findings).resolved == (names[25],)
        writer.write("".join(rows(names[26:], start=40)).encode())
        writer.close()
        assert list(findings) == []
    assert [finding.names for finding in hunter.remaining()] == [33]
    assert hunter.remaining() == []


def test_a_stored_log_in_a_pipe_is_not_live():
    assert not live.is_live(lookups=10**6, log_seconds=9999, seconds=2)
    assert live.is_live(lookups=100, log_seconds=9999, seconds=2)
    assert live.is_live(lookups=10**6, log_seconds=2, seconds=2)


COMMAND = [sys.executable, "-m", "dga", "hunt", "--format", "jsonl"]


def test_a_finite_pipe_gives_one_finding():
    done = subprocess.run(COMMAND, input=Path(EXAMPLE).read_bytes(), capture_output=True, check=True)
    finding = json.loads(done.stdout)
    assert (finding["client"], finding["names"], len(finding["resolved"])) == ("10.0.0.23", 12, 1)
    assert finding["first_seen"].startswith("2026-01-05T09:04:00.")


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGINT")
def test_an_open_pipe_gives_the_finding_before_ctrl_c():
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(
        COMMAND, **pipes, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        process.stdin.write(Path(EXAMPLE).read_bytes())
        process.stdin.flush()
        assert json.loads(process.stdout.readline())["client"] == "10.0.0.23"
        process.send_signal(signal.SIGINT)
        assert (process.wait(30), process.stdout.read(), process.stderr.read()) == (130, b"", b"")


def test_the_table_and_exit_statuses(tmp_path, capsys):
    assert run(["hunt", EXAMPLE]) == 0
    header, row, resolved, examples = capsys.readouterr().out.splitlines()
    assert (header.split()[0], row.split()[0]) == ("CLIENT", "10.0.0.23")
    assert (resolved.split()[0], examples.split()[0]) == ("resolved:", "examples:")
    assert run(["hunt", "--fail-on-dga", EXAMPLE]) == 1
    assert run(["hunt", str(tmp_path / "missing.log"), EXAMPLE]) == 2
    printed = capsys.readouterr()
    assert "missing.log" in printed.err and printed.out.count("10.0.0.23") == 2
    (tmp_path / "empty.log").touch()
    assert run(["hunt", "--fail-on-dga", str(tmp_path / "empty.log")]) == 0
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize("output_format", ["table", "jsonl"])
def test_control_and_invalid_bytes_in_a_client_are_escaped(tmp_path, capsys, output_format):
    path = tmp_path / "dns.log"
    path.write_bytes(log(rows(generated(20), "pc\x1b[2J?")).read().replace(b"?", b"\xff"))
    assert run(["hunt", "--format", output_format, str(path)]) == 0
    printed = capsys.readouterr().out
    assert "\\xff" in printed and "\x1b" not in printed


BURST = ["".join(random.Random(seed).choices("bcdfghjkqvwxz", k=16)) + ".com" for seed in range(25)]


def export(header, row):
    return "\n".join([header, *(row.format(name) for name in BURST)]) + "\n"


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("host,src,name", "dns1,pc7,{}"),
        ("hostname,src,url", "dns1.corp.example,pc7,https://{}/a"),
        ("name,hostname,client", "Some One,{},pc7"),
        ("TimeGenerated [UTC],SrcIpAddr,DnsQuery", "2024-05-01T10:00:00Z,pc7,{}"),
        ("", '{{"device_name":"dns1","source":{{"ip":"pc7"}},"name":"{}"}}'),
        ("", '{{"preview":false,"result":{{"src":"pc7","query":"{}"}}}}'),
        ("ip.src,dns.qry.name,dns.flags.rcode", "pc7,{},3"),
        ("ip.src\tip.dst\tdns.qry.name\tdns.flags.rcode", "pc7\tresolver\t{0}\t\nresolver\tpc7\t{0}\t3"),
    ],
)
def test_exports_name_the_client(header, row):
    (finding,) = hunt(io.BytesIO(export(header, row).encode()))
    assert (finding.client, finding.lookups) == ("pc7", len(BURST))


def test_unrecognised_columns_can_be_named(cli):
    log = export("when,who,query,how", "5/1/2024 10:00,pc7,{},NXDOMAIN")
    assert "--client-field" in cli("hunt", input=log).stderr
    options = "--client-field=who", "--time-field=1", "--rcode-field=how", "--month-first", "--format=jsonl"
    done = cli("hunt", *options, input=log)
    finding = json.loads(done.stdout)
    assert (finding["client"], finding["first_seen"][:10], finding["nxdomain"]) == ("pc7", "2024-05-01", 25)
    assert done.stderr == ""


def test_the_wrong_column_is_not_a_clean_log(cli):
    done = cli("hunt", "--field=client", input=export("client,query", "10.0.0.7,{}"))
    assert done.returncode == 2
    assert "25 of 25 look-ups are of addresses" in done.stderr
    assert "check --field and --input-format" in done.stderr


def test_library_messages_name_arguments():
    with pytest.raises(dga.InputError, match="check `field` and `input_format`"):
        hunt(Reader(io.BytesIO(export("client,query", "10.0.0.7,{}").encode()), field="client", details=True))
    with pytest.warns(DgaWarning, match=r"see `detail_fields\['client'\]`"):
        hunt(io.BytesIO(export("who,query", "pc7,{}").encode()))


@pytest.mark.parametrize("log", [["dns.log"], io.StringIO("a.com")])
def test_a_log_of_the_wrong_type_is_refused(log):
    with pytest.raises(TypeError, match="a path or a binary file"):
        hunt(log)
