"""Read a hunt's findings as DGA names. Unlike a feed, they may rightly hold none."""

from collections.abc import Iterator
from pathlib import Path

from dga._util.strings import StringArray
from dga.errors import InputError
from dga.readers import Batch, Reader
from dga.readers.formats import LIST, formats_named
from dga.readers.syntax.findings import OUTBREAK_ID

FINDINGS = "findings"  # the format's name, and an entry of `RawDataset.kinds`
JSON_SUFFIXES = frozenset({".jsonl", ".ndjson", ".json"})


def holds_findings(reader: Reader) -> bool:
    return reader.format is not None and reader.format.name == FINDINGS


def dga_batches(reader: Reader, family: str | None) -> Iterator[Batch]:
    """Yield the batches of a DGA input. `family` names the outbreaks of no known family in findings."""
    is_empty = True
    try:
        for batch in reader:
            is_empty = False
            if family and holds_findings(reader) and batch.families is not None:
                named = (family if OUTBREAK_ID.fullmatch(each) else each for each in batch.families)
                batch = batch._replace(families=StringArray.of(named))
            yield batch
    except InputError:
        # Names are passed over only once all findings have been read, so the error is that none is left.
        if not (holds_findings(reader) and reader.passed_over and is_empty and not reader.damaged):
            raise
    # A hunt that finds nothing prints nothing, so only the file's name tells that from an empty list.
    is_json = not JSON_SUFFIXES.isdisjoint(Path(reader.name.lower()).suffixes)
    if is_empty and reader.format is LIST and (reader.input_format == FINDINGS or is_json):
        reader.format = formats_named(FINDINGS)[0]
