"""What a hunt's report says."""

import html
import re
import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from unittest.mock import Mock

import pytest
from report_findings import (
    FAILED,
    FINDINGS,
    INPUT,
    SERVER,
    SUMMARY,
    UNTRUSTED,
    UNTRUSTED_SUMMARY,
    domain,
    finding,
    many_findings,
)

from dga.reports import hunt_page
from dga.reports.defang import defang_within
from dga.reports.hunt_page import render, write_report
from dga.reports.hunt_timeline import timeline

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def text_of(markup):
    return " ".join(html.unescape(re.sub("<.*?>", " ", markup)).split())


def section(page, name):
    return text_of(re.search(f'<section id="{name}".*?</section>', page, re.DOTALL)[0])


def test_the_summary_counts_clients_servers_outbreaks_and_tunnels():
    text = section(render(FINDINGS, SUMMARY), "summary")
    assert text.startswith(
        "3 clients show signs of infection Clients with a live server 2 Live servers 2 Outbreaks 2 "
        "Clients with a DNS tunnel 1"
    )
    assert "45.0 kB" in text and "connected to: 10.0.0.100, 10.0.0.9." in text and "incomplete" not in text


def test_a_server_has_its_addresses_and_all_its_clients():
    assert (
        "server[.]net 192[.]0[.]2[.]9 2001[:]db8[:][:]9 10.0.0.9 pc 6 2026-01-05 09:10:00 2026-01-05 09:59:00"
    ) in section(render([finding(), finding("pc")]), "servers")


def test_no_name_or_address_can_be_opened():
    failed = replace(INPUT, error="no such column among 'server.net'")
    page = render(FINDINGS, replace(SUMMARY, inputs=(failed,), gaps=(f"dns.log: failed: {failed.error}",)))
    assert not re.search(r"server\.net|tunnel\.org|failed\d\.com|192\.0\.2|2001:db8", page)
    assert all(target.startswith("#") for target in re.findall('(?:href|src)="(.*?)"', page))
    assert "dns.log: failed" in page


def test_a_sentence_keeps_its_clients_suffixes_and_numbers():
    text = "a.b.net, under .co.uk (c.org) in 1.5 hours, that pc.example.com found."
    assert defang_within(text, {"pc.example.com"}) == (
        "a[.]b[.]net, under .co.uk (c[.]org) in 1.5 hours, that pc.example.com found."
    )


def test_text_from_logs_stays_text():
    page = render([UNTRUSTED], UNTRUSTED_SUMMARY)
    assert "<img" not in page and page.count("</script>") == 1
    assert not re.search("[\u202e\x00\udcff]", page)
    assert r"&amp;$result\u202e\x00\xff" in section(page, "clients")


@pytest.mark.parametrize(
    ("summary", "headline"),
    [
        (SUMMARY, "No signs of infection were found In 5,000 DNS look-ups"),
        (replace(SUMMARY, gaps=("a.log: failed",)), "No signs of infection in what could be judged"),
        (replace(SUMMARY, lookups=0, inputs=()), "Nothing was judged"),
        (None, "No findings to show"),
    ],
)
def test_no_findings_look_clean_only_if_all_was_judged(summary, headline):
    page = render([], summary)
    assert section(page, "summary").startswith(headline)
    assert ('class="good"' in page) == (summary is SUMMARY)


def test_shares_are_not_rounded_up_to_all():
    text = section(render([], SUMMARY), "coverage")
    assert "100% name their client, >99% have a time, and 50% have a response code" in text
    assert "flag 0.1% of" in text


def test_no_live_server_is_not_claimed_without_response_codes():
    assert "No live server was seen" in render([finding(domains=FAILED)])
    assert "No live server was seen" not in render([finding(domains=(domain("a.com", "unknown"),))])


def test_closed_and_false_findings_are_listed_last_and_not_counted():
    findings = [
        finding("wrong", status="false", id="id1"),
        finding("cleaned", FAILED, status="closed", id="id2"),
        finding("infected", FAILED, status="new", id="id3", evidence=9.0),
    ]
    page = render(findings)
    text = section(page, "summary")
    assert text.startswith("1 client shows signs of infection Clients with a live server 0")
    assert "1 new, 1 closed, 1 marked as false" in text and 'id="servers"' not in page
    listed = re.findall(r"(\w+) id (id\d)", section(page, "clients"))
    assert listed == [("new", "id3"), ("false", "id1"), ("closed", "id2")]


def test_a_log_with_no_clients_may_stand_for_several():
    assert "At least 1 client shows" in render([finding(None)])


def test_a_timeline_has_failures_below_and_the_servers_calls_above():
    figure = timeline(finding(domains=(FAILED[0], SERVER)))
    assert '<path d="M0 17h4v9h-4z" class="failed">' in figure
    assert '<path d="M50 15h4v-6h-4zM295 15h4v-6h-4zM50 15h245v-2h-245z" class="answered">' in figure
    assert text_of(figure) == "2026-01-05 09:00:00 59 minutes 09:59:00"


@pytest.mark.parametrize(
    ("domains", "caption"),
    [
        ([domain("a.com", start=None), domain("b.com", start=None)], "No times: in the log's order"),
        ([FAILED[0]], "All at 2026-01-05 09:00:00: in the log's order"),
        ([domain("a.com", last=5, start=EPOCH)], "1970-01-01 00:00:00 5 minutes 00:05:00"),
        ([domain("a.com", start=EPOCH), SERVER], "2026-01-05 09:10:00 1 name not drawn 09:59:00"),
        ([domain("a.com", start=None), SERVER], "2026-01-05 09:10:00 1 name not drawn 09:59:00"),
    ],
)
def test_a_timeline_with_missing_or_odd_times(domains, caption):
    assert text_of(timeline(finding(domains=tuple(domains)))) == caption


def test_an_unset_clock_is_explained():
    assert "clock that was not set" in render([finding(domains=(domain("a.com", start=EPOCH),))])
    assert "clock that was not set" not in render(FINDINGS, SUMMARY)


def test_a_large_report_stays_small_and_says_what_it_leaves_out():
    page = render(many_findings(), SUMMARY)
    assert len(page) < 6_000_000 and page.count("<svg") == 2000 and "and 99,990 more" in page


def test_a_table_says_when_it_is_cut_short(monkeypatch):
    monkeypatch.setattr(hunt_page, "MAX_ROWS", 2)
    page = render(FINDINGS)
    assert "Only the first 2 of 3 are listed" in section(page, "clients") and page.count("<svg") == 2


def test_a_failure_leaves_the_old_report(tmp_path, monkeypatch):
    (path := tmp_path / "report.html").write_text("old")
    monkeypatch.setattr("os.fsync", Mock(side_effect=OSError))
    with pytest.raises(OSError):
        write_report(path, FINDINGS, SUMMARY)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_the_command_writes_a_report_with_no_extras(tmp_path):
    code = "import sys; sys.modules.update(jinja2=None, matplotlib=None); from dga.cli import main; main()"
    log, path = Path(__file__).parents[2] / "examples" / "dns.log", tmp_path / "report.html"
    subprocess.run([sys.executable, "-c", code, "hunt", log, "--report", path], check=True)
    assert "gyhfsmcqcusuqjkkxcxa[.]net" in section(path.read_text("utf-8"), "servers")
