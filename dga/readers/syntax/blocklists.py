"""Read hosts files, AdBlock lists and response policy zones."""

import re
from collections.abc import Callable, Iterator

from dga._util.strings import StringArray
from dga.readers.context import ReadContext
from dga.readers.converters import is_address
from dga.readers.rows import Rows
from dga.readers.split import split_lines
from dga.readers.stream import Chunks, line_blocks

HOSTS_BOILERPLATE = re.compile(r"localhost(\.localdomain)?|local|broadcasthost|ip6-[a-z]+", re.IGNORECASE)
ADBLOCK_HOST = re.compile(r"\|\|([\w.-]*[\w-])\^(?:\$.*)?")
PLAIN_ENTRY = re.compile(r"([\d.:]+\s+)?\w[\w-]*(\.[\w-]+)+")  # DNS filters take names and hosts lines too
ZONE_RECORD = re.compile(r"(\S+)\s+(?:(?:\d\w*|IN)\s+){0,2}([A-Z]+)\s+(\S+)", re.IGNORECASE)
OTHER_TRIGGERS = (".rpz-ip", ".rpz-client-ip", ".rpz-nsip", ".rpz-nsdname")

# Returns the names that one line blocks, or the reason to pass over it.
LineParser = Callable[[str], list[str] | str]


def read_blocklist(chunks: Chunks, context: ReadContext) -> Iterator[Rows]:
    parsers: dict[str, LineParser] = {
        "hosts": parse_hosts_line,
        "adblock": parse_adblock_line,
        "rpz": ZoneParser().parse_line,
    }
    parse_line = parsers[context.layout.format.name]
    for _, block in line_blocks(chunks):
        names = []
        for found in map(parse_line, split_lines(block)):
            if isinstance(found, str):
                context.skipped.pass_over(found)
            else:
                names += found
        domains = [name for name in names if not is_address(name)]
        context.skipped.pass_over("IP addresses", len(names) - len(domains))
        yield Rows({"name": StringArray.of(domains)})


def parse_hosts_line(line: str) -> list[str] | str:
    words = line.partition("#")[0].split()
    if not words or not is_address(words[0]):
        return words  # some files mix in bare names
    return [name for name in words[1:] if not HOSTS_BOILERPLATE.fullmatch(name)] or "local host names"


def parse_adblock_line(line: str) -> list[str] | str:
    line = line.strip()
    if line.startswith(("!", "[")):
        return []
    if line.startswith("@@") or "badfilter" in line.partition("$")[2]:
        return "exceptions"
    if match := ADBLOCK_HOST.fullmatch(line):
        return [match[1]]
    return parse_hosts_line(line) if PLAIN_ENTRY.fullmatch(line) else "rules that name no single domain"


class ZoneParser:
    """Parses the lines of a response policy zone, tracking the origin that owner names are relative to."""

    def __init__(self) -> None:
        self.apex = ""
        self.origin = ""

    def parse_line(self, line: str) -> list[str] | str:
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
        name = owner.rstrip(".") if record[1].endswith(".") or self.origin else record[1]
        zone = "." + (self.apex or self.origin).rstrip(".").lower()
        if name.lower().endswith(zone):
            name = name[: -len(zone)]
        # The older way to write a pass-through is a CNAME to the rule's own name. `*.` means NODATA.
        is_own_name = action != "*." and (
            action.rstrip(".") == name.lower() or self.absolute(action).lower() == owner.lower()
        )
        if record_type == "CNAME" and (action.rstrip(".") == "rpz-passthru" or is_own_name):
            return "exceptions"
        return "rules on addresses or name servers" if name.lower().endswith(OTHER_TRIGGERS) else [name]

    def absolute(self, owner: str) -> str:
        if owner == "@":
            return self.origin
        return owner if owner.endswith(".") else f"{owner}.{self.origin.lstrip('.')}"
