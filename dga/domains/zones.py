"""Build the suffix rules: tldextract's copy of the Public Suffix List, corrected by zones.toml."""

import tomllib
from collections import defaultdict
from functools import cache
from importlib.resources import files

import numpy as np
import tldextract
from numpy.typing import NDArray

from dga._util.hashset import build_hashset, fingerprints
from dga._util.strings import StringArray
from dga.domains.parser import RULE_FLAGS, host_of


@cache
def curated() -> dict[str, list[str]]:
    return tomllib.loads(files("dga.domains").joinpath("zones.toml").read_text(encoding="utf-8"))


def public_suffixes() -> list[str]:
    offline = tldextract.TLDExtract(suffix_list_urls=(), cache_dir=None, include_psl_private_domains=True)
    return offline.tlds


def compile_rules(rules: list[str], special: list[str]) -> NDArray[np.uint64]:
    """Return the table that `NameParser` walks, from rules in the list's own notation."""
    flags: dict[str, int] = defaultdict(int)
    for rule in rules:
        kind = {"*": "wildcard", "!": "exception"}.get(rule[0], "suffix")
        zone = host_of(rule.lstrip("!*.")) or ""
        flags[zone] |= RULE_FLAGS[kind]
        while zone := zone.partition(".")[2]:
            flags[zone] |= RULE_FLAGS["parent"]
    flags |= dict.fromkeys(special, RULE_FLAGS["special"])
    return build_hashset(fingerprints(StringArray.of(flags)), list(flags.values()))


@cache
def suffix_rules() -> NDArray[np.uint64]:
    providers = tuple(f".{zone}" for zone in curated()["provider"])
    rules = [rule for rule in public_suffixes() if not f".{rule}".endswith(providers)]
    return compile_rules(rules + curated()["tenant"], curated()["special"])
