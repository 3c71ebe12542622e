"""Find the domain names that a STIX 2 pattern matches."""

import re
from collections.abc import Iterator

from dga.readers.converters import is_address

STRING = r"'(?:[^'\\]|\\.)*+'"
# The later alternatives consume the text between comparisons, so that none is found inside a string.
TOKEN = re.compile(
    rf"""
    (?P<path>[\w-]++\s*+:\s*+(?:\w++|{STRING})(?:\s*+(?:\.\s*+(?:[\w-]++|{STRING})|\[[\s\d*+-]*+\]))*+)
    \s*+(?P<negated>NOT\b\s*+)?(?P<operator>==?|!=|<>|IN\b)
    \s*+(?P<operand>{STRING}|\((?:\s|,|{STRING})*+\))
    | (?P<leading_not>NOT\s*+(?=[(\[]|[\w-]++\s*+:))
    | {STRING} | [\w-]++
    """,
    re.VERBOSE | re.IGNORECASE,
)
DOMAIN_PATH = re.compile(
    r"(domain-name:|network-traffic:(src|dst)_ref\.)(resolves_to_refs(\[[^]]*\])?\.)*value", re.IGNORECASE
)


def pattern_names(pattern: str) -> Iterator[tuple[str, bool]]:
    """Yield each domain name that the pattern tests for equality, and whether the test is negated."""
    # The grammar has NOT only before an operator. How far one elsewhere reaches is not defined.
    after_leading_not = False
    for token in TOKEN.finditer(pattern):
        after_leading_not |= bool(token["leading_not"])
        if token["path"] and DOMAIN_PATH.fullmatch(re.sub(r"[\s']", "", token["path"])):
            is_negated = bool(token["negated"]) != (token["operator"] in ("!=", "<>"))
            for literal in re.findall(STRING, token["operand"]):
                name = literal[1:-1]
                # A reference may also lead to an IP address, a CIDR block or a MAC address.
                if "_ref" not in token["path"].lower() or not is_address(name.partition("/")[0]):
                    yield name, is_negated or after_leading_not
