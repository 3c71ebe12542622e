"""The habits of clean clients that look like a generator's work. The names that they explain do not count."""

import re
import string
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from dga._util.hashset import fingerprints
from dga._util.strings import StringArray
from dga.detector import Detector
from dga.domains.parser import REASONS, NameParser
from dga.hunt.observations import (
    BARE_LABEL,
    MAIL_QUERY,
    NO_TIME,
    SUFFIXED,
    SURELY_MAIL,
    Observations,
    group_starts,
    is_in,
    key_of,
    repeated,
)
from dga.readers.rows import Mask

# Namecoin, EmerDNS and OpenNIC. Any other suffix outside the public DNS comes from a search list.
ALT_ROOT_TLDS = "bit bazar coin emc lib bbs chan dyn geek libre null oss oz pirate"
ALT_ROOT_KEYS = fingerprints(StringArray.of(ALT_ROOT_TLDS.split()))

# At each start and change of network, Chrome asks for three random labels at once.
PROBES, PROBE_LENGTHS, PROBE_SECONDS = 3, range(7, 16), 1.0
PROBE_PAUSE = 2.0  # seconds with no other new name under that suffix, before and after

WHOLE_DAY = 2**48 - 1  # as half hours

MIN_ORDINARY_P_VALUE = 0.1
# A generator that imitates real names has at least this share of them under so few suffixes.
FEW_SUFFIXES, MIN_FEW_SHARE = 4, 0.75

MIN_MAIL_DOMAINS = 20  # that a mail server asks MX or TXT for
MIN_EXISTING_SENDERS = 0.2  # the share of those that exist
# A label such as dbl, dnsbl, uribl or dnswl, or another that reputation services use.
BLOCKLIST_ZONE = re.compile(
    r"(?i)(^|\.)(\w{0,5}[bw]l|multi|zen|zrd|fresh\d*|\w*(spam|black|blocklist|karma|reputation)\w*)\."
)

MAX_TYPOS = 8  # that are taken for slips among one client's names


class TimedKeys(NamedTuple):
    """Keys, each with the half hours of one day in which it explains a look-up. Sorted."""

    keys: NDArray[np.uint64]
    half_hours: NDArray[np.uint64]

    @classmethod
    def empty(cls) -> Self:
        return cls(np.zeros(0, np.uint64), np.zeros(0, np.uint64))

    @classmethod
    def of(cls, keys: NDArray[np.uint64], seen: Observations) -> "TimedKeys":
        """Return the keys, for the half hours in which the rows were seen and the ones on either side."""
        one, last, half_hours = np.uint64(1), np.uint64(47), seen["half_hours"]
        near = {
            -1: (half_hours & one) << last,
            0: half_hours | half_hours << one | half_hours >> one,
            1: half_hours >> last,
        }
        return cls.join(
            cls(key_of(keys, seen["day"] + shift)[bits != 0], bits[bits != 0]) for shift, bits in near.items()
        )

    @classmethod
    def join(cls, parts: Iterable["TimedKeys"]) -> "TimedKeys":
        keys, half_hours = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(keys, kind="stable")  # fast on parts that are sorted already
        starts = group_starts(keys[order])
        return cls(keys[order][starts], np.bitwise_or.reduceat(half_hours[order], starts))

    def near(self, keys: NDArray[np.uint64], seen: Observations) -> Mask:
        """Tell which rows' keys are here, at about the time at which the rows were seen."""
        if not len(self.keys):
            return np.zeros(len(keys), np.bool_)
        keys = key_of(keys, seen["day"])
        found = np.searchsorted(self.keys[:-1], keys)
        return np.asarray((self.keys[found] == keys) & (self.half_hours[found] & seen["half_hours"] != 0))


def split(names: Observations, parser: NameParser) -> tuple[StringArray, StringArray]:
    """Return each domain's label and suffix."""
    domains, labels, _ = parser.split(names.domains)
    starts = np.minimum(labels.spans[:, 1] + 1, domains.spans[:, 1])
    return labels, StringArray(domains.data, np.column_stack([starts, domains.spans[:, 1]]))


def own_names(observations: Observations, parser: NameParser) -> Observations:
    """Return a row for each client and domain, in order of time, without those that a habit explains."""
    is_explained = observations.has(BARE_LABEL)
    if is_explained.any():  # a client that asks for a single label also tries it under each search suffix
        labels = fingerprints(split(observations, parser)[0])
        is_explained |= is_near(observations, labels, observations.take(is_explained))
    if len(mail := mail_checks(observations)):  # a mail server checks forged senders' domains
        mail.rows["half_hours"] = WHOLE_DAY  # its queue may ask for an address hours later
        is_explained |= is_near(observations, observations["domain"], mail)
        # It also asks blocklists about them, under zones that look like a search suffix.
        is_explained |= observations.has(SUFFIXED) & is_in(observations["client"], mail_servers(mail))
    names = observations.take(~is_explained).merged()
    names = names.take(names["lookups"] > 0).in_time_order()  # a reply alone may name a CNAME's target
    own_labels, suffixes = split(names, parser)
    return names.take(~is_private(suffixes, parser) & ~is_probe(names, own_labels, fingerprints(suffixes)))


def mail_checks(observations: Observations) -> Observations:
    """Return the MX and TXT look-ups, except those of clients that ask only TXT, for domains that fail.

    Most senders' domains exist, so those clients check no mail. Malware asks TXT for its commands.
    """
    mail = observations.take(observations.has(MAIL_QUERY))
    domains = mail.merged()
    clients, owners = np.unique(domains["client"], return_inverse=True)
    existing = np.bincount(owners, ~domains.failed, len(clients))
    checks_mail = existing >= MIN_EXISTING_SENDERS * np.bincount(owners, minlength=len(clients))
    checks_mail[owners[domains.has(SURELY_MAIL)]] = True
    return mail.take(is_in(mail["client"], clients[checks_mail]))


def mail_servers(observations: Observations) -> NDArray[np.uint64]:
    """Return the clients that ask MX or TXT for many domains."""
    return repeated(observations.take(observations.has(MAIL_QUERY)).merged()["client"], MIN_MAIL_DOMAINS)


def is_near(seen: Observations, names: NDArray[np.uint64], others: Observations) -> Mask:
    """Tell which rows' `names` are among the domains of `others`, for the same client at about that time."""
    asked = TimedKeys.of(key_of(others["client"], others["domain"]), others)
    return asked.near(key_of(seen["client"], names), seen)


def is_private(suffixes: StringArray, parser: NameParser) -> Mask:
    """Tell the suffixes that lie outside the public DNS and the alternative roots."""
    is_unlisted = parser.split(suffixes)[2] == REASONS.index("single label")
    return np.asarray(is_unlisted & ~is_in(fingerprints(suffixes), ALT_ROOT_KEYS))


def is_probe(names: Observations, labels: StringArray, suffix_keys: NDArray[np.uint64]) -> Mask:
    """Tell Chrome's probes under a search suffix: three names at once, alone, of 7 to 15 letters."""
    groups = key_of(names["client"], suffix_keys)
    order = np.argsort(groups, kind="stable")
    times = names["first_seen"][order]
    starts = np.flatnonzero(
        (np.diff(groups[order], prepend=np.uint64(0)) != 0) | (np.diff(times, prepend=-np.inf) > PROBE_PAUSE)
    )
    starts = starts[np.diff(starts, append=len(order)) == PROBES]
    starts = starts[
        (times[starts + PROBES - 1] - times[starts] <= PROBE_SECONDS) & (times[starts] != NO_TIME)
    ]
    triples = order[starts[:, None] + np.arange(PROBES)]
    is_random = [len(label) in PROBE_LENGTHS and label.isalpha() for label in labels.take(triples.ravel())]
    probes = np.zeros(len(names), np.bool_)
    probes[triples[np.array(is_random, np.bool_).reshape(-1, PROBES).all(1)]] = True
    return probes


def is_directory(domains: StringArray, p_values: NDArray[np.float64]) -> bool:
    """Tell a list of real sites of one kind: alike in shape, but with low scores and under many suffixes.

    A generator that imitates real names keeps to the few suffixes under which its owner registers them.
    """
    if np.median(p_values) <= MIN_ORDINARY_P_VALUE:
        return False
    suffixes = Counter(domain.partition(".")[2] for domain in domains)
    return sum(count for _, count in suffixes.most_common(FEW_SUFFIXES)) < MIN_FEW_SHARE * len(domains)


def is_typo(domains: list[str], visited: set[str], detector: Detector) -> list[bool]:
    """Tell which domains are one slip away from an established or a visited one, or from a common original.

    Names that differ in a letter or two predict each other as well as any generator's.
    """
    slips = [{domain, *one_slip_away(domain)} for domain in domains]
    typos = []
    for domain, near in zip(domains, slips, strict=True):
        has_twin = any(not near.isdisjoint(others) for others in slips if others is not near)
        is_slip = not is_short(domain) and (has_twin or any_established(near, detector))
        typos.append(is_slip or not visited.isdisjoint(near))
    return typos


def is_typo_of_established(domain: str, detector: Detector) -> bool:
    return not is_short(domain) and any_established(one_slip_away(domain), detector)


def is_short(domain: str) -> bool:
    """Most short labels are one slip from some other."""
    return len(domain.partition(".")[0]) < 6


def any_established(domains: Iterable[str], detector: Detector) -> bool:
    return REASONS.index("established") in detector.reason_indices(StringArray.of(domains))


def one_slip_away(domain: str) -> list[str]:
    """Return the domain with one letter of its label added, dropped, replaced or swapped with the next."""
    slips = []
    for at in range(domain.index(".") + 1):
        head, tail = domain[:at], domain[at:]
        slips += with_each_letter(head, tail)
        if tail[0].isalpha():  # a counter's digits are no slips
            slips += [*with_each_letter(head, tail[1:]), head + tail[1:], head + tail[1] + tail[0] + tail[2:]]
    return slips


def with_each_letter(head: str, tail: str) -> list[str]:
    """Return head + letter + tail for each letter. One join and split is faster than a loop."""
    return (head + f"{tail} {head}".join(string.ascii_lowercase) + tail).split()
