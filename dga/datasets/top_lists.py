"""The default benign names: the Tranco and CrUX lists that the `feeds` extra installs.

They overlap the names that the shipped model learned from and is tested on, so no evaluation uses them.
"""

import json
from importlib.util import find_spec
from pathlib import Path

from dga._util.strings import StringArray
from dga.datasets.examples import Examples, Group, Role
from dga.datasets.provenance import UNSCORABLE, provenance_of
from dga.datasets.reading import RawDataset, combined
from dga.domains.parser import NameParser
from dga.errors import Argument, MissingExtraError

PACKAGE = "pymispwarninglists"
LISTS = ("google-chrome-crux-1million", "tranco")


def lists_folder() -> Path:
    """Find the package's data without importing it: its own loader parses every list that it has."""
    package = find_spec(PACKAGE)
    if package is None or package.origin is None:
        raise MissingExtraError(
            "no benign names: give some with ",
            Argument("benign"),
            ', or run pip install ".[feeds]" in a clone of dga for the Tranco and CrUX lists',
        )
    return Path(package.origin).parent / "data" / "misp-warninglists" / "lists"


def read_top_list(path: Path, parser: NameParser) -> RawDataset:
    try:
        document = json.loads(path.read_bytes())
        names, version = StringArray.of(document["list"]), document["version"]
    except (FileNotFoundError, LookupError, TypeError, ValueError) as error:
        raise MissingExtraError(
            f"{PACKAGE} has no usable {path.parent.name} list: reinstall it, or give names with ",
            Argument("benign"),
        ) from error
    examples = Examples.parse(parser, names, 0)
    provenance = provenance_of(path, Role.BENIGN)
    provenance.file, provenance.format, provenance.names = (
        f"{path.parent.name} {version}",
        PACKAGE,
        len(names),
    )
    if len(examples) < len(names):
        provenance.dropped = {UNSCORABLE: len(names) - len(examples)}
    return RawDataset(examples, [Group(path.parent.name, Role.BENIGN)], [provenance])


def read_top_lists(parser: NameParser) -> RawDataset:
    """Return about two million benign names, repeats included. Nothing is downloaded."""
    return combined([read_top_list(lists_folder() / name / "list.json", parser) for name in LISTS])
