"""Refresh public_suffix_list.dat and dynamic_dns.txt from their packages, and print their versions.

usage: pip install -U publicsuffixlist pymispwarninglists; python -m dga.domains.build
"""

import json
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

from dga._util.files import atomic_write
from dga.domains.zones import DYNAMIC_DNS, SUFFIX_LIST

WARNING_LIST = "data/misp-warninglists/lists/dynamic-dns/list.json"


def write(name: str, content: bytes) -> None:
    with atomic_write(Path(__file__).with_name(name)) as file:
        file.write(content)


def main() -> None:
    write(SUFFIX_LIST, files("publicsuffixlist").joinpath("public_suffix_list.dat").read_bytes())
    print(f"Public Suffix List, from publicsuffixlist {version('publicsuffixlist')}")

    listed = json.loads(files("pymispwarninglists").joinpath(WARNING_LIST).read_bytes())
    credit = (
        f"MISP's dynamic-dns warning list, version {listed['version']} (CC0), "
        f"from pymispwarninglists {version('pymispwarninglists')}"
    )
    zones = sorted({zone.strip(".").lower() for zone in listed["list"]})
    write(DYNAMIC_DNS, "\n".join([f"# {credit}. Written by build.py.", *zones, ""]).encode("ascii"))
    print(credit)


if __name__ == "__main__":
    main()
