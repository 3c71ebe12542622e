"""Build the suffix rules from the Public Suffix List, MISP's dynamic-DNS zones and zones.toml."""

import fnmatch
import tomllib
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from importlib.resources import files

import numpy as np
from numpy.typing import NDArray
from tldextract.suffix_list import extract_tlds_from_suffix_list

from dga._util.hashset import build_hashset, fingerprints
from dga._util.strings import StringArray
from dga.domains.hierarchy import parent_zones
from dga.domains.parser import RULE_FLAGS, host_of

SUFFIX_LIST = "public_suffix_list.dat"
DYNAMIC_DNS = "dynamic_dns.txt"


def read_data(name: str) -> str:
    return files("dga.domains").joinpath(name).read_text(encoding="utf-8")


@cache
def suffix_list_sections() -> tuple[list[str], list[str]]:
    """Return the rules of the Public Suffix List's ICANN and private sections, in lower-case punycode."""
    icann, private = extract_tlds_from_suffix_list(read_data(SUFFIX_LIST))
    return list(map(punycode_rule, icann)), list(map(punycode_rule, private))


def punycode_rule(rule: str) -> str:
    zone = rule.lstrip("!*.")
    return f"{rule.removesuffix(zone)}{host_of(zone)}"


def public_suffixes() -> list[str]:
    """Return every rule of the Public Suffix List."""
    return [rule for section in suffix_list_sections() for rule in section]


@cache
def icann_suffixes() -> frozenset[str]:
    """Return the ICANN section's rules in lower-case punycode, such as `co.uk`, `*.ck` and `!www.ck`."""
    return frozenset(suffix_list_sections()[0])


def expand(entries: Iterable[str]) -> list[str]:
    """Return the zones, with each glob pattern replaced by the Public Suffix List's rules that it matches."""
    rules = public_suffixes()
    return [zone for entry in entries for zone in (fnmatch.filter(rules, entry) if "*" in entry else [entry])]


@cache
def curated() -> dict[str, list[str]]:
    """Return the lists of zones in zones.toml."""
    return {kind: expand(entries) for kind, entries in tomllib.loads(read_data("zones.toml")).items()}


def dynamic_dns_zones() -> list[str]:
    """Return MISP's dynamic-DNS zones, less those under a top-level domain that does not exist."""
    top_level = {rule.rpartition(".")[2] for rule in icann_suffixes()}
    zones = (line for line in read_data(DYNAMIC_DNS).splitlines() if not line.startswith("#"))
    return [zone for zone in zones if zone.rpartition(".")[2] in top_level]


def without_providers(rules: list[str]) -> list[str]:
    providers = tuple(f".{zone}" for zone in curated()["provider"])
    return [rule for rule in rules if not f".{rule}".endswith(providers)]


def compile_rules(
    rules: Iterable[str], special: Iterable[str] = (), shared: Iterable[str] = ()
) -> NDArray[np.uint64]:
    """Return the table that `NameParser` walks.

    `rules` are in the Public Suffix List's notation. A `shared` zone is a suffix for its tenants alone.
    """
    kinds = [({"*": "wildcard", "!": "exception"}.get(rule[0], "suffix"), rule) for rule in rules]
    flags: dict[str, int] = defaultdict(int)
    for kind, rule in kinds + [("shared", zone) for zone in shared]:
        zone = host_of(rule.lstrip("!*.")) or ""
        flags[zone] |= RULE_FLAGS[kind]
        for parent in parent_zones(zone):
            flags[parent] |= RULE_FLAGS["parent"]
    flags |= dict.fromkeys(special, RULE_FLAGS["special"])
    return build_hashset(fingerprints(StringArray.of(flags)), list(flags.values()))


@cache
def suffix_rules() -> NDArray[np.uint64]:
    """Return the table that a new model carries."""
    shared = without_providers(dynamic_dns_zones()) + curated()["tenant"]
    return compile_rules(without_providers(public_suffixes()), curated()["special"], shared)
