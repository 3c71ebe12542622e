"""Read hosts files, AdBlock lists and response policy zones."""

import re
from collections.abc import Callable, Iterator

from dga._util.strings import StringArray
from dga.readers.rows import Job, Rows
from dga.readers.split import split_lines
from dga.readers.stream import Chunks, line_blocks
from dga.readers.values import is_address

HOSTS_BOILERPLATE = re.compile(r"localhost(\.localdomain)?|local|broadcasthost|ip6-[a-z]+", re.IGNORECASE)
ADBLOCK_HOST = re.compile(r"\|\|([\w.-]*[\w-])\^(?:\$.*)?")
PLAIN_ENTRY = re.compile(r"([\d.:]+\s+)?\w[\w-]*(\.[\w-]+)+")  # DNS filters take names and hosts lines too
ZONE_RECORD = re.compile(r"(\S+)\s+(?:(?:\d\w*|IN)\s+){0,2}([A-Z]+)\s+(\S+)", re.IGNORECASE)
OTHER_TRIGGERS = (".rpz-ip", ".rpz-client-ip", ".rpz-nsip", ".rpz-nsdname")

# Returns the names that one line blocks, or why it blocks none.
Rule = Callable[[str], list[str] | str]


def read_blocklist(chunks: Chunks, job: Job) -> Iterator[Rows]:
    rules: dict[str, Rule] = {"hosts": hosts_rule, "adblock": adblock_rule, "rpz": Zone().rule}
    rule = rules[job.layout.format.name]
    for _, block in line_blocks(chunks):
        names = []
        for found in map(rule, split_lines(block)):
            if isinstance(found, str):
                job.tally.pass_over(found)
            else:
                names += found
        domains = [name for name in names if not is_address(name)]
        job.tally.pass_over("IP addresses", len(names) - len(domains))
        yield Rows({"name": StringArray.of(domains)})


def hosts_rule(line: str) -> list[str] | str:
    words = line.partition("#")[0].split()
    if not words or not is_address(words[0]):
        return words  # some files mix in bare names
    return [name for name in words[1:] if not HOSTS_BOILERPLATE.fullmatch(name)] or "local host names"


def adblock_rule(line: str) -> list[str] | str:
    line = line.strip()
    if line.startswith(("!", "[")):
        return []
    if line.startswith("@@") or "badfilter" in line.partition("$")[2]:
        return "exceptions"
    found = ADBLOCK_HOST.fullmatch(line)
    if found:
        return [found[1]]
    return hosts_rule(line) if PLAIN_ENTRY.fullmatch(line) else "rules that name no single domain"


class Zone:
    """Follows the origin of a zone file, which the owners of its rules are relative to."""

    def __init__(self) -> None:
        self.apex = ""
        self.origin = ""

    def rule(self, line: str) -> list[str] | str:
        line = line.partition(";")[0]
        if line.upper().startswith("$ORIGIN"):
            self.origin = self.absolute(line[len("$ORIGIN") :].strip())
        if line[:1] in "$) \t":  # a line with no owner adds to the record before it
            return []
        if not (record := ZONE_RECORD.match(line)):
            return "lines that are not zone records"
        owner, record_type, action = self.absolute(record[1]), record[2].upper(), record[3].lower()
        if record_type == "SOA":
            self.apex = owner
        if record_type not in ("CNAME", "A", "AAAA") or record[1] == "@":
            return []
        if action == "rpz-passthru.":
            return "exceptions"
        name = owner.rstrip(".") if record[1].endswith(".") or self.origin else record[1]
        zone = "." + (self.apex or self.origin).rstrip(".").lower()
        if name.lower().endswith(zone):
            name = name[: -len(zone)]
        return "rules on addresses or name servers" if name.lower().endswith(OTHER_TRIGGERS) else [name]

    def absolute(self, owner: str) -> str:
        if owner == "@":
            return self.origin
        return owner if owner.endswith(".") else f"{owner}.{self.origin.lstrip('.')}"
