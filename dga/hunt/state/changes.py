"""Decide whether a client's finding is new, or worse than when it was last reported or marked."""

import hashlib
import time
from collections.abc import Container, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from dga._util.strings import to_bytes
from dga.hunt import live
from dga.hunt.findings import Domain, Finding
from dga.hunt.infections import MIN_NAMES, Judge
from dga.hunt.outbreaks import SAMPLE_SIZE, is_other_generator
from dga.hunt.state.history import with_expired_names, without_names_of
from dga.hunt.state.records import Record

MIN_NEW_NAMES = 5  # to tell that they come from another generator
GROWTH = 2  # of its names, between stored logs


def reviewed(
    finding: Finding,
    records: Sequence[Record],
    judge: Judge,
    memory: float,
    days: Container[int],
    is_live: bool,
) -> Finding:
    """Return the finding with its id and status. Evidence is kept for `memory` seconds, now of `days`."""
    if false := false_record(finding, records, judge):
        return replace(finding, id=false.id, status="false")
    for each in records:
        if each.status == "false":  # the search may take two generators for one
            finding = without_names_of(finding, each.reported, judge.detector)
    record = next((each for each in reversed(records) if each.status != "false"), None)
    if record is None:
        key = to_bytes(f"{finding.client} {finding.outbreak} {len(records)}")
        return replace(finding, id=hashlib.sha256(key).hexdigest()[:10], status="new")
    finding = with_expired_names(finding, record.latest, days, judge.detector)
    if record.status == "closed":
        is_worse = is_active_again(finding, record, memory)
    else:
        is_worse = has_grown(finding, record, is_live) or has_new_cause(finding, record.reported, judge)
    return replace(finding, id=record.id, status="worse" if is_worse else record.status)


def false_record(finding: Finding, records: Sequence[Record], judge: Judge) -> Record | None:
    """Return the record marked as false that explains all of the finding that no such record has."""
    if not (marked := [each for each in records if each.status == "false"]):
        return None
    known = {domain.domain for each in marked for domain in each.reported.domains}
    tunnels = {zone.domain for each in marked for zone in each.reported.subdomains}
    rest = replace(
        finding,
        domains=tuple(each for each in finding.domains if each.domain not in known),
        subdomains=tuple(each for each in finding.subdomains if each.domain not in tunnels),
    )
    return next((each for each in marked if not has_new_cause(rest, each.reported, judge)), None)


def has_grown(finding: Finding, record: Record, is_live: bool) -> bool:
    """A live stream shows each infection as it grows, so there it takes more."""
    before = record.reported
    if finding.names > before.names * (live.GROWTH if is_live else GROWTH):
        return True
    if not set(finding.resolved) - set(before.resolved):
        return False
    is_soon = is_live and time.time() - record.status_time < live.NEW_SERVER_INTERVAL
    return not is_soon or finding.resolved_count >= 2 * before.resolved_count


def has_new_cause(finding: Finding, before: Finding, judge: Judge) -> bool:
    """Return whether it has gained a tunnel, or names of another generator."""
    if {each.domain for each in finding.subdomains} - {each.domain for each in before.subdomains}:
        return True
    parents = {each.domain for each in before.subdomains}
    old = [each.domain for each in before.domains if each.domain not in parents]
    new = [each.domain for each in new_domains(finding, before)]
    if new and not old:  # it had only tunnels
        return True
    if len(new) < MIN_NEW_NAMES:
        return False
    return len(old) < MIN_NAMES or is_other_generator(old[-SAMPLE_SIZE:], new[-SAMPLE_SIZE:], judge)


def is_active_again(finding: Finding, record: Record, memory: float) -> bool:
    """Return whether a closed finding's client has gone on. A log may lag behind the closing."""
    before, closed = record.reported, datetime.fromtimestamp(record.status_time, UTC)
    if before.last_seen:
        since = (
            max(closed, before.last_seen)
            if (closed - before.last_seen).total_seconds() < memory
            else before.last_seen
        )
        active = [each for each in finding.domains if each.last_seen and each.last_seen > since]
    else:
        active = new_domains(finding, before)
    servers = {*finding.resolved, *(each.domain for each in finding.subdomains)}
    return len(active) >= MIN_NAMES or any(each.domain in servers for each in active)


def new_domains(finding: Finding, before: Finding) -> list[Domain]:
    known = {each.domain for each in before.domains}
    return [each for each in finding.domains if each.domain not in known]
